"""The one file watcher that all projects share."""

import asyncio
import logging
import os
from collections import defaultdict

from watchfiles import awatch

from agentteamsd.daemon.follower import Follower
from agentteamsd.service.service import Service

_STEP_MS = 10  # watchfiles polls its queue: this trades a save's latency against idle CPU
_BURST_MS = 100
_QUIET_MS = 500
_FLOOD = 1_000  # the kernel drops events silently when its queue is full
_POLL_SECONDS = 1
log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._changed = service.watching_changed
        self._followers: dict[str, tuple[Follower, asyncio.Task[None]]] = {}
        self._by_folder: dict[str, list[Follower]] = {}
        self._armed: set[tuple[str, int]] = set()  # what the newest generation is known to watch
        self._generation = 0
        self._failure = ""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                self._changed.clear()
                self._match_followers(group)
                wanted = self._index_folders()
                if wanted != self._armed and not await self._arm(wanted, group):
                    await self._poll()
                else:
                    await self._changed.wait()

    def _match_followers(self, group: asyncio.TaskGroup) -> None:
        watched = {project.path: project for project in self._service.watched}
        for path in self._followers.keys() - watched.keys():
            self._followers.pop(path)[1].cancel()
        for path in watched.keys() - self._followers.keys():
            follower = Follower(watched[path], self._changed.set)
            self._followers[path] = follower, group.create_task(follower.run())

    def _index_folders(self) -> set[tuple[str, int]]:
        wanted, by_folder = set(), defaultdict(list)
        for follower, _ in self._followers.values():
            wanted |= follower.interest.folders
            for folder, _ in follower.interest.folders:
                by_folder[folder].append(follower)
        self._by_folder = dict(by_folder)
        return wanted

    async def _arm(self, wanted: set[tuple[str, int]], group: asyncio.TaskGroup) -> bool:
        """watchfiles cannot change its set, so a new generation starts beside the old one."""
        new, started = wanted - self._armed, asyncio.Event()
        self._armed = set(wanted)
        generation = self._generation + 1
        if folders := [folder for folder, _ in wanted if os.path.isdir(folder)]:
            group.create_task(self._watch(folders, generation, started))
            await started.wait()
        self._generation = generation
        for folder, _ in new:  # it may have changed before it was watched
            for follower in self._by_folder[folder]:
                follower.rescan()
        return not (wanted and self._failure and not self._armed)

    async def _watch(self, folders: list[str], generation: int, started: asyncio.Event) -> None:
        try:
            async for changes in awatch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=_STEP_MS,
                debounce=_BURST_MS,
                rust_timeout=_QUIET_MS,
                yield_on_timeout=True,
            ):
                started.set()
                self._failure = ""
                self._deliver({path for _, path in changes})
                if generation < self._generation:
                    return
        except Exception as problem:  # the inotify limit, or a file name that is not UTF-8
            if repr(problem) != self._failure:
                log.warning("Polling until the file watcher can start again: %r", problem)
            self._failure, self._armed = repr(problem), set()
            self._changed.set()
        finally:
            started.set()

    def _deliver(self, paths: set[str]) -> None:
        if len(paths) > _FLOOD:
            self._rescan_all()
        for path in paths:
            for follower in self._by_folder.get(os.path.dirname(path), ()):
                follower.notice(path)
            if path in self._by_folder:
                # The folder itself moved or went. Its successor may even reuse the inode.
                self._armed = {(folder, inode) for folder, inode in self._armed if folder != path}
                self._changed.set()
                for follower in self._by_folder[path]:
                    follower.rescan()

    async def _poll(self) -> None:
        await asyncio.sleep(_POLL_SECONDS)
        self._rescan_all()

    def _rescan_all(self) -> None:
        for follower, _ in self._followers.values():
            follower.rescan()
