"""Makes this process the only daemon of its home, and gives it its sockets."""

import fcntl
import os
import socket
import time
from pathlib import Path

from agentteams_client.rendezvous import LOCK, SOCKET
from agentteamsd.model.finding import Reason, Refusal, error

_LONGEST_PATH = 103  # macOS; Linux takes 107
_HANDOVER_SECONDS = 30


def become_the_daemon(home: Path) -> bool:
    """False if another one answers. The lock is held until the process ends."""
    descriptor = os.open(home / LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _HANDOVER_SECONDS
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # The holder is about to listen, or has stopped listening and is about to leave.
            if _answers(home / SOCKET) or time.monotonic() > deadline:
                return False
            time.sleep(0.02)
        else:
            return True


def listen(path: Path) -> socket.socket:
    """Replaces whatever a dead daemon left there; only the lock's holder may call this."""
    if len(os.fsencode(path)) > _LONGEST_PATH:
        message = f"The socket's path, {path}, is longer than {_LONGEST_PATH} bytes."
        fix = "Set AGENTTEAMS_HOME to a shorter one."
        raise Refusal(Reason.LIMIT, error("socket-path", str(path), message, fix))
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o600)
    listener.listen(socket.SOMAXCONN)
    return listener


def _answers(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0
