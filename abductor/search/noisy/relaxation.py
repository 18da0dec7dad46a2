"""Branch and bound over sets of causes (after Henrion 1991), a level of branches at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from abductor.inference import costs
from abductor.inference.costs import Tuning
from abductor.inference.order import FIRST, LAST, Planner, stages_of
from abductor.inference.problem import Problem
from abductor.model.budget import ENTRY_BYTES, Budget, Stopped
from abductor.model.result import TIE
from abductor.model.table import one_by_one
from abductor.search.instance import Instance, Move, Solve
from abductor.search.noisy.branching import Branches, Split
from abductor.search.noisy.causes import Causes
from abductor.search.noisy.climbing import climb
from abductor.search.noisy.listing import Listing
from abductor.search.noisy.mass import log_mass
from abductor.search.noisy.tangents import Tangents

_MOST_MEMORY = 2**32  # In bytes: what the beam may take where there is no limit.


def tangents_cost_less(problem: Problem, tuning: Tuning, budget: Budget) -> bool:
    """Whether tangent bounds cost less than a junction tree for the first pass."""
    work = _tangent_work(problem, tuning)
    if work < tuning.quick_work or work == math.inf:
        return work < math.inf
    maxed = set(problem.maxed.tolist())
    widest = max([len(maxed.intersection(scope)) for scope in _noisy_scopes(problem)])
    if widest > math.log2(tuning.widest_tree):  # An exact tree holds them all in one clique.
        return True
    return work < _tree_work(problem, tuning, budget, work, LAST)


def _tangent_work(problem: Problem, tuning: Tuning) -> float:
    """Infinite where they would leave out the most of what trees can bound."""
    assert problem.noisy
    plain, effects = problem.noisy.plain, problem.noisy.effects
    causes = problem.network.noisy_parents
    wide = [table.scope for table in one_by_one(plain.tables) if len(table.scope) > 1]
    others = sum(map(causes.isdisjoint, wide))
    findings = sum([effect.weights is not None for effect in effects])
    is_minor = others > sum(map(len, _noisy_scopes(problem)))
    if is_minor or (findings < len(effects) and not problem.has_sums):
        return math.inf
    return tuning.tangent_work * findings**2 * plain.size


def _noisy_scopes(problem: Problem) -> list[tuple[int, ...]]:
    assert problem.noisy
    nodes = [*(effect.node for effect in problem.noisy.effects), *problem.noisy.intermediates]
    return [node.scope for node in nodes]


def _tree_work(
    problem: Problem, tuning: Tuning, budget: Budget, rival: float, stage: int = FIRST
) -> float:
    """Planned for a share of the `rival` work. Infinite where the trees would need mini-buckets,
    which are useless on chains."""
    planner = Planner(problem.tables, problem.hint, stages_of(problem, stage))
    work = planner.improve(budget, tuning.planning_share * rival).work
    return tuning.walks * costs.CLIQUE_WORK * work if work < tuning.widest_tree else math.inf


class NoisyRelaxation:
    """The tangent bounds. Where they are slow to prove, a search by trees runs beside them."""

    may_leap, wants_improver, first_work = True, False, 0.0

    def __init__(self, instance: Instance, by_trees: Solve) -> None:
        assert instance.problem.noisy
        self._instance, self._by_trees, self._tuning = instance, by_trees, instance.tuning
        self._causes = causes = Causes(instance.problem.noisy, instance.budget)
        self._tangents = Tangents(causes, causes.is_summed)
        self._listing = Listing(instance, causes)
        self._is_tight = causes.is_exact and not causes.is_summed.any() and not causes.effects
        """Whether a branch's bound comes down to its score as its causes close."""
        self._tree_moves: Iterator[Move] | None = None
        self._trees_spent = self._tree_stored = 0.0
        links = (1 + causes.links_per_cause) * len(causes.gains)
        self.row_work = self._tuning.branch_work * links + 1

    @property
    def problem(self) -> Problem:
        return self._instance.problem

    @property
    def stored(self) -> float:
        return self._causes.hazards.size + self._tree_stored

    def room(self) -> tuple[int, int]:
        memory = min(self._instance.budget.beside(self.stored).memory, _MOST_MEMORY)
        # In bytes. A cause takes a flag, and while it is open its number and its margin.
        branch = 17 * len(self._causes.gains) + ENTRY_BYTES * len(self._causes.leaks) + 100
        rank = 16 * len(self._causes.variables) + 100
        level = 4 * self._tuning.tuned_children * branch  # Sorting and joining make copies.
        return int(max(memory / level, 1)), int(max(memory / 2 / rank, 1))

    def search(self, width: int) -> Move:
        listing, ranking, before = self._listing, self._instance.ranking, self._work
        with np.errstate(all="ignore"):
            if ranking.floor == -math.inf:
                listing.start_pass(width)
                count = min(ranking.k, self._tuning.climbed_ranks) + self._tuning.spare_rows
                climb(self._causes, listing, count, self._instance.budget)
            # A long list has no K-th score to beat yet. So aim ever lower, until it has.
            top = min(ranking.best, ranking.bound)
            drops = self._tuning.aims if ranking.k > self._tuning.climbed_ranks else ()
            for aim in [*(top - drop for drop in drops), -math.inf]:
                listing.start_pass(width, aim)
                # Where exact scores are dear, a first answer should not wait for a whole pass.
                self._pass(width if before or self._is_tight else 0)
                if ranking.floor >= aim or listing.left_out > aim + TIE:
                    break
        return Move("widen", self._work - before)

    def tighten(self, stake: float, spent: float, must: bool) -> Iterator[Move]:
        """Once the tangents have cost what a first tree would, the trees get that and a share."""
        share = self._tuning.tree_shares[self._is_tight and not self._causes.is_coupled]
        credit = math.inf if must else self._work * max(share, 1)
        setup = 10 * costs.OPERATION_WORK * self.problem.size
        if credit <= setup or credit <= self._first_tree_work:
            return
        allowance = math.inf if must else setup + share * self._work
        own = replace(self._instance, problem=replace(self.problem, noisy=None))
        self._tree_moves = self._tree_moves or self._by_trees(own)
        try:
            while self._trees_spent < allowance:
                if not (move := next(self._tree_moves, None)):
                    self._tree_moves = None
                    return
                self._trees_spent, self._tree_stored = self._trees_spent + move.work, move.stored
                yield move
        except Stopped as stop:
            if must or stop.reason != "memory":
                raise
            self._first_tree_work, self._tree_stored = math.inf, 0

    def log_evidence(self, budget: Budget) -> float | None:
        return log_mass(self._causes, budget)

    @property
    def _work(self) -> float:
        return self._causes.work + self._tangents.work + self._listing.work

    @cached_property
    def _first_tree_work(self) -> float:
        return _tree_work(self.problem, self._tuning, self._instance.budget, self._work)

    def _pass(self, width: int) -> None:
        causes, listing = self._causes, self._listing
        root_steps, steps = self._tuning.anchor_steps
        try:
            level = self._bounded(Branches.root(causes), root_steps)
            while len(level.bounds):
                listing.tighten(level.bounds.max())
                split = Split(causes, level, causes.is_summed)
                children = split.children(
                    listing.keep(split.bounds, self._tuning.tuned_children * width)
                )
                level = level.only(np.zeros(len(level.bounds), bool))
                level = level.joined(*[self._bounded(some, steps) for some in children])
                level = level.only(listing.keep(level.bounds, width))
        finally:
            listing.flush()
        listing.tighten(-math.inf)

    def _bounded(self, branches: Branches, steps: int) -> Branches:
        """Offer the new sets. Then tune, and drop what cannot beat the K-th score."""
        causes, listing, tangents = self._causes, self._listing, self._tangents
        self._instance.budget.check()
        is_new = branches.score_new(causes)
        if causes.is_summed.any():
            alone = branches.only(is_new, causes.is_summed[branches.open])
            listing.offer(alone.present, tangents.tuned(alone, 2 * steps).bounds)
        else:
            present = branches.present[is_new]
            listing.offer(present, branches.rests[is_new] + causes.log_findings(present))
        branches, room = listing.admitted(branches)
        branches = tangents.tuned(branches, steps, room)
        with_each = branches.bounds[branches.owners] + branches.margins.clip(max=0)
        is_summed = causes.is_summed[branches.open]
        is_worthy = listing.keep(np.where(is_summed, -math.inf, with_each))
        return branches.only(branches.totals(is_worthy) > 0, is_worthy | is_summed)
