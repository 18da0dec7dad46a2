"""Tables as text: finding the separator, the header and the decimal mark, and cutting the rows."""

import copy
import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from abductor.formats import limits
from abductor.formats.cases.columns import CaseColumns, Roles
from abductor.formats.cases.rows import Row, TableReader
from abductor.formats.cases.source import CaseFile
from abductor.formats.text import LineError, check_decoded, excerpt, is_decoded
from abductor.model.errors import InputError
from abductor.model.intervals import is_ambiguous
from abductor.model.names import Names, fold
from abductor.model.network import Network

type Lines = Callable[[], Iterator[str]]
"""Each call starts a pass over the lines of a file."""

DELIMITERS = ",\t;|"
_LINES_TO_HEADER = 100
_ROWS_TO_DECIMAL_MARK = 1000


class _Header(NamedTuple):
    cells: list[str]
    delimiter: str
    line: int
    """On which it ends."""
    has_title: bool


class DelimitedFile(CaseFile):
    def __init__(self, lines: Lines, network: Network, roles: Roles, is_sheet: bool) -> None:
        """A sheet of a workbook comes with tabs, and with no empty cells at the end of a row."""
        self._lines, self._is_sheet, self._is_version_1 = lines, is_sheet, False
        header = _find_header(_head(lines()), "\t" if is_sheet else DELIMITERS, network, roles)
        self._header = header
        headings = [cell.strip() for cell in header.cells]
        while not headings[-1]:
            headings.pop()
        try:
            _check_separated(headings, network.variable_names)
            self.columns = CaseColumns(network, headings, roles)
            self.columns.check_as_header()
        except InputError as error:
            raise LineError(str(error), header.line) from None
        self._filled, self._last, places = self._scan()
        # pandas saves a case with no findings as empty cells. An id, or a sheet, would show it.
        self._takes_empty = roles.id is None and not is_sheet
        self.count = self._last if self._takes_empty else self._filled
        if header.has_title:
            self.notices += (f"the header is on line {header.line}; the text above is skipped",)
        if (empty := places - self.count) and not is_sheet:
            self.notices += (f"empty rows skipped: {empty:,}; for a case with no findings write ?",)
        read = self.columns.evidence | self.columns.truths
        sample = islice(self._body(), 0 if header.delimiter == "," else _ROWS_TO_DECIMAL_MARK)
        cells = {cell for _, row in sample for column, cell in enumerate(row) if column in read}
        self.reader = TableReader(self.columns, decimal_mark(cells, header.delimiter))

    def rows(self) -> Iterator[Row]:
        number, width = 0, len(self.columns.headings)
        for place, (_, cells) in enumerate(islice(self._body(), self._last), 1):
            is_filled = cells[0].strip() or "".join(cells).strip()
            if is_filled or self._takes_empty:
                number += 1
                if self._is_sheet or not is_filled:
                    cells += [""] * (width - len(cells))
                yield Row(number, cells, number if self._is_version_1 else place)

    def as_version_1(self) -> CaseFile:
        older = copy.copy(self)
        older._is_version_1, older._takes_empty, older.count = True, False, self._filled
        return older

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        _, delimiter, line, _ = self._header
        return split_rows(islice(self._lines(), line, None), delimiter, line + 1)

    def _scan(self) -> tuple[int, int, int]:
        """How many rows are filled, the place of the last of those, and how many there are."""
        filled = last = place = 0
        skipped, lag = set(self.columns.skipped), None
        for place, (line, cells) in enumerate(self._body(), 1):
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


def split_rows(
    lines: Iterable[str], delimiter: str, first: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts. As in pandas, a blank line is no row."""
    latest = ""
    reader = csv.reader(
        (latest := text for text in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = first
    try:
        for cells in reader:
            if len(cells) > 1 or latest.strip():
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise _unsplit(error, line) from None


def decimal_mark(cells: Iterable[str], delimiter: str) -> str:
    """The mark that the numbers show or, where they show none, that goes with the separator."""
    numbers = (
        re.fullmatch(r"[-+]?[\d.,]*([.,])\d+(?:[eE][-+]?\d+)?", cell.strip()) for cell in cells
    )
    marks = {n[1] for n in numbers if n and n[0].count(n[1]) == 1 and not is_ambiguous(n[0])}
    return "," if "," in marks or (not marks and delimiter == ";") else "."


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _LINES_TO_HEADER):
        head.append(line)
        if (size := size + len(line)) > limits.LINE_CHARACTERS:
            break
    return head


def _find_header(head: list[str], delimiters: str, network: Network, roles: Roles) -> _Header:
    """The row that names the most variables, of those that cannot be taken for a case.

    Such a row is fuller than all above it, or is the first to name any and names several in words.
    """
    names, labels = network.variable_names, roles.names()
    candidates = []
    for delimiter in delimiters:
        reader, fullest = csv.reader(head, delimiter=delimiter, skipinitialspace=True), 0
        has_named = False
        with suppress(csv.Error):
            for cells in reader:
                filled = [cell for cell in cells if cell.strip()]
                if len(filled) <= fullest and has_named:
                    continue
                known = {c for c in filled if names.find(c) is not None or fold(c) in labels}
                if len(filled) > fullest or sum(not c.strip().isdecimal() for c in known) > 1:
                    merit = len(known), -reader.line_num * bool(known), len(filled)
                    header = _Header(cells, delimiter, reader.line_num, fullest > 0)
                    candidates.append((merit, header))
                fullest, has_named = max(fullest, len(filled)), has_named or bool(known)
    if not candidates:
        list(split_rows(head, delimiters[0]))  # Says why, if the first row cannot be split.
        raise InputError("the file does not begin with a header of variables")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _check_separated(headings: list[str], names: Names) -> None:
    if len(headings) == 1 and names.find(headings[0]) is None:
        words = [word.strip('"') for word in headings[0].split()]
        if len(words) > 1 and any(names.find(word) is not None for word in words):
            raise InputError(
                "spaces seem to separate the columns; save the table with commas or tabs"
            )


def _unsplit(error: csv.Error, line: int) -> LineError:
    if "field limit" in str(error):
        limit = f"the limit of {csv.field_size_limit():,} characters"
        return LineError(f"a cell is longer than {limit}; shorten it, or close its quote", line)
    advice = 'close each quote at the end of its cell, and write one inside a cell as ""'
    return LineError(f"the row cannot be split ({error}); {advice}", line)
