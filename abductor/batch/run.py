"""Running a batch: handing out the blocks that the output lacks, and saving what comes back."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from abductor.batch import retry, version_2
from abductor.batch.claims import Claimant
from abductor.batch.destination import Destination
from abductor.batch.job import Job, Reply, Task, text_allowance
from abductor.batch.output import Output
from abductor.batch.pools import Workers, WorkersLostError
from abductor.batch.records import Record, Summary
from abductor.engine.settings import Watcher
from abductor.engine.solver import Solver
from abductor.formats.cases.rows import Row
from abductor.formats.cases.source import CaseFile
from abductor.model.budget import never
from abductor.model.errors import InputError

_FAILURES_TOLD = 3


@dataclass(frozen=True, slots=True)
class BatchWatcher:
    """How a caller follows a batch, and stops it with the finished rows saved."""

    on_notice: Callable[[str], object]
    on_progress: Callable[[Summary], object] | None = None
    on_failure: Callable[[str], object] | None = None
    """Hears why rows failed, but only for the first few: the output has them all."""
    is_interrupted: Callable[[], bool] = never
    while_solving: Callable[[], AbstractContextManager[object]] = nullcontext
    """Entered while `is_interrupted` is asked. Before and after, there are no rows to save."""


def run(
    solver: Solver,
    cases: CaseFile,
    destination: Destination,
    workers: Workers,
    watcher: BatchWatcher,
    load_seconds: float = 0.0,
) -> Summary:
    destination.check_piped(cases.piped_line)
    claimant = Claimant(solver, cases, destination, load_seconds)
    with destination.open(claimant.claim, watcher.on_notice) as output:
        cases, job = claimant.parts(output.manifest)
        for notice in claimant.notices(output.manifest):
            watcher.on_notice(notice)
        dispatcher = _Dispatcher(cases.rows(), job, output, watcher)
        try:
            with watcher.while_solving():
                dispatcher.run(workers)
        except WorkersLostError as error:
            advice = "The finished rows are saved: run the command again to carry on"
            raise InputError(f"{error}. {advice}") from None
    summary, manifest = output.summary, output.manifest
    if summary.accuracy and not manifest.truth_states and not destination.is_stream:
        accuracy = version_2.accuracy(Path(destination.path), manifest, cases)
        return replace(summary, accuracy=accuracy)
    return summary


class _Dispatcher:
    def __init__(
        self, rows: Iterator[Row], job: Job, output: Output, watcher: BatchWatcher
    ) -> None:
        self._job, self._output, self._watcher = job, output, watcher
        self._blocks = self._tasks(rows)
        self._open_cases: list[tuple[int, Task]] = []
        """A heap: the earliest row first, since the output waits for it."""
        self._retried: dict[int, Record] = {}
        """The earlier records of the rows that are being solved again."""
        self._copied = 0
        self._failures_to_tell = _FAILURES_TOLD

    def run(self, workers: Workers) -> None:
        watcher, summary = self._watcher, self._output.summary
        self._copy(self._output.earlier_ahead)
        if size := summary.rows - summary.written:
            own = Watcher(watcher.is_interrupted)
            workers.run(self._job, self._next_task, self._save, size, own, watcher.on_notice)

    def _tasks(self, rows: Iterator[Row]) -> Iterator[Task]:
        """One for each block of this shard, even if it wants no row."""
        output, manifest = self._output, self._output.manifest
        while block := list(islice(rows, manifest.block)):
            if manifest.shard_of(block[0].number) != manifest.shard:
                continue
            if output.earlier:
                self._copy(islice(output.earlier, len(block)))
            wanted = output.lacking(range(block[0].number, block[-1].number + 1))
            yield Task(
                [r for r in block if r.number in wanted] if output.earlier else block, wanted
            )

    def _copy(self, earlier: Iterable[Record]) -> None:
        for record in earlier:
            if self._output.has(record.number):
                continue
            if record.outcome == "proved":
                self._output.add([record])
                self._output.resumed += 1
                self._copied += 1
            else:
                self._retried[record.number] = record
        self._report()

    def _next_task(self, is_busy: bool) -> Task | None:
        if self._open_cases:
            return heapq.heappop(self._open_cases)[1]
        allowance = text_allowance(self._job.solver)
        while not (is_busy and self._output.waiting_bytes > allowance):
            task = None if self._watcher.is_interrupted() else next(self._blocks, None)
            if task is None or task.wanted:
                return task
        return None

    def _save(self, reply: Reply) -> int:
        records = [*map(self._kept, reply.records)] if self._retried else reply.records
        self._output.add(records)
        failures = [reply.failures[r.number] for r in records if r.outcome == "failed"]
        for failure in failures[: self._failures_to_tell]:
            self._failures_to_tell -= 1
            if self._watcher.on_failure:
                self._watcher.on_failure(failure)
        for task in reply.left:
            heapq.heappush(self._open_cases, (task.rows[0].number, task))
        self._report()
        copied, self._copied = self._copied, 0
        return len(reply.records) + copied

    def _kept(self, record: Record) -> Record:
        """Return the better of a row's new record and the one that it had before the retry."""
        if earlier := self._retried.pop(record.number, None):
            layout, header = self._output.manifest.layout, self._job.layout.header
            return retry.better(earlier, record, layout, header)
        return record

    def _report(self) -> None:
        if self._watcher.on_progress:
            self._watcher.on_progress(self._output.summary)
