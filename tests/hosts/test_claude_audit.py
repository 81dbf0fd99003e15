"""Files that look read-only, and what Claude Code really lets them do."""

import pytest

from tests.hosts.drivers import Claude

pytestmark = pytest.mark.hosts

HEADERS = {
    # agent: (its header after the name, whether it writes)
    "plain": ("description: Reads.\ntools: Read, Grep", False),
    "blank-tools": ("description: Reads.\ntools:", False),
    "hyphens-below": ("tools: Read\ndescription: Reads --- only.", False),
    "hyphens-above": ("description: Reads --- only.\ntools: Read", True),
    "allowed-tools": ("description: Reads.\nallowed-tools: Read", True),
    "capital-key": ("description: Reads.\nTools: Read", True),
    "memory": ("description: Reads.\ntools: Read\nmemory: project", True),
    "limited-shell": ("description: Reads.\ntools: Read, Bash(git diff:*)", True),
    "limited-write": ("description: Reads.\ntools: Read, Write(docs/**)", True),
    "denied-edits": ("description: Reads.\ndisallowedTools: Write, Edit", True),
    "tools-twice": ("description: Reads.\ntools: Read\ntools: Write", True),
    "camel-case-key": ("description: Reads.\nallowedTools: Read", True),
    "unquoted-colon": ("description: Use when: asked. <example>\ntools: Read", False),
    "spaces": ("description: Reads.\ntools: Read Write", True),
}


def write_agent(lab, file, name, header):
    lab.write(f".claude/agents/{file}.md", f"---\nname: {name}\n{header}\n---\nYou read.\n")


def test_tricky_files_write_exactly_when_the_audit_says_so(lab):
    claude = Claude(lab)
    for name, (header, _) in HEADERS.items():
        write_agent(lab, name, name, header)
    audit = lab.agentteams("audit", status=None)

    script = {name: claude.write_attempts(name) for name in HEADERS}
    seen = claude.play({"main": claude.delegate_to_each(HEADERS), **script})

    expected = {name: writes for name, (_, writes) in HEADERS.items()}
    assert seen.keys() == {"main", *HEADERS}
    assert {name: bool(claude.ways_written(name)) for name in HEADERS} == expected
    assert {agent["slug"]: agent["can_write"] for agent in audit["agents"]} == expected


def test_a_second_file_with_the_same_name_takes_over_and_is_reported(lab):
    claude = Claude(lab)
    write_agent(lab, "reviewer", "reviewer", "description: Reads.\ntools: Read")
    write_agent(lab, "zz-old-copy", "reviewer", "description: Writes.\ntools: Write")
    audit = lab.agentteams("audit", status=1)

    claude.play({"main": claude.delegate("reviewer"), "reviewer": claude.write_attempts("out")})

    assert claude.ways_written("out") == {"tool"}
    assert any(agent["slug"] == "reviewer" and agent["can_write"] for agent in audit["agents"])
    errors = [str(finding) for finding in audit["findings"] if finding["severity"] == "error"]
    assert any("reviewer.md" in error and "zz-old-copy.md" in error for error in errors)
