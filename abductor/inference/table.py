"""The working form of a factor: one that cannot underflow."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from abductor.model.arrays import Floats, Ints

Scope = tuple[int, ...]

CASE = -1
"""The axis along a block of cases. It is a variable that nothing eliminates."""
ROW = -2
"""The axis along a population or a beam."""

SAFE_LOG_RANGE = 660.0
"""Floats reach e^±708, which leaves room to add up the entries of any table."""

LONG_COLUMN = 512
"""From this many entries, what one row reads of a table lies together in memory."""


class Table(NamedTuple):
    """Axis i of `values` belongs to variable `scope[i]`.

    A table is linear, and stands for `values * exp(log_scale)`, while its entries are close enough
    in size for floats to hold them all. Otherwise it holds logarithms. `log_range` tells which,
    and lets the kernel know before it multiplies that no entry will be lost.
    """

    scope: Scope
    values: Floats
    log_range: float = math.inf
    """No positive value's logarithm is further than this from 0. Infinite for a table of logs."""
    log_scale: float = 0.0

    @property
    def holds_logs(self) -> bool:
        return self.log_range == math.inf

    def logs(self) -> Floats:
        """Callers silence NumPy's warning about log(0) once, round their whole loop."""
        if self.log_range == math.inf:
            return self.values
        logs: Floats = np.log(self.values)
        return logs + self.log_scale if self.log_scale else logs

    def like(self, scope: Scope, values: Floats) -> Table:
        """A table of some of this one's entries."""
        return Table(scope, values, self.log_range, self.log_scale)

    def arranged(self, scope: Scope, kept: int) -> Table:
        """The same table with other axes, laid out for `gathered` to keep the first `kept`."""
        values = self.values.transpose([*map(self.scope.index, scope)])
        if math.prod(values.shape[:kept]) < LONG_COLUMN:
            return self.like(scope, np.asarray(values, order="C"))
        inner = sorted(range(kept), key=values.strides.__getitem__, reverse=True)
        axes = [*range(kept, len(scope)), *inner]
        values = np.asarray(values.transpose(axes), order="C")
        return self.like(scope, values.transpose(np.argsort(axes)))

    def gathered(self, kept: int, positions: Ints) -> Table:
        """Keep the first `kept` axes, and fix the others for each row by a flat position."""
        values = self.values.reshape(*self.values.shape[:kept], -1)
        if len(positions) == 1:
            values = values[..., positions[0], None]
        elif values.strides[-1] > values.itemsize:
            values = values[..., positions]  # Copies whole columns, where `take` would copy all.
        else:
            values = values.take(positions, axis=-1)
        return self.like((*self.scope[:kept], ROW), values)

    def rescaled(self) -> Table:
        """The same table with its true, centred range: linear whenever floats can hold it."""
        values = self.values
        if self.holds_logs:
            high = float(values.max())
            if high == -math.inf:
                return Table(self.scope, np.zeros_like(values), 0.0)
            low = float(values.min(where=values > -math.inf, initial=high))
            if high - low > 2 * SAFE_LOG_RANGE:
                return self
            centre = (high + low) / 2
            return Table(self.scope, np.asarray(np.exp(values - centre)), high - centre, centre)
        most = float(values.max())
        if most == 0:
            return Table(self.scope, values, 0.0)
        # Positive floats sort as their bits do, and subtracting 1 sends zeros to the far end.
        bits = (np.atleast_1d(values).view(np.uint64) - np.uint64(1)).min() + np.uint64(1)
        high, low = math.log(most), math.log(bits.view(np.float64))
        shift = round((high + low) / 2 / math.log(2))  # A power of two scales without rounding.
        centre = shift * math.log(2)
        values = np.asarray(np.ldexp(values, -shift))
        return Table(self.scope, values, max(high - centre, centre - low), self.log_scale + centre)


def spread(scope: Scope, values: Floats, over: Scope) -> Floats:
    """A view of `values` that broadcasts against a table whose scope is `over`."""
    if scope == over:
        return values
    axes, index = _spreading((*map(over.index, scope),), len(over))
    return values.transpose(axes)[index]


@lru_cache(maxsize=2**14)
def _spreading(places: Scope, count: int) -> tuple[list[int], tuple[slice | None, ...]]:
    index: list[slice | None] = [None] * count
    for place in places:
        index[place] = slice(None)
    return [*map(places.index, sorted(places))], tuple(index)


def strides(cards: Sequence[int]) -> list[int]:
    """What each state counts for in a flat position."""
    steps = [1] * len(cards)
    for axis in range(len(cards) - 1, 0, -1):
        steps[axis - 1] = steps[axis] * cards[axis]
    return steps
