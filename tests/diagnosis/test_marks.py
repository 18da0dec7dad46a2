"""Priors and posteriors for the table, also where one tree is too wide."""

import numpy as np
import pytest

import abductor
from abductor.diagnosis.marks import marks_of
from abductor.diagnosis.probabilities import distributions
from abductor.model.budget import Budget
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable
from tests.diagnosis.cases import distribution, faults_by_prior, questions
from tests.support import joint


def test_every_listed_fault_has_its_prior_and_posterior():
    for network, asked, table in questions(range(200, 240)):
        result = abductor.kmpe(network, **asked, max_faults=99)
        marks, before = marks_of(result, Budget()), joint(network)
        for one, states in zip(result.explanations, result.states.tolist(), strict=True):
            pairs = zip(result.query.explain, states, strict=True)
            faulty = [v for v, state in pairs if marks.is_fault(v, state)]
            names = [network.variables[variable].name for variable in faulty]
            assert names == [*faults_by_prior(network, one.assignment)]
            for variable in faulty if result.query.evidence else ():
                assert marks.priors[variable] == pytest.approx(distribution(before, variable))
                assert marks.posteriors[variable] == pytest.approx(distribution(table, variable))


def layered(*sizes):
    """Each variable has four parents in the layer above."""
    rng, factors = np.random.default_rng(0), []
    above = range(0)
    for size in sizes:
        layer = range(len(factors), len(factors) + size)
        for variable in layer:
            parents = rng.choice(above, 4, replace=False).tolist() if above else []
            table = rng.dirichlet([1, 12], [2] * len(parents))
            factors.append(Factor((*parents, variable), table))
        above = layer
    variables = tuple(Variable(f"v{v}", ("bad", "ok")) for v in range(len(factors)))
    return Network("layers", variables, tuple(factors), True)


def test_priors_are_exact_where_no_one_tree_holds_them_all():
    network = layered(60, 120)
    found = distributions(network, {}, range(180), Budget(memory=2**24))
    for variable, factor in enumerate(network.factors):
        expected = factor.table
        for parent in factor.scope[:-1]:
            expected = np.tensordot(network.factors[parent].table, expected, 1)
        assert found[variable] == pytest.approx(expected)
