"""`certify` and `counterfactual --row`, as a user runs them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor
from small_models import fitted

import evenhand
from evenhand.proofs.show import as_latex, as_text

_, _, GRID = fitted("exponential", 0)
GRAPH = "sex -> pay; pay, age -> f"


def tree_of(target, table=GRID):
    return DecisionTreeRegressor(random_state=0).fit(table, target)


def test_unfairness_where_no_row_reaches_passes_every_test_on_the_data(examples, cli, tmp_path):
    loans, model = examples / "loans.csv", f"{examples}/lender.py:model"
    given = {"model": model, "threshold": 0.5}
    assert evenhand.audit(loans, group="sex", **given).verdict == "within"
    people = evenhand.certify(loans, protected="sex", **given).finding("decision_fixed")
    assert people.verdict == "within"
    proof = tmp_path / "c.json"
    options = ["--protected", "sex", "--certificate", proof, "--gate", "--json", "-"]
    ran = cli("certify", loans, "--model", model, *options)
    first, second = ran.json["findings"][0]["details"]["witness"]
    assert (ran.code, first) == (1, second | {"sex": "female"})
    assert int(first["age"]) == 75 > pd.read_csv(loans).age.max()
    verified = cli("verify", proof, "--model", model)
    assert (verified.code, "beyond the tolerance" in verified.out) == (0, True)
    confined = {"model": model, "protected": "sex", "range": "age=18,70"}
    assert evenhand.certify(loans, **confined).verdict == "inconclusive"
    assert evenhand.certify(loans, **confined, graph=examples / "loans.graph").verdict == "within"


def test_never_read_passes_a_tolerance_of_zero_and_a_score_on_the_threshold():
    for columns in (["age", "pay"], ["sex", "age", "pay"]):
        model = tree_of((GRID.age > 4) / 2, GRID[columns])
        options = {"protected": "sex", "graph": GRAPH, "tolerance": 0, "threshold": 0.5}
        result = evenhand.certify(GRID, model=model, **options)
        assert [each.verdict for each in result.findings] == ["within"] * 2
        assert result.findings[0].details["never_read"]
        assert "no split or slope reads sex" in str(evenhand.verify(result, model=model))


def test_a_change_through_effects_or_among_similar_people_is_not_a_violation_by_the_attribute():
    model = tree_of(GRID.pay / 4)
    for more in ({"graph": GRAPH, "threshold": 0.3}, {"vary": "pay=2"}):
        result = evenhand.certify(GRID, model=model, protected="sex", **more)
        assert {each.verdict for each in result.findings} == {"inconclusive"}
        assert result.estimate("largest_change").low == (1.75 if "graph" in more else 0.5)
        assert result.estimate("largest_direct_change").high == 0
    assert evenhand.certify(GRID, model=model, vary="pay=2").verdict == "violation"


def test_similar_people_on_real_numbers():
    model = tree_of(GRID.pay / 4)
    for radius, steps in ((0, 0), (0.01, 1), (0.99, 1), (1.01, 2)):
        found = evenhand.certify(model=model, vary={"pay": radius}).estimate("largest_change")
        assert (found.low, found.high) == pytest.approx((steps / 4,) * 2)


def test_a_time_out_is_inconclusive_with_both_bounds():
    model, table, _ = fitted("lightgbm", 1)
    result = evenhand.certify(table, model=model, protected="sex", threshold=0.5, time_limit=0)
    assert [each.verdict for each in result.findings] == ["inconclusive"] * 2
    assert "--time-limit" in result.findings[0].next_step
    fixed = result.estimate("decision_fixed")
    assert (fixed.low, fixed.high) == (0, 1)
    assert evenhand.verify(result).valid


def test_people_get_witnesses_which_documents_withhold(tmp_path):
    model = tree_of(GRID.sex * (GRID.age > 7))
    options = {"model": model, "protected": "sex", "threshold": 0.5}
    result = evenhand.certify(GRID, **options, html=tmp_path / "r.html")
    assert result.estimate("decision_fixed").value == 0.8
    witnesses = result.to_frame("people")
    assert list(witnesses.row - 1) == list(GRID.index[GRID.age > 7])
    assert set(witnesses["with"]) == {"sex = 0", "sex = 1"}
    assert "sex = 1" not in (tmp_path / "r.html").read_text()
    for share, verdict in ((0.19, "violation"), (0.2, "within")):
        assert evenhand.certify(GRID, **options, max_share=share).findings[1].verdict == verdict
    for row, verdict in ((1, "within"), (int(witnesses.row[0]), "violation")):
        one = evenhand.certify(GRID, **options, row=row)
        assert one.verdict == verdict
        assert evenhand.verify(one, model=model, data=GRID).valid


def test_columns_coded_one_hot_beforehand():
    race = pd.Series(list("abc") * 40)
    table = pd.get_dummies(race, prefix="race", dtype=int).assign(x=np.arange(120) % 7)
    model = LinearRegression().fit(table, race.map({"a": 0, "b": 1, "c": 3}) + table.x)
    table["race"], group = race, "race=race_a,race_b,race_c"
    result = evenhand.certify(table, model=model, protected="race", one_hot=group, threshold=4.5)
    assert result.estimate("largest_change").high == pytest.approx(3)
    assert evenhand.verify(result, model=model, data=table).valid
    assert evenhand.certify(table, model=model, protected="race").verdict == "violation"
    (finding,) = evenhand.certify(table, model=model, protected="race_c").findings
    assert (finding.verdict, group in finding.next_step) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        (None, {"protected": "sx"}, 'did you mean "sex"'),
        (GRID, {"protected": "sx"}, 'did you mean "sex"'),
        (None, {}, 'range="sex=LOW,HIGH"'),
        (GRID, {"where": "sex = 1"}, "a table in which it varies"),
        (None, {"threshold": 0.5}, "give their table"),
        (None, {"where": "age > 1"}, "how to read a table"),
        (GRID, {"protected": None}, "give `protected`"),
        (GRID, {"vary": "sex=1"}, "otherwise held fixed"),
        (GRID, {"range": "age=5,1"}, "lowest value and then"),
        (GRID, {"range": "age=1,5", "threshold": 1}, 'row 1: "age" is 0, outside 1 to 5'),
        (GRID, {"one_hot": "k=age,pay"}, "not one-hot"),
        (GRID, {"model": lambda rows: rows.age}, "not a fitted estimator"),
    ],
)
def test_errors_say_what_to_do(data, options, said):
    model = LinearRegression().fit(GRID, GRID.sex + GRID.age)
    with pytest.raises(evenhand.InputError, match=said):
        evenhand.certify(data, **{"model": model, "protected": "sex"} | options)


def test_one_persons_complaint_is_settled_by_proof_where_the_range_allows(tmp_path):
    table = pd.concat([GRID] * 3, ignore_index=True)
    model = tree_of(
        0.1 + (GRID.pay > 0) * (0.1 + 0.5 * (GRID.age == 5)) + 0.6 * GRID.sex * (GRID.age == 9)
    )

    def explained(age, **more):
        row = int(table.query(f"sex == 0 and age == {age} and pay == 0").index[0]) + 1
        options = {"graph": GRAPH, "protected": "sex", "threshold": 0.5, "method": "sequent"}
        return evenhand.counterfactual(table, **{"model": model, "row": row} | options | more)

    for age, verdict, ends in ((1, "within", (0.1, 0.2)), (9, "violation", (0.7, 0.8))):
        result = explained(age, html=tmp_path / "r.html")
        finding = result.finding("counterfactual_decision")
        assert (finding.verdict, finding.details["proved"]) == (verdict, True)
        assert tuple(result.table("exact_range").rows[0][1:]) == pytest.approx(ends)
        assert "by cases on the erased effects" in (tmp_path / "r.html").read_text()
    proof = result.certificates[-1]
    assert "v-Cut" in as_text(proof) and "I-Cut" in as_latex(proof)
    assert evenhand.verify(result, model=model, data=table).valid
    undecided = explained(5).finding("counterfactual_decision")
    assert "proved" not in undecided.details and "whatever their effects" in undecided.summary
    black_box = explained(1, model=lambda rows: model.predict(rows[list(GRID)]))
    assert "exact_range" not in [each.name for each in black_box.tables]
