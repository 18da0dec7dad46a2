"""P(evidence) from the causes: exact for a few findings, or bounded by a frontier of branches."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from abductor.inference.effects import CERTAIN
from abductor.inference.problem import NoisyParts
from abductor.model.arrays import Floats
from abductor.model.budget import Budget
from abductor.search.noisy.branching import Branches, Split
from abductor.search.noisy.causes import Causes, log_present
from abductor.search.noisy.tangents import Tangents

_ROOT_STEPS, _STEPS = 40, 3  # Gradient steps on the anchors of the root, and of another branch.
_ONE_IN, _MOST_SPLIT = 16, 64  # Of the frontier, in each round.
_FEW_FINDINGS = 12  # With more, a junction tree over their chains repays its planning.
_LEAST_CHANCE = 1e-250  # Below this, terms that matter may have underflowed.


def log_mass(causes: Causes, budget: Budget) -> float | None:
    """The log of the sum of all scores, if the causes are independent and the findings few.

    One table holds the chance of each set of findings being brought about by the causes so far.
    """
    count = len(causes.leaks)
    if count > _FEW_FINDINGS or causes.is_coupled or causes.effects or not causes.is_exact:
        return None
    if not budget.fits(4 * 2**count):
        return None
    totals = np.zeros(len(causes.variables))
    np.logaddexp.at(totals, causes.columns, causes.gains)
    priors, links = np.exp(causes.gains - totals[causes.columns]), -np.expm1(-causes.hazards)

    # A variable that reaches one finding only is a part of that finding's leak.
    alone = np.zeros((len(totals), count))
    np.add.at(alone, causes.columns, priors[:, None] * links)
    is_shared = np.count_nonzero(alone, axis=1) > 1
    with np.errstate(divide="ignore"):
        leaks = causes.leaks - np.log1p(-alone[~is_shared].clip(max=1)).sum(axis=0)
    table = np.ones(1)
    for leak in leaks.tolist():
        table = np.concatenate([table * math.exp(-leak), table * -math.expm1(-leak)])

    shared = np.flatnonzero(is_shared[causes.columns])
    rows = zip(causes.columns[shared].tolist(), priors[shared], links[shared].tolist(), strict=True)
    for column, states in groupby(rows, key=itemgetter(0)):
        before, table = table, table * math.exp(-totals[column])
        for _, prior, chances in states:
            own = before * prior
            for finding, chance in enumerate(chances):
                if chance:
                    halves = own.reshape(-1, 2, 1 << finding)
                    moved = halves[:, 0] * chance
                    halves[:, 0] -= moved
                    halves[:, 1] += moved
            table += own
    if table[-1] < _LEAST_CHANCE:
        return None
    nothing = np.zeros((1, len(priors)), bool)
    return float(causes.rest(nothing)[0]) + math.fsum(totals) + math.log(table[-1])


def mass_bounds(parts: NoisyParts, budget: Budget) -> Iterator[tuple[float, float, float]]:
    """Ever closer (low, high) for the log of the sum of all scores, each with the work so far."""
    causes = Causes(parts, budget)
    tangents = Tangents(causes, np.ones(len(causes.gains), bool))

    def bounded(branches: Branches, steps: int) -> tuple[Branches, Floats]:
        budget.check()
        with np.errstate(all="ignore"):
            branches.score_new(causes)
            branches = tangents.tuned(branches, steps)
            return branches, _lows(causes, tangents, branches)

    frontier, lows = bounded(Branches.root(causes), _ROOT_STEPS)
    while True:
        low, high = np.logaddexp.reduce(lows), np.logaddexp.reduce(frontier.bounds)
        yield float(low), float(high), tangents.work + causes.work
        is_split = np.zeros(len(lows), bool)
        count = min(len(lows) // _ONE_IN + 1, _MOST_SPLIT)
        # The highest branches bring the top down; those high at both ends raise the bottom.
        for merits in frontier.bounds, frontier.bounds + lows:
            is_split[np.argsort(np.where(frontier.sizes > 0, -merits, math.nan))[:count]] = True
        is_split &= frontier.sizes > 0
        # No branch can hold an intermediate node, whose odds would depend on the open causes.
        if causes.intermediates or not is_split.any() or not budget.fits(8 * len(frontier.open)):
            return
        split = Split(causes, frontier.only(is_split), np.zeros(len(causes.gains), bool))
        emptied = frontier.only(is_split & (frontier.sizes <= frontier.fans), stays_open=False)
        children, own = zip(
            *[bounded(c, _STEPS) for c in (emptied, *split.children())], strict=True
        )
        frontier = frontier.only(~is_split).joined(*children)
        lows = np.concatenate([lows[~is_split], *own])


def _lows(causes: Causes, tangents: Tangents, branches: Branches) -> Floats:
    """A set with one more cause is scored exactly. One with several explains the findings at least
    as well as the branch's own set does."""
    hazards = causes.total_hazards(branches.present)
    levels = log_present(hazards)
    own: Floats = branches.rests + levels.sum(axis=1)
    if causes.is_coupled or not causes.is_exact:
        return own if causes.is_exact else np.full(len(own), -math.inf)
    no_gaps, chances = np.zeros(hazards.size), -np.expm1(-hazards.ravel())
    rises = tangents.links.of(branches).rises(chances, no_gaps, no_gaps, levels.ravel())
    odds = np.exp(causes.gains[branches.open].clip(max=CERTAIN))
    by_variable = np.zeros((len(own), len(causes.variables)))
    np.add.at(by_variable, (branches.owners, causes.columns[branches.open]), odds)
    gained = odds * np.expm1(rises.clip(0, 10 * CERTAIN))
    more = np.logaddexp(np.log1p(by_variable).sum(axis=1), np.log(branches.totals(gained)))
    return np.asarray(np.fmax(own, own + more))
