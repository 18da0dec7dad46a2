"""Forms of each format beyond those in cases/, made by editing one of those."""

import gzip

import numpy as np
import pytest

from abductor.formats.networks.loading import read_network
from abductor.model.errors import InputError
from tests.formats.contents import contents

FLOW_DATA = "data =\n    (( 0.13 0.47 0.40 )\n    ( 0.79 0.15 0.06 ));"
LOAD_STATES = 'states = ("low" "mid" "high");'


@pytest.mark.parametrize(
    "edit",
    [
        ("plain.bif", "\n", "\r"),
        ("plain.bif", "\n", " "),
        ("plain.bif", " ", "\n"),
        ("plain.bif", " ", "\N{NO-BREAK SPACE}"),
        ("plain.bif", ";\n}", "\n};"),
        ("plain.bif", "variable Load", "Variable of a pump.\nnetwork of pumps\nvariable Load"),
        ("plain.bif", "probability ( Flow", "Probability (as we see it)\nprobability ( Flow"),
        ("plain.bif", "variable", "VARIABLE", "table", "Table"),
        ("plain.bif", "plant {\n}", "plant {", "0.06;\n}", "0.06;\n}\n}"),
        ("plain.bif", "plant {", 'plant {\n property source = "x"\n property size = (2, 1);'),
        ("plain.bif", "Load {", 'Load { property "two;\nlines }"; property at = http://a.b/c;'),
        ("plain.bif", "Load {", 'Load { property pipe = 5";\n property note = a {b}\n and c;'),
        ("plain.bif", "(open)", '/* (open) 1, 0, 0; " */ (open)'),
        ("plain.bif", "| Load, Pump", "| LOAD, pump"),
        ("plain.bif", "0.06;", "0.06; (shut) 0.79, 0.15, 0.06;"),
        ("plain.xmlbif", "<BIF ", '<b:BIF xmlns:b="b" ', "</BIF", "</b:BIF"),
        ("plain.xmlbif", "<?xml", "\n\n<?xml", "0.62 0.38", "0.62, <!-- worn --><![CDATA[0.38]]>"),
        ("plain.xmlbif", "DEFINITION", "PROBABILITY"),
        (
            "version_0_2.xml",
            "<TABLE>0.13 0.79 0.47 0.15 0.40 0.06</TABLE>",
            "<DEFAULT><TABLE>0.13 0.47 0.40</TABLE></DEFAULT>"
            "<ENTRY><VALUE>shut</VALUE><TABLE>0.79 0.15 0.06</TABLE></ENTRY>",
        ),
        ("label_text.net", "node ", "discrete node "),
        ("label_text.net", "metered", r"\"metered\"; 5% {off}"),
        ("label_text.net", LOAD_STATES, "states = (low mid high );"),
        ("label_text.net", "net\n{\n  node_size = (90 45);\n}", "class plant { inputs = ();",
         "0.06 ));\n}", "0.06 ));\n}\n}"),
        ("label_text.net", FLOW_DATA, f"model_data = (if (Valve == 1, 2, 3)); {FLOW_DATA}"),
        ("plain.xdsl", "</nodes>", '</nodes><dynamic numslices="10" />'),
    ],
)  # fmt: skip
def test_another_form_is_the_same_network(cases, edited, edit):
    assert contents(edited(*edit)) == contents(read_network(cases / "plain.bif"))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("plain.bif", "[ 3 ] { low", "[ 4 ] { low"), "line 7: Load declares 4 states but lists 3"),
        (("plain.bif", "mid, high }", "mid, mid }"), "Load has two states called 'mid'"),
        (("plain.bif", "discrete [ 2 ] { open, shut }", "continuous"), "Valve is a continuous"),
        (("plain.bif", "(open)", "(ajar)"), "line 31: .*'ajar', which is no state of Valve"),
        (("plain.bif", "(open)", "(open, low)"), "Flow has 1 parents"),
        (("plain.bif", "0.47, 0.40", "0.87"), "Flow has a row of 2 numbers for its 3 states"),
        (("plain.bif", "0.47", "O.47"), "Flow holds 'O.47', which is not a number"),
        (("plain.bif", "0.47", "inf"), "Flow holds inf"),
        (("plain.bif", "0.47", "0.44"), "Flow sums to 0.97 for Valve=open"),
        (("plain.bif", "(open)", "table"), "Flow has a `table` beside other rows"),
        (("plain.bif", "Flow | Valve", "Load | Valve"), "Load is given twice"),
        (("plain.bif", "Flow | Valve", "Flow | Flow"), "Flow among its parents"),
        (("plain.bif", "Load, Pump", "Load, Load"), "lists the parent Load twice"),
        (("plain.bif", "probability ( Flow", "/* probability ( Flow"), "line 30: .*never closed"),
        (("plain.bif", "probability ( Pump ) {\n  table 0.62, 0.38;\n}", ""), "Pump is missing"),
        (("plain.bif", "network", "<BIF>"), "not valid XML"),
        (("plain.xmlbif", "0.62 0.38", "0,62 0,38"), "Pump has 4 numbers but needs 2"),
        (("plain.xmlbif", "0.62", "&lt;b>"), "Pump holds '<b>'"),
        (("plain.xmlbif", "</NETWORK>", "</NETWORK><NETWORK/>"), "one <network> element but has 2"),
        (("plain.xmlbif", "</GIVEN>", ""), "not valid XML inside <given>"),
        (("label_text.net", FLOW_DATA, "model_data = (Valve);"), "Flow is given only as an expr"),
        (("label_text.net", "data =", "date ="), "Pump has `date` but no `data`"),
        (("label_text.net", FLOW_DATA, f"experience = (1 1) {FLOW_DATA}"), "in the table of Flow"),
        (("label_text.net", FLOW_DATA, FLOW_DATA * 2), "`data` is given twice"),
        (("label_text.net", "node Flow", "decision Flow"), "Flow is a decision node"),
        (("label_text.net", "node Flow", "discrete function Flow"), "Flow is a function node"),
        (("label_text.net", "node Flow", "instance Flow : Pipe ()"), "Flow is an instance node"),
        (("label_text.net", "0.62 0.38", "62 38"), "Pump sums to 100"),
        (("noisy_max.xdsl", "noisymax", "noisyadder"), "Flow is a noisy-adder node"),
        (("noisy_max.xdsl", "2 1 0 0 1", "2 1 1 0 1"), "each parent state once"),
        (("noisy_max.xdsl", "0.02 0.05 0.93", ""), "15 parameters but needs 18"),
        (("noisy_max.xdsl", "0.02 0.05", "0.5 0.05"), "parameters that do not sum to 1"),
        (("deterministic_inner.xdsl", "shut shut shut", "shut shut ajar"), "results in 'ajar'"),
        (("plain.uai", "BAYES", "BAYS"), "BAYES or MARKOV"),
        (("plain.uai", "2 2 3", "2 2 4"), "line 8: .* from 0 to 3, not '4'"),
        (("plain.uai", "2 2 3", "2 3 3"), "names a variable twice"),
        (("plain.uai", "\n12\n", "\n11\n"), "table 2 has 11 entries"),
        (("plain.uai", "0.47", "-0.47"), "line 26: .*negative"),
        (("plain.uai", "0.06", "0.06 0.1"), "'0.1' comes after the last table"),
    ],
)
def test_a_fault_is_named(edited, edit, cause):
    with pytest.raises(InputError, match=cause):
        edited(*edit)


@pytest.mark.parametrize(
    "states",
    [
        ("(1,5]", "(5,9]", "[9,12)"),
        ("(1_5]", "(5_9)", "[9_12)"),
        ("very low", "mid (or so)", "property tax"),
        ("1,000", "2,000", "default"),
    ],
)
def test_unquoted_bif_states_may_hold_brackets_commas_and_spaces(cases, edited, states):
    low, mid, high = states
    network = edited("plain.bif", "low, ", f"{low}, ", "mid", mid, "high", high)
    assert network.variables[1].states == states
    assert np.array_equal(
        network.factors[2].table, read_network(cases / "plain.bif").factors[2].table
    )


def test_a_potential_without_data_is_uniform(edited):
    assert edited("label_text.net", FLOW_DATA, "").factors[3].table == pytest.approx(1 / 3)


def test_counts_saved_by_hugin_are_rescaled(edited):
    network = edited("label_text.net", "node_size", "HR_Size", "0.62 0.38", "30 10")
    assert network.factors[0].table.tolist() == [0.75, 0.25]
    assert "Pump" in network.notices[0]


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ("subtype = number; state_values = (1 2.5 4);", ("1", "2.5", "4")),
        ("subtype = interval; state_values = (0 1 5 9);", ("0 - 1", "1 - 5", "5 - 9")),
        ("", ("0", "1", "2")),
    ],
)
def test_unlabelled_hugin_states_are_named_by_value(edited, attributes, states):
    network = edited("label_text.net", LOAD_STATES, f'states = ("" "" ""); {attributes}')
    assert network.variables[1].states == states


@pytest.mark.parametrize(
    ("comment", "rows"), [("B=0 A=0", [[1, 2], [3, 4]]), ("A=0 B=0", [[1, 3], [2, 4]])]
)
def test_the_comments_of_agrum_tell_the_order_of_its_net_rows(saved, comment, rows):
    nodes = "".join(f"node {name} {{ states = (0 1 ); }}\n" for name in "ABC")
    text = (
        f'net {{ software = "aGrUM 0.17.2"; }}\n{nodes}potential (A) {{}}\npotential (B) {{}}\n'
        f"potential ( C | A B ) {{\n data = (((.1 .9) % {comment}\n(.2 .8))((.3 .7)(.4 .6)));\n}}"
    )
    table = read_network(saved("a.net", text)).factors[2].table
    assert table[..., 0] * 10 == pytest.approx(np.array(rows))


def test_agrum_xdsl_is_read_when_no_table_has_two_parents(edited):
    old = "0.93 0.07 0.71 0.29 0.45 0.55 0.58 0.42 0.36 0.64 0.12 0.88"
    network = edited("bad_agrum_order.xdsl", "Load Pump", "Pump", old, "0.9 0.1 0.2 0.8")
    assert network.factors[2].table.tolist() == [[0.9, 0.1], [0.2, 0.8]]


@pytest.mark.parametrize(
    ("kind", "prior", "read", "is_bayesian", "notices"),
    [
        ("BAYES", "0.5 0.49", [0.5 / 0.99, 0.49 / 0.99], True, 0),
        ("BAYES", "0.5 0.1", [0.5, 0.1], False, 1),
        ("MARKOV", "0.5 0.49", [0.5, 0.49], False, 0),
    ],
)
def test_only_a_rounded_bayes_file_is_rescaled(edited, kind, prior, read, is_bayesian, notices):
    network = edited("plain.uai", "BAYES", f"{kind} # a comment", "0.62 0.38", prior)
    assert network.factors[0].table.tolist() == read
    assert (network.is_bayesian, len(network.notices)) == (is_bayesian, notices)


@pytest.mark.parametrize("kind", ["BAYES", "MARKOV"])
def test_conditional_tables_in_a_cycle_are_not_bayesian(saved, kind):
    text = f"{kind} 2 2 2 2  2 0 1  2 1 0  4 1 0 0 1  4 1 0 0 1"
    assert not read_network(saved("a.uai", text)).is_bayesian


def test_a_markov_file_may_have_a_constant_and_a_variable_in_no_table(saved):
    path = saved("a.uai", "MARKOV 2 2 3 2  0  1 0  1 2.5  2 3 4")
    for network in (read_network(path), read_network(path)):
        assert network.cards == (2, 3)
        assert [(f.scope, f.table.tolist()) for f in network.factors] == [((), 2.5), ((0,), [3, 4])]


def test_a_query_appended_to_a_uai_model_gets_a_notice(edited):
    assert "after the last table" in edited("plain.uai", "0.06", "0.06\n0\n2 0 1").notices[0]


def test_the_extension_counts_in_any_case_and_under_gz(cases, saved):
    network = read_network(
        saved("My.plant.NET.Gz", gzip.compress((cases / "plain.net").read_bytes()))
    )
    assert (network.name, network.cards) == ("My.plant", (2, 3, 2, 3))


def test_the_option_gives_the_format_where_the_extension_does_not(cases, saved):
    path = saved("plant.txt", (cases / "plain.xdsl").read_bytes())
    assert read_network(path, format="xdsl").cards == (2, 3, 2, 3)
    with pytest.raises(InputError, match="--network-format"):
        read_network(path)
    with pytest.raises(InputError, match="choose from bif"):
        read_network(path, format="dsc")


def test_xml_follows_its_own_declaration_of_encoding(cases, saved):
    declared = read_network(cases / "latin1.xmlbif", encoding="cp1251")
    wide = saved("a.xml", (cases / "latin1.xmlbif").read_text("latin-1").encode("utf-16"))
    assert declared.variables[3].name == read_network(wide).variables[3].name == "Débit"


def test_only_a_bare_name_that_is_no_file_is_a_shipped_network(cases, saved, monkeypatch):
    monkeypatch.chdir(saved("asia", (cases / "plain.bif").read_bytes()).parent)
    assert len(read_network("alarm").variables) == 37
    assert len(read_network("asia", format="bif").variables) == 4
    for missing in ("alarm.bif", "./alarm"):
        with pytest.raises(InputError, match="No such file"):
            read_network(missing)
    with pytest.raises(InputError, match=r"alarn: .*alarm, asia"):
        read_network("alarn")


@pytest.mark.parametrize("name", ["a.xml", "a.xdsl", "a.bif"])
@pytest.mark.parametrize(("root", "called"), [("opsa-mef", "Open-PSA"), ("graphml", "<graphml>")])
def test_foreign_xml_is_called_by_its_format_or_its_root(saved, name, root, called):
    with pytest.raises(InputError, match=called):
        read_network(saved(name, f'<?xml version="1.0"?>\n<{root}><node/></{root}>'))
