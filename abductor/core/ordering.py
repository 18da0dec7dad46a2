"""Elimination orders and their cliques. These functions see scopes, and never the numbers."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import cython
import numpy as np

from abductor.core.arrays import Cliques, Tables, grown, ints

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Void = cython.typedef(cython.void)
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])

_INFINITY = cython.declare(cython.double, float("inf"))
_HUB = cython.declare(Int, 1024)  # A variable in this many tables goes last, unexamined.
_MOST_NEIGHBOURS = cython.declare(Int, 128)  # Beyond this, the rest of an order is a formality.
_LAST = cython.declare(cython.double, 1e9)


def cliques_of(tables: Tables, hint: Ints, stages: Ints, largest: float) -> Cliques:
    """Return the cliques of the variables that are left, in the order of `hint` within each stage.

    The variables of stage 0 go first, then those of stage 1; those of stage 2 are taken as given.
    The work is infinite if a clique has over `largest` entries.
    """
    cards: Ints = tables.cards
    starts: Ints = tables.scope_starts
    scopes: Ints = tables.scopes
    order: Ints = ints(len(cards))
    places: Ints = ints(len(cards), len(cards))
    count: Int = 0
    for stage in range(2):
        for at in range(len(hint) + len(cards)):  # Those that the hint lacks come after it.
            variable = hint[at] if at < len(hint) else at - len(hint)
            if stages[variable] == stage and cards[variable] > 1 and places[variable] > count:
                order[count], places[variable] = variable, count
                count += 1
    table_count = len(starts) - 1
    heads: Ints = ints(len(cards) + 1, -1)  # Each clique's tables and children, as a linked list.
    links: Ints = ints(table_count + count)
    for table in range(table_count):
        place: Int = len(cards)
        for at in range(starts[table], starts[table + 1]):
            place = min(place, places[scopes[at]])
        links[table], heads[place] = heads[place], table
    separator_starts: Ints = ints(count + 1)
    separators: Ints = ints(4 * len(cards))
    parents: Ints = ints(count)
    sizes: Floats = np.zeros(count)
    seen_at: Ints = ints(len(cards), -1)
    end: Int = 0
    work = 0.0
    for clique in range(count):
        if end + count > len(separators):
            separators = grown(separators, end + count)
        size: float = cards[order[clique]]
        parent, item = count, heads[clique]
        while item >= 0:
            is_table: Flag = item < table_count
            start = starts[item] if is_table else separator_starts[item - table_count]
            stop = starts[item + 1] if is_table else separator_starts[item - table_count + 1]
            for at in range(start, stop):
                variable = scopes[at] if is_table else separators[at]
                if clique < places[variable] < count and seen_at[variable] != clique:
                    seen_at[variable], separators[end] = clique, variable
                    parent, end = min(parent, places[variable]), end + 1
                    size = min(size * cards[variable], 1e300)
            item = links[item]
        if size > largest:
            work = _INFINITY
            break
        separator_starts[clique + 1], parents[clique], sizes[clique] = end, parent, size
        links[table_count + clique], heads[parent] = heads[parent], table_count + clique
        work += size
    arrays = order[:count], separator_starts, separators[:end], parents, sizes
    return Cliques._make([*map(np.asarray, arrays), work])


def depth_first(cliques: Cliques) -> Ints:
    """Return an order with the same cliques that finishes each subtree before it starts the next.

    Read backwards, it visits small subtrees first, so a search has few variables to remember.
    """
    order: Ints = cliques.order
    parents: Ints = cliques.parents
    count = len(order)
    weights: Ints = ints(count + 1, 1)
    for clique in range(count):
        weights[parents[clique]] += weights[clique]
    heaviest_first: Ints = np.argsort(-np.asarray(weights[:count]), kind="stable")
    next_places: Ints = ints(count + 1)
    result: Ints = ints(count)
    for at in range(count):
        clique = heaviest_first[at]
        next_places[clique] = next_places[parents[clique]]
        next_places[parents[clique]] += weights[clique]
        result[next_places[clique] + weights[clique] - 1] = order[clique]
    return np.asarray(result)


def postponed(cliques: Cliques, cards: Ints, columns: Ints, worths: Floats, limit: float) -> Ints:
    """Return an order in which maxed variables move toward the root, within `limit` entries.

    The later a variable is maximised, the fewer sums it can adapt to and the tighter the bound.
    Room goes first to the variables that are worth most and have moved past the fewest sums.
    """
    order: Ints = cliques.order
    starts: Ints = cliques.separator_starts
    separators: Ints = cliques.separators
    parents: Ints = cliques.parents
    sizes: Floats = cliques.sizes
    distances: Ints = ints(len(cards))
    carried: dict[int, list[int]] = {}
    result: list[int] = []
    variable: Int
    for clique in range(len(order)):
        size, moving, dropped = sizes[clique], [], []
        claims = [
            (-worths[variable] / (3 + distances[variable]), variable)
            for variable in carried.pop(clique, ())
        ]
        claims.sort()
        for _, variable in claims:
            if size * cards[variable] <= limit:
                size *= cards[variable]
                moving.append(variable)
            else:
                dropped.append(variable)
        result += dropped[::-1]
        if columns[order[clique]] >= 0:
            moving.insert(0, order[clique])
        else:
            result.append(order[clique])
            for variable in moving:
                distances[variable] += 1
        is_under_a_sum: Flag = False
        for at in range(starts[clique], starts[clique + 1]):
            is_under_a_sum = is_under_a_sum or columns[separators[at]] < 0
        if is_under_a_sum:
            carried.setdefault(parents[clique], []).extend(moving)
        else:
            result += moving[::-1]
    return np.array(result, np.int64)


@cython.final
@cython.cclass
class MinFill:
    """The greedy order that adds the least fill for each neighbour, weighted and jittered by seed.

    The fill of every variable is kept up to date edge by edge, and a tournament finds the least.
    """

    cards: Ints
    stages: Ints
    weights: Floats
    biases: Floats
    starts: Ints
    counts: Ints
    capacities: Ints
    pool: Ints
    """The neighbours of all variables. A list that outgrows its capacity moves to the end."""
    pool_end: Int
    degrees: Floats
    fills: Floats
    keys: Floats
    winners: Ints
    marks: Ints
    stamp: Int
    is_stale: Ints
    steps: Int

    def __init__(self, tables: Tables, stages: Ints, seed: Int) -> None:
        """Variables of stage 0 go before those of stage 1, and any others are left out."""
        count = len(stages)
        self.cards, self.stages, self.pool = tables.cards, stages, ints(16 * count)
        self.starts, self.counts, self.capacities = np.zeros((3, count), np.int64)
        self.marks, self.is_stale, self.winners = ints(count), ints(count), ints(2 * count)
        self.degrees, self.fills, self.keys, self.weights, self.biases = np.zeros((5, count))
        self.pool_end = self.stamp = self.steps = 0
        spread: float = (0.6, 2.0, 1.2)[seed % 3] if seed > 1 else 0.0
        draw = 1 + seed * 69621 % 2147483646
        for variable in range(count):
            draw = draw * 48271 % 2147483647
            self.weights[variable] = 1 if seed % 2 else self.cards[variable]
            self.biases[variable] = 1 + spread * draw / 2147483647
        self._connect(tables.scope_starts, tables.scopes)

    @cython.cfunc
    def _connect(self, starts: Ints, members: Ints) -> Void:
        """Make a clique of each scope."""
        mentions: Ints = ints(len(self.cards))
        for at in range(len(members)):
            mentions[members[at]] += 1
        for table in range(len(starts) - 1):
            for at in range(starts[table], starts[table + 1]):
                first = members[at]
                if self.stages[first] > 1 or mentions[first] > _HUB:
                    continue
                self._mark_neighbours(first)
                for other in range(starts[table], at):
                    second = members[other]
                    is_new: Flag = self.marks[second] != self.stamp
                    if is_new and self.stages[second] <= 1 and mentions[second] <= _HUB:
                        self._add_edge(first, second)
        for variable in range(len(mentions)):
            if mentions[variable] > _HUB:
                self.biases[variable] = 0

    def order(self, to_beat: float, check: Callable[[], object]) -> tuple[Ints | None, int]:
        """Return the order, or None once it cannot beat the work `to_beat`, and the steps taken."""
        count = len(self.cards)
        for variable in range(count):
            self.winners[count + variable] = variable
            self.keys[variable] = _INFINITY
            if self.stages[variable] <= 1 and self.cards[variable] > 1:
                self.keys[variable] = self._key(variable)
        for node in range(count - 1, 0, -1):
            self._play(node)
        work, result = 0.0, []
        is_formality: Flag = False
        while self.keys[self.winners[1]] < _INFINITY:
            variable = self.winners[1]
            result.append(variable)
            self._rank(variable, _INFINITY)
            size: float = self.cards[variable]
            for at in range(self.starts[variable], self.starts[variable] + self.counts[variable]):
                size = min(size * self.cards[self.pool[at]], 1e200)
            work += size
            if work >= to_beat:
                return None, self.steps
            is_formality = is_formality or self.counts[variable] > _MOST_NEIGHBOURS
            if not is_formality:
                before = self.steps
                self._eliminate(variable)
                if before >> 20 != self.steps >> 20:
                    check()
        return np.array(result, np.int64), self.steps

    @cython.cfunc
    def _eliminate(self, variable: Int) -> Void:
        """Join the neighbours of a variable to each other, and take it out of the graph."""
        start, count = self.starts[variable], self.counts[variable]
        for at in range(start, start + count if self.fills[variable] > 0 else 0):
            self._mark_neighbours(self.pool[at])
            for other in range(start, at):
                if self.marks[self.pool[other]] != self.stamp:
                    self._add_edge(self.pool[at], self.pool[other])
        for at in range(start, start + count):
            neighbour = self.pool[at]
            self.degrees[neighbour] -= self.weights[variable]
            strangers = self.degrees[neighbour] - self.degrees[variable] + self.weights[neighbour]
            self.fills[neighbour] -= self.weights[variable] * strangers
            self.is_stale[neighbour] = 1
            self.counts[neighbour] -= 1
            place = self.starts[neighbour]
            while self.pool[place] != variable:
                place += 1
            self.pool[place] = self.pool[self.starts[neighbour] + self.counts[neighbour]]
        self.is_stale[variable] = 0
        for at in range(start, start + count):
            first = self.starts[self.pool[at]]
            self.steps += self.counts[self.pool[at]]
            for place in range(first - 1, first + self.counts[self.pool[at]]):
                near = self.pool[at if place < first else place]
                if self.is_stale[near]:
                    self.is_stale[near] = 0
                    self._rank(near, self._key(near))

    @cython.cfunc
    def _mark_neighbours(self, variable: Int) -> Void:
        self.stamp += 1
        self.steps += self.counts[variable]
        for at in range(self.starts[variable], self.starts[variable] + self.counts[variable]):
            self.marks[self.pool[at]] = self.stamp

    @cython.cfunc
    def _add_edge(self, first: Int, second: Int) -> Void:
        """Join two variables. The neighbours of the first must be marked."""
        shared = 0.0
        self.steps += self.counts[second] + 8
        for at in range(self.starts[second], self.starts[second] + self.counts[second]):
            common = self.pool[at]
            if self.marks[common] == self.stamp:
                shared += self.weights[common]
                self.fills[common] -= self.weights[first] * self.weights[second]
                self.is_stale[common] = 1
        self._add_neighbour(first, second, shared)
        self._add_neighbour(second, first, shared)
        self.marks[second] = self.stamp

    @cython.cfunc
    def _add_neighbour(self, variable: Int, neighbour: Int, shared: float) -> Void:
        self.fills[variable] += self.weights[neighbour] * (self.degrees[variable] - shared)
        self.degrees[variable] += self.weights[neighbour]
        count = self.counts[variable]
        if count == self.capacities[variable]:
            self.capacities[variable] = 2 * count + 8
            if self.pool_end + 2 * count + 8 > len(self.pool):
                self.pool = grown(self.pool, self.pool_end + 2 * count + 8)
            for at in range(count):
                self.pool[self.pool_end + at] = self.pool[self.starts[variable] + at]
            self.starts[variable], self.pool_end = self.pool_end, self.pool_end + 2 * count + 8
        self.pool[self.starts[variable] + count] = neighbour
        self.counts[variable] += 1

    @cython.cfunc
    def _key(self, variable: Int) -> float:
        degree, bias = self.degrees[variable], self.biases[variable]
        key = bias * (self.fills[variable] / (degree + 1) + 1e-5 * degree) if bias else _LAST / 2
        return key + _LAST * self.stages[variable]

    @cython.cfunc
    def _rank(self, variable: Int, key: float) -> Void:
        self.keys[variable] = key
        self.steps += 16
        node = (len(self.cards) + variable) // 2
        while node:
            winner = self.winners[node]
            self._play(node)
            if winner == self.winners[node] != variable:
                return
            node //= 2

    @cython.cfunc
    def _play(self, node: Int) -> Void:
        left, right = self.winners[2 * node], self.winners[2 * node + 1]
        self.winners[node] = left if self.keys[left] <= self.keys[right] else right
