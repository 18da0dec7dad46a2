"""The best explanations found so far, and what is proved about them."""

import math

import numpy as np

from abductor.inference.constraints import Constraints
from abductor.model.arrays import Floats, Ints
from abductor.model.result import TIE


class Ranking:
    """Up to `k` distinct, possible explanations, best first. Of tied ones, the earlier leads."""

    def __init__(self, k: int, constraints: Constraints | None = None) -> None:
        self.k = k
        self.constraints = constraints
        """The list and its bound speak only of the explanations that these admit."""
        self.revision = 0
        """Counts the changes of `k` and of `constraints`, after which there is more to prove."""
        self.states: Ints = np.zeros((0, 0), np.uint8)
        self.scores: Floats = np.zeros(0)
        self.evaluations = 0
        self.charged = 0
        """How many of the evaluations stand for other work, and scored no explanation."""
        self.best = -math.inf
        self.floor = -math.inf
        """The k-th score, which a newcomer must beat; -inf while there is room."""
        self._unseen, self._evicted = math.inf, -math.inf

    @classmethod
    def of(cls, k: int, states: Ints, scores: Floats, bound: float) -> Ranking:
        """Return the ranking of up to `k` possible explanations that are sorted already."""
        ranking = cls(k)
        ranking._keep(states, scores)
        ranking._unseen, ranking.evaluations = bound, len(scores)
        return ranking

    @property
    def bound(self) -> float:
        """No unlisted explanation scores higher: +inf if unknown, -inf if none is left."""
        return max(self._unseen, self._evicted)

    @property
    def is_settled(self) -> bool:
        """Whether all `k` ranks are proved, or fewer explanations exist and all are listed."""
        return self._unseen <= self.floor + TIE

    @property
    def is_exhausted(self) -> bool:
        """Whether every explanation there is has been listed."""
        return self.bound == -math.inf

    @property
    def proved(self) -> int:
        """How many of the listed explanations have their rank proved."""
        return int(np.count_nonzero(self.scores >= self.bound - TIE))

    @property
    def gap(self) -> float:
        """How far the bound is above the best score."""
        return self.bound - self.best

    def offer(self, states: Ints, scores: Floats) -> None:
        """Take in scored explanations, (rows, variables), which differ from each other."""
        if self.constraints:
            scores = np.where(self.constraints.admits(states), scores, -math.inf)
        self.evaluations += len(scores)
        if len(self.scores):
            is_low = scores < self.floor - TIE
            self._evicted = float(scores.max(where=is_low, initial=self._evicted))
            if is_low.all():
                return
            states, scores = states[~is_low].astype(self.states.dtype, copy=False), scores[~is_low]
            close = (scores >= self.scores[-1] - TIE).nonzero()[0]  # No other can be listed.
            listed = set(as_bytes(self.states[self.scores <= scores.max() + TIE]))
            repeats = close[np.array([row in listed for row in as_bytes(states[close])], bool)]
            scores[repeats] = -math.inf
            self.evaluations -= len(repeats)
            states = np.concatenate([self.states, states])
            scores = np.concatenate([self.scores, scores])
        self._list(states, scores)

    def _list(self, states: Ints, scores: Floats) -> None:
        order = (-scores).argsort(kind="stable")[: np.count_nonzero(scores > -math.inf)]
        if len(order) > self.k:
            self._evicted = max(self._evicted, scores.item(order[self.k]))
        self._keep(states.take(order[: self.k], axis=0), scores[order[: self.k]])

    def _keep(self, states: Ints, scores: Floats) -> None:
        self.states, self.scores = states, scores
        self.best = scores.item(0) if len(scores) else -math.inf
        self.floor = scores.item(-1) if len(scores) >= self.k else -math.inf

    def tighten(self, bound: float) -> None:
        """Record that no explanation which was never offered scores above `bound`."""
        self._unseen = min(self._unseen, bound)

    def tighten_by_mass(self, log_evidence: float) -> None:
        """Record that no other explanation holds more mass than the listed ones leave."""
        left = 1 - math.fsum(np.exp(self.scores - log_evidence))
        self.tighten(log_evidence + math.log(max(left, 0) + TIE))

    def grow(self, k: int) -> None:
        """Make room for more explanations."""
        if k > self.k:
            self._reopen()
            self.k = k

    def cap(self, k: int) -> None:
        """Settle for `k` explanations, or for those that are listed already."""
        if k < self.k:
            self.k = max(k, len(self.scores))
            self._list(self.states, self.scores)

    def constrain(self, constraints: Constraints) -> None:
        """Go on under `constraints`, which admit nothing that the earlier ones did not."""
        self._reopen()
        self.constraints = constraints
        if len(self.scores):
            self._list(self.states, np.where(constraints.admits(self.states), self.scores, -np.inf))

    def _reopen(self) -> None:
        self._unseen, self._evicted, self.floor = self.bound, -math.inf, -math.inf
        self.revision += 1


def as_bytes(states: Ints) -> list[bytes]:
    """Return each row as a key that is equal for equal rows."""
    if not states.size:
        return [b""] * len(states)
    rows = np.ascontiguousarray(states)
    keys: list[bytes] = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel().tolist()
    return keys
