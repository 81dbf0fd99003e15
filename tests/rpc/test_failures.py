"""Bad and oversized requests: each gets a clear answer, and the daemon carries on."""

import json
import socket

import pytest
from aiohttp import WSCloseCode
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentteamsd.model import limits
from agentteamsd.model.finding import Reason
from tests.rpc.support import DESCRIBED, request, upgraded, validate
from tests.support import Refused

INVALID_PARAMS = -32602
REFUSALS = {
    # situation: (method, params, code, part of the message)
    "a missing param": ("resolve", {}, INVALID_PARAMS, "`framework`"),
    "a misspelt param": ("sync", {"dryrun": True}, INVALID_PARAMS, "`dryrun`"),
    "a wrong type": ("sync", {"check": "yes"}, INVALID_PARAMS, "$.check"),
    "an unknown framework": ("resolve", {"framework": "x"}, INVALID_PARAMS, "$.framework"),
    "a relative project": ("sync", {"project": "here"}, INVALID_PARAMS, "$.project"),
    "a missing project": ("sync", {"project": "/no/such"}, Reason.BAD_INPUT, "no such folder"),
    "a NUL in a path": ("audit", {"dir": "a\0b"}, Reason.BAD_INPUT, "control characters"),
    "no brief": ("sync", {}, Reason.BAD_BRIEF, "no brief"),
    "events without a WebSocket": ("subscribe", {}, Reason.BAD_INPUT, "stays open"),
    "an agent's method": ("tools.list", {"agent": "orchestrator"}, -32601, "not found"),
}
MALFORMED = {
    "not UTF-8": b'{"method": "\xff"}',
    "half a surrogate pair": b'{"jsonrpc": "2.0", "id": "\\ud800", "method": "status"}',
    "deep nesting": b"[" * 200_000 + b"]" * 200_000,
    "NaN": b'{"jsonrpc": "2.0", "id": NaN, "method": "status"}',
    "a huge number": b'{"jsonrpc": "2.0", "id": 1e999, "method": "status"}',
}


def post(daemon, message):
    return json.loads(daemon.post(json.dumps(message).encode())[1])


@pytest.mark.parametrize("situation", REFUSALS)
def test_a_refusal_names_its_cause(project, situation):
    method, params, code, cause = REFUSALS[situation]
    with pytest.raises(Refused) as refusal:
        project.daemon.call(method, **{"project": str(project.root), **params})
    assert refusal.value.code == code
    assert cause in refusal.value.message
    for finding in refusal.value.findings:
        validate(finding, {"$ref": "#/components/schemas/Finding"})


@pytest.mark.parametrize("situation", MALFORMED)
def test_what_is_not_json_is_a_parse_error(shared_daemon, situation):
    assert json.loads(shared_daemon.post(MALFORMED[situation])[1])["error"]["code"] == -32700


def test_params_go_by_name(project):
    reply = post(project.daemon, request("audit") | {"params": [str(project.root)]})
    assert reply["error"]["code"] == INVALID_PARAMS


AWKWARD_TEXT = st.sampled_from(
    ["", ".", "brief.json", "brief.json/x", ".github", ".github/agents", "a\nb", "é", "x" * 300]
)


def values_of(schema):
    options = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    match options[0]:
        case {"$ref": _}:
            return st.sampled_from(["claude", "cai", "goose", "codex"])
        case {"type": "boolean"}:
            return st.booleans()
        case {"type": "array", "items": items}:
            return st.lists(values_of(items), max_size=2)
        case {"type": "object"}:
            return st.dictionaries(st.sampled_from(["agents", "schema_version"]), st.none())
    return AWKWARD_TEXT


@pytest.mark.parametrize(
    "method", [name for name in DESCRIBED if name not in ("daemon.stop", "launch")]
)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_awkward_params_are_never_an_internal_error(project, method, data):
    if not (project / "brief.json").exists():
        project.team()
    params = {
        param["name"]: data.draw(values_of(param["schema"]), label=param["name"])
        for param in DESCRIBED[method]["params"]
        if param["name"] != "project" and (param["required"] or data.draw(st.booleans()))
    }
    try:
        result = project.call(method, **params)
    except Refused as refusal:
        assert refusal.code in (INVALID_PARAMS, *Reason), refusal
    else:
        validate(result, DESCRIBED[method]["result"]["schema"])


def test_a_batch_runs_in_order_up_to_its_limit(project):
    root = str(project.team().root)
    check, sync = request("sync", project=root, check=True), request("sync", project=root)
    refused = post(project.daemon, [sync] * (limits.BATCH_CALLS + 1))
    assert refused["error"]["code"] == Reason.LIMIT
    assert str(limits.BATCH_CALLS) in refused["error"]["message"]
    padding = [request("daemon.status")] * (limits.BATCH_CALLS - 3)
    replies = post(project.daemon, [check, sync, check, *padding])
    assert len(replies) == limits.BATCH_CALLS
    assert [reply["result"]["ok"] for reply in replies[:3]] == [False, True, True]


async def test_a_request_is_served_up_to_its_limit(project, ws):
    largest = json.dumps(request("daemon.status")).encode().ljust(limits.REQUEST_BYTES)
    assert project.daemon.post(largest)[0] == 200
    status, reply = project.daemon.post(largest + b" ")
    assert (status, json.loads(reply)["error"]["code"]) == (413, Reason.LIMIT)
    await ws.raw.send_bytes(largest)
    assert "result" in await ws.receive()


def test_a_websocket_refuses_an_oversized_message_unread(shared_daemon):
    with upgraded(shared_daemon) as (connection, stream):
        length = (2 * limits.REQUEST_BYTES).to_bytes(8)
        connection.sendall(b"\x81\xff" + length + b"mask")
        assert stream.read(4) == b"\x88\x02" + WSCloseCode.MESSAGE_TOO_BIG.to_bytes(2)


def test_a_client_that_hangs_up_midway_leaves_no_trace(project):
    body = json.dumps(request("sync", project=str(project.team().root))).encode()
    whole = b"POST /rpc HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    log = project.daemon.home / "agentteamsd.log"
    logged = log.read_text()
    for cut in (0, 10, len(whole) - 5, len(whole)):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(project.daemon.socket))
            connection.sendall(whole[:cut])
    assert project.call("sync")["ok"]
    assert log.read_text() == logged
