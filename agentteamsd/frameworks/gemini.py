"""Gemini CLI: `.gemini/agents/*.md`. One unknown key or tool makes it skip the file."""

import re
from typing import Any

from agentteamsd.frameworks import front_matter
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import ascii_name, stem_of
from agentteamsd.frameworks.powers import Tally, missing, strict_header, unknown_key, unreadable
from agentteamsd.frameworks.reading import Source, markdown, reader
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.servers import connection
from agentteamsd.frameworks.shapes import comma_list, text_in
from agentteamsd.frameworks.vocabulary import (
    abilities_of,
    identifier,
    scopes_by_name,
    spell,
    tools,
    whole,
)
from agentteamsd.frameworks.yaml_load import Malformed
from agentteamsd.model.agent import Ability, Agent, Framework, McpServer, McpTool, Scope, Tools
from agentteamsd.model.power import Power

_TITLE = "Gemini CLI"
_INERT_KEYS = frozenset({"display_name", "model", "temperature", "max_turns", "timeout_mins"})
_KEYS = _INERT_KEYS | {"name", "description", "kind", "tools", "mcp_servers"}
_TOOLS = {
    **whole("read_file read_many_files", Scope.READ),
    **tools("grep_search search_file_content", Scope.SEARCH, Ability.GREP),
    **tools("glob list_directory", Scope.SEARCH, Ability.GLOB),
    **tools("write_file", Scope.EDIT, Ability.CREATE),
    **tools("replace", Scope.EDIT, Ability.EDIT),
    **whole("run_shell_command", Scope.EXECUTE),
    **tools("web_fetch", Scope.WEB, Ability.FETCH),
    **tools("google_web_search", Scope.WEB, Ability.WEB_SEARCH),
    **whole("invoke_agent", Scope.AGENT),
    **whole("write_todos", Scope.TODO),
    **tools("ask_user activate_skill complete_task get_internal_docs update_topic", None),
    **tools("enter_plan_mode exit_plan_mode list_mcp_resources read_mcp_resource", None),
    **tools("tracker_create_task tracker_update_task tracker_get_task", Scope.TODO),
    **tools("tracker_list_tasks tracker_add_dependency tracker_visualize", Scope.TODO),
}
_NAMES = tuple(_TOOLS)
_SPELLINGS = {
    Ability.READ: "read_file",
    Ability.GREP: "grep_search",
    Ability.GLOB: "glob list_directory",
    Ability.CREATE: "write_file",
    Ability.EDIT: "replace",
    Ability.SHELL: "run_shell_command",
    Ability.FETCH: "web_fetch",
    Ability.WEB_SEARCH: "google_web_search",
    Ability.TODO: "write_todos",
}
_PLACEHOLDER = re.compile(r"\$\{(?!(?:query|cliVersion|activeModel|today)\})\w+\}", re.ASCII)
_MCP_NAME = re.compile(r"mcp_([A-Za-z0-9.:-]+)_(\*|[A-Za-z0-9_.:-]*[A-Za-z0-9][_.:-]*+)")


def _mcp_tool(name: str) -> McpTool | None:
    found = _MCP_NAME.fullmatch(name) if len(name) < 200 else None
    return found and McpTool(found[1], None if found[2] == "*" else found[2])


def _is_valid(name: str) -> bool:
    is_open_ended = name in ("*", "mcp_*") or name.startswith("discovered_tool_")
    return name in _TOOLS or is_open_ended or _mcp_tool(name) is not None


@reader
def read(path: str, text: str) -> Reading:
    source, page = markdown(path, text, _KEYS)
    if source.values.get("kind") == "remote":
        cause = "A remote agent runs elsewhere, so it has no instructions to carry over."
        raise Malformed(cause, "Move it out of the source folder.", source.lines.get("kind"))
    source.warn_of_unknown_keys(_KEYS)
    if isinstance(source.values.get("tools"), str):
        message = f"{_TITLE} skips an agent whose `tools` is no list."
        source.warn("wrong-shape", "tools", message, "Put the names in square brackets.", "tools")
    name = source.take_text("name", required=True).strip() or stem_of(path, ".md")
    servers = source.servers("mcp_servers")
    source.modelled += ("kind", "display_name")
    names = comma_list(source.take_tool_list()) if "tools" in source.values else ["*"]
    allowed = None if "*" in names else _read_tools(source, names)
    title = text_in(source.values.get("display_name"))
    return source.agent(Framework.GEMINI, name, page.body, allowed, title=title, servers=servers)


def _read_tools(source: Source, names: list[str]) -> Tools:
    for name in names:
        if not _is_valid(name):
            source.unknown_tool(name, _NAMES)
    mcp = {name: tool for name in names if (tool := _mcp_tool(name))}
    mapped = {name for name in names if name in mcp or (name in _TOOLS and _TOOLS[name].abilities)}
    unmapped = tuple(name for name in names if name not in mapped)
    return Tools(abilities_of(names, _TOOLS), tuple(mcp.values()), tuple(names), unmapped)


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLE, own=agent.framework is Framework.GEMINI)
    fields: dict[str, Any] = {"name": ascii_name(agent.slug), "description": target.description()}
    if fields["name"] != agent.slug:
        message = f"The agent is renamed: {_TITLE} takes only a-z, 0-9, - and _ in a name."
        target.report("renamed", "name", message, subject=agent.name)
    if agent.title and agent.title != agent.slug:
        fields["display_name"] = agent.title
    if agent.tools is not None:
        fields["tools"] = _render_tools(target, agent.tools)
    fields |= target.accepted(_KEYS)
    if servers := [*target.servers(), *agent.attached]:
        native = fields.get("mcp_servers")
        fields["mcp_servers"] = (native if isinstance(native, dict) else {}) | {
            _server_name(server.name): _definition(server) for server in servers
        }
    if "${" in agent.body and (found := _PLACEHOLDER.search(agent.body)):
        message = f"{_TITLE} takes `${{NAME}}` in a body for an input, and fails to run the agent."
        fix = "Write `$NAME` or `${NAME:-}` instead: the host has no escape for it."
        below = agent.body.count("\n", 0, found.start())
        target.report("body-placeholder", "", message, fix, found[0], below=below)
    return target.done(front_matter.compose(target.overridden(fields), target.text()))


def _render_tools(target: Target, allowed: Tools) -> list[str]:
    agent = target.agent
    names, mcp = target.spelled(), []
    if names is None:
        names, mcp = spell(allowed.abilities, _SPELLINGS), target.mcp_tools()
        target.drop_abilities(_SPELLINGS)
    for server in agent.attached:
        mcp += [McpTool(server.name, tool) for tool in server.tools or (None,)]
    inline = {server.name for server in (*agent.servers, *agent.attached)}
    for tool in mcp:
        server_name = _server_name(tool.server) if tool.server in inline else tool.server
        names.append(f"mcp_{identifier(server_name)}_{identifier(tool.name) if tool.name else '*'}")
    target.drop_tools(name for name in names if not _is_valid(name))
    return list(dict.fromkeys(filter(_is_valid, names)))


def _server_name(name: str) -> str:
    """The first underscore of a tool's name ends the name of its server."""
    return identifier(name).replace("_", "-")


def _definition(server: McpServer) -> dict[str, Any]:
    kind = {} if server.command else {"type": server.transport or "http"}
    limit = {} if server.tools is None else {"include_tools": list(server.tools)}
    return kind | connection(server) | limit


def power(path: str, text: str) -> Power | None:
    try:
        header = strict_header(text, _KEYS)
    except Malformed as fault:
        return unreadable(stem_of(path, ".md"), fault)
    if header is None or _KEYS.isdisjoint(header[0].values):
        return None
    document, unloadable = header
    values = document.values
    tally = Tally(document)
    listed = values.get("tools", ["*"])
    names = comma_list(listed)
    if "*" in names:
        cause = "it lists *" if "tools" in values else "it has no `tools` key"
        tally.everything("tools", f"{cause}, so it has every tool")
        tally.scopes.remove(Scope.AGENT)
    else:
        for tool in names:
            tally.tool(tool, _TOOLS.get(tool), mcp.server if (mcp := _mcp_tool(tool)) else None)
    tally.server_map("mcp_servers")
    name = text_in(values.get("name"))
    if not isinstance(listed, list) or not all(map(_is_valid, names)):
        unloadable = "Its `tools` is no list of known tools."
    elif name and ascii_name(name) != name:
        unloadable = "Its name holds more than a-z, 0-9, - and _."
    unloadable = unloadable or missing(values, "name", "description") or unknown_key(values, _KEYS)
    return tally.power(name or stem_of(path, ".md"), None if "*" in names else names, unloadable)


HOST = Host(
    framework=Framework.GEMINI,
    title=_TITLE,
    folder=".gemini/agents",
    suffix=".md",
    instructions_file="GEMINI.md",
    loads=lambda path: path.endswith(".md") and "/" not in path and not path.startswith("_"),
    read=read,
    render=render,
    power=power,
    inert_keys=_INERT_KEYS,
    tool_names=scopes_by_name(_TOOLS),
    builtins={"generalist": frozenset(Scope) - {Scope.AGENT}},
)
