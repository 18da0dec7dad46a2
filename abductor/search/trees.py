"""Choosing the tree that gives the best bounds for tables of a given size."""

import math

import numpy as np

from abductor.core.arrays import Cliques
from abductor.core.ordering import postponed
from abductor.inference.costs import Tuning
from abductor.inference.order import LAST, Planner, stages_of
from abductor.inference.problem import Problem
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget
from abductor.search.bounds import Route

_FULL_BUCKETS = 64  # Few mini-buckets come near the limit, however many variables there are.


class Trees:
    """The trees of one problem, from cheap and loose to exact."""

    def __init__(
        self,
        problem: Problem,
        planner: Planner,
        budget: Budget,
        tuning: Tuning,
        ranks: int,
        cases: int = 1,
    ) -> None:
        """A tree that serves many `cases` repays more planning."""
        self._cases = cases
        self._problem, self._budget, self._tuning = problem, budget, tuning
        self._ordinary: Cliques | None = None
        """The junction tree to walk, if anything is summed and it is not too wide."""
        self._constrained = planner
        """Its orders eliminate the explained variables last, and so lose nothing."""
        sizes = problem.tables.value_starts[1:] - problem.tables.value_starts[:-1]
        self.limit = max(
            tuning.mini_bucket_limit, min(sizes.max().item(), 64 * tuning.mini_bucket_limit)
        )
        """The largest table that the bounds may have for now."""
        if problem.has_sums:
            cliques = planner.improve(budget, uses=tuning.walks * cases)
            self._constrained = Planner(problem.tables, cliques.order, stages_of(problem, LAST))
            largest = cliques.sizes.max(initial=1)
            if cliques.work < tuning.widest_tree and budget.fits(min(cliques.work, 3 * largest)):
                self._ordinary = planner.for_search()
                share = (
                    tuning.postponing_share * ranks**0.5 * cliques.work / (len(cliques.order) + 50)
                )
                self.limit = max(tuning.postponing_limit, share)
        self.limit = tuning.first_limit or self.limit
        self.slack: Floats = np.zeros(len(problem.cards))
        """How far the passes have seen their bound fall at each variable."""

    def first(self) -> Route:
        """Return the route of the first bounds, with tables as small as the memory asks."""
        route = self.within(self.limit)
        while not self._budget.fits(route.tree.stored) and (self.limit > 1 or self._ordinary):
            if self.limit <= 1:
                self._ordinary, self.limit = None, self._tuning.mini_bucket_limit
            self.limit /= 4
            route = self.within(self.limit)
        return route

    def within(self, limit: float, is_swept: bool = False) -> Route:
        """Return an exact tree if that is affordable; else the junction tree with maxima put off
        up to `limit` entries a clique; else mini-buckets of that size."""
        problem, ordinary, tuning, cases = self._problem, self._ordinary, self._tuning, self._cases
        if ordinary:
            effort = tuning.walks * (ordinary.work + 4 * limit)
        else:
            effort = (
                tuning.exact_work[0] * len(problem.tables.values)
                + tuning.exact_work[1] * problem.size
            )
            effort += limit * min(problem.size, _FULL_BUCKETS)
        exact = self._constrained.best
        if not ordinary or exact.work < tuning.hopeful * effort:  # Mini-buckets follow it too.
            exact = self._constrained.improve(self._budget, cases * effort / 2, cases)
        if exact.work <= tuning.exact_share * effort:
            route = self._route(exact.order)
            if self._budget.fits(route.tree.stored):
                return route
        if ordinary:
            worths = (self.slack + tuning.least_slack) / np.log(np.maximum(problem.cards, 2))
            return self._route(postponed(ordinary, problem.cards, problem.columns, worths, limit))
        return self._route(self._constrained.for_search().order, limit, is_swept)

    def _route(self, order: Ints, limit: float = math.inf, is_swept: bool = False) -> Route:
        problem, budget = self._problem, self._budget
        tree = Tree(
            problem.tables,
            order,
            budget,
            problem.columns,
            limit=limit,
            is_swept=is_swept,
        )
        return Route(problem, tree)
