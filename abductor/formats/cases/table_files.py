"""Cases from the rows of a table."""

import copy
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from abductor.formats.cases.columns import CaseColumns, Roles
from abductor.formats.cases.rows import Row, TableReader
from abductor.formats.cases.source import CaseFile
from abductor.formats.tables.netica import NeticaTable
from abductor.formats.tables.table import Table
from abductor.formats.text import LineError, check_decoded, excerpt, is_decoded
from abductor.model.errors import InputError
from abductor.model.network import Network

if TYPE_CHECKING:
    from abductor.formats.tables.parquet import ParquetTable


class TextCases(CaseFile):
    """Those of a text file or a sheet, whose rows are as people left them."""

    def __init__(self, table: Table, network: Network, roles: Roles) -> None:
        self._table, self._is_version_1 = table, False
        self.columns = _columns(table, network, roles)
        self._filled, self._last, places = self._scan()
        # pandas saves a case with no findings as empty cells. An id, or a sheet, would show it.
        self._takes_empty = roles.id is None and not table.is_sheet
        self.count = self._last if self._takes_empty else self._filled
        self.notices = table.notices
        if (empty := places - self.count) and not table.is_sheet:
            self.notices += (f"empty rows skipped: {empty:,}; for a case with no findings write ?",)
        mark = table.decimal_mark(self.columns.evidence | self.columns.truths)
        self.reader = TableReader(self.columns, mark, isinstance(table, NeticaTable))

    def rows(self) -> Iterator[Row]:
        number, width = 0, len(self.columns.headings)
        for place, (_, cells) in enumerate(islice(self._table.rows(), self._last), 1):
            is_filled = cells[0].strip() or "".join(cells).strip()
            if is_filled or self._takes_empty:
                number += 1
                if not is_filled:
                    cells += [""] * (width - len(cells))
                yield Row(number, cells, number if self._is_version_1 else place)

    def as_version_1(self) -> CaseFile:
        older = copy.copy(self)
        older._is_version_1, older._takes_empty, older.count = True, False, self._filled
        return older

    def _scan(self) -> tuple[int, int, int]:
        """How many rows are filled, the place of the last of those, and how many there are."""
        filled = last = place = 0
        skipped, lag = set(self.columns.skipped), None
        for place, (line, cells) in enumerate(self._table.rows(), 1):
            if not (text := "".join(cells).strip()):
                continue
            filled, last = filled + 1, place
            if not is_decoded(text):
                for column in set(range(len(cells))) - skipped:
                    check_decoded(cells[column], line)
            for column in self.columns.others:
                if column == 0 and cells[0] in (str(place - 1), str(place)):
                    lag = place - int(cells[0]) if lag is None else lag
                    if int(cells[0]) == place - lag:
                        continue  # Row numbers, as pandas and R save them.
                if column < len(cells) and cells[column].strip():
                    raise LineError(
                        f"column {column + 1} holds {excerpt(cells[column])} but has no heading; "
                        "give it one, or name it as '' in --id, --keep or --ignore",
                        line,
                    )
        return filled, last, place


class ParquetCases(CaseFile):
    """Every row is a case, and only the columns that have a use are unpacked."""

    def __init__(self, table: ParquetTable, network: Network, roles: Roles) -> None:
        self._table, self.count = table, table.count
        self.columns = _columns(table, network, roles)
        table.select({*self.columns.evidence, *self.columns.labels})
        self.reader = TableReader(self.columns)

    def rows(self) -> Iterator[Row]:
        return (Row(number, cells, number) for number, cells in self._table.rows())


def _columns(table: Table, network: Network, roles: Roles) -> CaseColumns:
    try:
        columns = CaseColumns(network, table.headings, roles)
        for column, cause in table.lost.items():
            if column in columns.others:
                columns.others.remove(column)
            elif column not in columns.skipped:
                raise InputError(cause)
        columns.check_as_header()
    except InputError as error:
        raise LineError(str(error), table.line) from None
    return columns
