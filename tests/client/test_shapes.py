"""The client cannot import the daemon's types, so these tests hold its copies to them."""

import inspect
import typing

import msgspec
import pytest

from agentteams_client import errors, shapes
from agentteams_client.cli.commands import FRAMEWORKS
from agentteams_client.client import Client
from agentteamsd.model import requests, results
from agentteamsd.model.agent import Framework, Scope
from agentteamsd.model.finding import Reason

RESULTS = [name for name, value in vars(results).items() if hasattr(value, "__struct_fields__")]
REQUESTS = [name for name in vars(requests) if hasattr(shapes, f"{name}Params")]


@pytest.mark.parametrize("name", sorted(set(RESULTS) - {"Value"}))
def test_results_have_the_daemons_fields(name):
    assert set(getattr(shapes, name).__annotations__) == set(vars(results)[name].__struct_fields__)


@pytest.mark.parametrize("name", REQUESTS)
def test_params_have_the_daemons_fields(name):
    fields = [
        each for each in msgspec.structs.fields(vars(requests)[name]) if each.name != "project"
    ]
    params = getattr(shapes, f"{name}Params")
    assert set(params.__annotations__) == {field.name for field in fields}
    assert params.__required_keys__ == {field.name for field in fields if field.required}


def test_names_and_codes_are_the_daemons():
    assert FRAMEWORKS == typing.get_args(shapes.Framework) == tuple(Framework)
    assert typing.get_args(shapes.Scope) == tuple(Scope)
    assert errors.WRITE_DENIED == Reason.WRITE_DENIED


def test_every_method_of_the_daemon_has_a_typed_method(user):
    renamed = {"import": "import_", "rpc.discover": "discover", "daemon.stop": "stop_daemon"}
    for method in Client(user.home).discover()["methods"]:
        name = renamed.get(method["name"], method["name"].replace(".", "_"))
        assert inspect.getdoc(getattr(Client, name))
