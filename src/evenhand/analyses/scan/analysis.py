"""A scan from start to end."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evenhand.analyses.audit.decisions import Decision
from evenhand.analyses.audit.metrics import METRICS as RATES
from evenhand.analyses.audit.metrics import cell_sets
from evenhand.analyses.audit.options import DECISION_CRITERIA
from evenhand.analyses.scan.conditions import Feature
from evenhand.analyses.scan.features import (
    amounts_of,
    check_size,
    count_cells,
    feature_columns,
    features_of,
)
from evenhand.analyses.scan.findings import finding_of, subgroups_table
from evenhand.analyses.scan.margins import Cells
from evenhand.analyses.scan.measuring import Scanned, scan_rate
from evenhand.analyses.scan.options import ScanOptions
from evenhand.analyses.scan.search import Rule, Search
from evenhand.analyses.scan.targets import METRICS, worse_sides
from evenhand.data import Tally, open_table
from evenhand.errors import InputError, quoted
from evenhand.results import Result
from evenhand.stats.arrays import Mask
from evenhand.wording import listed, people, spoken

_TOLERANCE = 0.05


def scan(data: Any, options: ScanOptions) -> Result:
    with open_table(data, options) as table:
        options = table.complete(options)
        criteria = _criteria(options)
        _check(options, criteria)
        columns = feature_columns(table, options)
        tally, edges = count_cells(table, options, columns)
        setup = {"data": table.name, "fingerprint": table.fingerprint()}
    every = features_of(tally, edges)
    features = [feature for feature in every if feature.size > 1] or every[:1]
    check_size(features, options)
    scans = scan_tally(tally, features, [m for each in criteria.values() for m in each], options)
    found = [each for scanned in scans.values() for each in scanned.found]
    return Result(
        analysis="scan",
        setup={
            **setup,
            "criterion": list(criteria),
            "edges": edges,
            "reading": _reading(tally, list(scans.values()), options),
        },
        assumptions=_assumptions(tally),
        warnings=(*tally.warnings, *_idle_features(every), *_unlabelled(tally)),
        rows=tally.rows,
        estimates=(*(s.everyone for s in scans.values()), *(each.estimate for each in found)),
        gaps=tuple(each.gap for each in found),
        findings=tuple(
            finding_of(criterion, [scans[m] for m in metrics], columns, max(options.min_size, 1))
            for criterion, metrics in criteria.items()
        ),
        tables=(subgroups_table(list(scans.values())),) if found else (),
    )


def scan_tally(
    tally: Tally, features: Sequence[Feature], metrics: Sequence[str], options: ScanOptions
) -> dict[str, Scanned]:
    """Search each rate, with an equal part of the chance of a false alarm."""
    metrics = list(dict.fromkeys(metrics))
    by_difference = metrics == ["favourable_rate"] and options.tolerance is not None
    tolerance = _TOLERANCE if options.tolerance is None else options.tolerance
    amounts, codes = amounts_of(tally), [feature.codes for feature in features]
    sets, scans = _cell_sets(tally, options), {}
    for metric in metrics:
        hit, base = sets[RATES[metric].hit], sets[RATES[metric].base]
        sides = worse_sides(metric, options.positive_is)
        is_ratio = metric == "favourable_rate" and not by_difference
        rule = (
            Rule("ratio", options.min_ratio, sides)
            if is_ratio
            else Rule("difference", tolerance, sides)
        )
        cells = Cells(features, codes, amounts, hit).take(base & (tally.weight > 0))
        search = Search(
            cells,
            depth=options.depth,
            smallest=options.min_size,
            level=options.level,
            budget=1 / len(metrics),
        )
        scans[metric] = scan_rate(metric, rule, search, options.top)
    return scans


def _cell_sets(tally: Tally, options: ScanOptions) -> dict[str, Mask]:
    decided = tally.keys["decision"] if options.score else tally.flags["decision"]
    decision = Decision(
        target=None,
        decided=decided.astype(np.int64),
        outcome=tally.flags.get("outcome"),
        unknown_decided=np.zeros(0, np.int64),
        meaning="",
        is_burden=options.positive_is == "burden",
    )
    return cell_sets(decision)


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
    refusals = {
        "reference": "each subgroup is compared with everyone else; use --where to narrow that",
        "strata": "give the column as a --feature, or scan one of its values with --where",
        "adjust": "a search must limit the chance of any false alarm; leave it out",
    }
    for name, why in refusals.items():
        if name in options.given():
            raise InputError(f"scan cannot use --{name}: {why}")


def _reading(tally: Tally, scans: Sequence[Scanned], options: ScanOptions) -> list[str]:
    if options.score:
        positive = f"{options.score} ≥ {options.threshold:g}"
    else:
        positive = quoted(tally.positive["decision"])
    words: dict[tuple[int, ...], str] = {(1,): "higher", (-1,): "lower"}
    sought = [f"a {words.get(s.rule.sides, 'higher or lower')} {spoken(s.metric)}" for s in scans]
    return [
        f"A positive decision ({positive}) is a {options.positive_is}.",
        f"Subgroups have up to {scans[0].search.depth} conditions and at least "
        f"{people(max(options.min_size, 1))}. Sought: {listed(sought, most=12)}.",
    ]


def _assumptions(tally: Tally) -> tuple[str, ...]:
    sampling = (
        "Clusters are independent. Intervals are as wide as if a cluster's people all fared alike."
        if tally.clustered
        else "People are independent of each other."
    )
    return sampling, "Only subgroups that these features can describe were searched."


def _unlabelled(tally: Tally) -> list[str]:
    count = tally.count[tally.flags["outcome"] < 0].sum() if "outcome" in tally.flags else 0
    return [f"Error rates leave out {people(count)} with no outcome."] if count else []


def _idle_features(features: Sequence[Feature]) -> list[str]:
    return [
        f'"{feature.name}" has one value in the rows used, so it forms no subgroup.'
        for feature in features
        if feature.size < 2
    ]
