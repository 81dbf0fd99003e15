"""The base of every model type."""

import msgspec


class Value(msgspec.Struct, frozen=True):
    """An immutable record. Change one with `msgspec.structs.replace`."""
