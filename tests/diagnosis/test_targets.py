"""What a model's own marks decide: the variables to explain, and the default observations."""

import pandas as pd
import pytest

import abductor
from tests.cli.helpers import answer, run
from tests.diagnosis.cases import FILES
from tests.support import assert_right, joint

WELL, LIFT = FILES / "unobservable.xdsl", FILES / "default-state.xdsl"
HUM = {"Hum": "yes"}


def test_every_function_explains_the_targets_by_default():
    [many] = abductor.kmpe_many(WELL, [HUM])
    results = abductor.kmpe(WELL, HUM), abductor.why(WELL, HUM), abductor.compile(WELL)(HUM), many
    for result in results:
        assert result.explain == ["Seal"]
        assert_right(result, joint(result.network, HUM), is_complete=True, k=10)
    assert abductor.scorer(WELL, HUM).explain == ["Seal"]
    assert "Insulation" not in abductor.kmpe_frame(WELL, pd.DataFrame([HUM]))


@pytest.mark.parametrize("command", ["kmpe", "why", "next", "compare --runs 1 --generations 1"])
def test_every_command_explains_the_targets_by_default(command):
    assert answer(*command.split(), WELL, "-e", "Hum=yes")["explain"] == ["Seal"]


def test_inspect_sizes_the_query_of_the_targets():
    asked = "inspect", "engine", "-e", "Starting=hard"
    assert answer(*asked) == answer(*asked, "--explain-targets") != answer(*asked, "-x", "*")
    assert answer("inspect", "engine")["query"] is None


def test_a_star_is_total_abduction_and_other_choices_replace_the_targets():
    everything = abductor.kmpe(WELL, HUM, "*")
    assert everything.query.is_total
    assert everything.explain == ["Seal", "WaterInMotor", "Insulation"]
    assert abductor.kmpe(WELL, HUM, "Water*").explain == ["WaterInMotor"]


def test_the_set_of_an_experiment_outranks_the_targets_but_not_a_star(tmp_path):
    (tmp_path / "water.yaml").write_text("explain: [WaterInMotor]\nruns: 1\ngenerations: 1\n")
    asked = "compare", WELL, "-e", "Hum=yes", "--experiment", tmp_path / "water.yaml"
    assert answer(*asked)["explain"] == ["WaterInMotor"]
    assert len(answer(*asked, "-x", "*")["explain"]) == 3


def test_a_default_observation_holds_until_one_is_given():
    with pytest.warns(abductor.NetworkWarning, match="until one is given: DriveCode=clear"):
        lift = abductor.load(LIFT)
    codes = [None, "shown", "clear", ["shown", "clear"]]
    cases = [{"Moves": "no", "DriveCode": code} for code in codes]
    for case, in_block in zip(cases, abductor.kmpe_many(lift, cases), strict=True):
        table = joint(lift, case | {"DriveCode": case["DriveCode"] or "clear"})
        for result in in_block, abductor.kmpe(lift, case), abductor.kmpe(lift, case, "*"):
            assert_right(result, table, is_complete=True, k=10)


def test_the_command_says_that_it_uses_a_default_observation():
    result = run("kmpe", LIFT, "-e", "Moves=no")
    assert "default observation is used until one is given" in result.stderr
    assert " 1    0.8890 ████████  0.8890  Door=jammed\n" in result.stdout
    assert answer("inspect", LIFT)["variables"][3]["default"] == "clear"
