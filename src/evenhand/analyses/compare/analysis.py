"""The steps of `compare`: count once, then measure and judge."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from evenhand.analyses.compare.availability import availability_table, with_availability
from evenhand.analyses.compare.classes import (
    ClassTally,
    aligned,
    count_classes,
    expected_shares,
    positive_class,
    score_edges,
)
from evenhand.analyses.compare.copies import (
    ShareChanges,
    TrustTests,
    paired_changes,
    unpaired_changes,
)
from evenhand.analyses.compare.distances import measure, pairs_of
from evenhand.analyses.compare.options import TRUST, CompareOptions
from evenhand.analyses.compare.parity import parity_figures
from evenhand.analyses.compare.risk import risk_table
from evenhand.analyses.compare.slices import Slices, refuse_too_many, slices_of
from evenhand.analyses.compare.tables import distance_tables
from evenhand.core.errors import BadDataError, BadOptionsError, NotFoundError, quoted
from evenhand.core.messages import coded
from evenhand.core.results import Estimate, Table
from evenhand.data import Dataset, Labels, open_table
from evenhand.judge import Draft, Measure, joint_tails
from evenhand.judge.estimates import IntervalMethod, estimates_of
from evenhand.judge.profiles import profile_of, without_tables
from evenhand.stats.arrays import Ints, Mask

# Each is about the distance from 50:50 to 55:45.
_TOLERANCES = {"total_variation": 0.05, "jensen_shannon": 0.002, "kullback_leibler": 0.007}
_NO_ORDER = "the classes have no order; name the positive ones, as in --decision COL=V,V"
_NO_AVAILABILITY = "its table here compares with availability, and there is no --expected"


def run(table: Dataset, options: CompareOptions) -> Draft:
    spec = _check(options)
    paired = options.original is not None and options.original_data is None
    edges = score_edges(table, options)
    specs = [spec, str(options.original)] if paired else [spec]
    two_valued = edges is None and any(
        "=" in own and own not in table.columns for own in (spec, options.original or "")
    )
    counted = count_classes(table, specs, edges, two_valued, options)
    tolerance = _TOLERANCES[options.distance] if options.tolerance is None else options.tolerance
    setup: dict[str, Any] = {"tolerance": tolerance}
    if options.original_data is not None:
        with open_table(options.original_data, options) as theirs:
            original = count_classes(theirs, [options.original or spec], edges, two_valued, options)
            setup |= {"original_data": theirs.name, "original_fingerprint": theirs.fingerprint()}
        compared = partial(_copies, counted, original, tolerance, options)
    elif paired:
        compared = partial(_copies, counted, None, tolerance, options)
    else:
        compared = partial(_parity, counted, tolerance, options)
    draft = compared(False)
    if counted.tally.design.is_clustered:
        draft = draft.with_conservative(partial(compared, True))
    reading, assumptions = [], ["A class that nobody in the data was given does not occur."]
    if edges is not None:
        setup["score_edges"] = list(edges)
        bands = ", ".join(f"{edge:.15g}" for edge in edges)
        reading.append(f"Scores are compared in bands, cut at {bands}.")
        assumptions = [
            "Differences inside a band of scores are not seen; the true distance may be larger."
        ]
    tally = counted.tally
    own = Draft(rows=tally.rows, setup=setup, assumptions=assumptions, warnings=tally.warnings)
    found = own + draft + Draft(reading=reading)
    if not (profile := profile_of(options, "compare")):
        return found + without_tables(options)
    if not options.expected:
        return found + Draft(unused=dict.fromkeys(("profile", "justification"), _NO_AVAILABILITY))
    return with_availability(found, profile, options)


def _check(options: CompareOptions) -> str:
    """Refuse options that do not go together, and return the column of predictions."""
    spec = options.decision or options.score
    if spec is None or (options.decision and options.score):
        raise BadOptionsError(
            "compare needs the predictions; give either --decision COL or --score COL"
        )
    copies = options.original is not None or options.original_data is not None
    if not (copies or options.group or options.expected):
        raise BadOptionsError(
            "compare needs something to compare; give --group, --expected or --original"
        )
    if copies:
        unused, why = ["expected", "distance", "reference"], "a copy is compared with its original"
    elif options.expected:
        unused, why = ["relevant", "reference"], "each group is compared with --expected"
    else:
        unused, why = ["relevant"], "there is no --original"
    options.refuse(unused, f"has no use here, since {why}; leave it out")
    if wrong := [name for name in options.criterion if (name in TRUST) != copies]:
        raise BadOptionsError(
            f"--criterion {wrong[0]} is judged {'without' if copies else 'with'} --original"
        )
    if options.score and options.expected and not options.bins:
        raise BadOptionsError(f"--expected needs bands for a score, as in --bins {spec}=0.5")
    refuse_too_many(options.strata, [1] * len(options.strata), options.max_subgroups, "at least ")
    return spec


def _parity(
    counted: ClassTally, tolerance: float, options: CompareOptions, conservative: bool
) -> Draft:
    extra = list(options.expected) if isinstance(options.expected, dict) else []
    classes, (codes,) = aligned(counted.columns, extra)
    count = max(len(classes), 2)  # Where all were given one class, another was possible.
    expected = None
    if options.expected:
        shares = expected_shares(options.expected, counted.columns[0], classes)
        expected = np.pad(shares, (0, count - len(classes)))
    all_pairs = [
        pairs_of(slices, slices.shares(codes, count), expected, options)
        for slices in slices_of(counted.tally, options, conservative, everyone=not options.group)
    ]
    overall = sum(int(pairs.judged[pairs.subgroup == 0].sum()) for pairs in all_pairs)
    conditional = sum(int(pairs.judged.sum()) for pairs in all_pairs) - overall
    tails = joint_tails(overall, conditional, options.level)
    measured = [measure(pairs, tails, options) for pairs in all_pairs]
    tables: tuple[Table, ...] = (
        *distance_tables(measured, tolerance),
        risk_table(measured, tolerance),
    )
    if expected is not None:
        tables += (availability_table([each.pairs for each in measured], classes, shares),)
    reading = [f"The classes are {quoted(classes, most=12)}."]
    if expected is not None:
        reading.append(f"Their expected shares are {', '.join(f'{s:.4g}' for s in shares[:12])}.")
    if options.distance != "total_variation":
        reading.append("Divergences are in bits.")
    is_ordered = options.score or positive_class(classes) is not None
    return Draft(
        unused={} if is_ordered else {"positive_is": _NO_ORDER},
        setup={"classes": classes},
        reading=reading,
        estimates=[
            e
            for p in all_pairs
            for e in _estimates("class_share", p.slices, codes, classes, options)
        ],
        gaps=[gap for m in measured for gap in m.gaps],
        figures=[parity_figures(m, classes, tolerance, options) for m in measured],
        tables=tables,
    )


def _copies(
    copy: ClassTally,
    original: ClassTally | None,
    tolerance: float,
    options: CompareOptions,
    conservative: bool,
) -> Draft:
    """With no `original`, it is the second column of `copy`: the same people."""
    new, old = copy.columns[0], (original or copy).columns[-1]
    if copy.tally.flags:  # Positive is matched with positive, however each is spelt.
        old = dataclasses.replace(old, values=new.values)
    classes, (new_codes, old_codes) = aligned([new, old])
    if len(classes) == len(new.values) + len(old.values) > 2:
        raise BadDataError(
            f"the copy's classes ({quoted(new.values)}) and the original's ({quoted(old.values)}) "
            "have no name in common; name them alike, or give each as COL=V"
        )
    sliced = partial(slices_of, options=options, conservative=conservative, everyone=True)
    count, all_slices = len(classes), sliced(copy.tally)
    all_changes: list[ShareChanges] = []
    estimates: list[Estimate] = []
    their_slices = sliced(original.tally) if original else all_slices
    by_attributes = {theirs.grouping.attributes: theirs for theirs in their_slices}
    for slices in all_slices:
        if (theirs := by_attributes.get(slices.grouping.attributes)) is None:
            raise NotFoundError(
                f"the original's table has nobody whose {quoted(slices.grouping.attributes)} is "
                "known; "
                "leave out that --group"
            )
        estimates += _estimates("class_share", slices, new_codes, classes, options)
        estimates += _estimates("original_class_share", theirs, old_codes, classes, options)
        if original:
            mine, others = slices.shares(new_codes, count), theirs.shares(old_codes, count)
            all_changes.append(unpaired_changes(slices, mine, theirs, others, options.min_size))
        else:
            all_changes.append(
                paired_changes(slices, new_codes, old_codes, count, options.min_size)
            )
            changed = (new_codes == old_codes) * 1
            estimates += _estimates("disagreement_rate", slices, changed, [None], options)

    # With two classes, one change is the other's mirror image.
    each = count if count > 2 else 1
    overall = sum(int(c.judged[: len(c.slices.groups)].sum()) for c in all_changes)
    conditional = sum(int(c.judged.sum()) for c in all_changes) - overall
    tails = joint_tails(overall * each, conditional * each, options.level)
    trusts = [TrustTests(changes, classes, tails, tolerance, options) for changes in all_changes]
    relevant = _relevant(classes, new, options)
    reading = [
        f"The relevant classes are {quoted(np.array(classes)[relevant])}.",
        "The models are compared on different people."
        if original
        else "Each row is one person under both models.",
    ]
    return Draft(
        setup={"classes": classes},
        reading=reading,
        warnings=[*_of_original(original), *_of_one_model(classes, new_codes, old_codes)],
        estimates=estimates,
        gaps=[gap for trust in trusts for gap in trust.gaps()],
        figures=[
            t.figures(notion, relevant) for t in trusts for notion in options.criterion or TRUST
        ],
    )


def _of_one_model(classes: Sequence[str], new: Ints, old: Ints) -> tuple[str, ...]:
    alone = [classes[k] for k in np.setxor1d(new, old)]
    note = coded(
        "classes_differ",
        f"Only one model gives {quoted(alone)}; check that both name their classes alike.",
        classes=alone,
    )
    return (note,) if alone else ()


def _of_original(original: ClassTally | None) -> tuple[str, ...]:
    if original is None:
        return ()
    left_out = [f"rows left out: {n:,} ({why})." for why, n in original.tally.rows.left_out.items()]
    return tuple(
        coded("original_table", f"In the original's table: {note}")
        for note in (*original.tally.warnings, *left_out)
    )


def _relevant(classes: list[str], copy: Labels, options: CompareOptions) -> Mask:
    """Those of --relevant; else the positive class of two; else all."""
    places = np.arange(len(classes))
    if options.relevant:
        labels = Labels(tuple(classes), places, copy.column)
        known = [name.casefold() for name in classes]
        names = [
            n
            for item in options.relevant
            for n in ([item] if item.casefold() in known else item.split(","))
        ]
        return np.isin(places, [labels.find(name) for name in names])
    positive = positive_class(classes)
    return places >= 0 if positive is None else np.asarray(places == positive)


def _estimates(
    metric: str, slices: Slices, codes: Ints, targets: Sequence[str | None], options: CompareOptions
) -> list[Estimate]:
    """Each group's share of each class, overall."""
    grouping, method = slices.grouping, IntervalMethod(options.level)
    design = grouping.design(slices.tally)
    measure_of = partial(
        Measure, metric=metric, grouping=grouping, n=design.people, reasons="no weight"
    )
    by_class = [
        estimates_of(
            measure_of(sample=design.rates(codes == at, alone=True), target=target), method
        )
        for at, target in enumerate(targets)
    ]
    return [each for own in zip(*by_class, strict=True) for each in own]
