"""Rows, which are cheap to send to a worker, and the readers that turn them into cases there."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from operator import getitem
from typing import Any, NamedTuple, Protocol

from abductor.formats.cases.columns import CaseColumns
from abductor.formats.tables.table import UNCALCULATED, Shown
from abductor.model.errors import InputError
from abductor.model.evidence import Finding, finding_of
from abductor.model.intervals import read_number
from abductor.model.network import Network
from abductor.model.variable import Variable

_MOST_CELLS = 2**12  # Kept for one column: measurements seldom repeat.


class Row(NamedTuple):
    number: int
    """From 1, among the rows that hold a case."""
    content: Any
    """The cells of a table's row, or a line of JSON."""
    place: int
    """From 1, among the rows that pandas would count: the id of a case that has no other."""


class Case(NamedTuple):
    id: str
    kept: Sequence[object]
    findings: list[Finding] | InputError
    truth: Mapping[int, int] = {}
    """The true state of each variable for which the row gives one."""


class RowReader(Protocol):
    def read(self, row: Row) -> Case: ...


class TableReader:
    def __init__(
        self, columns: CaseColumns, decimal_mark: str = ".", is_netica: bool = False
    ) -> None:
        self._network, self._width = columns.network, len(columns.headings)
        self._id, self._kept = columns.id, columns.kept
        self._is_evidence = [column in columns.evidence for column in range(self._width)]
        cells = partial(_Cells, self._network, decimal_mark=decimal_mark, is_netica=is_netica)
        self._evidence = [*map(cells, columns.evidence.values())]
        self._truths = {column: cells(variable) for column, variable in columns.truths.items()}

    def read(self, row: Row) -> Case:
        cells, width = row.content, self._width
        is_ragged = len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip())
        if is_ragged:
            cells = cells + [""] * (width - len(cells))
        label = row.place if self._id is None else cells[self._id]
        name, kept = "" if label is None else str(label).strip(), [cells[c] for c in self._kept]
        try:
            if is_ragged:
                raise InputError(
                    f"the row has {len(row.content)} cells and the header {width}; give each "
                    "column one cell, with quotes round a cell that holds the separator"
                )
            if isinstance(label, Shown) and label.fault == UNCALCULATED:
                raise InputError(f"the id {label.fault}")
            observed = [*compress(cells, self._is_evidence)]
            try:
                found = [*map(getitem, self._evidence, observed, strict=True)]
            except TypeError:  # A list, a mapping or a `Shown` cell is no key.
                found = [*map(_Cells.finding, self._evidence, observed, strict=True)]
            findings = [*filter(None, found)]
            if not self._truths:
                return Case(name, kept, findings)
            truths = (column.finding(cells[c]) for c, column in self._truths.items())
            return Case(name, kept, findings, true_states(self._network, truths))
        except InputError as error:
            return Case(name, kept, error.with_traceback(None))


class _Cells(dict[object, Finding | None]):
    """The finding of each distinct cell of a column."""

    def __init__(self, network: Network, variable: int, decimal_mark: str, is_netica: bool) -> None:
        self._is_netica = is_netica
        self._network, self._variable, self._decimal_mark = network, variable, decimal_mark

    def finding(self, cell: object) -> Finding | None:
        if isinstance(cell, Shown):
            return self._shown_finding(cell)
        if self._is_netica:
            cell = _from_netica(self._network.variables[self._variable], str(cell))
        return finding_of(self._network, self._variable, cell, self._decimal_mark)

    def _shown_finding(self, cell: Shown) -> Finding | None:
        """What the cell shows counts first. A number that it rounds must mean the same as shown."""
        variable, text = self._network.variables[self._variable], str(cell)
        read = partial(finding_of, self._network, self._variable)
        is_hidden = bool(cell.fault) and cell.number is not None
        if cell.rounded is None and not is_hidden:
            with suppress(InputError):
                if variable.state_names.exact(text) is not None or read_number(text) is None:
                    return read(text)
        if cell.fault:
            raise InputError(f"the cell of {variable.name} {cell.fault}")
        finding = read(cell.number)
        if cell.rounded is not None:
            with suppress(InputError):
                if read(cell.rounded) is finding:
                    return finding
            raise InputError(
                f"the cell of {variable.name} holds {cell} but shows {cell.rounded:.15g}, which "
                "finds another state or none; round the value, or show all its digits"
            )
        return finding

    def __missing__(self, cell: object) -> Finding | None:
        finding = self.finding(cell)
        if len(self) < _MOST_CELLS:
            self[cell] = finding
        return finding


def _from_netica(variable: Variable, cell: str) -> str:
    """Return a value of Netica's case files as it is written everywhere else.

    They have sets such as `{a, b}` and `~{a}`, and give a state by its position as `#0`. A variable
    whose states stand for no numbers may leave out the sign.
    """

    def state(item: str) -> str:
        match = re.fullmatch(r"(#?)(\d{1,9})", item := item.strip())
        is_position = match and (match[1] or not variable.ranges)
        if not (match and is_position) or variable.state_names.find(item) is not None:
            return item
        return variable.states[int(match[2])] if int(match[2]) < len(variable.states) else item

    if listed := re.fullmatch(r"(~?)\{(.+)\}", cell.strip()):
        return ("!=" if listed[1] else "") + "|".join(map(state, listed[2].split(",")))
    return state(cell)


def true_states(network: Network, truths: Iterable[Finding | None]) -> dict[int, int]:
    states = {}
    for truth in filter(None, truths):
        if truth.state is None:
            name = network.variables[truth.variable].name
            raise InputError(f"the truth about {name} must be one state, not {truth.text}")
        states[truth.variable] = truth.state
    return states
