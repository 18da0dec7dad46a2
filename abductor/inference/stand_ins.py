"""What stands in for the noisy nodes of a network in one query."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from abductor.inference.chains import chains
from abductor.inference.problem import Effect, NoisyParts, Problem, Weights, dense, observe
from abductor.model.arrays import Floats
from abductor.model.network import Network
from abductor.model.noisy import NoisyMax, log_distribution
from abductor.model.table import Scope, Table, flattened

_SMALL_TABLE = 2**10  # Up to this many entries, a node's table costs less than its chain.
_ALL_TABLES = 2**21  # The entries that a total query may expand in all, to need no helper.


def prune_noisy(network: Network, weights: Weights, explain: Scope) -> Problem:
    """Return what `prune` does, for a network whose noisy nodes must not all be expanded."""
    relevant, with_children = ancestry(network, [*weights, *explain])
    is_total = relevant <= {*explain, *weights}
    weights = dict(weights)
    tables, effects, inner = _sorted_out(network, weights, explain, relevant, with_children)
    sizes = [math.prod(node.shape) for node in (*inner, *(effect.node for effect in effects))]
    # Helpers are summed, which would make a total query as hard as a partial one.
    is_total &= any(effect.weights is None for effect in effects)
    largest = math.inf if is_total and sum(sizes) <= _ALL_TABLES else _SMALL_TABLE
    tables += [_table(node, None) for node in inner if math.prod(node.shape) <= largest]
    wide = [node for node in inner if math.prod(node.shape) > largest]
    noisy = [*(Effect(node, None) for node in wide), *effects]
    # If any is a chain, so are all with over two parents, which a table would hold together.
    is_chained = max(sizes, default=0) > largest
    chained = [effect for effect in noisy if is_chained and len(effect.node.scope) > 3]
    expanded = [
        _table(*effect) for effect in noisy if not is_chained or len(effect.node.scope) <= 3
    ]
    nodes, ends = [effect.node for effect in chained], [effect.weights for effect in chained]
    links, helpers, order = chains(nodes, ends, len(network.variables))

    def entered(cards: list[int], tables: list[Table], order: list[int]) -> Problem:
        hint = np.concatenate([np.array(order, np.int64), network.hint])
        flat = flattened(cards, tables)
        return observe(Problem(network, flat, explain, hint), dense(flat, weights))

    whole = entered([*network.cards, *helpers], tables + expanded + links, order)
    if not noisy or not _are_intermediates(wide, tables, whole):
        return whole
    return replace(whole, noisy=NoisyParts(entered([*network.cards], tables, []), effects, wide))


def _are_intermediates(nodes: list[NoisyMax], plain: list[Table], whole: Problem) -> bool:
    """Whether they are summed noisy-OR nodes that may be absent, with only effects below them."""
    children = {node.scope[-1] for node in nodes}
    tables = [table for table in plain if children and not children.isdisjoint(table.scope)]
    with np.errstate(divide="ignore"):
        return (
            all(node.shape[-1] == 2 and children.isdisjoint(node.scope[:-1]) for node in nodes)
            and children.isdisjoint(whole.explain)
            and all(whole.cards[child] == 2 for child in children)
            and all(len(table.scope) == 1 and table.logs()[-1] > -math.inf for table in tables)
        )


def _sorted_out(
    network: Network,
    weights: dict[int, Floats],
    explain: Scope,
    relevant: set[int],
    with_children: set[int],
) -> tuple[list[Table], list[Effect], list[NoisyMax]]:
    """Return the plain tables, the effects, and the noisy nodes that are neither.

    A finding that an effect takes over is removed from `weights`.
    """
    fixed = {v: int(left[0]) for v, each in weights.items() if len(left := each.nonzero()[0]) == 1}
    explained, logs, weighed = set(explain), network.log_priors.copy(), set[int]()
    tables, inner, effects = [], [], []
    for variable in sorted(relevant):
        factor, finding = network.factors[variable], weights.get(variable)
        if not isinstance(factor, NoisyMax):
            if len(factor.scope) > 1:
                tables.append(Table(factor.scope, factor.table))
            else:
                weighed.add(variable)
        elif variable in with_children and variable not in fixed:
            inner.append(_given(factor, fixed))
            weighed.add(variable)
        elif finding is None or (variable in explained and variable not in fixed):
            node = _given(factor, fixed)
            weighed.add(variable)
            if len(network.factors_of[variable]) == 1 and explained.issuperset(node.scope):
                effects.append(Effect(node, None))
            else:
                inner.append(node)
        else:
            if variable in fixed:
                finding = np.sign(finding)
                weighed.add(variable)
            else:
                del weights[variable]
            if first := int(finding.nonzero()[0][0]):
                # That no cause drew a higher state is a product of one-variable tables.
                log_tails = -factor.hazards[:, :first].sum(axis=1)
                logs[network.flat_states(factor)] += log_tails[:-1]
                weighed.update(factor.scope[:-1])
                tables.append(Table((), np.asarray(log_tails[-1]), in_logs=True))
            if (finding[first:] == finding[-1]).all():
                tables.append(Table((), np.asarray(finding[-1])))
            else:
                node, finding = _merged(factor, finding, first)
                effects.append(Effect(_given(node, fixed), finding))
    offsets = network.state_offsets.tolist()
    tables += [Table((v,), logs[offsets[v] : offsets[v + 1]], True) for v in sorted(weighed)]
    return tables, effects, inner


def ancestry(network: Network, wanted: Iterable[int]) -> tuple[set[int], set[int]]:
    """The variables that are not barren, and those of them that have a child which is not."""
    relevant, parents = set[int](), set[int]()
    new = {*wanted, *network.improper_variables}
    while new:
        relevant |= new
        parents.update(*[network.factors[variable].scope[:-1] for variable in new])
        new = parents - relevant
    return relevant, parents


def _given(node: NoisyMax, fixed: Mapping[int, int]) -> NoisyMax:
    """The node without its observed parents, whose draws join the leak."""
    if fixed.keys().isdisjoint(node.scope[:-1]):
        return node
    states = np.array([fixed.get(parent, -1) for parent in node.scope[:-1]])
    is_open = states < 0
    hazards = node.hazards[(node.starts[:-1] + states)[~is_open]].sum(axis=0) + node.hazards[-1]
    draws = node.draws[:-1][is_open.repeat(node.shape[:-1])]
    scope, shape = np.array([node.scope, node.shape])[:, [*is_open, True]].tolist()
    draws = np.vstack([draws, np.exp(log_distribution(hazards))])
    return NoisyMax(tuple(scope), tuple(shape), draws)


def _merged(node: NoisyMax, weights: Floats, first: int) -> tuple[NoisyMax, Floats]:
    """The node given that it is no higher than `first`, with neighbouring states of equal weight
    as one. So a finding of any one state above the lowest becomes a positive noisy-OR finding."""
    if len(weights) == 2:
        return node, weights
    starts = np.flatnonzero(np.diff(weights, prepend=0))
    draws = np.add.reduceat(node.draws, starts, axis=1)
    draws[node.tails[:, first] == 0, -1] = 1
    draws /= draws.sum(axis=1, keepdims=True)
    return NoisyMax(node.scope, (*node.shape[:-1], len(starts)), draws), weights[starts]


def _table(node: NoisyMax, weights: Floats | None) -> Table:
    if weights is None:
        return Table(node.scope, node.table)
    return Table(node.scope[:-1], np.asarray(node.table @ weights))
