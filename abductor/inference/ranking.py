"""The best explanations found so far, for each case of a block, and what is proved about them."""

import math

import numpy as np

from abductor.inference.constraints import Constraints
from abductor.inference.rows import group_columns, rank_in_groups
from abductor.model.arrays import Bools, Floats, Ints
from abductor.model.result import TIE


class Ranking:
    """Up to `k` distinct, possible explanations a case, sorted by case and then best first.

    Of tied explanations, the one offered first stays ahead.
    """

    def __init__(self, k: int, cases: int = 1, constraints: Constraints | None = None) -> None:
        self.k = k
        self.constraints = constraints
        """The list and its bounds speak only of the explanations that these admit."""
        self.revision = 0
        """Counts the changes of `k` and of `constraints`, after which there is more to prove."""
        self.states: Ints = np.zeros((0, 0), np.uint8)
        self.scores: Floats = np.zeros(0)
        self.cases: Ints = np.zeros(0, np.intp)
        self.evaluations: Ints = np.zeros(cases, np.intp)
        self.charged = 0
        """How many of the evaluations stand for other work, and scored no explanation."""
        self.best: Floats = np.full(cases, -math.inf)
        self.floor: Floats = np.full(cases, -math.inf)
        """The k-th score, which a newcomer must beat; -inf while there is room."""
        self._unseen: Floats = np.full(cases, math.inf)
        self._evicted: Floats = np.full(cases, -math.inf)

    @property
    def bounds(self) -> Floats:
        """No unlisted explanation scores higher: +inf if unknown, -inf if none is left."""
        return np.maximum(self._unseen, self._evicted)

    @property
    def is_settled(self) -> Bools:
        """Whether all `k` ranks are proved, or fewer explanations exist and all are listed."""
        return self._unseen <= self.floor + TIE

    @property
    def is_done(self) -> bool:
        """Whether every case is settled."""
        return all(self.is_settled.tolist())

    @property
    def open_share(self) -> float:
        """Of the cases, those that are not settled."""
        return 1 - float(self.is_settled.mean())

    @property
    def is_exhausted(self) -> bool:
        """Whether every explanation there is has been listed."""
        return bool(max(self.bounds.tolist()) == -math.inf)

    @property
    def proved(self) -> int:
        """How many of the listed explanations have their rank proved."""
        return int(np.count_nonzero(self.scores >= self.bounds[self.cases] - TIE))

    @property
    def gap(self) -> float:
        """How far the highest bound is above the best score."""
        return float(self.bounds.max()) - float(self.best.max())

    def offer(self, states: Ints, scores: Floats, cases: Ints | None = None) -> None:
        """Take in scored explanations, (rows, variables), which differ from each other."""
        if cases is None:
            cases = np.zeros(len(scores), np.intp)
        if self.constraints:
            scores = np.where(self.constraints.admits(states), scores, -math.inf)
        count = len(self.best)
        self.evaluations += np.bincount(cases, minlength=count)
        if held := len(self.scores):
            is_low = scores < self.floor[cases] - TIE
            np.maximum.at(self._evicted, cases[is_low], scores[is_low])
            if is_low.all():
                return
            states, scores, cases = states[~is_low], scores[~is_low], cases[~is_low]
            states = np.concatenate([self.states, states])
            scores = np.concatenate([self.scores, scores])
            cases = np.concatenate([self.cases, cases])
            close = (scores >= self.scores.min() - TIE).nonzero()[0]  # The others cannot be held.
            narrow = cases[close].astype(np.min_scalar_type(count))
            first, group = group_columns(np.vstack([narrow, states[close].T]))
            repeats = close[held:][first[group[held:]] < held]
            scores[repeats] = -math.inf
            self.evaluations -= np.bincount(cases[repeats], minlength=count)
        self._list(states, scores, cases)

    def _list(self, states: Ints, scores: Floats, cases: Ints) -> None:
        edges = (0, self.best), (self.k - 1, self.floor), (self.k, self._evicted)
        if len(self.best) == 1:
            order: Ints = (-scores).argsort(kind="stable")
            for rank, edge in edges:
                if rank < len(order):
                    edge[0] = max(edge[0], scores[order[rank]])
            kept = order[: self.k]
        else:
            order, ranks = rank_in_groups(cases, scores, stable=True)
            for rank, edge in edges:
                rows = order[ranks == rank]
                edge[cases[rows]] = np.maximum(edge[cases[rows]], scores[rows])
            kept = order[ranks < self.k]
        kept = kept[scores[kept] > -math.inf]
        self.states, self.scores, self.cases = states[kept], scores[kept], cases[kept]

    def tighten(self, bounds: Floats) -> None:
        """Record that no explanation which was never offered scores above `bounds`."""
        self._unseen = np.minimum(self._unseen, bounds)

    def tighten_by_mass(self, log_evidence: float) -> None:
        """Of a single case: no other explanation holds more mass than the listed ones leave."""
        left = 1 - math.fsum(np.exp(self.scores - log_evidence))
        self.tighten(np.array([log_evidence + math.log(max(left, 0) + TIE)]))

    def grow(self, k: int) -> None:
        """Make room for more explanations."""
        if k > self.k:
            self._reopen()
            self.k = k

    def cap(self, k: int) -> None:
        """Settle for `k` explanations, or for those that are listed already."""
        if k < self.k:
            self.k = max(k, int(np.bincount(self.cases).max(initial=0)))
            self._list(self.states, self.scores, self.cases)

    def constrain(self, constraints: Constraints) -> None:
        """Go on under `constraints`, which admit nothing that the earlier ones did not."""
        self._reopen()
        self.constraints = constraints
        if len(self.scores):
            self.best.fill(-math.inf)
            is_admitted = constraints.admits(self.states)
            self._list(self.states, np.where(is_admitted, self.scores, -math.inf), self.cases)

    def _reopen(self) -> None:
        self._unseen = self.bounds
        self._evicted.fill(-math.inf)
        self.floor.fill(-math.inf)
        self.revision += 1

    def rows_of(self, case: int) -> slice:
        return slice(self.cases.searchsorted(case), self.cases.searchsorted(case + 1))

    def bound_of(self, case: int) -> float:
        return max(self._unseen.item(case), self._evicted.item(case))
