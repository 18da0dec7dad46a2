"""A DataFrame as cases. Each distinct value of a column is resolved once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abductor.formats.cases.columns import CaseColumns, Headings, Roles
from abductor.formats.cases.leaks import check_leaks
from abductor.formats.cases.rows import true_states
from abductor.formats.unread import require
from abductor.model.arrays import Ints
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence, Finding, finding_of, shown_values
from abductor.model.names import fold
from abductor.model.network import Network
from abductor.model.query import ExplanationSet

_Reading = Finding | InputError | None


@dataclass(frozen=True, slots=True)
class FrameCases:
    frame: Any
    """As pandas holds it, with a column for each level of its index that is read."""
    columns: CaseColumns
    cases: list[list[Finding] | InputError]
    """The distinct ones, in the order of their first rows."""
    case_of: Ints
    """For each row, its position in `cases`."""
    truth: dict[int, Ints]
    """For each variable of the truth, its state in each row, or -1 for a blank."""

    def check(self, explain: ExplanationSet, evidence: Evidence) -> None:
        """Refuse a frame whose answers would be its own labels."""
        counted = zip(self.cases, np.bincount(self.case_of).tolist(), strict=True)
        check_leaks(self.columns, counted, explain, evidence)


def read_frame(
    frame: Any,
    network: Network,
    *,
    id: str | None = None,
    keep: Headings = (),
    truth: Headings = (),
    ignore: Headings = (),
) -> FrameCases:
    import pandas

    frame = _as_pandas(frame)
    known = [str(name) for name in (*frame.columns, *frame.index.names)]
    roles = Roles.of(id, keep, truth, ignore, known=known)
    frame = _with_index_columns(frame, network, roles)
    columns = CaseColumns(network, [str(heading) for heading in frame.columns], roles)
    columns.check_as_header()
    read = [_read(network, v, frame.iloc[:, column]) for column, v in columns.evidence.items()]
    states: dict[int, Ints] = {}
    for column, variable in columns.truths.items():
        readings, codes = _read(network, variable, frame.iloc[:, column])
        states[variable] = np.array([_state(r) for r in readings], np.intp)[codes]
        faults = [_fault_as_truth(network, reading) for reading in readings]
        read.append(_merged(faults, codes))
    case_of = np.zeros(len(frame), np.intp)
    for readings, codes in read:
        case_of = pandas.factorize(case_of * len(readings) + codes)[0]
    firsts = np.unique(case_of, return_index=True)[1]
    table = np.empty((len(firsts), len(read)), object)
    has_fault = np.zeros(len(firsts), bool)
    for column, (readings, codes) in enumerate(read):
        picks = codes[firsts]
        table[:, column] = np.array(readings, object).take(picks, axis=0)
        has_fault |= np.array([isinstance(r, InputError) for r in readings])[picks]
    cases: list[list[Finding] | InputError] = [[*filter(None, row)] for row in table.tolist()]
    for case in np.flatnonzero(has_fault):
        cases[case] = next(r for r in table[case] if isinstance(r, InputError))
    return FrameCases(frame, columns, cases, case_of, states)


def _as_pandas(frame: Any) -> Any:
    import pandas

    if isinstance(frame, pandas.DataFrame):
        return frame
    if hasattr(frame, "to_pandas") and hasattr(frame, "schema"):
        require("A polars frame", "pyarrow")
        return frame.to_pandas(integer_object_nulls=True)  # Floats would round long ids.
    advice = "call its collect()" if hasattr(frame, "collect") else "for mappings, use kmpe_many"
    raise TypeError(
        "the cases must be a pandas DataFrame, a polars DataFrame or an Arrow table, "
        f"not a {type(frame).__name__}; {advice}"
    )


def _with_index_columns(frame: Any, network: Network, roles: Roles) -> Any:
    """Return the frame with a column for each level that is named after a variable or in a role."""
    headings, named = {fold(str(heading)) for heading in frame.columns}, roles.names()
    for level, name in enumerate(frame.index.names):
        if name is None:
            continue
        values = frame.index.get_level_values(level)
        if network.variable_names.find(str(name)) is None:
            is_read = fold(str(name)) in named - headings
        else:  # `set_index` may have left its column in place.
            is_read = name not in frame.columns or not frame[name].equals(
                values.to_series(frame.index)
            )
        if is_read:
            frame = frame.copy(deep=False)
            frame.insert(frame.shape[1], name, values, allow_duplicates=True)
    return frame


def _read(network: Network, variable: int, column: Any) -> tuple[list[_Reading], Ints]:
    """The distinct readings of a column, and for each row the position of its own."""
    import pandas

    def reading(value: object) -> _Reading:
        try:
            return finding_of(network, variable, value)
        except InputError as error:
            return error.with_traceback(None)

    is_mixed = column.dtype == object and pandas.api.types.infer_dtype(column).startswith("mixed")
    if is_mixed or column.dtype.type in (list, dict):  # Lists have no hash.
        return _merged([*map(reading, column.to_numpy())], np.arange(len(column)))
    codes, values = pandas.factorize(column.array)  # A missing value has the code -1.
    values = shown_values(values)
    if values.dtype.kind != "f" or not (borders := network.variables[variable].borders):
        return _merged([*map(reading, values), None], codes)
    numbers = np.asarray(values)
    zones = np.searchsorted(borders, numbers, "left") + np.searchsorted(borders, numbers, "right")
    _, firsts, zones = np.unique(zones, return_index=True, return_inverse=True)
    readings = np.array([*map(reading, numbers[firsts]), None], object)[
        np.append(zones, -1)
    ].tolist()
    for position, shared in enumerate(readings):
        if isinstance(shared, InputError):  # Each names its own number.
            readings[position] = reading(numbers[position])
    return _merged(readings, codes)


def _merged(readings: Sequence[_Reading], codes: Ints) -> tuple[list[_Reading], Ints]:
    """With equal readings as one: many measurements give the same finding."""
    positions: dict[_Reading, int] = {}
    merged = np.array([positions.setdefault(reading, len(positions)) for reading in readings])
    return list(positions), merged[codes]


def _state(reading: _Reading) -> int:
    return reading.state if isinstance(reading, Finding) and reading.state is not None else -1


def _fault_as_truth(network: Network, reading: _Reading) -> InputError | None:
    if isinstance(reading, InputError):
        return reading
    try:
        true_states(network, [reading])
    except InputError as error:
        return error.with_traceback(None)
    return None
