"""The records of a batch as JSON Lines and as CSV: writing them, and finding them in a file.

A finished shard ends in a seal that says whose shard it is, so it can travel without its journal.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from json.encoder import encode_basestring_ascii
from pathlib import Path
from typing import ClassVar

from abductor.batch.journal import Tear
from abductor.batch.records import Outcome
from abductor.batch.truth import Score
from abductor.engine.solver import Answer, Solver
from abductor.formats.answers.escapes import csv_cell, csv_line, inert
from abductor.formats.answers.writer import AnswerWriter
from abductor.formats.cases.rows import Case
from abductor.formats.text import FilePath
from abductor.model.columns import Columns, distinct
from abductor.model.printable import printable
from abductor.model.result import Result

EXTENSIONS = {"json": (".jsonl", ".ndjson", ".json"), "csv": (".csv",), "parquet": (".parquet",)}

_QUOTED = re.compile(rb'"[^"]*"')
_CELL = rb'(?:"[^"]*"|[^,"\n])*'
_WORD = re.compile(rb"[A-Za-z_]+|\D")
_OWN_WORDS = (
    '{}[]":,. #-+\n e id error rank assignment log_joint probability faults '
    "fault_probability bayes_factor likelihood load solve time memory interrupt true false null"
)


def format_of(path: FilePath) -> str | None:
    """The format that the extension of `path` stands for."""
    extension = Path(path).suffix.lower()
    return next((name for name, own in EXTENSIONS.items() if extension in own), None)


@dataclass(frozen=True)
class Layout:
    """A record is a row's labels and the body of its answer, which equal cases share."""

    solver: Solver
    keep: Sequence[str]
    truth_fields: tuple[str, ...] = ()
    """The leading fields of a `Score` that a row shows. Version 2 has only the first."""
    load_seconds: float = 0.0
    has_complete: bool = True
    """Tables of version 1 lack that column."""

    def __getstate__(self) -> dict[str, object]:
        """A worker builds its own caches."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def columns(self) -> Columns:
        solver, settings = self.solver, self.solver.settings
        explained = solver.explain.given(solver.network, solver.evidence).explain
        asked = solver.explain.normal is not None, settings.filter.minimal, settings.posteriors
        return Columns(solver.network, explained, *asked, self.has_complete)

    @property
    def leading_headings(self) -> list[str]:
        """Of a table's columns before the `columns`."""
        own = [*self.truth_fields, "error", "log_evidence"]
        return ["id", *self._kept_names(["id", *own, *self.columns.figures]), *own]

    @property
    def header(self) -> bytes:
        return b""

    def body(self, answer: Answer) -> Iterable[str]:
        raise NotImplementedError

    def record(self, case: Case, score: Score, body: Iterable[str]) -> Iterable[str]:
        raise NotImplementedError

    def may_begin(self, tear: Tear, case: Case, seal: str) -> bool:
        """Whether the record of `case` may begin so: in our shape, and with no word but ours."""
        texts = [self.solver.settings.method, seal, case.id, *map(as_text, case.kept), *self.keep]
        texts += [name for v in self.solver.network.variables for name in (v.name, *v.states)]
        texts += [_OWN_WORDS, "(kept) shard checksum =", *AnswerWriter.JSON_FIELDS]
        texts += self.truth_fields
        spelled = " ".join(f"{t} {json.dumps(t)} {inert(t)} {inert(printable(t))}" for t in texts)
        known = set(_WORD.findall(f"{spelled} '".encode(errors="backslashreplace")))
        *words, last = _WORD.findall(tear.text) or [b""]
        is_ours = known.issuperset(words) and any(word.startswith(last) for word in known)
        return (is_ours or tear.outcome == "failed") and self._is_unfinished(tear, bool(seal))

    def _is_unfinished(self, tear: Tear, is_sealed: bool) -> bool:
        return True

    def _kept_names(self, own: Sequence[str]) -> list[str]:
        return distinct(own, self.keep, "kept")[len(own) :]

    @cached_property
    def _writer(self) -> AnswerWriter:
        return AnswerWriter(self.solver.network)


class JsonLines(Layout):
    """An object a line. A shard's seal is one more field of its last object."""

    _SEAL: ClassVar = b', "shard": {"version": '

    def body(self, answer: Answer) -> Iterable[str]:
        if not isinstance(answer, Result):
            return [f'"error": {json.dumps(str(answer))}}}\n']
        pieces = self._writer.json(answer, self.load_seconds)
        return chain([next(pieces)[1:]], pieces)

    def record(self, case: Case, score: Score, body: Iterable[str]) -> Iterable[str]:
        labels = f'{{"id": {encode_basestring_ascii(case.id)}, '
        for column, value in enumerate(case.kept):
            labels += f"{self._keys[column]}: {json.dumps(value)}, "
        for name, figure in zip(self.truth_fields, score, strict=False):
            labels += f'"{name}": {json.dumps(figure)}, '
        return chain([labels], body)

    @cached_property
    def _keys(self) -> list[str]:
        own = ["id", "error", "shard", *self.truth_fields, *AnswerWriter.JSON_FIELDS]
        return list(map(json.dumps, self._kept_names(own)))

    def _is_unfinished(self, tear: Tear, is_sealed: bool) -> bool:
        try:
            json.loads(tear.text)
        except ValueError:
            return b"\n" not in tear.text
        return False

    @staticmethod
    def seal(last: bytes, seal: str) -> bytes:
        return last[:-2] + f', "shard": {seal}}}\n'.encode()

    @classmethod
    def unseal(cls, end: bytes) -> tuple[bytes, str] | None:
        """The last bytes of a shard as they were before its seal, and the seal."""
        start = end.rfind(cls._SEAL)
        if start < 0 or not end.endswith(b"}}\n"):
            return None
        return end[:start] + b"}\n", end[end.index(b"{", start) : -2].decode(errors="replace")

    @classmethod
    def split(cls, lines: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
        """The header and the records of a file."""
        return b"", lines

    @staticmethod
    def outcome(header: bytes, record: bytes) -> Outcome:
        row = json.loads(record)
        return "failed" if "error" in row else "proved" if row["complete"] else "unproved"


class Csv(Layout):
    """A line for each explanation, and one for a row that failed. A seal is a closing line."""

    _SEAL: ClassVar = b'"# shard '

    @cached_property
    def header(self) -> bytes:
        text = AnswerWriter.csv_header(self.columns, self.leading_headings)
        return text.encode(errors="backslashreplace")

    def body(self, answer: Answer) -> Iterable[str]:
        if not isinstance(answer, Result):
            return [csv_line([str(answer), None, *[None for _ in self.columns.headings()]])]
        lead = f",{'' if answer.log_evidence is None else answer.log_evidence},"
        return map(lead.__add__, self._writer.csv_rows(answer, self.columns))

    def record(self, case: Case, score: Score, body: Iterable[str]) -> Iterable[str]:
        cells = [case.id, *map(as_text, [*case.kept, *score[: len(self.truth_fields)]])]
        return map(",".join([*map(csv_cell, cells), ""]).__add__, body)

    def _kept_names(self, own: Sequence[str]) -> list[str]:
        return distinct(own, [inert(printable(name)) for name in self.keep], "kept")[len(own) :]

    def _is_unfinished(self, tear: Tear, is_sealed: bool) -> bool:
        """Whole lines have all their cells, and the bytes that are missing have a place after."""
        headings, plain = cells_of(self.header), _QUOTED.sub(b"", tear.text).partition(b'"')[0]
        *whole, rest = [line.split(b",") for line in plain.split(b"\n")]
        if any(len(cells) != len(headings) for cells in whole) or len(rest) > len(headings):
            return False
        rank, k = headings.index(b"rank"), b"%d" % self.solver.settings.most_explanations
        if whole and tear.text.endswith(b"\n") and not tear.text.count(b'"') % 2:
            is_last = whole[-1][rank] in (b"", k) and not is_sealed
            return not is_last and 2 * tear.missing > len(b",".join(whole[-1]))
        if len(rest) < len(headings) or rest[rank] != k or is_sealed or not rest[-1].isalpha():
            return True
        columns = self.columns
        last = columns.network.variables[columns.explained[-1]].states if columns.explained else ()
        ends = (f"{csv_cell(printable(word))}\n".encode() for word in (*last, "true", "false"))
        return any(e.startswith(rest[-1]) and len(e) == len(rest[-1]) + tear.missing for e in ends)

    @staticmethod
    def seal(last: bytes, seal: str) -> bytes:
        return last + csv_line([f"# shard {seal}"]).encode()

    @classmethod
    def unseal(cls, end: bytes) -> tuple[bytes, str] | None:
        """The last bytes of a shard as they were before its seal, and the seal."""
        start = end.rfind(b"\n", 0, -1) + 1
        if not end.startswith(cls._SEAL, start) or not end.endswith(b'}"\n'):
            return None
        seal = end[start + len(cls._SEAL) : -2].replace(b'""', b'"')
        return end[:start], seal.decode(errors="replace")

    @classmethod
    def split(cls, lines: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
        """The header and the records of a file."""

        def records() -> Iterator[bytes]:
            record: list[bytes] = []
            for line in whole:
                if record and cells_of(line)[rank : rank + 1] in ([b""], [b"1"]):
                    yield b"".join(record)
                    record = []
                record.append(line)
            yield b"".join(record)

        whole = table_lines(lines)
        header = next(whole)
        rank = cells_of(header).index(b"rank")
        return header, records()

    @staticmethod
    def outcome(header: bytes, record: bytes) -> Outcome:
        complete = cells_of(record)[cells_of(header).index(b"complete")]
        return "proved" if complete == b"true" else "unproved" if complete else "failed"


SEALED: dict[str, type[JsonLines] | type[Csv]] = {"json": JsonLines, "csv": Csv}
"""The layouts that shards can have."""


def as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def table_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Joined where a quoted cell holds a line end."""
    parts, quotes = [], 0
    for line in lines:
        parts.append(line)
        quotes += line.count(b'"')
        if not quotes % 2:
            yield b"".join(parts)
            parts = []


def without_column_after(heading: bytes, header: bytes, record: bytes) -> bytes:
    """Return a CSV record less the cells that follow those under `heading`, as `header` lacks."""
    count = cells_of(header).index(heading)
    before = re.compile(rb"((?:%b,){%d}%b),[^,\n]*" % (_CELL, count, _CELL))
    return b"".join(before.sub(rb"\1", line, 1) for line in table_lines(io.BytesIO(record)))


def cells_of(text: bytes) -> list[bytes]:
    """Of the first line, to find our own figures: a cell that needs its quotes comes out blank."""
    plain = _QUOTED.sub(lambda cell: cell[0][1:-1] * cell[0][1:-1].isalpha(), text)
    return plain.partition(b"\n")[0].split(b",")
