"""One person's decision: its verdict, its headline and its certificate."""

import copy
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand import kernel
from evenhand.core.errors import InputError
from evenhand.proofs.show import as_html, as_latex, as_text

NEAR_MISS, HOPELESS, APPROVED, ON_THE_LINE = 1, 2, 3, 4
GRAPH = "sex, age -> income; income, age -> decision"
DECISION = "counterfactual_decision"


def lender(rows):
    return 0.5 + 0.1 * rows.income + 0.02 * rows.age


@pytest.fixture(scope="module")
def loans():
    """Being male adds 1 to income, and so 0.1 to the score."""
    random = np.random.default_rng(0)
    male, age = random.integers(2, size=1500), random.normal(size=1500)
    income = male + 0.3 * age + random.normal(size=1500)
    male[:4], age[:4], income[:4] = 0, 0, [-0.2, -2.0, 0.5, -1.0]
    table = pd.DataFrame({"sex": np.where(male, "male", "female"), "age": age, "income": income})
    return table.assign(score=lender)


def run(table, row, method, **options):
    options = {"model": lender, "threshold": 0.5, "graph": GRAPH, "protected": "sex", **options}
    return evenhand.counterfactual(table, row=row, method=method, **options)


def certificate_of(result):
    [certificate] = [each for each in result.certificates if each["claim"] == "decision"]
    return certificate


@pytest.mark.parametrize(("method", "stated"), [("structural", None), ("sequent", "monotone")])
@pytest.mark.parametrize(
    ("row", "verdict", "words"),
    [
        (NEAR_MISS, "violation", "negative decision. As male they would have got a positive one"),
        (HOPELESS, "within", "negative decision. As male they would have got the same"),
        (APPROVED, "within", "positive decision. As male they would have got the same"),
        (ON_THE_LINE, "inconclusive", "the data allow either"),
    ],
)
def test_the_headline_is_about_this_persons_decision(loans, method, stated, row, verdict, words):
    result = run(loans, row, method, discrete=stated)
    finding, certificate = result.finding(DECISION), certificate_of(result)
    assert finding.verdict == verdict
    assert result.setup["headline"].startswith(f"Row {row} got a ")
    assert words in result.setup["headline"]
    low, high = finding.details["counterpart_scores"]
    assert low < loans.score[row - 1] + 0.1 < high
    theorem = kernel.prove(certificate)
    assert theorem.holds == (verdict == "within")
    assert theorem.conclusion["changes"] == (verdict == "violation")


@pytest.mark.parametrize("method", ["strata", "sequent"])
def test_the_groups_finding_stands_apart_and_ranks_alone_give_no_pass(loans, method):
    result = run(loans, HOPELESS, method, model=None, score="score")
    group = result.finding("counterfactual_effect")
    assert (group.verdict, group.is_aside) == ("violation", True)
    assert result.verdict == result.finding(DECISION).verdict == "inconclusive"
    assert "method" in result.finding(DECISION).advice.options
    assert "would have got the same, but that is not shown" in result.setup["headline"]


def test_a_criterion_chooses_between_the_person_and_the_group(loans):
    assert run(loans, HOPELESS, "sequent", criterion="counterfactual_effect").verdict == "violation"
    both = run(loans, HOPELESS, "structural")
    assert both.verdict == "violation"
    assert 'change of score too, the verdict is "violation"' in both.setup["headline"]
    assert run(loans, HOPELESS, "structural", criterion=DECISION).verdict == "within"
    with pytest.raises(InputError, match="one person's decision"):
        run(loans, None, "sequent", criterion=DECISION)


def test_without_a_threshold_the_headline_says_whom_the_verdict_is_about(loans):
    headline = run(loans, HOPELESS, "strata", threshold=None).setup["headline"]
    assert headline.startswith("Row 2 scores 0.3")
    assert "about their group" in headline


def test_a_discrete_score_gives_only_bounds():
    # 70% of one group are approved and 40% of the other, so at least half of its refusals turn.
    table = pd.DataFrame({"A": [0, 0, 1, 1], "f": [0, 1, 0, 1], "n": [6000, 4000, 3000, 7000]})
    options = {"graph": "A -> f", "protected": "A", "model": None, "score": "f", "count": "n"}
    refused, approved = (run(table, row, "sequent", **options) for row in (1, 2))
    assert refused.finding(DECISION).details["chance_of_change"] == pytest.approx(
        [0.5, 1], abs=0.04
    )
    assert (refused.verdict, approved.verdict) == ("violation", "inconclusive")
    assert evenhand.verify(refused, data=table).valid


def test_a_proof_covers_the_person_and_an_open_path_leaves_them_undefined(loans):
    proved = run(loans, HOPELESS, "sequent", model=lambda t: t.age / 50 + 0.4, model_input="age")
    assert proved.verdict == "within"
    hidden = run(loans, HOPELESS, "sequent", graph=f"{GRAPH}; sex <-> income")
    assert hidden.verdict == "undefined"
    assert "cannot be judged" in hidden.setup["headline"]


@pytest.mark.parametrize("method", ["structural", "sequent"])
def test_verify_recomputes_the_counterpart(loans, method):
    certificate = certificate_of(run(loans, NEAR_MISS, method, level=0.9))

    def verified(changed, model=lender):
        return evenhand.verify(changed, data=loans, model=model).certificates[0]

    assert "were confirmed" in verified(certificate).reason
    assert "it would be the opposite" in verified(certificate).statement
    for show in (as_text, as_html, as_latex):
        assert "The decision is negative" in show(certificate)
    assert not verified(certificate, lambda rows: lender(rows) + 0.001).valid
    forged = {**certificate, "counterpart": {"scores": ["0.45", "0.49"]}, "holds": True}
    assert evenhand.verify(forged).valid
    assert "recomputes as" in verified(forged).reason
    for key, value in (("row", HOPELESS), ("settings", {"mechanisms": "code.py:run"})):
        forged = copy.deepcopy(certificate)
        forged["evidence"][key] = value
        assert not verified(forged).valid


def claim(score, counterpart, holds):
    about = {"format": 1, "claim": "decision", "graph": [["A", "f"]], "intervention": {"A": "m"}}
    return {**about, "score": score, "threshold": "-1", "counterpart": counterpart, "holds": holds}


def test_the_kernel_against_every_score_in_the_range():
    grid = [Fraction(at, 2) for at in range(-5, 2)]
    for score in grid:
        for low, high in ((low, high) for low in grid for high in grid if low <= high):
            same = [(x >= -1) == (score >= -1) for x in grid if low <= x <= high]
            counterpart = {"scores": [str(low), str(high)]}
            theorem = kernel.prove(claim(str(score), counterpart, all(same)))
            assert theorem.conclusion["changes"] == (not any(same))
            assert not kernel.check(claim(str(score), counterpart, not all(same))).valid


@pytest.mark.parametrize(
    "counterpart",
    [
        {"scores": ["2", "1"]},
        {"scores": ["--1", "1"]},
        {"scores": ["1", "2"], "chance": ["1", "1"]},
        {"chance": ["0", "0"]},
        {"chance": ["-1", "0"], "tolerance": "1/20"},
        {"chance": ["0", "0.051"], "tolerance": "1/20"},
        [],
    ],
)
def test_the_kernel_refuses(counterpart):
    assert kernel.check(claim("0", {"chance": ["0", "0.05"], "tolerance": "1/20"}, True)).valid
    assert not kernel.check(claim("0", counterpart, True)).valid
