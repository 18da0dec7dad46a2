"""Exact probabilities for the questions about an answer, as far as the limits allow."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.engine.memory import working_memory
from abductor.engine.settings import Settings
from abductor.inference.marginals import Marginals, in_blocks, marginals_in_groups
from abductor.inference.problem import Weights
from abductor.model.arrays import Floats
from abductor.model.budget import Budget, Stopped
from abductor.model.errors import LimitError
from abductor.model.network import Factor, Network

type Distributions = dict[int, Floats]
"""A probability for each state, by variable. One that is out of reach is missing."""

_TINY = 1e-10
_MOST_POSITIVE = 22  # With more, limits that allow one sum are still too low for the candidates.
_FEW_POSITIVE = 12  # The default limits allow thousands of candidates.
_PRIORS: WeakKeyDictionary[Network, Distributions] = WeakKeyDictionary()


def is_generative(network: Network) -> bool:
    """Whether each table is a distribution given its parents, with no evidence absorbed."""
    return network.is_bayesian and all(factor.is_conditional for factor in network.factors)


def is_spent(budget: Budget) -> bool:
    """Return whether no work should begin: even a first plan takes a while on a large network."""
    return budget.seconds_left <= 0 or budget.is_interrupted()


def exact_marginals(
    network: Network, weights: Weights, wanted: tuple[int, ...], budget: Budget
) -> Iterator[Marginals]:
    """Yield the groups of `marginals_in_groups`, with all the digits of a rare state.

    That finds the states of a noisy node by subtraction, so its tiny ones are summed again here.
    """
    budget.check()
    may_subtract = network.is_noisy and all(weight.ndim == 1 for weight in weights.values())
    log_evidence = None
    for group in marginals_in_groups(network, weights, wanted, budget):
        for variable, marginal in group.items() if may_subtract else ():
            if variable in weights or isinstance(network.factors[variable], Factor):
                continue
            for state in np.flatnonzero(marginal < _TINY).tolist():
                if log_evidence is None:
                    [log_evidence] = log_probabilities(network, weights, 1, budget)
                finding = {variable: np.eye(len(marginal))[state]}
                [log_joint] = log_probabilities(network, {**weights, **finding}, 1, budget)
                if not math.isnan(log_joint - log_evidence):
                    marginal[state] = np.exp(log_joint - log_evidence)
            budget.check()
        yield group


def marginals(
    network: Network, weights: Weights, wanted: tuple[int, ...], budget: Budget
) -> Marginals:
    """Return those of all the `wanted` variables, or raise `Stopped`."""
    groups = exact_marginals(network, weights, wanted, budget)
    return {variable: marginal for group in groups for variable, marginal in group.items()}


@np.errstate(all="ignore")
def distributions(
    network: Network, weights: Weights, variables: Iterable[int], budget: Budget
) -> Distributions:
    """Given the findings of one case."""
    found: Distributions = {}
    with suppress(Stopped):
        for group in exact_marginals(network, weights, tuple(variables), budget):
            found |= {variable: marginal[:, 0] for variable, marginal in group.items()}
    return found


@np.errstate(all="ignore")
def priors(network: Network, variables: Iterable[int], budget: Budget) -> Distributions:
    """Before any evidence. They belong to the network, so each is computed once."""
    known, variables = _PRIORS.setdefault(network, {}), tuple(variables)
    if is_generative(network):
        for variable in variables:
            factor = network.factors[variable]
            if variable not in known and isinstance(factor, Factor):
                # Roots are independent, so they and their children need no tree.
                roots = [network.factors[parent] for parent in factor.scope[:-1]]
                if all(len(root.scope) == 1 for root in roots):
                    rows = reduce(np.multiply.outer, [root.table for root in roots], np.ones(1))
                    known[variable] = rows.ravel() @ factor.table.reshape(rows.size, -1)
    known |= distributions(network, {}, (v for v in variables if v not in known), budget)
    return {variable: known[variable] for variable in variables if variable in known}


def log_probabilities(network: Network, weights: Weights, cases: int, budget: Budget) -> Floats:
    """ln P(findings) of each case: -inf where impossible, and NaN where out of reach."""
    logs = np.full(cases, math.nan)
    with suppress(Stopped):
        budget.check()
        for block, own in in_blocks(network, weights, cases, (), budget):
            if (found := ProbabilityOfEvidence(network, own).compute(budget)) is not None:
                logs[block] = found
    return logs


@np.errstate(all="ignore")
def log_evidence_of(
    network: Network, weights: Weights, settings: Settings, budget: Budget, failure: str
) -> float:
    """Return ln P(evidence), or raise an error that says `failure` and what would prevent it."""
    summing = ProbabilityOfEvidence(network, weights)

    def would_begin(memory: float) -> bool:
        """Return whether the sum, once planned, is taken on with that memory and no time limit."""
        try:
            return summing.compute(Budget(memory, is_interrupted=lambda: True)) is not None
        except Stopped:
            return True

    try:
        if (logs := summing.compute(budget)) is not None:
            return float(logs[0])
        lacking = "time" if would_begin(budget.memory) else "memory"
    except Stopped as stop:
        lacking = stop.reason
    if lacking == "interrupt":
        raise LimitError(f"{failure} before the interruption")
    failure += " without P(evidence), which is out of reach"
    if (positive := _positive_findings(network, weights)) > _MOST_POSITIVE:
        raise LimitError(
            f"{failure} with {positive:,} positive findings, each of which doubles the work. Keep "
            f"the {_FEW_POSITIVE} that matter most, or use kmpe, which does without it"
        )
    if lacking == "time":
        raise LimitError(f"{failure} in {settings.seconds:g} s; raise --time-limit")
    if would_begin(working_memory(math.inf)):
        raise LimitError(f"{failure} in this memory; raise --memory-limit")
    # In a Markov network the sum is no smaller without findings.
    way_out = "Give fewer findings, or use" if network.is_bayesian else "Use"
    raise LimitError(f"{failure} whatever the limits. {way_out} kmpe, which does without it")


def _positive_findings(network: Network, weights: Weights) -> int:
    """Return how many findings allow a wide noisy node to be above its lowest state."""
    if not network.is_noisy:
        return 0
    noisy = (w for v, w in weights.items() if not isinstance(network.factors[v], Factor))
    return sum(bool(weight[:-1].any()) for weight in noisy)
