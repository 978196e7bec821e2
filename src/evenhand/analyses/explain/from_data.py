"""A gap explained from the table alone: parts, the adjusted gap, and overlap."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from evenhand.analyses.explain import amounts, categories, columns, parts
from evenhand.analyses.explain.codes import CodeSensitivity
from evenhand.analyses.explain.overlap import Overlap, has_match, overlaps_of
from evenhand.analyses.explain.pairs import Pair, means, of_everyone, set_aside
from evenhand.analyses.explain.subject import Response
from evenhand.analyses.explain.verdict import adjusted_parity
from evenhand.causal.sample import Variable
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.wording import capitalised, listed, percent
from evenhand.data import progress
from evenhand.data.banding import banded
from evenhand.judge import Comparisons, Draft, Grouping, reading_of
from evenhand.stats.arrays import Floats
from evenhand.stats.decomposition import oaxaca_blinder

_FEW_COMPARABLE = 0.9
_ASSUMED = (
    "The parts and the adjusted gap take each feature's effect to be a straight line, the same in "
    "both groups. The doubly robust gap does not, and is the average over the group's people who "
    "have comparable people in the reference."
)
_SCREENED = (
    "Each pair is judged both ways, by the average gap over either group's people. The second way "
    "is taken to be tolerated, unless it is shown to differ from zero, where it is over a given "
    "reference or over a group more than three times as large as the other."
)


def explain(subject: Response, groupings: Sequence[Grouping]) -> Draft:
    people, options, y, limit = subject.people, subject.options, subject.y, subject.limit
    variables, whole = subject.variables, subject.of_everyone
    shown, is_judged = Pair.all(people, groupings, options), options.tolerance is not None
    pairs = Pair.judged(shown) if is_judged else shown
    overlaps, as_codes = overlaps_of(pairs, y, variables), CodeSensitivity.of(subject, pairs)
    bands = {name: banded(people.frame[name], options.categorical) for name in variables}
    found: dict[Pair, list[Gap]] = {}
    rows = []
    with progress("Explaining gaps", len(shown)) as advance:
        for pair in shown:
            linear = _linear_gaps(pair, y, variables, overlaps[pair])
            raw = pair.raw_gap(y, "raw_gap" if whole is subject else parts.COMPLETE)
            found[pair] = [raw, *linear, overlaps[pair].gap]
            beside = {name: [pair.revealed_by(codes)] for name, codes in bands.items()}
            rows += parts.rows_of(pair, [gap for gap in found[pair] if gap.feature], beside)
            advance(1)
    # With nothing held fixed, the raw gap is all that there is to list.
    gaps = [gap for own in found.values() for gap in (own if variables else own[:1])]
    all_groups = (
        groupings if whole is subject else of_everyone(groupings, whole.people, whole.y, options)
    )
    if whole is not subject:
        gaps[:0] = [pair.raw_gap(whole.y) for pair in Pair.all(whole.people, all_groups, options)]
    tables = [parts.table_of(rows, (), parts.sum_of(subject))]
    if options.amount:
        adjusted = {pair: own[-2] for pair, own in found.items() if variables}
        tables += amounts.tables(subject, all_groups, adjusted)
    if options.strata:
        tables.append(categories.gaps_by_stratum(whole, all_groups))
    if variables:
        tables.append(_overlap_table([overlaps[pair] for pair in shown], variables))
    estimates = means(whole.people, all_groups, subject.metric, whole.values, options.level)
    references, scope = reading_of(groupings)
    doubt = as_codes and as_codes.doubt((overlaps[pair] for pair in shown), errors=2)
    draft = Draft(
        rows=people.rows,
        reading=[f"Gaps are in {subject.what}.", references, *parts.whom_gaps_cover(subject)],
        assumptions=[_ASSUMED] if variables else [],
        warnings=[
            *people.warnings,
            *(
                [coded("codes_as_numbers", f"{capitalised(doubt.text)}. {doubt.next_step}")]
                if doubt
                else []
            ),
            *_warnings(found, overlaps, as_codes),
            *set_aside(groupings),
        ],
        estimates=[each for each in estimates if each.n >= options.suppress_below],
        gaps=gaps,
        tables=tables,
    )
    if not is_judged:
        return draft
    return draft + Draft(
        setup={"tolerance": limit.value},
        reading=[scope, *limit.reading],
        assumptions=[_SCREENED] if any(pair.is_screened for pair in pairs) else [],
        warnings=limit.warnings,
        figures=[_figures(each, overlaps, as_codes, subject) for each in groupings],
    )


def _figures(
    grouping: Grouping,
    overlaps: Mapping[Pair, Overlap],
    as_codes: CodeSensitivity | None,
    subject: Response,
) -> Comparisons:
    """With no verdict, where reading whole numbers as codes gives other gaps and another one."""
    own = [each for pair, each in overlaps.items() if pair.grouping is grouping]
    figures = adjusted_parity(grouping, own, subject)
    if as_codes and (doubt := as_codes.doubt(own, errors=1)):
        other = adjusted_parity(grouping, [as_codes.overlaps[each.pair] for each in own], subject)
        if other.ruling.verdict != figures.ruling.verdict:
            return figures.with_caveats(doubt)
    return figures


def _linear_gaps(
    pair: Pair, y: Floats, variables: Mapping[str, Variable], overlap: Overlap
) -> Iterator[Gap]:
    blocks = [columns.linear(variable.take(pair.rows)) for variable in variables.values()]
    figures = oaxaca_blinder(pair.design, y[pair.rows], blocks)
    names = [
        *((parts.PART, name) for name in variables),
        ("explained_gap", None),
        ("adjusted_gap", None),
    ]
    is_apart = np.isnan(figures[-1].value) or not overlap.share_compared
    for (metric, feature), figure in zip(names, figures, strict=True):
        if is_apart:
            yield pair.undefined(metric, overlap.cause, feature)
        elif np.isnan(figure.value):
            yield pair.undefined(metric, "other features say the same as this one", feature)
        else:
            among = len(blocks) if feature else 1
            yield pair.gap(metric, figure, f"oaxaca-blinder, {pair.errors}", feature, among)


def _warnings(
    found: Mapping[Pair, Sequence[Gap]],
    overlaps: Mapping[Pair, Overlap],
    as_codes: CodeSensitivity | None,
) -> Iterator[str]:
    for pair, gaps in found.items():
        *_, linear, robust = gaps
        if linear.value is None:
            continue
        if tangled := [f'"{gap.feature}"' for gap in gaps if gap.feature and gap.value is None]:
            yield coded(
                "features_collinear",
                f"The parts of {listed(tangled)} cannot be told apart, as when each job lies in "
                "one department. The explained gap holds their sum; leave one out to split it.",
            )
        if (share := overlaps[pair].share_compared) < _FEW_COMPARABLE:
            yield coded(
                "few_comparable",
                f"Only {percent(share)} of {pair.names[0]} have comparable people in "
                f"{pair.names[1]}. The linear figures take in the others too; the doubly robust "
                "gap does not.",
            )
        if robust.low is not None and not robust.low <= linear.value <= (robust.high or 0):
            said = (
                f"For {pair.names[0]}, the linear adjusted gap lies outside the doubly robust "
                "interval. An effect may be curved, or differ between the groups."
            )
            if as_codes:
                names = listed([f'"{name}"' for name in as_codes.names])
                said += f" If the numbers of {names} are codes, say so with --categorical."
            yield coded("linear_misfit", said)


def _overlap_table(overlaps: Sequence[Overlap], variables: Mapping[str, Variable]) -> Table:
    rows: list[list[Cell]] = []
    for overlap in overlaps:
        pair = overlap.pair
        members, theirs = (pair.rows[pair.design.group == side] for side in (1, 0))
        matched = np.all([has_match(each, members)[theirs] for each in variables.values()], axis=0)
        rows.append(
            [*pair.names, len(members), len(overlap.alone), len(theirs), int((~matched).sum())]
        )
    return Table(
        name="overlap",
        title="People with nobody comparable in the other group",
        columns=(
            *("group", "reference", "people", "not_comparable"),
            *("reference_people", "reference_not_comparable"),
        ),
        rows=rows,
    )
