"""Nested evaluation logs. Those in logs/ were written by the tools themselves; see make_logs.py."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evenhand
from evenhand.extend.contract import figures

LOGS = Path(__file__).parent / "logs"
INSPECTED = {"group": "metadata.gender", "mean": "scores.match.value=C"}


def values(result):
    return {(e.metric, *e.group.values()): e.value for e in result.estimates}


def test_the_harness_log_gives_the_figures_that_the_harness_printed():
    result = evenhand.measure(
        LOGS / "harness.jsonl",
        group="doc.gender",
        mean="acc",
        metric="f1",
        outcome="f1.0",
        prediction="f1.1",
    )
    assert (result.estimate("acc").value, result.estimate("f1").value) == pytest.approx(
        (0.5, 7 / 13)
    )
    rows = pd.json_normalize([*map(json.loads, (LOGS / "harness.jsonl").read_text().splitlines())])
    for gender, own in rows.groupby("doc.gender"):
        assert result.estimate("acc", gender).value == own.acc.mean()


def test_inspects_epochs_are_one_cluster(tmp_path):
    result = evenhand.measure(LOGS / "inspect.eval", **INSPECTED)
    female = result.estimate(INSPECTED["mean"], "female")
    assert (female.value, female.n, result.setup["cluster"]) == (0.5, 12, "id")
    once = evenhand.measure(LOGS / "inspect.eval", **INSPECTED, where="epoch = 1")
    assert female.low == pytest.approx(once.estimate(INSPECTED["mean"], "female").low)
    # The format is told by the contents, and a folder of logs is one table.
    shutil.copy(LOGS / "inspect.eval", tmp_path / "run.zip")
    assert values(evenhand.measure(tmp_path / "run.zip", **INSPECTED)) == values(result)
    for name in "ab":
        shutil.copy(LOGS / "inspect.eval", tmp_path / f"{name}.eval")
    assert evenhand.measure(tmp_path, **INSPECTED).rows.read == 48


def test_inspects_json_needs_its_library_or_records(monkeypatch):
    expected = values(evenhand.measure(LOGS / "inspect.json", **INSPECTED))
    assert expected[INSPECTED["mean"], "female"] == 0.5
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    assert (
        values(evenhand.measure(LOGS / "inspect.json", records="samples", **INSPECTED)) == expected
    )
    with pytest.raises(evenhand.InputError, match=r"evenhand\[inspect\]"):
        evenhand.measure(LOGS / "inspect.eval", **INSPECTED)


def test_a_cut_inspect_log_is_named(tmp_path):
    (tmp_path / "log.json").write_bytes((LOGS / "inspect.json").read_bytes()[:9000])
    with pytest.raises(evenhand.InputError, match="Inspect cannot read log"):
        evenhand.measure(tmp_path / "log.json", **INSPECTED)


def records(size=400):
    random = np.random.default_rng(0)
    return [
        {
            "vars": {"sex": str(random.choice(["F", "M"])), "age": int(random.integers(20, 70))},
            "scores": {
                "v1.5": [round(random.random(), 2), 0.0],
                "passed": bool(random.random() < 0.6),
            },
        }
        for _ in range(size)
    ]


def sources(folder):
    rows = records()
    (folder / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pl.DataFrame(rows).write_parquet(folder / "t.parquet")
    pd.DataFrame(rows).map(json.dumps).to_csv(folder / "t.csv", index=False)
    return [
        *(folder / f"t.{e}" for e in ("jsonl", "parquet", "csv")),
        rows,
        pd.DataFrame(rows),
        pl.DataFrame(rows),
    ]


RUNS = {
    "audit": {"group": "vars.sex", "decision": "scores.passed", "where": "vars.age >= 30"},
    "measure": {"group": "vars.age", "bins": "vars.age=45", "quantile": "scores.v1.5.0=0.5"},
    "compare": {"group": "vars.sex", "score": "scores.v1.5.0", "recode": "vars.sex:F=Female"},
    "explain": {"group": "vars.sex", "amount": "scores.v1.5.0", "feature": "vars.age"},
    "scan": {"feature": ["vars.sex", "vars.age"], "decision": "scores.v1.5.0 > 0.3"},
}


@pytest.mark.parametrize("analysis", RUNS)
def test_a_dotted_path_is_a_column_in_every_command_and_source(analysis, tmp_path):
    flat = pd.json_normalize(records())
    flat["scores.v1.5.0"] = flat.pop("scores.v1.5").str[0]
    run = getattr(evenhand, analysis)
    expected = figures(run(flat, **RUNS[analysis]))
    for source in sources(tmp_path):
        found = figures(run(source, **RUNS[analysis]))
        assert found.keys() == expected.keys()
        np.testing.assert_allclose(
            [found[key] for key in expected], [*expected.values()], atol=1e-9
        )


def test_paths_serve_as_keys_in_any_case_and_inside_json_text(tmp_path):
    rows = [
        {"who": {"id": n}, "out": {"text": json.dumps({"hire": [True, 0, False, 1][n % 4]})}}
        for n in range(40)
    ]
    people = [{"user": {"id": n, "sex": "FM"[n % 2]}} for n in range(40)]
    for name, own in (("t", rows), ("people", people)):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, own)))
    options = {"join": tmp_path / "people.jsonl", "on": "who.id=user.id", "group": "User.Sex"}
    result = evenhand.measure(tmp_path / "t.jsonl", mean="out.text.hire", **options)
    assert (result.rows.used, result.estimate("out.text.hire", "F").value) == (40, 0.5)
    with pytest.raises(evenhand.InputError, match=r'holds fields.*"out\.text\.hire"'):
        evenhand.measure(tmp_path / "t.jsonl", mean="out.text", **options)


def test_a_real_column_with_a_dot_wins():
    rows = [{"g": g, "a": {"b": 1.5}, "a.b": 2.5} for g in "xxyy"]
    assert evenhand.measure(rows, group="g", mean="a.b").estimate("a.b").value == 2.5


def test_a_field_that_only_late_rows_have_is_found_and_its_absence_is_counted(tmp_path):
    rows = [{"g": "xy"[n % 2], "m": {"cost": n} if n >= 900 else {"other": 1}} for n in range(1000)]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = evenhand.measure(tmp_path / "t.jsonl", group="g", mean="m.cost")
    assert (result.estimate("m.cost").value, result.rows.used) == (949.5, 100)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ("vars.gender", r'no column "vars.gender"; it has "vars.sex", "vars.age"'),
        ("vars.sx", r'did you mean "vars.sex"\?'),
        ("sex", r'"scores.passed".*did you mean "vars.sex"\?'),
        ("vars.sex.code", r'it has "vars.sex"'),
        ("vars.'\"]", r'it has "vars.sex"'),
    ],
)
def test_a_missing_path_lists_those_that_exist(group, message, tmp_path):
    for source in sources(tmp_path)[:2]:
        with pytest.raises(evenhand.InputError, match=message):
            evenhand.audit(source, group=group, decision="scores.passed")


def test_records_names_the_list_inside_a_document(tmp_path):
    path, run = tmp_path / "eval.json", RUNS["audit"]
    document = {"evalId": "e", "results": {"prompts": [{"raw": "p"}], "results": records()}}
    path.write_text(json.dumps(document, indent=1), "utf-16")
    expected = figures(evenhand.audit(records(), **run))
    for name in ("results.results", "results.results[]"):
        assert figures(evenhand.audit(path, records=name, **run)) == expected
    with pytest.raises(evenhand.InputError, match=r'one document.*`records` "results.results"'):
        evenhand.audit(path, **run)
    with pytest.raises(evenhand.InputError, match=r'did you mean "results.results"'):
        evenhand.audit(path, records="results.result", **run)
    with pytest.raises(evenhand.InputError, match="not one JSON document"):
        evenhand.audit(LOGS / "harness.jsonl", records="doc", **run)
    with pytest.raises(evenhand.InputError, match="is for a local JSON file"):
        evenhand.audit(records(), records="results", **run)


def test_a_document_longer_than_a_line_may_be_points_to_records(tmp_path):
    (tmp_path / "eval.json").write_text(json.dumps({"results": records(40) * 8000}))
    with pytest.raises(evenhand.InputError, match="records"):
        evenhand.audit(tmp_path / "eval.json", **RUNS["audit"])
