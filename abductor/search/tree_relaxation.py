"""Bounds from a junction tree or from mini-buckets, and the ways to tighten them."""

import math
from collections.abc import Iterator
from functools import cached_property

from abductor.core import arrays
from abductor.core.beam import CrowdedError
from abductor.inference.evaluator import Evaluator
from abductor.inference.order import planned
from abductor.model.budget import WORK_PER_SECOND, Budget, Stopped
from abductor.search.bounds import Bounds, Route
from abductor.search.instance import Instance, Move
from abductor.search.trees import Trees

_FEWEST_RANKS = 64  # So few are tried in any memory.


class TreeRelaxation:
    """A `Relaxation` whose bounds are the messages of a collect pass."""

    wants_improver = True

    def __init__(self, instance: Instance) -> None:
        self._ranking, self._budget, self._tuning = (
            instance.ranking,
            instance.budget,
            instance.tuning,
        )
        uses = self._tuning.walks if instance.problem.has_sums else 1
        self.problem, planner = planned(instance.problem, uses)
        self._trees = Trees(self.problem, self._budget, self._tuning, planner)
        self._collect(self._trees.first())
        self.first_work = self._bounds.route.tree.work

    @property
    def stored(self) -> float:
        return self._bounds.route.tree.stored

    @property
    def row_work(self) -> float:
        return self._bounds.route.row_work

    @property
    def may_leap(self) -> bool:
        return self._bounds.route.is_split

    def room(self) -> tuple[int, int]:
        widest, most_ranks = self._bounds.room(self._ranking.constraints)
        return max(int(min(widest, self._crowded / 2)), 1), max(most_ranks, _FEWEST_RANKS)

    def search(self, width: int) -> Move:
        ranking, route, work = self._ranking, self._bounds.route, 0.0
        ranking.tighten(self._bounds.log_total)
        if not (ranking.constraints or route.is_walked or route.has_split_sums):
            allowance = self._tuning.diving_share * (route.tree.work + width * route.row_work)
            allowance = min(allowance, self._tuning.most_diving - self._dived)
            work = self._bounds.dive(ranking, math.inf if route.is_exact else allowance)
            self._dived += work
        if not ranking.is_settled:
            work += self._widen(width)
        return Move("widen", work)

    def tighten(self, stake: float, spent: float, must: bool) -> Iterator[Move]:
        in_time = self._budget.seconds_left * WORK_PER_SECOND / 2.5
        is_swept = spent > self._tuning.sweeping_work and not must
        if route := self._trees.enlarged(self._bounds.route, min(stake, in_time), must, is_swept):
            del self._bounds  # Its messages make room for the new ones.
            self._collect(route)
            yield Move("tighten", route.tree.work)
            yield from self._sweeps(spent)

    def log_evidence(self, budget: Budget) -> float | None:
        return None

    def _collect(self, route: Route) -> None:
        self._bounds = Bounds(route, self._budget, self._trees.slack)
        self._crowded = math.inf
        """A width at which the rows' messages did not fit."""
        self._dived = 0.0

    def _widen(self, width: int) -> float:
        evaluator = self._evaluator if self._bounds.route.has_split_sums else None
        while True:
            try:
                return self._bounds.widen(self._ranking, width, evaluator)
            except CrowdedError:
                if width == 1:
                    raise Stopped("memory") from None
                self._crowded, width = width, width // 2

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.problem, self._budget)

    def _sweeps(self, spent: float) -> Iterator[Move]:
        """Go over the mini-buckets again for as long as that closes a fair part of the gap."""
        bounds, ranking, tree = self._bounds, self._ranking, self._bounds.route.tree
        work, step, gains = (
            tree.work_of(arrays.DOWN) + tree.work_of(arrays.AGAIN),
            self._tuning.sweep_step,
            [],
        )
        allowance = spent * (2 if ranking.gap > self._tuning.far else 0.5)
        allowance = min(allowance, self._budget.seconds_left * WORK_PER_SECOND / 4)
        for _ in range(min(int(allowance / work), self._tuning.most_sweeps) if work else 0):
            gains.append(bounds.sweep(step))
            step = step if gains[-1] >= 0 else step / 2
            yield Move("sweep", work)
            gap = min(bounds.log_total - ranking.floor, 5)
            if (
                len(gains) > 2
                and gains[-1] >= 0
                and sum(map(abs, gains[-3:])) <= max(0.04 * gap, 0)
            ):
                return
