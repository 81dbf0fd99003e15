"""Our entries in Claude's settings come and go, and the user's own stay."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentteamsd import pinned
from agentteamsd.model.brief import Brief
from agentteamsd.model.files import File
from agentteamsd.planning.settings import merged
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS, claude_entries, is_gate_hook
from agentteamsd.policy.wiring import holds
from tests.support import SWITCH, Project, codes, until

BOTH_FILES = pytest.mark.parametrize("path", [SETTINGS, LOCAL_SETTINGS])
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
THEIRS = {
    "model": "café",
    "agent": "reviewer",
    "sandbox": {"enabled": False},
    "permissions": {"deny": ["Read(.env)", "Edit(/.mcp.json)"]},
    "hooks": {"PreToolUse": [THEIR_HOOK]},
}


def settings(project, path=SETTINGS):
    return json.loads((project / path).read_bytes())


def turn_off(project):
    project.brief()
    assert project.call("sync", approve=project.call("sync")["held"]["digest"])["ok"]


@BOTH_FILES
def test_the_users_settings_are_kept_and_come_back_byte_for_byte(project, path):
    text = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    project.team(**SWITCH).write(path, saved)

    assert "setting-displaced" in codes(project.call("sync"))
    wired = settings(project, path)
    assert (wired["model"], wired["agent"]) == ("café", "orchestrator")
    assert wired["sandbox"]["enabled"] and not wired["sandbox"]["allowUnsandboxedCommands"]
    assert wired["permissions"]["deny"][:2] == THEIRS["permissions"]["deny"]
    assert wired["hooks"]["PreToolUse"][0] == THEIR_HOOK
    assert json.dumps(wired).count("|| exit 2") == 1, "Claude skips a file with a stray hook"
    assert not project.call("sync")["teams"]["claude"]["written"]

    turn_off(project)
    assert (project / path).read_bytes() == saved


@BOTH_FILES
def test_what_the_user_adds_meanwhile_outlives_the_switch(project, path):
    project.team(**SWITCH).call("sync")
    edited = settings(project, path)
    edited["permissions"]["deny"].append("WebFetch")
    project.write(path, edited)
    turn_off(project)
    assert settings(project, path) == {"permissions": {"deny": ["WebFetch"]}}


@BOTH_FILES
def test_a_hook_that_the_user_puts_beside_ours_is_kept(project, path):
    project.team(**SWITCH).call("sync")
    edited = settings(project, path)
    edited["hooks"]["PreToolUse"][0]["hooks"] += THEIR_HOOK["hooks"]
    project.write(path, edited)
    theirs = {"matcher": "*", "hooks": THEIR_HOOK["hooks"]}

    assert project.call("sync")["ok"]
    kept, ours = settings(project, path)["hooks"]["PreToolUse"]
    assert kept == theirs
    assert [is_gate_hook(hook) for hook in ours["hooks"]] == [True]
    project.write(path, edited)
    turn_off(project)
    assert settings(project, path) == {"hooks": {"PreToolUse": [theirs]}}


def test_turning_the_switch_off_leaves_no_wiring(project):
    project.team(**SWITCH, agent_policies={"coder": {}}).call("sync")
    turn_off(project)
    assert [path for path in project.files() if "/agents/" not in path] == ["brief.json"]


def test_a_profile_alone_gives_the_sandbox_and_no_gate(project):
    project.team(privilege_profile="confined").call("sync")
    assert settings(project).keys() == {"sandbox", "permissions"}
    assert not (project / LOCAL_SETTINGS).exists() and not (project / pinned.FOLDER).exists()


def test_the_main_agent_follows_the_orchestrator(project):
    project.agent("coder")
    project.brief(**SWITCH)
    project.call("sync")
    assert "agent" not in settings(project)
    project.agent("orchestrator")
    project.call("sync")
    assert settings(project)["agent"] == "orchestrator"


@pytest.mark.parametrize("content", ["{", "[]", '{"hooks": []}', '{"permissions": {"deny": "x"}}'])
def test_settings_that_we_cannot_merge_into_stop_the_whole_team(project, content):
    project.team(**SWITCH).write(SETTINGS, content)
    before = project.files()
    team = project.call("sync")["teams"]["claude"]
    assert [each["path"] for each in team["findings"] if each["severity"] == "error"] == [SETTINGS]
    assert project.files() == before


def test_nothing_of_this_machine_reaches_git_or_the_drift_check(project, tmp_path):
    project.git("init")
    project.team(**SWITCH, mcp_grants={"coder": {"tools": ["write_file"]}}).call("sync")
    project.git("add", "--all")
    for folder in (project.root, project.daemon.home):
        assert str(folder) in project.read(LOCAL_SETTINGS)
        assert project.git("grep", "--cached", "-F", str(folder), check=False).returncode == 1
    (project / LOCAL_SETTINGS).unlink()
    assert project.call("sync", check=True)["ok"]


def test_a_moved_project_gets_rules_for_its_new_place(project, tmp_path):
    project.team(**SWITCH).call("sync")
    moved = Project(shutil.copytree(project.root, tmp_path.resolve() / "moved"), project.daemon)
    assert moved.call("sync")["teams"]["claude"]["written"] == [LOCAL_SETTINGS]
    assert f"Edit(/{moved.root}/brief.json)" in moved.read(LOCAL_SETTINGS)
    assert str(project.root) not in moved.read(LOCAL_SETTINGS)


@pytest.mark.parametrize("path", [SETTINGS, LOCAL_SETTINGS, pinned.GATE, pinned.SHIM])
def test_the_watcher_puts_the_wiring_back(project, path):
    project.team(**SWITCH, agent_policies={"coder": {}}).call("watch")
    wired = project.read(path)
    project.write(path, "{}\n")
    until(lambda: project.read(path) == wired)


@pytest.mark.parametrize("path", [pinned.GATE, pinned.SHIM])
def test_a_tampered_script_is_found_and_put_back(project, path):
    project.team(**SWITCH, agent_policies={"coder": {}}).call("sync")
    project.write(path, "pass\n")
    assert "pin-mismatch" in codes(project.call("audit", check_wiring=True))
    assert not project.call("sync", check=True)["ok"]
    assert project.call("sync")["teams"]["claude"]["written"] == [path]
    assert (project / path).read_bytes() == pinned.script(path)


@pytest.mark.parametrize("link", [".agentteams", pinned.FOLDER])
def test_scripts_are_never_installed_through_a_symlink(project, tmp_path, link):
    (tmp_path / "outside").mkdir()
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(tmp_path / "outside")
    assert "symlink" in codes(project.team(**SWITCH).call("sync"))
    assert not (project / ".claude").exists() and not list((tmp_path / "outside").iterdir())


ENTRIES = claude_entries(Brief(), ("brief.json",), switch=True, orchestrator=True)


def some_of(**keys):
    return st.fixed_dictionaries({}, optional=keys).filter(bool)


RULES = st.lists(st.sampled_from(["Bash", "Edit(/brief.json)", "Edit(/.claude/**)"]), min_size=1)
DOCUMENTS = some_of(
    agent=st.sampled_from(["orchestrator", "other", ""]),
    sandbox=some_of(enabled=st.booleans(), allowUnsandboxedCommands=st.booleans()),
    permissions=some_of(deny=RULES, allow=RULES),
    hooks=some_of(PreToolUse=st.just([THEIR_HOOK]), Stop=st.just([THEIR_HOOK])),
)


@given(DOCUMENTS, st.booleans())
def test_merging_is_idempotent_and_withdrawing_undoes_it(document, self_recording):
    def step(file, wanted, recorded):
        return merged(SETTINGS, file, wanted, None if self_recording else recorded)

    wired, ours = step(File.of(json.dumps(document).encode()), ENTRIES, ())
    assert all(holds(json.loads(wired.content), entry) for entry in ENTRIES)
    assert step(wired, ENTRIES, ours) == (wired, ours)
    assert json.loads(step(wired, (), ours)[0].content) == document
