"""Values from a file, where any key can hold any shape. The wrong shape holds nothing."""

from collections.abc import Mapping
from typing import Any


def mapping_in(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_in(value: Any) -> str:
    return value if isinstance(value, str) else ""


def strings_in(value: Any) -> list[str]:
    """A string or a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def comma_list(value: Any) -> list[str]:
    names = map(str.strip, ",".join(strings_in(value)).split(","))
    return list(dict.fromkeys(filter(None, names)))
