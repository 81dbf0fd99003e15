"""JSON-RPC 2.0 on jsonrpcserver, with batches handled as the specification's examples require."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from jsonrpcserver import Error, Success, async_dispatch_to_serializable

from agentteamsd.model import limits
from agentteamsd.model.finding import Reason, Refusal, error
from agentteamsd.rpc.calls import INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, RpcError, call
from agentteamsd.rpc.methods import Handler, Methods
from agentteamsd.service.service import Service

Reply = dict[str, Any]


def over_limit(message: str) -> Reply:
    finding = error("too-large", "", message, "Send less at once.")
    return RpcError.of(Refusal(Reason.LIMIT, finding)).reply()


class Dispatcher:
    def __init__(self, service: Service, methods: Methods) -> None:
        self._service, self._methods = service, methods

    async def answer(self, body: bytes | str) -> bytes | None:
        """None where the request holds only notifications."""
        reply: Reply | list[Reply] | None
        try:
            message = msgspec.json.decode(body)
        except (ValueError, RecursionError):
            return msgspec.json.encode(RpcError(PARSE_ERROR, "Parse error").reply())
        if not (message and isinstance(message, list)):
            reply = await self._one(message)
        elif len(message) > limits.BATCH_CALLS:
            reply = over_limit(f"A batch holds at most {limits.BATCH_CALLS} calls.")
        else:
            # jsonrpcserver would run these all at once, and refuse them all for one bad member.
            reply = [each for member in message if (each := await self._one(member))]
        return msgspec.json.encode(reply) if reply else None

    async def _one(self, message: Any) -> Reply | None:
        if not _is_request(message):
            return RpcError(INVALID_REQUEST, "Invalid Request").reply(_id_of(message))
        handler = self._methods.get(message["method"])
        known = {message["method"]: _adapted(self._service, handler)} if handler else {}
        # As the only argument, so that no name among the params can clash with the adapter's own.
        request = {**message, "params": [message.get("params") or {}]}
        reply: Any = await async_dispatch_to_serializable(
            request, known, deserializer=_as_it_is, validator=_as_it_is
        )
        if reply and reply.get("error", {}).get("code") == METHOD_NOT_FOUND:
            del reply["error"]["data"]
        return reply or None


def _is_request(message: object) -> bool:
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and isinstance(message.get("method"), str)
        and isinstance(message.get("params"), dict | list | None)
        and message.get("id") is _id_of(message)
    )


def _id_of(message: object) -> object:
    """Told even for an invalid request, whose sender would otherwise wait for ever."""
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (str, int, float) else None


def _as_it_is(message: Any) -> Any:
    return message


def _adapted(service: Service, handler: Handler) -> Callable[..., Awaitable[Any]]:
    async def method(params: object) -> Any:
        try:
            return Success(await call(handler, service, params))
        except RpcError as failure:
            return Error(failure.code, failure.message, *filter(None, [failure.data]))

    return method
