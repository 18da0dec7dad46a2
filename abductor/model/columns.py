"""Results as a table with a row for each explanation: what CSV, Parquet and DataFrames share."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abductor.model.arrays import Floats, Ints
from abductor.model.network import Network
from abductor.model.result import Result


@dataclass(frozen=True, slots=True)
class Columns:
    """The figures, then a state for each explained variable, then their posteriors."""

    network: Network
    explained: tuple[int, ...]
    """Each is explained in a result, or was observed outright there."""
    has_faults: bool = False
    has_fault_figures: bool = False
    has_posteriors: bool = False
    has_complete: bool = True

    @classmethod
    def of(cls, result: Result) -> Columns:
        asked = result.query.normal, result.fault_figures, result.marginals
        return cls(result.network, result.query.explain, *[part is not None for part in asked])

    @property
    def figures(self) -> list[str]:
        names = ["rank", "probability", "cumulative_probability", "log_joint", "proved"]
        names += ["complete"] * self.has_complete + ["faults"] * self.has_faults
        return names + ["fault_probability", "bayes_factor"] * self.has_fault_figures

    def headings(self, before: Sequence[str] = (), spell: Callable[[str], str] = str) -> list[str]:
        """Of the columns `before` and of these. They are distinct as `spell` writes them."""
        variables = [self.network.variables[variable] for variable in self.explained]
        headings = distinct(
            [*before, *self.figures], [spell(v.name) for v in variables], "variable"
        )
        states = (spell(f"P({v.name}={state})") for v in variables for state in v.states)
        return distinct(headings, states if self.has_posteriors else (), "posterior")

    def states(self, result: Result) -> Ints:
        """(explanations, explained): a variable that was observed shows what was seen."""
        query = result.query
        if query.explain == self.explained:
            return result.states
        states = np.zeros((len(result.states), len(self.network.variables)), result.states.dtype)
        states[:, list(query.evidence)] = [f.state or 0 for f in query.evidence.values()]
        states[:, list(query.explain)] = result.states
        return states.take(self.explained, axis=1)

    def faults(self, result: Result) -> Iterator[str]:
        """Of each explanation, as in `PrtOn=No + PTROFFLINE=Offline`."""
        variables = [self.network.variables[variable] for variable in result.query.explain]
        for states, is_fault in zip(result.states, result.is_fault, strict=True):
            faults = compress(zip(variables, states.tolist(), strict=True), is_fault.tolist())
            yield " + ".join([f"{v.name}={v.states[state]}" for v, state in faults])

    def posteriors(self, result: Result) -> Floats:
        """For every state of every variable in turn; NaN when they were out of reach."""
        cards, known, evidence = self.network.cards, result.marginals, result.query.evidence
        if not known and result.query.explain:
            return np.full(sum(cards[variable] for variable in self.explained), math.nan)
        parts = [
            known[v] if known and v in known else evidence[v].weights > 0 for v in self.explained
        ]
        return np.concatenate([*parts, []])

    @np.errstate(under="ignore")
    def arrays(self, results: Sequence[Result], objects: bool = True) -> list[NDArray[Any]]:
        """One for each heading, over all the rows of one or more results. NaN is "not known".

        States are the model's own objects if it has them and `objects` is set, and else names.
        """
        counts = np.array([len(result.states) for result in results])
        owners = np.repeat(np.arange(len(results)), counts)
        ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners] + 1
        log_joints = np.concatenate([result.log_joints for result in results])
        log_evidence = np.array([result.log_evidence for result in results], float)
        log_shares: Floats = log_joints - log_evidence.take(owners)
        probabilities = np.exp(log_shares.clip(max=0))
        parts = np.split(probabilities, counts.cumsum()[:-1]) if counts.max() > 1 else []
        totals = np.concatenate([part.cumsum() for part in parts]) if parts else probabilities
        arrays: list[NDArray[Any]] = [ranks, probabilities, np.minimum(totals, 1.0), log_joints]
        arrays.append(ranks <= np.array([result.proved for result in results])[owners])
        if self.has_complete:
            arrays.append(np.array([result.complete for result in results])[owners])
        if self.has_faults:
            arrays.append(np.array([text for r in results for text in self.faults(r)], object))
        if self.has_fault_figures:
            figures = [r.fault_figures for r in results if r.fault_figures is not None]
            arrays += list(np.concatenate(figures).T)
        states = np.concatenate([self.states(result) for result in results])
        for number, column in zip(self.explained, states.T, strict=True):
            variable = self.network.variables[number]
            own = (objects and variable.state_objects) or variable.states
            arrays.append(np.fromiter(own, object).take(column))
        if self.has_posteriors:
            arrays += list(np.array([self.posteriors(result) for result in results])[owners].T)
        return arrays


def distinct(taken: Sequence[str], names: Iterable[str], kind: str) -> list[str]:
    """`taken` and then `names`, of which one that is taken already says what `kind` it is."""
    names = list(names)
    headings, used = dict.fromkeys(taken), {*taken, *names}
    for name in names:
        if name in headings:
            others = (f"{name} ({kind}{f' {n}' * (n > 1)})" for n in count(1))
            used.add(name := next(other for other in others if other not in used))
        headings[name] = None
    return list(headings)
