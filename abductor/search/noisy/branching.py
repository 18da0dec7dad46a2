"""Splitting branches on their most promising causes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from abductor.model.arrays import Bools, Floats, Ints
from abductor.search.noisy.causes import Causes

_FIRST_ANCHOR = 0.3  # The hazard of a middling link.
_FIRST_FAN = 2  # It doubles each time that a branch is split again with no cause taken.
_ENTRIES_AT_ONCE = 2**16  # So that the arrays of one step stay in the processor's cache.


class Branches(NamedTuple):
    """A branch of the search is a set of causes, with any of the causes that are still open.

    The open causes of all branches lie in one list, branch after branch.
    """

    present: Bools
    """(branches, causes)."""
    rests: Floats
    """`Causes.rest` of the sets; NaN for a new one."""
    anchors: Floats
    """(branches, findings)."""
    bounds: Floats
    fans: Ints
    """On how many causes each is to be split."""
    sizes: Ints
    """How many open causes each has."""
    open: Ints
    margins: Floats
    """What each open cause would add to its branch's tangents."""

    @staticmethod
    def root(causes: Causes) -> Branches:
        count, findings = causes.hazards.shape
        return Branches(
            present=np.zeros((1, count), bool),
            rests=np.full(1, math.nan),
            anchors=np.full((1, findings), _FIRST_ANCHOR),
            bounds=np.full(1, math.inf),
            fans=np.full(1, _FIRST_FAN),
            sizes=np.full(1, count),
            open=np.arange(count),
            margins=np.zeros(count),
        )

    @property
    def owners(self) -> Ints:
        """The branch of each open cause."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def score_new(self, causes: Causes) -> Bools:
        """Fill in the `rests` of the new sets, and say which they were."""
        is_new: Bools = np.isnan(self.rests)
        if is_new.any():
            self.rests[is_new] = causes.rest(self.present[is_new])
        return is_new

    def totals(self, values: Floats | Bools) -> Floats:
        """For each branch, the sum over its open causes."""
        return np.bincount(self.owners, values, len(self.sizes)).astype(float)

    def only(self, is_kept: Bools, stays_open: Bools | bool = True) -> Branches:
        is_open = stays_open & is_kept.repeat(self.sizes)
        sizes = self.totals(is_open).astype(np.intp)
        own = [column[is_kept] for column in (*self[:5], sizes)]
        return Branches._make([*own, self.open[is_open], self.margins[is_open]])

    def joined(self, *others: Branches) -> Branches:
        return Branches._make(map(np.concatenate, zip(self, *others, strict=True)))


class Split:
    """The children of branches. With the open causes in order, best first, child j takes the j-th
    and closes those before it. If any are left, a last child keeps the parent's set and those."""

    def __init__(self, causes: Causes, branches: Branches, is_last: Bools) -> None:
        """No child takes a cause that `is_last`."""
        owners, is_last = branches.owners, is_last[branches.open]
        order = np.lexsort((-branches.margins, is_last, owners))
        self._causes = causes
        self._sorted = branches._replace(open=branches.open[order], margins=branches.margins[order])
        self._ends = branches.sizes.cumsum()
        starts = (self._ends - branches.sizes)[owners]
        ranks = np.arange(len(owners)) - starts
        self._at = np.flatnonzero((ranks <= branches.fans[owners]) & ~is_last[order])
        self._parents, margins = owners[self._at], self._sorted.margins
        self._takes = ranks[self._at] < branches.fans[self._parents]
        held = np.concatenate([[0], margins.clip(0).cumsum()])
        closed = held[self._at] - held[starts[self._at]]
        self.bounds = branches.bounds[self._parents] - closed + margins[self._at].clip(max=0)
        """Of each child's maximum, by its parent's anchors."""

    def children(self, is_kept: Bools | bool = True) -> Iterator[Branches]:
        """A few at a time."""
        causes, kept = self._causes, np.flatnonzero(np.broadcast_to(is_kept, len(self._at)))
        sizes = self._ends[self._parents] - self._at - self._takes
        entries = sizes * (1 + causes.links_per_cause) + len(causes.leaks) + len(causes.gains) / 8
        cuts = np.flatnonzero(np.diff(entries[kept].cumsum() // _ENTRIES_AT_ONCE)) + 1
        for some in np.split(kept, cuts) if len(kept) else ():
            parents, takes, at = self._parents[some], self._takes[some], self._at[some]
            old, inherited = self._sorted, ranges(at + takes, sizes[some])
            present = old.present[parents]
            present[np.arange(len(some)), old.open[at]] = takes
            children = Branches(
                present,
                np.where(takes, math.nan, old.rests[parents]),
                old.anchors[parents],
                self.bounds[some],
                np.where(takes, _FIRST_FAN, 2 * old.fans[parents]),
                sizes[some],
                old.open[inherited],
                old.margins[inherited],
            )
            # The other states of a variable close when one is taken.
            taken = np.where(takes, causes.columns[old.open[at]], -1).repeat(children.sizes)
            yield children.only(np.ones(len(some), bool), causes.columns[children.open] != taken)


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """All of `range(start, start + size)`, one after another."""
    return np.asarray(np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes))
