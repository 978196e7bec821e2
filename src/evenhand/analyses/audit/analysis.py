"""The audit from end to end: read, count, estimate, judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from msgspec import structs

from evenhand.analyses.audit import four_fifths, funnel, strata, trade_off, unknowns
from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.remarks import assumptions, explained, reading, warnings
from evenhand.core.errors import NotFoundError
from evenhand.core.messages import coded
from evenhand.core.metrics import DECISION_CRITERIA
from evenhand.core.results import Table
from evenhand.data import Dataset, Tally
from evenhand.data.conditions import source_column
from evenhand.judge import (
    Claim,
    Comparisons,
    Draft,
    Grouping,
    Measure,
    assess,
    caveats,
    groupings_of,
    reading_of,
    shares,
)
from evenhand.judge.decisions.judging import requirement, with_doubts, with_other_side
from evenhand.judge.decisions.question import Question
from evenhand.judge.decisions.rates import (
    ALWAYS_SHOWN,
    RATES,
    Measured,
    base_rates,
    measures_by_stratum,
    measures_of,
)
from evenhand.judge.decisions.reading import Decision, read_classes, read_decisions
from evenhand.judge.decisions.stages import read_stages
from evenhand.judge.estimates import IntervalMethod
from evenhand.judge.periods import with_periods
from evenhand.options import refuse_first
from evenhand.profiles import load_profile

_MANY_STRATA = 100


def run(table: Dataset, options: AuditOptions) -> Draft:
    options = table.complete(options)
    if not any(name.startswith("challenger") for name in options.given()):
        return _audit(table, options)
    from evenhand.analyses.audit import challenger

    challenger.check(options)
    found = _audit(table, options)
    compared = challenger.challenge(table, options, found)
    return Draft(tables=compared.tables) + found + replace(compared, tables=())


def _audit(table: Dataset, options: AuditOptions) -> Draft:
    asked = options.profile, options.justification, options.exclude_small, options.roll_up
    if any(asked) or options.group_probability:
        from evenhand.analyses.audit.profiles.parts import with_profile

        return with_profile(table, options, _audit_over_time)
    return _audit_over_time(table, options)


def check(table: Dataset, options: AuditOptions) -> None:
    from evenhand.analyses.audit.profiles.parts import check_profile

    _check(table.complete(options))
    check_profile(options)


def _audit_over_time(table: Dataset, options: AuditOptions) -> Draft:
    found = _plain_audit(table, options)
    if options.stages:
        return found

    def by_period(table: Dataset, parted: AuditOptions) -> Draft:
        """Only what passed is judged again, since scores take long."""
        passed = [each.criterion for each in found.figures if each.ruling.verdict == "within"]
        score = options.score if not options.decision or "calibration" in passed else None
        criteria = tuple(dict.fromkeys(passed))
        return _plain_audit(
            table, replace(parted, criterion=criteria, score=score, certificate=None)
        )

    return with_periods(table, options, found, by_period)


def _plain_audit(table: Dataset, options: AuditOptions) -> Draft:
    _check(options)
    read = read_stages if options.stages else read_classes if options.each_class else read_decisions
    query, tally, decisions = read(table, options)
    question = Question.of(options, names := _criteria_asked(options))
    shown = {*ALWAYS_SHOWN, *(metric for metric, _ in question.every_limit)}
    # Every step of a funnel is shown against the group that fares best over the whole.
    measured = [
        each
        for decision in decisions
        for merit in [decisions[0] if options.stages else decision]
        for each in _measure(tally, decision, merit, question, options)
    ]
    groupings = [each.grouping for each in measured if each.decision is decisions[0]]
    groupings = groupings or groupings_of(tally, options)
    share = shares(_claims(question, groupings, decisions), options.primary)
    scores, certificates = Draft(), []
    if options.score and options.decision:
        scores = _scores_apart(table, tally, groupings, options, question, share)
    elif options.score:
        from evenhand.analyses.audit.scores.assembly import score_draft

        scores = score_draft(query, tally, groupings, options, question, share)
    if options.certificate:
        from evenhand.analyses.audit.certificate import certify

        certificates.append(certify(tally, decisions, table, options, question))

    parts = (part for each in measured for part in (each.pooled, *_listed(each.strata, options)))
    measures = [measure for part in parts for name, measure in part.items() if name in shown]
    if not decisions and options.outcome:
        measures = [base_rates(tally, grouping) for grouping in groupings]
    asked = [(name, each) for each in measured for name in names if name in DECISION_CRITERIA]
    method = IntervalMethod(options.level, options.intervals, options.resamples, options.seed)
    found = assess(measures, [requirement(question, *each) for each in asked], method, share)

    in_people, figures = partial(explained, gaps=found.gaps, options=options), []
    for judged, (_, each) in zip(found.figures, asked, strict=True):
        judged = with_other_side(judged, each, question, options.level, share)
        figures.append(with_doubts(judged, tally, each.decision, question).with_account(in_people))
    figures += scores.figures
    figures.sort(key=lambda each: (len(each.attributes), names.index(each.criterion)))
    circular = _circular_groups(table, options)
    steps = funnel.Funnel(measured if options.stages else [], options.level)

    strata_table, reversals = strata.across_strata(measured, options)
    unknown_table, unknown_warnings = unknowns.unknown_groups(tally, measured, options)
    tables = [
        steps.table(),
        four_fifths.four_fifths(tally, measured, found.gaps, options.level),
        strata_table,
        unknown_table,
        trade_off.other_criteria(measured, found.gaps, names),
        trade_off.trade_off(measured, options.level),
    ]
    return replace(
        found,
        rows=tally.rows,
        setup=question.setup,
        unused=question.unused(),
        reading=[
            *reading(table, tally, decisions, options),
            question.reading,
            *reading_of(groupings),
        ],
        assumptions=list(assumptions(options, tally)),
        warnings=[
            *tally.warnings,
            *reversals,
            *unknown_warnings,
            *warnings(tally, measured, options),
        ],
        figures=[_unless_circular(steps.explained(each), circular) for each in figures],
        tables=[_without_empty_target(each) for each in tables if each.rows],
        certificates=certificates,
    ) + replace(scores, figures=())


def _listed(strata: list[dict[str, Measure]], options: AuditOptions) -> list[dict[str, Measure]]:
    """Hundreds of pools are judged, but not listed again beside a profile's table of them."""
    parts = load_profile(options.profile).parts.get("audit", ()) if options.profile else ()
    return [] if len(strata) > _MANY_STRATA and "employment_tests" in parts else strata


def _check(options: AuditOptions) -> None:
    if options.stages:
        apart = ("decision", "score", "threshold", "outcome", "each_class", "certificate")
        options.refuse((*apart, "positive_is", "profile"), "cannot go with --stages; leave it out")
    decision, score, has_threshold = options.decision, options.score, options.threshold is not None
    on_decisions = [name for name in options.criterion if name != "calibration"]
    both = [name for name in options.strata if name in options.group]
    refuse_first(
        {
            "audit needs --group, the column of groups to compare": not options.group,
            "--threshold needs --score, the column that it applies to": has_threshold and not score,
            "audit needs --decision COL, or --score COL with or without --threshold": not (
                decision or score or options.stages
            ),
            "--decision and --threshold both say what was decided; keep one": decision
            and has_threshold,
            "--each-class takes one --decision, and no --score or --certificate": options.each_class
            and (len(decision) != 1 or score or options.certificate),
            "--criterion calibration needs --score, the column of scores": "calibration"
            in options.criterion
            and not score,
            **{
                f"--criterion {name} needs decisions; add --threshold X": not (
                    decision or has_threshold or options.stages
                )
                for name in on_decisions
            },
            **{f'"{name}" is both a --group and --strata; keep one': True for name in both},
        }
    )


def _scores_apart(
    table: Dataset,
    decided: Tally,
    groupings: list[Grouping],
    options: AuditOptions,
    question: Question,
    share: Mapping[Claim, float],
) -> Draft:
    """Scores beside decisions have their own pass, as either may be missing without the other."""
    from evenhand.analyses.audit.scores.assembly import score_draft

    query, tally, _ = read_decisions(table, replace(options, decision=()))
    for column, label in options.reference.items():
        if label.casefold() in map(str.casefold, tally.rows.unusable.get(column, ())):
            raise NotFoundError(
                f'nobody in the reference group "{label}" has a value of "{options.score}"; '
                "choose another --reference, or leave out --score"
            )
    own = groupings_of(tally, options)
    if all(a.groups == b.groups for a, b in zip(own, groupings, strict=True)):
        own = [
            replace(a, reference=b.reference, merit=b.merit)
            for a, b in zip(own, groupings, strict=True)
        ]
    draft = score_draft(query, tally, own, options, question, share)
    notes = list(tally.warnings)
    if tally.rows != decided.rows:
        lacking = ", ".join(f"{why} ({n:,})" for why, n in tally.rows.left_out.items()) or "none"
        notes.append(
            coded(
                "score_rows_differ",
                f"The figures on scores use {tally.rows.used:,} rows. Left out: {lacking}.",
            )
        )
    figures = [each.accounting_for(tally.rows, options.min_size) for each in draft.figures]
    return Draft(warnings=notes) + replace(draft, figures=figures)


def _measure(
    tally: Tally, decision: Decision, merit: Decision, question: Question, options: AuditOptions
) -> Iterator[Measured]:
    judged = {metric for metric, _ in (*question.every_limit, *question.other_side)}
    rates = {*ALWAYS_SHOWN, *judged}
    for grouping in groupings_of(tally, options, tally.weight * merit.favourable()):
        parts = grouping.parts(tally, options.strata)
        # Hundreds of strata need not each say that there are no outcomes.
        is_listed = decision.outcome is not None or len(parts) <= _MANY_STRATA
        in_strata = (
            rates if is_listed else {m for m in rates if RATES[m].base == "decided"} | judged
        )
        each = measures_by_stratum(tally, parts[1:], decision, in_strata)
        yield Measured(decision, grouping, measures_of(tally, grouping, decision, rates), each)


def _criteria_asked(options: AuditOptions) -> list[str]:
    if options.criterion:
        return list(options.criterion)
    if not (options.decision or options.stages) and options.threshold is None:
        return ["calibration"]
    if not options.outcome:
        return ["demographic_parity"]
    return [*DECISION_CRITERIA, *(["calibration"] if options.score else [])]


def _claims(
    question: Question, groupings: Sequence[Grouping], decisions: Sequence[Decision]
) -> Iterator[tuple[str, Claim]]:
    for name, grouping in product(question.criteria, groupings):
        targets = [each.target for each in decisions] if name in DECISION_CRITERIA else [None]
        for metric, target in product(question.metrics(name), targets):
            yield name, Claim(grouping.attributes, metric, target)


def _circular_groups(table: Dataset, options: AuditOptions) -> dict[str, str]:
    """Group columns that are the outcome or a decision, with which of the two."""
    roles = {
        source_column(table, spec): "decision"
        for spec in options.decision
        if not options.each_class
    }
    roles |= {table.column(options.decision[0]): "decision"} if options.each_class else {}
    if options.outcome:
        roles[source_column(table, options.outcome)] = "outcome"
    return {
        name: roles[table.column(name)] for name in options.group if table.column(name) in roles
    }


def _unless_circular(figures: Comparisons, circular: dict[str, str]) -> Comparisons:
    for name in (name for name in figures.attributes if name in circular):
        why = caveats.not_judged(
            "circular",
            f'"{name}" is both a group and the {circular[name]}, so groups differ by definition',
            "Give --group a column that describes people, such as their sex.",
        )
        about = figures.criterion, figures.attributes, figures.tolerance.limit
        return Comparisons.not_judged(*about, why, target=figures.target)
    return figures


def _without_empty_target(table: Table) -> Table:
    """Every table of an audit begins with `target`, which only several decisions fill."""
    if any(row[0] is not None for row in table.rows):
        return table
    return structs.replace(table, columns=table.columns[1:], rows=[row[1:] for row in table.rows])
