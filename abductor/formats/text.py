"""Files into text, and errors that say where in a file they arose."""

import io
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from abductor.formats import limits
from abductor.model.errors import InputError

type FilePath = str | os.PathLike[str]

STANDARD_INPUT = "-"
UNDECODED = re.compile("[\udc80-\udcff\ufffd]")
"""What stands in decoded text for the bytes that were not of its encoding."""

_GZIP_MAGIC = b"\x1f\x8b"
_NAME_THE_ENCODING = "name its encoding with --encoding, such as cp1252, latin-1 or utf-16"


class LineError(InputError):
    """A fault in a text, with its line where that is known. `naming` adds the file."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@contextmanager
def naming(path: FilePath, line: int | None = None) -> Iterator[None]:
    """Begin the message of any `InputError` with the file and the line."""
    try:
        yield
    except InputError as error:
        if isinstance(error, LineError):
            line = error.line or line
        name = "standard input" if path == STANDARD_INPUT else os.fspath(path)
        raise InputError(f"{name}, line {line}: {error}" if line else f"{name}: {error}") from None


def excerpt(text: str) -> str:
    """The start of `text`, quoted for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few, for a message."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def split_name(path: FilePath) -> tuple[str, str]:
    """The stem and the extension in lower case, both from under any `.gz`."""
    name = Path(re.sub(r"(?i)\.gz$", "", os.fspath(path)))
    return name.stem, name.suffix.lower()


def read_text(path: FilePath, encoding: str | None = None, limit: int = limits.FILE_BYTES) -> str:
    """A file's text, unpacked if it is gzipped; `-` is standard input. Errors name the file."""
    with naming(path):
        return decode(unpack(read_bytes(path, limit), limit), encoding)


def read_bytes(path: FilePath, limit: int = limits.FILE_BYTES) -> bytes:
    with opened(path) as file:
        if path != STANDARD_INPUT:
            check_size(os.fstat(file.fileno()).st_size, limit, "is larger than")
        return _read_up_to(file, limit, "is larger than")


def unpack(data: bytes, limit: int = limits.FILE_BYTES) -> bytes:
    """What gzipped bytes hold; other bytes come back as they are."""
    with unpacking(packed := io.BytesIO(data)) as file:
        return data if file is packed else _read_up_to(file, limit, "unpacks to more than")


def decode(data: bytes, encoding: str | None = None, advice: str = _NAME_THE_ENCODING) -> str:
    """Text without a byte-order mark, in which every line ends with a line feed."""
    with decoding(io.BytesIO(data), encoding, advice) as file:
        return check_text(file.read(), encoding, advice).removeprefix("\ufeff")


@contextmanager
def opened(path: FilePath) -> Iterator[IO[bytes]]:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as file:  # noqa: PTH123
            yield file
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None


@contextmanager
def unpacking(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A file from its start or, if it is gzipped, what it holds."""
    file.seek(0)
    is_packed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    file.seek(0)
    if not is_packed:
        yield file
        return
    import gzip

    try:
        yield gzip.GzipFile(fileobj=file, mode="rb")  # type: ignore[misc]
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error})") from None


@contextmanager
def decoding(
    file: IO[bytes], encoding: str | None, advice: str = _NAME_THE_ENCODING
) -> Iterator[IO[str]]:
    """Stray bytes pass, for they do no harm in a comment: `check_decoded` finds those in a name."""
    try:
        text = io.TextIOWrapper(file, encoding or "UTF-8", "surrogateescape")
    except LookupError:
        raise InputError(f"there is no text encoding {encoding!r}; {advice}") from None
    try:
        with text:
            yield text
    except UnicodeError:
        raise InputError(f"the file is not {encoding} text; {advice}") from None


def check_text(text: str, encoding: str | None, advice: str = _NAME_THE_ENCODING) -> str:
    if "\0" in text:
        cause = f"the file is not {encoding or 'UTF-8'} text, for it holds zero bytes"
        raise InputError(f"{cause}; {advice}")
    return text


def is_decoded(text: str) -> bool:
    return text.isascii() or not UNDECODED.search(text)


def check_decoded(name: str, line: int | None = None) -> str:
    if not is_decoded(name):
        shown = excerpt(UNDECODED.sub("\ufffd", name))
        raise LineError(f"the file is not UTF-8 text at {shown}; {_NAME_THE_ENCODING}", line)
    return name


def check_size(size: int, limit: int, excess: str) -> None:
    if size > limit:
        raise InputError(f"the file {excess} the limit of {limit / limits.MEBIBYTE:g} MiB")


def _read_up_to(file: IO[bytes], limit: int, excess: str) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(limits.MEBIBYTE):
        check_size(content.tell() + len(chunk), limit, excess)
        content.write(chunk)
    return content.getvalue()
