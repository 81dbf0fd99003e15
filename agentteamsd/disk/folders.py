"""Open handles on a project's folders, so that a symlink swapped in later redirects nothing."""

import os
import resource
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from agentteamsd.disk import durable
from agentteamsd.model import limits
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.model.paths import within

_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def allow_open_folders() -> None:
    """A commit holds each of its folders open, and a process may start with room for only 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, limits.TEAM_FILES)), hard))


class Folders:
    def __init__(self, root: str) -> None:
        self._root = root
        self._open = {".": os.open(root, _FLAGS)}
        self._by_name: dict[str, int] = {}
        self._grown: set[int] = set()  # those in which a folder was made

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self._open.values():
            os.close(descriptor)

    def holding(self, path: str, *, create: bool = False) -> tuple[int, str]:
        """The folder of `path`, and its name there."""
        folder, _, name = path.rpartition("/")
        if folder not in self._by_name:
            real = os.path.relpath(os.path.realpath(f"{self._root}/{folder}"), self._root)
            if within(real, ".."):
                message = "This path leads outside the project, through a symlink."
                fix = "Replace the link with a real folder."
                raise Refusal(Reason.BAD_INPUT, error("outside-project", path, message, fix))
            self._by_name[folder] = self._opened(real, create=create)
        return self._by_name[folder], name

    def flush(self) -> None:
        """Makes the names in these folders durable. Those only passed on the way have none new."""
        for descriptor in {*self._by_name.values(), *self._grown}:
            durable.flush_open_folder(descriptor)

    def flush_file_systems(self) -> None:
        durable.flush_file_systems(self._by_name.values())

    def missing_above(self, paths: Iterable[str]) -> set[str]:
        missing = set()
        for folder in {path.rpartition("/")[0] for path in paths}:
            while folder and not os.path.lexists(f"{self._root}/{folder}"):
                missing.add(folder)
                folder = os.path.dirname(folder)
        return missing

    def remove_if_empty(self, folders: Iterable[str]) -> None:
        for folder in sorted(folders, reverse=True):
            with suppress(OSError, Refusal):
                parent, name = self.holding(folder)
                os.rmdir(name, dir_fd=parent)

    def _opened(self, real: str, *, create: bool) -> int:
        if real not in self._open:
            above, name = os.path.split(real)
            parent = self._opened(above or ".", create=create)
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=parent)
                    self._grown.add(parent)
            self._open[real] = os.open(name, _FLAGS, dir_fd=parent)
        return self._open[real]
