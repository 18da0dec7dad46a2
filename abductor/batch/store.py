"""An output on the disk: carrying on with the same batch, and leaving anything else as it is.

Beside `OUT` lies `.OUT.journal`. The rows of a Parquet output gather in `.OUT.rows`. A retry
writes `.OUT.retry`, with a journal of its own, and the two take over when they are whole.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from abductor.batch import journal, parquet
from abductor.batch.journal import Claim, Saved, hidden, journal_of
from abductor.batch.layouts import SEALED
from abductor.batch.manifest import Manifest
from abductor.batch.output import Output, reporting, write
from abductor.batch.records import Record
from abductor.model.errors import InputError

Claiming = Callable[[Manifest | None], Claim]
"""A run's claim to an output with this manifest, or to a new one. Raises if it is not its own."""


class Store:
    """An output of text."""

    def __init__(self, path: Path, notify: Callable[[str], object]) -> None:
        self._name, self._notify = str(path), notify
        self._path = self._rows = path.resolve()
        self._journal = journal_of(path)
        self._retry, self._retry_journal = hidden(path, "retry"), hidden(path, "retry.journal")
        self._retried = hidden(path, "retried")

    @contextmanager
    def open(self, claiming: Claiming, overwrite: bool, retry: bool) -> Iterator[Output]:
        with ExitStack() as stack:
            with reporting(self._name):
                with suppress(FileNotFoundError):
                    self._retry_journal.stat()  # It has the longest name, which may be too long.
                self._let_retried_take_over()
                if is_new := not (self._path.exists() or self._rows.exists()):
                    claiming(None)  # A batch that is refused leaves no file behind.
                file = self._locked(stack)
                is_new = is_new and not os.fstat(file.fileno()).st_size
                earlier = None if is_new else self._earlier_work(file, claiming, overwrite)
                claim, saved = earlier or (claiming(None), Saved())
                if not earlier:
                    self._clear()
                ahead = []
                if retry:
                    ahead, saved.ahead = [*saved.ahead.values()], {}
                if is_retry := retry and saved.tally.total() > saved.tally["proved"]:
                    output = self._open_retry(stack, file, claim, saved)
                else:
                    output = self._writing(stack, file, self._journal, claim, saved)
                output.earlier_ahead = ahead
            with output:
                yield output
            if output.summary.is_finished:
                with reporting(self._name):
                    self._finish(stack, file, is_retry)

    def _earlier_work(
        self, file: FileIO, claiming: Claiming, overwrite: bool
    ) -> tuple[Claim, Saved] | None:
        """With `overwrite` only unfinished work counts: a stopped run must not undo itself."""
        try:
            claim = claiming(journal.read_manifest(self._journal))
            saved = self._recover(file, claim, overwrite)
        except InputError as error:
            if overwrite or not any(
                p.exists() and p.stat().st_size for p in (self._path, self._rows)
            ):
                return None
            advice = "choose another output, or give --overwrite to start afresh"
            raise InputError(f"{self._name} is left as it is: {error}; {advice}") from None
        if overwrite and self._path.exists() and saved.tally.total() == claim.manifest.own_rows:
            return None
        if overwrite and saved.tally:
            self._notify(f"{self._name} is this batch, unfinished, so its rows are kept")
        return claim, saved

    def _recover(self, file: FileIO, claim: Claim, overwrite: bool) -> Saved:
        with _reading(file) as rows:
            return journal.recover(rows, self._journal, claim)

    def _clear(self) -> None:
        for path in self._retry, self._retry_journal:
            path.unlink(missing_ok=True)

    def _finish(self, stack: ExitStack, file: FileIO, is_retry: bool) -> None:
        if is_retry:
            stack.close()
            self._retry.replace(self._retried)
            self._let_retried_take_over()

    def _writing(
        self, stack: ExitStack, file: FileIO, log_path: Path, claim: Claim, saved: Saved
    ) -> Output:
        """Cut the file and its journal back to what is `saved`."""
        if os.fstat(file.fileno()).st_size != saved.size:
            file.truncate(saved.size)
        if not saved.journal_size:
            log_path.unlink(missing_ok=True)  # A run whose output was deleted may still write it.
        log = stack.enter_context(FileIO(log_path, "a"))
        log.truncate(saved.journal_size)
        if not saved.journal_size:
            write(log, claim.manifest.to_json().encode() + b"\n")
            os.fsync(log.fileno())
        return Output(self._name, claim, file, log, saved)

    def _open_retry(self, stack: ExitStack, old: FileIO, claim: Claim, before: Saved) -> Output:
        file, saved = stack.enter_context(FileIO(self._retry, "a+")), Saved()
        self._retry.chmod(self._rows.stat().st_mode)
        with suppress(InputError), _reading(file) as rows:
            if journal.read_manifest(self._retry_journal) == claim.manifest:
                saved = journal.recover(rows, self._retry_journal, claim)
        output = self._writing(stack, file, self._retry_journal, claim, saved)
        records = self._records(stack.enter_context(_reading(old)), claim)
        output.earlier = islice(records, before.tally.total())
        return output

    def _records(self, rows: BinaryIO, claim: Claim) -> Iterator[Record]:
        manifest = claim.manifest
        rows.seek(len(claim.header))
        for position, entry in enumerate(journal.entries(self._journal)):
            text = journal.read_chunks(rows, entry.size)
            record = Record.pack(manifest.number_at(position), entry.outcome, entry.marks, text)
            if claim.outcome_of:
                record = record._replace(outcome=claim.outcome_of(b"".join(record.chunks())))
            is_sealed = manifest.shards and position == manifest.own_rows - 1
            if is_sealed and (found := SEALED[manifest.layout].unseal(record.text)):
                record = record._replace(text=found[0])
            yield record

    def _let_retried_take_over(self) -> None:
        """Two files cannot be replaced in one step, so a run finishes what the last one began."""
        if self._retried.exists():
            with suppress(FileNotFoundError):
                self._retry_journal.replace(self._journal)
            self._retried.replace(self._rows)

    def _locked(self, stack: ExitStack) -> FileIO:
        """The system lifts the lock when the process ends, however it ends."""
        from filelock import lock_descriptor

        file = stack.enter_context(FileIO(self._rows, "a+"))
        try:
            if not lock_descriptor(file.fileno(), blocking=False):
                advice = "wait for it to end, or choose another output"
                raise InputError(f"another run is writing {self._name}; {advice}")
        except OSError:
            self._notify(f"this file system has no locks, so start no second run on {self._name}")
        return file


class ParquetStore(Store):
    """Its rows gather in a hidden file, and the output appears when they are whole."""

    def __init__(self, path: Path, notify: Callable[[str], object]) -> None:
        super().__init__(path, notify)
        self._rows = hidden(path, "rows")
        self._is_packed = False
        """Whether the hidden rows are only a copy of the output's."""

    def _locked(self, stack: ExitStack) -> FileIO:
        def drop_rows() -> None:
            file.close()
            if self._is_packed or not self._rows.stat().st_size:
                self._rows.unlink()

        file = super()._locked(stack)
        stack.callback(drop_rows)
        return file

    def _recover(self, file: FileIO, claim: Claim, overwrite: bool) -> Saved:
        if not self._path.exists():
            return super()._recover(file, claim, overwrite)
        if sum(1 for _ in journal.entries(self._journal)) < claim.manifest.own_rows:
            if not overwrite:
                raise InputError("this batch did not write it")
            self._path.unlink()
            return super()._recover(file, claim, overwrite)
        self._is_packed = True
        file.truncate(0)
        for text in () if overwrite else parquet.unpack(self._path):
            write(file, text)
        saved = super()._recover(file, claim, overwrite)
        if saved.tally.total() < claim.manifest.own_rows:
            raise InputError("it was changed after this batch wrote it")
        return saved

    def _clear(self) -> None:
        super()._clear()
        self._is_packed = False
        self._path.unlink(missing_ok=True)

    def _finish(self, stack: ExitStack, file: FileIO, is_retry: bool) -> None:
        if is_retry:
            self._is_packed = False
            self._path.unlink(missing_ok=True)
            super()._finish(stack, file, is_retry)
            file = self._locked(stack)
        if not self._is_packed:
            with _reading(file) as rows:
                parquet.pack(rows, packed := hidden(self._path, "packed"))
            packed.replace(self._path)
            self._is_packed = True


def _reading(file: FileIO) -> BinaryIO:
    """Through the descriptor that holds the lock: some systems let no other read."""
    file.seek(0)
    return open(file.fileno(), "rb", closefd=False)
