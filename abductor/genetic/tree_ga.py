"""The genetic algorithm whose crossover and mutation are exact searches over the junction tree.

Crossover keeps the best parts of two parents, so it gains most from parents that are good and
unrelated. Hence the loop: a newcomer climbs on its own by mutation, and only then is it crossed.
"""

import math
from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from abductor.genetic.archive import Archive
from abductor.genetic.initialiser import Initialiser
from abductor.genetic.options import GeneticOptions
from abductor.genetic.parameters import ENDLESS
from abductor.genetic.tree_operators import CHILDREN, Children, TreeOperators
from abductor.inference.sampling import samplers
from abductor.model.arrays import Ints
from abductor.model.result import TIE
from abductor.search.instance import Instance, Move

_POPULATION = 8
_PATIENCE = 12  # Newcomers in a row that add nothing to the list, where no budget ends the run.
_NOISE = 0.3  # In nats. At 1, a newcomer would be close to a sample from the posterior.
_FIRST_WORK, _NEWCOMER_WORK = 1.5e8, 2e7
_SAMPLES = 16
_BATCH = 16  # Evaluations in batches of this size take about as long as those of the other GAs.


class Individual(NamedTuple):
    genes: Ints
    score: float


_NOBODY = Individual(np.zeros(0, np.intp), -math.inf)

type Breeding = Generator[Move, None, Individual]


def tree_ga(instance: Instance, options: GeneticOptions) -> Iterator[Move]:
    """A generation is one use of an operator. Others may add to the ranking between moves."""
    archive = Archive(instance.problem, instance.ranking, instance.budget, options.max_evaluations)
    moves = _Evolution(instance, archive, options).moves()
    for move in islice(moves, options.last_generation(ENDLESS) + 1):
        yield move
        if archive.is_spent or instance.ranking.is_settled:
            return


class _Evolution:
    def __init__(self, instance: Instance, archive: Archive, options: GeneticOptions) -> None:
        self._instance, self._archive, self._options = instance, archive, options
        self._problem, self._ranking = archive.problem, instance.ranking
        self._rng = np.random.default_rng(instance.seed)
        self._population: list[Individual] = []
        """Best first."""
        self._counted = 0.0

    def moves(self) -> Iterator[Move]:
        """A population that the ranking's constraints have overtaken starts anew."""
        ranking, archive = self._ranking, self._archive
        if not len(ranking.scores):  # Something to show, however soon the budget ends.
            sampler = next(samplers(archive.problem, self._instance.weights, archive.budget))
            affordable = int(_NEWCOMER_WORK / archive.evaluator.row_work) + 1
            rows = min(_SAMPLES + ranking.k, sampler.fewest_rows, affordable)
            archive.score(sampler.draw(self._rng, rows))
            # Samples are far worse than a projected total, which must not wait for another turn.
            yield Move("sample", 0 if self._problem.has_sums else _NEWCOMER_WORK)
        while len(archive.genome):
            self._population, constraints = [], ranking.constraints
            for move in self._rounds():
                yield move
                if ranking.constraints is not constraints:
                    break
            else:
                return

    @cached_property
    def _operators(self) -> TreeOperators:
        return TreeOperators(self._instance, self._archive.evaluator, self._rng)

    @cached_property
    def _initialiser(self) -> Initialiser:
        return Initialiser(self._archive, self._instance.weights, self._rng)

    def _rounds(self) -> Iterator[Move]:
        options, idle = self._options, 0
        has_end = options.last_generation(0) or self._instance.budget.seconds < math.inf
        while has_end or idle < _PATIENCE:
            before = self._list_worth(TIE)
            newcomer = yield from self._newcomer()
            if newcomer.score > -math.inf:
                yield from self._settle(newcomer)
                yield from self._fill_list()
            idle = 0 if self._list_worth() > before else idle + 1

    def _newcomer(self) -> Breeding:
        """The head of the list if it is new to the population, or else one with no parents."""
        ranking, is_first = self._ranking, not self._counted
        newcomer, best = _NOBODY, self._population[0].score if self._population else -math.inf
        # The first is the best total explanation, unless a search for that is under way already.
        needs_total = is_first and (self._problem.has_sums or ranking.bound == math.inf)
        if needs_total or ranking.best <= best + TIE:
            noise, work = (0.0, _FIRST_WORK) if is_first else (_NOISE, _NEWCOMER_WORK)
            states = self._operators.projected_total(noise, work)
            move, newcomer = self._move("newcomer"), self._fittest(states)
            if newcomer.score == -math.inf and not self._archive.is_spent:
                newcomer = self._fittest(self._initialiser.sampled(_SAMPLES).states)
            yield move
        return self._listed(0) if ranking.best > max(best, newcomer.score) + TIE else newcomer

    def _settle(self, newcomer: Individual) -> Iterator[Move]:
        """Climb, and cross with the best: as it is, and again after crossing with another."""
        population = self._population
        relatives = [(yield from self._climb(newcomer, patience=1 if population else 2))]
        if len(population) > 1:
            mate = population[self._rng.integers(1, len(population))]
            relatives.append((yield from self._cross(relatives[0], mate)))
        for relative in relatives if population else ():
            best = population[0]
            child = yield from self._cross(best, relative)
            if child.score > best.score + TIE or relative is relatives[-1]:
                child = yield from self._climb(child, patience=1)
            population[0] = child
        self._admit(relatives[-1])

    def _climb(self, individual: Individual, patience: float) -> Breeding:
        """Mutate until `patience` times half of the genes have been opened with no gain."""
        idle = 0.0
        while idle < patience:
            children = self._operators.mutate(individual.genes)
            child = yield from self._offer("mutation", children, individual)
            has_gained = child.score > individual.score + TIE
            idle = 0 if has_gained else idle + max(2 * self._operators.reach, 0.1)
            individual = child
        return individual

    def _cross(self, *parents: Individual) -> Breeding:
        better, worse = sorted(parents, key=lambda parent: -parent.score)
        if np.count_nonzero(better.genes != worse.genes) < 2:
            return better
        children = self._operators.cross(np.array([better.genes, worse.genes]))
        return (yield from self._offer("crossover", children, better))

    def _fill_list(self) -> Iterator[Move]:
        """Take many children of listed explanations, and cross the whole list, while that gains."""
        ranking, idle = self._ranking, 0.0
        while idle < 1 and ranking.k > 1 and (listed := len(ranking.scores)):
            before = self._list_worth(TIE)
            wanted = min(ranking.k, CHILDREN + (listed < ranking.k) * 2 * listed)
            if self._operators.reach == 1:  # The best of all children are then the best there are.
                wanted = ranking.k
            parent = self._listed(int(listed * self._rng.random() ** 8))  # Mostly near the top.
            yield from self._offer("mutation", self._operators.mutate(parent.genes, wanted), parent)
            if self._list_worth() <= before:
                idle += max(2 * self._operators.reach, 0.1)
            elif len(ranking.scores) > 2:
                parents = self._problem.narrow(ranking.states[:CHILDREN])
                yield from self._offer("crossover", self._operators.cross(parents, wanted), parent)

    def _admit(self, individual: Individual) -> None:
        """Of the two members most alike the worse goes, if they are twins or there is no room."""
        population = self._population
        population.append(individual)
        population.sort(key=lambda member: -member.score)
        genes = np.array([member.genes for member in population])
        distances = [(genes[:i] != genes[i]).sum(axis=1).min() for i in range(1, len(genes))]
        if 0 in distances or len(population) > (self._options.population or _POPULATION):
            del population[1 + int(np.argmin(distances))]

    def _offer(self, name: str, children: Children, parent: Individual) -> Breeding:
        """List the children. Returns the best, which on a tie is a child rather than `parent`."""
        move = self._move(name)
        if self._archive.has_room_for(len(children.scores)):
            if len(children.scores):
                self._ranking.offer(self._problem.widen(children.states), children.scores)
            self._ranking.tighten(children.bound)
        yield move
        if len(children.scores) and children.scores[0] >= parent.score - TIE:
            return Individual(children.states[0], float(children.scores[0]))
        return parent

    def _move(self, name: str) -> Move:
        """The operators' work counts as the evaluations that it would pay for."""
        evaluator, work = self._archive.evaluator, self._operators.work - self._counted
        self._counted += work
        self._archive.charge(math.ceil(work / (evaluator.row_work + evaluator.call_work / _BATCH)))
        return Move(name, work + evaluator.call_work + evaluator.row_work)

    def _list_worth(self, margin: float = 0) -> tuple[int, float]:
        """Greater for a longer list, and then for a better one."""
        scores = self._ranking.scores
        return len(scores), scores.sum() + margin * len(scores)

    def _listed(self, rank: int) -> Individual:
        (genes,) = self._problem.narrow(self._ranking.states[rank : rank + 1])
        return Individual(genes, float(self._ranking.scores[rank]))

    def _fittest(self, states: Ints) -> Individual:
        if constraints := self._ranking.constraints:
            states = states[constraints.admits(self._problem.widen(states))]
        if not len(states):
            return _NOBODY
        fittest = self._archive.score(states).fittest(1)
        return Individual(fittest.states[0], float(fittest.scores[0]))
