"""Captions, intervals, and GeNIe's marks for diagnosis."""

import json
import math
from pathlib import Path

import pytest
from click.testing import CliRunner

from abductor.cli import main
from abductor.formats.networks.loading import read_network
from abductor.model.errors import InputError
from abductor.model.variable import Variable

DIAGNOSTIC = Path(__file__).parent / "quirks/diagnostic.xdsl"
LOAD_STATES = 'states = ("low" "mid" "high");'


def test_genie_marks_targets_faults_and_costs():
    assert read_network(DIAGNOSTIC).variables == (
        Variable("F", ("bad", "ok"), "Pump fault", faults=(0,), is_target=True),
        Variable("T", ("pos", "neg"), cost=50, is_observation=True, default_state=0),
    )


def test_genie_marks_observations_and_their_defaults():
    for _ in ("parsed", "cached"):
        variables = read_network(DIAGNOSTIC.with_name("default-state.xdsl")).variables
        assert [v.is_observation for v in variables] == [False, False, True, True]
        assert [v.default_state for v in variables] == [None, None, None, 1]


@pytest.mark.parametrize(
    ("written", "cost"),
    [
        ("<cost>2.5</cost>", 2.5),
        ("<cost>-1</cost>", 0),
        ("<parents>F</parents><cost>3 3</cost>", 3),
        ("<parents>F</parents><cost>3 9</cost>", None),
    ],
)
def test_a_cost_is_read_unless_it_varies(saved, written, cost):
    network = read_network(saved("a.xdsl", DIAGNOSTIC.read_text().replace(">50<", f">{written}<")))
    assert (network.variables[1].cost, bool(network.notices)) == (cost, cost is None)


def test_genie_intervals_leave_their_inner_borders_open(saved):
    text = DIAGNOSTIC.read_text().replace('id="pos"', 'label="Too low"')
    text = text.replace('<state id="neg"/>', '<state id="neg"/><intervals>0 5 inf</intervals>')
    test = read_network(saved("a.xdsl", text)).variables[1]
    assert (test.states, test.state_captions) == (("0 - 5", "neg"), ("Too low", ""))
    assert test.intervals == ((0, 5, True, None), (5, math.inf, None, True))


@pytest.mark.parametrize(
    ("subtype", "values", "states"),
    [
        ("interval", "0 1 5 9", {0: 0, 1: 1, 4.9: 1, 5: 2, 9: 2}),
        ("interval", "-infinity 0 0 9", {-1e9: 0, 0: 1, 1e-9: 2}),
        ("number", "1 2.5 4", {1: 0, 2.5: 1, 4: 2}),
    ],
)
def test_a_measurement_finds_its_hugin_state(edited, subtype, values, states):
    attributes = f"{LOAD_STATES} subtype = {subtype}; state_values = ({values});"
    load = edited("plain.net", LOAD_STATES, attributes).variables[1]
    assert {value: load.state_of(value) for value in states} == states
    with pytest.raises(InputError, match="no interval"):
        load.state_of(9.5)


@pytest.mark.parametrize(
    ("label", "caption"), [(b"Load  now", "Load now"), (b"Load", ""), (b"L\xe5st", "")]
)
def test_a_hugin_label_is_a_caption_if_it_says_more(cases, saved, label, caption):
    states = LOAD_STATES.encode()
    data = (cases / "plain.net").read_bytes().replace(states, b'label = "%s"; %s' % (label, states))
    assert read_network(saved("a.net", data)).variables[1].caption == caption


def test_inspect_shows_and_filters_by_what_the_file_says():
    def inspect(*options):
        return CliRunner().invoke(main, ["inspect", "engine", *options], env={"COLUMNS": "200"})

    table = inspect().stdout
    assert "Drive belt: slipping (fault), ok" in table
    assert "Cylinder compression: low, normal (cost 60) | HeadGasket, PistonRings" in table
    (found,) = json.loads(inspect("-f", "at rest", "--format", "json").stdout)["variables"]
    assert found.items() >= {"name": "RestVoltage", "noisy": True, "cost": 5}.items()


def test_genies_serial_labels_are_no_captions(saved):
    text = DIAGNOSTIC.with_name("state-labels.xdsl").read_text().replace('"F5"', '"F5 fuse"')
    captions = [v.state_captions for v in read_network(saved("a.xdsl", text)).variables]
    assert captions == [(), ("F5 fuse", ""), ()]
