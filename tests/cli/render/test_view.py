"""The table, as people read it."""

import re
from dataclasses import replace

import pytest

import abductor
from abductor.cli.render.page import Page
from abductor.cli.render.view import View
from abductor.diagnosis.marks import Marks
from abductor.engine.settings import Settings
from tests.cli.helpers import ALARM, PRINTER, answer, prose, run
from tests.diagnosis.cases import FILES

AGED = FILES / "aged.bif", "-e", "Drip=yes", "-x", "Seal,Belt"
PUMP = "kmpe", FILES / "pump.xdsl", "-e", "LowFlow=yes,LowSuction=yes", "-k", 8, "--minimal"


@pytest.mark.parametrize("columns", [56, 80, 200])
@pytest.mark.parametrize("command", [ALARM, ("kmpe", "win95pts", "--all"), ("inspect", "hepar2")])
def test_tables_fit_the_terminal_and_cut_no_name(command, columns):
    text = run(*command, columns=columns).stdout
    network = abductor.load(command[1])
    names = ALARM[-1].split(",") if command is ALARM else [v.name for v in network.variables]
    assert all(name in text for name in names)
    assert all(len(line) <= columns or len(line.split()) == 1 for line in text.splitlines())


def test_the_table_tells_supported_faults_from_those_left_at_their_prior():
    asked = "kmpe", "alarm", "-e", "CVP=HIGH", "-x", "HYPOVOLEMIA,LVFAILURE,KINKEDTUBE", "--all"
    text = run(*asked, "--normal", "*=FALSE").stdout
    for words in "HYPOVOLEMIA=TRUE (+)", "KINKEDTUBE=TRUE (=)", "LVFAILURE=TRUE (-)":
        assert words in text
    assert "all 8 ranks are proved, and no other explanation is possible" in text


def test_ties_are_marked():
    assert "\n 1= " in run("kmpe", "asia", "-x", "smoke").stdout


def test_names_stay_text_in_the_table(awkward):
    text = run("kmpe", awkward, "-e", "(1,5]=(1,5],>=7.5=>=7.5", "--all").stdout
    assert "given (1,5]=(1,5], >=7.5=>=7.5" in text
    for name in "[red]x", "=1+1", 'a"b', "é\\x1b[31m\\u202e":
        assert f"{name}={name}" in text
    assert "\x1b" not in text
    assert run("kmpe", awkward, charset="ascii").stdout.isascii()


def test_explanations_with_few_faults_are_listed_by_them():
    text = prose("kmpe", "engine", "-e", "Starting=hard,Idle=rough,Power=poor,Spark=weak")
    assert " Ignition coil=failing + Spark plugs=fouled 3" in text
    assert "as 1, but" not in text
    assert "Ignition coil=failing 1.5% 87.3% supported by the evidence" in text
    assert " no fault " in prose("kmpe", "engine")


@pytest.mark.parametrize("command", ["kmpe", "why", "next"])
@pytest.mark.parametrize("kind", ["table", "html"])
def test_no_state_is_called_a_fault_where_the_normal_ones_are_not_known(command, kind):
    asked = "--posteriors", "--format", kind
    tests = ["-c", "Belt"] if command == "next" else []
    text = prose(command, *AGED, *asked, *tests)
    assert re.search(r"0\.8791.*?Seal=(\w+)", text)[1] == "failed"
    claims = r"no fault|Faults|At fault|each fault|are normal|\d normal"
    assert not re.search(claims, text + prose(command, *PRINTER, *asked))


def test_a_drawing_marks_only_known_faults():
    assert not re.search("fault|penwidth", run("kmpe", *AGED, "--format", "dot").stdout)
    marked = run("kmpe", *AGED, "--normal", "*=ok", "--format", "dot").stdout
    assert re.findall(r'label="(\w+).*penwidth', marked) == ["Seal"]


def test_stating_some_normal_states_guesses_no_others():
    asked = "kmpe", *AGED, "--normal", "Belt=ok"
    assert "0.8791 Seal=failed Belt=ok 2" in prose(*asked)
    assert [one["faults"] for one in answer(*asked)["explanations"]] == [{}, {"Belt": "failed"}] * 2
    assert "No fault is known of Seal" in run(*asked, "--format", "csv").stderr


@pytest.mark.parametrize("rule", ["--minimal", "--max-faults=1"])
def test_a_filter_says_what_it_assumed(rule):
    assumption = "assumed to be normal: Seal=failed, Belt=ok."
    for command in "kmpe", "why":
        text = prose(command, *AGED, rule)
        assert assumption in text
        assert "no fault" not in text
    for kind in "html", "dot", "csv", "uai":
        output = run("kmpe", *AGED, rule, "--format", kind).output
        assert assumption in output.replace("\\n", " ")
    assert answer("kmpe", *AGED, rule)["assumed_normal"] == {"Seal": ["failed"], "Belt": ["ok"]}
    assert "assumed_normal" not in answer("kmpe", *AGED, rule, "--normal", "*=ok")
    assert "Not as assumed 1 0.0939" in prose("kmpe", *PRINTER, rule)


def test_a_minimal_list_folds_away_the_faults_that_explain_nothing():
    factors = {"".join(e["faults"]): e["bayes_factor"] for e in answer(*PUMP)["explanations"]}
    idle = [name for name, factor in factors.items() if factor == pytest.approx(1)]
    assert idle == ["SealLeak", "BearingWear", "LowOil"]
    text, whole = prose(*PUMP), prose(*PUMP, "--all")
    assert [name for name in factors if name not in text] == idle
    assert all(name in whole for name in idle)
    assert "--all shows 3 more ranks, with faults that do nothing to explain" in text


def test_explanations_with_the_same_faults_are_told_apart():
    text = prose("kmpe", "alarm", "-x", "CVP,HISTORY", "--normal", "CVP=LOW|NORMAL,HISTORY=FALSE")
    assert "no fault with CVP=NORMAL" in text
    assert "no fault with CVP=LOW" in text


def test_one_variable_is_a_plain_list():
    lines = run("kmpe", "alarm", "-e", "BP=LOW", "-x", "INTUBATION").stdout.splitlines()
    assert [line.split()[-1] for line in lines[2:6]] == [
        "INTUBATION",
        "NORMAL",
        "ONESIDED",
        "ESOPHAGEAL",
    ]


def test_a_long_explanation_leads_with_its_faults_and_counts_only_what_is_known_to_be_normal():
    text = prose("kmpe", "engine", "-e", "Headlights=dim,RestVoltage=low", "-x", "*", "-k", 1)
    assert re.search(r"Explanation 1 \S+ \S+ \S+ Battery=weak \(\+\) ", text)
    assert "Cranking speed=slow " in text
    assert "and 17 normal" in text


def test_a_long_explanation_without_normal_states_leads_with_the_least_expected():
    findings = "Problem1=No_Output,PrtStatToner=Low__None,PrtIcon=Grayed_Out,Problem4=Yes"
    text = prose("kmpe", "win95pts", "-e", findings, "-k", 1)
    priors = abductor.kmpe("win95pts", posteriors=True, k=1).posteriors
    best = answer("kmpe", "win95pts", "-e", findings, "-k", 1)["explanations"][0]["assignment"]
    shown = [pair.split("=") for pair in re.findall(r"\S+=\S+", text.split("Explanation")[1])]
    chances = [round(priors[name][state], 9) for name, state in shown]
    assert chances == sorted(chances)
    assert dict(shown) == {v: state for v, state in best.items() if priors[v][state] < 0.8999}
    assert f"and {len(best) - len(shown)} more, each at least 90% likely beforehand" in text


def test_captions_stand_in_for_names():
    text = prose("kmpe", "engine", "-e", "Squeal=yes", "--explain-targets")
    assert "given Squeal under the bonnet=yes" in text
    assert "Drive belt=slipping" in text


def test_filters_and_posteriors_are_spelled_out():
    text = prose(
        "kmpe",
        "asia",
        "-e",
        "xray=yes",
        "-x",
        "tub,lung",
        "--minimal",
        "--max-faults",
        1,
        "--posteriors",
    )
    assert "48.9% 16.4 tub=no lung=yes" in text
    assert "yes 48.9%, no 51.1%" in text
    assert "have more than 1 fault, or that only add faults to a likelier one" in text
    assert "no other explanation qualifies" in text


def lines_of(result, **settings):
    view = View(Page(), result, Settings(**settings), Marks({}, {}, {}), show_all=False)
    return " ".join("".join(view.answer()).split())


def test_bounds_give_ranges_and_odds():
    exact = abductor.kmpe("asia", {"xray": "yes"}, ["lung", "tub"], k=2)
    bounds = exact.log_evidence - 0.05, exact.log_evidence + 1
    text = lines_of(replace(exact, log_evidence=None, log_evidence_bounds=bounds), k=2)
    assert " 1 0.177 to 0.509 " in text  # From 0.48363 / e to 0.48363 * e^0.05.
    assert " 1.14 lung=no tub=no Times: how many times likelier rank 1 is." in text
    assert "ln P" not in text


def test_without_probabilities_the_bound_is_a_multiple_of_rank_1():
    exact = abductor.kmpe("asia", {"xray": "yes"}, ["lung", "tub"], k=2, joint_only=True)
    open_ended = replace(exact, proved=0, log_bound=exact.log_joints[0] + 1, stopped_by="time")
    text = lines_of(open_ended, k=2)
    assert "None unlisted is more than 2.72 times as likely as rank 1." in text
    assert "these are the best found so far" in text


def test_a_thin_list_of_total_explanations_points_to_explain():
    asked = "kmpe", "hepar2", "-e", "jaundice=present"
    assert "name just the possible causes with -x" in prose(*asked)
    assert "with -x" not in prose(*asked, "-x", "PBC,Cirrhosis")


def test_without_findings_no_fault_is_said_to_be_left_at_its_prior():
    assert "Posterior" not in prose("kmpe", "engine")


def test_a_list_that_was_cut_short_says_so():
    short = replace(abductor.kmpe("alarm", k=3), complete=False, stopped_by="time")
    text = lines_of(short, k=1000)
    assert "all 3 ranks are proved, but the list is not complete" in text
    assert "Only 3 of the 1,000 ranks are listed" in text
    assert "best found so far" not in text
