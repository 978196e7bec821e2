"""A value for every option of every analysis, and a table that they can all be tried on."""

import numpy as np
from contract_examples import CAUSAL, forest, model, people
from sklearn.linear_model import LogisticRegression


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


def wordy(texts):
    return [f"Very {'fine ' * (len(text) % 3)}work." for text in texts]


def unsteady(texts):
    """A text scores differently at each place in the batch."""
    return [at % 7 / 10 for at in range(len(texts))]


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
BY_CUT = {"model_input": ["x", "m"], "threshold": 0.5}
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
        "roll_up": ["list_kind", {"profile": "us-employment", "strata": "q"}],
    },
    "measure": {
        "metric": ["balanced_accuracy"],
        "prediction": ["earlier"],
        "threshold": [0.6, {"prediction": "s", "threshold": 0.4}],
        "mean": ["x"],
        "ratio": ["s/w"],
        "quantile": ["s=0.9"],
        "better": ["lower", {"mean": "s"}],
        "checked": ["checked", {"mean": "s"}],
        "challenger": ["earlier"],
        "resamples": [500, {"metric": lambda truth, guess: (truth & guess).mean(), "group": "h"}],
        "seed": [1],
        "model": [two_classes, {**UNSET, "model": first_column, **BY_CUT}],
        "model_input": [["m", "x"], {**UNSET, "model": first_column, **BY_CUT}],
        "target_class": ["no", {**UNSET, "model": two_classes, "threshold": 0.5}],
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
        "profile": ["us-employment", {"expected": "uniform"}],
        "justification": ["It is needed.", {"expected": "uniform", "profile": "us-employment"}],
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
        "strata": ["list_kind"],
        "profile": ["us-lending"],
        "justification": ["It is needed.", {"profile": "us-lending"}],
        "id": ["id"],
        "budget": [0.5, {"id": "id"}],
        "matches": [1, {"amount": None, "decision": "d", "id": "id"}],
        "variable_pay": ["w", {"profile": "uk-pay-gap", "group": "sex"}],
        "suppress_below": [10_000, {"strata": "list_kind"}],
        "group_probability": ["b=s", {"group": None, "amount": "t"}],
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
        "fit": ["m=spline", RESIDUALS],
        "time_limit": [1e-9, REFITTED],
        "checkpoint": ["c.npz", REFITTED],
        "keep_volume": [True, REFITTED],
        "max_loss": [0.05, REFITTED],
        "adverse_only": [True, REFITTED | {"reference": "g=a"}],
        "depth": [1, REFITTED | {"group": ["g", "h"]}],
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
        "terms": [
            {"old": "Aged 70.", "young": "Aged 20."},
            {"attribute": "age", "text": "aged letter"},
        ],
        "reply_score": ["length", {"model": wordy}],
        "repeats": [2, {"model": unsteady}],
        "top": [10],
        "min_ratio": [0.5, {"top": 10}],
        "pairwise": [True, {"model": lambda texts: [len(text) % 2 for text in texts]}],
        "criterion": ["refusal_parity"],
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
        checked=rows.t.where(rows.index % 3 == 0),
        first="Quill",
        sex=np.where(rows.g == "a", "Male", "Female"),
        **{"aged letter": rows.letter + " {age}"},
        **{"other letter": rows.letter + "!", "plain letter": "Quill wrote to John, " + rows.id},
    )
