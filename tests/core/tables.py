"""Random tables and problems for the core, and their products by plain broadcasting."""

import itertools

import numpy as np
import pytest

from abductor.inference.problem import prune, weights_of
from abductor.model.evidence import evidence_from
from abductor.model.network import Factor, Network
from abductor.model.query import explanation_set
from abductor.model.table import one_by_one, spread
from abductor.model.variable import Variable
from tests.support import joint, random_network, random_query


def seeds(count):
    """Run a property once for each of `count` seeds."""
    return pytest.mark.parametrize("seed", range(count))


def markov(cards, factors):
    variables = [Variable(f"v{v}", tuple(map(str, range(card)))) for v, card in enumerate(cards)]
    factors = [Factor(tuple(scope), np.array(table, float)) for scope, table in factors]
    return Network("field", tuple(variables), tuple(factors), is_bayesian=False)


def dense_field(size):
    """Binary variables, each tied to every other."""
    rng, pairs = np.random.default_rng(0), itertools.combinations(range(size), 2)
    return markov([2] * size, [(pair, np.exp(rng.normal(size=(2, 2)))) for pair in pairs])


def drawn(seed, size=8):
    """Return a pruned problem, and the joint table of its network and findings."""
    rng = np.random.default_rng(seed)
    network = random_network(rng, size, most_states=4, markov=seed % 3 == 0)
    asked = random_query(rng, network)
    evidence = evidence_from(network, asked["evidence"], asked["likelihood"])
    query = explanation_set(network, asked["explain"]).given(network, evidence)
    problem = prune(network, weights_of(network, [evidence]), query.explain)
    return problem, joint(network, asked["evidence"], asked["likelihood"])


def log_product(tables):
    """Return the logarithm of the product of `Tables`, with an axis for every variable."""
    everything, logs = tuple(range(len(tables.cards))), np.zeros(tables.cards)
    with np.errstate(divide="ignore"):
        for table in one_by_one(tables):
            logs = logs + spread(table.scope, table.logs(), everything)
    return logs


def log_sum(logs, axes=None):
    axes = range(logs.ndim) if axes is None else axes
    for axis in sorted(axes, reverse=True):
        logs = np.logaddexp.reduce(logs, axis)
    return logs
