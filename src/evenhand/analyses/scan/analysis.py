"""A scan from start to end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.registry import ANALYSES
from evenhand.analyses.scan.conditions import Feature
from evenhand.analyses.scan.features import (
    Edges,
    check_size,
    count_cells,
    feature_columns,
    features_of,
)
from evenhand.analyses.scan.findings import figures_of, subgroups_table
from evenhand.analyses.scan.measuring import Field, Scanned
from evenhand.analyses.scan.options import ScanOptions
from evenhand.analyses.scan.search import Sought
from evenhand.analyses.scan.targets import METRICS, worse_sides
from evenhand.data import Dataset, Tally
from evenhand.decisions.rates import error_rate_caveats, share_of
from evenhand.decisions.reading import Decision
from evenhand.errors import InputError, quoted
from evenhand.judge import Draft
from evenhand.metrics import DECISION_CRITERIA
from evenhand.tables import REQUIRED
from evenhand.wording import group_name, listed, people, spoken

_TOLERANCE = 0.05


def run(table: Dataset, options: ScanOptions) -> Draft:
    options = table.complete(options)
    criteria = _criteria(options)
    _check(options, criteria)
    columns = feature_columns(table, options)
    tally, decision, edges = count_cells(table, options, columns)
    every = features_of(tally, edges)
    field = field_of(
        tally, [feature for feature in every if feature.size > 1] or every[:1], options
    )
    check_size(field.features, len(field.strata), options)
    scans = scan_field(field, decision, [m for each in criteria.values() for m in each], options)
    found = [each for scanned in scans.values() for each in scanned.found]
    coverage = _compared(field) / tally.everyone
    return Draft(
        rows=tally.rows,
        setup={"criterion": list(criteria), "edges": edges},
        reading=_reading(tally, field, list(scans.values()), options),
        assumptions=[
            f"{'Clusters' if tally.clustered else 'People'} are independent of each other.",
            "Only subgroups that these features can describe were searched.",
        ],
        warnings=[*tally.warnings, *_idle_features(every), *_unlabelled(tally)],
        estimates=[*(s.everyone for s in scans.values()), *(each.estimate for each in found)],
        gaps=[each.gap for each in found],
        figures=[
            figures_of(
                criterion, [scans[m] for m in metrics], columns, coverage, options
            ).with_caveats(
                *error_rate_caveats(tally, decision, metrics, scans[metrics[0]].sought.limit)
            )
            for criterion, metrics in criteria.items()
        ],
        tables=[subgroups_table(list(scans.values()))],
    ) + _profile(table, options, edges)


def field_of(tally: Tally, features: Sequence[Feature], options: ScanOptions) -> Field:
    reference, is_reference = {}, np.full(len(tally), bool(options.reference))
    for name, value in options.reference.items():
        labels = tally.labels[f"reference {name}"]
        reference[labels.column] = labels.values[labels.find(value)]
        is_reference &= labels.codes == labels.find(value)
    if reference and not is_reference.any():
        raise InputError(
            f"nobody is in the reference group {group_name(reference)}; choose another"
        )
    return Field(
        tally.design, features, *tally.combinations(options.strata), reference, is_reference
    )


def scan_field(
    field: Field, decision: Decision, metrics: Sequence[str], options: ScanOptions
) -> dict[str, Scanned]:
    """Search each rate, with an equal part of the chance of a false alarm."""
    metrics = list(dict.fromkeys(metrics))
    by_difference = metrics == ["favourable_rate"] and options.tolerance is not None
    tolerance = _TOLERANCE if options.tolerance is None else options.tolerance
    scans = {}
    for metric in metrics:
        sought = Sought("difference", tolerance, worse_sides(metric, options.positive_is))
        if metric == "favourable_rate" and not by_difference:
            sought = replace(sought, kind="ratio", limit=options.min_ratio)
        share = share_of(decision, metric)
        scans[metric] = Scanned(metric, sought, field, share, options, 1 / len(metrics))
    return scans


def _compared(field: Field) -> float:
    """The people in strata that hold somebody unlike them, or with a reference, both sides."""
    sides = [field.is_reference] if field.reference else [each.codes for each in field.features]
    design = field.design.grouped(field.stratum, len(field.strata))
    first = np.zeros(design.size, np.int64)
    first[field.stratum] = np.arange(len(field.stratum))
    varies = np.any(
        [design.total(side != side[first[field.stratum]]) > 0 for side in sides], axis=0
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
        reading=draft.reading[-1:],
        warnings=draft.warnings,
        tables=[each for each in draft.tables if each.kind == REQUIRED],
    )


def _criteria(options: ScanOptions) -> dict[str, tuple[str, ...]]:
    """Each criterion to judge, with its rates."""
    names = options.criterion
    if not names and not options.metric:
        names = ("demographic_parity", *(["equalized_odds"] if options.outcome else []))
    criteria = {name: DECISION_CRITERIA[name] for name in names}
    for metric in options.metric:
        name = METRICS[metric].criterion
        # Parity is judged on the favourable side, whichever side that is.
        searched = "favourable_rate" if metric == "selection_rate" else metric
        criteria[name] = tuple(dict.fromkeys((*criteria.get(name, ()), searched)))
    return criteria


def _check(options: ScanOptions, criteria: dict[str, tuple[str, ...]]) -> None:
    if not options.feature and not options.group:
        raise InputError("scan needs columns to form subgroups from; add --feature COL for each")
    has_score = options.score is not None or options.threshold is not None
    if bool(options.decision) == has_score or (
        has_score and None in (options.score, options.threshold)
    ):
        raise InputError(
            "scan needs one decision; give --decision COL, or --score COL --threshold X"
        )
    needing = [m for metrics in criteria.values() for m in metrics if METRICS[m].error]
    if needing and not options.outcome:
        raise InputError(f"the {spoken(needing[0])} needs outcomes; add --outcome COL")
    if not needing and {"tolerance", "min_ratio"} <= options.given().keys():
        raise InputError(
            "--tolerance and --min-ratio would both judge the favourable rate; keep one"
        )
    if options.tolerance and options.tolerance >= 1:
        raise InputError(f"--tolerance cannot be {options.tolerance:g}; for 5 points, give 0.05")
    if options.min_ratio == 0:
        raise InputError("--min-ratio cannot be 0, which tolerates anything; give one such as 0.8")


def _reading(
    tally: Tally, field: Field, scans: Sequence[Scanned], options: ScanOptions
) -> list[str]:
    if options.score:
        positive = f"{options.score} ≥ {options.threshold:g}"
    else:
        positive = quoted(tally.positive["decision"])
    words: dict[tuple[int, ...], str] = {(1,): "higher", (-1,): "lower"}
    sought = [f"a {words.get(s.sought.sides, 'higher or lower')} {spoken(s.metric)}" for s in scans]
    return [
        f"A positive decision ({positive}) is a {options.positive_is}.",
        f"Subgroups have up to {scans[0].searches[0].depth} conditions and at least "
        f"{people(max(options.min_size, 1))}. Sought: {listed(sought, most=12)}.",
        *[
            f"They are drawn from everyone outside {group_name(field.reference)}, and compared "
            "with that group."
        ]
        * bool(field.reference),
        *(
            f"They are judged within each {listed(names)}, not pooled."
            for names in [options.strata]
            if names
        ),
    ]


def _unlabelled(tally: Tally) -> list[str]:
    count = tally.count[tally.flags["outcome"] < 0].sum() if "outcome" in tally.flags else 0
    return [
        f"Error rates leave out {people(count)} with no outcome; intervals allow for them."
    ] * bool(count)


def _idle_features(features: Sequence[Feature]) -> list[str]:
    return [
        f'"{feature.name}" has one value in the rows used, so it forms no subgroup.'
        for feature in features
        if feature.size < 2
    ]
