"""The explanation of a gap in the data, with the tables that a profile or --id asks for."""

from dataclasses import replace

from evenhand.analyses.explain import controls, from_data, matches, pay, remedy
from evenhand.analyses.explain.options import ExplainOptions
from evenhand.analyses.explain.pairs import Pair, groupings_by
from evenhand.analyses.explain.subject import Response
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.judge.profiles import with_parts, without_tables
from evenhand.options import refuse_first
from evenhand.profiles import Profile

_IN_OUR_SIGNS = ("amounts", "quartile_bands", "strata_gaps", "cost_of_closing")
"""A pay report has these again with the opposite sign, and together they undo its withholding."""


def explain_with_tables(table: Dataset, options: ExplainOptions, profile: Profile | None) -> Draft:
    names = set(profile.parts["explain"] if profile else ())
    _check(options, names)
    subject, parts = Response.read(table, options), []
    if options.group_probability:
        from evenhand.analyses.explain.inferred import InferredGroups

        inferred = InferredGroups(subject)
        found, memberships = inferred.explain(), [inferred.membership]
        pairs = []
        # How far the regressions can be trusted stands before them.
        parts.append(Draft(tables=found.tables[:1]))
        found = replace(found, tables=found.tables[1:])
    else:
        groupings = groupings_by(subject.people, subject.y, options)
        found, pairs = (
            from_data.explain(subject, groupings),
            Pair.all(subject.people, groupings, options),
        )
        memberships = controls.memberships_of(pairs, options) if "controls" in names else []
    if profile and names & pay.PARTS:
        parts.append(pay.report(table, options, profile))
        found = replace(found, tables=[t for t in found.tables if t.name not in _IN_OUR_SIGNS])
    if profile and "controls" in names:
        parts.append(controls.regressions(subject, memberships, profile))
    can_list = pairs and options.feature and not (options.count or options.weight)
    if can_list and options.is_decision and (options.id or "matched_pairs" in names):
        parts.append(matches.matched_pairs(table, subject, pairs))
    else:
        found += Draft(unused={"matches": "no matched pairs are listed; they need --id"})
    is_asked = options.id or options.budget is not None or "refunds" in names
    if can_list and options.amount and is_asked:
        parts.append(remedy.remedy(table, subject, pairs, as_pay_gap=bool(names & pay.PARTS)))
    if profile:
        return with_parts(found, profile, parts, options)
    return sum(parts, found) + without_tables(options)


def check_data(table: Dataset, options: ExplainOptions, profile: Profile | None) -> None:
    """Read what the explanation would, for the sake of what that refuses."""
    _check(options, names := set(profile.parts["explain"] if profile else ()))
    subject = Response.read(table, options)
    _ = subject.variables, subject.limit
    if profile and names & pay.PARTS:
        pay.Payroll.read(table, options, profile, is_total=False)


def _check(options: ExplainOptions, parts: set[str]) -> None:
    is_pay, lists = parts & pay.PARTS, options.id or options.budget is not None
    flag = "--id" if options.id else "--budget"
    refuse_first(
        {
            f"--profile {options.profile} reports on pay; give its column as --amount": (
                is_pay and not options.amount
            ),
            f"--profile {options.profile} counts recorded men and women; give --group": (
                is_pay and options.group_probability
            ),
            f"--profile {options.profile} takes more pay as better; leave out --positive-is": (
                is_pay and options.sign < 0
            ),
            "--variable-pay goes with --profile uk-pay-gap or eu-pay-transparency": (
                options.variable_pay and not is_pay
            ),
            f"--profile {options.profile} counts people, and cannot use --weight; "
            "if each row stands for several people, use --count": parts and options.weight,
            "--budget limits raises or refunds, so it needs --amount": (
                options.budget is not None and not options.amount
            ),
            "--id lists raises, refunds or matched pairs, so it needs --amount or a decision": (
                options.id and not (options.amount or options.is_decision)
            ),
            f"{flag} is for lists of people who are alike, so it needs a --feature or --strata": (
                lists and not options.feature
            ),
            f"{flag} is for lists of people, so each row must be one person of a known group; "
            "leave out --count, --weight and --group-probability": (
                lists and (options.count or options.weight or options.group_probability)
            ),
            "--group-probability takes the place of --group; keep one": (
                options.group_probability and options.group
            ),
        }
    )
