"""`audit --check-wiring` and `launch claude`, on what can undo the policy."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from agentteamsd import pinned
from agentteamsd.policy.claude_holes import holes, lasting_holes
from agentteamsd.policy.claude_wiring import LOCAL_SETTINGS, SETTINGS, USER_SETTINGS, USER_STATE
from tests.support import SWITCH, Project, Refused, claude_agent, codes

pytestmark = pytest.mark.skipif(
    sys.platform == "linux" and not (shutil.which("bwrap") and shutil.which("socat")),
    reason="bubblewrap or socat is missing",
)

EXCLUDED = {"sandbox": {"excludedCommands": ["docker"]}}
IMPOSTOR = {"mcpServers": {"agentteams_runner": {"command": "other"}}}


@pytest.fixture
def wired(project):
    project.git("init")
    project.team(**SWITCH, mcp_grants={"coder": {"tools": ["write_file"]}}).call("sync")
    yield project
    for name in (USER_SETTINGS, USER_STATE):  # the daemon, and so its user, is shared
        place_of(project, name).unlink(missing_ok=True)


def place_of(project, name):
    return project / name.replace("~", project.daemon.env["HOME"])


def add(project, name, more):
    def joined(old, new):
        both = isinstance(old, dict) and isinstance(new, dict)
        return old | {key: joined(old.get(key), new[key]) for key in new} if both else new

    place = place_of(project, name)
    project.write(place, joined(json.loads(project.read(place) or "{}"), more))


def check(project):
    return project.call("audit", check_wiring=True)


def is_gated(audit):
    [builtin] = [row for row in audit["builtins"] if row["slug"] == "general-purpose"]
    assert builtin["enforced"] is not builtin["can_write"]
    return builtin["enforced"]


def test_a_fresh_sync_has_no_hole(wired):
    audit = check(wired)
    assert (audit["ok"], audit["findings"], is_gated(audit)) == (True, [], True)


HOLES = [
    # (file, what is added to it, what the finding names)
    (USER_SETTINGS, {"disableAllHooks": True}, "disableAllHooks"),
    (USER_SETTINGS, {"env": {"CLAUDE_CODE_SAFE_MODE": "1"}}, "SAFE_MODE"),
    (USER_SETTINGS, EXCLUDED, "excludedCommands"),
    (USER_SETTINGS, {"sandbox": {"filesystem": {"disabled": True}}}, "filesystem.disabled"),
    (USER_SETTINGS, {"sandbox": {"network": {"allowAllUnixSockets": True}}}, "UnixSockets"),
    (USER_STATE, IMPOSTOR, "agentteams_runner"),
    (".mcp.json", IMPOSTOR, "agentteams_runner"),
    (LOCAL_SETTINGS, {"sandbox": {"enabled": False}}, "sandbox.enabled"),
    (LOCAL_SETTINGS, {"hooks": {"PreToolUse": []}}, "the gate hook"),
    (SETTINGS, {"sandbox": {"failIfUnavailable": False}}, "failIfUnavailable"),
    (SETTINGS, {"sandbox": {"allowUnsandboxedCommands": True}}, "allowUnsandboxedCommands"),
    (SETTINGS, {"permissions": {"deny": []}}, "Edit(/brief.json)"),
    (SETTINGS, {"agent": "coder"}, "orchestrator"),
    (f"src/{SETTINGS}", {"disableAllHooks": True}, "disableAllHooks"),
]


@pytest.mark.parametrize(("name", "more", "cause"), HOLES)
def test_a_hole_is_named_with_its_fix(wired, name, more, cause):
    add(wired, name, more)
    audit = check(wired)
    [finding] = [each for each in audit["findings"] if cause in each["message"]]
    assert (finding["path"], finding["severity"]) == (name, "error") and finding["fix"]
    assert not audit["ok"] and not is_gated(audit)


def test_only_managed_settings_outrank_a_launch():
    def found(check, path):
        document = {"disableAllHooks": True, "allowManagedHooksOnly": True}
        return len(list(check(path, document, "/project")))

    managed = "/etc/claude-code/managed-settings.json"
    assert (found(holes, USER_SETTINGS), found(lasting_holes, USER_SETTINGS)) == (1, 0)
    assert (found(holes, managed), found(lasting_holes, managed)) == (2, 2)


def test_a_server_that_the_user_added_for_this_project_is_found(wired):
    add(wired, USER_STATE, {"projects": {"/elsewhere": IMPOSTOR}})
    assert check(wired)["ok"]
    add(wired, USER_STATE, {"projects": {str(wired.root): IMPOSTOR}})
    assert not check(wired)["ok"]


def test_a_plain_audit_does_not_call_an_ungated_builtin_enforced(wired):
    (wired / SETTINGS).unlink()
    audit = wired.call("audit")
    assert "wiring" in codes(audit) and not is_gated(audit)


def test_an_unreadable_personal_file_hides_no_other_hole(wired):
    wired.write(place_of(wired, USER_STATE), "{")
    add(wired, USER_SETTINGS, EXCLUDED)
    found = {each["path"]: each["severity"] for each in check(wired)["findings"]}
    assert found == {USER_STATE: "warning", USER_SETTINGS: "error"}


def test_places_to_start_where_the_policy_is_lost(wired):
    wired.write("src/.claude/agents/coder.md", claude_agent("coder", None))
    wired.write("lib/.claude/agents", "")  # what Claude's sandbox leaves behind
    wired.git("init", "vendor")
    shutil.rmtree(wired / ".git")
    assert {each["path"]: each["code"] for each in check(wired)["findings"]} == {
        "src/.claude/agents": "wiring-hole",
        "vendor": "wiring-subfolder",
        LOCAL_SETTINGS: "wiring-subfolder",
    }


def test_an_interpreter_inside_the_project_is_a_hole(project):
    python = project / "python"
    python.symlink_to(sys.executable)
    project.git("init")
    project.team(sync={"python": str(python)}, **SWITCH)
    if held := project.call("sync")["held"]:
        project.call("sync", approve=held["digest"])
    assert [each["path"] for each in check(project)["findings"]] == [str(python)]


def test_goose_is_refused(project):
    project.team(["goose"]).call("sync")
    project.brief(["goose"], **SWITCH)
    with pytest.raises(Refused, match="Goose cannot enforce"):
        check(project)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS needs neither program")
def test_a_missing_sandbox_program_is_reported_at_once(project):
    bare = ("env", "PATH=/nonexistent")
    done = project.team(**SWITCH).run("sync", "--no-daemon", wrapper=bare)
    assert done.returncode == 0
    assert all(
        f"the {name} package" in done.stdout + done.stderr for name in ("bubblewrap", "socat")
    )
    assert project.run("audit", "--check-wiring", "--no-daemon", wrapper=bare).returncode == 1


def launch(project, *args, **environment):
    environment = {**project.daemon.env, **environment}
    return project.call("launch", host="claude", program="/c", args=args, environment=environment)


def option(plan, name):
    return plan["argv"][plan["argv"].index(name) + 1] if name in plan["argv"] else None


def test_launch_runs_the_host_at_the_root_with_the_policy_on_its_command_line(wired, tmp_path):
    host = tmp_path / "claude"
    host.write_text('#!/bin/sh\nprintf "%s\\n" "$PWD" "$@"\nexit 7\n')
    host.chmod(0o755)
    add(wired, USER_SETTINGS, {"disableAllHooks": True})
    path = f"PATH={tmp_path}:{wired.daemon.env['PATH']}"
    below = Project(wired / "src", wired.daemon)

    done = below.run("launch", "claude", "--", "-p", "two words", wrapper=("env", path))

    cwd, _, settings, *rest = done.stdout.splitlines()
    assert (done.returncode, Path(cwd)) == (7, wired.root)
    assert rest == ["--agent", "orchestrator", "-p", "two words"]
    settings = json.loads(settings)
    assert settings["disableAllHooks"] is False and pinned.GATE in str(settings["hooks"])
    assert f"Edit(/{wired.root}/brief.json)" in settings["permissions"]["deny"]


@pytest.mark.parametrize(
    ("name", "sources"), [(USER_SETTINGS, "project,local"), (LOCAL_SETTINGS, "project,user")]
)
def test_launch_leaves_out_a_personal_file_that_it_cannot_outrank(wired, name, sources):
    add(wired, name, EXCLUDED)
    plan = launch(wired)
    assert option(plan, "--setting-sources") == sources
    assert [(each["path"], each["severity"]) for each in plan["findings"]] == [(name, "warning")]


def test_launch_reads_the_settings_that_the_host_will(wired, tmp_path):
    wired.write(tmp_path / "config/settings.json", EXCLUDED)
    assert option(launch(wired), "--setting-sources") is None
    moved = launch(wired, CLAUDE_CONFIG_DIR=str(tmp_path / "config"))
    assert option(moved, "--setting-sources") == "project,local"


@pytest.mark.parametrize(("name", "more"), [(SETTINGS, EXCLUDED), (USER_STATE, IMPOSTOR)])
def test_launch_refuses_a_hole_that_it_cannot_close(wired, name, more):
    add(wired, name, more)
    with pytest.raises(Refused) as refused:
        launch(wired)
    assert [finding["path"] for finding in refused.value.findings] == [name]


@pytest.mark.parametrize("argument", ["--settings={}", "--agent", "--bare"])
def test_launch_refuses_an_option_that_would_undo_it(wired, argument):
    with pytest.raises(Refused, match="would undo"):
        launch(wired, "-p", argument)
    assert launch(wired, "--", argument)["argv"][-1] == argument


def test_launch_refuses_a_team_that_is_not_under_the_switch(project):
    project.team().call("sync")
    with pytest.raises(Refused, match="policy-off"):
        launch(project)
