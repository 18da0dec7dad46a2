"""The distribution of single variables: one pass up the junction tree, and one down."""

from collections.abc import Generator, Iterator
from functools import cached_property

import numpy as np

from abductor.core.arrays import ints
from abductor.inference import costs
from abductor.inference.cases import in_runs, shared_problem, varied
from abductor.inference.order import Planner, planned
from abductor.inference.problem import Problem, Weights, prune
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats
from abductor.model.budget import WORK_PER_SECOND, Budget, Stopped
from abductor.model.network import Network
from abductor.model.table import Scope

type Marginals = dict[int, Floats]
"""P(state | evidence) by variable, as (states, cases)."""

_MOST_CASES = 2048  # In one block.


def marginals(network: Network, weights: Weights, wanted: Scope, budget: Budget) -> Marginals:
    """Of all the `wanted` variables, for possible evidence. Raises `Stopped` if out of reach."""
    found: Marginals = {}
    for group in marginals_in_groups(network, weights, wanted, budget):
        found |= group
    return found


def marginals_in_groups(
    network: Network, weights: Weights, wanted: Scope, budget: Budget
) -> Iterator[Marginals]:
    """Those within reach, as they are finished; then `Stopped`, if any is not.

    The fewer are wanted, the more of the network is barren. So where one tree for all of them is
    too wide, they are taken in smaller and smaller groups.
    """
    if network.is_noisy and all(own.ndim == 1 for own in weights.values()):
        wanted = yield from _noisy_effects(network, weights, wanted, budget)
    pending: list[Scope | _Pass] = [wanted] if wanted else []
    failure = None
    while pending:
        whole = pending.pop()
        whole = whole if isinstance(whole, _Pass) else _Pass(network, weights, whole, budget)
        group = whole.wanted
        stop = whole.obstacle(is_final=len(group) in (1, len(wanted)))
        if stop and group == wanted and _Pass(network, weights, (), budget).obstacle(is_final=True):
            raise stop  # The evidence alone is too much.
        if stop:
            failure = stop if len(group) == 1 else failure
            pending += _parts(group, 8) if len(group) > 1 else ()
            continue
        if len(group) > 1 and whole.work > 8 * whole.overhead:
            halves = [_Pass(network, weights, part, budget) for part in _parts(group, 2)]
            if 2 * sum(half.work + half.overhead for half in halves) < whole.work:
                pending += halves
                continue
        yield whole.run()
    if failure:
        raise failure


def _parts(group: Scope, count: int) -> list[Scope]:
    """The last one first, for a stack."""
    size = -(-len(group) // count)
    return [group[start : start + size] for start in reversed(range(0, len(group), size))]


def _noisy_effects(
    network: Network, weights: Weights, wanted: Scope, budget: Budget
) -> Generator[Marginals, None, Scope]:
    """Those that are barren noisy nodes, for one case; returns the others.

    The parents of them all may tie a tree too wide, where those of a few do not.
    """
    from abductor.inference.effects import barren_effects, effect_marginals

    nodes = barren_effects(network, weights, wanted)
    done, size = set[int](), len(nodes)
    while group := [node for node in nodes if node.scope[-1] not in done][:size]:
        try:
            for found in effect_marginals(network, weights, group, budget):
                done.update(found)
                yield found
        except Stopped:
            budget.check()
            if size == 1:
                raise
            size = -(-size // 16)
    return tuple(variable for variable in wanted if variable not in done)


def in_blocks(
    network: Network, weights: Weights, cases: int, wanted: Scope, budget: Budget
) -> Iterator[tuple[slice, Weights]]:
    """Cases in runs that share a pass; or one by one, where their findings cut a wide tree."""
    run = 1
    if cases > 1 and not network.is_noisy:
        whole = _Pass(network, _of_cases(weights, slice(cases)), wanted, budget)
        if whole.work < whole.overhead and budget.fits(whole.work):
            states = sum(network.cards[variable] for variable in {*weights, *wanted})
            run = max(min(budget.scratch_entries // (states + 1), _MOST_CASES), 1)
    for start in range(0, cases, run):
        budget.check()
        yield slice(start, start + run), _of_cases(weights, slice(start, start + run))


def _of_cases(weights: Weights, cases: slice) -> Weights:
    """Weights on which the cases agree lose their case axis, and go if they say nothing."""
    kept = {}
    for variable, weight in weights.items():
        if weight.ndim == 2:
            weight = weight[:, cases]
            weight = weight[:, 0] if (weight == weight[:, :1]).all() else weight
        if (weight != 1).any():
            kept[variable] = np.ascontiguousarray(weight)
    return kept


class _Pass:
    """One propagation for each case, planned first so that its cost is known."""

    def __init__(self, network: Network, weights: Weights, wanted: Scope, budget: Budget) -> None:
        if varied(weights):
            self._problem = shared_problem(network, weights, wanted)
            self._planner = Planner(self._problem.tables, self._problem.hint)
        else:
            self._problem, self._planner = planned(
                prune(network, weights, wanted), costs.MARGINAL_PASSES
            )
        self._weights, self._budget, self.wanted = weights, budget, wanted
        self.work = self._planner.improve(budget, costs.QUICK_PLANNING, costs.MARGINAL_PASSES).work
        """The entries of its cliques."""
        self.overhead = costs.CALL_WORK + 4 * costs.OPERATION_WORK * self._problem.size

    def obstacle(self, is_final: bool) -> Stopped | None:
        """Return the limit that rules it out, if one does. A final word is worth more planning."""
        budget = self._budget
        if is_final:
            self.work = self._planner.improve(budget, uses=costs.MARGINAL_PASSES).work
        try:
            budget.reserve(
                self._planner.best.sizes.max(initial=0) / 8 if self.work < 1e30 else self.work
            )
            work = costs.MARGINAL_PASSES * costs.CLIQUE_WORK * self.work
            if work > budget.seconds_left * WORK_PER_SECOND:
                return Stopped("time")
            budget.reserve(self._tree[0].stored)
        except Stopped as stop:
            if stop.reason != "memory":
                raise
            return stop
        return None

    @cached_property
    def _tree(self) -> tuple[Tree, dict[int, int]]:
        return self._tree_of(self._problem)

    def _tree_of(self, problem: Problem) -> tuple[Tree, dict[int, int]]:
        """Return a tree with its way down, and the table of each wanted variable's marginal."""
        tree = Tree(problem.tables, self._planner.best.order, self._budget, is_merged=False)
        program, maxed, needed = tree.program, set(problem.maxed.tolist()), {}
        for message in program.messages():
            _, variable, inputs = program.bucket_of(message)
            if variable in maxed or any(table in needed for table in inputs):
                needed[message] = variable, inputs
        down, marginals = dict[int, list[int]](), {}
        for message, (variable, inputs) in reversed(needed.items()):
            tables = inputs + down.pop(message, [])
            if variable in maxed:
                marginals[variable] = program.marginal(tables, variable, False)
            for child in filter(needed.__contains__, inputs):
                down[child] = program.send([t for t in tables if t != child], child, False)
        return tree, marginals

    def _logs(self, tree: Tree, marginals: dict[int, int], cases: int) -> Floats:
        """Return the marginals, one below another, as logarithms of (states, cases)."""
        kernel, logs = tree.collected(self._budget), [np.zeros((0, cases))]
        for variable, table in marginals.items():
            card = self._problem.cards[variable]
            logs.append(np.zeros(cases) + kernel.logs_of(ints(1, table)).reshape(-1, card).T)
        return np.concatenate(logs)

    def run(self) -> Marginals:
        problem, (tree, marginals) = self._problem, self._tree
        if varied(self._weights):
            runs = in_runs(problem, self._weights, tree.stored, self._budget)
            logs = np.hstack([self._logs(*self._tree_of(run), run.cards[-1]) for run in runs])
        else:
            logs = self._logs(tree, marginals, 1)
        cards = problem.cards[list(marginals)]
        ends, shares = cards.cumsum(), {}
        if marginals:
            odds = np.exp(logs - np.maximum.reduceat(logs, ends - cards).repeat(cards, axis=0))
            odds /= np.add.reduceat(odds, ends - cards).repeat(cards, axis=0)
            shares = dict(zip(marginals, np.split(odds, ends[:-1]), strict=True))
        result = {v: np.zeros((problem.network.cards[v], logs.shape[1])) for v in self.wanted}
        for variable, table in result.items():
            table[problem.states_of(variable)] = shares.get(variable, 1.0)
        return result
