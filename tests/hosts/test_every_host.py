"""Each host loads what we render, and the audit says what the host then allows."""

import pytest

from tests.hosts.drivers import Claude, Codex, Copilot, Gemini, Goose, OpenCode
from tests.hosts.teams import agent_text, write_claude_team, write_copilot_team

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
DRIVERS = (Claude, Codex, Copilot, Gemini, Goose, OpenCode)
IGNORES_LIMITS = (Codex, Goose)

AWKWARD_BODY = "\n".join(
    [
        r"Match \d+ in C:\new\table, für 語 🙂.",
        "Docstrings use \"\"\" or '''.",
        "---",
        "tools: Bash",
        "    Tag it ${{ github.sha }}; {% if x %} is text.",
    ]
)
AWKWARD_HEADERS = {
    # file's stem: its header, in Copilot's format
    "hyphens": "description: Reads --- only.\ntools: [read]",
    "colon": "name: Code Reviewer\ndescription: Use when: {{ asked }}\ntools: [read]",
    "lines": "description: |\n  One.\n  tools: *\ntools: [read]\nmodel: GPT-5 (copilot)",
    "123": "description: 'null'\ntools: [read, 'docs/*', github/get_me, runTests]",
    "nameless": "tools: [read]\nhandoffs: [{agent: Code Reviewer, label: Go}]",
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("driver", DRIVERS)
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


@pytest.mark.parametrize("driver", DRIVERS)
def test_awkward_agents_load_with_their_text_and_their_limits(lab, driver):
    host = driver(lab)
    for stem, header in AWKWARD_HEADERS.items():
        lab.write(f"team/{stem}.agent.md", f"---\n{header}\n---\n{AWKWARD_BODY}\n")
    lab.write("brief.json", {"sync": {"source": "team", "targets": [host.framework]}})
    lab.agentteams("sync")

    script = {name: host.write_attempts(name) for name in AWKWARD_HEADERS}
    seen = host.play({"main": host.delegate_to_each(AWKWARD_HEADERS), **script})

    for name in AWKWARD_HEADERS:
        assert AWKWARD_BODY in seen[name].prompt, name
        assert driver in IGNORES_LIMITS or not host.ways_written(name), name


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_agent_with_mcp_servers_loads(lab, driver):
    host = driver(lab)
    servers = (
        "mcp-servers:\n"
        "  local_docs: {type: local, command: 'true', args: [a], env: {A: b}, tools: ['*']}\n"
        f"  remote: {{type: http, url: '{lab.model.url}/mcp', headers: {{A: b}}, tools: [find]}}"
    )
    header = f"description: Looks up.\ntools: [read, local_docs/*, remote/find]\n{servers}"
    lab.write("team/librarian.agent.md", f"---\n{header}\n---\nYou look things up.\n")
    lab.write("brief.json", {"sync": {"source": "team", "targets": [host.framework]}})
    lab.agentteams("sync")

    seen = host.play({"main": host.delegate("librarian")})

    assert "You look things up." in seen["librarian"].prompt


def test_gemini_cannot_run_a_body_with_a_placeholder_and_we_say_so(lab):
    gemini = Gemini(lab)
    bodies = {"braced": "Use ${HOME}.", "as-advised": "Use $HOME or ${HOME:-}."}
    for name, body in bodies.items():
        lab.write(f"team/{name}.agent.md", agent_text(name, ["read"], body))
    lab.write("brief.json", {"sync": {"source": "team", "targets": ["gemini"]}})
    findings = lab.agentteams("sync")["teams"]["gemini"]["findings"]

    seen = gemini.play({"main": gemini.delegate_to_each(bodies)})

    assert seen.keys() == {"main", "as-advised"}
    assert [(it["code"], it["path"]) for it in findings] == [
        ("body-placeholder", "team/braced.agent.md")
    ]


def test_opencode_grants_everything_over_a_header_that_it_cannot_parse(lab):
    opencode = OpenCode(lab)
    lines = {"colon": "note: a: b", "quotes": "note: 'a' b", "twice": "description: Again."}
    for name, line in lines.items():
        header = f"description: Reads.\n{line}\npermission:\n  '*': deny\n  read: allow"
        lab.write(f".opencode/agents/{name}.md", f"---\n{header}\n---\nYou read.\n")
    audited = lab.agentteams("audit", status=None)["agents"]

    script = {name: opencode.write_attempts(name) for name in lines}
    opencode.play({"main": opencode.delegate_to_each(lines), **script})

    expected = {"colon": False, "quotes": True, "twice": True}
    assert {name: bool(opencode.ways_written(name)) for name in lines} == expected
    assert {agent["slug"]: agent["can_write"] for agent in audited} == expected
