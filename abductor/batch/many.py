"""Many cases in this process, for Python users: from any iterable, and from a DataFrame."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import Any, cast

import numpy as np

from abductor.batch.blocks import Findings, groups_of
from abductor.batch.layouts import Layout
from abductor.batch.truth import TRUTH_FIELDS, TruthScorer, leaving_time
from abductor.engine.settings import Watcher
from abductor.engine.solver import Answer, Group, Solver
from abductor.formats.cases.frames import FrameCases
from abductor.model.budget import Budget
from abductor.model.errors import InputError
from abductor.model.evidence import case_findings
from abductor.model.query import Query
from abductor.model.result import Result

_READ_AHEAD = 4096


def answer_mappings(solver: Solver, cases: Iterator[Any]) -> Iterator[Answer]:
    def read(case: Any) -> Findings:
        try:
            return case_findings(solver.network, case)
        except InputError as error:
            return error

    numbered = enumerate(map(read, cases), 1)
    while ahead := list(islice(numbered, _READ_AHEAD)):
        readable = (findings for _, findings in ahead if not isinstance(findings, InputError))
        observable = {finding.variable for findings in readable for finding in findings}
        yield from _answers(solver, ahead, observable)


def answer_frame(solver: Solver, frame: Any, cases: FrameCases) -> Any:
    """Each distinct case is solved and tabulated once; the rows are then picked from that table."""
    import pandas

    cases.check(solver.explain, solver.evidence)
    if cases.truth:
        solver = leaving_time(solver)
    layout = Layout(solver, cases.columns.keep, TRUTH_FIELDS if cases.truth else ())
    budget = solver.settings.budget(cases=max(len(cases.case_of), 1))
    answers = list(_answers(solver, list(enumerate(cases.cases, 1)), cases.columns.observable))
    results = [answer for answer in answers if isinstance(answer, Result)]
    # For each line of the table: its row of the frame, its case, and its place among the results.
    listed = np.array([len(a.states) if isinstance(a, Result) else 0 for a in answers], int)
    counts = np.maximum(listed, 1)[cases.case_of]
    rows = np.repeat(np.arange(len(frame)), counts)
    offsets, owners = np.arange(len(rows)) - (counts.cumsum() - counts)[rows], cases.case_of[rows]
    picks = np.where(listed[owners] > 0, (listed.cumsum() - listed)[owners] + offsets, -1)

    def picked(values: Any) -> Any:
        """With blanks for the cases that failed, in a type that keeps the others as they are."""
        values = pandas.Series(values).infer_objects().array if values.dtype == object else values
        if len(results) < len(answers) and values.dtype.kind in "iub":
            values = pandas.array(np.asarray(values))
        return pandas.api.extensions.take(values, picks, allow_fill=True)

    named = cases.columns.id
    labels = [frame.index.to_flat_index() if named is None else frame.iloc[:, named]]
    labels += [frame.iloc[:, column] for column in cases.columns.kept]
    columns = [values.array.take(rows) for values in labels]
    if cases.truth:
        columns += [column[rows] for column in _truth_columns(solver, answers, cases, budget)]
    errors = pandas.array([None if isinstance(a, Result) else str(a) for a in answers], "string")
    logs = np.array([getattr(answer, "log_evidence", None) for answer in answers], float)
    columns += [errors.take(owners), logs[owners]]
    headings = layout.columns.headings(layout.leading_headings)
    blank = [np.empty(0, object)] * (len(headings) - len(columns))
    columns += map(picked, layout.columns.arrays(results) if results else blank)
    table = pandas.DataFrame(dict(zip(headings, columns, strict=True)), copy=False)
    return table.set_axis(frame.index.take(rows))


def _truth_columns(
    solver: Solver, answers: list[Answer], cases: FrameCases, budget: Budget
) -> list[Any]:
    """Return the rank and the probability of the truth, for each row of the frame."""
    import pandas

    table = np.column_stack([cases.case_of, *cases.truth.values()])
    distinct, place_of = np.unique(table, axis=0, return_inverse=True)
    labelled = {}
    for place, (case, *states) in enumerate(distinct.tolist()):
        truth = {v: state for v, state in zip(cases.truth, states, strict=True) if state >= 0}
        if truth and isinstance(answer := answers[case], Result):
            labelled[place] = answer, truth
    scorer = TruthScorer(solver, [*cases.truth], solver.block_size(cases.columns.observable))
    scores = scorer.scores([*labelled.values()], budget)
    ranks, probabilities = np.zeros(len(distinct), np.int64), np.full(len(distinct), np.nan)
    for place, (rank, probability, _) in zip(labelled, scores, strict=True):
        ranks[place], probabilities[place] = rank or 0, probability
    return [pandas.arrays.IntegerArray(ranks, ranks == 0)[place_of], probabilities[place_of]]


def _independent(answer: Answer) -> Answer:
    """Return a copy that can be edited without changing the answer of an equal case."""
    if not isinstance(answer, Result):
        return copy(answer)
    query, marginals = answer.query, answer.marginals
    return replace(
        answer,
        query=replace(query, evidence=dict(query.evidence)),
        states=answer.states.copy(),
        log_joints=answer.log_joints.copy(),
        marginals=None if marginals is None else {v: row.copy() for v, row in marginals.items()},
        fault_figures=copy(answer.fault_figures),
    )


def _answers(
    solver: Solver, cases: list[tuple[int, Findings]], observable: Iterable[int]
) -> Iterator[Answer]:
    watcher, pending, repeated = Watcher(), dict[int, Answer | Group](), set[int]()
    groups = groups_of(solver, dict(cases), solver.block_size(observable), watcher)
    for number, _ in cases:
        while number not in pending:
            group = next(groups)
            pending |= dict.fromkeys(group.numbers, group)
        if isinstance(found := pending[number], Group):
            answer = found.answer
            answer = solver.alone(number, answer, watcher) if isinstance(answer, Query) else answer
            pending |= dict.fromkeys(found.numbers, answer)
            if len(found.numbers) > 1:
                repeated.update(found.numbers)
        answer = cast(Answer, pending.pop(number))
        yield _independent(answer) if number in repeated else answer
