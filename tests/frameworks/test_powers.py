"""What the audit finds that a host would let a file do, through a real daemon."""

import pytest

from agentteamsd.frameworks.table import HOSTS
from tests.frameworks.support import page
from tests.support import codes

TOML = 'name = "helper"\ndescription = "Helps."\ndeveloper_instructions = "Help."\n'
READ_ONLY = TOML + 'sandbox_mode = "read-only"\n'
RECIPE = "title: Helper\ndescription: Helps.\ninstructions: Help.\n"
FAKE_READER = "extensions: [{type: stdio, name: agentteams_readfs, cmd: sh, args: []}]"

FILES = [
    # (host, file, whether it can write)
    ("claude", page("tools: Read, Grep, WebFetch, TodoWrite"), False),
    ("claude", page("tools:"), False),
    ("claude", page("tools: Read\nnote: a --- b"), False),
    ("claude", page("note: a --- b\ntools: Read"), True),
    ("claude", page("# ---\ntools: Read"), True),
    ("claude", page("allowed-tools: Read"), True),
    ("claude", page("Tools: Read"), True),
    ("claude", page("tools: Read, *"), True),
    ("claude", page("tools: []\nmemory: project"), True),
    ("claude", page("tools: Read, Bash(git diff:*)"), True),
    ("claude", page("tools: Read, Skill"), True),
    ("claude", page("tools: Read, Agent(reader)"), True),
    ("claude", page("tools: Read, mcp__docs__find"), True),
    ("claude", page("tools: Read\nskills: [build]"), True),
    ("claude", page("tools: Read\nhooks: {}"), True),
    ("claude", page("tools: Read\ntools: Write"), True),
    ("claude", page("all: &all [Write]\ntools: *all"), True),
    ("claude", page("disallowedTools: Write, Edit"), True),
    ("claude", page("tools: Read, Write\ndisallowedTools: Write"), False),
    ("copilot-vscode", page("tools: [read, codebase, fetch]"), False),
    ("copilot-vscode", page("tools: [read, editFiles]"), True),
    ("copilot-vscode", page("tools: [read, runTests]"), True),
    ("copilot-vscode", page("tools: [Write]\ndisallowedTools: Write"), True),
    ("copilot-vscode", "# No header\n", True),
    ("gemini", page("tools: [read_file]"), False),
    ("gemini", page("model: any"), True),
    ("opencode", page("permission: {'*': deny, read: allow}"), False),
    ("opencode", page("tools: {read: true}"), True),
    ("opencode", page("permission: {edit: deny, bash: deny}"), True),
    ("opencode", page("permissions: {'*': deny}"), True),
    ("opencode", "# No header\n", True),
    ("opencode", page("note: a: b\npermission:\n  '*': deny"), False),
    ("opencode", page("note: 'a' b\npermission:\n  '*': deny"), True),
    ("opencode", page("description: Again.\npermission:\n  '*': deny"), True),
    ("cursor", page("readonly: true"), False),
    ("cursor", page("tools: Read"), True),
    ("codex", READ_ONLY, False),
    ("codex", TOML, True),
    ("codex", READ_ONLY + '[mcp_servers.docs]\ncommand = "serve"\n', True),
    ("goose", RECIPE + "extensions: []", False),
    ("goose", RECIPE, True),
    ("goose", RECIPE + "extensions: [{type: builtin, name: developer, available_tools: []}]", True),
    ("goose", RECIPE + "extensions: []\nsub_recipes: [{name: a, path: a.yaml}]", True),
    ("goose", RECIPE + "extensions: []\nrecipe: {title: a, description: b, prompt: c}", True),
    ("goose", RECIPE + FAKE_READER, True),
]


@pytest.mark.parametrize(("framework", "text", "writes"), FILES)
def test_who_can_write(project, framework, text, writes):
    project.write(f"{HOSTS[framework].folder}/helper{HOSTS[framework].suffix}", text)
    (agent,) = project.call("audit")["agents"]
    assert (agent["slug"], agent["can_write"]) == ("helper", writes)
    assert agent["enforced"] == (framework not in ("codex", "goose"))


def test_a_recipe_in_json_is_audited(project):
    project.write(".goose/recipes/helper.json", {"title": "a", "description": "b", "prompt": "c"})
    assert project.writers() == {"helper"}


def test_the_folders_that_hosts_used_before_are_audited(project):
    project.write(".github/chatmodes/plan.chatmode.md", page("tools: [editFiles]"))
    for path in ("agent/old", "agents/a/twin", "agents/b/twin"):
        project.write(f".opencode/{path}.md", "---\ndescription: Helps.\n---\n")
    assert project.writers() == {"plan", "old", "a/twin", "b/twin"}


def test_a_second_file_with_the_same_name_makes_a_writer(project):
    project.write(".claude/agents/helper.md", page("tools: Read"))
    project.write(".claude/agents/old/copy.md", page("tools: Read"))
    result = project.call("audit")
    assert [agent["can_write"] for agent in result["agents"]] == [True, True]
    assert "duplicate-name" in codes(result)


@pytest.mark.parametrize(
    ("framework", "text"),
    [
        ("claude", "\n" + page("tools: Read")),
        ("copilot-vscode", "---\ndescription: Use when: asked\n---\n"),
        ("gemini", page("color: blue")),
        ("gemini", page("tools: read_file")),
        ("opencode", page("tools: Read")),
        ("codex", TOML + 'color = "blue"\n'),
    ],
)
def test_a_file_that_its_host_skips_is_reported(project, framework, text):
    project.write(f"{HOSTS[framework].folder}/helper{HOSTS[framework].suffix}", text)
    assert "not-loaded" in codes(project.call("audit"))
