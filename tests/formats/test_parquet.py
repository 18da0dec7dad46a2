"""Parquet files and folders give the values that pandas shows."""

import datetime
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from abductor import InputError
from abductor.formats.cases.tables import open_cases
from tests.formats.reading import HIGH, LOW, MIDDLE, NETWORK, cases_in, findings_in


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


def test_an_index_that_pandas_saves_as_a_range_is_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr("abductor.formats.tables.parquet._ROWS_AT_ONCE", 2)
    index = pd.RangeIndex(10, 16, 2, name="bed")
    pd.DataFrame({"Cough": [1, 0, 1]}, index).to_parquet(tmp_path / "a")
    assert [case.id for case in cases_in(tmp_path / "a", "bed")] == ["10", "12", "14"]


def test_a_range_that_no_longer_fits_the_rows_is_no_index():
    path = Path(__file__).parent / "tables/stale-index.parquet"
    with pytest.raises(InputError, match=r"index 'bed' is lost.*reset_index"):
        cases_in(path, "bed", ignore="*")
    for ignore in "*", "[!b]*":
        assert [case.id for case in cases_in(path, ignore=ignore)] == ["1", "2"]


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (pd.period_range("2024-01", periods=2, freq="M"), ["2024-01", "2024-02"]),
        (pd.PeriodIndex(["2024Q4", None], freq="Q"), ["2024Q4", ""]),
        ([b"\xff", b"\xfe", b"bed"], [r"b'\xff'", r"b'\xfe'", "bed"]),
        ([Decimal("0.00000000"), Decimal("1.50000000")], ["0.00000000", "1.50000000"]),
        (pd.to_datetime(["2024-01-02 03:04+01:00"]), ["2024-01-02 03:04:00+01:00"]),
    ],
)
@pytest.mark.parametrize("is_index", [False, True])
def test_an_id_is_as_pandas_shows_it(tmp_path, values, names, is_index):
    frame = pd.DataFrame({"key": values, "Cough": 1})
    (frame.set_index("key") if is_index else frame).to_parquet(tmp_path / "a")
    assert [case.id for case in cases_in(tmp_path / "a", "key")] == names


@pytest.mark.parametrize(
    "array",
    [
        pa.array([0.1, None], pa.float32()).dictionary_encode(),
        pa.array([[0.1], None], pa.list_(pa.float32())),
        pa.array([0.1, np.nan]).cast(pa.float16()),
        pa.array([Decimal("0.100"), None]),
    ],
)
def test_a_number_of_any_width_stays_on_its_side_of_a_border(tmp_path, array):
    pq.write_table(pa.table({"Heat": array}), tmp_path / "a")
    assert findings_in(tmp_path / "a") == [[LOW], []]


def test_a_map_is_a_mapping(tmp_path):
    kind = pa.map_(pa.string(), pa.list_(pa.float32()))
    pq.write_table(pa.table({"Cough": pa.array([{"likelihood": [1, 2]}], kind)}), tmp_path / "a")
    assert findings_in(tmp_path / "a") == [["Cough=1,2"]]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_partitioned_folder_is_one_table(tmp_path, library):
    columns = {"bed": [1, 2, 3], "Disease": ["yes", None, "no"], "ward": "a/b c", "Heat": [7, 1, 1]}
    if library == "pandas":
        pd.DataFrame(columns).to_parquet(tmp_path / "a", partition_cols=["Disease", "ward"])
    else:
        pl.DataFrame(columns).write_parquet(tmp_path / "a", partition_by=["Disease", "ward"])
    (tmp_path / "a/_SUCCESS").touch()
    assert [case[:3] for case in cases_in(tmp_path / "a", "bed", keep="ward")] == [
        ("2", ["a/b c"], [MIDDLE]),
        ("3", ["a/b c"], sorted([MIDDLE, "Disease=no"], reverse=library == "pandas")),
        ("1", ["a/b c"], sorted([HIGH, "Disease=yes"], reverse=library == "pandas")),
    ]


def test_a_folder_is_known_by_its_files_and_holds_nothing_else(tmp_path):
    def digest():
        with open_cases(tmp_path, NETWORK) as file:
            return file.digest

    with pytest.raises(InputError, match="holds no Parquet"):
        digest()
    (tmp_path / "Disease=no").mkdir()
    pd.DataFrame({"Heat": [7]}).to_parquet(tmp_path / "Disease=no/0.parquet")
    pd.DataFrame({"Cough": [1]}).to_parquet(tmp_path / "later.parquet")
    assert findings_in(tmp_path) == [[HIGH, "Disease=no"], ["Cough=1"]]
    before = digest()
    assert digest() == before
    (tmp_path / "Disease=no").rename(tmp_path / "Disease=yes")
    assert digest() != before
    (tmp_path / "more.csv").write_text("Cough\n1\n")
    with pytest.raises(InputError, match=r"more\.csv is none"):
        digest()
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        digest()
