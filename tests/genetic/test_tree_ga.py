"""The tree GA's operators against enumeration, and the algorithm as a whole."""

import itertools
import math

import numpy as np
import pytest

import abductor
from abductor.engine.methods import METHODS
from abductor.genetic.options import GeneticOptions
from abductor.genetic.population import Genome
from abductor.genetic.tree_ga import tree_ga
from abductor.genetic.tree_operators import TreeOperators
from abductor.inference.constraints import Constraints
from abductor.inference.evaluator import evaluator_for
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget, Stopped
from abductor.search.instance import Instance
from tests.genetic.test_methods import checksums, pruned
from tests.support import (
    assert_right,
    joint,
    marginal,
    random_network,
    random_noisy_network,
    random_noisy_query,
    random_query,
)


def drawn(seed):
    """A network with a query: every third is noisy, and every fifth of the rest is Markov."""
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        network = random_noisy_network(rng, layers_only=seed % 2 == 0)
        return rng, network, random_noisy_query(rng, network)
    network = random_network(rng, size=10, markov=seed % 5 == 0)
    return rng, network, random_query(rng, network)


def true_scores(network, query, problem):
    """From genes, (rows, maxed variables), to their scores by enumeration."""
    table = marginal(joint(network, query["evidence"], query["likelihood"]), problem.explain)
    with np.errstate(divide="ignore"):
        logs = np.log(table)
    return lambda genes: logs[tuple(problem.widen(genes).T)]


def some_counter(rng, problem):
    steps = rng.integers(-1, 2, (len(problem.explain), max(problem.network.cards)))
    return Constraints.one(steps, 0)


@pytest.mark.parametrize("seed", range(150))
def test_crossover_gives_the_best_of_all_children(seed):
    rng, network, query = drawn(seed)
    problem, weights = pruned(network, **query)
    # Little memory leaves sums for each individual, which would otherwise be tabulated.
    evaluator = evaluator_for(problem, Budget(memory=2**13 if seed % 2 else math.inf))
    ranking = Ranking(1, constraints=some_counter(rng, problem) if seed % 4 == 1 else None)
    operators = TreeOperators(Instance(problem, weights, ranking, Budget()), evaluator, rng)
    problem = evaluator.problem
    score = true_scores(network, query, problem)
    for count in 2, 2, 3:
        parents = Genome(problem).uniform(rng, count)
        if (parents == parents[0]).all():
            continue
        everyone = np.array(list(itertools.product(*map(np.unique, parents.T))))
        if ranking.constraints:
            everyone = everyone[ranking.constraints.admits(problem.widen(everyone))]
        best = np.sort(score(everyone))[::-1][:3]
        children = operators.cross(parents, 3)
        assert children.are_best
        assert children.scores == pytest.approx(best[best > -math.inf], abs=1e-9)
        assert children.scores == pytest.approx(score(children.states), abs=1e-9)
        assert (children.states[:, None] == parents).any(axis=1).all()


def test_a_mutation_changes_only_a_part_and_never_for_the_worse():
    problem, weights = pruned(abductor.load("hepar2"), {"jaundice": "present"})
    evaluator, rng = evaluator_for(problem, Budget()), np.random.default_rng(0)
    operators = TreeOperators(Instance(problem, weights, Ranking(1), Budget()), evaluator, rng)
    (parent,) = Genome(problem).uniform(rng, 1)
    children = operators.mutate(parent, 5)
    assert 0 < (children.states != parent).any(axis=0).sum() <= 16
    assert children.scores == pytest.approx(evaluator.score(children.states))
    assert children.scores[0] > evaluator.score(parent[None])[0]


@pytest.mark.parametrize("seed", range(0, 90, 3))
@pytest.mark.parametrize("method", ["ga", "arsga", "tree-ga"])
def test_every_claim_holds_on_noisy_networks(method, seed):
    _, network, query = drawn(seed)
    table = joint(network, query["evidence"], query["likelihood"])
    if table.sum():
        options = {"method": method, "seed": seed, "population": 20, "generations": 5}
        assert_right(abductor.kmpe(network, **query, k=8, **options), table)


@pytest.mark.parametrize(
    ("name", "evidence", "explain", "k"),
    [
        ("hepar2", {"jaundice": "present"}, None, 50),
        ("win95pts", {"Problem1": "No_Output"}, "[A-N]*", 600),
    ],
)
def test_it_finds_the_whole_list_of_a_large_query(name, evidence, explain, k):
    result = abductor.kmpe(name, evidence, explain, k, method="tree-ga")
    assert result.log_joints == pytest.approx(abductor.kmpe(name, evidence, explain, k).log_joints)


@pytest.mark.parametrize("seed", range(20))
def test_its_first_newcomer_is_the_best_total_explanation_projected(seed):
    network = random_network(np.random.default_rng(seed), size=30)
    explain = [variable.name for variable in network.variables[::2]]
    total = abductor.kmpe(network, k=2)
    if total.log_joints[0] > total.log_joints[-1] + 1e-6:
        result = abductor.kmpe(network, explain=explain, k=200, method="tree-ga", generations=1)
        assert total.states[0, ::2].tolist() in result.states.tolist()


def test_it_finds_what_is_possible_among_zeros():
    network, evidence = checksums()
    result = abductor.kmpe(network, evidence, "digit[12]?", method="tree-ga")
    assert result.probabilities == pytest.approx([1 / 4] * 4)


def test_it_goes_on_from_a_list_with_holes_and_follows_new_constraints():
    network, evidence = abductor.load("hepar2"), {"jaundice": "present"}
    exact, ranking = abductor.kmpe(network, evidence, k=2000), Ranking(20)
    ranking.offer(exact.states[5:20:2], exact.log_joints[5:20:2])
    moves = tree_ga(Instance(*pruned(network, evidence), ranking, Budget()), GeneticOptions())
    assert "sample" not in [next(moves).name for _ in range(3)]
    differs = np.arange(max(network.cards)) != exact.states[0][:, None]
    ranking.constrain(Constraints.one(differs, 2))
    assert "mutation" in [move.name for move in moves]
    admitted = exact.log_joints[ranking.constraints.admits(exact.states)]
    assert ranking.scores == pytest.approx(admitted[:20])


def test_auto_gives_the_ga_turns_and_the_rest_of_the_time_when_the_search_must_stop(monkeypatch):
    def search(instance, improver):
        yield from itertools.islice(improver(instance), 3)
        raise Stopped("time")

    monkeypatch.setattr("abductor.engine.methods.search", search)
    network, evidence, ranking = abductor.load("hepar2"), {"jaundice": "present"}, Ranking(5)
    moves = METHODS["auto"].run(
        Instance(*pruned(network, evidence), ranking, Budget()), GeneticOptions()
    )
    names = [move.name for move in moves]
    monkeypatch.undo()
    assert names[:3] == ["sample", "newcomer", "mutation"]
    assert names[3] == "mutation"  # A new population would start with a newcomer.
    assert ranking.scores == pytest.approx(abductor.kmpe(network, evidence, k=5).log_joints)


def test_a_long_list_is_proved_once_a_mutation_opens_every_gene():
    result = abductor.kmpe("alarm", {"BP": "LOW"}, k=3000, method="tree-ga", generations=60)
    assert result.complete
    assert result.log_joints == pytest.approx(
        abductor.kmpe("alarm", {"BP": "LOW"}, k=3000).log_joints
    )
