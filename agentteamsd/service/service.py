"""The projects that this process knows, and which of them it watches."""

import asyncio
import logging
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agentteamsd.disk import commit, durable
from agentteamsd.disk.history import Commit
from agentteamsd.disk.state import WATCHED, records_named
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.service.events import Events
from agentteamsd.service.project import Project

_WARM_PROJECTS = 32  # besides the watched ones
_RECOVERY_SECONDS = 3
log = logging.getLogger(__name__)


class Service:
    def __init__(self, home: Path, *, resident: bool) -> None:
        """Only a `resident` service outlives its client, and so can watch."""
        self.home = home
        self.resident = resident
        self.events = Events()
        self.stopping = asyncio.Event()
        self.watching_changed = asyncio.Event()
        self._projects: dict[str, Project] = {}  # least recently used first

    @property
    def watched(self) -> list[Project]:
        return [project for project in self._projects.values() if project.watched]

    def project(self, path: str, *, may_be_gone: bool = False) -> Project:
        root = os.path.realpath(path) if "\0" not in path else ""
        if not (root and (may_be_gone or _is_folder(root))):
            message, fix = "There is no such folder.", "Check the project's path."
            raise Refusal(Reason.BAD_INPUT, error("no-project", path, message, fix))
        project = self._projects.pop(root, None)
        if project is None:
            idle = [p for p in self._projects.values() if not (p.watched or p.queue.busy)]
            for cold in idle[:-_WARM_PROJECTS]:
                del self._projects[cold.path]
            project = Project(root, self.home, self.events)
        self._projects[root] = project
        return project

    def set_watched(self, project: Project, *, watched: bool) -> None:
        project.stored.store_watched(watched)
        project.watched = watched
        if not watched:
            project.observed, project.obstacles = None, ()
        self._projects[project.path] = project
        self.watching_changed.set()
        project.wake()

    async def resume(self) -> None:
        """Watches again what was watched, and finishes what a crash interrupted."""
        for record in records_named(self.home, WATCHED):
            with _logging_trouble(record):
                if root := durable.load(record, str):
                    self.project(root, may_be_gone=True).watched = True
        recoveries = [
            asyncio.create_task(self._recover(journal))
            for name in (commit.PENDING, commit.COMMITTED)
            for journal in records_named(self.home, name)
        ]
        if recoveries:  # a project that is locked, or slow, must not keep the rest waiting
            await asyncio.wait(recoveries, timeout=_RECOVERY_SECONDS)

    async def _recover(self, record: Path) -> None:
        with _logging_trouble(record):
            if journal := durable.load(record, Commit):
                await self.project(journal.root).exclusively(lambda: None)

    async def drain(self) -> None:
        await asyncio.gather(*(project.queue.drain() for project in self._projects.values()))


def _is_folder(path: str) -> bool:
    """Raises if it cannot tell, so that a denial or a failing disk is not called an absence."""
    try:
        return stat.S_ISDIR(os.stat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return False


@contextmanager
def _logging_trouble(record: Path) -> Iterator[None]:
    try:
        yield
    except (Refusal, OSError) as problem:
        log.error("Could not act on %s: %s", record, problem)
