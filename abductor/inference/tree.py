"""The junction tree of an elimination order: planned first, so that its cost is known, then run.

Maximising a variable before all sums are done, or splitting its bucket, can only raise the result.
So each message bounds what its subtree can contribute (Park and Darwiche 2003).
"""

import math
from functools import cached_property, partial

import numpy as np

from abductor.core import arrays
from abductor.core.arrays import Plan, Tables, ints
from abductor.core.kernel import Kernel
from abductor.core.program import Program
from abductor.inference import costs
from abductor.inference.threads import share_out
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget


class Tree:
    """The collect pass over some tables. More operations may be added to `program`."""

    def __init__(
        self,
        tables: Tables,
        order: Ints,
        budget: Budget,
        columns: Ints | None = None,
        *,
        limit: float = math.inf,
        tabulated: float = math.inf,
        is_swept: bool = False,
        is_merged: bool = True,
    ) -> None:
        """Eliminate by maximum the variables that have a column, and the others by sum.

        `Program` says what the other options mean.
        """
        columns = ints(len(tables.cards), -1) if columns is None else columns
        self.tables, self.order = tables, order
        self.program = Program(tables, columns, order, is_swept)
        self.roots = self.program.eliminate(limit, tabulated, is_merged, budget.check)
        """The tables whose product is the result."""
        self._plan: Plan | None = None

    @property
    def plan(self) -> Plan:
        """The plan of all the operations that the program has by now."""
        if self._plan is None or len(self._plan.phases) < len(self.program):
            self._plan = self.program.plan()
        return self._plan

    @property
    def stored(self) -> int:
        """The most entries that it holds at once."""
        return self.plan.entries

    @cached_property
    def work(self) -> float:
        """The work of a collect pass."""
        passes = self.work_of(arrays.ONCE) + self.work_of(arrays.AGAIN)
        return costs.CALL_WORK + passes + costs.STORE_WORK * self.stored

    def work_of(self, phase: int) -> float:
        reads, operations = self.program.cost(phase)
        return costs.READ_WORK * reads + costs.OPERATION_WORK * operations

    def collected(self, budget: Budget, spare: int = 0) -> Kernel:
        """Return a kernel that has run the collect pass, with `spare` entries for a beam."""
        budget.reserve(self.stored)
        share = partial(share_out, budget)
        kernel = Kernel(
            self.plan, self.tables, budget.check, costs.CHECK_WORK, share, budget.threads, spare
        )
        kernel.run(arrays.ONCE, arrays.AGAIN)
        return kernel

    def log_total(self, kernel: Kernel) -> float:
        """Return what has reached the root."""
        return math.fsum(kernel.logs_of(np.array(self.roots, np.int64)).tolist())

    def log_totals(self, kernel: Kernel) -> Floats:
        """Return that for each case, where the cases are the states of the last variable."""
        totals = np.zeros(self.tables.cards[-1])
        for root in self.roots:
            totals += kernel.logs_of(ints(1, root))
        return totals
