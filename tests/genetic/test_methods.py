"""The genetic algorithms, against enumeration."""

import math
import pickle
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import abductor
from abductor import compare
from abductor.engine.settings import Settings, Watcher
from abductor.engine.solve import solve
from abductor.genetic.archive import Archive
from abductor.genetic.options import GeneticOptions
from abductor.genetic.population import Genome
from abductor.inference.evaluator import Evaluator
from abductor.inference.problem import prune, weights_of
from abductor.inference.ranking import Ranking
from abductor.inference.sampling import Sampler, logic_sampler, samplers
from abductor.model.budget import Budget
from abductor.model.evidence import evidence_from
from abductor.model.network import Factor, Network
from abductor.model.query import explanation_set
from abductor.model.table import Table, flattened
from abductor.model.variable import Variable
from tests.support import assert_right, joint, random_network, random_query

METHODS = ["ga", "arsga"]
SHOCK = {"BP": "LOW", "CVP": "HIGH"}


def pruned(network, evidence=None, explain=None, likelihood=None):
    findings = evidence_from(network, evidence, likelihood)
    weights = weights_of(network, [findings])
    query = explanation_set(network, explain).given(network, findings)
    return prune(network, weights, query.explain), weights


def checksums(size=40, card=4):
    """Uniform digits with the sum of each neighbouring pair: few of all strings fit the sums."""
    digits, states = np.arange(card), tuple(map(str, range(card)))
    sums = np.eye(card)[(digits[:, None] + digits) % card]
    factors = [Factor((v,), np.full(card, 1 / card)) for v in range(size)]
    factors += [Factor((v, v + 1, size + v), sums) for v in range(size - 1)]
    names = [f"digit{v}" for v in range(size)] + [f"sum{v}" for v in range(size - 1)]
    network = Network("sums", tuple(Variable(n, states) for n in names), tuple(factors), True)
    return network, {name: str(n % card) for n, name in enumerate(names[size:])}


@pytest.mark.parametrize("method", [*METHODS, "tree-ga"])
@pytest.mark.parametrize("seed", range(60))
def test_every_claim_holds_on_random_networks(method, seed):
    rng = np.random.default_rng(seed)
    is_markov = seed % 5 == 0
    network = random_network(rng, size=7, most_states=6, markov=is_markov)
    query = random_query(rng, network)
    table = joint(network, query["evidence"], query["likelihood"])
    options = {"method": method, "population": int(rng.integers(2, 40)), "generations": seed % 9}
    if is_markov and method == "arsga":
        options["schedule"] = "arsga-plain"
    if table.sum() == 0:
        with pytest.raises(abductor.ImpossibleEvidenceError):
            abductor.kmpe(network, **query, **options)
    else:
        assert_right(abductor.kmpe(network, **query, k=8, seed=seed, **options), table)


@pytest.mark.parametrize("method", METHODS)
def test_a_space_that_was_scored_in_full_is_proved(method):
    network = abductor.load("vehicle")
    result = abductor.kmpe(network, {"F": "a"}, k=5, method=method)
    assert_right(result, joint(network, {"F": "a"}), is_complete=True, k=5)
    assert abductor.kmpe(network, {"F": "a"}, ["F"], method=method).proved == 1


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_decides_the_answer(method):
    network = abductor.load("hepar2")
    first, again, other = (
        abductor.kmpe(network, method=method, seed=seed, population=20, generations=5)
        for seed in (1, 1, 2)
    )
    assert first.explanations == again.explanations != other.explanations


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("explain", [None, "digit[12]?"])
def test_possible_explanations_are_found_where_logic_sampling_has_none(method, explain):
    network, evidence = checksums()
    result = abductor.kmpe(network, evidence, explain, method=method, population=40, generations=4)
    assert result.probabilities == pytest.approx([1 / 4] * 4)


@pytest.mark.parametrize("method", METHODS)
def test_a_run_that_is_stopped_early_has_ground_explanations(method):
    network = random_network(np.random.default_rng(3), size=6, most_states=12)
    query, steps = explanation_set(network, None).given(network, {}), []
    settings = Settings(method=method, genetic=GeneticOptions(population=10))
    result = solve(network, query, settings, Watcher(lambda: len(steps) > 2, steps.append))
    assert result.stopped_by == "interrupt"
    assert_right(result, joint(network))


@pytest.mark.parametrize(
    ("name", "mass", "bound"), [(1, 97.4, 1375), (2, 97.7, 4800), (3, 99.8, 25500)]
)
def test_the_ga_does_as_well_as_its_paper(name, mass, bound):
    comparison = compare(abductor.load("alarm"), experiment=f"alarm-{name}", runs=20)
    runs = comparison.runs["ga"]
    assert comparison.is_proved
    assert runs.mean("top1")[-1] == 100
    assert runs.mean("massT")[-1] >= mass
    assert runs["evaluations"].max() <= bound


def test_the_ga_scores_nothing_twice_and_keeps_the_papers_bound(monkeypatch):
    scored, score = [], Evaluator.score
    monkeypatch.setattr(
        Evaluator,
        "score",
        lambda self, states: scored.extend(map(bytes, states)) or score(self, states),
    )
    options = {"population": 41, "generations": 30, "mutation_rate": 0.2}
    result = abductor.kmpe(abductor.load("hepar2"), method="ga", **options)
    assert 400 < len(set(scored)) == len(scored) == result.evaluations <= 41 + 41 * 30 / 2


@pytest.mark.parametrize("method", METHODS)
def test_a_population_is_bred_in_blocks_or_refused_by_the_memory(method):
    network, options = abductor.load("alarm"), {"method": method, "memory_limit": "1M"}
    result = abductor.kmpe(network, SHOCK, population=501, generations=30, **options)
    assert result.log_joints[0] == pytest.approx(abductor.kmpe(network, SHOCK).log_joints[0])
    with pytest.raises(abductor.LimitError, match="memory"):
        abductor.kmpe(network, SHOCK, population=10**6, **options)


def test_an_archive_that_forgets_still_gives_true_scores():
    problem, _ = pruned(abductor.load("alarm"), SHOCK, ["*VENT*", "HR*"])
    archive, rng = Archive(problem, Ranking(5), Budget(memory=2**17)), np.random.default_rng(0)
    for _ in range(40):
        population = archive.score(archive.genome.uniform(rng, 100))
        assert population.scores == pytest.approx(archive.evaluator.score(population.states))
    assert not archive.is_exhausted


def test_mutation_changes_genes_and_crossover_swaps_one_run_of_them():
    network, _ = checksums(size=9)
    genome, rng = Genome(pruned(network, explain="digit*")[0]), np.random.default_rng(0)
    zeros, ones = np.zeros((500, 9), np.uint8), np.ones((500, 9), np.uint8)
    assert set(genome.mutate(rng, ones, rate=1).flat) == {0, 2, 3}
    assert (genome.mutate(rng, zeros) > 0).sum(axis=1).mean() == pytest.approx(1, abs=0.15)
    assert genome.mutate(rng, zeros, always=True).any(axis=1).all()
    first, second = np.split(genome.cross(rng, zeros, ones).astype(int), 2)
    assert (first + second == 1).all()
    assert ((np.diff(first, prepend=0, axis=1) == 1).sum(axis=1) == 1).all()
    assert not genome.cross(rng, zeros, ones, rate=0)[:500].any()


def frequencies(sampler, problem, rows=20_000):
    counts = np.zeros([problem.network.cards[v] for v in problem.explain])
    np.add.at(counts, tuple(problem.widen(sampler.draw(np.random.default_rng(0), rows)).T), 1)
    return counts / rows


def test_logic_sampling_fixes_the_findings_and_the_last_sampler_draws_the_posterior():
    network, evidence = abductor.load("vehicle"), {"V": "u", "F": "a"}
    problem, weights = pruned(network, evidence)
    logic, exact = samplers(problem, weights, Budget())
    posterior = joint(network, evidence).sum(axis=(1, 3))
    assert frequencies(logic, problem) == pytest.approx(np.full((2, 2), 1 / 4), abs=0.015)
    assert frequencies(exact, problem) == pytest.approx(posterior / posterior.sum(), abs=0.015)


def test_a_sampler_leaves_the_preferred_states_only_when_they_are_impossible():
    network, _ = checksums(size=2)
    problem, weights = pruned(network)
    within = {v: np.tile(np.arange(4) == state, (50, 1)) for v, state in enumerate([1, 2, 0])}
    drawn = logic_sampler(problem, weights, Budget()).draw(np.random.default_rng(0), 50, within)
    assert drawn.tolist() == [[1, 2, 3]] * 50


def test_arsga_says_why_it_cannot_abstract_a_markov_network():
    network = replace(abductor.load("vehicle"), is_bayesian=False)
    with pytest.raises(abductor.InputError, match=r"not a Bayesian network.*arsga-plain"):
        abductor.kmpe(network, method="arsga")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ga", "population": 1}, "population must be a whole number from 2"),
        ({"method": "ga", "generations": 2.5}, "generations must be a whole number"),
        ({"method": "ga", "mutation_rate": math.nan}, "mutation_rate must be a number from 0 to 1"),
        ({"method": "ga", "survivor_share": 0.8, "mutation_share": 0.3}, "must add up to 1"),
        ({"method": "ga", "schedule": "arsga-plain"}, "--schedule needs --method arsga, not ga"),
        ({"method": "arsga", "survivor_share": 0.4}, "--survivor-share needs --method ga"),
        ({"population": 10}, "--population needs --method ga, arsga or tree-ga, not auto"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(abductor.InputError, match=message):
        abductor.kmpe(abductor.load("asia"), **options)


@pytest.mark.parametrize(
    "shares",
    [{"survivor_share": 0}, {"survivor_share": 1}, {"crossover_share": 1}, {"sampled_share": 0}],
)
def test_extreme_shares_run(shares):
    network = abductor.load("asia")
    result = abductor.kmpe(network, method="ga", population=9, **shares)
    assert_right(result, joint(network))


def test_options_hold_their_schedule_by_content(tmp_path):
    paths = [tmp_path / "a.yaml", tmp_path / "b.yaml"]
    for comments, path in zip(count(), paths):
        path.write_text("#\n" * comments + "stages: [{generation: 0, level: 0}]")
    first, second = (GeneticOptions(schedule=path) for path in paths)
    paths[0].unlink()
    assert pickle.loads(pickle.dumps(first)) == second
    assert repr(first) == repr(second)


def test_a_row_at_a_dead_end_goes_on_as_a_live_one():
    network, _ = checksums(size=30, card=2)
    problem, _ = pruned(network, explain="digit*")
    alike = [Table((v - 1, v), np.eye(2) * [1, v % 7 > 0]) for v in range(1, 30)]
    with np.errstate(divide="ignore"):
        logs = flattened(network.cards, [Table(t.scope, t.logs(), in_logs=True) for t in alike])
    sampler = Sampler(problem, logs, np.arange(30), Budget())
    assert not sampler.draw(np.random.default_rng(0), 5).any()
