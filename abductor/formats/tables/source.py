"""A private copy of a table's file or folder, and the reader that its content calls for.

A pipe can then be read twice, and an edit cannot reach a run.
"""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from abductor.formats import limits
from abductor.formats.tables import netica
from abductor.formats.tables.delimited import DelimitedTable
from abductor.formats.tables.table import IsHeading, SheetChoice, Table
from abductor.formats.text import (
    STANDARD_INPUT,
    FilePath,
    LineError,
    check_size,
    check_text,
    decoding,
    opened,
    split_name,
    unpacking,
)
from abductor.formats.unread import refuse_table, require
from abductor.model.errors import InputError

_PARQUET, _ZIP = b"PAR1", b"PK\x03\x04"
_HEAD_BYTES = 2**16
_FIRST_LINES = 5


class Source:
    def __init__(
        self,
        path: FilePath,
        stack: ExitStack,
        encoding: str | None = None,
        limit: int | None = None,
    ) -> None:
        """The copy lasts as long as `stack`. `limit` is of its bytes, on disk and unpacked."""
        self._path, self._stack, self._encoding, self._limit = path, stack, encoding, limit
        self._reading = (encoding or "UTF-8").lower()
        """What else than its bytes decides the content."""
        self._is_folder = path != STANDARD_INPUT and Path(path).is_dir()
        self._parts: dict[str, tuple[int, int]] = {}
        """Where each file of a folder starts and ends in the copy."""
        with _copying():
            self._copy = self._temporary_file()
            if self._is_folder:
                for name in _files_in(Path(path)):
                    self._parts[name] = self._append_part(name)
            else:
                self._append(path)
            self._copy.seek(0)
        self.head = self._copy.read(_HEAD_BYTES)
        refuse_table(self.head)
        self.is_workbook = self.head.startswith(_ZIP)
        self.is_text = not self.head.startswith((_ZIP, _PARQUET))

    def table(self, is_heading: IsHeading, sheet: SheetChoice) -> Table:
        """Return the table of a CSV, TSV or Netica file, of a workbook, or of Parquet."""
        if self.is_workbook:
            require("Excel", "openpyxl")
            from abductor.formats.tables.workbook import SheetTable

            with _copying():
                spool = self._temporary_file()
                limit = self._limit or limits.FILE_BYTES
                table = SheetTable(self._copy, spool, is_heading, sheet, limit)
            self._reading = table.title
            return table
        if not self.is_text:
            require("Parquet", "pyarrow", "pyarrow.parquet")
            from abductor.formats.tables.parquet import ParquetTable

            return ParquetTable(self._copy, self._parts or {"": (0, self._copy.seek(0, 2))})
        is_signed = any(netica.SIGNATURE in line for line in self.first_lines()[:3])
        if is_signed or split_name(self._path)[1] == ".cas":
            return netica.NeticaTable(self.lines, is_heading)
        return DelimitedTable(self.lines, is_heading)

    def first_lines(self) -> list[str]:
        """Return the first few that are not blank, once it is clear that they are text."""
        lines = list(islice((line for line in self.lines() if line.strip()), _FIRST_LINES))
        if not lines:
            raise InputError("the file is empty; it needs a header, then the rows")
        check_text(lines[0], self._encoding)
        return lines

    def lines(self) -> Iterator[str]:
        size = 0
        with self._reopened() as file, decoding(file, self._encoding) as text:
            lines = iter(partial(text.readline, limits.LINE_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > limits.LINE_CHARACTERS:
                    limit = f"the limit of {limits.LINE_CHARACTERS:,} characters"
                    raise LineError(f"the line is longer than {limit}", number)
                if self._limit:
                    check_size(size := size + len(line), self._limit, "unpacks to more than")
                yield line.removeprefix("\ufeff")

    def digest(self) -> str:
        """Return the hash of the content as it has been read. Stored batches depend on it."""
        with self._reopened() as file:
            digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
        digest.update("\0".join([self._reading, *self._parts]).encode(errors="surrogateescape"))
        return str(digest.hexdigest())

    def _temporary_file(self) -> IO[bytes]:
        return self._stack.enter_context(tempfile.TemporaryFile())

    def _append(self, path: FilePath) -> None:
        for chunk in _chunks(path):
            self._copy.write(chunk)
            if self._limit:
                check_size(self._copy.tell(), self._limit, "is larger than")

    def _append_part(self, name: str) -> tuple[int, int]:
        path, start = Path(self._path, name), self._copy.tell()
        with opened(path) as file:
            if file.read(len(_PARQUET)) != _PARQUET:
                raise InputError(
                    f"a folder is read as one table of Parquet files, but {name} is none; "
                    "move it out, or name the file to read"
                )
        self._append(path)
        return start, self._copy.tell()

    @contextmanager
    def _reopened(self) -> Iterator[IO[bytes]]:
        """Yield what the copy holds, from its start. Closing that leaves the copy open."""
        with open(self._copy.fileno(), "rb", closefd=False) as file, unpacking(file) as unpacked:
            yield unpacked


def _files_in(folder: Path) -> list[str]:
    """Return the paths of a folder's files, in the order in which pandas reads them."""
    if (folder / "_delta_log").is_dir():  # Its folder also holds the rows of former versions.
        raise InputError("the folder is a Delta table, which is not read; export it as Parquet")

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}")

    def is_data(name: str) -> bool:
        return not name.startswith((".", "_")) or "=" in name

    names = []
    for parent, folders, files in folder.walk(on_error=refuse):
        folders[:] = filter(is_data, folders)
        names += [(parent / name).relative_to(folder).as_posix() for name in filter(is_data, files)]
    if not names:
        raise InputError("the folder holds no Parquet files")
    return sorted(names)


def _chunks(path: FilePath) -> Iterator[bytes]:
    with opened(path) as file:
        yield from iter(partial(file.read, limits.MEBIBYTE), b"")


@contextmanager
def _copying() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "make room there, or name another in TMPDIR"
        message = f"cannot be copied to the temporary folder: {error.strerror}; {advice}"
        raise InputError(message) from None
