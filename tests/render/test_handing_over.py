"""The public summary, and the answer to a complaint."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pytest

import evenhand
from evenhand.analyses.counterfactual.complaint import complaint_of
from evenhand.render.documents import DocumentOptions
from evenhand.render.files import rendered
from evenhand.render.suppression import CategoryCount, cells_to_hide


def new_york(races=30, **options):
    random = np.random.default_rng(0)
    sex = random.choice(["Female", "Male", "Decline to state"], 9000, p=[0.48, 0.48, 0.04])
    race = random.choice(
        [f"Origin {chr(65 + n // 26)}{chr(97 + n % 26)}" for n in range(races)], 9000
    )
    table = {"sex": [*sex, "Female", "Female"], "race": [*race, "Rare", "Rare"]}
    table["hired"] = random.random(9002) < 0.4
    usual = {"group": ["sex", "race"], "decision": "hired", "profile": "nyc-ll144"}
    return evenhand.audit(table, **usual | options)


STATED = {"auditor": "Example Audits", "audit_date": "2026-11-30", "distribution_date": "May 2025"}


def test_new_yorks_summary_states_what_the_rule_asks_and_nothing_internal(pages_of):
    result = new_york()
    with pytest.raises(evenhand.InputError, match="--data-source"):
        pages_of(result, **STATED)
    pages = pages_of(result, **STATED, data_source="Historical data.")
    whole = " ".join(pages)
    assert "30 November 2026" in whole and f"unknown: {result.rows.unknown['sex']} people" in whole
    assert not re.search("--|[Vv]iolation|[Ii]nconclusive|sha256", whole)
    assert len(pages) > 2 and all("Impact ratio" in page and "Origin" in page for page in pages)
    name, applicants, selected, _, ratio = result.table("nyc_race").rows[0]
    assert re.search(rf"{name} {applicants} {selected} [\d.]+% {ratio:.2f}", whole)


def test_a_small_category_is_withheld_with_enough_others():
    page = rendered(
        [new_york(3)], "html", document=DocumentOptions(**STATED, data_source="x", suppress_below=5)
    )
    rows = re.findall(r"<tr><th scope=\"row\">(.*?)</tr>", page)
    hidden = [row for row in rows if "withheld" in row]
    assert all(row in hidden for row in rows if "Rare" in row) and 2 < len(hidden) < len(rows) / 2


@pytest.mark.parametrize("seed", range(6))
def test_no_hidden_count_can_be_worked_out(seed):
    """Against a search over whole tables: some other table must look the same."""
    random = np.random.default_rng(seed)
    people = random.integers(6, 12, (2, 3))
    people[0, 0] = 2
    selected = random.integers(1, people)

    def published(n, k):
        cells = [
            CategoryCount({"a": f"{i}", "b": f"{j}"}, n[i, j], k[i, j]) for i, j in np.ndindex(2, 3)
        ]
        cells += [CategoryCount({"a": f"{i}"}, n[i].sum(), k[i].sum()) for i in range(2)]
        return cells + [
            CategoryCount({"b": f"{j}"}, n[:, j].sum(), k[:, j].sum()) for j in range(3)
        ]

    truth = published(people, selected)
    hidden = cells_to_hide(truth, {("a",): 0, ("b",): 0, ("a", "b"): 0}, 5)
    assert 0 in hidden and len(hidden) == 4
    for part in range(2):
        others = []
        for change in itertools.product((-1, 0, 1), repeat=6):
            n, k = (
                each + np.reshape(change, (2, 3)) * (at == part)
                for at, each in enumerate((people, selected))
            )
            seen = zip(published(n, k), truth, strict=True)
            if (
                all(a == b or at in hidden for at, (a, b) in enumerate(seen))
                and ((k >= 0) & (k <= n)).all()
            ):
                others.append(change[0])
        assert any(others)


def test_a_complaint_gets_one_page(examples, pages_of):
    options = {"graph": examples / "loans.graph", "protected": "sex", "score": "score"}
    result = evenhand.counterfactual(examples / "loans.csv", **options, threshold=0.6, row=1)
    (page,) = pages_of(result, document="complaint")
    assert "This person got a positive decision" in page and "does not settle it" in page
    assert not re.search(r"--|\b[pq] =", page)
    with pytest.raises(evenhand.InputError, match="one person"):
        pages_of(new_york(2), document="complaint")


def summary_of(result, **more):
    return rendered([result], "html", document=DocumentOptions(**STATED, data_source="x", **more))


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"depth": 1}, "by both"),
        ({"group": "sex"}, "by both"),
        ({"sample": 5000}, "of a sample"),
        ({"call": "rejected"}, "were rejected were counted as the better off, which would turn"),
        ({"positive_is": "burden"}, "were hired were counted as the worse off, which would turn"),
    ],
)
def test_a_summary_that_would_mislead_is_refused(options, refusal):
    with pytest.raises(evenhand.InputError, match=refusal):
        summary_of(new_york(2, **options))


def test_a_summary_says_whom_a_filter_kept_and_an_audit_when_race_is_missing():
    assert "are counted: race != Rare" in summary_of(new_york(2, where="race != Rare"))
    table = {"sex": ["F", "M"] * 20, "town": ["a", "a", "b", "b"] * 10, "d": [1, 0, 0, 1, 1] * 8}
    result = evenhand.audit(table, group=["sex", "town"], decision="d", profile="nyc-ll144")
    assert any("by race/ethnicity, and no group" in each for each in result.warnings)


def test_a_ratio_beside_a_withheld_rate_is_published_as_a_bound():
    table = {"team": ["Ash", "Ash", "Elm", "Elm", "Oak", "Oak"], "d": [1, 0] * 3}
    table["n"] = [400, 600, 90, 10, 1, 2]
    result = evenhand.audit(table, group="team", decision="d", count="n")
    assert ">0.44" in summary_of(result)
    assert "at most 1.00" in summary_of(result, suppress_below=5)


def test_a_withheld_category_is_not_known_to_have_been_selected_whole():
    sizes = {"x": (2, 2), "y": (6, 6), "z": (20, 9)}
    cells = [CategoryCount({"a": "all", "b": name}, *size) for name, size in sizes.items()]
    unknown = {("a",): 0, ("a", "b"): 0}
    assert cells_to_hide([*cells, CategoryCount({"a": "all"}, 28, 17)], unknown, 5) == {0, 2}


def test_the_mark_on_small_categories_counts_as_something_that_a_reader_knows():
    """If 10 is not under 2%, there are at most 500 people, so the withheld one is 1 person."""
    cells = [CategoryCount({"a": name}, n, n // 2) for name, n in (("x", 1), ("y", 10), ("z", 489))]
    assert cells_to_hide(cells, {("a",): 0}, 5) == {0}
    assert cells_to_hide(cells, {("a",): 0}, 5, Fraction(2, 100)) == {0, 1}


def complaint(examples, **options):
    usual = {"graph": examples / "loans.graph", "score": "score", "method": "structural"}
    result = evenhand.counterfactual(
        examples / "loans.csv", **usual | options, threshold=0.6, row=1
    )
    return result, complaint_of(result).replies


@pytest.mark.parametrize(
    ("options", "asked", "untested"),
    [
        ({"protected": "region", "set": "region=South"}, "had been South", "any other region"),
        ({"protected": "sex", "allow": "income"}, "leaving aside", "an effect through income"),
    ],
)
def test_a_partial_test_gives_no_flat_no(examples, options, asked, untested):
    _, (question,) = complaint(examples, **options)
    assert question.verdict == "within" and asked in question.asked
    assert f"says nothing of {untested}" in question.answer


def test_each_attribute_of_a_complaint_gets_its_own_answer(examples, pages_of):
    result, questions = complaint(examples, protected=["sex", "region"], method="strata")
    assert len(questions) == sum(f.criterion == "counterfactual_decision" for f in result.findings)
    for name, words in (("sex", "shown to depend on sex"), ("region", "may not depend on region")):
        (own,) = (
            each for each in questions if each.asked.endswith(f"s {name} had been different?")
        )
        assert words in own.others
    (page,) = pages_of(result, document="complaint")
    assert not re.search("×|non-effect|back-door|graph", page)
