"""What abductor 0.2 stored is resumed and merged with its rows kept."""

import csv
import shutil
from pathlib import Path

import pytest
from pyarrow import parquet

import abductor
from tests.batch.helpers import invoke, objects, table

BATCH = ["batch", "alarm", "cases.csv", "--id", "id", "-k", 2]
BATCH += ["-x", "HYPOVOLEMIA,LVFAILURE,ANAPHYLAXIS"]
TRUTH = ["batch", "asia", "cases.csv", "--id", "id", "-x", "lung,bronc", "-k", 2]
TRUTH += ["--truth", "lung,bronc"]
RELEASED = Path(__file__).parent / "released"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED / "2", tmp_path / "2"))


@pytest.fixture
def more(in_a_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED / "truth", tmp_path / "truth"))


def torn(name):
    """Cut an output as a full disk would, and return all that it held."""
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 3 // 5])
    return whole


def accuracy_in(told):
    return told[told.index("Accuracy") :].partition("Add --retry")[0]


def scores(name):
    return [each["log_joint"] for row in objects(name) for each in row["explanations"]]


@pytest.mark.parametrize("name", ["finished.jsonl", "stopped.jsonl", "stopped.csv"])
def test_outputs_resume(name):
    before = Path(name).read_bytes()
    assert "from an earlier run): 100 proved" in invoke(*BATCH, "-o", name)
    assert Path(name).read_bytes().startswith(before[: before.rindex(b"\n")])


def test_a_parquet_output_resumes():
    assert "from an earlier run): 100 proved" in invoke(*BATCH, "-o", "stopped.parquet")
    found = parquet.read_table("stopped.parquet")["log_joint"].to_pylist()
    assert found == pytest.approx(scores("finished.jsonl"))


def test_shards_resume_and_merge():
    assert "17 from an earlier run" in invoke(*BATCH, "--shard", "1/2", "-o", "shard-1.jsonl")
    invoke("merge", "shard-0.jsonl", "shard-1.jsonl", "-o", "merged.jsonl")
    assert scores("merged.jsonl") == pytest.approx(scores("finished.jsonl"))


def test_a_batch_that_explained_everything_by_default_resumes_with_a_star():
    command = "batch", "engine", "engine.csv", "-k", 1, "-o", "untargeted.jsonl"
    before = Path("untargeted.jsonl").read_bytes()
    assert "give -x '*'" in invoke(*command, code=2)
    assert Path("untargeted.jsonl").read_bytes() == before
    assert "(11 from an earlier run)" in invoke(*command, "-x", "*")
    assert Path("untargeted.jsonl").read_bytes().startswith(before[: before.rindex(b"\n")])
    assert {len({*row["explain"], *row["evidence"]}) for row in objects("untargeted.jsonl")} == {
        len(abductor.load("engine").variables)
    }


@pytest.mark.parametrize(
    "words",
    [
        "engine engine.csv -x * -k 1 -o starred.csv",
        "asia cases.csv --id id -x lung,bronc,tub --ignore lung,bronc -k 2 -o filtered.csv "
        "--max-faults 1",
        "asia cases.csv --id id -x lung,bronc,tub --ignore lung,bronc -k 2 -o normal.csv "
        "--normal lung=no,bronc=no,tub=no",
    ],
)
def test_options_whose_meaning_has_changed_still_resume(more, words):
    name = words.partition("-o ")[2].split()[0]
    before = [row["log_joint"] for row in table(name)]
    torn(name)
    assert "from an earlier run" in invoke("batch", *words.split())
    assert [float(row["log_joint"]) for row in table(name)] == pytest.approx([*map(float, before)])


def test_a_batch_whose_normal_states_were_guessed_asks_for_them(more):
    command = "batch asia cases.csv --id id -x lung,bronc,tub --ignore lung,bronc -k 2"
    told = invoke(*command.split(), "--normal", "lung=no", "-o", "normal.csv", code=2)
    assert "the normal states that --normal left out, so give them all" in told


def test_rows_without_a_default_observation_are_not_mixed_with_rows_that_have_it(more):
    command = "batch", "lift.xdsl", "lift.csv", "--explain-targets", "-k", 1
    before = scores("lift.jsonl")
    torn("lift.jsonl")
    assert "go without the default observations" in invoke(*command, "-o", "lift.jsonl")
    assert scores("lift.jsonl") == pytest.approx(before)
    invoke(*command, "--shard", "1/2", "-o", "lift-1.jsonl")
    invoke("merge", "lift-0.jsonl", "lift-1.jsonl", "-o", "merged.jsonl")
    assert scores("merged.jsonl") == pytest.approx(before)
    assert "go without" not in invoke(*command, "--shard", "1/2", "-o", "../new.jsonl")
    assert "another query" in invoke("merge", "lift-0.jsonl", "../new.jsonl", "-o", "-", code=2)


@pytest.mark.parametrize("name", ["short.jsonl", "short.csv", "short.parquet"])
def test_an_output_with_truth_keeps_its_columns_and_gets_the_whole_summary(more, name):
    def rows():
        if name == "short.parquet":
            return parquet.read_table(name).to_pylist()
        return objects(name) if name == "short.jsonl" else table(name)

    command, before = [*TRUTH, "--mass", 0.9, "-o"], rows()
    expected = accuracy_in(invoke(*command, "new.jsonl"))
    assert "baseline" in expected
    if name != "short.parquet":
        torn(name)
    for options in [], ["--retry"]:
        told = invoke(*command, name, *options)
        assert "7 proved, 5 unproved" in told
        assert accuracy_in(told) == expected
        assert [(list(row), row["truth_rank"]) for row in rows()] == [
            (list(row), row["truth_rank"]) for row in before
        ]


@pytest.mark.parametrize("extension", ["jsonl", "csv"])
@pytest.mark.parametrize("second", ["shard-1", "new"])
def test_a_shard_with_truth_merges_with_a_resumed_or_a_new_one(more, extension, second):
    shards, merged = [f"shard-0.{extension}", f"{second}.{extension}"], f"merged.{extension}"
    torn(f"shard-1.{extension}")
    invoke(*TRUTH, "--shard", "1/2", "-o", shards[1])
    assert "run the batch command on the merged output" in invoke("merge", *shards, "-o", merged)
    assert "truth_probability" not in Path(merged).read_text()
    if extension == "csv":
        assert len({len(cells) for cells in csv.reader(Path(merged).read_text().splitlines())}) == 1
    told = invoke(*TRUTH, "-o", merged)
    assert "(12 from an earlier run)" in told
    assert accuracy_in(told) == accuracy_in(invoke(*TRUTH, "-o", "whole.csv"))


def test_a_shard_without_truth_merges_with_a_new_one():
    invoke(*BATCH, "--shard", "1/2", "-o", "../new.jsonl")
    invoke("merge", "../new.jsonl", "shard-0.jsonl", "-o", "merged.jsonl")
    assert scores("merged.jsonl") == pytest.approx(scores("finished.jsonl"))
