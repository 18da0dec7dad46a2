"""One rule turns a value into a finding, wherever it is given."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import abductor
from abductor import InputError
from abductor.formats.cases.frames import read_frame
from abductor.formats.cases.queries import read_evidence
from abductor.formats.cases.tables import open_cases
from abductor.model.evidence import case_findings, evidence_from, finding_of, parse_findings
from abductor.model.network import Factor, Network
from abductor.model.variable import Interval, Variable

CHILD = "<5", "5-12", "12+"


def alone(states, **more):
    return Network("net", (Variable("X", tuple(states), **more),), (), False)


def read(states, value, **more):
    finding = finding_of(alone(states, **more), 0, value)
    return finding and finding.text.removeprefix("X=")


def through_every_door(network, value, folder):
    """What each way in makes of the value: the texts of its findings, or the error."""
    frame = pd.DataFrame({"case": ["a"], "X": [value]})
    frame.to_csv(folder / "cases.csv", index=False)
    (folder / "case.jsonl").write_text(json.dumps({"case": "a", "X": value}))
    (folder / "case.json").write_text(json.dumps({"X": value}))

    def table(name):
        with open_cases(folder / name, network, "case") as file:
            return file.reader.read(next(file.rows())).findings

    for door in (
        lambda: parse_findings(network, f"X={value}"),
        lambda: read_evidence(folder / "case.json", network),
        lambda: case_findings(network, {"X": value}),
        lambda: case_findings(network, frame[["X"]].iloc[0]),
        lambda: read_frame(frame, network, ignore="case").cases[0],
        lambda: table("cases.csv"),
        lambda: table("case.jsonl"),
    ):
        try:
            found = door()
        except InputError as error:
            found = error
        yield "error" if isinstance(found, InputError) else "".join(f.text[2:] for f in found)


@pytest.mark.parametrize(
    ("states", "value", "expected"),
    [
        ("012", 1.0, "1"),
        ("012", "2.00", "2"),
        ("012", "1.0|2e0", "1|2"),
        ("01", True, "1"),
        ("01", 0.5, "error"),
        (["1", "1.0"], 1.0, "1.0"),
        (["1", "1.0"], "1.00", "error"),
        (["true", "false"], False, "false"),
        (["true", "false"], 1, "true"),
        (["present", "absent"], 0.0, "absent"),
        (["present", "absent"], "Yes", "present"),
        (["present", "absent"], 2, "error"),
        (["No", "Yes"], True, "Yes"),
        (["1", "0"], "absent", "0"),
        (["no", "yes", "maybe"], 1, "error"),
        (["yes", "present"], 1, "error"),
        (["low", "high"], 1, "error"),
        (["9007199254740992", "9007199254740993"], "+9007199254740993", "9007199254740993"),
        (["K", "Na"], "NA", ""),
        (["K", "Na"], "na", "Na"),
        (["K", "Na"], "K|NA", "error"),
        (["NA", "EU"], "NA", "NA"),
        (["None", "mild"], "None", "None"),
        (["mild", "severe"], "none", "error"),
        (["mild", "severe"], math.nan, ""),
        (["a|b", "a", "b"], "a|b", "a|b"),
        (["-", "=x"], "'=x", "=x"),
        (["-", "+"], "'-", "-"),
        (["a\x1b\u202e", "b"], r"a\x1b\u202e", "a\x1b\u202e"),
        (CHILD, 7.5, "5-12"),
        (CHILD, 12, "error"),
        (["_0_5]", "_5_7]", "_7_14]"], "(7,14]", "_7_14]"),
    ],
)
def test_every_door_leads_to_the_same_finding(states, value, expected, tmp_path):
    assert set(through_every_door(alone(states), value, tmp_path)) == {expected}


def test_the_marks_of_pandas_mean_not_observed():
    marks = [*pd._libs.parsers.STR_NA_VALUES, "?", "*", None, pd.NA, pd.NaT, np.float32("nan")]
    assert {read("ab", mark) for mark in marks} == {None}
    assert read(["None", "nan"], None) is read(["None", "nan"], math.nan) is None


@pytest.mark.parametrize(
    ("states", "values"),
    [
        (["(0, 5]", "(5, 10]"], {5: 0, 5.001: 1, 10: 1, 0: "no interval", 11: "no interval"}),
        (["[0;60[", "[60;120]"], {0: 0, 60: 1, 120: 1, -1: "no interval"}),
        (["]0,5;1,5]", "]1,5;3]"], {1.5: 0, 2: 1, 0.5: "no interval"}),
        (CHILD, {-3: 0, 5: 1, 11.9: 1, 12: "border of 5-12 and 12", 12.1: 2, "inf": "no state"}),
        (["<7.5", ">=7.5"], {7.5: 1, "7.49": 0, "1e3": 1, "\N{MINUS SIGN}2": 0}),
        (["<7.5", ">7.5"], {7.5: "no interval"}),
        (["0-5", "5-10", "≥10"], {0: 0, 5: "border", 10: 2}),
        (["_-Inf_-3]", "_-3_14]", "_14_1e+03]"], {-3: 0, 0: 1, 1000: 2, "1,000": "thousands"}),
        (["[0_5_", "[5_2000]"], {5: 1, "1,234.5": 1, "1 234": 1}),
        (["'(-inf--2.5]'", "'(-2.5-inf)'"], {-2.5: 0, -2: 1}),
        (["-10--5", "-4 to 4"], {-5: 0, -4: 1, -4.5: "no interval"}),
        (["0", "1-2", "3+"], {0.0: 0, 2: 1, 3: 2, 0.5: "no interval", True: "no state"}),
        (["0-3_days", "4-10_days"], {2: 0, 10: 1}),
        (["0-3 days", "4-10 weeks"], {2: "no state"}),
        (["<5k", ">=5k"], {7: "no state"}),
        (["1+", "2+"], {1.5: "no state"}),
        (["0-10", "5-20"], {1: "no state"}),
        (["<5", "high"], {1: "no state"}),
        (["2020-01", "2020-02"], {2020: "no state"}),
    ],
)
def test_a_measurement_finds_its_interval(states, values):
    for value, expected in values.items():
        if isinstance(expected, int):
            assert read(states, value) == states[expected]
        else:
            with pytest.raises(InputError, match=expected):
                read(states, value)


@pytest.mark.parametrize("seed", range(6))
def test_measurements_are_binned_as_pandas_bins_them(seed):
    rng = np.random.default_rng(seed)
    edges = [-math.inf, *np.unique(rng.normal(size=5).round(2) * 10.0 ** (seed - 2)), math.inf]
    values = np.concatenate([rng.normal(size=30) * 10.0 ** (seed - 2), edges[1:-1]])
    bins = pd.cut(values, pd.IntervalIndex.from_breaks(edges, "left" if seed % 2 else "right"))
    network = alone(map(str, bins.categories))
    for given in values, bins:
        assert [finding_of(network, 0, value).state for value in given] == list(bins.codes)


def test_the_intervals_of_a_file_come_after_names():
    intervals = Interval(0, 2, True, False), Interval(2, 9, True, False)
    found = [read(["5", "high"], value, intervals=intervals) for value in (5, 6, 1, "[2, 9)")]
    assert found == ["5", "high", "5", "high"]
    network = alone(["5", "high"], intervals=intervals)
    assert [finding_of(network, 0, value).state for value in (4.0, 5.0, 6.0)] == [1, 0, 1]


def test_state_objects_match_before_a_tuple_is_a_list():
    objects = ("a", "b"), "a", "b", pd.Timestamp("2024-01-01")
    network = alone(map(str, objects), state_objects=objects)
    assert [finding_of(network, 0, value).state for value in objects] == [0, 1, 2, 3]
    assert list(finding_of(network, 0, ["a", ("a", "b")]).weights) == [1, 1, 0, 0]
    assert list(finding_of(network, 0, np.array(["a", "b"])).weights) == [0, 1, 1, 0]
    assert read(["True", "False"], 0.0, state_objects=(True, False)) == "False"


def test_a_caption_counts_where_no_name_does_and_it_is_unique():
    variables = (
        Variable("F", ("s0", "s1", "s2", "s3"), "Pump, left", ("Worn out", "S0", "Same", "same")),
        Variable("G", ("a", "b"), "f", ("<5", ">=5")),
    )
    network = Network("net", variables, (), False)
    found = parse_findings(network, "pump, left=worn out,f=S0,G=7")
    assert [finding.text for finding in found] == ["F=s0", "F=s0", "G=b"]
    with pytest.raises(InputError, match="could mean s2 or s3"):
        parse_findings(network, "F=Same")


def test_a_comma_in_an_option_is_never_a_decimal_mark():
    with pytest.raises(InputError, match="not of the form"):
        parse_findings(alone(["(0, 5]", "(5, 9999]"]), "X=1,234.5")


@pytest.mark.parametrize(
    "weights", [{1: 0.1, 0: 0.9}, pd.Series([0.1, 0.9], ["1", "0"]), np.array([0.9, 0.1])]
)
def test_a_likelihood_goes_by_its_labels(weights):
    variables = Variable("Pump", ("ok", "worn")), Variable("Light", ("0", "1"))
    tables = np.array([0.7, 0.3]), np.array([[0.9, 0.1], [0.2, 0.8]])
    network = Network(
        "net", variables, tuple(map(Factor, [(0,), (0, 1)], tables, strict=True)), True
    )
    for result in (
        abductor.kmpe(network, {}, "Pump", likelihood={"Light": weights}),
        abductor.kmpe(network, pd.Series({"Light": {"likelihood": weights}}), "Pump"),
    ):
        assert result.explanations[0].probability == pytest.approx(0.574 / (0.574 + 0.078))


@pytest.mark.parametrize("weights", [{"a": 1}, {"a": 1, "A": 2}, pd.Series([1, 2]), "12", {1, 2}])
def test_a_likelihood_needs_each_state_once(weights):
    with pytest.raises(InputError, match="X"):
        evidence_from(alone("ab"), None, {"X": weights})


def test_row_numbers_and_measurements_are_not_taken_for_no_and_yes():
    with pytest.raises(InputError, match="needs a list, or an index of states"):
        evidence_from(alone(["yes", "no"]), None, {"X": pd.Series([0.8, 0.2])})
    levels = Interval(0, 0, True, True), Interval(1, 1, True, True)
    assert [read(["yes", "no"], value, intervals=levels) for value in (0, False)] == ["yes", "no"]


def test_equal_findings_are_one_object():
    network = alone(CHILD)
    assert finding_of(network, 0, 6) is finding_of(network, 0, "7.5")


@pytest.mark.parametrize("case", ["X=a", pd.DataFrame({"X": ["a"]})])
def test_a_case_is_a_mapping_or_a_series(case):
    with pytest.raises(TypeError, match="kmpe_frame"):
        case_findings(alone("ab"), case)
