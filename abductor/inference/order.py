"""Looking for a good elimination order, for as long as that repays its cost."""

import math

import numpy as np

from abductor.core.arrays import Cliques, Tables, ints
from abductor.core.ordering import MinFill, cliques_of, depth_first
from abductor.inference import costs
from abductor.inference.problem import Problem, simplify
from abductor.model.arrays import Ints
from abductor.model.budget import WORK_PER_SECOND, Budget

FIRST, LAST, GIVEN = range(3)
"""The stages of an order. A variable that is given is not eliminated at all."""

_HOPELESS = 1e100  # A table this large makes the rest of an order a formality.


class Planner:
    """Keeps the best order found for some tables, and looks for a better one when asked."""

    def __init__(self, tables: Tables, hint: Ints, stages: Ints | None = None) -> None:
        self._tables = tables
        self._stages = ints(len(tables.cards)) if stages is None else stages
        self._tries = self._tries_at_gain = 0
        self._spent = self._spent_at_gain = 0.0
        self.best = self._cliques(hint)

    def improve(
        self,
        budget: Budget,
        most_work: float = math.inf,
        uses: float = 1,
        patience: float = costs.PLANNING_PATIENCE,
    ) -> Cliques:
        """Plan until that has taken a good part of what `uses` passes over the tree would.

        It ends sooner if the `patience` share of that brings no gain.
        """
        most_work = min(most_work, costs.MOST_PLANNING, budget.seconds * WORK_PER_SECOND / 25)
        least_try = costs.CALL_WORK + costs.OPERATION_WORK * len(self.best.order)
        if self.best.work == math.inf and not self._tries:
            self._replan(budget)
        while self.best.work < (math.inf if self._tries < 2 else costs.OUT_OF_REACH):
            allowed = min(uses * costs.CLIQUE_WORK * self.best.work / 2, most_work)
            is_exhausted = self._tries - self._tries_at_gain > 2 * len(self.best.order)
            in_vain = self._spent - 1.5 * self._spent_at_gain
            if allowed - self._spent < least_try or is_exhausted or in_vain > patience * allowed:
                break
            self._replan(budget)
        return self.best

    def _replan(self, budget: Budget) -> None:
        """Try one more greedy order, and keep it if it is the best."""
        budget.check()
        best, greedy = self.best, MinFill(self._tables, self._stages, self._tries)
        order, steps = greedy.order(best.work, budget.check)
        self._tries += 1
        self._spent += costs.CALL_WORK + costs.ORDERING_WORK * (steps + 20 * len(best.order))
        if order is not None:
            found = self._cliques(order)
            if found.work < 0.9 * best.work:
                self._spent_at_gain, self._tries_at_gain = self._spent, self._tries
            if found.work < best.work or best.work == math.inf:
                self.best = found

    def _cliques(self, hint: Ints) -> Cliques:
        return cliques_of(self._tables, hint, self._stages, _HOPELESS)

    def for_search(self) -> Cliques:
        """Return the best order, sorted so that a search has few variables to remember."""
        return self._cliques(depth_first(self.best)) if self.best.work < math.inf else self.best


def stages_of(problem: Problem, stage: int) -> Ints:
    """Return stages in which the summed variables go first, and the maxed ones have `stage`."""
    return np.where(problem.columns >= 0, stage, FIRST)


def planned(problem: Problem, uses: float = 1) -> tuple[Problem, Planner]:
    """Return the problem, simplified if `uses` passes over its tree repay that, and its planner."""
    tables, (entry_work, table_work) = problem.tables, costs.SIMPLIFYING_WORK
    price = costs.CALL_WORK + entry_work * len(tables.values) + table_work * len(tables.in_logs)
    planner = Planner(tables, problem.hint)
    if uses * costs.CLIQUE_WORK * planner.best.work > price:
        problem = simplify(problem)
        planner = Planner(problem.tables, problem.hint)
    return problem, planner
