"""`next` asks about the suspects, against enumeration."""

from dataclasses import replace

import numpy as np
import pytest

import abductor
from abductor.diagnosis.suspects import suspects_of
from abductor.model.budget import Budget
from tests.cli.helpers import answer, prose, run
from tests.diagnosis.cases import FILES, distribution, given, questions
from tests.support import joint, marginal

FINDINGS = {"LowFlow": "yes", "LowSuction": "yes", "Noise": "no"}
PUMP = "next", FILES / "pump.xdsl", "-e", "LowFlow=yes,LowSuction=yes,Noise=no"


def information(both):
    apart = np.outer(both.sum(1), both.sum(0))
    return (both[both > 0] * np.log2(both[both > 0] / apart[both > 0])).sum()


def is_supported(prior, posterior):
    return (
        prior < 1 - 1e-12 and posterior * (1 - prior) >= 1.1 * prior * (1 - posterior) and posterior
    )


def test_bits_are_about_the_suspects_and_outcomes_about_the_callers_result():
    narrower = 0
    for plain, asked, table in questions(range(300, 340)):
        marked = [replace(v, faults=(0,)) if len(v.states) > 1 else v for v in plain.variables]
        network, before = replace(plain, variables=tuple(marked)), joint(plain)
        result = abductor.kmpe(network, **asked, k=5)
        suspects = tuple(
            v
            for v in result.query.explain
            if is_supported(distribution(before, v)[0], distribution(table, v)[0])
        )
        assert suspects_of(network, result.query, Budget()) == suspects
        if not suspects:
            continue
        narrower += len(suspects) < len(result.explain)
        names = [network.variables[variable].name for variable in suspects]
        listed = abductor.kmpe(network, **asked | {"explain": names}, k=len(result.states))
        parts = [given(network, table, one.assignment) for one in listed.explanations]
        ranks = [given(network, table, one.assignment) for one in result.explanations]
        for one in abductor.next_observations(result, "*"):
            variable = network.variable_names.index(one.variable)
            both = np.array([marginal(part, [variable]) for part in [*parts, table - sum(parts)]])
            assert one.bits == pytest.approx(information(both / table.sum()), abs=1e-9)
            for outcome in one.outcomes:
                state = network.variables[variable].states.index(outcome.state)
                row = np.array([marginal(rank, [variable])[state] for rank in ranks])
                assert row[(outcome.favours or 1) - 1] == pytest.approx(row.max())
                assert outcome.share == pytest.approx(row.max() / table.sum() / outcome.probability)
    assert narrower > 10


def test_tests_of_other_parts_do_not_lead():
    found = answer(*PUMP, "--costs", FILES / "pump-costs.csv")
    suspects = ["ImpellerWorn", "StrainerClogged", "SuctionValveShut"]
    assert found["suspects"] == found["explain"] == suspects
    bits = {one["variable"]: one["bits"] for one in found["observations"]}
    assert [*bits][:2] == ["LowPressure", "HighVibration"]
    assert bits["Drip"] == bits["HighBearingTemp"] == 0 < bits["HighVibration"] < 0.001
    in_python = abductor.next_observations(abductor.kmpe(PUMP[1], FINDINGS))
    assert {one.variable: one.bits for one in in_python} == pytest.approx(bits)
    low = found["observations"][0]["outcomes"][0]
    after = abductor.kmpe(PUMP[1], FINDINGS | {"LowPressure": low["state"]}, suspects).explanations[
        0
    ]
    assert after.assignment == found["explanations"][low["favours"] - 1]["assignment"]
    assert after.probability == pytest.approx(low["share"])


def test_the_table_claims_nothing_about_the_other_parts():
    text = prose(*PUMP, "--all") + prose(*PUMP, "--max-faults", 1)
    assert "The list leaves open the state of 9 other variables" in text
    assert "none of the suspects" in text
    assert "no fault" not in text


def test_only_a_known_fault_makes_a_suspect():
    asked = "next", "asia", "-e", "smoke=yes", "-x", "lung,tub"
    assert answer(*asked)["suspects"] == answer(*asked, "--minimal")["suspects"] == []
    assert answer(*asked, "--normal", "*=no")["suspects"] == ["lung"]
    assert run(*asked, "--normal", "*=no", "-e", "lung=yes,either=no").exit_code == 3


def test_suspects_that_are_out_of_reach_are_called_unchecked(monkeypatch):
    monkeypatch.setattr("abductor.diagnosis.suspects.distributions", lambda *arguments: {})
    found = answer(*PUMP)
    assert (found["suspects"], len(found["explain"])) == (None, 12)
    assert "left the suspects unchecked" in prose(*PUMP)
    with pytest.warns(UserWarning, match="left the suspects unchecked"):
        abductor.next_observations(abductor.kmpe(PUMP[1], FINDINGS))
