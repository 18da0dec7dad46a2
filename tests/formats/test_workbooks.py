"""A cell means what Excel shows, or its row fails with the cause."""

import datetime
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from abductor import InputError
from abductor.formats.cases.tables import open_cases
from tests.formats.reading import HIGH, MIDDLE, NETWORK, cases_in, findings_in

FILES = Path(__file__).parent / "tables"


def edit(path, change):
    book = openpyxl.load_workbook(path)
    change(book.worksheets[-1])
    book.save(path)
    return path


def patched(path, *changes):
    """Return a copy in whose XML each pattern is replaced by the text after it."""
    copy = path.with_name("patched.xlsx")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
        for part in old.namelist():
            xml = old.read(part).decode()
            for pattern, text in zip(changes[::2], changes[1::2], strict=True):
                xml = re.sub(pattern, text, xml)
            new.writestr(part, xml)
    return copy


def formatted(workbook, heading, value, number_format):
    path = workbook(cases=[[heading], [value]])
    return edit(path, lambda sheet: setattr(sheet["A2"], "number_format", number_format))


def merged(workbook, rows, *areas):
    return edit(workbook(cases=rows), lambda sheet: [*map(sheet.merge_cells, areas)])


def test_a_workbook_as_people_keep_it(workbook):
    rows = [["Ward 3"], [], ["Heat", "Cough"], ["7,5", True], [], [0.05], [" 2 ", "=1+0"]]
    path = workbook(Empty=[], About=[["Taken on two days."]], Cases=rows)
    first, second, third = cases_in(path)
    assert (first.id, first.findings, second.id) == ("1", [HIGH, "Cough=1"], "3")
    assert "never calculated" in third.findings  # It was saved with no value, and is no blank.
    path = workbook(Cases=rows, Notes=[["Cough"], [0]])
    assert findings_in(path, sheet="notes") == [["Cough=0"]]
    with pytest.raises(InputError, match="--sheet: Cases, Notes"):
        cases_in(path)


def test_a_title_may_be_as_wide_as_the_header(workbook):
    path = workbook(cases=[["Ward", 3, "Year", 2024], ["Heat", "Cough"], [3, 1]])
    assert findings_in(path) == [[MIDDLE, "Cough=1"]]


def test_a_hidden_sheet_is_read_only_by_its_name(workbook):
    book = openpyxl.load_workbook(path := workbook(old=[["Cough"], [0]], new=[["Cough"], [1]]))
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert [findings_in(path), findings_in(path, sheet="old")] == [[["Cough=1"]], [["Cough=0"]]]


@pytest.mark.parametrize(
    ("heading", "value", "number_format", "expected"),
    [
        ("Heat", 0.98, "0%", "shows 98%"),
        ("Heat", 1, "0.00%;[Red]-0.00%", "shows 100%"),
        ("Heat", 98, '0"%"', HIGH),
        ("Heat", 98.5, r"0.0\%", HIGH),
        ("Heat", 1234.5, "[$€-407] #,##0.00", HIGH),
        ("Heat", 4.26, '0.0" °C"', MIDDLE),
        ("Heat", 5.04, "0.0", "holds 5.04 but shows 5,"),
        ("Heat", 5.04, "0.0E+00", "holds 5.04 but shows 5,"),
        ("Heat", 1500, '0.0,"k"', "holds 1500 but shows 1.5,"),
        ("Heat", 5.000000000000001, "General", MIDDLE),
        ("Heat", 3, ";;;", "format hides"),
        ("Heat", datetime.date(2024, 5, 12), "d-mmm", "the date or time 2024-05-12"),
        ("Heat", "#DIV/0!", "General", "no state '#DIV/0!'"),
        ("Cough", 0, '#,##0;-#,##0;"-"', "Cough=0"),
        ("Cough", 0, "0;-0;;@", "format hides"),
        ("Cough", 1, "00", "Cough=1"),
        ("Disease", 2, '[=1]"yes";[=2]"no";General', "Disease=no"),
        ("Disease", 0, '"no";"no";"yes"', "Disease=yes"),
    ],
)
def test_a_number_means_what_its_format_shows(workbook, heading, value, number_format, expected):
    (found,) = findings_in(formatted(workbook, heading, value, number_format))
    assert expected in found


@pytest.mark.parametrize(
    ("number_format", "name"), [("00000", "00123"), ('"P-"0000', "P-0123"), ("0-0", "12-3")]
)
def test_an_id_is_as_it_is_shown(workbook, number_format, name):
    (case,) = cases_in(formatted(workbook, "bed", 123, number_format), "bed")
    assert case.id == name


def test_a_numeric_cell_is_never_ambiguous_but_the_same_text_is(workbook):
    found = findings_in(workbook(cases=[["Heat"], ["7,5"], [1.234], ["1.234"], [1.234]]))
    assert [found[0], found[1], found[3]] == [[HIGH], [MIDDLE], [MIDDLE]]
    assert "decimals or thousands" in found[2]


def test_a_merged_cell_holds_for_all_that_it_covers(workbook):
    rows = [["bed", "Heat", "Cough"], [1, 7, 0], [2], [3, 1], [4], [5, None, 0]]
    path = merged(workbook, rows, "B2:B3", "B4:C5")
    both = [MIDDLE, "Cough=1"]
    expected = [[HIGH, "Cough=0"], [HIGH], both, both, ["Cough=0"]]
    assert findings_in(path, id_column="bed") == expected
    assert findings_in(merged(workbook, [["Heat", "Cough"], [7, 1]], "A2:A3"))[1] == [HIGH]


@pytest.mark.parametrize(
    ("rows", "areas"),
    [
        ([["Heat"], ["bed", "Heat", "Cough"], [1, 7, 1]], "A1:C1"),
        ([["bed", "Signs"], [None, "Heat", "Cough"], [1, 7, 1]], "A1:A2 B1:C1"),
        ([["bed", "Heat", "Cough"], [], [1, 7, 1]], "A1:A2 B1:B2 C1:C2"),
        ([["bed", "Heat", None, "Cough"], [1, 7, None, 1]], "B1:C1 B2:C2"),
        ([["bed", "Heat", "Cough"], [1, 7, 1]], "A2:A3 B2:B3 C2:C3"),
    ],
)
def test_cells_that_are_merged_for_looks_add_nothing(workbook, rows, areas):
    (case,) = cases_in(merged(workbook, rows, *areas.split()), "bed")
    assert (case.id, case.findings) == ("1", [HIGH, "Cough=1"])


def test_a_merged_area_counts_towards_the_limit(workbook):
    whole = '</sheetData><mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>'
    with pytest.raises(InputError, match=r"merged cells .* the limit"):
        cases_in(patched(workbook(cases=[["Heat"], [1]]), "</sheetData>", whole))


def test_a_formula_gives_its_value_only_if_it_was_calculated(workbook):
    path = workbook(cases=[["Heat", "Cough"], [1, 0], ["=A2*9", 1]])
    valued = r"</f><v ?/>|</f><v></v>", "</f><v>9</v>"
    trusted = ' fullCalcOnLoad="1"', ""
    assert findings_in(patched(path, *valued, *trusted))[1] == [HIGH, "Cough=1"]
    by_sheet = "</sheetData>", '</sheetData><sheetCalcPr fullCalcOnLoad="true"/>'
    for changes in valued, trusted, (*valued, *trusted, *by_sheet):
        plain, formula = findings_in(patched(path, *changes))
        assert (plain, "never calculated" in formula) == ([MIDDLE, "Cough=0"], True)


def test_a_placeholder_is_no_finding_and_no_id(workbook):
    (case,) = cases_in(FILES / "formula-zero.xlsx", "Temp", ignore="*")
    assert "the id has a formula that was never calculated" in case.findings
    array = '<c r="A2"><f t="array" ref="A2:A3">B2:B3</f><v>0</v></c>'
    path = patched(workbook(cases=[["Cough"], [0], [0]]), '<c r="A2".*?</c>', array)
    assert ["never calculated" in found for found in findings_in(path)] == [True, True]


def test_hidden_rows_and_columns_are_read_with_a_note(workbook):
    def hide(sheet):
        sheet.column_dimensions["B"].hidden = sheet.row_dimensions[2].hidden = True

    path = edit(workbook(cases=[["Heat", "Cough_x000D_\n"], [7, 1]]), hide)
    assert findings_in(path) == [[HIGH, "Cough=1"]]
    with open_cases(path, NETWORK) as file:
        assert [notice.split(": ")[1] for notice in file.notices] == ["Cough", "1"]


def test_a_strict_workbook_is_called_so():
    with pytest.raises(InputError, match="Strict Open XML"):
        cases_in(FILES / "strict.xlsx")
