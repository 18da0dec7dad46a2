"""Bounds on all that further causes can add to a set, for many sets at once.

A positive finding with hazard x scores g(x) = ln(1 - e^-x). Choose an *anchor* a ≥ x, and let h be
g above a and g's tangent at a below it. h is concave and no less than g, so further causes add at
most the sum of what each adds to h alone (Jaakkola and Jordan 1999; Ahmed and Atamtürk 2011). Any
anchors give a true bound, and gradient steps make it a low one.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from abductor.core.links import OpenLinks
from abductor.inference import costs
from abductor.model.arrays import Bools, Floats, Ints
from abductor.search.noisy.branching import Branches
from abductor.search.noisy.causes import Causes, Intermediates, log_odds, log_present

_LEAST_ANCHOR, _MOST_ANCHOR = 1e-30, 500.0  # Between them, a tangent's slope is a normal float.
_STEP, _MOMENTUM = 0.15, 0.7  # On the logarithms of the anchors, which span many orders of size.
_SOFTNESS = 0.3  # In nats: the steps follow a maximum that is rounded off by about this.
_PRICED_SOFTNESS = 0.1  # A price brings hundreds of cheap causes close to being held.


class Room(NamedTuple):
    """How many further causes each branch may take."""

    fewest: Ints
    most: Ints


class Links:
    """The positive entries of a matrix of hazards, (causes, nodes)."""

    def __init__(self, hazards: Floats) -> None:
        of_cause, nodes = (hazards > 0).nonzero()
        self._starts, self._width = of_cause.searchsorted(range(len(hazards) + 1)), hazards.shape[1]
        self._nodes, added = nodes.copy(), hazards[of_cause, nodes]
        self._strengths = np.column_stack([added, -np.expm1(-added)]).ravel()

    def of(self, branches: Branches) -> OpenLinks:
        """Return the links of the open causes. Cells number a flat array of (branches, nodes)."""
        causes, cells = np.ascontiguousarray(branches.open), branches.owners * self._width
        return OpenLinks(self._starts, self._nodes, self._strengths, causes, cells)


class _Relay:
    """Hands the margins of intermediate nodes on to their open parents.

    One with margin m and hazard x adds v(x) = ln(1 + (e^x - 1) e^m) to the bound. For m > 0 that is
    concave, so its parents add at most the sum of what each adds alone. Else its slope is below 1.
    """

    def __init__(self, nodes: Intermediates, links: Links, branches: Branches) -> None:
        number = np.full(len(nodes.hazards) + 1, -1)
        number[nodes.causes] = range(len(nodes.causes))
        self._at = np.flatnonzero(number[branches.open] >= 0)
        self._own = (branches.owners * len(nodes.causes) + number[branches.open])[self._at]
        self._sources, self._cells, self._added = links.of(branches).arrays()
        hazards = nodes.totals(branches.present).ravel()
        self._before = log_odds(hazards)
        self._after = log_odds(hazards[self._cells] + self._added)
        self.size = len(self._cells)

    def margins(self, margins: Floats) -> Floats:
        own = np.full(len(self._before), -math.inf)
        own[self._own] = margins[self._at]
        before, own = self._before + own, own[self._cells]
        old, new = np.logaddexp(0, before)[self._cells], np.logaddexp(0, self._after + own)
        rises = np.where(own > 0, new - old, self._added * (own > -math.inf))
        self._slopes = (np.exp(-old) - np.exp(-new)) * (own > 0)
        margins = margins + np.bincount(self._sources, rises, len(margins))
        margins[self._at] = before[self._own]
        return margins

    def hold(self, held: Floats) -> None:
        """The bound holds a node once more for each parent that it holds."""
        more = np.bincount(self._cells, held[self._sources] * self._slopes, len(self._before))
        held[self._at] += more[self._own]


class Tangents:
    """Tunes the anchors of branches, and counts its work."""

    def __init__(self, causes: Causes, is_summed: Bools) -> None:
        """A cause that `is_summed` adds its probability to the bound; another, its maximum."""
        self._causes, self._is_summed = causes, is_summed
        self.links = Links(causes.hazards)
        nodes = causes.intermediates
        self._relay = partial(_Relay, nodes, Links(nodes.hazards)) if nodes else None
        self.work = 0.0

    def tuned(self, branches: Branches, steps: int, room: Room | None = None) -> Branches:
        """With the best anchors that `steps` find, and their bounds and margins."""
        owners, count = branches.owners, len(branches.sizes)
        steps *= bool(count)
        hazards = self._causes.total_hazards(branches.present)
        gains = self._causes.gains_of(branches.present, owners, branches.open)
        links, chances = self.links.of(branches), -np.expm1(-hazards)
        is_summed = self._is_summed[branches.open]
        relay = self._relay(branches) if self._relay else None
        softness = _PRICED_SOFTNESS if room else _SOFTNESS
        has_sums, sharpness = is_summed.any(), np.where(is_summed, 0.5, 0.5 / softness)
        entries = len(links) + 2 * (len(gains) + hazards.size) + (4 * relay.size if relay else 0)
        self.work += (steps + 2) * (costs.LINK_WORK * entries + costs.NOISY_STEP_WORK)

        least = hazards.clip(_LEAST_ANCHOR, _MOST_ANCHOR)
        anchors, speed = np.maximum(branches.anchors, least), np.zeros_like(hazards)
        if room and not has_sums:
            anchors = np.where(room.most[:, None] <= 1, least, anchors)  # Exact for one more cause.
        anchors = np.where(branches.sizes[:, None] > 0, anchors, least)
        best = branches._replace(bounds=np.full(count, math.inf))
        for step in range(steps + 1):
            slopes, gaps = 1 / np.expm1(anchors), anchors - hazards
            levels = log_present(anchors) - slopes * gaps
            margins = gains + links.rises(*map(np.ravel, (chances, gaps, slopes, levels)))
            margins = relay.margins(margins) if relay else margins
            bounds = branches.rests + levels.sum(axis=1)
            if room:
                prices = _prices(margins[~is_summed], owners[~is_summed], room)
                margins -= prices[owners] * ~is_summed
                bounds += prices * np.where(prices > 0, room.most, room.fewest)
            shares = np.maximum(margins, 0)
            if has_sums:
                odds: Floats = np.exp(-abs(margins))
                shares += is_summed * np.log1p(odds)
            bounds += np.bincount(owners, shares, count)
            is_better = bounds < best.bounds
            best = best._replace(
                bounds=np.minimum(bounds, best.bounds),
                anchors=np.where(is_better[:, None], anchors, best.anchors),
                margins=np.where(is_better[owners], margins, best.margins),
            )
            if step < steps:
                # An anchor is right when the causes that the bound holds close its gap just once.
                held = 0.5 + 0.5 * np.tanh(sharpness * margins)
                if relay:
                    relay.hold(held)
                cover = links.cover(held, gaps.ravel()).reshape(hazards.shape)
                speed = _MOMENTUM * speed + _STEP * np.log(cover.clip(0.2, 5))
                anchors = (anchors * np.exp(speed)).clip(least, _MOST_ANCHOR)
        if not hazards.all():
            sources, cells, _ = links.arrays()
            is_bare = hazards == 0  # A finding with no leak, which no cause explains yet.
            is_linked = np.bincount(cells, minlength=hazards.size).reshape(hazards.shape) > 0
            best.bounds[(is_bare & ~is_linked).any(axis=1)] = -math.inf
            if room and not has_sums:
                widest = np.zeros(count)
                np.maximum.at(widest, owners, np.bincount(sources, is_bare.take(cells), len(gains)))
                best.bounds[room.most * widest < is_bare.sum(axis=1)] = -math.inf
        return best


def _prices(margins: Floats, owners: Ints, room: Room) -> Floats:
    """For each branch, a Lagrange multiplier: what each cause must pay, so that as many margins
    stay above 0 as there is room for."""
    sizes = np.bincount(owners, minlength=len(room.most))
    positive = np.bincount(owners[margins > 0], minlength=len(sizes))
    wanted = positive.clip(*room)
    if (wanted == positive).all():
        return np.zeros(len(sizes))
    ranked = margins[np.lexsort((-margins, owners))]
    last = ranked.take(sizes.cumsum() - sizes + wanted - 1, mode="clip")
    return np.asarray(np.where(wanted == positive, 0, last))
