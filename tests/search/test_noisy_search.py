"""The search over sets of causes, against enumeration."""

import math
from dataclasses import replace

import numpy as np
import pytest

import abductor
from abductor.inference.constraints import Constraints
from abductor.inference.problem import prune, weights_of
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget
from abductor.model.evidence import evidence_from
from abductor.model.network import Factor, Network
from abductor.model.noisy import NoisyMax
from abductor.model.variable import Variable
from abductor.search.instance import Instance
from abductor.search.noisy.causes import Causes
from abductor.search.noisy.mass import log_mass, mass_bounds
from abductor.search.noisy.relaxation import NoisyRelaxation
from tests.support import joint, marginal, random_noisy_network, random_noisy_query

SEEDS = 60


def three_layers(rng):
    """Ten causes, two noisy-OR nodes of them all, and three effects of any of these."""
    network = random_noisy_network(rng, causes=10, effects=0, layers_only=rng.random() < 0.6)
    variables, factors = list(network.variables), list(network.factors)
    for child in range(10, 15):
        others = rng.permutation(10)[: rng.integers(3)].tolist()
        parents = range(10) if child < 12 else [*others, *[(10,), (11,), (10, 11)][child - 12]]
        card = 2 + (child > 11 and rng.random() < 0.3)
        shape = (*[len(variables[parent].states) for parent in parents], card)
        draws = rng.random((sum(shape[:-1]) + 1, card)) ** 2
        draws[rng.random(draws.shape) < 0.03] = 0
        draws[-1, -1] += 5
        draws[np.cumsum(shape[:-1])[rng.random(len(parents)) < 0.95] - 1] = 0
        draws[draws.sum(-1) == 0, -1] = 1
        factors.append(NoisyMax((*parents, child), shape, draws / draws.sum(-1, keepdims=True)))
        variables.append(Variable(f"v{child}", tuple(f"s{state}" for state in range(card))))
    evidence = {v.name: str(rng.choice(v.states)) for v in variables[12:]}
    soft = {name: [1, 3, 2][: len(variables[int(name[1:])].states)] for name in ("v10", "v14")}
    soft = {name: weights for name, weights in soft.items() if rng.random() < 0.2}
    query = {
        "evidence": {name: state for name, state in evidence.items() if name not in soft},
        "likelihood": soft,
        "explain": [f"v{v}" for v in range(rng.choice([7, 10, 10]))],
    }
    return replace(network, variables=tuple(variables), factors=tuple(factors)), query


def cases(seeds):
    """Problems that the tangents serve, each with the joint table of its explained variables."""
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        if seed % 7 == 6:
            network, query = three_layers(rng)
        else:
            network = random_noisy_network(rng, layers_only=seed % 3 == 0)
            query = random_noisy_query(rng, network)
        weights = weights_of(
            network, [evidence_from(network, query["evidence"], query["likelihood"])]
        )
        explain = tuple(int(name[1:]) for name in query["explain"] or [f"v{v}" for v in range(11)])
        problem = prune(network, weights, explain)
        if problem.noisy:
            table = joint(network, query["evidence"], query["likelihood"])
            yield rng, problem, weights, np.array(marginal(table, explain))


@pytest.mark.parametrize("is_constrained", [False, True])
def test_every_pass_gives_true_scores_and_a_true_bound_and_a_wide_one_proves(is_constrained):
    proved = 0
    for rng, problem, weights, table in cases(SEEDS):
        constraints = None
        if is_constrained:
            steps = rng.integers(rng.integers(-2, 1), rng.integers(1, 3), (table.ndim, 4, 2))
            some = [rng.integers(card) for card in table.shape]
            constraints = Constraints(steps, steps[range(table.ndim), some].sum(axis=0))
            table *= constraints.admits(np.argwhere(table >= 0)).reshape(table.shape)
        ranking = Ranking(int(rng.choice([1, 3, 12, 70])), constraints=constraints)
        relaxation = NoisyRelaxation(Instance(problem, weights, ranking, Budget()), None)
        for width in 1, 3, 10_000:
            relaxation.search(width)
            listed, unlisted = tuple(ranking.states.T), table.copy()
            if len(ranking.scores):
                assert np.exp(ranking.scores) == pytest.approx(table[listed], rel=1e-9, abs=0)
                assert len(np.unique(ranking.states, axis=0)) == len(ranking.scores)
                unlisted[listed] = 0
            assert unlisted.max() <= math.exp(ranking.bound) * (1 + 1e-9)
        assert ranking.is_settled
        proved += len(ranking.scores) > 0
    assert proved > SEEDS / 2


def test_the_frontier_holds_the_probability_of_the_evidence_and_closes_on_it():
    closed = 0
    for _, problem, weights, table in cases(SEEDS):
        if parts := prune(problem.network, weights, ()).noisy:
            for low, high, _ in mass_bounds(parts, Budget()):
                assert math.exp(low) * (1 - 1e-9) <= table.sum() <= math.exp(high) * (1 + 1e-9)
            closed += high - low < 1e-9
    assert closed > SEEDS / 3


def test_the_tangents_prove_what_no_tree_could():
    """Each disease is a noisy node of a summed risk factor, and one has no observed finding."""
    rng = np.random.default_rng(0)

    def noisy_or(parents, child, links, leak):
        chances = np.append(np.outer(links, [1, 0]), leak)
        draws = np.column_stack([chances, 1 - chances])
        return NoisyMax((*parents, child), (2,) * (len(parents) + 1), draws)

    factors = [Factor((0,), np.array([0.2, 0.8]))]
    factors += [noisy_or([0], d, [0.02], 0.002) for d in range(1, 101)]
    for finding in range(101, 141):
        parents = [1 + finding % 4, *rng.choice(range(5, 100), 25, replace=False).tolist()]
        factors.append(noisy_or(parents, finding, [0.9, *rng.uniform(0.1, 0.6, 25)], 0.001))
    names = ["Risk", *(f"D{d}" for d in range(100)), *(f"F{f}" for f in range(40))]
    variables = tuple(Variable(name, ("yes", "no")) for name in names)
    network = Network("planted", variables, tuple(factors), is_bayesian=True)
    evidence = dict.fromkeys(names[101:], "yes")
    result = abductor.kmpe(network, evidence, "D*", method="exact", joint_only=True)
    assert result.complete
    assert np.flatnonzero(result.states[0] == 0).tolist() == [0, 1, 2, 3]


def test_independent_causes_give_the_probability_of_the_evidence_without_a_tree():
    summed = 0
    for _, problem, _, table in cases(2 * SEEDS):
        with np.errstate(all="ignore"):
            logs = log_mass(Causes(problem.noisy, Budget()), Budget())
        if logs is not None:
            assert np.exp(logs) == pytest.approx(table.sum(), rel=1e-9, abs=0)
            summed += 1
    assert summed > 10
