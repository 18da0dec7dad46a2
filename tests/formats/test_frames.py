"""DataFrames and Series give the findings that their users see in them."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import abductor
from abductor import InputError, kmpe_frame
from abductor.formats.cases.frames import read_frame
from abductor.model.evidence import case_findings
from tests.formats.reading import HIGH, LOW, MIDDLE, NETWORK, texts


def findings_of(frame, **roles):
    read = read_frame(frame, NETWORK, **roles)
    return [texts(read.cases[case]) for case in read.case_of]


def test_a_bad_value_in_a_frame_fails_its_rows_alone():
    frame = pd.DataFrame(
        {"Cough": [True, 1, [0, 1], 7, None, 0], "Disease": [*["no"] * 4, "no|yes", "flu"]}
    )
    read = read_frame(frame, NETWORK, truth=["Disease"])
    found = [texts(read.cases[case]) for case in read.case_of]
    assert found[:3] == [["Cough=1"], ["Cough=1"], ["Cough=0|1"]]
    for error, cause in zip(
        found[3:], ["no state '7'", "one state", "no state 'flu'"], strict=True
    ):
        assert cause in error
    heat = pd.DataFrame({"Heat": pd.array([-1, -2, 0.1, None, np.inf, 3, 4], "Float32")})
    read = read_frame(heat, NETWORK)
    below, further, *inside, infinite, three, four = (texts(read.cases[c]) for c in read.case_of)
    assert (inside, three, four) == ([[LOW], []], [MIDDLE], [MIDDLE])
    assert [below[:12], further[:12]] == ["Heat=-1.0 is", "Heat=-2.0 is"]
    assert "no state 'inf'" in infinite
    assert read_frame(heat[:0], NETWORK).cases == []
    assert read_frame(frame[:0], NETWORK).cases == []
    assert read_frame(frame, NETWORK, ignore="*").cases == [[]]


@pytest.mark.parametrize("drop", [True, False])
def test_an_index_that_is_named_after_a_variable_or_in_a_role_is_a_column(drop):
    frame = pd.DataFrame({"bed": [4, 5], "xray": ["yes", "no"], "lung": ["yes", "no"]})
    roles = {"id": "bed", "truth": "lung"}
    expected = kmpe_frame("asia", frame, "lung", 1, **roles)
    for levels in "xray", "bed", ["bed", "xray", "lung"]:
        indexed = frame.set_index(levels, drop=drop)
        found = kmpe_frame("asia", indexed, "lung", 1, **roles)
        assert found.index.equals(indexed.index)
        assert found.reset_index(drop=True).equals(expected)


def test_an_index_may_be_ignored_but_may_not_contradict_its_column():
    frame = pd.DataFrame({"Cough": [1]}, pd.Index([7], name="Heat"))
    assert findings_of(frame, ignore="Heat") == [["Cough=1"]]
    with pytest.raises(InputError, match="two columns are for Heat"):
        findings_of(frame.assign(Heat=1))


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float32[pyarrow]"])
def test_a_narrow_float_stays_on_its_side_of_a_border(dtype):
    frame = pd.DataFrame({"Heat": [0.1, None]}).astype(dtype)
    forms = [frame]
    if dtype != "float16":  # pandas has no index of those.
        forms.append(frame.astype("category"))
        assert findings_of(frame.set_index("Heat")) == [[LOW], []]
    for form in forms:
        assert findings_of(form) == [[LOW], []]
        assert [texts(case_findings(NETWORK, form.iloc[row])) for row in (0, 1)] == [[LOW], []]


def test_arrow_and_polars_give_what_plain_lists_do():
    columns = {
        "Cough": [[0, 1], [1], None],
        "Disease": [{"likelihood": [1, 2]}, None, None],
        "Heat": [0.1, None, 7.0],
    }
    expected = [["Cough=0|1", "Disease=1,2", LOW], ["Cough=1"], [HIGH]]
    table = pa.table(columns)
    assert findings_of(pd.DataFrame(columns)) == expected
    for frame in table, table.to_pandas(types_mapper=pd.ArrowDtype), pl.DataFrame(columns):
        assert findings_of(frame) == expected


def test_a_polars_frame_keeps_its_long_ids():
    frame = pl.DataFrame({"key": [2**60 + 1, None], "xray": "yes"})
    assert kmpe_frame("asia", frame, "lung", 1, id="key")["id"].iloc[0] == 2**60 + 1
    for cases, advice in (frame.lazy(), "collect"), (frame.to_dicts(), "kmpe_many"):
        with pytest.raises(TypeError, match=advice):
            kmpe_frame("asia", cases)


def test_zeros_and_ones_serve_a_fault_model():
    links = [("flu", "fever", 0.9), ("flu", "cough", 0.6), ("cold", "cough", 0.7)]
    clinic = abductor.noisy_or({"flu": 0.05, "cold": 0.2}, 0.01, pl.DataFrame(links, orient="row"))
    found = kmpe_frame(clinic, pd.DataFrame({"fever": [1, 0], "cough": 1}), ["flu", "cold"], 1)
    assert found["probability"].round(4).tolist() == [0.6995, 0.9246]
    assert found["flu"].tolist() == ["present", "absent"]


def test_complete_rows_get_their_probability_when_nothing_is_named():
    rows = pd.DataFrame({"Wear": ["Worn", "Sound"], "Noise": "Quiet", "Score": 2})
    for explain in None, "*":
        found = kmpe_frame(Path(__file__).parent / "quirks/bearing.dne", rows, explain, 1)
        assert found["log_evidence"].round(4).tolist() == [-6.2146, -1.0906]
