"""Writing the records of a batch in input order, so that any stop can be resumed."""

import errno
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from io import FileIO

from abductor.batch import journal
from abductor.batch.layouts import SEALED
from abductor.batch.records import CHUNK_BYTES, Record, Summary
from abductor.batch.truth import Accuracy
from abductor.model.errors import InputError

_SYNC_SHARE = 0.03  # Of the time: each write waits for the disk to take its journal entries.
_SECONDS_BETWEEN_SYNCS = 5
_MOST_DUE_BYTES = 2**22


class Output:
    """Takes records in any order, and writes them when their turn has come."""

    def __init__(
        self,
        name: str,
        claim: journal.Claim,
        file: FileIO,
        log: FileIO | None,
        saved: journal.Saved,
    ) -> None:
        self.manifest = claim.manifest
        self.waiting_bytes = sum(record.held_bytes for record in saved.ahead.values())
        """Of the records that wait for an earlier one."""
        self.earlier: Iterator[Record] | None = None
        """When rows are retried: the records of the output that this one is to replace."""
        self.earlier_ahead: list[Record] = []
        """And those that had been finished ahead of their turn."""
        self.resumed = self._position = saved.tally.total()
        self._name, self._file, self._log, self._saved = name, file, log, saved
        self._due: list[Record] = []
        self._entries: list[str] = []
        self._next_write = self._synced_at = time.monotonic()
        if not saved.size:
            with reporting(name):
                write(file, claim.header)
            saved.extend(claim.header)
        self._written_size = saved.size

    def __enter__(self) -> Output:
        self.add([])
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """Put the records that still wait in the journal, and everything on the disk."""
        with suppress(InputError) if error else nullcontext(), reporting(self._name):
            self._write_due()
            if self._log:
                short = (record for record in self._saved.ahead.values() if not record.packed)
                write(self._log, b"".join(map(journal.early_entry, short)))
                os.fsync(self._log.fileno())
                os.fsync(self._file.fileno())

    @property
    def summary(self) -> Summary:
        tally, manifest = self._saved.tally, self.manifest
        counts = tally["proved"], tally["unproved"], tally["failed"]
        summary = Summary(manifest.own_rows, *counts, self.resumed)
        if summary.is_finished and any(self._saved.marks):
            accuracy = Accuracy.of(self._saved.marks, manifest.truth, manifest.truth_states)
            return replace(summary, accuracy=accuracy)
        return summary

    def has(self, number: int) -> bool:
        return number < self.manifest.number_at(self._position) or number in self._saved.ahead

    def lacking(self, numbers: range) -> frozenset[int]:
        start = max(numbers.start, self.manifest.number_at(self._position))
        return frozenset(range(start, numbers.stop)).difference(self._saved.ahead)

    def add(self, records: Iterable[Record]) -> None:
        saved, manifest, ready = self._saved, self.manifest, []
        saved.ahead |= (new := {record.number: record for record in records})
        while record := saved.ahead.pop(manifest.number_at(self._position), None):
            ready.append(record)
            self._position += 1
        self.waiting_bytes += sum(new[n].held_bytes for n in new if n in saved.ahead)
        self.waiting_bytes -= sum(r.held_bytes for r in ready if r.number not in new)
        saved.tally.update([record.outcome for record in ready])
        saved.marks.update([record.marks for record in ready])
        self._entries += map(saved.enter, ready[:-1])
        if ready:
            if manifest.shards and self._position == manifest.own_rows:
                ready[-1] = self._sealed(ready[-1])
            self._entries.append(saved.enter(ready[-1]))
        self._due += ready
        is_time = time.monotonic() >= self._next_write
        if is_time or not self._log or saved.size > self._written_size + _MOST_DUE_BYTES:
            with reporting(self._name):
                self._write_due()

    def _write_due(self) -> None:
        """Once a write has failed, nothing may follow its torn end."""
        due, entries, self._due, self._entries = self._due, self._entries, [], []
        if not due:
            return
        log, self._log = self._log, None
        if log:
            write(log, "".join(entries).encode())
            start = time.monotonic()
            os.fsync(log.fileno())
            self._next_write += (time.monotonic() - start) / _SYNC_SHARE
        text = bytearray()
        for record in due:
            for chunk in record.chunks():
                text += chunk
                if len(text) > CHUNK_BYTES:
                    write(self._file, text)
                    text = bytearray()
        write(self._file, text)
        self._log, self._written_size = log, self._saved.size
        if log and time.monotonic() > self._synced_at + _SECONDS_BETWEEN_SYNCS:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()

    def _sealed(self, last: Record) -> Record:
        """The seal's checksum covers the file as it would be without it, and the manifest."""
        checksum = self._saved.checksum
        for chunk in last.chunks():
            checksum = zlib.crc32(chunk, checksum)
        seal = self.manifest.to_json(
            checksum=zlib.crc32(self.manifest.to_json().encode(), checksum)
        )
        return last._replace(text=SEALED[self.manifest.layout].seal(last.text, seal))


def write(file: FileIO, content: bytes | bytearray) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(file.fileno(), rest) :]


@contextmanager
def reporting(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write {name}: {error.strerror or error}"
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message += "; make room, then run the same command to carry on"
        if error.errno == errno.ENAMETOOLONG:
            message += "; its journal needs 15 bytes more, so choose a shorter name"
        raise InputError(message) from None
