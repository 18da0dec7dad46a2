"""Which states are normal: as stated, as the file marks them, or by the priors."""

import pandas as pd
import pytest

import abductor
from abductor.diagnosis import probabilities
from abductor.model.budget import Budget
from tests.cli.helpers import run
from tests.diagnosis.cases import FILES


def normal_of(network, explain, **options):
    solver = abductor.compile(network, explain, max_faults=1, **options)
    variables = solver.network.variables
    return {
        variables[v].name: "|".join(variables[v].states[s] for s in flags.nonzero()[0])
        for v, flags in solver.explain.normal.items()
    }


@pytest.mark.parametrize(
    ("normal", "expected"),
    [
        (None, ["NORMAL", "FALSE", "HIGH"]),
        ("CVP=LOW|NORMAL,hist*=true", ["LOW|NORMAL", "TRUE", "HIGH"]),
        (["CVP=HIGH", "*=NORMAL", "*=FALSE"], ["HIGH", "FALSE", "NORMAL"]),
        ({"HISTORY": True, "H?": ["LOW", "NORMAL"]}, ["NORMAL", "TRUE", "LOW|NORMAL"]),
    ],
)
def test_what_is_stated_outranks_the_priors(normal, expected):
    names = ["CVP", "HISTORY", "HR"]
    assert normal_of("alarm", names, normal=normal) == dict(zip(names, expected, strict=True))


@pytest.mark.parametrize(
    ("normal", "words"),
    [
        ("CVP", "PATTERN=STATE"),
        ("CVP=fine", "choose from LOW"),
        ("CVP=", "needs a state"),
        ("zz*=LOW", "no variable"),
        ("*=NORMAL", "HISTORY has no state"),
    ],
)
def test_a_rule_that_does_not_fit_is_refused(normal, words):
    with pytest.raises(abductor.InputError, match=words):
        normal_of("alarm", ["CVP", "HISTORY"], normal=normal)


def test_states_that_tie_are_all_normal():
    assert normal_of("asia", "smoke") == {"smoke": "yes|no"}


def test_the_marks_of_a_file_outrank_the_priors(tmp_path):
    (tmp_path / "worn.xdsl").write_text(
        '<smile version="1.0" id="n"><nodes><cpt id="F" diagtype="target">'
        '<state id="bad" fault="true"/><state id="ok"/><probabilities>.9 .1</probabilities></cpt>'
        '<cpt id="G"><state id="a"/><state id="b"/><probabilities>.9 .1</probabilities></cpt>'
        "</nodes></smile>"
    )
    assert normal_of(tmp_path / "worn.xdsl", None, explain_targets=True) == {"F": "ok"}
    assert normal_of(tmp_path / "worn.xdsl", "G", explain_targets=True) == {"G": "a", "F": "ok"}
    assert normal_of(tmp_path / "worn.xdsl", "F", normal="F=bad") == {"F": "bad"}
    with pytest.raises(abductor.InputError, match="marks no diagnosis targets"):
        abductor.kmpe("asia", explain_targets=True)


def test_priors_are_computed_once():
    network = abductor.load("alarm")
    assert len(probabilities.priors(network, range(37), Budget())) == 37
    assert len(probabilities.priors(network, range(37), Budget(deadline=0))) == 37


def test_no_fault_is_counted_without_a_prior():
    with pytest.raises(abductor.LimitError, match="--normal"):
        normal_of("alarm", "BP", memory_limit=100)


def test_every_way_to_many_answers_says_what_a_filter_assumed(tmp_path):
    aged, frame, explain = FILES / "aged.bif", pd.DataFrame({"Drip": ["yes"]}), ["Seal", "Belt"]
    assumption = "assumed to be normal: Seal=failed, Belt=ok"
    [result] = abductor.kmpe_many(aged, [{"Drip": "yes"}], explain, max_faults=1)
    assert result.assumed_normal == {"Seal": ["failed"], "Belt": ["ok"]}
    assert assumption in result._repr_html_()
    assert abductor.kmpe(aged, max_faults=1, normal="*=ok,Drip=no").assumed_normal is None
    with pytest.warns(UserWarning, match=assumption):
        abductor.kmpe_frame(aged, frame, explain, max_faults=1)
    frame.to_csv(cases := tmp_path / "cases.csv", index=False)
    with pytest.warns(UserWarning, match=assumption):
        abductor.run_batch(aged, cases, tmp_path / "a.csv", explain, max_faults=1)
    batch = run("batch", aged, cases, "-x", "Seal,Belt", "--minimal", "-o", tmp_path / "b.csv")
    assert assumption in batch.stderr
