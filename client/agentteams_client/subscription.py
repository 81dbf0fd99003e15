"""The daemon's events, read from its WebSocket."""

import asyncio
import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, Self

import aiohttp

from agentteams_client import messages
from agentteams_client.connection import see_log
from agentteams_client.errors import Unreachable
from agentteams_client.rendezvous import SOCKET
from agentteams_client.shapes import Event, Status


class Subscription:
    """A `snapshot`, then every later event as you iterate.

    Iteration blocks, and raises `Unreachable` when the daemon stops or drops a slow reader.
    """

    def __init__(self, home: str, params: Mapping[str, Any]) -> None:
        self._home = home
        self._loop = asyncio.Runner()
        self._opened = contextlib.AsyncExitStack()
        try:
            self.snapshot: Status = self._loop.run(self._subscribe(params))
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Event]:
        while True:
            yield json.loads(self._loop.run(self._receive()))["params"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._loop.run(self._opened.aclose())
        self._loop.close()

    async def _subscribe(self, params: Mapping[str, Any]) -> Any:
        connector = aiohttp.UnixConnector(os.path.join(self._home, SOCKET))
        session = await self._opened.enter_async_context(aiohttp.ClientSession(connector=connector))
        try:
            connecting = session.ws_connect("http://localhost/ws", max_msg_size=0)
            self._socket = await self._opened.enter_async_context(connecting)
            await self._socket.send_str(messages.request("subscribe", params).decode())
        except (aiohttp.ClientError, OSError) as error:
            raise Unreachable(f"Cannot follow events: {error}. {see_log(self._home)}") from None
        return messages.result_of(await self._receive())  # the snapshot comes before any event

    async def _receive(self) -> str:
        message = await self._socket.receive()
        if message.type is not aiohttp.WSMsgType.TEXT:
            raise Unreachable(
                f"The daemon stopped, or this reader fell too far behind. {see_log(self._home)}"
            )
        return str(message.data)
