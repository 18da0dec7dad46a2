"""Opening a file of cases: a table in any format, or JSON Lines.

A fault of the whole file is raised before any row is handed out.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, cast

from abductor.formats.cases.columns import Headings, Roles
from abductor.formats.cases.json_lines import JsonLinesFile
from abductor.formats.cases.source import CaseFile
from abductor.formats.cases.table_files import ParquetCases, TextCases
from abductor.formats.tables.source import Source
from abductor.formats.text import STANDARD_INPUT, FilePath, naming
from abductor.model.errors import InputError
from abductor.model.names import fold
from abductor.model.network import Network

if TYPE_CHECKING:
    from abductor.formats.tables.parquet import ParquetTable

_JSON_LINE = re.compile(r'\s*\{\s*"\w[^"]*"\s*:.*\}\s*')


@contextmanager
def open_cases(
    path: FilePath,
    network: Network,
    id_column: str | None = None,
    keep: Headings = (),
    encoding: str | None = None,
    *,
    truth: Headings = (),
    ignore: Headings = (),
    sheet: str | None = None,
) -> Iterator[CaseFile]:
    """Yield the cases of a file, or of a folder of Parquet files."""
    roles = Roles.of(id_column, keep, truth, ignore)
    with ExitStack() as stack:
        with naming(path):
            source = Source(path, stack, encoding)
            cases = _cases(source, network, roles, sheet)
            cases.digest = source.digest()
            if path == STANDARD_INPUT or not (Path(path).is_file() or Path(path).is_dir()):
                cases.piped_line = source.head.partition(b"\n")[0]
        yield cases


def _cases(source: Source, network: Network, roles: Roles, sheet: str | None) -> CaseFile:
    if sheet is not None and not source.is_workbook:
        raise InputError("this is no Excel workbook, so it has no sheets; drop --sheet")
    if source.is_text and _is_json_lines(source.first_lines()):
        return JsonLinesFile(source.lines, network, roles)
    labels = roles.names()

    def is_heading(cell: str) -> bool:
        return network.variable_names.find(cell) is not None or fold(cell) in labels

    table = source.table(is_heading, _ask_for_sheet if sheet is None else str(sheet))
    if source.is_text or source.is_workbook:
        return TextCases(table, network, roles)
    return ParquetCases(cast("ParquetTable", table), network, roles)


def _is_json_lines(first_lines: list[str]) -> bool:
    start = first_lines[0].lstrip()
    if start.startswith("[") and start[1:].lstrip()[:1] in ("{", ""):
        raise InputError("this is one JSON array; write one object a line, as `jq -c .[]` does")
    return start.startswith("{") or any(map(_JSON_LINE.fullmatch, first_lines))


def _ask_for_sheet(titles: list[str]) -> NoReturn:
    raise InputError(f"several sheets hold data; choose one with --sheet: {', '.join(titles)}")
