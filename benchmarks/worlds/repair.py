"""`repair`.

A rule is measured on the whole population that its sample came from. At the edge, `within` counts
only the rules that then miss the tolerance; a fair run counts those that keep it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit
from scipy.stats import norm

from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.problem import Problem
from evenhand.analyses.repair.scored import Scored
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
        people = Scored(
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
        found = Problem(goal, people, None).solve()
        return None if found is None else self.selected(found[0])

    def selected(self, cut_offs):
        return np.array([cut.chances(self.scores) for cut in cut_offs])

    def accuracy(self, selected):
        right = self.chance[:, 1] * selected + self.chance[:, 0] * (1 - selected)
        return right.sum() / self.chance.sum()

    def misses(self, selected, criterion, tolerance=None, **_):
        if criterion == "predictive_parity":
            taken = (self.chance * selected[:, None]).sum(axis=2)
            return np.ptp(taken[:, 1] / taken.sum(axis=1)) > tolerance
        parts = [self.chance[:, outcomes].sum(axis=1) for outcomes in RATES[criterion]]
        rates = [(part * selected).sum(axis=1) / part.sum(axis=1) for part in parts]
        if tolerance is None:
            return rates[0].min() / rates[0].max() < 0.8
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


def _told(population, selected, truth, options):
    if selected is None:
        return "inconclusive", None
    is_counted = population.misses(selected, **options) == (truth == "edge")
    return ("within" if is_counted else "inconclusive"), None


def counted(random, truth, *, population, size, **options):
    return _told(population, population.repaired(random, size, **options), truth, options)


def surveyed(random, truth, *, draw, **options):
    return _told(TWO, TWO.solved(*draw(random), options), truth, options)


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


PARITY = {"criterion": "demographic_parity", "tolerance": 0.05}
ODDS = {"criterion": "equalized_odds", "tolerance": 0.05}
UNEQUAL = Population.binormal([0.5, 0.5], [0.4, 0.4], [1.6, 1.22])
_WORLDS = {
    "parity, 2,000": partial(counted, population=TWO, size=2000, **PARITY),
    "parity, 6 scores, each just too far apart": partial(
        counted, population=just_apart(6), size=20_000, **PARITY
    ),
    "equalized odds, curves just too far apart": partial(
        counted, population=UNEQUAL, size=40_000, **ODDS
    ),
    "the same, with a lottery": partial(
        counted, population=UNEQUAL, size=20_000, lottery=True, **ODDS
    ),
    "predictive parity, 40,000": partial(
        counted, population=TWO, size=40_000, criterion="predictive_parity", tolerance=0.05
    ),
    "parity, weights that follow the score": partial(surveyed, draw=oversampled, **PARITY),
    "parity, people repeated": partial(
        surveyed, draw=repeated, criterion="demographic_parity", tolerance=0.08
    ),
    "equal opportunity, outcomes missing not at random": partial(
        surveyed, draw=hidden, criterion="equal_opportunity", tolerance=0.08
    ),
}
WORLDS = [World(name, run, "edge", fair="fair", in_ci=5) for name, run in _WORLDS.items()]
