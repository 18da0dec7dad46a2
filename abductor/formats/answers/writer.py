"""Results as JSON, CSV and UAI text.

A long answer repeats few names very often, so each name is escaped once and rows are joined from
those pieces.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, repeat

import numpy as np
from numpy.typing import NDArray

from abductor.formats.answers.escapes import csv_cell, csv_line, inert
from abductor.model.arrays import Ints
from abductor.model.columns import Columns
from abductor.model.evidence import Finding
from abductor.model.network import Network
from abductor.model.printable import printable
from abductor.model.result import Result
from abductor.model.variable import Variable

_STATES_AT_ONCE = 2**18
_JOINT_STATES = 512
_MOST_KEPT = 2048
_FEW_STATES = 64


class StateTexts:
    """A piece of text for every state of a network, to join into the rows of results."""

    def __init__(self, network: Network, spell: Callable[[Variable, str], str]) -> None:
        texts = [spell(v, state) for v in network.variables for state in v.states]
        self._texts = np.array(texts, dtype=object)
        self._offsets = np.cumsum([0, *network.cards])
        self._few: dict[object, list[str]] = {}

    def rows(self, variables: tuple[int, ...], states: Ints, separator: str) -> Iterator[str]:
        """The short answers of a batch repeat, so their rows are kept."""
        if states.size > _FEW_STATES:
            return self._joined(variables, states, separator)
        key = variables, separator, len(states), states.tobytes()
        if (rows := self._few.get(key)) is None:
            rows = [*self._joined(variables, states, separator)]
            if len(self._few) < _MOST_KEPT:
                self._few[key] = rows
        return iter(rows)

    def _joined(self, variables: Sequence[int], states: Ints, separator: str) -> Iterator[str]:
        texts, offsets = self._texts, self._offsets.take(variables)
        if len(states) >= 4 * _JOINT_STATES:
            states, texts, offsets = self._in_runs(variables, states, separator)
        run = _STATES_AT_ONCE // (len(offsets) + 1) + 1
        for start in range(0, len(states), run):
            pieces = texts.take(states[start : start + run] + offsets)
            yield from map(separator.join, pieces.tolist())

    def faults(self, result: Result, separator: str) -> Iterator[str]:
        offsets = self._offsets.take(result.query.explain)
        for states, is_fault in zip(result.states, result.is_fault, strict=True):
            yield separator.join(self._texts.take((states + offsets)[is_fault]))

    def _in_runs(
        self, variables: Sequence[int], states: Ints, separator: str
    ) -> tuple[Ints, NDArray[np.object_], Ints]:
        """The same rows from fewer, longer pieces: one for each joint state of a few variables."""
        columns: list[Ints] = []
        runs: list[list[str]] = []
        for variable, column in zip(variables, states.T, strict=True):
            own = self._texts[self._offsets[variable] : self._offsets[variable + 1]].tolist()
            if runs and len(runs[-1]) * len(own) <= _JOINT_STATES:
                runs[-1] = [before + separator + text for before in runs[-1] for text in own]
                columns[-1] = columns[-1] * len(own) + column
            else:
                runs.append(own)
                columns.append(column.astype(np.min_scalar_type(max(len(own), _JOINT_STATES))))
        texts = np.array([text for run in runs for text in run], dtype=object)
        return np.column_stack(columns), texts, np.cumsum([0, *map(len, runs[:-1])])


class AnswerWriter:
    """Writes the results of one network."""

    JSON_FIELDS = frozenset(
        {"method", "evidence", "explain", "log_evidence", "log_evidence_bounds", "explanations"}
        | {"posteriors", "proved", "complete", "log_bound", "evaluations", "stopped_by", "seconds"}
        | {"assumed_normal"}
    )

    def __init__(self, network: Network) -> None:
        self._network = network
        names = [variable.name for variable in network.variables]
        kept = lru_cache(_MOST_KEPT)
        self._json_names = kept(lambda variables: json.dumps([names[v] for v in variables]))
        self._json_finding = kept(
            lambda f: json.dumps({names[f.variable]: finding_value(network, f)})[1:-1]
        )

    def json(self, result: Result, load_seconds: float, **first: object) -> Iterator[str]:
        """The pieces of one line that holds one object, which begins with the fields `first`."""
        query, bounds = result.query, result.log_evidence_bounds
        findings = ", ".join(map(self._json_finding, query.evidence.values()))
        log_evidence = _json_number(result.log_evidence)
        if result.log_evidence is not None:
            limits = f"[{log_evidence}, {log_evidence}]"
        else:
            limits = json.dumps(bounds if bounds and math.isfinite(sum(bounds)) else None)
        yield (
            f'{json.dumps(first)[:-1] + ", " if first else "{"}"method": "{result.method}", '
            f'"evidence": {{{findings}}}, "explain": {self._json_names(query.explain)}, '
            f'"log_evidence": {log_evidence}, "log_evidence_bounds": {limits}, "explanations": ['
        )
        known = result.probabilities
        probabilities = repeat("null") if known is None else known.tolist()
        assignments = self._json_states.rows(result.query.explain, result.states, ", ")
        faults = repeat("") if result.query.normal is None else self._json_faults(result)
        rows = zip(assignments, result.log_joints.tolist(), probabilities, faults, strict=False)
        for rank, (assignment, log_joint, probability, more) in enumerate(rows, 1):
            yield (
                f'{", " if rank > 1 else ""}{{"rank": {rank}, "assignment": {{{assignment}}}, '
                f'"log_joint": {log_joint}, "probability": {probability}{more}}}'
            )
        optional = ""
        if query.assumed and (assumed := result.assumed_normal):
            optional += f'"assumed_normal": {json.dumps(assumed)}, '
        if result.marginals is not None:
            optional += f'"posteriors": {json.dumps(result.posteriors)}, '
        stop = f'"{result.stopped_by}"' if result.stopped_by else "null"
        yield (
            f'], {optional}"proved": {result.proved}, '
            f'"complete": {"true" if result.complete else "false"}, '
            f'"log_bound": {_json_number(result.log_bound)}, "evaluations": {result.evaluations}, '
            f'"stopped_by": {stop}, '
            f'"seconds": {{"load": {load_seconds:.6f}, "solve": {result.seconds:.6f}}}}}\n'
        )

    def _json_faults(self, result: Result) -> Iterator[str]:
        figures: Iterable[str] = repeat("")
        if result.fault_figures is not None:
            pairs = (_numbers(pair, "null") for pair in result.fault_figures.tolist())
            figures = (f', "fault_probability": {p}, "bayes_factor": {b}' for p, b in pairs)
        for faults, more in zip(self._json_states.faults(result, ", "), figures, strict=False):
            yield f', "faults": {{{faults}}}{more}'

    def csv(self, result: Result) -> Iterator[str]:
        columns = Columns.of(result)
        yield self.csv_header(columns)
        yield from self.csv_rows(result, columns)

    @staticmethod
    def csv_header(columns: Columns, before: Sequence[str] = ()) -> str:
        return csv_line(columns.headings(before, lambda name: inert(printable(name))))

    def csv_rows(self, result: Result, columns: Columns) -> Iterator[str]:
        """A line for each explanation."""
        known = result.probabilities
        masses: Iterable[str] = repeat(",")
        if known is not None:
            pairs = zip(known.tolist(), accumulate(known.tolist()), strict=True)
            masses = (f"{probability},{min(total, 1.0)}" for probability, total in pairs)
        rests = self._csv_states.rows(columns.explained, columns.states(result), "")
        if columns.has_faults:
            faults = ("," + csv_cell(printable(text)) for text in columns.faults(result))
            if result.fault_figures is not None:
                figures = (_numbers(pair, "") for pair in result.fault_figures.tolist())
                faults = (f"{own},{p},{b}" for own, (p, b) in zip(faults, figures, strict=True))
            rests = map(str.__add__, faults, rests, strict=False)
        complete = (",true" if result.complete else ",false") * columns.has_complete
        end = "\n"
        if columns.has_posteriors:
            end = ",".join(["", *_numbers(columns.posteriors(result).tolist(), "")]) + end
        rows = zip(result.log_joints.tolist(), masses, rests, strict=False)
        for rank, (log_joint, mass, rest) in enumerate(rows, 1):
            proved = "true" if rank <= result.proved else "false"
            yield f"{rank},{mass},{log_joint},{proved}{complete}{rest}{end}"

    def uai(self, result: Result) -> Iterator[str]:
        """The UAI competition's result file: the best explanation alone, and any posteriors."""
        query = result.query
        states = dict(zip(query.explain, result.states[0].tolist(), strict=True))
        if query.is_total:
            states = {v: finding.state for v, finding in query.evidence.items()} | states
            numbers = [states[variable] for variable in sorted(states)]
        else:
            numbers = [number for pair in states.items() for number in pair]
        yield "MPE\n" if query.is_total else "MMAP\n"
        yield " ".join(map(str, [len(states), *numbers])) + "\n"
        if result.posteriors is not None:
            words = [str(len(states))]
            for variable in sorted(states) if query.is_total else states:
                posterior = Columns(self._network, (variable,)).posteriors(result).tolist()
                words += map(str, [len(posterior), *posterior])
            yield f"MAR\n{' '.join(words)}\n"

    @cached_property
    def _json_states(self) -> StateTexts:
        quote = json.encoder.encode_basestring_ascii
        return StateTexts(self._network, lambda v, state: f"{quote(v.name)}: {quote(state)}")

    @cached_property
    def _csv_states(self) -> StateTexts:
        return StateTexts(self._network, lambda _, state: "," + csv_cell(printable(state)))


def finding_value(network: Network, finding: Finding) -> object:
    """As an evidence file would hold it."""
    states = network.variables[finding.variable].states
    if finding.is_soft:
        return {"likelihood": finding.weights.tolist()}
    if finding.state is not None:
        return states[finding.state]
    return [states[state] for state in finding.weights.nonzero()[0]]


def _json_number(value: float | None) -> str:
    return "null" if value is None else str(value)


def _numbers(values: Iterable[float], unknown: str) -> list[str]:
    return [unknown if math.isnan(value) else repr(value) for value in values]
