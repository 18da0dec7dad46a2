"""Which states of an answer are faults, and whether the evidence is the reason for them."""

import time
from dataclasses import dataclass, replace
from enum import Enum

from abductor.diagnosis.normal import known_normal
from abductor.diagnosis.probabilities import Distributions, distributions, priors
from abductor.inference.problem import weights_of
from abductor.model.budget import Budget
from abductor.model.query import Normal
from abductor.model.result import Result

NOTICEABLE = 1.1
"""Odds that change by less than this factor are left at their prior."""
MOST_STATES = 16
"""An explanation with more is shown with its most telling states first."""

_QUICK_SECONDS = 0.4  # For priors that only set an order.
_MOST_SECONDS = 10.0


class Support(Enum):
    RAISED = "supported by the evidence"
    UNMOVED = "left at its prior"
    LOWERED = "made less likely"


@dataclass(frozen=True, slots=True)
class Marks:
    """What is known of the explained variables. Each mapping lacks those that are out of reach."""

    normal: Normal
    """Where the normal states are known, or a filter has assumed them."""
    priors: Distributions
    posteriors: Distributions

    def is_fault(self, variable: int, state: int) -> bool:
        return variable in self.normal and not self.normal[variable][state]

    def lift(self, variable: int, state: int) -> float | None:
        """The factor by which the evidence changes the state's odds."""
        if variable not in self.priors or variable not in self.posteriors:
            return None
        prior, posterior = self.priors[variable].item(state), self.posteriors[variable].item(state)
        return 1.0 if prior >= 1 else posterior * (1 - prior) / max(prior * (1 - posterior), 1e-300)

    def support(self, variable: int, state: int) -> Support | None:
        if (lift := self.lift(variable, state)) is None:
            return None
        if lift >= NOTICEABLE:
            return Support.RAISED
        return Support.UNMOVED if lift > 1 / NOTICEABLE else Support.LOWERED


def marks_of(result: Result, budget: Budget, has_posteriors: bool = True) -> Marks:
    """Return what a page needs to word `result`, as far as the rest of `budget` allows.

    That is the prior and the posterior of each variable that is at fault in some explanation, and
    the priors by which a long list of other states is ordered.
    """
    network, query, budget = result.network, result.query, _at_most(budget, _MOST_SECONDS)
    normal = dict(known_normal(network, query))
    normal |= {v: query.normal[v] for v in query.assumed} if query.normal else {}
    unknown = [variable for variable in query.explain if variable not in normal]
    before: Distributions = {}
    if unknown and len(query.explain) > MOST_STATES:
        before = priors(network, unknown, _at_most(budget.share(0.5), _QUICK_SECONDS))
    if not (has_posteriors and query.evidence):
        return Marks(normal, before, {})
    after = dict(result.marginals or {})
    if not after and result.log_evidence is not None:
        columns = zip(query.explain, result.states.T, strict=True)
        faulty = [v for v, states in columns if v in normal and not normal[v].take(states).all()]
        after = distributions(network, weights_of(network, [query.evidence]), faulty, budget)
    return Marks(normal, before | priors(network, after.keys() & normal.keys(), budget), after)


def _at_most(budget: Budget, most_seconds: float) -> Budget:
    seconds = min(budget.seconds_left, most_seconds)
    return replace(budget, deadline=time.perf_counter() + seconds, seconds=seconds)
