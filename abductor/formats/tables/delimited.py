"""Tables as text: finding the separator, and cutting the rows."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from abductor.formats import limits
from abductor.formats.tables.table import (
    LINES_TO_HEADER,
    Header,
    IsHeading,
    NumberedRows,
    Table,
    best_header,
    headers_among,
    mark_among,
    sample,
)
from abductor.formats.text import LineError

type Lines = Callable[[], Iterator[str]]
"""Each call starts a pass over the lines of a file."""

_DELIMITERS = ",\t;|"


class DelimitedTable(Table):
    def __init__(self, lines: Lines, is_heading: IsHeading) -> None:
        self._lines = lines
        head = _head(lines())
        found = {mark: _headers(head, mark, is_heading) for mark in _DELIMITERS}
        if not any(found.values()):
            list(_split_rows(head, ","))  # Says why, if the first row cannot be split.
        self._header = header = best_header(each for some in found.values() for each in some)
        self._delimiter = next(mark for mark, headers in found.items() if header in headers)
        self.headings, self.line, self.notices = header.headings, header.line, header.notices
        if len(self.headings) == 1 and not is_heading(self.headings[0]):
            words = [word.strip('"') for word in self.headings[0].split()]
            if len(words) > 1 and any(map(is_heading, words)):
                advice = "save the table with commas or tabs or, if it is Netica's, name it .cas"
                raise LineError(f"spaces seem to separate the columns; {advice}", header.line)

    def rows(self) -> NumberedRows:
        line = self._header.line
        return _split_rows(islice(self._lines(), line, None), self._delimiter, line + 1)

    def decimal_mark(self, columns: Collection[int]) -> str:
        if self._delimiter == ",":
            return "."
        return mark_among(sample(self, columns), "," if self._delimiter == ";" else ".")


def _split_rows(lines: Iterable[str], delimiter: str, first: int = 1) -> NumberedRows:
    """As in pandas, a blank line is no row."""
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


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, LINES_TO_HEADER):
        head.append(line)
        if (size := size + len(line)) > limits.LINE_CHARACTERS:
            break
    return head


def _headers(head: list[str], delimiter: str, is_heading: IsHeading) -> list[Header]:
    """Return the rows that could be the header, as far as this separator splits the lines."""
    reader, rows = csv.reader(head, delimiter=delimiter, skipinitialspace=True), []
    with suppress(csv.Error):
        for cells in reader:
            rows.append((reader.line_num, cells))
    return list(headers_among(rows, is_heading))


def _unsplit(error: csv.Error, line: int) -> LineError:
    if "field limit" in str(error):
        limit = f"the limit of {csv.field_size_limit():,} characters"
        return LineError(f"a cell is longer than {limit}; shorten it, or close its quote", line)
    advice = 'close each quote at the end of its cell, and write one inside a cell as ""'
    return LineError(f"the row cannot be split ({error}); {advice}", line)
