"""Everyday files and edits, through a real daemon to every target."""

import json
import tomllib

import pytest
import yaml

from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Framework, Scope
from tests.frameworks.support import SAMPLES, read_one, scopes
from tests.support import Refused, claude_agent, codes, copilot_agent

# The two Copilots share a folder, so one sync cannot have both.
TARGETS = [framework for framework in Framework if framework is not Framework.COPILOT_CLI]


def team_of(project, files, framework=None, targets=TARGETS, **sync):
    for name, text in files.items():
        project.write(f"team/{name}", text)
    named = {"framework": framework} if framework else {}
    project.brief(targets, {"source": "team", **named, **sync})
    return project.call("sync")


def path_of(framework, slug="helper"):
    host = HOSTS[framework]
    return f"{host.folder}/{'team' if host.bundle else slug}{host.suffix}"


def read_back(project, framework, slug="helper"):
    return read_one(framework, project.read(path_of(framework, slug)), slug)


def outputs(project):
    return {target: (project / path_of(target)).read_bytes() for target in TARGETS}


def findings(result, framework, code):
    return [each for each in result["teams"][framework]["findings"] if each["code"] == code]


TOOL_LISTS = {
    # situation: (source format, its line, the scopes of every target, the finding)
    "no key": ("claude", "", set(Scope), None),
    "no key, Copilot": ("copilot-vscode", "", set(Scope), None),
    "empty list": ("claude", "tools: []", set(), None),
    "empty list, Copilot": ("copilot-vscode", "tools: []", set(), None),
    "blank": ("claude", "tools:", set(), "blank-tools"),
    "blank, Copilot": ("copilot-vscode", "tools:", set(), "blank-tools"),
    "block list": ("claude", "tools:\n  - Read\n  - Grep", {"read", "search"}, None),
    "allowedTools": ("claude", "allowedTools: Read", {"read"}, "wrong-key"),
    "allowed-tools": ("claude", "allowed-tools: Read", {"read"}, "wrong-key"),
    "Copilot's names": ("claude", "tools: codebase, edit/editFiles", set(), "misnamed-tool"),
    "mixed names": ("claude", "tools: Read, runCommands", {"read"}, "misnamed-tool"),
    "only unknown names": ("copilot-vscode", "tools: [teleport]", set(), "unknown-tool"),
    "limited shell": ("claude", "tools: Read, Bash(git diff:*)", {"read"}, "tool-pattern"),
}


@pytest.mark.parametrize("situation", TOOL_LISTS)
def test_a_tool_list_means_the_same_in_every_target(project, situation):
    source, line, expected, code = TOOL_LISTS[situation]
    text = claude_agent("helper", None, extra=f"{line}\n")
    result = team_of(project, {"helper.md": text}, source)
    assert {target: scopes(read_back(project, target)) for target in TARGETS} == dict.fromkeys(
        TARGETS, expected
    )
    assert code is None or code in codes(result)


def test_a_display_name_with_spaces_becomes_a_slug_that_handoffs_still_reach(project):
    planner = "agents: [Code Reviewer]\nhandoffs: [{agent: Code Reviewer, label: Review}]\n"
    files = {
        "helper.agent.md": copilot_agent(extra="name: Code Reviewer\n"),
        "planner.agent.md": copilot_agent("read, agent", extra=planner),
    }
    result = team_of(project, files)
    assert "dangling-agent" not in codes(result)
    assert "name: helper\n" in project.read(".claude/agents/helper.md")
    assert findings(result, "claude", "name-dropped")[0]["subject"] == "Code Reviewer"
    assert read_back(project, Framework.GEMINI).title == "Code Reviewer"
    assert read_back(project, Framework.GOOSE).title == "Code Reviewer"
    assert "tools: Read, Agent(helper)\n" in project.read(".claude/agents/planner.md")
    assert "Hand off to `helper` (Review)" in project.read(".claude/agents/planner.md")
    assert read_back(project, Framework.COPILOT_VSCODE, "planner").handoffs[0].agent == "helper"


def test_a_handoff_follows_its_display_name_to_another_file(project):
    def named(name):
        return copilot_agent(extra=f"name: {name}\n")

    both = copilot_agent(extra="handoffs: [{agent: One, label: First}, {agent: Two}]\n")
    team_of(project, {"a.agent.md": named("One"), "b.agent.md": named("Two"), "c.agent.md": both})
    team_of(project, {"a.agent.md": named("Two"), "b.agent.md": named("One")})
    assert "`b` (First)" in project.read(".claude/agents/c.md")


def test_a_claude_name_with_spaces_is_the_slug(project):
    result = team_of(project, {"x.md": claude_agent("Code Reviewer")})
    for team in result["teams"].values():
        assert [agent["slug"] for agent in team["agents"]] == ["code-reviewer"]


def test_two_files_with_one_name_are_both_named_and_neither_is_rendered(project):
    files = {"a.md": claude_agent("twin"), "old/b.md": claude_agent("Twin", "Bash")}
    result = team_of(project, files | {"helper.md": claude_agent("helper")})
    for target, team in result["teams"].items():
        assert [agent["slug"] for agent in team["agents"]] == ["helper"]
        message = findings(result, target, "duplicate-agent")[0]["message"]
        assert "team/a.md" in message and "team/old/b.md" in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("helper.md", claude_agent("helper", extra="color: blue\n")),
        ("helper.toml", SAMPLES[Framework.CODEX] + 'color = "blue"\n'),
    ],
)
def test_a_key_that_codex_does_not_know_is_left_out_and_reported(project, name, text):
    result = team_of(project, {name: text})
    assert "color" not in tomllib.loads(project.read(".codex/agents/helper.toml"))
    assert [each["subject"] for each in findings(result, "codex", "key-dropped")] == ["color"]


BODIES = {
    "backslashes": "Match \\d+\\n in C:\\new\\\nand \\u12.\n",
    "triple quotes": 'Use """ or \'\'\' and end with \\""""\n',
    "templates": "Tag ${{ github.sha }}, {% raw %} and {# this #}.\n",
    "a second header": "Example:\n\n---\nname: other\ntools: Bash\n---\n",
    "indentation": "    code first\n\ttab\ntrailing  \n\n\nend\n",
    "other scripts": "Prüfe 語 🙂\u2028next\n",
}


@pytest.mark.parametrize("situation", BODIES)
def test_a_body_arrives_unchanged_and_comes_back_unchanged(project, situation):
    body = BODIES[situation]
    team_of(project, {"helper.md": claude_agent("helper", body=body[:-1])})
    assert tomllib.loads(project.read(path_of("codex")))["developer_instructions"] == body
    recipe = project.read(path_of("goose"))
    assert yaml.safe_load(recipe)["instructions"] in (body, f"{{% raw %}}\n{body}{{% endraw %}}\n")
    assert not any(opener in recipe for opener in ("{{", "{%", "{#"))
    for target in TARGETS:
        back = f"back/{target}"
        project.call("import", interop_from=HOSTS[target].folder, framework="claude", output=back)
        assert project.read(f"{back}/helper.md").endswith(f"---\n\n{body}"), target
        assert "tools: Read, Grep, Glob\n" in project.read(f"{back}/helper.md"), target


SAVES = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "both, and no last line end": lambda text: "\ufeff" + text[:-1].replace("\n", "\r\n"),
}


@pytest.mark.parametrize("source", SAMPLES)
def test_a_file_saved_on_windows_gives_the_same_bytes(project, source):
    name = f"helper{HOSTS[source].suffix}"
    team_of(project, {name: SAMPLES[source]})
    clean = outputs(project)
    assert scopes(read_back(project, Framework.CLAUDE)) == {"read", "search"}
    for save in SAVES.values():
        result = team_of(project, {name: save(SAMPLES[source])})
        assert outputs(project) == clean
        assert all(team["agents"] for team in result["teams"].values())


def test_a_source_deleted_with_no_other_change_leaves_every_target(project):
    team_of(project, {f"{name}.md": claude_agent(name) for name in ("helper", "retired")})
    (project / "team/retired.md").unlink()
    project.call("sync")
    assert not [path for path, content in project.files().items() if b"retired" in content]
    assert all(read_back(project, target).slug == "helper" for target in TARGETS)


def test_a_source_that_loses_its_header_keeps_its_last_output(project):
    team_of(project, {"helper.agent.md": copilot_agent(), "other.agent.md": copilot_agent()})
    before = project.read(path_of("claude"))
    result = team_of(project, {"helper.agent.md": "Do the work.\n"})
    assert findings(result, "claude", "malformed")[0]["line"] == 1
    assert project.read(path_of("claude")) == before


def test_a_hand_written_agent_in_the_target_is_never_touched(project):
    hosts = [target for target in TARGETS if target in SAMPLES]
    mine = {path_of(host, "mine"): SAMPLES[host].replace("helper", "mine") for host in hosts}
    namesakes = {path_of(host): SAMPLES[host] for host in hosts}
    for path, text in (mine | namesakes).items():
        project.write(path, text)
    result = team_of(project, {"helper.md": claude_agent("helper")}, targets=hosts)
    for host in hosts:
        assert result["teams"][host]["conflicts"] == [path_of(host)]
    assert {path: project.read(path) for path in mine | namesakes} == mine | namesakes


@pytest.mark.parametrize("target", Framework)
def test_no_folder_appears_for_a_host_that_was_not_asked_for(project, target):
    team_of(project, {"helper.md": claude_agent("helper")}, targets=[target])
    ours = {".agentteams"} if target is Framework.GOOSE else set()  # the pinned reader
    expected = {"brief.json", "team", HOSTS[target].folder.partition("/")[0], *ours}
    assert {path.name for path in project.root.iterdir()} == expected


@pytest.mark.parametrize("source", SAMPLES)
def test_a_collection_is_detected_by_its_files_whatever_its_ancestors_are_called(project, source):
    folder = ".claude/worktrees/.codex/collection"
    project.write(f"{folder}/README.md", "# Agents\n")
    project.write(f"{folder}/category/helper{HOSTS[source].suffix}", SAMPLES[source])
    project.call("import", interop_from=folder, framework="cai")
    document = json.loads(project.read(path_of("cai")))
    assert document["source_framework"] == source
    assert document["agents"][0]["capabilities"]["tool_scopes"] == ["read", "search"]


def test_agents_with_only_a_name_and_a_description_need_no_framework(project):
    team_of(project, {"helper.md": claude_agent("helper", None)})
    assert read_back(project, Framework.GEMINI).tools is None


def test_a_list_that_no_host_would_write_is_not_guessed_at(project):
    with pytest.raises(Refused) as refusal:
        team_of(project, {"helper.md": claude_agent("helper", "teleport")})
    assert refusal.value.codes == {"unknown-framework"}


def test_a_file_that_its_own_host_passes_over_is_reported(project):
    project.write(".gemini/agents/helper.md", SAMPLES[Framework.GEMINI])
    project.write(".gemini/agents/archive/helper.md", SAMPLES[Framework.GEMINI])
    result = project.call("import", interop_from=".gemini/agents", framework="claude")
    assert [agent["source"] for agent in result["agents"]] == [".gemini/agents/helper.md"]
    assert "not-loaded" in codes(result)


def test_a_cai_document_is_taken_inline(project):
    agent = {"slug": "helper", "body_markdown": "Help.", "capabilities": {"tool_scopes": ["read"]}}
    project.call("import", cai={"schema_version": "2.0", "agents": [agent]}, framework="claude")
    assert scopes(read_back(project, Framework.CLAUDE)) == {"read"}


def test_an_override_sets_the_model_that_could_not_carry_over(project):
    overrides = {"codex": {"*": {"model": "small"}, "helper": {"model": "large"}}}
    files = {f"{name}.md": claude_agent(name, extra="model: opus\n") for name in ("helper", "b")}
    result = team_of(project, files, overrides=overrides)
    assert read_back(project, Framework.CODEX).native["model"] == "large"
    assert read_back(project, Framework.CODEX, "b").native["model"] == "small"
    assert read_back(project, Framework.CLAUDE).native["model"] == "opus"
    assert "model" not in read_back(project, Framework.GEMINI).native
    assert findings(result, "gemini", "model-dropped")
    assert not findings(result, "codex", "model-dropped")


WIDENING_OVERRIDES = {
    "claude": {"memory": "project"},
    "copilot-vscode": {"tools": None},
    "codex": {"sandbox_mode": "workspace-write"},
    "goose": {"extensions": None},
    "gemini": {"tools": ["write_file"]},
    "opencode": {"permission": None},
    "cursor": {"readonly": False},
}


@pytest.mark.parametrize("target", WIDENING_OVERRIDES)
def test_an_override_cannot_widen(project, target):
    overrides = {target: {"helper": WIDENING_OVERRIDES[target]}}
    files = {f"{name}.md": claude_agent(name) for name in ("helper", "other")}
    result = team_of(project, files, targets=[target], overrides=overrides)
    assert "override-widens" in codes(result)
    assert not (project / path_of(target)).exists()


def test_a_sandboxed_goose_team_gets_its_stubs_and_its_reader(project):
    project.team(["goose"], privilege_profile="confined")
    result = project.call("sync")
    stubs = {path.name for path in (project / ".goose/recipes/references").iterdir()}
    assert stubs >= {
        *("security-approvers.txt", "authorized-managers.txt", "management-authority.json")
    }
    assert "no-sandbox" in codes(result)
    (reader,) = yaml.safe_load(project.read(".goose/recipes/reviewer.yaml"))["extensions"]
    assert reader["name"] == "agentteams_readfs"
    assert (project / ".agentteams/bin/goose-readfs-mcp.py").is_file()
    assert project.writers() == {"orchestrator", "coder"}
