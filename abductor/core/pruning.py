"""Entering evidence into tables, and dropping what cannot matter."""

from typing import TYPE_CHECKING

import cython
import numpy as np
from cython.cimports.libc import math

from abductor.core.arrays import Tables, ints

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Void = cython.typedef(cython.void)
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])
    States = cython.typedef(cython.int[:, ::1])

_INFINITY = cython.declare(cython.double, float("inf"))
_ROUNDING = cython.declare(cython.double, 1e-14)


def without_barren(tables: Tables, is_conditional: Ints, is_wanted: Ints) -> Ints:
    """Return which tables are left once the unwanted leaves, which sum to 1, are peeled off."""
    starts: Ints = tables.scope_starts
    scopes: Ints = tables.scopes
    is_kept: Ints = ints(len(is_conditional), 1)
    mentions: Ints = ints(len(is_wanted))
    holder_sums: Ints = ints(len(is_wanted))  # With one mention left, this is its table.
    for table in range(len(is_kept)):
        for at in range(starts[table], starts[table + 1]):
            mentions[scopes[at]] += 1
            holder_sums[scopes[at]] += table
    leaves = [variable for variable in range(len(is_wanted)) if mentions[variable] == 1]
    while leaves:
        leaf: Int = leaves.pop()
        if is_wanted[leaf] or mentions[leaf] != 1:
            continue
        table = holder_sums[leaf]
        is_barren: Flag = is_conditional[table] and scopes[starts[table + 1] - 1] == leaf
        for at in range(starts[table], starts[table + 1] - 1):
            is_barren = is_barren and mentions[scopes[at]] > 1  # Or a Markov network would lose it.
        if is_barren:
            is_kept[table] = 0
            for at in range(starts[table], starts[table + 1]):
                mentions[scopes[at]] -= 1
                holder_sums[scopes[at]] -= table
                if mentions[scopes[at]] == 1:
                    leaves.append(scopes[at])
    return np.asarray(is_kept)


@cython.final
@cython.cclass
class _Writer:
    """Lays new tables end to end, and folds those that have no variable into one."""

    scope_starts: Ints
    scopes: Ints
    value_starts: Ints
    values: Floats
    in_logs: Ints
    count: Int
    scope_end: Int
    value_end: Int
    log_constant: float

    def __init__(self, tables: Int, variables: Int, values: Floats) -> None:
        self.scope_starts, self.value_starts = ints(tables + 2), ints(tables + 2)
        self.scopes, self.in_logs = ints(variables), ints(tables + 1)
        self.values = values
        self.count = self.scope_end = self.value_end = 0
        self.log_constant = 0

    @cython.cfunc
    def add_variable(self, variable: Int) -> Void:
        self.scopes[self.scope_end] = variable
        self.scope_end += 1

    @cython.cfunc
    def add_value(self, value: float) -> Void:
        self.values[self.value_end] = value
        self.value_end += 1

    @cython.cfunc
    def add_values(self, values: Floats, start: Int, stop: Int) -> Void:
        first = self.value_end - start
        for entry in range(start, stop):
            self.values[first + entry] = values[entry]
        self.value_end += stop - start

    @cython.cfunc
    def end_table(self, in_logs: Int) -> Void:
        if self.scope_end == self.scope_starts[self.count]:
            self.value_end -= 1
            value = self.values[self.value_end]
            if not in_logs:
                value = math.log(value) if value > 0 else -_INFINITY
            self.log_constant += value
        else:
            self.in_logs[self.count] = in_logs
            self.count += 1
            self.scope_starts[self.count] = self.scope_end
            self.value_starts[self.count] = self.value_end

    def finish(self, cards: Ints, state_starts: Ints, labels: Ints) -> Tables:
        self.add_value(self.log_constant)
        self.in_logs[self.count] = 1
        count = self.count + 1
        self.scope_starts[count], self.value_starts[count] = self.scope_end, self.value_end
        return Tables(
            np.asarray(cards),
            np.asarray(state_starts),
            np.asarray(labels),
            np.asarray(self.scope_starts[: count + 1]),
            np.asarray(self.scopes[: self.scope_end]),
            np.asarray(self.value_starts[: count + 1]),
            np.asarray(self.values[: self.value_end]),
            np.asarray(self.in_logs[:count]),
        )


def weighted(tables: Tables, is_kept: Ints, weights: Floats, seed: Int = 0) -> Tables:
    """Return the kept tables times a weight for each of the network's states.

    States of weight 0 are sliced away, and a variable with one state left is in no table. With a
    `seed`, each variable lists its states from a random one on.
    """
    old_cards: Ints = tables.cards
    firsts: Ints = tables.state_starts
    old_labels: Ints = tables.labels
    starts: Ints = tables.scope_starts
    scopes: Ints = tables.scopes
    value_starts: Ints = tables.value_starts
    values: Floats = tables.values
    in_logs: Ints = tables.in_logs
    cards: Ints = ints(len(old_cards))
    labels: Ints = ints(len(old_labels))
    picks: Ints = ints(len(old_labels))  # The old number of each state that is left.
    writer = _Writer(
        len(is_kept) + len(cards), len(scopes) + len(cards), np.empty(len(values) + len(picks) + 1)
    )
    for table in range(len(is_kept)):
        for at in range(starts[table], starts[table + 1]):
            cards[scopes[at]] |= is_kept[table]
    for variable in range(len(cards)):
        first, card = firsts[variable], old_cards[variable] if cards[variable] else 1
        seed = seed * 48271 % 2147483647
        left: Int = 0
        is_neutral: Flag = True
        is_huge: Flag = False  # Whether a sum of its weights could overflow.
        for turn in range(card):
            state = (turn + seed) % card if seed else turn
            weight = weights[first + old_labels[first + state]]
            if weight > 0:
                picks[first + left], labels[first + left] = state, old_labels[first + state]
                left += 1
                is_neutral, is_huge = is_neutral and weight == 1, is_huge or weight > 1e260
        cards[variable] = max(left, 1)
        if not left:
            labels[first], writer.log_constant = old_labels[first], -_INFINITY
        elif not is_neutral:
            if left > 1:
                writer.add_variable(variable)
            for state in range(left):
                weight = weights[first + labels[first + state]]
                writer.add_value(math.log(weight) if is_huge else weight)
            writer.end_table(is_huge)
    places: Ints = np.empty(len(values) + 1, np.int64)  # In a table, of the entries that stay.
    for table in range(len(is_kept)):
        if not is_kept[table]:
            continue
        is_whole: Flag = not seed
        for at in range(starts[table], starts[table + 1]):
            is_whole = is_whole and cards[scopes[at]] == old_cards[scopes[at]]
            if cards[scopes[at]] > 1:
                writer.add_variable(scopes[at])
        if is_whole:
            writer.add_values(values, value_starts[table], value_starts[table + 1])
            writer.end_table(in_logs[table])
            continue
        places[0] = value_starts[table]
        count: Int = 1
        stride: Int = 1
        for at in range(starts[table + 1] - 1, starts[table] - 1, -1):
            variable = scopes[at]
            for state in range(cards[variable] - 1, -1, -1):
                offset = picks[firsts[variable] + state] * stride
                for entry in range(count):
                    places[state * count + entry] = places[entry] + offset
            count, stride = count * cards[variable], stride * old_cards[variable]
        for entry in range(count):
            writer.add_value(values[places[entry]])
        writer.end_table(in_logs[table])
    return writer.finish(cards, firsts, labels)


def without_idle_variables(tables: Tables, columns: Ints, keeps_last: Flag = False) -> Tables:
    """Take variables out of the tables that do not depend on them, and sum out the lone ones.

    Each makes room for the other, so this finds what became barren only once states were removed.
    A variable is summed if its entry in `columns` is -1. With `keeps_last`, each table keeps its
    last variable. The values of `tables`, whose last table must be a constant, are used up.
    """
    cards: Ints = tables.cards.copy()
    starts: Ints = tables.scope_starts
    scopes: Ints = tables.scopes.copy()  # A variable that has left a table is -1 there.
    value_starts: Ints = tables.value_starts
    values: Floats = tables.values
    in_logs: Ints = tables.in_logs
    sizes: Ints = ints(len(in_logs))
    mentions: Ints = ints(len(cards))
    holder_sums: Ints = ints(len(cards))
    table: Int
    for table in range(len(sizes)):
        sizes[table] = value_starts[table + 1] - value_starts[table]
        for at in range(starts[table], starts[table + 1]):
            mentions[scopes[at]] += 1
            holder_sums[scopes[at]] += table
    pending = list(range(len(sizes)))
    while pending:
        table = pending.pop()
        start = value_starts[table]
        inner: Int = 1
        for at in range(starts[table + 1] - 1, starts[table] - 1, -1):
            variable = scopes[at]
            if variable < 0:
                continue
            card = cards[variable]
            is_lone: Flag = mentions[variable] == 1 and columns[variable] < 0 and not in_logs[table]
            is_needed: Flag = mentions[variable] == 1 or (
                keeps_last and at == starts[table + 1] - 1
            )
            if is_lone:
                cards[variable] = 1
                pending.append(table)
            elif is_needed or _varies(values, start, sizes[table], card, inner):
                inner *= card
                continue
            _drop_axis(values, start, sizes[table], card, inner, is_lone)
            scopes[at], sizes[table] = -1, sizes[table] // card
            mentions[variable] -= 1
            holder_sums[variable] -= table
            if mentions[variable] == 1 and columns[variable] < 0:
                pending.append(holder_sums[variable])
    writer = _Writer(len(sizes), len(scopes), values)  # It never overtakes what is left to read.
    for table in range(len(sizes)):
        for at in range(starts[table], starts[table + 1]):
            if scopes[at] >= 0:
                writer.add_variable(scopes[at])
        writer.add_values(values, value_starts[table], value_starts[table] + sizes[table])
        writer.end_table(in_logs[table])
    return writer.finish(cards, tables.state_starts, tables.labels)


@cython.cfunc
def _varies(values: Floats, start: Int, size: Int, card: Int, inner: Int) -> Flag:
    """Return whether a table depends on the axis whose states lie `inner` entries apart."""
    for outer in range(size // (card * inner)):
        first = start + outer * card * inner
        for entry in range(first + inner, first + card * inner):
            if values[entry] != values[entry - inner]:
                return True
    return False


@cython.cfunc
def _drop_axis(
    values: Floats, start: Int, size: Int, card: Int, inner: Int, is_summed: Flag
) -> Void:
    """Sum over an axis in place, or keep its first state. A sum that is nearly 1 is made 1."""
    for outer in range(size // (card * inner)):
        for entry in range(inner):
            first = start + outer * card * inner + entry
            value = values[first]
            if is_summed:
                for state in range(1, card):
                    value += values[first + state * inner]
                if abs(value - 1) < _ROUNDING:
                    value = 1
            values[start + outer * inner + entry] = value


def relabelled(states: States, sources: Ints, firsts: Ints, labels: Ints) -> States:
    """Return rows whose column i is `labels[firsts[i] + state]`, by the state in `sources[i]`.

    A source of -1 stands for state 0.
    """
    result: States = np.empty((states.shape[0], len(sources)), np.int32)
    with cython.nogil:
        for row in range(states.shape[0]):
            for column in range(len(sources)):
                state = states[row, sources[column]] if sources[column] >= 0 else 0
                result[row, column] = labels[firsts[column] + state]
    return np.asarray(result)


def scattered(state_starts: Ints, variables: Ints, values: Floats) -> Floats:
    """Return a weight for each of all states: `values` in turn for those of `variables`, else 1."""
    weights: Floats = np.ones(state_starts[len(state_starts) - 1])
    taken: Int = 0
    for at in range(len(variables)):
        if not 0 <= variables[at] < len(state_starts) - 1:
            raise IndexError("there is no such variable")
        for place in range(state_starts[variables[at]], state_starts[variables[at] + 1]):
            if taken == len(values):
                raise IndexError("a finding has too few weights")
            weights[place], taken = values[taken], taken + 1
    return np.asarray(weights)
