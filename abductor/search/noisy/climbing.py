"""A first list of explanations, so that the search has a K-th score to beat."""

import math

import numpy as np

from abductor.inference import costs
from abductor.model.arrays import Bools, Floats
from abductor.model.budget import Budget
from abductor.model.result import TIE
from abductor.search.noisy.causes import Causes, log_present
from abductor.search.noisy.listing import Listing

_PENALTY = 1e4  # In nats, for each step by which a counter falls short.
_LEAST_HAZARD = 1e-30  # So that explaining one of several findings without a leak is progress.


def climb(causes: Causes, listing: Listing, count: int, budget: Budget) -> None:
    """Add, change or remove the best cause until none helps, and offer `count` neighbours."""
    present, best = np.zeros(len(causes.gains), bool), -math.inf
    while len(present):
        budget.check()
        sets = np.vstack([present, _neighbours(causes, listing, present, count, budget)])
        rests, hazards = causes.rest(sets), causes.total_hazards(sets)
        merits = rests + _merits(hazards, listing.slack + sets @ listing.steps)
        if causes.effects:
            merits += causes.effects.log_weighted(causes.rows(sets)).max(axis=2).sum(axis=1)
        if not merits[1:].max() > max(best, merits[0]) + TIE:
            bounds = rests + log_present(hazards).sum(axis=1)
            listing.offer(sets, np.full(len(sets), math.inf) if causes.is_summed.any() else bounds)
            listing.flush()
            return
        present, best = sets[merits.argmax()], merits.max()


def _neighbours(
    causes: Causes, listing: Listing, present: Bools, count: int, budget: Budget
) -> Bools:
    """The most promising sets that differ from `present` in one variable."""
    every = np.arange(len(present))
    chosen = np.full(len(causes.variables), -1)
    chosen[causes.columns[present]] = every[present]
    replaced = chosen[causes.columns]

    def after_each(values: Floats) -> Floats:
        after = present @ values + values * ~present[:, None]
        after[replaced >= 0] -= values[replaced[replaced >= 0]]
        return np.asarray(after)

    gains = causes.gains_of(present[None], 0 * every, every)
    guesses = after_each(gains[:, None])[:, 0] + _merits(
        causes.leaks + after_each(causes.hazards), listing.slack + after_each(listing.steps)
    )
    if causes.effects:
        states = np.where(present, causes.defaults[causes.columns], causes.states)
        changes = causes.effects.changes(causes.rows(present[None])[0], causes.most_states)
        guesses += changes[causes.columns, states]
    listing.work += costs.HAZARD_WORK * causes.hazards.size + costs.NOISY_STEP_WORK
    moves = np.argsort(-guesses)[: min(count, budget.scratch_entries // len(present) + 1)]
    sets = present & (causes.columns != causes.columns[moves, None])
    sets[np.arange(len(moves)), moves] = ~present[moves]
    return np.asarray(sets)


def _merits(hazards: Floats, slack: Floats) -> Floats:
    shortfall = slack.clip(max=0).sum(axis=1)
    return np.asarray(log_present(hazards.clip(_LEAST_HAZARD)).sum(axis=1) + _PENALTY * shortfall)
