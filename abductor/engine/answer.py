"""From a ranking to the result that users see."""

import math

import numpy as np

from abductor.engine.settings import Settings
from abductor.inference.ranking import Ranking
from abductor.model.network import Network
from abductor.model.query import Query
from abductor.model.result import TIE, Result, Stop


def result_of(
    network: Network,
    query: Query,
    settings: Settings,
    ranking: Ranking,
    log_evidence: float | None,
    seconds: float,
    stopped_by: Stop | None = None,
) -> Result:
    """Return the result of one case, cut to the mass that was asked for."""
    states, scores, bound = ranking.states, ranking.scores, ranking.bound
    is_enough = len(scores) == settings.most_explanations
    if settings.mass is not None:
        is_enough = False
        if log_evidence is not None and settings.mass < 1:
            covered = np.exp(scores - log_evidence).cumsum()
            is_enough = bool(covered[-1] >= settings.mass - TIE)
            count = int(covered.searchsorted(settings.mass - 1e-12)) + 1
            if count < len(scores):
                states, scores, bound = states[:count], scores[:count], max(bound, scores[count])
    proved = len(scores)
    if scores.item(-1) < bound - TIE:
        proved = int(np.count_nonzero(scores >= bound - TIE))
    return Result(
        network,
        query,
        settings.method,
        states,
        scores,
        log_evidence,
        proved=proved,
        complete=proved == len(scores) and bool(is_enough or bound == -math.inf),
        log_evidence_bounds=None if log_evidence is None else (log_evidence, log_evidence),
        log_bound=float(bound) if math.isfinite(bound) else None,
        is_exhaustive=bool(bound == -math.inf),
        evaluations=ranking.evaluations,
        seconds=seconds,
        stopped_by=stopped_by,
    )
