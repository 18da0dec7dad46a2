"""Choosing the tree that gives the best bounds for a given amount of work."""

import math

import numpy as np

from abductor.core.arrays import Cliques, ints
from abductor.core.ordering import postponed
from abductor.inference import costs
from abductor.inference.order import LAST, Planner, stages_of
from abductor.inference.problem import Problem
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget
from abductor.search.bounds import Route

_LARGEST_LIMIT = 2**36


class Trees:
    """The trees of one problem, from cheap and loose to exact."""

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        tuning: costs.Tuning,
        planner: Planner | None = None,
        run: Problem | None = None,
    ) -> None:
        """A `run` is the problem with many cases, as `in_runs` gives it. Trees then hold all."""
        self._single, self._budget, self._tuning = problem, budget, tuning
        self._problem = problem = run or problem
        cases, stages = run.cards.item(-1) if run else 1, ints(len(problem.cards))
        stages[len(self._single.cards) :] = LAST
        planner = planner or Planner(problem.tables, problem.hint, stages)
        self._ordinary: Cliques | None = None
        """The junction tree to walk, if anything is summed and it is not too wide."""
        self._constrained = planner
        """Its orders eliminate the explained variables last, and so lose nothing."""
        starts, least = problem.tables.value_starts, tuning.mini_bucket_limit * cases
        self._limit = max(least, min((starts[1:] - starts[:-1]).max().item(), 64 * least))
        """The largest table that the bounds may have for now."""
        if problem.has_sums:
            cliques = planner.improve(budget, uses=tuning.walks)
            self._constrained = Planner(problem.tables, cliques.order, stages_of(problem, LAST))
            largest = cliques.sizes.max(initial=1)
            if cliques.work < tuning.widest_tree and budget.fits(min(cliques.work, 3 * largest)):
                self._ordinary = planner.for_search()
                mean = cliques.work / (len(cliques.order) + 50)
                self._limit = max(
                    tuning.postponing_limit * cases**0.75, tuning.postponing_share * mean
                )
        self._limit = tuning.first_limit * cases if tuning.first_limit else self._limit
        self.slack: Floats = np.zeros(len(problem.cards))
        """How far the passes have seen their bound fall at each variable."""

    def go_on_to(self, run: Problem) -> None:
        """Serve another run of the same problem, with the orders and the limit found so far."""
        self._problem = run

    def first(self) -> Route:
        """Return the route of the first bounds, with tables that fit in memory."""
        route, tuning = self._within(self._limit), self._tuning
        while not self._budget.fits(route.tree.stored) and (self._limit > 1 or self._ordinary):
            if self._limit <= 1:
                self._ordinary, self._limit = None, tuning.mini_bucket_limit
            self._limit /= 4
            route = self._within(self._limit)
        return route

    def enlarged(
        self, route: Route, allowance: float, must: bool = False, is_swept: bool = False
    ) -> Route | None:
        """Return a route with larger tables, if `allowance` pays for them or they `must` come."""
        best, least = None, self._tuning.limit_growth[route.is_walked]
        if route.is_exact or not (must or route.tree.work <= allowance):
            return None
        # The work of a tree grows no faster than its limit, and often far more slowly.
        growth = min(max(allowance / route.tree.work, least), least**3)
        while self._limit < self._limit * growth < _LARGEST_LIMIT:
            larger = self._within(self._limit * growth, allowance, is_swept)
            is_affordable = must or larger.tree.work <= 3 * allowance
            if (is_affordable or larger.is_exact) and self._budget.fits(larger.tree.stored):
                best, self._limit = larger, self._limit * growth
                if not best.is_walked or best.tree.work * least > 2 * allowance:
                    break
            elif best or growth == least:
                break
            growth = least
        return best

    def _within(self, limit: float, allowance: float = 0, is_swept: bool = False) -> Route:
        """Return an exact tree if that is affordable; else the junction tree with maxima put off
        up to `limit` entries a clique; else mini-buckets of that size."""
        problem, ordinary, tuning = self._problem, self._ordinary, self._tuning
        if ordinary:
            effort = max(tuning.walks * ordinary.work, 2 * allowance, limit)
            effort += tuning.walking_work * problem.size
        else:
            entry_work, variable_work = tuning.exact_work
            effort = entry_work * len(problem.tables.values) + variable_work * problem.size
            effort += limit * min(problem.size, tuning.full_buckets)
        exact = self._constrained.best
        if not ordinary or exact.work < tuning.hopeful * effort:  # Mini-buckets follow it too.
            exact = self._constrained.improve(self._budget, effort / 2)
        if exact.work <= tuning.exact_share * effort:
            route = self._route(exact.order)
            if self._budget.fits(route.tree.stored):
                return route
        if ordinary:
            worths = (self.slack + tuning.least_slack) / np.log(np.maximum(problem.cards, 2))
            return self._route(postponed(ordinary, problem.cards, problem.columns, worths, limit))
        return self._route(self._constrained.for_search().order, limit, is_swept)

    def _route(self, order: Ints, limit: float = math.inf, is_swept: bool = False) -> Route:
        tables, columns = self._problem.tables, self._problem.columns
        order = order[order < len(self._single.cards)]  # The case is never eliminated.
        tree = Tree(tables, order, self._budget, columns, limit=limit, is_swept=is_swept)
        return Route(self._single, tree)
