"""`abductor batch`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import click

from abductor.batch.destination import Destination
from abductor.batch.layouts import EXTENSIONS
from abductor.batch.pools import WARNING_SIGNALS, Workers
from abductor.batch.records import Summary
from abductor.batch.run import BatchWatcher, run
from abductor.cli import options
from abductor.cli.genetic_options import GENETIC
from abductor.cli.merge import OVERWRITE, conclude, ending_quietly, note, output_option
from abductor.cli.terminal import Interruption, catching_signals, print_error
from abductor.formats.cases.tables import open_cases

_destination_options = options.group(
    "destination",
    Destination,
    output_option("A .jsonl, .csv or .parquet file"),
    options.option(
        "--format",
        type=click.Choice(list(EXTENSIONS), case_sensitive=False),
        help="json is JSON Lines.  [default: by the output's extension]",
    ),
    options.option("--shard", metavar="I/N", help="Do only share I of N, counted from 0."),
    OVERWRITE,
    options.option("--retry", is_flag=True, help="Solve the rows that are not complete again."),
)

_column_options = options.group(
    "columns",
    dict,
    options.option(
        "--id", "id_column", metavar="COLUMN", help="Names each case.  [default: row number]"
    ),
    *(
        options.option(name, multiple=True, metavar="COLUMNS", help=purpose)
        for name, purpose in (
            ("--keep", "Copy them to the output: names or glob patterns."),
            ("--truth", "True states of explained variables: scored, and never evidence."),
            ("--ignore", "Neither read nor copy them."),
        )
    ),
    options.option("--sheet", metavar="NAME", help="Of a workbook in which several hold data."),
)

worker_options = options.group(
    "workers",
    Workers,
    options.option(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        help="Worker processes.  [default: the usable cores, if the job repays them]",
    ),
    options.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)


@click.command("batch")
@options.question_options(*GENETIC)
@click.argument("cases", type=options.FILE)
@_destination_options
@_column_options
@worker_options
def command(
    question: options.Question,
    cases: str,
    destination: Destination,
    columns: dict[str, Any],
    workers: Workers,
) -> None:
    """The K most probable explanations of every row of a table.

    CASES is CSV, TSV, Parquet or an Excel workbook with a column for each variable, or JSON Lines;
    - is standard input. A blank cell means not observed, and evidence given as an option holds for
    every row. After any stop, the same command carries on where it was.

    \b
    Examples:
      abductor batch win95pts cases.csv --id ticket -x 'Prt*' -o answers.jsonl
      abductor batch asia patients.xlsx -x lung --truth lung -o answers.csv
    """
    source = question.source
    query_files = *question.observed.evidence_file, *question.explained.explain_file
    destination.check(source.network, cases, query_files)
    with ending_quietly(), ExitStack() as stack:
        start = time.perf_counter()
        network, load_seconds = source.timed_load()
        solver = question.solver(network)
        if caveat := solver.explain.given(network, solver.evidence).caveat(network):
            note(caveat)
        file = stack.enter_context(open_cases(cases, network, encoding=source.encoding, **columns))
        is_shared = destination.is_stream and sys.stdout is not None and sys.stdout.isatty()
        is_shown = sys.stderr.isatty() and not is_shared
        interruption = Interruption()
        catching = partial(catching_signals, *WARNING_SIGNALS, interruption=interruption)
        with _progress_bar(is_shown) as show:
            watcher = BatchWatcher(note, show, note, interruption.has_come, catching)
            summary = run(solver, file, destination, workers, watcher, load_seconds)
    if not summary.is_finished:
        print_error(f"Stopped with {summary.written:,} of {summary.rows:,} rows written.")
        if not destination.is_stream:
            print_error("Run the same command to carry on.")
        interruption.exit_if_come()
    advice = ""
    if question.settings.method in ("auto", "exact") and not destination.is_stream:
        advice = "Add --retry, with higher limits, to solve only the unproved rows again."
        if question.settings.mass is not None:
            advice += "\nIf the mass needs more ranks, raise -k and add --overwrite instead."
    conclude(summary, time.perf_counter() - start, advice)


@contextmanager
def _progress_bar(is_shown: bool) -> Iterator[Callable[[Summary], object] | None]:
    if not is_shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), "{task.description}", TimeRemainingColumn(), "left"
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:

        def show(summary: Summary) -> None:
            if not bar.tasks:
                bar.add_task("", total=summary.rows, completed=summary.resumed)
            task = bar.tasks[0]
            rate = task.speed or 0
            speed = f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
            text = f"{summary.written:,} of {summary.rows:,} rows, {speed} a second,"
            bar.update(task.id, completed=summary.written, description=text)

        yield show
