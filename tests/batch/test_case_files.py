"""Tables of cases as people and spreadsheets save them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from abductor import InputError
from abductor.formats.cases.tables import open_cases
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable


def network_of(states):
    variables = tuple(Variable(name, tuple(own)) for name, own in states.items())
    tables = (np.full(len(own), 1 / len(own)) for own in states.values())
    return Network("net", variables, tuple(Factor((v,), t) for v, t in enumerate(tables)), True)


NETWORK = network_of(
    {"Größe": ["<5", "5,10", ">=10"], "Fever": ["TRUE", "FALSE"], "Region": ["NA", "EU", "None"]}
)
CLEAN = 'case,Größe,Fever\na,"5,10",TRUE\nb,,FALSE\n'
EXPECTED = [("a", ["Größe=5,10", "Fever=TRUE"]), ("b", ["Fever=FALSE"])]


@pytest.fixture
def read(tmp_path):
    def read(content, id_column="case", name="cases.csv", network=NETWORK, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_cases(path, network, id_column, **options) as file:
            cases = [file.reader.read(row) for row in file.rows()]
        assert file.count == len(cases)
        return [
            (name, *kept, str(found) if isinstance(found, InputError) else [f.text for f in found])
            for name, kept, found, _ in cases
        ]

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.swapcase().replace("A,", "a,").replace("B,", "b,"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
        "Fever\nExported,2024\n\n" + CLEAN,
        "sep=;\ncase;Größe;Fever\na;5,10;TRUE\nb;?;FALSE\n",
        "Cases, by ward, day, and fever;;\ncase;Größe;Fever\na;5,10;TRUE\nb;NA;FALSE\n",
        "case\tGröße\tFever\na\t5,10\tTRUE\nb\t*\tFALSE\n",
        'case , Größe , Fever\na, "5,10", TRUE \nb, , FALSE\n',
        '{"case": "a", "Größe": "5,10", "Fever": true}\n\n'
        '{"Größe": null, "fever": ["FALSE"], "case": "b", "Region": "?"}\n',
    ],
)
def test_every_ordinary_form_reads_the_same(read, text):
    assert read(text) == EXPECTED


def test_other_encodings_are_named_and_gzip_is_unpacked(read):
    assert read(gzip.compress(CLEAN.encode()), name="cases.csv.gz") == EXPECTED
    for encoding in "cp1252", "utf-16", "utf-16-le":
        assert read(CLEAN.encode(encoding), encoding=encoding) == EXPECTED
        with pytest.raises(InputError, match="--encoding"):
            read(CLEAN.encode(encoding))


def test_stray_bytes_do_no_harm_where_they_are_not_read(read):
    text = b"V\xe6rksted\ncase,note,Fever\nb,m\xe5lt,FALSE\n"
    assert read(text, ignore="note") == EXPECTED[1:]


@pytest.mark.parametrize(
    "text",
    [
        "Fever,Größe\nTRUE,\n,\n\n  \nFALSE,\n",
        "Fever\tGröße\nTRUE\t\n\t\n\nFALSE\t\n",
        'Fever\nTRUE\n""\n\nFALSE\n',
    ],
)
def test_rows_are_numbered_as_pandas_numbers_them(read, text, tmp_path):
    frame = pd.read_csv(io.StringIO(text), sep="\t" if "\t" in text else ",", dtype=str)
    expected = [(str(i + 1), [f"Fever={v}"] * pd.notna(v)) for i, v in frame.Fever.items()]
    assert read(text, None) == expected
    with open_cases(tmp_path / "cases.csv", NETWORK) as file:
        older = file.as_version_1()
        assert [older.reader.read(row).id for row in older.rows()] == ["1", "2"]
        assert (file.count, older.count) == (3, 2)


def test_empty_rows_at_the_end_are_no_cases(read):
    assert read("Fever,Größe\nTRUE,\n,\n,\n", None) == [("1", ["Fever=TRUE"])]


def test_a_state_wins_over_a_mark_for_not_observed(read):
    assert read("Region,Fever\nNA,NA\nNone,?\n?,*\n!=EU,TRUE|FALSE\n", None) == [
        ("1", ["Region=NA"]),
        ("2", ["Region=None"]),
        ("3", []),
        ("4", ["Region!=EU", "Fever=TRUE|FALSE"]),
    ]


def test_a_row_of_numbered_states_is_not_taken_for_the_header(read):
    numbered = network_of({"0": "01", "1": "01"})
    assert read("1,0\n0,1\n", None, network=numbered) == [("1", ["1=0", "0=1"])]
    with pytest.raises(InputError, match="no variable 'x1'"):
        read("x1,x0\n0,1\n1,1\n", None, network=numbered)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("Fever", "Fevre"), "line 1.*did you mean Fever.*--keep"),
        ("Title\n" + CLEAN.replace("Fever", "Fevre"), "line 2.*did you mean Fever"),
        ('{"case": 1, "Fevre": true}\n', "did you mean Fever"),
        (CLEAN.replace("case", "ticket"), "no column 'case'"),
        ('{"Fever": true}\n', "no column 'case'"),
        ("case,Fever,fever\na,TRUE,TRUE\n", "two columns are for Fever"),
        (",case,Fever\n7,a,TRUE\n", "line 2: column 1 holds '7' but has no heading"),
        (",case,Fever\n1,a,TRUE\n1,b,TRUE\n", "line 3: column 1 holds '1' but has no heading"),
        ('case,Fever\na,TRUE\n"b,TRUE\nc,TRUE\n', "line 3.*quote"),
        ('<?xml version="1.0"?>\n<Workbook>', "XML whose root is <Workbook>"),
        ('[{"Fever": true}]', "one object a line"),
        ('{\n"Fever": true\n}\n', "one a line"),
        (b"PK\x03\x04...", "save the sheet as CSV"),
        (b"case,Fever\na,TRUE\n\xe9,TRUE\n", "line 3: the file is not UTF-8"),
        (b"case,Gr\xf6\xdfe\na,<5\n", "line 1: the file is not UTF-8"),
        (" \n", "empty"),
        ("case  Fever\na     TRUE\n", "spaces seem to separate the columns"),
        (b"\xd0\xcf\x11\xe0", "an .xls workbook"),
        pytest.param(f"case\n{'a' * 200_000}\n", "line 2: a cell is longer than", id="long"),
        pytest.param(f"{'a' * 200_000}\n", "line 1: a cell is longer than", id="long heading"),
    ],
)
def test_a_fault_of_the_file_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,<5,maybe", "no state 'maybe'"),
        ("x,5,10,TRUE", "4 cells and the header 3"),
        ("x,TRUE", "2 cells and the header 3"),
        ('{"case": "x", "Fevre": true}', "did you mean Fever"),
        ('{"case": "x", "Fever": 2}', "no state '2'"),
        ('{"Fever": true}', "no key 'case'"),
        ('{"case": "x", "Fev', "not valid JSON"),
        ("[1]", "one object"),
    ],
)
def test_a_fault_of_a_row_fails_that_row_alone(read, row, cause):
    is_table = row.startswith("x")
    head, good = (
        ("case,Größe,Fever\n", "b,,FALSE") if is_table else ("", '{"case": "b", "Fever": false}')
    )
    before, (_, error), after = read(f"{head}{good}\n{row}\n{good}\n")
    assert before == after == EXPECTED[1]
    assert cause in error


def test_labels_are_copied_as_they_are(read):
    assert read(",ward,Fever\n007,NA,TRUE\n", "", keep=["Ward"]) == [("007", "NA", ["Fever=TRUE"])]
    line = '{"case": 1.50, "more": {"age": [7, 1e999]}, "Fever": {"likelihood": [1, 2]}}'
    assert read(line, keep=["more"]) == [("1.50", {"age": [7, "1e999"]}, ["Fever=1,2"])]


def test_a_heading_may_be_wrapped_or_spaced_otherwise(read):
    network = network_of({"Body heat": ["low", "very high"]})
    table = '"Body\nheat"\nvery\N{NO-BREAK SPACE}high\n'
    assert read(table, None, network=network) == [("1", ["Body heat=very high"])]


def test_a_row_of_numbers_is_never_taken_for_the_header(read):
    with pytest.raises(InputError, match=r"line 1.*no variable 'a' or 'b'"):
        read("a,b\n0,1\n1,1\n", None, network=network_of({"0": "01", "1": "01"}))
