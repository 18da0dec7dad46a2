"""Upper bounds from one collect pass, and the two searches that read them."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from abductor.core import arrays
from abductor.core.arrays import ints
from abductor.core.beam import MOST_ROWS, Beam, CrowdedError
from abductor.core.dives import Dives
from abductor.inference import costs
from abductor.inference.constraints import Constraints
from abductor.inference.evaluator import Evaluator
from abductor.inference.problem import Problem
from abductor.inference.ranking import Ranking
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import ENTRY_BYTES, Budget
from abductor.model.result import TIE
from abductor.search.route import inexact_steps

SLACK = TIE / 4
"""A row must beat the floor by this much, which is more than rounding and less than a tie."""

_MOST_MEMORY = 2**36  # Stands in for no limit.
_BACK_BYTES = 8  # Of the way back, for each row of each choice.
_STATES_AT_ONCE = 2**16


class Route:
    """A tree with the steps that a search takes through it. It depends on no table's numbers."""

    def __init__(self, problem: Problem, tree: Tree) -> None:
        self.problem, self.tree = problem, tree
        self.exact = tree.program.exact_steps()
        """The last steps, whose bounds are exact, so that the K best rows are always enough."""
        before = len(tree.program)
        self.inexact = np.array(inexact_steps(tree.program, problem.columns), np.int64)
        self.is_walked = len(tree.program) > before
        self.is_split, self.has_split_sums = tree.program.splits()
        """Once a sum has been split, a finished row's bound is no longer its score."""
        self.is_exact = not self.is_split and not len(self.inexact)
        self.row_work = tree.work_of(arrays.CARRIED) / 2 + 30 * len(self.inexact) + 1
        """About what a pass costs for each row of its width."""


class Bounds:
    """A route with the messages of its tree."""

    def __init__(self, route: Route, budget: Budget, slack: Floats | None = None) -> None:
        """The passes add to `slack` how far they see their bound fall at each variable."""
        self.route, self._budget, stored = route, budget, route.tree.stored
        self._room = int(min(budget.beside(stored).memory, _MOST_MEMORY) / 4)
        # Memory costs nothing until it is touched, but a large arena is slow to move.
        is_large = route.is_walked and stored > costs.CACHED_ENTRIES
        self._kernel = route.tree.collected(budget, self._room // ENTRY_BYTES if is_large else 0)
        self._beams: dict[bool, list[Beam]] = {}
        self._constraints: Constraints | None = None
        self._slack = np.zeros(len(route.problem.cards)) if slack is None else slack
        self._dives_revision = -1

    @cached_property
    def log_total(self) -> float:
        """No explanation scores higher."""
        return self.route.tree.log_total(self._kernel)

    def sweep(self, step: float) -> float:
        """Go down and up the mini-buckets once more, and return how far that lowered the bound."""
        before = self.log_total
        self._kernel.run(arrays.DOWN, arrays.DOWN)
        self._kernel.run(arrays.AGAIN, arrays.AGAIN, step)
        self.log_total, self._dives_revision = self.route.tree.log_total(self._kernel), -1
        return before - self.log_total if before > -math.inf else 0.0

    def room(self, constraints: Constraints | None) -> tuple[int, int]:
        """Return the widest beam and the most ranks that fit in memory."""
        states = 16 * len(self.route.problem.explain) + 100
        if not constraints and not len(self.route.inexact):
            return 1, 8 * self._room // states
        row_bytes, choices, _ = self._beams_under(constraints)[0].row_sizes()
        rank = states + _BACK_BYTES * len(self.route.problem.maxed) + row_bytes
        # The beam narrows as the way back fills its room, so this allows for a few steps only.
        row = rank if self.route.has_split_sums else row_bytes + _BACK_BYTES * min(choices, 32)
        return int(min(max(self._room // row, 1), MOST_ROWS)), 2 * self._room // rank

    def dive(self, ranking: Ranking, allowance: float) -> float:
        """Dive for about `allowance`, and return the work. The route must not be walked.

        The dives go on from where they were, unless the bounds or the ranking's K have changed.
        """
        dives, route, work = self._dives, self.route, 0
        if self._dives_revision != ranking.revision:
            self._dives_revision = ranking.revision
            dives.start(self._kernel.reserve(0)[0], self.log_total, SLACK / 2)
        at_once = _STATES_AT_ONCE // (len(route.problem.explain) + 1) + 1
        while work < allowance and not ranking.is_settled:
            wanted = (
                ranking.k if route.is_exact or ranking.floor == -math.inf else ranking.k // 4 + 1
            )
            floor = ranking.floor + SLACK
            parts: list[tuple[Ints, Floats]] = []
            while not parts or (wanted and work < allowance and not dives.is_finished(floor)):
                self._budget.check()
                most_queued = wanted if route.is_exact else self._room // 128 + 64
                most_work = int(min(allowance - work, 4 * costs.CHECK_WORK))
                states, scores, spent = dives.run(
                    floor, min(wanted, at_once), most_queued, most_work + 1
                )
                parts.append((route.problem.widen(states), scores))
                wanted, work = wanted - len(scores), work + spent
            ranking.offer(
                *parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
            )
            ranking.tighten(dives.bound())
            if wanted:
                break
        return work

    def widen(self, ranking: Ranking, width: int, evaluator: Evaluator | None = None) -> float:
        """Run one pass of the beam, and return its work. Split sums need an `evaluator`."""
        floor, spread, problem = ranking.floor + SLACK, math.inf, self.route.problem
        if not evaluator and (ranking.k == 1 or ranking.floor > -math.inf):
            spread = (ranking.best - ranking.floor if ranking.k > 1 else 0) - SLACK
        scores = np.full(int(self.log_total > floor), self.log_total)
        states: Ints = np.zeros((len(scores), len(problem.maxed)), np.int32)
        widths = width, max(ranking.k, width) if evaluator else ranking.k
        states, scores, given_up, has_merged, work = self._follow(
            states, scores, ints(1, len(scores)), widths, ranking.constraints, floor, spread
        )
        dropped = given_up.item()
        if evaluator:
            # The bounds are no scores, so rows are scored, highest first, while they may matter.
            rows, run = np.argsort(-scores), 16
            while len(rows) and scores[rows[0]] > ranking.floor:
                some, rows, run = states[rows[:run]], rows[run:], min(2 * run, 2**14)
                ranking.offer(problem.widen(some), evaluator.score(some))
                work += evaluator.call_work + len(some) * evaluator.row_work
            dropped = float(scores[rows].max(initial=dropped))
        else:
            ranking.offer(problem.widen(states), scores)
        if has_merged:  # Such a row ends at least `spread` below what its leader goes on to score.
            dropped = max(dropped, max(dropped, ranking.best) - spread)
        ranking.tighten(min(max(dropped, floor), self.log_total))
        return work

    def widen_cases(
        self, cases: Ints, k: int, width: int, constraints: Constraints | None
    ) -> tuple[list[Ranking], float]:
        """Run one pass for these cases of the tree, and return their rankings and the work."""
        problem, totals = self.route.problem, self.route.tree.log_totals(self._kernel)[cases]
        if len(cases) * width > self.room(constraints)[1]:
            raise CrowdedError
        is_possible = totals > -math.inf
        firsts = np.zeros((is_possible.sum(), len(problem.maxed) + 1), np.int32)
        firsts[:, -1], ends = cases[is_possible], is_possible.cumsum()
        states, scores, dropped, _, work = self._follow(
            firsts, totals[is_possible], ends, (width, k), constraints
        )
        best_first = np.lexsort([-scores, states[:, -1]])
        states, scores = problem.widen(states[best_first]), scores[best_first]
        rows = [slice(*pair) for pair in pairwise([0, *ends.tolist()])]
        parts = zip(rows, dropped.tolist(), strict=True)
        return [Ranking.of(k, states[some], scores[some], bound) for some, bound in parts], work

    def _follow(
        self,
        states: Ints,
        scores: Floats,
        ends: Ints,
        widths: tuple[int, int],
        constraints: Constraints | None,
        floor: float = -math.inf,
        spread: float = math.inf,
    ) -> tuple[Ints, Floats, Floats, bool, float]:
        """Take rows along the whole route. `Beam.run` says what goes in and what comes back."""
        dropped, work, has_merged = np.full(len(ends), -math.inf), costs.CALL_WORK, False
        for beam in self._beams_under(constraints):
            states, scores, given_up, merged, spent = beam.run(
                states, scores, ends, widths, floor, spread, self._room, self._slack
            )
            np.maximum(dropped, given_up, out=dropped)
            work, has_merged, widths = work + spent, has_merged or merged, (widths[1], widths[1])
        return states, scores, dropped, has_merged, work

    def _beams_under(self, constraints: Constraints | None) -> list[Beam]:
        """Return a beam for each part of the route. No bound knows of constraints, so under them
        no step is exact."""
        route, is_constrained = self.route, constraints is not None
        if is_constrained not in self._beams:
            parts = [route.inexact, route.exact]
            parts = [np.concatenate(parts)] if is_constrained else parts
            plan, check = route.tree.plan, self._budget.check
            self._beams[is_constrained] = [
                Beam(plan, self._kernel, steps, check) for steps in parts
            ]
        if constraints and constraints is not self._constraints:
            self._constraints = constraints
            self._beams[True][0].constrain(*_counter_steps(constraints, route.problem))
        return self._beams[is_constrained]

    @cached_property
    def _dives(self) -> Dives:
        route = self.route
        steps = np.concatenate([route.inexact, route.exact])
        return Dives(route.tree.plan, steps, route.problem.tables, len(route.inexact))


def _counter_steps(constraints: Constraints, problem: Problem) -> tuple[Ints, int]:
    """Return the constraints in the form that `Beam.constrain` takes."""
    cards, tables = problem.cards[problem.explained, None], problem.tables
    stride = int(cards.max(initial=1))
    states = np.arange(stride).clip(max=cards - 1)
    places = tables.state_starts[problem.explained, None] + states
    steps = constraints.steps[np.arange(len(cards))[:, None], tables.labels[places]]
    is_open = cards[:, 0] > 1
    start = steps[~is_open, 0].sum(axis=0) - constraints.least
    rows = steps[is_open].reshape(len(problem.maxed) * stride, len(start))
    return np.vstack([rows, start]).astype(np.int32), stride
