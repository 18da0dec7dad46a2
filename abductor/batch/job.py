"""What a worker does: rows of the input in, records of the output out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import batched, takewhile
from typing import NamedTuple

from abductor.batch.blocks import groups_of
from abductor.batch.layouts import Layout
from abductor.batch.records import Outcome, Record
from abductor.batch.truth import Score, TruthScorer, without_states
from abductor.engine.settings import Watcher
from abductor.engine.solver import Answer, Group, Solver
from abductor.formats.cases.rows import Case, Row, RowReader
from abductor.model.budget import Budget
from abductor.model.errors import InputError
from abductor.model.query import Query
from abductor.model.result import Result

_LONG_ANSWER = 2**14  # In states and figures. The text of a longer one is never whole in memory.
_MOST_PLAIN_BYTES = 2**25


@dataclass(frozen=True, slots=True)
class Task:
    rows: list[Row]
    """A whole block, even where some of it is saved: ties depend on which cases share a block."""
    wanted: frozenset[int]
    """The numbers of the rows that the output lacks."""
    is_alone: bool = False
    """Whether the rows are copies of one case that its block left open."""


class Reply(NamedTuple):
    records: list[Record]
    left: list[Task]
    """A task for each open case, so that a hard one neither idles workers nor delays saving."""
    failures: dict[int, str]
    """Why rows failed, by their numbers."""


@dataclass(frozen=True, slots=True)
class Job:
    solver: Solver
    reader: RowReader
    layout: Layout
    scorer: TruthScorer
    block_size: int
    """How many cases the engine takes at once."""

    def __call__(self, task: Task, watcher: Watcher) -> Reply:
        cases = {row.number: self.read(row) for row in task.rows}
        reply, room = Reply([], [], {}), text_allowance(self.solver)
        budget = self.solver.settings.budget(watcher, len(cases))
        answers = self._answers(task, cases, reply.left, watcher)
        for block in batched(answers, self.block_size, strict=False):
            scores = self._scores(block, cases, budget)
            for numbers, answer in block:
                body: list[str] = []
                for number in filter(task.wanted.__contains__, numbers):
                    case, score, written = cases[number], scores.get(number, Score()), answer
                    try:
                        record = self._record(number, case, answer, score, body, room, watcher)
                    except Exception as error:
                        case = case._replace(kept=self._blanks)
                        written = _unforeseen("written", error)
                        record = self._record(number, case, written, Score(), [], room, watcher)
                    if watcher.is_interrupted():  # Its figures or its text may be cut short.
                        return reply
                    if not isinstance(written, Result):
                        reply.failures[number] = f"case {case.id} failed: {written}"
                    reply.records.append(record)
                    room -= len(record.text)
        return reply

    def _answers(
        self, task: Task, cases: Mapping[int, Case], left: list[Task], watcher: Watcher
    ) -> Iterator[tuple[list[int], Answer]]:
        """Yield each answer with the numbers of its rows. Open cases are added to `left`."""
        rows = {row.number: row for row in task.rows}
        groups: Iterable[Group]
        if task.is_alone:
            groups = [Group(list(cases), self.solver.query(cases[min(cases)].findings))]
        else:
            findings = {number: case.findings for number, case in cases.items()}
            groups = groups_of(self.solver, findings, self.block_size, watcher)
        for group in groups:
            if not isinstance(group.answer, Query):
                yield group.numbers, group.answer
            elif wanted := task.wanted.intersection(group.numbers):
                if len(group.numbers) < len(rows):
                    left.append(Task([rows[n] for n in group.numbers], wanted, is_alone=True))
                else:
                    yield group.numbers, self.solver.alone(group.numbers[0], group.answer, watcher)

    def _scores(
        self, answers: Iterable[tuple[list[int], Answer]], cases: Mapping[int, Case], budget: Budget
    ) -> dict[int, Score]:
        """Return them by row. Saved rows count too, as last digits depend on the whole block."""
        labelled = {
            number: (answer, cases[number].truth)
            for numbers, answer in answers
            for number in numbers
            if cases[number].truth and isinstance(answer, Result)
        }
        scores = self.scorer.scores([*labelled.values()], budget)
        if "truth_probability" not in self.layout.truth_fields:
            scores = [score._replace(marks=without_states(score.marks)) for score in scores]
        return dict(zip(labelled, scores, strict=True))

    def read(self, row: Row) -> Case:
        try:
            return self.reader.read(row)
        except Exception as error:
            return Case(str(row.place), self._blanks, _unforeseen("read", error))

    def _record(
        self,
        number: int,
        case: Case,
        answer: Answer,
        score: Score,
        body: list[str],
        room: float,
        watcher: Watcher,
    ) -> Record:
        """`body` keeps the text of the answer for the next case. With no `room`, it is packed."""
        outcome: Outcome = "failed"
        marks, is_long = score.marks, False
        if isinstance(answer, Result):
            outcome = "proved" if answer.complete else "unproved"
            is_long = answer.states.size + 8 * len(answer.states) > _LONG_ANSWER
        if not body and not is_long:
            body += [*self.layout.body(answer)]
        pieces = self.layout.record(case, score, body or self.layout.body(answer))
        if is_long or room < 0:
            pieces = takewhile(lambda _: not watcher.is_interrupted(), pieces)
            encoded = (piece.encode(errors="backslashreplace") for piece in pieces)
            return Record.pack(number, outcome, marks, encoded)
        return Record(number, outcome, marks, "".join(pieces).encode(errors="backslashreplace"))

    @property
    def _blanks(self) -> list[None]:
        return [None] * len(self.layout.keep)


def text_allowance(solver: Solver) -> float:
    """How many bytes of records may be held in one place."""
    return min(solver.settings.memory / 32, _MOST_PLAIN_BYTES)


def _unforeseen(step: str, error: Exception) -> InputError:
    return InputError(f"the row could not be {step}: {error!r}")
