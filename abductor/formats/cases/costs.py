"""A table of what it costs to observe each variable."""

import re
from collections import Counter
from contextlib import ExitStack
from typing import Any

from abductor.formats import limits
from abductor.formats.tables.source import Source
from abductor.formats.tables.table import Shown, Table
from abductor.formats.text import (
    FilePath,
    LineError,
    check_decoded,
    check_size,
    excerpt,
    naming,
)
from abductor.model.errors import InputError
from abductor.model.intervals import is_ambiguous, read_number, thousands_advice
from abductor.model.names import Names, fold
from abductor.model.network import Network

_Row = tuple[int | None, dict[int, str]]
"""Its line, and its filled cells by column."""

_CURRENCY = "[$€£¥]"
_OTHER_HEADINGS = ("variable", "test", "observation", "node", "name", "price")
_FORM = "a table of two columns, variable and cost, under a header"


def read_costs(path: FilePath, network: Network, encoding: str | None = None) -> dict[int, float]:
    """Return the cost of each variable that the file lists."""
    names = network.variable_names

    def is_heading(cell: str) -> bool:
        # A table without a header starts at its first variable.
        return _heads_costs(cell) or fold(cell) in _OTHER_HEADINGS or names.find(cell) is not None

    with naming(path), ExitStack() as stack:
        source = Source(path, stack, encoding, limits.QUERY_FILE_BYTES)
        table = source.table(is_heading, _sheet_of_costs)
        header, rows = _rows(table, names)
        name_column, cost_column = _columns(header, rows, names)
        mark = table.decimal_mark([cost_column])
        texts = [row.get(cost_column, "") for _, row in rows]
        if len({sign for text in texts for sign in re.findall(_CURRENCY, text)}) > 1:
            raise InputError("the costs are in several currencies; give them all in one")
        costs: dict[int, float] = {}
        for (line, row), text in zip(rows, texts, strict=True):
            try:
                if not (name := str(row.get(name_column, "")).strip()):
                    raise InputError(f"the row names no variable; the file must be {_FORM}")
                variable, cost = names.index(check_decoded(name)), _cost(name, text, mark)
                if costs.setdefault(variable, cost) != cost:
                    raise InputError(f"{name} has two costs; keep one")
            except InputError as error:
                raise LineError(str(error), line) from None
    return costs


def _sheet_of_costs(titles: list[str]) -> int:
    named = [position for position, title in enumerate(titles) if "cost" in fold(title)]
    if len(named) != 1:
        advice = "put `cost` in the name of just one"
        raise InputError(f"several sheets hold data ({', '.join(titles)}); {advice}")
    return named[0]


def _rows(table: Table, names: Names) -> tuple[dict[int, str], list[_Row]]:
    """Return the headings and the entries. What was taken for a header may be the first entry."""
    header = _filled(table.headings)
    rows: list[_Row] = []
    size = 0
    for line, cells in table.rows():
        if row := _filled(cells):
            rows.append((line, row))
        size += len(cells) + sum(map(len, row.values()))
        check_size(size, limits.QUERY_FILE_BYTES, "unpacks to more than")
    is_entry = any(names.find(c) is not None or re.match(r"\W*\d", c) for c in header.values())
    if is_entry and len(header) > 1 and not any(map(_heads_costs, header.values())):
        return {}, [(table.line, header), *rows]
    return header if len(header) > 1 else {}, rows


def _filled(cells: list[Any]) -> dict[int, str]:
    texts = (cell if isinstance(cell, str) else _text(cell) for cell in cells)
    return {column: text for column, text in enumerate(texts) if text.strip()}


def _text(value: object) -> str:
    """Return a value of Parquet as a cell."""
    if isinstance(value, float):
        return Shown(str(value), value)
    return "" if value is None else str(value)


def _columns(header: dict[int, str], rows: list[_Row], names: Names) -> tuple[int, int]:
    """Return the column of the variables and that of the costs."""
    columns = sorted(header or {column for _, row in rows[:1] for column in row})
    if len(columns) < 2 or not rows:
        raise InputError(f"the file lists no cost; it must be {_FORM}")
    found = Counter(
        column for _, row in rows for column in row if names.find(str(row[column])) is not None
    )
    costs = [column for column, heading in header.items() if _heads_costs(heading)]
    name = max(columns, key=lambda column: (column not in costs, found[column]))
    costs = costs or [column for column in columns if column != name]
    if len(costs) > 1:
        raise InputError("several columns could hold the costs; head just one of them `cost`")
    for line, row in rows:
        if max(row) > columns[-1]:
            raise LineError(f"the row has {max(row) + 1} cells; the file must be {_FORM}", line)
    return name, costs[0]


def _heads_costs(heading: str) -> bool:
    return bool(re.match(r"(?i)\s*costs?\b", heading))


def _cost(name: str, cell: str, mark: str) -> float:
    if isinstance(cell, Shown) and cell.fault:
        raise InputError(f"the cost of {name} {cell.fault}")
    text = re.sub(f"^{_CURRENCY}|{_CURRENCY}$", "", cell.strip()).strip()
    if not text:
        raise InputError(f"{name} has no cost; give one, or drop the row")
    cost = cell.number if isinstance(cell, Shown) else read_number(text, mark)
    if cost is None and is_ambiguous(text):
        raise InputError(f"the cost {text} {thousands_advice(mark)}")
    if cost is None or cost < 0:
        raise InputError(f"the cost of {name} must be a number from 0 up, not {excerpt(text)}")
    return float(cost)
