"""What a call can raise. Each error has the fields of a JSON-RPC error."""

from __future__ import annotations

TYPE_CHECKING = False  # importing `typing` for it would slow every command down
if TYPE_CHECKING:
    from typing import Any

    from agentteams_client.shapes import Finding

WRITE_DENIED = 1004
INVALID_PARAMS = -32602
CLIENT_FAILED = -32000
UNREACHABLE = -32001


class ClientError(Exception):
    """The base of every error that this package raises."""

    def __init__(self, message: str, code: int = CLIENT_FAILED, data: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.data = data

    @property
    def findings(self) -> list[Finding]:
        return list(self.data.get("findings", ())) if isinstance(self.data, dict) else []


class RpcError(ClientError):
    """The daemon refused the request."""


class Unreachable(ClientError):
    """The daemon could not be reached or started, or went away before it answered."""

    def __init__(self, message: str) -> None:
        super().__init__(message, UNREACHABLE)


class NotRunning(Unreachable):
    """No daemon took the request, so it is safe to send again."""


class SocketDenied(Unreachable):
    """This process may not use the socket, as inside a host's sandbox."""


class OtherVersion(Unreachable):
    """A daemon of another version turned the request down unread."""
