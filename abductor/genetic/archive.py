"""Fitness, with a record of all that was scored, so that nothing is scored twice."""

import math
from collections.abc import Callable

import numpy as np

from abductor.core.breeding import Record
from abductor.genetic.population import Genome, Population, as_genes
from abductor.inference.evaluator import evaluator_for
from abductor.inference.problem import Problem
from abductor.inference.ranking import Ranking
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget

_WORK_AT_ONCE = 3e7  # Between offers to the ranking: a stop loses no more than this.
_GENES_AT_ONCE = 2**20
_MOST_REMEMBERED = 2**23
_MOST_IDLE = 100  # Generations with nothing new, after which a budget of evaluations is given up.


class Archive:
    """Scores the individuals of one problem, counts them, and offers ground ones to the ranking."""

    def __init__(
        self,
        problem: Problem,
        ranking: Ranking,
        budget: Budget,
        max_evaluations: int | None = None,
        is_ground: bool = True,
    ) -> None:
        self.evaluator = evaluator_for(problem, budget)
        self.problem = problem if problem.noisy else self.evaluator.problem
        self.genome = Genome(self.problem)
        self.budget = budget
        self._ranking, self._is_ground, self._revision = ranking, is_ground, ranking.revision
        self._max_evaluations, self._idle = max_evaluations or math.inf, 0
        self._record = Record(int(min(budget.memory / 256, _MOST_REMEMBERED)))
        # Where keys are hashes, a collision skips an individual. It never lists a wrong score.
        self._key_weights = (
            self.genome.space // self.genome.cards.cumprod()
            if self.genome.space < 2**63
            else np.random.default_rng(0).integers(-(2**63), 2**63, len(self.genome))
        )

    @property
    def is_exhausted(self) -> bool:
        """Whether every individual has been scored."""
        return len(self._record) == self.genome.space

    @property
    def is_spent(self) -> bool:
        """Whether nothing is left to score, or no evaluation to score it with."""
        is_stuck = self._max_evaluations < math.inf and self._idle >= _MOST_IDLE
        return self.is_exhausted or is_stuck or not self.has_room_for(1)

    def has_room_for(self, evaluations: int) -> bool:
        return evaluations <= self._room

    def charge(self, evaluations: int) -> None:
        """Count work that scored no ground individual."""
        charged = min(evaluations, self._room)
        self._ranking.evaluations += charged
        self._ranking.charged += charged

    def reserve(self, population: int) -> None:
        """Refuse a population that would not fit, with its parents and its selection."""
        self.budget.reserve(population * (2 * len(self.genome) + 16))

    def bred(self, count: int, make: Callable[[slice], Ints], row_entries: int = 0) -> Population:
        """`count` scored individuals. `make` supplies those at some places, a block at a time."""
        entries = min(_GENES_AT_ONCE, self.budget.scratch_entries)
        block = 2 * max(entries // (2 * (len(self.genome) + row_entries) + 16), 1)
        starts = range(0, max(count, 1), block)
        room = self._room
        parts = [self.score(make(slice(start, min(start + block, count)))) for start in starts]
        self._idle = self._idle + 1 if self._room == room else 0
        return parts[0] if len(parts) == 1 else Population.join(parts)

    def score(self, states: Ints) -> Population:
        """New individuals past the last evaluation allowed count as impossible."""
        self.budget.check()
        states = as_genes(states)
        keys = self._keys(states)
        scores, slots, new = self._record.enter(keys, self._room)
        work = max(_WORK_AT_ONCE, 4 * self.evaluator.call_work)
        run = int(work // self.evaluator.row_work) + 1
        for start in range(0, len(new), run):
            rows = new[start : start + run]
            scores[slots[rows]] = self._evaluate(states.take(rows, axis=0))
        # A ranking that has grown since may have turned away some that it would now list.
        if self._is_ground and self.is_exhausted and self._ranking.revision == self._revision:
            self._ranking.tighten(-np.inf)
        return Population(states, scores[slots], keys)

    @property
    def _room(self) -> int:
        return int(min(self._max_evaluations, 2**62)) - self._ranking.evaluations

    def _keys(self, states: Ints) -> Ints:
        keys: Ints = np.einsum("ij,j->i", states, self._key_weights, dtype=np.int64)
        return keys

    def _evaluate(self, states: Ints) -> Floats:
        scores = self.evaluator.score(states)
        if self._is_ground:
            self._ranking.offer(self.problem.widen(states), scores)
        else:
            self.charge(len(states))
        return scores
