"""No person becomes a header, and no header a person."""

import zipfile

import pandas as pd
import pytest
import tomli_w
from data_helpers import cells, count, notes, written

import evenhand
from evenhand import InputError
from evenhand.data import InputOptions, open_table

pytestmark = pytest.mark.usefixtures("either_size")

ADULT = "39, Male, <=50K\n50, Male, >50K\n38, Female, <=50K\n28, Female, >50K\n"
CREDIT = ",X2,Y\nID,SEX,default\n1,2,1\n2,2,0\n3,1,1\n4,1,0\n"


def rates(data, **options):
    result = evenhand.audit(data, **options)
    found = [e for e in result.estimates if e.metric == "selection_rate" and e.group]
    return result.rows.read, {next(iter(e.group.values())): e.value for e in found}


def read(path, **options):
    with open_table(path, InputOptions.parse(options)) as table:
        return table.to_pandas().to_dict("list"), "\n".join(table.warnings)


@pytest.mark.parametrize(
    "content",
    [
        ADULT,
        "|1x3 Cross validator\n" + ADULT + "\n",
        "\ufeff" + ADULT.replace("\n", "\r\n"),
        ADULT.replace(",", "  ").replace("\n", " \n  "),
        "Adults,,\n,,\n" + ADULT + "Total,,4\n",
        ADULT.replace("39", "?"),
    ],
)
def test_a_file_with_no_header(tmp_path, content):
    path, expected = written(tmp_path, content), (4, {"Female": 0.5, "Male": 0.5})
    with pytest.raises(InputError, match=r"looks like data.*--columns"):
        read(path)
    assert rates(path, columns="age,sex,pay", group="sex", decision="pay=>50K") == expected
    assert rates(path, no_header=True, group="column2", decision="column3=>50K") == expected
    assert "named by --no-header" in read(path, no_header=True)[1]


@pytest.mark.parametrize(
    "content",
    [
        "0,1\n1,0\n1,1\n",
        "0.5\n0.7\n",
        "M,yes\nF,yes\nM,no\n",
        "M,yes\nM,yes\nM,yes\nF,no\n",
        "2024-01-03,Ann\n2024-01-04,Bo\n",
        "2020,Male,x\n2021,Male,y\n",
        "a;1,5;x\nb;2;y\n",
    ],
)
def test_a_first_row_that_looks_like_data_is_refused(tmp_path, content):
    path = written(tmp_path, content)
    with pytest.raises(InputError, match="--columns"):
        read(path)
    assert len(read(path, no_header=True)[0]["column1"]) == content.count("\n")


@pytest.mark.parametrize(
    ("content", "name", "is_remarked"),
    [
        ("group,2023,2024\nA,1,2\nB,3,4\n", "2024", True),
        ("0,1,2\n5,6,7\n8,9,1\n", "2", True),
        ("sex,hired\nF,hired\nM,rejected\n", "hired", True),
        ("sex,hired\nF,hired\nM,rejected\nF,hired\nF,hired\n", "hired", False),
        ("id,age,1\n1,30,0\n2,40,1\n", "1", False),
    ],
)
def test_names_that_resemble_data_still_name(tmp_path, content, name, is_remarked):
    table, said = read(written(tmp_path, content))
    assert len(table[name]) == content.count("\n") - 1
    assert ("--columns" in said) == is_remarked


def test_a_first_person_with_many_blanks_is_no_title(tmp_path):
    path = written(tmp_path, "7,,,,\n8,A,1,2,3\n9,B,1,2,3\n")
    assert read(path, no_header=True)[0]["column1"] == [7, 8, 9]


def test_columns_for_a_file_that_has_names(tmp_path):
    path, expected = written(tmp_path, "G,X\nA,1\nB,2\n"), {"g": ["A", "B"], "x": [1, 2]}
    assert read(path, columns="g,x")[0] == expected
    assert read(path, columns=["a", "b"], header_row=1)[0]["b"] == [1, 2]
    for options, message in (
        ({"columns": "a,b"}, "would count as a person; add --header-row 1"),
        ({"no_header": True}, "looks like column names"),
        ({"no_header": True, "header_row": 1}, "contradict"),
        ({"columns": "a,b,c", "header_row": 1}, "3 names, but t.csv has 2 columns"),
        ({"columns": "a", "header_row": 1}, "1 name, but t.csv has 2 columns"),
        ({"columns": "a,a"}, "a name of its own"),
        ({"member": "t.csv"}, "--member is for zip"),
        ({"keep_codes": "G"}, "--keep-codes is for a Stata"),
    ):
        with pytest.raises(InputError, match=message):
            read(path, **options)
    with pytest.raises(InputError, match="--columns is for a local text file"):
        read(expected, columns="a,b")


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("names", [("SEX", "default"), ("x2", "Y=1")])
def test_two_header_rows(tmp_path, names, form):
    path = written(tmp_path, CREDIT)
    if form == "xlsx":
        pd.read_csv(path, header=None).to_excel(
            path := tmp_path / "t.xlsx", header=False, index=False
        )
    assert rates(path, group=names[0], decision=names[1]) == (4, {"1": 0.5, "2": 0.5})
    assert count(path, group=names[0], decision=names[1], sample=3).rows.used == 3
    assert "lines 1 to 2 all name the columns" in read(path)[1]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("g,age,pay\n,years,USD\n", ["g", "age", "pay"]),
        ("Q1,Q2,Q3\nSex?,Age?,Pay?\nQID1,QID2,QID3\n", ["Q1", "Q2", "Q3"]),
        ("g,age,pay\n,,USD\n", ["g", "age", "pay"]),
        (",Pay,\ng,before,after\n", ["g", "before", "after"]),
        (",Men,Women\njob,hired,hired\n", ["job", "Men hired", "Women hired"]),
    ],
)
def test_kinds_of_second_header_row(tmp_path, header, names):
    table = read(written(tmp_path, header + "A,1,2\nB,3,4\n"))[0]
    assert table == dict(zip(names, [["A", "B"], [1, 3], [2, 4]], strict=True))


def test_joined_exports_repeat_both_rows_of_names(tmp_path):
    path = written(tmp_path, CREDIT * 2)
    assert rates(path, group="SEX", decision="default=1") == (8, {"1": 0.5, "2": 0.5})


def test_a_person_with_words_for_numbers_is_no_header(tmp_path):
    for first in ("A,refused,unknown,1", "Z,NA,n/a,yes", "A,old,rich,yes"):
        path = written(tmp_path, f"g,age,pay,d\n{first}\nA,1,2,yes\nB,3,4,no\n")
        assert count(path).rows.used == 3
    doubtful = written(tmp_path, "g,x\nSex,Age\n" + "A,1\nB,2\n" * 2)
    assert "--header-row 2" in notes(count(doubtful, decision=None))


@pytest.mark.parametrize(
    "content",
    [
        'g  x   d\n"A a"  1.5 1\n   B 20   0  \n',
        'g x d\r\n"A a" 1.5\t1\r\nB 20\t0\r\n',
        'g\u00a0x d\n"A a"\u00a0 1.5 1\nB 20 0\n',
        '# Loans\n\ng   x  d\n"A a" 1.5 1\nB 20 0\n',
    ],
)
def test_runs_of_spaces(tmp_path, content):
    for options in ({}, {"separator": "space"}):
        assert cells(count(written(tmp_path, content), **options)) == {("A a", 1): 1, ("B", 0): 1}


@pytest.mark.parametrize(
    "content", ["full name\nAnn Lee\nBo Li\n", "text\nAged 30 now\nAged 41 now\nAged 52 now\n"]
)
def test_words_are_not_columns(tmp_path, content):
    name, *values = content.splitlines()
    assert read(written(tmp_path, content))[0] == {name: values}


def test_a_plan_and_verify_read_the_file_in_the_same_way(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("adult.data", ADULT * 50)
        archive.writestr("adult.test", ADULT)
    reading = {"columns": ["age", "sex", "pay"], "member": "adult.data"}
    options = {"group": "sex", "decision": "pay=>50K", **reading}
    result = evenhand.audit(tmp_path / "t.zip", **options, certificate=tmp_path / "c.json")
    assert result.rows.read == 200
    assert reading.items() <= result.certificates[0]["evidence"]["options"].items()
    assert evenhand.verify(tmp_path / "c.json", data=tmp_path / "t.zip").valid
    plan = {"format": 1, "data": "t.zip", "analysis": [{"kind": "audit", **options}]}
    (planned,) = evenhand.run(written(tmp_path, tomli_w.dumps(plan), "plan.toml")).results
    assert (planned.rows, planned.estimates) == (result.rows, result.estimates)
