"""Runs the plain audit as a profile needs it, and adds the profile's parts."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles import data_quality, employment, lending, new_york, overview
from evenhand.analyses.audit.profiles.proxies import audit_by_probability
from evenhand.core.errors import BadOptionsError
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.judge.profiles import profile_of, with_defaults, with_parts, without_tables
from evenhand.options import refuse_first
from evenhand.profiles import Profile

Audit = Callable[[Dataset, AuditOptions], Draft]
_PARTS: dict[str, Callable[[Dataset, AuditOptions, Profile, Draft], Draft]] = {
    "impact_ratios": new_york.impact_ratios,
    "employment_tests": employment.employment_tests,
    "lending_tests": lending.lending_tests,
    "largest_gaps": overview.largest_gaps,
    "representation": data_quality.representation,
    "missing_data": data_quality.missing_data,
}


def with_profile(table: Dataset, options: AuditOptions, audit: Audit) -> Draft:
    profile = profile_of(options, "audit")
    names = profile.parts["audit"] if profile else ()
    check_profile(options)
    if profile is None:
        return audit(table, options) + without_tables(options)
    if options.group_probability:
        return with_parts(Draft(), profile, [audit_by_probability(table, options)], options)
    if options.decision or options.threshold is not None:
        options = with_defaults(options, profile, "audit")
    if "impact_ratios" in names and new_york.uses_median(options):
        options, median = new_york.above_median(table, options)
        draft = new_york.with_scoring_rates(audit(table, options), median)
    else:
        draft = audit(table, options)
    parts = [_PARTS[name](table, options, profile, draft) for name in names]
    if "employment_tests" in names:
        draft = employment.with_one_shortfall(draft)
    if {"employment_tests", "lending_tests"} & set(names):
        # These have ratios of their own, against their own reference, and a reader wants one set.
        tables = (
            structs.replace(t, detail=t.detail or t.name == "four_fifths") for t in draft.tables
        )
        draft = replace(draft, tables=list(tables))
    applied = {name: getattr(options, name) for name in profile.defaults.get("audit", ())}
    return with_parts(draft + Draft(setup=applied), profile, parts, options)


def check_profile(options: AuditOptions) -> None:
    parts = profile.parts["audit"] if (profile := profile_of(options, "audit")) else ()
    if options.group_probability and "lending_tests" not in parts:
        is_barred = "impact_ratios" in parts
        why = "the New York rule forbids inferred demographics; " if is_barred else ""
        raise BadOptionsError(f"{why}--group-probability goes with --profile us-lending")
    refuse_first(
        {
            "--exclude-small goes with --profile nyc-ll144; elsewhere use --min-size": (
                options.exclude_small and "impact_ratios" not in parts
            ),
            "--exclude-small needs a reason to publish; add --justification TEXT": (
                options.exclude_small and not (options.justification or "").strip()
            ),
            "--roll-up sums pools, so it needs --profile us-employment and --strata COL": (
                options.roll_up and not ("employment_tests" in parts and options.strata)
            ),
            f"--profile {options.profile} counts people, and cannot use --weight; "
            "if each row stands for several people, use --count": (
                options.weight and set(parts) - {"largest_gaps"}
            ),
        }
    )
