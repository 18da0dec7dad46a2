"""Best-first search by dives, for bounds that are read by look-ups alone.

A dive follows the best choice of each step to the end, and queues the other choices. The next one
starts from the best in the queue. Under exact bounds, each dive gives the next rank. Under looser
ones, zeros are propagated after each choice, so that a dive sees a dead end from afar.
"""

from typing import TYPE_CHECKING

import cython
import numpy as np

from abductor.core.arrays import Plan, Tables, grown, ints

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
_BITS = cython.declare(Int, 62)


@cython.final
@cython.cclass
class Zeros:
    """Arc consistency: a state goes when some table is zero wherever it could occur.

    For each state of each variable of a table, a set of bits marks the positive entries that have
    it (Demeulenaere and others 2016). A *place* is a position in the list of all states.
    """

    cards: Ints
    firsts: Ints
    starts: Ints
    scopes: Ints
    word_counts: Ints
    support_starts: Ints
    supports: Ints
    first_watchers: Ints
    next_watchers: Ints
    watching_tables: Ints
    """For each variable, a linked list runs through the axes that it is of tables with zeros."""
    is_alive: Ints
    alive_counts: Ints
    trail_variables: Ints
    trail_places: Ints
    trail_end: Int
    pending: Ints
    is_pending: Ints
    pending_count: Int
    valid: Ints
    work: Int

    def __init__(self, tables: Tables) -> None:
        self.cards, self.firsts, _, self.starts, self.scopes = tables[:5]
        value_starts: Ints = tables.value_starts
        values: Floats = tables.values
        in_logs: Ints = tables.in_logs
        self.word_counts, self.pending, self.is_pending = np.zeros((3, len(in_logs)), np.int64)
        self.support_starts, self.next_watchers, self.watching_tables = np.zeros(
            (3, len(self.scopes)), np.int64
        )
        self.trail_variables, self.trail_places = np.zeros((2, len(tables.labels)), np.int64)
        self.is_alive, self.alive_counts = ints(len(tables.labels), 1), tables.cards.copy()
        self.first_watchers = ints(len(self.cards), -1)
        self.trail_end = self.pending_count = self.work = 0
        end: Int = 0
        most_words: Int = 0
        for table in range(len(in_logs)):
            size = value_starts[table + 1] - value_starts[table]
            positives: Int = 0
            states: Int = 0
            zero = -_INFINITY if in_logs[table] else 0.0
            for entry in range(value_starts[table], value_starts[table + 1]):
                positives += values[entry] > zero
            for at in range(self.starts[table], self.starts[table + 1]):
                states += self.cards[self.scopes[at]]
            words = positives // _BITS + 1
            if positives == size or states * words > 4 * size:
                continue
            self.word_counts[table], most_words = words, max(most_words, words)
            self._wake(table)
            for at in range(self.starts[table], self.starts[table + 1]):
                variable = self.scopes[at]
                self.support_starts[at], end = end, end + self.cards[variable] * words
                self.next_watchers[at], self.first_watchers[variable] = (
                    self.first_watchers[variable],
                    at,
                )
                self.watching_tables[at] = table
        self.supports, self.valid = ints(end), ints(most_words)
        for table in range(len(in_logs)):
            if self.word_counts[table]:
                zero = -_INFINITY if in_logs[table] else 0.0
                self._mark(table, values, value_starts[table], value_starts[table + 1], zero)

    @cython.cfunc
    def _mark(self, table: Int, values: Floats, start: Int, stop: Int, zero: float) -> Void:
        """Give each positive entry of a table a bit, in the support of each of its states."""
        first, last, words = self.starts[table], self.starts[table + 1] - 1, self.word_counts[table]
        word: Int = 0
        bit: Int = 1
        states = self.trail_places  # It is not in use yet, and serves as an odometer.
        for entry in range(start, stop):
            if values[entry] > zero:
                for at in range(first, last + 1):
                    self.supports[self.support_starts[at] + states[at - first] * words + word] |= (
                        bit
                    )
                bit <<= 1
                if bit >> _BITS:
                    word, bit = word + 1, 1
            for at in range(last, first - 1, -1):
                states[at - first] += 1
                if states[at - first] < self.cards[self.scopes[at]]:
                    break
                states[at - first] = 0

    def weights(self, labels: Ints) -> Floats:
        """Return, for each of the network's states, 1 if it survives and else 0."""
        weights: Floats = np.zeros(len(labels))
        for variable in range(len(self.cards) if self._propagate() else 0):
            first = self.firsts[variable]
            for place in range(first, first + self.cards[variable]):
                weights[first + labels[place]] = self.is_alive[place]
        return np.asarray(weights)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _assign(self, variable: Int, state: Int) -> Flag:
        """Keep one state of a variable, and return whether every other still has one."""
        for other in range(self.cards[variable]):
            if other != state and self.is_alive[self.firsts[variable] + other]:
                self._remove(variable, other)
        return self._propagate()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _undo(self, mark: Int) -> Void:
        for at in range(mark, self.trail_end):
            self.is_alive[self.trail_places[at]] = 1
            self.alive_counts[self.trail_variables[at]] += 1
        self.trail_end = mark

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _remove(self, variable: Int, state: Int) -> Void:
        place, watcher = self.firsts[variable] + state, self.first_watchers[variable]
        self.is_alive[place], self.alive_counts[variable] = 0, self.alive_counts[variable] - 1
        self.trail_variables[self.trail_end], self.trail_places[self.trail_end] = variable, place
        self.trail_end += 1
        while watcher >= 0:
            self._wake(self.watching_tables[watcher])
            watcher = self.next_watchers[watcher]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _wake(self, table: Int) -> Void:
        if not self.is_pending[table]:
            self.is_pending[table], self.pending[self.pending_count] = 1, table
            self.pending_count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _propagate(self) -> Flag:
        is_possible: Flag = True
        while self.pending_count:
            self.pending_count -= 1
            table = self.pending[self.pending_count]
            is_possible = is_possible and self._revise(table)
            self.is_pending[table] = 0
        return is_possible

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _revise(self, table: Int) -> Flag:
        """Remove the states that a table no longer supports, and return whether any are left."""
        words, first, stop = self.word_counts[table], self.starts[table], self.starts[table + 1]
        self.work += 12 * words * (stop - first)
        anything: Int = 0
        for word in range(words):
            valid: Int = -1 if first < stop else 0
            for at in range(first, stop):
                variable, alive = self.scopes[at], cython.cast(Int, 0)
                for state in range(self.cards[variable]):
                    bits = self.supports[self.support_starts[at] + state * words + word]
                    alive |= bits & -self.is_alive[self.firsts[variable] + state]
                valid &= alive
            self.valid[word], anything = valid, anything | valid
        for at in range(first, stop if anything else first):
            variable = self.scopes[at]
            for state in range(self.cards[variable] if self.alive_counts[variable] > 1 else 0):
                start, word = self.support_starts[at] + state * words, 0
                while word < words and not self.supports[start + word] & self.valid[word]:
                    word += 1
                if word == words and self.is_alive[self.firsts[variable] + state]:
                    self._remove(variable, state)
        return anything != 0


@cython.final
@cython.cclass
class Dives:
    """A *level* is one variable, with the buckets that maximised it. A *choice* is a state at a
    level. A dive is known by its one choice that departs from an earlier dive."""

    values: Floats
    zeros: Zeros
    level_count: Int
    propagated_levels: Int
    variables: Ints
    columns: Ints
    choice_starts: Ints
    levels: Ints
    """The level of each choice."""
    read_starts: Ints
    positions: Ints
    strides: Ints
    ends_bucket: Ints
    """For each table that a level reads: where it stands, its stride, and if its bucket ends."""
    first_uses: Ints
    next_uses: Ints
    used_reads: Ints
    used_strides: Ints
    used_levels: Ints
    """For each level, a linked list of the later reads that its state moves."""
    states: Ints
    is_stale: Ints
    gains: Floats
    sums: Floats
    forced: Ints
    path_scores: Floats
    path_marks: Ints
    depth: Int
    parents: Ints
    departures: Ints
    dive_count: Int
    queue_bounds: Floats
    queue_links: Ints
    queued: Int
    cut: float
    dropped: float
    preference: float
    work: Int

    def __init__(self, plan: Plan, steps: Ints, tables: Tables, inexact_steps: Int) -> None:
        """`steps` holds the maximising buckets from the root down, the inexact ones first."""
        cards: Ints = plan.cards
        columns: Ints = plan.columns
        scope_starts: Ints = plan.scope_starts
        scopes: Ints = plan.scopes
        starts: Ints = plan.starts
        input_starts: Ints = plan.input_starts
        inputs: Ints = plan.inputs
        variables: Ints = plan.variables
        reads: Int = 0
        uses: Int = 0
        choices: Int = 0
        for at in range(len(steps)):
            choices += cards[variables[steps[at]]]
            for place in range(input_starts[steps[at]], input_starts[steps[at] + 1]):
                reads, uses = (
                    reads + 1,
                    uses + scope_starts[inputs[place] + 1] - scope_starts[inputs[place]],
                )
        by_level = np.zeros((9, len(steps) + 1), np.int64)
        self.variables, self.columns, self.choice_starts, self.read_starts = by_level[:4]
        self.first_uses, self.states, self.is_stale, self.forced, self.path_marks = by_level[4:]
        self.positions, self.strides, self.ends_bucket = np.zeros((3, reads), np.int64)
        by_use = np.zeros((4, uses + 1), np.int64)
        self.next_uses, self.used_reads, self.used_strides, self.used_levels = by_use
        self.levels, self.path_scores = ints(choices), np.zeros(len(steps) + 1)
        self.gains, self.sums = np.zeros((2, choices))
        level_of: Ints = ints(len(cards))
        level, reads, uses, self.propagated_levels = cython.cast(Int, -1), 0, 0, 0
        for at in range(len(steps)):
            variable = variables[steps[at]]
            if level < 0 or self.variables[level] != variable:
                level += 1
                self.variables[level], self.columns[level] = variable, columns[variable]
                level_of[variable] = level
                self.choice_starts[level + 1] = self.choice_starts[level] + cards[variable]
                for choice in range(self.choice_starts[level], self.choice_starts[level + 1]):
                    self.levels[choice] = level
                self.propagated_levels += at < inexact_steps
            for place in range(input_starts[steps[at]], input_starts[steps[at] + 1]):
                table, stride = inputs[place], cython.cast(Int, 1)
                self.positions[reads] = starts[table]
                for axis in range(scope_starts[table + 1] - 1, scope_starts[table] - 1, -1):
                    if scopes[axis] == variable:
                        self.strides[reads] = stride
                    else:
                        uses, earlier = uses + 1, level_of[scopes[axis]]
                        self.next_uses[uses], self.first_uses[earlier] = (
                            self.first_uses[earlier],
                            uses,
                        )
                        self.used_reads[uses], self.used_strides[uses] = reads, stride
                        self.used_levels[uses] = level
                    stride *= cards[scopes[axis]]
                reads += 1
            self.ends_bucket[reads - 1], self.read_starts[level + 1] = 1, reads
        self.level_count = level + 1
        if self.propagated_levels:
            self.zeros = Zeros(tables)
            self.zeros._propagate()
            self.path_marks[0] = self.zeros.trail_end
        self.parents, self.departures = np.zeros((2, 64), np.int64)
        self.queue_bounds, self.queue_links = np.zeros(2 * choices + 1), ints(2 * choices + 1)

    def start(self, values: Floats, log_total: float, tie: float) -> None:
        """Begin at the root, whose bound is `log_total`. Within a `tie`, deep choices go first."""
        self.values, self.preference = values, tie / (self.level_count + 1)
        for level in range(self.level_count):
            self.is_stale[level], self.forced[level] = 1, -1
        self.path_scores[0], self.cut, self.dropped = log_total, -_INFINITY, -_INFINITY
        self.depth = self.dive_count = self.queued = self.work = 0
        self._push(log_total, -1)

    def bound(self) -> float:
        """Return what no explanation that has not been returned can beat."""
        return max(self.dropped, self.queue_bounds[0]) if self.queued else self.dropped

    def is_finished(self, floor: float) -> Flag:
        return not self.queued or self.queue_bounds[0] <= floor

    def run(
        self, floor: float, wanted: Int, most_queued: Int, most_work: Int
    ) -> tuple[States, Floats, int]:
        """Dive for up to `wanted` explanations above `floor`, and return them with the work.

        The queue is cut back to its best `most_queued` choices whenever it has grown well beyond.
        """
        states: States = np.empty((wanted, self.level_count), np.int32)
        scores: Floats = np.empty(wanted)
        found, choices = cython.cast(Int, 0), len(self.levels)
        self.cut, self.work = max(self.cut, floor), 0
        while found < wanted and self.work < most_work and not self.is_finished(floor):
            if self.queued > 2 * most_queued:
                self._cut_back(most_queued)
            if self.queued + choices > len(self.queue_bounds):
                self.queue_bounds = grown(self.queue_bounds, self.queued + choices)
                self.queue_links = grown(self.queue_links, self.queued + choices)
            if self.dive_count == len(self.parents):
                self.parents, self.departures = grown(self.parents, 0), grown(self.departures, 0)
            with cython.nogil:
                room = min(len(self.queue_bounds) - choices, 2 * most_queued)
                while found < wanted and self.work < most_work and 0 < self.queued <= room:
                    if self.dive_count == len(self.parents) or self.queue_bounds[0] <= floor:
                        break
                    if self._dive(floor):
                        for level in range(self.level_count):
                            states[found, self.columns[level]] = self.states[level]
                        scores[found], found = self.path_scores[self.level_count], found + 1
        return np.asarray(states)[:found], np.asarray(scores)[:found], self.work

    @cython.cfunc
    def _cut_back(self, count: Int) -> Void:
        """Keep the best choices of the queue. Sorted, they are a heap again."""
        for _ in range(count):
            self._pop()
        self.cut, self.dropped = max(self.cut, self.queue_bounds[0]), self.bound()
        end = self.queued + count - 1
        for at in range(count):
            self.queue_bounds[at] = self.queue_bounds[end - at]
            self.queue_links[at] = self.queue_links[end - at]
        self.queued = count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _dive(self, floor: float) -> Flag:
        """Dive from the best choice in the queue, and return whether it found an explanation."""
        level = self._turn_to(self._pop())
        dive, choices = self.dive_count - 1, len(self.levels)
        departure = self.levels[self.departures[dive]] if dive else -1
        if level < self.propagated_levels:
            self.zeros._undo(self.path_marks[level])
        self.work += 100 + 6 * (self.level_count - level)
        while level < self.level_count:
            self.depth, first, score = level, self.choice_starts[level], self.path_scores[level]
            if self.is_stale[level]:
                self._read(level)
            best = self.forced[level]
            if best < 0:
                best = self._best_choice(level)
            for choice in range(first, self.choice_starts[level + 1] if level > departure else 0):
                bound = score + self.gains[choice]
                if choice == best or not self._is_alive(level, choice):
                    continue
                if bound > self.cut:
                    self._push(bound + self.preference * level, dive * choices + choice)
                elif bound > self.dropped:
                    self.dropped = bound
            score += self.gains[best]
            if not score > floor or not self._is_alive(level, best):
                self.dropped = max(self.dropped, score if score <= floor else self.dropped)
                return False
            if best - first != self.states[level]:
                self._set(level, best - first)
            if level < self.propagated_levels:
                is_possible: Flag = self.zeros._assign(self.variables[level], best - first)
                self.work, self.zeros.work = self.work + self.zeros.work + 10, 0
                if not is_possible:
                    return False
                self.path_marks[level + 1] = self.zeros.trail_end
            level += 1
            self.path_scores[level] = score
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _turn_to(self, link: Int) -> Int:
        """Begin a dive, and return the first level at which its path leaves that of the last."""
        dive, level = self.dive_count, self.depth
        self.dive_count += 1
        if link < 0:
            return 0
        self.parents[dive], self.departures[dive] = (
            link // len(self.levels),
            link % len(self.levels),
        )
        old, new = dive - 1, dive
        while old != new:  # Back to their common ancestor, since parents have the lower numbers.
            at = self.levels[self.departures[max(old, new)]]
            level = min(level, at)
            if old > new:
                self.forced[at], old = -1, self.parents[old]
            else:
                new = self.parents[new]
        while dive != old:
            self.forced[self.levels[self.departures[dive]]] = self.departures[dive]
            dive = self.parents[dive]
        return level

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_alive(self, level: Int, choice: Int) -> Flag:
        if level >= self.propagated_levels:
            return True
        state = choice - self.choice_starts[level]
        return self.zeros.is_alive[self.zeros.firsts[self.variables[level]] + state] != 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _best_choice(self, level: Int) -> Int:
        best, most = self.choice_starts[level], -_INFINITY
        for choice in range(best, self.choice_starts[level + 1]):
            if self.gains[choice] > most and self._is_alive(level, choice):
                best, most = choice, self.gains[choice]
        return best

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _read(self, level: Int) -> Void:
        """Work out how far each choice of a level lowers the bound, given the states above it."""
        first, card = (
            self.choice_starts[level],
            self.choice_starts[level + 1] - self.choice_starts[level],
        )
        self.is_stale[level] = 0
        for state in range(card):
            self.gains[first + state] = self.sums[state] = 0
        for read in range(self.read_starts[level], self.read_starts[level + 1]):
            self.work += 10 + 2 * card
            message = -_INFINITY
            for state in range(card):
                self.sums[state] += self.values[self.positions[read] + state * self.strides[read]]
                message = max(message, self.sums[state])
            for state in range(card if self.ends_bucket[read] else 0):
                self.gains[first + state] += self.sums[state] - message
                self.sums[state] = 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _set(self, level: Int, state: Int) -> Void:
        change, use = state - self.states[level], self.first_uses[level]
        self.states[level] = state
        while use:
            self.positions[self.used_reads[use]] += change * self.used_strides[use]
            self.is_stale[self.used_levels[use]], use = 1, self.next_uses[use]
            self.work += 2

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _push(self, bound: float, link: Int) -> Void:
        self._sift_up(self.queued, bound, link)
        self.queued, self.work = self.queued + 1, self.work + 20

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pop(self) -> Int:
        """Move the best choice of the heap to just past its end, and return its link."""
        bound, link, last = self.queue_bounds[0], self.queue_links[0], self.queued - 1
        hole: Int = 0
        while 2 * hole + 1 < last:
            child = 2 * hole + 1
            if child + 1 < last and self.queue_bounds[child + 1] > self.queue_bounds[child]:
                child += 1
            self.queue_bounds[hole] = self.queue_bounds[child]
            self.queue_links[hole], hole = self.queue_links[child], child
        self._sift_up(hole, self.queue_bounds[last], self.queue_links[last])
        self.queue_bounds[last], self.queue_links[last], self.queued = bound, link, last
        return link

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sift_up(self, hole: Int, bound: float, link: Int) -> Void:
        while hole and self.queue_bounds[(hole - 1) // 2] < bound:
            self.queue_bounds[hole] = self.queue_bounds[(hole - 1) // 2]
            self.queue_links[hole], hole = self.queue_links[(hole - 1) // 2], (hole - 1) // 2
        self.queue_bounds[hole], self.queue_links[hole] = bound, link
