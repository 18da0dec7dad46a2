"""The one contraction: multiply tables, and sum or maximise over the variables that go.

All tables lie in one arena. A table is one or more *columns*, one for each kind of row of a beam.
A linear column is scaled so that its largest entry is near 1, and ends in the log of that scale.
Where a product of such entries could underflow, its operation runs in logarithms instead.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cython
import numpy as np
from cython.cimports.libc import math

from abductor.core import arrays
from abductor.core.arrays import Plan, Tables, ints
from abductor.core.products import MatrixProduct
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
_SHIFT = cython.declare(Int, arrays.SHIFT)
_QUOTIENT = cython.declare(Int, arrays.QUOTIENT)
_CARRIED = cython.declare(Int, arrays.CARRIED)

_AGAIN = cython.declare(Int, arrays.AGAIN)
_DOWN = cython.declare(Int, arrays.DOWN)

_SAFE = cython.declare(cython.double, 660)  # Floats reach e^-708, which leaves room to add up.
_IN_LOGS = cython.declare(cython.double, 1e9)
_UNSCALED = cython.declare(cython.double, -1)
_BLOCK = cython.declare(Int, 128)
_LARGEST_BLOCK = cython.declare(Int, 2048)
_MATRIX_READS = cython.declare(Int, 2**16)  # Below this, BLAS is not worth asking about.
_MOST_AXES = cython.declare(Int, 64)
_SLICE = cython.declare(Int, 2**20)  # Entries between two looks at the budget.


@cython.final
@cython.cclass
class Kernel:
    """Runs the operations of a plan, on the tables of one problem."""

    cards: Ints
    ranks: Ints
    columns: Ints
    scope_starts: Ints
    scopes: Ints
    sizes: Ints
    starts: Ints
    input_starts: Ints
    inputs: Ints
    outputs: Ints
    forms: Ints
    phases: Ints
    powers: Floats
    entries: Int
    values: Floats
    column_counts: Ints
    depths: Floats
    """For each linear table, how many nats its positive entries span, with 1 among them."""
    space: Any
    check: Callable[[], object]
    share: Callable[..., object]
    check_work: Int
    work: Int
    lanes: Int
    lane_size: Int

    # The operation at hand. Its axes are cut into a block and those that an odometer counts.
    first_input: Int
    input_count: Int
    output: Int
    in_logs: Flag
    power: float
    positions: Ints
    """For each input and each column of the output, where the input's entries begin."""
    axis_count: Int
    axes: Ints
    lengths: Ints
    goes: Ints
    """For each axis: its variable, its length, and whether it is eliminated."""
    axis_of: Ints
    outer: Ints
    outer_count: Int
    strides: Ints
    """For each input, its stride along each axis."""
    offsets: Ints
    """For each input, where each entry of a block lies. The kept axes change fastest."""
    block: Int
    kept: Int
    terms: Int
    counters: Ints
    """For each lane, the digits of its odometer and where each input stands."""
    counter_size: Int

    def __init__(
        self,
        plan: Plan,
        tables: Tables,
        check: Callable[[], object],
        check_work: Int,
        share: Callable[..., object],
        lanes: Int,
        spare: Int,
    ) -> None:
        """`check` is called after each `check_work` entries, and `share` runs large operations.
        The arena begins with room for `spare` entries of carried tables."""
        self.cards, self.ranks, self.columns, self.scope_starts, self.scopes = plan[:5]
        self.sizes, self.starts = plan.sizes, np.array(plan.starts)
        self.input_starts, self.inputs, self.outputs, self.forms, self.phases = plan[7:12]
        self.powers, self.check, self.share = plan.powers, check, share
        self.check_work, self.work, self.lanes = check_work, 0, lanes
        most_inputs: Int = 1
        is_swept: Flag = False  # Then what comes down to each bucket starts as ln 1.
        for op in range(len(self.phases)):
            is_swept = is_swept or self.phases[op] == _DOWN
            most_inputs = max(most_inputs, self.input_starts[op + 1] - self.input_starts[op])
        self.lane_size = _LARGEST_BLOCK
        for variable in range(len(self.cards)):
            self.lane_size = max(self.lane_size, self.cards[variable])
        self.entries = plan.entries + lanes * self.lane_size  # Each lane has a buffer at the end.
        self.values = (np.zeros if is_swept else np.empty)(self.entries + spare)
        self.space = Space(self.entries)
        self.column_counts, self.axis_of = ints(len(self.sizes), 1), ints(len(self.cards), -1)
        self.depths = np.full(len(self.sizes), _IN_LOGS)
        self.counter_size = _MOST_AXES + most_inputs + 16
        self.counters, self.strides = (
            ints(lanes * self.counter_size),
            ints(most_inputs * _MOST_AXES),
        )
        self.axes, self.lengths, self.goes, self.outer = np.empty((4, _MOST_AXES), np.int64)
        self.offsets = ints(8 * _BLOCK)
        self.positions = ints(most_inputs)
        values: Floats = tables.values
        value_starts: Ints = tables.value_starts
        in_logs: Ints = tables.in_logs
        for table in range(len(in_logs)):
            start, first, size = self.starts[table], value_starts[table], self.sizes[table]
            for entry in range(size):
                self.values[start + entry] = values[first + entry]
            self.values[start + size] = 0
            self.depths[table] = _IN_LOGS if in_logs[table] else _UNSCALED

    def run(self, first_phase: Int, last_phase: Int, step: float = 1) -> None:
        """Run the operations of these phases. A shift moves by `step` of the way."""
        count = len(self.phases)
        for turn in range(count):
            op = count - 1 - turn if first_phase == _DOWN else turn
            if first_phase <= self.phases[op] <= last_phase:
                self._run(op, step)

    @cython.cfunc
    def _run(self, op: Int, step: float) -> Void:
        if self.forms[op] == _QUOTIENT or self.forms[op] == _SHIFT:
            self._divide(op, step if self.forms[op] == _SHIFT else 1)
            return
        first = self.input_starts[op]
        for at in range(first, self.input_starts[op + 1]):
            self.positions[at - first] = self.starts[self.inputs[at]]
        self._contract(op, 1)

    def reserve(self, entries: Int) -> tuple[Any, Any]:
        """Make room for carried tables, and return the arena and where each table starts in it."""
        self.space = Space(self.entries)
        if self.entries + entries > len(self.values):
            values = np.empty(self.entries + entries)
            values[: self.entries] = np.asarray(self.values)[: self.entries]
            self.values = values
        return np.asarray(self.values), np.asarray(self.starts)

    def send(self, op: Int, positions: Ints, count: Int) -> Int:
        """Make `count` columns of a carried table, and return the entries read, or -1 if they do
        not fit. `positions` says where each input begins for each column."""
        output, size = self.outputs[op], (self.sizes[self.outputs[op]] + 1) * count
        self.starts[output], self.column_counts[output] = self.space.take(size), count
        if self.starts[output] + size > len(self.values):
            return -1
        before, self.positions = self.positions, positions
        try:
            return self._contract(op, count)
        finally:
            self.positions = before

    def release(self, table: Int) -> None:
        """Free the place of a carried table."""
        self.space.give(self.starts[table], (self.sizes[table] + 1) * self.column_counts[table])

    def holds_logs(self, table: Int) -> Flag:
        return self.depths[table] == _IN_LOGS

    def logs_of(self, tables: Ints) -> Floats:
        """Return the logarithms of the entries of these tables, end to end."""
        end: Int = 0
        for at in range(len(tables)):
            end += self.sizes[tables[at]]
        logs: Floats = np.empty(end)
        end = 0
        for at in range(len(tables)):
            self.take_logs(tables[at])
            start = self.starts[tables[at]]
            for entry in range(start, start + self.sizes[tables[at]]):
                logs[end], end = self.values[entry], end + 1
        return np.asarray(logs)

    @cython.ccall
    def take_logs(self, table: Int) -> Void:
        """Turn a table into logarithms, if it is not in that form already."""
        if self.depths[table] == _IN_LOGS:
            return
        size = self.sizes[table]
        for column in range(self.column_counts[table]):
            start = self.starts[table] + column * (size + 1)
            log_scale = self.values[start + size]
            for first in range(start, start + size, _SLICE):
                for entry in range(first, min(first + _SLICE, start + size)):
                    value = self.values[entry]
                    self.values[entry] = math.log(value) + log_scale if value else -_INFINITY
                self._spend(4 * min(size, _SLICE))
            self.values[start + size] = 0
        self.depths[table] = _IN_LOGS

    @cython.cfunc
    def _scale(self, table: Int) -> Void:
        """Make a table linear, with each column's peak near 1, unless floats cannot hold that."""
        size, depth = self.sizes[table], 0.0
        in_logs: Flag = self.depths[table] == _IN_LOGS
        nothing = -_INFINITY if in_logs else 0.0
        for column in range(self.column_counts[table]):
            start = self.starts[table] + column * (size + 1)
            peak, least = nothing, _INFINITY
            for entry in range(start, start + size):
                value = self.values[entry]
                peak, least = max(peak, value), min(least, value if value > nothing else _INFINITY)
            if in_logs:
                self.values[start + size] = peak if peak > nothing else 0
                depth = max(depth, peak - least)
            elif peak > 0:
                if not (least > 1e-290 and least > peak * 1e-290):
                    self.take_logs(table)
                    return
                if self.column_counts[table] == 1 and 1e-6 < peak < 1e6:  # Near enough to 1.
                    depth = max(peak, 1) / min(least, 1)
                    self._spend(size)
                    break
                depth, factor = max(depth, peak / least), 1 / peak
                for entry in range(start, start + size):
                    self.values[entry] *= factor
                self.values[start + size] += math.log(peak)
            self._spend(size)
        if not in_logs:
            self.depths[table] = math.log(max(depth, 1))
        elif depth < _SAFE:
            self.depths[table] = depth
            for column in range(self.column_counts[table]):
                start = self.starts[table] + column * (size + 1)
                for entry in range(start, start + size):
                    self.values[entry] = math.exp(self.values[entry] - self.values[start + size])

    @cython.cfunc
    def _spend(self, work: Int) -> Void:
        self.work += work
        if self.work >= self.check_work:
            self.work = 0
            self.check()

    @cython.cfunc
    def _divide(self, op: Int, step: float) -> Void:
        """Run a quotient. What is impossible in either input is impossible in the output."""
        first, second = self.inputs[self.input_starts[op]], self.inputs[self.input_starts[op] + 1]
        output, ratio = self.outputs[op], self.powers[op]
        self.take_logs(first)
        self.take_logs(second)
        self.take_logs(output)
        for entry in range(self.sizes[output]):
            above = self.values[self.starts[first] + entry]
            below = self.values[self.starts[second] + entry]
            value = ratio * above - below if below > -_INFINITY else below
            if step < 1:
                value = step * value + (1 - step) * self.values[self.starts[output] + entry]
            self.values[self.starts[output] + entry] = value
        self._spend(self.sizes[output])

    @cython.cfunc
    def _contract(self, op: Int, count: Int) -> Int:
        """Make `count` columns of an operation's output, and return the entries read."""
        self.first_input = self.input_starts[op]
        self.input_count = self.input_starts[op + 1] - self.first_input
        self.output, self.power = self.outputs[op], self.powers[op]
        depth = 0.0 if self.forms[op] == _LINEAR else _IN_LOGS
        for at in range(self.first_input, self.first_input + self.input_count):
            table = self.inputs[at]
            if depth < _SAFE and (self.depths[table] < 0 or self.depths[table] == _IN_LOGS):
                self._scale(table)
            depth += max(self.depths[table], 0)
        self.in_logs = depth >= _SAFE
        for at in range(self.first_input, self.first_input + self.input_count * self.in_logs):
            self.take_logs(self.inputs[at])
        self._lay_out(self.phases[op] == _CARRIED)
        self._cut_block()
        size = self.sizes[self.output]
        tasks, task_work = count * (size // self.kept), self.terms * self.block * self.input_count
        product = self._as_matrices(count) if tasks * task_work >= _MATRIX_READS else None
        if product:
            tasks, task_work = product.prepare(self.values, self._bases(count))
            self.share(product.fill, tasks, task_work, True)
        elif tasks * task_work < self.check_work:
            self._fill(0, tasks, 0)
            self._spend(tasks * task_work + 64)
        else:
            self.share(self.fill, tasks, task_work, False)
        for column in range(count):
            log_scale = 0.0
            for number in range(0 if self.in_logs else self.input_count):
                table = self.inputs[self.first_input + number]
                end = self.starts[table] + self.sizes[table]
                if self.column_counts[table] > 1:
                    length = self.sizes[table] + 1
                    passed = self.positions[number * count + column] - self.starts[table]
                    end += passed // length * length
                log_scale += self.values[end]
            self.values[self.starts[self.output] + column * (size + 1) + size] = log_scale
        self.depths[self.output] = _IN_LOGS if self.in_logs else _UNSCALED
        if self.forms[op] == _LINEAR and not self.in_logs:
            self._scale(self.output)
        return tasks * task_work

    @cython.cfunc
    def _as_matrices(self, count: Int) -> Any:
        """Return the operation at hand as a matrix product, or None unless BLAS is quicker."""
        if self.input_count != 2 or self.in_logs or self.power != 1:
            return None
        output_strides = [0] * self.axis_count
        stride: Int = 1
        for axis in range(self.axis_count - 1, -1, -1):
            if not self.goes[axis]:
                output_strides[axis], stride = stride, stride * self.lengths[axis]
        larger = self._larger_input()
        product = MatrixProduct(
            [
                (
                    self.lengths[axis],
                    self.strides[larger * _MOST_AXES + axis],
                    self.strides[(1 - larger) * _MOST_AXES + axis],
                    output_strides[axis],
                )
                for axis in range(self.axis_count)
            ]
        )
        return product if product.is_quicker() else None

    @cython.cfunc
    def _larger_input(self) -> Int:
        first, second = self.inputs[self.first_input], self.inputs[self.first_input + 1]
        return 0 if self.sizes[first] >= self.sizes[second] else 1

    @cython.cfunc
    def _bases(self, count: Int) -> Ints:
        """Return where the larger input, the other and the output begin, for each column."""
        bases: Ints = ints(3 * count)
        larger = self._larger_input()
        for column in range(count):
            bases[3 * column] = self.positions[larger * count + column]
            bases[3 * column + 1] = self.positions[(1 - larger) * count + column]
            bases[3 * column + 2] = self.starts[self.output] + column * (
                self.sizes[self.output] + 1
            )
        return bases

    @cython.cfunc
    def _lay_out(self, is_carried: Flag) -> Void:
        """Work out the axes of the operation at hand, and the strides of its inputs."""
        count: Int = 0
        for number in range(-1, self.input_count):
            table = self.output if number < 0 else self.inputs[self.first_input + number]
            for at in range(self.scope_starts[table], self.scope_starts[table + 1]):
                variable, axis = self.scopes[at], count
                is_given: Flag = is_carried and number >= 0 and self.columns[variable] >= 0
                if is_given or self.axis_of[variable] >= 0:
                    continue
                while axis and self.ranks[self.axes[axis - 1]] > self.ranks[variable]:
                    self.axes[axis], self.goes[axis] = self.axes[axis - 1], self.goes[axis - 1]
                    axis -= 1
                self.axes[axis], self.goes[axis] = variable, number >= 0
                self.axis_of[variable], count = 0, count + 1
        self.axis_count = count
        for axis in range(count):
            self.axis_of[self.axes[axis]], self.lengths[axis] = axis, self.cards[self.axes[axis]]
        for number in range(self.input_count):
            for axis in range(count):
                self.strides[number * _MOST_AXES + axis] = 0
            table = self.inputs[self.first_input + number]
            stride: Int = 1
            for at in range(self.scope_starts[table + 1] - 1, self.scope_starts[table] - 1, -1):
                if self.axis_of[self.scopes[at]] >= 0:
                    self.strides[number * _MOST_AXES + self.axis_of[self.scopes[at]]] = stride
                stride *= self.cards[self.scopes[at]]
        for axis in range(count):
            self.axis_of[self.axes[axis]] = -1

    @cython.cfunc
    def _cut_block(self) -> Void:
        """Make a block of the last axes, and leave the others to the odometer, kept ones first."""
        inner, self.block = self.axis_count, 1
        while (
            inner and self.block < _BLOCK and self.block * self.lengths[inner - 1] <= self.lane_size
        ):
            inner -= 1
            self.block *= self.lengths[inner]
        if self.block * self.input_count > len(self.offsets):
            self.offsets = ints(2 * self.block * self.input_count)
        for number in range(self.input_count):
            self.offsets[number * self.block] = 0
        self.outer_count, self.terms = 0, 1
        filled: Int = 1
        for goes in range(2):
            self.kept = filled
            for axis in range(self.axis_count - 1, inner - 1, -1):
                if self.goes[axis] == goes:
                    self._extend_block(axis, filled)
                    filled *= self.lengths[axis]
            for axis in range(inner):
                if self.goes[axis] == goes:
                    self.outer[self.outer_count], self.outer_count = axis, self.outer_count + 1
                    self.terms *= self.lengths[axis] if goes else 1

    @cython.cfunc
    def _extend_block(self, axis: Int, filled: Int) -> Void:
        for number in range(self.input_count):
            first, stride = number * self.block, self.strides[number * _MOST_AXES + axis]
            for state in range(1, self.lengths[axis]):
                for entry in range(first, first + filled):
                    self.offsets[state * filled + entry] = self.offsets[entry] + state * stride

    def fill(self, first: Int, stop: Int, lane: Int) -> None:
        """Compute these blocks of the output at hand. Threads that do so need a lane each."""
        with cython.nogil:
            self._fill(first, stop, lane)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fill(self, first: Int, stop: Int, lane: Int) -> Void:
        size, count, kept = self.sizes[self.output], self.column_counts[self.output], self.kept
        digits = lane * self.counter_size
        bases, buffer = digits + _MOST_AXES, self.entries - (lane + 1) * self.lane_size
        column, within = first // (size // kept), first % (size // kept) * kept
        rest = within // kept * self.terms
        for number in range(self.input_count):
            self.counters[bases + number] = 0
        for at in range(self.outer_count - 1, -1, -1):
            axis = self.outer[at]
            self.counters[digits + at], rest = rest % self.lengths[axis], rest // self.lengths[axis]
            self._move(bases, axis, self.counters[digits + at])
        is_plain_sum: Flag = self.input_count == 2 and self.power == 1 and not self.in_logs
        is_plain_sum = is_plain_sum and kept >= 4
        for _ in range(first, stop):
            target = self.starts[self.output] + column * (size + 1) + within
            for term in range(self.terms):
                if is_plain_sum and (term or kept < self.block):
                    self._add_products(target, term == 0, bases, count, column)
                else:
                    self._add_term(target, buffer, term == 0, bases, count, column)
                for at in range(self.outer_count - 1, -1, -1):
                    axis = self.outer[at]
                    if self.counters[digits + at] + 1 < self.lengths[axis]:
                        self.counters[digits + at] += 1
                        self._move(bases, axis, 1)
                        break
                    self._move(bases, axis, -self.counters[digits + at])
                    self.counters[digits + at] = 0
            within += kept
            if within == size:
                column, within = column + 1, 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_term(
        self, target: Int, buffer: Int, is_first: Flag, bases: Int, count: Int, column: Int
    ) -> Void:
        """Multiply the inputs' blocks where the odometer stands, and take that into the output."""
        kept = self.kept
        is_direct: Flag = is_first and kept == self.block
        for number in range(0, self.input_count, 2):
            self._multiply(target if is_direct else buffer, number, bases, count, column)
        left = self.block // kept
        while left > 1:  # Fold the block in half until only its kept axes are left.
            self._combine(buffer, buffer + (left + 1) // 2 * kept, left // 2 * kept)
            left = (left + 1) // 2
        if not is_first:
            self._combine(target, buffer, kept)
        elif not is_direct:
            for entry in range(kept):
                self.values[target + entry] = self.values[buffer + entry]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _add_products(
        self, target: Int, is_first: Flag, bases: Int, count: Int, column: Int
    ) -> Void:
        """Do the same without a buffer for the commonest term, a sum over two linear inputs."""
        block, kept, first = self.block, self.kept, self.positions[column] + self.counters[bases]
        second = self.positions[count + column] + self.counters[bases + 1]
        for entry in range(kept if is_first else 0):
            self.values[target + entry] = 0
        for fold in range(block // kept):
            for entry in range(kept):
                at = fold * kept + entry
                factor = self.values[second + self.offsets[block + at]]
                self.values[target + entry] += self.values[first + self.offsets[at]] * factor

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _move(self, bases: Int, axis: Int, states: Int) -> Void:
        for number in range(self.input_count):
            self.counters[bases + number] += states * self.strides[number * _MOST_AXES + axis]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _multiply(self, target: Int, number: Int, bases: Int, count: Int, column: Int) -> Void:
        """Multiply the block at `target` by an input and the next one, if there is one."""
        block, in_logs = self.block, self.in_logs
        is_pair: Flag = number + 1 < self.input_count
        other = number + 1 if is_pair else number
        first = self.positions[number * count + column] + self.counters[bases + number]
        second = self.positions[other * count + column] + self.counters[bases + other]
        for entry in range(block):
            value = self.values[first + self.offsets[number * block + entry]]
            if is_pair:
                factor = self.values[second + self.offsets[other * block + entry]]
                value = value + factor if in_logs else value * factor
            if number:
                factor = self.values[target + entry]
                value = value + factor if in_logs else value * factor
            self.values[target + entry] = value

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _combine(self, target: Int, source: Int, count: Int) -> Void:
        """Add the terms at `source` to those at `target`, or keep the larger of each pair."""
        power = self.power
        if power == 0:
            for entry in range(count):
                first, second = self.values[target + entry], self.values[source + entry]
                self.values[target + entry] = first if first > second else second
        elif not self.in_logs:
            for entry in range(count):
                self.values[target + entry] += self.values[source + entry]
        else:
            for entry in range(count):
                first, second = self.values[target + entry], self.values[source + entry]
                high, low = max(first, second), min(first, second)
                if low > -_INFINITY:
                    high += power * math.log(1 + math.exp((low - high) / power))
                self.values[target + entry] = high
