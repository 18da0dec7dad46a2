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
    parts = [each[problem.states_of(variable)].T for variable, each in varied(weights).items()]
    variables, count = np.array([*varied(weights)], np.int64), len(parts[0]) if parts else 1
    room = min(costs.CACHED_ENTRIES, 2 * budget.scratch_entries)
    run = int(min(room / (entries + 1) + 1, _MOST_CASES))
    for start in range(0, count, run):
        budget.check()
        some = [part[start : start + run] for part in parts]
        tables = _with_cases(problem.tables, variables, some, min(run, count - start))
        yield Problem(problem.network, tables, (*problem.explain, len(problem.cards)), problem.hint)


def log_sums(problem: Problem, weights: Weights, tree: Tree, budget: Budget) -> Floats:
    """Return the sum over all variables for each case, in the order of the problem's `tree`."""
    logs = []
    for run in in_runs(problem, weights, tree.stored, budget):
        cases = Tree(run.tables, tree.order, budget)
        logs.append(cases.log_totals(cases.collected(budget)))
    return np.concatenate(logs)


def _with_cases(tables: Tables, variables: Ints, weights: list[Floats], count: int) -> Tables:
    """Return the tables with one for each of `variables`, whose weights are (cases, states)."""
    cards, case = np.append(tables.cards, count), len(tables.cards)
    scopes = np.column_stack([ints(len(variables), case), variables])
    is_axis, sizes = cards[scopes] > 1, count * cards[variables]
    return Tables(
        cards,
        np.append(tables.state_starts, len(tables.labels) + count),
        np.append(tables.labels, np.arange(count)),
        np.append(tables.scope_starts, len(tables.scopes) + is_axis.sum(axis=1).cumsum()),
        np.append(tables.scopes, scopes[is_axis]),
        np.append(tables.value_starts, len(tables.values) + sizes.cumsum()),
        np.concatenate([tables.values, *weights], axis=None, dtype=float),
        np.append(tables.in_logs, ints(len(variables))),
    )
