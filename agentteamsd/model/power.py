"""What a host really lets one agent file do."""

from collections.abc import Mapping

from agentteamsd.model.agent import Scope
from agentteamsd.model.value import Value


class Route(Value, frozen=True):
    """One direct way to write: an edit tool, a shell, delegation, an unknown tool, a key."""

    cause: str  # completes "This agent can write: ...", e.g. "it lists the tool Bash"
    subject: str  # the tool or key, as written
    line: int | None = None
    server: str | None = None  # the MCP server, if the route is that server or a tool of it


class Power(Value, frozen=True, kw_only=True):
    name: str  # the identity that the host gives the file
    unloadable: str | None = None  # why the host would skip the file, if it would
    scopes: frozenset[Scope]
    tools: frozenset[str] | None  # the host's own names, without patterns; None: everything
    denied: frozenset[str] = frozenset()  # names taken away from that
    routes: tuple[Route, ...]
    # Both map to canonical JSON, so that equal text means an equal definition.
    launches: Mapping[str, str] = {}  # "hooks" and "server NAME": what starts a program
    settings: Mapping[str, str] = {}  # every other capability key, such as "permissionMode"
    enforced: bool  # False where the host ignores the limits that the file declares
