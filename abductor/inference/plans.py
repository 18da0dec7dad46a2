"""What is kept from one case to the next: plans, and the small tables that cases share."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

Plan = TypeVar("Plan")

_MOST_PLANS = 64
_MOST_CACHED = 4096


class Cache(dict[Hashable, Any]):
    """Small tables, under the identities of the tables that they were computed from.

    Cases with the same findings in a subtree then share its messages, as in Darwiche's (2001)
    recursive conditioning. An item must hold on to those tables, or their identities may be reused.
    """

    most_entries = 1024
    """Of a table that is worth keeping."""

    def keep(self, key: Hashable, item: object) -> None:
        if len(self) >= _MOST_CACHED:
            self.clear()
        self[key] = item


class Plans:
    """The plans last used on one network. Threads may share them, since none is ever changed."""

    def __init__(self, most: int = _MOST_PLANS) -> None:
        self._most = most
        self._slot: Callable[[Hashable], list[Any]] = lru_cache(most)(lambda _: [])
        self.cache: Cache | None = None
        """Whoever knows that more cases are coming provides one."""

    def __reduce__(self) -> tuple[type[Plans], tuple[int]]:
        """Another process plans for itself."""
        return Plans, (self._most,)

    def get(self, key: Hashable, make: Callable[[], Plan]) -> Plan:
        """`key` must hold all that shapes the plan, and none of the numbers that do not."""
        slot = self._slot(key)
        if not slot:
            slot.append(make())
        plan: Plan = slot[0]
        return plan
