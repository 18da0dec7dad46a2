"""Cases from workbooks, Parquet and DataFrames, and what the columns of a table are for."""

import datetime
import gzip
import pickle
import sys
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from abductor import InputError, kmpe_frame
from abductor.formats import limits
from abductor.formats.cases.costs import read_costs
from abductor.formats.cases.frames import read_frame
from abductor.formats.cases.tables import open_cases
from abductor.model.network import Network
from abductor.model.query import ExplanationSet
from abductor.model.variable import Variable

NETWORK = Network(
    "net",
    (
        Variable("Disease", ("no", "yes")),
        Variable("Heat", ("(0.0, 0.1]", "(0.1, 5.0]", "(5.0, 2000.0]")),
        Variable("Cough", ("0", "1")),
    ),
    (),
    False,
)
LOW, MIDDLE, HIGH = (f"Heat={state}" for state in NETWORK.variables[1].states)


def texts(findings):
    return str(findings) if isinstance(findings, InputError) else [f.text for f in findings]


def cases_in(path, id_column=None, **options):
    with open_cases(path, NETWORK, id_column, **options) as file:
        reader = pickle.loads(pickle.dumps(file.reader))
        cases = [reader.read(row) for row in file.rows()]
    assert file.count == len(cases)
    return [case._replace(findings=texts(case.findings)) for case in cases]


def findings_in(path, **options):
    return [case.findings for case in cases_in(path, **options)]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "cases.xlsx")
        return tmp_path / "cases.xlsx"

    return workbook


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("csv", lambda frame, path: frame.to_csv(path, index=False)),
        ("csv", lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",")),
        ("csv", lambda frame, path: frame.to_csv(path, index=False, sep=";", na_rep="NaN")),
        ("tsv.gz", lambda frame, path: frame.to_csv(path, index=False, sep="\t", decimal=",")),
        ("jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1)),
        ("parquet", lambda frame, path: frame[::-1][::-1].to_parquet(path, row_group_size=7)),
        ("parquet", lambda frame, path: frame.astype({"Heat": "f4"}).to_parquet(path, index=True)),
        ("frame", None),
    ],
)
def test_every_format_gives_the_findings_of_binned_rows(name, save, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "Disease": pd.Categorical(rng.choice(["no", "yes", None], 40)),
            "Heat": rng.choice([0.1, 1.234, 5, 7.25, 1234.5, np.nan], 40),
            "note": "any, text",
            "Cough": rng.choice([0, 1, np.nan], 40),
        }
    )
    binned = frame.assign(Heat=pd.cut(frame.Heat, [0, 0.1, 5, 2000]))
    expected = [
        [f"Heat={row.Heat}"] * pd.notna(row.Heat) + [f"Cough={row.Cough:.0f}"] * pd.notna(row.Cough)
        for row in binned.itertuples()
    ]
    if save:
        save(frame, path := tmp_path / f"cases.{name}")
        cases = cases_in(path, truth="Disease", ignore="no*")
        found, truth = [c.findings for c in cases], [c.truth.get(0, -1) for c in cases]
    else:
        read = read_frame(frame, NETWORK, truth="Disease", ignore="no*")
        found, truth = [texts(read.cases[case]) for case in read.case_of], list(read.truth[0])
        assert len(read.cases) == len(set(map(tuple, expected)))
    assert found == expected
    assert truth == list(frame.Disease.cat.codes)


def test_a_bad_value_in_a_frame_fails_its_rows_alone():
    frame = pd.DataFrame(
        {"Cough": [True, 1, [0, 1], 7, None, 0], "Disease": [*["no"] * 4, "no|yes", "flu"]}
    )
    read = read_frame(frame, NETWORK, truth=["Disease"])
    found = [texts(read.cases[case]) for case in read.case_of]
    assert found[:3] == [["Cough=1"], ["Cough=1"], ["Cough=0|1"]]
    for error, cause in zip(
        found[3:], ["no state '7'", "one state", "no state 'flu'"], strict=True
    ):
        assert cause in error
    heat = pd.DataFrame({"Heat": pd.array([-1, -2, 0.1, None, np.inf, 3, 4], "Float32")})
    read = read_frame(heat, NETWORK)
    below, further, *inside, infinite, three, four = (texts(read.cases[c]) for c in read.case_of)
    assert (inside, three, four) == ([[LOW], []], [MIDDLE], [MIDDLE])
    assert [below[:12], further[:12]] == ["Heat=-1.0 is", "Heat=-2.0 is"]
    assert "no state 'inf'" in infinite
    assert read_frame(heat[:0], NETWORK).cases == []
    assert read_frame(frame[:0], NETWORK).cases == []
    assert read_frame(frame, NETWORK, ignore="*").cases == [[]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Heat;Cough\n1,234;\n", MIDDLE),
        ("Heat;Cough\n1.234,5;\n", HIGH),
        ("Heat;Cough\n1.234;\n7.5;\n", MIDDLE),
        ("Heat;Cough\n1.234;\n7,5;\n", "decimals or thousands"),
        ('Heat,Cough\n"1,234",\n', "decimals or thousands"),
        ('Heat,Cough\n"1,234.5",\n', HIGH),
    ],
)
def test_a_mark_that_may_group_thousands_is_not_guessed(saved, text, expected):
    assert expected in findings_in(saved("cases.csv", text))[0]


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "case": pd.array([7, None], "Int64"),
            "Heat": pd.arrays.IntervalArray.from_tuples([(0.1, 5), None]),
            "Cough": [[0, 1], None],
            "day": [datetime.date(2024, 1, 2), None],
        }
    )
    frame.to_parquet(path := tmp_path / "cases.parquet")
    assert [case[:3] for case in cases_in(path, "case", keep="day")] == [
        ("7", ["2024-01-02"], [MIDDLE, "Cough=0|1"]),
        ("", [None], []),
    ]
    assert findings_in(path, ignore="*") == [[], []]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"cases\.parquet: .*damaged or cut short"):
        cases_in(path)


def test_parquet_texts_in_any_encoding_are_read_in_little_memory(tmp_path):
    frame = pd.DataFrame({"Cough": "1", "note": pd.Categorical(["x" * 100_000] * 1000)})
    path, deltas = tmp_path / "cases.parquet", {"Cough": "DELTA_BYTE_ARRAY"}
    frame.to_parquet(path, use_dictionary=["note"], column_encoding=deltas, store_schema=False)
    with open_cases(path, NETWORK, keep="note") as file:
        tracemalloc.start()
        found = {file.reader.read(row).findings[0].text for row in file.rows()}
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert found == {"Cough=1"}
    assert peak < 50e6  # The notes unpack to twice that.


def test_a_workbook_as_people_keep_it(workbook):
    rows = [["Ward 3"], [], ["Heat", "Cough"], ["7,5", True], [], [0.05], [" 2 ", "=1+0"]]
    path = workbook(Empty=[], About=[["Taken on two days."]], Cases=rows)
    first, second, third = cases_in(path)
    assert (first.id, first.findings, second.id) == ("1", [HIGH, "Cough=1"], "3")
    assert "no state '=1+0'" in third.findings  # It was saved with no value, and is no blank.
    path = workbook(Cases=rows, Notes=[["Cough"], [0]])
    assert findings_in(path, sheet="notes") == [["Cough=0"]]
    with pytest.raises(InputError, match="--sheet: Cases, Notes"):
        cases_in(path)


def test_a_formula_gives_its_saved_value(workbook, tmp_path):
    path = workbook(Cases=[["Heat", "Cough"], [1, 0], [1, "=1+0"], ["=A2*9", 0]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new:
        for part in old.namelist():
            xml = old.read(part).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            xml = xml.replace(b"1+0</f><v>", b"1+0</f><v>1").replace(b"*9</f><v>", b"*9</f><v>9")
            new.writestr(part, xml)
    assert findings_in(tmp_path / "new.xlsx")[1:] == [[MIDDLE, "Cough=1"], [HIGH, "Cough=0"]]


def test_limits_hold_for_what_a_file_unpacks_to(workbook, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 40_000)
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 40_000)
    pd.DataFrame({"Cough": ["1" * 50_000]}).to_parquet(tmp_path / "cases.parquet")
    for path in (
        tmp_path / "cases.parquet",
        workbook(Cases=[["Cough"], *[[1]] * 2000]),
        saved("cases.csv.gz", gzip.compress(b"Cough\n" + b"1" * 50_000)),
    ):
        assert path.stat().st_size < 40_000
        with pytest.raises(InputError, match="than the limit"):
            cases_in(path)


@pytest.mark.parametrize(("start", "library"), [(b"PAR1", "pyarrow"), (b"PK\x03\x04", "openpyxl")])
def test_without_the_extra_the_message_says_what_to_install(saved, monkeypatch, start, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r"pip install '\.\[tables\]'"):
        cases_in(saved("cases", start))


@pytest.mark.parametrize(
    ("roles", "copied"),
    [
        ({"keep": "a,b", "ignore": ["a", "b"]}, "a,b"),
        ({"keep": "b, A", "ignore": "a?b"}, "b|A"),
        ({"keep": "[ab]*", "ignore": "a", "truth": "Dis*"}, "b|a,b|Disease"),
        ({"keep": ["b", "Disease"], "ignore": "*", "truth": "Disease"}, "b|Disease"),
    ],
)
def test_a_heading_wins_over_a_list_and_a_name_over_a_pattern(saved, roles, copied):
    with open_cases(saved("c.csv", 'a,b,"a,b",Disease\n1,2,3,no'), NETWORK, **roles) as file:
        assert "|".join(file.columns.keep) == copied


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({}, "'name', 'Cogh' .did you mean Cough.. or 'ward'; .*--ignore"),
        ({"keep": "name", "ignore": "name"}, "both copied and ignored"),
        ({"truth": "ward"}, "--truth .* no variable 'ward'"),
        ({"ignore": "x*"}, "no column of the file matches"),
        ({"sheet": "one"}, "no sheets"),
    ],
)
def test_a_column_that_fits_no_role_is_named(saved, roles, cause):
    with pytest.raises(InputError, match=cause):
        cases_in(saved("c.csv", "name,Cogh,Heat,ward\n"), **roles)


def test_the_truth_is_no_evidence_in_any_spelling(saved):
    path = saved("c.jsonl", '{"Disease": "no", "Cough": 1}\n{"disease": "yes"}')
    assert cases_in(path, truth="Disease") == [
        ("1", ["no"], ["Cough=1"], {0: 0}),
        ("2", ["yes"], [], {0: 1}),
    ]


@pytest.mark.parametrize(
    ("last", "explain", "roles", "cause"),
    [
        (",1,1", ["Dis*"], {"keep": "Disease"}, "copied is evidence too.*--truth Disease"),
        (",1,1", ["Disease"], {"id_column": "Disease"}, "copied is evidence too"),
        ("yes,,1", ["Disease", "Heat"], {}, "every row gives.*--truth Disease"),
        ("yes,1,1", ["Dis*"], {}, "no row leaves anything.*--truth"),
        ("yes,1,1", None, {}, "no row leaves anything.*--truth"),
        ("yes,1,1", ["Heat"], {"truth": "Disease"}, "add Disease to -x"),
        ("yes,,1", ["Dis*", "Heat"], {}, None),
        ("no|yes,1,1", ["Disease"], {}, None),
        ("yes,,1", None, {"keep": "Disease"}, None),
        ("yes,1,1", ["Disease"], {"truth": "Disease", "keep": "Disease"}, None),
        ("yes,1,1", ["Disease"], {"ignore": "Disease"}, None),
    ],
)
def test_labels_that_would_be_evidence_are_refused(saved, last, explain, roles, cause):
    path = saved("c.csv", f"Disease,Heat,Cough\nno,1,0\n,,\nno,1,bad\n{last}\n")
    with open_cases(path, NETWORK, **roles) as file:
        query = ExplanationSet.choose(NETWORK, explain), {}
        if cause is None:
            file.check(*query)
            assert len(list(file.rows())) == 4
        else:
            with pytest.raises(InputError, match=cause):
                file.check(*query)


def test_the_truth_cannot_be_evidence_for_every_row():
    frame = pd.DataFrame({"lung": ["no"]})
    with pytest.raises(InputError, match="never evidence"):
        kmpe_frame("asia", frame, "lung", truth="lung", evidence={"lung": "no"})


@pytest.mark.parametrize(
    "text",
    [
        "variable,cost\nHeat,1250.5\nCough,0\n",
        "Heat,1250.5\nCough,0\n",
        ",Cost (USD),note,variable\n0,1250.5,slow,Heat\n1,0,,Cough\n",
        ",0\nHeat,1250.5\nCough,0\n",
        "Prices;\nExported;2024\n\nTest;Euro\nheat;1.250,50 €\n;\nCough;0\n",
        'test\tprice\nHeat\t"$1,250.50"\nCough\t$0\nCough\t0\n',
    ],
)
def test_costs_as_people_save_them(saved, text):
    assert read_costs(saved("costs.csv", text), NETWORK) == {1: 1250.5, 2: 0}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("variable,cost\nHeet,1\nCough,2\n", "line 2: .*did you mean Heat"),
        ("Heet,1\nCough,2\n", "line 1: .*did you mean Heat"),
        ("variable,cost\nHeet,much\nCough,2\n", "line 2: .*did you mean Heat"),
        ("variable,cost\nHeat,much\nCough,2\n", "line 2: .*must be a number"),
        ("variable,cost\nHeat,\nCough,2\n", "line 2: Heat has no cost"),
        ("variable,cost\nHeat,-1\n", "from 0 up"),
        ("variable,cost\nHeat,1,5\n", "3 cells"),
        ('variable,cost\nHeat,"1,500"\n', "decimals or thousands"),
        ("variable,cost\nHeat,1\nHeat,2\n", "two costs"),
        ("variable,cost\nHeat,$1\nCough,€2\n", "several currencies"),
        ("variable,hours,euro\nHeat,1,2\n", "several columns"),
        ("variable,cost\n", "lists no cost"),
    ],
)
def test_a_bad_cost_is_named(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_costs(saved("costs.csv", text), NETWORK)


@pytest.mark.parametrize(
    ("writer", "name", "called"),
    [
        ("feather", "a", "a Feather table"),
        ("pickle", "a", "a Python pickle"),
        ("stata", "a", "a Stata table"),
        ("csv", "a.csv.bz2", "bzip2"),
        ("csv", "a.csv.xz", "xz"),
        ("csv", "a.csv.zip", "a zip archive"),
    ],
)
def test_a_format_that_is_not_read_is_called_by_its_name(tmp_path, writer, name, called):
    getattr(pd.DataFrame({"Cough": [0, 1]}), f"to_{writer}")(tmp_path / name)
    with pytest.raises(InputError, match=called):
        cases_in(tmp_path / name)


def test_a_library_that_does_not_fit_in_memory_gets_a_message(tmp_path, monkeypatch):
    def failing(name):
        raise ImportError("failed to map segment from shared object")

    monkeypatch.setattr("abductor.formats.unread.import_module", failing)
    (tmp_path / "a").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"pyarrow cannot be loaded.*ulimit -v"):
        cases_in(tmp_path / "a")


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(("writer", "name"), [("to_csv", "a.csv"), ("to_excel", "a.xlsx")])
def test_row_numbers_without_a_heading_are_passed_over(tmp_path, writer, name, first):
    frame = pd.DataFrame({"Cough": [1, None, 0]}, range(first, first + 3))
    getattr(frame, writer)(tmp_path / name)
    assert findings_in(tmp_path / name) == [["Cough=1"], [], ["Cough=0"]]


def test_an_index_that_pandas_saves_as_a_range_is_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr("abductor.formats.cases.parquet._ROWS_AT_ONCE", 2)
    index = pd.RangeIndex(10, 16, 2, name="bed")
    pd.DataFrame({"Cough": [1, 0, 1]}, index).to_parquet(tmp_path / "a")
    assert [case.id for case in cases_in(tmp_path / "a", "bed")] == ["10", "12", "14"]


def test_a_title_may_be_as_wide_as_the_header(workbook):
    path = workbook(cases=[["Ward", 3, "Year", 2024], ["Heat", "Cough"], [3, 1]])
    assert findings_in(path) == [[MIDDLE, "Cough=1"]]


def test_a_hidden_sheet_is_read_only_by_its_name(workbook):
    book = openpyxl.load_workbook(path := workbook(old=[["Cough"], [0]], new=[["Cough"], [1]]))
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert [findings_in(path), findings_in(path, sheet="old")] == [[["Cough=1"]], [["Cough=0"]]]
