"""Drawing states of a problem's maxed variables, a whole population at a time."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from abductor.core import pruning, sampling
from abductor.core.arrays import Tables, ints
from abductor.inference import costs
from abductor.inference.chains import chains
from abductor.inference.order import Planner
from abductor.inference.problem import Problem, Weights, dense, ranks_within
from abductor.inference.tree import Tree
from abductor.model.arrays import Bools, Ints
from abductor.model.budget import Budget
from abductor.model.noisy import NoisyMax
from abductor.model.table import Table, flattened

type Preferences = Mapping[int, Bools]
"""For some variables, the states that each row should keep to: (rows, states)."""

_FIRST_LIMIT = 2**10
_LIMIT_GROWTH = 16
_WIDE_ROWS = 2048


@dataclass(frozen=True, slots=True, eq=False)
class Sampler:
    """Draws each variable in turn, in proportion to the tables in which it is the last drawn."""

    problem: Problem
    tables: Tables
    """They hold logarithms, and number the states of maxed variables as `problem` does."""
    order: Ints
    budget: Budget
    fewest_rows: int = 128
    """Drawn side by side however few are wanted, so that some get past the dead ends."""

    @property
    def row_entries(self) -> int:
        """The memory that one more row takes while it is drawn, with its preferences."""
        return len(self.order) + len(self.tables.labels)

    def draw(self, rng: np.random.Generator, rows: int, within: Preferences | None = None) -> Ints:
        """Return (rows, maxed variables)."""
        self.budget.check()
        tables, width = self.tables, max(rows, self.fewest_rows)
        preferred = np.ones((rows if within else 0, len(tables.labels)), np.int32)
        for variable, flags in (within or {}).items():
            start = tables.state_starts[variable]
            preferred[:, start : start + flags.shape[1]] = flags
        uniforms = rng.random(len(self.order) * width)
        drawn: Ints = sampling.draw(
            tables, self.order, uniforms, preferred, width, self.budget.check
        )
        return drawn[self.problem.maxed, :rows].T.astype(self.problem.network.state_dtype, "C")


def samplers(problem: Problem, weights: Weights, budget: Budget) -> Iterator[Sampler]:
    """Yield ever dearer samplers, each less likely to draw what the evidence rules out.

    Logic sampling comes first, where there is a DAG. The others look ahead through the sums of
    ever larger mini-buckets, up to the whole junction tree, which draws from the posterior.
    """
    if problem.network.is_bayesian:
        yield logic_sampler(problem, weights, budget)
    planner = Planner(problem.tables, problem.hint)
    limit: float = min(_FIRST_LIMIT, budget.scratch_entries)
    for rung in itertools.count():
        cliques = planner.improve(budget, most_work=limit * problem.size)
        if cliques.work < costs.CHEAP_SAMPLER_WORK and budget.fits(4 * cliques.work):
            limit = math.inf
        tree = Tree(problem.tables, cliques.order, budget, limit=limit, is_merged=False)
        messages = [m for m in tree.program.messages() if tree.program.bucket_of(m)[1] >= 0]
        tree.program.keep(messages)
        if rung and (tree.work > costs.MOST_SAMPLER_WORK or not budget.fits(4 * tree.stored)):
            return
        sampler = Sampler(
            problem, _in_logs(tree, messages, budget), cliques.order[::-1].copy(), budget
        )
        yield sampler
        if not any(tree.program.splits()):
            return
        if budget.fits(4 * _WIDE_ROWS * sampler.row_entries):
            yield replace(sampler, fewest_rows=_WIDE_ROWS)
        limit *= _LIMIT_GROWTH


def logic_sampler(problem: Problem, weights: Weights, budget: Budget) -> Sampler:
    """Return Henrion's (1988) sampler from parents to children, with the observations fixed."""
    network, needed = problem.network, set(problem.maxed.tolist())
    for variable in reversed(network.topological_order):
        if variable in needed:
            needed.update(network.parents(variable))
    is_left = np.zeros(len(problem.tables.labels))
    is_left[problem.left_places] = 1
    allowed = dict(weights)
    for variable in problem.explain:
        start = network.state_offsets[variable]
        allowed[variable] = is_left[start : start + network.cards[variable]] * weights.get(
            variable, 1
        )
    cards, tables, order = list(network.cards), list[Table](), list[int]()
    for variable in filter(needed.__contains__, network.topological_order):
        budget.check()
        factor = network.factors[variable]
        if variable in allowed and np.count_nonzero(allowed[variable]) < 2:
            continue
        if isinstance(factor, NoisyMax) and len(factor.scope) > 1:
            links, helpers, _ = chains([factor], [None], len(cards))
        else:
            links, helpers = [Table(factor.scope, factor.table)], []
        order += [*range(len(cards), len(cards) + len(helpers)), variable]
        tables += links
        cards += helpers
    flat = flattened(cards, tables)
    flat = pruning.weighted(flat, ints(len(tables), 1), dense(flat, allowed))
    with np.errstate(divide="ignore"):
        is_log = flat.in_logs.repeat(np.diff(flat.value_starts)) > 0
        flat = flat._replace(values=np.log(flat.values, out=flat.values, where=~is_log))
    return Sampler(problem, flat, np.array(order, np.int64), budget)


def _in_logs(tree: Tree, messages: list[int], budget: Budget) -> Tables:
    """Return the tree's own tables with these messages, all in logarithms."""
    plan, numbers = tree.plan, np.array([*range(len(tree.tables.in_logs)), *messages], np.int64)
    scope_starts = np.asarray(plan.scope_starts)
    widths = scope_starts[numbers + 1] - scope_starts[numbers]
    return tree.tables._replace(
        scope_starts=np.cumsum([0, *widths]),
        scopes=np.asarray(plan.scopes)[scope_starts[numbers].repeat(widths) + ranks_within(widths)],
        value_starts=np.cumsum([0, *np.asarray(plan.sizes)[numbers]]),
        values=tree.collected(budget).logs_of(numbers),
        in_logs=ints(len(numbers), 1),
    )
