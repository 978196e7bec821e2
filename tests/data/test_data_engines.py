"""One suite for every engine: each must give what pandas works out from the same rows."""

import socket
import subprocess
import sys

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from data_helpers import cells, count, written

from evenhand import InputError
from evenhand.data import Flag, Number, Query, RowOptions, open_table
from evenhand.data.sources import delimited

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(8)
    size = 600
    return pd.DataFrame(
        {
            "g": random.choice(np.array(["A", "A", "a ", "B's", "007", "N/A", None], object), size),
            "age.years": random.integers(18, 70, size),
            "d": random.choice(["yes", "no", "Y", ""], size, p=[0.4, 0.4, 0.15, 0.05]),
            "y": random.random(size) < 0.4,
            "x": np.where(random.random(size) < 0.05, np.nan, random.random(size)),
            "n": random.integers(0, 4, size),
            "w": random.random(size) + 0.1,
            "id": np.where(random.random(size) < 0.1, np.nan, random.integers(0, 80, size)),
        }
    )


def test_tally_matches_pandas(on_engine, people):
    options = RowOptions.parse(
        {
            "group": "g",
            "strata": "age.years",
            "bins": "age.years=40",
            "where": "age.years >= 20 and (y = true or g != 007 or g is missing)",
            "count": "n",
            "weight": "w",
            "cluster": "id",
        }
    )
    with open_table(on_engine(people), options) as table:
        query = Query(table, options, flags={"d": Flag("d")}, numbers={"x": Number("x")})
        tally = query.tally({"high": nw.col("x") >= 0.5}, {"x": nw.col("x") * nw.col("weight")})

    rows = people.assign(
        g=people.g.map({"A": "A", "a ": "A", "B's": "B's", "007": "007"}),
        band=np.where(people["age.years"] < 40, "under 40", "40 and over"),
        d=people.d.map({"yes": 1, "Y": 1, "no": 0}),
        high=people.x >= 0.5,
        total=people.n * people.w,
    )
    rows = rows[(rows["age.years"] >= 20) & (rows.y | (rows.g != "007"))]
    rows = rows.dropna(subset=["g", "d", "x"])
    assert (tally.rows.read, tally.rows.used) == (600, len(rows))
    rows, by, order = rows[rows.n > 0], ["g", "band", "d", "high"], list(cells(tally))
    assert cells(tally) == rows.groupby(by).n.sum().to_dict()
    sums = rows.assign(x=rows.x * rows.total).groupby(by)[["total", "x"]].sum().loc[order]
    np.testing.assert_allclose([tally.weight, tally.sums["x"]], sums.T, rtol=1e-9)

    each = rows.loc[rows.index.repeat(rows.n)].reset_index()
    each["id"] = each.id.fillna(-1.0 - each.index.to_series())
    by_cluster = each.pivot_table("w", by, "id", "sum", 0).loc[order].to_numpy()
    gram = np.zeros((len(tally), len(tally)))
    gram[tally.gram.cell_a, tally.gram.cell_b] = tally.gram.value
    np.testing.assert_allclose(gram, by_cluster @ by_cluster.T, rtol=1e-9)
    assert tally.keys["high"].dtype == bool
    relative = np.zeros_like(gram)
    relative[tally.gram.cell_a, tally.gram.cell_b] = tally.gram.relative
    shares = by_cluster / by_cluster.sum(axis=0)
    np.testing.assert_allclose(relative, shares @ shares.T, rtol=1e-9)


def test_sums_may_read_flags_and_many_labels(on_engine, people):
    with open_table(on_engine(people)) as table:
        query = Query(table, RowOptions(group=("id",)), flags={"y": Flag("y")})
        tally = query.tally(sums={"positives": nw.col("y") * nw.col("weight")})
    assert cells(tally) == {
        (f"{group:.0f}", y): size for (group, y), size in people.groupby(["id", "y"]).size().items()
    }
    assert tally.sums["positives"].tolist() == (tally.count * tally.flags["y"]).tolist()
    assert tally.unknown.count.sum() == people.id.isna().sum()


def test_stacked_numbers(on_engine):
    with open_table(on_engine(pd.DataFrame({"a": [1.5, 1.5], "b": [2, None]}))) as table:
        numbers = {"a": Number("a"), "b": Number("b", required=False)}
        query = Query(table, RowOptions(), numbers=numbers)
        found = query.fetch(query.stacked(["a", "b"]).drop_nulls())
    assert sorted(zip(found["name"], found["x"], strict=True)) == [("a", 1.5), ("a", 1.5), ("b", 2)]


def test_numbers_in_text(on_engine):
    data = pd.DataFrame({"g": "A", "d": 1, "x": ["1.234,5", " 0,25", "NA", None], "w": -1})
    table = on_engine(data)
    tally = count(table, number="x")
    assert (tally.sums["total"][0], tally.rows.left_out) == (1234.75, {"missing x": 2})
    with pytest.raises(InputError, match='"w" has the negative value "-1"'):
        count(table, weight="w")


def test_rows_leave_a_remote_engine_only_as_a_seeded_sample(on_engine):
    frame = pd.DataFrame({"g": ["A", "B"] * 200, "d": 1})
    data = on_engine(frame)
    if on_engine.is_remote:
        with open_table(data) as table:
            for gather in (table.to_pandas, Query(table, RowOptions()).collect):
                with pytest.raises(InputError, match="--sample N"):
                    gather()
    sample = count(data, sample=100)
    assert (sample.rows.read, sample.rows.left_out) == (400, {"not in the --sample": 300})
    assert 35 <= sample.count[0] <= 65
    assert cells(count(on_engine(frame.sort_values("g")), sample=100)) == cells(sample)


@pytest.mark.spark
def test_spark_reads_files_as_duckdb_does(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "is_long", lambda head: True)
    frame = pd.DataFrame({"g": ["007", "007", "08"], "d": [1, 0, 0]})
    frame.to_parquet(tmp_path / "folder", partition_cols=["g"])
    expected = cells(count(frame))
    for data in (
        tmp_path / "folder",
        (tmp_path / "folder").as_uri(),
        written(tmp_path, frame.to_csv(index=False), "a [1].csv").as_posix(),
        written(tmp_path, 'g,d,note\n007,1,"two\nlines"\n007,0,\n08,0,\n', "lines.csv"),
        written(tmp_path, "g;d\n007;1\n;\ng;d\n007;0\n08;0\n", "untidy.csv"),
    ):
        tally = count(data, engine="spark")
        assert (cells(tally), tally.rows.read) == (expected, 3)


@pytest.mark.spark
def test_a_local_spark_reads_a_large_untidy_file(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "is_long", lambda head: True)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    for note in ("one line", '"two\nlines"'):
        path = written(tmp_path, f"Loans\n\nA,1,{note}\n,,\nA,0,x\nB,0,x\nTotal,1,\n")
        tally = count(path, engine="spark", columns="g,d,note")
        assert (cells(tally), tally.rows.read) == ({("A", 0): 1, ("A", 1): 1, ("B", 0): 1}, 3)


CLUSTER = """
import os, subprocess, sys, pyspark
from pyspark.sql import SparkSession
os.environ["SPARK_HOME"] = os.path.dirname(pyspark.__file__)
port, count, folder = sys.argv[1:]
settings = {
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": port,
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
}
SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
sys.argv = ["", folder, "local-cluster[2,1,1024]"]
exec(count)
subprocess.run([sys.executable, "-c", count, folder, f"sc://127.0.0.1:{port}"])
"""
COUNT = """
import sys
from evenhand.data import Flag, Query, RowOptions, open_table
options = RowOptions(group=("g",), spark=sys.argv[2])
with open_table(sys.argv[1], options) as table:
    tally = Query(table, options, flags={"decision": Flag("d")}).tally()
    print(table.engine.name, tally.fingerprint(), flush=True)
"""


@pytest.mark.spark
def test_two_executors_directly_and_through_spark_connect(needs_java, tmp_path, people, free_port):
    for part in range(4):
        people[part::4].to_parquet(tmp_path / f"{part}.parquet")
    command = [sys.executable, "-c", CLUSTER, str(free_port), COUNT, tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert ran.stdout.splitlines() == [f"Spark {count(people).fingerprint()}"] * 2, ran.stderr


@pytest.mark.spark
@pytest.mark.filterwarnings("ignore:PySpark does not yet")
def test_a_connect_address_is_checked(needs_java, people, monkeypatch):
    for name in ("grpc_proxy", "https_proxy", "GRPC_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"sc://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match="no Spark Connect server answers"):
            count(people, spark=address)
        with pytest.raises(InputError, match="must hold no token"):
            count(people, spark=f"{address}/;token=example")
