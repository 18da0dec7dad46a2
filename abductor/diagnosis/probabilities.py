"""Exact probabilities for the questions about an answer, as far as the limits allow."""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.inference.marginals import in_blocks, marginals_in_groups
from abductor.inference.problem import Weights
from abductor.model.arrays import Floats
from abductor.model.budget import Budget, Stopped
from abductor.model.network import Factor, Network

type Distributions = dict[int, Floats]
"""A probability for each state, by variable. One that is out of reach is missing."""

_PRIORS: WeakKeyDictionary[Network, Distributions] = WeakKeyDictionary()


def is_generative(network: Network) -> bool:
    """Whether each table is a distribution given its parents, with no evidence absorbed."""
    return network.is_bayesian and all(factor.is_conditional for factor in network.factors)


@np.errstate(all="ignore")
def distributions(
    network: Network, weights: Weights, variables: Iterable[int], budget: Budget
) -> Distributions:
    """Given the findings of one case."""
    found: Distributions = {}
    with suppress(Stopped):
        for group in marginals_in_groups(network, weights, tuple(variables), budget):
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
        for block, own in in_blocks(network, weights, cases, (), budget):
            if (found := ProbabilityOfEvidence(network, own).compute(budget)) is not None:
                logs[block] = found
    return logs
