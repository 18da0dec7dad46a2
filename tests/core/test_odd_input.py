"""What is odd but valid is answered as enumeration has it, and the rest stops at the door."""

import math
import random

import numpy as np
import pytest

import abductor
from abductor.model.table import spread
from tests.core.tables import log_sum, markov, seeds
from tests.search.regimes import REGIMES
from tests.support import assert_right, joint

EXTREMES = [0, 1, 0.5, 5e-324, 1e-310, 1e-260, 1e-150, 1e200, 1e260, 1.7e308]
every_method = pytest.mark.parametrize("method", ["exact", "ga", "tree-ga"])


@every_method
@pytest.mark.parametrize("explain", [["v0"], ["v2"], ["v0", "v2"]])
def test_a_variable_whose_only_table_sums_to_one_over_another_still_counts(method, explain):
    network = markov([3, 2, 2], [((0, 1), [[0.5, 0.5], [0.25, 0.75], [1, 0]]), ((2,), [2, 5])])
    result = abductor.kmpe(network, explain=explain, method=method)
    assert_right(result, joint(network), is_complete=method == "exact", k=10)


@every_method
def test_likelihoods_whose_sum_overflows(method):
    network = markov([3, 2], [((1,), [1, 3])])
    result = abductor.kmpe(network, explain="v1", likelihood={"v0": [1e308] * 3}, method=method)
    assert result.log_joints == pytest.approx(np.log([9, 3]) + math.log(1e308))


@seeds(150)
def test_extreme_numbers_single_states_and_empty_scopes(seed):
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    cards, factors = choose.choices([1, 2, 2, 3], k=5), []
    for _ in range(choose.randrange(8)):
        scope = choose.sample(range(5), choose.randrange(4))
        shape = [cards[v] for v in scope]
        is_extreme = rng.random(shape) < 0.5
        factors.append(
            (scope, np.where(is_extreme, rng.choice(EXTREMES, shape), rng.random(shape)))
        )
    network, weights = markov(cards, factors), rng.choice(EXTREMES[1:], cards[4])
    logs = np.zeros(cards)
    with np.errstate(divide="ignore"):
        for scope, table in [*factors, ([4], weights)]:
            logs = logs + spread(tuple(scope), np.array(np.log(table)), tuple(range(5)))
    options = {"likelihood": {"v4": weights}, "tuning": choose.choice([*REGIMES.values()])[0]}
    if logs.max() == -math.inf:
        with pytest.raises(abductor.ImpossibleEvidenceError):
            abductor.kmpe(network, explain="v[0-2]", **options)
        return
    result, truth = abductor.kmpe(network, explain="v[0-2]", k=5, **options), log_sum(logs, [3, 4])
    best = np.sort(truth[truth > -math.inf])[::-1][:5]
    assert result.log_joints == pytest.approx(best, abs=1e-8)
    assert result.log_joints == pytest.approx(truth[tuple(result.states.T)], abs=1e-8)
    assert result.log_evidence == pytest.approx(log_sum(logs), abs=1e-8)


@every_method
@pytest.mark.parametrize("card", [256, 257, 5000])
def test_a_variable_with_many_states(method, card):
    rng = np.random.default_rng(0)
    network = markov(
        [2, card, 3], [((0, 1), rng.random((2, card))), ((2, 1), rng.random((3, card)))]
    )
    result = abductor.kmpe(network, explain=["v1", "v2"], k=7, method=method)
    assert_right(result, joint(network), is_complete=method == "exact", k=7)


@pytest.mark.parametrize(
    ("scope", "shape"),
    [((0, 0), (2, 2)), ((0, 2), (2, 3)), ((-1,), (3,)), ((1,), (2,)), ((0,), ())],
)
def test_a_table_that_does_not_fit_its_variables_is_refused(scope, shape):
    with pytest.raises(abductor.InputError, match="does not fit"):
        abductor.kmpe(markov([2, 3], [(scope, np.full(shape, 2))]))
