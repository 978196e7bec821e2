"""From a table of predictions to the moments of each group's errors, and the verdicts on them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import narwhals as nw
import numpy as np

from evenhand.analyses.regression.options import RegressionOptions
from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.results import Caveat, Group
from evenhand.core.wording import figure, group_name, in_full, people, percent
from evenhand.data import Dataset, Number, Query
from evenhand.data.strays import scale_in_engine
from evenhand.data.sums import Cells, CellSums
from evenhand.judge import (
    Draft,
    Grouping,
    Limit,
    Measure,
    Requirement,
    Tolerance,
    assess,
    caveats,
    claims_of,
    groupings_of,
    reading_of,
    shares,
)
from evenhand.judge.tolerance import NEGLIGIBLE
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import LARGEST, Moments

_UNSEEN_DEVIATIONS = 3
_NEAR_PERFECT = 0.01
_JUDGED = {
    "error_parity": ("mean_error", "mean_absolute_error"),
    "demographic_parity": ("mean_prediction",),
}


def run(table: Dataset, options: RegressionOptions) -> Draft:
    names = _criteria(options)
    columns = {"prediction": options.prediction, "outcome": options.outcome}
    numbers = {role: Number(name, -LARGEST, LARGEST) for role, name in columns.items() if name}
    values, results = {role: nw.col(role) for role in numbers}, {}
    if options.outcome:
        error = nw.col("prediction") - nw.col("outcome")
        values |= {"error": error, "absolute": error.abs()}
        results = {"mean error": error, "mean absolute error": error.abs()}
    query = Query(table, options, numbers=numbers, results=results)
    tally = query.tally()
    cells = CellSums(query, tally).moments(values)

    deviation, column, strays = _deviation(query, cells, options)
    limit = _tolerance(cells, deviation, column, options)
    tolerance, reading = limit.value, list(limit.reading)
    limits = dict.fromkeys(names, Tolerance("difference", tolerance))
    if options.min_ratio is not None:
        limits["demographic_parity"] = Tolerance("ratio", options.min_ratio)
        reading = reading if len(names) > 1 else []
        reading.append(f"Mean predictions may have a ratio as low as {in_full(options.min_ratio)}.")
    if options.outcome:
        reading.insert(0, "An error is the prediction minus the outcome, so above 0 is too high.")
    groupings = groupings_of(tally, options, merit=None)
    measures: list[Measure] = []
    required = []
    for whole in groupings:
        parts = whole.parts(tally, options.strata)
        own = [m for stratum, part in parts for m in _measures(cells, part, stratum, options)]
        measures += own
        required += [Requirement.on(name, _JUDGED[name], own, limits[name]) for name in names]
    found = assess(measures, required, options.level, shares(claims_of(required), options.primary))
    is_by_difference = any(each.kind == "difference" for each in limits.values())
    return replace(
        found,
        rows=tally.rows,
        setup={"tolerance": tolerance} if is_by_difference else {},
        reading=[*reading, *reading_of(groupings)],
        assumptions=[
            "The rows are a sample of the people to whom the model is applied, "
            "and the model was not fitted to them."
        ],
        unused={} if is_by_difference else {"tolerance": "--min-ratio judges the mean predictions"},
        warnings=[*tally.warnings, *strays, *limit.warnings, *_tail_warnings(cells, options)],
        figures=[
            figures.with_caveats(
                *_too_few(each, cells, deviation, options.level),
                *_too_accurate(each, cells, deviation),
            )
            for figures, each in zip(found.figures, required, strict=True)
        ],
    )


def _too_few(
    required: Requirement, cells: Cells, deviation: float, level: float
) -> Iterator[Caveat]:
    """A share 1 − (1 − level)^(1/n) of a group can go unseen among n people (the rule of three)."""
    reach, tolerance = _UNSEEN_DEVIATIONS * deviation, required.tolerance
    if tolerance.kind == "ratio" or not 0 < tolerance.limit < reach:
        return
    needed = math.ceil(math.log(1 - level) / math.log1p(-tolerance.limit / reach))
    sizes = [
        (round(units, 6), group_name(group | (measure.stratum or {})))
        for measure in required.measures
        for group, units, is_judged in zip(
            measure.grouping.groups,
            cells.design(measure.grouping).units(),
            measure.grouping.judged,
            strict=True,
        )
        if is_judged and units > 0
    ]
    fewest, name = min(sizes, default=(needed, ""))
    if fewest < needed:
        yield caveats.no_pass(
            "unseen_tail",
            f"with only {people(fewest)} in "
            f"{name}{' (in effect)' if not cells.together().is_simple else ''}, "
            f"{percent(1 - (1 - level) ** (1 / fewest))} of that group could be off by "
            f"{figure(reach)} ({_UNSEEN_DEVIATIONS} standard deviations) and go unseen",
            f"Collect at least {people(needed)} in each group.",
        )


def _too_accurate(required: Requirement, cells: Cells, deviation: float) -> Iterator[Caveat]:
    if required.criterion == "error_parity" and deviation:
        typical = _moments(cells, cells.together(), "absolute").values[0]
        if typical <= _NEAR_PERFECT * min(deviation, 10 * required.tolerance.limit):
            yield caveats.too_accurate("the predictions match the outcomes almost exactly")


def _criteria(options: RegressionOptions) -> tuple[str, ...]:
    if not options.prediction:
        raise BadOptionsError(
            "regression needs the model's predictions; name their column with --prediction"
        )
    if not options.group:
        raise BadOptionsError("regression needs groups to compare; name their column with --group")
    names = options.criterion or ("error_parity" if options.outcome else "demographic_parity",)
    if "error_parity" in names and not options.outcome:
        raise BadOptionsError(
            "error_parity needs the true values; name their column with --outcome"
        )
    if options.min_ratio is not None and "demographic_parity" not in names:
        raise BadOptionsError(
            "--min-ratio judges mean predictions, so add --criterion demographic_parity; "
            "errors are judged by --tolerance, in the outcome's units"
        )
    return names


def _moments(cells: Cells, design: SurveyDesign, name: str, conceivable: float = 0.0) -> Moments:
    return Moments(design, cells.powers(name), conceivable)


def _measures(
    cells: Cells, grouping: Grouping, stratum: Group | None, options: RegressionOptions
) -> Iterator[Measure]:
    design = cells.design(grouping)
    samples = {"mean_prediction": _moments(cells, design, "prediction").mean_or_rate()}
    if options.min_ratio is not None and (samples["mean_prediction"].values < 0).any():
        raise BadOptionsError(
            f'a group\'s mean of "{options.prediction}" is negative, so a ratio of means has no '
            "meaning; use --tolerance in place of --min-ratio"
        )
    if options.outcome:
        # Where a few errors are all alike, others may yet be as large as the outcomes' spread.
        conceivable = _moments(cells, cells.together(), "outcome").second[0]
        errors = _moments(cells, design, "error", conceivable)
        samples |= {
            "mean_outcome": _moments(cells, design, "outcome").mean_or_rate(),
            "mean_error": errors.mean(),
            "mean_absolute_error": _moments(cells, design, "absolute", conceivable).mean(
                (0, np.inf)
            ),
            "error_variance": errors.variance(),
        }
    spreads = {"mean_prediction": _spread(cells, "prediction")}
    if options.outcome:
        spreads |= dict.fromkeys(_JUDGED["error_parity"], _spread(cells, "error"))
    people = design.total(design.count)
    with_ratios = {"mean_absolute_error", "error_variance"}
    with_ratios |= {"mean_prediction"} if options.min_ratio is not None else set()
    for metric, sample in samples.items():
        yield Measure(
            metric=metric,
            grouping=grouping,
            sample=sample,
            n=people,
            method="bonett" if metric == "error_variance" else None,
            reasons=[_reason(value, n) for value, n in zip(sample.values, people, strict=True)],
            kinds=("difference", "ratio") if metric in with_ratios else ("difference",),
            stratum=stratum,
            spread=spreads.get(metric, np.nan),
            centre=_moments(cells, cells.together(), "prediction").values[0]
            if metric == "mean_prediction"
            else np.nan,
        )


def _spread(cells: Cells, name: str) -> float:
    return float(np.sqrt(_moments(cells, cells.together(), name).second[0]))


def _reason(value: float, people: float) -> str | None:
    if not np.isnan(value):
        return None
    return {0: "no people", 1: "only one person"}.get(int(people), "too few people with any weight")


def _deviation(
    query: Query, cells: Cells, options: RegressionOptions
) -> tuple[float, str | None, list[str]]:
    """The standard deviation of the outcome, or else of the prediction; its column; warnings."""
    found: list[tuple[float, str | None]] = []
    warnings: list[str] = []
    for role, column in (("outcome", options.outcome), ("prediction", options.prediction)):
        moments = _moments(cells, cells.together(), role) if column else None
        if column and moments and (variance := moments.variance().values[0]) > 0:
            deviation = float(np.sqrt(variance))
            if moments.may_hold_strays()[0]:
                scale, said = scale_in_engine(query, role, column)
                deviation, warnings = scale.deviation if said else deviation, warnings + said
            found.append((deviation, column))
    return *(found[0] if found else (0.0, None)), warnings


def _tolerance(
    cells: Cells, deviation: float, column: str | None, options: RegressionOptions
) -> Limit:
    if options.tolerance is not None:
        role = "outcome" if options.outcome else "prediction"
        mean = float(_moments(cells, cells.together(), role).values[0])
        return Limit.of(options.tolerance, f'"{getattr(options, role)}"', mean, deviation)
    tolerance = NEGLIGIBLE * deviation
    said = f'The tolerance is {figure(tolerance)}, a tenth of the standard deviation of "{column}"'
    if column is None:
        said = "Every value is the same, so the tolerance is 0"
    return Limit(tolerance, (f"{said}; set your own with --tolerance.",))


def _tail_warnings(cells: Cells, options: RegressionOptions) -> Iterator[str]:
    if not options.outcome:
        return
    errors = _moments(cells, cells.together(), "error")
    if errors.second[0] > 0:
        kurtosis = errors.fourth[0] / errors.second[0] ** 2
        if kurtosis > 6 and errors.people[0] < 30 * kurtosis:
            yield coded(
                "extreme_errors",
                f"A few extreme errors dominate (their kurtosis is {figure(kurtosis)}; a normal "
                "distribution's is 3), so intervals, above all for the error variance, may be too "
                "narrow. Check those rows, or compare on a log scale.",
            )
