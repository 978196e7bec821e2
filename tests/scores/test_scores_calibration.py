import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import evenhand
from evenhand.stats.calibration import calibration_error, logistic_calibration
from evenhand.stats.design import SurveyDesign
from evenhand.stats.matching import match
from evenhand.stats.pairs import RatePairs

METRIC = "outcome_rate_at_equal_score"


def world(size, bias=lambda s: 0.0, shapes=((2, 3), (3, 2)), seed=0):
    """Group a is calibrated, and b's outcome rate is its score plus `bias`."""
    random = np.random.default_rng(seed)
    s = np.concatenate([random.beta(*shape, size) for shape in shapes])
    g = np.repeat(["a", "b"], size)
    return pd.DataFrame(
        {"g": g, "s": s, "y": (random.random(2 * size) < s + (g == "b") * bias(s)).astype(int)}
    )


def audit(data, **options):
    return evenhand.audit(
        data, group="g", score="s", outcome="y", criterion="calibration", **options
    )


def verdict(data, **options):
    return audit(data, **options).finding("calibration").verdict


def test_calibrated_groups_with_different_distributions_are_within():
    assert verdict(world(40_000)) == "within"


def test_position_inside_a_band_is_not_taken_for_a_gap():
    data = world(20_000, shapes=((2, 5), (5, 2)))
    result = audit(data, score_bands=1, tolerance=0.03)
    assert data.groupby("g").y.mean().diff().iloc[1] > 0.4
    assert result.finding("calibration").verdict == "within"


def test_a_score_crowded_near_zero_is_matched_finely():
    random = np.random.default_rng(1)
    g = np.repeat(["a", "b"], 30_000)
    log_score = random.normal(2.0 * (g == "b"), 3)
    y = (random.random(len(g)) < expit(log_score - 1)).astype(int)
    result = audit({"g": g, "s": np.exp(3 * log_score), "y": y})
    assert result.finding("calibration").verdict == "within"


@pytest.mark.parametrize(
    "bias", [lambda s: 0.15, lambda s: 0.9 * (0.5 - s)], ids=["shifted", "crossing"]
)
def test_miscalibration_is_a_violation(bias):
    finding = audit(world(5000, bias, shapes=((2, 2), (2, 2)))).finding("calibration")
    assert finding.verdict == "violation"
    assert finding.worst.joint_low > 0.05 or finding.worst.joint_high < -0.05


def test_a_scale_needs_no_probabilities():
    data = world(5000, lambda s: 0.15).assign(s=lambda frame: np.ceil(frame.s * 10))
    result = audit(data)
    assert result.finding("calibration").verdict == "violation"
    assert "not a probability" in result.estimate("calibration_error", "a").undefined


def test_opposite_gaps_in_strata_do_not_cancel():
    parts = [
        world(4000, lambda s, by=by: by, seed=at).assign(job=at)
        for at, by in enumerate((0.15, -0.15))
    ]
    assert verdict(pd.concat(parts)) != "violation"
    assert verdict(pd.concat(parts), strata="job") == "violation"


def test_weights_undo_sampling_by_outcome():
    data = world(12_000)
    thinned = (data.g == "b") & (data.y == 0)
    sample = data.assign(w=np.where(thinned, 3.0, 1.0))[~thinned | (data.index % 3 == 0)]
    assert verdict(sample) == "violation"
    (gap,) = [g for g in audit(sample, weight="w").gaps if g.metric == METRIC and not g.stratum]
    assert gap.low < 0 < gap.high


def test_copies_of_a_person_are_no_evidence():
    copies = pd.concat([world(60, seed=2).assign(id=np.arange(120))] * 100)
    (finding,) = audit(copies.round(1)).findings
    assert (finding.verdict, finding.caveats[-1].code) == ("inconclusive", "repeated_people")
    assert verdict(copies.round(1), cluster="id") == "inconclusive"
    assert verdict(copies, cluster="id") == "inconclusive"


def test_groups_with_no_scores_in_common_are_undefined():
    data = world(500).assign(s=lambda frame: (frame.g == "b") * 1.0)
    finding = audit(data).finding("calibration")
    assert (finding.verdict, "no scores in common" in finding.summary) == ("undefined", True)


def test_a_tiny_group_blocks_within_unless_set_aside():
    data = pd.concat(
        [world(20_000, shapes=((2, 2), (2, 2))), pd.DataFrame({"g": "c", "s": [0.3, 0.6], "y": 1})]
    )
    finding = audit(data).finding("calibration")
    assert finding.verdict == "inconclusive" and finding.advice.arguments["group"] == {"g": "c"}
    finding = audit(data, min_size=30).finding("calibration")
    assert (finding.verdict, finding.coverage < 1) == ("within", True)


def test_values_outside_zero_to_one():
    data = world(200)
    data.loc[0, "s"] = 1.2
    result = audit(data)
    assert any("outside [0, 1]" in warning for warning in result.warnings)
    assert result.estimate("calibration_error", "a").value is None
    with pytest.raises(evenhand.InputError, match=r"1\.2.*\[0, 1\]"):
        audit(data, score_kind="probability")


def test_figures_against_the_diagonal():
    import statsmodels.api as sm

    data = world(3000, lambda s: 0.3 * (1 - s))
    result, b = audit(data), data[data.g == "b"]
    assert result.estimate("brier_score", "b").value == pytest.approx(((b.s - b.y) ** 2).mean())
    assert result.estimate("calibration_error", "b").value == pytest.approx(
        (b.y - b.s).mean(), abs=0.005
    )
    assert result.estimate("calibration_error", "a").low == 0
    fit = sm.Logit(b.y, sm.add_constant(logit(b.s))).fit(disp=0, cov_type="HC0")
    slope = result.estimate("calibration_slope", "b")
    assert [slope.value, slope.low, slope.high] == pytest.approx(
        [fit.params.s, *fit.conf_int().loc["s"]], abs=1e-3
    )
    fit = sm.GLM(b.y, np.ones(len(b)), sm.families.Binomial(), offset=logit(b.s)).fit()
    assert result.estimate("calibration_intercept", "b").value == pytest.approx(fit.params.iloc[0])


@pytest.mark.parametrize("small", [15, 300])
def test_coverage_of_the_matched_gap(small):
    random, runs, size = np.random.default_rng(3), 600, small + 600
    run, group = np.divmod(np.arange(runs * size), size)
    group = (group >= small).astype(int)
    score = random.beta(np.where(group, 2, 4), np.where(group, 4, 2))
    outcome = random.random(len(score)) < 0.05 + 0.8 * score + 0.1 * (group == 0)
    ones = np.ones(len(score))
    found = match(
        SurveyDesign(group, 2, ones, ones, ones),
        outcome,
        run * 40 + (score * 40).astype(int),
        run,
        runs,
    )
    rates, sizes = found.rates, found.sizes
    rates, sizes = ((each[:, 0, 1], each[:, 1, 0]) for each in (rates, sizes))
    pairs = RatePairs.independent(rates, sizes, found.df[:, 0, 1])
    low, high = pairs.bounds("difference", np.full(runs, 0.025))
    assert ((low <= 0.1) & (high >= 0.1)).mean() >= 0.94


@pytest.mark.parametrize("size", [40, 400])
@pytest.mark.parametrize("bias", [0, 0.1])
def test_coverage_against_the_diagonal(size, bias):
    random, runs = np.random.default_rng(4), 400
    group, ones = np.repeat(np.arange(runs), size), np.ones(runs * size)
    score = random.uniform(0.1, 0.85, len(group))
    outcome = random.random(len(group)) < score + bias
    binned = SurveyDesign(group * 10 + (score * 10).astype(int), runs * 10, ones, ones, ones)
    _, low, high = calibration_error(binned, 10, outcome, score, 0.025)
    assert ((low <= bias) & (bias <= high)).mean() >= 0.94
    if not bias:
        fits = logistic_calibration(SurveyDesign(group, runs, ones, ones, ones), outcome, score)
        for fit, truth in zip(fits, (0, 1), strict=True):
            low, high = fit.interval(0.025)
            assert ((low <= truth) & (truth <= high))[fit.comparable].mean() >= 0.93
