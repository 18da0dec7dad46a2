"""A query as plain tables: observations sliced away, and irrelevant variables dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from abductor.core import pruning
from abductor.core.arrays import Tables, ints
from abductor.core.dives import Zeros
from abductor.model.arrays import Floats, Ints
from abductor.model.evidence import Evidence
from abductor.model.network import Network
from abductor.model.noisy import NoisyMax
from abductor.model.table import Scope

type Weights = Mapping[int, Floats]
"""A weight for each state of some variables: (states,), or (states, cases) for several cases."""


class Effect(NamedTuple):
    """A noisy node that is observed, or that is explained and has no child that matters."""

    node: NoisyMax
    weights: Floats | None
    """Of its states, by the finding; None if it is explained."""


class NoisyParts(NamedTuple):
    """A problem is `plain` times its `effects` and its `intermediates`."""

    plain: Problem
    effects: Sequence[Effect]
    intermediates: Sequence[NoisyMax] = ()
    """Wide noisy-OR nodes that are summed, and lie between causes and effects."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Score states of `explain` by the product of `tables`, summed over the other variables."""

    network: Network
    tables: Tables
    explain: Scope
    """As asked for, so with variables that have one state left and are in no table."""
    hint: Ints
    """An elimination order of these variables and perhaps others, from which planning starts."""
    noisy: NoisyParts | None = None
    """The same problem with its noisy effects kept whole. A part of a problem has none."""

    @property
    def cards(self) -> Ints:
        """How many states each variable has left. One that is dropped has 1."""
        return self.tables.cards

    @cached_property
    def explained(self) -> Ints:
        return np.array(self.explain, np.int64)

    @cached_property
    def maxed(self) -> Ints:
        """The explained variables that have more than one state left."""
        return self.explained[self.cards[self.explained] > 1]

    @cached_property
    def columns(self) -> Ints:
        """The place of each variable in `maxed`, or -1."""
        columns = ints(len(self.cards), -1)
        columns[self.maxed] = np.arange(len(self.maxed))
        return columns

    @cached_property
    def size(self) -> int:
        """How many variables are left."""
        return int(np.count_nonzero(self.cards > 1))

    @property
    def has_sums(self) -> bool:
        return self.size > len(self.maxed)

    def states_of(self, variable: int) -> Ints:
        """Return the network's numbers of the states that a variable has left."""
        start = self.tables.state_starts[variable]
        return self.tables.labels[start : start + self.cards[variable]]

    def widen(self, states: Ints) -> Ints:
        """From columns for `maxed`, numbered as here, to ones for `explain` as in the network."""
        sources, firsts = self.columns[self.explained], self.tables.state_starts[self.explained]
        rows = np.ascontiguousarray(states, np.int32)
        full: Ints = pruning.relabelled(rows, sources, firsts, self.tables.labels)
        return full.astype(self.network.state_dtype)

    def narrow(self, full: Ints) -> Ints:
        """The reverse of `widen`. A state that is not left becomes the first one that is."""
        sources, firsts = (self.columns[self.explained] >= 0).nonzero()[0], self.tables.state_starts
        rows = np.ascontiguousarray(full, np.int32)
        states: Ints = pruning.relabelled(rows, sources, firsts[self.maxed], self._numbers)
        return states.astype(self.network.state_dtype)

    @cached_property
    def left_places(self) -> Ints:
        """The states that are left, variable by variable, as places in the list of all states."""
        firsts = self.tables.state_starts[:-1].repeat(self.cards)
        return firsts + self.tables.labels[firsts + ranks_within(self.cards)]

    @cached_property
    def _numbers(self) -> Ints:
        numbers = ints(len(self.tables.labels))
        numbers[self.left_places] = ranks_within(self.cards)
        return numbers


def ranks_within(sizes: Ints) -> Ints:
    """Return `range(size)` for each of `sizes`, one after another."""
    return np.asarray(np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes))


def weights_of(network: Network, cases: Sequence[Evidence]) -> Weights:
    """Return the cases' findings side by side. A case that lacks one weighs all states alike."""
    if len(cases) == 1:
        return {variable: finding.weights for variable, finding in cases[0].items()}
    weights = {}
    for variable in sorted({variable for evidence in cases for variable in evidence}):
        ones = np.ones(network.cards[variable])
        columns = [case[variable].weights if variable in case else ones for case in cases]
        weights[variable] = np.array(columns).T
    return weights


def prune(network: Network, weights: Weights, explain: Scope) -> Problem:
    """Slice away the states that the findings of one case rule out, and drop barren variables."""
    if network.is_noisy:
        from abductor.inference.stand_ins import prune_noisy

        return prune_noisy(network, weights, explain)
    is_wanted = ints(len(network.variables))
    is_wanted[np.array([*weights, *explain], np.int64)] = 1
    is_kept = pruning.without_barren(network.tables, network.is_conditional, is_wanted)
    tables = pruning.weighted(network.tables, is_kept, dense(network.tables, weights))
    return Problem(network, tables, explain, network.hint)


def dense(tables: Tables, weights: Weights) -> Floats:
    """Return a weight for each place in the list of all states, which is 1 without a finding."""
    variables = np.fromiter(weights, np.int64, len(weights))
    values = np.concatenate([np.zeros(0), *weights.values()])
    return np.asarray(pruning.scattered(tables.state_starts, variables, values))


def observe(problem: Problem, weights: Floats, seed: int = 0) -> Problem:
    """Enter `dense` weights into a problem. A `seed` varies the order of each variable's states."""
    everything = ints(len(problem.tables.in_logs), 1)
    tables = pruning.weighted(problem.tables, everything, weights, seed)
    return Problem(problem.network, tables, problem.explain, problem.hint)


def simplify(problem: Problem) -> Problem:
    """Return the same scores from smaller tables with fewer variables in common."""
    problem = observe(problem, Zeros(problem.tables).weights(problem.tables.labels))
    return replace(problem, tables=pruning.without_idle_variables(problem.tables, problem.columns))
