"""What a newcomer meets first: arrays in place of columns, the help, and the docstrings."""

import doctest
import importlib
import inspect
import pydoc
import shlex
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evenhand
from evenhand import scorers, testing
from evenhand.analyses.registry import ANALYSES
from evenhand.extend.contract import assert_same, people

TABLE = people(400)[["g", "h", "d", "y", "s", "w"]]
PUBLIC = {name: getattr(evenhand, name) for name in evenhand.__all__}
PUBLIC |= {"fairness_score": scorers.fairness_score, "fairness_scorer": scorers.fairness_scorer}
PUBLIC |= {"assert_fair": testing.assert_fair}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}


@pytest.mark.parametrize(
    "kind", [pd.Series, np.asarray, list, tuple, pd.Categorical, pl.Series, pa.array]
)
def test_roles_take_the_values_themselves(kind):
    group, decision, outcome = (kind(TABLE[name].tolist()) for name in "gdy")
    expected = evenhand.audit(
        TABLE.rename(columns={"g": "group"}), group="group", decision="d", outcome="y"
    )
    assert_same(expected, evenhand.audit(group=group, decision=decision, outcome=outcome))


@pytest.mark.parametrize(
    ("data", "group"),
    [
        (None, TABLE[["g", "h"]]),
        (None, [TABLE.g, TABLE.h]),
        (TABLE[["g"]], ["g", TABLE.h]),
        (TABLE, np.array(["g", "h"])),
        (TABLE, TABLE.columns[:2]),
        (pl.from_pandas(TABLE), ["g", "h"]),
        (TABLE.to_dict("list"), ["g", "h"]),
    ],
)
def test_values_and_names_can_be_mixed_and_a_series_keeps_its_name(data, group):
    expected = evenhand.audit(TABLE, group=["g", "h"], score="s", threshold=0.5, weight="w")
    values = {"score": TABLE.s.to_numpy()[:, None], "weight": TABLE.w}
    assert_same(expected, evenhand.audit(data, group=group, threshold=0.5, **values))


def test_a_test_split_is_matched_by_position_with_fresh_predictions():
    part = TABLE[200:]
    found = evenhand.audit(group=part.g, decision=pd.Series(part.d.to_numpy()))
    assert_same(evenhand.audit(part, group="g", decision="d"), found)


@pytest.mark.parametrize("kind", [pd.Series, np.asarray])
def test_a_tables_own_column_is_the_one_that_a_model_is_probed_on(kind):
    table = TABLE[["h", "s"]]
    options = {"model": lambda rows: rows.s + 0.5 * (rows.h == "u"), "feature": "s"}
    expected = evenhand.individual(table, group="h", **options)
    assert expected.estimate("flip_breach_share", "u").value == 1
    assert_same(expected, evenhand.individual(table, group=kind(table.h), **options))


def test_a_model_is_not_handed_the_values_of_other_roles():
    def model(rows):
        assert list(rows.columns) == ["s"]
        return rows.s

    found = evenhand.audit(TABLE[["s"]], group=TABLE.g, outcome=TABLE.y, model=model, threshold=0.5)
    assert_same(evenhand.audit(TABLE, group="g", outcome="y", score="s", threshold=0.5), found)


def test_a_table_of_two_rows_takes_names_and_no_table_takes_values():
    table = {"Sex": ["f", "m"], "Town": ["x", "x"], "hired": [10, 40], "n": [100, 100]}
    by_name = evenhand.audit(table, group=["sex", "town"], selected="hired", count="n")
    by_value = evenhand.audit(group=table["Sex"], selected=table["hired"], count=table["n"])
    for result in (by_name, by_value):
        assert result.estimate("selection_rate", "f").value == 0.1


def test_two_series_of_one_name_stay_apart():
    found = evenhand.audit(group=TABLE.g, decision=TABLE.d.rename("y"), outcome=TABLE.y)
    assert_same(evenhand.audit(TABLE, group="g", decision="d", outcome="y"), found)


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        ({"decision": TABLE.d[:-1]}, "has 400 values, and `decision` has 399"),
        ({"decision": TABLE.d.sample(frac=1, random_state=0)}, "same index in different orders"),
        ({"decision": TABLE.d, "data": {"x": TABLE.s[::-1]}}, "same index in different orders"),
        ({"decision": TABLE.d, "data": {"x": [1]}}, "has 400 values, and column"),
        ({"decision": TABLE.d.set_axis(range(1, 401))}, "same index in different orders"),
        ({"decision": TABLE.d.to_numpy()[:4], "data": TABLE}, "has 4 values"),
        ({"score": TABLE[["s", "w"]].to_numpy()}, "holds 2 values for each person"),
        ({"decision": TABLE.d, "data": "loans.csv"}, "can only go beside a table in memory"),
    ],
)
def test_values_that_cannot_be_matched_are_refused(roles, cause):
    with pytest.raises(evenhand.InputError, match=cause):
        evenhand.audit(group=TABLE.g, **roles)


@pytest.mark.parametrize("name", ANALYSES.built_in)
def test_the_first_screen_of_help_holds_the_roles_and_an_example(cli, name):
    options, function = ANALYSES[name].options, getattr(evenhand, name)
    assert list(inspect.signature(function).parameters)[1 : len(options.roles) + 1] == [
        *options.roles
    ]
    in_python = pydoc.render_doc(function, renderer=pydoc.plaintext).splitlines()[:24]
    assert len(in_python[2]) < 200 and any(">>> result = " in line for line in in_python)
    shown = cli(name, "--help").out
    first_screen = "\n".join(shown.splitlines()[:40])
    assert all(options.entry(role).flag in first_screen for role in options.roles)
    listed = {line.split()[0] for line in shown.splitlines() if line.startswith("  --")}
    assert not listed & {entry.flag for entry in options.declared() if entry.refused}


@pytest.mark.long
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_is_documented_and_its_example_runs(
    name, examples, tmp_path, monkeypatch, cli
):
    text = inspect.getdoc(FUNCTIONS[name])
    assert all(f"{part}\n---" in text for part in ("Parameters", "Returns", "Examples"))
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        text, {"evenhand": evenhand, **PUBLIC}, name, None, 0
    )
    assert example.examples and not doctest.DocTestRunner().run(example).failed
    if name in ANALYSES:
        assert cli(name, *shlex.split(ANALYSES[name].options.example)).code == 0


def test_an_error_has_a_code_and_names_its_options():
    with pytest.raises(evenhand.InputError) as raised:
        evenhand.audit(TABLE, group="g", decision="d", min_ratio=2)
    assert (raised.value.code, raised.value.options) == ("bad_value", ("min_ratio",))


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("bounding", "Change Decisions Question Range"),
        ("plain_form", "Column Reading"),
        ("text", "Reader"),
        ("causal.independence", "Check"),
        ("data.messages", "listed"),
    ],
)
def test_the_names_that_the_last_release_exported_can_be_imported(module, names):
    imported = importlib.import_module(f"evenhand.{module}")
    assert all(callable(getattr(imported, name)) for name in names.split())
