"""Every option in a signature has an effect, or else is refused or reported as having none."""

import ast
import inspect
import json
from pathlib import Path

import numpy as np
import pytest
from contract_examples import CAUSAL, EXAMPLES, forest, model, people
from sklearn.linear_model import LogisticRegression

import evenhand
from evenhand.analyses.registry import ANALYSES
from evenhand.data.options import InputOptions

TESTS = Path(__file__).resolve().parents[1]
# How files are read is the same for every analysis, and is tested with the readers.
READING = {entry.name for entry in InputOptions.declared()} - {"sample"}
# These need a server or a file of their own.
ELSEWHERE = {
    "allow_pickle": "models/test_models.py",
    "mechanisms": "structural/test_structural_usage.py",
    **dict.fromkeys(
        ["prompt", "model_name", "answer", "key_env", "concurrency", "timeout", "retries", "cache"],
        "swap/test_swap_endpoint.py",
    ),
    "temperature": "swap/test_swap_endpoint.py",
    **dict.fromkeys(
        ["selected", "stages", "keep", "keep_undisclosed"], "data/test_data_preparing.py"
    ),
    "call": "render/test_first_page.py",
    "call_outcome": "render/test_first_page.py",
    **dict.fromkeys(["state", "overlap", "acknowledge"], "monitor/test_monitor_state.py"),
    "batch_size": "models/test_models.py",
}


def two_classes(rows):
    return {"no": 1 - model(rows), "yes": model(rows)}


def three_classes(rows):
    return {
        "no": 0.9 - 0.8 * model(rows) ** 2,
        "yes": 0.1 * model(rows),
        "later": 0.8 * model(rows) ** 2 + 0.1 * (1 - model(rows)),
    }


def two_labels(texts):
    return [{"no": 0.9 - 0.1 * ("his" in t), "yes": 0.1 + 0.1 * ("his" in t)} for t in texts]


def first_column(rows):
    return (rows.iloc[:, 0] > 0) * 0.5 + 0.25


UNSET = dict.fromkeys(["decision", "score", "prediction"])
SCORED = {"decision": None, "score": "s", "threshold": 0.5}
STRUCTURAL = {**CAUSAL, "score": None, "model": model, "method": "structural"}
TWINS = {"score": None, "model": model}
ALONE = {"data": None, "group": None, "decision": None, "rate": 0.5, "gap": 0.1}
BY_MODEL = dict.fromkeys(["amount", "feature", "tolerance"]) | {
    "model": first_column,
    "model_input": ["x", "m"],
}
RESIDUALS = {"method": "residuals", "graph": "g, z -> m"}
REFITTED = {"method": "alternatives", "score": None}
REFITTED["model"] = LogisticRegression().fit(people()[["x", "m"]], people().y)
COPY = {"original": "earlier"}
NAMES = {"name": ["Ann", "Bea", "Cy", "Di"], "gender": ["female", "female", "male", "male"]}

DATED = {"decision": None, "outcome": None, "stages": ["later", "invited", "started"]}

# A value for each option, and after it any other options that it needs.
VALUES = {
    "judge_by": ["both"],
    "ratio_of": ["both"],
    "group": ["h"],
    "bins": ["z=1", {"group": "z"}],
    "where": ["z > 0"],
    "unique": ["q"],
    "strata": ["h"],
    "count": ["n"],
    "weight": ["w"],
    "cluster": ["office"],
    "sample": [20],
    "seed": [1, {"sample": 400}],
    "level": [0.9],
    "adjust": ["bh"],
    "reference": ["g=c"],
    "depth": [1, {"group": ["g", "h"]}],
    "min_size": [200],
    "primary": ["g", {"group": ["g", "h"]}],
    "tolerance": [0.3],
    "min_ratio": [0.3],
    "max_share": [0.5],
    "decision": ["earlier"],
    "outcome": ["earlier"],
    "score": ["t"],
    "threshold": [0.6, SCORED],
    "positive_is": ["burden"],
    "model": [two_classes, {**UNSET, "model": first_column, "model_input": ["x", "m"]}],
    "model_input": [["m", "x"], {**UNSET, "model": first_column, "model_input": ["x", "m"]}],
    "target_class": ["no", {**UNSET, "model": two_classes}],
    "profile": ["us-employment"],
    "justification": ["It is needed.", {"profile": "canada"}],
    "certificate": ["c.json"],
    "max_subgroups": [1, {"strata": "h"}],
    "worst": [3],
}
OWN = {
    "audit": {
        "as_of": ["2027-01-01", DATED],
        "challenger": ["earlier"],
        "challenger_threshold": [0.6, {"challenger": "s", "challenger_threshold": 0.4}],
        "challenger_model": [model, SCORED],
        "each_class": [True, {"decision": "z", "outcome": None}],
        "criterion": ["equal_opportunity"],
        "intervals": ["exact"],
        "resamples": [500, {"intervals": "bootstrap"}],
        "score": ["t", SCORED],
        "score_kind": ["scale", SCORED],
        "score_bands": [3, SCORED],
        "exclude_small": [True, {"profile": "nyc-ll144", "justification": "Few.", "group": "q"}],
        "group_probability": ["b=s", {"profile": "us-lending", "outcome": None, "group": None}],
    },
    "monitor": {
        "time": ["later"],
        "period": ["month"],
        "outcome_after": [20],
        "window": [2],
        "as_of": ["2026-04-01"],
        "history": [3],
        "prometheus": ["watch.prom"],
        "criterion": ["equal_opportunity"],
        "score": ["t", SCORED],
    },
    "scan": {
        "feature": ["h"],
        "metric": ["false_positive_rate"],
        "criterion": ["equal_opportunity"],
        "depth": [1],
        "bands": [3, {"feature": "m"}],
        "bins": ["z=1"],
        "top": [1],
        "score": ["t", SCORED],
    },
    "ranking": {
        "rank": ["position", {"score": None}],
        "query": ["office"],
        "relevance": ["n"],
        "top": [3],
        "keep_gaps": [True, {"score": None, "rank": "spaced"}],
        "discount": ["geometric"],
        "patience": [0.5, {"discount": "geometric"}],
        "criterion": ["exposure_parity"],
        "tolerance": [0.3, {"top": 3}],
        "weight": ["list_weight"],
        "strata": ["list_kind"],
    },
    "regression": {
        "prediction": ["x"],
        "outcome": ["x"],
        "criterion": ["demographic_parity"],
        "min_ratio": [0.3, {"criterion": "demographic_parity"}],
    },
    "compare": {
        "score": ["t", {"decision": None, "score": "s"}],
        "distance": ["js"],
        "expected": ["uniform"],
        "original": ["earlier"],
        "original_data": [people(seed=1), {"original": "d"}],
        "relevant": ["false", COPY],
        "criterion": ["weak_trust", COPY],
    },
    "counterfactual": {
        "certificate": ["c.json", {"row": 3}],
        "graph": ["g -> f"],
        "protected": ["z"],
        "group": ["z", {"protected": None}],
        "bins": ["z=1"],
        "depth": [1, {"protected": ["g", "z"]}],
        "threshold": [0.5],
        "method": ["structural", {**STRUCTURAL, "method": None}],
        "row": [3],
        "person": ["id=p3"],
        "set": ["g=c"],
        "estimator": ["doubly-robust"],
        "categorical": ["q", {"graph": "g -> m; q, m -> f"}],
        "allow": ["m", STRUCTURAL],
        "proxies": [True, STRUCTURAL],
        "max_share": [0.5, STRUCTURAL],
        "fit": ["m=spline", STRUCTURAL],
        "discrete": [
            "monotone",
            {**STRUCTURAL, "graph": "g -> z; z, m, x -> f", "model": lambda p: p.z / 2},
        ],
        "worst": [3, STRUCTURAL],
        "model": [
            two_classes,
            {**CAUSAL, **UNSET, "model": first_column, "model_input": ["x", "m"]},
        ],
        "model_input": [
            ["m", "x"],
            {**CAUSAL, **UNSET, "model": first_column, "model_input": ["x", "m"]},
        ],
        "target_class": ["no", {**CAUSAL, **UNSET, "model": two_classes}],
    },
    "individual": {
        "decision": ["earlier", {"score": None, "decision": "d"}],
        "threshold": [0.5],
        "feature": ["x"],
        "categorical": ["z", {"feature": ["x", "z"]}],
        "unit": ["x=5"],
        "feature_weight": ["x=5"],
        "distance": [lambda a, b: abs(a.x - b.x)],
        "neighbours": [2],
        "lipschitz": [0.01],
        "target_class": ["no", {**UNSET, "model": three_classes, "target_class": "yes"}],
        "nudge": [0.5, TWINS | {"lipschitz": 0.01}],
        "reference": ["g=b"],
        "adjust": ["bh", {"reference": "g=b"}],
    },
    "explain": {
        "amount": ["t"],
        "score": ["t", {"amount": None, "score": "s"}],
        "decision": ["earlier", {"amount": None, "decision": "d"}],
        "threshold": [0.5, {"amount": None, "score": "s"}],
        "feature": ["z"],
        "categorical": ["z"],
        "numeric": ["n"],
        "log": [True],
        "outcome": ["y", BY_MODEL],
        "max_people": [300, BY_MODEL],
        "depth": [2, {"group": ["g", "h"], "feature": "z"}],
        "group": ["earlier"],
        "bins": ["n=2", {"group": "n"}],
        "model": [two_classes, BY_MODEL],
        "model_input": [["m", "x"], BY_MODEL],
        "target_class": ["no", BY_MODEL | {"model": two_classes}],
    },
    "repair": {
        "method": ["residuals", RESIDUALS | {"method": None}],
        "graph": ["g -> m", RESIDUALS],
        "categorical": ["z", RESIDUALS],
        "max_share": [0.5, RESIDUALS],
        "time_limit": [1e-9, REFITTED],
        "checkpoint": ["c.npz", REFITTED],
        "profile": ["canada"],
        "rule": ["r.json"],
        "criterion": ["equal_opportunity"],
        "tolerance": [0.3, {"min_ratio": None}],
        "min_ratio": [0.7],
        "false_positive_cost": [2],
        "false_negative_cost": [2],
        "places": [300],
        "lottery": [True],
        "positive_side": ["low"],
        "held_out": [True, {"outcome": "s >= 0.5"}],
        "target_class": ["no", {**UNSET, "model": two_classes, "threshold": None}],
        "decision": ["earlier", {"threshold": None}],
        "seed": [1, {"sample": 800}],
    },
    "swap": {
        "text": ["other letter"],
        "model": [lambda texts: [len(text) / 100 for text in texts]],
        "attribute": ["ethnicity"],
        "names": [NAMES],
        "names_per_group": [3],
        "only_these_names": [True],
        "name_column": ["first", {"text": "plain letter"}],
        "target_class": ["no", {"model": two_labels, "target_class": "yes"}],
        "reference": ["gender=female"],
        "depth": [1, {"attribute": ["gender", "ethnicity"], "names_per_group": 2}],
        "seed": [1, {"sample": 10}],
        "adjust": ["bh", {"attribute": "ethnicity"}],
    },
    "certify": {
        "protected": ["x"],
        "graph": ["g -> m; m, x, d -> f"],
        "vary": ["x=0.5"],
        "threshold": [0.6],
        "row": [3],
        "range": ["x=-9,9"],
        "one_hot": ["flag=d"],
        "time_limit": [0],
        "model": [forest(["g", "x"])],
        "model_input": [
            ["m", "x"],
            {"model": forest(["x", "m"], named=False), "model_input": ["x", "m"], "protected": "x"},
        ],
        "target_class": ["False"],
    },
    "power": {
        "rate": [0.2, ALONE],
        "gap": [0.2, ALONE],
        "power": [0.9, ALONE],
        "base_rate": [0.2, ALONE],
        "metric": ["false_positive_rate", {**ALONE, "base_rate": 0.2}],
        "size": [500, {**ALONE, "gap": None}],
        "size_ratio": [3, ALONE],
        "comparisons": [5, ALONE],
        "design_effect": [2, ALONE],
        "criterion": ["equal_opportunity", {"outcome": "y"}],
        "tolerance": [0.3, {"outcome": "y"}],
        "bins": ["n=2", {"group": "n"}],
        "min_size": [200, {"outcome": "y"}],
        "score": ["t", SCORED],
    },
}


def table(example):
    rows = people()[: example.rows]
    position = rows.groupby("q").s.rank(method="first")
    return rows.assign(
        position=position,
        spaced=2 * position,
        list_weight=1 + rows.q % 3,
        list_kind=rows.q % 2,
        later=np.datetime64("2026-02-01") + rows.q.to_numpy(),
        invited=lambda t: (t.later + np.timedelta64(5, "D")).where(t.d | t.y),
        started=lambda t: (t.later + np.timedelta64(40, "D")).where(t.d & (t.q < 50)),
        first="Quill",
        **{"other letter": rows.letter + "!", "plain letter": "Quill wrote to John, " + rows.id},
    )


def outcome(example, options):
    declared = {entry.name for entry in ANALYSES[example.analysis].options.declared()}
    options = {name: value for name, value in options.items() if name in declared | {"data"}}
    if options.get("model") and example.analysis in ("audit", "monitor", "scan", "power"):
        options["threshold"] = 0.5
    data = options.pop("data", table(example))
    try:
        result = getattr(evenhand, example.analysis)(data, **(example.options | options))
    except evenhand.InputError as error:
        return str(error)
    # Rounded, or the order in which an engine adds up would pass for an effect.
    document = json.loads(result.to_json(), parse_float=lambda text: round(float(text), 8))
    warnings = [each for each in document["warnings"] if "had no effect" not in each]
    messages = [each for each in document["messages"] if each["code"] != "no_effect"]
    return document | {
        "messages": messages,
        "setup": None,
        "warnings": warnings,
        "unused": result.setup.get("unused", []),
    }


# These are applied whatever else is given, though the table may be such that nothing changes.
ALWAYS_APPLIED = {("power", "min_size"), ("monitor", "score"), ("individual", "adjust")}
ALWAYS_APPLIED |= {("individual", "seed"), ("counterfactual", "seed")}
BASELINES = {}


def baseline(name, needs):
    key = name, repr(needs)
    if key not in BASELINES:
        BASELINES[key] = outcome(EXAMPLES[name], needs)
    return BASELINES[key]


def has_effect(changed, unchanged):
    return changed | {"unused": None} != unchanged | {"unused": None}


def is_given_in(path, entry):
    """Whether a test there gives the option a value: as a keyword, a key or a flag."""
    tests = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef)]
    return any(
        (isinstance(node, ast.keyword) and node.arg == entry.name)
        or (isinstance(node, ast.Constant) and node.value == entry.flag)
        or (
            isinstance(node, ast.Dict) and entry.name in [getattr(k, "value", 0) for k in node.keys]
        )
        for test in tests
        for node in ast.walk(test)
    )


OPTIONS = [
    pytest.param(name, entry, id=f"{name} {entry.flag}")
    for name, analysis in ANALYSES.items()
    for entry in analysis.options.declared()
    if entry.name not in READING
]


@pytest.mark.long
@pytest.mark.parametrize(("name", "entry"), OPTIONS)
def test_an_option_has_an_effect_or_a_declared_refusal(name, entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if entry.name in ELSEWHERE:
        assert is_given_in(TESTS / ELSEWHERE[entry.name], entry)
        return
    if entry.name == "criterion" and name in ("individual", "swap", "counterfactual"):
        # Each method has one criterion, so naming it can only confirm that.
        own = outcome(EXAMPLES[name], {})["findings"][0]["criterion"]
        for choice in entry.kind.choices:
            assert isinstance(outcome(EXAMPLES[name], {"criterion": choice}), dict) == (
                choice == own
            )
        return
    value, *needs = (VALUES | OWN[name])[entry.name]
    needs = needs[0] if needs and not (entry.refused or entry.idle) else {}
    changed = outcome(EXAMPLES[name], needs | {entry.name: value})
    if entry.refused:
        assert entry.refused.partition("--")[0] in changed
        assert entry.name not in inspect.signature(getattr(evenhand, name)).parameters
        return
    if entry.kind.is_output:
        assert Path(value).exists()
        return
    assert isinstance(changed, dict) or entry.name == "max_subgroups", changed
    if isinstance(changed, str):
        return
    unchanged = baseline(name, needs)
    assert isinstance(unchanged, str) or has_effect(changed, unchanged) != bool(entry.idle)
    assert (entry.name in changed["unused"]) == bool(entry.idle)
    if not needs or (name, entry.name) in ALWAYS_APPLIED:
        return
    if isinstance(alone := outcome(EXAMPLES[name], {entry.name: value}), dict):
        # Without the options that it needs, it is refused or reported.
        assert has_effect(alone, baseline(name, {})) != (entry.name in alone["unused"])
