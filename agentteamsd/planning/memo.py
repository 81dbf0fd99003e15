"""Remembers pure results between plans, so that a save costs one agent's work."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_GROUPS = 64


class Memo:
    def __init__(self) -> None:
        self._groups: dict[Hashable, dict[Any, Any]] = {}

    def map(self, group: Hashable, keys: Iterable[K], compute: Callable[[K], V]) -> list[V]:
        """`compute` for each key. A key names all that its value depends on.

        A group keeps only the keys of its latest use, so the memo is as large as the team.
        """
        known = self._groups.get(group, {})
        values = {key: known[key] if key in known else compute(key) for key in keys}
        if group not in self._groups and len(self._groups) >= _GROUPS:
            self._groups = {}
        self._groups[group] = values
        return list(values.values())

    def one(self, group: Hashable, key: Hashable, compute: Callable[[], V]) -> V:
        return self.map(group, [key], lambda _: compute())[0]
