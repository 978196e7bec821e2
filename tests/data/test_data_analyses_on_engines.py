"""Every analysis that runs in the engine gives the same result on each."""

import pandas as pd
import pytest
from data_helpers import assert_same_figures

import evenhand
from evenhand import InputError

GRAPH = "sex -> income\nincome -> score\ndegree -> score\n"
RUNS = {
    "audit": {
        "group": ["sex", "region"],
        "decision": "approved",
        "outcome": "repaid",
        "cluster": "age",
    },
    "audit with scores": {"group": "sex", "score": "score", "threshold": 0.5, "outcome": "repaid"},
    "monitor": {
        "time": "day",
        "group": "sex",
        "score": "score",
        "threshold": 0.5,
        "outcome": "repaid",
    },
    "monitor of instants": {"time": "instant", "group": "sex", "decision": "approved"},
    "ranking": {"group": "sex", "score": "score", "query": "age", "relevance": "income", "top": 3},
    "regression": {"group": "sex", "prediction": "debt", "outcome": "income", "weight": "age"},
    "compare": {"group": "sex", "decision": "region", "strata": "degree"},
    "compare with scores": {"group": "sex", "score": "score"},
    "scan": {"feature": ["sex", "region", "age"], "decision": "approved"},
    "counterfactual": {"protected": "sex", "score": "score", "method": "strata"},
}


@pytest.fixture(scope="module")
def loans(examples):
    frame = pd.read_csv(examples / "loans.csv").head(800)
    frame.loc[::60, "sex"] = None
    instant = pd.Timestamp("2026-01-05") + pd.to_timedelta(frame.index * 3, "h")
    return frame.assign(instant=instant, day=instant.strftime("%d/%m/%Y %H:%M"))


@pytest.mark.parametrize("run", RUNS)
def test_engines_agree(on_engine, loans, tmp_path, run):
    analysis, options = getattr(evenhand, run.split()[0]), dict(RUNS[run])
    if run == "counterfactual":
        options["graph"] = tmp_path / "graph.txt"
        options["graph"].write_text(GRAPH)
    loans[::-1].to_csv(tmp_path / "loans.csv", index=False)
    assert_same_figures(
        analysis(on_engine(loans), **options), analysis(tmp_path / "loans.csv", **options)
    )


def test_an_analysis_of_people_offers_a_sample(on_engine, loans):
    data, options = on_engine(loans), {"decision": "approved", "feature": ["income", "debt"]}
    if on_engine.is_remote:
        with pytest.raises(InputError, match="sample=N"):
            evenhand.individual(data, **options)
    assert evenhand.individual(data, **options, sample=200).rows.used == 200
