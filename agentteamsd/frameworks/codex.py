"""Codex: `.codex/agents/**/*.toml`. It accepts `sandbox_mode` and ignores it."""

import re
from typing import Any

from agentteamsd.frameworks import declared, toml_text
from agentteamsd.frameworks.host import Context, Host, Reading, Rendering
from agentteamsd.frameworks.names import stem_of
from agentteamsd.frameworks.powers import Tally, missing, unknown_key, unreadable
from agentteamsd.frameworks.reading import NotAnAgent, Source, reader
from agentteamsd.frameworks.rendering import Target
from agentteamsd.frameworks.servers import connection
from agentteamsd.frameworks.shapes import mapping_in, text_in
from agentteamsd.frameworks.vocabulary import (
    EVERYTHING,
    READ_ONLY,
    WRITING_SCOPES,
    borrowed_abilities,
    identifier,
)
from agentteamsd.frameworks.yaml_load import Malformed
from agentteamsd.model.agent import (
    ABILITIES,
    Ability,
    Agent,
    Framework,
    McpServer,
    McpTool,
    Scope,
    Tools,
    scopes_of,
)
from agentteamsd.model.power import Power

_TITLE = "Codex"
_BODY = "developer_instructions"
_IDENTITY_KEYS = ("name", "description", _BODY)
_INERT_KEYS = frozenset(
    {"model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity"}
    | {"nickname_candidates", "personality", "service_tier", "plan_mode_reasoning_effort"}
    | {"model_context_window", "model_auto_compact_token_limit", "tool_output_token_limit"}
)
# Session settings that change what an agent can reach or start.
_CAPABILITY_KEYS = (
    *("approval_policy", "approvals_reviewer", "sandbox_workspace_write", "default_permissions"),
    *("permissions", "shell_environment_policy", "allow_login_shell", "features", "web_search"),
    *("tools", "skills", "hooks", "notify", "apps", "plugins", "agents", "memories", "profile"),
    *("profiles", "model_provider", "model_providers", "model_instructions_file"),
)
_KEYS = _INERT_KEYS | {
    *_IDENTITY_KEYS,
    *_CAPABILITY_KEYS,
    *("sandbox_mode", "mcp_servers", "instructions", "compact_prompt", "review_model"),
    *("project_doc_max_bytes", "project_doc_fallback_filenames", "hide_agent_reasoning"),
}
_AGENTTEAMS_FENCE = "<!-- AGENTTEAMS:BEGIN codex_translation"
_AGENTTEAMS_TOOLS = re.compile(r"^Declared tools: (.*)", re.MULTILINE)


def _declared_abilities(text: str, body: str) -> frozenset[Ability] | None:
    """Our comment, or the line that the agentteams generator puts in the instructions."""
    abilities = declared.abilities_in(declared.leading_comments(text))
    if abilities is None and (fence := body.find(_AGENTTEAMS_FENCE)) >= 0:
        listed = _AGENTTEAMS_TOOLS.search(body, fence)
        words = re.findall(r"`([^`]*)`", listed[1]) if listed else []
        return borrowed_abilities(words) if words else None
    return abilities


@reader
def read(path: str, text: str) -> Reading:
    source = Source(path, toml_text.load(text), _KEYS)
    if source.values.keys().isdisjoint(_IDENTITY_KEYS):
        raise NotAnAgent
    name = source.take_text("name", required=True).strip() or stem_of(path, ".toml")
    body = source.take_text(_BODY, required=True)
    source.lines[""] = source.lines.get(_BODY, 1)
    source.warn_of_unknown_keys(_KEYS)
    abilities = _declared_abilities(text, body)
    if isinstance(source.values.get("tools"), str | list):
        abilities = borrowed_abilities(source.values.pop("tools"))
        message = "Codex skips an agent that lists `tools`. The list is read here as its limit."
        source.warn("wrong-shape", "tools", message, "Remove it, and set `sandbox_mode`.", "tools")
    tools = _read_tools(source.values, abilities)
    servers = source.servers("mcp_servers")
    source.modelled.append("sandbox_mode")
    if tools is not None:
        mcp = tuple(McpTool(server.name, None) for server in servers)
        tools = Tools(tools.abilities, mcp, tools.spelled, tools.unmapped)
    source.lines.setdefault("tools", source.lines.get("sandbox_mode", 1))
    delegates = declared.delegates_in(declared.leading_comments(text))
    return source.agent(Framework.CODEX, name, body, tools, servers=servers, delegates=delegates)


def _read_tools(values: dict[str, Any], abilities: frozenset[Ability] | None) -> Tools | None:
    mode = values.get("sandbox_mode", "workspace-write")
    # A mode that Codex does not know is most likely a misspelt limit.
    read_only = mode not in ("workspace-write", "danger-full-access")
    read_only |= values.get("default_permissions") == ":read-only"
    switched_off: set[Ability] = set()
    if mapping_in(values.get("features")).get("shell_tool") is False:
        switched_off.add(Ability.SHELL)
    if values.get("web_search") == "disabled":
        switched_off |= ABILITIES[Scope.WEB]
    if switched_off and not (abilities is None and read_only):
        abilities = (EVERYTHING if abilities is None else abilities) - switched_off
    return declared.tools_under_flag(abilities, read_only=read_only)


def render(agent: Agent, context: Context) -> Rendering:
    target = Target(agent, context, _TITLE, own=agent.framework is Framework.CODEX)
    fields: dict[str, Any] = {"name": target.name(), "description": target.description()}
    fields |= target.accepted(_KEYS)
    if agent.tools is not None:
        target.drop_unmapped()
        if declared.is_read_only(target, agent.tools):
            fields["sandbox_mode"] = "read-only"
        elif not target.own:
            fields["sandbox_mode"] = "workspace-write"
        if not target.own:
            target.drop_outside_mcp_tools()
            message = "Codex does not enforce an agent's limits: it has its parent's sandbox."
            target.unenforced("tools", message)
    text = target.text()
    fields[_BODY] = text if text.strip() else target.description() + "\n"
    if servers := target.servers(sse=False):
        fields["mcp_servers"] = {identifier(server.name): _definition(server) for server in servers}
    return target.done(declared.comments(target) + toml_text.dump(target.overridden(fields), _BODY))


def _definition(server: McpServer) -> dict[str, Any]:
    limit = {} if server.tools is None else {"enabled_tools": list(server.tools)}
    return connection(server, headers="http_headers") | limit


def power(path: str, text: str) -> Power | None:
    """What the file declares. Under a parent that can write, every Codex subagent can."""
    try:
        document = toml_text.load(text)
    except Malformed as fault:
        return unreadable(stem_of(path, ".toml"), fault, enforced=False)
    values = document.values
    tally = Tally(document)
    abilities = _declared_abilities(text, text_in(values.get(_BODY)))
    if values.get("sandbox_mode") == "read-only":
        tally.scopes |= scopes_of(READ_ONLY if abilities is None else abilities) - {Scope.EDIT}
        for scope in sorted(tally.scopes & WRITING_SCOPES):
            tally.route("sandbox_mode", f"it declares the {scope} scope", scope.value)
    else:
        tally.scopes |= set(Scope) if abilities is None else scopes_of(abilities) | {Scope.EDIT}
        tally.route("sandbox_mode", "its `sandbox_mode` is not read-only")
    tally.server_map("mcp_servers")
    for key in ("hooks", "notify"):
        if key in values:
            tally.definitions.setdefault("hooks", []).append(values[key])
            tally.route(key, f"its `{key}` setting runs commands")
    for key in ("default_permissions", "permissions", "profile", "apps", "plugins"):
        if key in values:
            tally.route(key, f"it sets `{key}`")
    tally.record(("sandbox_mode", *_CAPABILITY_KEYS))
    unloadable = missing(values, *_IDENTITY_KEYS) or unknown_key(values, _KEYS)
    if isinstance(values.get("tools"), str | list):
        unloadable = "It lists `tools`."
    name = text_in(values.get("name")) or stem_of(path, ".toml")
    return tally.power(name, None, unloadable, enforced=False)


HOST = Host(
    framework=Framework.CODEX,
    title=_TITLE,
    folder=".codex/agents",
    suffix=".toml",
    instructions_file="AGENTS.md",
    loads=lambda path: path.endswith(".toml"),
    read=read,
    render=render,
    power=power,
    inert_keys=_INERT_KEYS,
    builtins=dict.fromkeys(("default", "worker", "explorer"), frozenset(Scope)),
)
