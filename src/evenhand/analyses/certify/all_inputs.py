"""The finding on every pair of inputs."""

import math
import time
from dataclasses import replace
from functools import partial

from evenhand.analyses.certify.asking import CertifyInputs
from evenhand.analyses.certify.options import CertifyOptions
from evenhand.core.results import Estimate, Table
from evenhand.core.wording import bound, capitalised, figure, in_full, listed
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling, Tolerance
from evenhand.models.bounds import LargestChange, largest_change

METRIC, METHOD = "largest_change", "branch_and_bound"
AFTER_A_VIOLATION = (
    "Refit the model so that it does not read {}, and certify it again. If that effect is "
    "intended, record why it is justified."
)
UNTIE = "Declare columns of 0 and 1 with --one-hot, or refit with the attribute in one column."


def all_inputs(asked: CertifyInputs, options: CertifyOptions, deadline: float) -> Draft:
    question, tolerance = asked.question, options.tolerance
    alone, direct = replace(question, edges=None), None
    if question.protected and (asked.vary or question.free != alone.free):
        direct = largest_change(alone, {}, tolerance, _left(deadline, options) / 3)
    whole = largest_change(question, asked.vary, tolerance, _left(deadline, options))
    witness = direct if direct and direct.low > whole.low else whole
    estimates = [_estimate(METRIC, witness.low, whole.high)]
    if question.reading.learner.link == "logistic":
        # The logistic curve is steepest about zero, and the library rounds it too.
        error = 16 * question.reading.learner.unit * bool(whole.high)
        reached = float(witness.scores[1] - witness.scores[0]) if witness.low else 0.0
        most = min(math.tanh(whole.high / 4) + error, 1.0)
        estimates.append(_estimate("largest_probability_change", reached, most))
    tables = [_pair_table(asked, witness, "witness", "The pair with the largest change found")]
    if direct:
        estimates.append(_estimate("largest_direct_change", direct.low, direct.high))
        title = f"The same, where only {listed(question.protected)} differs"
        tables.append(_pair_table(asked, direct, "direct_witness", title))
    # Only a pair that differs in nothing but the attribute can show a violation.
    low = (direct or whole).low
    spread = math.nan if asked.raw_scores is None else float(asked.raw_scores.std()) or math.nan
    figures = Comparisons(
        criterion=METRIC,
        attributes=asked.attributes,
        bounds=Intervals.of([[low, low, whole.high, low, whole.high]], spread=spread),
        tolerance=Tolerance("distance", tolerance),
        coverage=1.0,
        account=partial(_narrative, asked, options, whole, direct, estimates),
        noun="change",
        metric=METRIC,
        is_of_rows=False,
    )
    return Draft(
        estimates=estimates,
        figures=[figures],
        tables=tables,
        certificates=[each.certificate for each in (whole, direct) if each],
    )


def _left(deadline: float, options: CertifyOptions) -> float:
    """An earlier step may overrun, and must not leave this one nothing."""
    return max(deadline - time.monotonic(), options.time_limit / 10)


def _estimate(metric: str, low: float, high: float) -> Estimate:
    return Estimate(metric=metric, group={}, n=0, value=low, low=low, high=high, method=METHOD)


def _pair_table(asked: CertifyInputs, change: LargestChange, name: str, title: str) -> Table:
    plain, reading = asked.question.plain, asked.question.reading
    first, second = ([x or "(missing)" for x in plain.shown(each)] for each in change.pair)
    rows = [
        (*row, "yes" if row[1] != row[2] else "")
        for row in zip(plain.names, first, second, strict=True)
    ]
    scores = {f"({reading.scale})": change.raw}
    if reading.learner.link != "identity":
        scores["(score)"] = change.scores
    rows += [(key, f"{one:.6g}", f"{other:.6g}", "") for key, (one, other) in scores.items()]
    columns = ("column", "first", "second", "differs")
    return Table(name=name, title=title, columns=columns, rows=rows if change.low else [])


def _span(low: float, high: float) -> str:
    if figure(low) == figure(high):
        return figure(low)
    return f"between {bound(low, upper=False)} and {bound(high, upper=True)}"


def _narrative(
    asked: CertifyInputs,
    options: CertifyOptions,
    whole: LargestChange,
    direct: LargestChange | None,
    estimates: list[Estimate],
    ruling: Ruling,
) -> Narrative:
    question, low = asked.question, estimates[0].low or 0.0
    plain, scale = question.plain, question.reading.scale
    effects = [plain.names[at] for at in question.free if plain.names[at] not in question.protected]
    moved = [
        *question.protected,
        *effects,
        *(f"{n} (by up to {in_full(r)})" for n, r in asked.vary.items()),
    ]
    among = f"the largest change in the {scale} between two inputs that differ only in"
    facts = f"{among} {listed(moved, 8)} is {_span(low, whole.high)}"
    more, step = [], None
    if whole.is_unread:
        facts = f"the model does not read {'any of ' if moved[1:] else ''}{listed(moved, 8)}"
        if options.range:
            facts += " within the given ranges"
    elif direct:
        alone, span = listed(question.protected), _span(direct.low, direct.high)
        if ruling.by_bounds == "violation":
            facts = f"{among} {alone} is {span}"
            more.append(f"Where {listed(moved, 8)} may differ, it is {_span(low, whole.high)}.")
        else:
            size = "is never read" if direct.is_unread else f"moves it by {span}"
            more.append(f"Alone, {alone} {size}.")
    if question.reading.learner.link == "logistic" and not whole.is_unread:
        most = bound(estimates[1].high or 0, upper=True)
        more.append(f"The probability moves by at most {most}.")
    is_finished = whole.is_finished and (direct is None or direct.is_finished)
    if not is_finished:
        more.append("The search stopped before its bounds met.")
    if ruling.verdict == "violation":
        step = AFTER_A_VIOLATION.format(listed(asked.attributes))
    elif ruling.by_bounds == "inconclusive":
        limit = ruling.tolerance.limit
        if low > limit and effects:
            more.append("Such a pair shows what is possible, not what would have happened.")
            step = "To estimate what would have happened, use `evenhand counterfactual`."
        elif low > limit:
            more.append("Only a pair that differs in nothing but the attribute is a violation.")
            step = "To judge similar people for their own sake, leave out --protected."
        elif is_finished and question.ties is not None:
            more.append(
                "The upper bound also covers pairs in which the attribute's copies disagree."
            )
            step = UNTIE
        elif is_finished:
            more.append("The tolerance lies within the library's rounding of that.")
            step = "Choose a tolerance that is not on the bound itself."
        else:
            step = "Give the search longer with --time-limit, or confine the inputs with --range."
    details = {
        "headline": f"{capitalised(facts)}.",
        "low": low,
        "high": whole.high,
        "scale": scale,
        "finished": is_finished,
        "never_read": whole.is_unread,
        "cases": whole.cases,
        "witness": [
            dict(zip(plain.names, plain.shown(x), strict=True)) for x in (direct or whole).pair
        ],
    }
    if options.positive_is:
        # The witness with the lower score comes first.
        details["worse_off"] = int(options.positive_is == "burden")
    if ruling.by_bounds == "inconclusive":
        # Nothing here is a matter of what the data allow.
        unsettled = f"That is not shown to be inside the tolerance of {figure(limit)}."
        before = [f"{capitalised(facts)}.", unsettled]
        return Narrative(before=before, more=more, next_step=step, details=details)
    if whole.is_unread:
        return Narrative(before=[f"{capitalised(facts)}."], more=more, details=details)
    return Narrative(facts=facts, more=more, next_step=step, details=details)
