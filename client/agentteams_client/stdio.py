"""The daemon's methods in a child process, which has this process's rights and ends with it."""

import contextlib
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from agentteams_client import messages
from agentteams_client.connection import see_log
from agentteams_client.errors import Unreachable
from agentteams_client.lifecycle import spawn


class StdioServer:
    def __init__(self, home: str) -> None:
        self._home = home
        self._process = spawn(home, "--stdio", pipes=subprocess.PIPE)
        self._turn = threading.Lock()

    def call(self, method: str, params: Mapping[str, Any]) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with self._turn:
            with contextlib.suppress(BrokenPipeError):
                requests.write(messages.request(method, params) + b"\n")
                requests.flush()
            reply = replies.readline()
        if not reply.endswith(b"\n"):
            raise Unreachable(
                f"`agentteamsd --stdio` ended with status {self._process.wait()} "
                f"before it answered. {see_log(self._home)}"
            )
        return messages.result_of(reply)

    def close(self) -> None:
        """End its input, and wait for it to finish what it was doing."""
        self._process.communicate()
