"""Tables one by one, and laid end to end for the compiled core."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from abductor.core.arrays import Tables
from abductor.model.arrays import Floats
from abductor.model.errors import InputError

type Scope = tuple[int, ...]


class Table(NamedTuple):
    """Axis i of `values` belongs to variable `scope[i]`."""

    scope: Scope
    values: Floats
    in_logs: bool = False

    def logs(self) -> Floats:
        """Return the logarithms of the entries. Callers silence NumPy's warning about log(0)."""
        return self.values if self.in_logs else np.asarray(np.log(self.values))


def flattened(cards: Sequence[int], tables: Sequence[Table]) -> Tables:
    """Return the tables of variables that have all their states, once they are seen to fit them.

    This is the door to the compiled loops, which check no index.
    """
    card_array = np.array(cards, np.int64)
    scopes = np.fromiter(chain.from_iterable(table.scope for table in tables), np.int64)
    shapes = np.fromiter(chain.from_iterable(table.values.shape for table in tables), np.int64)
    if (
        any(not len({*table.scope}) == len(table.scope) == table.values.ndim for table in tables)
        or not ((scopes >= 0) & (scopes < len(cards))).all()
        or (card_array[scopes] != shapes).any()
        or (card_array < 1).any()
    ):
        raise InputError("a table does not fit the states of its variables")
    state_starts = np.cumsum([0, *cards])
    return Tables(
        card_array,
        state_starts,
        np.arange(state_starts[-1]) - state_starts[:-1].repeat(card_array),
        np.cumsum([0, *[len(table.scope) for table in tables]]),
        scopes,
        np.cumsum([0, *[table.values.size for table in tables]]),
        np.concatenate([np.zeros(0), *[table.values for table in tables]], axis=None),
        np.array([table.in_logs for table in tables], np.int64),
    )


def one_by_one(tables: Tables) -> list[Table]:
    """Return a view of each table."""
    cards, scopes, views = tables.cards.tolist(), tables.scopes.tolist(), []
    axes, entries = pairwise(tables.scope_starts.tolist()), pairwise(tables.value_starts.tolist())
    for (first, last), (start, stop), in_logs in zip(axes, entries, tables.in_logs, strict=True):
        scope = tuple(scopes[first:last])
        values = tables.values[start:stop].reshape([cards[variable] for variable in scope])
        views.append(Table(scope, values, bool(in_logs)))
    return views


def spread(scope: Scope, values: Floats, over: Scope) -> Floats:
    """Return a view of `values` that broadcasts against a table whose scope is `over`."""
    axes = sorted(range(len(scope)), key=lambda axis: over.index(scope[axis]))
    index = tuple(slice(None) if variable in scope else np.newaxis for variable in over)
    return values.transpose(axes)[index]
