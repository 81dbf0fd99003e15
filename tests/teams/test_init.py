"""`init`, for each kind of newcomer."""

import json
import shutil

import pytest

from tests.support import SWITCH, Refused, claude_agent, until


def brief_of(project):
    return json.loads(project.read("brief.json"))


def test_with_copilot_agents(project):
    project.agent("coder", "edit")
    assert project.call("init")["written"] == ["brief.json"]
    assert brief_of(project) == {"sync": {"source": ".github/agents", "targets": ["claude"]}}
    assert project.call("sync")["ok"]


def test_with_only_claude_agents(project):
    original = claude_agent("coder", "Read, Edit")
    project.write(".claude/agents/My Coder.md", original)
    project.write(".claude/agents/README.md", "Our agents.\n")
    assert project.call("init", write_policy=True)["source"] == "agents"
    assert project.read("agents/My Coder.md") == original
    assert project.call("sync")["ok"]
    assert project.writers("claude") == set()
    assert project.read(".claude/agents/README.md") == "Our agents.\n"
    project.call("eject")
    assert project.read(".claude/agents/My Coder.md") == original


def test_with_nothing(project):
    project.call("init", write_policy=True)
    result = project.call("sync")
    assert result["ok"]
    assert len(result["teams"]["claude"]["agents"]) == 3
    assert project.writers("claude") == {"orchestrator"}


def test_a_package_called_agents_is_left_alone(project):
    project.write("agents/__init__.py", "")
    assert project.call("init")["source"] == "agents-2"


def test_with_a_brief_only_what_is_missing_is_added(project):
    project.agent("coder")
    theirs = '{\r\n\t"project_name": "Café",\r\n\t"tags": ["a", "b"]'
    project.write("brief.json", theirs + "\r\n}\r\n")
    project.call("init", write_policy=True)
    assert project.files()["brief.json"].decode().startswith(theirs + ",\r\n\t")
    assert brief_of(project).items() > SWITCH.items()
    assert project.call("init", write_policy=True)["written"] == []


def test_a_linked_brief_is_completed_behind_its_link(project):
    project.agent("coder")
    project.write("config/team.json", {"project_name": "Shop"})
    (project / "brief.json").symlink_to("config/team.json")
    assert project.call("init")["written"] == ["config/team.json"]
    assert (project / "brief.json").is_symlink()
    assert project.call("sync")["ok"]


def test_the_policy_is_scoped_to_the_hosts_that_can_hold_it(project):
    project.agent("coder")
    project.call("init", targets=["claude", "goose"], write_policy=True)
    assert brief_of(project)["write_policy_frameworks"] == ["claude"]
    assert project.call("sync")["ok"]


@pytest.mark.parametrize(
    ("added", "covered"), [("cursor", ["claude"]), ("codex", ["claude", "codex"])]
)
def test_a_target_added_later_leaves_a_brief_that_works(project, added, covered):
    project.agent("coder")
    project.call("init", targets=["claude", "goose"] if added == "codex" else [], write_policy=True)
    project.call("init", targets=[added])
    assert brief_of(project)["write_policy_frameworks"] == covered
    assert project.call("sync")["ok"]


def test_a_policy_that_no_target_can_hold_is_refused(project):
    with pytest.raises(Refused, match="None of these targets"):
        project.call("init", targets=["goose"], write_policy=True)
    assert project.files() == {}


def test_the_main_job_on_a_real_team(project, corpus):
    real = corpus / "copilot/agentteams-software-project"
    shutil.copytree(real / "agents", project / ".github/agents", copy_function=shutil.copyfile)
    shutil.copyfile(real / "brief.json", project / "brief.json")
    assert project.run("init", "--write-policy").returncode == 0
    assert project.run("watch").returncode == 0
    source = ".github/agents/cleanup.agent.md"
    project.write(source, project.read(source) + "\nOne more line.\n")
    until(lambda: "One more line." in project.read(".claude/agents/cleanup.md"))
    assert project.writers("claude") == {"orchestrator"}
    flags = "--interop-from .github/agents --interop-source-framework copilot-vscode"
    flags += " --framework claude --output .claude/agents --description brief.json --overwrite"
    result = json.loads(project.run(*flags.split(), "--json").stdout)
    assert (result["ok"], result["written"]) == (True, [])


def test_a_folder_that_a_host_once_used_is_found(project):
    project.write(
        ".opencode/agent/helper.md", "---\ndescription: Helps\nmode: subagent\n---\nHelp.\n"
    )
    assert project.call("init")["source"] == ".opencode/agent"


def test_a_second_team_is_pointed_out(project):
    project.agent("coder")
    project.write(".claude/agents/mine.md", claude_agent("mine"))
    (finding,) = project.call("init")["findings"]
    assert (finding["code"], finding["path"]) == ("other-team", ".claude/agents")
