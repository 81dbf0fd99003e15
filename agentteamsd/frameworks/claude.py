"""Claude Code: `.claude/agents/**/*.md`."""

import re
from contextlib import suppress
from typing import Any

from agentteamsd.frameworks import front_matter, yaml_dump
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import stem_of
from agentteamsd.frameworks.powers import Tally, missing, strict_header, unreadable
from agentteamsd.frameworks.reading import Source, markdown, reader, slugs_of
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.servers import connection, read_server
from agentteamsd.frameworks.shapes import strings_in, text_in
from agentteamsd.frameworks.vocabulary import (
    CLAUDE,
    COPILOT_FOLDED,
    EVERYTHING,
    Tool,
    identifier,
    scopes_by_name,
    spell,
)
from agentteamsd.frameworks.yaml_load import BadSyntax, Document, Malformed, load
from agentteamsd.model.agent import (
    Ability,
    Agent,
    Framework,
    McpServer,
    McpTool,
    Scope,
    Tools,
)
from agentteamsd.model.finding import Edit
from agentteamsd.model.power import Power

_TITLE = "Claude Code"
_INERT_KEYS = frozenset({"model", "color", "effort", "maxTurns", "background", "disallowedTools"})
_KEYS = _INERT_KEYS | {
    *("name", "description", "tools", "mcpServers", "hooks", "skills", "memory"),
    *("permissionMode", "isolation", "initialPrompt"),
}
_SPELLINGS = {
    Ability.READ: "Read",
    Ability.GREP: "Grep",
    Ability.GLOB: "Glob",
    Ability.EDIT: "Edit",
    Ability.CREATE: "Write",
    Ability.EDIT_NOTEBOOK: "NotebookEdit",
    Ability.SHELL: "Bash",
    Ability.FETCH: "WebFetch",
    Ability.WEB_SEARCH: "WebSearch",
    Ability.DELEGATE: "Agent",
    # Which of these exist depends on the model and the mode. Listing them all is harmless.
    Ability.TODO: "TodoWrite TaskCreate TaskGet TaskList TaskUpdate",
}
_NAMES = tuple(CLAUDE)
_DELEGATING = [name for name in CLAUDE if CLAUDE[name].scope is Scope.AGENT and name != "Task"]
_BY_CASE = {name.lower(): name for name in CLAUDE}
_ENTRY = re.compile(r"(?:[^\s,(]+|\([^)]*\)?)+")
_HOST_ENTRY = re.compile(r"(?:[^ ,(]+|\([^)]*\)?)+")  # a tab or a line break does not split
_WELL_FORMED = re.compile(r"[\w*-]+(?:\([^()]+\))?")
_OPENING = re.compile(r"---\s*\n")
_ONE_LINE_ENTRY = re.compile(r"^([a-zA-Z_-]+):[ \t]+(.+)$", re.MULTILINE)
_YAML_SYMBOL = re.compile(r"[{}\[\]*&#!|>%@`]|: ")


def _entries(value: Any, pattern: re.Pattern[str] = _ENTRY) -> list[str]:
    """The host splits on commas and spaces, except inside brackets."""
    found = (entry.strip(" \t\n") for text in strings_in(value) for entry in pattern.findall(text))
    return list(dict.fromkeys(filter(None, found)))


def _tool_of(entry: str) -> str:
    name = entry.partition("(")[0]
    return "Agent" if name == "Task" else name


def _mcp_tool(entry: str) -> McpTool | None:
    if not entry.startswith("mcp__"):
        return None
    server, _, name = entry.removeprefix("mcp__").partition("__")
    return McpTool(server, None if name in ("", "*") else name)


def _server_entries(value: Any) -> list[tuple[str, Any]]:
    """Inline definitions, and the bare names of servers that are set up elsewhere."""
    entries: list[tuple[str, Any]] = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            entries += item.items()
        elif isinstance(item, str):
            entries.append((item, None))
    return entries


# Reading


@reader
def read(path: str, text: str) -> Reading:
    source, page = markdown(path, text, _KEYS)
    if (cut := page.header_text.find("---")) >= 0:
        source.lines["---"] = 2 + page.header_text.count("\n", 0, cut)
        message = f"{_TITLE} ends the header at these hyphens, and ignores any limit below them."
        edit = Edit("Use two hyphens", "---", "--")
        source.warn("header-cut", "---", message, "Remove one hyphen.", "---", edit)
    name = source.take_text("name", required=True).strip() or stem_of(path, ".md")
    declared = source.values.get("mcpServers")
    if isinstance(declared, dict):
        message = f"{_TITLE} ignores `mcpServers` unless it is a list."
        source.warn("wrong-shape", "mcpServers", message, "Start each server with `- `.")
    servers = tuple(read_server(*entry) for entry in _server_entries(declared))
    source.modelled += ("disallowedTools", "mcpServers") if servers else ("disallowedTools",)
    entries = _entries(source.take_tool_list()) if "tools" in source.values else ["*"]
    return source.agent(
        Framework.CLAUDE,
        name,
        page.body,
        _read_tools(source, entries, servers),
        servers=servers,
        delegates=_read_delegates(entries),
    )


def _read_tools(source: Source, entries: list[str], servers: tuple[McpServer, ...]) -> Tools | None:
    denied = _entries(source.values.get("disallowedTools"))
    abilities: set[Ability] = set()
    mcp: list[McpTool] = []
    unmapped: list[str] = []
    if "*" in entries:
        if not denied:
            return None
        entries = ["*"]
        abilities.update(EVERYTHING)
        mcp += [McpTool(server.name, None) for server in servers]
    declared = {identifier(server.name): server.name for server in servers}
    for entry in entries:
        if (found := _mcp_tool(entry)) and found.server != "*":
            mcp.append(McpTool(declared.get(found.server, found.server), found.name))
        elif granted := _read_entry(source, entry):
            abilities |= granted
        else:
            unmapped.append(entry)
    # As in the host, a denial with a pattern takes the whole tool.
    for tool in filter(None, map(_meaning, map(_tool_of, denied))):
        abilities -= tool.abilities
    if "*" in denied:
        abilities, mcp = set(), []
    barred = set(filter(None, map(_mcp_tool, denied)))
    touched = {tool.server for tool in barred}
    mcp = [tool for tool in mcp if not _is_barred(tool, barred, touched)]
    return Tools(frozenset(abilities), tuple(mcp), tuple(entries), tuple(unmapped))


def _is_barred(tool: McpTool, barred: set[McpTool], touched: set[str]) -> bool:
    server = identifier(tool.server)
    if tool.name is None or "*" in touched:
        return server in touched or "*" in touched
    return McpTool(server, tool.name) in barred or McpTool(server, None) in barred


def _meaning(name: str) -> Tool | None:
    folded = name.lower()
    return CLAUDE[_BY_CASE[folded]] if folded in _BY_CASE else COPILOT_FOLDED.get(folded)


def _read_entry(source: Source, entry: str) -> frozenset[Ability]:
    name = _tool_of(entry)
    tool = CLAUDE.get(name) or _meaning(name)
    if tool is None:
        if entry != "*":
            source.unknown_tool(name, _NAMES)
        return frozenset()
    if name not in CLAUDE:
        meant = _BY_CASE.get(name.lower()) or ", ".join(spell(tool.abilities, _SPELLINGS))
        message = f"{_TITLE} ignores a tool with Copilot's name or in another letter case."
        edit = Edit(f"Change to {meant}", name, meant) if meant else None
        fix = f"Write `{meant}`." if meant else "Remove it."
        source.warn("misnamed-tool", "tools", message, fix, name, edit)
        return frozenset()
    if "(" in entry and tool.scope is not Scope.AGENT:
        message = f"{_TITLE} ignores the pattern and grants the whole tool; no other host gets it."
        fix = "Limit the tool with permission rules in `.claude/settings.json`."
        source.warn("tool-pattern", "tools", message, fix, entry)
        return frozenset()
    return tool.abilities


def _read_delegates(entries: list[str]) -> tuple[str, ...] | None:
    lists = [
        entry.partition("(")[2].rstrip(")").strip()
        for entry in entries
        if _tool_of(entry).lower() in ("agent", "task")
    ]
    if not lists or not all(lists) or "*" in entries:
        return None
    return slugs_of(name.strip() for names in lists for name in names.split(",") if name.strip())


# Rendering


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLE, own=agent.framework is Framework.CLAUDE)
    fields: dict[str, Any] = {"name": target.name(), "description": target.description()}
    fields |= target.native()
    if (entries := _render_tools(target)) is not None:
        fields["tools"] = ", ".join(entries) or []
    elif agent.delegates == () and not target.own:
        fields["disallowedTools"] = ", ".join(_DELEGATING)
    if servers := _render_servers(target, fields.get("mcpServers")):
        fields["mcpServers"] = servers
    fields = target.overridden(fields)
    first = {key: fields.pop(key) for key in ("name", "tools") if key in fields}
    last = {key: fields.pop(key) for key in ("mcpServers",) if key in fields}
    return target.done(front_matter.compose(first | fields | last, target.text()))


def _render_tools(target: Target) -> list[str] | None:
    agent = target.agent
    entries = target.spelled()
    if agent.tools is None or entries == ["*"]:
        if agent.delegates:
            target.unenforced("agents", f"{_TITLE} limits delegates only in a list of tools.")
        return None
    if entries is None:
        entries = spell(agent.tools.abilities, _SPELLINGS)
        entries += [_mcp_name(tool.server, tool.name) for tool in target.mcp_tools()]
    if agent.delegates is not None and any(_tool_of(entry) == "Agent" for entry in entries):
        # An empty Agent() would allow every agent.
        limited = f"Agent({', '.join(names)})" if (names := target.delegates()) else ""
        entries = [limited if _tool_of(entry) == "Agent" else entry for entry in entries]
        if limited and not target.own:
            target.unenforced("agents", f"{_TITLE} limits delegates only for the main agent.")
    for server in agent.attached:
        names_or_all = (None,) if server.tools is None else server.tools
        entries += [_mcp_name(server.name, name) for name in names_or_all]
    # An unclosed bracket would swallow the entries after it.
    return [e + ")" * (e.rfind("(") > e.rfind(")")) for e in dict.fromkeys(entries) if e]


def _mcp_name(server: str, tool: str | None) -> str:
    return f"mcp__{identifier(server)}" + (f"__{identifier(tool)}" if tool else "")


def _render_servers(target: Target, native: Any) -> list[Any]:
    carried = []
    for server in target.servers():
        if server.tools is None:
            carried.append(server)
        else:
            target.drop_server(server, f"{_TITLE} would give a subagent all of its tools")
    added = {
        server.name: {"type": "stdio" if server.command else server.transport or "http"}
        | connection(server)
        for server in (*carried, *target.agent.attached)
    }
    if not added:
        return []
    entries = _server_entries(native) if isinstance(native, list) else []
    kept = [entry for entry in entries if entry[0] not in added]
    return [name if how is None else {name: how} for name, how in (*kept, *added.items())]


# What the host grants


def power(path: str, text: str) -> Power | None:
    try:
        header = _header_as_host(text)
    except Malformed as fault:
        named = re.search(r"^name:[ \t\"']*([^\n\"']*)", text, re.MULTILINE)
        return unreadable(named[1].strip() if named else stem_of(path, ".md"), fault)
    if header is None or _KEYS.isdisjoint(header[0].values):
        return None
    document, unloadable = header
    values = document.values
    name = text_in(values.get("name"))
    if ":" in name or name.startswith("-"):
        unloadable = "Its name holds a colon or starts with a hyphen."
    tally = Tally(document)
    tools, denied = _tally_tools(tally)
    if isinstance(values.get("mcpServers"), list):
        for server, definition in _server_entries(values["mcpServers"]):
            tally.server("mcpServers", server, definition)
    if "mcpServers" in values and not tally.definitions:
        tally.route("mcpServers", "it sets `mcpServers`")
    tally.capability_keys()
    tally.record(("isolation", "initialPrompt"))
    unloadable = unloadable or missing(values, "name", "description")
    return tally.power(name or stem_of(path, ".md"), tools, unloadable, denied=denied)


def _tally_tools(tally: Tally) -> tuple[set[str] | None, set[str]]:
    """The tools that the file allows, and those that it takes away."""
    values = tally.values
    denials = _entries(values.get("disallowedTools"), _HOST_ENTRY)
    denied = {_tool_of(entry) for entry in denials if _WELL_FORMED.fullmatch(entry)}
    entries = _entries(values["tools"], _HOST_ENTRY) if "tools" in values else ["*"]
    if "*" in entries:
        tally.scopes |= _scopes({*map(_tool_of, CLAUDE)} - denied)
        cause = "it lists *" if "tools" in values else "the host finds no `tools` key"
        tally.route("tools", f"{cause}, so it inherits every tool")
        return None, denied
    for entry in entries:
        if (name := _tool_of(entry)) not in denied:
            tally.tool(entry, CLAUDE.get(name), mcp.server if (mcp := _mcp_tool(name)) else None)
    added = {"Read", "Write", "Edit"} if "memory" in values else set()
    tally.scopes |= _scopes(added - denied)
    return {*map(_tool_of, entries), *added}, denied


def _scopes(names: set[str]) -> set[Scope]:
    return {scope for name in names if (scope := CLAUDE[name].scope)}


def _header_as_host(text: str) -> tuple[Document, str | None] | None:
    """The header ends at the first three hyphens, even in the middle of a line."""
    opening = _OPENING.match(text)
    if opening and (end := text.find("---", opening.end())) >= 0:
        header = text[opening.end() : end]
        first_line = opening[0].count("\n") + 1
        for attempt in (str, _quote_as_host):
            try:
                return load(attempt(header), first_line), None
            except BadSyntax:
                continue
    repaired = strict_header(text, _KEYS)
    return repaired and (repaired[0], repaired[1] or "The header is not valid YAML.")


def _quote_as_host(header: str) -> str:
    """The host's second try: indent with spaces, and quote one-line values with YAML symbols."""

    def quoted(entry: re.Match[str]) -> str:
        key, value = entry.groups()
        if (value[0] in "\"'" and value[-1] == value[0]) or not _YAML_SYMBOL.search(value):
            return entry[0]
        if value[0] == "[" and value[-1] == "]":
            with suppress(BadSyntax):
                load(entry[0])
                return entry[0]
        return f"{key}: {yaml_dump.quote(value)}"

    return _ONE_LINE_ENTRY.sub(quoted, front_matter.untabbed(header))


_EXPLORING = frozenset({Scope.READ, Scope.SEARCH, Scope.EXECUTE, Scope.WEB})

HOST = Host(
    framework=Framework.CLAUDE,
    title=_TITLE,
    folder=".claude/agents",
    suffix=".md",
    instructions_file="CLAUDE.md",
    loads=lambda path: path.endswith(".md"),
    read=read,
    render=render,
    power=power,
    inert_keys=_INERT_KEYS,
    tool_names=scopes_by_name(CLAUDE),
    builtins={
        "general-purpose": frozenset(Scope),
        "claude": frozenset(Scope),
        "Explore": _EXPLORING,
        "Plan": _EXPLORING,
        "statusline-setup": frozenset({Scope.READ, Scope.EDIT}),
    },
)
