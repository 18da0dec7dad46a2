"""Crossover, mutation and the record of scores, for whole populations.

Chance comes as uniform draws from 0 up to 1, so that one seeded generator decides a run.
"""

from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.libc import math

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Void = cython.typedef(cython.void)
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])
    States = cython.typedef(cython.int[:, ::1])


def crossed(mothers: States, fathers: States, loci: Ints, rate: float, draws: Floats) -> States:
    """Return two children of each pair, who swap the genes between two cuts with chance `rate`.

    `loci` gives the place of each gene on the string. A pair takes three draws.
    """
    pairs, genes = mothers.shape[0], mothers.shape[1]
    children: States = np.empty((2 * pairs, genes), np.int32)
    for pair in range(pairs):
        first = second = _below(genes + 1, draws[3 * pair])
        if draws[3 * pair + 1] < rate:
            second = (first + 1 + _below(genes, draws[3 * pair + 2])) % (genes + 1)
        for gene in range(genes):
            is_swapped: Flag = (loci[gene] < first) != (loci[gene] < second)
            mother, father = mothers[pair, gene], fathers[pair, gene]
            children[pair, gene] = father if is_swapped else mother
            children[pairs + pair, gene] = mother if is_swapped else father
    return np.asarray(children)


def mutated(parents: States, cards: Ints, count: Int, always: Flag, draws: Floats) -> States:
    """Return the parents with `count` genes in other states, chosen by Floyd's sampling.

    With `always`, each row that this spares has one gene changed. A change takes two draws.
    """
    rows, genes = parents.shape[0], parents.shape[1]
    children: States = np.array(parents)
    is_changed: Ints = np.zeros(rows, np.int64)
    for turn in range(count + (rows if always else 0)):
        if turn < count:
            last = rows * genes - count + turn
            place = _below(last + 1, draws[2 * turn])
            if children[place // genes, place % genes] != parents[place // genes, place % genes]:
                place = last
        elif is_changed[turn - count]:
            continue
        else:
            place = (turn - count) * genes + _below(genes, draws[2 * turn])
        row, gene = place // genes, place % genes
        step = 1 + _below(cards[gene] - 1, draws[2 * turn + 1])
        children[row, gene], is_changed[row] = (parents[row, gene] + step) % cards[gene], 1
    return np.asarray(children)


@cython.cfunc
def _below(limit: Int, draw: float) -> Int:
    return cython.cast(Int, draw * limit)


@cython.final
@cython.cclass
class Record:
    """A hash table of scores by key. It starts afresh when it has outgrown its capacity."""

    capacity: Int
    size: Int
    keys: Ints
    scores: Floats
    """NaN marks an empty slot. One more slot at the end stands for what was not entered."""

    def __init__(self, capacity: Int) -> None:
        self.capacity, self.size = capacity, 0
        self.keys, self.scores = np.empty(0, np.int64), np.empty(0)

    def __len__(self) -> int:
        return self.size

    def enter(self, keys: Ints, room: Int) -> tuple[Any, Any, Any]:
        """Enter up to `room` new keys with the score -inf, for the caller to set.

        Return all the scores, the slot of each key, and where the new keys first occur.
        """
        if self.size > self.capacity:
            self.size = 0
        if not self.size or 2 * (self.size + len(keys)) > len(self.keys):
            self._resize(2 * (self.size + len(keys)))
        slots: Ints = np.empty(len(keys), np.int64)
        new: Ints = np.empty(len(keys), np.int64)
        count: Int = 0
        for row in range(len(keys)):
            slot = self._slot_of(keys[row])
            if math.isnan(self.scores[slot]):
                if count < room:
                    self.keys[slot], self.scores[slot] = keys[row], self.scores[len(self.keys)]
                    new[count], count = row, count + 1
                else:
                    slot = len(self.keys)
            slots[row] = slot
        self.size += count
        return np.asarray(self.scores), np.asarray(slots), np.asarray(new)[:count]

    @cython.cfunc
    def _slot_of(self, key: Int) -> Int:
        """Return the slot that holds a key, or else the empty one that would."""
        last = len(self.keys) - 1
        slot = ((key ^ key >> 31) & 0x7FFFFFFF) * 0x5BD1E995 >> 24 & last
        while not math.isnan(self.scores[slot]) and self.keys[slot] != key:
            slot = (slot + 1) & last
        return slot

    @cython.cfunc
    def _resize(self, least: Int) -> Void:
        keys, scores = self.keys, self.scores
        length: Int = 1024
        while length <= least:
            length *= 2
        self.keys, self.scores = np.empty(length, np.int64), np.full(length + 1, np.nan)
        self.scores[length] = -np.inf
        for old in range(len(keys) if self.size else 0):
            if not math.isnan(scores[old]):
                slot = self._slot_of(keys[old])
                self.keys[slot], self.scores[slot] = keys[old], scores[old]
