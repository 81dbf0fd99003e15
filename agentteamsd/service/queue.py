"""The single-writer queue. Each project has its own, so one slow disk stalls no other project."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from agentteamsd.model import limits
from agentteamsd.model.finding import Reason, Refusal, error

T = TypeVar("T")


class WriterQueue:
    def __init__(self, project: str) -> None:
        self._project = project
        self._turn = asyncio.Lock()  # first come, first served
        self._jobs: set[asyncio.Task[Any]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    async def run(self, job: Callable[[], T]) -> T:
        """Runs `job` in a thread, after those before it. A caller that leaves does not stop it."""
        if len(self._jobs) >= limits.QUEUE_DEPTH:
            message = f"{limits.QUEUE_DEPTH} writes to this project are already waiting."
            fix = "Send the next one when an earlier one has answered."
            raise Refusal(Reason.LIMIT, error("queue-full", self._project, message, fix))
        task = asyncio.create_task(self._in_turn(job))
        self._jobs.add(task)
        task.add_done_callback(self._jobs.discard)
        return await asyncio.shield(task)

    async def drain(self) -> None:
        if self._jobs:
            await asyncio.wait(self._jobs)  # unlike `gather`, it cancels no job if it is cancelled

    async def _in_turn(self, job: Callable[[], T]) -> T:
        async with self._turn:
            return await asyncio.to_thread(job)
