"""What a legal profile adds to any analysis, around the tables that the analysis makes for it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from msgspec import structs

from evenhand.core.errors import BadOptionsError, quoted
from evenhand.core.messages import coded
from evenhand.core.results import Table
from evenhand.core.tables import CUSTOMARY_TESTS, PROFILE, REQUIRED
from evenhand.core.wording import listed
from evenhand.judge.decisions.options import ProfileOptions
from evenhand.judge.drafts import Draft
from evenhand.profiles import PROFILES, Profile, load_profile

Profiled = TypeVar("Profiled", bound=ProfileOptions)

_NO_ADVICE = "Verdicts are about your tolerance; they are not legal findings or legal advice."
_NO_JUSTIFICATION = (
    "None is written yet. Say what the decision is for, why each gap is needed for that purpose, "
    "and what else was tried; give it as --justification, or in a plan."
)


class CustomaryTest(NamedTuple):
    """A figure or a rule of thumb that a profession expects on page one, beside our verdict."""

    test: str
    result: str
    """A few words."""
    detail: str
    flags: bool = False
    """Whether it points to a problem, so that page one must not look like a clean pass."""


def customary(*tests: CustomaryTest) -> Table:
    return CUSTOMARY_TESTS.table("Summary", CustomaryTest._fields, tests, detail=True)


def profile_of(options: ProfileOptions, analysis: str) -> Profile | None:
    """The profile that was asked for, if it has tables for this analysis."""
    if not options.profile:
        if options.justification and "justification" not in options.inherited:
            raise BadOptionsError(
                f"--justification goes with a --profile; choose from {quoted(PROFILES, 10)}"
            )
        return None
    profile = load_profile(options.profile)
    return profile if analysis in profile.parts else None


def without_tables(options: ProfileOptions) -> Draft:
    """For an analysis that the profile has no tables for, as when a plan shares it among steps."""
    if not options.profile:
        return Draft()
    why = (
        f"its tables are made by {listed([f'`{n}`' for n in load_profile(options.profile).parts])}"
    )
    return Draft(unused={"profile": why, "justification": why})


def with_defaults(options: Profiled, profile: Profile, analysis: str) -> Profiled:
    stated, defaults = options.stated(), profile.defaults.get(analysis, {})
    return replace(
        options, **{k: options.entry(k).parse(v) for k, v in defaults.items() if k not in stated}
    )


def with_parts(
    draft: Draft, profile: Profile, parts: Sequence[Draft], options: ProfileOptions
) -> Draft:
    """With the profile's tables before the analysis's own, and its source after them."""
    added, warnings = sum(parts, Draft()), []
    tables = list(added.tables)
    if options.justification or profile.needs_justification:
        text = options.justification or _NO_JUSTIFICATION
        tables.append(
            Table(name="justification", title="Justification", columns=("text",), rows=[(text,)])
        )
    if profile.needs_justification and not options.justification:
        warnings.append(
            coded(
                "profile_incomplete",
                "This profile asks for a written justification; add --justification TEXT.",
            )
        )
    required = [t if t.kind else structs.replace(t, kind=REQUIRED) for t in tables]
    about = [
        ("profile", f"{profile.title}. {profile.summary}"),
        ("source", profile.source),
        ("date", f"{profile.dated}; last checked {profile.checked}"),
        ("threshold", profile.threshold),
        *(("not covered", text) for text in profile.not_covered),
    ]
    setup = {"profile_source": profile.source, "profile_checked": str(profile.checked)}
    filing = {"profile_document": profile.document, "profile_is_published": profile.is_published}
    source = Draft(
        setup=setup | (filing if profile.document else {}),
        reading=[f"Profile: {profile.title}. {profile.threshold} {_NO_ADVICE}"],
        warnings=warnings,
        tables=[PROFILE.table("About this profile", ("item", "text"), about)],
    )
    return Draft(tables=required) + draft + replace(added, tables=()) + source
