"""What carries over to each host, and the finding for what does not."""

import tomllib

import pytest
import yaml

from agentteamsd.frameworks.host import Context
from agentteamsd.model.agent import Framework
from tests.frameworks.support import READER, losses, page, power, read_one, render

SERVER = "mcp-servers: {docs: {command: serve, args: [--all], env: {MODE: fast}}}"


def header_of(text):
    return yaml.safe_load(text.split("---\n")[1])


def copilot(header, stem="helper"):
    return read_one("copilot-vscode", page(header), stem)


@pytest.mark.parametrize(
    ("target", "key", "expected"),
    [
        ("claude", "tools", "Read, Grep, Edit, WebFetch, mcp__docs__find"),
        ("gemini", "tools", ["read_file", "grep_search", "replace", "web_fetch", "mcp_docs_find"]),
        ("cursor", "readonly", False),
        (
            "opencode",
            "permission",
            {"*": "deny"}
            | dict.fromkeys(["read", "grep", "edit", "webfetch", "docs_find"], "allow"),
        ),
    ],
)
def test_a_tool_that_both_hosts_have_maps_exactly(target, key, expected):
    agent = copilot("tools: [read/readFile, search/textSearch, edit/editFiles, fetch, docs/find]")
    assert header_of(render(target, agent))[key] == expected


@pytest.mark.parametrize("target", ["claude", "codex", "gemini", "goose", "cai"])
def test_an_mcp_server_carries_over(target):
    agent = copilot(f"tools: [read, docs/*]\n{SERVER}")
    assert read_one(target, render(target, agent)).servers == agent.servers


@pytest.mark.parametrize("target", ["codex", "gemini", "goose"])
def test_a_server_is_limited_to_the_tools_that_the_agent_listed(target):
    agent = copilot(f"tools: [docs/find]\n{SERVER}")
    assert read_one(target, render(target, agent)).servers[0].tools == ("find",)


LOSSES = [
    # (source format, header, target, the finding's code and subject)
    ("claude", "model: opus", "codex", "model-dropped", "model"),
    ("claude", "hooks: {Stop: []}", "gemini", "key-dropped", "hooks"),
    ("claude", "tools: Read, Bash(git diff:*)", "gemini", "tool-dropped", "Bash(git diff:*)"),
    ("claude", "tools: Read, Agent", "gemini", "tool-dropped", "agent"),
    ("claude", "tools: WebFetch", "goose", "tool-dropped", "fetch"),
    ("claude", "tools: mcp__docs__find", "codex", "tool-dropped", "docs/find"),
    ("claude", "tools: mcp__execute", "copilot-cli", "tool-dropped", "execute/*"),
    ("claude", "disallowedTools: Write, Edit", "cursor", "tool-dropped", "edit-notebook"),
    ("claude", "tools: Read", "codex", "not-enforced", None),
    ("claude", "tools: Read", "goose", "not-enforced", None),
    ("claude", "tools: Edit", "opencode", "not-enforced", None),
    ("claude", "readonly: true", "gemini", "key-dropped", "readonly"),
    ("claude", SERVER, "gemini", "key-dropped", "mcp-servers"),
    ("copilot-vscode", "disallowedTools: Bash", "claude", "key-dropped", "disallowedTools"),
    ("copilot-vscode", "mcp-servers: [docs]", "claude", "key-dropped", "mcp-servers"),
    ("copilot-vscode", "tools: [runTests]", "claude", "tool-dropped", "runTests"),
    ("copilot-vscode", "agents: [coder]", "codex", "not-enforced", None),
    ("copilot-vscode", "handoffs: [{agent: gone}]", "claude", "dangling-agent", "gone"),
    ("copilot-vscode", "handoffs: [{agent: coder, model: m}]", "claude", "key-dropped", "model"),
    ("copilot-vscode", SERVER, "opencode", "server-dropped", "docs"),
    ("copilot-vscode", f"tools: [docs/find]\n{SERVER}", "claude", "server-dropped", "docs"),
    ("gemini", "mcp_servers: {docs: {command: a, cwd: b}}", "claude", "key-dropped", "docs"),
    ("gemini", "mcp_servers: {docs: {url: a, type: sse}}", "codex", "server-dropped", "docs"),
    ("opencode", "permission: {bash: ask}", "claude", "prompt-dropped", "bash"),
    ("opencode", "permission: {bash: deny}", "claude", "tool-dropped", "*"),
    ("opencode", "prompt: '{file:./more.txt}'", "claude", "key-dropped", "prompt"),
]


@pytest.mark.parametrize(("source", "header", "target", "code", "subject"), LOSSES)
def test_every_loss_is_a_finding(source, header, target, code, subject):
    agent = read_one(source, page(header))
    assert (code, subject) in losses(target, agent)
    # The canonical document holds it all, so the loss is still known on the way out of it.
    stored = read_one("cai", render("cai", agent))
    assert subject in ("gone", "model", "disallowedTools") or (code, subject) in losses(
        target, stored
    )


@pytest.mark.parametrize("target", ["claude", "copilot-vscode", "gemini", "opencode"])
def test_an_agent_that_loses_nothing_has_no_findings(target):
    assert losses(target, read_one("gemini", page("kind: local\ntools: [read_file]"))) == set()


OWN_KEYS = {
    "claude": "tools: Read, Bash(git:*), Odd\nmodel: opus\nhooks: {Stop: [a]}\nodd: [1]",
    "copilot-vscode": (
        "tools: [codebase, odd]\nmodel: [a, b]\nagents: [coder]\nodd: {a: 1}\n"
        "handoffs: [{label: Go, agent: agent, prompt: Build it., send: true, model: m}]"
    ),
    "gemini": "kind: local\ntools: [read_many_files]\ntemperature: 0.2\ndisplay_name: The Helper",
    "cursor": "readonly: true\nis_background: true\nmodel: fast",
    "opencode": "mode: primary\ntools: {write: false}\npermission: {bash: {'git *': ask}}",
}


@pytest.mark.parametrize("framework", OWN_KEYS)
def test_its_own_host_gets_every_key(framework):
    text = page(OWN_KEYS[framework])
    rendered = header_of(render(framework, read_one(framework, text)))
    assert {"name": "helper"} | rendered == header_of(text)


def test_codex_and_goose_get_every_key_of_their_own():
    agent = (
        'name = "helper"\ndescription = "Helps."\ndeveloper_instructions = "Help.\\n"\n'
        'sandbox_mode = "danger-full-access"\nweb_search = "disabled"\n'
        '[mcp_servers.docs]\nurl = "http://localhost"\nbearer_token_env_var = "TOKEN"\n'
    )
    assert tomllib.loads(render("codex", read_one("codex", agent))) == tomllib.loads(agent)
    recipe = {
        "version": "2",
        "title": "Helper",
        "description": "Helps.",
        "instructions": "Help {{ who }}.\n",
        "prompt": "Go.\n",
        "parameters": [{"key": "who"}],
        "extensions": [{"type": "builtin", "name": "memory"}],
    }
    assert yaml.safe_load(render("goose", read_one("goose", yaml.dump(recipe)))) == recipe


def test_a_template_escape_in_a_recipe_is_text_elsewhere():
    recipe = "title: H\ninstructions: Tag {% raw %}${{ github.sha }}{% endraw %}.\n"
    assert read_one("goose", recipe).body == "Tag ${{ github.sha }}.\n"


@pytest.mark.parametrize("target", sorted(set(Framework) - {"copilot-vscode", "cai"}))
def test_a_handoff_becomes_a_passage_where_the_host_has_none(target):
    agent = copilot("handoffs: [{agent: coder, label: Build, prompt: Do the plan.}]")
    body = read_one(target, render(target, agent)).body
    assert body.startswith(agent.body)
    assert body.endswith("- Hand off to `coder` (Build): Do the plan.\n")


def test_an_agent_that_may_call_nobody_cannot_delegate_in_claude():
    assert "agent" not in power("claude", render("claude", copilot("agents: []"))).scopes
    assert (
        header_of(render("claude", copilot("tools: [read, agent]\nagents: []")))["tools"] == "Read"
    )


@pytest.mark.parametrize(
    ("header", "reached"),
    [
        ("tools: [agent]", ["coder", "reviewer"]),
        ("tools: [agent]\nagents: [coder]", ["coder"]),
        ("tools: [read]", []),
    ],
)
def test_the_orchestrators_recipe_reaches_those_that_it_may_call(header, reached):
    recipe = yaml.safe_load(render("goose", copilot(header, "orchestrator")))
    assert [each["name"] for each in recipe.get("sub_recipes", [])] == reached


def test_a_server_that_stops_the_cli_loading_the_agent_is_reported():
    assert losses("copilot-cli", copilot(SERVER)) == {("wrong-shape", "docs")}
    assert losses("copilot-cli", read_one("gemini", page(SERVER.replace("-s", "_s")))) == set()


def test_legacy_scoping_says_that_it_widens():
    legacy = Context((), READER, legacy_scoping=True)
    assert ("widened", None) in losses("goose", copilot("tools: [read]"), legacy)
