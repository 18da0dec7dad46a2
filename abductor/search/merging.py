"""Rows that cannot matter, because others with the same context are ahead of them.

Such rows have the same futures, so only the first K can be listed. A row that trails by the spread
between the best and the K-th known score can be listed only if the leader goes on to beat the best
known. The beam allows for that in its bound, and the next pass starts from the better score.
"""

import math

import numpy as np

from abductor.inference.rows import group_columns, rank_in_groups
from abductor.model.arrays import Bools, Floats, Ints

_ROUNDING = 1e-13
_AT_ONCE = 2**17


def alike_columns(values: Floats) -> Ints:
    """For each column, the first that is proportional to it but for rounding."""
    own = np.arange(values.shape[1])
    probes = np.array([np.ones(len(values)), np.sqrt(np.linspace(1, 9, len(values)))])
    totals, moments = probes @ values
    keys = (moments / totals).round(11)  # Cheap, and tells nearly all columns apart.
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    alike: Ints = first[kind]
    suspects = (alike != own).nonzero()[0]
    differ = suspects[_distances(values, suspects, alike[suspects]) > _ROUNDING]
    alike[differ] = differ
    return alike


def ahead_of_their_equals(context: Ints, scores: Floats, spreads: Floats, k: int) -> Bools:
    """Of rows that remember the same, the leader and those of the first K that are close to it."""
    first, groups = group_columns(context)
    keep = np.ones(len(groups), bool)
    if len(first) < len(groups):
        order, ranks = rank_in_groups(groups, scores)
        behind = scores[order[np.arange(len(order)) - ranks]] - scores[order]
        keep[order] = (ranks == 0) | ((ranks < k) & (behind < spreads[order]))
    return keep


def _distances(values: Floats, these: Ints, those: Ints) -> Floats:
    """Hilbert's distance of pairs of columns: the log of their largest over their least ratio."""
    distances = np.zeros(len(these))
    run = _AT_ONCE // len(values) + 1
    for start in range(0, len(these), run):
        some = slice(start, start + run)
        ratios = values[:, these[some]] / values[:, those[some]]  # fmax skips the NaN of 0/0.
        distances[some] = np.log(np.fmax.reduce(ratios) / np.fmin.reduce(ratios))
    return np.where(distances >= 0, distances, math.inf)
