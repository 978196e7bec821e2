"""An attribute under another name, proxies, and certificates that are about the wrong question."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import evenhand
from evenhand.models import load_model
from evenhand.models.bounds import BoundingProblem, largest_change
from evenhand.models.structure import ReadableModel, domain_of, plain_model


def people(size=400):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "sex": random.choice(["female", "male"], size),
            "race": random.choice(list("abc"), size),
            "age": random.integers(18, 60, size),
            "exact_age": random.uniform(18, 60, size),
            "x": random.integers(0, 4, size),
            "noise": random.normal(size=size),
            "constant": 1,
        }
    )
    female, chance = (table.sex == "female") * 1, random.random(size)
    return table.assign(
        is_female=female,
        coded=3.5 - 10 * female,
        blanks=female.mask(chance < 0.1),
        blank_for_men=female.where(female == 1),
        typos=female ^ (chance < 0.01),
        close=female ^ (chance < 0.08),
        loose=female + random.normal(size=size),
        undisclosed=table.sex.mask(chance < 0.3, "Prefer not to say"),
        band=(table.age // 10 * 3) % 5,
        exact_band=(table.exact_age // 10 * 3) % 5,
        scaled=(table.exact_age - 40) / 20,
        both=female * (table.race == "a"),
        **{name: (table.race == name) * 1 for name in "abc"},
    )


TABLE = people()
FEMALE = TABLE.is_female


def fit(columns, target, kind=DecisionTreeRegressor):
    return kind().fit(TABLE[columns], target)


def codes(result):
    return {each.code for each in result.findings[0].caveats}


@pytest.mark.parametrize(
    ("protected", "column"),
    [
        *(("sex", each) for each in ("is_female", "coded", "blanks", "typos")),
        # The trees of scikit-learn 1.7 cannot split a single value from a blank.
        pytest.param("sex", "blank_for_men", marks=pytest.mark.newest),
        ("undisclosed", "is_female"),
        ("race", "b"),
        ("age", "band"),
        ("exact_age", "exact_band"),
        ("exact_age", "scaled"),
        (["sex", "race"], "both"),
    ],
)
def test_an_input_that_is_a_function_of_the_attribute_is_the_attribute(protected, column):
    is_high = TABLE[column] == TABLE[column].max() if column != "scaled" else TABLE.scaled > 0
    model = fit([column, "x", "constant"], is_high * (TABLE.x > 1))
    result = evenhand.certify(TABLE, model=model, protected=protected, threshold=0.5)
    assert [each.verdict for each in result.findings] == ["violation"] * 2
    assert result.certificates[0]["protected"] == [*np.atleast_1d(protected), column]
    assert result.estimate("largest_change").low == 1
    assert result.findings[1].details["changed_by_attribute"] == (TABLE.x > 1).mean()
    assert evenhand.verify(result, model=model, data=TABLE).valid


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, LinearRegression])
def test_a_witness_is_a_person_who_could_exist(kind):
    model = fit(["a", "b", "c", "x"], TABLE.b + 3 * TABLE.c + TABLE.x, kind)
    result = evenhand.certify(TABLE, model=model, protected="race", row=1)
    assert (result.verdict, result.estimate("largest_change").low) == (
        "violation",
        pytest.approx(3),
    )
    ends = [result.estimate(f"{end}_score").value for end in ("lowest", "highest")]
    assert ends == pytest.approx([TABLE.x[0], TABLE.x[0] + 3])
    for each in result.findings[0].details["witness"]:
        assert sorted(each[name] for name in "abc") == ["0", "0", "1"]


def test_copies_that_cancel_are_no_violation():
    model = fit(["is_female", "coded", "x"], TABLE.x, LinearRegression)
    model.coef_, model.intercept_ = np.array([10.0, 1, 1]), -3.5
    result = evenhand.certify(TABLE, model=model, protected="sex", threshold=1.5)
    assert [each.verdict for each in result.findings] == ["inconclusive"] * 2
    assert result.estimate("largest_change").low == 0


def test_a_copy_counts_whatever_the_graph_says_of_it():
    model = fit(["is_female", "x"], FEMALE)
    for graph in ("sex -> is_female; is_female, x -> f", "sex, is_female, x -> f"):
        assert evenhand.certify(TABLE, model=model, protected="sex", graph=graph).gate_code == 1
    person = {"protected": "sex", "threshold": 0.5, "row": 1, "method": "sequent"}
    result = evenhand.counterfactual(TABLE, model=model, graph=graph, **person)
    assert result.verdict != "within"
    assert "model-range" not in [each["claim"] for each in result.certificates]


@pytest.mark.parametrize("table", [TABLE, pd.concat([TABLE] * 12), pd.concat([TABLE[:40]] * 12)])
def test_an_attribute_that_identifies_people_has_no_copies(table):
    model = fit(["exact_age", "x", "noise", "is_female", "constant"], TABLE.noise, LinearRegression)
    result = evenhand.certify(table, model=model, protected="exact_age")
    assert (result.verdict, codes(result)) == ("within", {"direct_only"})


@pytest.mark.parametrize(
    ("protected", "other", "verdict", "code"),
    [
        ("is_female", "close", "inconclusive", "close_proxy"),
        ("band", "age", "inconclusive", "close_proxy"),
        ("a", "b", "inconclusive", "one_hot"),
        ("is_female", "loose", "inconclusive", "proxies_untested"),
        ("is_female", "noise", "within", "direct_only"),
    ],
)
def test_a_small_direct_effect_passes_only_as_that(protected, other, verdict, code):
    model = fit([protected, other], TABLE[protected] / 1000 + TABLE[other], LinearRegression)
    result = evenhand.certify(TABLE, model=model, protected=protected)
    assert (result.verdict, code in codes(result)) == (verdict, True)
    assert all(each.text[1:] in result.setup["headline"] for each in result.findings[0].caveats)


def test_without_enough_rows_nothing_is_said_of_copies():
    model = fit(["is_female", "x"], FEMALE / 100 + TABLE.x)
    for table in (None, TABLE[:6], TABLE[FEMALE == 0]):
        assert "copies_untested" in codes(
            evenhand.certify(table, model=model, protected="is_female")
        )
    with pytest.raises(evenhand.InputError, match="fewer than two values"):
        evenhand.certify(TABLE, model=model, protected="sex", where="sex = male")


def test_an_unread_attribute_earns_a_certificate_and_no_pass(tmp_path):
    model = fit(["loose", "x"], TABLE.loose, LinearRegression)
    options = {"protected": "sex", "threshold": 0.5, "html": tmp_path / "r.html"}
    result = evenhand.certify(TABLE, model=model, **options)
    assert [each.verdict for each in result.findings] == ["inconclusive"] * 2
    assert (codes(result), result.gate_code) == ({"proxies_untested"}, 3)
    page = (tmp_path / "r.html").read_text()
    assert 'class="conclusion inconclusive"' in page and "does not read sex" in page
    (verified,) = evenhand.verify(result, model=model, data=TABLE).certificates
    assert verified.holds and "proxies" in verified.statement


def certificate_of(model, protected, **narrowed):
    """A true theorem about the model's trees, whatever question it answers."""
    reading = ReadableModel(load_model(model))
    domain = domain_of(reading, reading.respelt(TABLE[list(reading.inputs)]), {}, {})
    plain = plain_model(reading, [replace(c, **narrowed.get(c.name, {})) for c in domain])
    evidence = {"scale": "prediction", "data": {"name": "t"}, "outside": []}
    return largest_change(
        BoundingProblem(reading, plain, protected, None, evidence), {}, 0, 5
    ).certificate


def by_name():
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    return make_pipeline(encoder, DecisionTreeRegressor())


@pytest.mark.parametrize(
    ("column", "protected", "narrowed", "needs_data"),
    [
        ("sex", "Sex", {}, False),
        ("sex", "sex ", {}, False),
        ("sex", "gender", {}, True),
        ("sex", "constant", {}, True),
        ("sex", "sex", {"sex": {"categories": ("male",)}}, False),
        ("sex", "sex", {"x": {"low": 0.0, "high": 1.0}}, True),
        ("is_female", "sex", {}, True),
        ("is_female", "is_female", {"is_female": {"low": 0.0, "high": 0.0}}, False),
        ("is_female", "is_female", {"is_female": {"high": 0.4, "whole": False}}, True),
    ],
)
def test_verify_refuses_what_certify_would_not_have_written(
    column, protected, narrowed, needs_data
):
    kind = by_name if column == "sex" else DecisionTreeRegressor
    model = kind().fit(TABLE[[column, "x"]], FEMALE * (TABLE.x > 1) + TABLE.x)
    forged = certificate_of(model, [protected], **narrowed)
    assert "--model checks" in str(evenhand.verify(forged))
    assert not evenhand.verify(forged, model=model, data=TABLE).valid
    (alone,) = evenhand.verify(forged, model=model).certificates
    assert (alone.valid, "--data checks" in alone.reason) == (needs_data, needs_data)


def test_a_proof_about_no_attribute_is_refused_by_the_kernel():
    model = fit(["x"], TABLE.x)
    for each in evenhand.certify(TABLE, model=model, protected="sex", row=1).certificates:
        assert evenhand.verify(each).valid
        assert not evenhand.verify(each | {"protected": []}).valid


def test_rows_that_a_range_leaves_out_are_counted_in_old_certificates_too():
    model = fit(["is_female", "x"], FEMALE * TABLE.x)
    result = evenhand.certify(TABLE, model=model, protected="is_female", range="x=0,1")
    assert "outside_domain" in codes(result)
    old = copy.deepcopy(result.certificates[0])
    del old["evidence"]["outside"], old["evidence"]["protected"]
    for each in evenhand.verify(result, old, model=model, data=TABLE).certificates:
        assert each.valid and f"{(TABLE.x > 1).sum()} of 400 rows" in each.reason
