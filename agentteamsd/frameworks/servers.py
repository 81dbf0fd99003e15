"""MCP servers, whose settings every host spells a little differently."""

from collections.abc import Mapping
from typing import Any

from agentteamsd.frameworks.shapes import mapping_in, strings_in, text_in
from agentteamsd.model.agent import McpServer

_ALLOWLISTS = ("tools", "enabled_tools", "include_tools", "available_tools")
_DENYLISTS = ("disabled_tools", "exclude_tools")
_PORTABLE = frozenset(
    {*_ALLOWLISTS, *_DENYLISTS, "enabled", "type", "command", "cmd", "args", "env", "envs"}
    | {"url", "http_url", "uri", "headers", "http_headers"}
)
_LABELS = frozenset({"name", "display_name", "description", "bundled"})


def read_server(name: str, definition: Any) -> McpServer:
    """One with neither `command` nor `url` refers to a server that is set up elsewhere."""
    fields = mapping_in(definition)

    def first(*keys: str) -> Any:
        return next((fields[key] for key in keys if fields.get(key) is not None), None)

    listed = first(*_ALLOWLISTS)
    denied = strings_in(first(*_DENYLISTS))
    tools = None if listed is None or "*" in strings_in(listed) else strings_in(listed)
    if denied or fields.get("enabled") is False:
        # "All but these" has no portable form, so only what is listed by name survives.
        tools = [tool for tool in tools or () if denied and tool not in denied]
    url = text_in(first("url", "http_url", "uri")) or None
    args = fields.get("args")
    return McpServer(
        name,
        command=text_in(first("command", "cmd")) or None,
        args=tuple(map(_word, args)) if isinstance(args, list) else (),
        env=_words(first("env", "envs")),
        url=url,
        transport=("sse" if fields.get("type") == "sse" else "http") if url else None,
        headers=_words(first("headers", "http_headers")),
        tools=None if tools is None else tuple(tools),
        unmapped=tuple(
            key for key in fields if fields[key] and key not in _PORTABLE and key not in _LABELS
        ),
    )


def connection(server: McpServer, **spelling: str) -> dict[str, Any]:
    """How to reach the server, with the host's `spelling` of each key that differs."""
    if server.command:
        fields = {"command": server.command, "args": list(server.args), "env": dict(server.env)}
    else:
        fields = {"url": server.url or "", "headers": dict(server.headers)}
    return {spelling.get(key, key): value for key, value in fields.items() if value != {}}


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _words(values: Any) -> Mapping[str, str]:
    return {key: _word(value) for key, value in mapping_in(values).items() if value is not None}
