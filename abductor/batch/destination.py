"""Where the user wants a batch written, and whether it may be."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from stat import S_ISREG

from abductor.batch.journal import Saved
from abductor.batch.layouts import EXTENSIONS, format_of
from abductor.batch.manifest import parse_shard
from abductor.batch.output import Output, reporting
from abductor.batch.store import Claiming, ParquetStore, Store
from abductor.formats.text import STANDARD_INPUT, FilePath
from abductor.formats.unread import require
from abductor.model import shipped
from abductor.model.errors import InputError

STANDARD_OUTPUT = "-"


@dataclass(frozen=True, slots=True)
class Destination:
    path: FilePath
    format: str | None = None
    shard: str | None = None
    """As I/N."""
    overwrite: bool = False
    retry: bool = False
    same_operators: bool = False
    """Whether the user vouches that their own operators are those that began the output."""

    def __post_init__(self) -> None:
        if self.format not in (None, *EXTENSIONS):
            choices = ", ".join(EXTENSIONS)
            raise InputError(f"there is no batch format {self.format!r}; choose from {choices}")
        if self.shard is not None:
            parse_shard(self.shard)
        if self._is_standard and sys.stdout is None:
            raise InputError("standard output is closed; name a file with -o")
        if self.retry and (self.overwrite or self.is_stream):
            raise InputError("--retry mends an output file; give one, and leave out --overwrite")

    @property
    def is_stream(self) -> bool:
        """Whether it is standard output, a pipe or a device: those cannot be resumed."""
        return self._is_standard or (
            os.access(self.path, os.F_OK) and not Path(self.path).is_file()
        )

    @property
    def _is_standard(self) -> bool:
        return os.fspath(self.path) in (STANDARD_OUTPUT, "/dev/stdout")

    @property
    def layout(self) -> str:
        layout = self.format or format_of(self.path)
        if layout is None and not self.is_stream:
            advice = "name the output .jsonl or .csv or .parquet, or give --format"
            raise InputError(f"{advice}: {self.path}")
        return layout or "json"

    def check(self, network: object, cases: FilePath, others: Iterable[FilePath] = ()) -> None:
        """Refuse what is wrong before any time goes into reading."""
        if self.layout == "parquet":
            require("Parquet", "pyarrow", "pyarrow.parquet")
            if self.is_stream:
                raise InputError("Parquet cannot be streamed; name a .parquet file with -o")
            if self.shard is not None:
                raise InputError("shards cannot be Parquet; write them as .jsonl or .csv")
        inputs = [(cases, "the cases"), *((path, "part of the query") for path in others)]
        if isinstance(network, str | os.PathLike):
            named = (file for file in shipped.NETWORKS.iterdir() if file.stem == network)
            inputs += [(path, "the network") for path in (network, *named)]
        for path, content in inputs:
            if self.is_file(path):
                raise InputError(f"{self._name} holds {content}; choose another output")

    def check_piped(self, line: bytes) -> None:
        """A pipe hides its source, but that begins with the same `line`, even after a filter."""
        if line.strip() and not self.is_stream:
            with suppress(OSError), Path(self.path).open("rb") as file:
                if file.read(len(line)) == line:
                    raise InputError(f"{self._name} holds the cases; choose another output")

    def is_file(self, path: FilePath) -> bool:
        """Whether the output is that file, by whatever name, link or redirection."""
        with suppress(OSError, AttributeError):
            ours = os.stat(sys.stdout.fileno() if self._is_standard else self.path)  # noqa: PTH116
            theirs = os.stat(sys.stdin.fileno() if path == STANDARD_INPUT else path)  # noqa: PTH116
            return os.path.samestat(ours, theirs) and S_ISREG(ours.st_mode)
        return False

    @contextmanager
    def open(self, claiming: Claiming, notify: Callable[[str], object]) -> Iterator[Output]:
        """Carry on with what the same batch left here; replace anything else only if asked."""
        if not self.is_stream:
            store = (ParquetStore if self.layout == "parquet" else Store)(Path(self.path), notify)
            with store.open(claiming, self.overwrite, self.retry) as output:
                yield output
            return
        claim, is_standard = claiming(None), self.path == STANDARD_OUTPUT
        with reporting(self._name):
            file = FileIO(sys.stdout.fileno() if is_standard else self.path, "a", not is_standard)
        with file, Output(self._name, claim, file, None, Saved()) as output:
            yield output

    @property
    def _name(self) -> str:
        return "standard output" if self.path == STANDARD_OUTPUT else os.fspath(self.path)
