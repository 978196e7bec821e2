import numpy as np
import pandas as pd
import pytest
from result_codes import warning

import evenhand
from evenhand import InputError
from evenhand.profiles import profiles_for

NEW_YORK = {
    "Hispanic": (204, 408, 0.97),
    "White": (412, 797, 1.00),
    "Black": (170, 390, 0.84),
    "Pacific Islander": (52, 119, 0.85),
    "Asian": (302, 616, 0.95),
    "Native American": (18, 41, 0.85),
    "two or more": (96, 213, 0.87),
}


def counts(groups, **constant):
    rows = [
        {"race": name, "hired": hired, "n": n, **constant}
        for name, (chosen, total, *_) in groups.items()
        for hired, n in ((1, chosen), (0, total - chosen))
    ]
    return pd.DataFrame(rows)


def audit(frame, profile, **options):
    defaults = {"group": "race", "decision": "hired", "count": "n"}
    return evenhand.audit(frame, profile=profile, **defaults | options)


def by(result, table, key):
    return {row[key]: row for row in result.table(table).records()}


@pytest.mark.parametrize(
    ("focal", "reference", "ratio", "z", "fisher", "shortfall", "reverses"),
    [
        ((12, 40), (48, 80), 0.5, -3.098, 0.00341, 8, False),
        ((0, 20), (4, 80), 0, -1.021, 0.581, 0.8, True),
        ((1, 10), (3, 10), 1 / 3, -1.118, 0.582, 1, False),
        ((4500, 10000), (5000, 10000), 0.9, -7.080, 1.6e-12, 250, False),
    ],
)
def test_employment_figures(focal, reference, ratio, z, fisher, shortfall, reverses):
    result = audit(counts({"focal": focal, "other": reference}), "us-employment")
    row = by(result, "employment_tests", "group")["focal"]
    assert (row["ratio"], row["shortfall"]) == pytest.approx((ratio, shortfall))
    assert row["z"] == pytest.approx(z, abs=5e-4)
    assert row["fisher_p"] == pytest.approx(fisher, rel=0.03 if fisher < 1e-6 else 2e-3, abs=0)
    assert (row["below_four_fifths"], row["one_selection_reverses"]) == (ratio < 0.8, reverses)


def test_exactly_four_fifths_is_not_below_it():
    result = audit(counts({"focal": (60, 100), "other": (75, 100)}), "us-employment")
    assert by(result, "employment_tests", "group")["focal"]["below_four_fifths"] is False


def test_employment_is_tested_job_by_job():
    jobs = [
        counts({"women": (12, 20), "men": (48, 80)}, job="clerk"),
        counts({"women": (16, 80), "men": (4, 20)}, job="driver"),
    ]
    result = audit(
        pd.concat(jobs, ignore_index=True), "us-employment", strata="job", reference="race=men"
    )
    rows = [row for row in result.table("employment_tests").records() if row["group"] == "women"]
    ratios = {row["job"]: row["ratio"] for row in rows}
    assert ratios == pytest.approx({"all": 1, "clerk": 1, "driver": 1}, abs=5e-4)


def test_new_york_figures_and_unknown_people():
    result = audit(counts({**NEW_YORK, None: (5, 30)}), "nyc-ll144")
    rows = by(result, "nyc_race", "category")
    found = {
        k: (r["selected"], r["applicants"], round(r["impact_ratio"], 2)) for k, r in rows.items()
    }
    assert found == NEW_YORK
    assert "30 people" in result.table("nyc_race").note


def test_a_small_category_sets_the_ratios_unless_it_is_excluded_with_a_reason():
    frame = counts({"large": (500, 980), "edge": (5, 20)})
    assert "Under 2%" not in audit(frame, "nyc-ll144").table("nyc_race").note
    frame = counts({"large": (500, 1000), "tiny": (10, 10)})
    assert by(audit(frame, "nyc-ll144"), "nyc_race", "category")["large"]["impact_ratio"] == 0.5
    result = audit(frame, "nyc-ll144", exclude_small=True, justification="Too few to be stable.")
    large, tiny = result.table("nyc_race").records()
    assert (large["impact_ratio"], tiny["impact_ratio"], tiny["selection_rate"]) == (1, None, 1)
    assert "Too few to be stable." in result.table("nyc_race").note


@pytest.mark.parametrize(
    ("scores", "repeats"),
    [
        (range(1, 10), 1),
        (range(1, 10), [1, 1, 2, 1, 1, 1, 1, 5, 1]),
        ([1, 2, 5, 5, 5, 5, 5, 8, 9], 1),
        ([4] * 9, 1),
    ],
)
def test_scoring_rates_count_those_strictly_above_everyones_median(scores, repeats):
    frame = pd.DataFrame({"score": 1e6 + np.array(scores) / 10, "n": repeats})
    frame["sex"] = [None, None, *["female", "male"] * 3, "male"]
    result = audit(frame, "nyc-ll144", group="sex", decision=None, score="score")
    people = frame.loc[frame.index.repeat(frame.n)]
    expected = (people.score > people.score.median()).groupby(people.sex).mean().to_dict()
    assert {
        k: row["scoring_rate"] for k, row in by(result, "nyc_sex", "category").items()
    } == expected
    assert result.estimate("scoring_rate", "male").value == pytest.approx(expected["male"])


def test_lending_figures_against_the_control_group(examples):
    loans = pd.read_csv(examples / "loans.csv").assign(score=lambda frame: frame.score + 1e7)
    result = evenhand.audit(
        loans,
        group="sex",
        decision="approved",
        score="score",
        profile="us-lending",
        reference="sex=male",
    )
    women, men = (rows for _, rows in loans.groupby("sex"))
    (ratio,), (mean,) = (
        result.table(f"lending_{n}").records() for n in ("ratios", "mean_differences")
    )
    assert ratio["ratio"] == pytest.approx(
        women.approved.eq("yes").mean() / men.approved.eq("yes").mean()
    )
    squares = sum(rows.score.var() * (len(rows) - 1) for rows in (women, men))
    expected = (women.score.mean() - men.score.mean()) / np.sqrt(squares / (len(loans) - 2))
    assert mean["standardised_difference"] == pytest.approx(expected, rel=1e-6)
    assert mean["high"] - mean["low"] == pytest.approx(2 * 1.96 * np.sqrt(4 / 6000), rel=0.05)


def probable(rate, size=8000):
    random = np.random.default_rng(0)
    chance = random.beta(0.3, 0.7, size)
    approved = random.random(size) < np.where(random.random(size) < chance, rate, 0.7)
    frame = pd.DataFrame({"p": chance, "q": 1 - chance, "approved": approved})
    options = {"decision": "approved", "profile": "us-lending"}
    return frame, options | {"group_probability": {"Black": "p", "White": "q"}}


def test_group_probabilities_give_both_estimates_and_state_their_bias():
    from statsmodels.regression.linear_model import OLS

    frame, options = probable(0.35)
    result = evenhand.audit(frame, **options)
    rows = by(result, "lending_ratios", "estimator")
    weighted = np.average(frame.approved, weights=frame.p) / np.average(
        frame.approved, weights=frame.q
    )
    assert rows["weighted"]["ratio"] == pytest.approx(weighted)
    fit = OLS(frame.approved * 1.0, frame[["p", "q"]]).fit(cov_type="HC0")
    assert rows["linear"]["ratio"] == pytest.approx(fit.params.p / fit.params.q)
    assert fit.t_test([1, -rows["linear"]["low"]]).tvalue.item() == pytest.approx(1.96, abs=1e-3)
    assert rows["linear"]["low"] < 0.5 < rows["linear"]["high"] < rows["weighted"]["low"]
    assert result.verdict == "violation"
    assert any("understate" in line for line in result.assumptions)


def test_a_verdict_from_probabilities_needs_both_estimates():
    frame, options = probable(0.5)
    assert evenhand.audit(frame, **options).verdict == "inconclusive"
    frame, options = probable(0.7, 4000)
    options["group_probability"] = "Black=p"
    assert evenhand.audit(frame, **options).verdict == "inconclusive"
    nearly_known = frame.assign(p=np.where(frame.p > 0.5, 0.98, 0.01))
    assert evenhand.audit(nearly_known, **options).verdict == "within"
    options["group_probability"] = {"Black": "p", "White": "q"}
    with pytest.raises(InputError, match="add up to"):
        evenhand.audit(frame.assign(q=0.5), **options)


def test_the_eu_profile_shows_who_is_missing_what():
    frame = pd.DataFrame(
        {
            "race": ["one"] * 4 + ["two"] * 4 + [None] * 2,
            "hired": [1, 0] * 5,
            "good": [1, 1, 1, 0, 1, 0, None, None, 1, 1],
            "city": ["x"] * 7 + [None] * 3,
        }
    )
    result = audit(frame, "eu-ai-act", count=None, outcome="good")
    rows = by(result, "eu_representation", "group")
    assert {k: (r["share"], r["base_rate"]) for k, r in rows.items()} == {
        "one": (0.4, 0.75),
        "two": (0.4, 0.5),
        "(unknown)": (0.2, None),
    }
    missing = {
        (r["column"], r["group"]): r["missing"] for r in result.table("eu_missing_data").records()
    }
    assert (missing["good", "two"], missing["city", "two"], missing["city", "everyone"]) == (
        2,
        1,
        3,
    )


def test_canada_leaves_room_for_the_justification():
    assert (
        "justification" in warning(audit(counts(NEW_YORK), "canada"), "profile_incomplete").options
    )
    result = audit(counts(NEW_YORK), "canada", justification="The test mirrors the job.")
    assert result.table("justification").rows == [["The test mirrors the job."]]


@pytest.mark.parametrize("profile", profiles_for("audit"))
def test_each_profile_gives_its_source_and_date_and_no_blessing(profile):
    result = audit(counts({"one": (500, 1000), "two": (500, 1000)}), profile)
    about = by(result, "profile", "item")
    assert about["source"]["text"]
    assert "last checked 20" in about["date"]["text"]
    assert "complian" not in (result.to_json() + str(result)).lower()


@pytest.mark.parametrize(
    ("profile", "options", "message"),
    [
        ("nyc", {}, "nyc-ll144"),
        ("nyc-ll144", {"exclude_small": True}, "justification=TEXT"),
        ("nyc-ll144", {"group_probability": "A=n"}, "inferred"),
        ("us-employment", {"count": None, "weight": "n"}, "`count`"),
        (None, {"justification": "Because."}, "`profile`"),
    ],
)
def test_options_that_do_not_suit_the_profile_are_refused(profile, options, message):
    with pytest.raises(InputError, match=message):
        audit(counts(NEW_YORK), profile, **options)
