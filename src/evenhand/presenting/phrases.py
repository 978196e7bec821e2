"""Groups, shares, dates and decisions as a manager would say them."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import date

from evenhand.core.numbers import precise_enough
from evenhand.core.results import Group
from evenhand.core.vocabulary import FALSE_WORDS, GRADES, PARTICIPLES, TRUE_WORDS, as_words
from evenhand.core.wording import figure, group_name, listed, whole_count

IF_CAUSES = ", if the stated account of causes is right"
EVERYONE_ELSE = {"subgroup": "everyone else"}
_TIMES = ("twice", "three times", "four times", "five times", "six times", "seven times")
# COL, COL=V,V or COL != V. Anything else is a condition, which is quoted as it was written.
_NAMED_VALUES = re.compile(
    r"(?P<column>[^=<>!()]*?) *(?:(?P<sign>!=|==?) *(?P<values>[^=<>!()]+))?"
)
_CONDITION_WORD = re.compile(r" (is|in|and|or|between) |^not ")


def name_of(group: Group) -> str:
    """A group's name. A label that says nothing alone, such as 1, keeps its column."""
    plain, with_column = _labels(group)
    return " with ".join(filter(None, [plain, with_column])) or "everyone"


def _labels(group: Group) -> tuple[str, str]:
    """Those that can stand alone, and those that need their column's name."""
    alone = [name for name, label in group.items() if group_name({name: label}) == label]
    others = (f"{as_words(name)} “{label}”" for name, label in group.items() if name not in alone)
    return " and ".join(group[name] for name in alone), " and ".join(others)


def the_group(group: Group) -> str:
    name = name_of(group)
    if group in (EVERYONE_ELSE, {}):
        return name
    if not _labels(group)[0]:
        is_called_group = list(map(as_words, group)) == ["group"]
        return f"the {name}" if is_called_group else f"the group with {name}"
    # Without quotes, "the group other than" would read as something else.
    return f"the group “{name}”" if name.lower() in ("other", "others") else f"the group {name}"


def day(text: str) -> str:
    when = date.fromisoformat(text)
    return f"{when.day} {when:%B %Y}"


def rounded(value: float) -> str:
    """A size without its sign, and without decimals from 10 up."""
    return whole_count(abs(value)) if 10 <= abs(value) < 100 else figure(abs(value))


def in_hundred(share: float) -> str:
    """A share as a number of people in 100, with a decimal where it is near 0 or 100."""
    if (room := 100 * min(abs(share), abs(1 - share))) < 0.1 and round(room, 9):
        return f"{100 * share:.{-math.floor(math.log10(room))}f}"
    return figure(round(100 * share, 1 if abs(share) < 0.02 or 0.995 <= share < 1 else None))


def both_in_hundred(first: float, second: float) -> tuple[str, str]:
    """Two shares, with decimals if a reader's subtraction would otherwise disagree with ours."""
    usual, gap = (in_hundred(first), in_hundred(second)), in_hundred(abs(first - second))
    if math.isclose(abs(float(usual[0]) - float(usual[1])), float(gap), abs_tol=1e-9):
        return usual
    decimals = max(len(gap.partition(".")[2]), 1)
    apart = abs(round(100 * first, decimals) - round(100 * second, decimals))
    if "." in gap and not math.isclose(apart, float(gap), abs_tol=1e-9):
        decimals += 1
    return f"{100 * first:.{decimals}f}", f"{100 * second:.{decimals}f}"


def both_rounded(first: float, second: float) -> tuple[str, str]:
    """Two amounts with their signs, and with enough digits to show how far apart they are."""
    are_close = abs(first - second) < 0.1 * max(abs(first), abs(second))
    style = precise_enough(first, second) if are_close else _signed
    return style(first), style(second)


def _signed(value: float) -> str:
    return f"−{rounded(value)}" if value < 0 else rounded(value)


def how_often(first: float, second: float) -> str:
    """`less often than`, or where the first share is at least double, `twice as often as`."""
    if not 0 < 2 * second <= first + 1e-12:
        return "more often than" if first > second else "less often than"
    ratio = round(first / second, 1)
    is_round = ratio.is_integer() and ratio - 2 < len(_TIMES)
    return f"{_TIMES[int(ratio) - 2] if is_round else f'{ratio:g} times'} as often as"


def flag_phrase(
    spec: str,
    happened: bool,
    labels: Sequence[str] = (),
    verbs: tuple[str, str] = ("were", "were not"),
) -> str:
    """The phrase for those who have a decision or an outcome, or lack it, such as `were hired`.

    No verb is guessed. One is used only where the column or its values are known participles, and
    otherwise the user's own names are quoted. `labels` are those that meet a condition.
    """

    def were(done: str) -> str:
        return f"{verbs[0] if happened else verbs[1]} {done}"

    named = None if _CONDITION_WORD.search(spec) else _NAMED_VALUES.fullmatch(spec)
    if labels and all(as_words(label) in GRADES for label in labels):
        return were(f"rated {listed(labels, 5, joiner='or')}")
    if not named:
        return f"{'met' if happened else 'did not meet'} the condition “{spec}”"
    column = as_words(named["column"])
    values = [value.strip(" '\"") for value in (named["values"] or "yes").split(",")]
    happened ^= named["sign"] == "!="
    if len(values) == 1 and values[0].lower() in TRUE_WORDS | FALSE_WORDS:
        happened ^= values[0].lower() in FALSE_WORDS
        done = column.removeprefix("is ").removeprefix("was ")
        if done in PARTICIPLES:
            return were(done)
        # A 1 that the user named need not mean yes: it may be a rank.
        if values != ["1"]:
            return f"got a {'yes' if happened else 'no'} for “{column}”"
    if all(as_words(value) in PARTICIPLES for value in values):
        return were(" or ".join(map(as_words, values)))
    if all(as_words(value) in GRADES for value in values):
        return were(f"rated {listed(values, 5, joiner='or')}")
    shown = listed([f"“{value}”" for value in values], 5, joiner="or")
    return f"{'got' if happened else 'did not get'} {shown} for “{column}”"


def as_fitted(families: Mapping[str, str] | None) -> str:
    """The clause that ties a causal claim to the mechanisms that its user stated."""
    return f", with the stated mechanisms for {listed(list(families))}" if families else ""
