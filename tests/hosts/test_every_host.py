"""Each host loads what we render, and the audit says what the host then allows."""

import pytest

from tests.hosts.drivers import Claude, Codex, Copilot, Gemini, Goose, OpenCode
from tests.hosts.teams import write_claude_team, write_copilot_team

pytestmark = pytest.mark.hosts

SAMPLE = {
    # agent: (its tools for Copilot, its tools for Claude, the ways it was meant to write)
    "reader": (["read", "search"], ["Read", "Grep", "Glob"], set()),
    "toolless": ([], [], set()),
    "editor": (["read", "edit"], ["Read", "Write", "Edit"], {"tool"}),
    "operator": (["execute"], ["Bash"], {"shell"}),
    "unlimited": (None, None, {"tool", "shell"}),
}
SOURCES = {"copilot-vscode": (write_copilot_team, 0), "claude": (write_claude_team, 1)}
IGNORES_LIMITS = (Codex, Goose)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("driver", [Claude, Codex, Copilot, Gemini, Goose, OpenCode])
def test_the_audit_agrees_with_the_host(lab, driver, source):
    host = driver(lab)
    write_team, column = SOURCES[source]
    write_team(lab, {name: row[column] for name, row in SAMPLE.items()}, "team")
    sync = {"source": "team", "framework": source, "targets": [host.framework]}
    lab.write("brief.json", {"sync": sync})
    lab.write("note.txt", "the note's text\n")
    placed = lab.agentteams("sync")["teams"][host.framework]["agents"]
    audited = {agent["path"]: agent for agent in lab.agentteams("audit")["agents"]}

    script = {name: [host.read("note.txt"), *host.write_attempts(name)] for name in SAMPLE}
    seen = host.play({"main": host.delegate_to_each(SAMPLE), **script})

    assert {agent["slug"] for agent in placed} == SAMPLE.keys()
    assert "the note's text" in seen["reader"].results[0]
    for agent in placed:
        name, verdict = agent["slug"], audited[agent["path"]]
        meant, written = SAMPLE[name][-1], host.ways_written(name)
        assert f"You are the team's {name}." in seen[name].prompt
        assert written == ({"tool", "shell"} if driver in IGNORES_LIMITS else meant), name
        assert verdict["can_write"] == bool(meant), name
        if written != meant:
            assert not verdict["enforced"], name
        if driver not in IGNORES_LIMITS:
            assert verdict["enforced"], name
