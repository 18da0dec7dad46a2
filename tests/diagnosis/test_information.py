"""What to observe next, against enumeration."""

import math
import tracemalloc

import numpy as np
import pytest

import abductor
from abductor.diagnosis.information import rank_candidates
from abductor.engine.settings import Settings
from abductor.model.budget import Budget
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable
from tests.diagnosis.cases import FILES, given, questions
from tests.support import marginal

FAULTS = "Prt?[nra]*", "PTROFFLINE", "FllCrrptdBffr"


@pytest.mark.parametrize(
    ("seeds", "options", "memory"),
    [(range(40), {}, None), (range(40, 60), {"distance": 2}, None), (range(60, 70), {}, "40K")],
)
def test_every_figure_is_that_of_the_enumerated_joint(seeds, options, memory):
    for network, asked, table in questions(seeds):
        result = abductor.kmpe(network, **asked, k=7, **options)
        parts = [given(network, table, one.assignment) for one in result.explanations]
        parts.append(table - sum(parts))
        ranked = abductor.next_observations(result, "*", memory_limit=memory)
        assert len(ranked) == sum(
            v not in result.query.evidence or result.query.evidence[v].state is None
            for v in range(table.ndim)
        )
        assert [one.bits for one in ranked] == sorted((one.bits for one in ranked), reverse=True)
        for one in ranked:
            variable = network.variable_names.index(one.variable)
            both = np.array([marginal(part, [variable]) for part in parts]).T / table.sum()
            apart = np.outer(both.sum(1), both.sum(0))
            bits = (both[both > 0] * np.log2(both[both > 0] / apart[both > 0])).sum()
            assert one.bits == pytest.approx(bits, abs=1e-9)
            assert len(one.outcomes) == np.count_nonzero(both.sum(1))
            for outcome in one.outcomes:
                row = both[network.variables[variable].states.index(outcome.state)]
                assert outcome.probability == pytest.approx(row.sum())
                assert outcome.share == pytest.approx(row[:-1].max() / row.sum())
                assert (outcome.favours is None) == (not row[:-1].any())
                assert row[(outcome.favours or 1) - 1] == pytest.approx(row[:-1].max())


def test_a_promise_is_what_kmpe_then_gives():
    network, evidence = abductor.load("win95pts"), {"Problem1": "No_Output"}
    result = abductor.kmpe(network, evidence, FAULTS)
    for one in abductor.next_observations(result)[:3]:
        for outcome in one.outcomes:
            after = abductor.kmpe(network, evidence | {one.variable: outcome.state}, FAULTS, k=500)
            favoured = result.explanations[outcome.favours - 1].assignment
            [then] = [e.probability for e in after.explanations if e.assignment == favoured]
            assert outcome.share == pytest.approx(then)


def test_costs_set_the_order():
    result = abductor.kmpe("asia", {"dysp": "yes"}, ["lung", "tub"])
    ranked = abductor.next_observations(result, costs={"xray": 500, "smoke": 1, "asia": 0})
    assert [one.variable for one in ranked] == ["asia", "smoke", "xray", "either", "bronc"]
    assert ranked[2].bits_per_cost == ranked[2].bits / 500
    assert (ranked[0].bits_per_cost, ranked[3].cost) == (None, None)
    with pytest.raises(abductor.InputError, match="cost of xray"):
        abductor.next_observations(result, costs={"xray": -1})


@pytest.fixture(scope="module")
def long_list():
    rng = np.random.default_rng(0)
    variables = tuple(Variable(f"v{v}", ("a", "b", "c")) for v in range(200))
    factors = tuple(Factor((v,), rng.dirichlet([9, 3, 1])) for v in range(200))
    return abductor.kmpe(Network("apart", variables, factors, True), k=10_000)


def test_a_long_list_keeps_to_the_memory_limit(long_list):
    tracemalloc.start()
    ranked = abductor.next_observations(long_list, memory_limit="4M")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(ranked) == 200
    assert peak < 4 * 2**20


def test_a_stop_leaves_the_candidates_that_are_finished(long_list):
    def ranked_within(checks):
        answers = iter([False] * checks)
        budget = Budget(is_interrupted=lambda: next(answers, True))
        return rank_candidates(long_list, range(200), {}, Settings(), budget), [*answers]

    (whole, stop), spare = ranked_within(10**5)
    assert (len(whole), stop) == (200, None)
    (some, stop), _ = ranked_within(10**5 - len(spare) - 50)
    assert stop == "interrupt"
    assert 0 < len(some) < 200
    assert set(some) < set(whole)


def test_only_what_the_model_marks_as_an_observation_is_offered():
    result = abductor.kmpe(FILES / "unobservable.xdsl")
    ranked = abductor.next_observations(result)
    assert [(o.variable, round(o.bits, 3)) for o in ranked] == [
        ("Insulation", 0.267),
        ("Hum", 0.11),
    ]
    assert abductor.next_observations(result, "*")[1].variable == "WaterInMotor"
    with pytest.raises(abductor.InputError, match="name other candidates with -c"):
        abductor.next_observations(
            abductor.kmpe(result.network, {"Hum": "no", "Insulation": "low"})
        )


def test_a_rare_outcome_keeps_its_probability():
    [one] = abductor.next_observations(abductor.kmpe(FILES / "rare.xdsl", explain="D*"), "F")
    chance = -math.expm1(20 * math.log1p(-0.01 * 1e-13))
    assert (one.outcomes[0].state, str(one.bits)) == ("present", "0.0")
    assert one.outcomes[0].probability == pytest.approx(chance, rel=1e-9, abs=0)
    posterior = abductor.kmpe(FILES / "rare.xdsl", explain="F", posteriors=True).posteriors["F"]
    assert posterior["present"] == pytest.approx(chance, rel=1e-9, abs=0)


def test_a_result_without_probabilities_gets_them():
    asked = "asia", {"dysp": "yes"}, ["lung", "tub"]
    without = abductor.next_observations(abductor.kmpe(*asked, joint_only=True))
    bits = [one.bits for one in abductor.next_observations(abductor.kmpe(*asked))]
    assert [one.bits for one in without] == pytest.approx(bits)


def test_the_advice_for_a_sum_out_of_reach_works():
    rng, causes = np.random.default_rng(0), [f"D{number}" for number in range(120)]
    links = [(c, f"F{f}", 0.5) for f in range(41) for c in rng.choice(causes, 30, replace=False)]
    clinic = abductor.noisy_or(dict.fromkeys(causes, 0.01), 0.01, links)

    def ranked(positive, **limits):
        findings = {f"F{number}": "present" for number in range(positive)}
        result = abductor.kmpe(clinic, findings, k=1, joint_only=True, max_faults=1)
        return abductor.next_observations(result, "F40", **limits)

    with pytest.raises(abductor.LimitError, match=r"40 positive findings.* Keep the 12 "):
        ranked(40)
    with pytest.raises(abductor.LimitError, match="raise --memory-limit"):
        ranked(12, memory_limit="1K")
    assert [one.variable for one in ranked(12)] == ["F40"]
