"""Archives, ARFF and the statistical packages' files, as their own tools write them."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data_helpers import cells, count, notes, written
from scipy.io import arff

import evenhand
from evenhand import InputError
from evenhand.data import open_table

FRAME = pd.DataFrame({"g": ["A", "A", "B"], "d": [1, 0, 0]})
CSV = FRAME.to_csv(index=False)
CELLS = {("A", 0): 1, ("A", 1): 1, ("B", 0): 1}


def zipped(folder, members):
    with zipfile.ZipFile(folder / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return folder / "t.zip"


def test_a_zip_with_one_table(tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx")
    for content in (CSV, FRAME.to_parquet(), (tmp_path / "t.xlsx").read_bytes()):
        extras = {"__MACOSX/._t": "x", "data/.DS_Store": "x", "README.txt": "x", "t.names": "x"}
        tally = count(zipped(tmp_path, {"data/t": content, **extras}))
        assert cells(tally) == CELLS
        assert 'read "data/t", not "README.txt", "t.names"' in notes(tally)


def test_a_zip_with_several(tmp_path):
    path = zipped(tmp_path, {"a/1.csv": CSV, "b/1.csv": CSV, "../2.csv": "g,d\nC,1\n"})
    assert cells(count(path, member="2.csv")) == {("C", 1): 1}
    assert cells(count(path, member="b/1.csv")) == CELLS
    assert count(path, member="*.csv").rows.read == 7
    for member, message in ((None, "choose one with --member"), ("1.csv", "in full"), ("x", "no")):
        with pytest.raises(InputError, match=message):
            count(path, member=member)


def test_a_zip_that_cannot_be_unpacked(tmp_path):
    with pytest.raises(InputError, match="--max-workbook-size"):
        count(zipped(tmp_path, {"t.csv": CSV * 100_000}), max_workbook_size=1)
    content = bytearray(zipped(tmp_path, {"t.csv": CSV}).read_bytes())
    content[40] ^= 0xFF
    with pytest.raises(InputError, match=r"cannot unpack t\.csv"):
        count(written(tmp_path, bytes(content)))
    with pytest.raises(InputError, match="holds no table"):
        count(zipped(tmp_path, {"README": "x"}))


ARFF = """% Who was hired, and why
@RELATION 'the hires'

@attribute g {'A a', B}
@ATTRIBUTE 'the score'\tREAL
@attribute d {no,yes}
@data
"""
DENSE = "'A a',1.5,yes\n% a remark\nB,?,no\n'A a',0,no\n"


@pytest.mark.parametrize(
    "content",
    [
        ARFF + DENSE,
        (ARFF + DENSE).replace("\n", "\r\n").encode("utf-16"),
        gzip.compress((ARFF + DENSE).encode()),
        ARFF + "\"A a\" , 1.5 , yes % hired\nB\t?\tno\n\n'A\\ a',0,no,\n",
        ARFF + "{1 1.5, 2 yes}\n{0 B,1 ?}\n{}\n",
    ],
)
def test_arff(tmp_path, content):
    expected = pd.DataFrame(arff.loadarff(written(tmp_path, ARFF + DENSE, "dense.arff"))[0])
    expected[["g", "d"]] = expected[["g", "d"]].map(bytes.decode)
    with open_table(written(tmp_path, content, "t.arff")) as table:
        pd.testing.assert_frame_equal(table.to_pandas(), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "B,1\n", "line 8 has 2 values for 3 attributes"),
        (ARFF + "B,1,no, {5}\n", r"line 8 ends in a weight, \{5\}"),
        (ARFF + "{3 1}\n", "indexes from 0 to 2"),
        (ARFF + "'B,1,no\n", "not closed"),
        (ARFF.replace("@data", ""), "no @data"),
        (ARFF.replace("REAL", "relational"), "line 5: cannot read"),
    ],
)
def test_broken_arff(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        count(written(tmp_path, content))


SURVEY = pd.DataFrame({"g": [1, 1, 2, 2, 9], "d": [1, 0, 0, 0, 1], "x": [20, 30, 40, 99, 50]})
LABELS = {"g": {1: "Male", 2: "Female", 9: "Refused"}, "d": {0: "No", 1: "Yes"}, "x": {99: "99+"}}
LABELLED = {("Female", 0): 2, ("Male", 0): 1, ("Male", 1): 1}


def stata(path, version=15):
    frame = SURVEY.assign(g=[1, 1, 2, 2, "a"])
    labels = LABELS | {"g": {1: "Male", 2: "Female", "a": "Refused"}}
    pyreadstat.write_dta(
        frame, path, version=version, variable_value_labels=labels, missing_user_values={"g": ["a"]}
    )


def spss(path, missing=9, **settings):
    pyreadstat.write_sav(
        SURVEY, path, variable_value_labels=LABELS, missing_ranges={"g": [missing]}, **settings
    )


@pytest.mark.parametrize(
    "write",
    [stata, lambda p: stata(p, 12), spss, lambda p: spss(p, {"lo": 7, "hi": 9}, compress=True)],
)
def test_value_labels_and_missing_codes(tmp_path, write):
    write(path := tmp_path / "survey")
    tally = count(path, number="x")
    assert (cells(tally), tally.rows.left_out) == (LABELLED, {"unknown group": 1})
    assert tally.sums["total"].sum() == 189
    for said in ('Refused" (1 row)', '"1 = Male", "2 = Female"', 'as stored, even "99 = 99+"'):
        assert said in notes(tally)
    assert "99+" not in notes(count(path))
    assert count(path, keep_codes="G").labels["g"].values == ("1", "2")
    assert count(path, not_missing="refused").labels["g"].values == ("Female", "Male", "Refused")
    assert count(path, missing=2).labels["g"].values == ("Male",)
    assert cells(count(written(tmp_path, gzip.compress(path.read_bytes())))) == LABELLED
    with pytest.raises(InputError, match=r"cannot read t\.csv as a S"):
        count(written(tmp_path, path.read_bytes()[:300]))


def test_codes_that_share_a_label_stay_apart(tmp_path):
    labels = {"g": {1: "Other", 2: "other"}}
    pyreadstat.write_sav(SURVEY, tmp_path / "t.sav", variable_value_labels=labels)
    assert set(count(tmp_path / "t.sav").labels["g"].values) == {"Other (1)", "other (2)", "9"}


@pytest.mark.parametrize("writer", ["write_xport", "write_sas7bdat", "write_por"])
def test_sas_and_portable_files(tmp_path, writer):
    frame = pd.concat([FRAME, pd.DataFrame({"g": ["B"], "d": [np.nan]})])
    getattr(pyreadstat, writer)(frame, tmp_path / "t")
    tally = count(tmp_path / "t")
    assert (cells(tally), tally.rows.left_out) == (CELLS, {"missing decision": 1})


def test_sas_takes_labels_from_the_catalog_beside_it(tmp_path, monkeypatch):
    pyreadstat.write_sas7bdat(SURVEY, tmp_path / "t.sas7bdat", variable_format={"g": "SEXF"})
    assert count(tmp_path / "t.sas7bdat").labels["g"].values == ("1", "2", "9")
    # Only SAS can write a catalog, so the library's reading of one is supplied.
    formats = pyreadstat.metadata_container()
    formats.value_labels = {"SEXF": LABELS["g"]}
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path, encoding: (None, formats))
    members = {"t.sas7bdat": (tmp_path / "t.sas7bdat").read_bytes(), "formats.sas7bcat": ""}
    tally = count(zipped(tmp_path, members), keep_undisclosed=True)
    assert tally.labels["g"].values == ("Female", "Male", "Refused")
    assert "come from formats.sas7bcat" in notes(tally)


def selection_rates(data):
    result = evenhand.audit(data, group="g", score="x", threshold=0.7)
    return [e.value for e in result.estimates if e.metric == "selection_rate" and e.group]


@pytest.mark.parametrize("version", [114, 118])
def test_statas_floats_meet_a_threshold(tmp_path, version):
    frame = pd.DataFrame({"g": pd.Categorical(["F", "M"] * 2), "x": np.float32([0.7, 0.7, 0, 0])})
    frame.to_stata(tmp_path / "t.dta", version=version)
    assert selection_rates(tmp_path / "t.dta") == [0.5, 0.5]


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_files_that_store_a_score_in_32_and_64_bits(tmp_path, form):
    for group, kind in (("F", "float32"), ("M", "float64"), ("X", "float32")):
        frame = pd.DataFrame({"g": group, "x": np.array([0.7, 0.699], kind), "y": [{"x": 1}] * 2})
        (tmp_path / f"site={group}").mkdir()
        getattr(frame, f"to_{form}")(tmp_path / f"site={group}" / f"t.{form}")
    assert selection_rates(tmp_path) == [0.5, 0.5, 0.5]
    if form == "parquet":
        assert count(tmp_path, None, group="site").labels["site"].values == ("F", "M", "X")
