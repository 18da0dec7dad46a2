"""One pass over the XML of a workbook's sheet.

openpyxl's read-only sheets tell neither what is merged or hidden, nor a formula together with its
value. So this module, and no other, drives the parser behind them.
"""

import datetime
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHEET_MAIN_NS

from abductor.formats.tables.number_formats import shown_number
from abductor.formats.tables.table import UNCALCULATED, Shown

_MAIN = f"{{{SHEET_MAIN_NS}}}"
_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14


class Area(NamedTuple):
    columns: range
    """From 0."""
    lines: range


class SheetRow(NamedTuple):
    line: int
    cells: list[str]
    formulas: dict[int, str]
    """By column."""

    def uncalculated(self) -> list[str]:
        """Return the cells, with no trust in the values that are saved for formulas."""
        cells = self.cells.copy()
        for column, formula in self.formulas.items():
            cells[column] = Shown(formula, fault=UNCALCULATED)
        return cells


class SheetXml:
    """What is merged, hidden and calculated is known once `rows` has been read to its end."""

    def __init__(self, sheet: Any) -> None:
        self._sheet, book = sheet, sheet.parent
        self._parser = WorkSheetParser(
            None,
            sheet._shared_strings,
            True,
            book.epoch,
            book._date_formats,
            book._timedelta_formats,
        )
        self._formats: dict[int, str] = {}
        """The number format of each style."""
        self._arrays: dict[int, tuple[range, str]] = {}
        """The lines and the text of each column's latest array formula."""
        self.merged: list[Area] = []
        self.hidden_columns: list[range] = []
        self.hidden_row_count = 0
        self.is_calculated = True

    def rows(self) -> Iterator[SheetRow]:
        with self._sheet._get_source() as source:
            for _, element in iterparse(source):
                if (tag := element.tag.removeprefix(_MAIN)) == "row":
                    yield self._row(element)
                    element.clear()
                elif tag == "mergeCell":
                    self.merged.append(_area(element))
                elif tag == "col" and _is_set(element, "hidden"):
                    first, last = int(element.attrib["min"]), int(element.attrib["max"])
                    self.hidden_columns.append(range(first - 1, last))
                elif tag == "sheetCalcPr" and _is_set(element, "fullCalcOnLoad"):
                    self.is_calculated = False

    def _row(self, element: Element) -> SheetRow:
        line, parsed = self._parser.parse_row(element)
        self._parser.row_dimensions.clear()
        texts, formulas = {}, {}
        for cell, source in zip(parsed, element, strict=True):
            column = cell["column"] - 1
            if (formula := self._formula(source, line, column)) is not None:
                formulas[column] = formula
            if cell["value"] is not None:
                texts[column] = self._text(cell)
            elif formula is not None:  # Only one that gives text may give nothing.
                is_blank = cell["data_type"] != "n"
                texts[column] = "" if is_blank else Shown(formula, fault=UNCALCULATED)
        width = max(texts, default=-1) + 1
        if line > _MOST_ROWS or width > _MOST_COLUMNS:
            raise ValueError(f"row {line} reaches past the edge of a sheet")
        self.hidden_row_count += bool(texts) and _is_set(element, "hidden")
        return SheetRow(line, [texts.get(column, "") for column in range(width)], formulas)

    def _formula(self, cell: Element, line: int, column: int) -> str | None:
        """Of the cells that an array formula fills, only the first holds it."""
        if (formula := cell.find(f"{_MAIN}f")) is None:
            lines, text = self._arrays.get(column, (range(0), ""))
            return text if line in lines else None
        text = f"={formula.text or '...'}"
        if formula.get("t") == "array":
            area = _area(formula)
            self._arrays |= dict.fromkeys(area.columns, (area.lines, text))
        return text

    def _text(self, cell: dict[str, Any]) -> str:
        value = cell["value"]
        if isinstance(value, str):
            return str(unescape(value))
        if isinstance(value, bool):
            return str(value)
        if isinstance(value, int | float):
            if (style := cell["style_id"]) not in self._formats:
                self._formats[style] = ReadOnlyCell(self._sheet, **cell).number_format
            return shown_number(value, self._formats[style])
        if isinstance(value, datetime.datetime) and value.time() == datetime.time():
            value = value.date()
        advice = "format the cell as text, and type it again"
        return Shown(str(value), fault=f"holds the date or time {value}; {advice}")


def is_calculated(workbook_xml: Element) -> bool:
    """Whether formulas have their values. A program that cannot calculate asks Excel to."""
    settings = workbook_xml.iterfind(f"{_MAIN}calcPr")
    return not any(_is_set(element, "fullCalcOnLoad") for element in settings)


def _is_set(element: Element, flag: str) -> bool:
    return element.get(flag) in ("1", "true")


def _area(element: Element) -> Area:
    left, top, right, bottom = range_boundaries(element.attrib["ref"])
    return Area(range(left - 1, right), range(top, min(bottom, _MOST_ROWS) + 1))
