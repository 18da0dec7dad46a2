"""One pass of a beam: extend partial explanations step by step, and keep the most promising.

A row's score is an upper bound on all its completions, and exact once it is complete. Its *context*
is what later steps still read of it: states of variables, and its column in each carried table.
Those are *fields* of a few bits, packed into words. A population is a beam that has no choices.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.libc import math

from abductor.core import arrays
from abductor.core.arrays import Plan, grown, ints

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
_CARRIED = cython.declare(Int, arrays.CARRIED)
_READ = cython.declare(Int, arrays.READ)
_WORD_BITS = cython.declare(Int, 62)
_COLUMN_BITS = cython.declare(Int, 24)
_CHUNK = cython.declare(Int, 256)  # Rows that are read together, so that they stay in the cache.
_ROUNDING = cython.declare(cython.double, 1e-13)

MOST_ROWS = 2**24


class CrowdedError(Exception):
    """The rows' messages do not fit. How many of them differ is not known before a pass."""


@cython.final
@cython.cclass
class Beam:
    """Follows the steps of a route. A field is named by its variable, or after all of those by
    its table."""

    kernel: Any
    check: Callable[[], object]
    cards: Ints
    columns: Ints
    scope_starts: Ints
    scopes: Ints
    sizes: Ints
    input_starts: Ints
    inputs: Ints
    outputs: Ints
    phases: Ints
    variables: Ints
    is_carried: Ints
    steps: Ints
    name_starts: Ints
    name_stops: Ints
    names: Ints
    """The fields that each step reads. Where it is the last to do so, the name is inverted."""
    words: Ints
    shifts: Ints
    masks: Ints
    word_count: Int
    chosen: list[int]
    """The variables that the route chooses, the last one first."""
    given: list[int]
    """The variables that the route reads but does not choose."""
    most_states: Int
    most_inputs: Int
    carried_entries: Int

    # The pass at hand.
    values: Floats
    starts: Ints
    rows: Int
    capacity: Int
    context: Ints
    """Word w of row r is at `w * capacity + r`. The counters of constraints follow the fields."""
    spare: Ints
    scores: Floats
    candidates: Floats
    ranked: Floats
    part: Floats
    live: Ints
    selected: Ints
    hashes: Ints
    slots: Ints
    groups: Ints
    firsts: Ints
    positions: Ints
    history: States
    """The way back: for each choice that a row has made, the one before it and the state chosen."""
    history_end: Int
    lasts: Ints
    """Each row's latest choice."""
    counter_steps: States
    counter_count: Int
    counter_stride: Int
    most_to_come: Ints
    least_to_come: Ints
    ends: Ints
    """Where the rows of each case end."""
    dropped: Floats
    work: Int

    def __init__(self, plan: Plan, kernel: Any, steps: Ints, check: Callable[[], object]) -> None:
        self.kernel, self.check, self.cards, self.columns = kernel, check, plan.cards, plan.columns
        self.scope_starts, self.scopes, self.sizes, self.starts = plan[3:7]
        self.input_starts, self.inputs, self.outputs = plan[7:10]
        self.phases, self.variables = plan.phases, plan.variables
        self.is_carried = ints(len(self.sizes))
        for table in range(len(self.sizes)):
            self.is_carried[table] = self.starts[table] < 0
        self.words, self.shifts, self.masks = np.zeros((3, len(self.cards) + len(self.sizes)), int)
        self.name_starts, self.name_stops = np.zeros((2, len(self.phases)), np.int64)
        self.word_count = self.most_states = self.most_inputs = 1
        self.carried_entries = self.capacity = self.counter_count = 0
        self.counter_stride, self.chosen = 0, []
        self._give_fields(steps)

    def row_sizes(self) -> tuple[int, int, int]:
        """Return a row's bytes in one step, its choices, and the most entries that it carries."""
        words = 2 * self.word_count + 2 * self.most_states + self.most_inputs + 10
        return 8 * words, len(self.chosen), self.carried_entries

    @cython.cfunc
    def _give_fields(self, steps: Ints) -> Void:
        """Going backwards, drop the messages that nothing reads, and give each name a field from
        the step that sets it to the last one that reads it."""
        spare: dict[int, list[int]] = {}
        kept: list[int] = []
        names: list[int] = []
        is_chosen: Ints = ints(len(self.cards))
        used: Int = 0
        carried: Int = 0
        for at in range(len(steps) - 1, -1, -1):
            op, written = steps[at], self.variables[steps[at]]
            if self.phases[op] == _CARRIED:
                written = len(self.cards) + self.outputs[op]
                if not self.masks[written]:
                    continue
            elif written >= 0 and is_chosen[written]:
                written = -1  # The variable's last mini-bucket sets it.
            elif written >= 0:
                self.most_states = max(self.most_states, self.cards[written])
                is_chosen[written] = 1
                self.chosen.append(written)
            kept.append(op)
            if written >= 0 and self.masks[written]:
                spare.setdefault(self.masks[written], []).append(written)
            self.name_starts[op] = len(names)
            for place in range(self.input_starts[op], self.input_starts[op + 1]):
                table = self.inputs[place]
                start = self.scope_starts[table]
                for axis in range(start - self.is_carried[table], self.scope_starts[table + 1]):
                    name = self.scopes[axis] if axis >= start else len(self.cards) + table
                    if axis >= start and not self._is_given(op, name):
                        continue
                    names.append(name if self.masks[name] else ~name)
                    if not self.masks[name]:
                        used = self._give_field(name, spare, used)
                        carried += 0 if axis >= start else self.sizes[table] + 1
            self.name_stops[op] = len(names)
            self.carried_entries = max(self.carried_entries, carried)
            if self.phases[op] == _CARRIED:
                carried -= self.sizes[self.outputs[op]] + 1
                self.most_inputs = max(self.most_inputs, self._input_count(op))
        self.steps, self.names = np.array(kept[::-1], np.int64), np.array(names, np.int64)
        self.given = [v for v in range(len(self.cards)) if self.masks[v] and not is_chosen[v]]

    @cython.cfunc
    def _give_field(self, name: Int, spare: dict[int, list[int]], used: Int) -> Int:
        """Give a name a spare field or a new one, and return the bits used of the last word."""
        bits = _COLUMN_BITS if name >= len(self.cards) else 1
        while name < len(self.cards) and 1 << bits < self.cards[name]:
            bits += 1
        self.masks[name] = (1 << bits) - 1
        if spare.get(self.masks[name]):
            other: Int = spare[self.masks[name]].pop()
            self.words[name], self.shifts[name] = self.words[other], self.shifts[other]
            return used
        if used + bits > _WORD_BITS:
            self.word_count, used = self.word_count + 1, 0
        self.words[name], self.shifts[name] = self.word_count - 1, used
        return used + bits

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_given(self, op: Int, variable: Int) -> Flag:
        if self.phases[op] != _CARRIED:
            return variable != self.variables[op]
        start, stop = self.scope_starts[self.outputs[op]], self.scope_starts[self.outputs[op] + 1]
        return self.columns[variable] >= 0 and not (start < stop and self.scopes[start] == variable)

    @cython.cfunc
    def _input_count(self, op: Int) -> Int:
        return self.input_starts[op + 1] - self.input_starts[op]

    def constrain(self, counter_steps: States, stride: Int) -> None:
        """Keep to constraints. State s of the variable in column c adds row `c * stride + s` of
        `counter_steps` to the counters, which start from its last row and must end at 0 or more."""
        self.counter_steps, self.counter_count = counter_steps, counter_steps.shape[1]
        self.counter_stride, self.capacity = stride, 0

    def run(
        self,
        states: States,
        scores: Floats,
        ends: Ints,
        widths: tuple[int, int],
        floor: float,
        spread: float,
        room: Int,
        slack: Floats,
    ) -> tuple[States, Floats, Floats, bool, int]:
        """Extend rows by the route's choices, and keep only those above `floor`.

        The rows of each case lie together up to its entry in `ends`, which is kept up to date.
        `widths` limits a case's rows on the way and at the end. A row is merged into one of the
        same context that leads it by `spread`. The way back and the carried tables may each take
        `room` bytes. `slack` gains, for each variable, how far the highest bound fell there.

        Return the rows, their scores, the highest bound that each case gave up, whether any rows
        were merged, and the work.
        """
        self.ends, self.dropped, cases = ends, np.full(len(ends), -_INFINITY), len(ends)
        self._start(states, scores, max(cases * max(widths), len(scores)), room)
        checked: Int = 0
        has_merged: Flag = False
        may_merge: Flag = False
        is_begun: Flag = False
        for at in range(len(self.steps)):
            op, variable = self.steps[at], self.variables[self.steps[at]]
            if not self.rows:
                break
            if self.work > checked:
                checked = self.work + 2**18
                self.check()
            if self.phases[op] == _CARRIED:
                may_merge |= self._send(op)
                continue
            if may_merge and not is_begun and spread < _INFINITY:
                has_merged, may_merge = self._merge(spread) or has_merged, False
            self._read(op, is_begun)
            may_merge |= self._release(op)
            is_begun = at + 1 < len(self.steps) and self.variables[self.steps[at + 1]] == variable
            if variable >= 0 and not is_begun:
                width: Int = widths[1] if variable == self.chosen[0] else widths[0]
                width = max(self._make_way(cases * width, room) // cases, 1)
                slack[variable] += self._choose(variable, width, floor)
        rows = self._trace_back(states) if self.chosen else np.asarray(states)[: self.rows]
        scores = self.scores[: self.rows]
        return rows, np.array(scores), np.asarray(self.dropped), has_merged, self.work

    @cython.cfunc
    def _start(self, states: States, scores: Floats, capacity: Int, room: Int) -> Void:
        """Make the buffers of a pass, and give the first rows their contexts."""
        words = self.word_count + self.counter_count
        if not capacity <= self.capacity <= 4 * capacity:
            self.capacity = capacity
            self.context, self.spare = np.empty((2, words * capacity), np.int64)
            self.hashes, self.groups, self.firsts, self.lasts = np.empty((4, capacity), np.int64)
            self.history = np.empty((8 * capacity + 2**14, 2), np.int32)
            self.candidates, self.ranked = np.empty((2, self.most_states * capacity))
            self.slots, self.scores = np.empty(4 * capacity, np.int64), np.empty(capacity)
            self.positions, self.part = ints(_CHUNK), np.empty(self.most_states * _CHUNK)
            self.live, self.selected = np.zeros((2, words), np.int64)
            self.most_to_come, self.least_to_come = np.zeros((2, self.counter_count + 1), np.int64)
        carried = min(2 * self.carried_entries * capacity, room // 8)
        self.values, self.starts = self.kernel.reserve(carried)
        self.rows, self.work = len(scores), 1
        self.history_end = self.rows  # The first choices stand for the rows that were given.
        for word in range(words):
            counter = word - self.word_count
            first: Int = 0
            self.live[word] = 0
            if counter >= 0:
                self.live[word], first = (
                    -1,
                    self.counter_steps[len(self.counter_steps) - 1, counter],
                )
                self.most_to_come[counter] = self.least_to_come[counter] = 0
            for row in range(self.rows):
                self.context[word * self.capacity + row] = first
        for row in range(self.rows):
            self.scores[row], self.lasts[row] = scores[row], row
            self.history[row, 0], self.history[row, 1] = -1, row
        variable: Int
        for variable in self.given:
            for row in range(self.rows):
                self.groups[row] = states[row, self.columns[variable]]
            self._write(variable)
        for variable in self.chosen if self.counter_count else ():
            self._count_to_come(variable, 1)

    @cython.cfunc
    def _write(self, name: Int) -> Void:
        """Set a field of each row to the row's entry in `groups`."""
        start, shift = self.words[name] * self.capacity, self.shifts[name]
        field = self.masks[name] << shift
        self.live[self.words[name]] |= field
        for row in range(self.rows if field else 0):
            self.context[start + row] = (
                self.context[start + row] & ~field | self.groups[row] << shift
            )

    @cython.cfunc
    def _release(self, op: Int) -> Flag:
        """Free the fields and tables that a step is the last to read, and say if there were any."""
        has_freed: Flag = False
        for at in range(self.name_starts[op], self.name_stops[op]):
            name = ~self.names[at]
            if name >= 0:
                self.live[self.words[name]] &= ~(self.masks[name] << self.shifts[name])
                has_freed = True
                if name >= len(self.cards):
                    self.kernel.release(name - len(self.cards))
        return has_freed

    @cython.cfunc
    def _send(self, op: Int) -> Flag:
        """Compute a carried table, with one column for all the rows that read the same entries."""
        for word in range(len(self.selected)):
            self.selected[word] = 0
        for at in range(self.name_starts[op], self.name_stops[op]):
            name = max(self.names[at], ~self.names[at])
            self.selected[self.words[name]] |= self.masks[name] << self.shifts[name]
        count, first, output = self._group(self.selected), self.input_starts[op], self.outputs[op]
        if count * self._input_count(op) > len(self.positions):
            self.positions = grown(self.positions, count * self._input_count(op))
        for at in range(first, self.input_starts[op + 1]):
            self._locate(op, self.inputs[at], (at - first) * count, -1, count)
        reads: Int = self.kernel.send(op, self.positions, count)
        if reads < 0:
            raise CrowdedError
        self.work += 600 + 6 * self.rows + reads + count * (20 + 4 * self.sizes[output])
        if self.variables[op] == -1 and count > 1 and not self.kernel.holds_logs(output):
            self._share_alike(self.starts[output], self.sizes[output], count)
        has_freed = self._release(op)
        self._write(len(self.cards) + output)
        return has_freed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _locate(self, op: Int, table: Int, at: Int, first: Int, count: Int) -> Int:
        """Put in `positions`, from `at` on, where some rows begin to read a table.

        They are the rows from `first` on or, if that is -1, one of each group. Return the stride
        of the variable that the step chooses.
        """
        for row in range(count):
            self.positions[at + row] = self.starts[table]
        start = self.scope_starts[table]
        stride: Int = 1
        chosen_stride: Int = 0
        for axis in range(self.scope_starts[table + 1] - 1, start - 1 - self.is_carried[table], -1):
            name = self.scopes[axis] if axis >= start else len(self.cards) + table
            stride += axis < start  # A column ends in its scale.
            if axis < start or self._is_given(op, name):
                word, shift, mask = (
                    self.words[name] * self.capacity,
                    self.shifts[name],
                    self.masks[name],
                )
                for row in range(count):
                    source = word + (self.firsts[row] if first < 0 else first + row)
                    self.positions[at + row] += (self.context[source] >> shift & mask) * stride
            elif name == self.variables[op]:
                chosen_stride = stride
            stride *= self.cards[name] if axis >= start else 1
        return chosen_stride

    @cython.cfunc
    def _read(self, op: Int, is_begun: Flag) -> Void:
        """Add to each row's bound, for each choice, what one bucket makes of that choice."""
        variable, first_input = self.variables[op], self.input_starts[op]
        card = self.cards[variable] if variable >= 0 else 1
        is_bucket: Flag = self.phases[op] != _READ
        for at in range(first_input, first_input if is_bucket else self.input_starts[op + 1]):
            self.kernel.take_logs(self.inputs[at])
        names = self.name_stops[op] - self.name_starts[op]
        self.work += 200 + self.rows * (names + 2 * card * self._input_count(op))
        with cython.nogil:
            for chunk in range((self.rows + _CHUNK - 1) // _CHUNK):
                first = chunk * _CHUNK
                count = min(_CHUNK, self.rows - first)
                for entry in range(count * card):
                    self.part[entry] = 0
                for at in range(first_input, self.input_starts[op + 1]):
                    stride = self._locate(op, self.inputs[at], 0, first, count)
                    sign = -1.0 if at > first_input and variable >= 0 and not is_bucket else 1.0
                    for state in range(card):
                        for row in range(count):
                            value = self.values[self.positions[row] + state * stride]
                            self.part[row * card + state] += sign * value
                for row in range(count):
                    message = self.part[row * card] if is_bucket else 0.0
                    for state in range(1, card if is_bucket else 0):
                        message = max(message, self.part[row * card + state])
                    for state in range(card):
                        entry = (first + row) * card + state
                        bound = self.candidates[entry] if is_begun else self.scores[first + row]
                        self.candidates[entry] = bound + (self.part[row * card + state] - message)
            for row in range(0 if variable >= 0 else self.rows):
                self.scores[row] = self.candidates[row]

    @cython.cfunc
    def _choose(self, variable: Int, width: Int, floor: float) -> float:
        """Keep each case's best `width` extensions, and return how far the highest bound fell."""
        card, end = self.cards[variable], self.history_end
        count: Int = 0
        start: Int = 0
        stop: Int
        ties: Int
        value: Int
        before = after = floor
        if self.counter_count:
            self._rule_out(variable)
        with cython.nogil:
            for case in range(len(self.ends)):
                stop, cut, ties = count, floor, 0
                for entry in range(start * card, self.ends[case] * card):
                    self.ranked[stop] = self.candidates[entry]
                    stop += self.candidates[entry] > floor
                if stop - count > width:
                    cut = _select(self.ranked, count, stop - 1, count + width)
                    self.dropped[case], ties = max(self.dropped[case], cut), width
                    for entry in range(count, count + width):
                        ties -= self.ranked[entry] > cut
                for row in range(start, self.ends[case]):
                    before = max(before, self.scores[row])
                    for state in range(card):
                        bound = self.candidates[row * card + state]
                        if bound > cut or (ties > 0 and bound == cut):
                            ties -= bound == cut
                            self.history[end + count, 0], self.firsts[count] = self.lasts[row], row
                            self.history[end + count, 1] = state
                            self.ranked[count], after, count = bound, max(after, bound), count + 1
                start, self.ends[case] = self.ends[case], count
            for row in range(count):
                self.scores[row], self.groups[row] = self.ranked[row], self.history[end + row, 1]
                self.lasts[row] = end + row
            for word in range(len(self.live)):
                start, counter = word * self.capacity, word - self.word_count
                first_step = self.columns[variable] * self.counter_stride
                for row in range(count if self.live[word] else 0):
                    value = self.context[start + self.firsts[row]]
                    if counter >= 0:  # Counters that can no longer fail are all made equal.
                        value += self.counter_steps[first_step + self.groups[row], counter]
                        value = min(value, -self.least_to_come[counter])
                    self.spare[start + row] = value
        self.work += (
            200 + self.rows * card * (6 + self.counter_count) + count * (10 + len(self.live))
        )
        self.context, self.spare = self.spare, self.context
        self.rows, self.history_end = count, end + count
        self._write(variable)
        return before - after if count else 0.0

    @cython.cfunc
    def _make_way(self, width: Int, room: Int) -> Int:
        """Make room on the way back for a step, and return how many rows it may have.

        The choices that no row descends from any longer are forgotten.
        """
        if self.history_end + width <= len(self.history):
            return width
        places: States = np.zeros((self.history_end, 1), np.int32)
        end: Int = 0
        with cython.nogil:
            for row in range(self.rows):
                places[self.lasts[row], 0] = 1
            for at in range(self.history_end - 1, -1, -1):
                if places[at, 0] and self.history[at, 0] >= 0:
                    places[self.history[at, 0], 0] = 1
            for at in range(self.history_end):
                if places[at, 0]:
                    before, self.history[end, 1] = self.history[at, 0], self.history[at, 1]
                    self.history[end, 0] = places[before, 0] if before >= 0 else -1
                    places[at, 0], end = end, end + 1
            for row in range(self.rows):
                self.lasts[row] = places[self.lasts[row], 0]
        self.work, self.history_end = self.work + 3 * self.history_end, end
        length = min(3 * (end + width), max(room // 12, end + 2**12), 2**31 - 1)
        if 2 * (end + width) > len(self.history) and length > len(self.history):
            longer = np.empty((length, 2), np.int32)
            longer[:end] = np.asarray(self.history)[:end]
            self.history = longer
        return min(width, (len(self.history) - end) // 2)

    @cython.cfunc
    def _rule_out(self, variable: Int) -> Void:
        """Strike out each choice after which a counter cannot reach 0."""
        card, first_step = self.cards[variable], self.columns[variable] * self.counter_stride
        self._count_to_come(variable, -1)
        for counter in range(self.counter_count):
            start = (self.word_count + counter) * self.capacity
            for state in range(card):
                reach = self.most_to_come[counter] + self.counter_steps[first_step + state, counter]
                for row in range(self.rows):
                    if self.context[start + row] + reach < 0:
                        self.candidates[row * card + state] = -_INFINITY

    @cython.cfunc
    def _count_to_come(self, variable: Int, sign: Int) -> Void:
        """Add to, or take from, the most and the least that the open variables add to counters."""
        first = self.columns[variable] * self.counter_stride
        for counter in range(self.counter_count):
            most: Int = self.counter_steps[first, counter]
            least = most
            for state in range(first, first + self.cards[variable]):
                most = max(most, self.counter_steps[state, counter])
                least = min(least, self.counter_steps[state, counter])
            self.most_to_come[counter] += sign * most
            self.least_to_come[counter] += sign * least

    @cython.cfunc
    def _merge(self, spread: float) -> Flag:
        """Strike out each row that trails one of the same context, and so of the same future."""
        count = self._group(self.live)
        has_merged: Flag = False
        self.work += self.rows * (10 + 2 * len(self.live))
        for row in range(self.rows if count < self.rows else 0):
            if self.scores[row] > self.scores[self.firsts[self.groups[row]]]:
                self.firsts[self.groups[row]] = row
        for row in range(self.rows if count < self.rows else 0):
            leader = self.firsts[self.groups[row]]
            if row != leader and self.scores[row] <= self.scores[leader] - spread:
                self.scores[row], has_merged = -_INFINITY, True
        return has_merged

    @cython.cfunc
    def _group(self, fields: Ints) -> Int:
        """Give one number to the rows that agree in these fields, and return how many there are."""
        count: Int = 0
        last_slot = self._clear_slots(self.rows)
        with cython.nogil:
            for row in range(self.rows):
                self.hashes[row] = 0
            for word in range(len(fields)):
                for row in range(self.rows if fields[word] else 0):
                    bits = self.context[word * self.capacity + row] & fields[word]
                    self.hashes[row] = _mixed(self.hashes[row], bits)
            for row in range(self.rows):
                slot = self.hashes[row] & last_slot
                while self.slots[slot] >= 0 and not self._agree(row, self.slots[slot], fields):
                    slot = (slot + 1) & last_slot
                if self.slots[slot] < 0:
                    self.slots[slot], self.groups[row], self.firsts[count] = row, count, row
                    count += 1
                self.groups[row] = self.groups[self.slots[slot]]
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _agree(self, row: Int, other: Int, fields: Ints) -> Flag:
        if self.hashes[row] != self.hashes[other]:
            return False
        for word in range(len(fields)):
            start = word * self.capacity
            if (self.context[start + row] ^ self.context[start + other]) & fields[word]:
                return False
        return True

    @cython.cfunc
    def _clear_slots(self, count: Int) -> Int:
        """Empty a hash table for `count` items, and return its last slot."""
        size: Int = 2
        while size < 2 * count:
            size *= 2
        for slot in range(size):
            self.slots[slot] = -1
        return size - 1

    @cython.cfunc
    def _share_alike(self, start: Int, size: Int, count: Int) -> Void:
        """Give rows one column where theirs are proportional, since steps only compare ratios."""
        last_slot = self._clear_slots(count)
        with cython.nogil:
            for column in range(count):
                first, moment = start + column * (size + 1), 0.0
                for entry in range(size):
                    moment += self.values[first + entry] * ((entry & 63) + 7)
                key = _mixed(0, cython.cast(Int, moment * 1234567.891))
                slot = key & last_slot
                while self.slots[slot] >= 0 and self.hashes[self.slots[slot]] != key:
                    slot = (slot + 1) & last_slot
                self.hashes[column], self.firsts[column] = key, column
                if self.slots[slot] < 0:
                    self.slots[slot] = column
                    continue
                other, entry = start + self.slots[slot] * (size + 1), 0
                while entry < size:
                    value = self.values[first + entry]
                    if math.fabs(value - self.values[other + entry]) > _ROUNDING * value:
                        break
                    entry += 1
                if entry == size:
                    self.firsts[column] = self.slots[slot]
            for row in range(self.rows):
                self.groups[row] = self.firsts[self.groups[row]]

    @cython.cfunc
    def _trace_back(self, states: States) -> Any:
        """Follow the parents of the rows that are left, to read off what they chose."""
        result: States = np.empty((self.rows, states.shape[1]), np.int32)
        is_chosen: Ints = ints(states.shape[1])
        variable: Int
        for variable in self.chosen:
            column = self.columns[variable]
            is_chosen[column] = 1
            for row in range(self.rows):
                result[row, column] = self.history[self.lasts[row], 1]
                self.lasts[row] = self.history[self.lasts[row], 0]
        for column in range(states.shape[1]):
            for row in range(0 if is_chosen[column] else self.rows):
                result[row, column] = states[self.history[self.lasts[row], 1], column]
        return np.asarray(result)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mixed(seed: Int, bits: Int) -> Int:
    """Return a hash of 31 bits. No step overflows, so it is the same uncompiled."""
    total = (bits & 0x7FFFFFFF ^ seed) * 0x5BD1E995 + (bits >> 31 & 0x7FFFFFFF) * 0x2545F491
    return (total ^ total >> 29) & 0x7FFFFFFF


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _select(values: Floats, low: Int, high: Int, rank: Int) -> float:
    """Move the largest values from `low` to `high` before place `rank`, and return the next."""
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return values[rank]
