"""An MCP server on stdio that passes each call to agentteamsd, which decides everything.

For `delegate` the daemon answers with a command, which runs here, with the session's login.
Installed by agentteams and checked against its hash at every start: an edited copy does not run.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import socket
import sys
import threading
import time
from typing import Any

PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
START_SECONDS = 20
PARTING_SECONDS = 5
PLACEHOLDER = "runner_unavailable"
DELEGATES_AT_ONCE = 8
ANSWER_BYTES = 256 * 1024
COMPLAINT_BYTES = 2000
# Ends a process group when its input closes, which it does even if this process is killed.
REAPER = ("/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"')
# An agent starts on a first line of input, which is sent only once its reaper is there.
ON_CUE = ("/bin/sh", "-c", 'read -r _ && exec "$@"', "sh")


class Failure(Exception):
    """Why a call has no result, in words for the model."""


def daemon_home() -> str:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.abspath(os.environ.get("AGENTTEAMS_HOME") or os.path.join(state, "agentteamsd"))


def dial(home: str) -> socket.socket | None:
    """A connection to the runner's channel; None if nobody listens."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.path.join(home, "runner.sock"))
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def start_daemon(home: str) -> socket.socket:
    """Start the daemon that last ran here. PATH is no guide: a project can put programs on it."""
    import subprocess

    try:
        with open(os.path.join(home, "start.json"), "rb") as file:
            start = json.load(file)
        argv = start["argv"]
        if start["version"] != 1 or not os.path.isabs(argv[0]):
            raise ValueError(start)
    except (OSError, ValueError, LookupError, TypeError):
        raise Failure(
            "agentteamsd is not running. Ask the user to install it if need be, and to run "
            "`agentteams sync` in this project from a terminal."
        ) from None
    log_path = os.path.join(home, "agentteamsd.log")
    environment = {**os.environ, "AGENTTEAMS_HOME": home}
    deadline = time.monotonic() + START_SECONDS
    daemon = None
    while time.monotonic() < deadline and not (daemon and daemon.returncode):
        # Status 0 means that it lost the lock, perhaps to a daemon on its way out.
        if daemon is None or daemon.returncode == 0:
            with open(log_path, "ab") as log:
                daemon = subprocess.Popen(
                    argv,
                    cwd="/",
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            threading.Thread(target=daemon.wait, daemon=True).start()
        time.sleep(0.02)
        connection = dial(home)
        if connection:
            return connection
    raise Failure(f"agentteamsd did not start. Ask the user to look at {log_path}.")


class Call:
    """One request from the host. Closing its connection makes the daemon abandon the work."""

    starting = threading.Lock()
    seats = threading.Semaphore(DELEGATES_AT_ONCE)

    def __init__(self) -> None:
        self.cancelled = False
        self.over = threading.Event()
        self.connection: socket.socket | None = None

    def cancel(self) -> None:
        self.cancelled = True
        self.over.set()
        if self.connection:
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        try:
            response = self.post(json.dumps(request).encode())
            answer = json.loads(response.partition(b"\r\n\r\n")[2])
        except OSError as error:
            raise Failure(
                f"agentteamsd cannot be reached: {error}. "
                "Ask the user to run `agentteams daemon start`."
            ) from None
        except ValueError:
            raise Failure(
                "agentteamsd gave no answer: it stopped, or the request was too large. "
                "Check whether the call took effect before you repeat it."
            ) from None
        if "error" not in answer:
            return answer["result"]
        data = answer["error"].get("data")
        findings = data.get("findings", ()) if isinstance(data, dict) else ()
        reasons = [f"{finding['message']} {finding['fix']}" for finding in findings]
        raise Failure("\n".join(reasons) or answer["error"]["message"])

    def post(self, body: bytes) -> bytes:
        home = daemon_home()
        with self.starting:
            self.connection = dial(home) or start_daemon(home)
        with self.connection as connection:
            if self.cancelled:
                return b""
            head = "POST /rpc HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: "
            connection.sendall(f"{head}{len(body)}\r\n\r\n".encode() + body)
            return b"".join(iter(lambda: connection.recv(1 << 16), b""))

    def run(self, errand: dict[str, Any]) -> str:
        """Runs the agent that the daemon described, and leaves nothing of it behind."""
        import subprocess
        from tempfile import TemporaryFile

        with self.seats, TemporaryFile() as out, TemporaryFile() as log:
            if self.cancelled:
                return ""
            try:
                child = subprocess.Popen(
                    [*ON_CUE, *errand["argv"]],
                    cwd="/",  # a version manager picks the program by the files around it
                    env={**os.environ, **errand["env"]},
                    stdin=subprocess.PIPE,
                    stdout=out,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise Failure(f"The agent could not be started: {error}.") from None

            def await_child() -> None:
                child.communicate(f"\n{errand['stdin']}".encode())
                self.over.set()

            quiet, reaper = subprocess.DEVNULL, [*REAPER, str(child.pid)]
            with subprocess.Popen(
                reaper, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            ):
                threading.Thread(target=await_child, daemon=True).start()
                in_time = self.over.wait(errand["timeout"])
            status = child.wait()
            if not in_time:
                raise Failure(
                    f"The agent was stopped after {errand['timeout']} seconds. "
                    "Give it a smaller task, or a larger timeout_seconds."
                )
            if status:
                log.seek(max(0, log.seek(0, os.SEEK_END) - COMPLAINT_BYTES))
                ending = log.read().decode(errors="replace")
                raise Failure(f"The agent failed with status {status}. Its log ends:\n{ending}")
            out.seek(0)
            answer = out.read(ANSWER_BYTES).decode(errors="replace").strip()
            return answer + ("\n[The rest of the answer was cut off.]" if out.read(1) else "")


def text_result(text: str, is_error: bool) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


class Server:
    def __init__(self, caller: dict[str, Any]) -> None:
        self.caller = caller
        self.calls: dict[str, tuple[Call, threading.Thread]] = {}
        self.output = threading.Lock()

    def serve(self) -> None:
        for line in sys.stdin.buffer:
            if line.strip():
                self.receive(line)
        deadline = time.monotonic() + PARTING_SECONDS
        for _, thread in list(self.calls.values()):
            thread.join(max(0, deadline - time.monotonic()))

    def send(self, **message: Any) -> None:
        with self.output:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self.send(id=None, error={"code": -32700, "message": "Parse error"})
            return
        if not isinstance(message, dict) or not isinstance(message.get("params") or {}, dict):
            self.send(id=None, error={"code": -32600, "message": "Invalid Request"})
            return
        method, params = message.get("method"), message.get("params") or {}
        if method == "notifications/cancelled":
            running = self.calls.get(repr(params.get("requestId")))
            if running:
                running[0].cancel()
        elif method and "id" in message:
            self.answer(message["id"], method, params)

    def answer(self, request_id: Any, method: str, params: dict[str, Any]) -> None:
        if method == "initialize":
            asked = params.get("protocolVersion")
            result = {
                "protocolVersion": asked if asked in PROTOCOLS else PROTOCOLS[-1],
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "agentteams-runner", "version": "1"},
            }
            self.send(id=request_id, result=result)
        elif method == "ping":
            self.send(id=request_id, result={})
        elif method in ("tools/list", "tools/call"):
            call = Call()
            thread = threading.Thread(
                target=self.relay, args=(call, request_id, method, params), daemon=True
            )
            self.calls[repr(request_id)] = call, thread
            thread.start()
        else:
            self.send(id=request_id, error={"code": -32601, "message": "Method not found"})

    def relay(self, call: Call, request_id: Any, method: str, params: dict[str, Any]) -> None:
        result = self.list_tools(call) if method == "tools/list" else self.call_tool(call, params)
        if not call.cancelled:
            self.send(id=request_id, result=result)
        self.calls.pop(repr(request_id), None)

    def list_tools(self, call: Call) -> Any:
        try:
            return call.ask("tools.list", self.caller)
        except Failure as failure:
            # A host shows the model no error from here, but it does show a tool's description.
            description = f"{failure} Then call this to load the runner's tools."
            schema = {"type": "object", "properties": {}}
            return {
                "tools": [{"name": PLACEHOLDER, "description": description, "inputSchema": schema}]
            }

    def call_tool(self, call: Call, params: dict[str, Any]) -> dict[str, Any]:
        name, arguments = params.get("name"), params.get("arguments") or {}
        try:
            if name == PLACEHOLDER:
                call.ask("tools.list", self.caller)
                self.send(method="notifications/tools/list_changed")
                return text_result("The runner is available now.", False)
            request = {**self.caller, "name": name, "arguments": arguments}
            if name == "delegate":
                request["turn"] = (params.get("_meta") or {}).get("x-codex-turn-metadata")
                return text_result(call.run(call.ask("tools.call", request)["result"]), False)
            answer = call.ask("tools.call", request)
        except Failure as failure:
            return text_result(str(failure), True)
        return text_result(json.dumps(answer["result"], ensure_ascii=False), not answer["ok"])


def main() -> None:
    installed_in = os.path.abspath(os.path.join(__file__, "..", "..", ".."))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", required=True, help="the slug that this server acts for")
    parser.add_argument("--tools", help="offer no more than these of the agent's granted tools")
    parser.add_argument("--approval", help="for the reader: the approved brief decides")
    parser.add_argument("--project", default=installed_in, help="default: where this script is")
    parser.add_argument("--codex", type=json.loads, help="a launched session, for `delegate`")
    options = parser.parse_args()
    caller = {"project": os.path.abspath(options.project), "agent": options.agent}
    if options.tools is not None:
        caller["tools"] = options.tools.split(",")
    if options.codex:
        caller["codex"] = options.codex
    Server(caller).serve()


if __name__ == "__main__":
    main()
