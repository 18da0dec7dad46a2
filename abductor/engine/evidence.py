"""P(evidence): exact where that is within reach, and else between certain bounds."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from abductor.core.arrays import Cliques
from abductor.inference import costs
from abductor.inference.cases import log_sums, shared_problem, varied
from abductor.inference.order import Planner, planned
from abductor.inference.problem import NoisyParts, Weights, prune
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats
from abductor.model.budget import WORK_PER_SECOND, Budget, Stopped, bytes_needed
from abductor.model.network import Network
from abductor.model.result import TIE
from abductor.search.instance import Move

_MINI_BUCKET_LIMITS = 2**6, 2**10, 2**14, 2**17  # Larger ones fall out of the processor's cache.
_CUTSET_SHARE = 1 / 4  # Of the bounding work, for each explanation that is summed around.
_DENSE = 4, 2.4  # Shared causes to a finding, and findings to such a cause.
_CLOSE = 1e-3  # In nats. Bounds as close as this are not worth narrowing.


class ProbabilityOfEvidence:
    """The sum of all scores, for each case. It is planned first, so that its cost is known."""

    def __init__(self, network: Network, weights: Weights) -> None:
        self._network, self._weights = network, weights
        self._order: Cliques | None = None
        self._tree: Tree | None = None
        self._is_varied = bool(varied(weights))
        self._is_narrowed, self._low, self._high = False, -math.inf, math.inf
        self.logs: Floats | None = None
        """Once computed. They are -inf where the evidence is impossible."""

    def compute(
        self,
        budget: Budget,
        move: Move | None = None,
        most_seconds: float = costs.MOST_SUMMING_SECONDS,
    ) -> Floats | None:
        """`logs`, if they fit in `budget` beside a paused `move`."""
        if self.logs is None and move and move.log_evidence:
            known = move.log_evidence(budget)
            self.logs = None if known is None else np.array([known])
        if self.logs is not None:
            return self.logs
        budget = budget.beside(move.stored) if move else budget
        seconds = min(budget.seconds_left, most_seconds, costs.MOST_SUMMING_SECONDS)
        if self._order is None:
            self._order, self._tree = self._plan(budget)
        tree = self._tree
        if tree and tree.work <= seconds * WORK_PER_SECOND and budget.fits(tree.stored):
            if self._is_varied:
                self.logs = log_sums(self._problem, self._weights, tree, budget)
            else:
                self.logs = np.array([tree.log_total(tree.collected(budget))])
        return self.logs

    def narrow(self, budget: Budget) -> None:
        """For one case that `compute` has declined: spend a little work on `bounds`, once."""
        if self._is_narrowed:
            return
        self._is_narrowed = True
        with _if_it_fits():
            (self._by_branches if self._noisy else self._by_mini_buckets)(budget)
        if self._high == -math.inf:
            self.logs = np.array([-math.inf])

    def sum_around(self, explanation: Mapping[int, int], budget: Budget) -> None:
        """After `narrow`: raise the low end to the mass of all that lies near an explanation."""
        if not self._order or self._order.work == math.inf:
            return
        if self._noisy and not self._noisy.intermediates:  # Its branches have done better.
            return
        from abductor.inference.cutset import log_sum_around

        work = min(_CUTSET_SHARE * _bounding_work(budget), budget.memory / bytes_needed(1))
        with _if_it_fits():
            low = log_sum_around(self._problem, self._order, explanation, work, budget)
            self._low = max(self._low, low)

    def bounds(self, listed: Floats) -> tuple[float, float] | None:
        """On ln P(evidence) of one case, given the scores of some different explanations."""
        if self.logs is not None:
            return float(self.logs[0]), float(self.logs[0])
        high = self._high
        if self._network.is_bayesian:
            high = min(high, sum(math.log(own.max()) for own in self._weights.values()))
        low = max(self._low, float(np.logaddexp.reduce(listed)))
        return (low - TIE, high + TIE) if high < math.inf else None

    def _plan(self, budget: Budget) -> tuple[Cliques, Tree | None]:
        enter = shared_problem if self._is_varied else prune
        problem = enter(self._network, self._weights, ())
        self._noisy = problem.noisy
        if self._is_varied or (problem.noisy and _is_dense(problem.noisy)):
            self._problem, cliques = problem, Planner(problem.tables, problem.hint).best
        else:
            self._problem, planner = planned(problem)
            cliques = planner.improve(budget)
        if costs.CLIQUE_WORK * cliques.work > costs.MOST_SUMMING_SECONDS * WORK_PER_SECOND:
            return cliques, None
        return cliques, Tree(self._problem.tables, cliques.order, budget)

    def _by_branches(self, budget: Budget) -> None:
        from abductor.search.noisy.mass import mass_bounds

        assert self._noisy
        work = _bounding_work(budget, costs.MOST_BRANCHING_WORK)
        for low, high, spent in mass_bounds(self._noisy, budget):
            self._low, self._high = max(self._low, low), min(self._high, high)
            if spent > work or not self._high > self._low + _CLOSE:
                return

    def _by_mini_buckets(self, budget: Budget) -> None:
        """With equal weights and matched moments (Liu and Ihler 2011), as large as time allows."""
        assert self._order
        work = _bounding_work(budget)
        tables, order = self._problem.tables, self._order.order
        tree = Tree(tables, order, budget, limit=_MINI_BUCKET_LIMITS[0])
        for limit in _MINI_BUCKET_LIMITS[1:]:
            budget.check()
            larger = Tree(tables, order, budget, limit=limit)
            if larger.work > work or not budget.fits(larger.stored):
                break
            tree = larger
        self._high = tree.log_total(tree.collected(budget))


def _bounding_work(budget: Budget, most: float = costs.BOUNDING_WORK) -> float:
    if budget.seconds == math.inf:
        return min(most, costs.UNTIMED_BOUNDING_WORK)
    return min(most, costs.BOUNDING_SHARE * budget.seconds * WORK_PER_SECOND)


@contextmanager
def _if_it_fits() -> Iterator[None]:
    try:
        yield
    except Stopped as stop:
        if stop.reason != "memory":
            raise


def _is_dense(parts: NoisyParts) -> bool:
    """Whether so many causes share the findings, and nothing else ties them, that no planner will
    beat the order of the chains."""
    counts = Counter(parent for effect in parts.effects for parent in effect.node.scope[:-1])
    shared = [count for count in counts.values() if count > 1]
    is_two_layer = not parts.intermediates and np.diff(parts.plain.tables.scope_starts).max() < 2
    causes, findings = _DENSE
    is_crowded = len(shared) > causes * len(parts.effects)
    return bool(is_two_layer) and is_crowded and sum(shared) > findings * len(shared)
