"""Entering evidence, dropping what cannot matter, and arc consistency."""

import math

import numpy as np
import pytest

import abductor
from abductor.core.dives import Zeros
from abductor.inference.problem import observe, prune, simplify
from abductor.model.table import Table, flattened, one_by_one
from tests.core.tables import drawn, log_product, seeds
from tests.support import marginal


def scores_of(problem):
    """Return the score of every explanation, by the network's numbers of states."""
    left = marginal(np.exp(log_product(problem.tables)), problem.explain)
    scores = np.zeros([problem.network.cards[variable] for variable in problem.explain])
    scores[np.ix_(*map(problem.states_of, problem.explain))] = left
    return scores


@seeds(100)
def test_pruning_simplifying_and_shuffling_keep_every_score(seed):
    problem, table = drawn(seed)
    expected = pytest.approx(marginal(table, problem.explain), rel=1e-9, abs=0)
    shuffled = observe(simplify(problem), np.ones(len(problem.tables.labels)), seed + 1)
    for each in problem, simplify(problem), shuffled:
        assert scores_of(each) == expected
        assert set(each.tables.scopes.tolist()) == set(np.flatnonzero(each.cards > 1).tolist())


@seeds(20)
def test_narrowing_undoes_widening(seed):
    problem = simplify(drawn(seed)[0])
    cards = problem.cards[problem.maxed]
    states = np.random.default_rng(seed).integers(cards, size=(9, len(cards)))
    assert problem.narrow(problem.widen(states)).tolist() == states.tolist()


def test_only_the_ancestors_of_the_query_are_left():
    network = abductor.load("asia")
    names = [variable.name for variable in network.variables]
    problem = prune(network, {names.index("bronc"): np.array([1.0, 0.0])}, (names.index("lung"),))
    assert {names[v] for v in np.flatnonzero(problem.cards > 1)} == {"smoke", "lung"}


def consistent_states(tables):
    """Return which states arc consistency leaves, by passes over all tables until none goes."""
    alive, before = [np.ones(card, bool) for card in tables.cards], None
    while before != (before := sum(each.sum() for each in alive)):
        for scope, values, in_logs in one_by_one(tables):
            is_possible = values > (-math.inf if in_logs else 0)
            for mask in np.meshgrid(*[alive[v] for v in scope], indexing="ij"):
                is_possible = is_possible & mask
            for axis, variable in enumerate(scope):
                alive[variable] = marginal(is_possible.astype(int), [axis]) > 0
    return np.concatenate(alive) & all(each.any() for each in alive)


@seeds(60)
def test_zeros_leave_the_states_that_plain_arc_consistency_does(seed):
    rng = np.random.default_rng(seed)
    cards, tables = rng.integers(2, 7, 7), []
    for _ in range(6):
        scope = tuple(rng.permutation(7)[: rng.integers(1, 5)].tolist())
        shape = cards[list(scope)]
        values = rng.random(shape) * (rng.random(shape) < 9 / shape.prod())
        with np.errstate(divide="ignore"):
            tables.append(Table(scope, np.log(values), True) if seed % 3 else Table(scope, values))
    flat = flattened(cards, tables)
    assert (Zeros(flat).weights(flat.labels) > 0).tolist() == consistent_states(flat).tolist()
