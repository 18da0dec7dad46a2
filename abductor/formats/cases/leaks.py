"""The refusal of labels that would be read as evidence, and so come back as the answers."""

from collections import Counter
from collections.abc import Iterable, Sequence

from abductor.formats.cases.columns import CaseColumns
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence, Finding
from abductor.model.network import Network
from abductor.model.query import ExplanationSet

type CountedCases = Iterable[tuple[Sequence[Finding] | InputError, int]]
"""Each case, with the number of rows that hold it."""

_LABELLED_SHARE = 2 / 3


def check_leaks(
    columns: CaseColumns, cases: CountedCases, explain: ExplanationSet, evidence: Evidence
) -> None:
    """Refuse a table whose answers would be its own labels. The rows are read only if they may."""
    network, truth = columns.network, set(columns.truth)
    explained = set(explain.given(network, {}).explain)
    if stray := truth - explained:
        raise InputError(f"--truth is for explained variables; add {_listed(network, stray)} to -x")
    if stray := truth & set(evidence):
        listed = _listed(network, stray)
        raise InputError(f"--truth is never evidence; drop the finding on {listed}")
    if explain.is_total:
        return
    copied = {columns.evidence[column] for column in columns.labels if column in columns.evidence}
    if leaks := copied & explained:
        raise _leak(network, leaks, "is explained, and a column that is copied is evidence too")
    if len(explained) == len(network.variables) and not explain.outright:
        return  # Like total abduction, it asks for whatever a row leaves open.
    unknown = explained - {v for v, finding in evidence.items() if finding.state is not None}
    if not unknown:
        raise InputError("the evidence for every row leaves nothing to explain; drop some of it")
    if unknown <= columns.observable or explain.outright & columns.observable:
        _check_rows(network, cases, unknown, explain.outright)


def _check_rows(
    network: Network, cases: CountedCases, explained: set[int], named: frozenset[int]
) -> None:
    """A state that a few rows give is evidence about the other explained variables: no label."""
    rows = settled = partial = 0
    given = Counter[int]()
    for findings, count in cases:
        if isinstance(findings, InputError) or not findings:
            continue
        rows += count
        if states := explained.intersection(f.variable for f in findings if f.state is not None):
            given.update(dict.fromkeys(states, count))
            if states == explained:
                settled += count
            else:
                partial += count
    most = max(_LABELLED_SHARE * rows, 1)
    if settled and (not partial or settled >= most):
        share = "every row gives" if settled == rows else f"{settled:,} of {rows:,} rows give"
        raise _leak(network, explained, f"is explained, but {share} its state")
    if leaks := {variable for variable in named if given[variable] >= most}:
        is_whole = all(given[variable] == rows for variable in leaks)
        share = "every row gives" if is_whole else "most rows give"
        raise _leak(network, leaks, f"is explained, but {share} its state")


def _leak(network: Network, variables: set[int], cause: str) -> InputError:
    listed = _listed(network, variables)
    subject = listed if len(variables) == 1 else f"each of {listed}"
    return InputError(
        f"{subject} {cause}, so the answers would only repeat it; "
        f"use --truth {listed} instead, to score them against it, or --ignore {listed}"
    )


def _listed(network: Network, variables: set[int]) -> str:
    return ",".join(network.variables[variable].name for variable in sorted(variables))
