"""The evaluator, against enumeration."""

import numpy as np
import pytest

from abductor.inference.evaluator import Evaluator
from abductor.inference.problem import prune, simplify, weights_of
from abductor.model.budget import Budget
from abductor.model.evidence import evidence_from
from abductor.model.query import explanation_set
from tests.support import joint, marginal, random_network, random_query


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
        problem = simplify(problem) if simplified else problem
        cards = [problem.cards[variable] for variable in problem.maxed]
        states = rng.integers(np.array(cards, int), size=(20, len(cards)))
        scores = Evaluator(problem, Budget(), precompute).score(states)
        table = joint(network, asked["evidence"], asked["likelihood"])
        truth = marginal(table, query.explain)
        expected = [truth[tuple(row)] for row in problem.widen(states)]
        np.testing.assert_allclose(np.exp(scores), expected, rtol=1e-10)
