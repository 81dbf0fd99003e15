"""The files that are made from the daemon's types. Rewrite them: python -m tests.rpc.reference"""

import asyncio
import json
from pathlib import Path

from agentteamsd.rpc.own_methods import brief_schema
from tests.rpc.support import DOCUMENT

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "rpc.md"
SCHEMA = ROOT / "agentteamsd" / "brief.schema.json"
MARK = "<!-- The rest is made from `rpc.discover`: python -m tests.rpc.reference -->\n"
SCHEMAS = DOCUMENT["components"]["schemas"]


def spelt(schema):
    match schema:
        case {"$ref": reference}:
            return reference.rpartition("/")[2]
        case {"anyOf": options}:
            return " or ".join(sorted(map(spelt, options), key="null".__eq__))
        case {"enum": values}:
            return " or ".join(map(json.dumps, values))
        case {"type": "array", "items": items}:
            return f"[{spelt(items)}]"
        case {"type": "object", "additionalProperties": values}:
            return f"{{{spelt(schema.get('propertyNames', {'type': 'string'}))}: {spelt(values)}}}"
    return schema["type"]


def fields(pairs):
    return ", ".join(f"`{name}: {spelt(schema)}`" for name, schema in pairs)


def table(title, columns, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (columns, *rows)]
    return "\n".join([f"\n## {title}\n", lines[0], "|---" * len(columns) + "|", *lines[1:], ""])


def methods():
    for method in DOCUMENT["methods"]:
        params = [(p["name"] + "?" * (not p["required"]), p["schema"]) for p in method["params"]]
        result = spelt(method["result"]["schema"])
        yield f"`{method['name']}`", fields(params), f"`{result}`", prose(method["summary"])


def events():
    for variant in SCHEMAS["Event"]["oneOf"]:
        kind, data = variant["properties"]["kind"]["const"], spelt(variant["properties"]["data"])
        yield f"`{kind}`", f"`{data}`", prose(SCHEMAS[data]["description"])


def types():
    for name, schema in sorted(SCHEMAS.items()):
        held = fields(schema.get("properties", {}).items())
        note = "" if name.endswith("Data") else prose(schema.get("description", ""))
        yield f"`{name}`", held or f"`{spelt(schema)}`", note


def prose(docstring):
    return " ".join(docstring.split())


def page():
    errors = DOCUMENT["components"]["errors"].values()
    parts = [
        PAGE.read_text().partition(MARK)[0] + MARK,
        table("Methods", ["Method", "Params (`?`: optional)", "Result", "Does"], methods()),
        table("Refusals", ["Code", "Meaning"], [(str(e["code"]), e["message"]) for e in errors]),
        table("Event kinds", ["`kind`", "`data`", "Sent when"], events()),
        table("Types", ["Type", "Holds", "Note"], types()),
    ]
    return "".join(parts)


def schema():
    return json.dumps(asyncio.run(brief_schema(None, None)), indent=2) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
    SCHEMA.write_text(schema())
