"""`abductor merge`, and how it and `abductor batch` name their output and end."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from abductor.batch.merge import merge
from abductor.batch.pools import WARNING_SIGNALS
from abductor.batch.records import Summary
from abductor.batch.truth import Accuracy
from abductor.cli import options
from abductor.cli.terminal import print_error

OVERWRITE = options.option(
    "--overwrite", is_flag=True, help="Start afresh, unless the output is this batch, unfinished."
)


def output_option(files: str) -> click.Option:
    purpose = f"{files}; - is standard output."
    return options.option("-o", "--output", "path", type=options.FILE, required=True, help=purpose)


@click.command("merge", params=[output_option("A .jsonl or .csv file"), OVERWRITE])
@click.argument("shards", nargs=-1, required=True, type=options.FILE, metavar="SHARD...")
def command(shards: tuple[str, ...], path: str, overwrite: bool) -> None:
    """Join the outputs of a job array, in the order of the input.

    Each SHARD is an output of `abductor batch --shard`. A missing, unfinished, repeated or foreign
    one is refused.

    \b
    Example:
      abductor merge answers-*.jsonl -o answers.jsonl
    """
    start = time.perf_counter()
    with ending_quietly():
        summary = merge(shards, path, overwrite, note)
    conclude(summary, time.perf_counter() - start)


@contextmanager
def ending_quietly() -> Iterator[None]:
    """Leave at once on SIGTERM or SIGUSR1, or when the reader of a pipe has had enough."""
    numbers = signal.SIGTERM, *WARNING_SIGNALS
    before = {number: signal.signal(number, lambda *_: sys.exit(143)) for number in numbers}
    try:
        yield
    except BrokenPipeError:
        sys.exit(0)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def note(text: str) -> None:
    print_error(f"Note: {text}")


def conclude(summary: Summary, seconds: float, if_unproved: str = "") -> None:
    earlier = f" ({summary.resumed:,} from an earlier run)" if summary.resumed else ""
    print_error(
        f"{summary.rows:,} row{'s' * (summary.rows != 1)} in {seconds:,.1f} s{earlier}: "
        f"{summary.proved:,} proved, {summary.unproved:,} unproved, {summary.failed:,} failed."
    )
    if summary.accuracy:
        print_error("\n".join(_accuracy_lines(summary.accuracy)))
    if summary.unproved and if_unproved:
        print_error(if_unproved)
    if summary.failed:
        print_error("The output gives the cause of each failure under 'error'.")
        sys.exit(1)


def _accuracy_lines(accuracy: Accuracy) -> Iterator[str]:
    shares = [("truth at rank 1", accuracy.first, accuracy.rows)]
    if accuracy.baseline is not None:
        shares.append(("baseline: always the commonest truth", accuracy.baseline, accuracy.rows))
    shares.append(("truth within K", accuracy.listed, accuracy.rows))
    for name, (right, rows) in accuracy.variables.items():
        shares.append((f"{name} right at rank 1", right, rows))
        recall = accuracy.recall[name] if accuracy.recall else {}
        shares += [(f"  recall of {name}={state}", *counts) for state, counts in recall.items()]
    width = max(len(label) for label, _, _ in shares)
    yield "Accuracy, over the answered rows that give a true state:"
    for label, right, rows in shares:
        share = f"{right / rows:.1%}" if rows else "-"
        yield f"  {label:<{width}}  {share:>6}  ({right:,} of {rows:,})"
