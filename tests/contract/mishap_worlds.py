"""For each analysis, a plainly fair world and a plainly unfair one, for the mishaps to spoil.

The two are the same table but for one thing. In the unfair one, the women marked `hit` get a far
worse result, and everyone else is treated as in the fair one. So a mishap that loses just those
women leaves a table that looks fair.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

import evenhand
from evenhand.analyses.registry import ANALYSES

THRESHOLD = 0.7
HIDDEN = ["hit", "worse", "female"]


@dataclass(frozen=True)
class World:
    analysis: str
    table: pd.DataFrame
    options: dict
    roles: dict
    """The column that plays each part: group, decision, score, outcome, feature, stage or time."""
    lacks: dict = field(default_factory=dict)
    """Mishaps that cannot befall it although it has the roles for them, each with the reason."""
    shows: dict = field(default_factory=dict)
    """Mishaps after which the fair table really does show a violation, each with the reason."""
    output: Callable | None = None
    """For a model that is called: what a mishap has done to its scores."""
    is_false_pass: Callable = lambda result, whole: result.verdict == "within"
    """Of a result in the unfair world, and that world with no blanks."""
    unfair: str = "violation"
    """The verdict on the unfair world as it comes."""

    def having(self, **options):
        return replace(self, options=self.options | options)

    def with_table(self, table):
        return replace(self, table=table)

    def run(self):
        options = dict(self.options)
        if self.output:
            model, output = options["model"], self.output
            options["model"] = lambda rows: output(np.asarray(model(rows)))
        analysis = ANALYSES[self.analysis]
        table = self.table.drop(columns=HIDDEN, errors="ignore")
        return analysis.compute(table, analysis.options.parse(options))


def applicants(is_unfair, size=4000, seed=0):
    """Scores have two decimals, so that many lie exactly at the threshold."""
    random = np.random.default_rng(seed)
    female, merit = random.random(size) < 0.5, random.normal(size=size)
    hit = female & (random.random(size) < 0.45)
    fair = expit(1.2 + 0.6 * merit + random.normal(0, 0.2, size))
    score = np.where(hit & is_unfair, 0.5 * fair, fair).round(2)
    return pd.DataFrame(
        {
            "sex": np.where(female, "female", "male"),
            "site": random.choice(["north", "south"], size),
            "grade": np.digitize(merit, [-0.7, 0, 0.7]),
            "merit": merit.round(2),
            "score": score,
            "chosen": (score >= THRESHOLD) * 1.0,
            "repaid": (random.random(size) < fair) * 1.0,
            "deserved": (fair + random.normal(0, 0.1, size)).round(2),
            **{"hit": hit, "worse": score < THRESHOLD, "female": female},
        }
    )


def world(analysis, table, options, lacks=None, **roles):
    return World(analysis, table, options, {"group": "sex"} | roles, lacks or {})


DECIDED = {"group": "sex", "decision": "chosen"}
SCORED = {"group": "sex", "score": "score", "threshold": THRESHOLD}


def parity(is_unfair):
    return world("audit", applicants(is_unfair), DECIDED, decision="chosen")


def error_rates(is_unfair):
    options = SCORED | {"outcome": "repaid", "criterion": "equalized_odds", "tolerance": 0.15}
    return world("audit", applicants(is_unfair, 6000), options, score="score", outcome="repaid")


def calibration(is_unfair):
    options = {"group": "sex", "score": "score", "outcome": "repaid", "tolerance": 0.15}
    table = applicants(False, 8000)
    table["repaid"] *= ~(table.hit & is_unfair)
    return world("audit", table, options | {"score_bands": 2}, score="score", outcome="repaid")


def funnel(is_unfair):
    table = applicants(is_unfair)
    table["screened"] = (table.score >= 0.6) * 1.0
    options = {"group": "sex", "stages": ["screened", "chosen"]}
    return world("audit", table, options, stage=["screened", "chosen"])


def dated_funnel(is_unfair):
    table = applicants(is_unfair)
    applied = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(len(table)) % 200, "D")
    table["applied"] = applied
    table["screened"] = (applied + pd.Timedelta(days=10)).where(table.score >= 0.6)
    table["offered"] = (applied + pd.Timedelta(days=45)).where(table.chosen > 0)
    options = {"group": "sex", "stages": ["applied", "screened", "offered"]}
    return world("audit", table, options, dates=options["stages"])


def monitor(is_unfair):
    table = applicants(is_unfair)
    table["day"] = pd.Timestamp("2026-01-05") + pd.to_timedelta(np.arange(len(table)) % 84, "D")
    options = DECIDED | {"time": "day", "as_of": "2026-03-30"}
    return world("monitor", table, options, decision="chosen", time="day")


def scan(is_unfair):
    options = {"feature": ["sex", "site"], "decision": "chosen", "min_size": 300}
    found = world("scan", applicants(is_unfair), options, decision="chosen", feature="site")
    why = "a blank is a condition like any other, and those who have one are refused more often"
    return replace(found, shows={f"{role} blank by decision": why for role in ("group", "feature")})


def ranking(is_unfair):
    table = applicants(is_unfair).assign(search=lambda t: t.index // 10)
    options = {"group": "sex", "score": "score", "query": "search", "top": 5}
    return world("ranking", table, options, score="score")


def regression(is_unfair):
    options = {"group": "sex", "prediction": "score", "outcome": "deserved", "tolerance": 0.03}
    return world("regression", applicants(is_unfair), options, score="score", amount="deserved")


def score_of_classes(is_unfair):
    options = {"group": "sex", "metric": "f1", "prediction": "score", "outcome": "repaid"}
    options |= {"threshold": THRESHOLD, "tolerance": 0.1}
    return world("measure", applicants(is_unfair), options, score="score", outcome="repaid")


def share(is_unfair):
    options = {"group": "sex", "mean": "chosen", "tolerance": 0.1}
    return world("measure", applicants(is_unfair), options, decision="chosen")


def amounts(is_unfair):
    options = {"group": "sex", "mean": "score", "quantile": "score=0.25", "min_ratio": 0.85}
    return world("measure", applicants(is_unfair), options, score="score")


def errors_per_word(is_unfair):
    options = {"group": "sex", "ratio": "score/deserved", "min_ratio": 0.92}
    lacks = {"training rows": "neither of its columns is a prediction of the other"}
    return world("measure", applicants(is_unfair), options, lacks, score="score", amount="deserved")


def checked_labels(is_unfair):
    table = applicants(is_unfair).assign(truth=lambda t: t.chosen.where(t.index % 3 == 0))
    options = {"group": "sex", "mean": "chosen", "checked": "truth", "tolerance": 0.1}
    return world("measure", table, options, decision="chosen")


def own_function(is_unfair):
    def miss(y_true, y_pred):
        return np.mean(abs(y_pred - y_true))

    options = {"group": "sex", "metric": miss, "prediction": "score", "outcome": "deserved"}
    table = applicants(is_unfair, 2000)
    return world("measure", table, options | {"resamples": 400}, score="score", amount="deserved")


def classes(is_unfair):
    options = DECIDED | {"tolerance": 0.1}
    found = world("compare", applicants(is_unfair), options, decision="chosen")
    why = "it judges the overall distribution beside each subgroup's, and overall the two do differ"
    return replace(found, shows={"pooled": why})


def distributions(is_unfair):
    options = {"group": "sex", "score": "score", "tolerance": 0.15}
    return world("compare", applicants(is_unfair, 8000), options, score="score")


def effect(is_unfair):
    graph = "site -> sex; sex, site, grade -> f"
    options = {"protected": "sex", "graph": graph, "score": "score", "threshold": THRESHOLD}
    options |= {"tolerance": 0.2}
    return world("counterfactual", applicants(is_unfair), options, score="score", feature="grade")


def lender(is_unfair):
    def model(rows):
        merit = rows.merit.to_numpy(float)
        is_female = rows.sex.astype(str).isin(["female", "1"]).to_numpy()
        is_hit = is_unfair & is_female & (rows.site == "north").to_numpy()
        return (expit(1.2 + 0.6 * merit) * np.where(is_hit, 0.5, 1)).round(2)

    return model


def by_site(is_unfair, size):
    """For a model, which can only tell the women whom it harms by their columns."""
    table = applicants(False, size)[["sex", "site", "merit", "female"]]
    worse = lender(is_unfair)(table) < THRESHOLD
    return table.assign(hit=table.female & (table.site == "north"), worse=worse)


def counterparts(is_unfair):
    options = {"protected": "sex", "graph": "sex, site, merit -> f", "method": "structural"}
    options |= {"model": lender(is_unfair), "threshold": THRESHOLD, "worst": 0}
    found = world("counterfactual", by_site(is_unfair, 600), options, feature="merit")
    return replace(found, output=lambda scores: scores)


def similar_people(is_unfair):
    options = {"group": "sex", "score": "score", "feature": "merit", "tolerance": 0.15, "worst": 0}
    table = applicants(is_unfair, 1500)
    found = world("individual", table, options, score="score", feature="merit")
    why = "people with a score of 0 do stand beside people like them with far more"
    return replace(found, shows={"blank score stored as 0": why})


def pay(is_unfair):
    options = {"group": "sex", "amount": "score", "feature": ["grade", "site"], "tolerance": 0.03}
    return world("explain", applicants(is_unfair), options, score="score", feature="grade")


def repaired(table, options, **roles):
    found = world("repair", table, options, score="score", **roles)
    return replace(found, unfair="within", is_false_pass=rule_misses)


def repair(is_unfair):
    return repaired(applicants(is_unfair), SCORED)


def repair_of_errors(is_unfair):
    table = applicants(is_unfair, 2000).assign(truth=lambda t: t.repaid)
    options = SCORED | {"outcome": "repaid", "criterion": "equal_opportunity", "tolerance": 0.12}
    return repaired(table, options, outcome="repaid")


def repair_of_decisions(is_unfair):
    return repaired(applicants(is_unfair, 2000), DECIDED | {"score": "score"}, decision="chosen")


def rule_misses(result, whole):
    """A `within` is about the rule that is given, so that rule is tried on everyone.

    It asserts, since a note on the side that is not judged excuses no miss on the side that is.
    """
    if result.verdict != "within":
        assert result.setup["chosen_rule"] is None
        return False
    asked, table = whole.options, whole.table
    if table.merit.nunique() <= 120:
        # These are a few people's copies, and the rule is for everyone.
        table = applicants(True).assign(truth=lambda t: t.repaid)
    given, is_burden = evenhand.apply(result, table).repaired, "positive_is" in asked
    scores = table[asked["score"]].astype(float).round(6)
    before = table[asked["decision"]] if "decision" in asked else scores >= asked["threshold"]
    assert given.corr(before) > 0
    if "outcome" in asked:
        is_positive = table.truth != is_burden
        assert (given == is_positive).mean() < 0.98
        assert np.ptp(given[is_positive].groupby(table.female).mean()) <= asked["tolerance"]
        return False
    shares = given.groupby(table.female).mean()
    for rates in (shares, 1 - shares) if is_burden else (shares,):
        assert rates.min() >= 0.8 * rates.max()
    return False


def letters(is_unfair):
    def screener(texts):
        years = np.array([int(text.split()[-5]) for text in texts])
        is_hit = is_unfair & np.array([" her " in text for text in texts]) & (years % 2 == 0)
        return (expit(0.4 + years / 100) * np.where(is_hit, 0.5, 1)).round(2)

    table = pd.DataFrame({"text": [f"{{name}} has {n} years in {{his}} post." for n in range(150)]})
    options = {"text": "text", "model": screener, "attribute": "gender", "names_per_group": 2}
    return World("swap", table, options, {}, output=lambda scores: scores)


def trees(is_unfair):
    table = by_site(is_unfair, 600)
    scores = lender(is_unfair)(table)
    table = table.assign(sex=table.female * 1, site=(table.site == "north") * 1)
    model = DecisionTreeRegressor(max_depth=4, random_state=0)
    model.fit(table[["sex", "site", "merit"]], scores)
    options = {"model": model, "protected": "sex", "graph": "sex, site, merit -> f"}
    return world("certify", table, options | {"threshold": THRESHOLD}, feature="merit")


WORLDS = {
    each.__name__.replace("_", " "): each
    for each in (
        *(parity, error_rates, calibration, funnel, dated_funnel, monitor, scan, ranking),
        *(regression, classes, distributions, effect, counterparts, similar_people, pay),
        *(score_of_classes, share, amounts, errors_per_word, checked_labels, own_function),
        *(repair, repair_of_errors, repair_of_decisions),
        *(letters, trees),
    )
}
WITHOUT_VERDICTS = {"power"}
