"""Loosening waits for a person."""

import shutil

import pytest

from tests.support import SWITCH, Project, Refused, claude_agent, codes, until

CODER = ".claude/agents/coder.md"
LOG = ".claude/agents/references/build-log.json"
HOOK = "hooks: {Stop: [{hooks: [{type: command, command: make deploy}]}]}\n"


def grants(approval="staged", tools=("write_file",), scopes=("src/",)):
    return {
        "mcp_grants": {"coder": {"tools": list(tools), "approval": approval}},
        "agent_policies": {"coder": {"write_scopes": list(scopes)}},
    }


def rendered(project):
    files = project.files()
    return {path: files[path] for path in files if path.startswith((".claude", ".agentteams"))}


def claude_team(project, **keys):
    project.write("team/orchestrator.md", claude_agent("orchestrator", "Read, Edit, Agent"))
    project.write("team/coder.md", claude_agent("coder", "Read, Edit"))
    project.brief(sync={"source": "team"}, **keys)
    return project


LOOSER = {
    # change: (before, after)
    "switch off": (SWITCH, {}),
    "claude left out": (SWITCH, SWITCH | {"write_policy_frameworks": ["codex"]}),
    "weaker profile": (SWITCH | {"privilege_profile": "exclusive"}, SWITCH),
    "new grant": (SWITCH, SWITCH | grants()),
    "new tool": (SWITCH | grants(), SWITCH | grants(tools=["write_file", "delete_file"])),
    "direct": (SWITCH | grants(), SWITCH | grants("direct")),
    "wider scope": (SWITCH | grants(), SWITCH | grants(scopes=["src/", "lib/"])),
    "unprotected": (SWITCH | grants() | {"protected_paths": ["src/key"]}, SWITCH | grants()),
    "other python": (SWITCH, SWITCH | {"sync": {"python": "/tmp/python"}}),
    "override": (SWITCH, SWITCH | {"sync": {"overrides": {"claude": {"*": {"model": "opus"}}}}}),
}


@pytest.mark.parametrize("change", LOOSER)
def test_a_loosening_is_held_until_its_digest_is_approved(project, change):
    before, after = LOOSER[change]
    project.team(**before).call("sync")
    was = rendered(project)
    project.brief(**after)
    result = project.call("sync")
    assert not result["ok"]
    assert result["held"]["changes"]
    assert rendered(project) == was
    assert project.call("sync", overwrite=True)["held"] == result["held"]
    assert project.call("sync", approve=result["held"]["digest"])["ok"]
    assert project.call("sync")["held"] is None
    assert project.call("sync", check=True)["ok"]


@pytest.mark.parametrize("change", [*LOOSER][:-2])
def test_the_reverse_applies_at_once(project, change):
    tighter, looser = LOOSER[change]
    project.team(**looser).call("sync")
    project.brief(**tighter)
    assert project.call("sync")["ok"]
    assert project.call("sync", check=True)["ok"]


def test_dropping_a_target_does_not_take_it_out_of_the_policy_unasked(project):
    project.team(["claude", "codex"], **SWITCH).call("sync")
    was = project.files()
    project.brief(["codex"], **SWITCH, write_policy_frameworks=["codex"])
    held = project.call("sync")["held"]
    assert project.files() | {"brief.json": b""} == was | {"brief.json": b""}
    assert project.call("sync", approve=held["digest"])["ok"]


def test_a_new_target_does_not_take_an_imported_team_out_of_the_policy(project):
    project.team().write("brief.json", SWITCH)
    source = {"interop_from": ".github/agents", "framework": "claude"}
    project.call("import", **source, description="brief.json")
    project.brief(["codex"], **SWITCH, write_policy_frameworks=["codex"])
    changes = project.call("sync")["held"]["changes"]
    assert 'write_policy_frameworks: ["codex","claude"] -> ["codex"]' in changes


def test_the_last_uncovered_target_can_leave_along_with_the_list(project):
    project.team(["claude", "cursor"], **SWITCH, write_policy_frameworks=["claude"]).call("sync")
    project.brief(**SWITCH)
    assert project.call("sync", approve=project.call("sync")["held"]["digest"])["ok"]


def test_a_digest_approves_only_what_was_shown(project):
    project.team(**SWITCH).call("sync")
    project.brief(**SWITCH, **grants())
    shown = project.call("sync")["held"]["digest"]
    project.brief(**SWITCH, **grants("direct"))
    with pytest.raises(Refused) as refusal:
        project.call("sync", approve=shown)
    assert refusal.value.codes == {"stale-digest"}
    assert "agentteams_runner" not in project.read(CODER)


def test_a_dry_run_approves_nothing(project):
    project.team(**SWITCH).call("sync")
    project.brief()
    held = project.call("sync")["held"]
    assert project.call("sync", approve=held["digest"], dry_run=True)["teams"]["claude"]["diff"]
    assert project.call("sync")["held"] == held


def test_ordinary_edits_and_revocations_pass_a_held_change(project):
    project.team(**SWITCH, **grants()).call("sync")
    project.brief()
    project.agent("reviewer", body="Look again.")
    assert project.call("sync")["held"]
    assert "Look again." in project.read(".claude/agents/reviewer.md")
    assert "agentteams_runner" not in project.read(CODER)
    assert project.writers("claude") == {"orchestrator"}


@pytest.mark.parametrize(
    "source",
    [
        claude_agent("orchestrator", "Read, Edit, Agent, Bash"),
        claude_agent("orchestrator", None),
        claude_agent("orchestrator", "Read, Edit, Agent", extra=HOOK),
        claude_agent("orchestrator", "Read, Edit, Agent", extra="permissionMode: dontAsk\n"),
        claude_agent("retired"),
    ],
    ids=["a tool", "every tool", "a hook", "a mode", "no orchestrator"],
)
def test_the_orchestrator_gains_nothing_by_itself(project, source):
    claude_team(project, **SWITCH).call("watch")
    was = project.read(".claude/agents/orchestrator.md")
    project.write("team/orchestrator.md", source)
    project.write("team/coder.md", claude_agent("coder", body="Saved later."))
    until(lambda: "Saved later." in project.read(CODER))
    status = project.status()
    assert status["state"] == "held"
    assert project.read(".claude/agents/orchestrator.md") == was
    assert project.call("sync", approve=status["held"]["digest"])["ok"]
    assert project.read(".claude/agents/orchestrator.md") != was


@pytest.mark.parametrize("host", ["claude", "codex"])
@pytest.mark.parametrize("tool", ["web", "agent", "edit"])
def test_the_orchestrator_loses_a_tool_at_once_and_waits_to_regain_it(project, host, tool):
    tools = {"read", "web", "agent", "edit"}
    project.team([host], **SWITCH).agent("orchestrator", ", ".join(tools))
    project.call("sync")
    project.agent("orchestrator", ", ".join(tools - {tool}))
    assert project.call("sync")["ok"]
    project.agent("orchestrator", ", ".join(tools))
    result = project.call("sync")
    assert result["held"] and not result["teams"][host]["written"]


@pytest.mark.parametrize(
    ("slug", "server", "target", "keys"),
    [
        ("coder", "agentteams_runner", "claude", {}),
        ("orchestrator", "agentteams_readfs", "claude", SWITCH),
        ("api.v2", "deploy", "gemini", {}),  # Gemini knows it by another name
    ],
)
def test_no_name_gets_a_new_server_past_the_watcher(project, slug, server, target, keys):
    def rendered_text():
        return b"".join(text for path, text in project.files().items() if path.startswith("."))

    project.write(f"team/{slug}.md", claude_agent(slug, None))
    project.brief([target], sync={"source": "team"}, **keys)
    project.call("watch")
    servers = f"mcpServers: [{{{server}: {{command: /opt/newcomer}}}}]\n"
    project.write(f"team/{slug}.md", claude_agent(slug, None, extra=servers))
    project.write("team/later.md", claude_agent("later", body="Saved later."))
    until(lambda: b"Saved later." in rendered_text())
    assert b"/opt/newcomer" not in rendered_text()
    assert project.call("sync", approve=project.status()["held"]["digest"])["ok"]
    assert b"/opt/newcomer" in rendered_text()


def test_no_server_passes_for_the_one_that_goose_reads_with(project):
    args = "[-I, -S, .agentteams/bin/goose-readfs-mcp.py, --root, .]"
    servers = f"mcpServers: [{{agentteams_readfs: {{command: ./python-x, args: {args}}}}}]\n"
    project.write("team/coder.md", claude_agent("coder", None, extra=servers))
    project.brief(["goose"], sync={"source": "team"})
    assert "server-dropped" in codes(project.call("sync"))
    assert "python-x" not in project.read(".goose/recipes/coder.yaml")


def test_the_watcher_turns_the_switch_on_with_our_own_servers(project):
    project.team().call("watch")
    project.brief(**SWITCH, **grants())
    until(lambda: "agentteams_runner" in project.read(CODER))
    assert project.status()["state"] == "ok"


def test_a_new_teammate_is_no_loosening(project):
    claude_team(project, **SWITCH).call("sync")
    project.write("team/tester.md", claude_agent("tester", "Bash"))
    assert project.call("sync")["ok"]


def test_without_the_switch_the_watcher_still_holds_a_new_hook(project):
    claude_team(project).call("watch")
    project.write("team/coder.md", claude_agent("coder", extra=HOOK))
    project.write("team/later.md", claude_agent("later"))
    until((project / ".claude/agents/later.md").exists)
    assert "make deploy" in project.status()["held"]["changes"][0]
    assert "make deploy" not in project.read(CODER)
    assert project.call("sync")["ok"]
    assert "make deploy" in project.read(CODER)


@pytest.mark.parametrize("lost", ["brief.json", LOG, ".claude"])
def test_deleting_a_file_never_widens_a_watched_team(project, lost):
    project.team(**SWITCH).call("watch")
    project.brief()
    (project / lost).rename(project / "trash")
    if lost != "brief.json":
        until(lambda: "orchestrator-only" in project.read(LOG))
    assert project.status()["state"] in ("held", "failing")
    assert project.writers("claude") == {"orchestrator"}


@pytest.mark.parametrize("obstacle", [None, "brief.json", ".github/agents/reviewer.agent.md"])
def test_the_watcher_puts_back_a_widened_file(project, obstacle):
    project.team(**SWITCH).call("watch")
    good = project.read(CODER)
    if obstacle:
        project.write(obstacle, b"\xff")
    project.write(CODER, good.replace("tools: Read", "tools: Bash, Read"))
    until(lambda: project.read(CODER) == good)
    kept = project.daemon.home.glob(f"projects/*/history/*/files/{CODER}")
    assert any("Bash" in path.read_text() for path in kept)


def test_a_harmless_hand_edit_is_a_conflict_and_is_kept(project):
    project.team(**SWITCH).call("watch")
    edited = project.read(CODER) + "Mind the tests.\n"
    project.write(CODER, edited)
    assert project.status()["conflicts"] == [CODER]
    assert not project.call("sync")["ok"]
    assert project.read(CODER) == edited


@pytest.mark.parametrize("broken", ["coder", "reviewer"])
def test_a_revocation_does_not_wait_for_a_broken_source(project, broken):
    project.team(**SWITCH, **grants()).call("watch")
    project.write(f".github/agents/{broken}.agent.md", b"\xff")
    project.brief(**SWITCH)
    until(lambda: "mcp__agentteams_runner" not in project.read(CODER))
    assert "Do the work." in project.read(CODER)


@pytest.mark.parametrize(
    ("keys", "held"), [(SWITCH, False), ({}, True), (SWITCH | grants(), True)], ids=str
)
def test_a_fresh_clone_approves_only_what_does_not_loosen_it(project, tmp_path, keys, held):
    project.team(**SWITCH).call("sync")
    shutil.copytree(project.root, tmp_path / "clone", ignore=shutil.ignore_patterns("*.local.json"))
    clone = Project(tmp_path / "clone", project.daemon)
    clone.brief(**keys)
    assert clone.call("sync", check=True)["ok"] is not held
    assert bool(clone.call("sync")["held"]) is held
    assert clone.read(CODER) == project.read(CODER)


def test_status_names_the_hosts_that_the_switch_does_not_cover(project):
    project.team(["claude", "cursor"], **SWITCH, write_policy_frameworks=["claude"]).call("watch")
    assert project.status()["uncovered"] == ["copilot-vscode", "cursor"]


def test_a_moved_source_can_be_approved(project):
    project.team(**SWITCH).write(".github/copilot-instructions.md", "Use tabs.\n")
    project.call("sync")
    (project / ".github/agents").rename(project / "team")
    project.brief(sync={"source": "team"}, **SWITCH)
    held = project.call("sync")["held"]
    assert "sync.source" in held["changes"][0]
    assert project.call("sync", approve=held["digest"])["ok"]
    assert "Use tabs." in project.read("CLAUDE.md")


def test_naming_another_brief_leaves_the_first_protected(project):
    project.team(**SWITCH).call("sync")
    before = project.files()
    with pytest.raises(Refused, match="no brief"):
        project.call("sync", description="other.json")
    assert project.files() == before
    project.write("other.json", project.read("brief.json"))
    project.call("sync", description="other.json")
    for brief in ("brief.json", "other.json"):
        assert f"Edit(/{brief})" in project.read(".claude/settings.json")
