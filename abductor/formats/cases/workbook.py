"""Excel workbooks. A sheet is written out once as text, for parsing one is slow."""

import csv
import datetime
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from abductor.formats import limits
from abductor.formats.text import check_size
from abductor.model.errors import InputError
from abductor.model.names import Names

_UNPACKED = "unpacks to more than"


def write_sheet(workbook: IO[bytes], name: str | None, variables: Names, text: IO[str]) -> str:
    """Write the sheet of that name, or else the only one with data, with tabs. Returns its name."""
    from openpyxl import load_workbook

    try:
        parts = zipfile.ZipFile(workbook).infolist()  # zipfile holds each part to its stated size.
        if not any(part.filename == "[Content_Types].xml" for part in parts):
            raise InputError("the file is a zip archive, and no Excel workbook; unpack it")
        check_size(sum(part.file_size for part in parts), limits.FILE_BYTES, _UNPACKED)
        with warnings.catch_warnings(action="ignore"):  # About styles and other things not read.
            sheet = _chosen(load_workbook(workbook, read_only=True).worksheets, name, variables)

            def results() -> Iterator[Any]:
                saved = load_workbook(workbook, read_only=True, data_only=True)
                yield from _rows(saved[sheet.title])

            writer, size = csv.writer(text, delimiter="\t", lineterminator="\n"), 0
            for cells in _texts(_rows(sheet), results()):
                size += writer.writerow(cells or [""])
                check_size(size, limits.FILE_BYTES, _UNPACKED)
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl raises whatever a damaged part leads to.
        raise InputError(
            f"cannot be read as an Excel workbook ({error}); save the sheet as CSV or .xlsx"
        ) from None
    return str(sheet.title)


def _chosen(sheets: list[Any], name: str | None, variables: Names) -> Any:
    if name is not None:
        return sheets[Names((s.title for s in sheets), "the workbook", "sheet").index(str(name))]
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    filled = [sheet for sheet in sheets if len(sheets) == 1 or _holds_data(sheet, variables)]
    if len(filled) > 1:
        titles = ", ".join(sheet.title for sheet in filled)
        raise InputError(f"several sheets hold data; choose one with --sheet: {titles}")
    return (filled or sheets)[0]


def _holds_data(sheet: Any, variables: Names) -> bool:
    """Unlike a sheet of notes, it has a row of several cells, a number or a variable."""
    for row in _rows(sheet):
        values = [cell.value for cell in row if _text(cell.value).strip()]
        if len(values) > 1 or any(
            not isinstance(v, str) or variables.find(v) is not None for v in values
        ):
            return True
    return False


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some writers state a wrong size.
    yield from sheet.iter_rows()


def _texts(rows: Iterator[Any], results: Iterator[Any]) -> Iterator[list[str]]:
    """`results` has the saved values of formulas. One without stays as typed: it is no blank."""
    behind = 0
    for row in rows:
        values = [cell.value for cell in row]
        behind += 1
        if formulas := [column for column, cell in enumerate(row) if cell.data_type == "f"]:
            saved, behind = next(islice(results, behind - 1, None)), 0
            for column in formulas:
                if saved[column].value is not None or saved[column].data_type != "n":
                    values[column] = saved[column].value
        while values and values[-1] is None:
            values.pop()
        yield [_text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)
