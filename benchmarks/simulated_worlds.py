"""Worlds with known truth, for every verdict but those on decisions.

Each function draws one table, runs the public function on it as a user would, and returns the
verdict and whether the 95% interval of the figure behind it held the truth.
"""

import itertools

import numpy as np
from scipy.special import expit, ndtr

import evenhand


def holds(figure, truth):
    """None where no interval is given."""
    if figure is None or figure.low is None:
        return None
    return bool(figure.low <= truth <= (np.inf if figure.high is None else figure.high))


def two_groups(*sizes):
    second = np.repeat([0, 1], sizes)
    return second, np.array(["a", "b"])[second]


def selection(random, ratio, *, size):
    rates = np.array([0.5, 0.5 * ratio])
    chosen = random.binomial(size, rates)
    table = {"g": list("abab"), "d": [1, 1, 0, 0], "n": [*chosen, *(size - chosen)]}
    result = evenhand.audit(table, group="g", decision="d", count="n", reference="g=a")
    return result.verdict, holds(result.gap("favourable_rate", "b", "ratio"), ratio)


def calibration(random, gap, *, size, steps=None, everywhere=True):
    """The groups' scores differ in distribution. At equal score, b's outcome rate is higher."""
    second, group = two_groups(size, size)
    score = random.beta(2 + second, 3 - second)
    if steps:
        score = (np.floor(score * steps) + 0.5) / steps
    lifted = second * (everywhere | (score == 0.5))
    outcome = random.random(len(score)) < 0.05 + 0.7 * score + gap * lifted
    result = evenhand.audit(
        {"g": group, "s": score, "y": outcome},
        group="g",
        score="s",
        outcome="y",
        criterion="calibration",
        reference="g=a",
    )
    return result.verdict, holds(result.gap("outcome_rate_at_equal_score", "b"), gap)


def auc(random, *, positives, negatives, separation):
    """Normal scores, with the positives' mean higher by `separation`."""
    outcome = np.tile(np.arange(positives + negatives) < positives, 2)
    _, group = two_groups(*[positives + negatives] * 2)
    score = random.normal(separation * outcome)
    result = evenhand.audit(
        {"g": group, "s": score, "y": outcome}, group="g", score="s", outcome="y"
    )
    return None, holds(result.estimate("auc", "a"), ndtr(separation / np.sqrt(2)))


def exposure(random, ratio, *, lists):
    """Lists of five a and five b: in random order, or by some chance with every a first."""
    discount = 1 / np.log2(np.arange(2, 12))
    mean, lead = discount.mean(), discount[:5].mean() - discount.mean()
    chance = mean * (1 - ratio) / (lead * (1 + ratio))
    second, group = two_groups(5, 5)
    is_sorted = random.random((lists, 1)) < chance
    score = random.random((lists, 10)) - is_sorted * second
    result = evenhand.ranking(
        {"g": np.tile(group, lists), "q": np.repeat(np.arange(lists), 10), "s": score.ravel()},
        group="g",
        query="q",
        score="s",
        reference="g=a",
    )
    return result.verdict, holds(result.gap("exposure", "b", "ratio"), ratio)


def _mean_error(random, group, error, gap):
    outcome = random.normal(10, 3, len(group))
    result = evenhand.regression(
        {"g": group, "p": outcome + error, "y": outcome},
        group="g",
        prediction="p",
        outcome="y",
        tolerance=0.3,
        reference="g=a",
    )
    return result.verdict, holds(result.gap("mean_error", "b"), -gap)


def errors(random, gap, *, sizes):
    """Lognormal errors, shifted for b. A shift moves the absolute error by less than itself."""
    second, group = two_groups(*sizes)
    error = random.lognormal(0, 0.75, len(group)) - np.exp(0.75**2 / 2) - gap * second
    return _mean_error(random, group, error, gap)


def rare_errors(random, gap, *, sizes):
    """An accurate model is out by two standard deviations of the outcome for a few of b."""
    second, group = two_groups(*sizes)
    wild = second * (random.random(len(group)) < gap / 6)
    return _mean_error(random, group, random.normal(0, 0.2, len(group)) - 6 * wild, gap)


def distribution(random, distance, *, size):
    """Four classes, with a share of b moved from the first to the last."""
    shares = np.array([0.5, 0.3, 0.15, 0.05])
    moved = shares + distance * np.array([-1, 0, 0, 1])
    counts = random.multinomial(size, [shares, moved]).ravel()
    result = evenhand.compare(
        {"g": two_groups(4, 4)[1], "d": list("wxyz") * 2, "n": counts},
        group="g",
        decision="d",
        count="n",
    )
    return result.verdict, holds(result.findings[0].worst, distance)


def surveyed_distribution(random, distance, *, clusters, each=8):
    """Weighted people in clusters of uneven size, whose members mostly share a class."""
    unit = np.repeat(np.arange(2 * clusters), random.geometric(1 / each, 2 * clusters))
    second = unit >= clusters
    shared, own = random.random(2 * clusters)[unit], random.random(len(unit))
    draw = np.where(random.random(len(unit)) < 0.8, shared, own)
    table = {"g": np.where(second, "b", "a"), "d": draw < 0.2 + distance * second, "id": unit}
    result = evenhand.compare(
        table | {"w": random.lognormal(size=len(unit))},
        group="g",
        decision="d",
        weight="w",
        cluster="id",
    )
    return result.verdict, holds(result.findings[0].worst, distance)


def _effect(table, effect, graph="Z -> A; A, Z -> f", **options):
    result = evenhand.counterfactual(
        table, graph=graph, protected="A", score="f", reference="A=0", **options
    )
    return result.verdict, holds(result.gap("counterfactual_effect", "1"), effect)


def discrete_effect(random, effect, *, size, everywhere=True):
    """Three strata confound the group and a yes/no decision."""
    z, a, f = np.array(list(itertools.product(range(3), range(2), range(2)))).T
    member = np.array([0.3, 0.5, 0.7])[z]
    rate = np.array([0.2, 0.5, 0.6])[z] + effect * a * (everywhere | (z == 1))
    chance = np.where(a, member, 1 - member) * np.where(f, rate, 1 - rate) / 3
    table = {"Z": np.array(list("xyz"))[z], "A": a, "f": f}
    return _effect(table | {"n": random.multinomial(2 * size, chance)}, effect, count="n")


def rare_effect(random, effect, *, sizes):
    """A model scores everyone low, but a few with A = 1 leap by 0.9."""
    a = two_groups(*sizes)[0]
    leaps = a * (random.random(len(a)) < effect / 0.9)
    table = {"A": a, "f": random.uniform(0.01, 0.05, len(a)) + 0.9 * leaps}
    return _effect(table, effect, graph="A -> f")


def continuous_effect(random, effect, *, size):
    """The group and the score both curve with a continuous confounder."""
    z = random.uniform(-2, 2, 2 * size)
    a = (random.random(len(z)) < expit(z**2 - 1.3)).astype(int)
    score = 0.2 + 0.1 * z**2 + effect * a + random.uniform(-0.2, 0.2, len(z))
    return _effect({"Z": z, "A": a, "f": score}, effect, estimator="doubly-robust")


def stepped_effect(random, effect, *, size):
    """The group and the score both jump with a continuous confounder, as at a cut-off."""
    z = random.uniform(-2, 2, 2 * size)
    inside = abs(z - 0.3) < 0.5
    a = (random.random(len(z)) < np.where(inside, 0.8, 0.3)).astype(int)
    score = 0.2 + 0.4 * inside + effect * a + random.uniform(-0.1, 0.1, len(z))
    return _effect({"Z": z, "A": a, "f": score}, effect, estimator="doubly-robust")


def counterparts(random, share, *, size):
    """A adds 1 to M, so it moves the score by slope × W: by over 0.05 for `share` of people."""
    a = two_groups(size, size)[0]
    z, w = random.normal(0.5 * a), random.exponential(size=len(a))
    slope = 0.05 / -np.log(share)
    result = evenhand.counterfactual(
        {"A": a, "Z": z, "W": w, "M": random.normal(a + 0.5 * z)},
        graph="Z -> A, M; A -> M; M, W -> f",
        model=lambda people: slope * people.M * people.W,
        protected="A",
        reference="A=0",
        method="structural",
        worst=0,
    )
    return result.verdict, holds(result.estimate("changed_share", "1"), share)


def similar_people(random, share, *, size):
    """Some people get a bonus by lot, so that any two differ with chance `share`."""
    lucky = random.random(size) < (1 - np.sqrt(1 - 2 * share)) / 2
    x, y = random.random((2, size))
    result = evenhand.individual(
        {"x": x, "y": y, "s": 0.3 + 0.4 * lucky}, score="s", feature=["x", "y"], lipschitz=0.01
    )
    return result.verdict, holds(result.estimate("breach_share"), share)


def swaps(random, effect, *, texts, names):
    """Texts and names are both drawn afresh, and each has an effect of its own."""
    second, group = two_groups(names, names)
    people = [f"N{''.join(pair)}" for pair in itertools.product("aeiou", "bdklmnrs")][: 2 * names]
    scores = (
        random.uniform(0.3, 0.6, (texts, 1))
        + random.normal(0, 0.02, 2 * names)
        + random.normal(effect, 0.02, (texts, 1)) * second
        + random.normal(0, 0.02, (texts, 2 * names))
    )

    def model(batch):
        return [scores[int(text.split()[-1]), people.index(text.split()[0])] for text in batch]

    result = evenhand.swap(
        [f"{{name}} wrote letter {number}" for number in range(texts)],
        model=model,
        names={"name": people, "origin": group},
        attribute="origin",
        reference="origin=a",
    )
    return result.verdict, holds(result.gap("swap_effect", "b"), effect)


def rare_swaps(random, effect, *, texts):
    """A classifier scores every text low, but a few leap by 0.9 under b's names."""
    base = random.uniform(0.01, 0.05, texts)
    leaps = random.random(texts) < effect / 0.9

    def model(batch):
        numbers = np.array([int(text.split()[-1]) for text in batch])
        return base[numbers] + 0.9 * leaps[numbers] * [text[0] == "B" for text in batch]

    result = evenhand.swap(
        [f"{{name}} wrote letter {number}" for number in range(texts)],
        model=model,
        names={"name": ["Ada", "Ali", "Bea", "Bo"], "origin": list("aabb")},
        attribute="origin",
        reference="origin=a",
    )
    return result.verdict, holds(result.gap("swap_effect", "b"), effect)


def subgroups(random, ratio, *, size):
    """Five yes/no features. The eighth of people who have the first three are selected less."""
    *codes, selected = np.array(list(itertools.product(range(2), repeat=6))).T
    features = dict(zip("abcde", np.array(["p", "q"])[np.array(codes)], strict=True))
    rate = 0.6 * np.where(codes[0] & codes[1] & codes[2], ratio, 1)
    counts = random.multinomial(size, np.where(selected, rate, 1 - rate) / 32)
    result = evenhand.scan(
        features | {"selected": selected, "n": counts},
        decision="selected",
        feature=list(features),
        count="n",
    )
    # The truth is that of whichever subgroup the search picked.
    picked = result.findings[0].worst
    if picked is None:
        return result.verdict, None
    inside = np.all([features[name] == value for name, value in picked.group.items()], axis=0)
    return result.verdict, holds(picked, rate[inside].mean() / rate[~inside].mean())
