"""Schedules: what they mean, and what is refused."""

import itertools
import json
import time

import numpy as np
import pytest
from click.testing import CliRunner

import abductor
from abductor.cli import main
from abductor.genetic import arsga
from abductor.genetic.schedule_file import read_schedule
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable
from tests.support import assert_right, joint

STATES = ("yes", "no", "TRUE", "01", "1.0", "null")
ODD = Network("odd", (Variable("on", STATES),), (Factor((0,), np.arange(1, 7) / 21),), True)
GROUND = "stages: [{generation: 0, level: 0}]\n"


@pytest.fixture
def written(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "plan.yaml").write_text(text, encoding)
        return tmp_path / "plan.yaml"

    return write


def states_by_stage(schedule, network, name, generations=None):
    variable = network.variable_names.index(name)
    ground = network.variables[variable]
    return {
        generation: (level[variable].merged(ground) if variable in level else ground).states
        for generation, level in read_schedule(schedule).groupings(network, generations).items()
    }


def test_named_hierarchies_apply_to_named_variables():
    tracking = abductor.load("tracking")
    regions = states_by_stage("arsga-tracking", tracking, "Region7")
    assert regions[0] == ("far west", "near west", "near east", "far east")
    assert (regions[10], len(regions[20])) == (tuple("abcdefgh"), 16)
    headings = states_by_stage("arsga-tracking", tracking, "Heading2")
    assert (headings[0], headings[10]) == (("moving", "still"), ("west", "still", "east"))


def test_state_names_stay_text_and_a_schedule_can_abstract_again(written):
    path = written(
        "hierarchies:\n  on:\n    - {no: [no, 01], 1: [1.0, null]}\n    - {off: [no, TRUE]}\n"
        "stages:\n- {generation: 2, variables: {on: 1}}\n- {generation: 4, level: Ground}\n"
        "- {generation: 6, level: coarsest}\n- {generation: 8, variables: {on: 0}}\n"
    )
    expected = {2: ("yes", "no", "TRUE", "1"), 4: STATES, 6: ("yes", "off", "1"), 8: STATES}
    assert states_by_stage(path, ODD, "on") == expected
    assert_right(abductor.kmpe(ODD, method="arsga", schedule=path, population=2), joint(ODD))


def test_a_shorter_run_shrinks_the_stages():
    tracking = abductor.load("tracking")
    for generations, starts in (500, [0, 10, 20]), (21, [0, 10, 20]), (10, [0, 1, 2]), (0, [0]):
        stages = states_by_stage("arsga-default", tracking, "Region1", generations)
        assert list(stages) == starts
        assert len(stages[starts[-1]]) == 16


@pytest.mark.parametrize("schedule", ["arsga-default", "late"])
@pytest.mark.parametrize("budget", [300, 600, 900])
def test_any_budget_of_evaluations_improves_on_the_start(written, schedule, budget):
    if schedule == "late":
        stages = "[{generation: 0, level: 2}, {generation: 50, level: 0}]"
        schedule = written(f"generations: 50\nstages: {stages}")
    tracking, seen = abductor.load("tracking"), {"Reading1": "r03", "Reading6": "r11"}
    options = {"schedules": [schedule], "k": 1, "runs": 3, "max_evaluations": budget, "jobs": 1}
    (runs,) = abductor.compare(tracking, seen, **options).runs.values()
    assert (runs["evaluations"][:, -1] == budget).all()
    assert runs.mean("best")[-1] > runs.mean("best")[0]


@pytest.mark.parametrize("clock", ["perf_counter", "thread_time"])
@pytest.mark.parametrize("generations", [4, 15])
def test_any_time_limit_improves_on_the_start(monkeypatch, clock, generations):
    """The clock stands still, but for a second in each generation."""
    tracking, seen = abductor.load("tracking"), {"Reading1": "r03", "Reading6": "r11"}
    options = {"method": "arsga", "k": 50}
    start = abductor.kmpe(tracking, seen, **options, generations=0)
    now, ticks, breed = [0], itertools.count(1), arsga._next_generation

    def slowly(*arguments):
        now[0] = next(ticks)
        return breed(*arguments)

    monkeypatch.setattr(arsga, "_next_generation", slowly)
    monkeypatch.setattr(time, clock, lambda: now[0])
    if clock == "perf_counter":
        result = abductor.kmpe(tracking, seen, **options, time_limit=generations)
        assert result.stopped_by == "time"
        assert result.log_joints[0] > start.log_joints[0]
    else:
        limits = {"runs": 1, "time_limit": generations, "jobs": 1}
        runs = abductor.compare(tracking, seen, methods="arsga", **limits).runs["arsga"]
        assert runs["best"][0, -1] > start.log_joints[0]


def test_options_win_over_the_file(written):
    path = written("# Größe\npopulation: 500\ngenerations: 0\n" + GROUND, "cp1252")

    def evaluations(*more):
        arguments = ["kmpe", "hepar2", "--method", "arsga", "--format", "json"]
        arguments += ["--encoding", "cp1252", "--schedule", str(path), *more]
        return json.loads(CliRunner().invoke(main, arguments).stdout)["evaluations"]

    assert evaluations("--population", "20") < 60 < 500 <= evaluations() < 1100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": a schedule must be a mapping"),
        ("population: 10", ": the schedule needs `stages`"),
        (GROUND + "populaton: 10", "line 2: a schedule has no key 'populaton'; did you mean pop"),
        (GROUND + "population: many", "line 2: population must be a whole number"),
        (GROUND + "crossover_rate: 60", "line 2: crossover_rate must be a number from 0 to 1"),
        (GROUND + GROUND, "line 2: 'stages' is given twice"),
        ("stages: !!python/object/apply:list [[]]", "line 1: the YAML tag"),
        ("stages: 3", "line 1: stages needs a list"),
        ("stages:\n- {generation: 0, levl: 1}", "line 2: a stage has no key 'levl'"),
        ("stages:\n- {generation: 0}", "line 2: a stage needs `generation`, and"),
        ("stages:\n- {generation: 0, level: -1}", "line 2: a level other than ground"),
        ("stages:\n- {generation: 0, variables: {of: 0}}", "line 2: odd has no variable 'of'"),
        (
            "stages:\n- {generation: 5, level: 1}\n- {generation: 5, level: 0}",
            "line 3: generation 5",
        ),
        (
            "stages:\n- {generation: 0, level: 1}",
            "line 2: the schedule never reaches the ground: on",
        ),
        (
            "generations: 5\nstages:\n- {generation: 9, level: 0}",
            "line 3: the schedule never reaches",
        ),
        (GROUND + "hierarchies:\n  of: [{a: [yes]}]", "line 3: odd has no variable 'of'"),
        (GROUND + "hierarchies:\n  on: {a: [yes]}", "line 3: on needs a list of levels"),
        (GROUND + "hierarchies:\n  on:\n  - a: []", "line 4: a needs a list of states"),
        (GROUND + "hierarchies:\n  on:\n  - a: [1]", "line 4: on has no state or group '1'"),
        (
            GROUND + "hierarchies:\n  on:\n  - a: [yes, no]\n    b: [no, 01]",
            "line 5: .* overlap: 'no'",
        ),
        (
            GROUND + "hierarchies:\n  on:\n  - a: [yes, no]\n  - b: [no, 01]",
            "line 5: .* needs 'yes' too",
        ),
        (GROUND + "hierarchies:\n  on:\n  - yes: [no, 01]", "line 4: on has another 'yes'"),
        (GROUND + "hierarchies:\n  on: [{a: [no]}]\n  o*: [{a: [no]}]", "line 4: on has two"),
    ],
)
def test_a_fault_is_refused_with_its_place(written, text, message):
    with pytest.raises(abductor.InputError, match=f"plan.yaml(, )?{message}"):
        abductor.kmpe(ODD, method="arsga", schedule=written(text))


def test_a_missing_file_is_never_the_shipped_one():
    with pytest.raises(abductor.InputError, match="cannot be read"):
        read_schedule("arsga-default.yaml")
    with pytest.raises(abductor.InputError, match=r"nor one that ships \(arsga-default"):
        read_schedule("default")
