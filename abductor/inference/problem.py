"""A query as plain tables: observations sliced away, and irrelevant variables dropped."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from abductor.inference.order import Graph
from abductor.inference.plans import Cache, Plans
from abductor.inference.table import CASE, Scope, Table
from abductor.model.arrays import Floats, Ints
from abductor.model.evidence import Evidence
from abductor.model.network import Network
from abductor.model.noisy import NoisyMax

Weights = Mapping[int, Floats]
"""A weight for each state of some variables: (states,), or (states, cases) for a block."""

_ALL = slice(None)


class Effect(NamedTuple):
    """A noisy node that is observed, or that is explained and has no child that matters."""

    node: NoisyMax
    weights: Floats | None
    """Of its states, by the finding; None if it is explained."""


class NoisyParts(NamedTuple):
    """A problem is `observe(plain, weights)` times its `effects` and its `intermediates`."""

    plain: Problem
    weights: Weights
    effects: Sequence[Effect]
    intermediates: Sequence[NoisyMax] = ()
    """Wide noisy-OR nodes that are summed, and lie between causes and effects."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Score states of `explain` by the product of `tables`, summed over the other variables."""

    network: Network
    tables: Sequence[Table]
    cards: dict[int, int]
    """Of the variables that are left, and of CASE in a block. Each is in some table."""
    explain: Scope
    """As asked for, so with variables that have one state left and are in no table."""
    domains: Mapping[int, Ints]
    """The network's numbers of the states that are left, for variables that have lost some."""
    elimination_order: Sequence[int] = ()
    """Of these variables and perhaps others: planning starts from it."""
    noisy: NoisyParts | None = None
    """The same problem with its noisy effects kept whole. A part of a problem has none."""

    @property
    def cases(self) -> int:
        return self.cards.get(CASE, 1)

    @cached_property
    def graph(self) -> Graph:
        return Graph([table.scope for table in self.tables], self.cards)

    @cached_property
    def maxed(self) -> list[int]:
        """The explanation variables that have more than one state left."""
        return [variable for variable in self.explain if variable in self.cards]

    @cached_property
    def summed(self) -> set[int]:
        return self.cards.keys() - {CASE, *self.explain}

    def widen(self, states: Ints) -> Ints:
        """From columns for `maxed`, numbered as here, to ones for `explain` as in the network."""
        domains, dtype = self.domains, self.network.state_dtype
        if len(self.maxed) == len(self.explain) and domains.keys().isdisjoint(self.maxed):
            return np.ascontiguousarray(states, dtype)
        columns = np.empty((len(self.explain), len(states)), dtype)
        columns.T[:] = [domains[v].item(0) if v in domains else 0 for v in self.explain]
        places = [i for i, variable in enumerate(self.explain) if variable in self.cards]
        columns[places] = states.T
        for place, variable in zip(places, self.maxed, strict=True):
            if variable in domains:
                columns[place] = domains[variable].take(columns[place])
        return np.ascontiguousarray(columns.T)

    def narrow(self, full: Ints) -> Ints:
        """The reverse of `widen`. A state that is not left becomes a neighbouring one that is."""
        states = full[:, [i for i, variable in enumerate(self.explain) if variable in self.cards]]
        for column, variable in enumerate(self.maxed):
            if variable in self.domains:
                states[:, column] = self.domains[variable][:-1].searchsorted(states[:, column])
        return states


def weights_of(network: Network, cases: Sequence[Evidence]) -> Weights:
    """The cases' findings side by side; a case that lacks one weighs all states alike."""
    if len(cases) == 1:
        return {variable: finding.weights for variable, finding in cases[0].items()}
    weights = {}
    for variable in sorted({variable for evidence in cases for variable in evidence}):
        ones = np.ones(network.cards[variable])
        columns = [case[variable].weights if variable in case else ones for case in cases]
        weights[variable] = np.ascontiguousarray(np.array(columns).T)
    return weights


def prune(
    network: Network, weights: Weights, explain: Scope, plans: Plans | None = None
) -> Problem:
    """Slice away the states that the evidence rules out, and drop the barren variables."""
    if network.is_noisy:
        from abductor.inference.stand_ins import prune_noisy

        return prune_noisy(network, weights, explain)
    plans = plans or Plans(0)
    relevant = plans.get(
        (network, frozenset(weights), explain),
        lambda: _without_barren(network, weights, explain, plans),
    )
    return observe(relevant, weights, plans.cache)


def observe(problem: Problem, weights: Weights, cache: Cache | None = None) -> Problem:
    """Enter the evidence, which is given for the network's states, into a problem."""
    tables, cards = [], {}
    left = {variable: np.zeros(1, np.intp) for variable, card in problem.cards.items() if card == 1}
    for variable, weight in weights.items():
        if variable in problem.domains:
            weight = weight[problem.domains[variable]]
        possible = (weight if weight.ndim == 1 else weight.max(axis=1)).nonzero()[0]
        if len(weight) == 1:
            left[variable] = np.zeros(1, np.intp)
        elif 0 < len(possible) < len(weight):
            left[variable] = possible
        if weight.ndim == 2:
            cards[CASE] = weight.shape[1]
            positive = [weight.max(initial=1), weight.min(where=weight > 0, initial=1)]
        else:
            positive = weight[possible].tolist() or [1.0]
        log_range = max(math.log(max(positive)), -math.log(min(positive)))
        if log_range or weight.ndim == 2 or not len(possible):
            tables.append(Table((variable, CASE)[: weight.ndim], weight, log_range))
    if tables:
        problem = replace(problem, tables=[*problem.tables, *tables], cards=problem.cards | cards)
    return restrict(problem, left, cache)


def restrict(problem: Problem, left: Mapping[int, Ints], cache: Cache | None = None) -> Problem:
    """Keep only the states `left` of some variables. One that keeps a single state is gone."""
    cards, domains = dict(problem.cards), dict(problem.domains)
    fixed, thinned = dict[int, int](), dict[int, Ints]()
    for variable, states in left.items():
        domains[variable] = domains[variable][states] if variable in domains else states
        if len(states) == 1:
            fixed[variable] = states.item()
            cards.pop(variable, None)
        else:
            thinned[variable], cards[variable] = states, len(states)
    tables = list(problem.tables)
    for some, cut in (fixed, partial(_sliced, fixed, cache)), (thinned, partial(_thinned, thinned)):
        if some:
            is_untouched = some.keys().isdisjoint
            tables = [table if is_untouched(table.scope) else cut(table) for table in tables]
    order = problem.elimination_order
    return Problem(problem.network, tables, cards, problem.explain, domains, order)


def _sliced(fixed: Mapping[int, int], cache: Cache | None, table: Table) -> Table:
    scope, values, log_range, log_scale = table
    if cache is not None and (found := cache.get(key := (id(table), *map(fixed.get, scope)))):
        return found[0]  # type: ignore[no-any-return]
    entries = values[(*[fixed.get(variable, _ALL) for variable in scope], ...)]
    sliced = Table(tuple([v for v in scope if v not in fixed]), entries, log_range, log_scale)
    if cache is not None and values.size <= cache.most_entries:
        cache.keep(key, (sliced, table))
    return sliced


def _thinned(left: Mapping[int, Ints], table: Table) -> Table:
    values = table.values
    for axis, variable in enumerate(table.scope):
        if variable in left:
            values = values.take(left[variable], axis)
    return table.like(table.scope, values)


def _without_barren(network: Network, weights: Weights, explain: Scope, plans: Plans) -> Problem:
    """What is left once the leaves that would sum to 1 are peeled off."""
    factors, wanted = network.factors, {*weights, *explain}
    # The same objects for every case, so that the cache knows them.
    every = plans.get(network, lambda: [Table(f.scope, f.table, f.log_range) for f in factors])
    tables, cards = dict(enumerate(every)), dict(enumerate(network.cards))
    mentions = list(map(len, network.factors_of)) if len(wanted) < len(cards) else []
    leaves = [v for v, count in enumerate(mentions) if count == 1 and v not in wanted]
    while leaves:
        leaf = leaves.pop()
        for position in network.factors_of[leaf]:
            factor = factors[position]
            if position in tables and factor.scope[-1] == leaf and factor.is_conditional:
                del tables[position], cards[leaf]
                for parent in factor.scope[:-1]:
                    mentions[parent] -= 1
                    if mentions[parent] == 1 and parent not in wanted:
                        leaves.append(parent)
    kept = list(tables.values())
    if not network.is_bayesian:
        mentioned = {variable for table in kept for variable in table.scope}
        kept += [Table((v,), np.ones(cards[v]), 0.0) for v in cards if v not in mentioned]
    return Problem(network, kept, cards, explain, {}, network.elimination_order)
