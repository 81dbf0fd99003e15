"""File events from a fixed set of folders."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Any

from watchfiles import awatch

_TICK_SECONDS = 0.012  # watchfiles polls its queue: this trades a save's latency against idle CPU
_BURST_MS = 100
_LAST_TICKS = 3
# The kernel drops events without a word when its queue is full, which takes a flood or a stall.
_FLOOD = 1_000
_STALL_SECONDS = 0.25

Deliver = Callable[[set[str]], None]


class Listener:
    def __init__(self, deliver: Deliver, may_have_missed: Callable[[], None]) -> None:
        self.started = asyncio.Event()  # or it has failed to
        self._ended = asyncio.Event()
        self._deliver = deliver
        self._may_have_missed = may_have_missed
        self._loop = asyncio.get_running_loop()
        self._rested = False
        self._last_tick: float | None = None
        self._ticks_left: int | None = None
        self._task: asyncio.Task[None] | None = None

    async def run(self, folders: Iterable[str]) -> None:
        """Raises at the inotify limit, and on an event for a name that is not UTF-8."""
        self._task = asyncio.current_task()
        pacer: Any = self
        try:
            async for changes in awatch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=0,
                debounce=_BURST_MS,
                rust_timeout=0,
                stop_event=pacer,
                ignore_permission_denied=False,
            ):
                self._deliver({path for _, path in changes})
                if len(changes) > _FLOOD:
                    self._may_have_missed()
        finally:
            self.started.set()
            self._ended.set()

    async def finish(self) -> None:
        """Stops, once the events so far have been delivered."""
        self._ticks_left = _LAST_TICKS
        await self._ended.wait()

    # What watchfiles asks of a `stop_event`.

    def set(self) -> None:
        self._ticks_left = 0

    def is_set(self) -> bool:
        """Called in the watching thread before each look at the queue, so it can set the pace.

        watchfiles hands events over once two looks in a row agree. Its own `step` would sleep
        before both; sleeping before every other one delivers a whole tick sooner at no more cost.
        """
        self._rested = not self._rested
        if self._rested:
            self._tick()
        # A cancelled task waits for this thread (anyio sees to that), so the thread must notice.
        return self._ticks_left == 0 or bool(self._task and self._task.cancelling())

    def _tick(self) -> None:
        now = time.monotonic()
        if self._last_tick is None:
            self._loop.call_soon_threadsafe(self.started.set)
        elif now - self._last_tick > _STALL_SECONDS:
            self._loop.call_soon_threadsafe(self._may_have_missed)
        self._last_tick = now
        time.sleep(_TICK_SECONDS)
        if self._ticks_left:
            self._ticks_left -= 1
