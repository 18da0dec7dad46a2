"""Sweeps over weighted mini-buckets, against enumeration."""

import numpy as np

from abductor.inference.costs import Tuning
from abductor.inference.order import LAST, Planner, stages_of
from abductor.inference.problem import prune
from abductor.inference.tree import Tree
from abductor.model.budget import Budget
from abductor.search.bounds import Bounds, Route
from tests.support import joint, marginal, random_network


def test_sweeps_lower_the_bound_of_split_sums_and_never_pass_the_best_score():
    tightened = 0
    for seed in range(60):
        network = random_network(np.random.default_rng(seed), 11, most_parents=4, markov=True)
        problem, best = prune(network, {}, (0, 4, 9)), marginal(joint(network), (0, 4, 9)).max()
        order = (
            Planner(problem.tables, problem.hint, stages_of(problem, LAST)).improve(Budget()).order
        )
        tree = Tree(problem.tables, order, Budget(), problem.columns, limit=8, is_swept=True)
        route = Route(problem, tree)
        bounds = Bounds(route, Budget())
        gain = 0
        for _ in range(8):
            assert bounds.log_total >= np.log(best) - 1e-9
            gain += bounds.sweep(Tuning().sweep_step)
        assert bounds.log_total >= np.log(best) - 1e-9
        tightened += gain > 0.01 and route.has_split_sums
    assert tightened > 15
