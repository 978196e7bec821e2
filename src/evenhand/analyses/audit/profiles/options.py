"""The options that legal profiles add to `audit`."""

from dataclasses import dataclass

from evenhand.options import SWITCH, TEXT, Options, assignments, one_of, option

PROFILES = ("nyc-ll144", "us-employment", "us-lending", "canada", "eu-ai-act")


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(Options):
    profile: str | None = option(
        None, one_of(*PROFILES), "Add the tables that a law or a regulator asks for."
    )
    justification: str | None = option(
        None, TEXT, "With --profile: the written justification, printed beside its tables."
    )
    exclude_small: bool = option(
        False,
        SWITCH,
        "With nyc-ll144: leave categories under 2% out of the impact ratios. "
        "Needs --justification.",
    )
    group_probability: dict[str, str] = option(
        {},
        assignments("GROUP=COL"),
        "With us-lending: the column that holds each person's probability of being in a group, "
        "as BISG gives.",
    )
