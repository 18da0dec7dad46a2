"""What a batch says of each row, against enumeration and against `kmpe`."""

import csv
import itertools
import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest

import abductor
from abductor.api import kmpe_many, run_batch
from abductor.engine import solver
from tests.batch.helpers import COMMAND, invoke, objects, random_cases, timeless, write_cases
from tests.support import assert_right, joint, random_network, random_query

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.mark.parametrize("seed", range(25))
def test_many_cases_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, markov=seed % 5 == 0)
    explain = random_query(rng, network)["explain"]
    queries = [random_query(rng, network) for _ in range(12)] * 2
    cases = [
        q["evidence"] | {name: {"likelihood": w} for name, w in q["likelihood"].items()}
        for q in queries
    ]
    for query, answer in zip(queries, kmpe_many(network, cases, explain, k=4), strict=True):
        table = joint(network, query["evidence"], query["likelihood"])
        if table.any():
            assert_right(answer, table, is_complete=True, k=4)
        else:
            assert isinstance(answer, abductor.ImpossibleEvidenceError)


def test_many_cases_are_read_lazily_and_a_bad_one_fails_alone(asia):
    cases = [{"xray": "yes", "smoke": math.nan, "asia": None}, {"xrya": "no"}, {"xray": "maybe"}]
    first, misspelt, bad = itertools.islice(kmpe_many(asia, itertools.cycle(cases)), 3)
    assert first.log_joints == pytest.approx(abductor.kmpe(asia, {"xray": "yes"}).log_joints)
    assert "did you mean xray" in str(misspelt)
    assert "no state 'maybe'" in str(bad)


def test_printer_cases_agree_with_kmpe(tmp_path):
    network = abductor.load("win95pts")
    faults = (EXAMPLES / "printer-faults.txt").read_text().split()
    cases, out = EXAMPLES / "printer-cases.csv", tmp_path / "out.jsonl"
    summary = run_batch(network, cases, out, faults, 3, id="ticket")
    assert summary.proved == summary.rows == 40
    for row, line in zip(csv.DictReader(cases.read_text().splitlines()), objects(out), strict=True):
        assert line["id"] == row.pop("ticket")
        assert line["evidence"] == {name: state for name, state in row.items() if state}
        alone = abductor.kmpe(network, line["evidence"], faults, 3)
        assert [e["probability"] for e in line["explanations"]] == pytest.approx(
            alone.probabilities
        )


@pytest.mark.parametrize(
    "options",
    [{}, {"explain_roots": True}, {"mass": 0.9}, {"explain": ["lung", "xray"], "method": "exact"}],
    ids=str,
)
def test_csv_and_json_hold_the_answers_of_kmpe(asia, tmp_path, options):
    cases = random_cases(asia, 70, columns=7, blanks=0.6)
    path = write_cases(tmp_path / "cases.csv", cases)
    for name in "out.csv", "out.jsonl":
        summary = run_batch(asia, path, tmp_path / name, id="ticket", **options)
    assert summary.failed > 0 < summary.proved
    table = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    grouped = (list(rows) for _, rows in itertools.groupby(table, lambda row: row["id"]))
    for case, line, rows in zip(cases, objects(tmp_path / "out.jsonl"), grouped, strict=True):
        evidence = {name: state for name, state in case.items() if state}
        if "error" in line:
            with pytest.raises(abductor.ImpossibleEvidenceError):
                abductor.kmpe(asia, evidence, **options)
            assert set(line) == {"id", "error"}
            assert [(row["id"], row["error"]) for row in rows] == [(line["id"], line["error"])]
            continue
        alone = abductor.kmpe(asia, evidence, **options)
        assert line["explain"] == alone.explain
        assert [float(row["log_joint"]) for row in rows] == pytest.approx(alone.log_joints)
        for row, explanation in zip(rows, line["explanations"], strict=True):
            known = evidence | explanation["assignment"]
            assert all(row[name] == known[name] for name in list(row)[9:])
            assert float(row["probability"]) == explanation["probability"]


def test_evidence_options_hold_for_every_row(asia, tmp_path):
    out = tmp_path / "out.jsonl"
    arguments = "batch", "asia", "-", "-e", "smoke=yes", "--likelihood", "dysp=1,3", "-o", out
    told = invoke(*arguments, code=1, stdin="xray,smoke\nyes,\nno,no\nno,yes\n")
    first, second, third = objects(out)
    alone = abductor.kmpe(asia, {"xray": "yes", "smoke": "yes"}, likelihood={"dysp": [1, 3]})
    assert first["log_evidence"] == pytest.approx(alone.log_evidence)
    assert "contradict" in second["error"]
    assert (third["id"], third["proved"]) == ("3", 10)
    assert "2 proved, 0 unproved, 1 failed" in told
    assert "case 2 failed" in told


@pytest.mark.parametrize("method", ["ga", "arsga"])
def test_each_row_has_its_own_seed(alarm, tmp_path, method):
    path = write_cases(tmp_path / "cases.csv", [{"BP": "LOW"}] * 4)
    options = {"id": "ticket", "method": method, "population": 8, "generations": 2}
    for name, seed in ("a", 0), ("b", 0), ("c", 1):
        summary = run_batch(alarm, path, tmp_path / name, format="json", seed=seed, **options)
    assert summary.unproved == 4
    assert timeless(tmp_path / "a") == timeless(tmp_path / "b") != timeless(tmp_path / "c")
    assert len({str(line["explanations"]) for line in objects(tmp_path / "a")}) == 4


def test_rows_that_a_block_leaves_open_are_solved_once(asia, tmp_path, monkeypatch):
    solved = []
    solve = solver.solve
    monkeypatch.setattr(solver, "solve_block", lambda _, queries, *rest: [None] * len(queries))
    monkeypatch.setattr(solver, "solve", lambda *given: solved.append(given) or solve(*given))
    path = write_cases(tmp_path / "cases.csv", [{"xray": "yes"}, {"xray": "no"}] * 32)
    assert run_batch(asia, path, tmp_path / "out.jsonl", id="ticket", jobs=1).proved == 64
    assert len(solved) == 16  # Two kinds of row in each of eight blocks.
    states = [line["evidence"]["xray"] for line in objects(tmp_path / "out.jsonl")]
    assert states == ["yes", "no"] * 32


def test_kept_cells_stay_text_and_never_replace_our_fields(asia, tmp_path):
    cases = 'name,error,xray\n=1+1,"two\nlines, ""quoted""",yes\n'
    for name in "out.csv", "out.jsonl":
        labels = "--id", "name", "--keep", "error", "--keep", "xray"
        invoke("batch", "asia", "-", *labels, "-k", 1, "-o", tmp_path / name, stdin=cases)
    [line] = objects(tmp_path / "out.jsonl")
    assert (line["id"], line["error (kept)"]) == ("=1+1", 'two\nlines, "quoted"')
    assert "error" not in line
    assert line["evidence"] == {"xray": line["xray"]}
    with (tmp_path / "out.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["id"], row["error"], row["error (kept)"]) == ("'=1+1", "", line["error (kept)"])


def test_a_pipeline_needs_no_file_and_a_small_job_no_heavy_import(asia, tmp_path):
    python, *module = COMMAND
    command = [python, "-X", "importtime", *module, "batch", "asia", "-", "-o", "-"]
    done = subprocess.run(
        command, input="xray\nyes\n", capture_output=True, text=True, cwd=tmp_path
    )
    assert json.loads(done.stdout)["evidence"] == {"xray": "yes"}
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"joblib", "distributed", "rich", "pgmpy"}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "out.xlsx"], ".jsonl or .csv"),
        (["-o", "nowhere/out.csv"], "No such file"),
        (["-o", "cases.csv", "--overwrite"], "holds the cases"),
        (["-o", "out.csv", "--shard", "4/4"], "from 0 to N - 1"),
        (["-o", "out.csv", "--jobs", "0"], "at least 1"),
        (["-o", "out.csv", "--jobs", "2", "--scheduler", "ADDRESS"], "not both"),
    ],
)
def test_bad_usage_names_the_cause(batch, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in invoke(*batch, *options, code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["cases.csv"]


def test_a_schedule_that_does_not_fit_is_refused_before_any_row(asia):
    with pytest.raises(abductor.InputError, match="Region"):
        kmpe_many(asia, [], method="arsga", schedule="arsga-tracking")


def test_equal_cases_get_answers_of_their_own(asia):
    cases = [{"xray": "yes"}, {"either": "no", "lung": "yes"}] * 2
    answers = kmpe_many(asia, cases, ["lung", "tub"], minimal=True, posteriors=True)
    edited, error = next(answers), next(answers)
    edited.explanations[0].assignment.clear()
    edited.query.evidence.clear()
    for array in edited.states, edited.log_joints, edited.fault_figures, *edited.marginals.values():
        array[:] = 0
    error.add_note("seen")
    same, same_error = answers
    alone = abductor.kmpe(asia, cases[0], ["lung", "tub"], minimal=True, posteriors=True)
    assert same.query.evidence == alone.query.evidence
    assert same.posteriors["lung"] == pytest.approx(alone.posteriors["lung"])
    assert same.states.tolist() == alone.states.tolist()
    assert same.log_joints == pytest.approx(alone.log_joints)
    assert same.fault_figures == pytest.approx(alone.fault_figures, nan_ok=True)
    assert (type(same_error), str(same_error)) == (abductor.ImpossibleEvidenceError, str(error))
    assert not hasattr(same_error, "__notes__")
