"""From the answers about a decision to the criteria that suit it, and what those conflict with."""

from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.wording import multiple, percent

_ERROR_CRITERIA = ("equal_opportunity", "predictive_equality", "equalized_odds")
_SELECTS_MORE = "Equal error rates select more from the group with the higher base rate."
_ONE_RATE_FREE = {
    "equal_opportunity": "Both can hold only if false positive rates differ between groups.",
    "predictive_equality": "Both can hold only if true positive rates differ between groups.",
}
_LAWS_ON_SELECTION = {
    "nyc-ll144": "Local Law 144 prescribes ratios of selection or scoring rates.",
    "us-employment": "The four-fifths rule compares selection rates.",
    "us-lending": "The adverse impact ratio compares rates of approval.",
}


@dataclass(frozen=True)
class Answers:
    """The user's answers to the questions of `advise`."""

    positive_is: str
    worst_error: str
    harmed: str
    labels: str
    probabilities: str
    law: str


@dataclass(frozen=True)
class Recommendation:
    criterion: str
    reason: str


def recommend(answers: Answers) -> list[Recommendation]:
    """The leading criterion first."""
    reasons: dict[str, list[str]] = {}
    if answers.law in _LAWS_ON_SELECTION:
        reasons["demographic_parity"] = [_LAWS_ON_SELECTION[answers.law]]
    if answers.labels != "trusted":
        reasons.setdefault("demographic_parity", []).append(
            "With no outcomes, errors cannot be counted, but rates of favourable decisions can."
            if answers.labels == "none"
            else "The outcomes may be biased, and every error rate would inherit that bias; "
            "rates of favourable decisions do not use them."
        )
    else:
        criterion, reason = _by_error(answers)
        reasons[criterion] = [reason]
        if answers.probabilities == "yes":
            reasons["calibration"] = [
                "Scores are read as probabilities, so a score must mean the same in every group."
            ]
    return [Recommendation(criterion, " ".join(parts)) for criterion, parts in reasons.items()]


def _by_error(answers: Answers) -> tuple[str, str]:
    is_benefit = answers.positive_is == "benefit"
    if answers.worst_error == "false-negative":
        who = "are refused a benefit that they merit" if is_benefit else "wrongly escape a burden"
        return "equal_opportunity", (
            f"The worst error is a false negative: people who {who}. "
            "That should be equally likely in every group."
        )
    if answers.harmed == "others":
        return "predictive_parity", (
            "The harm falls on those who act on a positive decision, "
            "so it should be right equally often in every group."
        )
    if answers.worst_error == "false-positive":
        who = (
            "get a benefit that turns out badly for them" if is_benefit else "wrongly bear a burden"
        )
        return "predictive_equality", (
            f"The worst error is a false positive: people who {who}. "
            "That should be equally likely in every group."
        )
    return "equalized_odds", (
        "Both errors harm the people decided on, so each should be equally likely in every group."
    )


def conflicts(criteria: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each criterion, one that it conflicts with where base rates differ, and why."""
    found = []
    for criterion in criteria:
        if criterion == "demographic_parity":
            found.append((criterion, "equalized_odds", _SELECTS_MORE))
            why = "One threshold on calibrated scores usually selects groups at different rates."
            found.append((criterion, "calibration", why))
        elif criterion in _ERROR_CRITERIA:
            for other, both_fixed in (
                ("predictive_parity", "Equal error rates force unequal predictive values."),
                ("demographic_parity", _SELECTS_MORE),
            ):
                why = both_fixed if criterion == "equalized_odds" else _ONE_RATE_FREE[criterion]
                found.append((criterion, other, why))
        elif criterion == "predictive_parity":
            why = "Equal predictive values force unequal true or false positive rates."
            found.append((criterion, "equalized_odds", why))
        else:
            why = "One threshold on calibrated scores usually gives unequal error rates."
            found.append((criterion, "equalized_odds", why))
    return found


def conflict_in_numbers(names: tuple[str, str], rates: tuple[float, float]) -> str:
    """What two groups' base rates force, lower first, from FPR = b/(1−b) × (1−PPV)/PPV × TPR."""
    each = (f"{percent(rate)} for {name}" for rate, name in zip(rates, names, strict=True))
    said = f"The base rate is {' and '.join(each)}."
    if not 0 < rates[0] < rates[1] < 1:
        return said
    lower, higher = (rate / (1 - rate) for rate in rates)
    return (
        f"{said} At those rates, with equal true positive rates and predictive values, the false "
        f"positive rate for {names[1]} would be {multiple(higher / lower)} times that for "
        f"{names[0]}."
    )
