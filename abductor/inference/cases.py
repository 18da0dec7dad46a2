"""Many cases on one plan. The case is one more variable, which is never eliminated.

A variable whose finding differs between the cases gets a table over the case and itself. Messages
that no such table reaches are sent once, and the others hold all the cases.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from abductor.core.arrays import Tables, ints
from abductor.inference import costs
from abductor.inference.problem import Problem, Weights, prune, simplify
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import Budget
from abductor.model.network import Network
from abductor.model.table import Scope

_MOST_CASES = 1024  # In one tree.


def varied(weights: Weights) -> Weights:
    """Return the weights that have a column for each case."""
    return {variable: each for variable, each in weights.items() if each.ndim == 2}


def shared_problem(network: Network, weights: Weights, explain: Scope) -> Problem:
    """Return the problem with the findings that all cases share, and room for the others."""
    shared = {variable: each for variable, each in weights.items() if each.ndim == 1}
    problem = simplify(prune(network, shared, tuple(dict.fromkeys([*explain, *varied(weights)]))))
    return replace(problem, explain=explain)


def in_runs(
    problem: Problem, weights: Weights, entries: float, budget: Budget
) -> Iterator[Problem]:
    """Yield the problem with the findings of one run of cases after another, which are the states
    of its last variable. A case takes `entries`. Without varied weights, there is one case."""
    parts = [each[problem.states_of(variable)] for variable, each in varied(weights).items()]
    matrix = np.concatenate(parts) if parts else np.ones((0, 1))
    owners = np.array([*varied(weights)], np.int64).repeat([len(part) for part in parts])
    room = min(costs.CACHED_ENTRIES, 2 * budget.scratch_entries)
    run = int(min(room / (entries + 1) + 1, _MOST_CASES))
    for start in range(0, matrix.shape[1], run):
        budget.check()
        some = matrix[:, start : start + run]
        is_weighed = np.isin(owners, owners[(some != 1).any(axis=1)])
        tables = _with_cases(problem.tables, owners[is_weighed], some[is_weighed])
        yield Problem(problem.network, tables, (*problem.explain, len(problem.cards)), problem.hint)


def log_sums(problem: Problem, weights: Weights, tree: Tree, budget: Budget) -> Floats:
    """Return the sum over all variables for each case, in the order of the problem's `tree`."""
    logs = []
    for run in in_runs(problem, weights, tree.stored, budget):
        cases = Tree(run.tables, tree.order, budget)
        logs.append(cases.log_totals(cases.collected(budget)))
    return np.concatenate(logs)


def _with_cases(tables: Tables, owners: Ints, weights: Floats) -> Tables:
    """Return the tables with more for `weights`, which are (states, cases).

    `owners` names the variable of each of those states.
    """
    variables, count = owners[np.diff(owners, prepend=-1) != 0], weights.shape[1]
    cards, case = np.append(tables.cards, count), len(tables.cards)
    scopes = np.column_stack([variables, ints(len(variables), case)])
    is_axis, sizes = cards[scopes] > 1, count * cards[variables]
    return Tables(
        cards,
        np.append(tables.state_starts, len(tables.labels) + count),
        np.append(tables.labels, np.arange(count)),
        np.append(tables.scope_starts, len(tables.scopes) + is_axis.sum(axis=1).cumsum()),
        np.append(tables.scopes, scopes[is_axis]),
        np.append(tables.value_starts, len(tables.values) + sizes.cumsum()),
        np.append(tables.values, weights),
        np.append(tables.in_logs, ints(len(variables))),
    )
