"""What is peculiar to each database behind Ibis."""

import ibis
import pytest
from data_helpers import cells, count, notes
from ibis.backends.sql import compilers

from evenhand import InputError


@pytest.fixture
def database():
    connection = ibis.sqlite.connect()
    connection.con.execute("CREATE TABLE t (g TEXT, d INTEGER, x REAL, n INTEGER)")
    rows = [("A", 1, 0.5, 1), ("A", "", 0.25, 2.5), ("B", 0, "NA", 3), ("B", 1, "", 4)]
    connection.con.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    yield connection
    connection.disconnect()


def test_text_among_numbers_in_sqlite_is_never_zero(database):
    table = database.table("t")
    assert cells(count(table)) == {("A", 1): 1, ("B", 0): 1, ("B", 1): 1}
    tally = count(table, decision=None, number="x")
    assert (tally.sums["total"].tolist(), tally.rows.left_out) == ([0.75], {"missing x": 2})
    assert 'read as missing: "NA" (1 row)' in notes(tally)
    assert count(table, decision=None, number="n").sums["total"].tolist() == [3.5, 7]
    database.con.execute("INSERT INTO t VALUES ('B', 1, 'high', 1)")
    with pytest.raises(InputError, match='"x" is declared to hold numbers but has "high"'):
        count(table, number="x")


@pytest.mark.parametrize(
    ("backend", "options", "lacking"),
    [
        ("mssql", {"where": "g = A"}, "Regex"),
        ("mysql", {"where": "g = A"}, "RegexReplace"),
        ("mysql", {"sample": 2}, "Hash"),
        ("trino", {"sample": 2}, "Hash"),
    ],
)
def test_what_a_backend_lacks_is_refused_by_name(database, monkeypatch, backend, options, lacking):
    """Each query goes through that backend's own compiler, and then runs on SQLite."""
    table, run = database.table("t").select("g"), type(database).to_pyarrow

    def compiled_first(connection, query, **settings):
        getattr(compilers, backend).compiler.to_sqlglot(query)
        return run(connection, query, **settings)

    monkeypatch.setattr(type(database), "to_pyarrow", compiled_first)
    monkeypatch.setattr(type(database), "name", backend)
    tally = count(table.mutate(x=0.5), decision=None, number="x")
    assert tally.sums["total"].tolist() == [1, 1]
    assert f"not tested on {backend}" in notes(tally)
    with pytest.raises(InputError, match=f"for {backend} .*{lacking}.*to_pyarrow"):
        count(table, decision=None, **options)
