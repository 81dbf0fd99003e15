"""Section 7 of the JSON-RPC 2.0 specification, on both transports of the real application."""

import json
import tempfile
from pathlib import Path

import msgspec
import pytest
from aiohttp import web

from agentteamsd.rpc.http import Activity, application
from agentteamsd.service.service import Service
from tests.rpc.support import connect, request, session_on


def call(method, params=None, **id):
    return {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {}), **id}


def result(value, id):
    return {"jsonrpc": "2.0", "result": value, "id": id}


def error(code, message, id=None):
    return {"jsonrpc": "2.0", "error": {"code": code, "message": message}, "id": id}


UNPARSED, INVALID = error(-32700, "Parse error"), error(-32600, "Invalid Request")
EXAMPLES = {
    "by position": (call("subtract", [42, 23], id=1), result(19, 1)),
    "by position, swapped": (call("subtract", [23, 42], id=2), result(-19, 2)),
    "by name": (call("subtract", {"subtrahend": 23, "minuend": 42}, id=3), result(19, 3)),
    "by name, swapped": (call("subtract", {"minuend": 42, "subtrahend": 23}, id=4), result(19, 4)),
    "notification": (call("update", [1, 2, 3, 4, 5]), None),
    "notification of no method": (call("foobar"), None),
    "no such method": (call("foobar", id="1"), error(-32601, "Method not found", "1")),
    "invalid JSON": ('{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]', UNPARSED),
    "invalid request": (call(1, "bar"), INVALID),
    "batch, invalid JSON": (
        '[{"jsonrpc": "2.0", "method": "sum", "params": [1,2,4], "id": "1"},'
        '{"jsonrpc": "2.0", "method"]',
        UNPARSED,
    ),
    "empty batch": ([], INVALID),
    "batch of one invalid": ([1], [INVALID]),
    "batch of three invalid": ([1, 2, 3], [INVALID] * 3),
    "mixed batch": (
        [
            call("sum", [1, 2, 4], id="1"),
            call("notify_hello", [7]),
            call("subtract", [42, 23], id="2"),
            {"foo": "boo"},
            call("foo.get", {"name": "myself"}, id="5"),
            call("get_data", id="9"),
        ],
        [
            result(7, "1"),
            result(19, "2"),
            INVALID,
            error(-32601, "Method not found", "5"),
            result(["hello", 5], "9"),
        ],
    ),
    "batch of notifications": ([call("notify_sum", [1, 2, 4]), call("notify_hello", [7])], None),
}
# What its other sections require.
RULES = {
    "a null id is no notification": (call("sum", [1], id=None), result(1, None)),
    "id zero": (call("sum", [1], id=0), result(1, 0)),
    "an id cannot be true": (call("sum", [1], id=True), INVALID),
    "an invalid request keeps its id": ({"method": "sum", "id": 7}, INVALID | {"id": 7}),
    "a failing notification": (call("crash"), None),
    "an empty body": ("", UNPARSED),
}
CASES = EXAMPLES | RULES


class Operands(msgspec.Struct):
    minuend: int
    subtrahend: int


async def subtract(service, params: tuple[int, int] | Operands):
    minuend, subtrahend = params if isinstance(params, tuple) else msgspec.structs.astuple(params)
    return minuend - subtrahend


async def add(service, params: list[int]):
    return sum(params)


async def get_data(service, params: dict):
    return ["hello", 5]


async def crash(service, params: dict):
    raise RuntimeError("a secret")


async def unencodable(service, params: dict):
    return object()


METHODS = {
    "subtract": subtract,
    "get_data": get_data,
    "crash": crash,
    "unencodable": unencodable,
    **dict.fromkeys(["sum", "update", "notify_hello", "notify_sum"], add),
}


@pytest.fixture
async def socket():
    with tempfile.TemporaryDirectory(prefix="rpc-") as home:
        service = Service(Path(home), resident=True)
        runner = web.AppRunner(application(service, METHODS, Activity(), websocket=True))
        await runner.setup()
        await web.UnixSite(runner, f"{home}/socket").start()
        yield f"{home}/socket"
        await runner.cleanup()


def text_of(message):
    return message if isinstance(message, str) else json.dumps(message)


@pytest.mark.parametrize("case", CASES)
async def test_over_http(socket, case):
    sent, expected = CASES[case]
    async with session_on(socket) as session, session.post("/rpc", data=text_of(sent)) as response:
        assert response.status == (200 if expected else 204)
        assert await response.json(content_type=None) == expected


@pytest.mark.parametrize("case", CASES)
async def test_over_the_websocket(socket, case):
    sent, expected = CASES[case]
    async with connect(socket) as ws:
        await ws.raw.send_str(text_of(sent))
        if expected:
            assert await ws.receive() == expected
        await ws.raw.send_json(request("get_data", "last"))
        assert (await ws.receive())["id"] == "last"


@pytest.mark.parametrize("method", ["crash", "unencodable"])
async def test_a_fault_of_ours_is_logged_and_not_told(socket, method, caplog):
    async with connect(socket) as ws:
        await ws.raw.send_json([request(method), request("get_data", 2)])
        failed, served = await ws.receive()
    assert failed == error(-32603, "Internal error; the daemon's log has the details.", 1)
    assert served == result(["hello", 5], 2)
    assert "Traceback" in caplog.text
