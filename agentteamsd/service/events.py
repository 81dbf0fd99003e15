"""Numbered events, and the subscribers that follow them."""

import asyncio
import os
from collections import Counter
from typing import Any

from agentteamsd.model import limits
from agentteamsd.model.results import Event, EventKind


class Subscription:
    def __init__(self, project: str | None) -> None:
        self.project = project  # None: every project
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
            if subscription.project in (None, project):
                try:
                    subscription.backlog.put_nowait(event)
                except asyncio.QueueFull:
                    self.subscriptions.discard(subscription)
                    subscription.overrun.set()
