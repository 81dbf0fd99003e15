"""GitHub Copilot, in VS Code and on the command line: `.github/agents/**/*.md`."""

from functools import partial
from typing import Any

from agentteamsd.frameworks import front_matter
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import slug_of, stem_of
from agentteamsd.frameworks.powers import Tally, missing, strict_header, unreadable
from agentteamsd.frameworks.reading import NotAnAgent, Source, markdown, reader, slugs_of
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.servers import connection
from agentteamsd.frameworks.shapes import comma_list, mapping_in, mappings_in, text_in
from agentteamsd.frameworks.vocabulary import (
    COPILOT,
    COPILOT_FOLDED,
    COPILOT_TOOL_SETS,
    abilities_of,
    scopes_by_name,
)
from agentteamsd.frameworks.yaml_load import Malformed
from agentteamsd.model.agent import (
    Ability,
    Agent,
    Framework,
    Handoff,
    McpServer,
    McpTool,
    Scope,
    Tools,
)
from agentteamsd.model.power import Power

_TITLES = {Framework.COPILOT_VSCODE: "Copilot in VS Code", Framework.COPILOT_CLI: "Copilot CLI"}
AGENT_SUFFIXES = (".agent.md", ".chatmode.md")
SUFFIXES = (*AGENT_SUFFIXES, ".md")
_INERT_KEYS = frozenset(
    {"model", "target", "user-invocable", "disable-model-invocation", "infer", "argument-hint"}
)
_KEYS = _INERT_KEYS | {
    *("name", "description", "tools", "agents", "handoffs", "mcp-servers", "hooks", "skills"),
    "github",
}
_EDITOR_AGENTS = ("agent", "ask", "edit")  # built in, and so a valid end for a handoff
_BODY_CHARACTERS = 30_000
# Each name with the abilities that earn it. An alias comes before the single tools that it covers.
_SPELLINGS = {
    "read": {Ability.READ},
    "search": {Ability.GREP, Ability.GLOB},
    "search/textSearch": {Ability.GREP},
    "search/fileSearch": {Ability.GLOB},
    "edit": {Ability.CREATE, Ability.EDIT},
    "edit/createFile": {Ability.CREATE},
    "edit/editFiles": {Ability.EDIT},
    "edit/editNotebook": {Ability.EDIT_NOTEBOOK},
    "execute": {Ability.SHELL},
    "web": {Ability.FETCH, Ability.WEB_SEARCH},
    "web/fetch": {Ability.FETCH},
    "web_search": {Ability.WEB_SEARCH},
    "agent": {Ability.DELEGATE},
    "todo": {Ability.TODO},
}
_NAMES = tuple(COPILOT)


def _mcp_tool(name: str) -> McpTool | None:
    server, slash, tool = name.rpartition("/")
    if not (server and slash and tool) or server.lower() in COPILOT_TOOL_SETS:
        return None
    return McpTool(server, None if tool == "*" else tool)


def _no_header() -> Malformed:
    """VS Code loads such a file by its suffix and sets it no limit. The CLI skips it."""
    fix = "Start it with `---`, a `description`, its `tools`, and `---` again."
    return Malformed("This agent file has no header.", fix, 1)


def _read(framework: Framework, path: str, text: str) -> Reading:
    try:
        source, page = markdown(path, text, _KEYS)
    except NotAnAgent:
        if path.endswith(AGENT_SUFFIXES):
            raise _no_header() from None
        raise
    servers = source.servers("mcp-servers")
    names = comma_list(source.take_tool_list()) if "tools" in source.values else ["*"]
    agents = comma_list(source.values.pop("agents", "*"))
    return source.agent(
        framework,
        stem_of(path, *SUFFIXES),
        page.body,
        None if "*" in names else _read_tools(source, names, servers),
        title=source.take_text("name").strip(),
        servers=servers,
        handoffs=_read_handoffs(source),
        delegates=None if "*" in agents else slugs_of(agents),
    )


def _read_tools(source: Source, names: list[str], servers: tuple[McpServer, ...]) -> Tools:
    declared = {server.name for server in servers}
    mcp, unmapped = [], []
    for name in names:
        if tool := COPILOT_FOLDED.get(name.lower()):
            if not tool.abilities:
                unmapped.append(name)
        elif name in declared:
            mcp.append(McpTool(name, None))
        elif (found := _mcp_tool(name)) is None:
            source.unknown_tool(name, _NAMES)
            unmapped.append(name)
        elif "." in found.server and "mcp" not in found.server and found.server not in declared:
            unmapped.append(name)  # publisher.extension/tool
        else:
            mcp.append(found)
    abilities = abilities_of(map(str.lower, names), COPILOT_FOLDED)
    return Tools(abilities, tuple(mcp), tuple(names), tuple(unmapped))


def _read_handoffs(source: Source) -> tuple[Handoff, ...]:
    declared = source.values.pop("handoffs", None) or []
    handoffs = []
    for item in map(dict, mappings_in(declared)):
        if agent := text_in(item.pop("agent", None)):
            label, prompt = text_in(item.pop("label", None)), text_in(item.pop("prompt", None))
            send = item.pop("send", None) is True
            handoffs.append(Handoff(slug_of(agent), label, prompt, send, item))
    if not isinstance(declared, list) or len(handoffs) < len(declared):
        message = "A handoff that names no agent is left out."
        source.warn("wrong-shape", "handoffs", message, "Give each one `label` and `agent`.")
    return tuple(handoffs)


def _render(framework: Framework, agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLES[framework], own=agent.framework in _TITLES)
    in_editor = framework is Framework.COPILOT_VSCODE
    fields: dict[str, Any] = {"name": target.name(), "description": target.description()}
    if agent.tools is not None:
        fields["tools"] = _render_tools(target, agent.tools)
    if agent.delegates is not None:
        fields["agents"] = target.delegates()
        if not in_editor and agent.framework is not framework:
            target.unenforced("agents", "Copilot CLI does not limit whom an agent delegates to.")
    fields |= target.native()
    if servers := [*target.servers(), *agent.attached]:
        native = fields.get("mcp-servers")
        fields["mcp-servers"] = (native if isinstance(native, dict) else {}) | {
            server.name: _definition(server) for server in servers
        }
    if not in_editor:
        _check_servers(target, fields.get("mcp-servers"))
    if in_editor and (handoffs := target.handoffs(_EDITOR_AGENTS if target.own else ())):
        fields["handoffs"] = [
            {"label": it.label or it.agent, "agent": it.agent, "prompt": it.prompt, "send": it.send}
            | dict(it.native)
            for it in handoffs
        ]
    text = target.text(passage=not in_editor)
    if len(text) > _BODY_CHARACTERS and not target.own:
        message = f"Copilot documents a limit of {_BODY_CHARACTERS:,} characters for the body."
        target.report("body-too-long", "", message, "Move detail into files that the agent reads.")
    return target.done(front_matter.compose(target.overridden(fields), text))


def _check_servers(target: Target, definitions: Any) -> None:
    for name, definition in mapping_in(definitions).items():
        fields = mapping_in(definition)
        is_whole = "tools" in fields and ("url" in fields or {"command", "args"} <= fields.keys())
        if not is_whole or fields.get("type", "local") not in ("local", "stdio", "http", "sse"):
            message = "Copilot CLI skips an agent whose MCP server is not fully defined."
            fix = "Give it `tools`, and a `type` of local (with `command`, `args`), http or sse."
            target.report("wrong-shape", "mcp-servers", message, fix, name)


def _render_tools(target: Target, tools: Tools) -> list[str]:
    names = target.spelled()
    if names is None:
        names, left = [], tools.abilities
        for name, needed in _SPELLINGS.items():
            if needed <= left:
                names.append(name)
                left -= COPILOT[name].abilities
        for tool in target.mcp_tools():
            name = f"{tool.server}/{tool.name or '*'}"
            # A server called "execute" must not become the built-in set of that name.
            if _mcp_tool(name) == tool and comma_list(name) == [name]:
                names.append(name)
            else:
                target.drop_mcp_tools([tool])
    for server in target.agent.attached:
        names += [f"{server.name}/{name}" for name in _listed(server)]
    return list(dict.fromkeys(names))


def _listed(server: McpServer) -> list[str]:
    return ["*"] if server.tools is None else list(server.tools)


def _definition(server: McpServer) -> dict[str, Any]:
    kind = "local" if server.command else server.transport or "http"
    return {"type": kind, **connection(server), "tools": _listed(server)}


def power(path: str, text: str) -> Power | None:
    stem = stem_of(path, *SUFFIXES)
    try:
        header = strict_header(text, _KEYS)
    except Malformed as fault:
        return unreadable(stem, fault)
    if header is None or _KEYS.isdisjoint(header[0].values):
        return unreadable(stem, _no_header()) if path.endswith(AGENT_SUFFIXES) else None
    document, unloadable = header
    values = document.values
    tally = Tally(document)
    listed = values.get("tools", "*")
    if not isinstance(listed, str | list):
        unloadable = "Its `tools` is no list."
    names = comma_list(listed)
    if "*" in names:
        cause = "it lists *" if "tools" in values else "it has no `tools` key"
        tally.everything("tools", f"{cause}, so it has every tool")
    else:
        for name in names:
            mcp = _mcp_tool(name)
            tally.tool(name, COPILOT_FOLDED.get(name.lower()), mcp.server if mcp else None)
    tally.server_map("mcp-servers")
    for key in ("mcpServers", "github"):
        if key in values:
            tally.route(key, f"it sets `{key}`")
    tally.capability_keys()
    tally.record(("agents", "github"))
    unloadable = unloadable or missing(values, "description")
    name = text_in(values.get("name")) or stem
    return tally.power(name, None if "*" in names else names, unloadable)


def _host(framework: Framework, builtins: dict[str, frozenset[Scope]]) -> Host:
    return Host(
        framework=framework,
        title=_TITLES[framework],
        folder=".github/agents",
        former_folders=(".github/chatmodes",),
        suffix=".agent.md",
        instructions_file=".github/copilot-instructions.md",
        loads=lambda path: path.endswith(".md"),
        read=reader(partial(_read, framework)),
        render=partial(_render, framework),
        power=power,
        inert_keys=_INERT_KEYS,
        tool_names=scopes_by_name(COPILOT),
        builtins=builtins,
    )


VSCODE = _host(Framework.COPILOT_VSCODE, {"agent": frozenset(Scope)})
CLI = _host(
    Framework.COPILOT_CLI,
    {
        "general-purpose": frozenset(Scope),
        "task": frozenset({Scope.READ, Scope.SEARCH, Scope.EDIT, Scope.EXECUTE}),
        "explore": frozenset({Scope.READ, Scope.SEARCH, Scope.EXECUTE}),
    },
)
