"""A large sum over the product of two tables, as a stack of matrix products for BLAS.

The axes fall into four groups. Both tables and the output have those of the *stack*; the *rows* are
the larger table's own and the *columns* the smaller one's; and the *terms* are summed over.
"""

from typing import TYPE_CHECKING

import cython
import numpy as np

from abductor.core.arrays import ints

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Void = cython.typedef(cython.void)
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])

_TILE = cython.declare(Int, 2**15)  # Entries that are copied at once, to stay in the cache.


@cython.final
@cython.cclass
class MatrixProduct:
    """Copies tiles of both tables into matrices, multiplies those, and copies the result back."""

    values: Floats
    axes: list[tuple[int, int, int, int]]
    counts: Ints
    """How many joint states each group of axes has."""
    firsts: Ints
    offsets: Ints
    """From `firsts[4 * table + group]` on, where each joint state of a group lies in a table."""
    bases: Ints
    stacked: Int
    tile_rows: Int

    def __init__(self, axes: list[tuple[int, int, int, int]]) -> None:
        """An axis is a length, and strides in the larger table, the other one and the output."""
        self.axes, self.counts = axes, ints(4, 1)
        for axis in axes:
            self.counts[_group_of(axis)] *= axis[0]

    def is_quicker(self) -> Flag:
        """Return whether BLAS gains more over a plain loop than the copies cost."""
        rows, columns, terms = self.counts[1], self.counts[2], self.counts[3]
        copied = rows * terms + terms * columns + rows * columns
        return copied + 200 < rows * columns * terms

    def prepare(self, values: Floats, bases: Ints) -> tuple[int, int]:
        """Return how many tasks there are, and the entries that each reads.

        `bases` holds, for each column of the output in turn, where the three tables begin.
        """
        self.values, self.bases, self.firsts = values, bases, ints(13)
        for at in range(12):
            self.firsts[at + 1] = self.firsts[at] + self.counts[at % 4]
        self.offsets = ints(self.firsts[12])
        filled: Ints = ints(4, 1)
        card: Int
        stride: Int
        for axis in reversed(self.axes):
            card, group = axis[0], _group_of(axis)
            for table in range(3):
                first, stride = self.firsts[4 * table + group], axis[table + 1]
                for entry in range(first + filled[group], first + filled[group] * card):
                    self.offsets[entry] = self.offsets[entry - filled[group]] + stride
            filled[group] *= card
        stack, rows, columns, terms = self.counts[0], self.counts[1], self.counts[2], self.counts[3]
        self.tile_rows = min(max(_TILE // (terms + columns), min(terms, columns), 16), rows)
        self.stacked = min(max(_TILE // (rows * (terms + columns) + terms * columns), 1), stack)
        tiles = (stack + self.stacked - 1) // self.stacked * ((rows - 1) // self.tile_rows + 1)
        copied = self.tile_rows * (terms + columns) + terms * columns
        return len(bases) // 3 * tiles, self.stacked * (
            2 * copied + self.tile_rows * terms * columns // 8
        )

    def fill(self, first: Int, stop: Int, lane: Int) -> None:
        """Compute these tiles. Each call has matrices of its own, so it needs no lane."""
        stack, rows, columns, terms = self.counts[0], self.counts[1], self.counts[2], self.counts[3]
        row_tiles, stack_tiles = (rows - 1) // self.tile_rows + 1, (stack - 1) // self.stacked + 1
        left = np.zeros((self.stacked, self.tile_rows, terms))
        right, product = (
            np.zeros((self.stacked, terms, columns)),
            np.empty((*left.shape[:2], columns)),
        )
        lefts: Floats = left.ravel()
        rights: Floats = right.ravel()
        products: Floats = product.ravel()
        for task in range(first, stop):
            first_row = task % row_tiles * self.tile_rows
            first_layer = task // row_tiles % stack_tiles * self.stacked
            at, count = (
                3 * (task // row_tiles // stack_tiles),
                min(self.tile_rows, rows - first_row),
            )
            layers = min(self.stacked, stack - first_layer)
            with cython.nogil:
                for layer in range(layers):
                    start = self.bases[at] + self.offsets[self.firsts[0] + first_layer + layer]
                    self._copy(lefts, layer * self.tile_rows, start, 1, first_row, count, 3)
                    start = self.bases[at + 1] + self.offsets[self.firsts[4] + first_layer + layer]
                    self._copy(rights, layer * terms, start, 7, 0, terms, 6)
            np.matmul(left, right, out=product)
            with cython.nogil:
                for layer in range(layers):
                    start = self.bases[at + 2] + self.offsets[self.firsts[8] + first_layer + layer]
                    self._copy(products, layer * self.tile_rows, start, 9, first_row, count, 10)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _copy(
        self, matrix: Floats, line: Int, start: Int, down: Int, first: Int, count: Int, across: Int
    ) -> Void:
        """Copy `count` lines of a matrix from an input, or to the output.

        `down` and `across` number the lists of offsets along its two sides.
        """
        width, offsets = self.counts[across % 4], self.firsts[across]
        for row in range(count):
            base, at = start + self.offsets[self.firsts[down] + first + row], (line + row) * width
            if across < 8:
                for entry in range(width):
                    matrix[at + entry] = self.values[base + self.offsets[offsets + entry]]
            else:
                for entry in range(width):
                    self.values[base + self.offsets[offsets + entry]] = matrix[at + entry]


@cython.cfunc
def _group_of(axis: tuple[int, int, int, int]) -> Int:
    """Return 0 for the stack, 1 for rows, 2 for columns and 3 for terms."""
    _, in_larger, in_smaller, in_output = axis
    if not in_output:
        return 3
    return 0 if in_larger and in_smaller else 1 if in_larger else 2
