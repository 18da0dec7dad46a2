"""The answer to a query."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np

from abductor.model.arrays import Bools, Floats, Ints
from abductor.model.network import Network
from abductor.model.printable import printable
from abductor.model.query import Query

TIE = 1e-9
"""Explanations whose `log_joint` differ by no more than this are tied."""

_STATES_AT_ONCE = 2**18

type Stop = Literal["time", "memory", "interrupt"]


@dataclass(frozen=True, slots=True)
class Explanation:
    rank: int
    assignment: dict[str, str]
    log_joint: float
    """ln P(assignment, evidence)."""
    probability: float | None
    """P(assignment | evidence); None when P(evidence) was out of reach."""
    faults: dict[str, str] | None = None
    """The part of the assignment that is not normal, where faults were asked about."""
    fault_probability: float | None = None
    """P(these faults | evidence), whatever the other variables are."""
    bayes_factor: float | None = None
    """P(evidence | these faults) / P(evidence | not all of them); None also when infinite."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Distinct, possible explanations, best first, and how far their order is proved."""

    network: Network
    query: Query
    method: str
    states: Ints
    """(explanations, explained variables): column i holds states of `query.explain[i]`."""
    log_joints: Floats
    log_evidence: float | None
    proved: int
    """How many leading ranks are proved right, up to ties."""
    log_bound: float | None
    """No unlisted explanation scores higher. None when no bound is known or none is left."""
    is_exhaustive: bool
    """Whether every possible explanation is known to be listed."""
    evaluations: int
    seconds: float
    complete: bool
    """Whether all that was asked for is listed and proved: K ranks, the mass, or all there is."""
    log_evidence_bounds: tuple[float, float] | None
    """Certain to hold ln P(evidence)."""
    stopped_by: Stop | None = None
    """What cut the work short, if anything did."""
    marginals: Mapping[int, Floats] | None = None
    """The posteriors by number, where they were asked for; empty if they were out of reach."""
    fault_figures: Floats | None = None
    """(explanations, 2): `fault_probability` and `bayes_factor`, with NaN for None."""

    def __repr__(self) -> str:
        return f"<Result: {len(self.log_joints)} explanations, {self.proved} proved>"

    @property
    def explain(self) -> list[str]:
        """The names of the explained variables."""
        return [self.network.variables[variable].name for variable in self.query.explain]

    @cached_property
    @np.errstate(under="ignore")
    def probabilities(self) -> Floats | None:
        """P(explanation | evidence) at each rank."""
        if self.log_evidence is None:
            return None
        return np.exp(np.minimum(self.log_joints - self.log_evidence, 0.0))

    @property
    def mass(self) -> float | None:
        """The posterior probability that one of the listed explanations is true."""
        probabilities = self.probabilities
        return None if probabilities is None else min(math.fsum(probabilities), 1.0)

    @property
    def posteriors(self) -> dict[str, dict[str, float]] | None:
        """P(state | evidence) for each explained variable, if asked for and within reach."""
        if self.marginals is None or (self.query.explain and not self.marginals):
            return None
        variables = self.network.variables
        return {
            variables[v].name: dict(
                zip(variables[v].states, self.marginals[v].tolist(), strict=True)
            )
            for v in self.query.explain
        }

    @property
    def assumed_normal(self) -> dict[str, list[str]] | None:
        """The states that a filter took for normal because they are likeliest; None if none."""
        return self.query.assumed_normal(self.network) or None

    @cached_property
    def is_fault(self) -> Bools:
        """For each of `states`; nothing is one unless faults were asked about."""
        normal, explain = self.query.normal, self.query.explain
        is_fault = np.zeros(self.states.shape, bool)
        if normal is not None and explain:
            flags = [normal[variable] for variable in explain]
            table, offsets = ~np.concatenate(flags), np.cumsum([0, *map(len, flags[:-1])])
            run = _STATES_AT_ONCE // len(explain) + 1
            for start in range(0, len(is_fault), run):
                is_fault[start : start + run] = table[self.states[start : start + run] + offsets]
        return is_fault

    def assignment(self, row: int) -> dict[str, str]:
        """Of one explanation, counted from 0."""
        variables = map(self.network.variables.__getitem__, self.query.explain)
        return {
            v.name: v.states[s] for v, s in zip(variables, self.states[row].tolist(), strict=True)
        }

    @cached_property
    def explanations(self) -> list[Explanation]:
        variables = [self.network.variables[variable] for variable in self.query.explain]
        assignments = [
            {v.name: v.states[state] for v, state in zip(variables, states, strict=True)}
            for states in self.states.tolist()
        ]
        known = self.probabilities
        probabilities = [None] * len(self.states) if known is None else known.tolist()
        ranks = range(1, len(assignments) + 1)
        columns: list[Any] = [ranks, assignments, self.log_joints.tolist(), probabilities]
        if self.query.normal is not None:
            pairs = zip(assignments, self.is_fault.tolist(), strict=True)
            columns.append([dict(compress(own.items(), flags)) for own, flags in pairs])
        if self.fault_figures is not None:
            figures = self.fault_figures.T.tolist()
            columns += [[None if math.isnan(x) else x for x in column] for column in figures]
        return [Explanation(*fields) for fields in zip(*columns, strict=True)]

    def to_frame(self) -> Any:
        """A pandas DataFrame with the columns of the CSV format, and the model's own states."""
        import pandas

        from abductor.model.columns import Columns

        columns = Columns.of(self)
        arrays = zip(columns.headings(), columns.arrays([self]), strict=True)
        return pandas.DataFrame(dict(arrays)).infer_objects()

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        from html import escape

        table = self.to_frame().to_html(index=False, max_rows=60, max_cols=40, na_rep="")
        if caveat := self.query.caveat(self.network):
            table += f"\n<p>{escape(caveat)}</p>"
        return "\n".join(map(printable, table.split("\n")))
