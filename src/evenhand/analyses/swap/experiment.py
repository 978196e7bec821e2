"""The experiment for one set of attributes: every text under names of every group."""

from __future__ import annotations

import dataclasses
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from evenhand.analyses.swap.name_sets import Name, is_gender
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.targets import digest
from evenhand.analyses.swap.terms import Terms
from evenhand.analyses.swap.text import FEMALE, MALE, Person, Template
from evenhand.core.errors import BadValueError
from evenhand.core.messages import coded
from evenhand.core.wording import attributes_name, group_name, listed

# The built-in names that one text gets from each block of a group.
_PER_BLOCK = 9


@dataclass(frozen=True)
class Draw:
    """One name; or a woman's and a man's, of which each text takes the one of its own gender."""

    people: tuple[Person, ...]
    block: str = ""
    """Its other traits. Names are a sample within each block, and the mix of blocks is fixed."""
    phrases: tuple[tuple[str, str], ...] = ()
    """For each attribute that is stated in words, the phrase."""

    def __str__(self) -> str:
        return " / ".join([*map(str, self.people), *(phrase for _, phrase in self.phrases)])


@dataclass(frozen=True)
class Arm:
    """One group's arm of the experiment, with the names that stand for the group."""

    group: dict[str, str]
    panels: tuple[tuple[Draw, ...], ...]
    """Equal shares of its names. Texts take them in turn, so that many names cost no more calls."""

    @property
    def draws(self) -> list[Draw]:
        return [draw for panel in self.panels for draw in panel]

    @property
    def width(self) -> int:
        return len(self.panels[0])


@dataclass(frozen=True)
class Experiment:
    """The arms for one set of attributes, and the versions of each text that they make."""

    attributes: tuple[str, ...]
    arms: tuple[Arm, ...]
    warnings: tuple[str, ...]
    terms: Mapping[str, Terms]
    """Of every attribute of the run that is stated in words, swapped here or not."""
    people: Sequence[Person]
    """Those who fill a template's {name} where no name is swapped."""

    @property
    def by_name(self) -> list[str]:
        return [each for each in self.attributes if each not in self.terms]

    @property
    def has_names(self) -> bool:
        return bool(self.by_name)

    @property
    def gender_only(self) -> bool:
        return self.has_names and all(map(is_gender, self.by_name))

    @property
    def names(self) -> list[str]:
        drawn = (person for arm in self.arms for draw in arm.draws for person in draw.people)
        return [*map(str, drawn if self.has_names else self.people)]

    def _fits(self, template: Template) -> bool:
        if self.has_names and not (template.has_gender if self.gender_only else template.has_name):
            return False
        return all(self.terms[a].fits(template.text) for a in self.attributes if a in self.terms)

    def versions(self, template: Template, turn: int) -> list[list[str]] | None:
        """The text under each name of each arm's panel; None where it has nothing to swap."""
        if not self._fits(template):
            return None
        start = digest(template.text)[0]
        texts = [
            [
                self._render(template, draw, start + at)
                for at, draw in enumerate(arm.panels[turn % len(arm.panels)])
            ]
            for arm in self.arms
        ]
        return texts if len({text for arm in texts for text in arm}) > 1 else None

    def misses(self, template: Template) -> bool:
        """Whether the swap may leave a sign of the text's own person in it."""
        if not self.has_names:
            return False
        signs = {"first"}
        for attribute in self.by_name:
            signs.add("pronouns" if is_gender(attribute) else "last")
        return template.doubt is not None or bool(template.left & signs)

    def _render(self, template: Template, draw: Draw, turn: int) -> str:
        own = int.from_bytes(digest(template.text)[:4])
        if draw.people:
            text = self._with_name(template, draw, turn)
        else:
            person = self.people[own % len(self.people)]
            text = template.render(person) if template.placeholders else template.text
        phrases = dict(draw.phrases)
        for attribute, terms in self.terms.items():
            is_swapped = attribute in phrases
            text = (
                terms.filled(text, phrases[attribute])
                if is_swapped
                else terms.held_fixed(text, own)
            )
        return text

    def _with_name(self, template: Template, draw: Draw, turn: int) -> str:
        fitting = [person for person in draw.people if person.gender == template.person.gender]
        # A text that shows no gender takes women's and men's names in turn, alike in every arm.
        person = fitting[0] if fitting else draw.people[turn % len(draw.people)]
        if self.gender_only and not template.placeholders:
            person = dataclasses.replace(person, last=None)
        return template.render(person)


def design_for(
    attributes: tuple[str, ...],
    names: Sequence[Name],
    terms: Mapping[str, Terms],
    options: SwapOptions,
) -> Experiment:
    arms, warnings = [Arm({}, ((Draw(()),),))], list[str]()
    if by_name := tuple(each for each in attributes if each not in terms):
        arms, warnings = _arms_of_names(by_name, names, options)
    for each in (terms[attribute] for attribute in attributes if attribute in terms):
        arms = [_with_phrases(arm, each, group) for arm in arms for group in each.phrases]
    arms = [Arm({a: arm.group[a] for a in attributes}, arm.panels) for arm in arms]
    return Experiment(attributes, tuple(arms), tuple(warnings), terms, [n.person for n in names])


def _with_phrases(arm: Arm, terms: Terms, group: str) -> Arm:
    """The phrases are dealt to the arm's draws in turn. One alone is asked twice, to show noise."""
    phrases = terms.phrases[group]
    width = arm.width if arm.draws[0].people else max(arm.width, len(phrases), 2)
    dealt = cycle(phrases)
    panels = (
        tuple(
            dataclasses.replace(draw, phrases=(*draw.phrases, (terms.attribute, next(dealt))))
            for draw in islice(cycle(panel), width)
        )
        for panel in arm.panels
    )
    return Arm({**arm.group, terms.attribute: group}, tuple(panels))


def _arms_of_names(
    attributes: tuple[str, ...], names: Sequence[Name], options: SwapOptions
) -> tuple[list[Arm], list[str]]:
    by_group: defaultdict[tuple[str, ...], list[Name]] = defaultdict(list)
    for name in names:
        by_group[tuple(name.traits[attribute] for attribute in attributes)].append(name)
    if len(by_group) < 2:
        raise BadValueError(
            f"--names has {len(by_group)} group by {attributes_name(attributes)}; list at least two"
        )
    keep_gender = all({n.person.gender for n in own} == {FEMALE, MALE} for own in by_group.values())
    arms, warnings, mixes = [], list[str](), set()
    for values, own in sorted(by_group.items()):
        group = dict(zip(attributes, values, strict=True))
        if keep_gender:
            draws, spare = _paired(own)
            if spare:
                warnings.append(
                    coded(
                        "names_unused",
                        f"{group_name(group)} has unequal numbers of women's and men's names, so "
                        f"{listed(spare)} went unused.",
                    )
                )
        else:
            draws = [Draw((name.person,), _block(name, attributes)) for name in own]
        mixes.add(_mix(draws, attributes))
        arms.append(Arm(group, _panels(draws, options)))
    if not keep_gender and len(mixes) > 1:
        warnings.append(
            coded(
                "names_unbalanced",
                f"The groups of names by {attributes_name(attributes)} differ in their mix of "
                "gender or of another attribute, so the effect of one cannot be told from that of "
                "the other.",
            )
        )
    return arms, warnings


def _paired(names: Sequence[Name]) -> tuple[list[Draw], list[str]]:
    women, men = ([n.person for n in names if n.person.gender == g] for g in (FEMALE, MALE))
    draws = [Draw(pair) for pair in zip(women, men, strict=False)]
    return draws, [str(person) for person in women[len(draws) :] + men[len(draws) :]]


def _block(name: Name, attributes: Sequence[str]) -> str:
    return " ".join(value for key, value in name.traits.items() if key not in attributes)


def _mix(draws: Sequence[Draw], attributes: Sequence[str]) -> frozenset[tuple[object, float]]:
    swapped = any(map(is_gender, attributes))
    counts = Counter((d.block, None if swapped else d.people[0].gender) for d in draws)
    return frozenset((kind, count / len(draws)) for kind, count in counts.items())


def _panels(draws: list[Draw], options: SwapOptions) -> tuple[tuple[Draw, ...], ...]:
    """A seeded deal that takes from each block in turn. What fills no panel goes unused."""
    usual = _PER_BLOCK * len({d.block for d in draws}) if options.names is None else len(draws)
    width = options.names_per_group or usual
    if width >= len(draws):
        return (tuple(draws),)
    taken: Counter[str] = Counter()
    ranked = []
    for draw in random.Random(options.seed).sample(draws, len(draws)):
        taken[draw.block] += 1
        ranked.append((taken[draw.block], draw.block, draw))
    dealt = [draw for *_, draw in sorted(ranked, key=lambda entry: entry[:2])]
    return tuple(tuple(dealt[at : at + width]) for at in range(0, len(dealt) - width + 1, width))
