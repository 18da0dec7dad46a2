"""The search that proves its ranks: cheap bounds and a narrow beam first, then better and wider.

| Move      | What it does                       | Its work                                  |
|-----------|------------------------------------|-------------------------------------------|
| widen     | A pass of the beam.                | About 4 times that of the pass before.    |
| improve   | Looks for better explanations.     | A share, while a proof is far off.        |
| tighten   | Moves to better bounds.            | Less than the wider pass that it spares.  |
"""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from abductor.inference.order import Planner
from abductor.model.budget import Stopped
from abductor.search.instance import Instance, Move, Solve
from abductor.search.relaxation import Relaxation
from abductor.search.tree_relaxation import TreeRelaxation


def search(instance: Instance, improver: Solve | None = None) -> Iterator[Move]:
    """Moves until the ranking is settled. It may be grown or constrained between them.

    `improver` offers better explanations, and proves nothing. A limit raises `Stopped`.
    """
    if improver and _is_slow_to_plan(instance):
        yield from islice(improver(instance), 1)  # Any answer first.
    yield from _Search(instance, improver).moves()


def _is_slow_to_plan(instance: Instance) -> bool:
    problem = instance.problem
    if problem.noisy or len(problem.tables.in_logs) < instance.tuning.sampling_tables:
        return False
    return Planner(problem.tables, problem.hint).best.work > 1e30


def _cheapest_relaxation(instance: Instance) -> Relaxation:
    if instance.problem.noisy:
        from abductor.search.noisy.relaxation import NoisyRelaxation, tangents_cost_less

        if tangents_cost_less(instance.problem, instance.tuning, instance.budget):
            return NoisyRelaxation(instance, by_trees=search)
    return TreeRelaxation(instance)


class _Search:
    def __init__(self, instance: Instance, improver: Solve | None) -> None:
        self._instance = instance
        self._ranking, self._tuning = instance.ranking, instance.tuning
        self._relaxation = _cheapest_relaxation(instance)
        self._improver = improver if self._relaxation.wants_improver else None
        self._spent = self._relaxation.first_work
        self._improvements: Iterator[Move] | None = None
        self._searched = self._credit = self._credited = 0.0

    def moves(self) -> Iterator[Move]:
        ranking, relaxation = self._ranking, self._relaxation
        width = self._first_width()
        while not ranking.is_settled:
            widest, most_ranks = relaxation.room()
            ranking.cap(most_ranks)
            revision, width, start = ranking.revision, min(width, widest), time.perf_counter()
            beam = relaxation.search(width)
            seconds = time.perf_counter() - start
            self._searched += beam.work
            yield from self._counted([beam])
            if ranking.revision > revision or ranking.is_settled:
                width = max(int(width / self._tuning.width_growth**2), self._first_width())
                continue
            yield from self._improve()
            before, is_stuck = self._spent, width == widest and ranking.revision == revision
            yield from self._tighten(beam.work, must=is_stuck)
            width = self._next_width(width, beam.work, self._spent - before, seconds)

    def _enough_rows(self) -> int:
        return self._ranking.k + self._tuning.spare_rows

    def _first_width(self) -> int:
        """Return enough rows for K if they are affordable, and more after dear bounds."""
        relaxation, tuning = self._relaxation, self._tuning
        cheap = relaxation.first_work / tuning.width_growth**3 / (relaxation.row_work + 1000)
        affordable = tuning.first_pass_work / relaxation.row_work + 1
        return int(min(max(self._enough_rows(), cheap), affordable))

    def _next_width(self, width: int, beam_work: float, bounds_work: float, seconds: float) -> int:
        """Neither the bounds nor the beam should get far more work than the other."""
        usual, ratio = self._tuning.width_growth, bounds_work / max(beam_work, 1)
        growth = usual / 2 if 0 < ratio < 3 else min(max(usual, ratio / usual), usual**2)
        # A pass that the deadline cuts finds nothing, so the last one is made to fit.
        in_time = max(0.8 * self._instance.budget.seconds_left / seconds, 1.5)
        least = min(self._enough_rows(), 4 * width)
        return max(math.ceil(width * min(growth, in_time)), least)

    def _tighten(self, beam_work: float, must: bool) -> Iterator[Move]:
        if self._ranking.is_settled:
            return
        before = self._spent
        is_far = self._ranking.gap > self._tuning.far
        stake = max(beam_work, before / 3) if is_far else beam_work
        yield from self._counted(self._relaxation.tighten(stake, before, must))
        if must and self._spent == before:
            raise Stopped("memory")

    def _improve(self) -> Iterator[Move]:
        """The higher floor that this leaves lets the next pass drop more."""
        relaxation, is_very_far = self._relaxation, self._ranking.gap > 4 * self._tuning.far
        # Split sums can lead a beam astray, and a total explanation is then the better start.
        is_astray = is_very_far and relaxation.may_leap and relaxation.problem.has_sums
        is_due = is_astray or self._searched > self._tuning.improving_work
        share = self._improving_share() if self._improver and is_due else 0
        self._credit += (self._spent - self._credited) * share
        self._credited = self._spent
        if not self._improver or self._credit <= 0:
            return
        if self._improvements is None:
            budget = self._instance.budget.beside(relaxation.stored)
            own = replace(self._instance, problem=relaxation.problem, budget=budget)
            self._improvements = self._improver(own)
        while self._credit > 0 and (move := next(self._improvements, None)):
            self._credit -= move.work
            yield move._replace(stored=move.stored + relaxation.stored)

    def _improving_share(self) -> float:
        near, far, out_of_reach = self._tuning.improving_shares
        if self._ranking.gap <= self._tuning.far:
            return near
        budget = self._instance.budget
        is_late = budget.seconds_left < 0.6 * budget.seconds
        return out_of_reach if is_late and not self._relaxation.may_leap else far

    def _counted(self, moves: Iterable[Move]) -> Iterator[Move]:
        relaxation = self._relaxation
        for move in moves:
            self._spent += move.work
            yield Move(move.name, move.work, relaxation.stored, relaxation.log_evidence)
