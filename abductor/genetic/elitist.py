"""The elitist genetic algorithm of de Campos, Gámez and Moral (1999, section 3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from abductor.genetic import custom
from abductor.genetic.archive import Archive
from abductor.genetic.initialiser import Initialiser
from abductor.genetic.options import GeneticOptions
from abductor.genetic.population import Population
from abductor.inference.problem import Weights
from abductor.model.arrays import Ints
from abductor.search.instance import Instance, Move

# The paper's three experiments: (a search space up to this size, population, generations).
_PAPER_SIZES = ((10**4, 125, 20), (10**6, 300, 30), (math.inf, 500, 100))
_SAMPLED_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class Variation:
    """How many children each operator adds to a generation."""

    crossed: int
    mutated: int
    options: GeneticOptions

    def of(self, parents: Population, archive: Archive, rng: Generator) -> Population:
        genome, problem, options = archive.genome, archive.problem, self.options

        def children(rows: slice) -> Ints:
            count = rows.stop - rows.start
            crossed = min(max(self.crossed - rows.start, 0), count)
            pairs = crossed if options.crossover else (crossed + 1) // 2
            mates = parents.by_fitness(rng, pairs), parents.at_random(rng, pairs)
            mutating = parents.at_random(rng, count - crossed)
            if rows.start <= self.crossed:
                mutating[:1] = parents.states[parents.scores.argmax()]
            if options.mutation and len(mutating):
                mutants = custom.mutated(options.mutation, problem, rng, mutating)
            else:
                mutants = genome.mutate(rng, mutating, options.mutation_rate, always=True)
            if options.crossover and crossed:
                return np.concatenate(
                    [custom.crossed(options.crossover, problem, rng, *mates), mutants]
                )
            return np.concatenate([genome.cross(rng, *mates)[:crossed], mutants])

        return archive.bred(self.crossed + self.mutated, children)


def elitist_ga(instance: Instance, options: GeneticOptions) -> Iterator[Move]:
    """Pauses after the start and after each generation. Ends early once nothing is left to try."""
    archive = Archive(instance.problem, instance.ranking, instance.budget, options.max_evaluations)
    rng = np.random.default_rng(instance.seed)
    _, size, generations = next(row for row in _PAPER_SIZES if archive.genome.space <= row[0])
    size = options.population or size
    sampled_share = _SAMPLED_SHARE if options.sampled_share is None else options.sampled_share
    survivor_share, _, mutation_share = options.shares()
    new = int(size * (1 - survivor_share) + 1e-9)
    mutated = min(math.ceil(size * mutation_share - 1e-9), new)
    variation = Variation(new - mutated, mutated, options)

    archive.reserve(size)
    population = _start(archive, instance.weights, rng, size, round(size * sampled_share))
    yield Move("evolve", size * archive.evaluator.row_work)
    for _ in range(options.last_generation(generations)):
        if archive.is_spent:
            return
        children = variation.of(population, archive, rng)
        population = Population.join([population.fittest(size - new), children])
        yield Move("evolve", new * archive.evaluator.row_work)


def _start(
    archive: Archive, weights: Weights, rng: Generator, size: int, sampled: int
) -> Population:
    """The samplers' trial draws count toward `size`, so the paper's bound on evaluations holds."""
    initialiser = Initialiser(archive, weights, rng, most_trials=sampled)
    trials = initialiser.trials
    samples = initialiser.sampled(max(sampled - len(trials), 0))
    others = initialiser.uniform(max(size - len(trials) - len(samples), 0))
    return Population.join([trials, samples, others])
