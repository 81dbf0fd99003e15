"""Who can write, across a project."""

import shutil

import pytest

from tests.safety.support import UNPRIVILEGED
from tests.support import SWITCH, Refused, claude_agent, codes

TARGETS = ["claude", "codex", "goose", "gemini", "opencode", "cursor"]


def test_one_table_covers_every_host_with_no_brief(project):
    project.team(TARGETS).call("sync")
    (project / "brief.json").unlink()
    result = project.call("audit")
    rows = {row["framework"]: row for row in result["agents"] if row["slug"] == "reviewer"}
    assert rows.keys() == {"copilot-vscode", *TARGETS}
    assert {host for host, row in rows.items() if not row["enforced"]} == {"codex", "goose"}
    assert not rows["claude"]["can_write"]
    assert all(row["can_write"] for row in result["agents"] if row["slug"] == "coder")
    assert "not-enforced" in codes(result)


def test_any_folder_can_be_audited(project):
    project.write("downloads/one.md", claude_agent("one", "Read, Bash(git diff:*)"))
    (row,) = project.call("audit", dir="downloads")["agents"]
    assert (row["framework"], row["path"], row["can_write"]) == ("claude", "downloads/one.md", True)
    with pytest.raises(Refused, match="no such folder"):
        project.call("audit", dir="absent")


def test_under_the_switch_a_widened_file_fails_at_its_line(project):
    project.team(**SWITCH).call("sync")
    path = ".claude/agents/coder.md"
    assert project.run("audit").returncode == 0
    project.write(path, project.read(path).replace("tools: Read", "tools: Write, Read"))
    (finding,) = [f for f in project.call("audit")["findings"] if f["code"] == "AR_WRITE_POLICY"]
    assert "Write" in project.read(finding["path"]).split("\n")[finding["line"] - 1]
    assert project.run("audit").returncode == 1


def test_a_brief_that_is_not_yet_applied_fails(project):
    project.team().call("sync")
    project.brief(**SWITCH)
    assert "AR_WRITE_POLICY" in codes(project.call("audit"))


def test_an_empty_project_says_so(project):
    assert codes(project.call("audit")) == {"no-agents"}


def test_under_the_switch_only_the_launcher_is_said_not_to_enforce(project):
    teams = project.team(["claude", "codex"], **SWITCH).call("sync")["teams"]
    findings = (finding for team in teams.values() for finding in team["findings"])
    paths = {finding["path"] for finding in findings if finding["code"] == "not-enforced"}
    assert paths - {".github/agents/orchestrator.agent.md"} == {".codex/agents"}
    assert "not-enforced" not in codes(teams["claude"])


def test_it_answers_where_the_state_folder_is_hidden(project, daemon):
    project.team(**SWITCH).call("sync")
    (daemon.home / "projects").chmod(0)
    try:
        done = project.run("audit", "--no-daemon", wrapper=UNPRIVILEGED)
    finally:
        (daemon.home / "projects").chmod(0o700)
    assert done.returncode == 0, done.stderr
    assert "claude: 1 of 3 agents can write" in done.stdout


def test_a_copilot_agent_goes_by_its_file(project):
    project.agent("Code Reviewer", extra="name: The Critic\n")
    assert [row["slug"] for row in project.call("audit")["agents"]] == ["code-reviewer"]


@pytest.mark.skipif(not (shutil.which("bwrap") and shutil.which("socat")), reason="no sandbox")
def test_a_fresh_clone_is_protected_at_its_root(project):
    project.team(**SWITCH).call("sync")
    (project / ".claude/settings.local.json").unlink()
    result = project.call("audit", framework="claude")
    assert not any(row["can_write"] for row in result["builtins"])
    assert codes(result) == {"wiring-subfolder"}
    assert not project.call("audit", check_wiring=True)["ok"]
