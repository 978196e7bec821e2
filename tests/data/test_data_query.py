"""What values mean, which rows are used, and what is counted."""

import io
import subprocess
import sys
import time

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from data_helpers import cells, count, notes

from evenhand import InputError
from evenhand.data import Flag, Label, Number, Query, RowOptions, open_table, progress


def labels(values, **options):
    return count({"g": values}, decision=None, **options)


def flags(values, spec="d", **options):
    tally = count({"g": list(range(len(values))), "d": values}, spec, **options)
    found = {int(row): flag for row, flag in cells(tally)}
    return [found.get(row) for row in range(len(values))]


def test_labels_keep_their_spelling():
    values = ["no", "007", "7", "None", "NA", "1.10", "1.1"]
    tally = labels(values)
    assert sorted(tally.labels["g"].values) == sorted(values)
    assert '"NA" (1 row) is kept as a label' in notes(tally)


def test_merged_spellings_are_reported():
    tally = labels(["male", "Male", " Male", "MALE\u00a0", "Female"])
    assert cells(tally) == {("Female",): 1, ("Male",): 4}
    assert 'read " Male", "MALE\u00a0", "male" as "Male"' in notes(tally)
    assert tally.labels["g"].find("FEMALE") == 0


def test_missing_words_are_reported_and_can_be_changed():
    values = ["A", "N/A", "n/a", "null", " ", None, "Unknown"]
    tally = labels(values)
    assert tally.rows.left_out == {"unknown group": 6}
    assert labels(values, not_missing="unknown").rows.left_out == {"unknown group": 5}
    assert '"N/A" (1 row), "n/a" (1 row), "null" (1 row)' in notes(tally)
    assert labels(values, missing="unknown", not_missing="null").labels["g"].values == ("A", "null")
    assert labels(["1", "2", "NA"]).labels["g"].values == ("1", "2")


def test_typed_labels_read_as_their_text_would():
    assert labels([10.0, 2.0, 0.5, np.nan]).labels["g"].values == ("0.5", "2", "10")
    assert labels([True, False]).labels["g"].values == ("False", "True")
    assert labels(pd.cut([5, 1], [0, 2, 9])).labels["g"].values == ("(0, 2]", "(2, 9]")
    assert labels(["band 10", "band 2"]).labels["g"].values == ("band 2", "band 10")


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (list(range(18, 83)), "--bins g="),
        (["A", "B", "Total"], '"Total" is compared as a group'),
        (["African-American", "African American"], "look alike"),
    ],
)
def test_doubtful_groups_get_advice(values, said):
    assert said in notes(labels(values))


def test_bins_include_their_lower_end():
    tally = labels([24.9, 25, 44, 45, None], bins="g=45,25")
    assert cells(tally) == {("under 25",): 1, ("25 to under 45",): 2, ("45 and over",): 1}
    assert tally.rows.left_out == {"unknown group": 1}


@pytest.mark.parametrize(
    ("values", "spec", "expected"),
    [
        (["yes", "no", "Y", "N", "TRUE", "false", "1.0", "0"], "d", [1, 0] * 4),
        ([1.0, 0.0, np.nan], "d", [1, 0, None]),
        (["yes", "NA", "None", "no"], "d", [1, None, None, 0]),
        ([True, False], "d=0", [0, 1]),
        (["hired", "Offered", "rejected", "NA"], "d=Hired, offered", [1, 1, 0, None]),
        (["yes, with terms", "no"], 'd="yes, with terms"', [1, 0]),
        (["major", "minor", "none"], "d=major", [1, 0, 0]),
        (["flagged", "None"], "d=flagged", [1, 0]),
        (["no", "no"], "d=yes", [0, 0]),
        ([1, 2], "d=2", [0, 1]),
    ],
)
def test_flags(values, spec, expected):
    assert flags(values, spec) == expected


@pytest.mark.parametrize(
    ("values", "spec", "message"),
    [
        ([0.1, 0.5, 0.9], "d", '"0.1", "0.5", "0.9".*--score d'),
        (["low", "mid", "high"], "d", '"high", "low", "mid".*d=VALUE'),
        ([1, 2], "d", "not plainly two-valued"),
        (["hired", "rejected"], "d=hried", 'never has the value "hried"'),
        (["hired", "rejected", "None"], "d=hired", "negative answer or a missing one"),
        ([1, 0], "d=", "names no positive value"),
    ],
)
def test_unclear_flags_are_refused(values, spec, message):
    with pytest.raises(InputError, match=message):
        flags(values, spec)


@pytest.mark.parametrize(
    ("values", "role", "message"),
    [
        ([1, -2], "weight", 'row 2: "w" has the negative value "-2"'),
        ([1, 2.5], "count", "row 2.*whole number.*--weight"),
        ([0, 0], "weight", "every weight"),
        ([0, 0], "count", "every count is 0"),
        ([None, None], "count", r"missing count \(2 rows\)"),
    ],
)
def test_bad_counts_and_weights(values, role, message):
    with pytest.raises(InputError, match=message):
        count({"g": ["A", "B"], "d": [1, 0], "w": values}, **{role: "w"})


def test_every_row_is_accounted_for():
    data = {
        "g": ["A", "A", None, None, "B", "C", "A", "A"],
        "h": ["x", None, "x", None, "x", "x", "x", "x"],
        "s": [1, 1, 1, 1, 1, 1, None, 1],
        "d": [1, 1, 1, 0, 0, None, 1, 1],
        "age": [30, 30, 30, 30, 30, 30, 30, 10],
    }
    tally = count(data, group=["g", "h"], strata="s", where="age >= 18")
    reasons = ("excluded by --where", "missing decision", "missing s", "unknown group")
    assert tally.rows.left_out == dict.fromkeys(reasons, 1)
    assert (tally.rows.read, tally.rows.used, tally.rows.unknown) == (8, 4, {"g": 2, "h": 2})
    assert cells(tally.unknown) == {(None, None, "1", 0): 1}
    assert cells(tally)["A", None, "1", 1] == 1
    assert 'nobody in "C" has a usable row' in notes(tally)


def test_a_32_bit_score_meets_its_threshold():
    with open_table({"x": np.array([0.7], np.float32)}) as table:
        query = Query(table, RowOptions(), numbers={"x": Number("x")})
        assert query.tally(keys={"high": nw.col("x") >= 0.7}).keys["high"].tolist() == [True]


def test_names_that_collide_stay_apart():
    data = {"outcome": ["no", "yes"], "weight": ["light", "heavy"], 'a."b': ["x", "y"]}
    options = RowOptions(group=tuple(data))
    with open_table(data) as table:
        people = Query(table, options, flags={"outcome": Flag("outcome=no")}).collect()
    assert [labels.codes.tolist() for labels in people.labels.values()] == [[0, 1], [1, 0], [0, 1]]
    assert (people.flags["outcome"].tolist(), people.weight.tolist()) == ([1, 0], [1, 1])


def test_people_keep_file_order_across_batches():
    size = 300_000
    data = {"g": np.arange(size) % 7, "x": np.where(np.arange(size) % 5, np.arange(size), np.nan)}
    with open_table(data) as table:
        people = Query(table, RowOptions(group=("g",)), numbers={"x": Number("x")}).collect()
    assert len(people) == size * 4 // 5
    assert np.array_equal(people.row - 1, people.numbers["x"])
    assert np.array_equal(people.labels["g"].codes, (people.row - 1) % 7)


def test_ids_and_rows_of_unknown_group():
    data = {"g": ["A", None, "B", "B"], "job": [" j1", "j1", "", "J1"]}
    with open_table(data) as table:
        query = Query(table, RowOptions(group=("g",)), ids={"query": "job"})
        assert query.fetch(query.rows(unknown=True))["query"].tolist() == ["j1", "j1", "J1"]
        assert query.tally().rows.left_out == {"missing query": 1, "unknown group": 1}


def test_limits_name_their_options():
    data = {"g": np.arange(300), "h": np.arange(300) % 7, "d": np.zeros(300)}
    with pytest.raises(InputError, match=r'"g" has more than 100 .*--max-groups'):
        count(data, max_groups=100)
    with pytest.raises(InputError, match="--max-cells"):
        count(data, max_cells=100)
    with open_table(data) as table:
        many = Query(table, RowOptions(max_groups=100), labels={"id": Label("g", many=True)})
        assert len(many.tally()) == 300


def test_a_column_of_identifiers_is_refused_from_its_first_rows():
    endless = duckdb.connect().sql("SELECT range AS g, 1 AS d FROM range(1000000000000)")
    with pytest.raises(InputError, match="--max-groups"):
        count(endless)


PEOPLE = pd.DataFrame(
    {
        "g": list("abcde"),
        "age": ["17", "25.0", "100", "NA", "9"],
        "home town": ["North", " north", "O'Hare West", None, "x'); DROP TABLE t; --"],
        "code": ["007", "7", "7.0", "8", "9"],
        "day": pd.to_datetime(
            ["2024-01-01 00:00", "2024-06-30 17:00", "2024-07-01 00:00", None, None]
        ),
        "ok": [True, False, True, True, False],
    }
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age >= 18", "bc"),
        ("not age >= 18", "ae"),
        ("age = 25", "b"),
        ("age != 25", "ace"),
        ("age is missing", "d"),
        ("age between 17 and 25", "ab"),
        ("age < 10 or age > 20 and ok = true", "ce"),
        ("(age < 10 or age > 20) & ok == no", "be"),
        ('"home town" = NORTH', "ab"),
        ('`Home Town` not in (north, "O\'Hare West")', "e"),
        ("'home town' = 'x''); DROP TABLE t; --'", "e"),
        ("code = 007", "a"),
        ("code in [7, 8]", "bcd"),
        ("day <= 2024-06-30", "ab"),
        ("day = 2024-06-30", "b"),
    ],
)
def test_where(where, kept):
    tally = count(PEOPLE, None, where=where)
    assert "".join(tally.labels["g"].values) == kept
    assert tally.rows.used + sum(tally.rows.left_out.values()) == tally.rows.read == 5


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("", "expected a column"),
        ("age >", "character 6: expected a value but found the end"),
        ("g = a b", "put quotes around"),
        ("g = 'a", "never closed"),
        ("len(g) > 1", "character 4"),
        ("agee > 1", 'did you mean "age"'),
        ("g > 1", '"g" should hold numbers'),
        ("age > old", "a number such as"),
        ("g > 2024-01-01", "row 1.*should hold dates"),
        ("'home town' = Nrth", 'no row .* did you mean " ?[Nn]orth"'),
        ("(" * 500, "nested more than"),
    ],
)
def test_bad_filters(where, message):
    with pytest.raises(InputError, match=message):
        count(PEOPLE, None, where=where)


def test_a_misspelt_exclusion_is_reported():
    assert '"g" is never "z"' in notes(count(PEOPLE, None, where="g != z"))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_in_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(sys.modules["evenhand.data.progress"], "DELAY_SECONDS", 0)
    with progress("Counting", total=2) as advance:
        advance(1)
        for _ in range(500 if is_terminal else 20):
            if "50%" not in screen.getvalue():
                time.sleep(0.02)
    assert ("50%" in screen.getvalue()) == is_terminal


def test_ctrl_c_stops_a_scan_that_would_not_end():
    script = (
        "import os, signal, threading\n"
        "from evenhand.data import open_table\n"
        "import narwhals as nw\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with open_table({'x': [1]}) as table:\n"
        "    endless = table.engine.sql('SELECT sum(hash(range)) FROM range(1000000000000000)')\n"
        "    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "    table.engine.fetch(nw.from_native(endless))"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert ran.stderr.strip().endswith(b"KeyboardInterrupt")
