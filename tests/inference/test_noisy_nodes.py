"""Noisy nodes that keep their parameters, against their expanded tables."""

import itertools
import math
from collections import ChainMap

import numpy as np
import pytest

import abductor
from abductor.inference.chains import chains
from abductor.inference.effects import barren_effects, effect_marginals, without_effects
from abductor.inference.evaluator import Evaluator
from abductor.inference.problem import prune, weights_of
from abductor.model.budget import Budget
from abductor.model.errors import ImpossibleEvidenceError
from abductor.model.evidence import evidence_from
from abductor.model.noisy import NoisyMax
from abductor.model.table import Table
from tests.support import assert_right, joint, marginal, random_noisy_network, random_noisy_query


def test_the_table_is_the_distribution_of_the_first_state_drawn():
    rng = np.random.default_rng(0)
    draws = rng.dirichlet(np.ones(3), 6)
    draws[[1, 4]] = [[0, 0, 1], [1, 0, 0]]
    node = NoisyMax((0, 1, 2), (2, 3, 3), draws)
    table = np.zeros(node.shape)
    for a, b, *drawn in itertools.product(range(2), *[range(3)] * 4):
        table[a, b, min(drawn)] += math.prod(draws[[a, 2 + b, 5], drawn])
    assert node.table == pytest.approx(table)
    assert node.given(np.moveaxis(np.indices((2, 3)), 0, -1)) == pytest.approx(table)


@pytest.mark.parametrize(("method", "seeds"), [("exact", 120), ("ga", 6)])
def test_answers_are_those_of_the_expanded_tables(method, seeds):
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        network = random_noisy_network(rng, causes=7, effects=4)
        query = random_noisy_query(rng, network, causes=7)
        table = joint(network, query["evidence"], query["likelihood"])
        if not table.any():
            with pytest.raises(ImpossibleEvidenceError, match="the evidence is impossible"):
                abductor.kmpe(network, **query)
            continue
        result = abductor.kmpe(network, **query, k=7, method=method)
        assert_right(result, table, is_complete=method == "exact", k=7)


@pytest.mark.parametrize("memory", [math.inf, 30_000])
def test_the_marginals_of_barren_effects_need_no_chain(memory):
    compared = 0
    for network, query, table in possible_cases(25):
        evidence = evidence_from(network, query["evidence"], query["likelihood"])
        weights = weights_of(network, [evidence])
        nodes = barren_effects(network, weights, range(11))
        groups = ChainMap(*effect_marginals(network, weights, nodes, Budget(memory)))
        for variable in [node.scope[-1] for node in nodes]:
            found = groups[variable]
            assert found[:, 0] == pytest.approx(marginal(table, [variable]) / table.sum())
            compared += 1
    assert compared > 10


def test_effects_are_scored_from_their_parameters():
    compared = 0
    for network, query, table in possible_cases(25):
        evidence = evidence_from(network, query["evidence"], query["likelihood"])
        problem = prune(network, weights_of(network, [evidence]), tuple(range(11)))
        plain, scorer = without_effects(problem)
        if scorer:
            cards = [problem.cards[variable] for variable in problem.maxed]
            states = np.random.default_rng(0).integers(cards, size=(50, len(cards)))
            rows = problem.widen(states)
            scores = Evaluator(plain, Budget()).score(states) + scorer.score(rows)
            assert np.exp(scores) == pytest.approx(table[tuple(rows.T)], rel=1e-9, abs=0)
            compared += 1
    assert compared > 10


def possible_cases(seeds):
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        network = random_noisy_network(rng)
        query = random_noisy_query(rng, network)
        if (table := joint(network, query["evidence"], query["likelihood"])).any():
            yield network, query, table


def test_chains_multiply_out_to_the_tables():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        network = random_noisy_network(rng, causes=4, effects=3)
        nodes = [f for f in network.factors[4:] if len(f.scope) > 1]
        weights = [rng.random(node.shape[-1]) if node is nodes[-1] else None for node in nodes]
        tables, helpers, order = chains(nodes, weights, 7)
        expanded = [Table(node.scope, node.table) for node in nodes]
        expanded.append(Table(nodes[-1].scope[-1:], weights[-1]))
        kept = list({v for node in nodes for v in node.scope} - {6})
        ours, theirs = (
            np.einsum(*[part for t in each for part in (t.values, t.scope)], kept, optimize=True)
            for each in (tables, expanded)
        )
        assert ours == pytest.approx(theirs, rel=1e-9, abs=0)
        assert set(range(7, 7 + len(helpers))) <= set(order)
