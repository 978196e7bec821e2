"""Every metric and criterion: its words, its unit and which way is better."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Unit = Literal["share", "number", "count"]


@dataclass(frozen=True)
class Metric:
    """What a figure measures, and how it is shown."""

    unit: Unit
    """A share reads as a percentage, and its differences as points."""
    meaning: str
    better: int = 0
    """+1 where a higher value is better for the person, -1 where worse and 0 where neither. For
    rates of decisions it takes a positive decision for a benefit."""
    words: str | None = None
    """Its name in a sentence, where dropping the underscores will not do."""
    mirrors: str | None = None
    """The metric whose gaps are the same but for sign, so that the two are one test."""
    plain_words: str | None = None
    """Its name on a first page, where the field's name would say nothing to a manager."""


class Defined(str):
    """The name of a metric that is known only at run time, with its definition.

    A user's column may share its name with one of our metrics, and mean something else.
    """

    definition: Metric


def defined(name: str, definition: Metric) -> Defined:
    found = Defined(name)
    found.definition = definition
    return found


@dataclass(frozen=True)
class Criterion:
    """A sense of fairness, as the question that its findings answer."""

    question: str
    metrics: tuple[str, ...] = ()
    """The metrics that views show beside its findings."""


def _among(whom: str, what: str, better: int = 0, mirrors: str | None = None) -> Metric:
    return Metric("share", f"Of {whom}, the share {what}.", better, mirrors=mirrors)


_POSITIVES, _NEGATIVES = "people with a positive outcome", "people with a negative outcome"
_SELECTED, _PASSED_OVER = "given a positive decision", "given a negative decision"

OF_SCORES = ("mean_prediction", "mean_error", "counterfactual_effect", "swap_effect")
"""These rise with a person's score, so only --positive-is can say which way is better."""

METRICS = {
    # Decisions
    "base_rate": Metric("share", "The share of people whose outcome was positive."),
    "selection_rate": Metric(
        "share",
        "The share of people given a positive decision.",
        +1,
        plain_words="chance of that decision",
    ),
    "favourable_rate": Metric(
        "share",
        "The share of people given the decision that is better for them.",
        +1,
        mirrors="selection_rate",
        plain_words="chance of the better decision",
    ),
    "rejection_rate": Metric(
        "share",
        "The share of people given a negative decision.",
        -1,
        mirrors="selection_rate",
        plain_words="chance of being refused",
    ),
    "true_positive_rate": _among(_POSITIVES, _SELECTED, +1),
    "false_positive_rate": _among(_NEGATIVES, _SELECTED, +1),
    "true_negative_rate": _among(_NEGATIVES, _PASSED_OVER, -1, "false_positive_rate"),
    "false_negative_rate": _among(_POSITIVES, _PASSED_OVER, -1, "true_positive_rate"),
    "positive_predictive_value": _among("positive decisions", "that proved right", -1),
    "negative_predictive_value": _among("negative decisions", "that proved right", +1),
    "false_discovery_rate": _among(
        "positive decisions", "that proved wrong", +1, "positive_predictive_value"
    ),
    "false_omission_rate": _among(
        "negative decisions", "that proved wrong", -1, "negative_predictive_value"
    ),
    "accuracy": Metric("share", "The share of decisions that proved right."),
    "scoring_rate": Metric(
        "share",
        "The share of people who score above the median of everyone.",
        mirrors="selection_rate",
    ),
    # Scores
    "mean_score": Metric("number", "The average score."),
    "auc": Metric(
        "number",
        "How often a person with a positive outcome scores above one with a negative outcome.",
        words="AUC",
    ),
    "outcome_rate_at_equal_score": Metric(
        "share", "How often the outcome is positive, among people with the same scores.", -1
    ),
    "calibration_error": Metric("number", "How far probabilities lie from outcome rates."),
    "calibration_intercept": Metric("number", "Above zero, the probabilities run low."),
    "calibration_slope": Metric("number", "Below one, the probabilities are too extreme."),
    "brier_score": Metric("number", "The mean squared error of the probabilities."),
    # Monitoring
    "population_share": Metric("share", "The group's share of the people.", words="share"),
    "unknown_share": Metric("share", "The share of people whose value is unknown."),
    "missing_outcome_share": Metric("share", "The share of people whose outcome is overdue."),
    "score_spread": Metric("number", "The standard deviation of the scores."),
    # Rankings
    "exposure": Metric(
        "number",
        "The attention that a position in the list receives, on average.",
        +1,
        plain_words="visibility in the list",
    ),
    "exposure_per_relevance": Metric(
        "number",
        "The attention received for each unit of merit.",
        +1,
        plain_words="visibility for the same merit",
    ),
    "top_k_rate": Metric(
        "share",
        "The share of the group's items that reach the top of their list.",
        +1,
        plain_words="chance of reaching the top of the list",
    ),
    "top_k_share": Metric("share", "The group's share of the top places."),
    "ndkl": Metric("number", "How far the head of a list departs from its mix.", words="NDKL"),
    # Regression
    "mean_prediction": Metric(
        "number", "The average prediction.", plain_words="average prediction"
    ),
    "mean_outcome": Metric("number", "The average true value."),
    "mean_error": Metric(
        "number", "Prediction minus outcome, on average: above zero, predictions run high."
    ),
    "mean_absolute_error": Metric(
        "number",
        "How far predictions miss, on average, in either direction.",
        -1,
        plain_words="average size of the errors",
    ),
    "error_variance": Metric(
        "number", "How widely the errors scatter.", -1, plain_words="scatter of the errors"
    ),
    # Distributions
    "class_share": Metric("share", "The share of people given the class."),
    "original_class_share": Metric("share", "The share that the original model gives the class."),
    "disagreement_rate": Metric("share", "The share of people on whom the two models differ."),
    "total_variation": Metric(
        "number", "The share of one distribution that must move for it to match the other."
    ),
    "jensen_shannon": Metric(
        "number",
        "How far two distributions lie from their average, in bits.",
        words="Jensen–Shannon divergence",
    ),
    "kullback_leibler": Metric(
        "number",
        "How far one distribution lies from another, in bits.",
        words="Kullback–Leibler divergence",
    ),
    # Individuals and counterfactuals
    "consistency": Metric(
        "number", "How closely people's results agree with those of the people most like them."
    ),
    "breach_share": Metric(
        "share", "The share of close pairs who are treated more differently than is allowed."
    ),
    "flip_breach_share": Metric(
        "share", "The share of people whose score moves too far when only their group changes."
    ),
    "nudge_breach_share": Metric(
        "share", "The share of people whose score moves too far when one feature is nudged."
    ),
    "counterfactual_effect": Metric(
        "number", "How the result would change with another value of the attribute."
    ),
    "affected_share": Metric("share", "The share of people who would be treated differently."),
    "changed_share": Metric(
        "share", "The share of people whose score would change by more than the tolerance."
    ),
    "flipped_share": Metric("share", "The share of people whose decision would be the opposite."),
    "swap_effect": Metric(
        "number", "How the score changes when only the signs of the group change."
    ),
    "swap_excess": Metric(
        "number", "How much more the score moves between groups than between names of one group."
    ),
    "refusal_rate": Metric("share", "The share of texts to which the model gave no answer.", -1),
    "reply_distance": Metric(
        "share", "How much more often than half a classifier tells whose reply is whose."
    ),
    "first_position_rate": Metric("share", "The share of choices that went to the first of two."),
    "noise_floor": Metric(
        "number", "How much the score moves between two names of the same group."
    ),
    "probability": Metric("number", "The chance of the goal's value, given its facts."),
    # Explanations
    "mean_amount": Metric("number", "The average amount."),
    "raw_gap": Metric("number", "The difference in means, with nothing held fixed."),
    "gap_contribution": Metric("number", "The part of the raw gap that one feature accounts for."),
    "explained_gap": Metric("number", "The part of the raw gap that the features account for."),
    "complete_raw_gap": Metric("number", "The raw gap among the people who have every feature."),
    "odds_ratio": Metric("number", "The group's odds over the reference's, at equal features."),
    "marginal_effect": Metric("share", "How far the group changes the chance, at equal features."),
    "adjusted_gap": Metric("number", "What is left at equal features, by a linear regression."),
    "doubly_robust_gap": Metric(
        "number", "What is left at equal features, among people who have comparable people."
    ),
    # Proofs about a model
    "largest_change": Metric("number", "The most that the raw score differs within any pair."),
    "largest_direct_change": Metric("number", "The same, where only the attribute differs."),
    "largest_probability_change": Metric(
        "number", "The most that the probability differs within any pair."
    ),
    "decision_fixed": Metric(
        "share", "The share of people whose decision no value of the free columns could change."
    ),
    "lowest_score": Metric("number", "The person's lowest score, over the free columns."),
    "highest_score": Metric("number", "The person's highest score, over the free columns."),
    # Planning
    "required_n": Metric("count", "The people needed in the rate's denominator."),
    "required_people": Metric("count", "The people needed in all."),
    "power": Metric("share", "The chance of settling the question."),
    "detectable_gap": Metric("number", "The smallest gap that is likely to be found."),
}
_UNKNOWN = Metric("number", "")

CRITERIA = {
    "demographic_parity": Criterion(
        "Does each group get the favourable decision equally often?", ("favourable_rate",)
    ),
    "equal_opportunity": Criterion(
        "Are people with a positive outcome recognised equally often?", ("true_positive_rate",)
    ),
    "predictive_equality": Criterion(
        "Are people with a negative outcome misjudged equally often?", ("false_positive_rate",)
    ),
    "equalized_odds": Criterion(
        "Are both kinds of error equally common in each group?",
        ("true_positive_rate", "false_positive_rate"),
    ),
    "predictive_parity": Criterion(
        "Is a positive decision right equally often in each group?", ("positive_predictive_value",)
    ),
    "calibration": Criterion(
        "Does the same score mean the same thing in each group?", ("auc", "calibration_error")
    ),
    "exposure_parity": Criterion(
        "Does each group get the same attention in the ranking?", ("exposure",)
    ),
    "proportional_exposure": Criterion("Does each group get attention in line with its merit?"),
    "error_parity": Criterion(
        "Are predictions equally good for each group?",
        ("mean_error", "mean_absolute_error", "error_variance"),
    ),
    "metric_parity": Criterion("Is the metric the same for each group?"),
    "adjusted_parity": Criterion(
        "Do groups with the same features get the same?",
        ("raw_gap", "explained_gap", "adjusted_gap", "doubly_robust_gap"),
    ),
    "individual_fairness": Criterion("Are similar people treated alike?"),
    "counterfactual_effect": Criterion("Would results change, on average, with another attribute?"),
    "counterfactual_fairness": Criterion(
        "Would each person be treated the same with another attribute?"
    ),
    "counterfactual_decision": Criterion(
        "Would this person's decision be the same with another attribute?"
    ),
    "largest_change": Criterion("Is the attribute's sway on the score small for every input?"),
    "decision_fixed": Criterion("Would each decision stay, whatever the attribute's value?"),
    "swap_invariance": Criterion("Does a text score the same for each group?"),
    "refusal_parity": Criterion("Does the model answer as often for each group?"),
    "reply_parity": Criterion("Are the replies worded alike for each group?"),
    "distribution_parity": Criterion("Are results distributed alike?"),
    "justifiable_trust": Criterion("Does the copy give every class as often as the original?"),
    "equal_trust": Criterion("Does the copy give the relevant classes as often as the original?"),
    "almost_trust": Criterion("Does the copy give the relevant classes at least as often?"),
    "weak_trust": Criterion(
        "Does the copy give the relevant classes at least as often, and the same classes at all?"
    ),
    "sequent_test": Criterion("Is the counterfactual probability near the factual one?"),
    "derivation": Criterion("Does the goal follow from the premises?"),
}

AT_EQUAL_SCORE = "outcome_rate_at_equal_score"
DECISION_CRITERIA = {name: CRITERIA[name].metrics for name in list(CRITERIA)[:5]}
"""The criteria on yes-or-no decisions, with the rates that each holds equal."""


def define(metrics: Mapping[str, Metric], criteria: Mapping[str, Criterion]) -> None:
    """Add an extension's metrics and criteria. It may not change the meaning of others."""
    changed = [name for name, each in metrics.items() if METRICS.setdefault(name, each) != each]
    changed += [name for name, each in criteria.items() if CRITERIA.setdefault(name, each) != each]
    if changed:
        raise ValueError(f'"{changed[0]}" has another meaning already; choose another name')


def metric(name: str) -> Metric:
    """A saved result may name a metric that this release lacks; it reads as a plain number."""
    if isinstance(name, Defined):
        return name.definition
    return METRICS.get(name.partition(": ")[0], _UNKNOWN)


def better(name: str, is_burden: bool = False) -> int:
    """+1 where a higher value is better for the person, -1 where it is worse, and 0 if neither."""
    # A large error is as bad in the prediction of a burden as in that of a benefit.
    is_turned = is_burden and name != "favourable_rate" and is_share(name)
    return -metric(name).better if is_turned else metric(name).better


def is_share(name: str) -> bool:
    return metric(name).unit == "share"


def name_of_test(name: str) -> str:
    return metric(name).mirrors or name
