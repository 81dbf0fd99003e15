"""One WebSocket: the same methods, several at a time, and events pushed after `subscribe`."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web
from msgspec.structs import replace

from agentteamsd.model import limits, requests
from agentteamsd.model.results import Status
from agentteamsd.rpc.dispatch import Dispatcher
from agentteamsd.rpc.methods import Methods
from agentteamsd.service import watching
from agentteamsd.service.events import Subscription
from agentteamsd.service.service import Service

_CALLS_IN_FLIGHT = 16
_LAST_REPLY_SECONDS = 3
_CLOSE_SECONDS = 1


async def serve_websocket(
    request: web.Request, service: Service, methods: Methods
) -> web.WebSocketResponse:
    # aiohttp refuses a message that reaches this size, where for a POST it must exceed it.
    socket = web.WebSocketResponse(max_msg_size=limits.REQUEST_BYTES + 1, compress=False)
    await socket.prepare(request)
    await _Connection(request, socket, service, methods).serve()
    return socket


class _Connection:
    def __init__(
        self,
        request: web.Request,
        socket: web.WebSocketResponse,
        service: Service,
        methods: Methods,
    ) -> None:
        self._request, self._socket, self._service = request, socket, service
        self._methods = methods
        self._slots = asyncio.Semaphore(_CALLS_IN_FLIGHT)
        self._tasks: set[asyncio.Task[None]] = set()
        self._subscription = Subscription()
        self._snapshots_due: set[asyncio.Event] = set()

    async def serve(self) -> None:
        self._spawn(self._close_when_stopping())
        self._spawn(self._close_when_overrun())
        self._spawn(self._push())
        self._service.events.subscriptions.add(self._subscription)
        try:
            async for message in self._socket:
                if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    await self._slots.acquire()
                    self._spawn(self._answer(message.data))
        finally:
            self._service.events.subscriptions.discard(self._subscription)
            for task in self._tasks:
                task.cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, body: str | bytes) -> None:
        answered = asyncio.Event()

        async def subscribe(service: Service, params: requests.AnyProject) -> Status:
            self._snapshots_due.add(answered)
            return await self._subscribe(params)

        dispatcher = Dispatcher(self._service, {**self._methods, "subscribe": subscribe})
        try:
            if reply := await dispatcher.answer(body):
                await self._send(reply)
        finally:
            self._snapshots_due.discard(answered)
            answered.set()
            self._slots.release()

    async def _subscribe(self, params: requests.AnyProject) -> Status:
        service = self._service
        root = params.project and service.project(params.project, may_be_gone=True).path
        # Events are collected from before the snapshot is taken, so none can fall in between.
        self._subscription.projects.add(root)
        missed = service.events.sequences.copy()
        status = await watching.status(service, params)
        projects = [replace(each, sequence=missed[each.project]) for each in status.projects]
        return replace(status, projects=projects)

    async def _push(self) -> None:
        while not self._socket.closed:
            event = await self._subscription.backlog.get()
            for answered in list(self._snapshots_due):  # a snapshot comes before its events
                await answered.wait()
            notification = {"jsonrpc": "2.0", "method": "event", "params": event}
            await self._send(msgspec.json.encode(notification))

    async def _send(self, message: bytes) -> None:
        with suppress(ConnectionError):
            await self._socket.send_frame(message, WSMsgType.TEXT)

    async def _close_when_stopping(self) -> None:
        await self._service.stopping.wait()
        with suppress(TimeoutError):  # calls under way get their replies, `daemon.stop` among them
            async with asyncio.timeout(_LAST_REPLY_SECONDS):
                for _ in range(_CALLS_IN_FLIGHT):
                    await self._slots.acquire()
        await self._close(WSCloseCode.GOING_AWAY, "stopping")

    async def _close_when_overrun(self) -> None:
        await self._subscription.overrun.wait()
        await self._close(WSCloseCode.TRY_AGAIN_LATER, "too slow")

    async def _close(self, code: int, why: str) -> None:
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._socket.close(code=code, message=why.encode())
        except TimeoutError:  # a peer that reads nothing will not read that either
            if self._request.transport:
                self._request.transport.abort()
