"""Questions about many noisy nodes at once, which need no chain for those nodes."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from abductor.inference import costs
from abductor.inference.cases import log_sums
from abductor.inference.order import Planner
from abductor.inference.problem import Effect, Problem, Weights, prune
from abductor.inference.stand_ins import ancestry
from abductor.inference.tree import Tree
from abductor.model.arrays import Floats, Ints
from abductor.model.budget import WORK_PER_SECOND, Budget, Stopped
from abductor.model.network import Network
from abductor.model.noisy import NoisyMax, log_distribution

CERTAIN = 50.0
"""A hazard that floats cannot tell from an infinite one."""

_ROUNDING = 1e-13  # A difference of probabilities below this is 0.
_CACHED_ENTRIES = 2**18  # The arrays of one step should stay in the processor's cache.


class EffectScorer:
    """The effects' part of the score, for rows that give a state to each of their parents."""

    def __init__(self, effects: Sequence[Effect], columns: Sequence[int]) -> None:
        """`columns` names the variable of each column of a row, whose states are the network's."""
        column_of = {variable: column for column, variable in enumerate(columns)}
        nodes = [effect.node for effect in effects]
        card = max(node.shape[-1] for node in nodes)
        sizes = np.cumsum([0, *(len(node.draws) for node in nodes)])
        self._hazards = np.zeros((sizes[-1], card - 1))
        self._log_weights = np.full((len(nodes), card), -math.inf)
        with np.errstate(divide="ignore"):
            for at, (node, weights) in enumerate(effects):
                own, rows = node.shape[-1], slice(sizes[at], sizes[at + 1])
                self._hazards[rows, : own - 1] = node.hazards
                self._hazards[sizes[at + 1] - 1, own - 1 :] = math.inf  # It has no lower state.
                self._log_weights[at, :own] = 0 if weights is None else np.log(weights)
        # A link is a parent or a leak. A leak reads column 0, and counts it for nothing.
        links = np.array([len(node.scope) for node in nodes])
        self._firsts = links.cumsum() - links
        self._starts = np.concatenate([n.starts for n in nodes]) + sizes[:-1].repeat(links)
        self._columns = np.array([column_of.get(v, 0) for node in nodes for v in node.scope])
        self._is_parent = np.ones(len(self._columns), np.uint8)
        self._is_parent[self._firsts + links - 1] = 0
        self._explained = np.flatnonzero([effect.weights is None for effect in effects])
        self._own_columns = self._columns[self._is_parent == 0][self._explained]
        self.row_work = len(self._columns) * card

    def log_weighted(self, states: Ints) -> Floats:
        """(rows, columns) to (rows, effects, states): ln of each probability times its weight."""
        if not states.shape[1]:  # Every parent is observed, but the leaks still read column 0.
            states = np.zeros((len(states), 1), states.dtype)
        draws = states[:, self._columns] * self._is_parent + self._starts
        hazards = np.add.reduceat(self._hazards[draws], self._firsts, axis=1)
        return np.asarray(log_distribution(hazards) + self._log_weights)

    def changes(self, row: Ints, most_states: int) -> Floats:
        """(columns, states): what moving one parent to each state does to the sum, over the
        effects, of their highest `log_weighted`."""
        hazards = self._hazards.clip(max=CERTAIN)
        links = np.arange(len(self._starts)).repeat(np.diff(self._starts, append=len(hazards)))
        effects = self._firsts.searchsorted(links, "right") - 1
        drawn = hazards[row[self._columns] * self._is_parent + self._starts]
        totals = np.add.reduceat(drawn, self._firsts)
        moved = (totals[effects] - drawn[links]).clip(0) + hazards
        before = (log_distribution(totals) + self._log_weights).max(axis=1)
        after = (log_distribution(moved) + self._log_weights[effects]).max(axis=1)
        states = np.arange(len(hazards)) - self._starts[links]
        changes = np.zeros((len(row), most_states))
        np.add.at(
            changes,
            (self._columns[links], states),
            after.clip(-CERTAIN) - before.clip(-CERTAIN)[effects],
        )
        return changes

    def score(self, states: Ints) -> Floats:
        """(rows, columns) to (rows,)."""
        scores, run = np.empty(len(states)), _CACHED_ENTRIES // self.row_work + 1
        for start in range(0, len(states), run):
            rows = states[start : start + run]
            logs = self.log_weighted(rows)
            each = np.asarray(np.logaddexp.reduce(logs, axis=2))
            places = np.arange(len(rows))[:, None], self._explained, rows[:, self._own_columns]
            each[:, self._explained] = logs[places]
            scores[start : start + run] = each.sum(axis=1)
        return scores


def without_effects(problem: Problem) -> tuple[Problem, EffectScorer | None]:
    """The problem less the noisy effects whose parents are all explained, and their scorer.

    The scorer reads `problem.widen(states)`. It is far quicker than a pass over their chains.
    """
    if not problem.noisy or problem.noisy.intermediates:
        return problem, None
    effects, explained = problem.noisy.effects, set(problem.explain)
    if not all(explained.issuperset(effect.node.scope[:-1]) for effect in effects) or not explained:
        return problem, None
    return problem.noisy.plain, EffectScorer(effects, problem.explain)


def barren_effects(network: Network, weights: Weights, wanted: Iterable[int]) -> list[NoisyMax]:
    """Those of `wanted` that are noisy nodes with no finding at or below them."""
    relevant, _ = ancestry(network, weights)
    factors = [network.factors[variable] for variable in wanted if variable not in relevant]
    return [factor for factor in factors if isinstance(factor, NoisyMax)]


def effect_marginals(
    network: Network, weights: Weights, nodes: Sequence[NoisyMax], budget: Budget
) -> Iterator[dict[int, Floats]]:
    """P(state | the findings of one case), as (states, 1), of barren nodes as they are finished.

    That such a node is no higher than some state is like soft evidence on each of its parents. So
    all these events are cases of one tree, which holds nothing of the nodes themselves.
    """
    parents = tuple(sorted(set().union(*[node.scope[:-1] for node in nodes])))
    events = [(node, state) for node in nodes for state in range(1, node.shape[-1])]
    waiting, tails = deque(nodes), list[float]()
    for some in _tails(prune(network, weights, parents), events, budget):
        tails += some.tolist()
        found = {}
        while waiting and len(tails) >= (count := waiting[0].shape[-1] - 1):
            chances = -np.diff([1, *tails[:count], 0])
            found[waiting.popleft().scope[-1]] = np.where(chances > _ROUNDING, chances, 0)[:, None]
            del tails[:count]
        yield found


def _tails(
    problem: Problem, events: Sequence[tuple[NoisyMax, int]], budget: Budget
) -> Iterator[Floats]:
    """For each node and state, P(that state or a lower one | evidence), a run at a time."""
    network, parents = problem.network, problem.explain
    offsets = network.state_offsets.tolist()
    cliques = Planner(problem.tables, problem.hint).improve(budget, uses=len(events))
    budget.reserve(cliques.work)
    if costs.CLIQUE_WORK * cliques.work > budget.seconds_left * WORK_PER_SECOND:
        raise Stopped("time")
    tree = Tree(problem.tables, cliques.order, budget)
    run = int(min(budget.scratch_entries / offsets[-1], costs.REPORTED_WORK / tree.work)) + 1
    cases, log_evidence = [None, *events], 0.0  # The first case is the evidence alone.
    for start in range(0, len(cases), run):
        some = cases[start : start + run]
        soft, leaks = np.ones((offsets[-1], len(some))), np.ones(len(some))
        for case, event in enumerate(some):
            if event:
                node, state = event
                soft[network.flat_states(node), case] = node.tails[:-1, state]
                leaks[case] = node.tails[-1, state]
        weights = {parent: soft[offsets[parent] : offsets[parent + 1]] for parent in parents}
        logs = np.broadcast_to(log_sums(problem, weights, tree, budget), len(some))
        log_evidence = log_evidence if start else logs[0]
        yield (np.exp(logs - log_evidence) * leaks)[not start :]
