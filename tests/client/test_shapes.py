"""The client cannot import the daemon's types, so these tests hold its copies to them."""

import inspect
import typing

import pytest

from agentteams_client import errors, shapes
from agentteams_client.cli.commands import FRAMEWORKS
from agentteams_client.cli.views import SCOPE_COUNT
from agentteams_client.client import Client
from agentteamsd.model.agent import Framework, Scope
from agentteamsd.model.finding import Reason
from tests.rpc.support import DOCUMENT

SCHEMAS = DOCUMENT["components"]["schemas"]
RENAMED = {"import": "import_", "rpc.discover": "discover", "daemon.stop": "stop_daemon"}
COPIES = {
    name: shape
    for name, shape in vars(shapes).items()
    if typing.is_typeddict(shape) and not name.endswith("Params")
}


@pytest.mark.parametrize("name", COPIES)
def test_results_have_the_daemons_fields(name):
    assert set(COPIES[name].__annotations__) == set(SCHEMAS[name]["properties"])


@pytest.mark.parametrize("method", DOCUMENT["methods"], ids=lambda method: method["name"])
def test_each_method_has_a_documented_counterpart_of_the_same_types(method):
    name = method["name"]
    function = getattr(Client, RENAMED.get(name, name.replace(".", "_")))
    assert function.__doc__
    _, *parameters = inspect.signature(function).parameters.values()
    required = {}
    for each in parameters:
        if each.kind is each.VAR_KEYWORD:
            keys = getattr(shapes, each.annotation.removeprefix("Unpack[shapes.").removesuffix("]"))
            required |= {key: key in keys.__required_keys__ for key in keys.__annotations__}
        else:
            required[each.name] = each.default is each.empty
    assert required == {param["name"]: param["required"] for param in method["params"]}
    if name not in ("subscribe", "daemon.stop") and (
        type_ := method["result"]["schema"].get("$ref")
    ):
        assert function.__annotations__["return"] == f"shapes.{type_.rpartition('/')[2]}"


def test_names_and_codes_are_the_daemons():
    assert FRAMEWORKS == typing.get_args(shapes.Framework) == tuple(Framework)
    assert typing.get_args(shapes.Scope) == tuple(Scope)
    assert len(Scope) == SCOPE_COUNT
    assert errors.WRITE_DENIED == Reason.WRITE_DENIED
