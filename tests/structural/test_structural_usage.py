"""The structural method from the command line, with awkward tables and with bad input."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from structural_worlds import LINEAR, structural, unfair, verdict

import evenhand
from evenhand import InputError
from evenhand.extend import contract

DATA = LINEAR.sample(250, seed=0)[0]


def test_the_command(cli, examples, tmp_path):
    (tmp_path / "g.txt").write_text("sex -> income\ndegree -> income\nage -> income\ndebt -> out")
    (tmp_path / "m.py").write_text("def score(t):\n    return 0.01 * (t.income - t.debt)\n")
    ran = cli(
        *("counterfactual", examples / "loans.csv", "--graph", tmp_path / "g.txt"),
        *("--protected", "sex", "--model", f"{tmp_path / 'm.py'}:score"),
        *("--method", "structural", "--json", "-", "--gate"),
    )
    assert ran.code == 1
    (gap,) = ran.json["gaps"]
    assert gap["group"] == {"sex": "female"} and gap["low"] < -0.09 < gap["high"]


def test_what_share_counts_is_an_option():
    def model(t):
        return 0.5 * t.A * (t.Z > 1)

    data = LINEAR.sample(2000, seed=0)[0]
    assert verdict(structural(data, model)) == "violation"
    assert verdict(structural(data, model, max_share=0.4)) == "within"


def test_trap_7_attributes_are_also_changed_together():
    data = pd.DataFrame({"A": [0, 0, 1, 1] * 100, "B": [0, 1, 0, 1] * 100})
    result = structural(
        data, lambda t: 0.5 + 0.4 * t.A * t.B, "A -> y\nB -> y", protected=["A", "B"], row=1
    )
    assert [finding.verdict for finding in result.findings] == ["within", "within", "violation"]


def test_a_number_can_be_imposed():
    result = structural(DATA, lambda t: t.M, "Z -> M\nA -> M", protected="Z", set={"Z": 1})
    assert result.gaps[0].low < 0.5 * (DATA.Z.mean() - 1) < result.gaps[0].high


def test_every_class_is_judged():
    model = LogisticRegression().fit(DATA[["M", "W"]], np.digitize(DATA.M, [0, 1]))
    result = structural(DATA, model, reference={"A": 0})
    assert [finding.target for finding in result.findings] == ["0", "1", "2"]
    assert sum(gap.value for gap in result.gaps) == pytest.approx(0, abs=1e-9)


def test_a_score_column_gets_a_mechanism_of_its_own():
    data = DATA.assign(f=0.1 * DATA.M + 0.05 * DATA.W)
    fit = {"M": "linear", "W": "linear"}
    by_model = structural(data, lambda t: 0.1 * t.M + 0.05 * t.W, fit=fit)
    by_column = structural(data, None, score="f", fit=fit)
    assert by_column.gaps[0].value == pytest.approx(by_model.gaps[0].value)


def test_incomplete_rows_are_accounted_for():
    result = structural(DATA.assign(M=DATA.M.mask(DATA.index < 7)), unfair)
    assert (result.rows.used, result.rows.left_out) == (243, {"missing M": 7})


def test_a_column_that_the_graph_lacks_blocks_within():
    result = structural(DATA, lambda t: t.W, "A -> M\nZ -> M")
    assert verdict(result) == "inconclusive"
    assert "reads W, which the graph lacks" in result.findings[0].summary


def test_one_group_is_undefined():
    assert verdict(structural(DATA[DATA.A == 1], unfair)) == "undefined"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow": "Z"}, "does not show as an effect of A"),
        ({"fit": {"M": "cubic"}}, "`fit` cannot be"),
        ({"fit": {"M": "discrete"}}, "250 different values"),
        ({"row": 999}, "the data has 250 rows"),
        ({"bins": "Z=0"}, "`bins` does not apply"),
        ({"protected": "Z"}, 'as in set="Z='),
        ({"mechanisms": [1]}, "give a dict"),
        ({"mechanisms": {"M": 3}}, "give a function"),
        ({"mechanisms": {"M": lambda p: p.W}}, 'mechanism for "M" raised AttributeError'),
        ({"mechanisms": {"M": lambda p: [1, 2]}}, "a finite number for every row"),
        ({"mechanisms": {"M": (lambda p, u: u, lambda p, m: m + 1)}}, "do not undo"),
        ({"model": lambda t: np.random.default_rng().random(len(t))}, "different scores"),
        ({"data": DATA.assign(M=np.inf)}, 'row 1: "M" is infinite'),
        ({"data": DATA[:6]}, "too few to fit"),
        (
            {
                "data": DATA.assign(M=list("abcde") * 50),
                "model": lambda t: t.W,
                "discrete": "monotone",
            },
            "needs ordered",
        ),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        structural(**{"data": DATA, "model": unfair, **options})


def test_a_column_that_nothing_reads_moves_no_interval():
    table = contract.people(600)[["g", "z", "m", "x"]]
    options = {"graph": "g, z -> m; m, x, z -> f", "protected": "g", "method": "structural"}
    plain, wider = (
        evenhand.counterfactual(rows, **options, model=lambda t: np.tanh(t.m + t.x + t.z))
        for rows in (table, table.assign(note=np.arange(600) % 7))
    )
    contract.assert_same(plain, wider)
