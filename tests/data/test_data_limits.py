"""Files that are small but costly to read, or whose numbers could be misread."""

import stat
import time

import duckdb
import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import evenhand
from evenhand.core.files import replacing
from evenhand.data import progress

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


def test_a_join_of_files_that_are_read_in_parallel_pairs_the_right_rows(tmp_path):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"id": [f"p{at}" for at in range(400_000)]})
    people["hired"] = random.integers(0, 2, len(people))
    people.to_parquet(left := tmp_path / "l.parquet", row_group_size=30_000)
    others = people.assign(sex=people.hired.map({0: "f", 1: "m"})).sample(frac=0.9, random_state=0)
    others[["id", "sex"]].to_parquet(right := tmp_path / "r.parquet", row_group_size=50_000)
    result = evenhand.audit(left, **ROLES, join=right, on="id")
    assert [result.estimate("selection_rate", sex).value for sex in "fm"] == [0, 1]
    assert result.rows.used == len(others)


def test_relations_of_the_users_own_connection_are_joined_and_left_as_they_were():
    connection = duckdb.connect()
    left = connection.sql("SELECT range % 30 AS id, range % 3 = 0 AS hired FROM range(60)")
    right = connection.sql("SELECT range % 30 AS id, range % 2 AS sex FROM range(60)")
    assert evenhand.audit(left, **ROLES, join=[right], on="id", unique="id").rows.used == 30
    assert evenhand.audit(left, group="id", decision="hired", unique="id").rows.used == 30
    assert connection.sql("SHOW ALL TABLES").fetchall() == []


def test_every_analysis_reports_progress_and_a_step_of_known_length_comes_first(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("EVENHAND_PROGRESS_FILE", str(news := tmp_path / "progress.json"))

    def wait_for(text):
        for _ in range(600):
            if news.exists() and text in news.read_text():
                return
            time.sleep(0.05)
        pytest.fail(f"the progress file never said {text}")

    class Slow:
        def __str__(self):
            wait_for('{"doing": "Working out the figures", "share": null}')
            with progress("Scoring", 4) as advance:
                advance(1)
                wait_for('{"doing": "Scoring", "share": 0.25}')
            return "m"

    result = evenhand.audit({"sex": ["f", Slow()], "hired": [0, 1]}, **ROLES)
    assert result.rows.used == 2
    assert not news.exists()
