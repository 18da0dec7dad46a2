"""Crossover and mutation that return the best of all the children that they could have.

Each opens some genes of a parent and hands the problem that is left to the exact search. Crossover
is that of Chicano, Ochoa, Whitley and Tinós (2022), here with sums over the unexplained variables.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from abductor.core.subtrees import Subtrees
from abductor.inference import costs
from abductor.inference.evaluator import Evaluator
from abductor.inference.order import Planner
from abductor.inference.problem import Problem, observe, prune, ranks_within
from abductor.inference.ranking import Ranking
from abductor.model.arrays import Bools, Floats, Ints
from abductor.model.budget import Stopped
from abductor.search.instance import Instance
from abductor.search.strategy import search

CHILDREN = 256
"""What one operator is asked for once the list is full. For more it may take longer."""

_LEAST_WORK = 2e6  # Of a mutation. Many small ones and more newcomers gain more than a few large.
_SHARE = 0.003  # Of the work so far, which an operator may take as well: long runs search wider.
_CROSSOVER_SHARE = 4  # What a crossover may take, in mutations. Most take far less than one.
_FIRST_SUBTREE = 16  # Genes.
_CLIQUE_BITS = 14  # A subtree's cliques start with at most 2 to this many entries,
_GENE_BITS = 6  # but its genes may always enlarge one by 2 to this many.
_PLANNING = 5e7  # The work of ordering the junction tree.


class Children(NamedTuple):
    states: Ints
    """(children, genes), best first."""
    scores: Floats
    are_best: bool
    """Whether the search proved that no other child is better."""
    bound: float
    """No other explanation at all scores higher. Infinite unless every gene was open."""


class TreeOperators:
    def __init__(self, instance: Instance, evaluator: Evaluator, rng: Generator) -> None:
        self._evaluator, self._problem, self._rng = evaluator, evaluator.problem, rng
        self._instance, self._genes = instance, self._problem.maxed
        planner = Planner(self._problem.tables, self._problem.hint)
        cliques = planner.improve(instance.budget, _PLANNING, uses=100)
        self._problem = replace(self._problem, hint=cliques.order)
        self._subtrees = Subtrees(self._problem.tables, cliques, self._problem.columns)
        self.work = 0.0
        """Spent so far."""
        self._size, self._bits = float(_FIRST_SUBTREE), float(_CLIQUE_BITS)

    @property
    def reach(self) -> float:
        """The share of the genes that a mutation opens."""
        return min(self._size / len(self._genes), 1)

    def cross(self, parents: Ints, count: int = 1) -> Children:
        """The best children that take each gene from one of `parents`, two or more, best first."""
        return self._best(self._allowing(parents), count, _CROSSOVER_SHARE * self._allowance)

    def mutate(self, parent: Ints, count: int = 1) -> Children:
        """The best children that differ from `parent` only in one subtree, drawn at random.

        Subtrees grow while their searches end in time with a proof, and shrink when they do not.
        """
        size, before = round(self._size), self.work
        allowance = self._allowance * max(count / CHILDREN, 1)
        if self._evaluator.effects:
            opened = self._likely_causes(parent, size)
        else:
            random = self._rng.permutation(self._genes)
            opened = self._subtrees.draw(random, size, self._bits, _CLIQUE_BITS - _GENE_BITS)
        weights, cards = self._allowing(parent[None]), self._problem.cards[opened]
        firsts = self._problem.tables.state_starts[opened].repeat(cards)
        weights[firsts + self._problem.tables.labels[firsts + ranks_within(cards)]] = 1
        children = self._best(weights, count, allowance)
        if not children.are_best or self.work - before > allowance:
            self._size = max(len(opened) * (0.9 if children.are_best else 0.8), 1)
            self._bits = max(self._bits - 1, _CLIQUE_BITS)
        elif len(opened) < size:
            self._bits += 1
        else:
            self._size = min(1.3 * self._size, len(self._genes))
        return children

    def projected_total(self, noise: float, allowance: float) -> Ints:
        """The genes of a good total explanation, if one is found: (0 or 1, genes).

        Gumbel noise on every state makes it a sample (Papandreou and Yuille 2011).
        """
        problem = self._problem
        summed = ((problem.cards > 1) & (problem.columns < 0)).nonzero()[0].tolist()
        jitter = np.exp(noise * self._rng.gumbel(size=len(problem.tables.labels)))
        total = replace(observe(problem, jitter), explain=(*problem.explain, *summed))
        constraints = self._instance.ranking.constraints
        if constraints:
            padding = (0, len(summed)), (0, max(problem.network.cards)), (0, 0)
            constraints = replace(constraints, steps=np.pad(constraints.steps, padding))
        found = Ranking(1, constraints=constraints)
        self._search(total, found, allowance)
        rows = found.states[:, : len(problem.explain)].reshape(-1, len(problem.explain))
        return problem.narrow(rows)

    @property
    def _allowance(self) -> float:
        return _LEAST_WORK + _SHARE * self.work

    @cached_property
    def _usual(self) -> Ints:
        """The best genes but for the noisy effects."""
        return self.projected_total(0, self._allowance)

    def _likely_causes(self, parent: Ints, size: int) -> Ints:
        """Noisy effects put all their causes in one clique, which has no subtrees. So take a few
        causes back, and open them with the genes whose change would then gain most."""
        rng, evaluator, genes = self._rng, self._evaluator, self._genes
        present = rng.permutation((parent != self._usual).any(axis=0).nonzero()[0])
        withdrawn, start = present[: rng.integers(size // 4 + 2)], parent.copy()
        start[withdrawn] = self._usual[:, withdrawn].ravel()
        tried = rng.permutation(len(genes))[: int(self._allowance / evaluator.row_work) + size]
        cards = self._problem.cards[genes[tried]]
        mutants = np.tile(start, (len(tried), 1))
        mutants[np.arange(len(tried)), tried] = (start[tried] + rng.integers(1, cards)) % cards
        gains = evaluator.score(mutants) + rng.gumbel(size=len(tried))
        self.work += len(tried) * evaluator.row_work
        columns = dict.fromkeys([*withdrawn, *tried[np.argsort(-gains)]])
        return genes[list(columns)[:size]]

    def _allowing(self, individuals: Ints) -> Floats:
        """Return weights that leave each gene only the states that it has in `individuals`."""
        tables = self._problem.tables
        weights = np.where(self._is_gene_place, 0.0, 1.0)
        firsts = tables.state_starts[self._genes]
        weights[firsts + tables.labels[firsts + individuals]] = 1
        return weights

    @cached_property
    def _is_gene_place(self) -> Bools:
        return (self._problem.columns >= 0).repeat(np.diff(self._problem.tables.state_starts))

    def _best(self, weights: Floats, count: int, allowance: float) -> Children:
        problem = self._problem
        if self._evaluator.effects:  # As findings, fixed causes fold into the effects' leaks.
            findings, starts = dict(self._instance.weights), problem.tables.state_starts.tolist()
            for gene in self._genes.tolist():
                if not (allowed := weights[starts[gene] : starts[gene + 1]]).all():
                    findings[gene] = allowed * findings.get(gene, 1.0)
            part = prune(problem.network, findings, problem.explain)
            self.work += 10 * costs.OPERATION_WORK * len(part.tables.in_logs)
        else:
            # The search keeps the first of tied states, so a shuffle lets genes drift on plateaus.
            part = observe(problem, weights, seed=int(self._rng.integers(1, 2**31 - 1)))
        found = Ranking(count, constraints=self._instance.ranking.constraints)
        self._search(part, found, allowance)
        states = problem.narrow(found.states.reshape(-1, len(problem.explain)))
        is_whole = weights[problem.left_places].all()
        return Children(
            states, found.scores, found.is_settled, found.bound if is_whole else math.inf
        )

    def _search(self, problem: Problem, found: Ranking, allowance: float) -> None:
        """Until there is a proof or `allowance` is spent. With no row yet, up to ten times that.

        New bounds always get the pass that they were made for.
        """
        tuning = replace(self._instance.tuning, first_pass_work=4 * allowance)
        work = 8 * costs.CALL_WORK + costs.OPERATION_WORK * problem.size + 100 * len(problem.cards)
        self.work += work
        own = replace(self._instance, problem=problem, ranking=found, tuning=tuning)
        try:
            for move in search(own):
                self.work += move.work
                work += move.work
                if work > allowance * (1 if len(found.scores) else 10) and move.name != "tighten":
                    break
        except Stopped as stopped:
            if stopped.reason != "memory":
                raise
            self.work += allowance
