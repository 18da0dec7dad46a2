"""A lower bound on a sum that is out of reach: its exact part in which a cutset is held fixed."""

import math
from collections.abc import Mapping

import numpy as np

from abductor.core.arrays import Cliques
from abductor.inference import costs
from abductor.inference.order import Planner
from abductor.inference.problem import Problem, dense, observe
from abductor.inference.tree import Tree
from abductor.model.budget import Budget


def log_sum_around(
    problem: Problem, cliques: Cliques, states: Mapping[int, int], work: float, budget: Budget
) -> float:
    """Return the sum with as few of `states` fixed as leave about `work`, or -inf if none do."""
    cards = problem.network.cards
    fixed = {v: np.eye(1, cards[v], states[v])[0] for v in _cutset(problem, cliques, states, work)}
    part = observe(problem, dense(problem.tables, fixed))
    cliques = Planner(part.tables, cliques.order).improve(budget, work / 4)
    if cliques.work > 2 * work:
        return -math.inf
    tree = Tree(part.tables, cliques.order, budget)
    return tree.log_total(tree.collected(budget))


def _cutset(
    problem: Problem, cliques: Cliques, allowed: Mapping[int, int], work: float
) -> list[int]:
    """Take, each time, the variable that lies in the most entries; or all, if that is cheaper."""
    numbers, sizes = np.arange(len(cliques.order)), cliques.sizes.copy()
    sizes[sizes * len(sizes) <= work] = 0
    holders = np.concatenate([numbers, numbers.repeat(np.diff(cliques.separator_starts))])
    members = np.concatenate([cliques.order, cliques.separators])
    is_open = np.isin(members, list(allowed)) & (sizes[holders] > 0)
    holders, members, chosen = holders[is_open], members[is_open], list[int]()
    while len(members) and sizes.sum() > work:
        if costs.ARRAY_WORK * len(members) * len(chosen) > work:
            return [*chosen, *np.unique(members).tolist()]
        chosen.append(variable := int(np.bincount(members, sizes[holders]).argmax()))
        cliques_with_it = holders[members == variable]
        sizes[cliques_with_it] /= problem.cards.item(variable)
        holders, members = holders[members != variable], members[members != variable]
    return chosen
