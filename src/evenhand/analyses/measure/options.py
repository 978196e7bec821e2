"""The options of `measure`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.extend import (
    COLUMN,
    COLUMN_WITH_VALUES,
    SHARE,
    TEXT,
    TOLERANCE,
    Kind,
    ModelOptions,
    PrimaryOptions,
    RowOptions,
    many,
    number,
    one_of,
    option,
    whole_number,
)


class NamedMetric:
    """A metric that a dict gives a name of the user's own."""

    def __init__(self, name: str, metric: Any) -> None:
        self.__name__, self.metric = name, metric

    def __str__(self) -> str:
        return f"{self.__name__}: {self.metric}"


def _metric(value: Any) -> Any:
    if isinstance(value, Mapping):
        ((name, metric),) = value.items()
        return NamedMetric(str(name), _metric(metric))
    if not isinstance(value, str | NamedMetric) and not callable(value):
        raise ValueError("give a metric's name, file.py:function, or a function")
    return value


def _is_code(value: Any) -> bool:
    metric = value.metric if isinstance(value, NamedMetric) else value
    return not isinstance(metric, str) or ":" in metric


def _quantile(value: Any) -> str:
    """`COL=0.95`, or the same as `{"COL": 0.95}`."""
    if isinstance(value, Mapping):
        ((column, share),) = value.items()
        value = f"{column}={share}"
    column, _, share = TEXT.parse(value).rpartition("=")
    try:
        COLUMN.parse(column), number(0, 1, exclusive=True).parse(share)
    except ValueError:
        raise ValueError("give a column and a share between 0 and 1, as in latency=0.95") from None
    return f"{column}={share}"


def _better(value: Any) -> str:
    if isinstance(value, Mapping):
        ((name, side),) = value.items()
        value = f"{name}={side}"
    name, sign, side = TEXT.parse(value).rpartition("=")
    return f"{name}{sign}{one_of('higher', 'lower').parse(side)}"


_OR_MAPPING = "str | Mapping[str, object]"


@dataclass(frozen=True, kw_only=True)
class MeasureOptions(ModelOptions, PrimaryOptions, RowOptions):
    """Give a metric's name, a function, or a column to take the mean or a quantile of.

    A score with a fixed range, such as F1, may differ by 0.05 between groups. Anything else may
    have a ratio as low as 0.8.
    """

    roles: ClassVar = ("group", "metric", "prediction", "outcome", "mean", "better")
    example: ClassVar = (
        "examples/loans.csv --group sex --metric f1 --prediction approved --outcome repaid"
    )

    metric: tuple[Any, ...] = option(
        (),
        many(Kind("NAME", _metric, is_input=True, runs_code=_is_code)),
        "A scikit-learn metric such as f1, a rate such as false_positive_rate, or "
        "file.py:function. In Python, also a function of (y_true, y_pred), or a dict of them.",
    )
    prediction: str | None = option(None, COLUMN_WITH_VALUES, "The model's prediction.")
    outcome: str | None = option(None, COLUMN_WITH_VALUES, "The true value.")
    threshold: float | None = option(
        None, number(), "For metrics of classes, a prediction is positive from this score up."
    )
    mean: tuple[str, ...] = option(
        (), many(COLUMN_WITH_VALUES), "The mean of a column, or the share that meets a condition."
    )
    ratio: tuple[str, ...] = option(
        (),
        many(Kind("A/B", TEXT.parse, accepts="str")),
        "The sum of one column over the sum of another, as in errors/words.",
    )
    quantile: tuple[str, ...] = option(
        (),
        many(Kind("COL=P", _quantile, accepts=_OR_MAPPING)),
        "A quantile of a column, as in latency=0.95.",
    )
    better: tuple[str, ...] = option(
        (),
        many(Kind("higher|lower", _better, accepts=_OR_MAPPING)),
        "Which way is better, for metrics where that is not known. For one metric, NAME=lower.",
    )
    checked: str | None = option(
        None,
        COLUMN_WITH_VALUES,
        "True values for a random part of the rows, with which a model-made --mean is corrected.",
    )
    challenger: str | None = option(
        None,
        COLUMN_WITH_VALUES,
        "A second model's column, in place of the prediction or of the column that is measured. "
        "The two are compared on the same rows.",
    )
    tolerance: float | None = option(
        None,
        TOLERANCE,
        "The largest tolerated difference, in the metric's units. For an amount, 5% is that share "
        "of everyone's figure.",
    )
    min_ratio: float | None = option(None, SHARE, "The lowest tolerated ratio between groups.")
    resamples: int = option(
        1000, whole_number(400, 100_000), "How often each group is redrawn for a function."
    )

    scores_as: ClassVar = "prediction"
