"""A scan from start to end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.registry import ANALYSES
from evenhand.analyses.scan.conditions import SearchFeature
from evenhand.analyses.scan.features import (
    Edges,
    check_size,
    count_cells,
    feature_columns,
    features_of,
)
from evenhand.analyses.scan.findings import figures_of, subgroups_table
from evenhand.analyses.scan.measuring import RateScan, SearchSpace
from evenhand.analyses.scan.options import ScanOptions
from evenhand.analyses.scan.search import SearchTarget
from evenhand.analyses.scan.targets import METRICS, worse_sides
from evenhand.core.errors import BadOptionsError, BadValueError, NotFoundError, quoted
from evenhand.core.messages import coded
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.tables import OF_PROFILES
from evenhand.core.wording import group_name, in_full, listed, people, spoken
from evenhand.data import Dataset, Tally
from evenhand.judge import Comparisons, Draft, Tolerance
from evenhand.judge.decisions.judging import error_rate_caveats, noting_other_side
from evenhand.judge.decisions.question import PARITY, Limits, Question
from evenhand.judge.decisions.rates import share_of
from evenhand.judge.decisions.reading import Decision


def run(table: Dataset, options: ScanOptions) -> Draft:
    options = table.complete(options)
    question = question_of(options)
    criteria = {name: _limits(question, name, options) for name in question.criteria}
    _check(options, criteria)
    columns = feature_columns(table, options)
    tally, decision, edges = count_cells(table, options, columns)
    every, is_cut = features_of(tally, edges), len(edges) > len(options.bins)
    space = space_of(
        tally, [feature for feature in every if feature.size > 1] or every[:1], options
    )
    check_size(space.features, len(space.strata), options)
    scans = scan_rates(space, decision, [m for each in criteria.values() for m in each], options)
    found = [each for scanned in scans.values() for each in scanned.found]
    estimates, coverage = [each.estimate for each in found], _compared(space) / tally.everyone

    def judged(criterion: str, limits: Limits) -> Comparisons:
        figures = figures_of(criterion, [scans[e] for e in limits], columns, coverage, options)
        doubts = error_rate_caveats(tally, decision, [m for m, _ in limits], question.tolerance)
        if criterion == PARITY and figures.ruling.by_bounds != "violation":
            for scanned in scan_rates(space, decision, question.other_side, options).values():
                other = figures_of(PARITY, [scanned], columns, coverage, options)
                figures = noting_other_side(figures, other, options.level)
        return figures.with_caveats(*doubts)

    return Draft(
        rows=tally.rows,
        setup={"criterion": list(criteria), "edges": edges, **question.setup},
        unused=question.unused() | ({} if is_cut else {"bands": "no feature was cut into bands"}),
        reading=_reading(tally, space, list(scans.values()), options),
        assumptions=[
            f"{'Clusters' if tally.clustered else 'People'} are independent of each other.",
            "Only subgroups that these features can describe were searched.",
        ],
        warnings=[*tally.warnings, *_idle_features(every), *_unlabelled(tally)],
        estimates=[
            *{scanned.metric: scanned.everyone for scanned in scans.values()}.values(),
            *{(e.metric, str(e.group), str(e.stratum)): e for e in estimates}.values(),
        ],
        gaps=[each.gap for each in found],
        figures=[judged(*each) for each in criteria.items()],
        tables=[subgroups_table(list(scans.values()))],
    ) + _profile(table, options, edges)


def space_of(tally: Tally, features: Sequence[SearchFeature], options: ScanOptions) -> SearchSpace:
    reference, is_reference = {}, np.full(len(tally), bool(options.reference))
    for name, value in options.reference.items():
        labels = tally.labels[f"reference {name}"]
        reference[labels.column] = labels.values[labels.find(value)]
        is_reference &= labels.codes == labels.find(value)
    if reference and not is_reference.any():
        raise NotFoundError(
            f"nobody is in the reference group {group_name(reference)}; choose another"
        )
    return SearchSpace(
        tally.design, features, *tally.combinations(options.strata), reference, is_reference
    )


def scan_rates(
    space: SearchSpace, decision: Decision, limits: Limits, options: ScanOptions
) -> dict[tuple[str, Tolerance], RateScan]:
    """Search each rate, with an equal part of the chance of a false alarm."""
    limits, scans = list(dict.fromkeys(limits)), {}
    for metric, limit in limits:
        sides = worse_sides(metric, options.positive_is)
        if space.reference:
            # Otherwise the reference itself could be the group that fares worst, unseen.
            sides = sides[0], -sides[0]
        sought = SearchTarget(limit.contrast, limit.limit, sides)
        share = share_of(decision, metric)
        scans[metric, limit] = RateScan(metric, sought, space, share, options, 1 / len(limits))
    return scans


def _compared(space: SearchSpace) -> float:
    """The people in strata that hold somebody unlike them, or with a reference, both sides."""
    sides = [space.is_reference] if space.reference else [each.codes for each in space.features]
    design = space.design.grouped(space.stratum, len(space.strata))
    first = np.zeros(design.size, np.int64)
    first[space.stratum] = np.arange(len(space.stratum))
    varies = np.any(
        [design.total(side != side[first[space.stratum]]) > 0 for side in sides], axis=0
    )
    return float(design.people[varies].sum())


def _profile(table: Dataset, options: ScanOptions, edges: Edges) -> Draft:
    """The tables that a law asks for are those of an audit of the --group columns, or features."""
    if not options.profile and not options.justification:
        return Draft()
    audit, groups = ANALYSES["audit"], options.group or options.feature
    named = {table.column(name) for name in groups}
    own = options.taken_by(
        audit.options,
        group=groups,
        bins=edges,
        depth=2 if options.group or options.profile == "nyc-ll144" else 1,
        reference={k: v for k, v in options.reference.items() if table.column(k) in named},
        **dict.fromkeys(("model", "model_input", "target_class")),
    )
    draft = audit.draft(table, own)
    return Draft(
        setup={name: value for name, value in draft.setup.items() if name.startswith("profile")},
        unused={k: why for k, why in draft.unused.items() if k in ("profile", "justification")},
        reading=draft.reading[-1:] if "profile_source" in draft.setup else [],
        warnings=draft.warnings,
        tables=[each for each in draft.tables if each.kind in OF_PROFILES],
    )


def _criteria(options: ScanOptions) -> tuple[str, ...]:
    """Those whose every rate is searched."""
    if options.criterion or options.metric:
        return options.criterion
    return (PARITY, "equalized_odds") if options.outcome else (PARITY,)


def question_of(options: ScanOptions) -> Question:
    named = (*_criteria(options), *(METRICS[metric].criterion for metric in options.metric))
    question = Question.of(options, names := list(dict.fromkeys(named)))
    if names == [PARITY] and "tolerance" in options.stated() and not question.judge_by:
        return replace(
            question, judge_by="both" if "min_ratio" in options.given() else "difference"
        )
    return question


def _limits(question: Question, criterion: str, options: ScanOptions) -> Limits:
    """A --metric is held to the tolerances of its criterion."""
    limits = question.limits(criterion)
    if criterion == PARITY:
        return limits
    metrics = DECISION_CRITERIA[criterion] if criterion in _criteria(options) else ()
    metrics += tuple(name for name in options.metric if METRICS[name].criterion == criterion)
    tolerances = dict.fromkeys(limit for _, limit in limits)
    return [(metric, limit) for metric in dict.fromkeys(metrics) for limit in tolerances]


def _check(options: ScanOptions, criteria: dict[str, Limits]) -> None:
    if not options.feature and not options.group:
        raise BadOptionsError(
            "scan needs columns to form subgroups from; add --feature COL for each"
        )
    has_score = options.score is not None or options.threshold is not None
    if bool(options.decision) == has_score or (
        has_score and None in (options.score, options.threshold)
    ):
        raise BadOptionsError(
            "scan needs one decision; give --decision COL, or --score COL --threshold X"
        )
    needing = [m for limits in criteria.values() for m, _ in limits if METRICS[m].error]
    if needing and not options.outcome:
        raise BadOptionsError(f"the {spoken(needing[0])} needs outcomes; add --outcome COL")
    if not (needing or options.judge_by) and {"tolerance", "min_ratio"} <= options.given().keys():
        raise BadOptionsError(
            "--tolerance and --min-ratio would both judge the favourable rate; keep one, or add "
            "--judge-by both"
        )
    if options.tolerance and options.tolerance >= 1:
        raise BadValueError(
            f"--tolerance cannot be {in_full(options.tolerance)}; for 5 points, give 0.05"
        )
    if options.min_ratio == 0:
        raise BadValueError(
            "--min-ratio cannot be 0, which tolerates anything; give one such as 0.8"
        )


def _reading(
    tally: Tally, space: SearchSpace, scans: Sequence[RateScan], options: ScanOptions
) -> list[str]:
    if options.score:
        positive = f"{options.score} ≥ {in_full(options.threshold or 0)}"
    else:
        positive = quoted(tally.positive["decision"])
    words: dict[tuple[int, ...], str] = {(1,): "higher", (-1,): "lower"}
    each = (f"a {words.get(s.sought.sides, 'higher or lower')} {spoken(s.metric)}" for s in scans)
    sought = list(dict.fromkeys(each))
    return [
        f"A positive decision ({positive}) is a {options.positive_is}.",
        f"Subgroups have up to {scans[0].searches[0].depth} conditions and at least "
        f"{people(max(options.min_size, 1))}. Sought: {listed(sought, most=12)}.",
        *(
            [
                f"They are drawn from everyone outside {group_name(space.reference)}, and compared "
                "with that group."
            ]
            if space.reference
            else []
        ),
        *(
            f"They are judged within each {listed(names)}, not pooled."
            for names in [options.strata]
            if names
        ),
    ]


def _unlabelled(tally: Tally) -> list[str]:
    count = tally.count[tally.flags["outcome"] < 0].sum() if "outcome" in tally.flags else 0
    warning = f"Error rates leave out {people(count)} with no outcome; intervals allow for them."
    return [coded("outcomes_missing", warning)] if count else []


def _idle_features(features: Sequence[SearchFeature]) -> list[str]:
    return [
        coded(
            "constant_feature",
            f'"{feature.name}" has one value in the rows used, so it forms no subgroup.',
        )
        for feature in features
        if feature.size < 2
    ]
