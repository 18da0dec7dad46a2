"""A population as one array, and the operators that both algorithms breed it with."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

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
        rows = firsts_by_key(self.keys)
        return self[rows[(-self.scores[rows]).argsort(kind="stable")[:count]]]

    def by_fitness(self, rng: Generator, count: int) -> Ints:
        """Proportionate selection; uniform if every individual is impossible."""
        best = self.scores.max()
        if best == -math.inf:
            return self.at_random(rng, count)
        wheel = np.exp(self.scores - best).cumsum()
        return self.states.take(wheel.searchsorted(rng.random(count) * wheel[-1], "right"), axis=0)

    def at_random(self, rng: Generator, count: int) -> Ints:
        return self.states.take(_below(len(self), rng.random(count)), axis=0)


class Genome:
    """The shape of a problem's individuals: a gene for each maxed variable."""

    def __init__(self, problem: Problem) -> None:
        maxed = problem.maxed
        self.cards = problem.cards[maxed]
        self.space: int = math.prod(self.cards.tolist())
        """How many individuals there are."""
        self._dtype = problem.network.state_dtype
        # Crossover keeps runs of genes together, so the string follows the junction tree.
        places = np.arange(len(problem.cards))
        places[problem.hint[::-1]] = np.arange(len(problem.hint))[::-1]
        self._loci = places[maxed].argsort().argsort()

    def __len__(self) -> int:
        return len(self.cards)

    def uniform(self, rng: Generator, count: int) -> Ints:
        return rng.integers(self.cards, size=(count, len(self))).astype(self._dtype)

    def cross(self, rng: Generator, mothers: Ints, fathers: Ints, rate: float = 1.0) -> Ints:
        """Two children of each pair, by two-point crossover with chance `rate`, else copies."""
        genes, draws = len(self), rng.random((3, len(mothers), 1))
        first = _below(genes + 1, draws[0])
        second = (first + (_below(genes, draws[1]) + 1) * (draws[2] < rate)) % (genes + 1)
        changes = (mothers ^ fathers) * ((self._loci < first) != (self._loci < second))
        return np.concatenate([mothers ^ changes, fathers ^ changes])

    def mutate(
        self, rng: Generator, parents: Ints, rate: float | None = None, always: bool = False
    ) -> Ints:
        """Each gene takes another of its states with chance `rate`: by default, 1 / genes.

        With `always`, an individual that this would leave as it was has one gene changed.
        """
        rate = 1 / max(len(self), 1) if rate is None else rate
        places = rng.choice(parents.size, rng.binomial(parents.size, rate), replace=False)
        if always and rate and len(self):
            is_spared = np.bincount(places // len(self), minlength=len(parents)) == 0
            firsts = is_spared.nonzero()[0] * len(self)
            places = np.concatenate([places, firsts + _below(len(self), rng.random(len(firsts)))])
        children, cards = parents.flatten(), self.cards[places % max(len(self), 1)]
        steps = _below(cards - 1, rng.random(len(places))) + 1
        children[places] = (children[places] + steps) % cards
        return children.reshape(parents.shape)


def firsts_by_key(keys: Ints) -> Ints:
    """Return where each distinct key first occurs, in the order of the keys."""
    order = keys.argsort(kind="stable")
    ordered, is_first = keys[order], np.ones(len(keys), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return order[is_first]


def _below(limits: int | Ints, draws: Floats) -> Ints:
    """Turn uniform draws into whole numbers. On small arrays `rng.integers` is far slower."""
    return (draws * limits).astype(np.intp)
