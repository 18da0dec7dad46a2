"""Tables of costs."""

import gzip

import pandas as pd
import pytest

from abductor import InputError
from abductor.formats import limits
from abductor.formats.cases.costs import read_costs
from tests.formats.reading import NETWORK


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


def test_costs_come_in_any_format_of_tables(workbook, tmp_path):
    rows = [["Tests"], ["variable", "cost"], ["Heat", 1.234], ["Cough", "0,5"]]
    expected = {1: 1.234, 2: 0.5}
    assert read_costs(workbook(one=rows), NETWORK) == expected
    assert read_costs(workbook(cases=[["Heat"], [1]], Costs=rows), NETWORK) == expected
    with pytest.raises(InputError, match="put `cost` in the name of just one"):
        read_costs(workbook(cases=[["Heat"], [1]], other=rows), NETWORK)
    with pytest.raises(InputError, match=r"line 5: the cost of Disease .* never calculated"):
        read_costs(workbook(one=[*rows, ["Disease", "=B3*2"]]), NETWORK)
    pd.DataFrame({"price": [1.234, 0.5]}, ["Heat", "Cough"]).to_parquet(tmp_path / "a")
    assert read_costs(tmp_path / "a", NETWORK) == expected


def test_a_file_of_costs_has_a_limit(saved, monkeypatch):
    monkeypatch.setattr(limits, "QUERY_FILE_BYTES", 1000)
    text = b"variable,cost\n" + b"\n" * 2000
    for content in text, gzip.compress(text):
        with pytest.raises(InputError, match="than the limit"):
            read_costs(saved("costs", content), NETWORK)
