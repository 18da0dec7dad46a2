"""What every method takes, and what it gives back as it goes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from abductor.inference.costs import Tuning
from abductor.inference.problem import Problem, Weights
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    """A problem to solve into `ranking`, within `budget`."""

    problem: Problem
    weights: Weights
    """The findings that `problem` was pruned by."""
    ranking: Ranking
    budget: Budget
    seed: int = 0
    tuning: Tuning = field(default_factory=Tuning)


class Move(NamedTuple):
    """What a method has just done. It waits until it is asked for the next."""

    name: str
    work: float = 0
    stored: float = 0
    """The table entries that it holds meanwhile."""
    log_evidence: Callable[[Budget], float | None] | None = None
    """Gives ln P(evidence), if that follows cheaply from what it holds."""


type Solve = Callable[[Instance], Iterator[Move]]
"""A way to fill an instance's ranking, one move at a time."""
