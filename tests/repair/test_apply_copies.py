"""What `apply` does to the columns that it only copies."""

import csv
import datetime as dt
import io
import json
import os
import warnings
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import evenhand

RULE = Path(__file__).parents[1] / "surface" / "rules" / "thresholds-format-1.json"
PEOPLE = {"sex": ["female"] * 3, "age": [20] * 3, "score": [0.1, 0.9, 0.8]}
DECIDED = [0, 1, 1]
quick = settings(
    max_examples=int(os.environ.get("EVENHAND_SWEEP", 10)),
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)

TIMES = st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2100, 1, 1))
SECONDS = TIMES.map(lambda time: time.replace(microsecond=0))
TEXT = st.text(st.sampled_from("ab 0é日\"',;=+-@.\t\n"), max_size=6)
ARROW_COLUMNS = [
    (pa.int8(), st.integers(-128, 127)),
    (pa.uint64(), st.integers(0, 2**64 - 1)),
    (pa.float32(), st.floats(width=32, allow_nan=False)),
    (pa.float64(), st.floats(allow_nan=False)),
    (pa.bool_(), st.booleans()),
    (pa.string(), TEXT),
    (pa.large_string(), TEXT),
    (pa.binary(), st.binary(max_size=4)),
    (pa.dictionary(pa.int32(), pa.string()), TEXT),
    (pa.decimal128(20, 2), st.decimals(-(10**17), 10**17, places=2)),
    (pa.date32(), TIMES.map(dt.datetime.date)),
    (pa.time64("us"), st.times()),
    (pa.duration("ms"), st.integers(-(10**9), 10**9)),
    (pa.timestamp("us"), TIMES),
    (pa.timestamp("ns", "Asia/Tokyo"), st.integers(0, 2**61)),
    (pa.list_(pa.int16()), st.lists(st.integers(0, 9), max_size=2)),
]


def three(values):
    return st.lists(st.none() | values, min_size=3, max_size=3)


def typed_tables():
    columns = [
        three(values).map(lambda v, t=kind: pa.array(v, t)) for kind, values in ARROW_COLUMNS
    ]
    return st.tuples(*columns).map(
        lambda arrays: pa.table(PEOPLE | {f"c{at}": each for at, each in enumerate(arrays)})
    )


def applied(source, target, **keywords):
    """The warnings, as one text."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        evenhand.apply(RULE, source, output=target, **keywords)
    return " ".join(str(each.message) for each in said)


@quick
@given(typed_tables())
def test_parquet_comes_back_equal_in_value_and_type(tmp_path, table):
    pq.write_table(table, source := tmp_path / "t.parquet")
    target = tmp_path / "o.parquet"
    assert "In the copy" not in applied(source, target)
    expected = pq.read_table(source).append_column("repaired", pa.array(DECIDED))
    assert pq.read_table(target).equals(expected)


@quick
@given(typed_tables(), typed_tables())
def test_so_do_the_columns_of_a_joined_file(tmp_path, left, right):
    right = right.drop(list(PEOPLE))
    right = right.rename_columns([f"r{name}" for name in right.column_names])
    pq.write_table(left.append_column("id", pa.array([1, 2, 3])), source := tmp_path / "t.parquet")
    pq.write_table(right.append_column("id", pa.array([3, 9, 1])), other := tmp_path / "r.parquet")
    applied(source, target := tmp_path / "o.parquet", join=other, on="id")
    found, expected = pq.read_table(target), right.take([2, None, 0])
    assert found.select(right.column_names).schema == right.schema
    assert found.select(right.column_names).to_pylist() == expected.to_pylist()
    assert found.select(left.column_names).equals(pq.read_table(source).drop(["id"]))


def read_back(path):
    if path.suffix == ".xlsx":
        names, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(names, row, strict=True)) for row in rows]
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def is_same(found, stored, kind, ending):
    if stored is None or stored == "":
        return found in (None, "")
    if pa.types.is_floating(kind):
        # A sheet has 15 digits, and text has the shortest that give the same 32 bits.
        return float(found) == pytest.approx(stored, rel=1e-6 if kind == pa.float32() else 1e-14)
    if ending == ".csv":
        return found == str(stored)
    if isinstance(stored, dt.datetime | dt.time | dt.timedelta) and not isinstance(found, str):
        # A sheet keeps milliseconds.
        found, stored = (
            pd.Timedelta(str(each)) if isinstance(each, dt.time) else each
            for each in (found, stored)
        )
        return abs(found - stored) <= dt.timedelta(milliseconds=1)
    if isinstance(stored, dt.date) and isinstance(found, dt.datetime):
        return found.date() == stored
    return found == (float(stored) if isinstance(stored, Decimal) else stored)


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".xlsx"])
@quick
@given(table=typed_tables())
def test_in_another_format_a_column_is_the_same_or_is_named(tmp_path, ending, table):
    pq.write_table(table, source := tmp_path / "t.parquet")
    said = applied(source, target := tmp_path / f"o{ending}", verbatim=True)
    rows = read_back(target)
    named = {name for name in table.column_names if f'"{name}"' in said}
    assert not named & {"c0", "c4", "c5", "c8"}
    for field in (each for each in table.schema if each.name not in named):
        for row, stored in zip(rows, table[field.name].to_pylist(), strict=True):
            assert is_same(row[field.name], stored, field.type, ending), field


@pytest.mark.parametrize("separator", [",", "\t"])
@quick
@given(notes=st.lists(TEXT.map("x{}x".format), min_size=3, max_size=3))
def test_text_is_written_as_the_csv_module_writes_it(tmp_path, separator, notes):
    def as_text(rows):
        csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
        return text.getvalue().encode()

    rows = [[*PEOPLE, "a, note"], *zip(*PEOPLE.values(), notes, strict=True)]
    (source := tmp_path / "t.txt").write_bytes(as_text(rows))
    target = tmp_path / ("o.csv" if separator == "," else "o.tsv")
    applied(source, target, verbatim=True, separator=separator)
    more = zip(rows, ["repaired", *DECIDED], strict=True)
    assert target.read_bytes() == as_text([*row, added] for row, added in more)


@quick
@given(st.lists(TEXT, min_size=200, max_size=200))
def test_no_value_of_a_csv_copy_would_run_as_a_formula(tmp_path, notes):
    from evenhand.workflows.copying.text import _FORMULA

    table = pd.DataFrame({"sex": "female", "age": 20, "score": 0.9, "note": notes})
    applied(table, target := tmp_path / "o.csv")
    assert [row["note"] for row in read_back(target)] == [_FORMULA.sub(r"\1'", n) for n in notes]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("is_list", [False, True])
@quick
@given(
    extras=st.lists(st.dictionaries(st.sampled_from("abc"), JSON_VALUES), min_size=3, max_size=3)
)
def test_json_keeps_its_numbers_nulls_lists_and_absent_keys(tmp_path, is_list, extras):
    records = [own | more for own, more in zip(pa.table(PEOPLE).to_pylist(), extras, strict=True)]
    text = json.dumps(records, indent=2) if is_list else "\n".join(map(json.dumps, records))
    (source := tmp_path / "t.json").write_text(text)
    applied(source, target := tmp_path / "o.jsonl")
    expected = [own | {"repaired": added} for own, added in zip(records, DECIDED, strict=True)]
    assert json.dumps(read_back(target)) == json.dumps(expected)
    assert '"age"' in applied(source, tmp_path / "o.parquet")


CELLS = st.one_of(
    st.tuples(st.sampled_from([1234567890.12, 0.1, -3, 1e-12]), st.just("General")),
    st.tuples(st.just(1010), st.just("00000")),
    st.tuples(st.sampled_from(["01010", "12", "TRUE", " a "]), st.just("@")),
    st.tuples(st.booleans(), st.just("General")),
    st.tuples(SECONDS, st.sampled_from(["dd/mm/yyyy hh:mm", "mm-dd-yy"])),
    st.tuples(SECONDS.map(dt.datetime.time), st.just("h:mm:ss")),
    st.tuples(st.just(dt.timedelta(hours=30)), st.just("[h]:mm")),
)


@quick
@given(st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=3, max_size=3))
def test_a_sheet_keeps_each_cells_value_type_and_format(tmp_path, extras):
    book = openpyxl.Workbook()
    book.active["B1"] = "Applicants of 2025"
    for at, name in enumerate([*PEOPLE, *"wxyz"], start=2):
        book.active.cell(3, at, name)
    for line, person, cells in zip((4, 6, 7), pa.table(PEOPLE).to_pylist(), extras, strict=True):
        plain = [(value, "General") for value in person.values()]
        for at, (value, shown) in enumerate([*plain, *cells], start=2):
            book.active.cell(line, at, value).number_format = shown
    book.save(source := tmp_path / "t.xlsx")
    target = tmp_path / "o.xlsx"
    assert "In the copy" not in applied(source, target)

    def cells_of(path, lines, columns):
        sheet = openpyxl.load_workbook(path).active
        cells = (sheet.cell(line, at) for line in lines for at in columns)
        return [(cell.value, cell.data_type, cell.number_format) for cell in cells]

    assert cells_of(target, range(1, 5), range(1, 8)) == cells_of(source, (3, 4, 6, 7), range(2, 9))
    assert [row["repaired"] for row in read_back(target)] == DECIDED


def test_a_large_amount_in_a_sheet_is_read_as_it_was_typed(tmp_path):
    pd.DataFrame(PEOPLE | {"amount": [1234567890.12] * 3}).to_excel(
        tmp_path / "t.xlsx", index=False
    )
    applied(tmp_path / "t.xlsx", target := tmp_path / "o.csv")
    assert read_back(target)[0]["amount"] == "1234567890.12"
    assert '"amount"' in applied(tmp_path / "t.xlsx", tmp_path / "o.parquet")


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_a_survey_keeps_its_codes_labels_and_codes_for_missing(tmp_path, ending):
    write, read = (getattr(pyreadstat, f"{verb}_{ending}") for verb in ("write", "read"))
    refused = -9.0 if ending == "sav" else "a"
    declared = "missing_ranges" if ending == "sav" else "missing_user_values"
    frame = pd.DataFrame(PEOPLE | {"sex": [2, 2, 2], "income": [10.0, refused, 30.0]})
    frame["born"] = [dt.date(2001, 2, day) for day in (1, 2, 3)]
    about = {"variable_value_labels": {"sex": {1: "male", 2: "female"}}}
    about |= {"column_labels": {"income": "Yearly income"}, declared: {"income": [refused]}}
    write(frame, source := str(tmp_path / f"t.{ending}"), **about)
    target = str(tmp_path / f"o.{ending}")
    assert "In the copy" not in applied(source, target)
    (before, old), (after, new) = (read(path, user_missing=True) for path in (source, target))
    pd.testing.assert_frame_equal(after, before.assign(repaired=DECIDED), check_dtype=False)
    assert getattr(new, declared) == getattr(old, declared) != {}
    assert new.variable_value_labels == old.variable_value_labels
    assert new.column_labels[:-1] == old.column_labels
    said = applied(source, tmp_path / "o.csv")
    assert 'codes for missing are blank: "income"' in said
    assert 'their labels: "sex"' in said


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="only Linux has a device that is full")
@pytest.mark.parametrize("ending", ["xlsx", "csv", "parquet", "jsonl"])
@pytest.mark.filterwarnings("ignore")
def test_a_full_disk_is_bad_input(cli, tmp_path, ending):
    pd.DataFrame(PEOPLE).to_csv(source := tmp_path / "t.csv", index=False)
    (target := tmp_path / f"o.{ending}").symlink_to("/dev/full")
    ran = cli("apply", RULE, source, "-o", target)
    assert ran.code == 2
    assert "free some space" in ran.err


@pytest.mark.filterwarnings("ignore")
def test_one_person_of_an_unseen_group_is_decided_as_in_a_batch():
    people = pd.DataFrame({"sex": ["other", "female"], "age": 20, "score": 0.6})
    assert evenhand.apply(RULE, people[:1]).repaired[0] == evenhand.apply(RULE, people).repaired[0]
    assert evenhand.apply(RULE, people[:1], unseen="blank").repaired.isna().all()
    many = people.take([0] * 20)
    with pytest.raises(evenhand.InputError, match="check the spelling"):
        evenhand.apply(RULE, many)
    assert evenhand.apply(RULE, many, unseen="common").repaired.sum() == 20
