"""The files of quirks/, as real tools write them: each gives the right answer or a refusal."""

import math
import warnings
from pathlib import Path

import pytest

import abductor
from abductor.formats.networks.loading import read_network
from abductor.model.errors import InputError
from tests.formats.contents import contents

QUIRKS = Path(__file__).parent / "quirks"
VALVE = "0.93 0.07 0.58 0.42 0.71 0.29 0.36 0.64 0.45 0.55 0.12 0.88"


@pytest.mark.parametrize(
    ("name", "evidence", "explain", "state", "probability", "notice"),
    [
        ("tiny-negative.net", {"Reading": "low"}, "Soil", "good", 0.9130, None),
        ("net-counts.net", {"Light": "on"}, "Pump", "worn", 0.7742, "Pump, Light hold counts"),
        ("xml-named-bif.bif", {}, "Tide", "out", 0.6, None),
        ("latin-comment.net", {"Light": "on"}, "Pump", "worn", 0.7742, None),
        ("text-between.bif", {}, "A", "a0", 0.9, None),
        ("backslash.net", {}, "A", "a0", 0.9, None),
        ("no-strengths.xdsl", {"B": "yes"}, "A", "yes", 0.246 / 0.316, None),
        ("boolean-blank.net", {}, "A", "false", 0.9, None),
        ("leaf-utility.xdsl", {}, "A", "no", 0.7, "change no probability and were left out: U"),
        ("observed.bif", {}, "A", "a0", 0.9, "own finding for A is not used"),
        ("numbered-interval.net", {"B": -3.5}, "A", "1", 0.18 / 0.43, None),
        (
            "diagnostic.xdsl",
            {"T": "pos"},
            "Pump fault",
            "bad",
            0.099 / 0.108,
            "default observation",
        ),
        ("pond.dne", {}, "Algae", "few", 0.75, None),
    ],
)
def test_the_answer_is_right(name, evidence, explain, state, probability, notice):
    with warnings.catch_warnings(record=True, action="always") as caught:
        best = abductor.kmpe(QUIRKS / name, evidence, [explain]).explanations[0]
    assert list(best.assignment.values()) == [state]
    assert best.probability == pytest.approx(probability, abs=5e-5)
    assert [notice in str(warning.message) for warning in caught] == [True] * bool(notice)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("transposed.uai", "transposed.*Export BIF"),
        ("xml-parent-order.xml", "Drop is ambiguous.*states no version.*Export"),
        ("zero-row.net", "B has a row of zeros for A=a0.*--zero-rows"),
        ("xmlbif-version.xml", "XMLBIF version 0.6, which is not read; export"),
        ("net-spaces.net", "line 5: NET names cannot hold spaces.*export BIF"),
    ],
)
def test_the_refusal_says_what_to_do(name, cause):
    with pytest.raises(InputError, match=cause):
        abductor.load(QUIRKS / name)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.neta", b"\0\1", "Netica's binary format.*as .dne"),
        ("a.RData", b"\0\1", "R's data format.*write.bif"),
        ("a.xml", b"<ProbModelXML/>", "ProbModelXML, which is not read; export"),
        ("a.xdsl", b"\n", "the file is empty"),
        ("a.bif", b"Just some words.\n", "line 1: expected a BIF block"),
    ],
)
def test_a_format_that_is_not_read_is_called_by_its_name(saved, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_network(saved(name, content))


@pytest.mark.parametrize("extension", ["xml", "bif"])
def test_xml_is_known_by_its_root(cases, saved, extension):
    path = saved(f"a.{extension}", (cases / "plain.xdsl").read_bytes())
    assert contents(read_network(path)) == contents(read_network(cases / "plain.xdsl"))


@pytest.mark.parametrize("name", ["plain.xmlbif", "plain.bif", "plain.net", "plain.dne"])
def test_bytes_of_another_encoding_matter_only_in_a_name(cases, saved, name):
    data = (cases / name).read_bytes()
    comment = {"net": b"% \xe5", "xmlbif": b"<!-- \xe5 -->"}.get(name.partition(".")[2], b"// \xe5")
    assert read_network(saved(name, data + comment)).cards == (2, 3, 2, 3)
    path = saved(name, data.replace(b"steady", b"st\xe9ady"))
    with pytest.raises(InputError, match="--encoding"):
        read_network(path)
    assert read_network(path, encoding="latin-1").variables[3].states[1] == "stéady"


def test_a_finding_in_xmlbif_gets_a_notice(edited):
    network = edited(
        "plain.xmlbif", "<NAME>Load</NAME>", "<NAME>Load</NAME><PROPERTY>observed low</PROPERTY>"
    )
    assert "finding for Load" in network.notices[0]


def test_early_agrum_xmlbif_is_refused(edited):
    with pytest.raises(InputError, match=r"Valve is ambiguous.*aGrUM.*BIF"):
        edited("free_property.bifxml", "<NETWORK>", "<NETWORK><!-- Variables -->")


@pytest.mark.parametrize(
    ("table", "rows"), [(".9 .2 .1 .8", [[0.9, 0.1], [0.2, 0.8]]), (".8 .2 .205 .795", None)]
)
def test_xmlbif_without_a_version_is_read_where_the_sums_tell_the_order(saved, table, rows):
    text = (QUIRKS / "xml-parent-order.xml").read_text().replace("<GIVEN>Frost</GIVEN>", "")
    path = saved("a.xml", text.replace("0.95 0.2 0.9 0.01 0.05 0.8 0.1 0.99", table))
    if rows:
        assert read_network(path).factors[2].table.tolist() == rows
    else:
        with pytest.raises(InputError, match="states no version"):
            read_network(path)


def pair(table):
    return f"BAYES 2 2 2 2 1 0 2 0 1  2 .5 .5  4 {table}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pair(".8 .205 .2 .795"), "are transposed"),
        (pair("1 1 0 0"), "are transposed"),
        (pair(".9 .4 .2 .8"), "table of 1 has a row that sums to 1.3.*MARKOV"),
        (
            "BAYES\n3\n2 3 2\n3\n1 0 # A\n1 1 # B\n3 1 0 2 # C\n2 .5 .5 3 .2 .3 .5 12 " + VALVE,
            "ambiguous.*aGrUM.*Export BIF",
        ),
    ],
)
def test_uai_tables_in_a_doubtful_order_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_network(saved("a.uai", text))


@pytest.mark.parametrize(("table", "total"), [(".9 0 .2 0", 0.55), ("1 0 0 0", 0.5)])
def test_a_uai_file_with_absorbed_evidence_is_used_as_written(saved, table, total):
    with pytest.warns(abductor.NetworkWarning):
        result = abductor.kmpe(saved("a.uai", pair(table)))
    assert result.log_evidence == pytest.approx(math.log(total))
