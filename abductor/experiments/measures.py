"""How close a run has come to the reference: the measures of de Campos, Gámez and Moral (1999)."""

import math

import numpy as np

from abductor.inference.ranking import Ranking
from abductor.model.result import TIE, Result

_RANKS = {
    "top1": slice(0, 1),
    "top10": slice(1, 10),
    "top25": slice(10, 25),
    "top50": slice(25, 50),
}

MEASURES = (*_RANKS, "ind", "mass1", "massT", "gap", "evaluations", "seconds", "best", "bound")
"""Up to `massT` they are the paper's, in percent. `best` is the highest `log_joint` found, `gap`
how far that is below the reference's, and `bound` what is proved that no explanation passes."""


class Measures:
    """Measures rankings against one reference."""

    def __init__(self, reference: Result) -> None:
        self._best = float(reference.log_joints[0])
        self._losses = self._best - reference.log_joints
        self._mass = np.exp(-self._losses).sum()
        ties_begin = self._losses.searchsorted(self._losses - TIE)
        self._ties_ahead = np.arange(len(self._losses)) - ties_begin
        evidence, cards = reference.query.evidence, reference.network.cards
        self._log_space = math.fsum(
            math.log(np.count_nonzero(evidence[v].weights) if v in evidence else cards[v])
            for v in reference.query.explain
        )

    def of(self, ranking: Ranking, seconds: float) -> list[float]:
        """`MEASURES` of a run so far; NaN where one has no meaning.

        A rank counts as found when the list has an explanation of its score to spare.
        """
        losses, evaluations = self._best - ranking.scores, int(ranking.evaluations)
        best, bound = ranking.best, max(ranking.best, ranking.bound)
        tied = losses.searchsorted(self._losses + TIE, "right")
        is_found = tied - losses.searchsorted(self._losses - TIE) > self._ties_ahead
        ranges = [is_found[ranks] for ranks in _RANKS.values()]
        masses = np.exp(np.minimum(-losses, 700))  # An unproved reference can be beaten.
        gap = losses[0] if len(losses) else math.nan
        # The search and the tree GA keep no record, so they may score an explanation twice.
        scored_share = (evaluations - ranking.charged) * math.exp(-self._log_space)
        return [
            *[
                100 * np.count_nonzero(found) / len(found) if len(found) else math.nan
                for found in ranges
            ],
            100 * min(scored_share, 1),
            100 * masses[:1].sum(),
            100 * masses.sum() / self._mass,
            0.0 if abs(gap) <= TIE else gap,
            evaluations,
            seconds,
            *[score if math.isfinite(score) else math.nan for score in (best, bound)],
        ]
