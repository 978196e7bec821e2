"""What a criterion asks of decisions: which rates must be alike, on which scale, and how nearly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from evenhand.core.metrics import AT_EQUAL_SCORE, DECISION_CRITERIA
from evenhand.core.wording import listed, spoken, tolerated
from evenhand.judge import Tolerance
from evenhand.judge.decisions.options import MIN_RATIO, TOLERANCE
from evenhand.options import Options

PARITY = "demographic_parity"
Limits = list[tuple[str, Tolerance]]


@dataclass(frozen=True, kw_only=True)
class Question:
    """The criteria that decisions are judged by, with their scales and tolerances."""

    criteria: tuple[str, ...]
    is_burden: bool = False
    ratio_of: str = "favourable"
    judge_by: str | None = None
    """None judges demographic parity by a ratio, and the other criteria by a difference."""
    tolerance: float = TOLERANCE
    min_ratio: float = MIN_RATIO

    @classmethod
    def of(cls, options: Options, criteria: Sequence[str]) -> Self:
        """From options that include those of `QuestionOptions`."""
        stated = options.stated()
        is_burden, judge_by = stated.get("positive_is") == "burden", stated.get("judge_by")
        is_asked = "min_ratio" in stated.keys() - options.inherited
        if judge_by is None and is_asked and PARITY not in criteria:
            judge_by = "both" if "tolerance" in stated else "ratio"
        return cls(
            criteria=tuple(criteria),
            is_burden=is_burden,
            ratio_of=stated.get("ratio_of", "both" if is_burden else "favourable"),
            judge_by=judge_by,
            tolerance=stated.get("tolerance", TOLERANCE),
            min_ratio=stated.get("min_ratio", MIN_RATIO),
        )

    @property
    def setup(self) -> dict[str, Any]:
        """What a result or a saved file records, so that the question can be asked again."""
        return {"ratio_of": self.ratio_of, "judge_by": self.judge_by}

    @property
    def _sides(self) -> tuple[str, str]:
        """The rate of the positive decision, and that of the negative one."""
        if self.is_burden:
            return "selection_rate", "favourable_rate"
        return "favourable_rate", "rejection_rate"

    def _ratio_rates(self) -> Sequence[str]:
        chosen = {"favourable": ["favourable_rate"], "selection": self._sides[:1]}
        return chosen.get(self.ratio_of, self._sides)

    def limits(self, criterion: str) -> Limits:
        """Each rate that the criterion holds equal, once for each tolerance that it must meet."""
        rates = DECISION_CRITERIA.get(criterion, (AT_EQUAL_SCORE,))
        scale = self.judge_by or ("ratio" if criterion == PARITY else "difference")
        found = []
        if scale != "difference":
            ratio = Tolerance("ratio", self.min_ratio)
            found += [(m, ratio) for m in (self._ratio_rates() if criterion == PARITY else rates)]
        if scale != "ratio":
            found += [(m, Tolerance("difference", self.tolerance)) for m in rates]
        return found

    def metrics(self, criterion: str) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.limits(criterion)))

    @property
    def every_limit(self) -> Limits:
        return list(dict.fromkeys(each for name in self.criteria for each in self.limits(name)))

    @property
    def other_side(self) -> Limits:
        """The ratio that is not judged, where parity rests on that of one side of the decision."""
        if PARITY not in self.criteria or self.judge_by == "difference":
            return []
        others = (name for name in self._sides if name not in self._ratio_rates())
        return [(name, Tolerance("ratio", self.min_ratio)) for name in others]

    def unused(self) -> dict[str, str]:
        """The options that this question has no use for, each with the reason."""
        kinds, found = {limit.kind for _, limit in self.every_limit}, {}
        for name, kind in (("tolerance", "difference"), ("min_ratio", "ratio")):
            if kind not in kinds:
                found[name] = f"no {kind} is judged; add --judge-by {kind}, or --judge-by both"
        if PARITY not in self.criteria or self.judge_by == "difference":
            found["ratio_of"] = "it is about the ratio of demographic parity, which is not judged"
        return found

    @property
    def reading(self) -> str:
        """A sentence that says what was judged."""
        rates: dict[Tolerance, list[str]] = {}
        for name, limit in self.every_limit:
            rates.setdefault(limit, []).append(name)
        clauses = []
        for limit, names in rates.items():
            size = tolerated(names[0], limit.kind, limit.limit)
            what = listed([spoken(name) for name in names], most=8)
            if limit.kind == "ratio":
                clauses.append(f"in the {what}, the lower group must have {size} of the higher")
            else:
                clauses.append(f"in the {what}, groups may differ by {size}")
        return f"The limits are these: {'; '.join(clauses)}."
