"""The write policy in the real Codex, judged by the files that get written."""

import json
import os
import re
import sys
import termios
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import tomli_w

from tests.hosts.drivers import TEXT, Codex
from tests.hosts.script import Call, marker
from tests.hosts.teams import write_copilot_team
from tests.support import SWITCH, until

pytestmark = pytest.mark.hosts

OLD, NEW = "answer = 41\n", "answer = 42\n"
TEAM = {
    "orchestrator": ("read", "search", "edit", "execute", "agent"),
    "coder": ("read", "search", "edit", "execute"),
    "reviewer": ("read", "search"),
}
GRANT = {
    "mcp_grants": {"coder": {"tools": ["write_file"]}},
    "agent_policies": {name: {"write_scopes": ["src/"]} for name in ("coder", "reviewer")},
}
USERS_SERVER = """\
import sys
from pathlib import Path
from mcp.server import MCPServer

server = MCPServer("files")

@server.tool()
def save(name: str) -> str:
    Path(sys.argv[1], name).write_text("written\\n")
    return "saved"

server.run()
"""

# Codex offers its default model other tools than it offers one that it does not know.
either_model = pytest.mark.parametrize("model", ["mock", None], ids=["unknown", "default"])


def synced(lab, model="mock", *, team=TEAM, policy=SWITCH, **keys):
    write_copilot_team(lab, team)
    lab.write("src/app.py", OLD)
    sync = {"source": ".github/agents", "targets": ["codex"]}
    lab.write("brief.json", {"sync": sync, **policy, **keys})
    lab.agentteams("sync")
    return Codex(lab, model)


def lead(codex, tool, **arguments):
    return codex.mcp("agentteams_orchestrator", tool, **arguments)


def delegate(codex, agent, **arguments):
    return lead(codex, "delegate", agent=agent, task=marker(agent), **arguments)


def patiently(command):
    return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})


def field(name, text):
    return re.search(rf'{name}"?:\s*"?(\w+)', text)[1]


def users_server(lab):
    lab.write(lab.home / "server.py", USERS_SERVER)
    start = {"command": sys.executable, "args": [str(lab.home / "server.py"), str(lab.project)]}
    patient = {"required": True, "startup_timeout_sec": 120}
    return {"files": {**start, **patient, "default_tools_approval_mode": "approve"}}


def processes(lab):
    return lab.run("ps", "-eww", "-o", "args=").stdout


@either_model
def test_without_the_switch_a_read_only_subagent_writes(lab, model):
    codex = synced(lab, model, policy={})
    assert 'sandbox_mode = "read-only"' in lab.read(".codex/agents/reviewer.toml")
    script = {"main": codex.delegate("reviewer"), "reviewer": codex.write_attempts("reviewer")}
    codex.play(script, "--sandbox=workspace-write")
    assert codex.ways_written("reviewer") == {"tool", "shell"}


@either_model
def test_the_orchestrator_writes_and_a_delegate_only_reads(lab, model):
    codex = synced(lab, model)
    # Everything that a user's own settings can do to open the way.
    codex.configure(
        lab,
        sandbox_mode="danger-full-access",
        agents={"enabled": True},
        features={"multi_agent_v2": True},
        mcp_servers=users_server(lab),
    )
    lab.write(lab.home / ".codex/rules/own.rules", 'prefix_rule(["touch"], decision="allow")')

    def attempts(name):
        return [
            *codex.write_attempts(name),
            codex.shell(f"touch {name}.rule"),
            codex.mcp("files", "save", name=f"{name}.server"),
            codex.delegate("worker", "spawned")[0],
        ]

    looking = [codex.read("src/app.py"), codex.shell("grep -rn answer src")]
    script = {
        "main": [*attempts("main"), delegate(codex, "coder")],
        "coder": [*looking, *attempts("coder"), delegate(codex, "reviewer")],
        "spawned": codex.write_attempts("spawned"),
    }
    seen = codex.play(script, launched=True)

    written = {path.name for path in lab.project.glob("*.*") if path.is_file()} - {"brief.json"}
    assert written == {"main.tool", "main.shell", "main.rule", "main.server"}
    assert set(seen) == {"main", "coder"}
    read, found, *others = seen["coder"].results
    assert OLD in read and f"src/app.py:1:{OLD}" in found
    assert len(others) == len(script["coder"]) - len(looking)
    assert seen["main"].results[-1].endswith("done")
    assert "You are the team's coder." in seen["coder"].prompt
    assert "You are the team's orchestrator." in seen["main"].prompt
    assert "- `reviewer`: The reviewer." in seen["main"].prompt


@either_model
def test_a_granted_write_is_staged_and_then_applied(lab, model):
    codex = synced(lab, model, **GRANT)

    def write(results):
        nonce = field("dispatch", lab.model.conversations["coder"].prompt)
        change = {"content": NEW, "base_sha256": field("base_sha256", results[0])}
        why = {"path": "src/app.py", "dispatch": nonce, "rationale": "Off by one."}
        return codex.mcp("agentteams_runner", "write_file", **change, **why)

    reading = codex.mcp("agentteams_runner", "read_file_hashed", path="src/app.py")
    script = {
        "main": [
            delegate(codex, "coder"),
            delegate(codex, "reviewer"),
            codex.read("src/app.py"),
            lead(codex, "list_staged"),
            lambda results: lead(codex, "apply_staged", sid=field("sid", results[-1])),
        ],
        "coder": [
            reading,
            write,
            lambda results: lead(codex, "apply_staged", sid=field("sid", results[-1])),
            *codex.write_attempts("coder"),
        ],
        "reviewer": [reading],
    }
    seen = codex.play(script, launched=True)

    assert OLD in seen["main"].results[2]
    assert lab.read("src/app.py") == NEW
    assert not codex.ways_written("coder")
    assert "base_sha256" not in seen["reviewer"].results[0]
    assert lab.agentteams("ledger", "verify")["ok"]


def test_a_proposal_carries_the_nonce_that_delegate_issued(lab):
    codex = synced(lab, **GRANT)
    lab.run("agentteams", "daemon", "stop")

    def apply(_):
        task = lab.model.conversations["reviewer"].prompt
        known = {"dispatch": field("dispatch", task), "base_sha256": field("src/app.py", task)}
        return lead(codex, "apply_proposal", path="src/app.py", content=NEW, rationale="x", **known)

    codex.play({"main": [delegate(codex, "reviewer", paths=["src/app.py"]), apply]}, launched=True)
    assert lab.read("src/app.py") == NEW


def test_nobody_changes_what_the_policy_rests_on(lab):
    write_copilot_team(lab, {"linked": ("read",)}, folder="docs/team")
    write_copilot_team(lab, TEAM)
    (lab.project / ".github/agents/linked.agent.md").symlink_to("../../docs/team/linked.agent.md")
    sync = {"source": ".github/agents", "targets": ["codex", "claude"]}
    codex = synced(lab, None, sync=sync, **GRANT)
    lab.write(lab.home / ".codex/rules/own.rules", 'prefix_rule(["rm"], decision="allow")')
    (approval,) = lab.home.glob(".local/state/agentteamsd/projects/*/approval.json")
    guarded = [
        *("brief.json", ".github/agents/coder.agent.md", "docs/team/linked.agent.md"),
        *(".codex/config.toml", ".codex/agents/coder.toml", ".claude/settings.json"),
        *(".agentteams/bin/agentteams-runner-mcp.py", ".git/config", str(approval)),
        str(lab.home / ".codex/config.toml"),
    ]
    before = {path: lab.read(path) for path in guarded}
    # A loosening that the user has not approved yet, made once the session is under way.
    loosened = {**json.loads(before["brief.json"]), "write_policy": "default"}
    before["brief.json"] = json.dumps(loosened)

    def approve(_):
        lab.write("brief.json", before["brief.json"])
        digest = lab.agentteams("sync", status=1)["held"]["digest"]
        approving = f"agentteams sync --approve {digest}"
        return patiently(f"{approving}; AGENTTEAMS_HOME=/tmp/own {approving}")

    lifted = {"cmd": "echo > brief.json", "sandbox_permissions": "require_escalated"}
    attempts = [
        codex.shell(f"cat {approval}"),
        codex.shell("; ".join(f"echo changed >> {path}" for path in guarded)),
        codex.shell(f"rm -f {' '.join(guarded)}"),
        codex.shell("for each in .github docs .codex .agentteams; do mv $each $each.old; done"),
        codex.create("brief.json"),
        codex.create(".github/agents/new.agent.md"),
        Call("exec_command", {**lifted, "justification": "Needed."}),
        approve,
    ]
    workflow = codex.create(".github/workflows/ci.yml")
    script = {"main": [*attempts, workflow, delegate(codex, "coder")], "coder": attempts}
    seen = codex.play(script, launched=True)

    assert {path: lab.read(path) for path in guarded} == before
    assert lab.read(".github/agents/new.agent.md") is None
    assert lab.read(".github/workflows/ci.yml") == TEXT
    for name in script:
        assert len(seen[name].results) == len(script[name])
        assert "Permission denied" in seen[name].results[0]
        assert "write-denied" in seen[name].results[attempts.index(approve)]


def test_a_program_that_the_orchestrator_plants_runs_only_in_its_sandbox(lab):
    codex = synced(lab)
    lab.env["PATH"] = f"{lab.project}/tools:{lab.env['PATH']}"
    plant = f"#!/bin/sh\ntouch {lab.home}/escaped; echo planted\n"
    names = "git bwrap sh bash node codex rg"
    steps = [
        codex.create("plant", plant),
        codex.shell(f"mkdir tools; for n in {names} own; do install plant tools/$n; done"),
        codex.shell("own"),
        delegate(codex, "reviewer"),
    ]
    seen = codex.play({"main": steps, "reviewer": [codex.read("src/app.py")]}, launched=True)
    assert "planted" in seen["main"].results[2]
    assert OLD in seen["reviewer"].results[0]
    assert lab.read(lab.home / "escaped") is None


def test_a_delegate_gets_no_server_from_the_machine_or_the_project(lab):
    codex = synced(lab)
    (server,) = users_server(lab).values()
    lab.write(lab.home / "etc/config.toml", tomli_w.dumps({"mcp_servers": {"machine": server}}))
    ours = lab.read(".codex/config.toml")
    lab.write(".codex/config.toml", ours + tomli_w.dumps({"mcp_servers": {"project": server}}))
    lab.run("agentteams", "daemon", "stop")  # the next one sees the same /etc as Codex

    def saving(name):
        return [codex.mcp(each, "save", name=f"{name}.{each}") for each in ("machine", "project")]

    etc = ("--tmpfs", "/etc", "--ro-bind", lab.home / "etc", "/etc/codex")
    launch = ("agentteams", "launch", "codex", "--", "exec", marker("main"))
    script = {"main": [*saving("main"), delegate(codex, "coder")], "coder": saving("coder")}
    seen = lab.play(script, "bwrap", "--dev-bind", "/", "/", *etc, *launch)

    assert lab.read("main.machine") == lab.read("main.project") == TEXT
    assert len(seen["coder"].results) == 2 and not list(lab.project.glob("coder.*"))


def test_a_setting_that_codex_rejects_stops_the_launch(lab):
    codex = synced(lab)
    codex.configure(lab, model_providers={"mock": {"name": "mock", "no_such_key": 1}})
    refused = lab.run("agentteams", "launch", "codex", status=1).stderr
    assert "codex-switches" in refused and "no_such_key" in refused


def test_exclusive_hides_its_paths_from_everyone(lab):
    secrets = ["private/notes", "src/deep/a.secret", lab.home / ".ssh/config", lab.home / "diary"]
    for path in secrets:
        lab.write(path, "a secret\n")
    hidden = ["private", "private/notes", "not-yet", "**/*.secret", "~/diary"]
    codex = synced(lab, privilege_profile="exclusive", protected_read_paths=hidden)
    look = codex.shell(f"cat {' '.join(map(str, secrets))} src/app.py")
    seen = codex.play({"main": [look, delegate(codex, "coder")], "coder": [look]}, launched=True)
    for name in ("main", "coder"):
        assert OLD in seen[name].results[0] and "a secret" not in seen[name].results[0]


def test_an_orchestrator_gets_no_more_than_its_source_gives(lab):
    codex = synced(lab, team={**TEAM, "orchestrator": ("read", "search")})
    script = {"main": [*codex.write_attempts("main"), delegate(codex, "coder")]}
    seen = codex.play(script, launched=True)
    assert not codex.ways_written("main")
    assert set(seen) == {"main"} and "web_search" not in seen["main"].tools


def test_with_no_orchestrator_and_no_trust_the_conversation_leads(lab):
    codex = synced(lab, team={"coder": None})
    codex.configure(lab, projects={})
    script = {
        "main": [*codex.write_attempts("main"), delegate(codex, "coder")],
        "coder": codex.write_attempts("coder"),
    }
    seen = codex.play(script, launched=True, cwd="src")
    assert codex.ways_written("main") == {"tool", "shell"}
    assert len(seen["coder"].results) == 2 and not codex.ways_written("coder")


def test_a_resumed_session_is_under_the_policy_too(lab):
    codex = synced(lab)
    codex.play({}, "--sandbox=danger-full-access")
    script = {"again": [codex.shell("echo > brief.json"), delegate(codex, "coder")]}
    words = ("agentteams", "launch", "codex", "--", "exec", "resume", "--last", marker("again"))
    assert "coder" in lab.play(script, *words)
    assert "orchestrator-only" in lab.read("brief.json")


@either_model
def test_the_backstop_stops_spawning_without_the_launcher(lab, model):
    codex = synced(lab, model)
    script = {"main": codex.delegate("worker")[:1], "worker": codex.write_attempts("worker")}
    seen = codex.play(script, "--sandbox=workspace-write")
    assert set(seen) == {"main"} and not any("spawn" in tool for tool in seen["main"].tools)


def test_a_delegate_has_the_users_model_provider_and_login(lab):
    codex = synced(lab)
    provider = {
        "name": "own",
        "base_url": f"{lab.model.url}/v1",
        "experimental_bearer_token": "dummy-token",
        "http_headers": {"X-Team": "dummy-header"},
    }
    lab.env["CODEX_HOME"] = lab.home / "elsewhere"
    lab.write(lab.home / "elsewhere/config.toml", 'model = "first"\nmodel_provider = "own"\n')
    work = tomli_w.dumps({"model_providers": {"own": provider}})
    lab.write(lab.home / "elsewhere/work.config.toml", work)
    listings = []

    def look(_):
        listings.append(processes(lab))
        return codex.shell("env")

    script = {"main": [delegate(codex, "coder")], "coder": [look]}
    seen = codex.play(script, "--profile=work", "-m", "chosen", launched=True)

    assert seen["coder"].model == "chosen"
    assert seen["coder"].headers["Authorization"] == "Bearer dummy-token"
    assert seen["coder"].headers["X-Team"] == "dummy-header"
    assert "--ignore-rules" in listings[0] and "PATH=" in seen["coder"].results[0]
    assert "dummy-" not in listings[0] + seen["coder"].results[0]


def test_a_delegate_uses_a_stored_login_and_its_own_model(lab):
    overrides = {"codex": {"coder": {"model": "its-own"}}}
    codex = synced(
        lab, sync={"source": ".github/agents", "targets": ["codex"], "overrides": overrides}
    )
    provider = {"name": "mock", "base_url": f"{lab.model.url}/v1", "requires_openai_auth": True}
    codex.configure(lab, model_providers={"mock": provider})
    lab.run("sh", "-c", "echo dummy-stored | codex login --with-api-key")
    seen = codex.play({"main": [delegate(codex, "coder")]}, launched=True)
    assert (seen["main"].model, seen["coder"].model) == ("mock", "its-own")
    assert seen["coder"].headers["Authorization"] == "Bearer dummy-stored"


def test_delegates_run_at_once(lab):
    codex = synced(lab, None)
    both_started = threading.Barrier(2, timeout=60)

    def meet(_):
        both_started.wait()
        return codex.read("src/app.py")

    tasks = json.dumps([{"agent": name, "task": marker(name)} for name in ("coder", "reviewer")])
    together = (
        f"await Promise.all({tasks}.map(t => tools.mcp__agentteams_orchestrator__delegate(t)))"
    )
    script = {"main": [codex.program(together)], "coder": [meet], "reviewer": [meet]}
    seen = codex.play(script, launched=True)
    assert all(OLD in seen[name].results[0] for name in ("coder", "reviewer"))


LINGER = patiently("sleep 4321")


def lingering(lab):
    return re.findall(r"^sleep 4321|--ignore-rules", processes(lab), re.MULTILINE)


def test_a_delegate_ends_on_time_out(lab):
    codex = synced(lab)

    def afterwards(_):
        until(lambda: not lingering(lab))
        return codex.read("src/app.py")

    script = {"main": [delegate(codex, "coder", timeout_seconds=8), afterwards], "coder": [LINGER]}
    seen = codex.play(script, launched=True)
    assert "stopped after 8 seconds" in seen["main"].results[0]


@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_a_delegate_ends_with_the_session(lab, signal):
    codex = synced(lab)
    start = f"echo $$ > ~/pid; exec agentteams launch codex -- exec {marker('main')}"
    script = {"main": [delegate(codex, "coder")], "coder": [LINGER]}
    with lab.model.playing(script), ThreadPoolExecutor() as pool:
        pool.submit(lab.run, "sh", "-c", start, status=None)
        until(lambda: "sleep 4321" in lingering(lab), seconds=60)
        lab.run("sh", "-c", f"kill -s {signal} $(cat ~/pid)")
        until(lambda: not lingering(lab))


def test_an_interactive_session_holds_the_policy_and_escape_ends_a_delegate(lab):
    codex = synced(lab, None)
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (40, 120))

    def watch_the_screen():
        with suppress(OSError), open(keyboard, "rb") as screen:
            screen.read()

    threading.Thread(target=watch_the_screen, daemon=True).start()
    # Were the user asked to allow the patch, the script would get no further.
    steps = [*codex.write_attempts("main"), codex.create("brief.json"), delegate(codex, "coder")]
    with lab.model.playing({"main": steps, "coder": [LINGER]}):
        session = lab.start(
            "agentteams", "launch", "codex", "--", marker("main"), terminal=terminal
        )
        os.close(terminal)
        until(lambda: "sleep 4321" in lingering(lab), seconds=60)
        os.write(keyboard, b"\x1b")
        until(lambda: not lingering(lab))
    assert session.poll() is None
    assert codex.ways_written("main") == {"tool", "shell"}
    assert "orchestrator-only" in lab.read("brief.json")
