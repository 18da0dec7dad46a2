"""One question at a terminal: what `kmpe`, `why` and `next` do alike, within one time limit."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from abductor.cli.options import Question
from abductor.cli.render import verdict
from abductor.cli.render.progress import watching
from abductor.cli.terminal import Interruption, emit, print_error
from abductor.diagnosis.additions import add_posteriors
from abductor.diagnosis.marks import marks_of
from abductor.engine.settings import Watcher
from abductor.engine.solver import Solver
from abductor.model.budget import Budget
from abductor.model.query import Query
from abductor.model.result import Result

if TYPE_CHECKING:
    from abductor.cli.render.view import View

FOR_PEOPLE = "table", "html"

_ANSWER_SHARE = 0.9  # Of the time, where the posteriors of the faults are still to come.


@dataclass(frozen=True, slots=True)
class Asked:
    solver: Solver
    query: Query
    output_format: str
    load_seconds: float
    watcher: Watcher
    interruption: Interruption
    whole: Budget

    @property
    def budget(self) -> Budget:
        """For the answer itself."""
        return self.whole.share(_ANSWER_SHARE if self.output_format in FOR_PEOPLE else 1)

    def show(
        self,
        title: str,
        result: Result,
        show_all: bool,
        lines: Callable[[View], Iterable[str]],
        has_posteriors: bool = False,
    ) -> None:
        """Print a table, or a report, which always has the posteriors if they are within reach."""
        from abductor.cli.render.page import Page
        from abductor.cli.render.view import View

        settings = self.solver.settings
        if self.output_format == "html" and result.marginals is None and result.mass is not None:
            [result] = add_posteriors([result], self.whole.share(0.8))
        marks = marks_of(result, self.whole, has_posteriors)
        if self.output_format == "table":
            emit(lines(View(Page(), result, settings, marks, show_all)))
        else:
            from abductor.cli.render.html import HtmlPage

            page = HtmlPage()
            body = lines(View(page, result, settings, marks, show_all))
            command = shlex.join(["abductor", *click.get_current_context().meta["arguments"]])
            emit(page.whole(f"{result.network.name}: {title}", body, command), "utf-8")
        self.interruption.exit_if_come()

    def write(self, result: Result, pieces: Iterable[str], *notes: str) -> None:
        """Print a format for programs. What the answer lacks goes to standard error."""
        emit(pieces, "utf-8")
        caveat = result.query.caveat(result.network)
        for note in filter(
            None, [caveat, *verdict.shortfalls(result, self.solver.settings), *notes]
        ):
            print_error(note)
        self.interruption.exit_if_come()


@contextmanager
def asking(question: Question, output_format: str) -> Iterator[Asked]:
    """Within it progress is shown, and a signal ends the work at its best so far."""
    network, seconds = question.source.timed_load()
    with watching() as (watcher, interruption):
        budget = question.settings.budget(watcher)
        solver = question.solver(network, budget.share(0.5))
        query = solver.explain.given(network, solver.evidence)
        yield Asked(solver, query, output_format, seconds, watcher, interruption, budget)
