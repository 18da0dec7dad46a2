"""`abductor why`."""

import math
import re
from itertools import count

import pytest

from abductor.diagnosis import why
from tests.cli.helpers import answer, prose, run

SMOKER = "why", "asia", "-e", "xray=yes,smoke=yes", "-x", "lung,tub"


def test_json_is_that_of_kmpe_with_the_case_for_rank_1():
    found, plain = answer(*SMOKER, "--hypothesis", "tub=yes"), answer("kmpe", *SMOKER[1:])
    assert found["explanations"] == plain["explanations"]
    assert set(found) - set(plain) == {"rival", "hypothesis_probability", "findings", "conflict"}
    assert found["rival"] == plain["explanations"][2] | {"proved": True}
    xray, smoke = found["findings"]
    assert xray["log_ratio"] == 0
    assert xray["best_without"] == {"lung": "no", "tub": "no"}
    assert smoke["log_ratio"] == pytest.approx(math.log((0.1 / 0.9) / (0.055 / 0.945)))


def test_it_leads_with_plain_sentences():
    text = prose(*SMOKER, "--hypothesis", "tub=yes", "--normal", "*=no")
    assert text.startswith(
        "asia, given xray=yes, smoke=yes Rank 1 (lung=yes) is 10.6 times likelier than rank 3 "
        "(tub=yes). In all, tub=yes has a chance of 6.72%. Of the findings, smoke=yes speaks most "
        "for rank 1. The answer hangs on xray=yes: without it, the best has no fault."
    )
    assert "The findings do not conflict" in text


def test_it_names_the_finding_that_does_not_fit():
    text = prose("why", "alarm", "-e", "HRBP=HIGH,HREKG=HIGH,HRSAT=LOW", "-x", "HR")
    assert re.search("The findings conflict: .* The most surprising is HRSAT=LOW", text)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-e xray=yes,smoke=yes -x lung --hypothesis lung=yes", "Rank 1 already has lung=yes."),
        ("-e either=no -x lung,smoke --hypothesis lung=yes", "The findings rule out lung=yes."),
        ("-e lung=no -x lung,tub --hypothesis lung=yes", "The findings rule out lung=yes."),
        ("-e either=no -x lung", "Rank 1 has no rival"),
        ("-x lung,tub --max-faults 1 --hypothesis lung=yes,tub=yes", "No explanation that qualif"),
        ("-e xray=yes -x lung,tub --joint-only", "1.14 times likelier"),
        ("-e xray=yes --method ga", "times likelier"),
    ],
)
def test_every_kind_of_contest_is_worded(arguments, words):
    assert words in prose("why", "asia", *arguments.split())
    assert answer("why", "asia", *arguments.split())["explanations"]


def test_a_hypothesis_with_a_typo_is_refused():
    result = run(*SMOKER, "--hypothesis", "tubb=yes")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "did you mean tub?" in result.stderr


def test_a_difference_from_rank_1_is_not_passed_off_as_a_whole_explanation():
    text = prose(*SMOKER, "-x", "asia,xray,smoke")
    assert "Rank 1 (with lung=yes) is 2.18 times likelier than rank 2 (with lung=no)" in text
    assert "% as 1, but lung=no" in text


def test_columns_with_nothing_to_say_are_left_out():
    assert "Finding Favours Times Best without it" in prose(*SMOKER, "--joint-only")


def test_the_scale_of_a_likelihood_changes_no_word():
    def reasons(weights):
        text = prose("why", "asia", "-e", "xray=yes", "-x", "tub,lung", "--likelihood", weights)
        return text.replace(weights, "dysp").split("P(evidence)")[0]

    assert reasons("dysp=0.002,0.001") == reasons("dysp=1,0.5") == reasons("dysp=40,20")
    assert "The least expected is xray=yes" in reasons("dysp=0.002,0.001")


@pytest.mark.parametrize("steps", [0, 12])
def test_findings_that_were_not_checked_are_called_so(steps, monkeypatch):
    names = [v["name"] for v in answer("inspect", "hepar2")["variables"] if "absent" in v["states"]]
    findings = ",".join(f"{name}=absent" for name in names[-20:])
    asked = "why", "hepar2", "-e", findings, "-x", ",".join(names[:8])
    assert "unchecked" not in prose(*asked)
    calls = count()
    monkeypatch.setattr(why, "_CASES_AT_ONCE", 2)
    monkeypatch.setattr(why, "is_spent", lambda budget: next(calls) >= steps)
    text = prose(*asked)
    assert "The limits left 20 of the 20 findings unchecked" in text
    assert re.search(r"--all shows \d+ more findings, all unchecked", text)
    assert ("Of the 4 findings that could be checked" in text) == bool(steps)
    for claim in "matter less", "No single finding", "stays first", "do not conflict":
        assert claim not in text
