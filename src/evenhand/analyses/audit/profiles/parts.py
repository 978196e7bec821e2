"""Runs the plain audit as a profile needs it, and adds the profile's parts."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.profiles import data_quality, employment, lending, new_york, overview
from evenhand.analyses.audit.profiles.profile import Profile, load_profile
from evenhand.analyses.audit.profiles.proxies import audit_by_probability
from evenhand.core.errors import InputError, quoted
from evenhand.core.results import Table
from evenhand.core.tables import REQUIRED
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.judge.decisions.options import PROFILES

Audit = Callable[[Dataset, AuditOptions], Draft]
_PARTS: dict[str, Callable[[Dataset, AuditOptions, Profile, Draft], Draft]] = {
    "impact_ratios": new_york.impact_ratios,
    "employment_tests": employment.employment_tests,
    "lending_tests": lending.lending_tests,
    "largest_gaps": overview.largest_gaps,
    "representation": data_quality.representation,
    "missing_data": data_quality.missing_data,
}
_NO_ADVICE = "Verdicts are about your tolerance; they are not legal findings or legal advice."
_NO_JUSTIFICATION = (
    "None is written yet. Say what the decision is for, why each gap is needed for that purpose, "
    "and what else was tried; give it as --justification, or in a plan."
)


def with_profile(table: Dataset, options: AuditOptions, audit: Audit) -> Draft:
    profile = load_profile(_checked(options))
    if options.group_probability:
        return _extended(audit_by_probability(table, options), profile, [], options)
    if "impact_ratios" in profile.parts and new_york.uses_median(options):
        options, median = new_york.above_median(table, options)
        draft = new_york.with_scoring_rates(audit(table, options), median)
    else:
        draft = audit(table, options)
    parts = [_PARTS[name](table, options, profile, draft) for name in profile.parts]
    return _extended(draft, profile, parts, options)


def _checked(options: AuditOptions) -> str:
    """The profile's name, if the options suit it."""
    if options.group_probability and options.profile != "us-lending":
        why = (
            "the New York rule forbids inferred demographics; "
            if options.profile == "nyc-ll144"
            else ""
        )
        raise InputError(f"{why}--group-probability goes with --profile us-lending")
    if options.exclude_small and options.profile != "nyc-ll144":
        raise InputError("--exclude-small goes with --profile nyc-ll144; elsewhere use --min-size")
    if not options.profile:
        raise InputError(f"--justification goes with a --profile; choose from {quoted(PROFILES)}")
    if options.exclude_small and not (options.justification or "").strip():
        raise InputError("--exclude-small needs a reason to publish; add --justification TEXT")
    if options.weight and options.profile != "canada":
        raise InputError(
            f"--profile {options.profile} counts people, and cannot use --weight; "
            "if each row stands for several people, use --count"
        )
    return options.profile


def _extended(draft: Draft, profile: Profile, parts: list[Draft], options: AuditOptions) -> Draft:
    about = [
        ("profile", f"{profile.title}. {profile.summary}"),
        ("source", profile.source),
        ("date", f"{profile.dated}; last checked {profile.checked}"),
        ("threshold", profile.threshold),
        *(("not covered", text) for text in profile.not_covered),
    ]
    tables = [table for part in parts for table in part.tables]
    warnings = [warning for part in parts for warning in part.warnings]
    if options.justification or profile.needs_justification:
        text = options.justification or _NO_JUSTIFICATION
        tables.append(
            Table(name="justification", title="Justification", columns=("text",), rows=[(text,)])
        )
    if profile.needs_justification and not options.justification:
        warnings.append("This profile asks for a written justification; add --justification TEXT.")
    source = Table(name="profile", title="About this profile", columns=("item", "text"), rows=about)
    tables = [structs.replace(table, kind=REQUIRED) for table in (*tables, source)]
    return replace(draft, tables=[*tables[:-1], *draft.tables]) + Draft(
        setup={"profile_source": profile.source, "profile_checked": str(profile.checked)},
        reading=[f"Profile: {profile.title}. {profile.threshold} {_NO_ADVICE}"],
        warnings=warnings,
        tables=tables[-1:],
    )
