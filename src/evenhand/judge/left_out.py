"""The people who are in no figure, and what they mean for a verdict.

People who look like the rest are assumed to have fared like the rest. Those who are shown to differ
could have fared in any way, so a gap passes only if it would pass wherever they belonged (Manski,
1990).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evenhand.core.results import Caveat, Group, LeftOut, Unlike
from evenhand.core.wording import figure, group_name, people, percent
from evenhand.judge import caveats
from evenhand.judge.verdicts import Ruling, rule

UNLIKE, ALIKE = "uneven_loss", "assumed_alike"
_NOTABLE_SHARE = 0.01


@dataclass(frozen=True)
class Absent:
    """Those whom one finding lacks, weighted as the people who were counted are."""

    entries: Sequence[LeftOut]
    attributes: tuple[str, ...]
    sampled: float = 1.0
    """As in `Comparisons`."""

    def at_most(self, group: Group, *, of_known_group: bool = False) -> float:
        """How many of them could belong to this group."""
        entries = [each for each in self.entries if not (of_known_group and each.column)]
        return sum(
            each.weight * min(_could_be(each, column, label) for column, label in group.items())
            for each in entries
        )

    @property
    def lack_a_group(self) -> bool:
        return any(each.column for each in self.entries)

    def largest_share(self) -> float:
        """The most that they could make up of any one group; all of it, where that is not known."""
        sizes = [each.by_group.get(self.attributes[0]) for each in self.entries if self.attributes]
        if len(self.attributes) != 1 or not all(sizes):
            return 1.0
        return max(
            (lost := self.at_most({self.attributes[0]: label})) / (lost + counted)
            for label, (_, counted) in (sizes[0] or {}).items()
            if counted
        )


def _could_be(entry: LeftOut, column: str, label: str) -> float:
    known = entry.by_group.get(column, {})
    return entry.people - sum(lost for other, (lost, _) in known.items() if other != label)


def left_out_caveats(
    ruling: Ruling, entries: Sequence[LeftOut], attributes: tuple[str, ...], sampled: float = 1.0
) -> Iterator[Caveat]:
    entries = [each for each in entries if each.column is None or each.column in attributes]
    signs = [
        (each, sign)
        for each in entries
        for sign in each.unlike
        if not sign.groups or sign.about in attributes
    ]
    differing = [each for each in entries if any(each is entry for entry, _ in signs)]
    if differing and ruling.by_bounds != "undefined":
        absent = Absent(differing, attributes, sampled)
        moved = [each.bounds.allowing_for(absent, each.tolerance) for each in ruling.standings]
        verdict = rule(moved, ruling.tolerance).verdict
        if verdict != ruling.by_bounds or verdict == "inconclusive":
            yield _unlike(*max(signs, key=lambda pair: pair[0].people), ruling)
            return
    alike = [each for each in entries if each.share >= _NOTABLE_SHARE and each not in differing]
    if alike and ruling.verdict == "within":
        whom = ", and ".join(map(_who, alike))
        yield caveats.note(ALIKE, f"this assumes that {whom} fared like the rest")


def _who(entry: LeftOut) -> str:
    if entry.column:
        return f"the {people(entry.people)} whose {entry.column} is unknown"
    return f"the {people(entry.people)} left out ({entry.reason})"


def _how(sign: Unlike) -> str:
    first, second = map(percent if sign.is_share else figure, sign.values)
    if sign.groups:
        names = [group_name({sign.about: label}) for label in sign.groups]
        return f"they are {first} of {names[0]} and {second} of {names[1]}"
    return f"the {sign.about} is {first} among them, against {second}"


def _unlike(entry: LeftOut, sign: Unlike, ruling: Ruling) -> Caveat:
    text = f"{_who(entry)} are not like the rest: {_how(sign)}"
    if ruling.by_bounds == "violation":
        return caveats.note(UNLIKE, f"{text}, so the gap may be another among everyone")
    step = f"Find the {entry.column} of those people, or of a random sample of them."
    if not entry.column:
        step = "Find the values that those people lack, so that they can be counted."
    return caveats.no_pass(
        UNLIKE, f"{text}, and they are enough to hide a gap", entry.remedy or step
    )
