"""From what was asked for to each group's figures, and the verdicts on them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.measure import checked, classes, columns, functions, ranks, sums
from evenhand.analyses.measure.asked import MetricRequest, Way, asked_in
from evenhand.analyses.measure.challenger import challenge
from evenhand.analyses.measure.figures import GroupEstimates, MetricBatch, MetricEstimator
from evenhand.analyses.measure.limits import USUAL_DIFFERENCE, MetricLimit, limit_for
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.scores import SCORES
from evenhand.extend import (
    BadModelError,
    BadValueError,
    Caveat,
    Comparisons,
    Dataset,
    Draft,
    Grouping,
    Measure,
    Narrative,
    Requirement,
    Ruling,
    assess,
    claims_of,
    coded,
    groupings_of,
    reading_of,
    refuse_first,
    shares,
    wording,
)
from evenhand.extend.statistics import Floats

Reader = Callable[[Dataset, MeasureOptions, Sequence[MetricRequest], Sequence[str]], MetricBatch]
_OF_PREDICTIONS: dict[Way, Reader] = {
    "classes": classes.read_classes,
    "ranks": ranks.read_scores,
    "errors": sums.read_losses,
    "probabilities": sums.read_losses,
    "function": functions.read_functions,
}
_OF_COLUMNS: dict[Way, Reader] = {
    "mean": columns.read_mean,
    "ratio": columns.read_ratio,
    "quantile": ranks.read_quantile,
}
_FRESH_ROWS = (
    "The rows are a sample of the cases that the model meets, and it was not fitted to them."
)


@dataclass(frozen=True)
class _Piece:
    """One figure, for the groups of one grouping in one stratum."""

    figure: MetricEstimator
    stratum: dict[str, str] | None
    grouping: Grouping
    estimated: GroupEstimates

    def measure(self, limits: Mapping[str, MetricLimit]) -> Measure:
        figure, own = self.figure, self.estimated
        is_compared = self.grouping.attributes and not figure.is_shown_only
        return Measure(
            metric=figure.metric,
            grouping=self.grouping,
            sample=own.sample,
            n=self.grouping.people if own.n is None else own.n,
            counts=own.counts,
            method=own.method,
            reasons=own.reasons,
            kinds=limits[figure.asked.name].kinds if is_compared else (),
            favours=figure.asked.definition.better,
            stratum=self.stratum,
            **(figure.scale._asdict() if is_compared else {}),
        )


@dataclass(frozen=True)
class _Question:
    """One finding to be made."""

    asked: MetricRequest
    requirement: Requirement
    caveats: Sequence[Caveat]


@dataclass(frozen=True)
class _Part:
    """All that comes from one set of rows."""

    reading: MetricBatch
    groupings: Sequence[Grouping]
    measures: Sequence[Measure]
    questions: Sequence[_Question]
    limits: dict[str, MetricLimit]


def run(table: Dataset, options: MeasureOptions) -> Draft:
    for name in (each for each in options.metric if isinstance(each, str) and table.find(each)):
        if not options.prediction:
            raise BadValueError(
                f'"{name}" is a column of {table.name}; for its mean, give --mean "{name}"'
            )
    asked = asked_in(options)
    _check(options, asked)
    parts = [_part(reading, options) for reading in _readings(table, options, asked)]
    order = [each.name for each in asked]
    questions = [each for part in parts for each in part.questions]
    # The metric that was named first takes the place of an audit's first criterion.
    questions.sort(key=lambda each: order.index(each.asked.name))
    claims = [(q.asked.name, claim) for q in questions for _, claim in claims_of([q.requirement])]
    budget = shares(claims, options.primary)
    drafts = []
    for part in parts:
        required, counted = [each.requirement for each in part.questions], part.reading.counted
        found = assess(part.measures, required, options.level, budget)
        limits = [each.limit for each in part.limits.values()]
        drafts.append(
            replace(
                found,
                rows=counted.rows,
                figures=list(map(_answer, found.figures, part.questions)),
                reading=[*part.reading.said, *(text for each in limits for text in each.reading)],
                assumptions=part.reading.assumptions,
                warnings=[
                    *counted.warnings,
                    *part.reading.warnings,
                    *(text for each in limits for text in each.warnings),
                    *(_own_losses(part.reading) if len(parts) > 1 else ()),
                ],
            )
        )
    found = Draft.side_by_side(drafts, options.min_size)
    judged = {name: each.tolerance for part in parts for name, each in part.limits.items()}
    if options.challenger:
        rivals = [each for each in asked if each.way in _OF_PREDICTIONS] or asked
        found += challenge(
            list(_readings(table, options, rivals, options.challenger)), judged, options
        )
    return replace(
        found,
        figures=sorted(found.figures, key=lambda each: order.index(str(each.target))),
        reading=list(dict.fromkeys([*found.reading, *reading_of(parts[0].groupings)])),
        assumptions=[*([_FRESH_ROWS] if options.metric else []), *found.assumptions],
        unused=_unused(options, asked, {each.kind for each in judged.values()}),
    )


def _check(options: MeasureOptions, asked: Sequence[MetricRequest]) -> None:
    needing = [a.name for a in asked if a.way in _OF_PREDICTIONS and a.key != "selection_rate"]
    refuse_first(
        {
            "measure needs groups to compare; name their column with --group": not options.group,
            "--metric needs the model's predictions; name their column with --prediction": (
                options.metric and not options.prediction
            ),
            f"{wording.listed(needing)} cannot be computed without the true values; name their "
            "column with --outcome": needing and not options.outcome,
            "--checked corrects one column of a model's labels; give exactly one --mean": (
                options.checked and len(options.mean) != 1
            ),
            "--challenger takes the place of one column; give --metric, or else just one --mean, "
            "--ratio or --quantile": options.challenger and not options.metric and len(asked) > 1,
            "--challenger cannot be compared with a mean that --checked corrects; keep one": (
                options.challenger and options.checked and not options.metric
            ),
        }
    )


def _readings(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], *rivals: str
) -> Iterator[MetricBatch]:
    """Metrics that need the same columns are read together, and no others lose rows to them."""
    for way, read in _OF_PREDICTIONS.items():
        for takes_scores in (False, True):
            if own := [a for a in asked if (a.way, a.takes_scores) == (way, takes_scores)]:
                yield read(table, options, own, [str(options.prediction), *rivals])
    for each in (each for each in asked if each.way in _OF_COLUMNS):
        read, column = _OF_COLUMNS[each.way], each.key
        if each.way == "mean" and options.checked:
            read = checked.read_checked
        elif each.way == "ratio":
            column = columns.sides_of_ratio(table, each.key)[0]
        elif each.way == "quantile":
            column = each.key.rpartition("=")[0]
        yield read(table, options, [each], [column, *rivals])


def _part(reading: MetricBatch, options: MeasureOptions) -> _Part:
    (figures,), counted = reading.models, reading.counted
    everyone, *groupings = groupings_of(counted, options, everyone=True)

    def estimated(figure: MetricEstimator, whole: Grouping) -> Iterator[_Piece]:
        for stratum, part in whole.parts(counted, options.strata):
            is_overall = part is everyone
            own = figure.overall if is_overall else figure.estimate(figure.design_of(part))
            yield _Piece(figure, stratum, part, own)

    found = {
        whole: [p for f in figures for p in estimated(f, whole)] for whole in (*groupings, everyone)
    }
    limits = {}
    for figure in (each for each in figures if not each.is_shown_only):
        own = [p.estimated for pieces in found.values() for p in pieces if p.figure is figure]
        values = np.concatenate([each.sample.values for each in own])
        _refuse_failure(figure, values)
        limits[figure.asked.name] = limit_for(figure, values, options)
    measures = {whole: [each.measure(limits) for each in pieces] for whole, pieces in found.items()}
    questions = [
        _question([p for p in found[whole] if p.figure.asked.name == name], measures[whole], limit)
        for whole in groupings
        for name, limit in limits.items()
    ]
    return _Part(
        reading, groupings, [m for own in measures.values() for m in own], questions, limits
    )


def _question(
    pieces: Sequence[_Piece], measures: Sequence[Measure], limit: MetricLimit
) -> _Question:
    pieces = [each for each in pieces if not each.figure.is_shown_only]
    first, tolerance = pieces[0].figure, limit.tolerance
    doubts = first.doubts(
        min(tolerance.limit, USUAL_DIFFERENCE) if tolerance.kind != "ratio" else USUAL_DIFFERENCE
    )
    for each in [each for each in pieces if each.stratum] or pieces:
        doubts += each.figure.caveats(each.grouping, each.estimated)
    # Strata and classes would give the same caveat many times over.
    one_of_each = {each.code: each for each in reversed(doubts)}.values()
    required = Requirement.on(
        "metric_parity", {p.figure.metric for p in pieces}, measures, tolerance
    )
    return _Question(first.asked, required, list(one_of_each))


def _refuse_failure(figure: MetricEstimator, values: Floats) -> None:
    """A function that fails for every group, and for everyone, was given the wrong columns."""
    if figure.asked.way == "function" and np.isnan(values).all():
        raise BadModelError(
            f"the metric {figure.metric} has no value for any group, since "
            f"{figure.overall.reasons[0]}; check it on (y_true, y_pred), which it gets as arrays"
        )


def _answer(figures: Comparisons, question: _Question) -> Comparisons:
    better = question.asked.definition.better

    def with_direction(said: Narrative, ruling: Ruling) -> Narrative:
        if ruling.verdict != "violation" or said.worst is None:
            return said
        sentence = "So it differs between them; --better says which side is the better one."
        if better:
            is_ahead = (said.details["group_value"] - said.details["reference_value"]) * better > 0
            behind = said.worst.reference if is_ahead else said.worst.group
            sentence = f"It is worse for {wording.group_name(behind)}."
        return replace(said, more=[sentence, *said.more])

    found = replace(figures, target=question.asked.name, counted="the cases")
    return found.with_caveats(*question.caveats).with_account(with_direction)


def _own_losses(reading: MetricBatch) -> Iterator[str]:
    names = wording.listed([*dict.fromkeys(each.asked.name for each in reading.models[0])])
    rows = reading.counted.rows
    for reason, count in rows.left_out.items():
        if reason.startswith("missing"):
            said = f"{count:,} of {rows.read:,} rows are left out of {names}: {reason}."
            yield coded("rows_left_out", said, reason=reason, rows=count)


def _unused(
    options: MeasureOptions, asked: Sequence[MetricRequest], kinds: set[str]
) -> dict[str, str]:
    ways = {each.way for each in asked}
    is_drawn = any(a.way == "function" or a.key in (*SCORES, "average_precision") for a in asked)
    without_better = [each.definition.better for each in asked_in(replace(options, better=()))]
    idle = {
        "prediction": (not options.metric, "only --metric reads it"),
        "outcome": (not options.metric, "only --metric reads it"),
        "threshold": (
            not any(a.way in ("classes", "function") and not a.takes_scores for a in asked),
            "no metric is of classes",
        ),
        "resamples": ("function" not in ways, "only a function of your own is resampled"),
        "seed": (not is_drawn and not options.sample, "nothing is random without --sample"),
        "tolerance": ("difference" not in kinds, "every metric is judged by its ratio"),
        "min_ratio": ("ratio" not in kinds, "every metric is judged by its difference"),
        "better": (
            without_better == [each.definition.better for each in asked],
            "it is known which way each metric is better",
        ),
    }
    return {name: why for name, (is_idle, why) in idle.items() if is_idle}
