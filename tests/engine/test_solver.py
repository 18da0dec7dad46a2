"""The compiled solver: repeated cases, threads and blocks of cases."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import abductor
from abductor.engine.settings import Watcher
from abductor.model.evidence import evidence_from
from abductor.model.result import Result
from tests.search.regimes import REGIMES, draw
from tests.support import assert_right, joint, random_network, random_query


def cases_on(rng, network, count):
    """Most observe the same variables."""
    for _ in range(count):
        observed = network.variables[-3 if rng.random() < 0.7 else -rng.integers(1, 6) :]
        yield {variable.name: str(rng.choice(variable.states)) for variable in observed}


@pytest.mark.parametrize("regime", ["as shipped", "tree walk", "simplified", "mini-buckets"])
def test_a_solver_that_is_used_again_answers_as_a_fresh_one_does(regime):
    for seed in range(20):
        network, asked, k, _ = draw(seed)
        options = {"explain": asked["explain"], "k": k, "tuning": REGIMES[regime][0]}
        solver = abductor.compile(network, **options)
        for case in cases_on(np.random.default_rng(seed), network, 8):
            if (table := joint(network, case)).any():
                kept, fresh = solver(case), abductor.kmpe(network, case, **options)
                assert_right(kept, table, is_complete=True, k=k)
                assert kept.explanations == fresh.explanations


def test_threads_share_a_solver_and_another_process_gets_a_copy():
    network = abductor.load("hepar2")
    solver = abductor.compile(network, k=3)
    cases = list(cases_on(np.random.default_rng(0), network, 120))
    with ThreadPoolExecutor(4) as pool:
        together = [result.explanations for result in pool.map(solver, cases)]
    copy = pickle.loads(pickle.dumps(solver))
    assert together == [copy(case).explanations for case in cases]


@pytest.mark.parametrize("regime", REGIMES)
def test_a_block_gives_each_case_its_own_answer(regime):
    settled = 0
    for seed in range(3000, 3030):
        rng = np.random.default_rng(seed)
        network = random_network(rng, 10, markov=seed % 5 == 0)
        explain, k = random_query(rng, network)["explain"], int(rng.integers(1, 6))
        cases = [random_query(rng, network) for _ in range(6)]
        findings = [evidence_from(network, c["evidence"], c["likelihood"]).values() for c in cases]
        solver = abductor.compile(network, explain, k, tuning=REGIMES[regime][0])
        for group in solver.together(dict(enumerate(map(list, findings))), Watcher()):
            if isinstance(group.answer, Result):
                case = cases[group.numbers[0]]
                table = joint(network, case["evidence"], case["likelihood"])
                assert_right(group.answer, table, is_complete=True, k=k)
                settled += 1
    assert settled >= (40 if REGIMES[regime][0].widest_tree == 0 else 160)  # Split sums go alone.


def test_an_unforeseen_error_fails_its_own_case_alone():
    def brittle(results, _):
        return [result for result in results if 1 / (len(result.query.evidence) - 2)]

    solver = replace(abductor.compile("asia", "lung"), additions=[brittle])
    cases = [{"xray": "yes"}, {"xray": "yes", "smoke": "no"}, {"dysp": "no"}]
    findings = [list(evidence_from(solver.network, case).values()) for case in cases]
    groups = solver.together(dict(enumerate(findings)), Watcher())
    first, second, third = [solver.alone(0, group.answer, Watcher()) for group in groups]
    assert first.complete
    assert third.complete
    assert "ZeroDivisionError" in str(second)


def test_a_repeated_case_gets_a_result_of_its_own():
    solver, case = abductor.compile("asia", ["lung", "tub"]), {"xray": "yes"}
    first = solver(case)
    expected = first.log_joints.tolist()
    first.log_joints[:] = 0
    assert solver(case).log_joints.tolist() == expected
    assert len(replace(solver, settings=replace(solver.settings, k=1))(case).log_joints) == 1
