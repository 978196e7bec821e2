"""The command and the function, as they are used."""

import numpy as np
import pandas as pd
import pytest
from causal_worlds import coins, proxy_world
from sklearn.linear_model import LogisticRegression

import evenhand
from evenhand.core.errors import InputError
from evenhand.data import Query

EFFECT = "counterfactual_effect"
BASE = {"graph": "Z -> A -> M; A, M, Z -> Loan", "protected": "A", "score": "f"}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    z = random.integers(3, size=3000)
    a = (random.random(3000) < 0.3 + 0.2 * z).astype(int)
    m = a + random.normal(size=3000)
    score = np.round(1 / (1 + np.exp(-(0.5 * m + z - 1))), 1)
    return pd.DataFrame({"A": a, "Z": z, "M": m, "f": score, "w": random.uniform(1, 3, 3000)})


def run(data, **options):
    return evenhand.counterfactual(data, **{**BASE, **options})


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_overall_gap_is_the_groups_mean_minus_its_mean_as_the_reference(frame, weight):
    w = frame.w if weight else frame.w * 0 + 1
    means = (frame.f * w).groupby([frame.A, frame.Z]).sum() / w.groupby([frame.A, frame.Z]).sum()
    ones = frame.A == 1
    expected = np.average(frame.f[ones] - frame.Z[ones].map(means[0]), weights=w[ones])
    tallied, from_rows = run(frame, weight=weight), run(frame, weight=weight, method="sequent")
    assert tallied.gap(EFFECT, "1").value == pytest.approx(expected)
    assert tallied.gaps == from_rows.gaps


def test_discrete_strata_need_no_rows_in_memory(frame, monkeypatch):
    monkeypatch.setattr(Query, "collect", lambda self: pytest.fail("collected the rows"))
    monkeypatch.setattr("evenhand.analyses.counterfactual.strata.method._MOST_ROWS_TO_NAME", 0)
    result = run(frame, graph="Z -> A -> M; M, Z -> Loan")
    assert result.verdict == "violation"
    assert result.table("independences").records()[0]["result"] == "not contradicted"


def test_counts_give_the_same_figures_as_rows(frame):
    counts = frame.groupby(["A", "Z", "f"]).size().reset_index(name="n")
    graph = "Z -> A; A, Z -> f"
    assert run(counts, graph=graph, count="n").gaps == run(frame, graph=graph).gaps


def test_repeating_people_adds_no_confidence_when_they_are_clustered(frame):
    once = frame.assign(person=frame.index)
    assert run(pd.concat([once] * 3), cluster="person").gaps == run(once).gaps


def test_a_threshold_turns_scores_into_decisions(frame):
    assert run(frame, threshold=0.6).gaps == run(frame.assign(f=frame.f >= 0.6)).gaps


def test_rows_without_a_non_effect_are_accounted_for(frame):
    holed = frame.assign(Z=frame.Z.mask(frame.index < 5), M=frame.M.mask(frame.index > 2900))
    result = run(holed)
    assert (result.rows.used, result.rows.left_out) == (2995, {"missing Z": 5})
    with pytest.raises(InputError, match=r"left out \(missing Z\)"):
        run(holed, row=2)


def test_small_groups_are_set_aside_openly():
    table = pd.DataFrame({"A": ["men"] * 500 + ["women"] * 500 + ["other"] * 3, "f": 0.5})
    table["f"] += np.arange(1003) % 2 / 10
    [open_finding] = run(table, graph="A -> f").findings
    assert open_finding.verdict == "inconclusive"
    assert open_finding.advice.code == "more_people"
    assert open_finding.advice.arguments["group"] == {"A": "other"}
    [finding] = run(table, graph="A -> f", min_size=30).findings
    assert (finding.verdict, finding.coverage) == ("within", pytest.approx(1000 / 1003))
    assert "other" in finding.summary


def test_every_class_of_the_target_is_judged():
    table = coins("A", "Z")

    def model(rows):
        return pd.DataFrame({"no": 0.5 - 0.3 * rows.A, "wait": 0.2, "yes": 0.3 + 0.3 * rows.A})

    options = {"graph": "A, Z -> Loan", "score": None, "model": model}
    result = run(table, row=1, **options)
    verdicts = {finding.target: finding.verdict for finding in result.findings}
    assert verdicts == {"no": "violation", "wait": "within", "yes": "violation"}
    assert [c["factual"]["target"][1] for c in result.certificates] == ["no", "wait", "yes"]
    assert evenhand.verify(result, data=table, model=model).valid
    assert run(table, target_class="yes", **options).gap(EFFECT, "1").value == 0.3


def test_rival_graphs_say_where_the_verdict_depends_on_them():
    table = proxy_world(2000).assign(f=lambda t: 0.2 + 0.6 * t.M)
    disputed = run(table, graph=["A -> M -> f", "M -> A, f"])
    [finding] = disputed.findings
    assert finding.verdict == "inconclusive"
    assert finding.details["by_graph"] == {"graph 1": "violation", "graph 2": "within"}
    assert disputed.gap(EFFECT, "1", stratum={"graph": "graph 1"}).value == 0.15
    assert run(table, graph=["A -> M -> f", "A -> M -> f; A -> f"]).verdict == "violation"


def test_a_contradiction_that_cannot_matter_is_reported_and_leaves_the_verdict():
    table = proxy_world(2000).assign(Z=lambda t: t.index % 2, f=lambda t: 0.2 + 0.6 * t.Z)
    result = run(table, graph="A; M; Z -> f")
    assert any("contradict" in warning for warning in result.warnings)
    assert result.verdict == "within"
    assert "the same with A -> M added" in result.findings[0].summary


def test_a_model_that_reads_only_non_effects_is_proved_fair(frame):
    fair = LogisticRegression().fit(frame[["Z"]], frame.f > 0.5)
    unfair = LogisticRegression().fit(frame[["Z", "M"]], frame.f > 0.5)
    options = {"graph": "Z -> A -> M; Z -> Loan", "score": None}
    for model, inputs in ((fair, ()), (lambda rows: rows["Z"] / 2, "Z")):
        result = run(frame.head(60), model=model, model_input=inputs, **options)
        assert result.finding("counterfactual_fairness").verdict == result.verdict == "within"
        [certificate] = result.certificates
        assert (certificate["claim"], certificate["inputs"]) == ("non-effects", ["Z"])
        assert evenhand.verify(certificate, data=frame.head(60), model=model).valid
        if inputs:
            with pytest.raises(evenhand.InputError, match="was fitted on Z, M"):
                evenhand.verify(certificate, data=frame.head(60), model=unfair)
        else:
            assert not evenhand.verify(certificate, data=frame.head(60), model=unfair).valid
    for model in (unfair, lambda rows: rows["Z"] / 4 + rows.get("A", 0) / 4):
        result = run(frame, model=model, **options)
        assert not result.certificates
        assert result.verdict == "violation"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"graph": None}, "give `graph`"),
        ({"protected": None}, "give `protected`"),
        ({"score": None}, "give one of `score`"),
        ({"strata": "Z"}, "does not apply"),
        ({"set": "A=2"}, 'nobody has the value "2"'),
        ({"set": "Z=1"}, "add protected=Z"),
        ({"set": "A=1", "reference": "A=0"}, "keep one"),
        ({"row": 3001}, "has 3,000 rows"),
        ({"method": "sequent", "score": "w"}, "needs probabilities"),
        ({"method": "sequent", "allow": "M"}, "`allow` needs `method` structural"),
        ({"criterion": "counterfactual_fairness"}, "use `method` structural"),
        ({"graph": "Z -> M"}, '"A" is protected, but the graph has no such node'),
        ({"graph": "A -> M -> Z -> A"}, "A -> M -> Z -> A"),
    ],
)
def test_bad_input(frame, options, message):
    with pytest.raises(InputError, match=message):
        run(frame, **options)


def test_the_command_gates(cli, tmp_path):
    proxy_world().to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "g.dot").write_text("digraph { A -> M -> Loan; A -> Loan }")
    flags = ["--graph", tmp_path / "g.dot", "--protected", "A", "--score", "f", "--gate"]
    ran = cli("counterfactual", tmp_path / "t.csv", *flags, "--reference", "A=1", "--json", "-")
    assert ran.code == 1
    [gap] = ran.json["gaps"]
    assert (gap["group"], gap["reference"], gap["value"]) == ({"A": "0"}, {"A": "1"}, -0.3)
    assert gap["joint_low"] <= gap["low"] < -0.3 < gap["high"] <= gap["joint_high"]


def test_law_school(shared_data):
    table = pd.read_csv(shared_data / "law-school.csv")
    model = LogisticRegression().fit(table[["LSAT", "UGPA"]], table.ZFYA > 0)
    graph = "race, sex -> LSAT, UGPA; race <-> sex; LSAT <-> UGPA"
    options = {"graph": graph, "protected": "race", "model": model, "reference": "race=White"}
    result = evenhand.counterfactual(shared_data / "law-school.csv", **options)
    table["f"] = model.predict_proba(table[["LSAT", "UGPA"]])[:, 1]
    black, white = table[table.race == "Black"], table[table.race == "White"]
    expected = (black.f - black.sex.map(white.groupby("sex").f.mean())).mean()
    assert result.gap(EFFECT, "Black").value == pytest.approx(expected)
    assert result.verdict == "violation"


def test_compas_fails_the_test_for_most_people_with_nothing_changed(shared_data):
    table = pd.read_csv(shared_data / "compas.csv")
    model = LogisticRegression().fit(table[["age", "priors_count"]], table.two_year_recid)
    result = evenhand.counterfactual(
        shared_data / "compas.csv",
        graph="race, sex, age -> priors_count; race <-> age; race <-> sex",
        protected="race",
        model=model,
        where="race in (African-American, Caucasian)",
        method="sequent",
    )
    assert result.table("sequent_test").records()[0]["fails_with_no_change"] > 0.5
    assert result.gap(EFFECT, "African-American").low > 0.05
    assert evenhand.verify(result, data=shared_data / "compas.csv", model=model).valid


def test_the_structural_method_gets_the_same_checks_of_the_graph(frame):
    options = {"score": None, "model": lambda rows: rows.M, "method": "structural"}
    result = run(frame.head(500), graph="A; Z; M -> Loan", **options)
    assert any("A is independent of M" in warning for warning in result.warnings)
    assert result.finding("counterfactual_fairness").verdict == "inconclusive"
