"""Parquet output. Rows gather as lines of JSON, which can be resumed, and are packed at the end.

Unpacking gives the very same lines, so the journal vouches for the Parquet file too.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import BinaryIO

from abductor.batch.layouts import Layout, as_text
from abductor.batch.truth import Score
from abductor.engine.solver import Answer
from abductor.formats.answers.writer import StateTexts
from abductor.formats.cases.rows import Case
from abductor.model.columns import Columns
from abductor.model.errors import InputError
from abductor.model.result import Result

_TYPES = {"rank": "int64", "proved": "bool", "complete": "bool", "faults": "string"}
_GROUP_BYTES = 2**22  # Of lines; as Python values they take several times as much.
_ROWS_AT_ONCE = 1024


class Parquet(Layout):
    """The first line lists the columns with their types. Then each line is a row of the table."""

    @cached_property
    def header(self) -> bytes:
        columns = self.columns
        types = ["string"] * (1 + len(self.keep)) + ["int64", "double"][: len(self.truth_fields)]
        types += ["string", "double", *(_TYPES.get(name, "double") for name in columns.figures)]
        types += ["string"] * len(columns.explained)
        headings = map(_valid, columns.headings(self.leading_headings))
        return _line(list(zip(headings, [*types, *["double"] * self._width], strict=False)))

    def body(self, answer: Answer) -> Iterable[str]:
        if not isinstance(answer, Result):
            yield json.dumps([_valid(str(answer)), None, *[None] * self._width])[1:] + "\n"
            return
        columns = self.columns
        figures = Columns(columns.network, (), columns.has_faults, columns.has_fault_figures)
        arrays = figures.arrays([answer])
        states = self._states.rows(columns.explained, columns.states(answer), "")
        posteriors = columns.posteriors(answer).tolist() if columns.has_posteriors else []
        end = "".join(f", {json.dumps(_known(number))}" for number in posteriors) + "]\n"
        for start in range(0, len(answer.states), _ROWS_AT_ONCE):
            values = [
                map(_known, array[start : start + _ROWS_AT_ONCE].tolist()) for array in arrays
            ]
            for row in zip(repeat(None), repeat(answer.log_evidence), *values):
                yield json.dumps(row)[1:-1] + next(states) + end

    def record(self, case: Case, score: Score, body: Iterable[str]) -> Iterable[str]:
        kept = [_valid(as_text(value)) or None for value in case.kept]
        labels = json.dumps([_valid(case.id), *kept, *score[: len(self.truth_fields)]])
        return map(f"{labels[:-1]}, ".__add__, body)

    @cached_property
    def _width(self) -> int:
        return len(self.columns.headings())

    @cached_property
    def _states(self) -> StateTexts:
        return StateTexts(self.solver.network, lambda _, state: f", {json.dumps(_valid(state))}")


def pack(lines: BinaryIO, path: Path) -> None:
    import pyarrow
    from pyarrow import parquet

    schema = pyarrow.schema([tuple(column) for column in json.loads(lines.readline())])
    with path.open("wb") as file:
        with parquet.ParquetWriter(file, schema) as writer:
            while group := lines.readlines(_GROUP_BYTES):
                columns = zip(*json.loads(b"[" + b",".join(group) + b"]"), strict=True)
                writer.write_batch(pyarrow.record_batch(list(columns), schema=schema))
        file.flush()
        os.fsync(file.fileno())


def unpack(path: Path) -> Iterator[bytes]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield _line([(field.name, str(field.type)) for field in file.schema_arrow])
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
                yield b"".join(map(_line, rows))
    except pyarrow.ArrowException, OSError, TypeError:
        raise InputError("it was changed after this batch wrote it") from None


def _line(values: object) -> bytes:
    return json.dumps(values).encode() + b"\n"


def _known(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else value


def _valid(text: str) -> str:
    """Parquet holds UTF-8, which has no place for half of a surrogate pair."""
    return text.encode(errors="backslashreplace").decode()
