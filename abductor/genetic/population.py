"""A population as one array, and the operators that both algorithms breed it with."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from abductor.core import breeding
from abductor.inference.problem import Problem
from abductor.model.arrays import Floats, Ints


@dataclass(frozen=True, slots=True, eq=False)
class Population:
    states: Ints
    """(individuals, genes)."""
    scores: Floats
    """The logarithm of each one's fitness; -inf for one that is impossible."""
    keys: Ints
    """Equal for equal individuals."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Ints | slice) -> Population:
        return Population(self.states[rows], self.scores[rows], self.keys[rows])

    @classmethod
    def join(cls, parts: Iterable[Population]) -> Population:
        columns = zip(*[(part.states, part.scores, part.keys) for part in parts], strict=True)
        return cls(*map(np.concatenate, columns))

    def possible(self) -> Population:
        return self[(self.scores > -math.inf).nonzero()[0]]

    def fittest(self, count: int) -> Population:
        """Up to `count` distinct individuals, best first. Ties go by key."""
        rows = np.lexsort([self.keys, -self.scores])
        keys, is_first = self.keys[rows], np.ones(len(rows), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        return self[rows[is_first][:count]]

    def by_fitness(self, rng: Generator, count: int) -> Ints:
        """Proportionate selection; uniform if every individual is impossible."""
        best = self.scores.max()
        if best == -math.inf:
            return self.at_random(rng, count)
        wheel = np.exp(self.scores - best).cumsum()
        return self.states.take(wheel.searchsorted(rng.random(count) * wheel[-1], "right"), axis=0)

    def at_random(self, rng: Generator, count: int) -> Ints:
        return self.states.take((rng.random(count) * len(self)).astype(int), axis=0)


class Genome:
    """The shape of a problem's individuals: a gene for each maxed variable."""

    def __init__(self, problem: Problem) -> None:
        maxed = problem.maxed
        self.cards = problem.cards[maxed]
        self.space: int = math.prod(self.cards.tolist())
        """How many individuals there are."""
        # Crossover keeps runs of genes together, so the string follows the junction tree.
        places = np.arange(len(problem.cards))
        places[problem.hint[::-1]] = np.arange(len(problem.hint))[::-1]
        self._loci = places[maxed].argsort().argsort()

    def __len__(self) -> int:
        return len(self.cards)

    def uniform(self, rng: Generator, count: int) -> Ints:
        return (rng.random((count, len(self))) * self.cards).astype(np.int32)

    def cross(self, rng: Generator, mothers: Ints, fathers: Ints, rate: float = 1.0) -> Ints:
        """Two children of each pair, by two-point crossover with chance `rate`, else copies."""
        draws = rng.random(3 * len(mothers))
        mates = as_genes(mothers), as_genes(fathers)
        return np.asarray(breeding.crossed(*mates, self._loci, rate, draws))

    def mutate(
        self, rng: Generator, parents: Ints, rate: float | None = None, always: bool = False
    ) -> Ints:
        """Each gene takes another of its states with chance `rate`: by default, 1 / genes.

        With `always`, an individual that this would leave as it was has one gene changed.
        """
        rate = 1 / max(len(self), 1) if rate is None else rate
        count, always = rng.binomial(parents.size, rate), always and rate * len(self) > 0
        draws = rng.random(2 * (count + len(parents)))
        return np.asarray(breeding.mutated(as_genes(parents), self.cards, count, always, draws))


def as_genes(states: Ints) -> Ints:
    """Return states in the form that the compiled operators take."""
    return np.ascontiguousarray(states, np.int32)
