"""The hidden file beside an output that says whose it is, and which of its bytes are whole rows.

The first line is the manifest. Then each row has a line with its outcome, its length, the checksum
of the output so far, and its marks. That line is on the disk before the row is written, so bytes
that no line announces are somebody else's. After an orderly stop come the rows that were finished
ahead of their turn.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from abductor.batch.manifest import Manifest
from abductor.batch.records import CHUNK_BYTES, Outcome, Record
from abductor.model.errors import InputError

_ENTRY = re.compile(r"(proved|unproved|failed) (\d+) (\d+) ?([1k0][-+?]*(?::[\d,]*)?|)\n")
_LONGEST_LOOK = 2**22


class Entry(NamedTuple):
    outcome: Outcome
    size: int
    checksum: int
    marks: str


class Tear(NamedTuple):
    """What is left of a row that is shorter than its entry says."""

    text: bytes
    """Only its last lines or cells, if it is very long."""
    missing: int
    position: int
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Claim:
    """What a run takes an output to be."""

    manifest: Manifest
    header: bytes
    is_own: Callable[[Tear], bool]
    """Whether a stop in the middle of a write can have left this."""
    outcome_of: Callable[[bytes], Outcome] | None = None
    """Judges a record anew, where the journal cannot be taken at its word."""


@dataclass(slots=True)
class Saved:
    """The part of an output that is known to be right."""

    tally: Counter[str] = field(default_factory=Counter)
    marks: Counter[str] = field(default_factory=Counter)
    size: int = 0
    checksum: int = 0
    journal_size: int = 0
    ahead: dict[int, Record] = field(default_factory=dict)

    def extend(self, text: bytes) -> None:
        self.size += len(text)
        self.checksum = zlib.crc32(text, self.checksum)

    def enter(self, record: Record) -> str:
        """Extend by a record, and give its line."""
        size, checksum = 0, self.checksum
        for chunk in record.chunks():
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
        self.size, self.checksum = self.size + size, checksum
        return f"{record.outcome} {size} {checksum}{record.marks and ' '}{record.marks}\n"


def hidden(output: Path, suffix: str) -> Path:
    output = output.resolve()
    return output.with_name(f".{output.name}.{suffix}")


def journal_of(output: Path) -> Path:
    return hidden(output, "journal")


def early_entry(record: Record) -> bytes:
    text = record.text.decode()
    return json.dumps([record.number, record.outcome, text, record.marks]).encode() + b"\n"


def read_manifest(journal: Path) -> Manifest:
    try:
        with journal.open("rb") as lines:
            return Manifest.from_fields(json.loads(lines.readline()))
    except FileNotFoundError:
        message = "it exists, and has no journal to show that it belongs to this batch"
        raise InputError(message) from None
    except json.JSONDecodeError, UnicodeError, TypeError, AttributeError:
        raise InputError("its journal is damaged") from None


def entries(journal: Path) -> Iterator[Entry]:
    with journal.open("rb") as lines:
        lines.readline()
        while entry := _entry(lines.readline()):
            yield entry


def recover(output: BinaryIO, journal: Path, claim: Claim) -> Saved:
    """Follow the journal for as long as the output agrees. Foreign bytes there are an error."""
    saved = Saved()
    if (start := output.read(len(claim.header))) != claim.header:
        if claim.header.startswith(start.rstrip(b"\0")) and _end_of_data(output) <= len(start):
            return saved
        raise InputError("it was changed after this batch wrote it")
    saved.extend(start)
    with journal.open("rb") as lines:
        saved.journal_size = len(lines.readline())
        while entry := _entry(line := lines.readline()):
            checksum, outcome = saved.checksum, entry.outcome
            for chunk in read_chunks(output, entry.size):
                checksum = zlib.crc32(chunk, checksum)
            if checksum != entry.checksum or output.tell() != saved.size + entry.size:
                break
            if claim.outcome_of:
                output.seek(saved.size)
                outcome = claim.outcome_of(output.read(entry.size))
            saved.size, saved.checksum = saved.size + entry.size, checksum
            saved.tally[outcome] += 1
            saved.marks[entry.marks] += 1
            saved.journal_size += len(line)
        _check_rest(output, saved, entry, claim)
        with suppress(ValueError, TypeError):
            while line:
                number, outcome, text, *marks = json.loads(line)
                outcome = claim.outcome_of(text.encode()) if claim.outcome_of else outcome
                saved.ahead[number] = Record(number, outcome, "".join(marks), text.encode())
                line = lines.readline()
    return saved


def read_chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    while chunk := file.read(min(size, CHUNK_BYTES)):
        size -= len(chunk)
        yield chunk


def _entry(line: bytes) -> Entry | None:
    match = _ENTRY.fullmatch(line.decode("latin-1"))
    return match and Entry(cast(Outcome, match[1]), int(match[2]), int(match[3]), match[4])


def _check_rest(output: BinaryIO, saved: Saved, entry: Entry | None, claim: Claim) -> None:
    """After the whole rows there may only be the start of the row that `entry` announces."""
    size, rows = _end_of_data(output) - saved.size, saved.tally.total()
    if size <= 0:
        return
    if entry and size < entry.size:
        output.seek(saved.size + max(size - _LONGEST_LOOK, 0))
        text = output.read(min(size, _LONGEST_LOOK))
        if size > _LONGEST_LOOK:
            text = text[text.index(b"\n") + 1 :] if b"\n" in text[:-1] else text[text.find(b",") :]
        elif size + 1 == entry.size and zlib.crc32(text + b"\n", saved.checksum) == entry.checksum:
            return
        if claim.is_own(Tear(text, entry.size - size, rows, entry.outcome)):
            return
    where = f" (to carry on, move away what follows its row {rows:,})" if rows else ""
    raise InputError(f"it was changed after this batch wrote it{where}")


def _end_of_data(file: BinaryIO) -> int:
    """A crash of the machine can leave pages of zeros at the end of a file."""
    end = file.seek(0, 2)
    while end:
        start = file.seek(max(end - CHUNK_BYTES, 0))
        if kept := len(file.read(end - start).rstrip(b"\0")):
            return start + kept
        end = start
    return 0
