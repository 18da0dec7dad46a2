"""Rank 1 against a rival, against enumeration."""

import math

import numpy as np
import pytest

import abductor
from abductor.diagnosis import probabilities, why
from abductor.engine.settings import Watcher
from abductor.engine.solver import Solver
from abductor.model.budget import Budget
from tests.diagnosis.cases import faults_by_prior, given, questions
from tests.support import joint, marginal


def admitted(result, table, max_faults):
    """The score of each explanation, or 0 if it has too many faults."""
    network, scores = result.network, np.array(marginal(table, result.query.explain))
    if max_faults is not None:
        counts = np.zeros(scores.shape)
        for axis, variable in enumerate(map(network.variables.__getitem__, result.query.explain)):
            flags = [len(faults_by_prior(network, {variable.name: s})) for s in variable.states]
            counts += np.reshape(flags, [-1] + [1] * (scores.ndim - axis - 1))
        scores[counts > max_faults] = 0
    return scores


def asked_why(seeds, k, max_faults):
    for seed, (network, asked, table) in enumerate(questions(seeds)):
        rng = np.random.default_rng(seed)
        names = abductor.kmpe(network, **asked, k=1).explain
        chosen = [v for v in network.variables if v.name in names and rng.random() < 0.4][:2]
        hypothesis = {v.name: str(rng.choice(v.states)) for v in chosen}
        try:
            with np.errstate(all="raise"):
                answer = abductor.why(
                    network, **asked, k=k, hypothesis=hypothesis, max_faults=max_faults
                )
        except abductor.ImpossibleEvidenceError:
            assert max_faults is not None
        else:
            yield answer, asked, table, hypothesis


@pytest.mark.parametrize(
    ("seeds", "k", "max_faults"),
    [(range(35), 1, None), (range(35, 55), 4, None), (range(55, 75), 2, 2)],
)
def test_every_figure_is_that_of_the_enumerated_joint(seeds, k, max_faults):
    for answer, asked, table, hypothesis in asked_why(seeds, k, max_faults):
        network, rival, best = answer.network, answer.rival, answer.explanations[0].assignment
        scores = np.sort(admitted(answer, table, max_faults), axis=None)[::-1]
        if hypothesis:
            agreeing = given(network, table, hypothesis)
            assert answer.hypothesis_probability == pytest.approx(agreeing.sum() / table.sum())
            score = admitted(answer, agreeing, max_faults).max()
        else:
            assert answer.hypothesis_probability is None
            score = [*scores, 0][1]
        assert (rival is None) == (score == 0)
        if rival:
            assert rival.assignment.items() >= hypothesis.items()
            assert given(network, table, rival.assignment).sum() == pytest.approx(score)
            assert rival.log_joint == pytest.approx(math.log(score))
            assert rival.probability == pytest.approx(score / table.sum())
            assert rival.proved
            assert (rival.rank == 1) == (rival.assignment == best)
            assert scores[rival.rank - 1] == pytest.approx(score)

        def table_of(names, asked=asked, network=network):
            kinds = asked["evidence"], asked["likelihood"]
            return joint(network, *[{n: own[n] for n in names if n in own} for own in kinds])

        names = {*asked["evidence"], *asked["likelihood"]}
        assert {one.variable for one in answer.findings} == names
        total = table_of([]).sum()
        apart = math.prod(table_of([name]).sum() / total for name in names)
        assert answer.conflict == pytest.approx(math.log(apart * total / table.sum()), abs=1e-9)
        for one in answer.findings:
            without = table_of(names - {one.variable})
            assert one.probability == pytest.approx(table.sum() / without.sum())
            most = admitted(answer, without, max_faults).max()
            assert given(network, without, one.best_without).sum() == pytest.approx(most)
            if rival:
                first, second = (given(network, without, x).sum() for x in (best, rival.assignment))
                ratio = math.log(scores[0] / score) - math.log(first / second)
                assert one.log_ratio == pytest.approx(ratio, abs=1e-9)
            else:
                assert one.log_ratio is None


def test_a_rival_too_far_down_has_no_rank():
    unlikely = {"PrtOn": "No", "PrtPaper": "No_Paper", "AppOK": "Incorrect_Corrupt"}
    answer = abductor.why("win95pts", {"Problem1": "Normal_Output"}, hypothesis=unlikely)
    assert (answer.rival.rank, answer.rival.proved) == (None, True)
    assert answer.rival.assignment.items() >= unlikely.items()


def test_a_hypothesis_must_be_about_explained_variables():
    with pytest.raises(abductor.InputError, match="add it with --explain"):
        abductor.why("asia", {"xray": "yes"}, "lung", hypothesis={"tub": "yes"})


@pytest.mark.parametrize("k", [1, 10])
def test_a_rival_that_a_filter_hides_has_no_rank(k):
    findings = {"Starting": "hard", "Idle": "rough", "Power": "poor", "Spark": "weak"}
    asked = {"explain_targets": True, "minimal": True, "hypothesis": {"Plugs": "fouled"}}
    rival = abductor.why("engine", findings, k=k, **asked).rival
    assert (rival.rank, rival.assignment["Coil"]) == (None, "failing")


def test_findings_are_withdrawn_alike_in_runs_of_any_length(monkeypatch):
    asked = "alarm", {"BP": "LOW", "CVP": "HIGH", "HRBP": "HIGH", "HISTORY": "TRUE", "HR": "!=LOW"}
    whole = abductor.why(*asked).findings
    monkeypatch.setattr(why, "_CASES_AT_ONCE", 2)
    for one, other in zip(abductor.why(*asked).findings, whole, strict=True):
        assert (one.variable, one.best_without) == (other.variable, other.best_without)
        assert one.log_ratio == pytest.approx(other.log_ratio, abs=1e-9)
        assert one.probability == pytest.approx(other.probability)


def test_no_work_begins_once_the_budget_is_spent(monkeypatch):
    solver = abductor.compile("alarm", evidence={"BP": "LOW", "CVP": "HIGH", "HRBP": "HIGH"})
    searches, sums = [], []

    def solve(*arguments, solve=Solver.solve):
        searches.append(solve(*arguments))
        return searches[-1]

    monkeypatch.setattr(Solver, "solve", solve)
    monkeypatch.setattr(probabilities, "in_blocks", lambda *arguments: sums.append(arguments))
    budget = Budget(is_interrupted=lambda: bool(searches))
    answer = why.why(solver, solver.query([]), {}, Watcher(), budget)
    assert (len(searches), sums) == (1, [])
    assert answer.unchecked == ["BP", "CVP", "HRBP"]
