"""Building the junction tree of an elimination order, as a list of operations on tables."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import cython
import numpy as np

from abductor.core import arrays
from abductor.core.arrays import Plan, Tables, grown, ints
from abductor.core.space import Space

if TYPE_CHECKING:
    from abductor.core.hints import *  # noqa: F403
else:
    Void = cython.typedef(cython.void)
    Int = cython.typedef(cython.longlong)
    Flag = cython.typedef(cython.bint)
    Ints = cython.typedef(cython.longlong[::1])
    Floats = cython.typedef(cython.double[::1])

_INFINITY = cython.declare(cython.double, float("inf"))
_LINEAR = cython.declare(Int, arrays.LINEAR)
_LOGS = cython.declare(Int, arrays.LOGS)
_QUOTIENT = cython.declare(Int, arrays.QUOTIENT)
_SHIFT = cython.declare(Int, arrays.SHIFT)
_ONCE = cython.declare(Int, arrays.ONCE)
_AGAIN = cython.declare(Int, arrays.AGAIN)
_DOWN = cython.declare(Int, arrays.DOWN)
_CARRIED = cython.declare(Int, arrays.CARRIED)
_READ = cython.declare(Int, arrays.READ)

# What is known of a table. The first four pass from an operation's inputs to its output.
_WALKED = cython.declare(Int, 1)  # It has summed variables, and a maximum below it.
_INEXACT = cython.declare(Int, 2)  # A maximum below it was split or taken before a sum.
_RELAXED = cython.declare(Int, 4)  # A bucket below it was split.
_VARYING = cython.declare(Int, 8)  # The rows of a beam carry it.
_KEPT = cython.declare(Int, 16)  # It is read after the pass that makes it.

_TO_SCALE = cython.declare(Int, arrays.TO_SCALE)

_FAN_IN = cython.declare(Int, 4)  # A pass down the tree multiplies all siblings of each child.
_SMALL = cython.declare(cython.double, 1024)  # Below this, a table is not worth any economy.
_FACTORED = cython.declare(cython.double, 256)  # From this size, messages stay in factors.
_MOST_TERMS = cython.declare(cython.double, 4096)  # In one entry of a merged clique's message.
_TEMPERATURE = cython.declare(cython.double, 0.6)  # Sweeps tune sums for scores this near the best.


@cython.final
@cython.cclass
class Program:
    """Operations on the tables of a problem. Tables and messages share one numbering."""

    cards: Ints
    columns: Ints
    order: Ints
    places: Ints
    ranks: Ints
    table_count: Int
    scope_starts: Ints
    scopes: Ints
    sizes: Floats
    marks: Ints
    senders: Ints
    outsides: Ints
    """For each message that is swept, the table that holds what the rest of the tree adds."""
    count: Int
    input_starts: Ints
    inputs: Ints
    outputs: Ints
    forms: Ints
    phases: Ints
    variables: Ints
    powers: Floats
    works: Floats
    clique: Ints
    """The variables of the table or the operation that is being made."""
    width: Int
    seen: Ints
    stamp: Int
    is_swept: Flag
    is_split: Flag
    has_split_sums: Flag

    def __init__(self, tables: Tables, columns: Ints, order: Ints, is_swept: Flag = False) -> None:
        """`columns` is -1 for a summed variable. Those that `order` lacks are taken as given."""
        self.cards, self.columns, self.order, self.is_swept = tables.cards, columns, order, is_swept
        count, end = len(columns), len(order)
        self.places, self.ranks, self.clique, self.seen = np.zeros((4, count), np.int64)
        for variable in range(count):
            self.places[variable], self.ranks[variable] = end, variable
        for place in range(end):
            self.places[order[place]] = place
            self.ranks[order[place]] = place + (count if columns[order[place]] >= 0 else 2 * count)
        value_starts: Ints = tables.value_starts
        self.table_count = len(value_starts) - 1
        room = self.table_count + 2 * end + 4
        self.scope_starts = grown(tables.scope_starts, room)[:room]
        self.scopes, self.inputs = grown(tables.scopes, 8 * end), ints(2 * room)
        self.marks, self.senders, self.outsides, self.variables = np.zeros((4, room), np.int64)
        self.input_starts, self.outputs, self.forms, self.phases = np.zeros((4, room), np.int64)
        self.sizes, self.powers, self.works = np.zeros((3, room))
        self.count = self.width = self.stamp = 0
        self.is_split = self.has_split_sums = False
        for table in range(self.table_count):
            self.sizes[table] = value_starts[table + 1] - value_starts[table]
            self.marks[table], self.senders[table] = _KEPT, -1

    def eliminate(
        self, limit: float, tabulated: float, is_merged: Flag, check: Callable[[], object]
    ) -> list[int]:
        """Add the collect pass, and return the roots: the tables whose product is its result.

        A clique above `limit` entries is split into mini-buckets (Dechter and Rish 2003). One that
        holds given variables is summed for each row, unless it has at most `tabulated` entries.
        With `is_merged`, a sum whose clique lies inside its only child's joins that child.
        """
        table: Int
        waiting: list[list[int]] = [[] for _ in range(len(self.order) + 1)]
        for table in range(self.table_count):
            waiting[self._place_of(table)].append(table)
        for place in range(len(self.order)):
            if place % 4096 == 4095:
                check()
            variable, inputs = self.order[place], waiting[place]
            size, marks = self._gather(inputs), self._marks_of(inputs)
            is_max: Flag = self.columns[variable] >= 0
            if not is_max and self._is_varying(marks, size, tabulated):
                messages = [self._sum_for_rows(inputs, variable)]
            elif not is_max and is_merged and self._can_merge(inputs, variable):
                messages = [self._merge(inputs[0], variable)]
            else:
                messages = self._add_bucket(inputs, variable, size, limit)
            for table in messages:
                waiting[self._place_of(table)].append(table)
        self.keep(waiting[len(self.order)])
        return waiting[len(self.order)]

    def send(self, inputs: list[int], like: Int, is_carried: Flag) -> list[int]:
        """Return tables whose product is, but for a constant, that of `inputs` summed down to the
        variables of `like`. For the rows of a beam, the maxed variables are given.

        A large message stays in factors, as in lazy propagation (Madsen and Jensen 1999).
        """
        is_large: Flag = self._gather_open(inputs, is_carried, -1) >= _FACTORED
        message: list[int] = []
        for part in self._parts(inputs, like, is_carried) if is_large else [inputs]:
            self._gather_open(part, is_carried, -1)
            width = self.width
            self._keep_only([like])
            if len(part) == 1 and 0 < self.width == width:
                message += part
            elif self.width:
                message.append(self._sum(part, self._table(0), is_carried, -1, -1))
        while len(message) > _FAN_IN:
            message.sort(key=lambda table: self._gather_open([table], is_carried, -1))
            self._gather_open(message[:2], is_carried, -1)
            message[:2] = [self._sum(message[:2], self._table(0), is_carried, -1, -1)]
        return message

    def marginal(self, inputs: list[int], variable: Int, is_carried: Flag) -> int:
        """Add the product of `inputs`, summed down to one variable, or to none if that is -1."""
        self._gather_open(inputs, is_carried, -1)
        self._keep_only([])
        if variable >= 0:
            self.clique[self.width], self.width = variable, self.width + 1
        return self._sum(inputs, self._table(_KEPT), is_carried, variable, _TO_SCALE)

    def read(self, inputs: list[int], variable: Int) -> int:
        """Add a step in which rows read tables and choose a state of `variable`, and return it."""
        self._add(inputs, -1, _LOGS, _READ, 0, 0, variable)
        return self.count - 1

    def keep(self, tables: list[int]) -> None:
        """Keep these tables in memory after the pass that makes them."""
        table: Int
        for table in tables:
            self.marks[table] |= _KEPT

    def bucket_of(self, message: Int) -> tuple[int, int, list[int]]:
        """Return the operation that sends a message, the variable it eliminates, and its inputs."""
        op = self.senders[message]
        return op, self.variables[op], self._inputs_of(op)

    def messages(self) -> list[int]:
        """Return the tables that the collect pass makes, children before parents."""
        return [self.outputs[op] for op in range(self.count) if self.phases[op] <= _AGAIN]

    def __len__(self) -> int:
        return self.count

    def exact_steps(self) -> Ints:
        """Return the maximising buckets whose bounds are exact, from the root down."""
        steps: Ints = ints(self.count)
        count: Int = 0
        for op in range(self.count - 1, -1, -1):
            is_max: Flag = self.variables[op] >= 0 and self.columns[self.variables[op]] >= 0
            if is_max and self.phases[op] <= _AGAIN and not self.marks[self.outputs[op]] & _INEXACT:
                steps[count], count = op, count + 1
        return np.asarray(steps[:count])

    def inexact_tops(self) -> list[int]:
        """Return the inexact messages of buckets that are not walked, from the root down."""
        return [
            self.outputs[op]
            for op in range(self.count - 1, -1, -1)
            if self.variables[op] >= 0
            and self.phases[op] <= _AGAIN
            and self.marks[self.outputs[op]] & (_INEXACT | _WALKED) == _INEXACT
        ]

    def walking_works(self) -> Floats:
        """Return, for each message, the work of the walked buckets that lead to it."""
        works: Floats = np.zeros(self.table_count)
        for op in range(self.count):
            if self.phases[op] <= _AGAIN and self.marks[self.outputs[op]] & _WALKED:
                works[self.outputs[op]] = self.works[op] + _SMALL
                for at in range(self.input_starts[op], self.input_starts[op + 1]):
                    works[self.outputs[op]] += works[self.inputs[at]]
        return np.asarray(works)

    def is_walked(self, table: Int) -> Flag:
        return self.marks[table] & _WALKED != 0

    @cython.ccall
    def has_sums(self, table: Int) -> Flag:
        """Return whether a table has a summed variable."""
        for at in range(self.scope_starts[table], self.scope_starts[table + 1]):
            if self.columns[self.scopes[at]] < 0:
                return True
        return False

    def cost(self, phase: Int) -> tuple[float, int]:
        """Return the entries that a phase reads, and how many operations it has."""
        reads = 0.0
        count: Int = 0
        for op in range(self.count):
            if self.phases[op] == phase:
                reads, count = reads + self.works[op], count + 1
        return reads, count

    def splits(self) -> tuple[bool, bool]:
        """Return whether any bucket was split, and whether one that sums was."""
        return self.is_split, self.has_split_sums

    def plan(self) -> Plan:
        """Give each table its place in the arena. One that is no longer needed frees its place."""
        count = self.table_count
        sizes: Ints = ints(count)
        starts: Ints = ints(count)
        last_readers: Ints = ints(count)
        for op in range(self.count):
            for at in range(self.input_starts[op], self.input_starts[op + 1]):
                table = self.inputs[at]
                last_readers[table] = op
                is_same_pass: Flag = self.senders[table] >= 0 and self.phases[op] <= _AGAIN
                if not is_same_pass or self.phases[self.senders[table]] != self.phases[op]:
                    self.marks[table] |= _KEPT
        entries: Int = 0
        for table in range(count):
            sizes[table], starts[table] = int(min(self.sizes[table], 2.0**36)), -1
            is_kept: Flag = self.marks[table] & _KEPT != 0 or self.sizes[table] < _SMALL
            if is_kept and not self.marks[table] & _VARYING:
                starts[table], last_readers[table] = entries, -1
                entries += sizes[table] + 1  # A table ends in the logarithm of its scale.
        space = Space(entries)
        for op in range(self.count):
            if self.phases[op] > _AGAIN:
                continue
            table = self.outputs[op]
            if starts[table] < 0:
                starts[table] = space.take(sizes[table] + 1)
                entries = max(entries, starts[table] + sizes[table] + 1)
            for at in range(self.input_starts[op], self.input_starts[op + 1]):
                if last_readers[self.inputs[at]] == op:
                    space.give(starts[self.inputs[at]], sizes[self.inputs[at]] + 1)
        ops = self.count
        return Plan(
            *(self.cards, self.ranks, self.columns, self.scope_starts, self.scopes, sizes, starts),
            *(self.input_starts, self.inputs, self.outputs, self.forms, self.phases[:ops]),
            *(self.powers, self.variables, entries),
        )

    @cython.cfunc
    def _parts(self, inputs: list[int], like: Int, is_carried: Flag) -> list[list[int]]:
        """Group tables so that no two groups share a variable that is to be summed out."""
        self._gather(inputs)
        self._keep_only([like])
        kept = {self.clique[at] for at in range(self.width)}
        parts: list[tuple[set[int], list[int]]] = []
        for table in inputs:
            self._gather_open([table], is_carried, -1)
            going, group = {self.clique[at] for at in range(self.width)} - kept, [table]
            for part in parts[:]:
                if part[0] & going:
                    parts.remove(part)
                    going, group = going | part[0], part[1] + group
            parts.append((going, group))
        return [group for _, group in parts]

    @cython.cfunc
    def _sum(self, inputs: list[int], output: Int, is_carried: Flag, but: Int, tag: Int) -> Int:
        """Add the operations that make `output`. In a large clique, pairs of tables go first."""
        phase = _CARRIED if is_carried else _ONCE
        size = self._gather_open(inputs, is_carried, but)
        while size >= 4 * _SMALL and 2 < len(inputs) <= 4 * _FAN_IN:
            best, least = inputs, size
            for second in range(len(inputs)):
                for first in range(second):
                    pair = [inputs[first], inputs[second]]
                    cost = self._gather_open(pair, is_carried, but)
                    cost = cost / 4 + 2 * self._keep_needed(inputs, pair, output)
                    if cost < least:
                        best, least = pair, cost
            if best is inputs:
                break
            pair_size = self._gather_open(best, is_carried, but)
            self._keep_needed(inputs, best, output)
            joined = self._add(best, self._table(0), _LINEAR, phase, pair_size, 1, tag)
            inputs = [table for table in inputs if table not in best] + [joined]
            size = self._gather_open(inputs, is_carried, but)
        return self._add(inputs, output, _LINEAR, phase, size, 1, tag)

    @cython.cfunc
    def _gather_open(self, inputs: list[int], is_carried: Flag, but: Int) -> float:
        """Gather the variables that are not given, and return the size of their clique."""
        size = self._gather(inputs)
        return self._drop_maxed(but) if is_carried else size

    @cython.cfunc
    def _keep_needed(self, inputs: list[int], pair: list[int], output: Int) -> float:
        """Keep those variables at hand that the output or an input beside `pair` has."""
        return self._keep_only([output, *[table for table in inputs if table not in pair]])

    @cython.cfunc
    def _add_bucket(self, inputs: list[int], variable: Int, size: float, limit: float) -> list[int]:
        """Eliminate a variable, and return the message of each part of its bucket.

        The parts of a split sum take power sums, whose product bounds the whole by Hölder's
        inequality (Liu and Ihler 2011).
        """
        is_max: Flag = self.columns[variable] >= 0
        parts = self._split(inputs, limit) if size > limit else [inputs]
        marks = self._marks_of(inputs) & _RELAXED
        if len(parts) > 1:
            marks |= _RELAXED | (_INEXACT if is_max else 0)
            self.is_split, self.has_split_sums = True, self.has_split_sums or not is_max
        power = 0.0 if is_max else 1.0 / len(parts)
        messages = []
        message: Int
        for part in range(len(parts)):
            self._gather(parts[part])
            self._drop(variable)
            message = self._table(marks)
            if is_max and self.has_sums(message):
                self.marks[message] |= _WALKED | _INEXACT
            is_linear = self.marks[message] & _WALKED or power == 1
            parts[part] = self._joined(parts[part], _LINEAR if is_linear else _LOGS, power)
            messages.append(message)
        if len(parts) > 1:
            self._match_moments(parts, messages, power)
        for part in range(len(parts)):
            message = messages[part]
            is_linear = self.marks[message] & _WALKED or power == 1
            self._send_up(parts[part], message, _LINEAR if is_linear else _LOGS, power, variable)
            if is_max:
                self.keep(parts[part])
        return messages

    @cython.cfunc
    def _send_up(
        self, inputs: list[int], message: Int, form: Int, power: float, variable: Int
    ) -> Void:
        """Add the operation that sends a message and, for sweeps, those that send back down."""
        self.marks[message] |= self._marks_of(inputs) & (_WALKED | _INEXACT | _RELAXED)
        if not self.has_sums(message):
            self.marks[message] &= ~_WALKED
        size, is_swept = self._gather(inputs), self.is_swept and self.marks[message] & _RELAXED
        self._add(inputs, message, form, _AGAIN if is_swept else _ONCE, size, power, variable)
        child: Int
        for child in inputs if is_swept else ():
            if self.marks[child] & _RELAXED:
                outside, child_power = self._outside(child), self.powers[self.senders[child]]
                ratio = child_power / (power or _TEMPERATURE) if child_power else 1.0
                self._add([outside, child], outside, _QUOTIENT, _DOWN, self.sizes[child], ratio)
                self._add([*inputs, self._outside(message)], outside, _LOGS, _DOWN, size, power)

    @cython.cfunc
    def _outside(self, message: Int) -> Int:
        if not self.outsides[message]:
            self._gather([message])
            outside = self._table(_KEPT)
            self.outsides[message] = outside
        return self.outsides[message]

    @cython.cfunc
    def _match_moments(self, parts: list[list[int]], messages: list[int], power: float) -> Void:
        """Give each part a shift, so that all agree on their common variables. Shifts cancel."""
        common = self._union(parts[0])
        for inputs in parts:
            common &= self._union(inputs)
        phase, moments = _AGAIN if self.is_swept else _ONCE, []
        for part in range(len(parts)):
            inputs = parts[part] + ([self._outside(messages[part])] if self.is_swept else [])
            size = self._gather(inputs)
            self.width = 0
            for variable in common:
                self.clique[self.width], self.width = variable, self.width + 1
            moments.append(self._add(inputs, self._table(0), _LOGS, phase, size, power))
        size = self._gather(moments)
        total = self._add(moments, self._table(0), _LOGS, phase, size, 0)
        for part in range(len(parts)):
            shift = self._table(_KEPT)
            self._add([total, moments[part]], shift, _SHIFT, phase, size, 1.0 / len(parts))
            parts[part].append(shift)

    @cython.cfunc
    def _split(self, inputs: list[int], limit: float) -> list[list[int]]:
        """Pack tables, largest first, each into the mini-bucket that it enlarges least."""
        parts: list[list[int]] = []
        cliques: list[list[int]] = []
        variable: Int
        table: Int
        for _, table in sorted([(-self.sizes[table], table) for table in inputs]):
            table_size = self._gather([table])
            best, least = len(parts), _INFINITY
            for part in range(len(parts)):
                size, growth = 1.0, table_size
                for variable in cliques[part]:
                    size *= self.cards[variable]
                    if self.seen[variable] == self.stamp:
                        growth /= self.cards[variable]
                if growth < least and (growth == 1 or growth * size <= limit):
                    best, least = part, growth
            if best == len(parts):
                parts.append([])
                cliques.append([])
            parts[best].append(table)
            cliques[best] = list({*cliques[best], *self._union([table])})
        return parts

    @cython.cfunc
    def _joined(self, inputs: list[int], form: Int, power: float) -> list[int]:
        """Return the inputs of a clique, with small ones multiplied together beforehand."""
        size = self._gather(inputs)
        most = _FAN_IN if size < _SMALL else 2
        if len(inputs) <= most:
            return inputs
        table: Int
        queue = [table for _, table in sorted([(self.sizes[table], table) for table in inputs])]
        alone: list[int] = []
        at: Int = 0
        while at < len(queue) and len(alone) + len(queue) - at > most:
            group = [queue[at]]
            at += 1
            while at < len(queue) and len(group) < _FAN_IN:
                table = queue[at]
                cheap = size if size < _SMALL else size / 4
                if len(inputs) > 2 * _FAN_IN:
                    cheap = max(cheap, self.sizes[table])
                if self._gather([*group, table]) > cheap:
                    break
                group.append(table)
                at += 1
            if len(group) == 1:
                alone += group
            else:
                self._gather(group)
                queue.append(self._table(0))
                self._send_up(group, queue[len(queue) - 1], form, power, -1)
        return alone + queue[at:]

    @cython.cfunc
    def _can_merge(self, inputs: list[int], variable: Int) -> Flag:
        message: Int = inputs[0]
        op = self.senders[message]
        if len(inputs) > 1 or op < 0 or self.powers[op] != 1 or self.outsides[message]:
            return False
        terms = self._gather(self._inputs_of(op)) / self.sizes[message]
        return terms * self.cards[variable] <= _MOST_TERMS

    @cython.cfunc
    def _merge(self, message: Int, variable: Int) -> Int:
        """Let the bucket that sends a message sum over one more of its variables."""
        self._gather([message])
        self._drop(variable)
        merged, op = self._table(self.marks[message]), self.senders[message]
        self.outputs[op], self.senders[merged], self.sizes[message] = merged, op, 0
        if not self.has_sums(merged):
            self.marks[merged] &= ~_WALKED
        return merged

    @cython.cfunc
    def _is_varying(self, marks: Int, size: float, tabulated: float) -> Flag:
        """Return whether the clique at hand has to be summed for each row."""
        if marks & _VARYING or tabulated < 0:
            return True
        for at in range(self.width if size > tabulated else 0):
            if self.places[self.clique[at]] == len(self.order):
                return True
        return False

    @cython.cfunc
    def _sum_for_rows(self, inputs: list[int], variable: Int) -> Int:
        self._drop_maxed(-1)
        self._drop(variable)
        return self._sum(inputs, self._table(0), True, -1, variable)

    @cython.cfunc
    def _gather(self, inputs: list[int]) -> float:
        """Make the union of these tables' scopes the clique at hand, and return its size."""
        self.stamp, self.width, size = self.stamp + 1, 0, 1.0
        table: Int
        for table in inputs:
            for at in range(self.scope_starts[table], self.scope_starts[table + 1]):
                variable = self.scopes[at]
                if self.seen[variable] != self.stamp:
                    self.seen[variable], self.clique[self.width] = self.stamp, variable
                    self.width, size = self.width + 1, min(size * self.cards[variable], 1e200)
        return size

    @cython.cfunc
    def _union(self, inputs: list[int]) -> set[int]:
        self._gather(inputs)
        return {self.clique[at] for at in range(self.width)}

    @cython.cfunc
    def _drop(self, variable: Int) -> Void:
        for at in range(self.width):
            if self.clique[at] == variable:
                self.width -= 1
                self.clique[at] = self.clique[self.width]
                return

    @cython.cfunc
    def _drop_maxed(self, but: Int) -> float:
        """Take the maxed variables but one out of the clique at hand, and return its size."""
        width, self.width, size = self.width, 0, 1.0
        for at in range(width):
            variable = self.clique[at]
            if self.columns[variable] < 0 or variable == but:
                self.clique[self.width], self.width = variable, self.width + 1
                size = min(size * self.cards[variable], 1e200)
        return size

    @cython.cfunc
    def _keep_only(self, tables: list[int]) -> float:
        """Keep the variables at hand that are given or in these tables, and return their size."""
        width, self.width, self.stamp, size = self.width, 0, self.stamp + 1, 1.0
        table: Int
        for table in tables:
            for at in range(self.scope_starts[table], self.scope_starts[table + 1]):
                self.seen[self.scopes[at]] = self.stamp
        for at in range(width):
            variable = self.clique[at]
            if self.seen[variable] == self.stamp or self.places[variable] == len(self.order):
                self.clique[self.width], self.width = variable, self.width + 1
                size *= self.cards[variable]
        return size

    @cython.cfunc
    def _table(self, marks: Int) -> Int:
        """Add a table over the clique at hand, with its variables sorted by rank."""
        table, start, size = self.table_count, self.scope_starts[self.table_count], 1.0
        if table + 2 > len(self.sizes):
            self.scope_starts, self.sizes = grown(self.scope_starts, 0), grown(self.sizes, 0)
            self.marks, self.senders = grown(self.marks, 0), grown(self.senders, 0)
            self.outsides = grown(self.outsides, 0)
        if start + self.width > len(self.scopes):
            self.scopes = grown(self.scopes, start + self.width)
        for at in range(self.width):
            variable, place = self.clique[at], start + at
            while place > start and self.ranks[self.scopes[place - 1]] > self.ranks[variable]:
                self.scopes[place], place = self.scopes[place - 1], place - 1
            self.scopes[place], size = variable, min(size * self.cards[variable], 1e200)
        self.scope_starts[table + 1], self.table_count = start + self.width, table + 1
        self.sizes[table], self.marks[table], self.senders[table] = size, marks, -1
        return table

    @cython.cfunc
    def _add(
        self,
        inputs: list[int],
        output: Int,
        form: Int,
        phase: Int,
        size: float,
        power: float = 1,
        variable: Int = -1,
    ) -> Int:
        """Add an operation over a clique of `size` entries, and return its output."""
        op, end = self.count, self.input_starts[self.count]
        if op + 2 > len(self.outputs):
            self.input_starts, self.outputs = grown(self.input_starts, 0), grown(self.outputs, 0)
            self.forms, self.phases = grown(self.forms, 0), grown(self.phases, 0)
            self.powers, self.works = grown(self.powers, 0), grown(self.works, 0)
            self.variables = grown(self.variables, 0)
        if end + len(inputs) > len(self.inputs):
            self.inputs = grown(self.inputs, end + len(inputs))
        table: Int
        for table in inputs:
            self.inputs[end], end = table, end + 1
        self.input_starts[op + 1], self.count = end, op + 1
        self.outputs[op], self.forms[op], self.phases[op] = output, form, phase
        self.powers[op], self.variables[op] = power, variable
        is_slow: Flag = (
            form == _LOGS and power > 0
        )  # A power sum takes an exponential for each term.
        self.works[op] = size * (len(inputs) + (30 if is_slow else 2))
        if output >= 0:
            self.senders[output] = op
            self.marks[output] |= _VARYING if phase == _CARRIED else 0
        return output

    @cython.cfunc
    def _inputs_of(self, op: Int) -> list[int]:
        return [self.inputs[at] for at in range(self.input_starts[op], self.input_starts[op + 1])]

    @cython.cfunc
    def _marks_of(self, inputs: list[int]) -> Int:
        marks: Int = 0
        table: Int
        for table in inputs:
            marks |= self.marks[table]
        return marks

    @cython.cfunc
    def _place_of(self, table: Int) -> Int:
        """Return the bucket of a table: that of the first of its variables to be eliminated."""
        place: Int = len(self.order)
        for at in range(self.scope_starts[table], self.scope_starts[table + 1]):
            place = min(place, self.places[self.scopes[at]])
        return place
