"""What a solver needs to speak of faults, and the figures that it then adds to its results."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np

from abductor.diagnosis.normal import NormalLike, likeliest_states, marked_normal, stated_normal
from abductor.diagnosis.probabilities import is_generative, is_spent, log_probabilities, marginals
from abductor.engine.solver import Solver
from abductor.inference.marginals import in_blocks
from abductor.inference.problem import weights_of
from abductor.model.arrays import Floats
from abductor.model.budget import Budget, Stopped
from abductor.model.evidence import Finding, combine, state_finding
from abductor.model.result import Result

_MOST_CASES = 1024
_ROUNDING = 1e-13  # Of a logarithm, for each unit of its size.


def diagnosing(solver: Solver, normal: NormalLike | None, budget: Budget | None = None) -> Solver:
    """`solver`, with the normal states if faults are asked about, and with its additions."""
    network, settings, explain = solver.network, solver.settings, solver.explain
    if normal is not None or settings.filter.counts_faults:
        variables = explain.given(network, solver.evidence).explain
        stated = stated_normal(network, variables, () if normal is None else normal)
        known = marked_normal(network, variables) | {v: stated[v] for v in variables if v in stated}
        unknown = [variable for variable in variables if variable not in known]
        if settings.filter.counts_faults:
            assumed = likeliest_states(network, unknown, budget or settings.budget())
            explain = replace(explain, normal=known | assumed, assumed=tuple(assumed))
        else:
            faultless = {variable: np.ones(network.cards[variable], bool) for variable in unknown}
            explain = replace(explain, normal=known | faultless)
    asked = {add_posteriors: settings.posteriors, add_fault_figures: settings.filter.minimal}
    return replace(solver, explain=explain, additions=tuple(compress(asked, asked.values())))


@np.errstate(all="ignore")
def add_posteriors(results: list[Result], budget: Budget) -> list[Result]:
    network = results[0].network
    wanted = tuple(dict.fromkeys(v for own in {r.query.explain for r in results} for v in own))
    weights = weights_of(network, [result.query.evidence for result in results])
    found: list[dict[int, Floats]] = [{} for _ in results]
    with suppress(Stopped):
        for block, own in in_blocks(network, weights, len(results), wanted, budget):
            count = len(found[block])
            for variable, columns in marginals(network, own, wanted, budget).items():
                rows = np.broadcast_to(columns.T, (count, len(columns)))
                for case, row in zip(found[block], rows, strict=True):
                    case[variable] = row
    return [replace(result, marginals=case) for result, case in zip(results, found, strict=True)]


@np.errstate(all="ignore")
def add_fault_figures(results: list[Result], budget: Budget) -> list[Result]:
    """The posterior of each explanation's faults, and their Bayes factor (Yuan, Lim and Lu 2011).

    Every explanation with a fault is one case of a block, in which its faults are findings.
    """
    network = results[0].network
    figures = [np.full((len(result.states), 2), math.nan) for result in results]
    cases = [
        (result, _faults(result, row), own[row])
        for result, own in zip(results, figures, strict=True)
        if result.log_evidence is not None
        for row in np.flatnonzero(result.is_fault.any(axis=1)).tolist()
    ]

    def logs(findings: list[list[Finding]]) -> Floats:
        weights = weights_of(network, [combine(network, own) for own in findings])
        return log_probabilities(network, weights, len(findings), budget)

    def log_priors(sets: list[list[Finding]]) -> Floats:
        """Roots are independent, so theirs need no tree."""
        factors = network.factors
        if is_plain and all(len(factors[f.variable].scope) == 1 for own in sets for f in own):
            return np.array(
                [np.log([factors[f.variable].table[f.state] for f in own]).sum() for own in sets]
            )
        return logs(sets) - log_total

    is_plain = is_generative(network)
    log_total = np.zeros(1) if is_plain else logs([[]])
    for start in range(0, len(cases), _MOST_CASES):
        if is_spent(budget):
            break
        block = cases[start : start + _MOST_CASES]
        log_evidence = np.array([result.log_evidence for result, _, _ in block])
        before = log_priors([faults for _, faults, _ in block])
        after = (
            logs([[*r.query.evidence.values(), *faults] for r, faults, _ in block]) - log_evidence
        )
        factors = np.exp(_log_odds(after, log_evidence) - _log_odds(before, log_total))
        for (_, _, row), log, factor in zip(block, after, factors, strict=True):
            row[:] = np.exp(np.minimum(log, 0)), factor if factor < math.inf else math.nan
    return [replace(r, fault_figures=own) for r, own in zip(results, figures, strict=True)]


def _faults(result: Result, row: int) -> list[Finding]:
    pairs = zip(result.query.explain, result.states[row].tolist(), strict=True)
    faults = compress(pairs, result.is_fault[row].tolist())
    return [state_finding(result.network, variable, [state]) for variable, state in faults]


def _log_odds(log_probability: Floats, log_size: Floats) -> Floats:
    """Infinite for what is certain, up to the rounding of logarithms of that size."""
    is_certain = log_probability > -_ROUNDING * (1 + abs(log_size))
    return np.where(is_certain, math.inf, log_probability - np.log(-np.expm1(log_probability)))
