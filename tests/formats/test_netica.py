import math
from pathlib import Path

import pandas as pd
import pytest

import abductor
from abductor.formats.cases.tables import open_cases
from abductor.formats.networks.loading import read_network
from abductor.model.errors import InputError
from tests.formats.contents import contents
from tests.formats.reading import cases_in

QUIRKS = Path(__file__).parent / "quirks"
LOAD = "discrete = TRUE;\n\tstates = (low, mid, high);"
FLOW = "probs = (0.13, 0.47, 0.40, 0.79, 0.15, 0.06);"
LEVELS = "discrete = FALSE; levels = (0, 2.5, 10, INFINITY);"


@pytest.mark.parametrize(
    "changes",
    [
        (),
        ("\n", "\r\n"),
        ("\tkind = NATURE;\n", "", "\t};", "}"),
        ("node Flow {", "/* node Old { */ node Flow {"),
        (
            *(LOAD, "", "node Load", "node Load (Graded, Wet)"),
            *("node Pump", f"define node Three {{ {LOAD} }}; node Pump"),
            *("node Load", "define node Graded (Three) { parents = (); }; node Load"),
            *("bnet", "define node Wet { kind = NATURE; }; bnet"),
        ),
        ("states = (low, mid, high)", 'statetitles = ("low", "mid ", "hi\\\n\t\tgh")'),
    ],
)
def test_another_form_is_the_same_network(cases, edited, changes):
    assert contents(edited("plain.dne", *changes)) == contents(read_network(cases / "plain.bif"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ((FLOW, ""), "line 55: the table of Flow is missing"),
        ((FLOW, 'equation = "Flow (Valve) = Valve";'), "Flow is missing; convert its equation"),
        (("0.47", "*"), "Flow is incomplete"),
        (("0.47", "@undef"), "Flow is incomplete"),
        (("0.47, ", ""), "Flow has 5 numbers but needs 6"),
        ((FLOW, "functable = (weak);"), "Flow has 1 results but needs 2"),
        ((FLOW, "functable = (weak, #3);"), "results in '#3'"),
        ((FLOW, FLOW * 2), "`probs` is given twice"),
        (("Pump {\n\tkind = NATURE", "Pump {\n\tkind = DECISION"), "Pump is a decision node"),
        ((LOAD, "discrete = FALSE;"), "Load is a continuous node"),
        ((LOAD, f"{LOAD} levels = (1, 2);"), "Load has 3 states but levels for 2"),
        ((LOAD, "discrete = FALSE; levels = (0, 2, 1, 3);"), "out of order"),
        ((LOAD, f"{LOAD} delays = ((1));"), "dynamic"),
        (("Pump {\n\tkind = NATURE", "Pump {\n\tkind = CONSTANT"), "has the constant parent Pump"),
        (("Pump {\n\tkind = NATURE", "Pump {\n\tkind = DISCONNECTED"), "disconnected parent Pump"),
        (("node Load", "node Load (Three)"), "inherits from Three, which is not defined"),
        (("node Flow", "node Flux (Pump, Load) {}; node Flow"), "Flux inherits two values"),
        (("Valve);\n};", "Valve);\n}; bnet more {};"), "several networks"),
        (("Valve);\n};", "Valve);"), "cut short"),
    ],
)
def test_a_fault_is_named(edited, changes, cause):
    with pytest.raises(InputError, match=cause):
        edited("plain.dne", *changes)


@pytest.mark.parametrize(
    ("states", "results"),
    [
        ("states = (weak, steady, strong);", "strong, weak"),
        ("numstates = 3;", "#2, #0"),
        ("levels = (4, 5, 6);", "6, 4.0"),
        ('statetitles = ("6", "5", "4"); levels = (4, 5, 6);', "6, 4"),
        ('statetitles = ("a", "b", "c d");', '"c d", "a"'),
        ("states = (weak, steady, strong);", "2, 0"),
    ],
)
def test_a_function_gives_its_states_by_name_position_or_value(edited, states, results):
    changes = "states = (weak, steady, strong);", states, FLOW, f"functable = ({results});"
    assert edited("plain.dne", *changes).factors[3].table.tolist() == [[0, 0, 1], [1, 0, 0]]


def test_a_discretised_node_is_named_by_its_levels(edited):
    load = edited("plain.dne", LOAD, f'{LEVELS} title = "Load in\\nkW";').variables[1]
    assert load.states == ("0 to 2.5", "2.5 to 10", "10 to INFINITY")
    assert load.caption == "Load in kW"
    assert load.intervals[2][:2] == (10, math.inf)
    assert [load.state_of(value) for value in (0, 2.5, 9.9, 1e9)] == [0, 1, 1, 2]


def test_an_impossible_row_loads_where_it_cannot_occur(cases, saved):
    text = (cases / "plain.dne").read_text().replace("0.58, 0.42", "@imposs, @imposs")
    with pytest.raises(InputError, match="Valve has a row of zeros for Load=low, Pump=worn"):
        abductor.load(saved("a.dne", text))
    network = abductor.load(saved("a.dne", text.replace("0.09, 0.24", "0, 0.33")))
    assert network.factors[2].table[0, 1].tolist() == [0, 0]


def test_utilities_and_findings_get_notices(edited):
    more = "node Gain { kind = UTILITY; parents = (Flow); functable = (1, 2, 3); }; node TITLE1"
    network = edited("plain.dne", "node TITLE1", more, LOAD, f"{LOAD} evidence = mid;")
    utilities, findings = network.notices
    assert ("left out: Gain" in utilities, "finding for Load" in findings) == (True, True)


def test_a_value_goes_by_the_levels_and_not_by_the_titles():
    table = read_network(QUIRKS / "functable-titles.dne").factors[1].table
    assert table.tolist() == [[0, 1, 0], [0, 0, 1]]


def test_bytes_in_hex_are_western_text_or_utf_16(edited):
    (variable,) = read_network(QUIRKS / "hex-escapes.dne").variables
    assert (variable.caption, variable.states) == ("Température", ("normale", "élevée", "≥ 40"))
    for title, caption in (r"5 \80 \\E9", r"5 € \E9"), ("\\FF\\FE\\n\\01\\\n\t\\\\\\01", "ĊŜ"):
        assert (
            edited("plain.dne", LOAD, f'{LOAD} title = "{title}";').variables[1].caption == caption
        )


def test_a_disconnected_parent_is_named():
    with pytest.raises(InputError, match="line 4: A has the disconnected parent P"):
        read_network(QUIRKS / "disconnected.dne")


def test_a_case_file_is_answered(tmp_path):
    cases, out = QUIRKS.parent / "tables/case-layout.cas", tmp_path / "out.csv"
    abductor.run_batch(QUIRKS / "bearing.dne", cases, out, "Wear", 1, id="IDnum")
    found = pd.read_csv(out).round(4)[["id", "Wear", "probability"]]
    assert found.to_numpy().tolist() == [[1, "Worn", 0.9545], [2, "Sound", 0.9655]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.txt",
            "// ~->[CASE-1]->~\n\nIDnum  Heat \t Disease\n 1 7 yes // seen\n// 9\n2 * no|yes\n",
        ),
        ("a.CAS", "/* Heat\nDisease */\nIDnum\tHeat\tDisease\n1\t7\t#1\n2\t\t{no, yes}\n"),
        ("a.cas", "IDnum,Heat,Disease\n1,#2,1 /* a, b */\n2,,{#0,#1}\n"),
    ],
)
def test_a_case_file_in_each_of_its_layouts(saved, name, text):
    found = [(case.id, case.findings) for case in cases_in(saved(name, text), "IDnum")]
    assert found == [("1", ["Heat=(5.0, 2000.0]", "Disease=yes"]), ("2", ["Disease=no|yes"])]


def test_a_bare_number_in_a_case_file_is_a_position_and_not_a_no(saved):
    with open_cases(saved("a.cas", "xray smoke\n0 ~{0}\n"), abductor.load("asia")) as file:
        findings = file.reader.read(next(file.rows())).findings
    assert [finding.text for finding in findings] == ["xray=yes", "smoke!=yes"]
