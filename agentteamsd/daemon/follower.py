"""Keeps one watched project rendered. File events are only hints of where to look first."""

import asyncio
import logging
import os
import time
from contextlib import suppress
from functools import partial

from agentteamsd.daemon.interest import Interest, interest_of, layout_of
from agentteamsd.disk.entry import SCRATCH
from agentteamsd.model.finding import Refusal, error
from agentteamsd.service.project import Project
from agentteamsd.service.service import Service
from agentteamsd.service.syncing import Pass, follow, still_holds

_CONFIRM_SECONDS = 0.15  # how long a change that may be half done must last
_VERIFY_SECONDS = 1  # after a pass that trusted the hints
_RESCAN_SECONDS = 60  # in case an event was lost without trace
_RESCAN_SECONDS_A_PROJECT = 2  # so that an idle daemon's cost does not grow with their number
_FIRST_RETRY_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 1
_LONGEST_RETRY_SECONDS = 5
_CRASHED = error(
    "internal", ".", "Following this project failed.", "The daemon's log has the details."
)
log = logging.getLogger(__name__)


class Follower:
    def __init__(self, service: Service, project: Project) -> None:
        self.interest = Interest()
        self._service = service
        self._project = project
        self._changed: set[str] | None = None  # None: anything may have
        self._nudged = asyncio.Event()
        self._doubted = False
        self._looked_at_all = time.monotonic()
        self._unconfirmed: dict[str, float] = {}  # since when
        self._layout: object = None
        project.wake = self.rescan

    def notice(self, path: str) -> None:
        folder, name = os.path.split(path)
        if name.startswith(SCRATCH):
            return
        if folder in self.interest.listed and self._changed is not None:
            self._changed.add(f"{self.interest.listed[folder]}/{name}")
            self._nudged.set()
        elif folder in self.interest.listed or path in self.interest.paths:
            self.rescan()

    def rescan(self) -> None:
        self._changed = None
        self._nudged.set()

    def doubt(self) -> None:
        """An event may have been lost. Checking is cheaper than planning, and is off the queue."""
        self._doubted = True
        self._nudged.set()

    async def run(self) -> None:
        retry = 0.0
        while True:
            hinted = self._changed is not None
            outcome = await self._pass()
            if outcome == Pass():
                retry = 0
                await self._rest(_VERIFY_SECONDS if hinted else self._rescan_seconds())
                continue
            retry = min(2 * retry or _FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
            if outcome.failed:
                await self._back_off(retry)
            elif outcome.unconfirmed:
                await self._nudge_within(_CONFIRM_SECONDS)
            else:
                await self._nudge_within(min(retry, _LONGEST_PAUSE_SECONDS))
            self.rescan()

    async def _pass(self) -> Pass:
        project, now = self._project, time.monotonic()
        changed, self._changed = self._changed, set()
        self._nudged.clear()
        if changed is None:
            self._doubted, self._looked_at_all = False, now
        confirmed = frozenset(
            path for path, since in self._unconfirmed.items() if now - since >= _CONFIRM_SECONDS
        )
        before = self.interest
        try:
            outcome = await project.exclusively(partial(self._as_writer, changed, confirmed))
            project.obstacles = ()
        except Refusal as refusal:  # the project is gone or locked, or its state is unreadable
            outcome, project.obstacles = Pass(failed=True), refusal.findings
        except Exception:
            if project.obstacles != (_CRASHED,):
                log.exception("Following %s failed", project.path)
            outcome, project.obstacles = Pass(failed=True), (_CRASHED,)
        if outcome is None:  # `unwatch` or `eject` ran, maybe in a process of its own
            project.watched = project.stored.watched()
        if outcome is None or self.interest is not before:
            self._service.watching_changed.set()
        outcome = outcome or Pass()
        self._unconfirmed = {path: self._unconfirmed.get(path, now) for path in outcome.unconfirmed}
        return outcome

    def _as_writer(self, changed: set[str] | None, confirmed: frozenset[str]) -> Pass | None:
        project = self._project
        if not project.stored.watched():
            return None
        outcome = follow(project, changed, confirmed)
        snapshot = project.observed.snapshot if project.observed else None
        if (layout := layout_of(snapshot)) != self._layout or changed is None:
            self.interest, self._layout = interest_of(project.path, snapshot), layout
        if not any(folder.path == project.path for folder in self.interest.folders):
            return Pass(failed=True)  # it went in mid-pass, and no event will tell of its return
        return outcome

    async def _rest(self, seconds: float) -> None:
        """Returns once there is something to do."""
        # However steadily the hints come, all is looked at now and then.
        self._doubted |= time.monotonic() - self._looked_at_all > self._rescan_seconds()
        while self._changed == set():
            self._nudged.clear()
            if self._doubted or not await self._nudge_within(seconds):
                seconds = self._rescan_seconds()
                if not await self._still_holds():
                    self.rescan()

    def _rescan_seconds(self) -> float:
        return max(_RESCAN_SECONDS, _RESCAN_SECONDS_A_PROJECT * len(self._service.watched))

    async def _back_off(self, seconds: float) -> None:
        """A commit that is rolled back makes events too, so only a real change cuts this short."""
        deadline = time.monotonic() + seconds
        await asyncio.sleep(_FIRST_RETRY_SECONDS)
        while (left := deadline - time.monotonic()) > 0 and await self._nudge_within(left):
            self._nudged.clear()
            if self._project.obstacles or not await self._still_holds():
                return

    async def _still_holds(self) -> bool:
        project = self._project
        self._doubted, self._looked_at_all = False, time.monotonic()
        with suppress(Exception):  # the pass that follows meets it again, and reports it
            return await asyncio.to_thread(
                lambda: self.interest.is_current() and still_holds(project, project.observed)
            )
        return False

    async def _nudge_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._nudged.wait()
        return self._nudged.is_set()
