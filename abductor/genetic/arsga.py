"""ARSGA: a simple genetic algorithm whose network is abstracted and refined on a schedule.

This is Figure 5 of the ARSGA paper. Individuals change level by way of the ground: each is refined
at random within its groups, scored exactly and offered to the ranking, and then abstracted anew. So
no abstract score is ever reported, and a run that is stopped early has ground results.

A stage begins at its generation, or sooner if evaluations or time would otherwise run out. So the
ground is reached within any budget.
"""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from abductor.genetic.abstraction import Groupings, coarsen
from abductor.genetic.archive import Archive
from abductor.genetic.initialiser import Initialiser
from abductor.genetic.options import GeneticOptions
from abductor.genetic.population import Population
from abductor.genetic.schedule_file import DEFAULT_SCHEDULE, read_schedule
from abductor.inference.problem import prune
from abductor.inference.sampling import Preferences
from abductor.model.arrays import Ints
from abductor.model.budget import Budget, Stopped
from abductor.model.errors import InputError
from abductor.model.noisy import NoisyMax
from abductor.search.instance import Instance, Move

_DEFAULTS = {"population": 100, "crossover_rate": 0.6}
_ABSTRACT_SHARE = 0.5  # Of the evaluations or of the time: the last stage has at least the rest.


def arsga(instance: Instance, options: GeneticOptions) -> Iterator[Move]:
    """Pauses after the start and after each generation. Ends early once nothing is left to try."""
    problem, weights, ranking, budget = (
        instance.problem,
        instance.weights,
        instance.ranking,
        instance.budget,
    )
    pace = _Pace(instance, options.max_evaluations)
    network, rng = problem.network, np.random.default_rng(instance.seed)
    schedule = options.schedule or read_schedule(DEFAULT_SCHEDULE)
    chosen = _DEFAULTS | dict(schedule.parameters) | options.given
    size = int(chosen["population"])
    noisy = [f.scope for f in network.factors if network.is_noisy and isinstance(f, NoisyMax)]
    ground_only = set(weights).union(*noisy)
    stages = {
        generation: {v: grouping for v, grouping in groupings.items() if v not in ground_only}
        for generation, groupings in schedule.groupings(network, options.generations).items()
    }
    if any(stages.values()) and not network.is_bayesian:
        raise InputError(
            f"{network.name} is not a Bayesian network, and abstraction needs conditional tables; "
            "use --schedule arsga-plain, or --method ga"
        )

    ground = Archive(problem, ranking, budget, options.max_evaluations)
    ground.reserve(size)
    initialiser = Initialiser(ground, weights, rng, most_trials=size)

    def level_of(groupings: Groupings) -> _Level:
        if not groupings:
            return _Level(ground, ground, groupings)
        try:
            coarse = coarsen(network, groupings, pace.until_last_stage())
        except Stopped:
            budget.check()
            return _Level(ground, ground, {})
        abstract = prune(coarse, weights, problem.explain)
        archive = Archive(abstract, ranking, budget, options.max_evaluations, is_ground=False)
        return _Level(ground, archive, groupings)

    level = level_of({})
    population = _without_impossible(initialiser.uniform(size), initialiser)
    pace.end_start()
    for generation in range(options.last_generation(schedule.generations) + 1):
        if generation:
            population = _next_generation(
                population,
                level.archive,
                rng,
                chosen["crossover_rate"],
                chosen.get("mutation_rate"),
            )
        groupings = pace.level_due(stages, generation)
        if groupings != level.groupings or population.scores.max() == -math.inf:
            population = _without_impossible(level.refined(population, initialiser), initialiser)
            if groupings != level.groupings:
                level = level_of(groupings)
            population = level.abstracted(population)
        yield Move("evolve", size * level.archive.evaluator.row_work)
        if ground.is_spent:
            return


class _Pace:
    """Brings the stages forward when evaluations or time run out faster than generations."""

    def __init__(self, instance: Instance, max_evaluations: int | None) -> None:
        self._ranking, self._budget = instance.ranking, instance.budget
        self._max_evaluations = max_evaluations or math.inf
        self._began, self._start_share = time.thread_time(), 0.0

    def end_start(self) -> None:
        """Note what the start has cost, since a change of level costs about as much."""
        self._start_share = self._used_share()

    def level_due(self, stages: Mapping[int, Groupings], generation: int) -> Groupings:
        """Return the level of the latest stage that has begun. Before the first it is ground."""
        reached = max(generation, self._progress() * max(stages, default=0))
        begun = [start for start in stages if start <= reached]
        return stages[max(begun)] if begun else {}

    def until_last_stage(self) -> Budget:
        """Return the budget for work that is of no use once the last stage is due."""
        return replace(
            self._budget,
            is_interrupted=lambda: self._budget.is_interrupted() or self._progress() >= 1,
        )

    def _progress(self) -> float:
        """Return how far the budget has moved the schedule: 1 when the last stage is due."""
        return (self._used_share() + self._start_share) / _ABSTRACT_SHARE

    def _used_share(self) -> float:
        """Return the share that is used of the evaluations or of the time, whichever is larger."""
        share = self._ranking.evaluations / self._max_evaluations
        seconds = self._budget.seconds
        if seconds == math.inf:
            return share
        # `compare` sets no deadline: it counts the time of the processor.
        elapsed = max(seconds - self._budget.seconds_left, time.thread_time() - self._began)
        return max(share, elapsed / seconds)


def _next_generation(
    parents: Population,
    archive: Archive,
    rng: Generator,
    crossover_rate: float,
    mutation_rate: float | None,
) -> Population:
    """Proportionate selection, crossover and mutation. No parent is kept."""
    genome = archive.genome

    def children(rows: slice) -> Ints:
        count = rows.stop - rows.start
        pairs = (count + 1) // 2
        mates = parents.by_fitness(rng, 2 * pairs)
        crossed = genome.cross(rng, mates[:pairs], mates[pairs:], crossover_rate)
        return genome.mutate(rng, crossed[:count], mutation_rate)

    return archive.bred(len(parents), children)


def _without_impossible(population: Population, initialiser: Initialiser) -> Population:
    """Samples in the place of impossible individuals, which selection would never pick."""
    possible = population.possible()
    if len(possible) == len(population):
        return population
    return Population.join([possible, initialiser.sampled(len(population) - len(possible))])


@dataclass(frozen=True, slots=True, eq=False)
class _Level:
    """One abstraction of the network, and the rewriting of individuals to and from it."""

    ground: Archive
    archive: Archive
    groupings: Groupings

    def abstracted(self, population: Population) -> Population:
        """Ground individuals, with each state replaced by its group."""
        problem = self.ground.problem

        def rewritten(rows: slice) -> Ints:
            states = problem.widen(population.states[rows])
            for column, variable in enumerate(problem.explain):
                if variable in self.groupings:
                    states[:, column] = self.groupings[variable].group_of[states[:, column]]
            return self.archive.problem.narrow(states)

        return self.archive.bred(len(population), rewritten) if self.groupings else population

    def refined(self, population: Population, initialiser: Initialiser) -> Population:
        """Ground individuals, with each state sampled from its group if one there is possible."""
        problem = self.ground.problem

        def members(rows: slice) -> Preferences:
            groups = self.archive.problem.widen(population.states[rows])
            within = {}
            for column, variable in enumerate(problem.explain):
                states = problem.states_of(variable)
                grouping = self.groupings.get(variable)
                group_of = grouping.group_of[states] if grouping else states
                within[variable] = groups[:, column, None] == group_of
            return within

        return initialiser.sampled(len(population), members) if self.groupings else population
