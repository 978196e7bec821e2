"""A certificate, and the answer to a complaint, claim no more than was shown."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import evenhand
from evenhand.analyses.counterfactual.complaint import complaint_of
from evenhand.proofs.show import as_html, as_latex, as_text

# The score is the residual of pay, so sex has no part in it.
TABLE = pd.DataFrame({"sex": np.repeat([0, 1], 100), "score": np.tile(np.arange(100), 2) / 100})
TABLE["pay"] = TABLE.score + TABLE.sex
PERSON = {"graph": "sex -> pay; sex, pay -> score", "protected": "sex", "row": 81}


def test_a_persons_distance_from_an_average_is_not_an_effect():
    result = evenhand.counterfactual(TABLE, **PERSON, score="score", method="sequent")
    (certificate,) = result.certificates
    views = [str(evenhand.verify(certificate, data=TABLE)), as_text(certificate)]
    for view in (*views, as_html(certificate), as_latex(certificate)):
        said = " ".join(view.split())
        assert "differs by 0.305 from the average of 0.495" in said
        assert "averages, is 0," in said
    for mean in (None, "x", True, 1e300, [1]):
        certificate["evidence"]["stratum_mean"] = mean
        assert "does not show how much" in str(evenhand.verify(certificate))


def test_a_claim_of_non_effects_must_be_about_a_column():
    table = TABLE.assign(x=np.arange(200) % 7)
    model = LinearRegression().fit(table[["x"]], table.x / 7)
    result = evenhand.counterfactual(table, model=model, graph="sex, x -> f", protected="sex")
    (honest,) = result.certificates
    forged = honest | {"protected": ["Sex"], "graph": [*honest["graph"], ["Sex", "f"]]}
    forged["evidence"] = honest["evidence"] | {"model": {}}
    found = evenhand.verify(honest, forged, model=model, data=table).certificates
    assert [each.valid for each in found] == [True, False]


@pytest.mark.parametrize(
    ("options", "ranks"),
    [
        ({"method": "sequent", "discrete": "monotone"}, "is assumed to keep their rank"),
        ({"method": "structural"}, "would keep their rank in income"),
    ],
)
def test_the_answer_to_a_complaint_gives_its_assumptions(examples, tmp_path, options, ranks):
    graph = "sex, degree -> income; debt <-> income; income, debt -> decision"
    person = {"protected": "sex", "score": "score", "threshold": 0.6, "row": 1}
    result = evenhand.counterfactual(examples / "loans.csv", graph=graph, **person, **options)
    complaint = complaint_of(result)
    evenhand.report(result, tmp_path / "c.html", document="complaint")
    page = (tmp_path / "c.html").read_text()
    assert ranks in complaint.assumptions[-1] and ranks in page
    for link in ("sex and degree may affect income", "may share a cause", "affect the score"):
        assert link in page
