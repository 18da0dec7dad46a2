"""What all formats of cases share, and what the columns of a table are for."""

import gzip
import sys

import numpy as np
import pandas as pd
import pytest

from abductor import InputError, kmpe_frame
from abductor.formats import limits
from abductor.formats.cases.frames import read_frame
from abductor.formats.cases.tables import open_cases
from abductor.model.query import ExplanationSet
from tests.formats.reading import HIGH, MIDDLE, NETWORK, cases_in, findings_in, texts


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
        ("yes,1,1", ["Dis*"], {}, "every row gives.*--truth Disease"),
        (",1,1", ["Disease"], {}, "1 of 2 rows give.*--truth Disease"),
        ("?,1,1", ["Dis*"], {}, "1 of 2 rows give.*--truth Disease"),
        ("yes,1,1", None, {}, None),
        ("yes,1,1", ["Heat"], {"truth": "Disease"}, "add Disease to -x"),
        ("yes,,1", ["Dis*", "Heat"], {}, None),
        ("no|yes,1,1", ["Disease", "Heat"], {"ignore": "Heat"}, None),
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


@pytest.mark.parametrize(
    ("lung", "tub", "is_refused"),
    [
        ("yyy-", "----", True),
        ("y---", "n---", True),
        ("yyyy", "nnn-", True),
        ("y---", "-n--", False),
    ],
)
def test_a_state_that_a_few_rows_give_is_evidence_and_no_label(lung, tub, is_refused):
    states = {"y": "yes", "n": "no", "-": None}
    frame = pd.DataFrame({"lung": map(states.get, lung), "tub": map(states.get, tub), "xray": "no"})
    if is_refused:
        with pytest.raises(InputError, match=r"--truth (tub,)?lung"):
            kmpe_frame("asia", frame, ["lung", "tub"])
    else:
        assert kmpe_frame("asia", frame, ["lung", "tub"], 1)["lung"].iloc[0] == "yes"


def test_the_truth_cannot_be_evidence_for_every_row():
    frame = pd.DataFrame({"lung": ["no"]})
    with pytest.raises(InputError, match="never evidence"):
        kmpe_frame("asia", frame, "lung", truth="lung", evidence={"lung": "no"})


@pytest.mark.parametrize(
    ("writer", "name", "called"),
    [
        ("feather", "a", "a Feather table"),
        ("html", "a.xls", "an HTML page"),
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
