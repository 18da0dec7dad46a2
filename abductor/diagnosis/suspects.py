"""The suspects of a case: the explained variables with a fault that the evidence supports."""

from dataclasses import replace

import numpy as np

from abductor.diagnosis.marks import Marks, Support
from abductor.diagnosis.normal import known_normal
from abductor.diagnosis.probabilities import distributions, priors
from abductor.inference.problem import weights_of
from abductor.model.budget import Budget
from abductor.model.network import Network
from abductor.model.query import Query

UNCHECKED = "The limits left the suspects unchecked, so every explained variable is weighed."


def suspects_of(network: Network, query: Query, budget: Budget) -> tuple[int, ...] | None:
    """Return them in the order of the query, or None if the limits leave any variable unchecked.

    A variable whose normal states are not known has no fault, and so is no suspect.
    """
    normal = known_normal(network, query) if query.evidence else {}
    before = priors(network, normal, budget.share(0.5))
    after = distributions(network, weights_of(network, [query.evidence]), before, budget)
    if len(after) < len(normal):
        return None
    marks = Marks(normal, before, after)
    return tuple(
        variable
        for variable, flags in normal.items()
        if any(
            marks.support(variable, s) is Support.RAISED for s in np.flatnonzero(~flags).tolist()
        )
    )


def narrowed(query: Query, suspects: tuple[int, ...] | None) -> Query:
    """Return the query about the `suspects` alone, or `query` itself if they change nothing."""
    if not suspects or suspects == query.explain:
        return query
    return replace(query, explain=suspects, is_total=False)
