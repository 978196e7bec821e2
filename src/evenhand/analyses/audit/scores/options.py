"""The options that `audit` gains for scores."""

from dataclasses import dataclass

from evenhand.options import Options, one_of, option, whole_number


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    score_kind: str | None = option(
        None,
        one_of("probability", "scale"),
        "What the score is. By default it is a probability if every value lies in [0, 1].",
    )
    score_bands: int | None = option(
        None,
        whole_number(1, 20),
        "Judge calibration in this many bands of score. "
        "By default 5, or each value of a scale with at most 12.",
    )
