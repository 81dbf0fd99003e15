"""The command that `launch codex` gives, and when it gives none."""

import shutil
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentteamsd.policy.codex_arguments import Choices, choices_in
from agentteamsd.policy.codex_commands import inline
from tests.support import SWITCH

ROGUE = 'name = "rogue"\ndescription = "Mine."\ndeveloper_instructions = "Write."\n'
UNFIT = {
    # situation: (what happens after `sync`, the refusal's code)
    "an edited source": (lambda p: p.agent("reviewer", body="Changed."), "stale"),
    "a tighter brief": (lambda p: p.brief(["codex"], **SWITCH, protected_paths=["a"]), "stale"),
    "a looser brief": (lambda p: p.brief(["codex"]), "held"),
    "a foreign writer": (lambda p: p.write(".codex/agents/x.toml", ROGUE), "AR_WRITE_POLICY"),
    "an ejected team": (lambda p: p.call("eject"), "policy-off"),
}


@pytest.mark.parametrize("situation", UNFIT)
def test_an_unfit_team_is_not_launched(user, project, situation):
    user.sync()
    assert user.launch("exec", "a b")["argv"][-2:] == ["exec", "a b"]
    happen, code = UNFIT[situation]
    happen(project)
    assert user.refusal().codes == {code}


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("#!/bin/sh\necho 'Error: Unknown feature flag: x' >&2; exit 1", "Unknown feature flag"),
        ("#!/bin/sh\nexit 0", "It says: nothing."),
        ("#!/no/such/interpreter", "cannot be started"),
    ],
)
def test_a_codex_that_does_not_accept_the_switches_is_refused(user, script, words):
    user.sync()
    user.install(script)
    assert words in user.refusal().message


@pytest.mark.parametrize(
    "words",
    [
        *("-s read-only", "-sdanger-full-access", "exec --sandbox=workspace-write go", "--yolo"),
        *("exec resume --dangerously-bypass-approvals-and-sandbox", "-a on-request", "-C /"),
        *("--add-dir ..", "--worktree", "--remote unix://", "-m m app-server"),
        *("--enable multi_agent_v2", "-c agents.enabled=true", "-c=features={}"),
        *("--config=permissions.agentteams.extends=x", "-c default_permissions=x"),
        "-c mcp_servers.agentteams_orchestrator.command=x",
    ],
)
def test_an_argument_that_would_undo_the_policy_is_refused(user, words):
    user.sync()
    assert user.refusal(*words.split()).codes == {"launch-argument"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("exec agents -a never --enable memories -- -s", Choices()),
        ("-p agents exec -cmodel=m", Choices(profile="agents", overrides=("model=m",))),
        ("--oss --local-provider x", Choices(provider_flags=("--oss", "--local-provider=x"))),
        ("exec --ignore-user-config", Choices(user_config=False)),
    ],
)
def test_other_arguments_pass(words, expected):
    assert choices_in(words.split()) == expected


def test_the_sandbox_closes_what_the_policy_rests_on(user, project):
    user.sync()
    access = user.settings()["permissions"]["agentteams"]["filesystem"]
    root = f"{project.root}/"
    inside = {path.removeprefix(root): access[path] for path in access if path.startswith(root)}
    closed = dict.fromkeys([".codex", ".agentteams", "brief.json", ".github/agents"], "read")
    assert inside == {".github": "write", **closed}
    assert access[str(project.daemon.home)] == "deny"


def test_a_codex_home_in_the_project_is_closed_too(user, project):
    user.sync()
    user.environment["CODEX_HOME"] = "mine"
    assert (
        user.settings()["permissions"]["agentteams"]["filesystem"][str(project / "mine")] == "read"
    )


@pytest.mark.parametrize("place", [shutil.copy, lambda source, link: link.symlink_to(source)])
def test_a_codex_that_the_orchestrator_could_replace_is_refused(user, project, place):
    user.sync()
    place(user.program, project / "codex")
    (user.home / "linked").symlink_to(project / "codex")
    user.program = user.home / "linked"
    assert user.refusal().codes == {"program-writable"}


def test_a_brief_behind_a_link_is_refused(user, project):
    user.sync()
    (project / "brief.json").rename(project / "real.json")
    (project / "brief.json").symlink_to("real.json")
    assert user.refusal().codes == {"symlink"}


def test_a_path_that_codex_would_take_for_a_pattern_is_refused(user, project):
    project.root = project / "[old]"
    user.sync()
    assert user.refusal().codes == {"pattern-path"}


def test_only_the_shell_gets_the_part_of_path_that_it_can_write(user, project):
    user.sync()
    (project / "dangling").symlink_to(user.home / "gone")
    inside = f"{project.root}/.venv/bin:{project.root}/dangling"
    whole = user.environment["PATH"] = f"{inside}::bin:/usr/bin:/tmp/tools"
    assert user.launch()["env"] == {"PATH": "/usr/bin"}
    assert user.settings()["shell_environment_policy"]["set"]["PATH"] == whole


def test_the_users_own_settings_count(user):
    user.sync()
    user.configure('\ufeffapproval_policy = "never"\r\ndeveloper_instructions = "Be brief."\r\n')
    settings = user.settings()
    assert settings["approval_policy"] == "never"
    assert settings["developer_instructions"].startswith("Be brief.\nDo the work.")

    user.configure('[mcp_servers.agentteams_orchestrator]\ncommand = "x"\n')
    assert user.refusal().codes == {"reserved-name"}
    user.configure("\nmodel = \n")
    assert [(each["code"], each["line"]) for each in user.refusal().findings] == [("bad-toml", 2)]


def test_instructions_too_long_for_a_command_line_are_refused(user, project):
    user.sync()
    project.agent("orchestrator", "read, search, edit, execute, agent", body="word " * 30_000)
    project.call("sync")
    assert "128 KiB" in user.refusal().message


values = st.recursive(
    st.text() | st.booleans() | st.integers(-(2**63), 2**63 - 1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(values)
def test_any_value_reaches_codex_as_it_is(value):
    assert "\0" not in inline(value)
    assert tomllib.loads(f"key={inline(value)}") == {"key": value}
