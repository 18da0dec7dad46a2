"""What every kind of table provides, and the rule that finds a header under its title."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, Self

from abductor.model.errors import InputError
from abductor.model.intervals import is_ambiguous

type IsHeading = Callable[[str], bool]
"""Whether a cell is one of the headings that the table is expected to have."""
type NumberedRows = Iterator[tuple[int, list[Any]]]
"""The cells of each row, after the line on which it starts."""
type SheetChoice = str | Callable[[list[str]], int]
"""The name of a sheet, or what picks among the titles of several that hold data."""

UNCALCULATED = (
    "has a formula that was never calculated; open the workbook in Excel, let it calculate, "
    "and save it"
)
LINES_TO_HEADER = 100
_ROWS_TO_DECIMAL_MARK = 1000


class Shown(str):
    """The text of a workbook's cell, where that text alone could be misread."""

    __slots__ = ("fault", "number", "rounded")
    __hash__ = None  # type: ignore[assignment]  # No cache may take it for the same text, typed.

    number: float | None
    """What the cell holds."""
    rounded: float | None
    """The number that its format shows, if that is another."""
    fault: str
    """Why it has no value, as the end of a sentence about the cell."""

    def __new__(
        cls, text: str, number: float | None = None, rounded: float | None = None, fault: str = ""
    ) -> Self:
        cell = super().__new__(cls, text)
        cell.number, cell.rounded, cell.fault = number, rounded, fault
        return cell


class Header(NamedTuple):
    cells: list[str]
    line: int
    """On which it ends."""
    has_title: bool
    merit: tuple[int, ...]
    """The greater, the likelier it is the header."""

    @property
    def headings(self) -> list[str]:
        """Without outer spaces, and without the blanks after the last."""
        headings = [str(cell).strip() for cell in self.cells]
        while not headings[-1]:
            headings.pop()
        return headings

    @property
    def notices(self) -> tuple[str, ...]:
        notice = f"the header is on line {self.line}; the text above is skipped"
        return (notice,) if self.has_title else ()


class Table(ABC):
    """A column is given by its position among `headings`."""

    headings: list[str]
    line: int | None = None
    """On which the header ends, in a format that has lines."""
    notices: tuple[str, ...] = ()
    is_sheet = False
    """Whether its user sees a row of empty cells as a gap."""
    lost: Mapping[int, str] = {}
    """The columns that the file names but has no values for, each with the cause."""

    @abstractmethod
    def rows(self) -> NumberedRows:
        """Start a pass over the rows under the header, one pass at a time."""

    def decimal_mark(self, columns: Collection[int]) -> str:
        """Return the decimal mark of the numbers that these columns hold as text."""
        return "."


def headers_among(rows: Iterable[tuple[int, list[str]]], is_heading: IsHeading) -> Iterator[Header]:
    """Yield the rows that cannot be taken for an entry, each given with the line on which it ends.

    Such a row is fuller than all above it, or is the first with an expected heading and has several
    cells in words.
    """
    fullest, has_named = 0, False
    for line, cells in rows:
        filled = [str(cell) for cell in cells if cell.strip()]
        if len(filled) <= fullest and has_named:
            continue
        known = set(filter(is_heading, filled))
        names = {cell for cell in known if not cell.strip().isdecimal()}
        words = [cell for cell in filled if cell in names or not re.search(r"\d", cell)]
        if len(filled) > fullest or (names and len(words) > 1):
            merit = len(known), -line * bool(known), len(filled), -line
            yield Header(cells, line, fullest > 0, merit)
        fullest, has_named = max(fullest, len(filled)), has_named or bool(known)


def best_header(headers: Iterable[Header]) -> Header:
    """Return the first of those with the most expected headings."""
    if header := max(headers, key=lambda header: header.merit, default=None):
        return header
    raise InputError("the file does not begin with a header")


def mark_among(cells: Iterable[object], usual: str = ".") -> str:
    """Return the decimal mark that typed numbers show, or `usual` where they show none."""
    texts = {cell.strip() for cell in cells if type(cell) is str}
    pattern = r"[$€£¥]?\s*([-+]?[\d.,]*([.,])\d+(?:[eE][-+]?\d+)?)\s*[$€£¥]?"
    numbers = filter(None, (re.fullmatch(pattern, text) for text in texts))
    marks = {n[2] for n in numbers if n[1].count(n[2]) == 1 and not is_ambiguous(n[1])}
    if not marks:
        return usual
    return "," if "," in marks else "."


def sample(table: Table, columns: Collection[int]) -> Iterator[object]:
    """Yield the cells of these columns in the first rows, which show how numbers are written."""
    for _, cells in islice(table.rows(), _ROWS_TO_DECIMAL_MARK):
        yield from (cell for column, cell in enumerate(cells) if column in columns)
