"""Bounds on P(evidence), against enumeration."""

import math
from itertools import combinations

import numpy as np
import pytest

import abductor
from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.inference.cutset import log_sum_around
from abductor.inference.order import Planner
from abductor.inference.problem import prune, weights_of
from abductor.model.budget import Budget
from abductor.model.evidence import evidence_from
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable
from tests.support import joint, random_network, random_query


def cases():
    """Dense random fields, each with its findings' weights and its joint table."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        network = random_network(rng, size=14, most_parents=5, markov=True)
        query = random_query(rng, network)
        findings = query["evidence"], query["likelihood"]
        weights = weights_of(network, [evidence_from(network, *findings)])
        yield network, weights, joint(network, *findings)


def test_mini_buckets_bound_the_sum_from_above():
    loose = 0
    for network, weights, table in cases():
        evidence = ProbabilityOfEvidence(network, weights)
        assert evidence.compute(Budget(), most_seconds=-1) is None
        evidence.narrow(Budget(seconds=1e-9))
        high, total = math.exp(evidence.bounds(np.zeros(0))[1]), table.sum()
        assert total <= high <= 100 * total or total == 0
        loose += high > 1.001 * total
    assert loose > 3


def test_the_sum_around_an_explanation_lies_between_its_score_and_the_whole():
    between = 0
    for network, weights, table in cases():
        if not table.any():
            continue
        problem = prune(network, weights, ())
        order = Planner(problem.tables, problem.hint).improve(Budget())
        best = dict(enumerate(np.unravel_index(table.argmax(), table.shape)))
        low = math.exp(log_sum_around(problem, order, best, order.work / 2, Budget()))
        assert table.max() * (1 - 1e-9) <= low <= table.sum() * (1 + 1e-9)
        between += 2 * table.max() < low < 0.999 * table.sum()
    assert between > 10


@pytest.mark.parametrize("options", [{}, {"distance": 3}, {"method": "ga", "generations": 2}])
def test_the_low_end_is_far_above_the_listed_mass(options):
    """A fully connected field of 20 variables, whose tree does not fit."""
    rng = np.random.default_rng(0)
    pairs = [Factor(pair, rng.uniform(1, 1.5, (2, 2))) for pair in combinations(range(20), 2)]
    variables = tuple(Variable(f"v{v}", ("a", "b")) for v in range(20))
    network = Network("field", variables, tuple(pairs), is_bayesian=False)
    exact = abductor.kmpe(network, k=1, method="ga", generations=1).log_evidence
    result = abductor.kmpe(network, k=2, memory_limit="2M", **options)
    low, high = result.log_evidence_bounds
    assert result.log_evidence is None
    assert np.logaddexp.reduce(result.log_joints) + 2 < low < exact < high


def test_posteriors_need_far_less_memory_than_their_tree_has_entries():
    rng = np.random.default_rng(0)
    priors = {f"D{d}": 0.01 for d in range(200)}
    links = [(d, f"F{f}", 0.6) for f in range(13) for d in priors if rng.random() < 0.4]
    network = abductor.noisy_or(priors, 0.001, links)
    evidence = {f"F{f}": "present" for f in range(13)}
    result = abductor.kmpe(network, evidence, "D*", posteriors=True, memory_limit="48M")
    for disease in "D0", "D100", "D199":
        both = abductor.kmpe(network, evidence | {disease: "present"}, "D*").log_evidence
        expected = math.exp(both - result.log_evidence)
        assert result.posteriors[disease]["present"] == pytest.approx(expected)


def test_a_result_has_bounds_where_the_sum_does_not_fit():
    rng = np.random.default_rng(0)
    priors = {f"D{d}": 0.01 for d in range(90)}
    links = [(d, f"F{f}", 0.6) for f in range(19) for d in priors if rng.random() < 0.4]
    network = abductor.noisy_or(priors, 0.001, links)
    evidence = {f"F{f}": "present" for f in range(19)}
    exact = abductor.kmpe(network, evidence, "D*")
    bounded = abductor.kmpe(network, evidence, "D*", memory_limit="2M")
    low, high = bounded.log_evidence_bounds
    assert bounded.log_evidence is None
    assert bounded.log_joints == pytest.approx(exact.log_joints)
    assert exact.log_evidence - 3 < low < exact.log_evidence < high < exact.log_evidence + 3
    assert exact.log_evidence_bounds == (exact.log_evidence, exact.log_evidence)
    assert abductor.kmpe(network, evidence, "D*", joint_only=True).log_evidence_bounds is None
