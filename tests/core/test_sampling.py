"""How often samplers draw each explanation."""

import numpy as np
import pytest

from abductor.inference.problem import prune
from abductor.inference.sampling import logic_sampler, samplers
from abductor.model.budget import Budget
from tests.core.tables import drawn
from tests.support import joint, marginal, random_network

ROWS = 8000


def assert_frequencies(sampler, problem, table):
    """Each count is within five standard deviations, and nothing impossible is drawn."""
    chances = marginal(table, problem.explain) / table.sum()
    counts = np.zeros(chances.shape)
    np.add.at(counts, tuple(problem.widen(sampler.draw(np.random.default_rng(0), ROWS)).T), 1)
    assert (abs(counts - ROWS * chances) <= 5 * np.sqrt(ROWS * chances) + 3 * (chances > 0)).all()


def test_the_last_sampler_draws_from_the_posterior():
    possible = [each for each in map(drawn, range(40)) if each[1].any()]
    assert len(possible) > 20
    for problem, table in possible:
        *_, exact = samplers(problem, {}, Budget())
        assert_frequencies(exact, problem, table)


@pytest.mark.parametrize("seed", range(20))
def test_logic_sampling_draws_from_the_prior(seed):
    network = random_network(np.random.default_rng(seed), 8, most_states=4)
    problem = prune(network, {}, (7, 2, 5))
    assert_frequencies(logic_sampler(problem, {}, Budget()), problem, joint(network))
