"""Noisy nodes as chains of small tables (Heckerman 1993).

Link i of a chain takes in one more parent. Its helper variable is the state that the child would
have if there were no further parents.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from abductor.model.arrays import Floats
from abductor.model.noisy import NoisyMax, prevailing
from abductor.model.table import Table


def chains(
    nodes: Sequence[NoisyMax], weights: Sequence[Floats | None], first_helper: int
) -> tuple[list[Table], list[int], list[int]]:
    """The tables, the helpers' cards, and an order in which to eliminate helpers and parents.

    A node that has `weights` ends in them, and its child is in no table. All chains take their
    parents in one order, so that a clique holds one helper for each chain that is under way.
    """
    links_of: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for number, node in enumerate(nodes):
        starts = node.starts.tolist()
        for parent, start, stop in zip(node.scope, starts, starts[1:], strict=False):
            links_of[parent].append((number, start, stop))
    steps = [prevailing(node.draws[:, None], np.eye(node.shape[-1])) for node in nodes]
    left = [len(node.scope) - 1 for node in nodes]
    ends: dict[int, int] = {}
    tables, cards, order = [], list[int](), []
    for parent in _in_turn(nodes, {v: [link[0] for link in own] for v, own in links_of.items()}):
        for number, start, stop in links_of[parent]:
            node, values = nodes[number], steps[number][start:stop]
            scope: tuple[int, ...] = (parent,)
            if number in ends:
                scope += (ends[number],)
                order.append(ends[number])
            else:
                values = node.draws[-1] @ values
            left[number] -= 1
            if left[number]:
                ends[number] = helper = first_helper + len(cards)
                cards.append(node.shape[-1])
                tables.append(Table((*scope, helper), values))
            elif (own := weights[number]) is None:
                tables.append(Table((*scope, node.scope[-1]), values))
            else:
                tables.append(Table(scope, values @ own))
        order.append(parent)
    return tables, cards, order


def _in_turn(nodes: Sequence[NoisyMax], nodes_of: dict[int, list[int]]) -> Iterator[int]:
    """The parents of one node only, which cost nothing; then, to keep few chains under way, always
    the parents of the chain that is nearest its end."""
    shared = {parent for parent, own in nodes_of.items() if len(own) > 1}
    yield from (parent for parent in nodes_of if parent not in shared)
    left = [len(shared.intersection(node.scope[:-1])) for node in nodes]
    waiting = sorted(range(len(nodes)), key=left.__getitem__, reverse=True)
    under_way: set[int] = set()
    while shared:
        number = min(under_way, key=left.__getitem__) if under_way else waiting.pop()
        parents = shared.intersection(nodes[number].scope[:-1])
        for parent in sorted(parents, key=lambda v: len(set(nodes_of[v]) - under_way)):
            yield parent
            for other in nodes_of[parent]:
                left[other] -= 1
                (under_way.add if left[other] else under_way.discard)(other)
        shared -= parents
