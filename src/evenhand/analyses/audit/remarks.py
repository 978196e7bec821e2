"""What an audit says around its figures: how it read the data, and what it takes for granted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.messages import coded
from evenhand.core.results import Gap
from evenhand.core.vocabulary import sounds_like_layoff
from evenhand.core.wording import amount, as_stated, group_name, listed, people
from evenhand.data import Dataset, Tally
from evenhand.judge import Narrative, Ruling
from evenhand.judge.decisions.rates import Measured, rates
from evenhand.judge.decisions.reading import Decision, positive_when

_THIN = 10
# Who is in each metric's denominator, and what being in its numerator means.
_IN_PEOPLE = {
    "favourable_rate": ("", "had the favourable decision"),
    "selection_rate": ("", "had a positive decision"),
    "rejection_rate": ("", "had a negative decision"),
    "true_positive_rate": (" with a positive outcome", "had a positive decision"),
    "false_positive_rate": (" with a negative outcome", "had a positive decision"),
    "positive_predictive_value": (" with a positive decision", "had a positive outcome"),
}
_AFTER_A_VIOLATION = (
    "Check that the data are right. Then {}find which features account for the gap "
    "(`evenhand explain`) and which subgroups bear most of it (`evenhand scan`), and look for a "
    "fairer rule (`evenhand repair`)."
)
_AFTER_A_LAYOFF = (
    "A finished layoff has no more people to add. Report the gap with its interval, and review "
    "how people were chosen. If the same rules chose people in other rounds, audit those together."
)


def reading(
    table: Dataset, tally: Tally, decisions: Sequence[Decision], options: AuditOptions
) -> Iterator[str]:
    if options.stages:
        yield "Each step is judged among those who reached it, and the last decision among all."
    elif decisions:
        favoured = "a negative one" if options.positive_is == "burden" else "it"
        meanings = "; or, in turn, when ".join(decision.meaning for decision in decisions)
        yield (
            f"A decision is positive when {meanings}. That is a {options.positive_is}, so "
            f"{favoured} counts as favourable."
        )
    if options.outcome and "outcome" in tally.positive:
        meaning = positive_when(table, options.outcome, tally.positive["outcome"])
        yield f"An outcome is positive when {meaning}."
    elif decisions and not options.outcome and not options.stages:
        yield "Error rates, and the criteria on them, need outcomes; add --outcome."
    if options.strata:
        yield f"Groups are judged within each {listed(options.strata)}, not pooled."
    if len(options.group) > options.depth == 1:
        yield "Each column of groups is compared alone, with no intersections (--depth)."
    elif len(options.group) > options.depth:
        yield f"Intersections of up to {options.depth} columns are included (--depth)."


def assumptions(options: AuditOptions, tally: Tally) -> Iterator[str]:
    units = f'Values of "{options.cluster}"' if tally.clustered else "People"
    yield f"{units} are independent draws from the process that is being audited."
    yield (
        f"If no true gap exceeds its tolerance, the chance of any violation in this run is at most "
        f"{as_stated(1 - options.level)}. The tolerances are a choice, not a finding."
    )
    if options.outcome:
        yield "The recorded outcomes are true, and were measured alike in every group."
    if tally.weighted:
        yield "Weights say how the sample stands for a population; they are not counts of people."
    if options.intervals == "bootstrap":
        yield "Verdicts and joint intervals do not use the bootstrap, which fails in small groups."


def warnings(tally: Tally, measured: Sequence[Measured], options: AuditOptions) -> Iterator[str]:
    decisions = list(dict.fromkeys(each.decision for each in measured))
    for decision in decisions:
        counts = [tally.count[decision.decided == value].sum() for value in (-1, 0, 1)]
        if counts[0] and not options.stages:
            yield coded(
                "decisions_missing",
                f"{decision.target} is missing for {people(counts[0])}, who are not in its rates.",
            )
        if not counts[1] or not counts[2]:
            has_blanks = counts[0] or tally.rows.left_out.get("missing decision")
            blank = ' If a blank means no, add --recode "COL:(blank)=no".' if has_blanks else ""
            yield coded(
                "one_decision",
                f"{'Every' if counts[2] else 'No'} decision is positive ({decision.meaning}); "
                "check the column, its positive values or the threshold." + blank,
            )
    outcome = decisions[0].outcome if decisions else tally.flags.get("outcome")
    if outcome is not None and (lacking := tally.count[outcome < 0].sum()):
        yield coded(
            "outcomes_missing",
            f"The outcome of {people(lacking)} is missing. They count in selection rates. An "
            "error rate is that of the others, and its interval allows for any outcomes they had.",
        )
    if options.intervals == "bootstrap":
        samples = [rates(m) for each in measured for m in each.pooled.values()]
        rarer = [np.minimum(s.events, s.totals - s.events)[s.totals > 0] for s in samples]
        if thin := sum(int((each < _THIN).sum()) for each in rarer):
            yield coded(
                "bootstrap_small_cells",
                f"{thin:,} rates rest on small cells (fewer than {_THIN} people on one side), "
                "where bootstrap intervals are too narrow; prefer --intervals score or exact.",
            )
        if options.resamples * (1 - options.level) < 20:
            yield coded(
                "few_resamples",
                f"{options.resamples:,} resamples are too few for steady ends; raise --resamples.",
            )


def explained(
    narrative: Narrative, ruling: Ruling, gaps: Sequence[Gap], options: AuditOptions
) -> Narrative:
    """With the gap in people, and what to do about a violation."""
    worst, details = narrative.worst, dict(narrative.details)
    if worst is None:
        return narrative
    if (excess := details.get("excess_people")) and not options.weight:
        among, what = _IN_PEOPLE[worst.metric]
        details["people"] = (
            f"Of {people(details['group_n'])}{among} in the group {group_name(worst.group)}, about "
            f"{abs(excess):,} {'more' if excess > 0 else 'fewer'} {what} than at the rate of "
            f"{group_name(worst.reference)}."
        )
    more = [*narrative.more, _pooled_remark(worst, gaps) if worst.stratum else ""]
    next_step = narrative.next_step
    if ruling.verdict == "violation":
        first = "" if options.strata else "compare like with like (--strata), "
        next_step = _AFTER_A_VIOLATION.format(first)
    names = [options.call or "", options.selected or "", *options.decisions]
    if "more_people" in details and any(map(sounds_like_layoff, names)):
        next_step = coded("no_more_people", _AFTER_A_LAYOFF)
    return replace(narrative, details=details, next_step=next_step, more=more)


def _pooled_remark(worst: Gap, gaps: Sequence[Gap]) -> str:
    pair = (worst.group, worst.reference)
    for gap in gaps:
        is_same = (gap.metric, gap.kind, gap.target) == (worst.metric, worst.kind, worst.target)
        if is_same and not gap.stratum and gap.group in pair and gap.reference in pair:
            if gap.value is None:
                break
            size = amount(gap.metric, gap.value, gap.kind)
            names = group_name(gap.group), group_name(gap.reference)
            return f"With the strata ignored, {names[0]} against {names[1]} is {size}."
    return ""
