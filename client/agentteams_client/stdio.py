"""The daemon's methods in a child process, which has this process's rights and ends with it."""

from __future__ import annotations

import contextlib
import os

from agentteams_client import messages
from agentteams_client.errors import Unreachable
from agentteams_client.rendezvous import DAEMON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class StdioServer:
    def __init__(self, home: str) -> None:
        (its_input, requests), (replies, its_output) = os.pipe(), os.pipe()
        # Not `subprocess`: the child's start-up is most of a command's time, and would wait for
        # that import. Its own process group keeps Ctrl-C from cutting a commit short.
        self._pid = os.posix_spawn(
            DAEMON[0],
            [*DAEMON, "--stdio"],
            {**os.environ, "AGENTTEAMS_HOME": home},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, its_input, 0),
                (os.POSIX_SPAWN_DUP2, its_output, 1),
            ],
            setpgroup=0,
        )
        os.close(its_input)
        os.close(its_output)
        self._requests, self._replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        import threading

        self._turn = threading.Lock()

    def call(self, method: str, params: Mapping[str, Any]) -> Any:
        with self._turn:
            with contextlib.suppress(BrokenPipeError):
                self._requests.write(messages.request(method, params) + b"\n")
                self._requests.flush()
            reply = self._replies.readline()
        if not reply.endswith(b"\n"):
            raise Unreachable("`agentteamsd --stdio` ended before it answered.")
        return messages.result_of(reply)

    def close(self) -> None:
        """End its input, and wait for it to finish what it was doing."""
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        with self._replies:
            self._replies.read()
        os.waitpid(self._pid, 0)
