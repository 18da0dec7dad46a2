"""Sweeps over weighted mini-buckets, against enumeration."""

import numpy as np

from abductor.inference.order import Planner
from abductor.inference.problem import prune
from abductor.inference.tree import build_tree
from abductor.model.budget import Budget
from abductor.search.bounds import Bounds
from abductor.search.route import plan_route
from abductor.inference.costs import Tuning
from tests.support import joint, marginal, random_network


def test_sweeps_lower_the_bound_of_split_sums_and_never_pass_the_best_score():
    tightened = 0
    for seed in range(60):
        network = random_network(np.random.default_rng(seed), 11, most_parents=4, markov=True)
        problem, best = prune(network, {}, (0, 4, 9)), marginal(joint(network), (0, 4, 9)).max()
        maxed = set(problem.maxed)
        order = Planner(problem.graph, (), maxed).improve(Budget())
        route = plan_route(build_tree(problem.graph, order.variables, maxed, limit=8), problem)
        bounds = Bounds(problem, route, Budget(), Tuning())
        gain = sum(bounds.sweep(Budget()) for _ in range(8))
        assert bounds.log_totals[0] >= np.log(best) - 1e-9
        tightened += gain > 0.01 and not route.has_exact_scores
    assert tightened > 15
