"""Many cases on one plan: each observed variable gets a table, which each case fills anew."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from abductor.core.arrays import ints
from abductor.core.kernel import Kernel
from abductor.inference.problem import Problem, Weights, prune, simplify
from abductor.model.arrays import Floats
from abductor.model.network import Network
from abductor.model.table import Scope


class Replay:
    """A problem with a table of weights for each of some variables."""

    def __init__(self, problem: Problem, variables: Scope) -> None:
        tables, varied = problem.tables, np.array(variables, np.int64)
        cards = tables.cards[varied]
        scope_ends = tables.scope_starts[-1] + (cards > 1).cumsum()
        extended = tables._replace(
            scope_starts=np.concatenate([tables.scope_starts, scope_ends]),
            scopes=np.concatenate([tables.scopes, varied[cards > 1]]),
            value_starts=np.concatenate([tables.value_starts, len(tables.values) + cards.cumsum()]),
            values=np.concatenate([tables.values, np.ones(cards.sum())]),
            in_logs=np.concatenate([tables.in_logs, ints(len(varied))]),
        )
        self.problem = replace(problem, tables=extended, noisy=None)
        self._states = {variable: problem.states_of(variable) for variable in variables}
        self.is_varied = bool(variables)
        self._first = len(tables.in_logs)

    @classmethod
    def of(cls, network: Network, weights: Weights, explain: Scope) -> Replay:
        """Return the replay for the cases of `weights`. What they share is entered at once."""
        shared = {variable: each for variable, each in weights.items() if each.ndim == 1}
        varied = tuple(variable for variable in weights if variable not in shared)
        problem = simplify(prune(network, shared, tuple(dict.fromkeys([*explain, *varied]))))
        return cls(replace(problem, explain=explain), varied)

    def cases(self, kernel: Kernel, weights: Weights) -> Iterator[int]:
        """Run the collect pass for each case of `weights`, and pause with its number."""
        parts: list[Floats] = [weights[v][states] for v, states in self._states.items()]
        rows = np.ascontiguousarray(np.concatenate(parts).T, float) if parts else np.ones((1, 0))
        stop, length, flat = self._first + len(parts), len(rows[0]), rows.ravel()
        for case in range(len(rows)):
            kernel.replay(self._first, stop, flat, case * length, length)
            yield case
