"""OpenCode: `.opencode/agents/**/*.md`. Everything is allowed until a rule says otherwise."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agentteamsd.frameworks import front_matter, yaml_dump
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import stem_of
from agentteamsd.frameworks.powers import Tally
from agentteamsd.frameworks.reading import NotAnAgent, Source, markdown, reader, slugs_of
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.shapes import comma_list, mapping_in, text_in
from agentteamsd.frameworks.vocabulary import identifier, scopes_by_name, spell, tools, whole
from agentteamsd.frameworks.yaml_load import Document, Malformed, load
from agentteamsd.model.agent import ABILITIES, ORCHESTRATOR, Ability, Agent, Framework, Scope, Tools
from agentteamsd.model.finding import Edit
from agentteamsd.model.power import Power

_TITLE = "OpenCode"
_INERT_KEYS = frozenset({"mode", "model", "temperature", "top_p", "steps", "hidden", "color"})
_RULE_KEYS = ("tools", "permission", "permissions")
_KEYS = _INERT_KEYS | {"name", "description", "disable", *_RULE_KEYS}
_PERMISSIONS = {
    **whole("read", Scope.READ),
    **tools("grep", Scope.SEARCH, Ability.GREP),
    **tools("glob", Scope.SEARCH, Ability.GLOB),
    **tools("edit", Scope.EDIT, Ability.CREATE, Ability.EDIT),
    **whole("bash", Scope.EXECUTE),
    **tools("webfetch", Scope.WEB, Ability.FETCH),
    **tools("websearch", Scope.WEB, Ability.WEB_SEARCH),
    **whole("task", Scope.AGENT),
    **whole("todowrite", Scope.TODO),
}
_SPELLINGS = {ability: name for name, tool in _PERMISSIONS.items() for ability in tool.abilities}
_HARMLESS = frozenset(
    {"list", "lsp", "skill", "question", "todoread", "codesearch"}
    | {"external_directory", "doom_loop", "plan_enter", "plan_exit"}
)
_EDIT_TOOLS = ("write", "edit", "patch", "multiedit")  # one permission governs them all
_IN_FOLDER = re.compile(r"\.opencode/agents?/(.*)\.md$")
_HEADER = re.compile(r"---[ \t]*\n(.*?\n)---", re.DOTALL)
_HOLDS_COLON = re.compile(r"""^(\w+): +((?!["' ])[^:\n]*:.*)$""", re.MULTILINE)

Rules = Mapping[str, Any]  # a pattern of tools -> an action, or patterns of arguments -> actions


def _rules(switches: Any, permission: Any) -> Rules:
    """The older `tools` map becomes rules too, which `permission` then overrides."""
    rules = {
        "edit" if name in _EDIT_TOOLS else name: "allow" if on is True else "deny"
        for name, on in mapping_in(switches).items()
    }
    return {
        **rules,
        **({"*": permission} if isinstance(permission, str) else mapping_in(permission)),
    }


def _matches(pattern: str, name: str) -> bool:
    """Wildcards, without the backtracking of a regular expression."""
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    if not (name.startswith(first) and name[len(first) :].endswith(last)):
        return False
    rest = name[len(first) : len(name) - len(last)]
    for part in filter(None, middle):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return True


def _actions(rules: Rules, name: str) -> dict[str, Any]:
    """What applies to one tool, by pattern of arguments. The last rule that matches wins."""
    actions: dict[str, Any] = {"*": "allow"}
    for pattern, rule in rules.items():
        if _matches(pattern, name):
            for argument, action in rule.items() if isinstance(rule, dict) else [("*", rule)]:
                actions = {"*": action} if argument == "*" else actions | {argument: action}
    return actions


def _is_open(action: Any) -> bool:
    return action in ("allow", "ask")


def _is_offered(rules: Rules, name: str) -> bool:
    return any(action != "deny" for action in _actions(rules, name).values())


def _others(rules: Rules) -> list[str]:
    """Rules that let in tools from outside the host, such as an MCP server's."""
    named = (name for name in rules if name not in _PERMISSIONS and name not in _HARMLESS)
    return [name for name in named if name != "*" and rules[name] != "deny"]


@reader
def read(path: str, text: str) -> Reading:
    source, page = markdown(path, text, _KEYS)
    values = source.values
    if values.get("disable") is True:
        raise NotAnAgent("This agent is disabled, so it is skipped.", "Remove `disable` to use it.")
    source.modelled += _RULE_KEYS
    if "permissions" in values:
        message = "The host ignores `permissions`. Its limits are read here all the same."
        edit = Edit("Rename to permission", "permissions", "permission")
        source.warn("wrong-key", "permissions", message, "Rename it.", "permissions", edit)
    if "tools" in values and not isinstance(values["tools"], dict):
        names = comma_list(values["tools"])
        values["tools"] = {"*": False} | {name.lower(): True for name in names}
        message = "OpenCode stops at a `tools` that is no map. It is read here as an allowlist."
        source.warn("wrong-shape", "tools", message, "Use `permission` rules.", "tools")
    source.lines.setdefault("tools", source.lines.get("permission", 1))
    allowed, delegates = _read_tools(source)
    return source.agent(
        Framework.OPENCODE,
        stem_of(path, ".md"),
        page.body,
        allowed,
        title=source.take_text("name").strip(),
        delegates=delegates,
    )


def _read_tools(source: Source) -> tuple[Tools | None, tuple[str, ...] | None]:
    switches = mapping_in(source.values.get("tools"))
    rules = _rules(switches, source.values.get("permission"))
    meant = _rules(None, source.values.get("permissions"))
    if all(rule == "allow" for rule in (*rules.values(), *meant.values())):
        return None, None
    abilities: set[Ability] = set()
    unmapped, prompted, delegates = _others(rules), [], None
    if _is_offered(rules, "*"):
        unmapped.append("*")  # every tool that no rule names, such as an MCP server's
    for name, tool in _PERMISSIONS.items():
        actions = _actions(rules, name)
        also = _actions(meant, name).values()
        every = [*actions.values(), *also]
        allowed = [argument for argument, action in actions.items() if _is_open(action)]
        are_names = allowed and "*" not in "".join(allowed)
        # Asking before all but a few commands is a limit too, not just a prompt.
        is_limited = len(set(map(str, actions.values()))) > 1 or len(set(map(str, also))) > 1
        if all(map(_is_open, every)) and not is_limited:
            abilities |= tool.abilities
            prompted += [name] * ("ask" in every)
        elif name == "task" and are_names and all(map(_is_open, also)):
            abilities.add(Ability.DELEGATE)
            delegates = slugs_of(allowed)
        elif allowed and any(map(_is_open, also)):
            unmapped.append(f"{name} (limited)")
    for name, ability in (("write", Ability.CREATE), ("edit", Ability.EDIT)):
        if switches.get(name) is False:
            abilities.discard(ability)
    return Tools(frozenset(abilities), (), (), tuple(unmapped), tuple(prompted)), delegates


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLE, own=agent.framework is Framework.OPENCODE)
    fields: dict[str, Any] = {"description": target.description()}
    target.drop_display_name()
    if not target.own:
        fields["mode"] = "all" if agent.is_named(ORCHESTRATOR) else "subagent"
    fields |= target.native()
    if target.spelled() is None and (permission := _render_permission(target)):
        fields = {key: value for key, value in fields.items() if key not in _RULE_KEYS}
        fields["permission"] = permission
    target.drop_servers()
    return target.done(front_matter.compose(target.overridden(fields), target.text()))


def _render_permission(target: Target) -> dict[str, Any]:
    allowed = target.agent.tools
    permission: dict[str, Any] = {}
    if allowed is not None:
        permission = {"*": "deny"} | dict.fromkeys(spell(allowed.abilities, _SPELLINGS), "allow")
        target.drop_abilities(_SPELLINGS)
        if len(allowed.abilities & ABILITIES[Scope.EDIT] - {Ability.EDIT_NOTEBOOK}) == 1:
            target.unenforced("tools", "OpenCode has one permission to create and to edit files.")
    for tool in target.mcp_tools():
        pattern = f"{identifier(tool.server)}_{identifier(tool.name) if tool.name else '*'}"
        if any(_matches(pattern, name) for name in _HARMLESS):
            target.drop_mcp_tools([tool])
        else:
            permission[pattern] = "allow"
    if (allowed is None or "task" in permission) and (slugs := target.delegates()) is not None:
        permission["task"] = {"*": "deny"} | dict.fromkeys(slugs, "allow")
    return permission


def power(path: str, text: str) -> Power | None:
    stem = nested[1] if (nested := _IN_FOLDER.search(path)) else stem_of(path, ".md")
    if (document := _header_as_host(text)) is None:
        tally = Tally()
        tally.everything("permission", "OpenCode finds no valid header, and so grants every tool")
        return tally.power(stem, None, None)
    values = document.values
    tally = Tally(document)
    rules = _rules(values.get("tools"), values.get("permission"))
    key = "permission" if "permission" in values else "tools"
    offered = [name for name in _PERMISSIONS if _is_offered(rules, name)]
    for name in offered:
        tally.tool(name, _PERMISSIONS[name], None, key, "its rules leave it")
    for name in _others(rules):
        tally.tool(name, None, None, key)
    tally.record(("tools", "permission"))
    unloadable = None if isinstance(values.get("tools", {}), dict) else "Its `tools` is no map."
    if values.get("disable") is True:
        unloadable = "It is disabled."
    name = text_in(values.get("name")) or stem
    if _is_offered(rules, "*"):
        return tally.power(name, None, unloadable, denied=_PERMISSIONS.keys() - offered)
    return tally.power(name, (*offered, *_others(rules)), unloadable)


def _header_as_host(text: str) -> Document | None:
    """On a second try, the host takes a one-line value that holds a colon as text."""
    if found := _HEADER.match(text):
        quoted = _HOLDS_COLON.sub(lambda it: f"{it[1]}: {yaml_dump.quote(it[2])}", found[1])
        for attempt in (found[1], quoted):
            with suppress(Malformed):
                document = load(attempt, 2)
                return None if document.repeated else document
    return None


HOST = Host(
    framework=Framework.OPENCODE,
    title=_TITLE,
    folder=".opencode/agents",
    former_folders=(".opencode/agent",),
    suffix=".md",
    instructions_file="AGENTS.md",
    loads=lambda path: path.endswith(".md"),
    read=read,
    render=render,
    power=power,
    inert_keys=_INERT_KEYS,
    tool_names=scopes_by_name(_PERMISSIONS),
    builtins={
        "general": frozenset(Scope),
        "explore": frozenset({Scope.READ, Scope.SEARCH, Scope.EXECUTE, Scope.WEB}),
    },
)
