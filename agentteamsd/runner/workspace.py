"""What the runner needs from the service around it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from agentteamsd.model.brief import Brief
from agentteamsd.model.files import Change

T = TypeVar("T")
Commit = Callable[[Sequence[Change]], object]


class Workspace(Protocol):
    @property
    def root(self) -> Path:
        """The project, with symlinks resolved."""

    @property
    def state(self) -> Path:
        """This project's private folder, below `home`. It may not exist yet."""

    @property
    def home(self) -> Path:
        """Every socket, key and state file. No command may see it."""

    def approved(self) -> tuple[Brief, str] | None:
        """The latest approved brief and its project-relative path, if the switch is on in it."""

    async def write(self, job: Callable[[Commit], T]) -> T:
        """Run `job` in a thread, as the project's only writer.

        Its argument commits atomically, and refuses if a file no longer equals its `before`.
        """

    def announce_staged(self, sid: str, agent: str, path: str, status: str) -> None:
        """Tell subscribers that staged work came or went."""
