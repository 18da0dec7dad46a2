"""Labels, accuracy, and one table of answers in CSV, Parquet and DataFrames."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abductor
from abductor.batch.layouts import JsonLines
from abductor.formats.cases.rows import TableReader
from tests.batch.helpers import invoke, objects, random_cases, table, write_cases

PUMP = """
node Pump { states = ("ok" "worn"); }
node Light { states = ("off" "on"); }
potential (Pump) { data = (0.7 0.3); }
potential (Light | Pump) { data = ((0.9 0.1) (0.2 0.8)); }
"""


@pytest.fixture
def pump(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pump.net").write_text(PUMP)
    Path("cases.csv").write_text("Pump,Light\nok,on\nok,off\n")
    return "batch", "pump.net", "cases.csv"


@pytest.mark.parametrize("words", ["-x Pump --keep Pump", "-x Pump", "-x P* --id Pump"])
def test_labels_are_refused_as_evidence_before_anything_is_written(pump, words):
    assert "--truth" in invoke(*pump, *words.split(), "-o", "out.csv", code=2)
    assert not Path("out.csv").exists()
    Path("out.csv").write_text("precious")
    invoke(*pump, *words.split(), "-o", "out.csv", "--overwrite", code=2)
    assert Path("out.csv").read_text() == "precious"


def test_labels_are_refused_in_python_too(pump):
    with pytest.raises(abductor.InputError, match="--truth"):
        abductor.run_batch("pump.net", "cases.csv", "out.csv", "Pump", keep="Pump")
    with pytest.raises(abductor.InputError, match="--truth"):
        abductor.kmpe_frame("pump.net", pd.read_csv("cases.csv"), "Pump")


def test_the_truth_is_scored_and_is_no_evidence(pump):
    told = invoke(*pump, "-x", "Pump", "--truth", "Pump", "-o", "out.jsonl")
    rows = objects("out.jsonl")
    assert [(row["Pump"], row["truth_rank"]) for row in rows] == [("ok", 2), ("ok", 1)]
    best = [row["explanations"][0] for row in rows]
    assert [each["assignment"]["Pump"] for each in best] == ["worn", "ok"]
    assert [each["probability"] for each in best] == pytest.approx([0.24 / 0.31, 0.63 / 0.69])
    assert "50.0%  (1 of 2)" in told
    assert "100.0%  (2 of 2)" in told


@pytest.mark.parametrize(
    "options",
    [
        {"explain": ["lung", "tub"], "truth": "lung", "keep": "smoke", "k": 3},
        {"explain": ["lung", "tub", "bronc"], "minimal": True, "posteriors": True},
        {"explain": ["lung", "tub", "bronc"], "max_faults": 1, "normal": "bronc=yes"},
        {"distance": 2, "joint_only": True, "k": 2},
        {"explain_roots": True, "mass": 0.9, "posteriors": True},
    ],
    ids=str,
)
def test_every_table_holds_what_kmpe_gives(asia, tmp_path, options):
    pytest.importorskip("pyarrow")
    cases = [*random_cases(asia, 30, columns=6, blanks=0.6), {"xray": "maybe"}]
    path = write_cases(tmp_path / "cases.csv", cases)
    for name in "out.jsonl", "out.csv", "out.parquet":
        abductor.run_batch(asia, path, tmp_path / name, id="ticket", **options)
    asked = {name: value for name, value in options.items() if name not in ("truth", "keep")}
    for row in objects(tmp_path / "out.jsonl"):
        if "error" not in row:
            alone = abductor.kmpe(asia, row["evidence"], **asked)
            for ours, theirs in zip(row["explanations"], alone.explanations, strict=True):
                assert ours.get("faults") == theirs.faults
                for figure in "log_joint", "probability", "fault_probability", "bayes_factor":
                    assert ours.get(figure) == pytest.approx(getattr(theirs, figure))
            for name, posterior in (alone.posteriors or {}).items():
                assert row["posteriors"][name] == pytest.approx(posterior)
    rows = table(tmp_path / "out.csv")
    frame = abductor.kmpe_frame(asia, pd.read_csv(path, index_col="ticket"), **options)
    assert frame.index.tolist() == frame["id"].tolist()
    for other in frame, pd.read_parquet(tmp_path / "out.parquet"):
        assert list(other) == list(rows[0])
        for heading, values in other.items():
            assert [cell(row[heading]) for row in rows] == pytest.approx(list(map(cell, values)))


def cell(value):
    text = "" if pd.isna(value) else str(value).lower()
    try:
        return float(text)
    except ValueError:
        return text


def test_a_fitted_model_gives_the_same_answers_for_raw_rows_in_any_form(tmp_path):
    pytest.importorskip("pyarrow")
    pytest.importorskip("openpyxl")
    from pgmpy.models import DiscreteBayesianNetwork

    rng = np.random.default_rng(0)
    sick = rng.integers(2, size=400)
    raw = pd.DataFrame(
        {
            "age": rng.integers(25, 70, 400) + 10.0 * sick,
            "fever": (rng.normal(37 + sick, 0.6)).round(1),
            "smoker": (rng.random(400) < 0.3 + 0.3 * sick).astype(int),
            "sick": sick,
        }
    )
    edges = {"age": [0, 40, 60, 100], "fever": [30, 37, 38, 45]}
    binned = raw.assign(**{name: pd.cut(raw[name], own) for name, own in edges.items()})
    model = DiscreteBayesianNetwork([("sick", name) for name in ("age", "fever", "smoker")])
    model.fit(binned)
    blanks = pd.DataFrame(rng.random((60, 4)) < [0.2, 0.2, 0.2, 0], columns=raw.columns)
    rows = raw[:60].mask(blanks).assign(name="someone", ward=range(60)).set_axis(range(100, 160))
    tables = {name: model.get_cpds(name) for name in raw}
    expected = []
    for (_, case), (_, is_blank) in zip(binned[:60].iterrows(), blanks.iterrows(), strict=True):
        weights = tables["sick"].values.copy()
        for name in "age", "fever", "smoker":
            if not is_blank[name]:
                weights *= tables[name].values[tables[name].state_names[name].index(case[name])]
        expected.append((weights.argmax(), pytest.approx(weights.max() / weights.sum())))
    network = abductor.from_pgmpy(model)
    options = {"k": 1, "truth": "sick", "ignore": "name", "keep": "ward"}
    frame = abductor.kmpe_frame(model, rows, "sick", **options)
    assert frame.index.equals(rows.index)
    answers = [frame]
    writers = {"csv": rows.to_csv, "parquet": rows.to_parquet, "xlsx": rows.to_excel}
    for extension, write in writers.items():
        write(path := tmp_path / f"cases.{extension}", index=False)
        abductor.run_batch(network, path, out := tmp_path / f"{extension}.csv", "sick", **options)
        answers.append(pd.read_csv(out))
    for found in answers:
        assert list(zip(found["sick (variable)"], found["probability"], strict=True)) == expected
        assert found["ward"].tolist() == list(range(60))
    ages = abductor.kmpe_frame(network, rows[["sick"]], "age", k=1)["age"]
    assert set(ages) <= set(binned["age"])
    mixed = abductor.kmpe_frame(network, pd.DataFrame({"age": [30, -5]}), ["sick", "fever"], k=1)
    assert mixed["sick"].tolist() == [0, pd.NA]
    assert mixed["fever"][0] in set(binned["fever"])


def test_frames_of_no_rows_or_only_bad_ones_keep_their_columns(asia):
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1)], names=["ward", "bed"])
    frame = pd.DataFrame({"xray": ["yes", "maybe"]}, index)
    whole, bad, empty = (
        abductor.kmpe_frame(asia, rows, "lung") for rows in (frame, frame[1:], frame[:0])
    )
    assert list(whole) == list(bad) == list(empty)
    assert whole.index.equals(index.take([0, 0, 1]))
    assert whole["rank"].tolist() == [1, 2, pd.NA]
    assert "no state 'maybe'" in bad["error"].iloc[0]
    assert empty.empty
    assert abductor.kmpe_frame(asia, frame.assign(n=[7, 8]), k=1, id="n")["id"].tolist() == [7, 8]


def test_headings_are_distinct(asia, tmp_path):
    names = ["id", "rank", "rank (kept)", "xray", "xray (variable)", "complete", "error"]
    cases = f"{','.join(names)}\n1,2,3,yes,5,6,7\n"
    for name in "out.csv", "out.jsonl":
        invoke("batch", "asia", "-", "--keep", "*", "-o", tmp_path / name, stdin=cases)
    headings = (tmp_path / "out.csv").read_text().splitlines()[0].split(",")
    keys = [
        key for key, _ in json.loads((tmp_path / "out.jsonl").read_text(), object_pairs_hook=list)
    ]
    assert len(set(headings)) == len(headings) == len(names) + 9 + 8
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(("kind", "step"), [(TableReader, "read"), (JsonLines, "record")])
def test_an_unforeseen_error_fails_its_row_alone(asia, tmp_path, monkeypatch, kind, step):
    def faulty(self, row, *rest):
        if "bad" in repr(row):
            raise ZeroDivisionError
        return sound(self, row, *rest)

    sound, out = getattr(kind, step), tmp_path / "out.jsonl"
    monkeypatch.setattr(kind, step, faulty)
    cases = "name,note,xray\na,,yes\nb,bad,no\nc,,no\nd,,yes\n" + "e,,no\n" * 12
    invoke("batch", "asia", "-", "--id", "name", "--keep", "note", "-o", out, stdin=cases, code=1)
    assert ["error" in row for row in objects(out)] == [False, True] + [False] * 14
