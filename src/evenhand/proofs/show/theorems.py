"""A theorem of the kernel in words. Only the theorem is read, never the certificate."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from evenhand.core.wording import as_stated, people, percent, spoken
from evenhand.kernel import Theorem
from evenhand.proofs.notation.printer import ASCII, approximate, printable
from evenhand.proofs.show import counterfactual, decision, model_bounds

_MOST_LISTED = 40
# How an option of the evidence reads; any other is given by its name.
_READINGS = {
    "group": "groups from {}",
    "decision": "decisions from {}",
    "outcome": "outcomes from {}",
    "score": "scores from {}",
    "threshold": "a decision positive from a score of {}",
    "where": "only rows where {}",
    "missing": "{} read as missing",
    "not_missing": "{} read as a value",
    "count": "people counted by {}",
    "weight": "weights from {}",
    "sample": "a sample of {} rows",
    "model_input": "the model handed only {}",
}
_PARTS = {
    "row": "the person is row {}",
    "unobserved": "{} taken as unobserved",
    "target": "the score is for the class {}",
    "settings": "the counterpart was estimated with {}",
}
_FAVOURED = {"benefit": "positive", "burden": "negative"}


class Statement(NamedTuple):
    proved: list[str]
    given: list[str]
    """The premises, from which the kernel has checked that the rest follows."""
    claimed: list[str]
    """Where the certificate says that its premises came from."""
    notes: list[str]


def parts_of(theorem: Theorem) -> Statement:
    proved, given = _CLAIMS[theorem.claim](theorem)
    if "graph" in theorem.hypotheses:
        edges = [f"{cause} -> {effect}" for cause, effect in theorem.hypotheses["graph"]]
        given.append(f"the causal graph {_listed(edges)}")
    parts = proved, given, _sources(theorem.evidence), theorem.assumptions
    return Statement(*(list(map(printable, each)) for each in parts))


def statement(theorem: Theorem) -> str:
    """A line for each thing proved, and then one for each thing taken as given."""
    proved, given, claimed, notes = parts_of(theorem)
    lines = [f"Proves: {each}." for each in proved] + [f"Given: {e}." for e in (*given, *claimed)]
    return "\n".join([*lines, *(f"Note (not checked): {each}" for each in notes)])


def _listed(texts: Iterable[str], between: str = ", ") -> str:
    every = list(texts)
    more = f" and {len(every) - _MOST_LISTED:,} more" if every[_MOST_LISTED:] else ""
    return (between.join(every[:_MOST_LISTED]) or "nothing") + more


def _non_effects(theorem: Theorem) -> tuple[list[str], list[str]]:
    protected, read = (_listed(theorem.conclusion[part]) for part in ("protected", "effects_read"))
    proved = (
        f"if the graph is right, the model reads no effect of {protected}, and so is "
        "counterfactually fair for everyone"
    )
    if not theorem.holds:
        proved = (
            f"the model reads what changes with {protected} in the graph: {read}; that does not "
            "show it to be unfair"
        )
    return [proved], [f"the model reads only {_listed(theorem.hypotheses['inputs'])}"]


def _derivation(theorem: Theorem) -> tuple[list[str], list[str]]:
    premises = _listed(map(ASCII.sequent, theorem.hypotheses["sequents"]), "; ")
    return [ASCII.sequent(theorem.conclusion["sequent"])], [premises]


def _trust(theorem: Theorem) -> tuple[list[str], list[str]]:
    shown, runs = theorem.conclusion, theorem.hypotheses
    weak = "; fewer runs widen the band, so that does not show it right" if theorem.holds else ""
    return [
        f"the stated probability of {ASCII.sequent(shown['sequent'])} lies "
        f"{'inside' if theorem.holds else 'outside'} "
        f"the {as_stated(float(shown['level']))} band around the observed frequency{weak}"
    ], [f"{runs['hits']:,} of {runs['runs']:,} independent runs gave that value"]


def _groups(theorem: Theorem) -> tuple[list[str], list[str]]:
    cells, positive_is = theorem.hypotheses["cells"], theorem.conclusion["positive_is"]
    counts = (
        f"the {'weighted ' if theorem.hypotheses['weighted'] else ''}counts of "
        f"{people(sum(c.people for c in cells))}"
    )
    for at, name in enumerate(theorem.hypotheses["attributes"]):
        labels = sorted({cell.group[at] for cell in cells} - {None})
        unknown = sum(cell.people for cell in cells if cell.group[at] is None)
        counts += f"; {name} is one of {_listed(map(_shown, labels))}"
        if unknown:
            counts += f", and unknown for {people(unknown)}"
    favoured = (
        f"a positive decision is a {positive_is}, so a {_FAVOURED[positive_is]} one is favourable"
    )
    return list(map(_comparison, theorem.conclusion["comparisons"])), [counts, favoured]


def _comparison(asked: Mapping[str, Any]) -> str:
    limit, is_ratio = Fraction(asked["limit"]), asked["kind"] == "ratio"
    about = f"by {' x '.join(asked['attributes'])}"
    if asked["reference"]:
        about += " against " + _listed(f"{k} {_shown(v)}" for k, v in asked["reference"].items())
    if asked["min_size"] > 1:
        about += f", with groups of fewer than {people(asked['min_size'])} set aside"
    measure = (
        f"the {'lowest ratio' if is_ratio else 'largest difference'} of {spoken(asked['metric'])}s"
    )
    if asked["worst"] is None:
        return f"{about}, {measure} cannot be found"
    sides = ("below", "at least") if is_ratio else ("above", "at most")
    said = (
        f"{about}, {measure} is {approximate(Fraction(asked['worst']))}, "
        f"{sides[asked['holds'] is not False]} the limit of {approximate(limit)}"
    )
    if limit == (0 if is_ratio else 1):
        said += ", which any counts would meet"
    if asked["holds"] is False:
        said += _extremes(asked)
    return said + (
        "; but some group has no rate, so this is open" if asked["holds"] is None else ""
    )


def _extremes(asked: Mapping[str, Any]) -> str:
    """Who has the lowest rate and who the highest, so that a reader sees who fares worse."""
    rates = sorted(
        (Fraction(each["hits"]) / Fraction(each["of"]), each["group"])
        for each in asked["rates"]
        if Fraction(each["of"])
    )
    (low, lowest), (high, highest) = rates[0], rates[-1]
    return (
        f"; the rate is lowest for {_shown(list(lowest))} ({percent(float(low))}), and highest for "
        f"{_shown(list(highest))} ({percent(float(high))})"
    )


def _shown(value: object) -> str:
    """Evidence is whatever JSON the certificate's author chose."""
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except (ValueError, TypeError, RecursionError):
        return "(unreadable)"
    text = text[1:-1] if isinstance(value, list) else text
    return text if len(text) <= 2000 else f"{text[:2000]}... ({len(text):,} characters)"


def _sources(evidence: Mapping[str, Any]) -> Iterator[str]:
    for part in ("data", "model"):
        if isinstance(source := evidence.get(part), dict):
            known = [_shown(source[key]) for key in ("name", "fingerprint") if source.get(key)]
            yield f"the {part} {', fingerprint '.join(known)}"
    if isinstance(options := evidence.get("options"), dict) and options:
        each = (
            _READINGS[name].format(_shown(value))
            if name in _READINGS
            else f"{name} {_shown(value)}"
            for name, value in options.items()
        )
        yield f"it was read with {'; '.join(each)}"
    for key, text in _PARTS.items():
        if evidence.get(key):
            yield text.format(_shown(evidence[key]))


_CLAIMS: dict[str, Callable[[Theorem], tuple[list[str], list[str]]]] = {
    "counterfactual": counterfactual.said,
    "decision": decision.said,
    "non-effects": _non_effects,
    "derivation": _derivation,
    "weakening": _derivation,
    "trust": _trust,
    "groups": _groups,
    "model-change": model_bounds.said_of_change,
    "model-range": model_bounds.said_of_range,
}
