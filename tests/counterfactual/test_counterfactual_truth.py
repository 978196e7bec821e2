"""Estimates against truths that are worked out another way."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import evenhand
from evenhand.causal import Identification
from evenhand.causal.effects import Effects
from evenhand.causal.sample import Sample, Scores, Variable
from evenhand.stats.arrays import critical_value

EFFECT = "counterfactual_effect"
NAMES = "VWXYZ"


class RandomModel:
    """Binary variables, each a random function of its causes and of a three-sided die."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.causes = {
            n: [c for c in NAMES[:at] if random.random() < 0.6] for at, n in enumerate(NAMES)
        }
        self.rules = {}
        for name, causes in self.causes.items():
            # Both values stay possible whatever the causes, so everybody has counterparts.
            faces = [
                random.permutation([0, 1, random.integers(2)]) for _ in range(2 ** len(causes))
            ]
            self.rules[name] = np.reshape(faces, (*[2] * len(causes), 3))
        self.scores = random.integers(0, 101, [2] * len(NAMES)) / 100
        self.dice = dict(
            zip(NAMES, np.array(list(itertools.product(range(3), repeat=5))).T, strict=True)
        )
        self.edges = [(c, n) for n, causes in self.causes.items() for c in causes]
        self.edges += [(name, "f") for name in NAMES]

    def world(self, **imposed):
        values = {}
        for name, causes in self.causes.items():
            natural = self.rules[name][(*(values[c] for c in causes), self.dice[name])]
            values[name] = np.full_like(natural, imposed[name]) if name in imposed else natural
        return pd.DataFrame(values).assign(f=self.scores[tuple(values.values())])

    def effects_of(self, names):
        found = set(names)
        for name, causes in self.causes.items():
            if found & set(causes):
                found.add(name)
        return found


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.integers(0, 10**6),
    st.dictionaries(st.sampled_from(NAMES), st.integers(0, 1), min_size=1, max_size=3),
)
def test_q_is_the_brute_force_average_counterfactual(seed, imposed):
    model = RandomModel(seed)
    factual, otherwise = model.world(), model.world(**imposed)
    result = evenhand.counterfactual(
        factual,
        graph=model.edges,
        protected=list(imposed),
        score="f",
        method="sequent",
        set=imposed,
    )
    # The average is over those who share the non-effects and the first imposed value.
    shared = [name for name in NAMES if name not in model.effects_of(imposed)]
    shared.append(min(imposed, key=NAMES.index))
    truth = otherwise.f.groupby([factual[name] for name in shared]).transform("mean")
    lines = result.to_frame("people")
    assert len(lines) == (factual[list(imposed)] != pd.Series(imposed)).any(axis=1).sum()
    np.testing.assert_allclose(lines.q, truth[lines.row - 1], atol=1e-9)
    assert evenhand.verify(result).valid


def overall(a, z, score, *, exact, cluster=None, weight=None):
    z = (
        Variable.discrete(z, [f"z{i}" for i in range(z.max() + 1)])
        if exact
        else Variable(numbers=z)
    )
    ones = np.ones(len(a))
    sample = Sample({"A": Variable.discrete(a, "01"), "Z": z}, ones)
    scores = Scores.of_rows(score, ones, ones if weight is None else weight, cluster)
    effects = Effects(sample, scores, Identification(("A",), ("Z",), ((),)), exact=exact)
    return effects.compare((1,), (0,))


def covers(contrast, truth):
    low, high = contrast.for_all(*contrast.interval(critical_value(0.025), (0, 1)), (0, 1))
    return bool(low[0] <= truth <= high[0])


@pytest.mark.parametrize("design", ["plain", "small", "rare", "clustered", "weighted"])
def test_exact_intervals_cover(design):
    random = np.random.default_rng(1)
    people = 60 if design == "small" else 1500
    chance, base, lift = np.array([[0.3, 0.5, 0.7], [0.2, 0.5, 0.6], [0.0, 0.1, 0.3]])
    base, lift = (base / 50, lift / 50) if design == "rare" else (base, lift)
    hits, widths = [], []
    for _ in range(200):
        cluster = np.arange(people) // (10 if design == "clustered" else 1)
        z = random.integers(3, size=people)
        a = (random.random(people)[cluster] < chance[z]).astype(int)
        score = (random.random(people)[cluster] < base[z] + lift[z] * a).astype(float)
        weight = random.lognormal(size=people) if design == "weighted" else None
        found = overall(a, z, score, exact=True, cluster=cluster, weight=weight)
        if found.missing[0] == 0:
            hits.append(covers(found, chance @ lift / chance.sum()))
            widths.append((found.value[0], found.variance[0]))
    assert np.mean(hits) >= 0.925
    values, variances = np.transpose(widths)
    assert variances.mean() == pytest.approx(values.var(), rel=0.35)


def test_doubly_robust_intervals_cover_where_the_plain_difference_is_far_off():
    random = np.random.default_rng(2)
    hits, plain = [], []
    for _ in range(30):
        z = random.uniform(-2, 2, 230)
        a = (random.random(len(z)) < expit(z**2 - 1.3)).astype(int)
        score = 0.2 + 0.1 * z**2 + 0.1 * a + random.uniform(-0.2, 0.2, len(z))
        hits.append(covers(overall(a, z, score, exact=False), 0.1))
        plain.append(score[a == 1].mean() - score[a == 0].mean())
    assert np.mean(hits) >= 0.9
    assert np.mean(plain) > 0.2


@pytest.mark.parametrize(("effect", "wrong"), [(0.05, "violation"), (0.051, "within")])
def test_the_promise_at_the_edge_of_the_tolerance(effect, wrong):
    random = np.random.default_rng(3)
    cells = pd.DataFrame(list(itertools.product("abc", "xyz", [0, 1])), columns=["A", "Z", "f"])
    rate = cells.Z.map({"x": 0.1, "y": 0.4, "z": 0.6}) + effect * (cells.A == "a")
    chance = np.where(cells.f, rate, 1 - rate) * cells.A.map({"a": 10, "b": 10, "c": 3})
    verdicts = [
        evenhand.counterfactual(
            cells.assign(n=random.multinomial(300_000, chance / chance.sum())),
            graph="Z -> A; A, Z -> f",
            protected="A",
            score="f",
            count="n",
        ).verdict
        for _ in range(12)
    ]
    assert verdicts.count(wrong) <= 1


@pytest.fixture(scope="module")
def crossed():
    """Effects of ±.2 that cancel overall and along each non-effect."""
    random = np.random.default_rng(4)
    x, y = random.uniform(-1, 1, (2, 1200))
    a = random.integers(2, size=1200)
    score = 0.5 + 0.2 * a * np.sign(x * y) + random.uniform(-0.1, 0.1, 1200)
    return pd.DataFrame({"A": a, "X": x, "Y": y, "f": score})


def test_regression_finds_hidden_opposite_effects_in_any_row_order(crossed):
    options = {"graph": "A, X, Y -> f", "protected": "A", "score": "f"}
    result = evenhand.counterfactual(crossed, **options)
    assert abs(result.gap(EFFECT, "1").value) < 0.03
    assert result.verdict == "violation"
    assert "predicted effect" in result.findings[0].worst.stratum
    shuffled = evenhand.counterfactual(crossed.sample(frac=1, random_state=0), **options)
    assert shuffled.gaps == result.gaps


def test_poor_overlap_is_undefined_and_not_extrapolated():
    random = np.random.default_rng(5)
    a = random.integers(2, size=230)
    z = random.uniform(0, 1, 230) + 0.7 * a
    frame = pd.DataFrame({"A": a, "Z": z, "f": z**2 / 3})
    result = evenhand.counterfactual(frame, graph="Z -> A, f", protected="A", score="f")
    assert result.verdict == "undefined"
    assert result.gap(EFFECT, "1").value is None
    assert 0.3 < result.findings[0].details["without_counterparts"] < 0.75


def test_the_weights_are_truncated_and_add_up_to_the_group():
    """One of the reference stands among the other group, with a weight that would decide."""
    random = np.random.default_rng(0)
    group = np.arange(300) < 150
    z, score = random.normal(1.5 * group), random.normal(size=300)
    z[-1] = 3.2
    variables = {"A": Variable.discrete(group, "01"), "Z": Variable(numbers=z)}
    plan = Identification(("A",), ("Z",), ((),))
    scores = Scores.of_rows(score, np.ones(300), np.ones(300), None)
    effects = Effects(Sample(variables, np.ones(300)), scores, plan, exact=False)
    own, other = effects.members((1,)), effects.members((0,))
    chance = effects.learner.propensity(own, own | other, ["Z"])
    kept = effects.comparable((1,), (0,))
    odds = (chance / (1 - chance))[other & kept]
    most = np.sqrt(300) * np.log(300) / 5
    assert odds.max() > most
    fitted = effects.mean((0,))
    residual = (effects.scores.mean - fitted)[other & kept]
    expected = fitted[own & kept].mean() + np.average(residual, weights=odds.clip(max=most))
    assert effects.compare((1,), (0,)).otherwise == pytest.approx([expected], abs=1e-3)
