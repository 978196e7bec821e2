"""Files as people save them give the clean result, or a message with the cause."""

import bz2
import errno
import gzip
import hashlib
import io
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from data_helpers import cells, count, notes, written

from evenhand import InputError
from evenhand.data import Query, RowOptions, open_table
from evenhand.data.sources import delimited, streams

CLEAN = "g,d,x\nRéunion,yes,1.5\nRéunion,no,2.25\nB,no,3\nB,no,1000.5\n"
CELLS = {("B", 0): 2, ("Réunion", 0): 1, ("Réunion", 1): 1}
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands": EUROPEAN.replace("1000,5", "1.000,5"),
    "quoted thousands": CLEAN.replace("1000.5", '"1,000.5"'),
    "declared separator": "sep=;\n" + EUROPEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": "Loans, first quarter\n\n" + CLEAN,
    "padded title": "Loans,,\nExported:,today,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("B,no,3", ",,\n\n  \nB,no,3"),
    "footer": CLEAN + "\nSource: the ledger\n",
    "repeated header": CLEAN.replace("B,no,3", f"\ufeff{HEADER}\nB,no,3"),
    "spaces": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace(",no", ',  "no"'),
    "capitals": HEADER.upper() + "\n" + BODY.replace("no", "NO"),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "gzip": gzip.compress(mtime=0, data=CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_gives_the_clean_result(tmp_path, form, either_size):
    tally = count(written(tmp_path, SAVED_AS[form]), number="x")
    assert cells(tally) == CELLS
    assert tally.sums["total"].tolist() == [1003.5, 2.25, 1.5]
    assert (tally.rows.read, tally.rows.used) == (4, 4)


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", '1 line above the header ("Loans first quarter")'),
        ("footer", "Source: the ledger"),
        ("repeated header", "1 repeated header"),
        ("blank rows", "blank row"),
        ("Windows-1252", "Windows-1252"),
        ("decimal commas", "decimal mark is a comma"),
    ],
)
def test_what_was_skipped_or_assumed_is_reported(tmp_path, form, said, either_size):
    assert said in notes(count(written(tmp_path, SAVED_AS[form]), number="x"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CLEAN + "B,no\nB,no,1\n", "line 6 has 2 fields where the header has 3"),
        (CLEAN * 3 + "B,C,no,1\n", "line 16 has 4 fields"),
        (CLEAN + 'B,"no,1\nB,no,2\n', "line 6 opens a double quote"),
        (CLEAN + '"B,no,1\nB,no,2\n"C,no,3\n', "line 6 opens a double quote"),
        ('g,d,x\nA,1,"1,234"\n', '"1,234" could be a fraction or thousands.*--decimal'),
        ("g;d;x\nA;1;1.234\n", '"1.234" could be a fraction or thousands'),
        ("g;d;x\nA;1;1,5\nA;1;2.5\n", 'has both "1,5" and "2.5"'),
        ("g,d,x\nA,1,5%\nA,1,0.1\n", "mixes units"),
        ("g,d,x\nA,1,2\nA,1,about 3\n", 'row 2: "x" should hold numbers but has "about 3"'),
        ("g,d,x\nA,1,2\nA,1,inf\n", "row 2.*finite"),
        ("g,d,x\nЖенщина,1,2\n".encode("cp1251"), "--encoding"),
        (CLEAN.encode() + BODY.encode("cp1252"), "mixes UTF-8"),
        (gzip.compress(mtime=0, data=CLEAN.encode())[:-9], "cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(200)), "not text"),
        (b"PAR1\x15\x04 and no more", "cannot read t.csv"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        ("g,d,x,x\nA,1,2,3\n", '2 columns named "x" .* different contents'),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused(tmp_path, content, message, either_size):
    with pytest.raises(InputError, match=message):
        count(written(tmp_path, content), number="x")


@pytest.mark.parametrize(
    ("content", "options", "total"),
    [
        ('g,d,x\nA,1,"1,234"\n', {"decimal": ","}, 1.234),
        ('g,d,x\nA,1,"1,234"\n', {"decimal": "."}, 1234),
        ("g;d;x\nA;1;1.234\n", {"decimal": ","}, 1234),
        ("g:d:x\nA:1:2\n", {"separator": ":"}, 2),
        ("a,b,c\ng,d,x\nA,1,2\n", {"header_row": 2}, 2),
        ("g,d,x\nЖенщина,1,2\n".encode("cp1251"), {"encoding": "cp1251"}, 2),
        ("g,d,x\nA,1,2\nA,1,-999\nA,1,refused\n", {"missing": ["-999", "refused"]}, 2),
        ("g,d,x,x\nA,1,2,2\n", {}, 2),
        ("g,,d,,x\nA,a,1,b,2\n", {}, 2),
        ("g,d,x,y,y\nA,1,2,3,4\n", {}, 2),
    ],
)
def test_an_option_settles_it(tmp_path, content, options, total, either_size):
    assert count(written(tmp_path, content), number="x", **options).sums["total"] == [total]


def test_trouble_late_in_a_large_file(tmp_path):
    start = "g,d,x\n" + "007,1,2\n" * (streams.HEAD_BYTES // 8 + 1)
    late = count(written(tmp_path, (start + "é,0,2.5\n").encode("cp1252")), number="x")
    assert late.labels["g"].values == ("007", "é")
    assert late.sums["total"][1] == 2.5
    with pytest.raises(InputError, match="has 4 fields"):
        count(written(tmp_path, start + "A,1,2,5\n"))


def test_a_long_line_names_its_limit(tmp_path):
    with pytest.raises(InputError, match=r"line 2 is longer.*--max-line-length"):
        count(written(tmp_path, "g,d\n" + "A" * 200 + ",1\n"), max_line_length=100)


FRAME = pd.read_csv(io.StringIO(CLEAN))
WRITERS = {
    "t.parquet": FRAME.to_parquet,
    "t.feather": FRAME.to_feather,
    "t.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False),
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "with index.csv": FRAME.to_csv,
    "it's [1].csv": FRAME.to_csv,
    "it's [1].parquet": FRAME.to_parquet,
    "folder": lambda path: FRAME.to_parquet(path, partition_cols=["g"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, name):
    written(tmp_path, "decoy", "it's 1.parquet")
    WRITERS[name](tmp_path / name)
    tally = count(tmp_path / name, number="x")
    assert cells(tally) == CELLS
    assert tally.sums["total"].sum() == 1007.25


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAME,
        lambda: FRAME.astype({"g": "category", "d": object, "x": "Float32"}),
        lambda: FRAME.set_index("g"),
        lambda: FRAME.assign(x=["1.5", 2.25, 3, 1000.5], d=[True, 0, "no", False]),
        lambda: pl.from_pandas(FRAME).cast({"g": pl.Categorical}),
        lambda: pl.from_pandas(FRAME).lazy(),
        lambda: pa.Table.from_pandas(FRAME),
        lambda: duckdb.connect().from_df(FRAME),
        lambda: FRAME.to_dict("list"),
        lambda: FRAME.to_dict("series"),
        lambda: FRAME.to_dict("records"),
        lambda: FRAME.to_records(),
    ],
)
def test_frames(make):
    assert cells(count(make(), number="x")) == CELLS
    with open_table(make()) as table:
        assert table.to_pandas(["g"])["g"].tolist() == FRAME["g"].tolist()
        assert table.fingerprint().startswith("sha256:")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"g": FRAME["g"], "d": FRAME["d"][::-1]}, '"g" and "d" have different indexes'),
        ({"g": ["A"], "d": [1, 0]}, '"d" has 2 values but "g" has 1'),
        ({"g": "AB", "d": [1, 0]}, "one-dimensional"),
        ({"gg": ["A"], "d": [1]}, 'no column "g"; did you mean "gg"'),
        (3, "of type int"),
        (FRAME["g"], "of type Series"),
        ("nowhere.csv", 'no file "nowhere.csv"'),
        ("s3://bucket/t.parquet", "is an address"),
    ],
)
def test_unusable_data(data, message):
    with pytest.raises(InputError, match=message):
        count(data)


def test_several_files_match_by_name(tmp_path):
    FRAME[:2].to_csv(tmp_path / "1.csv", index=False)
    FRAME[2:][["x", "d", "g"]].to_csv(tmp_path / "2.csv", index=False, sep="\t")
    assert cells(count(tmp_path / "*.csv")) == cells(count(tmp_path)) == CELLS
    FRAME[["g", "d"]].to_csv(tmp_path / "3.csv", index=False)
    with pytest.raises(InputError, match='different columns: only one has "x"'):
        count(tmp_path)


def test_json_keeps_a_late_key_and_a_change_of_type(tmp_path):
    lines = '{"g": 7, "d": true}\n' * 30_000 + '{"g": "007", "d": "no", "late": 1}\n'
    path = written(tmp_path, lines, "t.jsonl")
    assert cells(count(path)) == {("007", 0): 1, ("7", 1): 30_000}
    assert count(path, number="late").rows.used == 1


def test_sheets(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME[:1].to_excel(book, sheet_name="Old")
        FRAME.to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match='"Old", "New"; choose one with --sheet'):
        count(path)
    assert cells(count(path, sheet="new")) == cells(count(path, sheet=2)) == CELLS


def test_a_workbook_keeps_every_digit(tmp_path):
    frame = pd.DataFrame({"g": ["007", "08"], "x": [0.49999999999, 1.5e-12]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    with open_table(tmp_path / "t.xlsx") as table:
        assert table.to_pandas().to_dict() == frame.to_dict()


def test_parquet_names_that_differ_only_in_case(tmp_path):
    pd.DataFrame({"G": ["A"], "g": ["B"], "d": [1]}).to_parquet(tmp_path / "t.parquet")
    assert cells(count(tmp_path / "t.parquet")) == {("B", 1): 1}


def test_one_column_of_text_stays_as_written(tmp_path):
    with open_table(written(tmp_path, 'text\nWell, he left\nNan\n"She ""left"""\n')) as table:
        assert table.texts("text") == ["Well, he left", "Nan", 'She "left"']


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(delimited, "write_records", fail)
    with pytest.raises(InputError, match="TMPDIR"):
        count(written(tmp_path, CLEAN))


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path):
    texts = [f"{row}" + "a" * 30_000 for row in range(40)]
    pd.DataFrame({"g": texts, "d": 1}).to_excel(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="--max-workbook-size"):
        count(tmp_path / "t.xlsx", max_workbook_size=1)


def test_standard_input_loads_neither_pandas_nor_arrow():
    script = (
        "import sys; from evenhand.data import *\n"
        "options = RowOptions(group=('g',), where='x > 2')\n"
        "with open_table('-', options) as table:\n"
        "    people = Query(table, options, flags={'d': Flag('d')}).collect()\n"
        "print(people.row, {'pandas', 'pyarrow'} & set(sys.modules))"
    )
    ran = subprocess.run([sys.executable, "-c", script], input=CLEAN.encode(), capture_output=True)
    assert (ran.stdout.strip(), ran.stderr) == (b"[2 3 4] set()", b"")


def test_duckdb_may_not_fetch_extensions():
    with open_table(FRAME) as table:
        setting = "SELECT current_setting('autoinstall_known_extensions')"
        assert table.engine.sql(setting).fetchall() == [(False,)]


def fingerprint(data, exact=False):
    with open_table(data) as table:
        return table.fingerprint(exact=exact)


def test_fingerprints(tmp_path):
    sha = hashlib.sha256(CLEAN.encode()).hexdigest()
    assert fingerprint(written(tmp_path, CLEAN)) == f"sha256:{sha}"
    assert fingerprint(FRAME) == fingerprint(FRAME.to_dict("list"))
    assert fingerprint({"g": ["ab", "c"]}) != fingerprint({"g": ["a", "bc"]})
    large = pd.DataFrame({"x": range(200_000)})
    changed = large.replace(12_345, 0)
    assert fingerprint(large).startswith("partial:")
    assert fingerprint(large, exact=True) != fingerprint(changed, exact=True)


def test_text_is_typed_as_a_model_expects(tmp_path, either_size):
    text = "n;x;code;ok;g\n1;0,5;007;true;Male\n;;;;\n2;NA;8;FALSE; male\n3;2;9;true;\n"
    with open_table(written(tmp_path, text)) as table:
        found = table.to_pandas()
        assert Query(table, RowOptions(group=("g",))).collect().row.tolist() == [1, 2]
        assert (table.is_numeric("x"), table.is_numeric("g")) == (True, False)
    expected = {
        "n": [1, 2, 3],
        "x": [0.5, None, 2],
        "code": ["007", "8", "9"],
        "ok": [True, False, True],
        "g": ["Male", "Male", None],
    }
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected))
