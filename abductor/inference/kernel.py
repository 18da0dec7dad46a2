"""The one contraction: multiply tables, and sum out the variables that are not kept.

A population, a beam or a block of cases is one more axis, so nothing here loops over them.
"""

import math
from collections.abc import Collection, Sequence
from operator import attrgetter

import numpy as np

from abductor.inference.slicing import Cards, Operand, in_slices
from abductor.inference.table import SAFE_LOG_RANGE, Scope, Table, spread
from abductor.model.arrays import Floats
from abductor.model.budget import Budget

_ONE_CALL_WORK = 15_000  # Up to here, one einsum beats planning the products pair by pair.
_MOST_OPERANDS = 24  # einsum refuses many more.
_SHORT_RUNS = 2048  # In smaller tables, short runs cost less than filling them in.
_LONG_RUN = 32
_SIZE = attrgetter("size")


def contract(tables: Sequence[Table], keep: Scope, budget: Budget) -> Table:
    """Multiply `tables` and sum down to `keep`, whose variables must each be in some table.

    The result's memory lies in whatever order was cheapest: `Table.arranged` settles it.
    """
    cards: Cards = {}
    log_range = log_scale = 0.0
    for scope, values, own_range, own_scale in tables:
        shape = values.shape
        for axis, variable in enumerate(scope):
            cards[variable] = shape[axis]
        log_range += own_range
        log_scale += own_scale
    if log_range > SAFE_LOG_RANGE:
        budget.check(sum(table.values.size for table in tables))
        tables = [table.rescaled() for table in tables]
        log_range = sum(table.log_range for table in tables)
        log_scale = sum(table.log_scale for table in tables)
    if log_range > SAFE_LOG_RANGE:
        with np.errstate(divide="ignore"):
            logs = [(table.scope, table.logs()) for table in tables]
            values = in_slices(logs, keep, cards, _log_sum_product, np.logaddexp, budget)
        return Table(keep, values)
    size = math.prod(cards.values())
    if size * len(tables) <= _ONE_CALL_WORK and len(tables) <= _MOST_OPERANDS:
        values = _in_one_call(tables, keep, cards)
    else:
        operands = [(table.scope, table.values) for table in tables]
        values = in_slices(operands, keep, cards, _sum_product, np.add, budget)
    return Table(keep, values, log_range + math.log(size / values.size), log_scale)


def log_product(operands: Sequence[Operand], scope: Scope) -> Floats:
    """Add tables of logs into one over `scope`, small ones first so that few sums are large."""
    views = [spread(own, logs, scope) for own, logs in operands]
    if len(views) > 2:
        views.sort(key=_SIZE)
    total = views[0]
    for view in views[1:]:
        total = plus(total, view)
    return np.asarray(total, order="C")


def plus(first: Floats, second: Floats) -> Floats:
    """The sum of two views that `spread` made.

    NumPy's inner loop runs along the last axes that both have in full, so those are filled in.
    """
    if first.size + second.size > _SHORT_RUNS:
        shape, run = tuple(map(max, first.shape, second.shape, strict=False)), 1
        most = math.prod(shape) // 4
        for axis in reversed(range(len(shape))):
            card = shape[axis]
            if first.shape[axis] < card and first.size * card <= most:
                first = first.repeat(card, axis)
            elif second.shape[axis] < card and second.size * card <= most:
                second = second.repeat(card, axis)
            if first.shape[axis] != second.shape[axis] or (run := run * card) >= _LONG_RUN:
                break
    return np.add(first, second, order="C")


def soft_max(logs: Floats, axes: tuple[int, ...], weight: float) -> Floats:
    """The logarithm of (Σ x^(1/weight))^weight: a sum at weight 1, the maximum at weight 0."""
    peak: Floats = logs.max(axis=axes, keepdims=True)
    if weight == 0:
        return peak.squeeze(axes)
    peak = np.where(peak > -math.inf, peak, 0.0)
    total = np.exp((logs - peak) / weight).sum(axis=axes)
    return np.asarray(weight * np.log(total) + peak.squeeze(axes))


def log_marginal(table: Table, keep: Scope, weight: float) -> Floats:
    """`soft_max` of a table of logs down to `keep`, laid out so that NumPy's inner loop is long."""
    kept = [table.scope.index(variable) for variable in keep]
    others = [axis for axis in range(len(table.scope)) if axis not in kept]
    shape = [table.values.shape[axis] for axis in kept]
    size = math.prod(shape)
    if size * size < table.values.size:
        flat = soft_max(table.values.transpose(kept + others).reshape(size, -1), (1,), weight)
    else:
        flat = soft_max(table.values.transpose(others + kept).reshape(-1, size), (0,), weight)
    return flat.reshape(shape)


def _log_sum_product(operands: Sequence[Operand], keep: Scope, cards: Cards) -> Floats:
    summed = tuple(variable for variable in cards if variable not in keep)
    logs = log_product(operands, summed + keep)
    return soft_max(logs, tuple(range(len(summed))), 1.0) if summed else logs


def _sum_product(operands: Sequence[Operand], keep: Scope, cards: Cards) -> Floats:
    count = len(operands)
    if count > _MOST_OPERANDS or count * math.prod(cards.values()) > _ONE_CALL_WORK:
        scope, values = _pair_by_pair(operands, keep, cards)
        if len(scope) == len(keep):
            return values.transpose([scope.index(variable) for variable in keep])
        operands = [(scope, values)]
    return _in_one_call(operands, keep, cards)


def _in_one_call(operands: Sequence[Operand | Table], keep: Scope, cards: Cards) -> Floats:
    label_of = list(cards).index
    arguments: list[object] = []
    for operand in operands:
        arguments += (operand[1], [*map(label_of, operand[0])])
    arguments.append([*map(label_of, keep)])
    return np.asarray(np.einsum(*arguments))  # type: ignore[call-overload]


def _pair_by_pair(operands: Sequence[Operand], keep: Scope, cards: Cards) -> Operand:
    """Multiply the cheapest pair until one table is left, summing each variable when it can go."""
    pool = list(operands) if len(operands) <= 4 else _merge_alike(operands)
    while len(pool) > 1:
        i, j = _cheapest_pair(pool, cards) if len(pool) > 2 else (0, 1)
        second, first = pool.pop(j), pool.pop(i)
        needed = set(keep).union(*[scope for scope, _ in pool])
        pool.append(_multiply(first, second, needed, cards))
    return pool[0]


def _cheapest_pair(pool: list[Operand], cards: Cards) -> tuple[int, int]:
    """Sorts `pool` by size, and finds the two tables that have the smallest product."""
    pool.sort(key=lambda operand: operand[1].size)
    pair, least = (0, 1), math.inf
    for j, (scope, values) in enumerate(pool[:8]):
        if values.size >= least:
            break
        for i in range(j):
            size = values.size
            for variable in pool[i][0]:
                if variable not in scope:
                    size *= cards[variable]
            if size < least:
                pair, least = (i, j), size
    return pair


def _merge_alike(operands: Sequence[Operand]) -> list[Operand]:
    """Multiply together the tables that have the same variables, such as many findings' ones."""
    products: dict[frozenset[int], Operand] = {}
    for scope, values in operands:
        key = frozenset(scope)
        if key in products:
            host_scope, host = products[key]
            products[key] = host_scope, host * spread(scope, values, host_scope)
        else:
            products[key] = scope, values
    return list(products.values())


def _multiply(first: Operand, second: Operand, needed: Collection[int], cards: Cards) -> Operand:
    """Contract two tables as a stack of matrix products: (stack, m, k) by (stack, k, n)."""
    if first[1].size > second[1].size:
        first, second = second, first
    # Keeping the larger table's order in memory makes its copy cheap, or needless.
    small, large = first[0], second[0]
    if not second[1].flags.c_contiguous:
        by_stride = sorted(zip(second[1].strides, large, strict=True), reverse=True)
        large = tuple([variable for _, variable in by_stride])
    stack: list[int] = []
    inner: list[int] = []
    right: list[int] = []
    for v in large:
        (right if v not in small else stack if v in needed else inner).append(v)
    left = [v for v in small if v not in large]
    card_of = cards.__getitem__
    s, k = math.prod(map(card_of, stack)), math.prod(map(card_of, inner))
    m, n = first[1].size // (s * k), second[1].size // (s * k)
    if s >= 16 and (m * k * n < 128 or (k == 1 and n < 16)):
        # Many tiny matrices: let the stack be the axis that NumPy's inner loop runs along.
        a = _shaped(first, left + inner + stack, m, k, s)
        b = _shaped(second, inner + right + stack, k, n, s)
        scope, values = left + right + stack, np.einsum("mks,kns->mns", a, b)
    else:
        a = _shaped(first, stack + left + inner, s, m, k)
        if k > 1 and large[-1] in inner:
            b = _shaped(second, stack + right + inner, s, n, k).swapaxes(1, 2)
        else:
            b = _shaped(second, stack + inner + right, s, k, n)
        scope, values = stack + left + right, a * b if k == 1 else a @ b
    return tuple(scope), values.reshape(list(map(card_of, scope)))


def _shaped(operand: Operand, scope: list[int], *shape: int) -> Floats:
    own, values = operand
    return values.transpose([*map(own.index, scope)]).reshape(shape)
