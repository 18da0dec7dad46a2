"""One case: masses, stages, limits, and numbers at the edge of what floats hold."""

import math

import numpy as np
import pytest

import abductor
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable
from tests.search.regimes import binary_network, draw, solved
from tests.support import assert_right, joint, random_network, random_query


@pytest.mark.parametrize("mass", [0.3, 0.9, 0.999, 1])
def test_a_mass_takes_just_enough_explanations(mass):
    for seed in range(4000, 4030):
        network, asked, _, table = draw(seed, size=9)
        if table.any():
            result = abductor.kmpe(network, **asked, mass=mass)
            assert_right(result, table, is_complete=True, k=len(result.states))
            assert result.mass >= mass - 1e-9
            assert result.is_exhaustive if mass == 1 else result.probabilities[:-1].sum() < mass


@pytest.mark.parametrize("explain", [None, ["v0"], ["v1"]])
def test_thousands_of_findings_do_not_underflow(explain):
    """Halfway through, the two states of v0 differ by e^4400, and in the end by a factor of 9."""
    sensor = [[0.9, 0.1], [0.1, 0.9]]
    network = binary_network([((0,), [0.5, 0.5]), *[((0, v), sensor) for v in range(1, 4003)]])
    evidence = {f"v{v}": "a" if v < 2003 else "b" for v in range(2, 4003)}
    result = abductor.kmpe(network, evidence, explain, k=1)
    assert result.log_evidence == pytest.approx(2000 * math.log(0.09) + math.log(0.5), abs=1e-8)
    expected = 0.81 if explain is None else 0.9 if explain == ["v0"] else 0.82
    assert result.probabilities == pytest.approx([expected])


def test_an_explanation_too_unlikely_for_a_float_keeps_its_exact_score():
    sensor = [[0.9, 0.1], [0.1, 0.9]]
    chain = [((0,), [0.5, 0.5]), ((0, 1), [[1.0, 0.0], [0.0, 1.0]])]
    network = binary_network([*chain, *[((1, v), sensor) for v in range(2, 3002)]])
    result = abductor.kmpe(network, {f"v{v}": "a" for v in range(2, 3002)}, ["v0"])
    assert result.log_joints == pytest.approx(3000 * np.log([0.9, 0.1]) + math.log(0.5))


def test_a_variable_of_a_markov_chain_keeps_a_table():
    """Every table sums to 1 over its last variable, so pruning can take them all."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        bayesian = random_network(rng, 7)
        links = tuple(factor for factor in bayesian.factors if len(factor.scope) > 1)
        network, asked = (
            Network("chain", bayesian.variables, links, False),
            random_query(rng, bayesian),
        )
        if (table := joint(network, asked["evidence"], asked["likelihood"])).any():
            assert_right(abductor.kmpe(network, **asked, k=3), table, is_complete=True, k=3)


def test_asking_for_more_than_fits_proves_the_leading_ranks():
    fewer = abductor.kmpe("alarm", {"BP": "LOW"}, k=1000, memory_limit="10M")
    more = abductor.kmpe("alarm", {"BP": "LOW"}, k=250_000, memory_limit="10M")
    assert fewer.complete
    assert (more.complete, more.stopped_by) == (False, "memory")
    assert more.proved == len(more.log_joints) > 1000
    assert more.log_joints[:1000] == pytest.approx(fewer.log_joints)


def test_a_mass_that_is_not_reached_is_not_complete():
    result = abductor.kmpe("alarm", {"BP": "LOW"}, k=5, mass=0.9)
    assert (result.proved, result.complete) == (5, False)


def test_joint_only_leaves_out_the_probabilities():
    whole = abductor.kmpe("alarm", {"BP": "LOW"}, "*FAILURE")
    joints = abductor.kmpe("alarm", {"BP": "LOW"}, "*FAILURE", joint_only=True)
    assert joints.log_joints == pytest.approx(whole.log_joints)
    assert joints.complete
    assert joints.log_evidence is joints.log_evidence_bounds is None


def test_a_stopped_ga_keeps_the_probability_of_evidence():
    asked = {"evidence": {"BP": "LOW"}, "likelihood": None, "explain": None}
    result = solved(abductor.load("alarm"), asked, patience=2000, method="ga", generations=10**5)
    assert result.stopped_by == "interrupt"
    assert result.log_evidence == pytest.approx(abductor.kmpe("alarm", {"BP": "LOW"}).log_evidence)


def test_strict_floating_point_settings_do_no_harm():
    network = binary_network([((v,), [1e-200, 1]) for v in range(9)])
    with np.errstate(all="raise"):
        assert abductor.kmpe(network, {"v0": "a", "v1": "a"}, k=200).complete


def test_variables_of_many_states_need_no_memory_for_all_their_extensions():
    priors = np.random.default_rng(0).dirichlet([1] * 150, 3)
    variables = tuple(Variable(f"v{v}", tuple(map(str, range(150)))) for v in range(3))
    network = Network("wide", variables, tuple(Factor((v,), priors[v]) for v in range(3)), True)
    result = abductor.kmpe(network, k=8000, memory_limit="10M")
    assert result.complete
    assert np.exp(result.log_joints) == pytest.approx(np.sort(joint(network), None)[:-8001:-1])
