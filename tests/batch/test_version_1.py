"""What abductor 0.1 stored is resumed and merged with its rows kept."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from abductor.engine.solver import Solver
from tests.batch.helpers import invoke, objects, table

RELEASED = Path(__file__).parent / "released"
COMMANDS = json.loads((RELEASED / "options" / "commands.json").read_text())
BATCH = ["batch", "alarm", "cases.csv", "--id", "id", "-k", 2]
BATCH += ["-x", "HYPOVOLEMIA,LVFAILURE,ANAPHYLAXIS"]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


@pytest.fixture
def options(in_a_copy, monkeypatch):
    monkeypatch.chdir("options")
    return lambda name: ["batch", *COMMANDS[name].split()]


def scores(path):
    if path.endswith(".csv"):
        return [(row["id"], pytest.approx(float(row["log_joint"] or 0))) for row in table(path)]
    rows = objects(path)
    return [(r["id"], pytest.approx(e["log_joint"])) for r in rows for e in r["explanations"]]


def plain(path):
    return [(name, score.expected) for name, score in scores(path)]


@pytest.mark.parametrize(
    ("name", "rows"), [("finished.jsonl", 100), ("stopped.jsonl", 35), ("stopped.csv", 42)]
)
@pytest.mark.parametrize("block", [3, 512])
def test_outputs_resume_whatever_the_engines_blocks(name, rows, block, monkeypatch):
    monkeypatch.setattr(Solver, "block_size", lambda *_: block)
    before = Path(name).read_bytes()
    assert f"({rows} from an earlier run): 100 proved" in invoke(*BATCH, "-o", name)
    kept = before[: before.rindex(b"\n")].split(f"\nc{rows},".encode())[0]  # Less a torn case.
    assert Path(name).read_bytes().startswith(kept)
    assert plain(name) == scores("finished.jsonl")
    assert "100 from an earlier run" in invoke(*BATCH, "-o", name)


@pytest.mark.parametrize("second", ["shard-1.jsonl", "new.jsonl", "../elsewhere.jsonl"])
def test_an_old_shard_merges_with_a_resumed_or_a_new_one(second):
    invoke(*BATCH, "--shard", "1/2", "-o", second)
    assert "100 proved" in invoke("merge", second, "shard-0.jsonl", "-o", "merged.jsonl")
    assert plain("merged.jsonl") == scores("finished.jsonl")
    assert "100 from an earlier run" in invoke(*BATCH, "-o", "merged.jsonl")


def test_a_new_shard_is_dealt_its_rows_as_those_beside_it_were(monkeypatch):
    monkeypatch.setattr(Solver, "block_size", lambda *_: 1)
    for name in "new.jsonl", "../elsewhere.jsonl":
        invoke(*BATCH, "--shard", "1/2", "-o", name)
    invoke("merge", "shard-0.jsonl", "new.jsonl", "-o", "merged.jsonl")
    assert plain("merged.jsonl") == scores("finished.jsonl")
    assert "beside" in invoke(
        "merge", "shard-0.jsonl", "../elsewhere.jsonl", "-o", "bad.jsonl", code=2
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_any_options_resume_in_their_own_columns(options, name):
    before = Path(name).read_bytes()
    ids = [row["id"] for row in (table if name.endswith(".csv") else objects)(name)]
    Path(name).write_bytes(before[: len(before) * 2 // 3])
    code = int(b"maybe" in before)
    assert "from an earlier run" in invoke(*options(name), "-o", name, code=code)
    assert Path(name).read_bytes().startswith(before[: len(before) // 3])
    assert [row["id"] for row in (table if name.endswith(".csv") else objects)(name)] == ids
    if name.endswith(".csv"):
        widths = [len(cells) for cells in csv.reader(Path(name).read_text().splitlines())]
        assert set(widths) - {1} == {widths[0]}  # A seal has one cell.
    assert "another query" in invoke(*options(name), "--seed", 1, "-o", name, code=2)


@pytest.mark.parametrize("name", ["short.jsonl", "short.csv"])
def test_a_list_that_fell_short_is_no_longer_called_proved(options, name):
    told = "3 proved, 4 unproved"  # Only a clear X-ray lets two explanations cover 0.99.
    assert told in invoke(*options(name), "-o", name)
    before = scores(name)
    assert told in invoke(*options(name), "--retry", "--time-limit", 60, "-o", name)
    assert plain(name) == before


def test_other_limits_may_be_given(options):
    limits = "--time-limit", 60, "--memory-limit", "1G"
    told = invoke(*options("limits.jsonl"), *limits, "--retry", "-o", "limits.jsonl")
    assert "7 from an earlier run" in told


@pytest.mark.parametrize("name", ["half.csv", "keeping-half.csv"])
def test_a_table_of_mixed_shards_has_the_old_columns(options, name):
    code = int(name == "keeping-half.csv")
    if not code:  # Version 1 did not count the empty row.
        assert "counts empty rows otherwise" in merged_with(options(name), name, "../new.csv", 2)
    merged_with(options(name), name, "new.csv", code)
    lines = Path("merged.csv").read_text().splitlines()
    assert lines[0] == Path(name).read_text().splitlines()[0]
    assert len({row["id"] for row in table("merged.csv")}) == (5 if code else 7)
    assert all(None not in row and None not in row.values() for row in table("merged.csv"))


def merged_with(arguments, old, new, code):
    invoke(*arguments, "--shard", "1/2", "-o", new, code=code % 2)
    return invoke("merge", old, new, "-o", "merged.csv", code=code)
