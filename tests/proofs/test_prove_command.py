import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import proportion_confint

import evenhand
from evenhand import GateError, InputError
from evenhand.analyses.prove.observed import against_stated
from evenhand.judge import Comparisons, Tolerance
from evenhand.proofs.problem import Batch


@pytest.fixture(scope="module")
def loans(examples):
    return pd.read_csv(examples / "loans.csv")


@pytest.fixture(scope="module")
def model(loans):
    return LogisticRegression().fit(loans[["income", "debt"]], loans["approved"])


def goals(result):
    return result.table("goals").records()


def test_the_command_prints_and_writes_every_form(cli, examples, tmp_path):
    paths = {flag: tmp_path / f"proof.{flag}" for flag in ("certificate", "latex", "html")}
    flags = [part for flag, path in paths.items() for part in (f"--{flag}", path)]
    ran = cli("prove", examples / "marriage.proof", "--ascii", "--gate", *flags)
    assert (ran.code, ran.err, ran.out.isascii()) == (0, "", True)
    assert "7. H |~ Loan: yes @ 0.6" in ran.out
    assert r"\begin{prooftree}" in paths["latex"].read_text()
    assert "Gender causes MS (cut)" in paths["html"].read_text()
    assert cli("verify", paths["certificate"], "--json", "-").json["certificates"][0]["holds"]


def test_json_and_gate(cli, examples):
    ran = cli("prove", examples / "weakening.proof", "--json", "-", "--gate")
    assert ran.code == 3
    assert [finding["verdict"] for finding in ran.json["findings"]] == ["within", "undefined"]


FAILS = "tolerance 0.05\nA -> Y\nA: 0 |~ Y: 1 @ .6\nA: 1 |~ Y: 1 @ .5\nprove [A: 0] I(A: 1) |~ Y: 1"


def test_the_flag_overrides_the_files_tolerance():
    with pytest.raises(GateError, match="The test fails"):
        evenhand.prove(FAILS, gate=True)
    assert evenhand.prove(FAILS, tolerance=0.1).verdict == "within"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "case.proof"
    path.write_text(FAILS.replace("|~", "|∼"), encoding=encoding, newline="\r\n")
    assert evenhand.prove(path).certificates == evenhand.prove(FAILS).certificates


def test_bad_input_is_one_message_and_exit_code_2(cli, tmp_path):
    path = tmp_path / "case.proof"
    for content, message in [(b"A -> B\n|~ B 1", "line 2, column 6"), (b"\n A \xd7", "column 4")]:
        path.write_bytes(content)
        ran = cli("prove", path)
        assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
        assert message in ran.err
    assert "cannot read" in cli("prove", tmp_path / "absent.proof").err
    assert "--where needs --data" in cli("prove", path, "--where", "a = 1").err
    assert "is an input" in cli("prove", path, "--certificate", path).err


def test_a_compound_query_from_a_table_is_its_frequency(loans):
    result = evenhand.prove(
        "prove region: north^c, sex: female + male |~ repaid: yes -> approved: yes * degree: no^c",
        data=loans,
    )
    given = loans[
        (loans.region != "North") & loans.sex.isin(["female", "male"]) & (loans.repaid == "yes")
    ]
    hits = int(((given.approved == "yes") & (given.degree != "no")).sum())
    assert Fraction(goals(result)[0]["exactly"]) == Fraction(hits, len(given))
    estimate = result.estimate("probability")
    assert estimate.n == len(given)
    assert (estimate.low, estimate.high) == pytest.approx(
        proportion_confint(hits, len(given), method="wilson")
    )
    assert evenhand.verify(result, data=loans).valid


def test_berkeleys_counts(shared_data):
    result = evenhand.prove(
        "prove Gender: Female, Dept: A + B + C + D + E + F |~ Admit: Admitted",
        data=shared_data / "berkeley.csv",
        count="Freq",
    )
    assert goals(result)[0]["exactly"] == "557/1835"


SMALL = {"a": ["x", "x", "y", None], "b": ["p", "p", "q", "q"], "y": [1, 0, 1, 1]}


def test_rows_without_a_value_are_counted_out_and_an_empty_case_is_undefined():
    result = evenhand.prove("prove a: x^c |~ y: 1\nprove a: x, b: q |~ y: 1", data=SMALL)
    assert [goal["exactly"] for goal in goals(result)] == ["1", None]
    assert (result.rows.read, result.rows.used) == (4, 3)
    assert "nobody" in result.finding("derivation").summary


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("aa: x |~ y: 1", 'line 1: .* no column "aa"'),
        ("a: z |~ y: 1", 'no value "z"'),
        ("|~ a: x + X", "are one value"),
        ("a: x |~ A: x", "the same column"),
    ],
)
def test_a_name_that_the_table_lacks_is_an_error_and_not_a_zero(goal, message):
    with pytest.raises(InputError, match=message):
        evenhand.prove(f"prove {goal}", data=SMALL)


def test_a_model_is_averaged_over_the_people_who_have_the_facts(loans, model):
    text = "prove region: north^c |~ Loan: yes\nprove Loan: 0 |~ sex: female\nprove |~ Loan: 1"
    result = evenhand.prove(text, data=loans, model=model)
    scores = model.predict_proba(loans[["income", "debt"]])[:, 1]
    expected = [
        scores[loans.region != "North"].mean(),
        np.average(loans.sex == "female", weights=1 - scores),
        scores.mean(),
    ]
    assert [goal["probability"] for goal in goals(result)] == pytest.approx(expected, abs=1e-8)
    assert evenhand.verify(result, data=loans, model=model).valid
    other = LogisticRegression(C=1e-5).fit(loans[["income", "debt"]], loans["approved"])
    assert not evenhand.verify(result, data=loans, model=other).valid


def test_a_model_alone_answers_whole_data_points_only(model):
    text = "prove income: 50, debt: 12.5 |~ Loan: 1^c\nprove income: 50 |~ Loan: 1"
    result = evenhand.prove(text, model=model)
    whole, partial = goals(result)
    row = pd.DataFrame({"income": [50], "debt": [12.5]})
    assert whole["probability"] == pytest.approx(model.predict_proba(row)[0, 0], abs=1e-8)
    assert '"debt"' in partial["answer"]
    assert evenhand.verify(result, model=model).valid


def test_scores_that_are_not_probabilities_are_refused(loans):
    with pytest.raises(InputError, match="needs probabilities"):
        evenhand.prove("prove sex: male |~ Loan: 1", data=loans, model=lambda rows: rows["income"])


def counted(rates, people):
    """A table of counts in which P(Y = 1) is `rates[a][b]`."""
    rows = [
        (a, b, y, round(people * (rate if y else 1 - rate)))
        for a, row in enumerate(rates)
        for b, rate in enumerate(row)
        for y in (0, 1)
    ]
    return pd.DataFrame(rows, columns=["A", "B", "Y", "n"])


SEPARATE = "U -> A\nV -> B\nW -> Y\n"


def test_fair_on_each_attribute_and_unfair_on_the_pair():
    text = SEPARATE + "".join(f"weaken |~ Y: 1 by {by}\n" for by in ("A: 1", "B: 1", "A: 1, B: 1"))
    data = counted([[0.8, 0.2], [0.2, 0.8]], 2000)
    result = evenhand.prove(text, data=data, count="n")
    assert [(finding.attributes, finding.verdict) for finding in result.findings] == [
        (("A",), "within"),
        (("B",), "within"),
        (("A", "B"), "violation"),
    ]
    assert abs(result.findings[2].worst.value) == pytest.approx(0.6)
    assert result.findings[2].details["contradicts_graph"]
    assert [goal["outcome"] for goal in goals(result)] == ["holds", "holds", "contradicted"]
    verified = evenhand.verify(result, data=data).certificates
    assert [each.reason.startswith("WARNING") for each in verified] == [False, False, True]


@pytest.mark.parametrize(
    ("graph", "gap", "people", "verdict"),
    [
        (SEPARATE, 0, 10, "inconclusive"),
        (SEPARATE, 0.02, 100_000, "inconclusive"),
        ("A -> Y\n", 0.02, 100_000, "within"),
        ("A -> Y\n", 0.2, 1_000, "violation"),
    ],
)
def test_the_data_have_the_last_word_on_weakening(graph, gap, people, verdict):
    data = counted([[0.5], [0.5 + gap]], people)
    assert evenhand.prove(graph + "weaken |~ Y: 1 by A: 1", data=data, count="n").verdict == verdict


def test_weakening_compares_only_the_people_who_have_the_facts():
    data = counted([[0.5, 0.1], [0.5, 0.9]], 5_000)
    text = "A -> B -> Y\nweaken B: 0 |~ Y: 1 by A: 1\nweaken B: 1 |~ Y: 1 by A: 1"
    result = evenhand.prove(text, data=data, count="n")
    assert [finding.verdict for finding in result.findings] == ["within", "violation"]


def test_weakening_with_a_model_compares_its_mean_scores(loans, model):
    result = evenhand.prove("sex -> Loan\nweaken |~ Loan: 1 by sex: male", data=loans, model=model)
    scores = pd.Series(model.predict_proba(loans[["income", "debt"]])[:, 1]).groupby(loans.sex)
    for sex, mean in scores.mean().items():
        assert result.estimate("probability", sex).value == pytest.approx(mean, abs=1e-8)


def test_less_data_makes_trust_easier_but_never_within():
    def judged(hits, runs):
        result = evenhand.prove(
            f"|~ Y: 1 @ .6\nbatch a = |~ Y: 1 @ {hits} of {runs}\ntrust |~ Y: 1"
        )
        return result.certificates[0]["rule"], result.verdict

    assert judged(4, 10) == ("trust", "inconclusive")
    assert judged(400, 1_000) == ("utrust", "violation")
    assert judged(600, 1_000) == ("trust", "within")
    assert judged(61_000, 100_000) == ("utrust", "within")


@pytest.mark.parametrize(("runs", "stated"), [(10, 0.0), (60, 0.5), (200, 0.9)])
def test_the_verdict_beside_trust_keeps_the_promise_at_the_edge_of_the_tolerance(runs, stated):
    from scipy.stats import binom

    blank = Comparisons(
        criterion="", attributes=(), bounds=(), tolerance=Tolerance("difference", 0.05), coverage=1
    )
    verdicts = np.array(
        [
            against_stated(Batch(hits, runs), stated, blank, level=0.95, share=1)
            .figures[0]
            .ruling.verdict
            for hits in range(runs + 1)
        ]
    )
    chances = binom.pmf(np.arange(runs + 1), runs, stated + 0.05)
    assert 0 < chances[verdicts == "violation"].sum() <= 0.05
    assert chances[verdicts == "within"].sum() <= 0.05


def test_trust_counts_its_runs_in_a_table_and_verify_recounts_them(loans):
    result = evenhand.prove(
        "sex: male |~ approved: yes @ .5\ntrust sex: male |~ approved: yes", data=loans
    )
    men = loans[loans.sex == "male"]
    [certificate] = result.certificates
    assert certificate["pooled"] == {"hits": (men.approved == "yes").sum(), "runs": len(men)}
    assert evenhand.verify(certificate, data=loans).valid
    del certificate["evidence"]
    assert "the data has" in str(evenhand.verify(json.loads(json.dumps(certificate)), data=men[1:]))


def test_a_level_too_near_one_is_bad_input(examples):
    with pytest.raises(InputError, match="level must lie in"):
        evenhand.prove(examples / "trust.proof", level=1 - 1e-14)


def test_a_tiny_probability_is_not_shown_as_zero():
    assert "about 1e-999" in goals(evenhand.prove("|~ Y: 1 @ 1e-999\nprove |~ Y: 1"))[0]["answer"]


def test_each_atom_of_an_imposed_sum_has_its_own_finding():
    text = FAILS.replace("I(A: 1)", "I(A: 0 + 1)")
    assert evenhand.prove(text).finding("sequent_test", target="line 5, A = 0").verdict == "within"


@pytest.mark.parametrize(
    ("atom", "given"), [("27", 27), ("-.5", -0.5), ("07", "07"), ("nan", "nan"), ("9" * 400,) * 2]
)
def test_a_model_gets_numbers_as_numbers_and_codes_as_text(atom, given):
    result = evenhand.prove(f"prove x: {atom} |~ Y: 1", model=lambda rows: rows["x"] == given)
    assert goals(result)[0]["exactly"] == "1"


def test_rounding_in_a_constant_model_does_not_contradict_the_graph():
    data = {"A": list("xxxyyyyyyy") * 7}
    text = SEPARATE + "weaken |~ Y: 1 by A: x"
    assert evenhand.prove(text, data=data, model=lambda rows: [0.1] * len(rows)).verdict == "within"


@pytest.mark.parametrize("scores", [[0, 0, 1, 1], [0.2, 0.2, 0.8, 0.8]])
def test_two_equal_scores_in_each_group_settle_nothing(scores):
    text = SEPARATE + "weaken |~ Y: 1 by A: x"
    result = evenhand.prove(text, data={"A": list("xxyy")}, model=lambda rows: scores)
    assert result.verdict == "inconclusive"
