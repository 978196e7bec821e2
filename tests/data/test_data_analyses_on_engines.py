"""Every analysis that runs in the engine gives the same result on each."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from data_helpers import assert_same_figures

import evenhand
from evenhand import InputError

pytestmark = pytest.mark.long

GRAPH = "sex -> income\nincome -> score\ndegree -> score\n"
RUNS = {
    "audit": {
        "group": ["sex", "region"],
        "decision": "approved",
        "outcome": "repaid",
        "cluster": "age",
    },
    "audit with scores": {"group": "sex", "score": "score", "threshold": 0.5, "outcome": "repaid"},
    "measure": {
        "group": "sex",
        "metric": ["f1", "roc_auc", "log_loss"],
        "prediction": "score",
        "threshold": 0.5,
        "outcome": "repaid",
        "mean": "income",
    },
    "measure of sums": {
        "group": "sex",
        "ratio": "debt/income",
        "mean": "approved",
        "checked": "repaid",
        "quantile": "debt=0.5",
        "cluster": "age",
    },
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


@pytest.mark.spark
@pytest.mark.parametrize("is_text", [False, True])
def test_spark_reads_nested_fields(spark, loans, is_text):
    nested = loans[["sex", "approved"]].fillna("").to_dict("records")
    rows = spark.createDataFrame(
        pa.table({"doc": [*map(json.dumps, nested)] if is_text else nested})
    )
    options = {"group": "doc.sex", "mean": "doc.approved"}
    expected = evenhand.measure(loans.add_prefix("doc."), **options)
    assert_same_figures(evenhand.measure(rows, **options), expected)


def test_an_analysis_of_people_offers_a_sample(on_engine, loans):
    data, options = on_engine(loans), {"decision": "approved", "feature": ["income", "debt"]}
    if on_engine.is_remote:
        with pytest.raises(InputError, match="sample=N"):
            evenhand.individual(data, **options)
    assert evenhand.individual(data, **options, sample=200).rows.used == 200
