"""What a network gets once, when it is read: its rows of zeros settled, and an order."""

from dataclasses import replace

import numpy as np

from abductor.core.arrays import ints
from abductor.engine.memory import reuse_freed_memory
from abductor.engine.settings import Settings
from abductor.engine.solver import Solver
from abductor.formats.networks.zero_rows import ABSORBED, find_zero_rows, with_uniform_rows
from abductor.inference.order import Planner
from abductor.model.arrays import Bools
from abductor.model.budget import Budget
from abductor.model.errors import ImpossibleEvidenceError, InputError, LimitError
from abductor.model.network import Factor, Network
from abductor.model.query import ExplanationSet
from abductor.model.table import Table, flattened
from abductor.model.variable import Variable


def prepare(network: Network, zero_rows: str | None) -> Network:
    """`zero_rows` says what a row of zeros means. Without it, no such row may be able to occur."""
    if zero_rows not in (None, "impossible", "uniform"):
        raise InputError(f"a row of zeros is impossible or uniform, not {zero_rows!r}")
    reuse_freed_memory()
    if not network.elimination_order:
        network = replace(network, elimination_order=_order(network))
    rows = {} if zero_rows == "impossible" else find_zero_rows(network)
    if rows and zero_rows == "uniform":
        return with_uniform_rows(network, rows)
    if rows and ABSORBED not in network.notices:
        filled = with_uniform_rows(network, rows)  # Or one table's zeros could hide another's.
        for variable, is_zero in rows.items():
            if (where := _occurrence(filled, variable, is_zero)) is not None:
                raise InputError(
                    f"the table of {network.variables[variable].name} has a row of zeros{where}. "
                    "Give --zero-rows uniform if such a row was only never seen, or --zero-rows "
                    "impossible to rule its parent states out"
                )
    return network


def _order(network: Network) -> tuple[int, ...]:
    """The elimination order from which all queries start. Wide noisy nodes never become tables."""
    if network.is_noisy:
        plain = [Table(f.scope, f.table) for f in network.factors if isinstance(f, Factor)]
        tables = flattened(network.cards, plain)
    else:
        tables = network.tables
    planner = Planner(tables, ints(0))
    planner.improve(Budget(), uses=1000, patience=1)
    return tuple(planner.for_search().order.tolist())


def _occurrence(network: Network, variable: int, rows: Bools) -> str | None:
    """Words for parent states among `rows` that can occur, or None if none can.

    What rules them out is usually near, so this looks at ever more generations of ancestors.
    """
    parents = network.parents(variable)
    if not parents:
        return ""
    generations = 1
    while True:
        ancestry, is_whole = _ancestry(network, variable, rows, generations)
        explain = ExplanationSet(tuple(range(1, len(parents) + 1)))
        solver = Solver(ancestry, {}, explain, Settings(k=1, joint_only=True))
        try:
            states = solver({ancestry.variables[0].name: "in"}).explanations[0].assignment
        except ImpossibleEvidenceError:
            return None
        except LimitError:
            return " for parent states that may occur"
        if is_whole:
            return f" for {', '.join(map('='.join, states.items()))}, which can occur"
        generations *= 4


def _ancestry(
    network: Network, variable: int, rows: Bools, generations: int
) -> tuple[Network, bool]:
    """A network of `variable` and then its ancestors, and whether that is all of them.

    The variable now says whether its parents are "in" `rows`. Beyond so many generations, any state
    can occur.
    """
    place = {variable: 0}
    oldest = [variable]
    for _ in range(generations + 1):
        oldest = [*{p: 0 for v in oldest for p in network.parents(v) if p not in place}]
        place.update({v: position for position, v in enumerate(oldest, len(place))})
    variables = [network.variables[v] for v in place]
    factors = [network.factors[v] for v in place][: len(place) - len(oldest)]
    variables[0] = Variable(variables[0].name, ("in", "out"))
    factors[0] = Factor(factors[0].scope, np.stack([rows, ~rows], axis=-1).astype(np.float64))
    factors += [Factor((v,), np.full(network.cards[v], 1 / network.cards[v])) for v in oldest]
    renumbered = [replace(f, scope=tuple(map(place.__getitem__, f.scope))) for f in factors]
    return Network(network.name, tuple(variables), tuple(renumbered), is_bayesian=True), not oldest
