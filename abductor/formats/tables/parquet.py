"""A Parquet file, or a folder of them, read a few thousand rows at a time."""

import io
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, islice, repeat
from typing import IO, Any
from urllib.parse import unquote

import pyarrow.parquet

from abductor.formats import limits
from abductor.formats.tables.arrow_values import column_values
from abductor.formats.tables.table import NumberedRows, Table
from abductor.formats.text import check_size
from abductor.model.errors import InputError

_ROWS_AT_ONCE = 2**12
_BYTES_AT_ONCE = 2**24
_BUFFER_BYTES = 2**16
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetTable(Table):
    """It has the columns of all its files. A row is blank in those that its own file lacks."""

    def __init__(self, content: IO[bytes], files: Mapping[str, tuple[int, int]]) -> None:
        """`files` has where each starts and ends in `content`, under its path in the folder."""
        self._parts = [_Part(path, _Window(content, *ends)) for path, ends in files.items()]
        self._names = list(dict.fromkeys(name for part in self._parts for name in part.names))
        # pandas saves an index that has no name under one of its own.
        self.headings = ["" if n.startswith("__index_level_") else n.strip() for n in self._names]
        self.count = sum(part.count for part in self._parts)
        self.lost = {
            self._names.index(name): (
                f"the index {name!r} is lost: pandas saved it as a range of {len(index):,} values, "
                f"but {part.path or 'the file'} now has {part.count:,} rows; "
                "call reset_index() on the original frame, and save that"
            )
            for part in self._parts
            for name, index in part.ranges.items()
            if len(index) != part.count and part.count
        }
        self._read = set(self._names)

    def select(self, columns: Collection[int]) -> None:
        """Leave all other columns blank, and check that these unpack within the limit."""
        self._read = {self._names[column] for column in columns}
        for part in self._parts:
            part.measure(self._read)

    def rows(self) -> NumberedRows:
        batches = (rows for part in self._parts for rows in part.batches(self._names, self._read))
        return enumerate(chain.from_iterable(batches), 1)


class _Window(io.RawIOBase):
    """A stretch of a file, as a file of its own."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file, self._start, self._size = file, start, stop - start
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        rest = max(self._size - self._position, 0)
        self._file.seek(self._start + self._position)
        data = self._file.read(rest if size < 0 else min(size, rest))
        self._position += len(data)
        return data


class _Part:
    """One file. Its metadata is held only while it is read, for a folder may have thousands."""

    def __init__(self, path: str, window: _Window) -> None:
        self.path, self._window = path, window
        with self._opened() as file:
            schema = file.schema_arrow
            self.count: int = file.metadata.num_rows
        self._fields = {field.name: field for field in schema}
        if len(self._fields) < len(schema):
            twice = next(name for name in schema.names if schema.get_field_index(name) < 0)
            raise InputError(f"two columns are named {twice!r}; keep one")
        self._partition = {k: v for k, v in _partition(path).items() if k not in self._fields}
        stored = [*self._fields, *self._partition]
        self.ranges = {k: v for k, v in _named_ranges(schema).items() if k not in stored}
        self.names = [*stored, *self.ranges]
        self._batch_rows = 0

    def measure(self, read: set[str]) -> None:
        """Settle how many rows of these columns are unpacked at once."""
        with self._opened() as file:
            paths = [column.path for column in file.schema]
        with self._opened(read_dictionary=paths) as file:
            names, groups = read & self._fields.keys(), range(file.num_row_groups)
            size = max((_row_size(file, group, names) for group in groups), default=1)
        self._batch_rows = min(max(_BYTES_AT_ONCE // size, 1), _ROWS_AT_ONCE)

    def batches(self, names: list[str], read: set[str]) -> Iterator[Iterator[list[Any]]]:
        if not self._batch_rows:
            self.measure(read)
        stored, start = [name for name in self._fields if name in read], 0
        with self._opened() as file:
            for batch in file.iter_batches(self._batch_rows, columns=stored, use_threads=False):
                size = batch.num_rows
                columns: dict[str, Iterable[object]] = {
                    name: column_values(batch[name], self._fields[name]) for name in stored
                }
                for name in read & self.ranges.keys():
                    if len(self.ranges[name]) == self.count:
                        columns[name] = self.ranges[name][start : start + size]
                cells = (columns.get(n) or repeat(self._partition.get(n), size) for n in names)
                yield map(list, zip(*cells, strict=True))
                start += size

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        try:
            yield pyarrow.parquet.ParquetFile(
                pyarrow.PythonFile(self._window, "r"),
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                **options,
            )
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            subject = self.path or "the Parquet file"
            raise InputError(f"{subject} is damaged or cut short ({error})") from None
        except OverflowError as error:
            advice = "save that column as text, or give it to --ignore"
            raise InputError(f"a date is outside the years 1 to 9999 ({error}); {advice}") from None


def _partition(path: str) -> dict[str, str | None]:
    """Return the values that folders such as `ward=3` give to all the rows in them."""
    pairs = (folder.partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    return {
        unquote(key): None if text == _NO_PARTITION else unquote(text) for key, _, text in pairs
    }


def _named_ranges(schema: Any) -> dict[str, range]:
    """Of an index that counts evenly, pandas saves only the ends and the step."""
    with suppress(ValueError, TypeError, KeyError):
        ranges = (i for i in schema.pandas_metadata["index_columns"] if isinstance(i, dict))
        return {
            str(i["name"]): range(i["start"], i["stop"], i["step"]) for i in ranges if i["name"]
        }
    return {}


def _row_size(file: Any, group: int, names: set[str]) -> int:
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
