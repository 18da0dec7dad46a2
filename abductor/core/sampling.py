"""Drawing each variable in turn, in proportion to its tables at the states drawn before it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.libc import math

from abductor.core.arrays import Tables, ints

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])
    States = cython.typedef(cython.int[:, ::1])

# Finite stand-ins for log 0. A state that is not preferred still beats one that is impossible.
_UNWANTED = cython.declare(cython.double, -1e6)
_IMPOSSIBLE = cython.declare(cython.double, -1e9)


def draw(
    tables: Tables,
    order: Ints,
    uniforms: Floats,
    preferred: States,
    count: Int,
    check: Callable[[], object],
) -> States:
    """Return `count` samples from tables of logarithms, as (variables, samples).

    The first samples keep, where they can, to the places that their row of `preferred` marks. One
    that meets a dead end goes on as a copy of a live one. `uniforms` has a random number for each
    step and sample.
    """
    cards: Ints = tables.cards
    firsts: Ints = tables.state_starts
    starts: Ints = tables.scope_starts
    scopes: Ints = tables.scopes
    value_starts: Ints = tables.value_starts
    values: Floats = tables.values
    steps: Ints = ints(len(cards), -1)
    for step in range(len(order)):
        steps[order[step]] = step
    heads: Ints = ints(len(order) + 1, -1)  # Each step's tables, as a linked list.
    links: Ints = ints(len(starts))
    for table in range(len(starts) - 1):
        last: Int = -1
        for at in range(starts[table], starts[table + 1]):
            last = max(last, steps[scopes[at]])
        links[table], heads[last + 1] = heads[last + 1], table
    drawn: States = np.zeros((len(cards), count), np.int32)
    weights: Floats = np.empty(tables.cards.max(initial=1))
    living: Ints = ints(count)
    for step in range(len(order)):
        variable, card = order[step], cards[order[step]]
        live_count: Int = 0
        if step % 64 == 63:
            check()
        for sample in range(count):
            for state in range(card):
                is_free: Flag = sample >= len(preferred)
                weights[state] = (
                    0 if is_free or preferred[sample, firsts[variable] + state] else _UNWANTED
                )
            table = heads[step + 1]
            while table >= 0:
                position: Int = value_starts[table]
                stride: Int = 1
                drawn_stride: Int = 0
                for at in range(starts[table + 1] - 1, starts[table] - 1, -1):
                    position += drawn[scopes[at], sample] * stride
                    drawn_stride = stride if scopes[at] == variable else drawn_stride
                    stride *= cards[scopes[at]]
                for state in range(card):
                    weights[state] += values[position + state * drawn_stride]
                table = links[table]
            state = _pick(weights, card, uniforms[step * count + sample])
            drawn[variable, sample], living[live_count] = max(state, 0), sample
            live_count += state >= 0
        at = 0
        for sample in range(count if 0 < live_count < count else 0):
            if at < live_count and living[at] == sample:
                at += 1
                continue
            model = living[cython.cast(Int, uniforms[step * count + sample] * live_count)]
            for earlier in range(step + 1):
                drawn[order[earlier], sample] = drawn[order[earlier], model]
    return np.asarray(drawn)


@cython.cfunc
def _pick(log_weights: Floats, card: Int, uniform: float) -> Int:
    """Return the state that a random number picks, or -1 if every state is impossible."""
    peak, total = _IMPOSSIBLE, 0.0
    for state in range(card):
        peak = max(peak, log_weights[state])
    for state in range(card):
        total += math.exp(log_weights[state] - peak) if log_weights[state] != peak else 1
        log_weights[state] = total
    for state in range(card if peak > _IMPOSSIBLE else 0):
        if log_weights[state] > uniform * total:
            return state
    return -1
