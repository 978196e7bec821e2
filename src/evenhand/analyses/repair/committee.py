"""The search for an alternative, as a committee reads it: the chosen rule, and then the log."""

from dataclasses import replace

from msgspec import structs

from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.rules import IN_SETUP
from evenhand.judge import Draft
from evenhand.judge.profiles import CustomaryTest, customary, with_parts
from evenhand.profiles import Profile

_FILED = ("alternative", "search_log")


def with_tables(found: Draft, description: str, profile: Profile, options: RepairOptions) -> Draft:
    """`description` is that of the rule, if one is returned."""
    result, detail = "None found", "No refitted model can be shown to meet the limits."
    if rule := found.setup[IN_SETUP]:
        result, detail = "Found", f"{description} {rule['promise']}"
    test = CustomaryTest("Less discriminatory alternative", result, detail)
    filed = [structs.replace(t, detail=False) for n in _FILED for t in found.tables if t.name == n]
    rest = replace(found, tables=[each for each in found.tables if each.name not in _FILED])
    return with_parts(rest, profile, [Draft(tables=[customary(test), *filed])], options)
