"""The projects that this process knows, and which of them it watches."""

import asyncio
import logging
import os
from pathlib import Path

from agentteamsd.disk import commit, durable
from agentteamsd.disk.history import Commit
from agentteamsd.disk.state import store_watched_projects, watched_projects
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.service.events import Events
from agentteamsd.service.project import Project

_WARM_PROJECTS = 32  # besides the watched ones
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
        if not (os.path.isdir(root) or (may_be_gone and root)):
            finding = error(
                "no-project", path, "There is no such folder.", "Check the project's path."
            )
            raise Refusal(Reason.BAD_INPUT, finding)
        project = self._projects.pop(root, None)
        if project is None:
            idle = [p for p in self._projects.values() if not (p.watched or p.queue.busy)]
            for cold in idle[:-_WARM_PROJECTS]:
                del self._projects[cold.path]
            project = Project(root, self.home, self.events)
        self._projects[root] = project
        return project

    def set_watched(self, project: Project, *, watched: bool) -> None:
        registered = set(watched_projects(self.home))
        if (project.path in registered) != watched:
            store_watched_projects(self.home, registered ^ {project.path})
        project.watched = watched
        project.observed = project.observed if watched else None
        self._projects.setdefault(project.path, project)
        self.watching_changed.set()

    async def resume(self) -> None:
        """Finishes what a crash interrupted, and watches again what was watched."""
        for root in watched_projects(self.home):
            self.project(root, may_be_gone=True).watched = True
        for name in (commit.PENDING, commit.COMMITTED):
            for path in self.home.glob(f"projects/*/{name}"):
                try:
                    if journal := durable.load(path, Commit):
                        await self.project(journal.root).exclusively(lambda: None)
                except Refusal as refusal:
                    log.error("Could not recover %s: %s", path, refusal)

    async def drain(self) -> None:
        await asyncio.gather(*(project.queue.drain() for project in self._projects.values()))
