"""Elimination orders. Planners see scopes and cardinalities, never numbers."""

import heapq
import math
import random
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from abductor.inference.table import CASE, Scope
from abductor.model.budget import WORK_PER_SECOND, Budget

SET_WORK = 800
"""Work is counted in table entries. One step of the greedy planner takes as long as this many."""

_MOST_PLANNING = 3e8
_LEAST_TRY = 2e5
_PATIENCE = 0.15  # Planning that gains nothing ends at this share of the work that it could save.
_OUT_OF_REACH = 1e13  # More planning will not bring a tree of this much work within any memory.
_HOPELESS = 1e100  # A table this large makes the rest of an order a formality.
_MOST_NEIGHBOURS = 100
_MOST_STEPS = 300_000  # Of an order that is out of reach. The rest of it is left as it comes.


@dataclass(frozen=True, slots=True, eq=False)
class Order:
    """An elimination order with its cliques: variable i's is itself and `separators[i]`."""

    variables: Sequence[int]
    separators: Sequence[set[int]]
    parents: Sequence[int]
    """The position of the clique that each one sends to; the number of cliques for a root."""
    sizes: Sequence[float]
    work: float
    """The sum of the sizes."""


@dataclass(frozen=True, eq=False)
class Graph:
    """The structure of a problem."""

    scopes: Sequence[Scope]
    cards: Mapping[int, int]

    @cached_property
    def key(self) -> Hashable:
        """Equal for equal graphs."""
        return tuple(self.scopes), tuple(self.cards.items())

    def ordered_by(
        self, hint: Iterable[int], last: Collection[int] = (), largest: float = _HOPELESS
    ) -> Order:
        """`hint` orders any superset of the variables. Those in `last` go after all others."""
        variables = [variable for variable in hint if variable in self.cards]
        if len(variables) < len(self.cards) - (CASE in self.cards):
            return Order([v for v in self.cards if v != CASE], (), (), (), math.inf)
        return self.eliminate(
            sorted(variables, key=last.__contains__) if last else variables, largest
        )

    def without(self, variables: Collection[int]) -> Graph:
        """What is left when `variables` are given."""
        return Graph(
            [tuple([v for v in scope if v not in variables]) for scope in self.scopes],
            {v: card for v, card in self.cards.items() if v not in variables},
        )

    def eliminate(self, variables: Sequence[int], largest: float = _HOPELESS) -> Order:
        """The cliques of an order; or none and infinite work, if one has over `largest` entries."""
        end = len(variables)
        place = dict.fromkeys(self.cards, end)
        place.update(zip(variables, range(end), strict=True))
        place_of, card_of = place.__getitem__, self.cards.__getitem__
        cliques: list[set[int]] = [set() for _ in range(end + 1)]
        for scope in self.scopes:
            if scope:
                cliques[min(map(place_of, scope))].update(scope)
        parents, sizes = [], []
        for variable, clique in zip(variables, cliques, strict=False):
            size = math.prod(map(card_of, clique))
            if size > largest:
                return Order(variables, (), (), (), math.inf)
            clique.discard(variable)
            parent = min(map(place_of, clique)) if clique else end
            cliques[parent] |= clique
            parents.append(parent)
            sizes.append(size)
        return Order(variables, cliques[:end], parents, sizes, sum(sizes))


class Planner:
    """Keeps the best order found for a graph, and looks for a better one when given the effort."""

    def __init__(
        self,
        graph: Graph,
        hint: Iterable[int] | Order = (),
        last: Collection[int] = (),
        seed: int = 0,
    ) -> None:
        """Starts from an order of `graph`, or from `graph.ordered_by(hint, last)`."""
        self.graph = graph
        self._last = last
        self._seed = seed
        self._tries = 0
        self._spent = self._spent_at_gain = 0.0
        self.best = hint if isinstance(hint, Order) else graph.ordered_by(hint, last)

    def improve(self, budget: Budget, most_work: float = math.inf, uses: float = 1) -> Order:
        """Plan until that has taken a good part of what `uses` passes over the tree would."""
        most_work = min(most_work, _MOST_PLANNING, budget.seconds * WORK_PER_SECOND / 30)
        if self.best.work == math.inf and not self._tries:
            self._replan(0, budget)
        while self.best.work < (math.inf if self._tries < 2 else _OUT_OF_REACH):
            allowance = min(uses * self.best.work / 2, most_work) - self._spent
            if allowance < max(_LEAST_TRY, SET_WORK * len(self.best.variables)):
                break
            if self._spent - self._spent_at_gain > uses * self.best.work * _PATIENCE:
                break
            # Nearly all the work is in a few cliques near the root: half the tries redo only those.
            is_afresh = self._tries % 4 < 2 and allowance > 20 * SET_WORK * len(self.best.variables)
            share = 10 ** (-4 + 2.5 * (self._tries * 0.618 % 1))
            self._replan(0 if is_afresh else share * self.best.work, budget)
        return self.best

    def _replan(self, small: float, budget: Budget) -> None:
        """Order anew all but the subtrees whose cliques have fewer than `small` entries."""
        best, graph = self.best, self.graph
        settled: list[int] = []
        settled_work = 0.0
        if small:
            is_core = [size >= small for size in best.sizes] + [True]
            for position, parent in enumerate(best.parents):
                is_core[parent] |= is_core[position]
            outer = [position for position, flag in enumerate(is_core) if not flag]
            # One that must go last cannot be settled ahead of the core.
            outer = [position for position in outer if best.variables[position] not in self._last]
            settled = [best.variables[position] for position in outer]
            settled_work = sum([best.sizes[position] for position in outer])
            gone = set(settled)
            messages = [best.separators[position] for position in outer]
            scopes = [
                tuple(scope) for scope in [*graph.scopes, *messages] if gone.isdisjoint(scope)
            ]
            graph = Graph(scopes, {v: card for v, card in graph.cards.items() if v not in gone})
        to_beat = best.work - settled_work
        core, spent = _greedy(graph, self._last, self._seed + self._tries, to_beat, budget)
        self._tries += 1
        self._spent += max(spent + SET_WORK * len(best.variables), _LEAST_TRY)
        if core is not None:
            order = self.graph.eliminate(settled + core)
            self._spent += 4 * SET_WORK * len(best.variables)
            if order.work < 0.9 * best.work:
                self._spent_at_gain = self._spent
            if order.work < best.work:
                self.best = self.graph.eliminate(depth_first(order, self._last))
            elif best.work == math.inf:
                self.best = order


def depth_first(order: Order, last: Collection[int] = ()) -> list[int]:
    """An order with the same cliques that finishes each subtree before it starts the next.

    Read backwards, it visits small subtrees first, so a search has few variables to remember.
    """
    end = len(order.variables)
    children: list[list[int]] = [[] for _ in range(end + 1)]
    weights = [1] * (end + 1)
    for position, parent in enumerate(order.parents):
        children[parent].append(position)
        weights[parent] += weights[position]
    visits, stack = [], [end]
    while stack:
        visits.append(stack.pop())
        stack += sorted(children[visits[-1]], key=weights.__getitem__, reverse=True)
    return sorted((order.variables[position] for position in visits[:0:-1]), key=last.__contains__)


def _greedy(
    graph: Graph, last: Collection[int], seed: int, to_beat: float, budget: Budget
) -> tuple[list[int] | None, float]:
    """Least fill per neighbour: weighted by cardinality for even seeds, and jittered from seed 2.

    Returns the order, or None once it cannot beat `to_beat`, and the work spent. Fill scores are
    kept up to date edge by edge, which costs one set intersection for each edge that comes or goes.
    """
    cards = {variable: card for variable, card in graph.cards.items() if variable != CASE}
    weight = dict.fromkeys(cards, 1) if seed % 2 else cards
    weight_of = weight.__getitem__
    jitter = random.Random(seed).random
    bias = {variable: 1 + (seed > 1) * (0.6, 2.0, 1.2)[seed % 3] * jitter() for variable in cards}
    budget.check()
    neighbours: dict[int, set[int]] = {variable: set() for variable in cards}
    for scope in graph.scopes:
        for variable in scope:
            if variable != CASE:
                neighbours[variable].update(scope)
    for variable, around in neighbours.items():
        around -= {variable, CASE}
    budget.check()
    degree = {v: sum(map(weight_of, around)) for v, around in neighbours.items()}

    def strangers(a: int, b: int) -> int:
        """The weight of a's neighbours that are neither b nor next to it."""
        return degree[a] - weight[b] - sum(map(weight_of, neighbours[a] & neighbours[b]))

    def key(v: int) -> tuple[bool, float, float, int]:
        return v in last, fill[v] / (degree[v] + 1) * bias[v], degree[v] * bias[v], v

    fill = {}
    for variable, around in neighbours.items():
        budget.check()
        fill[variable] = sum([weight[u] * strangers(variable, u) for u in around]) // 2
    keys = {variable: key(variable) for variable in cards}
    heap = sorted(keys.values())
    order: list[int] = []
    work, steps = 0.0, sum(map(len, neighbours.values()))
    while keys:
        entry = heapq.heappop(heap)
        variable = entry[-1]
        if keys.get(variable) is not entry:
            continue
        budget.check()
        around = neighbours[variable]
        if len(around) > _MOST_NEIGHBOURS or (work > _OUT_OF_REACH and steps > _MOST_STEPS):
            return order + sorted(keys, key=keys.__getitem__), steps * SET_WORK
        work += math.prod(map(cards.__getitem__, around), start=1.0) * cards[variable]
        if work >= to_beat:
            return None, steps * SET_WORK
        changed = set(around)
        for a in around if fill[variable] else ():
            for b in around - neighbours[a] - {a}:
                common = neighbours[a] & neighbours[b]
                shared, edge = sum(map(weight_of, common)), weight[a] * weight[b]
                for c in common:
                    fill[c] -= edge
                changed |= common
                for u, v in (a, b), (b, a):
                    fill[u] += weight[v] * (degree[u] - shared)
                    degree[u] += weight[v]
                    neighbours[u].add(v)
                steps += 3 + len(common) // 8
        for a in around:  # They now form a clique, so a's strangers are all its other neighbours.
            degree[a] -= weight[variable]
            fill[a] -= weight[variable] * (degree[a] - degree[variable] + weight[a])
            neighbours[a].remove(variable)
        del keys[variable]
        order.append(variable)
        for v in changed - {variable}:
            keys[v] = key(v)
            heapq.heappush(heap, keys[v])
        steps += 4 + len(changed)
    return order, steps * SET_WORK
