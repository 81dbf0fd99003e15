"""The OpenRPC document, made from the handlers' own types."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from agentteams_client.rendezvous import VERSION
from agentteamsd.model.finding import Finding, Reason
from agentteamsd.model.results import Event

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


def describe(methods: Mapping[str, Callable[..., object]]) -> dict[str, Any]:
    results = [handler.__annotations__["return"] for handler in methods.values()]
    (event, _, *returned), schemas = msgspec.json.schema_components(
        [Event, Finding, *results], ref_template=_SCHEMAS
    )
    described = []
    for (name, handler), result in zip(methods.items(), returned, strict=True):
        # One at a time, because a request's type may share its name with a result's.
        request = handler.__annotations__["params"]
        _, parts = msgspec.json.schema_components([request], ref_template=_SCHEMAS)
        params = parts.pop(request.__name__)
        schemas |= parts
        described.append(
            {
                "name": name,
                "summary": handler.__doc__,
                "paramStructure": "by-name",
                "params": [
                    {"name": key, "required": key in params["required"], "schema": schema}
                    for key, schema in sorted(
                        params["properties"].items(), key=lambda p: p[0] not in params["required"]
                    )
                ],
                "result": {"name": "result", "schema": result},
                "errors": [{"$ref": f"#/components/errors/{reason.name}"} for reason in Reason],
            }
        )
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
        "x-notifications": [{"name": "event", "params": event}],
    }
