"""State-space abstraction: Chang and Fung's (1991) internal coarsening.

A merged state gets the sum of its members' probabilities. In a child's table it gets the average of
its members' rows, each weighed by how likely that member is within the group.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget
from abductor.model.network import Factor, Network
from abductor.model.noisy import NoisyMax
from abductor.model.table import Scope, spread
from abductor.model.variable import Variable


class Grouping:
    """A partition of one variable's ground states."""

    def __init__(self, labels: Ints, names: Mapping[int, str] | None = None) -> None:
        """States with equal labels merge. A group not in `names` is named after its members."""
        distinct, self.group_of = np.unique(labels, return_inverse=True)
        self.count = len(distinct)
        self._names = [(names or {}).get(label) for label in distinct.tolist()]
        self.sizes = np.bincount(self.group_of)[self.group_of]
        """For each state, how many its group has."""
        self._key = self.group_of.tobytes()
        self._members = self.group_of.argsort(kind="stable")
        self._starts = self.group_of[self._members].searchsorted(np.arange(self.count))

    @classmethod
    def in_pairs(cls, card: int, level: int) -> Grouping:
        """Adjacent states merged in pairs `level` times, or until only two groups are left."""
        return cls(np.arange(card) >> min(level, max((card - 1).bit_length() - 1, 0)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grouping) and self._key == other._key

    @property
    def is_ground(self) -> bool:
        return self.count == len(self.group_of)

    def summed(self, table: Floats, axis: int = -1) -> Floats:
        """Add up each group's members along `axis`."""
        return np.add.reduceat(table.take(self._members, axis), self._starts, axis)

    def merged(self, variable: Variable) -> Variable:
        members: list[list[str]] = [[] for _ in self._names]
        for state, group in zip(variable.states, self.group_of.tolist(), strict=True):
            members[group].append(state)
        states = [name or "+".join(some) for name, some in zip(self._names, members, strict=True)]
        return Variable(variable.name, tuple(states))


type Groupings = Mapping[int, Grouping]
"""A level of abstraction. The variables that it leaves out stay ground."""


def coarsen(ground: Network, groupings: Groupings, budget: Budget | None = None) -> Network:
    """The abstract network. It shares with `ground` every table that does not change."""
    variables, factors = list(ground.variables), list(ground.factors)
    depth = {variable: depth for depth, variable in enumerate(ground.topological_order)}
    weights: dict[Scope, Floats] = {}
    for child in {child for variable in groupings for child in ground.factors_of[variable]}:
        (budget or Budget()).check()
        scope, table = factors[child].scope, factors[child].table
        if child in groupings:
            table = groupings[child].summed(table)
            variables[child] = groupings[child].merged(variables[child])
        # Descendants first: their weights are read at the ground states of shared parents.
        for parent in sorted(groupings.keys() & scope[:-1], key=depth.__getitem__, reverse=True):
            given = (*[v for v in ground.parents(parent) if v in scope], parent)
            if given not in weights:
                weights[given] = _shares(ground.factors[parent], groupings[parent], given)
            weighed = table * spread(given, weights[given], scope)
            table = groupings[parent].summed(weighed, scope.index(parent))
        factors[child] = Factor(scope, np.minimum(table, 1.0))
    return replace(ground, variables=tuple(variables), factors=tuple(factors))


def _shares(factor: Factor | NoisyMax, grouping: Grouping, kept: Scope) -> Floats:
    """P(state | its group, the parents in `kept`), averaged over the other parents' states.

    Parent states that rule a group out have no say; if all do, its members count alike.
    """
    others = tuple(axis for axis, variable in enumerate(factor.scope) if variable not in kept)

    def totals_of(table: Floats) -> Floats:
        return grouping.summed(table).take(grouping.group_of, -1)

    totals = totals_of(factor.table)
    votes = (factor.table / (totals + (totals == 0))).sum(axis=others)
    totals = totals_of(votes)
    return np.asarray(np.where(totals > 0, votes, 1) / np.where(totals > 0, totals, grouping.sizes))
