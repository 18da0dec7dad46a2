"""What a query would cost, from its structure alone."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from abductor.core.arrays import Cliques
from abductor.inference.costs import Tuning
from abductor.inference.order import Planner
from abductor.inference.problem import Problem, prune, weights_of
from abductor.inference.tree import Tree
from abductor.model.budget import Budget, bytes_needed
from abductor.model.network import Network
from abductor.model.query import Query


@dataclass(frozen=True, slots=True)
class NoisyCost:
    findings: int
    """The noisy ones that tie their causes together: a negative one does not."""
    explained_causes: int
    summed_causes: int
    """Of those findings."""
    explained_effects: int
    """Unobserved noisy nodes, which the search's bounds leave out."""


@dataclass(frozen=True, slots=True)
class QueryCost:
    """Sizes are entries of maximal cliques; infinite for a tree too large to be worth planning."""

    network_entries: float | None
    """Of the junction tree of the whole network. None where wide noisy nodes rule that tree out."""
    tree_entries: float
    """Once the observations are sliced away and the barren variables dropped."""
    pruned_entries: float
    """Once precomputation has removed the subtrees that eliminate no explanation variable."""
    largest_clique: float
    memory: float
    """The bytes of `--memory-limit` at which the query's tree is used whole."""
    noisy: NoisyCost | None = None
    """If the search needs no tree. The query's tree is then the one that sums P(evidence)."""


def query_cost(network: Network, query: Query) -> QueryCost:
    everything, whole = tuple(range(len(network.variables))), None
    if not network.is_noisy:
        planner = Planner(prune(network, {}, everything).tables, network.hint)
        whole = _entries(planner.improve(Budget(), most_work=0), everything)
    weights = weights_of(network, [query.evidence])
    problem = prune(network, weights, query.explain)
    if noisy := _noisy_cost(problem):
        problem = prune(network, weights, ())
    planner = Planner(problem.tables, problem.hint)
    order = planner.improve(Budget(), uses=1 if noisy else 1000)
    maxed = set(problem.maxed.tolist())
    stored = math.inf
    if order.work < math.inf:
        stored = Tree(problem.tables, order.order, Budget(), problem.columns).stored
    return QueryCost(
        whole,
        _entries(order, order.order.tolist()),
        _entries(order, maxed),
        order.work if order.work == math.inf else float(order.sizes.max(initial=0)),
        bytes_needed(stored),
        noisy,
    )


def _noisy_cost(problem: Problem) -> NoisyCost | None:
    if not problem.noisy:
        return None
    from abductor.search.noisy.relaxation import tangents_cost_less

    if not tangents_cost_less(problem, Tuning(), Budget()):
        return None
    effects, intermediates = problem.noisy.effects, problem.noisy.intermediates
    findings = [node for node, weights in effects if weights is not None]
    causes = set[int]().union(*[node.scope[:-1] for node in (*findings, *intermediates)])
    summed = len(causes.difference(problem.explain))
    return NoisyCost(len(findings), len(causes) - summed, summed, len(effects) - len(findings))


def _entries(order: Cliques, wanted: Collection[int]) -> float:
    """Of the maximal cliques that eliminate a `wanted` variable or lie above one that does."""
    if order.work == math.inf:
        return math.inf
    end, wanted, widths = len(order.order), set(wanted), np.diff(order.separator_starts)
    maximal, is_needed, kept = list(range(end)), [False] * (end + 1), set()
    for position, parent in enumerate(order.parents.tolist()):
        if is_needed[position] or order.order[position] in wanted:
            is_needed[parent] = True
            kept.add(maximal[position])
        if parent < end and widths[position] > widths[parent]:
            maximal[parent] = maximal[position]  # The parent's clique lies inside this one.
    return sum(int(order.sizes[position]) for position in kept)
