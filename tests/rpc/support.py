"""A WebSocket client that holds every result and event to the daemon's own description of it."""

import asyncio
import itertools
import socket
from contextlib import asynccontextmanager, contextmanager

import aiohttp
from jsonschema import Draft202012Validator

from agentteamsd.rpc.methods import METHODS
from agentteamsd.rpc.openrpc import describe
from tests.support import Refused

DOCUMENT = describe(METHODS)
DESCRIBED = {method["name"]: method for method in DOCUMENT["methods"]}
TIMEOUT = 30
# An object may hold only what its description lists.
_CLOSED = {
    name: schema | {"additionalProperties": False} if "properties" in schema else schema
    for name, schema in DOCUMENT["components"]["schemas"].items()
}


def validate(value, schema):
    Draft202012Validator({**schema, "components": {"schemas": _CLOSED}}).validate(value)


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


class Socket:
    def __init__(self, websocket):
        self.raw = websocket
        self.events = []
        self._ids = itertools.count(1)

    async def receive(self):
        message = await self.raw.receive_json(timeout=TIMEOUT)
        if isinstance(message, dict) and message.get("method") == "event":
            validate(message["params"], DOCUMENT["x-notifications"][0]["params"])
            self.events.append(message["params"])
        return message

    async def call(self, method, **params):
        sent = request(method, next(self._ids), **params)
        await self.raw.send_json(sent)
        while (reply := await self.receive()).get("id") != sent["id"]:
            pass
        if "error" in reply:
            raise Refused(reply["error"])
        validate(reply["result"], DESCRIBED[method]["result"]["schema"])
        return reply["result"]

    async def event(self, kind):
        """The data of the next event of this kind."""
        while (event := (await self.receive())["params"])["kind"] != kind:
            pass
        return event["data"]

    async def close_code(self):
        async with asyncio.timeout(TIMEOUT):
            async for _ in self.raw:
                pass
        return self.raw.close_code


def session_on(path):
    return aiohttp.ClientSession("http://localhost", connector=aiohttp.UnixConnector(str(path)))


@asynccontextmanager
async def connect(path):
    async with session_on(path) as session, session.ws_connect("/ws") as websocket:
        yield Socket(websocket)


@contextmanager
def upgraded(daemon):
    """A bare WebSocket, for a client that no library would be."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
        connection.settimeout(TIMEOUT)
        connection.connect(str(daemon.socket))
        connection.sendall(
            b"GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
            b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s==\r\n\r\n" % (b"A" * 22)
        )
        while stream.readline().strip():
            pass
        yield connection, stream
