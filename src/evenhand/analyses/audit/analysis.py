"""The audit from end to end: read, count, estimate, judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from evenhand.analyses.audit import four_fifths, strata, trade_off, unknowns
from evenhand.analyses.audit.decisions import (
    Decision,
    check_roles,
    column_of,
    read_decisions,
    score_query,
)
from evenhand.analyses.audit.metrics import Measured, base_rates, measures_of
from evenhand.analyses.audit.options import DECISION_CRITERIA, AuditOptions
from evenhand.analyses.audit.remarks import assumptions, explained, reading, warnings
from evenhand.analyses.audit.scores import score_result
from evenhand.analyses.left_out import with_left_out_rows
from evenhand.data import Dataset, Tally, open_table
from evenhand.errors import InputError
from evenhand.judge import Criterion, Grouping, adjust_p_values, assess, groupings_of, reading_of
from evenhand.judge.estimates import Intervals
from evenhand.results import Finding, Result, Table


def plain_audit(data: Any, options: AuditOptions) -> Result:
    with open_table(data, options) as table:
        options = table.complete(options)
        check_roles(options)
        query, tally, decisions = read_decisions(table, options)
        measured = [each for decision in decisions for each in _measure(tally, decision, options)]
        groupings = [each.grouping for each in measured if each.decision is decisions[0]]
        groupings = groupings or groupings_of(tally, options)
        names = _criteria_asked(options)
        share = _calibration_share(names, len(decisions))
        scores = Result(analysis="audit")
        if options.score and options.decision:
            scores = _scores_apart(table, tally, groupings, options, share)
        elif options.score:
            scores = score_result(query, tally, groupings, options, share)
        certificates = []
        if options.certificate:
            from evenhand.analyses.audit.certificate import certify

            certificates.append(certify(tally, table, options))
        setup = {"data": table.name, "fingerprint": table.fingerprint()}
        circular = _circular_groups(table, options)

    measures = [
        m for each in measured for part in (each.pooled, *each.strata) for m in part.values()
    ]
    if not decisions and options.outcome:
        measures = [base_rates(tally, grouping) for grouping in groupings]
    criteria = [criterion for each in measured for criterion in _criteria(each, names, options)]
    intervals = Intervals(options.level, options.intervals, options.resamples, options.seed)
    found = assess(measures, criteria, options, 1 - share, intervals)
    findings = [explained(finding, found.gaps, options) for finding in found.findings]
    findings = [_unless_circular(finding, circular) for finding in (*findings, *scores.findings)]
    findings.sort(key=lambda finding: (len(finding.attributes), names.index(finding.criterion)))

    strata_table, reversals = strata.across_strata(measured, options)
    unknown_table, unknown_warnings = unknowns.unknown_groups(tally, measured, options)
    tables: list[Table] = [
        four_fifths.four_fifths(tally, measured, found.gaps, options.level),
        strata_table,
        unknown_table,
        trade_off.other_criteria(measured, found.gaps, names),
        trade_off.trade_off(measured, options.level),
    ]
    sentences = [*reading(table, tally, decisions, options), *reading_of(groupings)]
    return Result(
        analysis="audit",
        setup={**setup, **scores.setup, "reading": sentences},
        assumptions=(*assumptions(options, tally), *scores.assumptions),
        warnings=(
            *tally.warnings,
            *reversals,
            *unknown_warnings,
            *warnings(tally, measured, options),
            *scores.warnings,
        ),
        rows=tally.rows,
        estimates=(*found.estimates, *scores.estimates),
        gaps=adjust_p_values([*found.gaps, *scores.gaps], options.adjust),
        findings=tuple(findings),
        tables=(*(_without_empty_target(each) for each in tables if each.rows), *scores.tables),
        certificates=tuple(certificates),
    )


def _scores_apart(
    table: Dataset, decided: Tally, groupings: list[Grouping], options: AuditOptions, share: float
) -> Result:
    """Scores beside decisions have their own pass, as either may be missing without the other."""
    query = score_query(table, options)
    tally = query.tally()
    for column, label in options.reference.items():
        if label.casefold() in map(str.casefold, tally.rows.unusable.get(column, ())):
            raise InputError(
                f'nobody in the reference group "{label}" has a value of "{options.score}"; '
                "choose another --reference, or leave out --score"
            )
    own = groupings_of(tally, options)
    if all(a.groups == b.groups for a, b in zip(own, groupings, strict=True)):
        own = [
            replace(a, reference=b.reference, merit=b.merit)
            for a, b in zip(own, groupings, strict=True)
        ]
    result = score_result(query, tally, own, options, share)
    notes = [note for note in tally.warnings if note not in decided.warnings]
    if tally.rows != decided.rows:
        lacking = ", ".join(f"{why} ({n:,})" for why, n in tally.rows.left_out.items()) or "none"
        notes.append(f"The figures on scores use {tally.rows.used:,} rows. Left out: {lacking}.")
    findings = with_left_out_rows(
        structs.replace(result, rows=tally.rows), options.min_size
    ).findings
    return structs.replace(result, warnings=(*notes, *result.warnings), findings=findings)


def _measure(tally: Tally, decision: Decision, options: AuditOptions) -> Iterator[Measured]:
    for grouping in groupings_of(tally, options, tally.weight * decision.favourable()):
        parts = grouping.by_stratum(tally, options.strata)
        yield Measured(
            decision,
            grouping,
            measures_of(tally, grouping, decision),
            [measures_of(tally, part, decision, stratum) for stratum, part in parts],
        )


def _criteria_asked(options: AuditOptions) -> list[str]:
    if options.criterion:
        return list(options.criterion)
    if not options.decision and options.threshold is None:
        return ["calibration"]
    if not options.outcome:
        return ["demographic_parity"]
    return [*DECISION_CRITERIA, *(["calibration"] if options.score else [])]


def _calibration_share(names: Sequence[str], decisions: int) -> float:
    """Calibration gets as much of the error budget as each judged metric."""
    metrics = {metric for name in names for metric in DECISION_CRITERIA.get(name, ())}
    return 1 / (1 + decisions * len(metrics)) if "calibration" in names else 0.0


def _criteria(each: Measured, names: Sequence[str], options: AuditOptions) -> Iterator[Criterion]:
    for name in names:
        measures = [m for metric in DECISION_CRITERIA.get(name, ()) for m in each.judged(metric)]
        if name == "demographic_parity":
            yield Criterion(name, measures, "ratio", options.min_ratio)
        elif measures:
            yield Criterion(name, measures, "difference", options.tolerance)


def _circular_groups(table: Dataset, options: AuditOptions) -> dict[str, str]:
    """Group columns that are the outcome or a decision, with which of the two."""
    roles = {column_of(table, spec): "decision" for spec in options.decision}
    if options.outcome:
        roles[column_of(table, options.outcome)] = "outcome"
    return {
        name: roles[table.column(name)] for name in options.group if table.column(name) in roles
    }


def _unless_circular(finding: Finding, circular: dict[str, str]) -> Finding:
    name = next((name for name in finding.attributes if name in circular), None)
    if name is None:
        return finding
    return Finding(
        criterion=finding.criterion,
        attributes=finding.attributes,
        verdict="undefined",
        summary=f'This cannot be judged: "{name}" is both a group and the {circular[name]}, so '
        "its groups differ by definition.",
        next_step="Give --group a column that describes people, such as their sex.",
        target=finding.target,
    )


def _without_empty_target(table: Table) -> Table:
    """Every table of an audit begins with `target`, which only several decisions fill."""
    if any(row[0] is not None for row in table.rows):
        return table
    return structs.replace(table, columns=table.columns[1:], rows=[row[1:] for row in table.rows])
