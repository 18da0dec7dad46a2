"""A retry keeps whichever of a row's two answers says more."""

from dataclasses import replace

import pandas as pd
import pytest

import abductor
from abductor.batch import job, journal, records
from abductor.engine.solver import Solver
from tests.batch.helpers import objects, timeless

# How a limit may cut an answer short, from the best to the worst.
CUTS = [
    {"ranks": [0, 1, 2], "proved": 2},
    {"ranks": [0, 1, 2, 3], "proved": 1},
    {"ranks": [0, 1, 3], "proved": 1},
    {"ranks": [0, 1], "proved": 1},
    {"ranks": [0, 1], "proved": 1, "log_evidence": None},
    {"ranks": [0], "proved": 0},
    {"ranks": [1, 2, 3], "proved": 0},
]


@pytest.fixture
def run(asia, tmp_path, monkeypatch):
    """Runs a batch whose rows are cut short as the given places in `CUTS` say."""
    cases = tmp_path / "cases.csv"
    rows = ['"two\nlines, true,}",yes'] * len(CUTS) ** 2
    cases.write_text("\n".join(["proved,xray", *rows]))
    monkeypatch.setattr(job, "_LONG_ANSWER", 0)
    monkeypatch.setattr(records, "CHUNK_BYTES", 400)
    best = abductor.kmpe(asia, {"xray": "yes"}, ["lung", "bronc"])

    def run(name, places, **options):
        def cut_short(solver, number, *_):
            cut = dict(CUTS[places[number - 1]])
            ranks = cut.pop("ranks")
            listed = {"states": best.states[ranks], "log_joints": best.log_joints[ranks]}
            return replace(best, **listed, **cut, complete=False, stopped_by="time")

        monkeypatch.setattr(Solver, "alone", cut_short)
        asked = {"method": "ga", "keep": "proved", "jobs": 1} | options
        abductor.run_batch(asia, cases, tmp_path / name, ["lung", "bronc"], **asked)
        return tmp_path / name

    return run


@pytest.mark.parametrize(
    ("name", "shard"),
    [("a.jsonl", None), ("a.csv", None), ("a.parquet", None), ("a.jsonl", "0/2"), ("a.csv", "0/2")],
)
def test_each_row_keeps_the_better_of_its_two_answers(run, name, shard):
    first, second = zip(*[divmod(n, len(CUTS)) for n in range(len(CUTS) ** 2)], strict=True)
    run(name, first, shard=shard)
    retried = run(name, second, shard=shard, retry=True)
    expected = run(f"best-{name}", [*map(min, first, second, strict=True)], shard=shard)
    if name == "a.parquet":
        pd.testing.assert_frame_equal(pd.read_parquet(retried), pd.read_parquet(expected))
    else:
        assert timeless(retried).split(b"# shard")[0] == timeless(expected).split(b"# shard")[0]


def test_a_row_that_was_finished_ahead_of_its_turn_is_kept_too(run):
    count = len(CUTS) ** 2
    out = run("a.jsonl", [0] * count)
    last = records.Record(count, "unproved", "", out.read_bytes().splitlines(keepends=True)[-1])
    manifest = journal.journal_of(out).read_bytes().splitlines(keepends=True)[0]
    journal.journal_of(out).write_bytes(manifest + journal.early_entry(last))
    out.write_bytes(b"")
    rows = objects(run("a.jsonl", [-1] * count, retry=True))
    assert [row["proved"] for row in rows] == [0] * (count - 1) + [2]
