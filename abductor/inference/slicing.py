"""Cutting a large contraction into pieces.

That bounds its temporaries, lets it stop on time, and gives several cores something to share.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

import numpy as np

from abductor.inference.table import Scope
from abductor.inference.threads import shared_out
from abductor.model.arrays import Floats
from abductor.model.budget import Budget

Operand = tuple[Scope, Floats]
Cards = dict[int, int]
Part = dict[int, slice]


def in_slices(
    operands: Sequence[Operand],
    keep: Scope,
    cards: Cards,
    compute: Callable[[Sequence[Operand], Scope, Cards], Floats],
    add: np.ufunc,
    budget: Budget,
) -> Floats:
    """`compute(operands, keep, cards)`, where `add` joins the pieces of a summed variable."""
    size = math.prod(cards.values())
    if size <= 4096 or size <= budget.scratch_entries:
        return compute(operands, keep, cards)
    cuts = _cuts(operands, keep, cards, max(budget.scratch_entries, 4096))

    def parts(is_kept: bool) -> list[Part]:
        chosen = {variable: cut for variable, cut in cuts.items() if (variable in keep) == is_kept}
        return [dict(zip(chosen, slices, strict=True)) for slices in product(*chosen.values())]

    def piece(part: Part) -> Floats:
        budget.check()
        sliced = [(scope, _view(values, scope, part)) for scope, values in operands]
        return compute(sliced, keep, cards | {v: cut.stop - cut.start for v, cut in part.items()})

    def block(part: Part) -> Floats:
        return np.asarray(reduce(add, (piece(part | term) for term in terms)))

    def store(part: Part, _: Budget) -> None:
        _view(result, keep, part)[...] = block(part)

    terms, (first, *rest) = parts(is_kept=False), parts(is_kept=True)
    values = block(first)
    # Lay the result out as the pieces come, so that storing one is a plain copy.
    axes = sorted(range(len(keep)), key=lambda i: (keep[i] not in cuts, -values.strides[i]))
    result = np.empty([cards[keep[axis]] for axis in axes]).transpose(np.argsort(axes).tolist())
    _view(result, keep, first)[...] = values
    list(shared_out(store, rest, budget))
    return result


def _cuts(
    operands: Sequence[Operand], keep: Scope, cards: Cards, most: int
) -> dict[int, list[slice]]:
    """Kept variables first, and of those the ones that divide the largest tables."""

    def bulk(variable: int) -> tuple[bool, int]:
        return variable in keep, sum(values.size for scope, values in operands if variable in scope)

    cuts, size = {}, math.prod(cards.values())
    for variable in sorted(cards, key=bulk, reverse=True):
        if size > most:
            card = cards[variable]
            step = max(card * most // size, 1)
            cuts[variable] = [slice(at, min(at + step, card)) for at in range(0, card, step)]
            size = size // card * step
    return cuts


def _view(values: Floats, scope: Scope, part: Part) -> Floats:
    return values[tuple([part.get(v, slice(None)) for v in scope])] if scope else values
