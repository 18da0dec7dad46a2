"""What it takes to carry on with the outputs of abductor 0.2, and to merge its shards."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from abductor.batch import journal
from abductor.batch.layouts import without_column_after
from abductor.batch.manifest import Manifest
from abductor.batch.truth import Accuracy, with_states
from abductor.engine.solver import Solver
from abductor.formats.cases.source import CaseFile

_TRUTH_PROBABILITY = re.compile(rb'("truth_rank": \w+, )"truth_probability": [^,]+, ')


def former_solvers(solver: Solver) -> Iterator[Solver]:
    """Yield what the same command may have meant to that version and to the one before it."""
    network, explain = solver.network, replace(solver.explain, default_findings={})
    yield replace(solver, explain=explain)
    if explain.is_total and not explain.is_default:  # It took `-x '*'` for an ordinary pattern.
        yield replace(solver, explain=replace(explain, named=tuple(range(len(network.variables)))))


def advice(solver: Solver) -> str:
    """Return how to ask for the defaults that have changed since, if any bear on this query."""
    explain, ways = solver.explain, []
    if explain.is_default and explain.named:
        ways.append("with no -x it explained every variable, so give -x '*' to carry on")
    if any(is_normal.all() for is_normal in (explain.normal or {}).values()):
        ways.append("it guessed the normal states that --normal left out, so give them all")
    return f" (an earlier abductor began it: {'; and '.join(ways)})" if ways else ""


def accuracy(output: Path, manifest: Manifest, cases: CaseFile) -> Accuracy:
    """Return the accuracy of a finished output, whose journal lacks the true states."""
    variables, marks = cases.columns.truth, Counter[str]()
    rows = (row for row in cases.rows() if manifest.shard_of(row.number) == manifest.shard)
    for entry, row in zip(journal.entries(journal.journal_of(output)), rows, strict=False):
        if entry.marks:
            marks[with_states(entry.marks, cases.reader.read(row).truth, variables)] += 1
    states = [cases.columns.network.variables[variable].states for variable in variables]
    return Accuracy.of(marks, manifest.truth, states)


def without_truth_probability(header: bytes, record: bytes) -> bytes:
    """Return a record of today with that version's fields. Only a table has a `header`."""
    if header:
        return without_column_after(b"truth_rank", header, record)
    return _TRUTH_PROBABILITY.sub(rb"\1", record, 1)
