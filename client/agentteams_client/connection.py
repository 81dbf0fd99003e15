"""One call over the daemon's socket. It is written by hand: `http.client` takes 25 ms to import."""

from __future__ import annotations

import contextlib
import os
import socket

from agentteams_client import messages
from agentteams_client.errors import NotRunning, OtherVersion, SocketDenied, Unreachable
from agentteams_client.rendezvous import LOG, SOCKET, VERSION, VERSION_HEADER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def post(home: str, method: str, params: Mapping[str, Any], *, any_version: bool = False) -> Any:
    body = messages.request(method, params)
    # HTTP/1.0: the reply is never chunked, and ends when the daemon closes the connection.
    request = (
        "POST /rpc HTTP/1.0\r\n"
        "Content-Type: application/json\r\n"
        + ("" if any_version else f"{VERSION_HEADER}: {VERSION}\r\n")
        + f"Content-Length: {len(body)}\r\n\r\n"
    )
    with _connect(home) as connection:
        response = _exchange(connection, request.encode() + body)
    if response is None:
        raise NotRunning(f"The daemon is stopping. {see_log(home)}")

    head, _, reply = response.partition(b"\r\n\r\n")
    status = head.partition(b" ")[2][:3]
    if status == b"409":
        raise OtherVersion(
            f"The daemon is not version {VERSION}, even after a restart. Restart this program; "
            "if systemd runs the daemon, run `agentteams daemon install` again."
        )
    try:
        return messages.result_of(reply)
    except (ValueError, KeyError):
        if status in (b"", b"200"):
            cause = "The daemon stopped before it answered; the request may have been carried out."
        else:
            cause = f"The daemon answered: {reply[:200].decode(errors='replace').strip()}."
        raise Unreachable(f"{cause} {see_log(home)}") from None


def see_log(home: str) -> str:
    return f"The log is {os.path.join(home, LOG)}"


def _connect(home: str) -> socket.socket:
    path = os.path.join(home, SOCKET)
    try:
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            _require_private(home)
            connection.connect(path)
            on_failure.pop_all()
            return connection
    except PermissionError as error:
        raise SocketDenied(
            f"This process may not use {path} ({error.strerror}). "
            "If it is in a sandbox, run the command outside it."
        ) from None
    except (FileNotFoundError, ConnectionRefusedError):
        raise NotRunning("The daemon is not running.") from None
    except OSError as error:
        raise Unreachable(
            f"Cannot connect to {path}: {error.strerror or error}. "
            f"Set AGENTTEAMS_HOME to a folder of yours with a short path. {see_log(home)}"
        ) from None


def _require_private(home: str) -> None:
    # Whoever can write the folder can put their own socket there, and answer as the daemon.
    folder = os.stat(home)
    if folder.st_uid != os.geteuid():
        raise Unreachable(
            f"{home} belongs to another user. Set AGENTTEAMS_HOME to a folder of your own."
        )
    if folder.st_mode & 0o022:
        raise Unreachable(f"Other users can write to {home}. Make it private with `chmod 700`.")


def _exchange(connection: socket.socket, request: bytes) -> bytes | None:
    """The response, or None if the daemon hung up with the request unread."""
    unread = False
    chunks = []
    try:
        connection.sendall(request)
    except ConnectionError:
        unread = True  # it may have refused an oversized request early, so listen anyway
    try:
        while chunk := connection.recv(1 << 18):
            chunks.append(chunk)
    except ConnectionError:
        unread = True
    return None if unread and not chunks else b"".join(chunks)
