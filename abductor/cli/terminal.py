"""What every command does with its streams and its signals."""

import io
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

from abductor.model.errors import InputError
from abductor.model.printable import printable


class _Dispensable(io.FileIO):
    """A file that drops what cannot be written to it."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def make_messages_dispensable() -> None:
    """Keep a closed or full standard error from costing the answer, whoever writes to it."""
    if sys.stderr is None:
        # Its number is filled too, or the next file to be opened would get the messages.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        os.set_inheritable(2, True)
    encoding = sys.stderr.encoding if sys.stderr else None
    file = _Dispensable(2, "w", closefd=False)
    sys.stderr = io.TextIOWrapper(file, encoding, "backslashreplace", write_through=True)


def print_error(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def emit(pieces: Iterable[str], encoding: str | None = None) -> None:
    """Write to standard output, in `encoding` if the format has one. `| head` ends it quietly."""
    if not sys.stdout:
        raise InputError("cannot write the output: standard output is closed")
    try:
        if hasattr(sys.stdout, "reconfigure"):  # Buffered, also where Python was told not to be.
            errors = sys.stdout.errors
            sys.stdout.reconfigure(encoding=encoding, errors=errors, write_through=False)
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except OSError as error:
        # Python would try the same write again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write the output: {error.strerror}") from None


@dataclass(slots=True)
class Interruption:
    """The signal that asked the command to stop, if one has."""

    number: int | None = None

    def has_come(self) -> bool:
        return self.number is not None

    def exit_if_come(self) -> None:
        if self.number is not None:
            sys.exit(130 if self.number == signal.SIGINT else 143)


@contextmanager
def catching_signals(
    *numbers: int, interruption: Interruption | None = None
) -> Iterator[Interruption]:
    """Note SIGINT, SIGTERM and `numbers` rather than die of them, so that work ends in order."""
    interruption = interruption or Interruption()

    def note(number: int, _: FrameType | None) -> None:
        interruption.number = interruption.number or number

    before = {n: signal.signal(n, note) for n in (signal.SIGINT, signal.SIGTERM, *numbers)}
    try:
        yield interruption
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
