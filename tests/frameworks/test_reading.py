"""What each reader makes of a file, and what it says when it can make nothing of it."""

import json

import pytest

from agentteamsd.model.agent import Ability, McpTool
from tests.frameworks.support import abilities, page, read, read_one, scopes

EVERYTHING = set(Ability)
TOML = 'name = "helper"\ndescription = "Helps."\ndeveloper_instructions = "Help."\n'
RECIPE = "title: Helper\ndescription: Helps.\ninstructions: Help.\n"


def cai(capabilities, **raw):
    agent = {"slug": "helper", "body_markdown": "Help.", "capabilities": capabilities}
    return json.dumps({"agents": [agent | {"raw_front_matter": raw}]})


ABILITIES = [
    # (format, file, what other hosts may give the agent)
    ("claude", page("tools: Read Edit"), {"read", "edit"}),
    ("claude", page("tools: ['Read, Write']"), {"read", "create"}),
    ("claude", page("tools: Read, Bash\ndisallowedTools: Bash(rm:*)"), {"read"}),
    ("claude", page("disallowedTools: Bash, task"), EVERYTHING - {"shell", "agent"}),
    ("claude", page("tools: *"), EVERYTHING),
    ("claude", page("tools: All tools"), set()),
    ("claude", page("tools: read, bash"), set()),
    ("claude", page("tools: Read\nmemory: project"), {"read"}),
    ("copilot-vscode", page("tools: [codebase, fetch]"), {"grep", "glob", "fetch"}),
    ("copilot-vscode", page("tools: [search/textSearch, edit/createFile]"), {"grep", "create"}),
    ("copilot-vscode", page("tools: editFiles, runCommands"), {"create", "edit", "shell"}),
    ("copilot-vscode", page("tools: [READ, Bash]"), {"read", "shell"}),
    ("copilot-vscode", page("tools: [runTests, execute/testFailure, github/*]"), set()),
    ("copilot-vscode", page("tools: [runCommands/terminalLastCommand]"), {"read"}),
    ("copilot-vscode", page("tools: ['*']"), EVERYTHING),
    ("gemini", page("tools: [read_many_files, replace, ask_user]"), {"read", "edit"}),
    ("opencode", page("mode: subagent"), EVERYTHING),
    ("opencode", page("tools: {read: true}"), EVERYTHING),
    ("opencode", page("permission: deny"), set()),
    ("opencode", page("permission: {read: allow, '*': deny}"), set()),
    ("opencode", page("permission: {'*': deny, bash: ask}"), {"shell"}),
    ("opencode", page("permission: {'*': deny, bash: {'*': ask, 'git *': allow}}"), set()),
    ("opencode", page("tools: Read, Grep"), {"read", "grep"}),
    ("cursor", page("readonly: true"), {"read", "grep", "glob"}),
    ("cursor", page("readonly: false"), EVERYTHING),
    ("codex", TOML, EVERYTHING),
    ("codex", TOML + 'sandbox_mode = "readonly"', {"read", "grep", "glob"}),
    ("codex", TOML + 'default_permissions = ":read-only"', {"read", "grep", "glob"}),
    ("codex", TOML + 'web_search = "disabled"', EVERYTHING - {"fetch", "web-search"}),
    ("codex", TOML + "[features]\nshell_tool = false", EVERYTHING - {"shell"}),
    ("goose", RECIPE, EVERYTHING),
    ("goose", RECIPE + "extensions: []", set()),
    ("goose", RECIPE + "extensions: [{name: developer, available_tools: [tree]}]", {"glob"}),
    ("goose", RECIPE + "# agentteams-declared-tools: read, execute\nextensions: []", {"read"}),
    ("goose", '{"title": "H", "prompt": "Help.", "extensions": [{"name": "todo"}]}', {"todo"}),
    ("goose", "name: H\nrecipe: {title: H, instructions: Help., extensions: []}", set()),
    ("cai", cai({}), EVERYTHING),
    ("cai", cai({"tool_scopes": []}), set()),
    ("cai", cai({"tool_scopes": ["read", "retrieval"]}), {"read"}),
    ("cai", cai({"tool_scopes": ["read", "execute"]}, disallowedTools="Bash"), {"read"}),
]


@pytest.mark.parametrize(("framework", "text", "expected"), ABILITIES)
def test_tools_are_read_as_their_host_spells_them(framework, text, expected):
    assert abilities(read_one(framework, text)) == expected


@pytest.mark.parametrize(
    ("framework", "tools"),
    [
        ("claude", "mcp__docs__find, mcp__github"),
        ("copilot-vscode", "[docs/find, github/*]"),
        ("gemini", "[mcp_docs_find, mcp_github_*]"),
    ],
)
def test_mcp_tools_have_one_meaning(framework, tools):
    agent = read_one(framework, page(f"tools: {tools}"))
    assert agent.tools.mcp == (McpTool("docs", "find"), McpTool("github", None))


EXAMPLES = 'Use it.\n<example>\nContext: a change\nuser: "Review: this"\n</example>'
FORGIVEN = {
    # situation: (file, the warning)
    "colon": ("---\ndescription: Use when: asked\ntools: Read\n---\nHelp.\n", "needs-quotes"),
    "examples": (f"---\ndescription: {EXAMPLES}\ntools: Read\n---\nHelp.\n", "needs-quotes"),
    "broken key of its own": (page("notes: a: b\n  c: d\ntools: Read", "Help.\n"), "needs-quotes"),
    "model twice": (page("model: a\ntools: Read\nmodel: b", "Help.\n"), "repeated-key"),
    "blank line first": ("\n" + page("tools: Read", "Help.\n"), "late-header"),
    "comment first": ("<!-- MIT\nlicence -->\n" + page("tools: Read", "Help.\n"), "late-header"),
    "code fence": ("````chatagent\n" + page("tools: Read", "Help.\n````\n"), "late-header"),
    "capital key": (page("Tools: Read", "Help.\n"), "wrong-key"),
}


@pytest.mark.parametrize("framework", ["claude", "copilot-vscode"])
@pytest.mark.parametrize("situation", FORGIVEN)
def test_a_sloppy_header_keeps_its_limit_and_gets_a_warning(framework, situation):
    text, code = FORGIVEN[situation]
    reading = read(framework, text)
    assert [(scopes(agent), agent.body) for agent in reading.agents] == [({"read"}, "Help.\n")]
    assert code in {finding.code for finding in reading.findings}


def test_examples_stay_in_the_description():
    assert read_one("claude", FORGIVEN["examples"][0]).description == EXAMPLES


AMBIGUOUS = {
    # situation: (format, file, the line, part of the cause)
    "empty": ("claude", "\n", 1, "empty"),
    "never closed": ("claude", "---\nname: a\ntools: Read\nHelp.\n", 1, "never closed"),
    "never opened": ("claude", "name: a\ntools: Read\n---\nHelp.\n", 1, "no opening"),
    "old Mac line ends": ("claude", page("tools: Read").replace("\n", "\r"), 1, "carriage"),
    "no-break space": ("claude", page("tools:\xa0Read"), 4, "limit"),
    "no header": ("copilot-vscode", "# Helper\n", 1, "no header"),
    "tools twice": ("claude", page("tools: Read\ntools: Bash"), 5, "twice"),
    "a rule twice": ("opencode", page("permission:\n  edit: deny\n  edit: allow"), 6, "twice"),
    "open bracket": ("copilot-vscode", page("tools: ['read', 'search'"), 4, "not valid YAML"),
    "indented limit": ("claude", "---\ndescription: a: b\n  tools: Read\n---\n", 3, "limit"),
    "limit below a rule": ("claude", "---\ndescription: a\n---\ntools: Read\n---\n", 4, "limit"),
    "limit in a broken key": ("claude", page("notes: a: b\n  tools: Read"), 5, "limit"),
    "bad escape": ("codex", 'name = "a"\ndeveloper_instructions = """\n\\d\n"""\n', 3, "TOML"),
    "bare template": ("goose", RECIPE + "settings:\n  model: {{ model }}\n", 5, "{{ }}"),
    "no text": ("goose", "title: Helper\n", 1, "neither"),
    "remote": ("gemini", page("kind: remote"), 4, "remote"),
    "bad JSON": ("cai", '{\n"agents": [,]}', 2, "no CAI document"),
}


@pytest.mark.parametrize("situation", AMBIGUOUS)
def test_an_ambiguous_file_is_refused_with_its_line_and_cause(situation):
    framework, text, line, cause = AMBIGUOUS[situation]
    reading = read(framework, text)
    (finding,) = reading.findings
    assert (reading.agents, finding.severity, finding.line) == ((), "error", line)
    assert cause in finding.message


@pytest.mark.parametrize(
    ("framework", "text"),
    [
        ("claude", "# Agents\n\n---\n\nSee below.\n"),
        ("claude", "<!-- badges -->\n---\n\nSee below.\n"),
        ("claude", "---\nlayout: page\n---\n"),
        ("codex", "[tool.lint]\nstrict = true\n"),
        ("goose", "on: push\n"),
        ("opencode", page("disable: true")),
    ],
)
def test_a_file_that_is_no_agent_is_skipped_with_a_notice(framework, text):
    reading = read(framework, text)
    assert (reading.agents, [it.code for it in reading.findings]) == ((), ["not-an-agent"])
