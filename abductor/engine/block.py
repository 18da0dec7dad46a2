"""Answering many cases on one plan, with the rows of them all in one beam."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from abductor.core.beam import CrowdedError
from abductor.engine.answer import result_of
from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.engine.methods import METHODS
from abductor.engine.settings import DEFAULT_K, Settings
from abductor.inference import costs
from abductor.inference.cases import in_runs, shared_problem
from abductor.inference.constraints import Constraints
from abductor.inference.order import Planner
from abductor.inference.problem import prune, simplify, weights_of
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget, Stopped, bytes_needed
from abductor.model.network import Network
from abductor.model.query import ExplanationSet, Query
from abductor.model.result import Result
from abductor.search.bounds import Bounds
from abductor.search.filters import first_constraints
from abductor.search.trees import Trees

_MOST_CASES = 512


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
    return max(min(int(costs.BLOCK_WORK / (work + 1)), _MOST_CASES), 1)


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
        constraints = first_constraints(problem, settings.filter, queries[0].normal)
        rankings: list[Ranking | None] = []
        entries = Planner(problem.tables, problem.hint).best.work + 8 * k * len(explain)
        # A tree that outgrows the cache costs more than the passes that it spares.
        cached = replace(budget, memory=min(budget.memory, bytes_needed(2 * costs.CACHED_ENTRIES)))
        trees = None
        for run in in_runs(problem, weights, entries, budget):
            trees = trees or Trees(problem, cached, settings.tuning, run=run)
            trees.go_on_to(run)
            rankings += _rankings(trees, run.cards.item(-1), constraints, settings, budget)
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


def _rankings(
    trees: Trees,
    count: int,
    constraints: Constraints | None,
    settings: Settings,
    budget: Budget,
) -> list[Ranking | None]:
    """Return a settled ranking for each case of a run, or None where a few passes leave it open."""
    k, cases = _block_k(settings), np.arange(count)
    width = k + settings.tuning.spare_cases
    settled: list[Ranking | None] = [None] * len(cases)
    bounds = Bounds(trees.first(), budget, trees.slack)
    for passes_left in reversed(range(costs.BLOCK_PASSES)):
        if bounds.route.has_split_sums:
            break
        rankings, work = bounds.widen_cases(cases, k, width, constraints)
        for case, ranking in zip(cases.tolist(), rankings, strict=True):
            settled[case] = ranking if ranking.is_settled else None
        cases = cases[[not ranking.is_settled for ranking in rankings]]
        if not len(cases) or not passes_left:
            break
        if tighter := trees.enlarged(bounds.route, work * len(cases) / len(rankings)):
            del bounds  # Its messages make room for the new ones.
            bounds = Bounds(tighter, budget, trees.slack)
        width *= 3
    return settled


def _block_k(settings: Settings) -> int:
    """Return K; or for a mass, enough ranks for most cases. One that needs more is solved alone."""
    k = settings.most_explanations
    return k if settings.mass is None else min(k, 5 * DEFAULT_K)
