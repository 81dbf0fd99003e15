"""The entries that we keep in a host's settings, beside the user's own."""

from typing import Any

from agentteamsd.model.value import Value


class Entry(Value, frozen=True, omit_defaults=True):
    """A value at `keys` or, if `item`, a member of the list there."""

    keys: tuple[str, ...]
    value: Any
    item: bool = False
    displaced: Any = None  # the user's value, which comes back when ours goes


class Machine(Value, frozen=True):
    """Absolute paths. Whatever holds one stays out of git."""

    root: str
    home: str  # the daemon's


def setting(dotted: str, value: object) -> Entry:
    return Entry(tuple(dotted.split(".")), value)


def items(dotted: str, *values: object) -> list[Entry]:
    return [Entry(tuple(dotted.split(".")), value, item=True) for value in values]


def value_at(document: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def holds(document: dict[str, Any], entry: Entry) -> bool:
    found = value_at(document, entry.keys)
    if entry.item:
        return isinstance(found, list) and entry.value in found
    return bool(found == entry.value)
