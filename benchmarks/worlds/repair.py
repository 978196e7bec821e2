"""`repair`.

A rule is measured on the whole population that its sample came from. At the edge, `within` counts
only the rules that then miss the tolerance; a fair run counts those that keep it. The standard
methods test nothing, so they always give a rule.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.special import expit
from scipy.stats import norm

import evenhand
from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.problem import ThresholdProblem
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.data import Labels
from worlds import World

NAMES = tuple("abcdefgh")
RATES = {
    "demographic_parity": [[0, 1]],
    "equal_opportunity": [[1]],
    "predictive_equality": [[0]],
    "equalized_odds": [[0], [1]],
}


@dataclass(frozen=True)
class Population:
    scores: np.ndarray
    chance: np.ndarray
    """Of each group, outcome and score."""

    @classmethod
    def binormal(cls, shares, base_rates, apart, levels=600):
        """Positives score `apart` deviations higher; the score also knows each base rate."""
        grid = np.linspace(-7, 5, levels)
        chance = []
        for share, base, d in np.broadcast(shares, base_rates, apart):
            centres = np.log(base / (1 - base)) + np.array([[-d * d / 2], [d * d / 2]])
            density = norm.pdf(grid, centres, d)
            chance.append(
                share * np.array([[1 - base], [base]]) * density / density.sum(1)[:, None]
            )
        return cls(expit(grid), np.array(chance))

    def counts(self, random, size):
        chance = self.chance.ravel() / self.chance.sum()
        counts = random.multinomial(size, chance).reshape(self.chance.shape)
        return (*counts.nonzero(), counts[counts > 0])

    def rows(self, random, size):
        *cells, count = self.counts(random, size)
        group, outcome, level = np.repeat(cells, count, axis=1)
        return {"g": np.array(NAMES)[group], "y": outcome, "s": self.scores[level]}

    def repaired(self, random, size, **options):
        group, outcome, level, count = self.counts(random, size)
        return self.solved(group, outcome, level, count * 1.0, count * 1.0, None, options)

    def solved(self, group, outcome, level, count, weight, unit, options):
        """Each group's chance of selection at each score, or None. This is the search alone, with
        no engine before it and no audit after it, which could only withhold a rule."""
        people = ScoredPeople(
            labels={"g": Labels(NAMES[: len(self.chance)], group, "g")},
            flags={"outcome": outcome},
            count=count,
            weight=weight,
            square=weight**2 / count,
            **dict.fromkeys(("least", "most"), self.scores[level]),
            level=level,
            unit=unit,
        )
        goal = Goal(RepairOptions.parse({"group": "g", "outcome": "y", **options}))
        found = ThresholdProblem(goal, people, None).solve()
        return None if found is None else self.selected(found[0])

    def totals(self, group, outcome, level, weight):
        """By group, outcome and score, of those whose outcome is known."""
        found, known = np.zeros(self.chance.shape), outcome >= 0
        np.add.at(found, (group[known], outcome[known], level[known]), weight[known])
        return found

    def selected(self, cut_offs):
        return np.array([cut.chances(self.scores) for cut in cut_offs])

    def accuracy(self, selected):
        right = self.chance[:, 1] * selected + self.chance[:, 0] * (1 - selected)
        return right.sum() / self.chance.sum()

    def misses(self, selected, criterion="demographic_parity", tolerance=None, **options):
        if criterion == "predictive_parity":
            taken = (self.chance * selected[:, None]).sum(axis=2)
            return np.ptp(taken[:, 1] / taken.sum(axis=1)) > tolerance
        parts = [self.chance[:, outcomes].sum(axis=1) for outcomes in RATES[criterion]]
        rates = [(part * selected).sum(axis=1) / part.sum(axis=1) for part in parts]
        if tolerance is None:
            sides = [rates[0], 1 - rates[0]] if options.get("positive_is") == "burden" else rates
            return any(side.min() / side.max() < 0.8 for side in sides)
        return max(map(np.ptp, rates)) > tolerance


TWO = Population.binormal([0.6, 0.4], [0.42, 0.24], [1.6, 1.5])
SIX = Population.binormal(
    [0.4, 0.22, 0.15, 0.1, 0.08, 0.05], [0.42, 0.24, 0.35, 0.5, 0.2, 0.3], [1.6, 1.5] * 3
)


def just_apart(levels=12, gap=0.0505):
    """At every cut-off the groups differ by just over 5 points, and the steps are too long to make
    that up. So nearly every rule is wrong, and each has its own chance of looking right."""
    first = np.r_[0.1, np.full(levels - 2, 0.8 / (levels - 2)), 0.1]
    second = first + gap * (np.eye(levels)[0] - np.eye(levels)[-1])
    outcome = np.linspace(0.4, 0.6, levels)
    chance = np.array([first, second])[:, None] * np.array([1 - outcome, outcome]) / 2
    return Population(np.arange(levels, dtype=float), chance)


def equal_quantiles(totals, share, criterion="demographic_parity", lottery=False, **_):
    """In each group, the rate that selecting this share of everyone gives on the whole."""

    def top(people, wanted):
        above = people[::-1].cumsum()[::-1] - people
        return ((wanted * people.sum() - above) / np.maximum(people, 1e-9)).clip(0, 1)

    counted = totals[:, RATES[criterion][0]].sum(axis=1)
    rate = np.average(top(totals.sum(axis=(0, 1)), share), weights=counted.sum(axis=0))
    selected = np.array([top(people, rate) for people in counted])
    return selected if lottery else selected.round()


def equal_odds(totals):
    """The most accurate mixture of cut-offs with equal error rates in two groups of the sample
    (Hardt, Price and Srebro, 2016), which is what Fairlearn's ThresholdOptimizer seeks."""
    taken = totals[..., ::-1].cumsum(axis=2)[..., ::-1]
    rates, each = taken / taken[..., :1], np.kron(np.eye(2), np.ones(totals.shape[2]))
    errors = (taken[:, 0] - taken[:, 1]).ravel()
    mixture = linprog(errors, each, [1, 1], np.hstack([rates[0], -rates[1]]), [0, 0]).x
    return mixture.reshape(2, -1).cumsum(axis=1)


def standard_rule(population, totals, options):
    """None where there is no standard method."""
    criterion = options.get("criterion")
    if criterion in ("equalized_odds", "predictive_parity"):
        return equal_odds(totals) if options.get("lottery") else None
    share = totals[..., population.scores >= 0.5].sum() / totals.sum()
    share = options["places"] / totals.sum() if "places" in options else share
    return equal_quantiles(totals, share, **options)


def _verdict(misses, truth):
    """Of a rule that misses or keeps the tolerance, or of None for no rule."""
    return "within" if misses is not None and misses == (truth == "edge") else "inconclusive"


def _told(population, selected, totals, truth, options):
    standard = standard_rule(population, totals, options)
    ours, theirs = (
        _verdict(None if each is None else population.misses(each, **options), truth)
        for each in (selected, standard)
    )
    return ours, None, *([] if standard is None else [f"standard {theirs}"])


def counted(random, truth, *, population, size, **options):
    *cells, count = population.counts(random, size)
    selected = population.solved(*cells, count * 1.0, count * 1.0, None, options)
    return _told(population, selected, population.totals(*cells, count), truth, options)


def surveyed(random, truth, *, draw, **options):
    drawn = draw(random)
    return _told(TWO, TWO.solved(*drawn, options), TWO.totals(*drawn[:3], drawn[4]), truth, options)


def oversampled(random):
    """Low scorers are kept one time in four, and weigh four times as much."""
    *cells, count = TWO.counts(random, 9000)
    each = np.where(TWO.scores[cells[2]] < 0.45, 4.0, 1.0)
    count = random.binomial(count, 1 / each) * 1.0
    return *(column[count > 0] for column in (*cells, count, count * each)), None


def repeated(random):
    """Each person is in the table up to nine times."""
    *cells, count = TWO.counts(random, 2500)
    times = random.choice([1.0, 2.0, 9.0], 2500, p=[0.6, 0.3, 0.1])
    return *np.repeat(cells, count, axis=1), times, times, np.arange(2500)


def hidden(random):
    """In b, the outcomes of some positives with low scores are missing, which flatters its rate."""
    group, outcome, level, count = TWO.counts(random, 12_000)
    lost = random.binomial(count, 0.25 * (group == 1) * outcome * (TWO.scores[level] < 0.3))
    cells = np.hstack([(group, outcome, level), (group, np.full_like(group, -1), level)])
    count = np.r_[count - lost, lost] * 1.0
    return *cells[:, count > 0], count[count > 0], count[count > 0], None


def from_table(population, table, truth, **options):
    """From end to end, since these doubts are raised outside the search."""
    asked = {"group": "g", "score": "s", "outcome": "y", **options}
    result, selected = evenhand.repair(table, **asked), None
    if result.verdict == "within":
        scores = population.scores
        every = {"g": np.repeat(NAMES[:2], len(scores)), "s": np.tile(scores, 2)}
        selected = evenhand.apply(result, every).repaired.to_numpy().reshape(2, -1)
    known = table.dropna()
    level = np.searchsorted(population.scores, known.s).clip(max=len(population.scores) - 1)
    cells = (known.g == "b").to_numpy(int), known.y.to_numpy(), level
    totals = population.totals(*cells, np.ones(len(known)))
    return _told(population, selected, totals, truth, options)


def undisclosed(random, truth):
    """At the edge, the group is known for 90% of the approved and 30% of the refused."""
    table = pd.DataFrame(TWO.rows(random, 4000))
    known = np.where(table.s >= 0.5, 0.9, 0.3) if truth == "edge" else 0.8
    return from_table(TWO, table.assign(g=table.g.where(random.random(4000) < known)), truth)


def accurate(random, truth):
    """At the edge, the scores are like a forest's on its own rows, which 63% of its trees saw."""
    population = TWO if truth == "edge" else SHARP
    table = pd.DataFrame(population.rows(random, 3000))
    if truth == "edge":
        table["s"] = 0.63 * table.y + 0.37 * table.s
    return from_table(population, table, truth, criterion="equal_opportunity", tolerance=0.05)


PARITY = {"criterion": "demographic_parity", "tolerance": 0.05}
ODDS = {"criterion": "equalized_odds", "tolerance": 0.05}
UNEQUAL = Population.binormal([0.5, 0.5], [0.4, 0.4], [1.6, 1.22])
SHARP = Population(
    np.linspace(0, 1, 600),
    norm.pdf(np.linspace(-6, 6, 600), [[[-1.75], [1.75]], [[-2.0], [1.5]]]),
)
"""A score that is right for 96% of people."""
QUARTER = Population.binormal([0.75, 0.25], [0.42, 0.24], [1.6, 1.5], levels=6000)
SCHOOL = Population.binormal([0.875, 0.061, 0.041, 0.023], [0.6, 0.2, 0.5, 0.35], 1.2, levels=60)
"""Four groups in the sizes of the law school data, with a score of few values."""
EIGHT = Population.binormal(np.full(8, 1 / 8), np.linspace(0.25, 0.45, 8), 1.5, levels=6000)

QUANTILES, EQUAL_RATE = "the same quantile in each group", "the same true positive rate"
_WORLDS = {
    "parity, 2,000": (partial(counted, population=TWO, size=2000, **PARITY), QUANTILES),
    "parity, 6 scores, each just too far apart": (
        partial(counted, population=just_apart(6), size=20_000, **PARITY),
        QUANTILES,
    ),
    "equalized odds, curves just too far apart": (
        partial(counted, population=UNEQUAL, size=40_000, **ODDS),
        "none without a lottery",
    ),
    "the same, with a lottery": (
        partial(counted, population=UNEQUAL, size=20_000, lottery=True, **ODDS),
        "the best mixture of cut-offs with equal error rates",
    ),
    "predictive parity, 40,000": (
        partial(
            counted, population=TWO, size=40_000, criterion="predictive_parity", tolerance=0.05
        ),
        "none sets cut-offs for this criterion",
    ),
    "parity, weights that follow the score": (
        partial(surveyed, draw=oversampled, **PARITY),
        QUANTILES,
    ),
    "parity, people repeated": (
        partial(surveyed, draw=repeated, criterion="demographic_parity", tolerance=0.08),
        QUANTILES,
    ),
    "equal opportunity, outcomes missing not at random": (
        partial(surveyed, draw=hidden, criterion="equal_opportunity", tolerance=0.08),
        EQUAL_RATE,
    ),
}
_FOR_PLACES = {
    "400 places of 2,000, a quarter in one group": {
        "population": QUARTER,
        "size": 2000,
        "places": 400,
    },
    "5,750 places of 20,900, four groups, a lottery": {
        "population": SCHOOL,
        "size": 20_900,
        "places": 5750,
        "lottery": True,
    },
    "2,600 places of 13,000, eight groups": {"population": EIGHT, "size": 13_000, "places": 2600},
    "places, 6 scores, each just too far apart": {
        "population": just_apart(6),
        "size": 20_000,
        "places": 10_000,
        **PARITY,
    },
    "a burden for 400 of 4,000, both ratios": {
        "population": TWO,
        "size": 4000,
        "places": 400,
        "positive_is": "burden",
    },
}
_FROM_TABLES = {
    "group unknown: mostly among the refused, or for a fifth at random": (undisclosed, QUANTILES),
    "scores of training rows, or 96% right on new ones": (accurate, EQUAL_RATE),
}
_world = partial(World, edge="edge", fair="fair")
WORLDS = [
    *(_world(name, run, in_ci=5, standard=by) for name, (run, by) in _WORLDS.items()),
    *(
        _world(n, partial(counted, **asked), in_ci=3, standard=QUANTILES)
        for n, asked in _FOR_PLACES.items()
    ),
    *(_world(name, run, in_ci=2, standard=by) for name, (run, by) in _FROM_TABLES.items()),
]
