"""JSON Lines: a case on each line, with a key for each variable."""

import json
import math
import sys
from collections.abc import Iterator

from abductor.formats.cases.columns import CaseColumns, Roles
from abductor.formats.cases.queries import finding_in
from abductor.formats.cases.rows import Case, Row, true_states
from abductor.formats.cases.source import CaseFile
from abductor.formats.documents import Entries, Null, parse_json
from abductor.formats.tables.delimited import Lines
from abductor.formats.text import check_decoded, is_decoded
from abductor.model.errors import InputError
from abductor.model.evidence import Finding
from abductor.model.network import Network


class JsonLinesFile(CaseFile):
    """The first object's keys are checked as a header is; a later fault fails only its row."""

    def __init__(self, lines: Lines, network: Network, roles: Roles) -> None:
        self._lines = lines
        keys: dict[str, object] = {}
        first: int | None = None
        for row in self.rows():
            self.count = row.number
            try:
                value = json.loads(row.content, parse_int=str)
            except ValueError, RecursionError:
                continue
            if isinstance(value, dict):
                keys |= dict.fromkeys(value)
                first = len(keys) if first is None else first
        if first is None:
            raise InputError(
                'no line holds a whole object, such as {"BP": "LOW"}; write one a line'
            )
        self.columns = CaseColumns(network, list(keys), roles)
        self.columns.check_known(column for column in self.columns.others if column < first)
        self.reader = _JsonReader(self.columns)

    def rows(self) -> Iterator[Row]:
        lines = (line for line in self._lines() if line.strip())
        return (Row(number, line, number) for number, line in enumerate(lines, 1))


class _JsonReader:
    def __init__(self, columns: CaseColumns) -> None:
        self._columns = columns
        self._positions = {key: column for column, key in enumerate(columns.headings)}
        self._others = set(columns.others)

    def read(self, row: Row) -> Case:
        columns, subjects = self._columns, self._columns.subjects
        name, kept = str(row.place), [None] * len(columns.kept)
        try:
            document = parse_json(row.content)
            if not isinstance(document, Entries):
                raise InputError('each line must hold one object, such as {"BP": "LOW"}')
            entries = [(self._positions[key], value) for key, value, _ in document]
            if columns.kept:
                values = json.loads(
                    row.content, parse_constant=str, parse_float=_finite, parse_int=_whole
                )
                by_subject = {
                    subjects[self._positions[key]]: value for key, value in values.items()
                }
                kept = [
                    values.get(columns.headings[column], by_subject.get(subjects[column]))
                    for column in columns.kept
                ]
            if columns.id is not None:
                ids = [value for c, value in entries if subjects[c] == subjects[columns.id]]
                if not ids:
                    raise InputError(f"the line has no key {columns.roles.id!r}")
                name = "" if isinstance(ids[-1], Null) else str(ids[-1])
            if not is_decoded(row.content):
                check_decoded(json.dumps([name, *kept], ensure_ascii=False))
            if self._others:
                columns.check_known(column for column, _ in entries if column in self._others)

            def findings(variables: dict[int, int]) -> list[Finding]:
                read = ((variables[c], value) for c, value in entries if c in variables)
                return [f for v, value in read if (f := finding_in(columns.network, v, value))]

            truth = true_states(columns.network, findings(columns.truths))
            return Case(name, kept, findings(columns.evidence), truth)
        except InputError as error:
            return Case(name, kept, error.with_traceback(None))


def _finite(text: str) -> float | str:
    return number if math.isfinite(number := float(text)) else text


def _whole(text: str) -> int | str:
    return int(text) if len(text) < sys.int_info.str_digits_check_threshold else text
