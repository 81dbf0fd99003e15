"""The types that the table of commands is made of. Plain classes: `dataclasses` imports slowly."""

from __future__ import annotations

import os
import sys

from agentteams_client.cli.terminal import Terminal
from agentteams_client.client import Client
from agentteams_client.errors import INVALID_PARAMS, ClientError
from agentteams_client.project import find_project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

FOLDER = "DIR"
FILE = "FILE"
LIST = "A,B"
SID = "SID"
REST = "ARGS"


class UsageError(ClientError):
    def __init__(self, message: str, command: str = "") -> None:
        where = " ".join(["agentteams", *command.split(), "--help"])
        super().__init__(f"{message} See `{where}`.", INVALID_PARAMS)


def _here() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise ClientError("The current folder was deleted. Change to another one.") from None


class Option:
    """A `--flag`, or a positional argument. `value` names what it takes; a switch takes nothing."""

    def __init__(
        self,
        name: str,
        value: str,
        summary: str,
        *,
        choices: Sequence[str] = (),
        required: bool = False,
    ) -> None:
        self.name = name
        self.value = value
        self.summary = summary
        self.choices = choices
        self.required = required
        self.is_flag = name.startswith("--")
        self.param = name.removeprefix("--").replace("-", "_")

    @property
    def spelling(self) -> str:
        if self.value == REST:
            return f"-- {REST}"
        return f"{self.name} {self.value}".strip() if self.is_flag else self.value


class Command:
    """`selector` is a flag that picks the command when no command word is given."""

    def __init__(
        self,
        name: str,
        summary: str,
        run: Callable[[Invocation], int],
        *options: Option,
        examples: Sequence[str],
        selector: str | None = None,
        needs_daemon: bool = False,
    ) -> None:
        self.name = name
        self.summary = summary
        self.run = run
        self.options = options
        self.examples = examples
        self.selector = selector
        self.needs_daemon = needs_daemon


class Invocation:
    """A parsed command line. `params` holds the command's own options, under their RPC names."""

    def __init__(self, command: Command, params: dict[str, Any]) -> None:
        self.command = command
        self.json: bool = params.pop("json", False)
        self.out = Terminal(sys.stdout, verbose=params.pop("verbose", False))
        self.client = Client(daemon=not params.pop("no_daemon", False))
        self._named_project: str | None = params.pop("project", None)
        self.params = params

    @property
    def found_project(self) -> str | None:
        """The project that was named, or that the working directory is in."""
        return self._named_project or find_project(_here())

    @property
    def project(self) -> str:
        return self.found_project or _here()

    def suggest(self, words: str, project: str | None = None) -> str:
        """A command for the user to run next, which names the project if it is not this one."""
        project = project or self.project
        if project != (find_project(_here()) or _here()):
            from shlex import quote

            words += f" --project {quote(project)}"
        return f"agentteams {words}"
