"""Files that are small but costly to read, or whose numbers could be misread."""

import stat

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import evenhand
from evenhand.core.files import replacing

ROLES = {"group": "sex", "decision": "hired"}


def workbook(path, more):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["sex", "hired"])
        for row in range(1, 41):
            sheet.write_row(row, 0, ["mf"[row % 2], row % 3 == 0])
        more(sheet)
    return path


@pytest.mark.parametrize("place", ["AZ1048576", "XFD1048576"])
def test_a_space_far_below_the_table_is_passed_over(tmp_path, place):
    path = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.write(place, " "))
    assert evenhand.audit(path, **ROLES).rows.used == 40


def test_a_value_in_the_last_cell_is_refused_by_its_place(tmp_path):
    path = workbook(tmp_path / "t.xlsx", lambda sheet: sheet.write("XFD1048576", "x"))
    with pytest.raises(evenhand.InputError, match="row 1,048,576 and column 16,384"):
        evenhand.audit(path, **ROLES)


def test_a_long_text_counts_as_often_as_it_is_used(tmp_path):
    path = workbook(tmp_path / "t.xlsx", lambda s: s.write_column("C1", ["x" * 32_000] * 40_000))
    with pytest.raises(evenhand.InputError, match="1,280 MB"):
        evenhand.audit(path, **ROLES)


@pytest.mark.parametrize(
    ("separator", "counts", "people"),
    [
        (",", ['"1,800"', "950", '"2,000"', "50"], 4800),
        (",", ['"1,800"', '"1,000"', '"2,000"', '"1,000"'], 5800),
        (";", ["1.800", "950", "2.000", "50"], 4800),
        (";", ["1,000", "3,000", "2,000", "5,000"], None),
    ],
)
def test_a_count_is_whole_so_its_mark_separates_thousands(tmp_path, separator, counts, people):
    rows = [("sex", "hired", "n"), *zip("ffmm", "0101", counts, strict=True)]
    (path := tmp_path / "t.csv").write_text("\n".join(map(separator.join, rows)))
    if people:
        assert evenhand.audit(path, **ROLES, count="n").rows.people == people
    else:
        with pytest.raises(evenhand.InputError, match="fraction or thousands"):
            evenhand.audit(path, **ROLES, count="n")


def test_a_spreadsheets_day_numbers_are_named_as_the_cause():
    log = pd.DataFrame({"sex": list("mf") * 20, "hired": [0, 0, 1, 1] * 10, "day": 45659})
    with pytest.raises(evenhand.InputError, match="day number"):
        evenhand.monitor(log, **ROLES, time="day")


def test_a_scratch_file_is_not_taken_for_an_output_and_is_as_private(tmp_path):
    (target := tmp_path / "gauges.prom").touch(0o600)
    with replacing(target) as scratch:
        assert scratch.suffix == ".tmp"
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
    assert [path.name for path in tmp_path.iterdir()] == ["gauges.prom"]


@pytest.mark.parametrize(
    "command",
    [
        "monitor DATA --time day --group sex --decision hired --state FILE",
        "audit DATA --group sex --threshold 0.5 --model FILE",
        "apply FILE DATA -o OUT",
        "report FILE",
        "verify FILE",
        "merge FILE -o OUT",
        "audit FILE --group sex --decision hired",
    ],
)
def test_json_nested_very_deep_is_bad_input(cli, tmp_path, command):
    files = {name: tmp_path / f"{name}.json" for name in ("FILE",)}
    files |= {name: tmp_path / f"{name}.csv" for name in ("DATA", "OUT")}
    files["DATA"].write_text("sex,hired,day\nf,1,2025-01-01\nm,0,2025-01-01\n")
    files["FILE"].write_text('{"learner": ' + "[" * 200_000 + "]" * 200_000 + "}")
    ran = cli(*(files.get(word, word) for word in command.split()))
    assert ran.code == (1 if command.startswith("verify") else 2)


def test_messages_about_group_probabilities_name_the_column():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"p_white": random.beta(6, 1, 100), "hired": random.integers(0, 2, 100)})
    asked = {
        "decision": "hired",
        "profile": "us-lending",
        "group_probability": {"white": "p_white"},
    }
    assert evenhand.audit(table, **asked).verdict == "inconclusive"
    table.loc[0, "p_white"] = np.nan
    assert list(evenhand.audit(table, **asked).rows.left_out) == [
        'missing probability in "p_white"'
    ]
    table.loc[0, "p_white"] = 1.5
    with pytest.raises(evenhand.InputError, match='the probability in "p_white" must be'):
        evenhand.audit(table, **asked)
