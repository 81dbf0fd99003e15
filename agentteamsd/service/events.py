"""Numbered events, and the subscribers that follow them."""

import asyncio
import os
from collections import Counter
from typing import Any, Literal, NotRequired, TypedDict

from agentteamsd.model import limits
from agentteamsd.model.agent import Framework
from agentteamsd.model.finding import Finding
from agentteamsd.model.results import Event, EventKind, Held


class ChangedFiles(TypedDict):
    written: list[str]
    removed: list[str]


class RenderedData(TypedDict):
    """The watcher or a request changed targets' files. `undo` and `eject` send no event."""

    teams: dict[Framework, ChangedFiles]


class FindingsData(TypedDict):
    """A watched project's errors changed. These are all of them."""

    findings: list[Finding]


class HeldData(TypedDict):
    """What waits for approval in a watched project changed."""

    held: Held | None


class ConflictData(TypedDict):
    """A watched project's files in conflict changed. These are all of them."""

    conflicts: list[str]


class StagedData(TypedDict):
    """A proposal was staged, applied, rejected or voided."""

    sid: str
    status: Literal["staged", "applied", "rejected", "void"]
    agent: str
    path: str


class ProgressData(TypedDict):
    """A request that may write has reached a stage. A sync names no framework."""

    stage: Literal["planning", "writing"]
    framework: NotRequired[Framework]


EVENT_DATA: dict[EventKind, type] = {
    "rendered": RenderedData,
    "findings": FindingsData,
    "held": HeldData,
    "conflict": ConflictData,
    "staged": StagedData,
    "progress": ProgressData,
}


class Subscription:
    def __init__(self) -> None:
        self.projects: set[str | None] = set()  # None stands for every project
        self.backlog: asyncio.Queue[Event] = asyncio.Queue(limits.SUBSCRIBER_BACKLOG)
        self.overrun = asyncio.Event()


class Events:
    def __init__(self) -> None:
        self.instance = os.urandom(8).hex()
        self.subscriptions: set[Subscription] = set()
        self.sequences: Counter[str] = Counter()
        self._loop = asyncio.get_running_loop()

    def publish(self, project: str, kind: EventKind, data: dict[str, Any]) -> None:
        """Safe from any thread, and never waits for a subscriber."""
        self._loop.call_soon_threadsafe(self._deliver, project, kind, data)

    def _deliver(self, project: str, kind: EventKind, data: dict[str, Any]) -> None:
        self.sequences[project] += 1
        event = Event(self.instance, project, self.sequences[project], kind, data)
        for subscription in list(self.subscriptions):
            if subscription.projects & {None, project}:
                try:
                    subscription.backlog.put_nowait(event)
                except asyncio.QueueFull:
                    self.subscriptions.discard(subscription)
                    subscription.overrun.set()
