"""The OpenRPC document, made from the handlers' own types."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from agentteams_client.rendezvous import VERSION
from agentteamsd.model.finding import Finding, Reason
from agentteamsd.model.results import Event
from agentteamsd.service.events import EVENT_DATA

Schema = dict[str, Any]

_SCHEMAS = "#/components/schemas/{name}"
_ERRORS = {
    Reason.BAD_BRIEF: "The brief is missing or invalid.",
    Reason.POLICY: "The write policy refuses this.",
    Reason.BAD_INPUT: "A named file or folder cannot be used.",
    Reason.WRITE_DENIED: "The file system denies the write.",
    Reason.CONFLICT: "Something changed since it was last seen.",
    Reason.LIMIT: "A stated limit is exceeded.",
    Reason.STORAGE: "The disk or the state folder failed.",
    Reason.RUNNER: "The runner refuses this.",
}


def describe(methods: Mapping[str, Callable[..., object]]) -> Schema:
    results = {name: handler.__annotations__["return"] for name, handler in methods.items()}
    types = [Event, Finding, *EVENT_DATA.values(), *results.values()]
    references, schemas = msgspec.json.schema_components(types, ref_template=_SCHEMAS)
    reference = dict(zip(types, references, strict=True))
    schemas["Event"]["oneOf"] = [
        {"properties": {"kind": {"const": kind}, "data": reference[data]}}
        for kind, data in EVENT_DATA.items()
    ]
    described = [
        {
            "name": name,
            "summary": handler.__doc__,
            "paramStructure": "by-name",
            "params": _params(handler.__annotations__["params"], schemas),
            "result": {"name": "result", "schema": reference[results[name]]},
            "errors": [{"$ref": f"#/components/errors/{reason.name}"} for reason in Reason],
        }
        for name, handler in methods.items()
    ]
    return {
        "openrpc": "1.3.2",
        "info": {
            "title": "agentteamsd",
            "version": VERSION,
            "description": "Each refusal carries `data.findings`, a list of Finding.",
        },
        "methods": described,
        "components": {
            "schemas": schemas,
            "errors": {r.name: {"code": r.value, "message": text} for r, text in _ERRORS.items()},
        },
        "x-notifications": [{"name": "event", "params": reference[Event]}],
    }


def _params(request: type, schemas: Schema) -> list[Schema]:
    """Required ones first, as OpenRPC asks. The types that they use are added to `schemas`."""
    # Apart from the results, because a request's type may share its name with a result's.
    _, parts = msgspec.json.schema_components([request], ref_template=_SCHEMAS)
    whole = parts.pop(request.__name__)
    schemas |= parts
    params = [
        {"name": name, "required": name in whole["required"], "schema": schema}
        for name, schema in whole["properties"].items()
    ]
    return sorted(params, key=lambda param: not param["required"])
