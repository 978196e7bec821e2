"""From a table of predictions to the moments of each group's errors, and the verdicts on them."""

from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np

from evenhand.analyses.regression.options import RegressionOptions
from evenhand.analyses.regression.unseen import unless_too_few
from evenhand.data import Number, Query, open_table
from evenhand.data.sums import Cells, CellSums, in_each_stratum
from evenhand.errors import InputError
from evenhand.judge import (
    Criterion,
    Grouping,
    Measure,
    adjust_p_values,
    assess,
    groupings_of,
    reading_of,
)
from evenhand.results import Group, Result
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import LARGEST, Moments
from evenhand.wording import figure

# A standardised mean difference below this is customarily taken as negligible.
_STANDARD_DEVIATIONS = 0.1
_JUDGED = {
    "error_parity": ("mean_error", "mean_absolute_error"),
    "demographic_parity": ("mean_prediction",),
}


def analyse(data: Any, options: RegressionOptions) -> Result:
    names = _criteria(options)
    columns = {"prediction": options.prediction, "outcome": options.outcome}
    numbers = {role: Number(name, -LARGEST, LARGEST) for role, name in columns.items() if name}
    with open_table(data, options) as table:
        query = Query(table, options, numbers=numbers)
        tally = query.tally()
        cells = _sums(CellSums(query, tally), has_outcome="outcome" in numbers)
        setup = {"data": table.name, "fingerprint": table.fingerprint()}
    deviation, column = _deviation(cells, options)
    tolerance, reading = _tolerance(deviation, column, options.tolerance)
    groupings = groupings_of(tally, options, merit=None)
    measures: list[Measure] = []
    criteria = []
    for whole in groupings:
        parts = in_each_stratum(whole, tally, options.strata)
        own = [
            m for stratum, grouping in parts for m in _measures(cells, grouping, stratum, options)
        ]
        measures += own
        for name in names:
            judged = [
                m
                for m in own
                if m.metric in _JUDGED[name] and bool(m.stratum) == bool(options.strata)
            ]
            if name == "demographic_parity" and options.min_ratio is not None:
                criteria.append(
                    Criterion(name, measures=judged, kind="ratio", tolerance=options.min_ratio)
                )
            else:
                criteria.append(
                    Criterion(name, measures=judged, kind="difference", tolerance=tolerance)
                )
    found = assess(measures, criteria, options)
    if options.outcome:
        reading.insert(0, "An error is the prediction minus the outcome, so above 0 is too high.")
    return Result(
        analysis="regression",
        setup=setup | {"tolerance": tolerance, "reading": [*reading, *reading_of(groupings)]},
        assumptions=(
            "The rows are a sample of the people to whom the model is applied, "
            "and the model was not fitted to them.",
        ),
        warnings=(*tally.warnings, *_tail_warnings(cells, options)),
        rows=tally.rows,
        estimates=tuple(found.estimates),
        gaps=tuple(adjust_p_values(found.gaps, options.adjust)),
        findings=tuple(
            unless_too_few(finding, criterion, deviation, options.level)
            for finding, criterion in zip(found.findings, criteria, strict=True)
        ),
    )


def _criteria(options: RegressionOptions) -> tuple[str, ...]:
    if not options.prediction:
        raise InputError(
            "regression needs the model's predictions; name their column with --prediction"
        )
    if not options.group:
        raise InputError("regression needs groups to compare; name their column with --group")
    names = options.criterion or ("error_parity" if options.outcome else "demographic_parity",)
    if "error_parity" in names and not options.outcome:
        raise InputError("error_parity needs the true values; name their column with --outcome")
    if options.min_ratio is not None and "demographic_parity" not in names:
        raise InputError(
            "--min-ratio judges mean predictions, so add --criterion demographic_parity; "
            "errors are judged by --tolerance, in the outcome's units"
        )
    return names


def _sums(source: CellSums, has_outcome: bool) -> Cells:
    """Sums of powers about each cell's own mean, so that large values keep their digits."""
    values = {"prediction": nw.col("prediction")}
    if has_outcome:
        error = nw.col("prediction") - nw.col("outcome")
        values |= {"outcome": nw.col("outcome"), "error": error, "absolute": error.abs()}
    labels = list(source.labels.values())
    rows = source.rows.with_columns(**values)
    # Clipped, so that a constant is its own mean exactly.
    means = rows.group_by(labels).agg(
        *(nw.col(name).mean().alias(f"{name}_centre") for name in values),
        *(nw.col(name).min().alias(f"{name}_least") for name in values),
        *(nw.col(name).max().alias(f"{name}_most") for name in values),
    )
    means = means.select(
        *labels,
        *(
            nw.col(f"{name}_centre").clip(nw.col(f"{name}_least"), nw.col(f"{name}_most"))
            for name in values
        ),
    )
    frame = source.with_units(rows.join(means, on=labels), len(source.tally))
    sums: dict[str, nw.Expr] = {}
    for name in values:
        sums |= source.power_sums(name, nw.col(name) - nw.col(f"{name}_centre"))
    centres = {f"{name}_centre": nw.col(f"{name}_centre").min() for name in values}
    return source.sum(frame, sums=sums, extremes=centres)


def _moments(cells: Cells, design: SurveyDesign, name: str, conceivable: float = 0.0) -> Moments:
    return Moments(design, cells.powers(name, cells[f"{name}_centre"]), conceivable)


def _measures(
    cells: Cells, grouping: Grouping, stratum: Group | None, options: RegressionOptions
) -> Iterator[Measure]:
    design = cells.design(grouping)
    samples = {"mean_prediction": _moments(cells, design, "prediction").mean()}
    if options.min_ratio is not None and (samples["mean_prediction"].values < 0).any():
        raise InputError(
            f'a group\'s mean of "{options.prediction}" is negative, so a ratio of means has no '
            "meaning; use --tolerance in place of --min-ratio"
        )
    if options.outcome:
        # Where a few errors are all alike, others may yet be as large as the outcomes' spread.
        conceivable = _moments(cells, cells.together(), "outcome").second[0]
        errors = _moments(cells, design, "error", conceivable)
        samples |= {
            "mean_outcome": _moments(cells, design, "outcome").mean(),
            "mean_error": errors.mean(),
            "mean_absolute_error": _moments(cells, design, "absolute", conceivable).mean(
                (0, np.inf)
            ),
            "error_variance": errors.variance(),
        }
    people = design.total(design.count)
    with_ratios = {"mean_absolute_error", "error_variance"}
    with_ratios |= {"mean_prediction"} if options.min_ratio is not None else set()
    for metric, sample in samples.items():
        yield Measure(
            metric=metric,
            grouping=grouping,
            sample=sample,
            n=people,
            method="bonett" if metric == "error_variance" else "student",
            reasons=[_reason(value, n) for value, n in zip(sample.values, people, strict=True)],
            kinds=("difference", "ratio") if metric in with_ratios else ("difference",),
            stratum=stratum,
        )


def _reason(value: float, people: float) -> str | None:
    if not np.isnan(value):
        return None
    return {0: "no people", 1: "only one person"}.get(int(people), "too few people with any weight")


def _deviation(cells: Cells, options: RegressionOptions) -> tuple[float, str | None]:
    """The standard deviation of the outcome, or else of the prediction; and of which column."""
    for role, column in (("outcome", options.outcome), ("prediction", options.prediction)):
        variance = _moments(cells, cells.together(), role).variance().values[0] if column else 0
        if variance > 0:
            return float(np.sqrt(variance)), column
    return 0.0, None


def _tolerance(
    deviation: float, column: str | None, given: float | None
) -> tuple[float, list[str]]:
    if given is not None:
        return given, []
    if column is None:
        return 0.0, [
            "Every value is the same, so the tolerance is 0; set your own with --tolerance."
        ]
    tolerance = _STANDARD_DEVIATIONS * deviation
    return tolerance, [
        f"The tolerance is {figure(tolerance)}, a tenth of the standard deviation of "
        f'"{column}"; set your own with --tolerance.'
    ]


def _tail_warnings(cells: Cells, options: RegressionOptions) -> Iterator[str]:
    if not options.outcome:
        return
    errors = _moments(cells, cells.together(), "error")
    if errors.second[0] > 0:
        kurtosis = errors.fourth[0] / errors.second[0] ** 2
        if kurtosis > 6 and errors.people[0] < 30 * kurtosis:
            yield (
                f"A few extreme errors dominate (their kurtosis is {figure(kurtosis)}; a normal "
                "distribution's is 3), so intervals, above all for the error variance, may be too "
                "narrow. Check those rows, or compare on a log scale."
            )
