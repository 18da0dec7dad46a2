"""Why rank 1 rather than a rival: what each finding adds, and whether the findings fit together.

Each figure is a ratio of probabilities with and without a finding. See Jensen and Nielsen (2007),
sections 5.5 and 5.6, for conflicts and for sensitivity to evidence.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace

import numpy as np

from abductor.diagnosis.probabilities import is_spent, log_probabilities, priors
from abductor.engine.settings import Settings, Watcher
from abductor.engine.solver import Solver
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget
from abductor.model.errors import ImpossibleEvidenceError, InputError, LimitError
from abductor.model.evidence import Evidence, combine
from abductor.model.filter import Filter
from abductor.model.query import Query
from abductor.model.result import TIE, Result

_DEPTHS = 100, 1000, 10_000  # How far down the rival's rank is looked for, in turn.
_MOST_STATES = 2_000_000
_CASES_AT_ONCE = 256
_LEAST_SHARE = 1 / 8  # Of the time left, for one search. With less, none of many might finish.


@dataclass(frozen=True, slots=True)
class Rival:
    assignment: dict[str, str]
    log_joint: float
    probability: float | None
    rank: int | None
    """None when it is too far down to find."""
    proved: bool
    """Whether no better explanation agrees with the hypothesis."""


@dataclass(frozen=True, slots=True)
class Influence:
    """Of one finding. A figure that is out of reach is None."""

    variable: str
    log_ratio: float | None
    """ln odds of rank 1 against the rival with all findings, minus the same without this one."""
    probability: float | None
    """P(this finding | the others)."""
    best_without: dict[str, str] | None
    """The best explanation once this finding is withdrawn."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Why(Result):
    """A result, with the case for its rank 1."""

    rival: Rival | None
    """None when there is none: no second explanation, or none that agrees with the hypothesis."""
    hypothesis: Evidence = field(default_factory=dict)
    hypothesis_probability: float | None
    findings: list[Influence]
    conflict: float | None
    """ln(the product of each finding's own probability / P(evidence)). Above 0, they conflict."""

    @property
    def unchecked(self) -> list[str]:
        """The variables of the findings for which the limits left some figure out."""
        return [
            one.variable
            for one in self.findings
            if one.best_without is None
            or (one.log_ratio is None and self.rival is not None)
            or (one.probability is None and self.log_evidence is not None)
        ]


@np.errstate(all="ignore")
def why(
    solver: Solver, query: Query, hypothesis: Evidence, watcher: Watcher, budget: Budget
) -> Why:
    """The rival is the best explanation that agrees with `hypothesis`, or rank 2 without one."""
    network = solver.network
    if outside := [network.variables[v].name for v in hypothesis if v not in query.explain]:
        raise InputError(
            f"the hypothesis is about {outside[0]}, which is not explained; add it with --explain"
        )
    result = solver.solve(query, watcher, budget.share(0.5))
    inquiry = _Inquiry(solver, result, watcher, budget)
    try:
        found = inquiry.best_with(hypothesis) if hypothesis else inquiry.second()
    except LimitError:
        way_out = "; raise --time-limit or --memory-limit"
        if budget.is_interrupted():
            way_out = " before the interruption"
        raise LimitError(f"no rival was found{way_out}") from None
    states, rival = found or (None, None)
    return Why(
        **{own.name: getattr(result, own.name) for own in fields(result)},
        rival=rival,
        hypothesis=hypothesis,
        hypothesis_probability=inquiry.probability(hypothesis) if hypothesis else None,
        conflict=inquiry.conflict(),
        findings=inquiry.influences(states, rival.log_joint if rival else math.nan),
    )


class _Inquiry:
    """The further queries about one result. NaN stands for what is out of reach."""

    def __init__(self, solver: Solver, result: Result, watcher: Watcher, budget: Budget) -> None:
        self._solver, self._result, self._watcher, self._budget = solver, result, watcher, budget
        self._network, self._query = result.network, result.query
        self._filter = solver.settings.filter
        self._log_evidence = math.nan if result.log_evidence is None else result.log_evidence

    def second(self) -> tuple[Ints, Rival] | None:
        listed = self._result
        if len(listed.states) == 1 and not listed.is_exhaustive:
            listed = self._solve(self._query, 0.5, k=2, filter=self._filter)
        # Another search may put a tie in another order.
        if (is_other := (listed.states[:2] != self._result.states[0]).any(axis=1)).any():
            return self._rival(listed, int(is_other.argmax()), 2)
        if not listed.is_exhaustive:
            raise LimitError
        return None

    def best_with(self, hypothesis: Evidence) -> tuple[Ints, Rival] | None:
        result, is_thinned = self._result, self._filter.minimal or self._filter.distance > 1
        row = self._agreeing(result, hypothesis)
        if row < result.proved and not is_thinned:
            return self._rival(result, row, row + 1)
        if (both := self._with(hypothesis)) is None:
            return None
        try:
            found = self._best(both, 0.5)
        except ImpossibleEvidenceError:
            return None
        if row < len(result.states) and result.log_joints[row] >= found.log_joints[0] - TIE:
            return self._rival(result, row, row + 1)
        with suppress(LimitError):
            for k in _DEPTHS if result.complete and not is_thinned else ():
                if len(result.states) < k <= _MOST_STATES / len(self._query.explain):
                    deeper = self._solve(self._query, 0.2, k=k, filter=self._filter)
                    if (row := self._agreeing(deeper, hypothesis)) < deeper.proved:
                        return self._rival(deeper, row, max(row, len(result.states)) + 1)
                    if not deeper.complete:
                        break
        return self._rival(found, 0, None)

    def probability(self, hypothesis: Evidence) -> float | None:
        if (both := self._with(hypothesis)) is None:
            return 0.0
        weights = {variable: finding.weights for variable, finding in both.items()}
        log_joint = self._logs(weights, 1, 0.25)[0]
        return _known(np.exp(np.minimum(log_joint - self._log_evidence, 0)))

    def conflict(self) -> float | None:
        evidence = self._query.evidence
        known = priors(self._network, evidence, self._budget.share(0.25))
        if len(known) < len(evidence):
            return None
        apart = math.fsum(np.log([known[v] @ finding.weights for v, finding in evidence.items()]))
        return _known(round(apart - self._log_evidence + self._logs({}, 1, 0.25)[0], 12))

    def influences(self, rival: Ints | None, rival_log_joint: float) -> list[Influence]:
        """Return one for each finding. Those that count most for rank 1 are withdrawn first."""
        variables, result = [*self._query.evidence], self._result
        unknown = np.full(len(variables), math.nan)
        first = self._logs_without(result.states[0], 0.3)
        second = unknown if rival is None else self._logs_without(rival, 0.45)
        totals = unknown if result.log_evidence is None else self._logs_without(None, 0.5)
        ratios = np.round(result.log_joints[0] - rival_log_joint - first + second, 12) + 0.0
        influences = {}
        for done, case in enumerate(np.argsort(-ratios, kind="stable").tolist()):
            share = min(max(2 / (len(variables) - done), _LEAST_SHARE), 1)
            best = self._best_without(variables[case], first[case], totals[case], share)
            probability = _known(np.exp(self._log_evidence - totals[case]))
            name = self._network.variables[variables[case]].name
            influences[case] = Influence(name, _known(ratios[case]), probability, best)
        return [influences[case] for case in sorted(influences)]

    def _logs_without(self, states: Ints | None, share: float) -> Floats:
        """Return, for each finding, ln P(all the others), jointly with an explanation if given."""
        network, budget = self._network, self._budget.share(share)
        found = {variable: finding.weights for variable, finding in self._query.evidence.items()}
        explained = {}
        if states is not None:
            for variable, state in zip(self._query.explain, states.tolist(), strict=True):
                explained[variable] = (np.arange(network.cards[variable]) == state).astype(float)
        both = explained | {v: weights * explained.get(v, 1) for v, weights in found.items()}
        logs = np.full(len(found), math.nan)
        for start in range(0, len(found), _CASES_AT_ONCE):
            if is_spent(budget):
                break
            withdrawn, weights = [*found][start : start + _CASES_AT_ONCE], dict(both)
            for case, variable in enumerate(withdrawn):
                weights[variable] = np.repeat(both[variable][:, None], len(withdrawn), axis=1)
                weights[variable][:, case] = explained.get(variable, 1)
            cases = slice(start, start + len(withdrawn))
            logs[cases] = log_probabilities(network, weights, len(withdrawn), budget)
        return logs

    def _best_without(
        self, variable: int, log_joint: float, log_total: float, share: float
    ) -> dict[str, str] | None:
        """Rank 1 stays if it then holds half of the mass, and also if it ties."""
        found = self._result
        if not log_joint - log_total >= math.log(0.5):
            if is_spent(self._budget):
                return None
            others = {v: finding for v, finding in self._query.evidence.items() if v != variable}
            try:
                found = self._best(others, share)
            except LimitError:
                return None
            if not found.proved:
                return None
            found = self._result if found.log_joints[0] <= log_joint + TIE else found
        return found.assignment(0)

    def _best(self, evidence: Evidence, share: float) -> Result:
        """Over the same variables. Of the filters, only `max_faults` can change a rank 1."""
        query = replace(self._query, evidence=evidence, is_total=False)
        return self._solve(query, share, k=1, filter=Filter(self._filter.max_faults))

    def _solve(self, query: Query, share: float, k: int, filter: Filter) -> Result:
        """By the default method, in a `share` of the time that is left."""
        if is_spent(self._budget):
            raise LimitError
        settings = Settings(k, seed=self._solver.settings.seed, filter=filter, joint_only=True)
        solver = replace(self._solver, settings=settings, additions=())
        return solver.solve(query, self._watcher, self._budget.share(share))

    def _logs(self, weights: dict[int, Floats], cases: int, share: float) -> Floats:
        return log_probabilities(self._network, weights, cases, self._budget.share(share))

    def _with(self, hypothesis: Evidence) -> Evidence | None:
        try:
            return combine(self._network, [*self._query.evidence.values(), *hypothesis.values()])
        except InputError:  # It contradicts a finding.
            return None

    def _agreeing(self, listed: Result, hypothesis: Evidence) -> int:
        """The first row that agrees, or else the number of rows."""
        agrees = np.ones(len(listed.states) + 1, bool)
        for variable, finding in hypothesis.items():
            agrees[:-1] &= (
                finding.weights[listed.states[:, self._query.explain.index(variable)]] > 0
            )
        return int(agrees.argmax())

    def _rival(self, listed: Result, row: int, rank: int | None) -> tuple[Ints, Rival]:
        log_joint = float(listed.log_joints[row])
        probability = _known(np.exp(np.minimum(log_joint - self._log_evidence, 0)))
        rival = Rival(listed.assignment(row), log_joint, probability, rank, row < listed.proved)
        return listed.states[row], rival


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
