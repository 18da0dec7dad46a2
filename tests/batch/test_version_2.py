"""What abductor 0.2 stored is resumed and merged with its rows kept."""

import shutil
from pathlib import Path

import pytest
from pyarrow import parquet

from tests.batch.helpers import invoke, objects

BATCH = ["batch", "alarm", "cases.csv", "--id", "id", "-k", 2]
BATCH += ["-x", "HYPOVOLEMIA,LVFAILURE,ANAPHYLAXIS"]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "released" / "2", tmp_path / "2"))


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
