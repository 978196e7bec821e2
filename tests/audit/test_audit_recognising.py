"""What the app proposes from a look at the table, the command warns of or refuses."""

import numpy as np
import pytest
from result_codes import warned

import evenhand
from evenhand import InputError
from evenhand.data.values.labels import similar_labels

ROLES = {"group": "sex", "decision": "hired"}


def test_a_group_that_is_an_identifier_is_warned_of_and_never_published(tmp_path):
    table = {"name": [f"P{at}" for at in range(60)], "hired": [0, 1] * 30}
    result = evenhand.audit(table, group="name", decision="hired")
    assert "group_is_identifier" in warned(result)
    with pytest.raises(InputError, match="are each one person"):
        evenhand.report(result, tmp_path / "summary.html", document="public-summary")


def test_a_percentage_is_no_number_of_people():
    table = {"sex": ["F", "M"], "applied": [200, 300], "selection rate": [25, 40]}
    with pytest.raises(InputError, match="percentage or a rate"):
        evenhand.audit(table, group="sex", count="applied", selected="selection rate")


def test_stages_in_the_wrong_order_are_refused_with_the_right_one():
    at = np.arange(100)
    table = {"sex": at % 2, "Hired": at < 10, "Screened": at < 80, "Interviewed": at < 40}
    with pytest.raises(InputError, match='"Screened,Interviewed,Hired"'):
        evenhand.audit(table, group="sex", stages=["Hired", "Screened", "Interviewed"])


def test_a_join_without_a_key_names_the_pair_that_matches():
    ours = {"Applicant": [f"A{at}" for at in range(100)], "hired": [0, 1] * 50}
    theirs = {"candidate": ours["Applicant"][:90], "sex": ["F", "F", "M"] * 30}
    with pytest.raises(InputError, match='"Applicant=candidate", by which 90% match'):
        evenhand.audit(ours, **ROLES, join=[theirs])


@pytest.mark.parametrize(
    ("labels", "alike"),
    [
        (["F", "Female", "M", "Male", "man"], [["F", "Female"], ["M", "Male", "man"]]),
        (["B", "F", "W"], []),
        (["Non-binary", "non binary", "Other"], [["Non-binary", "non binary"]]),
    ],
)
def test_spellings_of_one_label(labels, alike):
    assert similar_labels(labels) == alike


def test_a_blank_is_read_as_no_when_that_is_asked():
    table = {
        "sex": ["F", "M"] * 50,
        "hired": ["Yes", "Yes", None, "Yes", "", " "] * 16 + [None] * 4,
    }
    assert any("(blank)=no" in each for each in evenhand.audit(table, **ROLES).warnings)
    result = evenhand.audit(table, **ROLES, recode="hired:(blank)=no")
    assert [result.estimate("selection_rate", sex).value for sex in "FM"] == [0.32, 0.64]


def test_counts_of_yes_and_no_add_up_to_everyone():
    table = {"sex": ["F", "M"], "Rejected": [60, 52], "Hired": [40, 48]}
    roles = {"group": "sex", "selected": "Hired"}
    result = evenhand.audit(table, **roles, count="Hired+Rejected")
    assert [result.estimate("selection_rate", sex).value for sex in "FM"] == [0.4, 0.48]
    assert "Rejected+Hired" in "".join(evenhand.audit(table, **roles, count="Rejected").warnings)


def test_pay_that_ignores_working_time_is_warned_of():
    at = np.arange(200)
    table = {"sex": at % 2, "FTE": 1 - (at % 3 == 0) / 2, "Salary": 30_000 + at}
    for feature, is_warned in (((), True), ("FTE", False)):
        result = evenhand.explain(table, group="sex", amount="Salary", feature=feature)
        assert ("working_time_unused" in warned(result)) == is_warned
