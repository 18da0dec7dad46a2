"""Collect passes, many cases and marginals, against products of whole tables."""

import math

import numpy as np
import pytest

from abductor.inference import costs
from abductor.inference.cases import log_sums, shared_problem
from abductor.inference.marginals import marginals
from abductor.inference.order import Planner
from abductor.inference.problem import prune
from abductor.inference.tree import Tree
from abductor.model.budget import Budget
from abductor.model.table import Table, flattened
from tests.core.tables import log_product, log_sum, markov, seeds
from tests.support import joint, marginal, random_network


def random_tables(rng, cards, count, nats=2, widest=4):
    """Return tables of any scopes, with zeros, whose entries range over `nats`."""
    sizes = rng.integers(widest + 1, size=count)
    scopes = [rng.permutation(len(cards))[:size].tolist() for size in sizes]
    scopes += [[v] for v in range(len(cards)) if not any(v in scope for scope in scopes)]
    tables = []
    for scope in scopes:
        logs = rng.uniform(-nats, nats / 4, [cards[v] for v in scope])
        logs = np.where(rng.random(logs.shape) < 0.1 * bool(scope), -math.inf, logs)
        in_logs = nats > 600 or rng.random() < 0.2
        tables.append(Table(tuple(scope), logs if in_logs else np.array(np.exp(logs)), in_logs))
    return flattened(cards, tables)


def log_total(tables, order, maxed=0, threads=1, **options):
    """Run a collect pass that maximises the last `maxed` variables of `order`."""
    columns, budget = np.full(len(order), -1), Budget(threads=threads)
    columns[order[len(order) - maxed :]] = range(maxed)
    tree = Tree(tables, order, budget, columns, **options)
    return tree.log_total(tree.collected(budget))


def assert_collects(tables, order, maxed, **options):
    expected = log_sum(log_product(tables), order[: len(order) - maxed]).max()
    assert log_total(tables, order, maxed, **options) == pytest.approx(expected, abs=1e-9)


@seeds(30)
def test_a_sum_is_an_einsum(seed):
    rng = np.random.default_rng(seed)
    cards = rng.integers(2, 5, 6)
    scopes = [rng.permutation(6)[: rng.integers(1, 5)].tolist() for _ in range(rng.integers(9))]
    pairs = [(rng.integers(9, size=cards[s]) / 4, s) for s in [*scopes, [0, 1, 2], [5, 4, 3]]]
    tables = flattened(cards, [Table(tuple(scope), values) for values, scope in pairs])
    expected = np.einsum(*[part for pair in pairs for part in pair], [])
    assert math.exp(log_total(tables, rng.permutation(6))) == pytest.approx(expected)


@seeds(60)
def test_sums_and_maxima_hold_however_wide_the_entries_range(seed):
    rng = np.random.default_rng(seed)
    nats = [2, 150, 550, 3000][seed % 4]
    tables = random_tables(rng, rng.integers(2, 5, 6), rng.integers(1, 14), nats)
    assert_collects(tables, rng.permutation(6), rng.integers(7), is_merged=seed % 3 > 0)


@seeds(40)
def test_mini_buckets_bound_the_result_from_above(seed):
    rng = np.random.default_rng(seed)
    tables = random_tables(rng, rng.integers(2, 4, 7), 12, [2, 550][seed % 2], widest=3)
    order, maxed = rng.permutation(7), rng.integers(8)
    exact = log_sum(log_product(tables), order[: 7 - maxed]).max()
    assert exact - 1e-9 <= log_total(tables, order, maxed, limit=8) < math.inf


@pytest.mark.parametrize("nats", [2, 3000])
@pytest.mark.parametrize("cards", [[2] * 15, [3, 5000, 2], [2049, 3, 7], [70, 61, 50], [7] * 6])
def test_large_cliques_and_long_axes(cards, nats):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        tables = random_tables(rng, cards, 8, nats, widest=len(cards))
        assert_collects(tables, rng.permutation(len(cards)), rng.integers(len(cards) + 1))


@pytest.mark.parametrize("nats", [2, 3000])
def test_threads_change_no_digit(monkeypatch, nats):
    monkeypatch.setattr(costs, "CHECK_WORK", 64)
    monkeypatch.setattr(costs, "THREAD_WORK", 64)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        tables, order = random_tables(rng, [4, 3] * 5, 9, nats, widest=8), rng.permutation(10)
        assert_collects(tables, order, seed, threads=3)
        assert log_total(tables, order, seed, threads=3) == log_total(tables, order, seed)


@seeds(12)
def test_a_large_product_of_two_tables_is_an_einsum(seed):
    """The kernel hands these to BLAS, in tiles, with the axes in any order."""
    rng = np.random.default_rng(seed)
    cards = [rng.integers(2, 4), *rng.integers(5, 12, 6)]
    scopes = [rng.permutation(each).tolist() for each in ([0, 1, 2, 3, 4], [0, 1, 2, 5, 6])]
    first, second = (rng.random([cards[v] for v in scope]) for scope in scopes)
    last = rng.random([cards[v] for v in (6, 3, 0, 5, 4)])
    tables = [Table(tuple(scopes[0]), first), Table(tuple(scopes[1]), second)]
    flat = flattened(cards, [*tables, Table((6, 3, 0, 5, 4), last)])
    summed = np.einsum(first, scopes[0], second, scopes[1], [6, 3, 0, 5, 4], optimize=True)
    found = log_total(flat, np.array([1, 2, 0, 3, 4, 5, 6]), seed % 2 * 5, threads=seed % 3 + 1)
    assert math.exp(found) == pytest.approx(
        (summed * last).max() if seed % 2 else (summed * last).sum()
    )


@seeds(12)
def test_marginals_hold_where_large_messages_stay_in_factors(seed):
    rng = np.random.default_rng(seed)
    cards = rng.integers(4, 7, 8).tolist()
    scopes = [rng.permutation(8)[: rng.integers(2, 4)].tolist() for _ in range(12)]
    network = markov(cards, [(s, rng.random([cards[v] for v in s]) ** 4) for s in scopes])
    table, found = joint(network), marginals(network, {}, tuple(range(8)), Budget())
    for variable in range(8):
        assert found[variable][:, 0] == pytest.approx(marginal(table, [variable]) / table.sum())


def random_cases(rng, network, count):
    """Return weights for some variables, of which each case changes few, and each case's joint."""
    weights = {}
    for variable in rng.permutation(len(network.cards))[:3].tolist():
        choices = rng.choice([0, 1, 1, 0.25, 1e-30], (network.cards[variable], 2))
        weights[variable] = choices[:, rng.integers(2, size=count)]
    likelihoods = [{f"v{v}": each[:, case] for v, each in weights.items()} for case in range(count)]
    return weights, [joint(network, None, likelihood) for likelihood in likelihoods]


@seeds(40)
def test_cases_on_one_plan_get_what_each_gets_alone(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 8, markov=seed % 3 == 0)
    weights, joints = random_cases(rng, network, 6)
    problem = shared_problem(network, weights, ())
    tree = Tree(problem.tables, Planner(problem.tables, network.hint).best.order, Budget())
    totals = log_sums(problem, weights, tree, Budget(memory=2**15 if seed % 2 else 2**30))
    for case, total in enumerate(totals):
        alone = prune(network, {v: each[:, case] for v, each in weights.items()}, ()).tables
        fresh = Tree(alone, Planner(alone, network.hint).best.order, Budget())
        assert total == pytest.approx(fresh.log_total(fresh.collected(Budget())), abs=1e-9)
    assert np.exp(totals) == pytest.approx([table.sum() for table in joints], rel=1e-9, abs=0)


@seeds(40)
def test_marginals_are_those_of_the_joint_for_one_case_and_for_several(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 8, markov=seed % 3 == 0)
    weights, joints = random_cases(rng, network, 6)
    while not (possible := [case for case, table in enumerate(joints) if table.any()]):
        weights, joints = random_cases(rng, network, 6)
    wanted = tuple(rng.permutation(8)[: rng.integers(1, 9)].tolist())
    for cases in possible[0], possible:
        found = marginals(network, {v: w[:, cases] for v, w in weights.items()}, wanted, Budget())
        for variable in wanted:
            sums = np.array([marginal(joints[case], [variable]) for case in np.ravel(cases)]).T
            assert found[variable] == pytest.approx(sums / sums.sum(axis=0), rel=1e-9, abs=0)
