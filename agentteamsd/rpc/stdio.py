"""`--stdio`: the same methods for one client, a request and a reply a line.

It serves `--no-daemon`, where start-up is most of the cost, so it loads no server library.
"""

import sys
from typing import Any

import msgspec

from agentteamsd.rpc.calls import METHOD_NOT_FOUND, PARSE_ERROR, RpcError, call
from agentteamsd.rpc.methods import METHODS
from agentteamsd.service.service import Service


class _Request(msgspec.Struct):
    method: str
    params: Any = None
    id: Any = None


async def serve_stdio(service: Service) -> None:
    for line in sys.stdin.buffer:  # blocks the loop, which has nothing else to do meanwhile
        sys.stdout.buffer.write(msgspec.json.encode(await _reply(service, line)) + b"\n")
        sys.stdout.buffer.flush()


async def _reply(service: Service, line: bytes) -> dict[str, Any]:
    try:
        request = msgspec.json.decode(line, type=_Request)
    except (ValueError, RecursionError):
        return RpcError(PARSE_ERROR, "Parse error").reply()
    try:
        if (handler := METHODS.get(request.method)) is None:
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        result = await call(handler, service, request.params or {})
    except RpcError as failure:
        return failure.reply(request.id)
    return {"jsonrpc": "2.0", "result": result, "id": request.id}
