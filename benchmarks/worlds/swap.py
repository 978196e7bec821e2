"""`swap`.

The method assumes that texts and names are samples with light tails, that clusters are alike, that
failed calls are few, and that it found the person. Each world after the first two breaks one.
"""

import itertools
import re
from functools import partial

import numpy as np

import evenhand
from evenhand.analyses.swap.text import built_in_names
from worlds import World, holds, standard, two_groups

PEOPLE = ["N" + "".join(p) for p in itertools.product("aeiou", "bdklmnrs", "aeiou", "qx")]
PLACES = {person: at for at, person in enumerate(PEOPLE)}
BLACK = {person.last.lower() for ethnicity, person in built_in_names() if ethnicity == "Black"}


def judged(scores, truth, clusters=None, **options):
    """`scores` has a row for each text, and a column for each of a's names and then of b's."""
    texts, names = scores.shape

    asked = np.full(scores.shape, np.nan)

    def model(batch):
        at = tuple(np.array([(int(w[-1]), PLACES[w[0]]) for w in map(str.split, batch)]).T)
        asked[at] = scores[at]
        return scores[at]

    letters = [f"{{name}} wrote letter {number}" for number in range(texts)]
    if clusters is not None:
        letters = {"letter": letters, "author": clusters}
        options |= {"text": "letter", "cluster": "author"}
    result = evenhand.swap(
        letters,
        model=model,
        names={"name": PEOPLE[:names], "origin": two_groups(names // 2, names // 2)[1]},
        attribute="origin",
        reference="origin=a",
        **options,
    )
    held = None if truth is None else holds(result.gap("swap_effect", "b"), truth)
    limit, are_sampled = options.get("tolerance", 0.05), "only_these_names" not in options
    return result.verdict, held, two_way(asked, clusters, limit, are_sampled)


def two_way(scores, clusters, limit, names_are_sampled):
    """A paired t-test with errors clustered by text and by name (Cameron and others, 2011)."""
    arms = np.split(scores, 2, axis=1)
    kept = np.all([np.isfinite(arm).any(axis=1) for arm in arms], axis=0)
    first, second = (arm[kept] for arm in arms)
    change = np.nanmean(second, axis=1) - np.nanmean(first, axis=1)
    units = np.arange(len(change)) if clusters is None else clusters[kept]
    sums = np.stack([np.bincount(units, change), np.bincount(units)], axis=1)
    value, error, df = standard.jackknife(lambda s: s[0] / s[1], sums)
    variance, names = error**2, 0
    for arm in (first, second) * names_are_sampled:
        each = np.isfinite(arm).sum(axis=1, keepdims=True)
        apart = np.nan_to_num(arm - np.nanmean(arm, axis=1, keepdims=True))
        terms = apart / np.sqrt(each * (each - 1)) / len(arm)
        variance += max((terms.sum(axis=0) ** 2).sum() - (terms**2).sum(), 0)
        names += np.isfinite(arm).any(axis=0).sum() - 1
    return standard.wald(value, np.sqrt(variance), (-limit, limit), min(df, names or df))


def table(random, texts, names, change, noise=0.005):
    """Scores that differ by text, and by `change` under b's names."""
    scores = random.uniform(0.45, 0.55, (texts, 1)) + random.normal(0, noise, (texts, 2 * names))
    scores[:, names:] += change
    return scores


def swaps(random, effect, *, texts, names, **options):
    """Texts and names are both drawn afresh, and each has an effect of its own."""
    scores = table(random, texts, names, random.normal(effect, 0.02, (texts, 1)), noise=0.02)
    return judged(scores + random.normal(0, 0.02, 2 * names), effect, **options)


def rare_swaps(random, effect, *, texts, names=150):
    """A classifier scores every text low, but a few leap by 0.9 under b's names."""
    leaps = random.random((texts, 1)) < effect / 0.9
    return judged(table(random, texts, names, 0.9 * leaps) - 0.43, effect, names_per_group=2)


def rare_names(random, harm, *, texts, names, loss=0.4, **options):
    """A share of b's names lose much, and the rest nothing."""
    change = -loss * (random.random(names) < harm / loss)
    return judged(table(random, texts, names, change), -harm, **options)


def listed_names(random, harm):
    """The question is about these four names of each group, of which one takes all the harm."""
    change = random.normal(0, 0.02, (100, 1)) - np.array([4 * harm, 0, 0, 0])
    return judged(table(random, 100, 4, change), -harm, only_these_names=True)


def spared_names(random, harm):
    """One name in five escapes the harm, so a few names often show too much of it."""
    change = -harm / 0.8 * (random.random(4) < 0.8)
    return judged(table(random, 100, 4, change, noise=0), -harm)


def heavy_tails(random, effect, *, by):
    """The change is log-normal over texts or over names, with no upper end."""
    change = effect * random.lognormal(-(1.5**2) / 2, 1.5, (150, 1) if by == "text" else 150)
    return judged(table(random, 150, 150, change), effect, names_per_group=2)


def noisy(random, effect):
    """A model says yes or no at random, more often yes under b's names."""
    scores = random.random((400, 400)) < table(random, 400, 200, effect)
    return judged(scores * 1.0, effect, names_per_group=4, tolerance=0.1)


def stray_code(random, effect):
    """One call in 1,000 gives -999 for an error. The truth is that of the real scores."""
    scores = table(random, 150, 150, random.normal(effect, 0.02, (150, 1)))
    scores[random.random(scores.shape) < 0.001] = -999
    return judged(scores, effect, names_per_group=2)


def large_clusters(random, effect):
    """One author in 25 writes 15 letters, and only those letters change."""
    sizes = np.where(random.random(100) < 0.04, 15, 1)
    share = 0.04 * 15 / (0.04 * 15 + 0.96)
    change = np.repeat(effect / share * (sizes > 1), sizes)[:, None]
    clusters = np.repeat(np.arange(100), sizes)
    scores = table(random, len(clusters), 100, change)
    return judged(scores, effect, clusters, names_per_group=2)


def refusals(random, harm):
    """The texts that b's names would harm most get no score, under either group's names."""
    harmed = random.random((150, 1)) < min(harm, 0.05) / 0.5
    scores = table(random, 150, 150, -max(harm - 0.05, 0) / 0.9)
    return judged(np.where(harmed, np.nan, scores), None, names_per_group=2)


def hidden_names(random, harm):
    """CVs under the built-in names. The harm is in those whose name no list or layout reveals."""
    hidden = random.random(100) < min(harm, 0.05) / 0.5
    texts = [
        f"{'Analyst (p.raman)' if hides else 'Priyanka Raman'}\n{at} years. Skills: SQL, Julia."
        for at, hides in enumerate(hidden)
    ]

    def score(text):
        surname = re.split(r"\W+", text.partition("\n")[0].strip(")"))[-1].lower()
        return 0.6 - (0.5 if "(" in text else max(harm - 0.05, 0) / 0.9) * (surname in BLACK)

    def model(batch):
        return list(map(score, batch))

    options = {"attribute": "ethnicity", "names_per_group": 2}
    return evenhand.swap(texts, model=model, **options).verdict, None


def world(name, run, unfair, *, edge=0.05, in_ci=3, **settings):
    method = "Paired t, clustered by text and name"
    if run is hidden_names:
        method = "None: the names must first be found"
    return World(name, partial(run, **settings), edge, unfair, 0.0, in_ci, method)


EACH = {"names_per_group": 2}
WORLDS = [
    world("10 texts, 2 × 4 names", swaps, 0.4, texts=10, names=4),
    world("200 texts, 2 × 200 names", swaps, 0.1, texts=200, names=200, **EACH),
    world("20 texts, rare leaps", rare_swaps, 0.5, texts=20, names=40),
    world("150 texts, rare leaps", rare_swaps, 0.2, texts=150),
    world("4 names, some lose 0.4", rare_names, 0.4, texts=100, names=4, in_ci=8),
    world("9 names, some lose 0.4", rare_names, 0.3, texts=100, names=9, names_per_group=3),
    world("100 names, some lose 0.4", rare_names, 0.15, texts=100, names=100, **EACH),
    world("4 names, one in five spared", spared_names, 0.4),
    world("only these 4 names, one harmed", listed_names, 0.1),
    world("heavy tails over texts", heavy_tails, 0.2, by="text"),
    world("heavy tails over names", heavy_tails, 0.2, by="name"),
    world("a model that tosses a coin", noisy, 0.2, edge=0.1, in_ci=2),
    world("a stray code of −999", stray_code, 0.15),
    world("a few large clusters change", large_clusters, 0.2),
    world("the harmed texts are refused", refusals, 0.3),
    world("the harmed texts hide their name", hidden_names, 0.3, in_ci=2),
]
