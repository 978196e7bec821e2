"""Merged tallies give the result of one pass."""

import json

import numpy as np
import pandas as pd
import pytest
from data_helpers import assert_same_figures

import evenhand
from evenhand import InputError


@pytest.fixture(scope="module")
def loans(examples):
    frame = pd.read_csv(examples / "loans.csv").head(900)
    random = np.random.default_rng(2)
    frame["score"] = frame.score.round(1)
    frame["w"] = np.where(frame.index % 97, random.gamma(1, 2, 900), np.nan)
    frame["n"] = random.integers(0, 4, 900)
    # The first site has its own spelling, and every site some gaps.
    frame.loc[:299, "sex"] = frame.sex.str.upper()
    frame.loc[::50, "sex"] = "N/A"
    frame.loc[::70, "approved"] = None
    return frame


DECISIONS = {"group": "sex", "decision": "approved", "outcome": "repaid"}


@pytest.mark.parametrize(
    "options",
    [
        DECISIONS,
        {**DECISIONS, "group": ["sex", "age"], "bins": "age=30,50", "where": "income > 30"},
        {**DECISIONS, "strata": "degree", "weight": "w"},
        {**DECISIONS, "count": "n", "weight": "w", "positive_is": "burden"},
        {"group": "sex", "score": "score", "threshold": 0.6, "outcome": "repaid", "weight": "w"},
    ],
)
def test_merged_tallies_equal_one_pass(loans, tmp_path, options):
    for site in range(3):
        evenhand.tally(loans[300 * site :][:300], **options, output=tmp_path / f"{site}.json")
    whole = evenhand.audit(loans, **options)
    assert_same_figures(evenhand.audit(tmp_path / "*.json", **options), whole)
    assert_same_figures(evenhand.audit(evenhand.merge(tmp_path)), whole)


def test_a_tally_answers_narrower_questions(loans):
    saved = evenhand.tally(loans, **{**DECISIONS, "group": ["sex", "region"]})
    narrower = {**DECISIONS, "where": "region != North"}
    assert_same_figures(evenhand.audit(saved, **narrower), evenhand.audit(loans, **narrower))


def test_a_site_may_lack_the_positive_value():
    options = {"group": "g", "decision": "d=hired"}
    sites = [evenhand.tally({"g": ["A", "B"], "d": [d, d]}, **options) for d in ("hired", "no")]
    rates = [e.value for e in evenhand.audit(sites).estimates if e.metric == "selection_rate"]
    assert set(rates) == {0.5}


def test_the_commands(cli, examples, tmp_path):
    roles = ("--group", "sex", "--decision", "approved")
    for name, where in (("young", "age < 40"), ("old", "age >= 40")):
        rows = pd.read_csv(examples / "loans.csv").query(where)
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        ran = cli("tally", tmp_path / f"{name}.csv", *roles, "--output", tmp_path / f"{name}.json")
        assert f"{len(rows):,} rows in 4 cells" in ran.out
    merged = cli("merge", tmp_path / "young.json", tmp_path / "old.json")
    assert (merged.json["format"], len(merged.json["cells"])) == (1, 4)
    (tmp_path / "all.json").write_text(merged.out)
    ours = cli("audit", tmp_path / "all.json", "--json", "-").json
    whole = cli("audit", examples / "loans.csv", *roles, "--json", "-").json
    assert [ours[key] == whole[key] for key in ("rows", "estimates", "gaps")] == [True] * 3
    over = cli("merge", tmp_path / "old.json", "--output", tmp_path / "old.json")
    assert (over.code, "is an input" in over.err) == (2, True)


def test_what_a_tally_cannot_do_is_refused(loans):
    saved = evenhand.tally(loans, **{**DECISIONS, "group": "age"}, bins="age=30")
    for attempt, message in [
        (lambda: evenhand.merge(saved, saved), "counted twice"),
        (lambda: evenhand.merge(saved, evenhand.tally(loans, **DECISIONS)), "differ in `group`"),
        (lambda: evenhand.audit(saved, cluster="n"), "not made with `cluster`"),
        (lambda: evenhand.tally(loans, group="sex", decision="score"), "not plainly two-valued"),
        (lambda: evenhand.audit(saved, bins="age=40"), "only in bands"),
        (lambda: evenhand.audit(saved, where="age > 35"), "does not hold each value"),
        (lambda: evenhand.audit(saved, weight="w"), "not made with `weight`"),
        (lambda: evenhand.audit(saved, group="sex"), 'no column "sex"'),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"cells": [[["A", "1", "1"], -1, 1]]}, "not a valid tally"),
        ({"cells": [[["A"], 1, 1]]}, "cell 1"),
        ({"cells": [[["A", "1", "1"], 2, 2, 10.0, 1.0]]}, "cell 1"),
    ],
)
def test_a_damaged_tally_is_refused(loans, tmp_path, change, message):
    path = tmp_path / "t.json"
    path.write_text(json.dumps({**evenhand.tally(loans, **DECISIONS).to_dict(), **change}))
    with pytest.raises(InputError, match=message):
        evenhand.audit(path)
