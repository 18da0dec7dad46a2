"""Parquet files, read a few thousand rows at a time."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, islice, repeat
from typing import IO, Any

from abductor.formats import limits
from abductor.formats.cases.columns import CaseColumns, Roles
from abductor.formats.cases.rows import Row, TableReader
from abductor.formats.cases.source import CaseFile
from abductor.formats.text import check_size
from abductor.model.errors import InputError
from abductor.model.network import Network

_ROWS_AT_ONCE = 2**12
_BYTES_AT_ONCE = 2**24
_BUFFER_BYTES = 2**16
_BRACKETS = {"right": "(]", "left": "[)", "both": "[]", "neither": "()"}


class ParquetFile(CaseFile):
    def __init__(self, file: IO[bytes], network: Network, roles: Roles) -> None:
        import pyarrow.parquet

        opened = partial(
            pyarrow.parquet.ParquetFile, file, buffer_size=_BUFFER_BYTES, pre_buffer=False
        )
        with _explaining_damage():
            self._file = opened()
            self._fields = list(self._file.schema_arrow)
            # pandas saves an index that has no name under one of its own.
            names = ["" if f.name.startswith("__index_level_") else f.name for f in self._fields]
            self._ranges = _named_ranges(self._file.schema_arrow)
            self.columns = CaseColumns(network, [n.strip() for n in (*names, *self._ranges)], roles)
            self.columns.check_as_header()
            read = {*self.columns.evidence, *self.columns.labels}
            self._read = sorted({f.name for c, f in enumerate(self._fields) if c in read})
            packed = opened(read_dictionary=[column.path for column in self._file.schema])
            groups = range(packed.num_row_groups)
            self._row_size = max((_row_size(packed, g, self._read) for g in groups), default=1)
        self.reader = TableReader(self.columns)
        self.count = self._file.metadata.num_rows

    def rows(self) -> Iterator[Row]:
        size, numbers = min(max(_BYTES_AT_ONCE // self._row_size, 1), _ROWS_AT_ONCE), count(1)
        indexes = [count(start, step) for start, step in self._ranges.values()]
        with _explaining_damage():
            for batch in self._file.iter_batches(size, columns=self._read, use_threads=False):
                read = set(batch.schema.names)
                columns: list[Iterable[object]] = [
                    _cells(batch[field.name], field)
                    if field.name in read
                    else repeat(None, batch.num_rows)
                    for field in self._fields
                ]
                columns += [islice(index, batch.num_rows) for index in indexes]
                for cells, number in zip(zip(*columns, strict=True), numbers, strict=False):
                    yield Row(number, cells, number)


def _named_ranges(schema: Any) -> dict[str, tuple[int, int]]:
    """Of an index that counts evenly, pandas saves only the start and the step."""
    with suppress(ValueError, TypeError, KeyError):
        ranges = (i for i in schema.pandas_metadata["index_columns"] if isinstance(i, dict))
        return {str(i["name"]): (int(i["start"]), int(i["step"])) for i in ranges if i["name"]}
    return {}


def _row_size(file: Any, group: int, names: list[str]) -> int:
    """About the most bytes that a row unpacks to. A text is stored once, however many have it."""
    metadata, texts = file.metadata.row_group(group), []
    for chunk in map(metadata.column, range(metadata.num_columns)):
        excess = "has a row group in which one column unpacks to more than"
        check_size(chunk.total_uncompressed_size, limits.FILE_BYTES, excess)
        is_text = chunk.physical_type == "BYTE_ARRAY" and chunk.path_in_schema in names
        if is_text and chunk.has_dictionary_page:
            texts.append(chunk.path_in_schema)
    size = 64 * len(names) + metadata.total_byte_size // max(metadata.num_rows, 1) + 1
    for first in islice(file.iter_batches(1, [group], texts, use_threads=False), 1):
        dictionaries = (array.dictionary for array in first.columns if hasattr(array, "dictionary"))
        size += sum(max(map(len, words.to_pylist()), default=0) for words in dictionaries)
    return int(size)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet file is damaged or cut short ({error})") from None


def _cells(array: Any, field: Any) -> list[object]:
    """A column as values that JSON can hold."""
    from pyarrow import types

    if types.is_dictionary(array.type):
        distinct = _cells(array.dictionary, field)
        return [None if code is None else distinct[code] for code in array.indices.to_pylist()]
    if types.is_float32(array.type):  # By its digits, so that 0.1 stays on its side of a border.
        array = array.cast("string").cast("float64")
    values: list[Any] = array.to_pylist()
    if closed := _closed_side(field):
        left, right = tuple(_BRACKETS[closed])
        return [ends and f"{left}{ends['left']}, {ends['right']}{right}" for ends in values]
    plain_kinds = (
        types.is_integer,
        types.is_boolean,
        types.is_string,
        types.is_large_string,
        types.is_string_view,
    )
    if any(is_kind(array.type) for is_kind in plain_kinds):
        return values
    return [*map(_plain, values)]


def _closed_side(field: Any) -> str | None:
    """Of a column of `pd.Interval`s. pyarrow knows their type only once pandas is imported."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.interval":
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["closed"])
    return getattr(field.type, "closed", None)


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
