"""A long CSV file is not parsed in Python, yet gives what a short one would."""

import gzip

import pytest
from data_helpers import cells, count, notes, written
from hypothesis import given, settings
from hypothesis import strategies as st

import evenhand
from evenhand import InputError
from evenhand.data import open_table
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.sources import delimited, streams, trimming

REPEATS = streams.HEAD_BYTES // 10
HEADER, HALF = "g,d,x\n", "A,1,2\nB,0,3\n" * REPEATS
TIDY = HEADER + HALF + HALF
UNTIDY = f"Loans,,\n\n{HEADER}{HALF},,\n\n , ,\n{HALF},,\nTotal,1,5\nSource: the ledger\n"
QUOTED = UNTIDY.replace("A,", '"A",').replace("\n,,", '\n"","",""').replace("Total", '"Total"')


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: TIDY + "Total,1,5\n", '1 line below the table ("Total 1 5")'),
        (lambda: TIDY + ",Grand total:,5", "Grand total"),
        (lambda: gzip.compress((TIDY + "Total,1,5\n").encode(), 1), "Total 1 5"),
        (lambda: HEADER + HALF + ",,\n" + HALF, "1 blank row"),
        (lambda: UNTIDY, '1 line above the header ("Loans"), 3 blank rows, 2 lines below'),
        (lambda: QUOTED, "3 blank rows"),
        (lambda: UNTIDY.replace("\n", "\r\n").encode("utf-8-sig"), "3 blank rows"),
        (lambda: UNTIDY.replace(",", ";"), "3 blank rows"),
    ],
)
def test_what_surrounds_the_table_is_trimmed(tmp_path, monkeypatch, content, said):
    monkeypatch.delattr(delimited, "tidy_copy")
    tally = count(written(tmp_path, content()))
    assert cells(tally) == {("A", 1): 2 * REPEATS, ("B", 0): 2 * REPEATS}
    assert tally.rows.read == 4 * REPEATS
    assert notes(tally).count(said) == notes(tally).count("skipped") == 1


def test_a_tidy_file_is_not_copied(tmp_path):
    with open_table(written(tmp_path, TIDY + 'A,1,"two\nTotal,1,2"\n')) as table:
        assert table.is_in_place()


def test_a_group_called_total_keeps_its_last_row(tmp_path):
    path = written(tmp_path, f"{HEADER}{HALF}Total,1,5\n{HALF}Total,1,5\n")
    assert cells(count(path))["Total", 1] == 2


def test_a_fault_is_placed_in_the_users_own_file(tmp_path):
    path = written(tmp_path, f"Loans\n\n{HEADER}{HALF}A,1\n{HALF}")
    with pytest.raises(InputError, match=f"line {2 * REPEATS + 4:,} has 2 fields"):
        count(path)


LINES = ["A,1,2", "B,0,3", ",1,", '"A",0,"x\n,,\ny"', 'B,1,5"', ",,", "", " ", "Total,1,9", "g,d,x"]
ENDS = ["", "Total,,7", ",,\nA note,,", "A note", 'A,1,"x\nTotal,,"']


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(LINES), max_size=12), st.sampled_from(ENDS), st.booleans())
def test_trimming_agrees_with_parsing(tmp_path_factory, lines, end, has_title):
    rows = ["A,1,2"] * 8
    text = "\n".join(["Loans"] * has_title + ["g,d,x", *rows, *lines, *rows, end])
    path = written(tmp_path_factory.mktemp("long"), text)
    with open_table(path) as table:
        expected = [table.texts(column) for column in "gdx"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "is_long", lambda head: True)
        patch.setattr(streams, "TAIL_BYTES", 50)
        patch.setattr(trimming, "BLOCK_BYTES", 16)
        with open_table(path) as table:
            assert [table.texts(column) for column in "gdx"] == expected


@pytest.mark.parametrize(
    "fault", ["", ",,\n", "id,g,d\n", f"{7:012d},A,1,\n", f'{7:012d}, "A",1\n']
)
def test_a_file_that_is_parsed_once_for_a_join_or_unique_gives_the_short_files_result(
    tmp_path, monkeypatch, fault
):
    """Person 7 has a second row, or the file has a blank row or its header again, in the middle."""
    half = 300
    rows = [f"{at:012d},{'AB'[at % 2]},{at % 3 // 2}\n" for at in range(2 * half)]
    people, sites = tmp_path / "people.csv", tmp_path / "sites.csv"
    people.write_text("id,g,d\n" + "".join([*rows[:half], fault, *rows[half:]]))
    sites.write_text("id,site\n" + "".join(f"{at},{at % 5}\n" for at in range(2 * half + 9, 9, -1)))

    def audits():
        joined = evenhand.audit(people, group="site", decision="d", join=sites, on="id")
        once = evenhand.audit(people, group="g", decision="d", unique="id", keep="last")
        return [(each.estimates, each.rows, each.warnings) for each in (joined, once)]

    parsed, stored, store = audits(), [], DuckEngine.stored
    monkeypatch.setattr(delimited, "is_long", lambda head: True)
    monkeypatch.setattr(DuckEngine, "stored", lambda e, sql: stored.append(sql) or store(e, sql))
    assert audits() == parsed
    assert any("sites.csv" in sql for sql in stored)
