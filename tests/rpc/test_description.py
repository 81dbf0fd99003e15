"""`rpc.discover`, the brief's schema and docs/rpc.md all say what the daemon really does."""

import json
import re
import subprocess
import sys
from contextlib import nullcontext

import msgspec
import pytest
from jsonschema import Draft7Validator, Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

from agentteamsd.model import limits
from agentteamsd.model.brief import Brief
from agentteamsd.model.finding import Reason
from tests.client.support import program
from tests.rpc import reference
from tests.rpc.support import DESCRIBED, DOCUMENT, connect
from tests.runner.seats import change
from tests.runner.team import BRIEF, Team
from tests.support import Project

STALE = "Run `python -m tests.rpc.reference`."
META_SCHEMAS = ["@open-rpc/meta-schema@1.14.9", "@json-schema-tools/meta-schema@1.8.3"]
PRINT_THEM = """console.log(JSON.stringify([
  require("@open-rpc/meta-schema").openrpcDocument,
  require("@json-schema-tools/meta-schema/schema.json"),
]))"""
SYNC = {"source": "agents", "targets": ["claude"]}
BRIEFS = {
    "empty": ({}, True),
    "keys of another program": ({"project_goal": "A shop", "$schema": "brief.schema.json"}, True),
    "grants": (BRIEF, True),
    "overrides": ({"sync": SYNC | {"overrides": {"claude": {"*": {"model": "opus"}}}}}, True),
    "overrides for no host": ({"sync": SYNC | {"overrides": {"cloud": {}}}}, False),
    "no targets": ({"sync": {"source": "agents"}}, False),
    "an unknown target": ({"sync": SYNC | {"targets": ["cloud"]}}, False),
    "a misspelt key of sync": ({"sync": SYNC | {"instruction": False}}, False),
    "a misspelt policy": ({"write_policy": "Orchestrator-Only"}, False),
    "an empty grant": ({"mcp_grants": {"coder": {"tools": []}}}, False),
}


@pytest.mark.hosts
def test_the_document_is_valid_openrpc(shared_daemon, tmp_path):
    install = [program("npm"), "install", "--prefix", tmp_path, "--ignore-scripts", "--no-audit"]
    subprocess.run([*install, *META_SCHEMAS], check=True)
    printed = subprocess.check_output([program("node"), "-e", PRINT_THEM], cwd=tmp_path)
    openrpc, json_schema = json.loads(printed)
    resource, address = DRAFT7.create_resource(json_schema), json_schema["$id"]
    registry = Registry().with_resources([(address, resource), (address.rstrip("/"), resource)])
    validator = Draft7Validator(openrpc, registry=registry)

    document = shared_daemon.call("rpc.discover")
    validator.validate(document)
    document["methods"][0]["params"][0]["schema"]["type"] = "text"
    assert not validator.is_valid(document)


def test_every_reference_resolves_and_every_refusal_is_listed(shared_daemon):
    document = shared_daemon.call("rpc.discover")
    assert document == json.loads(json.dumps(DOCUMENT))
    components = document["components"]
    for section, name in re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(document)):
        assert name in components[section]
    assert [error["code"] for error in components["errors"].values()] == list(Reason)


async def test_every_method_answers_as_described(daemon, project, tmp_path):
    """`Socket` validates each result and event; this gives each something to hold."""
    called = set()
    team, plain = Team(project), Project(tmp_path / "plain", daemon).team()
    async with connect(daemon.socket) as ws:

        async def call(method, at=project, **params):
            called.add(method)
            return await ws.call(method, **({"project": str(at.root)} if at else {}), **params)

        for method in ("init", "watch", "status", "audit", "preflight", "subscribe"):
            await call(method)
        await call("resolve", framework="claude")
        await call("preview", path=".github/agents/a.agent.md", text="---\ntools: [raed]\n---\n")
        await call("launch", host="claude", program=sys.executable)

        async with team.seat("orchestrator") as orchestrator, team.seat("coder") as coder:
            nonce = await orchestrator.nonce("coder")
            for path in ("src/a.py", "src/b.py"):
                await coder.call("write_file", **change(nonce, path))
        first, second = (each["sid"] for each in (await call("staged.list"))["staged"])
        await call("staged.show", sid=first)
        await call("staged.apply", sid=first)
        await call("staged.reject", sid=second)
        await call("ledger.verify")
        staged = [event["data"]["status"] for event in ws.events if event["kind"] == "staged"]
        assert staged == ["staged", "staged", "applied", "rejected"]

        project.brief()
        assert (await call("sync"))["held"]
        await call("unwatch")
        await call("import", plain, interop_from=".github/agents", framework="cai", dry_run=True)
        await call("convert", plain, convert_from=".github/agents", framework="gemini")
        await call("bridge", plain, bridge_from=".github/agents", framework="cursor")
        await call("undo", plain)
        await call("eject", plain)
        for method in ("schema", "rpc.discover", "daemon.status", "daemon.stop"):
            await call(method, None)
    assert called == set(DESCRIBED)


def test_the_shipped_schema_is_the_daemons(shared_daemon):
    shipped = json.loads(reference.SCHEMA.read_text())
    assert shipped == shared_daemon.call("schema"), STALE
    Draft202012Validator.check_schema(shipped)


@pytest.mark.parametrize("situation", BRIEFS)
def test_the_schema_accepts_what_the_types_do(situation):
    brief, valid = BRIEFS[situation]
    assert Draft202012Validator(json.loads(reference.SCHEMA.read_text())).is_valid(brief) is valid
    with nullcontext() if valid else pytest.raises(msgspec.ValidationError):
        msgspec.convert(brief, Brief)


def test_the_manual_has_the_documents_reference():
    assert reference.PAGE.read_text() == reference.page(), STALE


def test_the_manual_has_the_real_limits():
    for value in (
        f"{limits.REQUEST_BYTES // limits.MIB} MiB",
        f"{limits.BATCH_CALLS} calls",
        limits.QUEUE_DEPTH,
        f"{limits.SUBSCRIBER_BACKLOG:,}",
    ):
        assert f"| {value} |" in reference.PAGE.read_text()


def test_the_manuals_exchanges_are_real(project):
    text = reference.PAGE.read_text().replace("/home/me/shop", str(project.root))
    blocks = re.findall(r"^```json\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    for sent, reply in zip(blocks[::2], blocks[1::2], strict=True):
        assert json.loads(project.daemon.post(sent.encode())[1]) == json.loads(reply)
