"""A Bayesian network as a reader puts it together, and the checks that every format shares."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from graphlib import CycleError
from typing import NamedTuple

import numpy as np

from abductor.formats import limits
from abductor.formats.text import LineError, check_decoded, excerpt, listed
from abductor.model.arrays import Bools, Floats
from abductor.model.names import Names
from abductor.model.network import Factor, Network
from abductor.model.noisy import NoisyMax
from abductor.model.variable import Variable

ROUNDING = 0.02 + 1e-12
"""A row whose sum is this close to 1 is a distribution that was rounded."""

_SINGLE_PRECISION = 1e-6


class Declaration(NamedTuple):
    variable: Variable
    line: int | None = None


class Draft:
    """Takes the variables, then each one's parents and its numbers, in any order of variables."""

    def __init__(self, declarations: Sequence[Declaration]) -> None:
        check_declarations(declarations)
        self.variables = tuple(declaration.variable for declaration in declarations)
        self.names = Names((v.name for v in self.variables), "the network", "variable")
        self.scopes: dict[int, tuple[int, ...]] = {}
        self.shapes: dict[int, tuple[int, ...]] = {}
        self.notices: list[str] = []
        self._lines = [declaration.line for declaration in declarations]
        self._numbers: dict[int, Floats] = {}
        self._noisy: dict[int, NoisyMax] = {}
        self._entries = 0

    def note_utilities(self, names: Sequence[str]) -> None:
        if names:
            self.notices.append(
                f"utility nodes change no probability and were left out: {listed(names)}"
            )

    def note_findings(self, names: Sequence[str]) -> None:
        if names:
            self.notices.append(
                f"the file's own finding for {listed(names)} is not used; give it as evidence"
            )

    def open_table(
        self, child: str, parents: Sequence[str], line: int | None = None, *, is_noisy: bool = False
    ) -> int:
        """Say what a table is over, and get the child's position.

        Open every table before filling any, so that one past a limit is refused at once. A
        noisy-MAX node counts as its parameters.
        """
        scope = []
        for name in (*parents, child):
            if (position := self.names.find(name)) is None:
                message = f"the table of {child} names {excerpt(name)}, which is never declared"
                raise LineError(message, line)
            scope.append(position)
        variable = scope[-1]
        self._lines[variable] = line
        if variable in self.scopes:
            raise self.fault(variable, "is given twice; keep one")
        if variable in scope[:-1]:
            raise self.fault(variable, f"has {child} among its parents, which makes a cycle")
        if len(set(scope)) < len(scope):
            raise self.fault(variable, f"lists the parent {_repeated(parents)} twice")
        shape = tuple([len(self.variables[member].states) for member in scope])
        held = (sum(shape[:-1]) + 1, shape[-1]) if is_noisy else shape
        if excess := size_excess(held, self._entries):
            raise self.fault(variable, excess)
        self._entries += math.prod(held)
        self.scopes[variable], self.shapes[variable] = tuple(scope), shape
        return variable

    def fill(self, variable: int, numbers: Floats) -> None:
        """`numbers` run with the first parent slowest and the variable's own state fastest."""
        self.check_count(variable, numbers.size)
        self._numbers[variable] = numbers.ravel()

    def fill_noisy(self, variable: int, parameters: Floats, order: Sequence[int] = ()) -> None:
        """`parameters` are a `NoisyMax`'s draws, end to end; `order` sorts their rows."""
        shape = self.shapes[variable]
        if parameters.size != (needed := (sum(shape[:-1]) + 1) * shape[-1]):
            raise self.fault(variable, f"has {parameters.size} parameters but needs {needed}")
        if (bad := first_improper(clip_rounding(parameters))) is not None:
            raise self.fault(variable, f"holds {describe_improper(parameters[bad])}")
        draws = parameters.reshape(-1, shape[-1])
        draws = draws[list(order)] if order else draws
        sums = draws.sum(axis=1, keepdims=True)
        if abs(sums - 1).max() > ROUNDING:
            raise self.fault(variable, "has noisy-MAX parameters that do not sum to 1")
        draws = draws / sums
        draws.setflags(write=False)
        self._noisy[variable] = NoisyMax(self.scopes[variable], shape, draws)

    def check_count(self, variable: int, count: int) -> None:
        shape = self.shapes[variable]
        if count != math.prod(shape):
            wanted = f"{math.prod(shape[:-1])} x {shape[-1]} states"
            raise self.fault(
                variable, f"has {count} numbers but needs {math.prod(shape)}: {wanted}"
            )

    def parse_numbers(self, variable: int, text: str) -> Floats:
        words = text.split()
        try:
            return np.array(words, dtype=np.float64)
        except ValueError:
            word = excerpt(words[first_non_number(words)])
            raise self.fault(variable, f"holds {word}, which is not a number") from None

    def fault(self, variable: int, problem: str, line: int | None = None) -> LineError:
        message = f"the table of {self.variables[variable].name} {problem}"
        return LineError(message, line or self._lines[variable])

    def describe_row(self, variable: int, row: int) -> str:
        """As in " for Load=mid, Pump=worn"; nothing for a variable without parents."""
        parents = [self.variables[parent] for parent in self.scopes[variable][:-1]]
        if not parents:
            return ""
        states = zip(parents, np.unravel_index(row, self.shapes[variable][:-1]), strict=True)
        return " for " + ", ".join(f"{parent.name}={parent.states[i]}" for parent, i in states)

    def check_complete(self) -> None:
        for variable in range(len(self.variables)):
            if variable not in self.scopes:
                raise self.fault(variable, "is missing; every variable needs one")

    def build(self, *, holds_weights: bool = False) -> Network:
        """Check the tables and rescale their rows. Rows of weights may have any sum."""
        self.check_complete()
        factors: dict[int, Factor | NoisyMax] = {**self._noisy}
        if plain := sorted(self._numbers):
            numbers = self._distributions(plain, holds_weights)
            stop = 0
            for variable in plain:
                start, stop = stop, stop + self._numbers[variable].size
                table = numbers[start:stop].reshape(self.shapes[variable])
                factors[variable] = Factor(self.scopes[variable], table)
        in_order = tuple([factors[variable] for variable in range(len(self.variables))])
        network = Network("network", self.variables, in_order, True, tuple(self.notices))
        if cycle := find_cycle(network):
            path = " -> ".join(self.variables[variable].name for variable in cycle)
            raise LineError(f"the arcs form a cycle: {path}", self._lines[cycle[0]])
        return network

    def _distributions(self, variables: list[int], holds_weights: bool) -> Floats:
        """Their tables end to end. One pass over them costs far less than one for each."""
        numbers = np.concatenate([self._numbers[variable] for variable in variables])
        row_counts = np.array([math.prod(self.shapes[variable][:-1]) for variable in variables])
        first_rows = np.cumsum(row_counts) - row_counts
        widths = np.repeat([self.shapes[variable][-1] for variable in variables], row_counts)
        starts = np.cumsum(widths) - widths

        def fault_at(row: int, problem: str) -> LineError:
            table = int(np.searchsorted(first_rows, row, side="right")) - 1
            where = self.describe_row(variables[table], row - int(first_rows[table]))
            return self.fault(variables[table], problem.format(where=where))

        def owners(rows: Bools) -> str:
            found = np.flatnonzero(np.logical_or.reduceat(rows, first_rows))
            return listed([self.variables[variables[table]].name for table in found])

        if (bad := first_improper(clip_rounding(numbers))) is not None:
            row = int(np.searchsorted(starts, bad, side="right")) - 1
            raise fault_at(row, f"holds {describe_improper(numbers[bad])}{{where}}")
        sums = np.add.reduceat(numbers, starts)
        is_zero = sums == 0
        is_off = ~is_zero & (abs(sums - 1) > ROUNDING)
        if (is_wrong := np.isinf(sums) if holds_weights else is_off).any():
            row = int(is_wrong.argmax())
            raise fault_at(row, f"sums to {sums[row]:.6g}{{where}}, but each row must sum to 1")
        if is_off.any():
            self.notices.append(
                f"rows of {owners(is_off)} hold counts or percentages, "
                "which do not sum to 1 and were rescaled"
            )
        numbers /= np.repeat(np.where(is_zero, 1, sums), widths)
        np.abs(numbers, out=numbers)  # -0.0 is 0.
        return numbers


def find_cycle(network: Network) -> list[int]:
    """The variables along a directed cycle; none if there is no cycle."""
    if all(max(factor.scope) == child for child, factor in enumerate(network.factors)):
        return []
    try:
        _ = network.topological_order
    except CycleError as error:
        return list(error.args[1])
    return []


def not_modelled(name: str, kind: str, line: int | None) -> LineError:
    article = "an" if kind.startswith(tuple("aeio")) else "a"
    return LineError(
        f"{name} is {article} {kind} node; only discrete chance nodes with tables can be read, "
        "so remove it or turn it into one",
        line,
    )


def order_matters(shape: Sequence[int]) -> bool:
    """Whether a table of this shape depends on which of its parents runs fastest."""
    return sum(card > 1 for card in shape[:-1]) > 1


def from_first_parent_fastest(numbers: Floats, shape: Sequence[int]) -> Floats:
    """A table that aGrUM wrote with its parents' axes reversed, in the usual order."""
    parents = range(len(shape) - 1)
    return numbers.reshape(*shape[-2::-1], shape[-1]).transpose(*parents[::-1], len(parents))


def row_errors(numbers: Floats, card: int) -> tuple[float, float]:
    """How far a table's worst row is from 1 if the child runs fastest, and if it runs slowest."""
    sums = numbers.reshape(-1, card).sum(axis=1), numbers.reshape(card, -1).sum(axis=0)
    return float(abs(sums[0] - 1).max()), float(abs(sums[1] - 1).max())


def size_excess(shape: Sequence[int], earlier_entries: int) -> str | None:
    """How a table passes a limit, if it does."""
    if len(shape) > limits.TABLE_VARIABLES:
        return f"is over {len(shape)} variables; the limit is {limits.TABLE_VARIABLES}"
    entries = math.prod(shape)
    if entries > limits.TABLE_ENTRIES:
        return f"has {entries:,} entries; the limit is {limits.TABLE_ENTRIES:,}"
    if earlier_entries + entries > limits.NETWORK_ENTRIES:
        return f"takes the network past the limit of {limits.NETWORK_ENTRIES:,} entries in all"
    return None


def check_state_count(count: int) -> None:
    if count > limits.NETWORK_STATES:
        limit = f"the limit is {limits.NETWORK_STATES:,}"
        raise LineError(f"the variables have {count:,} states in all; {limit}")


def first_non_number(words: Sequence[str]) -> int:
    """The position of the first word that is no number, or the length if all are."""
    for position, word in enumerate(words):
        try:
            float(word)
        except ValueError:
            return position
    return len(words)


def clip_rounding(probabilities: Floats) -> Floats:
    """In place. A writer that takes a row's last number as 1 less the rest can end below 0."""
    probabilities[(probabilities < 0) & (probabilities > -_SINGLE_PRECISION)] = 0
    return probabilities


def first_improper(numbers: Floats) -> int | None:
    """The position of the first number that is negative, infinite or NaN."""
    is_proper = (numbers >= 0) & (numbers < np.inf)
    return None if is_proper.all() else int(is_proper.argmin())


def describe_improper(number: float) -> str:
    return f"the negative number {number:g}" if number < 0 else f"{number:g} (not a finite number)"


def check_declarations(declarations: Sequence[Declaration]) -> None:
    if not declarations:
        raise LineError("the network has no variables")
    check_state_count(sum(len(variable.states) for variable, _ in declarations))
    seen = set()
    for variable, line in declarations:
        name, states = variable.name, variable.states
        for text in (name, *states):
            check_decoded(text, line)
        if not name.strip():
            raise LineError("a variable has no name", line)
        if name in seen:
            raise LineError(f"{name} is declared twice; keep one", line)
        if not states:
            raise LineError(f"{name} has no states", line)
        if "" in states:
            raise LineError(f"a state of {name} has no name", line)
        if len(set(states)) < len(states):
            raise LineError(f"{name} has two states called {excerpt(_repeated(states))}", line)
        seen.add(name)


def _repeated(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]
