"""The summary that is published: head counts, rates and impact ratios, and nothing internal."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from evenhand.core.errors import BadOptionsError
from evenhand.core.numbers import column_style, share
from evenhand.core.results import Result
from evenhand.core.wording import capitalised, figure, group_name, listed, people
from evenhand.options import flag_of, refuse_first
from evenhand.presenting import DecisionPresenter, Presenter, phrases
from evenhand.render.grids import Entry, Grid, as_number
from evenhand.render.suppression import CategoryCount, cells_to_hide

FACTS = {
    "employer": "Employer",
    "tool": "Tool",
    "distribution_date": "Distribution date of the tool",
    "auditor": "Independent auditor",
    "audit_date": "Date of the most recent bias audit",
    "data_source": "Source and explanation of the data",
}
_ASKED_BY_NEW_YORK = ("distribution_date", "auditor", "audit_date", "data_source")
_HIDDEN = "withheld"
_SMALL = Fraction(2, 100)


@dataclass(frozen=True)
class PublicSummary:
    """The parts of the summary that is published."""

    title: str
    facts: list[tuple[str, str]]
    explanation: list[str]
    grids: list[Grid]


def public_summary(
    shown: Sequence[Presenter], given: Mapping[str, Any], below: int
) -> PublicSummary:
    audit = _the_audit(shown)
    result = audit.result
    is_new_york = result.setup.get("profile") == "nyc-ll144"
    if is_new_york and (lacking := [name for name in _ASKED_BY_NEW_YORK if not given.get(name)]):
        raise BadOptionsError(
            f"New York's public summary must state more; add {listed(list(map(flag_of, lacking)))}"
        )
    counts = [
        CategoryCount(each.group, int(each.n), int(each.count or 0))
        for each in result.estimates
        if each.metric == "favourable_rate" and each.n and not each.stratum
    ]
    sets = list(dict.fromkeys(tuple(each.group) for each in counts))
    if is_new_york and not any(len(names) > 1 for names in sets):
        raise BadOptionsError(
            "New York's summary has tables by sex, by race/ethnicity and by both; audit again with "
            "each as a --group, and a --depth of at least 2"
        )
    known = {names: sum(c.people for c in counts if tuple(c.group) == names) for names in sets}
    total = known[sets[0]] + int(result.rows.unknown.get(sets[0][0], 0))
    unknown = {names: total - known[names] for names in sets}
    marked = _SMALL * bool(result.setup.get("exclude_small"))
    hidden = {id(counts[at]) for at in cells_to_hide(counts, unknown, below, marked)}
    if alone := [group_name(c.group) for c in counts if c.people == 1 and id(c) not in hidden]:
        raise BadOptionsError(
            f"{listed(alone, 3)} {'is' if len(alone) == 1 else 'are each'} one person, whose "
            "decision the summary would publish; withhold small categories with --suppress-below 2 "
            "or more"
        )
    grids = [
        _grid(
            result, [each for each in counts if tuple(each.group) == names], unknown[names], hidden
        )
        for names in sets
    ]
    facts = [(label, str(given[name])) for name, label in FACTS.items() if given.get(name)]
    facts = [(a, phrases.day(b) if _is_day(b) else b) for a, b in facts]
    # With the unknown counts, a total would give one more sum to subtract from.
    facts += [] if hidden else [("People assessed", f"{total:,}")]
    title = "Summary of bias audit results" + (
        ": New York City Local Law 144" if is_new_york else ""
    )
    return PublicSummary(title, facts, _explanation(audit, below if hidden else 0), grids)


def _is_day(text: str) -> bool:
    try:
        return bool(phrases.day(text)) and len(text) == len("2026-01-01")
    except ValueError:
        return False


def _the_audit(shown: Sequence[Presenter]) -> DecisionPresenter:
    audits = [p for p in shown if isinstance(p, DecisionPresenter) and p.can_be_published]
    audits = [each for each in audits if each.setup.get("profile") == "nyc-ll144"] or audits
    rates = [e for a in audits[:1] for e in a.result.estimates if e.metric == "favourable_rate"]
    is_counted = rates and all(each.count is not None and not each.target for each in rates)
    if len(audits) != 1 or not is_counted or audits[0].setup.get("weight"):
        raise BadOptionsError(
            "a public summary is of one audit of one decision, by recorded groups and without "
            "weights; give the result of such an audit"
        )
    side = "worse" if audits[0].is_burden else "better"
    refuse_first(
        {
            "a public summary counts everyone, and this audit is of a sample; audit again without "
            "--sample": audits[0].setup.get("sample"),
            f"those who {audits[0].decision_phrase()} were counted as the {side} off, which would "
            "turn every ratio round; audit again with the other --positive-is, or if it is right, "
            "say what they were with --call": audits[0].seems_turned,
        }
    )
    return audits[0]


def _explanation(audit: DecisionPresenter, below: int) -> list[str]:
    result = audit.result
    if (median := as_number(result.setup.get("median"))) is not None:
        rate = (
            f"The scoring rate is the share who scored above the median of all, {figure(median)}."
        )
    else:
        did = audit.decision_phrase(happened=not audit.is_burden)
        rate = f"The selection rate is the share who {did}."
    said = [rate, "The impact ratio is a category's rate over the highest rate in its table."]
    if condition := result.setup.get("where"):
        said.append(f"Only people for whom this holds are counted: {condition}.")
    if lacking := result.rows.incomplete:
        said.append(f"Not counted, since a needed value is missing: {people(lacking)}.")
    return said + (
        [
            f"To protect privacy, categories of fewer than {people(below)} are {_HIDDEN}, and so "
            "are enough others that these cannot be worked out by subtraction."
        ]
        if below
        else []
    )


def _grid(result: Result, counts: Sequence[CategoryCount], unknown: int, hidden: set[int]) -> Grid:
    names = tuple(counts[0].group)
    table = next((t for t in result.tables if t.name == "_".join(["nyc", *names])), None)
    highest = max(each.selected / each.people for each in counts) or None
    ratios = {group_name(c.group): highest and c.selected / c.people / highest for c in counts}
    ratios |= {str(row[0]): as_number(row[-1]) for row in (table.rows if table else ())}
    shown = [ratios[group_name(each.group)] for each in counts if id(each) not in hidden]
    notes = [f"Not in this table, because their category is unknown: {people(unknown)}."]
    # Ratios to a hidden rate would give that rate away.
    top = min(max(filter(None, shown), default=1), 1)
    if is_bound := len(shown) < len(counts):
        notes.append(
            "A withheld category may have the highest rate. Each ratio is to the highest that is "
            "shown, so the true one may be lower."
        )
    if None in shown and result.setup.get("exclude_small"):
        notes.append(
            "Categories of under 2% of the data have no impact ratio, and do not count as the "
            "highest rate, for this reason: "
            f"{result.setup.get('justification')}"
        )
    style, rows = column_style([1.0, 0.5]), []
    for each in counts:
        ratio = ratios[group_name(each.group)]
        figures = [f"{each.people:,}", f"{each.selected:,}", share(each.selected / each.people)]
        if ratio is not None and is_bound:
            figures.append(f"at most {math.ceil(round(100 * ratio / top, 9)) / 100:.2f}")
        else:
            figures.append("not given" if ratio is None else style(ratio))
        texts = [*each.group.values(), *([_HIDDEN] * 4 if id(each) in hidden else figures)]
        rows.append(list(map(Entry, texts)))
    counted, rate = (
        ("above the median", "scoring") if "median" in result.setup else ("selected", "selection")
    )
    header = [*names, "applicants", counted, f"{rate} rate", "impact ratio"]
    return Grid(
        capitalised(f"by {listed(names)}"), header, rows, [False] * len(names) + [True] * 4, notes
    )
