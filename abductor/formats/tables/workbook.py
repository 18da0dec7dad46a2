"""Excel workbooks. A sheet's rows are set aside in a file once, for parsing them is slow."""

import pickle
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import batched, chain, islice
from typing import IO, Any
from xml.etree.ElementTree import fromstring

from openpyxl.reader.excel import ExcelReader, _find_workbook_part

from abductor.formats.tables.sheet_xml import Area, SheetRow, SheetXml, is_calculated
from abductor.formats.tables.table import (
    LINES_TO_HEADER,
    IsHeading,
    NumberedRows,
    SheetChoice,
    Table,
    best_header,
    headers_among,
    mark_among,
    sample,
)
from abductor.formats.text import check_size, listed
from abductor.model.errors import InputError
from abductor.model.intervals import read_number
from abductor.model.names import Names

_UNPACKED = "unpacks to more than"
_ROWS_AT_ONCE = 256
_BYTES_OF_MERGED_CELL = 16
"""About what it would take if the file spelled it out."""


class SheetTable(Table):
    """Every row is at least as wide as the header, and blank ones are not left out."""

    is_sheet = True

    def __init__(
        self,
        file: IO[bytes],
        spool: IO[bytes],
        is_heading: IsHeading,
        choice: SheetChoice,
        limit: int,
    ) -> None:
        """`spool` is an empty private file, and `limit` is of the bytes that `file` unpacks to."""
        self._spool = spool
        try:
            with warnings.catch_warnings(
                action="ignore"
            ):  # About styles and other things not read.
                book, is_book_calculated = _load(file, limit)
                sheet = _chosen(book.worksheets, choice, is_heading)
                xml = SheetXml(sheet)
                self._batch_count = _set_aside(xml.rows(), spool, limit)
        except InputError, MemoryError:
            raise
        except Exception as error:  # openpyxl raises whatever a damaged part leads to.
            raise InputError(
                f"cannot be read as an Excel workbook ({error}); save the sheet as CSV or .xlsx"
            ) from None
        self.title = str(sheet.title)
        self._is_calculated = is_book_calculated and xml.is_calculated
        merged_cells = sum(len(area.lines) * len(area.columns) for area in xml.merged)
        check_size(merged_cells * _BYTES_OF_MERGED_CELL, limit, "has merged cells that fill")
        self._merged = xml.merged
        head = islice(self._merged_rows(), LINES_TO_HEADER)
        header = best_header(headers_among((row[:2] for row in head), is_heading))
        self._header_line = header.line
        self.headings, self.line = header.headings, header.line
        self.notices = header.notices + _hidden_notices(xml, self.headings)

    def rows(self) -> NumberedRows:
        width, header_line = len(self.headings), self._header_line
        headed = {column for column, heading in enumerate(self.headings) if heading}
        for line, cells, areas in islice(self._merged_rows(), header_line, None):
            cells += [""] * (width - len(cells))
            continued = set[int]()
            for area, value in areas:
                for column in area.columns:
                    if column in headed:
                        cells[column] = value if area.lines.start > header_line else ""
                if area.lines.start < line:
                    continued.update(area.columns)
            # A row that is all merged with the one above is seen as part of it.
            yield line, [""] * width if headed <= continued else cells

    def decimal_mark(self, columns: Collection[int]) -> str:
        return mark_among(sample(self, columns))

    def _merged_rows(self) -> Iterator[tuple[int, list[str], list[tuple[Area, str]]]]:
        """Yield each line, its cells, and the merged areas that cross it with their values.

        An area's value stands in its first column on each of its lines, and nothing in the others.
        """
        starting = defaultdict(list)
        for area in self._merged:
            starting[area.lines.start].append(area)
        areas: list[tuple[Area, str]] = []
        for line, cells in enumerate(self._all_cells(), 1):
            areas = [(area, value) for area, value in areas if line in area.lines]
            for area in starting.get(line, ()):
                first = area.columns.start
                areas.append((area, cells[first] if first < len(cells) else ""))
            for area, value in areas:
                cells += [""] * (area.columns.stop - len(cells))
                blanks = [""] * (len(area.columns) - 1)
                cells[area.columns.start : area.columns.stop] = [value, *blanks]
            yield line, cells, areas

    def _all_cells(self) -> Iterator[list[str]]:
        """Yield the cells of each line, also of those that the file leaves out."""
        self._spool.seek(0)
        line = 0
        for row in chain.from_iterable(pickle.load(self._spool) for _ in range(self._batch_count)):
            for _ in range(line + 1, row.line):
                yield []
            yield row.cells if self._is_calculated else row.uncalculated()
            line = row.line
        end = max((area.lines.stop for area in self._merged), default=0)
        yield from ([] for _ in range(line + 1, end))


def _load(file: IO[bytes], limit: int) -> tuple[Any, bool]:
    """Return the workbook, and whether its formulas were calculated."""
    archive = zipfile.ZipFile(file)  # It holds each part to its stated size.
    names = archive.namelist()
    if "[Content_Types].xml" not in names:
        raise InputError("the file is a zip archive, and no Excel workbook; unpack it")
    check_size(sum(part.file_size for part in archive.infolist()), limit, _UNPACKED)
    advice = "save it in Excel as an ordinary Excel Workbook (.xlsx), or as CSV"
    if "xl/workbook.bin" in names:
        raise InputError(f"the file is a binary workbook (.xlsb), which is not read; {advice}")
    reader = ExcelReader(file, read_only=True, keep_links=False)
    reader.read_manifest()
    root = fromstring(archive.read(_find_workbook_part(reader.package).PartName[1:]))
    if root.tag.startswith("{http://purl.oclc.org/ooxml/"):
        raise InputError(f"the workbook is Strict Open XML, which is not read; {advice}")
    reader.read()
    return reader.wb, is_calculated(root)


def _set_aside(rows: Iterator[SheetRow], spool: IO[bytes], limit: int) -> int:
    """Write the rows in batches, and return how many. A text that many cells share counts often."""
    size = count = 0
    for batch in batched(rows, _ROWS_AT_ONCE, strict=False):
        size += sum(len(row.cells) + sum(map(len, row.cells)) for row in batch)
        check_size(size, limit, _UNPACKED)
        pickle.dump(batch, spool)
        count += 1
    return count


def _chosen(sheets: list[Any], choice: SheetChoice, is_heading: IsHeading) -> Any:
    if isinstance(choice, str):
        return sheets[Names((s.title for s in sheets), "the workbook", "sheet").index(choice)]
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    filled = [sheet for sheet in sheets if len(sheets) == 1 or _holds_data(sheet, is_heading)]
    if len(filled) > 1:
        return filled[choice([sheet.title for sheet in filled])]
    return (filled or sheets)[0]


def _holds_data(sheet: Any, is_heading: IsHeading) -> bool:
    """Unlike a sheet of notes, it has a row of several cells, a number or an expected heading."""
    for row in SheetXml(sheet).rows():
        cells = [str(cell) for cell in row.cells if cell.strip()]
        if len(cells) > 1 or any(read_number(c) is not None or is_heading(c) for c in cells):
            return True
    return False


def _hidden_notices(xml: SheetXml, headings: list[str]) -> tuple[str, ...]:
    """What is hidden is read, as Excel would save it in CSV."""
    hidden = [h for span in xml.hidden_columns for h in headings[span.start : span.stop] if h]
    notices = [f"hidden columns are read too: {listed(hidden)}"] if hidden else []
    if xml.hidden_row_count:
        notices.append(f"hidden or filtered rows are read too: {xml.hidden_row_count:,}")
    return tuple(notices)
