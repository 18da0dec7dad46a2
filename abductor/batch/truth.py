"""How answers compare with the true states that their rows give."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.engine.solver import Solver
from abductor.inference.problem import weights_of
from abductor.model.budget import Budget, Stopped
from abductor.model.evidence import Evidence, state_finding
from abductor.model.result import Result

type Truth = Mapping[int, int]
"""The true state of each variable for which a row gives one."""

TRUTH_FIELDS = ("truth_rank", "truth_probability")


class Score(NamedTuple):
    """How one answer compares with one row's truth. The default is for a row that lacks either."""

    rank: int | None = None
    """The first that agrees with all the true states."""
    probability: float | None = None
    """P(the true states | evidence), listed or not. None where it is out of reach."""
    marks: str = ""
    """What a journal keeps for the summary, such as `k+-?:1,0,`.

    The first mark is 1 for rank 1, k for a later one, or 0 for none. Then each variable has + or -
    for whether rank 1 has it right, or ? if the row does not say. The numbers of the true states
    follow the colon, from format version 3 on.
    """


@dataclass(frozen=True, slots=True)
class TruthScorer:
    solver: Solver
    variables: Sequence[int]
    """Those of which the rows may give the true state."""
    block_size: int
    """How many cases the engine takes at once."""

    def scores(self, rows: Sequence[tuple[Result, Truth]], budget: Budget) -> list[Score]:
        """Return the score of each answer against its truth, which holds at least one state."""
        keys = [(result, *truth.items()) for result, truth in rows]
        scores, unlisted = {}, {}
        for key, (result, truth) in dict(zip(keys, rows, strict=True)).items():
            scores[key] = score = self._by_list(result, truth)
            if score.probability is None and result.log_evidence is not None:
                unlisted[key] = result.log_evidence, self._with_truth(result.query.evidence, truth)
        for block in batched(unlisted.items(), self.block_size, strict=False):
            logs = self._log_probabilities([findings for _, (_, findings) in block], budget)
            for (key, (log_evidence, _)), log_joint in zip(block, logs, strict=True):
                scores[key] = scores[key]._replace(probability=_given(log_joint, log_evidence))
        return [scores[key] for key in keys]

    def _by_list(self, result: Result, truth: Truth) -> Score:
        """Return the score, with a probability only if that needs no more inference."""
        explain, evidence = result.query.explain, result.query.evidence
        columns = [explain.index(variable) for variable in truth]
        agrees = np.equal(result.states.take(columns, axis=1), list(truth.values()))
        rank = int(whole.argmax()) + 1 if (whole := agrees.all(axis=1)).any() else None
        signs = {v: "+" if right else "-" for v, right in zip(truth, agrees[0], strict=True)}
        marks = "0" if rank is None else "1" if rank == 1 else "k"
        marks += "".join([signs.get(variable, "?") for variable in self.variables])
        probability = None
        if rank and len(truth) == len(explain):
            probability = _given(result.log_joints.item(rank - 1), result.log_evidence)
        elif any(v in evidence and not evidence[v].weights[state] for v, state in truth.items()):
            probability = 0.0  # A default observation of the model says otherwise.
        return Score(rank, probability, with_states(marks, truth, self.variables))

    def _with_truth(self, evidence: Evidence, truth: Truth) -> Evidence:
        network = self.solver.network
        return {**evidence, **{v: state_finding(network, v, [s]) for v, s in truth.items()}}

    @np.errstate(all="ignore")
    def _log_probabilities(self, cases: Sequence[Evidence], budget: Budget) -> list[float | None]:
        """Return ln P(findings) for each case of a block, or None where it is out of reach."""
        network, seconds = self.solver.network, len(cases) * self.solver.settings.seconds
        with suppress(Stopped, MemoryError):
            budget.check()
            total = ProbabilityOfEvidence(network, weights_of(network, cases))
            if (logs := total.compute(budget, most_seconds=seconds)) is not None:
                return [*logs.tolist()]
        if len(cases) == 1:
            return [None]
        return [self._log_probabilities([case], budget)[0] for case in cases]


def leaving_time(solver: Solver) -> Solver:
    """Return a solver whose search leaves a part of each case's time for scoring the truth."""
    return replace(solver, additions=solver.additions or (_add_nothing,))


def with_states(marks: str, truth: Truth, variables: Sequence[int]) -> str:
    """Return the marks of an answer, followed by the true states."""
    return f"{marks}:{','.join([str(truth.get(variable, '')) for variable in variables])}"


def without_states(marks: str) -> str:
    """Return the marks as format version 2 has them."""
    return marks.partition(":")[0]


@dataclass(frozen=True, slots=True)
class Accuracy:
    """Counts over the rows that have an answer and at least one true state."""

    rows: int
    first: int
    """How many have the truth at rank 1."""
    listed: int
    """How many have it at any rank."""
    variables: dict[str, tuple[int, int]]
    """For each, how often rank 1 has it right, and how many rows give its true state."""
    baseline: int | None = None
    """How many would be right if the answer were always the commonest truth."""
    recall: dict[str, dict[str, tuple[int, int]]] | None = None
    """For each variable and state that is ever true, how often rank 1 has it then, and how often
    it is true. This and `baseline` are None only in a merge of the shards of abductor 0.2."""

    @classmethod
    def of(
        cls, marks: Counter[str], names: Sequence[str], states: Sequence[Sequence[str]]
    ) -> Accuracy:
        """Return the sum of the rows' marks. `states` is empty if the marks do not hold them."""

        def count(place: int, signs: str) -> int:
            return sum(rows for row, rows in marks.items() if row and row[place] in signs)

        variables = {name: (count(i, "+"), count(i, "+-")) for i, name in enumerate(names, 1)}
        accuracy = cls(count(0, "1k0"), count(0, "1"), count(0, "1k"), variables)
        if not states:
            return accuracy
        truths, true, found = Counter[_States](), Counter[_Place](), Counter[_Place]()
        for row, rows in marks.items():
            if row:
                signs, numbers = row[1:].split(":")
                truth = tuple(
                    (v, int(state)) for v, state in enumerate(numbers.split(",")) if state
                )
                truths[truth] += rows
                true.update(dict.fromkeys(truth, rows))
                found.update({(v, state): rows for v, state in truth if signs[v] == "+"})
        recall: dict[str, dict[str, tuple[int, int]]] = {name: {} for name in names}
        for v, state in sorted(true):
            recall[names[v]][states[v][state]] = found[v, state], true[v, state]
        return replace(accuracy, baseline=_baseline(truths, true), recall=recall)


type _Place = tuple[int, int]
"""A variable's position among those of the truth, and one of its states."""
type _States = tuple[_Place, ...]


def _baseline(truths: Counter[_States], true: Counter[_Place]) -> int:
    """Return how many rows agree with the commonest truth.

    Where that leaves a variable blank, the variable's own commonest state stands in.
    """
    commonest = dict(sorted(true, key=lambda place: (true[place], place)))
    guess = commonest | dict(max(truths, key=lambda truth: (truths[truth], truth)))
    return max(
        sum(rows for truth, rows in truths.items() if all(each[v] == state for v, state in truth))
        for each in (guess, commonest)
    )


def _given(log_joint: float | None, log_evidence: float | None) -> float | None:
    if log_joint is None or log_evidence is None:
        return None
    return math.exp(min(log_joint - log_evidence, 0.0))


def _add_nothing(results: list[Result], _: Budget) -> list[Result]:
    return results
