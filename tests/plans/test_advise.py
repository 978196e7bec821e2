import io
import tomllib

import pandas as pd
import pytest

import evenhand
from evenhand import InputError


@pytest.mark.parametrize(
    ("answers", "criteria"),
    [
        ({"worst_error": "false-negative"}, ["equal_opportunity"]),
        ({"worst_error": "false-positive", "positive_is": "burden"}, ["predictive_equality"]),
        ({"worst_error": "false-positive", "harmed": "others"}, ["predictive_parity"]),
        ({"worst_error": "both", "probabilities": True}, ["equalized_odds", "calibration"]),
        ({"labels": "doubtful", "probabilities": "yes"}, ["demographic_parity"]),
        ({"law": "us-employment"}, ["demographic_parity", "equalized_odds"]),
    ],
)
def test_answers_lead_to_criteria_and_their_conflicts(answers, criteria):
    result = evenhand.advise(**answers)
    assert [row[0] for row in result.table("recommendations").rows] == criteria
    assert {row[0] for row in result.table("conflicts").rows} == set(criteria)
    assert tomllib.loads(result.setup["starter_plan"])["analysis"][0]["criterion"] == criteria


def test_columns_are_guessed_openly_and_the_starter_plan_runs(examples, tmp_path):
    plan = tmp_path / "plan.toml"
    advice = evenhand.advise(examples / "loans.csv", worst_error="false-negative", save_plan=plan)
    said = " ".join(advice.assumptions)
    assert all(words in said for words in ("--decision approved", "--outcome repaid", "--law"))
    (result,) = results = evenhand.run(plan)
    assert result.findings[0].criterion == "equal_opportunity"
    assert result.setup["group"] == ["sex", "age"]
    assert "false negative" in results.plan.rationale


def test_the_conflict_is_given_in_the_users_own_numbers():
    data = {"sex": ["female"] * 100 + ["male"] * 100, "hired": [1, 0] * 100}
    data["outcome"] = [1] * 20 + [0] * 80 + [1] * 50 + [0] * 50
    (sentence,) = evenhand.advise(data).setup["reading"]
    assert "20.0% for female and 50.0% for male" in sentence
    assert "4.00 times" in sentence


def test_the_prompt_asks_again_after_a_wrong_answer(examples, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = ["", "sex, region", "", "", "none", "maybe", "burden", "", "false-p", "", "canada"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    ran = cli("advise", examples / "loans.csv", "--ask")
    assert (ran.code, ran.err.count("Choose from")) == (0, 1)
    (step,) = tomllib.loads((tmp_path / "plan.toml").read_text())["analysis"]
    assert step == {
        "kind": "audit",
        "group": ["sex", "region"],
        "decision": ["approved"],
        "outcome": "repaid",
        "positive_is": "burden",
        "criterion": ["predictive_equality"],
        "tolerance": 0.05,
        "profile": "canada",
    }
    ended = cli("advise", examples / "loans.csv", "--ask")
    assert ended.code == 2
    assert "ended early" in ended.err


def test_what_cannot_be_guessed_is_asked_for():
    with pytest.raises(InputError, match="group=COL"):
        evenhand.advise(pd.DataFrame({"x": ["a", "b"], "hired": [1, 0]}))
    with pytest.raises(InputError, match='threshold=X for "risk"'):
        evenhand.advise(pd.DataFrame({"sex": ["f", "m", "m"], "risk": [1, 2, 3]}))
