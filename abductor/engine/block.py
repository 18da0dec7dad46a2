"""Answering many cases on one plan, which is replayed with the findings of each."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from abductor.engine.answer import result_of
from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.engine.methods import METHODS
from abductor.engine.settings import DEFAULT_K, Settings
from abductor.inference import costs
from abductor.inference.order import Planner
from abductor.inference.problem import prune, simplify, weights_of
from abductor.inference.ranking import Ranking
from abductor.inference.replay import Replay
from abductor.model.budget import Budget, Stopped
from abductor.model.network import Network
from abductor.model.query import ExplanationSet, Query
from abductor.model.result import Result
from abductor.search.bounds import Bounds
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
    replay, rankings = Replay.of(network, weights, explain), []
    constraints = first_constraints(replay.problem, settings.filter, queries[0].normal)
    try:
        logs = (
            None if settings.joint_only else ProbabilityOfEvidence(network, weights).compute(budget)
        )
        if logs is None and not settings.joint_only:
            return results
        planner = Planner(replay.problem.tables, replay.problem.hint)
        route = Trees(
            replay.problem, planner, budget, settings.tuning, _block_k(settings), count
        ).first()
        if route.has_split_sums:
            return results
        kernel = route.tree.kernel(budget)
        bounds = Bounds(route, kernel, budget)
        for _ in replay.cases(kernel, weights):
            bounds.update()
            rankings.append(Ranking(_block_k(settings), constraints))
            _search(bounds, rankings[-1], settings.tuning)
    except Stopped:
        return results
    log_evidence = [None] * count if logs is None else logs.tolist()
    seconds = (time.perf_counter() - start) / count
    column_of = np.zeros(len(network.variables), np.intp)
    column_of[list(explain)] = range(len(explain))
    for case, (query, ranking) in enumerate(zip(queries, rankings, strict=True)):
        if ranking.is_settled and ranking.best > -math.inf:
            result = result_of(network, query, settings, ranking, log_evidence[case], seconds)
            if query.explain != explain:
                result = replace(result, states=result.states[:, column_of.take(query.explain)])
            is_cut = ranking.k < settings.most_explanations and len(result.states) == ranking.k
            results[case] = None if is_cut else result
    return results


def _search(bounds: Bounds, ranking: Ranking, tuning: costs.Tuning) -> None:
    if bounds.route.is_exact and not ranking.constraints:
        bounds.dive(ranking, math.inf)
        return
    for number in range(_PASSES):
        bounds.widen(ranking, (ranking.k + tuning.spare_rows) * 4**number)
        if ranking.is_settled:
            return


def _block_k(settings: Settings) -> int:
    """Return K; or for a mass, enough ranks for most cases. One that needs more is solved alone."""
    k = settings.most_explanations
    return k if settings.mass is None else min(k, 5 * DEFAULT_K)
