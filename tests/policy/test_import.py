"""An import under the switch."""

import json

import pytest

from tests.support import SWITCH, Refused, claude_agent, codes

LOG = ".claude/agents/references/build-log.json"
PROPOSALS = "## Write Policy: Return Proposals, Never Write"
APPLYING = "## Write Policy: Applying Proposals"
GRANTS = {
    "mcp_grants": {"coder": {"tools": ["read_file_hashed", "write_file"]}},
    "agent_policies": {"coder": {"write_scopes": ["src/"]}},
}


def bring(project, source=".github/agents", framework="claude", **flags):
    flags = {"description": "brief.json", **flags}
    return project.call("import", interop_from=source, framework=framework, **flags)


def refused(project, *args, **flags):
    """The refusal of an import, which must have changed nothing."""
    before = project.files()
    with pytest.raises(Refused) as refusal:
        bring(project, *args, **flags)
    assert project.files() == before
    return refusal.value


def scopes(project):
    agents = project.call("audit", framework="claude")["agents"]
    return {agent["slug"]: agent["scopes"] for agent in agents}


@pytest.mark.parametrize(
    ("declared", "kept"),
    [
        ("read, search, edit, execute, agent, web", ["read", "search"]),
        ("edit", ["read"]),
        ("todo, execute", ["read", "todo"]),
        ("", ["read"]),
        (None, ["read", "search"]),
        ("some-server/anything", ["read"]),
    ],
)
def test_narrowing(project, declared, kept):
    project.team(**SWITCH).agent("subject", declared)
    bring(project)
    assert scopes(project)["subject"] == kept
    assert project.writers("claude") == {"orchestrator"}


@pytest.mark.parametrize("brief", [{}, SWITCH | {"write_policy_frameworks": ["codex"]}, None])
def test_without_the_switch_an_import_is_plain(project, brief):
    project.team(**(SWITCH if brief is None else brief))
    bring(project, description=None if brief is None else "brief.json")
    assert project.writers("claude") == {"orchestrator", "coder"}
    assert "Write Policy" not in project.read(".claude/agents/coder.md")
    assert "write_policy" not in json.loads(project.read(LOG))


@pytest.mark.parametrize(
    "key",
    [
        "memory: project",
        "skills: [deploy]",
        "permissionMode: bypassPermissions",
        "permissionMode: acceptEdits",
        "mcpServers: [github]",
        "hooks: {Stop: [{hooks: [{type: command, command: make}]}]}",
    ],
)
def test_capability_keys_are_withheld_with_a_notice(project, key):
    project.write("team/helper.md", claude_agent("helper", extra=f"{key}\ncolor: red\n"))
    project.write("team/orchestrator.md", claude_agent("orchestrator", None, extra=f"{key}\n"))
    project.write("brief.json", SWITCH)
    result, name = bring(project, "team"), key.split(":")[0]
    (finding,) = [each for each in result["findings"] if each["code"] == "withheld-key"]
    assert (finding["path"], finding["line"]) == ("team/helper.md", 5)
    assert name not in project.read(".claude/agents/helper.md")
    assert "color: red" in project.read(".claude/agents/helper.md")
    assert f"{name}:" in project.read(".claude/agents/orchestrator.md")


def test_each_agent_gets_one_section_and_keeps_it_on_a_second_trip(project):
    bring(project.team(**SWITCH))
    assert project.read(".claude/agents/coder.md").count("## Write Policy: ") == 1
    assert PROPOSALS in project.read(".claude/agents/coder.md")
    assert APPLYING in project.read(".claude/agents/orchestrator.md")
    bring(project, ".claude/agents", output="again")
    for name in ("coder.md", "orchestrator.md"):
        assert project.read(f"again/{name}") == project.read(f".claude/agents/{name}")


def test_a_section_in_other_words_is_kept(project):
    project.team(**SWITCH).agent("coder", body=f"Work.\n\n{PROPOSALS}\n\nPropose, only.")
    bring(project)
    assert project.read(".claude/agents/coder.md").endswith(f"{PROPOSALS}\n\nPropose, only.\n")


def test_a_section_quoted_in_code_does_not_count(project):
    project.team(**SWITCH).agent("coder", body=f"```\n{APPLYING}\n```")
    bring(project)
    assert PROPOSALS in project.read(".claude/agents/coder.md")


@pytest.mark.parametrize(
    ("body", "keys"),
    [
        (f"{APPLYING}\n", {}),
        (f"{PROPOSALS}\n\n{PROPOSALS}\n", {}),
        ("## Write Policy: Anything Goes\n", {}),
        (f"{PROPOSALS}\n\nPropose.", GRANTS),
        (f"{PROPOSALS}\n\nUse agentteams_runner.", {}),
    ],
)
def test_a_wrong_or_repeated_section_is_refused(project, body, keys):
    project.team(**SWITCH, **keys).agent("coder", body=body)
    (finding,) = [f for f in refused(project).findings if f["code"] == "policy-section"]
    assert finding["path"] == ".github/agents/coder.agent.md"
    assert project.read(finding["path"]).split("\n")[finding["line"] - 1].startswith("## Write")


def test_a_granted_agent_gets_the_runner_and_no_other_does(project):
    result = bring(project.team(**SWITCH, **GRANTS))
    assert ".agentteams/bin/agentteams-runner-mcp.py" in result["written"]
    tools = "mcp__agentteams_runner__write_file, mcp__agentteams_runner__read_file_hashed"
    assert f"tools: Read, Grep, Glob, {tools}\n" in project.read(".claude/agents/coder.md")
    assert "agentteams_runner" not in project.read(".claude/agents/reviewer.md")
    assert project.call("audit", framework="claude")["ok"]


@pytest.mark.parametrize(
    ("flags", "keys", "code"),
    [
        ({"framework": "goose"}, {}, "policy-unenforceable"),
        ({"framework": "cursor"}, {}, "policy-unenforceable"),
        ({"framework": "codex"}, {}, "policy-needs-sync"),
        ({"preserve_existing": True}, {}, "preserve-under-switch"),
        ({"output": "elsewhere"}, GRANTS, "runner-location"),
        ({"output": "../outside"}, {}, "outside-project"),
    ],
)
def test_what_the_switch_refuses(project, flags, keys, code):
    assert code in refused(project.team(**SWITCH, **keys), **flags).codes


def test_a_file_left_in_place_is_an_error(project):
    bring(project.team(**SWITCH), description=None)
    assert "left-in-place" in refused(project).codes
    assert bring(project, overwrite=True)["ok"]
    assert project.writers("claude") == {"orchestrator"}
    assert bring(project)["written"] == []


def test_one_broken_source_stops_the_whole_team(project):
    project.team(**SWITCH).write(".github/agents/zebra.agent.md", b"\xff\xfe")
    assert "not-utf8" in refused(project).codes


@pytest.mark.parametrize("path", ["theirs.md", "deep/er/theirs.md", "references/theirs.md"])
def test_a_foreign_writer_is_named_and_never_deleted(project, path):
    project.team(**SWITCH).write(f".claude/agents/{path}", claude_agent("theirs", "Bash"))
    findings = refused(project, overwrite=True).findings
    named = {finding["path"] for finding in findings if finding["code"] == "AR_WRITE_POLICY"}
    assert named == {f".claude/agents/{path}"}


def test_a_foreign_reader_stays(project):
    project.team(**SWITCH).write(".claude/agents/theirs.md", claude_agent("theirs"))
    assert bring(project)["ok"]
    assert project.read(".claude/agents/theirs.md") == claude_agent("theirs")


def test_a_second_file_with_a_name_of_ours_is_refused(project):
    project.team(**SWITCH).write(".claude/agents/x/impostor.md", claude_agent("orchestrator", None))
    (finding,) = [f for f in refused(project).findings if f["code"] == "duplicate-name"]
    assert "x/impostor.md" in finding["message"]
    assert "agents/orchestrator.md" in finding["message"]


@pytest.mark.parametrize(
    ("name", "writes"),
    [("Orchestrator", True), ("bridge-orchestrator", False), ("orchestrator-2", False)],
)
def test_the_writer_takes_an_exact_name(project, name, writes):
    project.brief(**SWITCH)
    project.agent(name, "read, edit")
    bring(project)
    assert project.writers("claude") == ({"orchestrator"} if writes else set())


def test_a_name_that_only_becomes_the_orchestrators_is_refused(project):
    project.write("brief.json", SWITCH)
    project.write("team/a.md", claude_agent("orchestrator!", "Bash"))
    assert "AR_WRITE_POLICY" in refused(project, "team").codes


@pytest.mark.parametrize("forget", ["nothing", "the build-log", "the approval"])
def test_an_import_with_no_brief_never_hands_the_tools_back(project, daemon, forget):
    bring(project.team(**SWITCH))
    if forget == "the build-log":
        (project / LOG).unlink()
    elif forget == "the approval":
        next(daemon.home.glob("projects/*/approval.json")).unlink()
    assert "under-switch" in refused(project, description=None, overwrite=True).codes


def test_only_overwrite_with_a_brief_approves_a_loosening(project):
    bring(project.team(**SWITCH, **GRANTS))
    project.brief(**SWITCH, **GRANTS | {"agent_policies": {"coder": {"write_scopes": ["lib/"]}}})
    assert "loosening" in refused(project).codes
    project.brief()
    assert "under-switch" in refused(project).codes
    bring(project, overwrite=True)
    assert project.writers("claude") == {"orchestrator", "coder"}
    assert not (project / ".claude/settings.json").exists()


def test_a_dry_run_shows_the_diff_and_writes_nothing(project):
    before = project.team(**SWITCH).files()
    planned = bring(project, dry_run=True)
    assert project.files() == before
    assert "+++ b/.claude/agents/coder.md\n" in planned["diff"]
    assert "narrowed" in codes(planned)
    assert bring(project)["written"] == planned["written"]


def test_overrides_pass_the_same_audit(project):
    project.team(sync={"overrides": {"claude": {"coder": {"memory": "project"}}}}, **SWITCH)
    errors = [each for each in refused(project).findings if each["severity"] == "error"]
    assert {finding["path"] for finding in errors} == {"brief.json"}
