"""What researchers plug in: the scorer, their own operators, and a budget of evaluations."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import abductor
from tests.genetic.test_tree_ga import drawn
from tests.support import assert_right, joint, marginal

XRAY = "asia", {"xray": "yes"}, ["lung", "tub"]


def uniform_crossover(mothers, fathers, rng):
    return np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)


def resetting(parents, cards, rng):
    return np.where(
        rng.random(parents.shape) < 0.3, rng.integers(cards, size=parents.shape), parents
    )


@pytest.mark.parametrize("seed", range(40))
def test_the_scorer_agrees_with_enumeration_on_every_individual(seed):
    _, network, query = drawn(seed)
    score = pickle.loads(pickle.dumps(abductor.scorer(network, **query)))
    columns = [network.variable_names.index(name) for name in score.explain]
    table = marginal(joint(network, query["evidence"], query["likelihood"]), columns)
    assert tuple(score.cards) == table.shape
    everyone = np.indices(table.shape).reshape(table.ndim, -1).T
    assert np.exp(score(everyone)) == pytest.approx(table.ravel(), rel=1e-9, abs=0)


def test_threads_share_a_scorer():
    score = abductor.scorer("win95pts", {"Problem1": "No_Output"}, "[A-N]*")
    populations = np.random.default_rng(0).integers(score.cards, size=(60, 1000, len(score.cards)))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(score, populations)), list(map(score, populations)))


def test_the_scorer_takes_the_forms_that_optimisers_have():
    score, rows = abductor.scorer(*XRAY), [[0, 1], [1, 1]]
    expected = score(np.array(rows))
    for form in rows, np.array(rows, bool), np.array(rows, float), pd.DataFrame(rows):
        assert score(form).tolist() == expected.tolist()
    assert score([0, 1]) == expected[0]
    assert score(np.zeros((0, 2), int)).shape == (0,)


@pytest.mark.parametrize(
    ("population", "message"),
    [
        ([[0, 2]], r"got 2 for tub \(row 0, column 1\); its states are .* 0 to 1"),
        ([[0, 0], [-1, 0]], "-1 for lung"),
        ([[0.5, 0]], "0.5 for lung"),
        ([[math.nan, 0]], "nan for lung"),
        ([[0, 1, 0]], r"shape \(1, 3\); it must be \(individuals, 2\)"),
        ([["yes", "no"]], "other than an array of states' positions"),
        (None, "got None"),
    ],
)
def test_the_scorer_refuses_bad_genes(population, message):
    with pytest.raises(abductor.InputError, match=message):
        abductor.scorer(*XRAY)(population)


@pytest.mark.parametrize("seed", range(1, 20))
def test_own_operators_breed_true_explanations(seed):
    _, network, query = drawn(seed)
    table = joint(network, query["evidence"], query["likelihood"])
    if table.sum():
        own = {"crossover": uniform_crossover, "mutation": resetting, "population": 12}
        assert_right(abductor.kmpe(network, **query, method="ga", **own), table)


def test_own_operators_see_the_scorers_genes_and_make_the_children():
    query = "hepar2", {"jaundice": "present", "age": ["age31_50", "age0_30"]}
    best, seen = abductor.kmpe(*query, k=2), []

    def copying(parents, cards, rng):
        seen.append(abductor.scorer(*query)(parents))
        return np.tile(best.states[0], (len(parents), 1))

    own = {"mutation": copying, "crossover": lambda mothers, *_: 0 * mothers + best.states[1]}
    result = abductor.kmpe(*query, k=2, method="ga", population=10, generations=2, **own)
    assert result.log_joints == pytest.approx(best.log_joints)
    assert (result.evaluations, seen[1][0]) == (12, pytest.approx(best.log_joints[0]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"mutation": lambda parents, *_: parents + 9},
            "the mutation function returned (9|1.) for",
        ),
        ({"mutation": lambda *_: None}, "the mutation function returned None"),
        ({"crossover": lambda mothers, *_: mothers[1:]}, r"crossover .* must be \(175, 37\)"),
        ({"crossover": "uniform"}, "crossover must be a function"),
        ({"mutation": resetting, "mutation_rate": 0.1}, "for the built-in mutation"),
        ({"mutation": resetting, "method": "arsga"}, "^mutation needs --method ga, not arsga"),
    ],
)
def test_a_bad_operator_is_refused(options, message):
    with pytest.raises(abductor.InputError, match=message):
        abductor.kmpe("alarm", **{"method": "ga"} | options)


@pytest.mark.parametrize("most", [1, 37, 700])
@pytest.mark.parametrize("method", ["ga", "arsga", "tree-ga"])
def test_a_budget_of_evaluations_is_used_and_never_passed(method, most):
    options = {"method": method, "max_evaluations": most, "population": 6, "k": 50}
    result = abductor.kmpe("hepar2", {"jaundice": "present"}, **options)
    assert (result.evaluations, result.stopped_by) == (most, None)


def test_a_budget_that_cannot_be_used_ends():
    result = abductor.kmpe("alarm", method="ga", max_evaluations=10**9, survivor_share=1)
    assert result.evaluations <= 500
