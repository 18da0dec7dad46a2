"""The evaluation function of de Campos, Gámez and Moral (1999, section 2), for whole populations.

Every message that is the same for all explanations is sent once. So is one that is small enough to
be tabulated for every state of the explained variables in it. What is left is one collect pass in
which each table is read at each row's states, which is the paper's consistent marginalisation.
"""

import math
from threading import Lock

import numpy as np

from abductor.core import arrays
from abductor.core.arrays import ints
from abductor.core.beam import Beam, CrowdedError
from abductor.inference import costs
from abductor.inference.order import GIVEN, Planner, stages_of
from abductor.inference.problem import Problem, simplify
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import ENTRY_BYTES, Budget, Stopped

_TABULATED = 2**12
_MOST_ROWS = 1024  # In one pass. Rows that read the same entries share their messages.


class Evaluator:
    """Exact scores, ln P(explanation, evidence), of states of `problem.maxed`.

    A score is what the tree makes of the tables, times any noisy `effects`, which are then no part
    of `problem`.
    """

    def __init__(self, problem: Problem, budget: Budget, precompute: bool = True) -> None:
        self._arguments, self._lock = (problem, budget, precompute), Lock()
        self.effects = None
        if problem.noisy:
            from abductor.inference.effects import without_effects

            problem, self.effects = without_effects(problem)
        self.problem, self._budget = problem, budget
        planner = Planner(problem.tables, problem.hint, stages_of(problem, GIVEN))
        planner.improve(budget, uses=300)
        tabulated = min(_TABULATED, budget.memory / 32 / (problem.size + 1)) if precompute else -1
        order = planner.for_search().order
        tree = Tree(problem.tables, order, budget, problem.columns, tabulated=tabulated)
        tree.program.read(tree.roots, -1)
        steps = (np.asarray(tree.plan.phases) >= arrays.CARRIED).nonzero()[0]
        self._beam = Beam(tree.plan, tree.collected(budget), steps, budget.check)
        row_bytes, _, carried = self._beam.row_sizes()
        budget.reserve(tree.stored + carried)
        self._room = int(min(budget.beside(tree.stored).memory, 2**36) / 2)
        scratch = min(self._room, 8 * budget.scratch_entries * ENTRY_BYTES)
        self._most_rows = int(
            min(scratch / (row_bytes + 2 * ENTRY_BYTES * carried) + 1, _MOST_ROWS)
        )
        reads, sends = tree.program.cost(arrays.CARRIED)
        self.row_work = costs.READ_WORK * reads + 40 * sends + 4 * len(tree.roots)
        """The work of scoring one more row."""
        self.row_work += self.effects.row_work if self.effects else 1
        self.call_work = costs.CALL_WORK + costs.OPERATION_WORK * sends + 100 * len(tree.roots)

    def __reduce__(self) -> tuple[type[Evaluator], tuple[Problem, Budget, bool]]:
        """Compiled objects cannot be pickled, so a copy is built anew."""
        return Evaluator, self._arguments

    def score(self, states: Ints) -> Floats:
        """(rows, maxed variables) to (rows,). An impossible explanation scores -inf."""
        scores, no_slack = np.zeros(len(states)), np.zeros(0)
        for start in range(0, len(states), self._most_rows):
            rows = slice(start, start + self._most_rows)
            given = np.ascontiguousarray(states[rows], np.int32)
            ends = ints(1, len(given))
            try:
                with self._lock:  # The beam has one set of buffers, and users' threads share it.
                    scores[rows] = self._beam.run(
                        given, scores[rows], ends, (1, 1), -math.inf, math.inf, self._room, no_slack
                    )[1]
            except CrowdedError:
                raise Stopped("memory") from None
            if self.effects:
                scores[rows] += self.effects.score(self.problem.widen(given))
        return scores


def evaluator_for(problem: Problem, budget: Budget) -> Evaluator:
    """Return one for many rows, so of the simplified problem, unless that would lose effects."""
    return Evaluator(problem if problem.noisy else simplify(problem), budget)
