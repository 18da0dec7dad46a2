"""`compare`: its measures, its experiment files and its outputs."""

import csv
import io
import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import abductor
from abductor import compare
from abductor.batch.pools import Workers
from abductor.cli import main
from abductor.cli.render.compare_table import as_table
from abductor.engine.settings import Watcher
from abductor.experiments.compare import Runs, run_experiment
from abductor.experiments.experiment import Experiment, Variant
from abductor.experiments.measures import MEASURES, Measures
from abductor.inference.ranking import Ranking

QUICK = ["--runs", "3", "--generations", "4", "--population", "20"]
AWKWARD = "=[red]$\\x$, b"


def run(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], env={"COLUMNS": "80"})


def measured(reference, found):
    result = abductor.kmpe(abductor.load("asia"), {"xray": "yes"})
    measures = Measures(replace(result, log_joints=np.log(reference)))
    ranking = Ranking(50)
    ranking.offer(np.arange(len(found))[:, None], np.log(found))
    ranking.evaluations = 32
    return dict(zip(MEASURES, measures.of(ranking, 0.0), strict=True))


def test_the_measures_are_the_papers():
    reference = np.arange(50, 0, -1) / 1275
    found = reference[[1, 2, 5, 10, 11, 12, 49]]
    expected = {"top1": 0, "top10": 100 / 3, "top25": 20, "top50": 4, "ind": 25, "mass1": 98}
    expected |= {"massT": 100 * found.sum(), "gap": math.log(50 / 49), "evaluations": 32}
    assert measured(reference, found) == pytest.approx(
        expected | {"seconds": 0, "best": math.log(49 / 1275), "bound": math.nan}, nan_ok=True
    )


def test_a_tie_counts_as_found_once():
    measures = measured([0.3, 0.3, 0.1, 0.1, 0.1], [0.3 - 1e-12, 0.1, 0.1 + 1e-12, 0.05])
    assert (measures["top1"], measures["top10"], measures["gap"]) == (100, 50, 0)
    assert math.isnan(measures["top25"])
    assert measured([0.3], [])["massT"] == 0


@pytest.mark.parametrize("method", ["ga", "arsga", "tree-ga"])
def test_a_run_is_what_kmpe_gives_with_its_seed(method):
    alarm, options = abductor.load("alarm"), {"population": 20, "generations": 6, "k": 50}
    comparison = compare(alarm, {"BP": "LOW"}, methods=method, runs=2, seed=7, **options)
    result = abductor.kmpe(alarm, {"BP": "LOW"}, method=method, seed=8, **options)
    runs = comparison.runs[method]
    assert runs.values.shape == (2, 7, len(MEASURES))
    assert runs["evaluations"][1, -1] == result.evaluations
    assert runs["massT"][1, -1] == pytest.approx(100 * result.mass / comparison.reference.mass)


def test_the_share_of_the_space_counts_ground_states_only():
    """A list with room for the whole space shows every explanation that was scored."""
    options = {"population": 6, "generations": 22, "k": 4**4}
    asked = "hepar2", {"jaundice": "present"}, ["age", "bilirubin", "alt", "ast"]
    runs = compare(*asked, methods="arsga", runs=1, **options).runs["arsga"]
    result = abductor.kmpe(*asked, method="arsga", **options)
    assert runs["ind"][0, -1] == pytest.approx(100 * len(result.states) / options["k"])
    assert runs["evaluations"][0, -1] > len(result.states)


def test_no_method_scores_more_than_the_whole_space():
    comparison = compare("vehicle", methods="arsga,tree-ga,auto", runs=1)
    assert [runs["ind"][0, -1] for runs in comparison.runs.values()] == pytest.approx([100] * 3)


def test_an_interruption_keeps_the_whole_rounds():
    done = []
    experiment = Experiment(overrides={"generations": 2})
    watcher = Watcher(lambda: len(done) == 5)
    comparison = run_experiment(
        abductor.load("asia"), experiment, Workers(1), watcher, print, lambda: done.append(1)
    )
    assert comparison.run_count == 2


def test_an_unproved_reference_is_called_so():
    comparison = compare(abductor.load("alarm"), runs=1, generations=1)
    unproved = replace(
        comparison, reference=replace(comparison.reference, proved=3, complete=False)
    )
    assert "not proved: only 3 of its 50" in "".join(as_table(unproved))
    assert "not proved" not in "".join(as_table(comparison))


@pytest.fixture
def experiment(tmp_path):
    (tmp_path / "own.yaml").write_text("stages: [{generation: 0, level: 0}]")
    (tmp_path / "trial.yaml").write_text(
        "evidence: {HISTORY: TRUE}\nexplain: ['*VENT*']\nruns: 2\npopulation: 8\ngenerations: 3\n"
        f"methods:\n- ga\n- {{schedule: own.yaml, name: '{AWKWARD}', population: 12}}\n- ga\n"
    )
    return tmp_path / "trial.yaml"


def test_csv_and_json_agree_and_options_win_over_the_experiment(experiment):
    arguments = ["alarm", "--experiment", experiment, "--generations", 5, "--every", 2, "--format"]
    report = json.loads(run(*arguments, "json").stdout)
    assert report["evidence"] == {"HISTORY": "TRUE"}
    assert (report["runs"], report["reference"]["is_proved"]) == (2, True)
    assert [m["name"] for m in report["methods"]] == ["ga", AWKWARD, "ga (2)"]
    assert [m["options"]["population"] for m in report["methods"]] == [8, 12, 8]
    points = [point for method in report["methods"] for point in method["generations"]]
    rows = list(csv.DictReader(io.StringIO(run(*arguments, "csv").stdout)))
    assert [int(row["generation"]) for row in rows] == [0, 2, 4, 5] * 3
    assert [float(row["massT_sd"]) for row in rows] == [point["massT_sd"] for point in points]
    assert [row["summary"] for row in rows] == ["false", "false", "false", "true"] * 3
    assert rows[4]["name"] == "'" + AWKWARD


def test_names_stay_text_in_the_table_and_the_plot(experiment, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result = run("alarm", "--experiment", experiment, "--plot", tmp_path / "curves.svg")
    assert f"{AWKWARD}: 2 runs" in result.stdout
    assert AWKWARD in (tmp_path / "curves.svg").read_text()


def test_the_shipped_tracking_experiment_fits_80_columns():
    lines = run("tracking", "--experiment", "tracking", *QUICK).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert [len(line.split()) for line in lines if line.startswith("  4 ")] == [11] * 4


def test_each_schedule_is_one_more_variant():
    schedules = ["--schedule", "arsga-plain", "--schedule", "arsga-default"]
    report = json.loads(
        run("asia", "--method", "GA,arsga", *schedules, *QUICK, "--format", "json").stdout
    )
    assert [m["name"] for m in report["methods"]] == ["ga", "arsga-plain", "arsga-default"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--method", "anneal"], 2, "choose from auto, exact, ga, arsga, tree-ga"),
        (["--population", 4, "--population", 6], 2, "use `compare --grid population=4,6`"),
        (["--grid", "populaton=4"], 2, "did you mean population"),
        (["--grid", "population"], 2, "needs a list of values"),
        (["--grid", "population=4,x"], 2, "population must be a whole number"),
        (["--grid", "population=4", "--grid", "population=6"], 2, "has population twice"),
        (["--grid", "population=4,6", "--population", 8], 2, "is also in --grid"),
        (["--method", "auto", "--grid", "population=4,6"], 2, "--population needs --method"),
        (["--runs", 0], 2, "runs must be a whole number from 1"),
        (["--method", "ga", "--crossover-rate", 0.5], 2, "--crossover-rate needs --method arsga"),
        (["--plot", "curves.doc"], 2, "plot"),
        (["--experiment", "alarm-1"], 2, "alarm-1, line 5: asia has no variable"),
        (["--schedule", "arsga-tracking"], 2, "no variable of asia matches 'Region*'"),
        (["-e", "either=no,tub=yes"], 3, "either=no"),
        (["--population", 10**6, "--memory-limit", "1M"], 4, "lower --population"),
    ],
)
def test_bad_usage_is_refused(arguments, code, message):
    result = run("asia", *arguments)
    assert result.exit_code == code
    assert message in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("run: 3", "line 2: an experiment has no key 'run'; did you mean runs"),
        ("methods: [gaa]", "line 2: compare has no method 'gaa'"),
        ("methods:\n- {name: a}", "line 3: a method needs"),
        ("methods:\n- {method: ga, schedule: arsga-plain}", "line 3: --schedule needs"),
        ("methods: [ga]\ncrossover_rate: 1", "line 3: --crossover-rate needs"),
        ("explain: [lungs]", "line 2: asia has no variable 'lungs'"),
        ("explain_roots: maybe", "line 2: explain_roots must be true or false"),
        ("evidence:\n  xray: y", "line 3: xray has no state 'y'"),
    ],
)
def test_a_fault_in_an_experiment_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "trial.yaml").write_text(f"k: 5\n{text}")
    with pytest.raises(abductor.InputError, match=f"trial.yaml, {message}"):
        compare(abductor.load("asia"), experiment=tmp_path / "trial.yaml")


def test_a_grid_runs_each_combination_that_a_method_reads_on_equal_budgets():
    grid = ["--grid", "population=10,30,10", "--grid", "crossover-rate=0.2,.9"]
    arguments = ["alarm", "--experiment", "alarm-3", "--method", "ga,arsga", *grid, "--runs", 2]
    arguments += ["--max-evaluations", 200, "--jobs", 1]
    summary = json.loads(run(*arguments, "--format", "json").stdout)["summary"]
    names = [f"ga population={n}" for n in (10, 30)]
    names += [f"arsga population={n} crossover_rate={p}" for n in (10, 30) for p in (0.2, 0.9)]
    assert [(row["name"], row["evaluations"]) for row in summary] == [(n, 200) for n in names]
    lines = run(*arguments).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(" 200 " in line for line in lines[lines.index("Summary: the ends of 2 runs") :]) == 6


def test_workers_give_the_same_figures():
    options = {"methods": "ga,tree-ga,exact", "runs": 3, "max_evaluations": 400}
    alone, shared = (compare("alarm", {"BP": "LOW"}, jobs=jobs, **options) for jobs in (1, 2))
    for name, measure in itertools.product(alone.runs, set(MEASURES) - {"seconds"}):
        np.testing.assert_array_equal(alone.runs[name][measure], shared.runs[name][measure])


def test_a_search_shows_its_best_and_its_bound():
    comparison = compare("win95pts", {"Problem1": "No_Output"}, "[A-N]*", methods="auto", runs=1)
    runs, best = comparison.runs["auto"], comparison.reference.log_joints[0]
    assert (runs["best"] <= best + 1e-9).all()
    assert (runs["bound"] >= best - 1e-9).all()
    assert runs["best"][0, -1] == runs["bound"][0, -1] == pytest.approx(best)
    assert "".join(as_table(comparison)).splitlines()[1].split()[-4:-2] == ["best", "bound"]


def test_a_measure_is_read_off_where_each_run_had_reached():
    values = np.zeros((2, 3, len(MEASURES)))
    values[:, :, MEASURES.index("evaluations")] = [[5, 10, 20], [2, 15, 15]]
    values[:, :, MEASURES.index("gap")] = [3, 2, 1]
    at = Runs(Variant.running("ga"), values).at("gap", "evaluations", np.array([2, 10, 99]))
    np.testing.assert_array_equal(at, [[math.nan, 2, 1], [3, 3, 1]])


def test_a_grid_in_a_file_gives_columns_of_csv(tmp_path):
    (tmp_path / "trial.yaml").write_text(
        "methods: [ga]\ngrid: {population: [4, 6]}\ngenerations: 0"
    )
    output = run("alarm", "--experiment", tmp_path / "trial.yaml", "--format", "csv").stdout
    assert [row["grid_population"] for row in csv.DictReader(io.StringIO(output))] == ["4", "6"]
