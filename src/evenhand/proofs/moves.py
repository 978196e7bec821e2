"""The rules read backwards: which premises would give a wanted statement, and by what sum."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from evenhand.kernel.logic import opposite
from evenhand.kernel.sequents import ANY, MAX_ATOMS, Facts, Statement, Value
from evenhand.proofs.problem import mentioned

Vocabulary = dict[str, list[Value]]


class Move(NamedTuple):
    """One rule applied backwards: the premises that it needs, and how they give a probability."""

    rule: str
    premises: tuple[Statement, ...]
    # Gives None, or divides by zero, where the rule's side condition fails.
    compute: Callable[..., Fraction | None]


def vocabulary_of(statements: Iterable[Statement]) -> Vocabulary:
    """The values worth a detour: those written, their complements, and the sum of all atoms."""
    written: dict[str, dict[Value, None]] = {}
    for statement in statements:
        for variable, value in mentioned(statement).items():
            written.setdefault(variable, {})[value] = None
    for values in written.values():
        atoms = frozenset(atom for value in values for atom in value.atoms)
        values |= {Value(atoms): None} if len(atoms) <= MAX_ATOMS else {}
        values |= dict.fromkeys([value.complement() for value in values])
    return {variable: list(values) for variable, values in written.items()}


def direct_moves(wanted: Statement) -> Iterator[Move]:
    """Introductions that take `wanted` apart. Repeated, they end at statements about atoms."""
    facts, target, condition, negated = wanted
    variable, value = next(iter(target.items()))
    if condition:
        yield Move("conditional-intro", (without_condition(wanted),), lambda f: f)
    elif negated or (len(target) == 1 and value.negated):
        yield complement_of(wanted)
    elif len(target) > 1:
        yield from _product_intro(wanted, {variable: value})
    elif not value.is_atom:
        yield _sum_intro(wanted, variable, *_halves(value))
    elif compound := [name for name, fact in facts.items() if not fact.is_atom]:
        variable, value = compound[0], facts[compound[0]]
        if value.negated:
            yield from _left_complement_intro(wanted, variable)
        else:
            yield from _left_sum_intro(wanted, variable, *_halves(value))


def detours(wanted: Statement, vocabulary: Vocabulary) -> Iterator[Move]:
    """Every other way to reach `wanted` through the values in the vocabulary."""
    if wanted.condition:
        return
    yield complement_of(wanted)
    if wanted.negated:
        return
    for variable in wanted.target:
        yield from _right_detours(wanted, variable, vocabulary[variable])
    for variable in wanted.facts:
        yield from _left_detours(wanted, variable, vocabulary[variable])
    for variable, values in vocabulary.items():
        if variable not in wanted.facts and variable not in wanted.target:
            for value in values:
                yield from _through(wanted, variable, value)


def without_condition(statement: Statement) -> Statement:
    return statement._replace(facts=statement.facts | statement.condition, condition={})


def complement_of(wanted: Statement) -> Move:
    values = list(wanted.target.values())
    introduces = wanted.negated or (len(values) == 1 and values[0].negated)
    rule = "complement-intro" if introduces else "complement-elim"
    return Move(rule, (opposite(wanted),), lambda f: 1 - f)


def _right_detours(wanted: Statement, variable: str, values: list[Value]) -> Iterator[Move]:
    value = wanted.target[variable]
    is_product = len(wanted.target) > 1
    if is_product:
        yield from _product_intro(wanted, {variable: value})
        yield from _product_intro(wanted, _with(wanted.target, variable, ANY))
    if len(value.atoms) > 1 and not value.negated:
        yield _sum_intro(wanted, variable, *_halves(value))
    for other in [*values, ANY] if is_product else values:
        if rest := _minus(value, other):
            yield _sum_intro(wanted, variable, other, rest)
        elif rest := _minus(other, value):
            premises = _asking(wanted, variable, other), _asking(wanted, variable, rest)
            yield Move("sum-elim", premises, lambda whole, part: whole - part)


def _left_detours(wanted: Statement, variable: str, values: list[Value]) -> Iterator[Move]:
    value = wanted.facts[variable]
    share = _share(wanted, variable, value)
    both = share._replace(target=share.target | wanted.target)
    yield Move("product-elim-first", (both, share), lambda product, f: product / f)
    yield from _left_complement_intro(wanted, variable)
    if len(value.atoms) > 1 and not value.negated:
        yield from _left_sum_intro(wanted, variable, *_halves(value))
    for other in values:
        if rest := _minus(value, other):
            yield from _left_sum_intro(wanted, variable, other, rest)
        elif rest := _minus(other, value):
            cases = _case(wanted, variable, other), _case(wanted, variable, rest)
            premises = (*cases, _share(wanted, variable, rest), share)
            yield Move("left-sum-elim", premises, lambda k, f, h, i: (k * (h + i) - f * h) / i)
            yield _left_zero(wanted, variable, rest, other)


def _through(wanted: Statement, variable: str, value: Value) -> Iterator[Move]:
    """Moves that go by way of a variable which `wanted` does not mention."""
    rest = value.complement()
    then = Statement(wanted.facts | wanted.target, {variable: value}, {})
    both = _asking(wanted, variable, value)
    yield Move("product-elim-second", (both, then), lambda product, g: product / g)
    yield _left_zero(wanted, variable, rest, value)
    if not value.negated:
        yield _sum_intro(wanted, variable, value, rest)
        cases = _case(wanted, variable, value), _case(wanted, variable, rest)
        premises = (_share(wanted, variable, value), *cases)
        yield Move("left-complement-elim", premises, lambda f, h, k: f * h + (1 - f) * k)


def _sum_intro(wanted: Statement, variable: str, one: Value, other: Value) -> Move:
    parts = _asking(wanted, variable, one), _asking(wanted, variable, other)
    return Move("sum-intro", parts, lambda f, g: f + g)


def _product_intro(wanted: Statement, factor: Facts) -> Iterator[Move]:
    first = wanted._replace(target=factor)
    rest = {name: value for name, value in wanted.target.items() if name not in factor}
    then = Statement(wanted.facts | factor, rest, {})
    yield Move("product-intro", (first, then), lambda f, g: f * g)
    yield Move("product-zero", (first,), lambda f: None if f else f)


def _left_sum_intro(wanted: Statement, variable: str, one: Value, other: Value) -> Iterator[Move]:
    cases = _case(wanted, variable, one), _case(wanted, variable, other)
    shares = _share(wanted, variable, one), _share(wanted, variable, other)
    yield Move("left-sum-intro", cases + shares, lambda f, g, h, i: (f * h + g * i) / (h + i))
    yield _left_zero(wanted, variable, one, other)
    yield _left_zero(wanted, variable, other, one)


def _left_complement_intro(wanted: Statement, variable: str) -> Iterator[Move]:
    value = wanted.facts[variable].complement()
    cases = _case(wanted, variable, ANY), _case(wanted, variable, value)
    premises = (_share(wanted, variable, value), *cases)
    yield Move("left-complement-intro", premises, lambda f, g, h: (g - f * h) / (1 - f))
    yield _left_zero(wanted, variable, value, ANY)


def _left_zero(wanted: Statement, variable: str, empty: Value, source: Value) -> Move:
    premises = _share(wanted, variable, empty), _case(wanted, variable, source)
    return Move("left-zero", premises, lambda share, f: None if share else f)


def _with(facts: Facts, variable: str, value: Value) -> Facts:
    if value == ANY:
        return {name: fact for name, fact in facts.items() if name != variable}
    return facts | {variable: value}


def _asking(wanted: Statement, variable: str, value: Value) -> Statement:
    return Statement(wanted.facts, _with(wanted.target, variable, value), {})


def _case(wanted: Statement, variable: str, value: Value) -> Statement:
    return Statement(_with(wanted.facts, variable, value), wanted.target, {})


def _share(wanted: Statement, variable: str, value: Value) -> Statement:
    return Statement(_with(wanted.facts, variable, ANY), {variable: value}, {})


def _halves(value: Value) -> tuple[Value, Value]:
    atoms = sorted(value.atoms)
    middle = (len(atoms) + 1) // 2
    return Value(frozenset(atoms[:middle])), Value(frozenset(atoms[middle:]))


def _minus(whole: Value, part: Value) -> Value | None:
    """What is left of `whole`, if `part` is a proper part of it."""
    outside = whole.complement().plus(part)
    return outside.complement() if outside and 0 < len(outside.atoms) <= MAX_ATOMS else None
