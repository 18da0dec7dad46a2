"""Linear constraints on explanations: the one form that every filter takes."""

from dataclasses import dataclass

import numpy as np

from abductor.model.arrays import Bools, Ints


@dataclass(frozen=True, slots=True, eq=False)
class Constraints:
    """Each is a counter, to which every explained variable adds a step that depends on its state.

    An explanation is admitted when every counter reaches its `least`. So "at most two faults" steps
    by -1 at each fault and must reach -2.
    """

    steps: Ints
    """(explained variables, states, constraints). Steps past a variable's last state are unused."""
    least: Ints
    """(constraints,)."""

    @classmethod
    def none(cls, variables: int, states: int) -> Constraints:
        return cls(np.zeros((variables, states, 0), np.int32), np.zeros(0, np.int32))

    @classmethod
    def one(cls, steps: Ints | Bools, least: int) -> Constraints:
        return cls(
            steps[:, :, None].astype(np.int32),
            np.array([max(min(least, 2**30), -(2**30))], np.int32),
        )

    def __and__(self, other: Constraints) -> Constraints:
        return Constraints(np.dstack([self.steps, other.steps]), np.append(self.least, other.least))

    def admits(self, states: Ints) -> Bools:
        """(rows, explained variables) to (rows,)."""
        counters = np.zeros((len(states), len(self.least)), self.steps.dtype)
        for steps, column in zip(self.steps, states.T, strict=True):
            counters += steps[column]
        return np.asarray((counters >= self.least).all(axis=1))
