"""Saved rules, `apply` and the estimator. The sample rule is never regenerated."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator
from worlds.repair import TWO

import evenhand

RULE = Path(__file__).parents[1] / "surface" / "rules" / "thresholds-format-1.json"
ROWS = [
    ["id", "sex", "age", "score", "note", "note"],
    ["007", "F", "30", "0.40", "=1+1", "-1.5e3"],
    ["008", "FEMALE ", "50", "0.69", 'a "b",\nc', "x;@y"],
    ["009", "male", "20", "0.6", "NA", ""],
    ["010", "male", "60", "0.56", "é", "1.10"],
    ["011", "", "20", "0.54", "", ""],
    ["012", "male", "20", "", "", ""],
]
DECIDED = ["repaired", "1", "0", "1", "1", "0", ""]


@pytest.fixture
def file(tmp_path):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows(ROWS)
    return tmp_path / "t.csv"


def read(path):
    with path.open(newline="", encoding="utf-8") as text:
        return list(csv.reader(text))


def test_the_first_format_decides_as_it_did_and_every_cell_is_kept(cli, file):
    ran = cli("apply", RULE, file, "-o", out := file.with_name("o.csv"), "--verbatim")
    assert read(out) == [[*row, decided] for row, decided in zip(ROWS, DECIDED, strict=True)]
    assert "male × age 40 and over and no known group (2 rows)" in ran.err
    assert "common cut-off, 0.55" in ran.err
    assert '"score" is missing in 1 row' in ran.err


def test_a_lottery_has_its_stated_chance():
    table = pd.DataFrame({"sex": "male", "age": 20, "score": np.repeat([0.49, 0.5], 4000)})
    with pytest.warns(UserWarning, match="never"):
        shares = evenhand.apply(RULE, table).groupby("score").repaired.mean()
    assert list(shares) == pytest.approx([0, 0.25], abs=0.02)


def test_formulas_stay_text(cli, file):
    ran = cli("apply", RULE, file, "-o", out := file.with_name("o.csv"))
    assert [row[4:6] for row in read(out)[1:3]] == [["'=1+1", "-1.5e3"], [ROWS[2][4], "x;'@y"]]
    assert "2 values" in ran.err
    cli("apply", RULE, file, "-o", out := file.with_name("o.xlsx"))
    first = openpyxl.load_workbook(out).active[2]
    assert [cell.value for cell in first] == ["007", "F", 30, "0.40", "=1+1", "-1.5e3", 1]
    assert first[4].data_type == "s"


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "tsv"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_types_and_order_survive_many_batches(tmp_path, ending):
    size = 60_000 if ending == "parquet" else 50
    table = pd.DataFrame({"id": np.arange(size) + 2**60, "sex": "female", "age": 20})
    table["score"] = np.arange(size) % 10 / 10
    table.to_parquet(tmp_path / "t.parquet")
    returned = evenhand.apply(
        RULE, tmp_path / "t.parquet", output=(out := tmp_path / f"o.{ending}")
    )
    expected = table.assign(repaired=(table.score >= 0.4) * 1)
    readers = {"parquet": pd.read_parquet, "tsv": pd.read_table}
    written = readers.get(ending, lambda path: pd.read_json(path, lines=True, precise_float=True))
    for found in (returned, written(out)):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


def test_unseen_groups_can_be_left_blank_or_refused_and_a_failure_writes_nothing(cli, file):
    cli("apply", RULE, file, "-o", out := file.with_name("o.csv"), "--unseen", "blank")
    assert [row[-1] for row in read(out)[4:6]] == ["", ""]
    before = out.read_bytes()
    ran = cli("apply", RULE, file, "-o", out, "--unseen", "refuse")
    assert (ran.code, out.read_bytes()) == (2, before)
    assert "row 4" in ran.err
    assert "is an input" in cli("apply", RULE, file, "-o", file).err
    assert "--column" in cli("apply", RULE, out, "-o", file.with_name("p.csv")).err
    assert sorted(path.name for path in file.parent.iterdir()) == ["o.csv", "t.csv"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": 3}, "upgrade"),
        ({"format": 2}, "damaged"),
        ({"reading": {"positive_side": "low"}}, "damaged"),
        ({"kind": "other"}, "not a saved rule"),
        ({"otherwise": "high"}, "damaged"),
        ({"cutoffs": []}, "damaged"),
        ({"score": None}, "--model"),
        ({"reading": {"bins": 3}}, "--bins"),
    ],
)
def test_a_bad_rule_is_refused(cli, file, change, said):
    (path := file.with_name("r.json")).write_text(json.dumps(json.loads(RULE.read_text()) | change))
    ran = cli("apply", path, file, "-o", file.with_name("o.csv"))
    assert ran.code == 2
    assert said in ran.err


def test_a_rule_for_a_model_refuses_another(tmp_path):
    table = pd.DataFrame(TWO.rows(np.random.default_rng(0), 3000))
    (code := tmp_path / "m.py").write_text("def score(rows):\n    return rows.s\n")
    result = evenhand.repair(table, group="g", outcome="y", model=f"{code}:score")
    by_model = evenhand.apply(result, table, model=f"{code}:score")
    assert by_model.equals(evenhand.apply(result, table, score="s"))
    code.write_text("def score(rows):\n    return 1 - rows.s\n")
    with pytest.raises(evenhand.InputError, match="has changed"):
        evenhand.apply(result, table, model=f"{code}:score")


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_passes_scikit_learns_checks():
    results = check_estimator(evenhand.RepairedClassifier(), on_fail=None)
    assert len(results) > 40
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


def test_the_estimator_repairs_and_survives_pickling_and_saving(tmp_path):
    train, fresh = (pd.DataFrame(TWO.rows(np.random.default_rng(n), n)) for n in (8000, 50_000))
    labels = np.array(["no", "yes"])[train.y]
    model = evenhand.RepairedClassifier(group="g").fit(train[["g", "s"]], labels)
    predicted = pickle.loads(pickle.dumps(model)).predict(fresh[["g", "s"]]) == "yes"
    assert 0.8 < predicted[fresh.g == "b"].mean() / predicted[fresh.g == "a"].mean() < 0.95
    assert model.estimator_.n_features_in_ == 1
    model.save(tmp_path / "r.json")
    loaded = evenhand.RepairedClassifier.load(tmp_path / "r.json", score="p")
    scored = fresh.assign(p=model.estimator_.predict_proba(fresh[["s"]])[:, 1])
    assert (loaded.predict(scored) == predicted).all()
    array = np.column_stack([train.s, train.g == "a"])
    folds = KFold(2, shuffle=True, random_state=0)
    assert (
        cross_val_score(evenhand.RepairedClassifier(group=1), array, labels, cv=folds).min() > 0.75
    )
    with pytest.raises(evenhand.InputError, match=r"No rule was found.*more people would do"):
        model.fit(train[["g", "s"]][::100], labels[::100])
