"""The groups of each set of attributes, and who is compared with whom."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.core.errors import BadOptionsError, NotFoundError, TooLargeError, suggest
from evenhand.core.results import Caveat, Group
from evenhand.core.wording import (
    attributes_name,
    counted,
    group_name,
    listed,
    significant,
    whole_percent,
)
from evenhand.data.values.words import is_catch_all, is_undisclosed
from evenhand.judge.caveats import incomparable, note
from evenhand.options import ComparisonOptions
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign

if TYPE_CHECKING:
    from evenhand.data import Counted

REFERENCE_PEOPLE, REFERENCE_SHARE = 30, 0.02
MOST_ATTRIBUTE_SETS = 500
BEST_OFF = "best off"
_FEW_CLUSTERS, _FEW_WEIGHTED = 30, 300


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups that one column, or one intersection of columns, divides people into."""

    attributes: tuple[str, ...]
    groups: Sequence[Group]
    index: Ints
    """Each cell's group; −1 where one of the attributes is unknown, and outside its stratum."""
    people: Floats
    everyone: float
    """All the people read, those of unknown group too."""
    reference: int
    """The group that tables are shown against."""
    anchors: Mask
    """Pairs with one of these groups are judged: all of them, unless a reference is given."""
    judged: Mask
    """False for groups that --min-size sets aside."""
    merit: Floats
    why_reference: str
    clustered: bool = False
    rivals: Mask | bool = False
    """The groups among which the reference was picked by its results; none if it was not."""
    units: Floats | None = None
    """With weights or clusters, the effective sample size of each group."""
    cells: Ints | None = None
    """The cells of its stratum, if it is of one."""

    @property
    def codes(self) -> Ints:
        """As `index` at `cells`, and at no cost."""
        return self.index

    @property
    def compared(self) -> Mask:
        """The judged groups that are present, if there is a pair to judge among them."""
        present: Mask = self.judged & (self.people > 0)
        return present & (present.sum() > 1 and bool((present & self.anchors).any()))

    @property
    def large(self) -> Mask:
        """The groups large enough to be a default reference."""
        return is_large(self.people, self.people.sum()) & _are_disclosed(self.groups)

    @property
    def catch_all(self) -> Mask:
        """The groups such as "Other", which tell a reader less than a named group does."""
        return np.array([any(map(is_catch_all, each.values())) for each in self.groups], bool)

    def total(self, per_cell: Any) -> Floats:
        """Sum a figure of each cell into a figure of each group."""
        cells = slice(None) if self.cells is None else self.cells
        return _totals(self.codes[cells], np.asarray(per_cell)[cells], len(self.groups))

    def within(self, tally: "Counted", cells: Mask) -> "Grouping":
        """The same groups, counting only some cells."""
        return self._of_cells(tally, np.flatnonzero(cells & (self.index >= 0)))

    def _of_cells(self, tally: "Counted", cells: Ints) -> "Grouping":
        people = _totals(self.codes[cells], tally.count[cells], len(self.groups))
        return _OfStratum(**self._shared, index=self.codes, cells=cells, people=people)

    @cached_property
    def _shared(self) -> dict[str, Any]:
        names = {each.name for each in fields(self)} - {"index", "cells", "people"}
        return {name: getattr(self, name) for name in names}

    def design(self, tally: "Counted") -> SurveyDesign:
        return tally.design.grouped(self.index, len(self.groups))

    def parts(
        self, tally: "Counted", strata: Sequence[str]
    ) -> list[tuple[Group | None, "Grouping"]]:
        """The grouping of everyone, and then that of each stratum."""
        if not strata:
            return [(None, self)]
        names, index = tally.combinations(strata)
        index = np.where(self.index >= 0, index, -1)
        order = np.argsort(index, kind="stable")
        cells = np.split(order, np.searchsorted(index[order], np.arange(len(names))))[1:]
        parts = (self._of_cells(tally, each) for each in cells)
        return [(None, self), *zip(names, parts, strict=True)]

    def by_stratum(
        self, tally: "Counted", strata: Sequence[str]
    ) -> Iterator[tuple[Group | None, "Grouping"]]:
        """The grouping of each stratum."""
        return iter(self.parts(tally, strata)[1:])

    def judged_pairs(self) -> tuple[Ints, Ints]:
        """Each pair that holds an anchor, once, with an anchor second."""
        return self.pairs_among(np.flatnonzero(self.judged), np.zeros(len(self.groups)))

    def pairs_among(self, members: Ints, order: Floats) -> tuple[Ints, Ints]:
        """Each pair with an anchor, once: the anchor second, or else the later in `order`."""
        ranked = members[np.lexsort((order[members], self.anchors[members]))]
        anchor_places = np.flatnonzero(self.anchors[ranked])
        first, second = np.nonzero(np.arange(len(ranked))[:, None] < anchor_places)
        return ranked[first], ranked[anchor_places[second]]

    def caveats(self) -> list[Caveat]:
        """Why there is nothing to compare, if so; and who is set aside."""
        name, found = attributes_name(self.attributes), []
        if len(self.groups) < 2:
            only = f"only one group, {group_name(self.groups[0])}" if self.groups else "nobody"
            found.append(incomparable(f"{name} has {only}, so there is nothing to compare"))
        elif self.judged.sum() < 2 or not (self.judged & self.anchors).any():
            left = "fewer than two groups" if self.judged.sum() < 2 else "no reference"
            found.append(incomparable(f"--min-size leaves {left} for {name}"))
        if aside := [group_name(group) for group in self.set_aside]:
            found.append(note("set_aside", f"set aside by --min-size: {listed(aside, 3)}"))
        return found + list(self._unseen())

    def _unseen(self) -> Iterator[Caveat]:
        """No interval can allow for a heavy row, or a large cluster, that nobody sampled."""
        if self.units is None or not self.compared.any():
            return
        at = int(np.where(self.compared, self.units, np.inf).argmin())
        if 0 < self.units[at] < (_FEW_CLUSTERS if self.clustered else _FEW_WEIGHTED):
            what, unseen = ("cluster", "larger") if self.clustered else ("row", "heavier")
            yield note(
                "few_units",
                f"{group_name(self.groups[at])} rests on the equal of "
                f"{counted(max(round(self.units[at]), 1), what)}, so this speaks only of {what}s "
                f"like those seen, and not of rarer and {unseen} ones",
            )

    @property
    def set_aside(self) -> list[Group]:
        return [self.groups[place] for place in np.flatnonzero(~self.judged).tolist()]


class _OfStratum(Grouping):
    """Thousands of strata share one array of codes, and each makes its `index` only when asked."""

    @property
    def codes(self) -> Ints:
        shared: Ints = vars(self)["shared"]
        return shared

    @property
    def index(self) -> Ints:
        index = np.full(len(self.codes), -1)
        index[self.cells] = self.codes[self.cells]
        return index

    @index.setter
    def index(self, codes: Ints) -> None:
        vars(self)["shared"] = codes


def groupings_of(
    tally: "Counted",
    options: ComparisonOptions,
    merit: Any = None,
    columns: Sequence[str] | None = None,
    *,
    everyone: bool = False,
) -> list[Grouping]:
    """A grouping for each group column and each intersection, up to --depth.

    `merit` is each cell's weighted sum of how well off its people are. With `everyone`, the
    first grouping holds them all as one group.
    """
    columns = tuple(getattr(options, "group", ()) if columns is None else columns)
    if not columns and not everyone:
        raise BadOptionsError("there are no groups to compare; name their column with --group")
    depths = range(0 if everyone else 1, min(options.depth, len(columns)) + 1)
    if (sets := sum(comb(len(columns), depth) for depth in depths if depth)) > MOST_ATTRIBUTE_SETS:
        raise TooLargeError(
            f"{len(columns)} group columns at --depth {options.depth} make {sets:,} sets of "
            f"attributes, and the limit is {MOST_ATTRIBUTE_SETS}; lower --depth"
        )
    wanted = _wanted_reference(tally, columns, options.reference)
    return [
        _grouping(tally, attributes, wanted, merit, options.min_size)
        for depth in depths
        for attributes in combinations(columns, depth)
    ]


def _are_disclosed(groups: Sequence[Group]) -> Mask:
    """Those who gave no answer are never the benchmark."""
    unnamed = set(filter(is_undisclosed, {value for group in groups for value in group.values()}))
    return np.array([unnamed.isdisjoint(group.values()) for group in groups], dtype=bool)


def _wanted_reference(tally: "Counted", columns: Sequence[str], given: Mapping[str, str]) -> Group:
    by_folded = {column.casefold(): column for column in columns}
    wanted = {}
    for name, value in given.items():
        column = name if name in columns else by_folded.get(name.casefold())
        if column is None:
            raise NotFoundError(
                f'--reference names "{name}", which is not a --group; {suggest(name, columns)}'
            )
        labels = tally.labels[column]
        wanted[column] = labels.values[labels.find(value)]
    return wanted


def _grouping(
    tally: "Counted", attributes: tuple[str, ...], wanted: Group, merit: Any, min_size: int
) -> Grouping:
    groups, index = tally.combinations(attributes)
    total = partial(_totals, index, groups=len(groups))
    people = total(tally.count)
    judged = people >= min_size
    named = {column: value for column, value in wanted.items() if column in attributes}
    anchors = np.array([named.items() <= group.items() for group in groups], dtype=bool)
    if named and groups and not anchors.any():
        raise NotFoundError(
            f"nobody is in the reference group {group_name(named)} of "
            f"{attributes_name(attributes)}; choose another --reference, or lower --depth"
        )
    ranking = people if merit is None else divide(total(merit), total(tally.weight))
    # Rounded, so that the order in which weights were summed cannot break a tie.
    ranking = np.array([significant(value, 12) for value in np.nan_to_num(ranking, nan=-np.inf)])
    is_named = _are_disclosed(groups)
    eligible = anchors & judged & is_named & is_large(people, tally.count.sum())
    if len(named) == len(attributes) and groups:
        reference, why = int(anchors.argmax()), "as given"
    elif merit is not None and eligible.any():
        reference = int(np.lexsort((-people, -ranking, ~eligible))[0])
        why = BEST_OFF
    else:
        reference = int(np.lexsort((-ranking, -people, ~is_named, ~anchors))[0]) if groups else 0
        why = "largest"
    is_survey = tally.design.is_clustered or not tally.design.is_simple
    return Grouping(
        attributes,
        groups,
        index,
        people,
        tally.everyone,
        reference,
        anchors,
        judged,
        ranking,
        why,
        tally.design.is_clustered,
        eligible & (why == BEST_OFF),
        tally.design.grouped(index, len(groups)).units() if is_survey else None,
    )


def _totals(index: Ints, per_cell: Any, groups: int) -> Floats:
    return np.bincount(index + 1, per_cell, minlength=groups + 1)[1:].astype(float)


def is_large(people: Any, everyone: float) -> Mask:
    """Whether each group is large enough to be a default reference."""
    return np.asarray(people >= max(REFERENCE_PEOPLE, REFERENCE_SHARE * everyone))


def reading_of(groupings: Sequence[Grouping]) -> list[str]:
    """Sentences that say who the references are, and which pairs were judged."""
    shown = [grouping for grouping in groupings if grouping.groups]
    references = [
        f"{group_name(each.groups[each.reference])} ({each.why_reference})" for each in shown[:7]
    ]
    more = f", and {len(shown) - 7} more" if len(shown) > 7 else ""
    sentences = [f"Reference for the tables: {'; '.join(references)}{more}."]
    if any(each.why_reference == BEST_OFF for each in shown):
        sentences[0] += (
            f" Best off means among groups with at least {REFERENCE_PEOPLE} people and "
            f"{whole_percent(REFERENCE_SHARE)} of all."
        )
    open_sets = [each for each in shown if each.anchors.all()]
    covered = "all pairs of groups"
    if len(open_sets) < len(shown):
        covered = "each group against the given reference"
        covered += "; other attributes, all pairs" if open_sets else ""
    aside = ", except groups under --min-size" if any(each.set_aside for each in shown) else ""
    return [*sentences, f"Verdicts cover {covered}{aside}."]
