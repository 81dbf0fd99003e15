// Imports a project's Copilot agents for Claude, and says who can write.
// Usage: node client.js PROJECT
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { resolve } from "node:path";
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import WebSocket from "ws";

const project = resolve(process.argv[2] ?? ".");

// This starts the daemon if need be, and says where it listens.
const daemon = JSON.parse(execFileSync("agentteams", ["daemon", "start", "--json"]));
const socket = new WebSocket("ws://localhost/ws", {
  createConnection: () => connect(daemon.socket),
});
await once(socket, "open");

const rpc = new JSONRPCServerAndClient(
  new JSONRPCServer(),
  new JSONRPCClient((message) => socket.send(JSON.stringify(message))),
);
socket.on("message", (text) => rpc.receiveAndSend(JSON.parse(text)));
socket.on("close", () => rpc.rejectAllPendingRequests("The daemon went away."));
rpc.addMethod("event", (event) => console.log(`event ${event.sequence}: ${event.kind}`));

try {
  await rpc.request("subscribe", { project });

  const policy = await rpc.request("resolve", { project, framework: "claude" });
  console.log(`write policy: ${policy.enabled ? "on" : "off"}`);

  const team = await rpc.request("import", {
    project,
    interop_from: ".github/agents",
    framework: "claude",
    description: "brief.json",
  });
  console.log(`imported ${team.agents.length} agents`);

  const audit = await rpc.request("audit", { project, dir: ".claude/agents" });
  for (const agent of audit.agents) {
    console.log(`${agent.slug}: ${agent.can_write ? "can write" : "cannot write"}`);
  }
} catch (error) {
  console.error(error.message, error.data?.findings ?? "");
  process.exitCode = 1;
} finally {
  socket.close();
}
