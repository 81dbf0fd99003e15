"""JSON-RPC 2.0 framing, the same on every transport."""

from __future__ import annotations

import json
import os

from agentteams_client.errors import RpcError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def request(method: str, params: Mapping[str, Any]) -> bytes:
    """One line of JSON. The id is fixed because no transport has two calls in flight."""
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.dumps(message, default=os.fspath).encode()


def result_of(reply: bytes | str) -> Any:
    message = json.loads(reply)
    if error := message.get("error"):
        raise RpcError(error["message"], error["code"], error.get("data"))
    return message["result"]
