"""Groups, decisions and outcomes in the user's own words."""

import re
from collections.abc import Sequence
from datetime import date

from evenhand.core.results import Finding, Group, Result
from evenhand.core.wording import capitalised, figure, group_name, listed, people, percent, spoken
from evenhand.judge.decisions.sides import TELLING_WORD
from evenhand.options import as_list

IF_CAUSES = ", if the stated account of causes is right"
_YES, _NO = ("", "1", "yes", "y", "true"), ("0", "no", "n", "false")
_NAMELESS = r".{0,2}|(y |model |final )?(decision|pred(iction|icted)?|outcome|label|result|flag)"
_DONE = r"[a-z]+[^e]ed|[a-z]*paid|chosen|laid off"
_TIMES = ("twice", "three times", "four times", "five times", "six times", "seven times")
# The field's names for these say nothing to a manager.
_MEASURES = {
    "favourable_rate": "chance of the better decision",
    "selection_rate": "chance of that decision",
    "rejection_rate": "chance of being refused",
    "top_k_rate": "chance of reaching the top of the list",
    "exposure": "visibility in the list",
    "exposure_per_relevance": "visibility for the same merit",
    "mean_error": "average overestimate",
    "mean_absolute_error": "average size of the errors",
    "error_variance": "scatter of the predictions' errors",
    "auc": "power of the score to tell outcomes apart",
}


def words(name: str) -> str:
    return re.sub(r"[_\s]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def name_of(group: Group) -> str:
    if group == {"subgroup": "everyone else"}:
        return "everyone else"
    names = [
        label if group_name({column: label}) == label else f"{words(column)} “{label}”"
        for column, label in group.items()
    ]
    return " and ".join(names) or "everyone"


def measure(metric: str) -> str:
    return _MEASURES.get(metric) or spoken(metric)


def day(text: str) -> str:
    when = date.fromisoformat(text)
    return f"{when.day} {when:%B %Y}"


def in_hundred(share: float) -> str:
    return figure(round(100 * share, 1 if abs(share) < 0.02 or 0.995 <= share < 1 else None))


def how_often(has_more: bool, shares: Sequence[float] | None) -> str:
    """`less often than`, or where a share is at least double, `four times as often as`."""
    if not has_more or not shares or not 0 < 2 * shares[1] <= shares[0] + 1e-12:
        return "more often than" if has_more else "less often than"
    ratio = round(shares[0] / shares[1], 1)
    is_round = ratio.is_integer() and ratio - 2 < len(_TIMES)
    return f"{_TIMES[int(ratio) - 2] if is_round else f'{ratio:g} times'} as often as"


def without_flags(text: str) -> str:
    """The sentences and clauses that a reader with no terminal can use."""
    parts = re.split(r"(?<=\.) (?=[A-Z])|; ", text)
    kept = [part.rstrip(".") for part in parts if part and not re.search("--|`|evenhand ", part)]
    return " ".join(f"{capitalised(part)}." for part in kept)


def deed(result: Result, target: str | None = None, happened: bool = True) -> str:
    """What befell those with a positive decision, `were hired`, or else the others."""
    setup, no = result.setup, "" if happened else "not "
    if setup.get("stages") and target:
        return f"{'got' if happened else 'did not get'} from {target}"
    if setup.get("each_class") and target:
        return f"were {no}given “{target}”"
    if setup.get("call") and not target:
        return f"were {no}{setup['call']}"
    spec = target or setup.get("selected") or next(iter(as_list(setup.get("decision") or ())), "")
    if not spec and isinstance(threshold := setup.get("threshold"), int | float):
        return f"were {no}given a score of at least {figure(threshold)}"
    usual = "flagged" if setup.get("positive_is") == "burden" else "selected"
    return _as_written(str(spec), happened, usual)


def _as_written(spec: str, happened: bool, usual: str) -> str:
    """Where the words are not plain they are quoted, since a guess could turn the facts round."""
    simple = re.fullmatch(r"([^=<>!()]*?) *(?:(!=|==?) *([^=<>!()]+))?", spec)
    if not simple or re.search(r" (is|in|and|or|between) |^not ", spec):
        return f"{'met' if happened else 'did not meet'} the condition “{spec}”"
    column, values = words(simple[1]), [v.strip(" '\"") for v in (simple[3] or "").split(",")]
    happened ^= simple[2] == "!="
    if len(values) == 1 and values[0].lower() in _YES + _NO:
        happened ^= values[0].lower() in _NO
        named = re.fullmatch(rf"(?:is |was )?({_DONE})", column)
        if re.fullmatch(_NAMELESS, column) and simple[2] != "!=" and values[0].lower() in _YES:
            return f"were {'not ' * (not happened)}{usual}"
        if not named:
            return f"got a {'yes' if happened else 'no'} for “{column}”"
        values = [named[1]]
    no = "" if happened else "not "
    if all(re.fullmatch(_DONE, value.lower()) for value in values):
        return f"were {no}{' or '.join(values).lower()}"
    return f"were {no}given {' or '.join(f'“{value}”' for value in values)} for “{column}”"


def side_of(result: Result) -> str:
    """Whether those with a positive decision are counted as better off, or as worse."""
    return "worse" if result.setup.get("positive_is") == "burden" else "better"


def decided_by(result: Result) -> list[object]:
    """Equal for two results that are about the same decision."""
    setup = result.setup
    scored = [setup.get(name) for name in ("score", "model", "threshold", "selected", "stages")]
    return [*as_list(setup.get("decision") or ())] or [each or None for each in scored]


def seems_turned(result: Result) -> bool:
    """Whether what is counted as the better decision sounds like the worse one."""
    if "positive_is" not in result.setup or result.setup.get("stages"):
        return False
    is_benefit = result.setup["positive_is"] == "benefit"
    targets = {finding.target for finding in result.findings} or {None}
    return any(_sounds_bad(deed(result, target, is_benefit)) for target in targets)


def _sounds_bad(said: str) -> bool:
    """By its first telling word, turned by each denial before it."""
    said = re.sub(r"(given “.*”) for “.*”$", r"\1", words(said))
    found = TELLING_WORD.search(said)
    # A column that is compared with something says nothing by its name.
    if not found or re.match(r" *([=<>!]|in |is )", said[found.end() :]):
        return False
    denials = re.findall(r"\b(?:not|no|non)\b|!=|<>", said[: found.start()])
    return bool(found[1]) != bool(len(denials) % 2)


def those_with_outcome(result: Result, happened: bool) -> str:
    """As it follows `people`: `who have repaid`."""
    no, spec = "" if happened else "not ", str(result.setup.get("outcome") or "")
    if called := result.setup.get("call_outcome"):
        return f"who have {no}{called}"
    if not spec or re.fullmatch(_NAMELESS, words(spec)):
        return f"whose outcome was {'yes' if happened else 'no'}"
    # An outcome is not done to a person: nobody "was reoffended".
    said = _as_written(spec, happened, "a yes")
    return "who " + re.sub(r"^were (not )?(given )?", r"are \1recorded as ", said)


def limits_of(result: Result) -> str:
    """How the people of a result fall short of being everyone in the file."""
    setup = result.setup
    said = [f"only where {setup['where']}"] if setup.get("where") else []
    said += ["a random sample"] * bool(setup.get("sample"))
    said += ["with survey weights"] * bool(setup.get("weight"))
    return ", ".join(said)


def provisos_of(result: Result) -> str:
    """The settings that narrow what a clean result clears, to follow a sentence on it."""
    setup, said = result.setup, []
    if strata := setup.get("strata"):
        said.append(f"comparing only people who are alike in {listed(list(strata))}")
    if fixed := setup.get("set") or setup.get("reference"):
        names = listed([name_of({column: label}) for column, label in fixed.items()])
        said.append(f"comparing only with {names}")
    if allowed := setup.get("allow"):
        said.append(f"leaving aside what works through {listed(list(allowed))}")
    return "".join(f", {each}" for each in said)


def among(findings: Sequence[Finding]) -> str:
    covered = min(1 if each.coverage is None else each.coverage for each in findings)
    return f", among the {percent(covered)} who could be judged" * (covered < 1)


def basis_of(result: Result) -> str:
    """Who was counted."""
    rows, setup, said = result.rows, result.setup, []
    if rows.used and result.analysis not in ("ranking", "swap", "monitor", "certify"):
        said.append(f"Based on {people(rows.people or rows.used)}")
    said += filter(None, [limits_of(result)])
    title = f"“{setup['title']}”: " if setup.get("title") else ""
    counted = f"{title}{', '.join(said)}. " if said else title
    if left := rows.read - rows.used:
        counted += f"Of {rows.read:,} rows, {left:,} {'was' if left == 1 else 'were'} left out. "
    for column, unknown in rows.unknown.items():
        counted += f"The {column} of {people(unknown)} is unknown. " * bool(unknown)
    return capitalised(counted).strip()


def better_side(result: Result) -> str:
    """Which decision was taken for the better one."""
    setup = result.setup
    decided = setup.get("decision") or setup.get("selected") or setup.get("threshold") is not None
    if "positive_is" not in setup or not decided or result.analysis == "power":
        return ""
    several = setup.get("each_class") or len(as_list(setup.get("decision") or ())) > 1
    who = "got a yes" if several else deed(result)
    return f"Those who {who} are counted as {side_of(result)} off."


def other_side(result: Result) -> str:
    """Where the side of the decision that was not judged is beyond the limit."""
    for finding in result.findings:
        if facts := finding.details.get("other_side"):
            is_positive = facts["metric"] == "selection_rate"
            (first, second), rates = (facts["group"], facts["reference"]), facts["rates"]
            did = deed(result, finding.target, is_positive)
            return (
                f"But people in the group {name_of(first)} {did} "
                f"{how_often(rates[0] > rates[1], rates)} those in the group {name_of(second)} "
                f"({percent(rates[0])} against {percent(rates[1])}), which was not judged."
            )
    return ""
