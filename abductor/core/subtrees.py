"""Connected sets of maxed variables, which fill a subtree of the junction tree."""

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.libc import math

from abductor.core.arrays import Cliques, Tables, ints

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])

_INFINITY = cython.declare(cython.double, float("inf"))


def _holders(starts: Ints, members: Ints, count: Int) -> tuple[Any, Any]:
    """Turn lists of variables into a list for each variable, of the lists that hold it."""
    lists = np.arange(len(starts) - 1).repeat(np.diff(starts))
    return np.cumsum([0, *np.bincount(members, minlength=count)]), lists[np.argsort(members)]


@cython.final
@cython.cclass
class Subtrees:
    """Draws variables breadth first through the tables, within a limit on the size of cliques."""

    cards: Ints
    columns: Ints
    scope_starts: Ints
    scopes: Ints
    table_starts: Ints
    tables: Ints
    clique_starts: Ints
    cliques: Ints
    summed_bits: Floats

    def __init__(self, tables: Tables, cliques: Cliques, columns: Ints) -> None:
        self.cards, self.columns = tables.cards, columns
        self.scope_starts, self.scopes = tables.scope_starts, tables.scopes
        self.table_starts, self.tables = _holders(self.scope_starts, self.scopes, len(columns))
        starts: Any = np.array([0, len(cliques.order)])
        members = cliques.order
        if cliques.work < _INFINITY:  # A tree too wide to lay out counts as one clique.
            starts = cliques.separator_starts + np.arange(len(members) + 1)
            members = np.insert(
                cliques.separators, cliques.separator_starts[: len(members)], members
            )
        self.clique_starts, self.cliques = _holders(starts, members, len(columns))
        bits = np.where(np.asarray(columns) < 0, np.log2(tables.cards), 0)[members]
        self.summed_bits = np.diff(np.cumsum([0.0, *bits])[starts])

    def draw(self, seeds: Ints, size: Int, most_bits: float, most_summed_bits: float) -> Ints:
        """Return up to `size` maxed variables, outward from each of `seeds` in turn.

        None makes a clique larger than `most_bits`, of which sums count as `most_summed_bits`.
        """
        bits: Floats = np.minimum(self.summed_bits, most_summed_bits)
        is_seen: Ints = ints(len(self.cards))
        queue: Ints = ints(len(self.cards))
        drawn: list[int] = []
        head: Int = 0
        end: Int = 0
        for turn in range(len(seeds)):
            if not is_seen[seeds[turn]]:
                is_seen[seeds[turn]], queue[end], end = 1, seeds[turn], end + 1
            while head < end and len(drawn) < size:
                variable, head = queue[head], head + 1
                first, stop = self.clique_starts[variable], self.clique_starts[variable + 1]
                added = math.log2(self.cards[variable])
                fits: Flag = self.columns[variable] >= 0
                for at in range(first, stop if drawn else first):
                    fits = fits and bits[self.cliques[at]] + added <= most_bits
                if fits:
                    drawn.append(variable)
                    for at in range(first, stop):
                        bits[self.cliques[at]] += added
                newest = end
                for at in range(self.table_starts[variable], self.table_starts[variable + 1]):
                    table = self.tables[at]
                    for axis in range(self.scope_starts[table], self.scope_starts[table + 1]):
                        if not is_seen[self.scopes[axis]]:  # It joins the newest at a random place.
                            place = newest + seeds[end % len(seeds)] % (end - newest + 1)
                            queue[end], end = queue[place], end + 1
                            is_seen[self.scopes[axis]], queue[place] = 1, self.scopes[axis]
        return np.array(drawn, np.int64)
