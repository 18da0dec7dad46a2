"""What the strategy needs of a source of upper bounds."""

from collections.abc import Iterator
from typing import Protocol

from abductor.inference.problem import Problem
from abductor.model.budget import Budget
from abductor.search.instance import Move


class Relaxation(Protocol):
    """Bounds on the explanations of one `Instance`, and a beam that reads them."""

    @property
    def problem(self) -> Problem:
        """The instance's problem, or a simpler one with the same scores."""

    @property
    def stored(self) -> float:
        """The table entries that it holds between moves."""

    @property
    def first_work(self) -> float:
        """What its first bounds have cost."""

    @property
    def row_work(self) -> float:
        """What a pass costs for each row of its width."""

    @property
    def may_leap(self) -> bool:
        """Whether tightening may yet close a wide gap between bound and score at once."""

    @property
    def wants_improver(self) -> bool:
        """Whether a GA may find better explanations than its own passes do."""

    def room(self) -> tuple[int, int]:
        """Return the widest beam and the most ranks that fit in memory."""

    def search(self, width: int) -> Move:
        """One pass, which offers explanations to the ranking and lowers the ranking's bound."""

    def tighten(self, stake: float, spent: float, must: bool) -> Iterator[Move]:
        """Improve the bounds where that costs about `stake`, or at any cost if it `must`.

        `spent` is the work of the search so far.
        """

    def log_evidence(self, budget: Budget) -> float | None:
        """ln P(evidence), if it follows cheaply from the bounds."""
