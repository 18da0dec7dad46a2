"""Rows, which are cheap to send to a worker, and the readers that turn them into cases there."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from operator import getitem
from typing import Any, NamedTuple, Protocol

from abductor.formats.cases.columns import CaseColumns
from abductor.model.errors import InputError
from abductor.model.evidence import Finding, finding_of
from abductor.model.network import Network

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
    def __init__(self, columns: CaseColumns, decimal_mark: str = ".") -> None:
        self._network, self._width = columns.network, len(columns.headings)
        self._id, self._kept = columns.id, columns.kept
        self._is_evidence = [column in columns.evidence for column in range(self._width)]
        self._evidence = [_Cells(self._network, v, decimal_mark) for v in columns.evidence.values()]
        self._truths = {
            c: _Cells(self._network, v, decimal_mark) for c, v in columns.truths.items()
        }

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
            observed = [*compress(cells, self._is_evidence)]
            try:
                found = [*map(getitem, self._evidence, observed, strict=True)]
            except TypeError:  # A list or a mapping is no key.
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

    def __init__(self, network: Network, variable: int, decimal_mark: str) -> None:
        self._network, self._variable, self._decimal_mark = network, variable, decimal_mark

    def finding(self, cell: object) -> Finding | None:
        return finding_of(self._network, self._variable, cell, self._decimal_mark)

    def __missing__(self, cell: object) -> Finding | None:
        finding = self.finding(cell)
        if len(self) < _MOST_CELLS:
            self[cell] = finding
        return finding


def true_states(network: Network, truths: Iterable[Finding | None]) -> dict[int, int]:
    states = {}
    for truth in filter(None, truths):
        if truth.state is None:
            name = network.variables[truth.variable].name
            raise InputError(f"the truth about {name} must be one state, not {truth.text}")
        states[truth.variable] = truth.state
    return states
