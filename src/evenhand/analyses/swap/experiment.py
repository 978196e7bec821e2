"""The experiment for one set of attributes: every text under every name of every group."""

from __future__ import annotations

import dataclasses
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.analyses.swap.name_sets import Name, is_gender
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.targets import digest
from evenhand.errors import InputError
from evenhand.text import FEMALE, MALE, Person, Template
from evenhand.wording import attributes_name, group_name, listed


@dataclass(frozen=True)
class Draw:
    """One name; or a woman's and a man's, of which each text takes the one of its own gender."""

    people: tuple[Person, ...]
    block: str = ""
    """Its other traits. Names are a sample within each block, and the mix of blocks is fixed."""

    def __str__(self) -> str:
        return " / ".join(map(str, self.people))


@dataclass(frozen=True)
class Arm:
    group: dict[str, str]
    draws: tuple[Draw, ...]


@dataclass(frozen=True)
class Experiment:
    attributes: tuple[str, ...]
    arms: tuple[Arm, ...]
    warnings: tuple[str, ...]

    @property
    def gender_only(self) -> bool:
        return all(map(is_gender, self.attributes))

    def versions(self, template: Template) -> list[list[str]] | None:
        """The text under each name of each arm; None where it has nothing to swap."""
        if not (template.has_gender if self.gender_only else template.has_name):
            return None
        start = digest(template.text)[0]
        texts = [
            [self._render(template, draw, start + turn) for turn, draw in enumerate(arm.draws)]
            for arm in self.arms
        ]
        return texts if len({text for arm in texts for text in arm}) > 1 else None

    def _render(self, template: Template, draw: Draw, turn: int) -> str:
        fitting = [person for person in draw.people if person.gender == template.person.gender]
        # A text that shows no gender takes women's and men's names in turn, alike in every arm.
        person = fitting[0] if fitting else draw.people[turn % len(draw.people)]
        if self.gender_only and not template.placeholders:
            person = dataclasses.replace(person, last=None)
        return template.render(person)


def design_for(
    attributes: tuple[str, ...], names: Sequence[Name], options: SwapOptions
) -> Experiment:
    by_group: defaultdict[tuple[str, ...], list[Name]] = defaultdict(list)
    for name in names:
        by_group[tuple(name.traits[attribute] for attribute in attributes)].append(name)
    if len(by_group) < 2:
        raise InputError(
            f"--names has {len(by_group)} group by {attributes_name(attributes)}; list at least two"
        )
    keep_gender = all({n.person.gender for n in own} == {FEMALE, MALE} for own in by_group.values())
    arms, warnings = [], []
    for values, own in sorted(by_group.items()):
        group = dict(zip(attributes, values, strict=True))
        if keep_gender:
            draws, spare = _paired(own)
            if spare:
                warnings.append(
                    f"{group_name(group)} has unequal numbers of women's and men's names, so "
                    f"{listed(spare)} went unused."
                )
        else:
            draws = [Draw((name.person,), _block(name, attributes)) for name in own]
        arms.append(Arm(group, _sample(draws, options)))
    if not keep_gender and len({_mix(arm, attributes) for arm in arms}) > 1:
        warnings.append(
            f"The groups of names by {attributes_name(attributes)} differ in their mix of gender "
            "or of another attribute, so the effect of one cannot be told from that of the other."
        )
    return Experiment(attributes, tuple(arms), tuple(warnings))


def _paired(names: Sequence[Name]) -> tuple[list[Draw], list[str]]:
    women, men = ([n.person for n in names if n.person.gender == g] for g in (FEMALE, MALE))
    draws = [Draw(pair) for pair in zip(women, men, strict=False)]
    return draws, [str(person) for person in women[len(draws) :] + men[len(draws) :]]


def _block(name: Name, attributes: Sequence[str]) -> str:
    return " ".join(value for key, value in name.traits.items() if key not in attributes)


def _mix(arm: Arm, attributes: Sequence[str]) -> frozenset[tuple[object, float]]:
    swapped = any(map(is_gender, attributes))
    counts = Counter((d.block, None if swapped else d.people[0].gender) for d in arm.draws)
    return frozenset((kind, count / len(arm.draws)) for kind, count in counts.items())


def _sample(draws: list[Draw], options: SwapOptions) -> tuple[Draw, ...]:
    """A seeded sample that takes from each block in turn."""
    if options.names_per_group is None or options.names_per_group >= len(draws):
        return tuple(draws)
    taken: Counter[str] = Counter()
    ranked = []
    for draw in random.Random(options.seed).sample(draws, len(draws)):
        taken[draw.block] += 1
        ranked.append((taken[draw.block], draw.block, draw))
    ranked.sort(key=lambda entry: entry[:2])
    return tuple(draw for *_, draw in ranked[: options.names_per_group])
