"""Runs one handler. Whatever goes wrong becomes an error reply, never a traceback."""

import logging
from typing import Any

import msgspec

from agentteamsd.model.finding import Refusal
from agentteamsd.rpc.methods import Handler
from agentteamsd.service.project import storage_refusal
from agentteamsd.service.service import Service

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND = -32700, -32600, -32601
INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
log = logging.getLogger(__name__)


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.message, self.data = code, message, data

    @classmethod
    def of(cls, refusal: Refusal) -> "RpcError":
        return cls(refusal.reason, str(refusal), {"findings": refusal.findings})

    def reply(self, request_id: object = None) -> dict[str, Any]:
        data = {} if self.data is None else {"data": self.data}
        error = {"code": self.code, "message": self.message, **data}
        return {"jsonrpc": "2.0", "error": error, "id": request_id}


async def call(handler: Handler, service: Service, params: object) -> msgspec.Raw:
    """The result, already encoded."""
    try:
        typed = msgspec.convert(params, handler.__annotations__["params"])
    except msgspec.ValidationError as problem:
        raise RpcError(INVALID_PARAMS, f"Invalid params: {problem}", {"findings": []}) from None
    try:
        return msgspec.Raw(msgspec.json.encode(await handler(service, typed)))
    except Refusal as refusal:
        raise RpcError.of(refusal) from None
    except OSError as problem:
        raise RpcError.of(storage_refusal(problem, getattr(typed, "project", "."))) from None
    except Exception:
        log.exception("%s failed", handler.__name__)
        message = "Internal error; the daemon's log has the details."
        raise RpcError(INTERNAL_ERROR, message) from None
