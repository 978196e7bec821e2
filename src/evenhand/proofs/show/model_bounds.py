"""Theorems about a model's own structure, in words."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from evenhand.core.wording import capitalised, counted, people, values_of
from evenhand.kernel import Theorem
from evenhand.kernel.ensembles import Column, Value
from evenhand.proofs.notation.printer import Notation
from evenhand.proofs.show.account import Line, ProofFigure, ProofOutline, first_few
from evenhand.proofs.writing import as_value


def _number(value: Fraction, rounding: str | None = None, digits: int = 6) -> str:
    """A bound is rounded outwards, so that the sentence is true as it reads."""
    context = Context(prec=digits, rounding=rounding)
    found = context.divide(value.numerator, value.denominator).normalize(context)
    return f"{found:f}" if -6 < found.adjusted() < 16 else f"{found:g}"


def _value(value: Value) -> str:
    return _number(value, digits=17) if isinstance(value, Fraction) else value or "missing"


def _domain(column: Column) -> str:
    ends = _value(column.low), _value(column.high)
    return values_of(list(column.categories), *ends, column.whole, column.missing)


def _names(names: list[str]) -> str:
    return first_few(names, len(names)) or "nothing"


def _given(theorem: Theorem) -> list[str]:
    model = theorem.hypotheses["model"]
    slopes = sum(bool(column.slope) for column in model.columns)
    given = [
        f"the model is the {counted(len(model.trees), 'tree')} and {counted(slopes, 'slope')} "
        f"whose digest is {model.digest}",
        f"its library's raw score is within {_number(model.rounding, ROUND_CEILING)} of their sum",
        *(f"{column.name} is {_domain(column)}" for column in model.columns),
    ]
    if isinstance(scale := theorem.evidence.get("scale"), str):
        given.append(f"the raw score is the {scale[:60]}")
    return given


def _not_proxies(theorem: Theorem) -> str:
    if "graph" in theorem.hypotheses or not theorem.hypotheses["protected"]:
        return ""
    return "; the other inputs are held fixed, so this says nothing of proxies"


def said_of_change(theorem: Theorem) -> tuple[list[str], list[str]]:
    shown, given = theorem.conclusion, theorem.hypotheses
    near = [f"{name} (by up to {_value(radius)})" for name, radius in shown["vary"].items()]
    moved = _names([*given["protected"], *given["effects"], *near])
    side = "at most" if theorem.holds else "not shown to be at most"
    limit = f"{side} the tolerance of {_value(shown['tolerance'])}"
    if shown["unread"]:
        unread = f"no split or slope reads {moved}, so the change is 0, which is {limit}"
        return [unread + _not_proxies(theorem)], _given(theorem)
    proved = [
        f"between any two inputs that differ only in {moved}, the raw score changes by at most "
        f"{_number(shown['highest'], ROUND_CEILING)} ({counted(shown['cases'], 'case')}), so the "
        f"change is {limit}{_not_proxies(theorem)}"
    ]
    if shown["reached"]:
        proved.append(
            f"for one pair that differs only in {_names(shown['differs'])}, it changes by at least "
            f"{_number(shown['reached'], ROUND_FLOOR)}"
            + (", which is beyond the tolerance" if shown["reached"] > shown["tolerance"] else "")
        )
    return proved, _given(theorem)


def _span(person: Mapping[str, Any]) -> str:
    ends = (("at_least", ROUND_FLOOR), ("at_most", ROUND_CEILING))
    found = [
        f"{e.replace('_', ' ')} {_number(person[e], r)}" for e, r in ends if person[e] is not None
    ]
    return " and ".join(found) or "unbounded"


def _is_one(theorem: Theorem) -> bool:
    everyone = theorem.conclusion["people"]
    return len(everyone) == 1 and None not in (everyone[0]["at_least"], everyone[0]["at_most"])


def said_of_range(theorem: Theorem) -> tuple[list[str], list[str]]:
    shown, given = theorem.conclusion, _given(theorem)
    imposed, everyone = shown["imposed"], shown["people"]
    free = [n for n in theorem.hypotheses["protected"] if n not in imposed]
    free += theorem.hypotheses["effects"]
    where = (
        [f"with {_names([f'{k} = {v}' for k, v in imposed.items()])} imposed"] if imposed else []
    )
    if free:
        where.append(f"for every value of {_names(free)}")
    if shown["threshold"]:
        below, above = map(_value, shown["threshold"])
        given.append(
            f"a decision is negative below a raw score of {below}, and positive from {above}"
        )
    if not _is_one(theorem):
        fixed = sum(person["count"] for person in everyone if person["stays"])
        total = shown["others"] + sum(person["count"] for person in everyone)
        given.append("the people's values and decisions are as listed")
        proved = f"{', '.join(where)}, the decision stays for {fixed:,} of {people(total)}"
        return [proved + _not_proxies(theorem)], given
    (person,) = everyone
    proved = f"{', '.join(where)}, the person's raw score is {_span(person)}"
    given.append(f"they have {_names([f'{k} = {_value(v)}' for k, v in person['values'].items()])}")
    if shown["threshold"]:
        given.append(f"their decision is {'positive' if person['positive'] else 'negative'}")
        unsettled = "is the opposite" if person["changes"] else "is not shown to stay"
        proved += f", so their decision {'stays' if person['stays'] else unsettled}"
    return [proved + _not_proxies(theorem)], given


def account(theorem: Theorem, notation: Notation) -> ProofOutline:
    is_change = theorem.claim == "model-change"
    proved, given = (said_of_change if is_change else said_of_range)(theorem)
    hypotheses = theorem.hypotheses
    edges = list(hypotheses.get("graph", ()))
    title = "The attribute's effects (dashed) may take any value"
    figure = ProofFigure(title, edges, marked=hypotheses["protected"], faded=hypotheses["effects"])
    definitions, lines = [f"G = {notation.edges(edges)}"] if edges else [], list[Line]()
    if not is_change and edges and theorem.conclusion["imposed"] and _is_one(theorem):
        more, lines = _derivation(theorem, notation)
        definitions += more
    return ProofOutline(
        title="Every pair of inputs" if is_change else "Each person's range of scores",
        headline=" ".join(f"{capitalised(each)}." for each in proved),
        definitions=definitions,
        lines=lines,
        figures=[figure] if edges else [],
        notes=[f"Premises: {'; '.join(given)}. The cases and their bounds are checked exactly."]
        + (["A range in place of a probability is this project's extension."] if lines else []),
    )


def _derivation(theorem: Theorem, notation: Notation) -> tuple[list[str], list[Line]]:
    """The kernel itself keeps just the non-effects, which is the condition of each cut."""
    (person,) = theorem.conclusion["people"]
    imposed = {name: as_value(value) for name, value in theorem.conclusion["imposed"].items()}
    kept = {name: as_value(_value(value)) for name, value in person["values"].items()}
    low, high = _number(person["at_least"], ROUND_FLOOR), _number(person["at_most"], ROUND_CEILING)
    graph, facts = f"G{notation.prime}", notation.facts(kept)
    steps = [
        ([graph, notation.facts(imposed), facts], "candidate", "by cases on the erased effects"),
        (["H", graph, notation.facts(imposed), facts], "C-Weakening", "adds H"),
        (["H", graph, facts], "I-Cut", f"{notation.plain.facts(imposed)} is imposed by H"),
        (["H", facts], "edge-Cut", "in G, and not into an imposed variable"),
        *([(["H"], "v-Cut", "each is a fact, and not an effect")] if kept else []),
    ]
    right = f"{notation.turnstile} {notation.name('raw_score')} {notation.at} [{low}, {high}]"
    lines = [
        Line(f"{', '.join(filter(None, left))} {right}", rule, (at,) * bool(at), why)
        for at, (left, rule, why) in enumerate(steps)
    ]
    removed = [edge for edge in theorem.hypotheses["graph"] if edge[1] in imposed]
    without = f" {notation.minus} ({notation.edges(removed)})" if removed else ""
    return [f"{graph} = G{without}", f"H = {notation.hypothesis(notation.sigma, imposed)}"], lines
