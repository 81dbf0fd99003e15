"""The one file watcher that all projects share."""

import asyncio
import logging
import os
import time
from collections import defaultdict

from agentteamsd.daemon.follower import Follower
from agentteamsd.daemon.interest import Folder
from agentteamsd.daemon.listener import Listener
from agentteamsd.service.project import Project
from agentteamsd.service.service import Service

_POLL_SECONDS = 1
_QUIET_LOG_SECONDS = 600
log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._changed = service.watching_changed
        self._followers: dict[Project, tuple[Follower, asyncio.Task[None]]] = {}
        self._by_folder: dict[str, list[Follower]] = {}
        self._listener: Listener | None = None
        self._armed: set[Folder] = set()  # what that listener is known to hear
        self._failed_at = self._warned_at = -float("inf")

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            try:
                while True:
                    await self._adjust(group)
                    await self._changed.wait()
            finally:
                # watchfiles can swallow a cancellation that comes with a batch of events.
                if self._listener:
                    self._listener.set()

    async def _adjust(self, group: asyncio.TaskGroup) -> None:
        self._changed.clear()
        self._match_followers(group)
        wanted = self._index_folders()
        if wanted != self._armed:
            gone = {each for each in wanted if not os.path.isdir(each.path)}
            wanted -= gone
            self._doubt(gone)  # it may have gone before it was listened to
        if wanted != self._armed or (self._listener and not wanted):
            await self._arm(wanted, group)

    def _match_followers(self, group: asyncio.TaskGroup) -> None:
        watched = set(self._service.watched)
        for project in self._followers.keys() - watched:
            self._followers.pop(project)[1].cancel()
        for project in watched - self._followers.keys():
            follower = Follower(self._service, project)
            self._followers[project] = follower, group.create_task(follower.run())

    def _index_folders(self) -> set[Folder]:
        wanted, by_folder = set(), defaultdict(list)
        for follower, _ in self._followers.values():
            wanted |= follower.interest.folders
            for folder in follower.interest.folders:
                by_folder[folder.path].append(follower)
        self._by_folder = dict(by_folder)
        return wanted

    async def _arm(self, wanted: set[Folder], group: asyncio.TaskGroup) -> None:
        """A listener cannot change its folders, so a new one starts before the old one stops."""
        new, old = wanted - self._armed, self._listener
        self._armed, self._listener = wanted, None
        try:
            if wanted:
                self._listener = Listener(self._deliver, self._doubt_all)
                group.create_task(self._listen(self._listener, [each.path for each in wanted]))
                await self._listener.started.wait()
            self._doubt(new)  # it may have changed before it was listened to
        finally:
            if old:
                await old.finish()

    async def _listen(self, listener: Listener, folders: list[str]) -> None:
        """Each new start doubts every project, so failing again and again amounts to polling."""
        try:
            await listener.run(folders)
        except Exception as problem:
            before, self._failed_at = self._failed_at, time.monotonic()
            if self._failed_at - before < 2 * _POLL_SECONDS:
                if self._failed_at - self._warned_at > _QUIET_LOG_SECONDS:
                    self._warned_at = self._failed_at
                    log.warning("Polling until the file watcher can start again: %r", problem)
                await asyncio.sleep(_POLL_SECONDS)
            if listener is self._listener:
                self._armed = set()
                self._changed.set()
            self._doubt_all()

    def _deliver(self, paths: set[str]) -> None:
        for path in paths:
            for follower in self._by_folder.get(os.path.dirname(path), ()):
                follower.notice(path)
            if path in self._by_folder:
                # The folder itself moved or went. Its successor may even reuse the inode.
                self._armed = {folder for folder in self._armed if folder.path != path}
                self._changed.set()
                for follower in self._by_folder[path]:
                    follower.rescan()

    def _doubt(self, folders: set[Folder]) -> None:
        for folder in folders:
            for follower in self._by_folder[folder.path]:
                follower.doubt()

    def _doubt_all(self) -> None:
        for follower, _ in self._followers.values():
            follower.doubt()
