"""The kernel, the planner and the evaluator, each against a plain computation."""

import math

import numpy as np
import pytest

from abductor.api import load
from abductor.inference.evaluator import Evaluator
from abductor.inference.kernel import contract, plus
from abductor.inference.order import Graph, Planner
from abductor.inference.problem import prune, weights_of
from abductor.inference.rows import group_columns
from abductor.inference.simplify import simplify
from abductor.model.table import Table
from abductor.model.budget import Budget
from abductor.model.evidence import evidence_from
from abductor.model.query import explanation_set
from tests.support import joint, marginal, random_network, random_query


@pytest.mark.parametrize("memory", [math.inf, 50_000])
@pytest.mark.parametrize("log_range", [5.0, 400.0])
def test_a_contraction_is_an_einsum(memory, log_range):
    """A stated range of 400 is true but loose, so the kernel has to measure the real one."""
    rng = np.random.default_rng(0)
    for _ in range(60):
        cards = rng.integers(2, 7, 8)
        scopes = [
            rng.permutation(8)[: rng.integers(1, 6)].tolist() for _ in range(rng.integers(1, 7))
        ]
        arrays = [rng.integers(0, 9, cards[scope]) / 4 for scope in scopes]
        present = sorted({variable for scope in scopes for variable in scope})
        keep = rng.permutation(present)[: rng.integers(len(present) + 1)].tolist()
        pairs = list(zip(arrays, scopes, strict=True))
        tables = [Table(tuple(scope), array, log_range) for array, scope in pairs]
        result = contract(tables, tuple(keep), Budget(memory))
        expected = np.einsum(*[part for pair in pairs for part in pair], keep, optimize=True)
        np.testing.assert_allclose(result.values * math.exp(result.log_scale), expected)


@pytest.mark.parametrize("memory", [math.inf, 20_000])
def test_entries_too_far_apart_for_floats_are_summed_in_logs(memory):
    rng = np.random.default_rng(1)
    a, b = rng.uniform(-3000, 0, (2, 30, 30))
    a[0] = -math.inf
    result = contract([Table((0, 1), a), Table((1, 2), b)], (2, 0), Budget(memory))
    expected = np.logaddexp.reduce(a[:, :, None] + b[None], axis=1).T
    np.testing.assert_allclose(result.logs(), expected)


@pytest.mark.parametrize("precompute", [True, False])
@pytest.mark.parametrize("simplified", [True, False])
def test_the_evaluator_scores_as_enumeration_does_with_or_without_pruning(precompute, simplified):
    for seed in range(80):
        rng = np.random.default_rng(seed)
        network = random_network(rng, 10, markov=seed % 4 == 0)
        asked = random_query(rng, network)
        evidence = evidence_from(network, asked["evidence"], asked["likelihood"])
        query = explanation_set(network, asked["explain"]).given(network, evidence)
        problem = prune(network, weights_of(network, [evidence]), query.explain)
        problem = simplify(problem, Budget()) if simplified else problem
        cards = [problem.cards[variable] for variable in problem.maxed]
        states = rng.integers(np.array(cards, int), size=(20, len(cards)))
        scores = Evaluator(problem, Budget(), precompute).score(states)
        table = joint(network, asked["evidence"], asked["likelihood"])
        truth = marginal(table, query.explain)
        expected = [truth[tuple(row)] for row in problem.widen(states)]
        np.testing.assert_allclose(np.exp(scores), expected, rtol=1e-10)


def test_the_planner_finds_the_treewidth_of_a_grid():
    side = 6
    across = [(v, v + 1) for v in range(side * side) if (v + 1) % side]
    down = [(v, v + side) for v in range(side * (side - 1))]
    graph = Graph(across + down, dict.fromkeys(range(side * side), 4))
    order = Planner(graph).improve(Budget(), most_work=5e7, uses=1e6)
    assert sorted(order.variables) == list(range(side * side))
    assert max(map(len, order.separators)) == side


def test_variables_that_must_go_last_do():
    network, last = load("win95pts"), set(range(0, 76, 5))
    graph = Graph([factor.scope for factor in network.factors], dict(enumerate(network.cards)))
    planner = Planner(graph, network.elimination_order, last)
    from_hint = planner.best.work
    order = planner.improve(Budget(), most_work=3e7, uses=1e6)
    assert set(order.variables[-len(last) :]) == last
    assert order.work < from_hint


def test_columns_whose_hashes_collide_stay_apart(monkeypatch):
    monkeypatch.setattr("abductor.inference.rows._multipliers", lambda n: np.ones(n, np.int64))
    first, groups = group_columns(np.array([[0, 1, 0], [1, 0, 1]]))
    assert first[groups].tolist() == [0, 1, 0]


def test_tables_with_many_short_axes_add_as_numpy_adds_them():
    rng = np.random.default_rng(2)
    for _ in range(40):
        cards = rng.integers(2, 4, 10)
        first, second = (
            rng.random(np.where(rng.random(10) < share, cards, 1)) for share in (0.9, 0.4)
        )
        np.testing.assert_array_equal(plus(first, second), first + second)
        np.testing.assert_array_equal(plus(second, first), first + second)
