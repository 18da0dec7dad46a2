"""Answering many cases on one plan, with the rows of them all in one beam."""

import math
import time
from collections.abc import Iterable, Sequence

import numpy as np

from abductor.core.arrays import ints
from abductor.core.beam import CrowdedError
from abductor.engine.answer import result_of
from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.engine.methods import METHODS
from abductor.engine.settings import DEFAULT_K, Settings
from abductor.inference import costs
from abductor.inference.cases import in_runs, shared_problem
from abductor.inference.constraints import Constraints
from abductor.inference.order import Planner
from abductor.inference.problem import Problem, prune, simplify, weights_of
from abductor.inference.ranking import Ranking
from abductor.inference.tree import Tree
from abductor.model.budget import Budget, Stopped
from abductor.model.network import Network
from abductor.model.query import ExplanationSet, Query
from abductor.model.result import Result
from abductor.search.bounds import Bounds, Route
from abductor.search.filters import first_constraints
from abductor.search.trees import Trees

_BLOCK_WORK = 5e7
_MOST_CASES = 512
_PASSES = 3  # Of the beam for one case, each 4 times as wide. A case left open is solved alone.


def block_size(
    network: Network, observable: Iterable[int], explain: ExplanationSet, settings: Settings
) -> int:
    """Return how many cases `solve_block` should get at once: 1 where each is best solved alone.

    The answer does not depend on the machine, so neither does the order of ties in a batch.
    """
    if not METHODS[settings.method].proves or network.is_noisy or settings.filter.is_cumulative:
        return 1
    wanted = tuple(sorted({*observable, *explain.given(network, {}).explain}))
    problem = simplify(prune(network, {}, wanted))
    work = costs.CLIQUE_WORK * Planner(problem.tables, problem.hint).best.work
    work += 20 * _block_k(settings) * problem.size
    # Alone, a case pays for its planning, but its findings shrink the tables.
    if work > 10 * (costs.CALL_WORK + costs.OPERATION_WORK * problem.size):
        return 1
    return max(min(int(_BLOCK_WORK / (work + 1)), _MOST_CASES), 1)


def solve_block(
    network: Network, queries: Sequence[Query], settings: Settings, budget: Budget
) -> list[Result | None]:
    """Return proved results for the cases that the shared plan settles, and None for the others.

    Those, the impossible ones among them, are for `solve` to take on one by one.
    """
    count, start = len(queries), time.perf_counter()
    results: list[Result | None] = [None] * count
    if count == 1 or network.is_noisy or not any(query.evidence for query in queries):
        return results
    sets = dict.fromkeys(query.explain for query in queries)
    if settings.filter and (settings.filter.is_cumulative or len(sets) > 1 or queries[0].is_total):
        return results  # The cases would not count the same faults.
    weights = weights_of(network, [query.evidence for query in queries])
    explain = tuple(dict.fromkeys(variable for each in sets for variable in each))
    if queries[0].is_total:
        explain = tuple(range(len(network.variables)))
    try:
        total = ProbabilityOfEvidence(network, weights)
        logs = None if settings.joint_only else total.compute(budget)
        if logs is None and not settings.joint_only:
            return results
        problem, k = shared_problem(network, weights, explain), _block_k(settings)
        planner = Planner(problem.tables, problem.hint)
        route = Trees(problem, planner, budget, settings.tuning, count).first(
            k + settings.tuning.spare_cases
        )
        if route.has_split_sums:
            return results
        rankings, constraints = [], first_constraints(problem, settings.filter, queries[0].normal)
        for run in in_runs(problem, weights, route.tree.stored + 8 * k * len(explain), budget):
            rankings += _search(problem, run, route.tree, constraints, settings, budget)
    except Stopped, CrowdedError:
        return results
    log_evidence = [None] * count if logs is None else logs.tolist()
    seconds = (time.perf_counter() - start) / count
    column_of = np.zeros(len(network.variables), np.intp)
    column_of[list(explain)] = range(len(explain))
    for case, (query, ranking) in enumerate(zip(queries, rankings, strict=True)):
        if ranking and ranking.best > -math.inf:
            if query.explain != explain:
                ranking.states = ranking.states.take(column_of.take(query.explain), axis=1)
            result = result_of(network, query, settings, ranking, log_evidence[case], seconds)
            is_cut = ranking.k < settings.most_explanations and len(result.states) == ranking.k
            results[case] = None if is_cut else result
    return results


def _search(
    problem: Problem,
    run: Problem,
    model: Tree,
    constraints: Constraints | None,
    settings: Settings,
    budget: Budget,
) -> list[Ranking | None]:
    """Return a settled ranking for each case of a run, or None where a few passes leave it open.

    The `model` is the tree of one case.
    """
    k, count = _block_k(settings), run.cards[-1]
    tree = Tree(run.tables, model.order, budget, run.columns, limit=model.limit * count)
    bounds = Bounds(Route(problem, tree), budget)
    rankings: list[Ranking | None] = [None] * count
    if bounds.route.has_split_sums:
        return rankings
    totals = bounds.log_totals()
    cases, width = (totals > -math.inf).nonzero()[0], k + settings.tuning.spare_cases
    for _ in range(_PASSES):
        if not 0 < len(cases) * width <= bounds.room(constraints)[1]:
            break
        firsts, ends = np.zeros((len(cases), len(problem.maxed) + 1), np.int32), ints(len(cases))
        firsts[:, -1], ends[:] = cases, range(1, len(cases) + 1)
        states, scores, dropped, *_ = bounds.follow(
            firsts, totals[cases], ends, (width, k), constraints
        )
        best_first = np.lexsort([-scores, states[:, -1]])
        states, scores, start = problem.widen(states[best_first]), scores[best_first], 0
        for case, end, bound in zip(cases.tolist(), ends.tolist(), dropped.tolist(), strict=True):
            ranking = Ranking.of(k, states[start:end], scores[start:end], bound)
            rankings[case], start = ranking if ranking.is_settled else None, end
        cases, width = cases[[rankings[case] is None for case in cases]], 4 * width
    return rankings


def _block_k(settings: Settings) -> int:
    """Return K; or for a mass, enough ranks for most cases. One that needs more is solved alone."""
    k = settings.most_explanations
    return k if settings.mass is None else min(k, 5 * DEFAULT_K)
