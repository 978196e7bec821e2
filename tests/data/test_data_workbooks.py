"""A workbook gives what a person sees in it, or a message with the cause."""

from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from data_helpers import cells, count, notes

from evenhand import InputError

# What LibreOffice 7.4 saves after opening and calculating the workbook of `staff`.
LIBREOFFICE = Path(__file__).parent / "libreoffice"
CELLS = {("F", 0): 75, ("F", 1): 25, ("M", 0): 50, ("M", 1): 50}


def staff(path):
    """Under a merged title, from column B: 200 people, whose group is written once in ten."""
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["B2"] = "Hiring, by sex"
    sheet.merge_cells("B2:E2")
    for column, name in zip("BCDE", ["g", "d", "x", "twice"], strict=True):
        sheet[f"{column}4"] = name
    for person in range(200):
        row = person + 5
        sheet[f"C{row}"] = int(person % (4 if person < 100 else 2) == 0)
        sheet[f"D{row}"], sheet[f"E{row}"] = 1.5, f"=2*C{row}"
        if person % 10 == 0:
            sheet[f"B{row}"] = "F" if person < 100 else "M"
            sheet.merge_cells(f"B{row}:B{row + 9}")
    sheet["B205"], sheet["D205"] = "Total", "=SUM(C5:C204)"
    sheet["D7"] = "#DIV/0!"
    for row in (8, 9, 10):
        sheet.row_dimensions[row].hidden = True
    book.save(path)
    return path


@pytest.mark.parametrize("saved", [None, "staff.xlsx", "staff.xls", "staff.ods"])
def test_merged_cells_hidden_rows_and_errors(tmp_path, saved):
    path = LIBREOFFICE / saved if saved else staff(tmp_path / "t.xlsx")
    assert cells(count(path)) == CELLS
    tally = count(path, number="x")
    assert (tally.rows.read, tally.rows.left_out) == (200, {"missing x": 1})
    for said in ("filled down into 180 cells", "3 hidden rows", '1 error cell ("#DIV/0!")'):
        assert said in notes(tally)
    if saved:
        assert count(path, number="twice").sums["total"].sum() == 150
    else:
        with pytest.raises(InputError, match='"twice" has 200 formulas with no stored result'):
            count(path, number="twice")


def with_formulas(path, results):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["g", "x", "d"])
        for row, result in enumerate(results, start=1):
            sheet.write_row(row, 0, ["A", row])
            sheet.write_formula(row, 2, f"=IF(B{row + 1}>2,1,0)", None, *result)
    return path


def test_a_placeholder_zero_is_no_decision(tmp_path):
    with pytest.raises(InputError, match=r'"d" has 3 formulas .* placeholder 0.*recalculate'):
        count(with_formulas(tmp_path / "t.xlsx", [(), (), ()]))
    calculated = with_formulas(tmp_path / "t.xlsx", [(0,), (0,), (1,)])
    assert cells(count(calculated)) == {("A", 0): 2, ("A", 1): 1}


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA", "#REF!"])
def test_any_error_is_one_missing_cell(tmp_path, error):
    book = openpyxl.Workbook()
    for row in (["g", "d"], ["A", 1], ["A", error], ["B", 0]):
        book.active.append(row)
    book.active["B3"].data_type = "e"
    book.create_sheet("Notes")["A1"] = "#SPILL!"
    book["Notes"]["A1"].data_type = "e"
    book.save(tmp_path / "t.xlsx")
    tally = count(tmp_path / "t.xlsx")
    assert (tally.rows.used, tally.rows.left_out) == (2, {"missing decision": 1})
    assert f'1 error cell ("{error}")' in notes(tally)


def test_headings_merged_across_and_down(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for place, heading in (("A1:A2", "g"), ("B1:C1", "2023"), ("D1:E1", "2024")):
            sheet.merge_range(place, heading)
        sheet.write_row("B2", ["d", "x", "d", "x"])
        sheet.write_row("A3", ["A", 0, 1, 1, 5])
        sheet.write_row("A4", ["B", 0, 2, 0, 6])
    tally = count(tmp_path / "t.xlsx", decision="2024 d", number="2023 x")
    assert cells(tally) == {("A", 1): 1, ("B", 0): 1}
    assert tally.sums["total"].tolist() == [1, 2]
