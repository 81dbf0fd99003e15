"""JSON-RPC 2.0 framing, the same on every transport."""

from __future__ import annotations

import json
import os

from agentteams_client.errors import INVALID_PARAMS, ClientError, RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def request(method: str, params: Mapping[str, Any]) -> bytes:
    """One line of JSON. The id is fixed because no transport has two calls in flight."""
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    try:
        return json.dumps(message, default=os.fspath, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        shown = error.object[: error.end].rpartition('"')[2][-80:]
        cause = f"A path or text is not UTF-8, at the end of {shown!a}. Rename or re-encode it."
        raise ClientError(cause, INVALID_PARAMS) from None


def result_of(reply: bytes | str) -> Any:
    message = json.loads(reply)
    if error := message.get("error"):
        raise RpcError(error["message"], error["code"], error.get("data"))
    return message["result"]
