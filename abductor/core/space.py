"""Giving out stretches of one array, and taking them back."""

from typing import TYPE_CHECKING

import cython

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Int = cython.typedef(cython.longlong)


@cython.final
@cython.cclass
class Space:
    """Fills the first hole that is large enough, so that memory is used again while it is warm."""

    _end: Int
    _hole_starts: list[int]
    _hole_stops: list[int]

    def __init__(self, start: Int) -> None:
        self._end, self._hole_starts, self._hole_stops = start, [], []

    def take(self, size: Int) -> Int:
        """Return the start of a free stretch of this size."""
        for hole in range(len(self._hole_starts)):
            start: Int = self._hole_starts[hole]
            if start + size <= self._hole_stops[hole]:
                self._hole_starts[hole] = start + size
                if start + size == self._hole_stops[hole]:
                    del self._hole_starts[hole], self._hole_stops[hole]
                return start
        self._end += size
        return self._end - size

    def give(self, start: Int, size: Int) -> None:
        """Free a stretch, and join it to the holes beside it."""
        starts, stops, stop = self._hole_starts, self._hole_stops, start + size
        hole: Int = 0
        while hole < len(starts) and stops[hole] < start:
            hole += 1
        while hole < len(starts) and starts[hole] <= stop:
            start, stop = min(start, starts.pop(hole)), max(stop, stops.pop(hole))
        if stop == self._end:
            self._end = start
        else:
            starts.insert(hole, start)
            stops.insert(hole, stop)
