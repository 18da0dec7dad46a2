"""Compiled loops come back to the budget after a counted amount of work, and stop when told."""

import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from abductor.inference.evaluator import Evaluator
from abductor.inference.order import Planner
from abductor.inference.problem import prune
from abductor.inference.ranking import Ranking
from abductor.inference.sampling import logic_sampler
from abductor.inference.tree import Tree
from abductor.model.budget import Budget, Stopped
from abductor.search.bounds import Bounds, Route
from tests.core.tables import dense_field, markov
from tests.search.regimes import binary_network

# Each stage is prepared under a budget, and returns one long call into the core.


def one_large_contraction(budget):
    """A single clique of 2^24 entries, over which a variable is maximised."""
    rng, halves = np.random.default_rng(0), [(0, *range(1, 13)), (0, *range(13, 24))]
    tables = markov([2] * 24, [(s, rng.random([2] * len(s))) for s in halves]).tables
    return partial(Tree(tables, np.arange(1), budget, np.arange(24)).collected, budget)


def one_matrix_product(budget):
    rng = np.random.default_rng(0)
    pair = [((0, 1), rng.random((100, 100))), ((0, 2), rng.random((100, 10_000)))]
    tables = markov([100, 100, 10_000], pair).tables
    return partial(Tree(tables, np.arange(1), budget).collected, budget)


def chain(length):
    step = [[0.9, 0.1], [0.3, 0.7]]
    return binary_network([((0,), [0.5, 0.5]), *[((v - 1, v), step) for v in range(1, length)]])


def many_small_contractions(budget):
    return partial(Tree(chain(30_000).tables, np.arange(30_000), budget).collected, budget)


def building_a_tree(budget):
    return partial(Tree, chain(30_000).tables, np.arange(30_000), budget)


def ordering(budget):
    rng = np.random.default_rng(0)
    pairs = [rng.choice(1500, 2, replace=False).tolist() for _ in range(3000)]
    network = markov([2] * 1500, [(pair, np.eye(2) + 1) for pair in pairs])
    return partial(Planner(network.tables, network.hint).improve, budget, most_work=0)


def loose_bounds(budget):
    problem = prune(dense_field(40), {}, tuple(range(40)))
    tree = Tree(problem.tables, np.arange(40), budget, problem.columns, limit=4)
    return Bounds(Route(problem, tree), budget)


def a_beam(budget):
    return partial(loose_bounds(budget).widen, Ranking(1), 20_000)


def dives(budget):
    return partial(loose_bounds(budget).dive, Ranking(1), 1e8)


def scoring(budget):
    evaluator = Evaluator(prune(dense_field(28), {}, tuple(range(14))), budget, precompute=False)
    return partial(evaluator.score, np.random.default_rng(0).integers(2, size=(1000, 14)))


def sampling(budget):
    sampler = logic_sampler(prune(chain(1000), {}, (999,)), {}, budget)
    return partial(sampler.draw, np.random.default_rng(0), 500)


STAGES = [
    *(one_large_contraction, one_matrix_product, many_small_contractions, building_a_tree),
    *(ordering, a_beam, dives, scoring, sampling),
]


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_stops_part_of_the_way_for_an_interruption_and_for_the_clock(stage, monkeypatch):
    """The clock here ticks once for each look at it."""
    ticks = itertools.repeat(0)
    clock = SimpleNamespace(perf_counter=lambda: next(ticks))
    monkeypatch.setattr("abductor.model.budget.time", clock)
    budget = Budget(deadline=3.5, is_interrupted=lambda: bool(next(signals)))
    signals = itertools.repeat(False)
    call = stage(budget)

    signals = iter([False, False, False, False, True, True])
    with pytest.raises(Stopped, match="interrupt"):
        call()
    signals, ticks = itertools.repeat(False), itertools.repeat(0)
    call = stage(budget)

    ticks = itertools.count()
    with pytest.raises(Stopped, match="time"):
        call()
    assert next(ticks) <= 6


def test_an_error_of_a_signal_handler_passes_through_a_compiled_loop():
    def interrupt():
        if is_running:
            raise KeyboardInterrupt

    is_running = False
    call = a_beam(Budget(is_interrupted=interrupt))
    is_running = True
    with pytest.raises(KeyboardInterrupt):
        call()
