"""Remembers pure results between plans, so that a save costs one agent's work."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
_GROUPS = 64


class Memo:
    def __init__(self, give_way: Callable[[], None] = lambda: None) -> None:
        """`give_way` is called before each computation."""
        self._give_way = give_way
        self._groups: dict[Hashable, tuple[object, dict[Any, Any]]] = {}

    def map(
        self, group: Hashable, keys: Iterable[K], compute: Callable[[K], V], given: object = None
    ) -> list[V]:
        """`compute` for each key. A value depends on nothing but its group, its key and `given`.

        A group keeps only the keys of its latest use, so the memo is as large as the team.
        """
        earlier, known = self._groups.get(group, (None, {}))
        if earlier != given:
            known = {}

        def computed(key: K) -> V:
            self._give_way()
            return compute(key)

        values = {key: known.get(key) or computed(key) for key in keys}
        if group not in self._groups and len(self._groups) >= _GROUPS:
            self._groups = {}
        self._groups[group] = given, values
        return list(values.values())

    def one(self, group: Hashable, key: Hashable, compute: Callable[[], V]) -> V:
        return self.map(group, [key], lambda _: compute())[0]
