"""Keeps one watched project rendered. File events are only hints of where to look first."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from agentteamsd.daemon.interest import Interest, interest_of
from agentteamsd.disk.entry import SCRATCH
from agentteamsd.model.finding import Refusal
from agentteamsd.service.project import Project
from agentteamsd.service.syncing import Pass, follow, still_holds

_CONFIRM_SECONDS = 0.15  # how long a deletion must last
_VERIFY_SECONDS = 1  # after a pass that trusted the hints
_RESCAN_SECONDS = 60  # in case an event was lost without trace
_LONGEST_RETRY_SECONDS = 2
log = logging.getLogger(__name__)


class Follower:
    def __init__(self, project: Project, interest_changed: Callable[[], None]) -> None:
        self.project = project
        self.interest = Interest()
        self._interest_changed = interest_changed
        self._changed: set[str] | None = None  # None: anything may have
        self._nudged = asyncio.Event()
        self._layout: object = None
        project.wake = self.rescan

    def rescan(self) -> None:
        self._changed = None
        self._nudged.set()

    def notice(self, path: str) -> None:
        folder, name = os.path.split(path)
        if name.startswith(SCRATCH):
            return
        if folder in self.interest.listed and self._changed is not None:
            self._changed.add(f"{self.interest.listed[folder]}/{name}")
            self._nudged.set()
        elif folder in self.interest.listed or path in self.interest.paths:
            self.rescan()

    async def run(self) -> None:
        confirmed, retry = frozenset[str](), 0.0
        while True:
            changed, self._changed = self._changed, set()
            self._nudged.clear()
            outcome = await self._pass(changed, confirmed)
            confirmed = outcome.unconfirmed
            if confirmed:
                await asyncio.sleep(_CONFIRM_SECONDS)
                self.rescan()
            elif outcome.git_is_busy or outcome.failed:
                retry = min(2 * retry or 0.02, _LONGEST_RETRY_SECONDS)
                await self._nudge_within(retry)
                self.rescan()
            else:
                retry = 0
                await self._rest(_RESCAN_SECONDS if changed is None else _VERIFY_SECONDS)

    async def _pass(self, changed: set[str] | None, confirmed: frozenset[str]) -> Pass:
        project = self.project
        try:
            outcome = await project.exclusively(partial(follow, project, changed, confirmed))
        except Refusal:  # the project is gone, locked or unreadable; `status` says which
            outcome = Pass(failed=True)
        except Exception:
            log.exception("Following %s failed", project.path)
            await asyncio.sleep(_LONGEST_RETRY_SECONDS)
            outcome = Pass(failed=True)
        self._update_interest(surely=changed is None)
        return outcome

    def _update_interest(self, *, surely: bool) -> None:
        observed = self.project.observed
        snapshot = observed.snapshot if observed else None
        layout = snapshot and (
            set(snapshot.files),
            [(each.folders, each.links) if each else None for each in snapshot.listings.values()],
        )
        if surely or layout != self._layout:
            with suppress(OSError):  # a folder has just gone, and its event brings another pass
                before, self.interest = self.interest, interest_of(self.project.path, snapshot)
                self._layout = layout
                if self.interest.folders != before.folders:
                    self._interest_changed()

    async def _rest(self, seconds: float) -> None:
        """Returns once there may be something to do."""
        while not await self._nudge_within(seconds):
            seconds = _RESCAN_SECONDS
            try:
                if await asyncio.to_thread(still_holds, self.project, self.project.observed):
                    continue
            except (Refusal, OSError):
                pass
            self.rescan()

    async def _nudge_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._nudged.wait()
        return self._nudged.is_set()
