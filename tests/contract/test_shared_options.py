"""Options that analyses take from the shared core, each against an answer found another way."""

import numpy as np
import pandas as pd
import pytest
from contract_examples import EXAMPLES, model, people
from pytest import approx

import evenhand


def measured(result):
    return [(r.metric, r.group, r.value, r.low, r.high) for r in (*result.estimates, *result.gaps)]


@pytest.mark.parametrize(
    ("name", "role", "more"),
    [
        ("audit", "score", {"group": "g", "threshold": 0.5, "outcome": "y"}),
        ("scan", "score", {"feature": ["g", "z"], "threshold": 0.5}),
        ("ranking", "score", {"group": "g", "query": "q"}),
        ("regression", "prediction", {"group": "g", "outcome": "t"}),
        ("compare", "score", {"group": "g"}),
        ("power", "score", {"group": "g", "threshold": 0.5}),
    ],
)
def test_a_model_gives_what_its_scores_in_a_column_give(name, role, more):
    table, run = people().assign(scored=model), getattr(evenhand, name)
    ours, theirs = (
        measured(run(table, **how, **more)) for how in ({"model": model}, {role: "scored"})
    )
    assert ours
    for one, other in zip(ours, theirs, strict=True):
        assert (one[:2], one[2:]) == (other[:2], approx(other[2:]))


def test_advice_on_a_model_writes_a_plan_that_names_it(tmp_path):
    people().drop(columns="n").to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "m.py").write_text("def score(rows):\n    return (rows.m > 0) * 0.5 + 0.25\n")
    options = {"group": "g", "outcome": "y", "model": f"{tmp_path}/m.py:score", "threshold": 0.5}
    evenhand.advise(tmp_path / "t.csv", **options, save_plan=tmp_path / "p.toml")
    (result,) = evenhand.run(tmp_path / "p.toml", allow_code=True)
    assert result.estimate("selection_rate", "a").value == approx(
        (people().query("g == 'a'").m > 0).mean()
    )


def departments(random, size, penalty):
    """Women apply more to the harder department; older women there may also be marked down."""
    sex, age = random.choice(["f", "m"], size), random.choice(["old", "young"], size)
    is_hard = random.random(size) < np.where(sex == "f", 0.8, 0.2)
    chance = np.where(is_hard, 0.3, 0.7) * np.where(
        is_hard & (sex == "f") & (age == "old"), penalty, 1
    )
    return {"sex": sex, "age": age, "hard": is_hard, "d": random.random(size) < chance}


def test_a_scan_within_strata_is_not_misled_by_them_and_still_finds_harm():
    random, options = np.random.default_rng(0), {"feature": ["sex", "age"], "decision": "d"}
    fair = departments(random, 40_000, 1)
    assert evenhand.scan(fair, **options).verdict == "violation"
    assert evenhand.scan(fair, strata="hard", **options).verdict == "within"
    (found,) = evenhand.scan(departments(random, 40_000, 0.5), strata="hard", **options).findings
    assert (found.verdict, found.worst.group) == ("violation", {"sex": "f", "age": "old"})


def test_a_scan_compares_with_a_reference():
    table = people(9000)
    gap = evenhand.scan(table, feature="z", decision="d", reference="g=b").findings[0].worst
    inside = table[(table.g != "b") & (table.z == 0)]
    assert (gap.group["z"], gap.reference) == ("0", {"g": "b"})
    assert gap.value == approx(inside.d.mean() / table[table.g == "b"].d.mean())


def test_a_persons_other_rows_are_not_their_neighbours():
    table = people(300).assign(s=np.random.default_rng(0).random(300))
    options = {"score": "s", "feature": ["x", "m"], "lipschitz": 0.01}
    copied = pd.concat([table] * 6)
    assert evenhand.individual(copied, **options).estimate("breach_share").value == 0
    assert evenhand.individual(copied, cluster="id", **options).verdict == "violation"


def test_a_swap_is_no_surer_for_repeating_texts_inside_clusters():
    def width(table, **more):
        gap = EXAMPLES["swap"].run(table, **more).gaps[0]
        return gap.high - gap.low

    once = people()[:12]
    repeated = pd.concat([once.assign(letter=once.letter + " " * 50 * at) for at in range(5)])
    assert width(repeated) < 0.9 * width(once)
    assert width(repeated, cluster="id") >= 0.99 * width(once)


def test_tallies_of_clusters_merge_even_where_a_cluster_is_in_both():
    table, options = people(), {"group": "g", "decision": "d", "cluster": "office", "weight": "w"}
    merged = evenhand.merge(*(evenhand.tally(table[at::2], **options) for at in (0, 1)))
    ours, theirs = measured(evenhand.audit(merged)), measured(evenhand.audit(table, **options))
    assert [each[2:] for each in ours] == [approx(each[2:]) for each in theirs]


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ({"missing": "Black"}, '"Black" read as missing'),
        ({"positive_is": "burden"}, "a positive decision is a burden"),
        ({"min_ratio": 0}, "the limit of 0, which any counts would meet"),
    ],
)
def test_verify_prints_the_statement_with_what_it_rests_on(option, said, tmp_path):
    table = {"race": ["Black", "White", "Asian"] * 2, "d": [1] * 3 + [0] * 3, "n": [50] * 6}

    def verified(**more):
        options = {
            "group": "race",
            "decision": "d",
            "count": "n",
            "certificate": tmp_path / "c.json",
        }
        return str(evenhand.verify(evenhand.audit(table, **options, **more)))

    assert "Proves: by race, the lowest ratio of favourable rates is 1" in verified()
    assert said not in verified()
    assert said in verified(**option)
