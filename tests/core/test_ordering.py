"""Elimination orders and their cliques, against elimination on sets."""

import math
from itertools import pairwise

import numpy as np
import pytest

import abductor
from abductor.inference.order import LAST, Planner, stages_of
from abductor.inference.problem import prune
from abductor.model.budget import Budget
from abductor.model.table import one_by_one
from tests.core.tables import markov, seeds
from tests.support import random_network


def assert_cliques_follow_from_order(cliques, tables):
    order, scopes = cliques.order.tolist(), [set(table.scope) for table in one_by_one(tables)]
    assert sorted(order) == np.flatnonzero(tables.cards > 1).tolist()
    for place, (start, stop) in enumerate(pairwise(cliques.separator_starts)):
        variable = order[place]
        clique = set().union(*[scope for scope in scopes if variable in scope])
        separator = clique - {variable}
        scopes = [*[scope for scope in scopes if variable not in scope], separator]
        assert sorted(cliques.separators[start:stop]) == sorted(separator)
        assert cliques.sizes[place] == math.prod(tables.cards[list(clique)])
        assert cliques.parents[place] == min(map(order.index, separator), default=len(order))
    assert cliques.work == pytest.approx(cliques.sizes.sum())


@seeds(30)
def test_every_plan_is_an_order_with_its_own_cliques(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 24, most_states=4, markov=True)
    problem = prune(network, {}, tuple(rng.permutation(24)[: seed % 3 * 4].tolist()))
    hint = rng.permutation(24)[: rng.integers(25)]
    planner = Planner(problem.tables, hint, stages_of(problem, LAST))
    plans = planner.best, planner.improve(Budget(), most_work=6e5, uses=1e6), planner.for_search()
    for cliques in plans:
        assert_cliques_follow_from_order(cliques, problem.tables)
        assert set(cliques.order[problem.size - len(problem.maxed) :]) == set(problem.maxed)
    assert plans[0].work >= plans[1].work == plans[2].work


def test_the_planner_finds_the_treewidth_of_a_grid():
    side = 6
    across = [(v, v + 1) for v in range(side * side) if (v + 1) % side]
    down = [(v, v + side) for v in range(side * (side - 1))]
    grid = markov([4] * side**2, [(pair, np.eye(4) + 1) for pair in across + down])
    shuffled = np.random.default_rng(0).permutation(side * side)
    cliques = Planner(grid.tables, shuffled).improve(Budget(), most_work=5e7, uses=1e6)
    assert_cliques_follow_from_order(cliques, grid.tables)
    assert np.diff(cliques.separator_starts).max() == side


def test_variables_that_must_go_last_do_and_planning_still_gains():
    network, stages = abductor.load("win95pts"), np.where(np.arange(76) % 5, 0, LAST)
    planner = Planner(network.tables, network.hint, stages)
    from_hint = planner.best.work
    cliques = planner.improve(Budget(), most_work=3e7, uses=1e6)
    assert sorted(cliques.order[-16:]) == list(range(0, 76, 5))
    assert cliques.work < from_hint
