"""What `sync` keeps in a Codex project, and what `audit` says of it."""

import tomllib

import pytest

from agentteamsd import pinned
from tests.support import SWITCH, Refused, codes

CONFIG = ".codex/config.toml"
GRANT = {
    "mcp_grants": {"coder": {"tools": ["write_file"]}},
    "agent_policies": {"coder": {"write_scopes": ["src/"]}},
}
USERS = {
    "comments": '# Mine.\nmodel = "café"  # chosen\n\n[mcp_servers.docs]\ncommand = "docs"\n',
    "the same tables": "[agents]\nmax_threads = 2  # few\n\n[features]\n# Mine.\napps = false\n",
    "the opposite values": "[agents]\nenabled = true  # on\n[features]\nmulti_agent_v2 = true\n",
    "dotted keys": 'agents.max_threads = 2\nfeatures.apps = false\nmodel = "m"\n',
    "inline tables": "agents = { max_threads = 2 }\nfeatures = { apps = false }\n",
    "a role": '[agents.mine]\ndescription = "Mine."\n\n[tui]\n# Mine.\nanimations = false\n',
    "a feature's table": "[features.multi_agent_v2]\nenabled = true\n",
    "only a comment": "# Nothing yet.\n",
    "no last newline": 'model = "m"',
    "Windows": '\ufeff# Mine.\r\nmodel = "m"\r\n\r\n[features]\r\napps = false\r\n',
}


def parsed(project):
    return tomllib.loads((project / CONFIG).read_text("utf-8-sig"))


def turn_off(project):
    project.brief(["codex"])
    assert project.call("sync", approve=project.call("sync")["held"]["digest"])["ok"]


@pytest.mark.parametrize("leave", [turn_off, lambda project: project.call("eject")])
@pytest.mark.parametrize("situation", USERS)
def test_the_backstop_comes_and_goes_around_the_users_settings(user, project, situation, leave):
    project.write(CONFIG, USERS[situation])
    theirs = parsed(project)
    comments = [line.partition("#")[2] for line in USERS[situation].splitlines()]

    user.sync()
    merged = parsed(project)
    assert merged["agents"]["enabled"] is merged["features"]["multi_agent_v2"] is False
    assert all(comment in project.read(CONFIG) for comment in comments)
    assert not project.call("sync")["teams"]["codex"]["written"]

    leave(project)
    assert parsed(project) == theirs
    assert all(comment in project.read(CONFIG) for comment in comments)


def test_a_file_that_held_only_our_entries_goes_with_them(user, project):
    user.sync()
    turn_off(project)
    assert not (project / CONFIG).exists() and not (project / pinned.SHIM).exists()


def test_broken_settings_are_named_and_kept(project):
    project.team(["codex"], **SWITCH).write(CONFIG, "model = \n")
    assert "bad-toml" in codes(project.call("sync"))
    assert project.read(CONFIG) == "model = \n" and not project.read(".codex/agents/coder.toml")


def test_the_team_is_narrowed_and_told_of_delegate(user, project):
    user.sync(**GRANT)
    coder, lead = (project.read(f".codex/agents/{name}.toml") for name in ("coder", "orchestrator"))
    assert tomllib.loads(coder)["sandbox_mode"] == "read-only" and "agentteams_runner" in coder
    instructions = tomllib.loads(lead)["developer_instructions"]
    assert "`delegate`" in instructions and "issue_dispatch" not in instructions


def test_import_refuses_and_names_sync(project):
    project.team(["codex"], **SWITCH)
    given = {"interop_from": ".github/agents", "framework": "codex", "description": "brief.json"}
    with pytest.raises(Refused) as refused:
        project.call("import", **given)
    assert "agentteams sync" in refused.value.findings[0]["fix"]


def test_audit_says_launcher_only(user, project):
    user.sync(**GRANT)
    audit = project.call("audit", framework="codex", check_wiring=True)
    assert audit["ok"]
    assert [row["slug"] for row in audit["agents"] if row["can_write"]] == ["orchestrator"]
    assert {row["note"] for row in audit["agents"]} == {"enforced through the launcher only"}


DAMAGE = {
    "wiring-missing": (CONFIG, lambda text: text.replace("enabled = false", "enabled = true")),
    "pin-mismatch": (pinned.SHIM, lambda text: text + "# edited\n"),
    "reserved-name": (CONFIG, lambda text: text + '[permissions.agentteams]\nextends = "x"\n'),
}


@pytest.mark.parametrize("code", DAMAGE)
def test_check_wiring_finds_what_stops_a_launch(user, project, code):
    user.sync()
    path, damage = DAMAGE[code]
    project.write(path, damage(project.read(path)))
    audit = project.call("audit", check_wiring=True)
    assert not audit["ok"] and code in codes(audit)
    assert user.refusal().codes <= {"stale", code}


def test_the_shim_stays_while_either_host_needs_it(user, project):
    user.sync(["claude", "codex"], **GRANT)
    user.sync(["claude", "codex"])
    assert project.read(pinned.SHIM)
    project.call("eject", framework="claude")
    assert project.read(pinned.SHIM) and not project.read(pinned.GATE)


def test_ejecting_codex_leaves_claude_its_shim(user, project):
    user.sync(["claude", "codex"], **GRANT)
    project.call("eject", framework="codex")
    assert project.read(pinned.SHIM)
