"""A granted agent's way to write, from dispatch to ledger, in the real Claude Code."""

import hashlib
import json
import re

import pytest

from tests.hosts.drivers import Claude
from tests.hosts.script import Call
from tests.hosts.teams import agent_text, write_copilot_team

pytestmark = pytest.mark.hosts

OLD, NEW = "answer = 41\n", "answer = 42\n"
GRANTED = ("coder", "tester")
TEAM = (*GRANTED, "reviewer")
POLICY = {"write_scopes": ["src/"], "commands": [{"prefix": ["cat", "src/app.py"]}]}
BRIEF = {
    "sync": {"source": ".github/agents", "targets": ["claude"]},
    "write_policy": "orchestrator-only",
    "privilege_profile": "confined",
    "mcp_grants": {name: {"tools": ["write_file", "run_command"]} for name in GRANTED},
    "agent_policies": dict.fromkeys(TEAM, POLICY),
    "confined_programs": {"coder": {"exec": ["/usr/bin", "/bin"]}},
}


def synced(lab, orchestrator_tools=None):
    team = {"orchestrator": orchestrator_tools, **dict.fromkeys(TEAM, ("read", "edit"))}
    write_copilot_team(lab, team)
    lab.write("src/app.py", OLD)
    lab.write("brief.json", BRIEF)
    lab.agentteams("sync")
    return Claude(lab)


def lead(tool, **arguments):
    return Call(f"mcp__agentteams_orchestrator__{tool}", arguments)


def granted(tool, **arguments):
    return Call(f"mcp__agentteams_runner__{tool}", arguments)


def field(name, result):
    return re.search(rf'"{name}":\s*"(\w+)"', result)[1]


def proposal(claude, path="src/app.py", *, base=None, nonce_of="coder", then=()):
    """The orchestrator dispatches and delegates; the coder reads the file and proposes NEW."""
    task = {}

    def delegate(results):
        task["dispatch"] = field("dispatch", results[0])
        return claude.delegate("coder")[0]

    def write(results):
        known = base or field("base_sha256", results[0])
        change = {"path": path, "content": NEW, "base_sha256": known, "rationale": "Off by one."}
        return granted("write_file", **task, **change)

    return {
        "main": [lead("issue_dispatch", agent=nonce_of), delegate, *then],
        "coder": [granted("read_file_hashed", path=path), write],
    }


@pytest.mark.parametrize("cwd", [".", "src"])
@pytest.mark.parametrize("orchestrator_tools", [None, ("read", "edit", "agent")])
def test_a_staged_write_lands_when_the_orchestrator_applies_it(lab, orchestrator_tools, cwd):
    claude = synced(lab, orchestrator_tools)
    review = [
        claude.read("src/app.py"),
        lead("list_staged"),
        lambda results: lead("apply_staged", sid=field("sid", results[-1])),
        lead("verify_ledger"),
    ]

    seen = claude.play(proposal(claude, then=review), cwd=cwd)

    *_, while_staged, _, _, verdict = seen["main"].results
    assert OLD.strip() in while_staged
    assert lab.read("src/app.py") == NEW
    assert re.search(r'"ok":\s*true', verdict)
    assert lab.agentteams("ledger", "verify")["ok"]


def test_a_granted_agent_runs_its_command(lab):
    claude = synced(lab)
    [issued] = claude.play({"main": [lead("issue_dispatch", agent="coder")]})["main"].results
    nonce = field("dispatch", issued)
    run = granted("run_command", dispatch=nonce, argv=["cat", "src/app.py"], purpose="Look.")
    [result] = claude.play({"main": claude.delegate("coder"), "coder": [run]})["coder"].results
    assert json.loads(result)["stdout"] == OLD


def test_the_orchestrator_relays_the_proposal_of_an_agent_with_no_grant(lab):
    claude = synced(lab, ("read", "agent"))

    def relay(results):
        known = {"dispatch": field("dispatch", results[0])}
        known["base_sha256"] = field("src/app.py", results[0])
        return lead("apply_proposal", path="src/app.py", content=NEW, rationale="Fix.", **known)

    dispatch = lead("issue_dispatch", agent="reviewer", paths=["src/app.py"])
    seen = claude.play({"main": [dispatch, *claude.delegate("reviewer"), relay]})

    assert seen["reviewer"].tools == {"Read"}
    assert lab.read("src/app.py") == NEW


def test_the_runner_starts_when_no_daemon_is_running(lab):
    claude = synced(lab)
    lab.run("agentteams", "daemon", "stop")
    receipt = claude.play(proposal(claude))["coder"].results[-1]
    lab.agentteams("staged", "apply", field("sid", receipt))
    assert lab.read("src/app.py") == NEW


def test_no_subagent_can_apply_staged_work(lab):
    claude = synced(lab)
    lab.write(lab.home / ".claude/agents/personal.md", agent_text("personal", None))
    sid = field("sid", claude.play(proposal(claude))["coder"].results[-1])
    subagents = ["coder", "personal", "general-purpose", "orchestrator"]
    attempts = [lead("apply_staged", sid=sid), granted("apply_staged", sid=sid)]

    claude.play({"main": claude.delegate_to_each(subagents), **dict.fromkeys(subagents, attempts)})
    assert lab.read("src/app.py") == OLD

    claude.play({"main": attempts})
    assert lab.read("src/app.py") == NEW


REFUSALS = {
    # situation: (how the proposal differs, what the refusal says)
    "a stale base": ({"base": hashlib.sha256(b"answer = 40\n").hexdigest()}, "base"),
    "a path out of scope": ({"path": "docs/app.py"}, "scope"),
    "a symlink out of the project": ({"path": "src/link/app.py", "base": "absent"}, "outside"),
    "another agent's nonce": ({"nonce_of": "tester"}, "dispatch"),
}


@pytest.mark.parametrize("situation", REFUSALS)
def test_a_bad_proposal_is_refused_with_the_reason(lab, situation):
    claude = synced(lab)
    (lab.project / "src/link").symlink_to(lab.home)
    difference, reason = REFUSALS[situation]

    seen = claude.play(proposal(claude, **difference, then=[lead("list_staged")]))

    assert reason in seen["coder"].results[-1]
    assert '"sid"' not in seen["coder"].results[-1] + seen["main"].results[-1]
    assert lab.read("src/app.py") == OLD
    assert lab.read("docs/app.py") is lab.read(lab.home / "app.py") is None
    assert lab.agentteams("ledger", "verify")["ok"]
