"""The loops of the tangent bound over the links from open causes to positive findings.

A *cell* is one finding in one branch. Its *gap* is how far its anchor lies above its hazard.
"""

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.libc import math

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Int = cython.typedef(cython.longlong)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])


@cython.final
@cython.cclass
class OpenLinks:
    """The links of each open cause of some branches, one cause after another."""

    ends: Ints
    cells: Ints
    added: Floats
    """The hazard that each link adds to its cell."""
    chances: Floats
    """The same as the probability that the link acts."""
    reached: Floats
    """The score of the cell with that link alone added, or 1 until that is needed."""

    def __init__(
        self, starts: Ints, nodes: Ints, strengths: Floats, causes: Ints, first_cells: Ints
    ) -> None:
        """The links of cause c begin at `starts[c]`. Each has a node, and two `strengths`: its
        hazard and its chance."""
        self.ends = np.empty(len(causes), np.int64)
        end: Int = 0
        for at in range(len(causes)):
            end += starts[causes[at] + 1] - starts[causes[at]]
            self.ends[at] = end
        self.cells, self.reached = np.empty(end, np.int64), np.ones(end)
        self.added, self.chances = np.empty((2, end))
        end = 0
        for at in range(len(causes)):
            for link in range(starts[causes[at]], starts[causes[at] + 1]):
                self.cells[end] = first_cells[at] + nodes[link]
                self.added[end], self.chances[end] = strengths[2 * link], strengths[2 * link + 1]
                end += 1

    def __len__(self) -> int:
        return len(self.cells)

    def arrays(self) -> tuple[Any, Any, Any]:
        """Return, for each link, the place of its cause, its cell, and the hazard that it adds."""
        sources = np.arange(len(self.ends)).repeat(np.diff(self.ends, prepend=0))
        return sources, np.asarray(self.cells), np.asarray(self.added)

    def rises(self, chances: Floats, gaps: Floats, slopes: Floats, levels: Floats) -> Floats:
        """Return what each cause adds to its cells: along the tangent, or on the curve past it.

        `chances` holds the probability of each cell's finding without the open causes.
        """
        rises: Floats = np.zeros(len(self.ends))
        start: Int = 0
        for cause in range(len(self.ends)):
            for link in range(start, self.ends[cause]):
                cell, added = self.cells[link], self.added[link]
                if added < gaps[cell]:
                    rises[cause] += slopes[cell] * added
                    continue
                if self.reached[link] == 1:
                    chance = chances[cell] + (1 - chances[cell]) * self.chances[link]
                    self.reached[link] = math.log(chance)
                rises[cause] += self.reached[link] - levels[cell]
            start = self.ends[cause]
        return np.asarray(rises)

    def cover(self, held: Floats, gaps: Floats) -> Floats:
        """Return how many times the causes close each gap, if each counts as far as it is held."""
        cover: Floats = np.zeros(len(gaps))
        start: Int = 0
        for cause in range(len(self.ends)):
            for link in range(start, self.ends[cause]):
                cell, added = self.cells[link], self.added[link]
                cover[cell] += held[cause] * added / max(added, gaps[cell])
            start = self.ends[cause]
        return np.asarray(cover)
