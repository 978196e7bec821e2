"""The first page is for a manager, and the documents are for handing over."""

import io
import itertools
import re

import numpy as np
import pypdf
import pytest

import evenhand
from evenhand.render.documents import DocumentOptions
from evenhand.render.files import rendered
from evenhand.render.opening import opening_of
from evenhand.render.suppression import Count, cells_to_hide


def words_of(result):
    opening = opening_of([result])
    parts = [f"{each.short} {each.detail}" for each in opening.answers]
    return " ".join([opening.headline or "", *parts, opening.caption, *opening.further])


def pages_of(result, **document):
    reader = pypdf.PdfReader(
        io.BytesIO(rendered([result], "pdf", document=DocumentOptions(**document)))
    )
    assert (
        reader.trailer["/Root"]["/MarkInfo"]["/Marked"]
        and "/StructTreeRoot" in reader.trailer["/Root"]
    )
    return [" ".join(page.extract_text().split()) for page in reader.pages]


def counts(first, second, **options):
    table = {"sex": ["Women"] * 2 + ["Men"] * 2, "n": [first, 1000 - first, second, 1000 - second]}
    table |= {"is_hired": [1, 0] * 2, "status": ["Approved", "No"] * 2, "d": [1, 0] * 2}
    return evenhand.audit(table, group="sex", count="n", **{"decision": "d"} | options)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"decision": "is_hired"}, "Women were hired less often than those in the group Men"),
        ({"decision": "status=Approved"}, "Women were approved less often"),
        ({"call": "given a loan", "reference": "sex=Women"}, "Women were given a loan less often"),
        ({"positive_is": "burden"}, "Men were flagged more often than those in the group Women"),
        ({"positive_is": "burden", "reference": "sex=Men"}, "Men were flagged more often"),
    ],
)
def test_the_headline_names_who_fares_worse_in_the_users_words(options, said):
    assert said in words_of(counts(200, 600, **options))
    assert re.search("40 (fewer|more) in every 100", words_of(counts(200, 600, **options)))


def test_compas_is_one_fact_against_a_group_that_a_reader_would_choose(compas):
    opening = opening_of([compas])
    assert [each.short for each in opening.answers[:2]] == [
        "African-American",
        "24 more in every 100",
    ]
    assert "Caucasian" in opening.headline and len(opening.further) == 1
    assert [side.counts for side in opening.sides] == [
        "2,174 of 3,696 people",
        "854 of 2,454 people",
    ]


def test_no_first_page_has_flags_symbols_or_terms_of_art(compas):
    for result in (compas, counts(500, 500), counts(41, 50), counts(0, 0)):
        said = words_of(result)
        assert not re.search(
            r"--|×|_|parity|odds|interval|ratio\b|\b0\.\d{3}", said.replace("no ratio", "")
        ), said


def test_the_first_page_fits_one_sheet_of_a_tagged_pdf(compas, examples):
    stages = "Status=Applied,Screened,Interviewed,Offered"
    joined = {"join": examples / "self-identification.csv", "on": "Applicant ID", "group": "Gender"}
    funnel = evenhand.audit(
        examples / "applicants.csv",
        **joined,
        stages=stages,
        recode="Gender:F,Woman=Female;M,Man=Male",
    )
    for result in (compas, funnel):
        first, second, *_ = pages_of(result)
        assert "not a legal finding" in first and second.startswith("Findings")
    assert "loses most on the way from Screened to Interviewed" in first


def new_york(races=30):
    random = np.random.default_rng(0)
    sex = random.choice(["Female", "Male", "Decline to state"], 9000, p=[0.48, 0.48, 0.04])
    race = random.choice(
        [f"Origin {chr(65 + n // 26)}{chr(97 + n % 26)}" for n in range(races)], 9000
    )
    table = {"sex": [*sex, "Female"], "race": [*race, "Rare"], "hired": random.random(9001) < 0.4}
    return evenhand.audit(table, group=["sex", "race"], decision="hired", profile="nyc-ll144")


STATED = {"auditor": "Example Audits", "audit_date": "2026-11-30", "distribution_date": "May 2025"}


def test_new_yorks_summary_states_what_the_rule_asks_and_nothing_internal():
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
        cells = [Count({"a": f"{i}", "b": f"{j}"}, n[i, j], k[i, j]) for i, j in np.ndindex(2, 3)]
        cells += [Count({"a": f"{i}"}, n[i].sum(), k[i].sum()) for i in range(2)]
        return cells + [Count({"b": f"{j}"}, n[:, j].sum(), k[:, j].sum()) for j in range(3)]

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


def test_a_complaint_gets_one_page(examples):
    options = {"graph": examples / "loans.graph", "protected": "sex", "score": "score"}
    result = evenhand.counterfactual(examples / "loans.csv", **options, threshold=0.6, row=1)
    (page,) = pages_of(result, document="complaint")
    assert "This person got a positive decision" in page and "does not settle it" in page
    assert not re.search(r"--|\b[pq] =", page)
    with pytest.raises(evenhand.InputError, match="one person"):
        pages_of(counts(1, 2), document="complaint")


def test_a_monitors_first_page_says_when_and_fits_one_sheet(examples):
    options = {"time": "date", "group": "sex", "decision": "approved", "count": "people"}
    first, second, *_ = pages_of(evenhand.monitor(examples / "approvals.csv", **options))
    assert "female were approved less often" in first and second.startswith("Findings")
    assert re.search(r"likely began around \d+ (July|August) 2025", first)
