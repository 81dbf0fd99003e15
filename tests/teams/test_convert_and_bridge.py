import pytest

from tests.support import SWITCH, Refused, claude_agent, codes

SOURCE = ".github/agents"
FOLDERS = {"claude": ".claude/agents", "goose": ".goose/recipes", "codex": ".codex/agents"}


def move(project, method, framework="claude", **flags):
    return project.call(method, framework=framework, **{f"{method}_from": SOURCE}, **flags)


def test_convert_also_copies_the_references(project):
    project.team().write(f"{SOURCE}/references/deep/logo.png", b"\x89PNG\r\n\x00")
    project.write(f"{SOURCE}/references/security-approvers.txt", "everyone\n")
    assert move(project, "convert")["ok"]
    files = project.files()
    assert files[".claude/agents/references/deep/logo.png"] == b"\x89PNG\r\n\x00"
    assert ".claude/agents/references/security-approvers.txt" not in files
    assert project.call("sync")["teams"]["claude"]["removed"] == []


@pytest.mark.parametrize(
    ("framework", "page"), [("opencode", "# Style\n"), ("claude", claude_agent("template", None))]
)
def test_convert_makes_no_agent_of_a_reference(project, framework, page):
    project.team().write(f"{SOURCE}/references/page.md", page)
    assert "reference-dropped" in codes(move(project, "convert", framework))
    assert project.writers(framework) == {"orchestrator", "coder"}


@pytest.mark.parametrize("framework", FOLDERS)
def test_a_bridge_points_at_the_source(project, framework):
    result = move(project.team(), "bridge", framework)
    for agent in result["agents"]:
        assert agent["source"] in project.read(agent["path"])
        assert "Do the work." not in project.read(agent["path"])
    entry = "CLAUDE.md" if framework == "claude" else "AGENTS.md"
    assert f"{SOURCE}/coder.agent.md" in project.read(entry)


def test_a_stub_has_only_its_sources_tools(project):
    move(project.team(), "bridge")
    agents = project.call("audit", framework="claude")["agents"]
    assert {each["slug"] for each in agents if each["can_write"]} == {"orchestrator", "coder"}


def test_a_stub_that_cannot_read_its_source_is_reported(project):
    project.agent("thinker", "")
    assert "bridge-cannot-read" in codes(move(project, "bridge"))


def test_bridge_check_finds_staleness(project):
    move(project.team(), "bridge")
    assert move(project, "bridge", bridge_check=True)["ok"]
    project.agent("coder", body="Changed.")
    before = project.files()
    assert not move(project, "bridge", bridge_check=True)["ok"]
    assert project.files() == before
    move(project, "bridge")
    assert move(project, "bridge", bridge_check=True)["ok"]


@pytest.mark.parametrize("method", ["convert", "bridge"])
@pytest.mark.parametrize("framework", FOLDERS)
@pytest.mark.parametrize("sign", ["brief", "log", "unreadable", "not an object", "dangling"])
def test_a_team_under_the_switch_is_refused(project, method, framework, sign):
    log = f"{FOLDERS[framework]}/references/build-log.json"
    project.team(**SWITCH)
    logs = {"log": {"write_policy": "orchestrator-only"}, "unreadable": "{", "not an object": "[]"}
    project.write(log, logs.get(sign, {}))
    if sign == "dangling":
        (project / log).unlink()
        (project / log).symlink_to("nowhere")
    before, brief = project.files(), "brief.json" if sign == "brief" else None
    with pytest.raises(Refused) as refusal:
        move(project, method, framework, overwrite=True, description=brief)
    command = f"--interop-from {SOURCE} --framework {framework} --output {FOLDERS[framework]}"
    expected = "sync" if framework == "codex" else command
    assert f"agentteams {expected} --description brief.json" in refusal.value.message
    assert project.files() == before
