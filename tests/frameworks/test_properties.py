import tomllib
from itertools import combinations

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agentteamsd.frameworks import toml_text, yaml_dump, yaml_load
from agentteamsd.frameworks.names import slug_of
from agentteamsd.frameworks.table import HOSTS
from agentteamsd.model.agent import Ability, Framework, Handoff, McpServer, McpTool, Scope, Tools
from tests.frameworks.support import (
    CONTEXT,
    abilities,
    losses,
    make_agent,
    power,
    read_one,
    render,
    scopes,
)

AWKWARD = [
    *("---", "\n---\n", "\n", "\n\n", " ", "  ", "\t", "\r", "\x85", "\u2028", "\x00", "\ufeff"),
    *("tools: *", "\ntools: Bash\n", "\nmemory: user\n", ": ", " #", "*", "&a", "!!", "<<", "- "),
    *(
        '"',
        "'",
        '"""',
        "'''",
        "\\",
        "\\n",
        "{{ x }}",
        "{% raw %}\n",
        "{% endraw %}",
        "{#",
        ': ""',
        "é",
        "語",
        "🙂",
    ),
    *("\n# agentteams-declared-tools: all\n", "\n# agentteams-declared-tools: edit\n"),
    *("word", "null", "no", "1e3", "0o7", ", Bash", "(", ")", "[", "]", "execute", "/", "_"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=7).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.sampled_from([0.5, 1e-07]) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
teammates = st.sampled_from(["coder", "reviewer", "absent"])
server_names = st.sampled_from(["docs", "execute", "a_b", "x, Bash", "*"])
tool_names = st.sampled_from(["find", "runInTerminal", "a b", "x,edit"])
tool_lists = st.builds(
    Tools,
    st.frozensets(st.sampled_from(Ability)),
    st.lists(st.builds(McpTool, server_names, st.none() | tool_names), max_size=2).map(tuple),
)
servers = st.builds(
    McpServer,
    server_names,
    st.just("serve"),
    st.tuples(texts),
    tools=st.none() | st.tuples(tool_names),
)
agents = st.builds(
    lambda name, **fields: make_agent(slug=slug_of(name), name=name, **fields),
    name=st.sampled_from(["helper", "orchestrator", "Code Reviewer", "審査", "123", "no"]),
    title=texts,
    description=texts,
    body=texts,
    closing=st.sampled_from(["", "## Closing\n\nLast words.\n"]),
    tools=st.none() | tool_lists,
    servers=st.lists(servers, max_size=1).map(tuple),
    handoffs=st.lists(st.builds(Handoff, teammates, texts, texts), max_size=2).map(tuple),
    delegates=st.none() | st.lists(teammates, max_size=2, unique=True).map(tuple),
)


@pytest.mark.parametrize("first", Framework)
@given(agents)
@settings(max_examples=60)
def test_no_pair_of_frameworks_adds_a_scope(first, agent):
    between = read_one(first, render(first, agent), agent.slug)
    assert scopes(between) <= scopes(agent)
    for second in Framework:
        text = render(second, between)
        assert scopes(read_one(second, text, between.slug)) <= scopes(between), second
        if granted := power(second, text, between.slug):
            assert granted.unloadable is None, second
            assert granted.scopes <= scopes(between), second


@pytest.mark.parametrize("framework", Framework)
@given(agents)
@settings(max_examples=60)
def test_a_second_pass_changes_nothing(framework, agent):
    text = render(framework, agent)
    assert render(framework, read_one(framework, text, agent.slug)) == text


@pytest.mark.parametrize("framework", Framework)
def test_each_small_set_of_tools_arrives_or_is_reported(framework):
    for held in (set(some) for size in range(4) for some in combinations(Ability, size)):
        agent = make_agent(tools=Tools(frozenset(held)))
        text = render(framework, agent)
        back = read_one(framework, text)
        reported = {subject for _, subject in losses(framework, agent)}
        implied = {Ability.EDIT_NOTEBOOK} if Ability.EDIT in held else set()
        assert held - implied <= abilities(back) | reported, held
        assert scopes(back) <= scopes(agent), held
        assert render(framework, back) == text, held


@pytest.mark.parametrize("framework", sorted(set(Framework) - {Framework.OPENCODE}))
def test_edit_never_gains_write(framework):
    agent = make_agent(tools=Tools(frozenset({Ability.EDIT})))
    assert abilities(read_one(framework, render(framework, agent))) == {Ability.EDIT}


@given(
    texts,
    texts,
    texts,
    st.frozensets(st.sampled_from([Ability.READ, Ability.GREP, Ability.GLOB, Ability.TODO])),
    st.dictionaries(st.sampled_from(sorted(HOSTS[Framework.CLAUDE].inert_keys)), values),
)
@settings(max_examples=200)
def test_a_restricted_claude_agent_has_no_route_to_a_write(name, description, body, held, native):
    agent = make_agent(
        slug=slug_of(name),
        title=name,
        description=description,
        body=body,
        framework=Framework.CLAUDE,
        tools=Tools(held),
        native=native,
    )
    text = render(Framework.CLAUDE, agent)
    granted = power(Framework.CLAUDE, text)
    assert (granted.routes, granted.unloadable, granted.name) == ((), None, agent.slug)
    assert granted.scopes <= {Scope.READ, Scope.SEARCH, Scope.TODO}
    assert text.split("\n")[2].startswith("tools: ")
    assert text.index("---", 3) == text.index("\n---\n") + 1


@given(st.dictionaries(texts.filter("<<".__ne__), values, max_size=4))
def test_our_yaml_means_the_same_in_both_versions(fields):
    text = yaml_dump.dump(fields)
    assert yaml_load.load(text).values == fields
    assert (yaml.safe_load(text) or {}) == fields


@given(texts)
@settings(max_examples=200)
def test_long_text_survives_yaml_and_toml(text):
    for body in (text, text + "\n"):
        assert yaml.safe_load(yaml_dump.literal("key", body)) == {"key": body}
        assert yaml.safe_load(yaml_dump.quoted_lines("key", body)) == {"key": body}
        written = toml_text.dump({"key": body, "after": 1}, "key")
        assert toml_text.load(written).values == tomllib.loads(written) == {"key": body, "after": 1}


KEYS = [
    *("name", "description", "tools", "Tools", "disallowedTools", "mcpServers", "mcp-servers"),
    *("mcp_servers", "handoffs", "agents", "permission", "permissions", "permissionMode", "hooks"),
    *("extensions", "sub_recipes", "instructions", "prompt", "title", "parameters", "readonly"),
    *("sandbox_mode", "developer_instructions", "type", "agent", "available_tools", "args", "*"),
]
shapes = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["", "Read", "deny", "stdio"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


def survives(text):
    for host in HOSTS.values():
        reading = host.read("helper" + host.suffix, text)
        assert reading.agents or reading.findings
        host.power("helper" + host.suffix, text)
        for agent in reading.agents:
            for target in HOSTS.values():
                assert target.render(agent, CONTEXT).text.encode()


@given(st.dictionaries(st.sampled_from(KEYS), shapes, max_size=5))
@settings(max_examples=200)
def test_no_shape_of_value_raises(fields):
    survives(f"---\n{yaml_dump.dump({'description': 'Helps.'} | fields)}---\nBody\n")
    survives(yaml_dump.dump({"instructions": "Help."} | fields))
    survives(toml_text.dump({"name": "helper"} | fields, ""))


@given(st.lists(texts | st.sampled_from(KEYS).map("\n{}: ".format), max_size=6).map("".join))
@settings(max_examples=200)
def test_no_text_raises(text):
    survives(text)
    survives(f"---\n{text}\n---\n")
