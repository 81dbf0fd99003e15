"""The HTTP side of a Unix socket: `POST /rpc`, and for the operator a WebSocket at `/ws`."""

import os
import socket
import struct
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from aiohttp import web

from agentteams_client.rendezvous import VERSION, VERSION_HEADER
from agentteamsd.model import limits
from agentteamsd.rpc.dispatch import Dispatcher, over_limit
from agentteamsd.rpc.methods import Methods
from agentteamsd.rpc.websocket import serve_websocket
from agentteamsd.service.service import Service

Route = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Activity:
    def __init__(self) -> None:
        self._open = 0
        self._last = time.monotonic()

    def __enter__(self) -> None:
        self._open += 1

    def __exit__(self, *_: object) -> None:
        self._open -= 1
        self._last = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._open else time.monotonic() - self._last


def application(
    service: Service, methods: Methods, activity: Activity, *, websocket: bool
) -> web.Application:
    dispatcher = Dispatcher(service, methods)

    def guarded(route: Route) -> Route:
        async def handle(request: web.Request) -> web.StreamResponse:
            if not _from_our_user(request):
                return web.Response(status=403, text="This daemon serves only its own user.\n")
            if request.headers.get(VERSION_HEADER, VERSION) != VERSION:
                return web.Response(status=409, text=f"This daemon is version {VERSION}.\n")
            with activity:
                return await route(request)

        return handle

    async def post(request: web.Request) -> web.StreamResponse:
        try:
            reply = await dispatcher.answer(await request.read())
        except web.HTTPRequestEntityTooLarge:
            message = f"A request holds at most {limits.REQUEST_BYTES // limits.MIB} MiB."
            return _json(msgspec.json.encode(over_limit(message)), status=413)
        return _json(reply) if reply else web.Response(status=204)

    app = web.Application(client_max_size=limits.REQUEST_BYTES)
    app.router.add_post("/rpc", guarded(post))
    if websocket:
        serve = partial(serve_websocket, service=service, methods=methods)
        app.router.add_get("/ws", guarded(serve))
    return app


def _json(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")


def _from_our_user(request: web.Request) -> bool:
    if sys.platform != "linux":
        return True  # the folder's mode is the only check there
    connection = request.get_extra_info("socket")
    credentials = connection and connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(credentials) and struct.unpack("iII", credentials)[1] == os.geteuid()
