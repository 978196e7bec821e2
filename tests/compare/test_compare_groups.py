import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import evenhand
from evenhand import InputError
from evenhand.data import Query


def counts(**groups):
    """A table of counts: each keyword is a group, with its people in classes a, b, c..."""
    rows = [(g, "abcd"[k], n) for g, own in groups.items() for k, n in enumerate(own)]
    return pd.DataFrame(rows, columns=["g", "y", "n"])


def compare(table, **options):
    return evenhand.compare(table, **{"decision": "y", "group": "g", "count": "n", **options})


def in_places(**places):
    return pd.concat([table.assign(s=name) for name, table in places.items()], ignore_index=True)


def test_total_variation_is_half_the_sum_and_not_the_largest_gap():
    result = compare(counts(A=(400, 400, 100, 100), B=(200, 200, 300, 300)))
    (gap,) = result.gaps
    assert (gap.metric, gap.kind, gap.value) == ("total_variation", "distance", pytest.approx(0.4))
    assert result.finding("distribution_parity", "g").verdict == "violation"
    assert result.estimate("class_share", "B", target="c").value == 0.3


@pytest.mark.parametrize("distance", ["tv", "js", "kl"])
def test_the_four_verdicts(distance):
    tables = {
        "violation": counts(A=(700, 300), B=(500, 500)),
        "within": counts(A=(9000, 9000), B=(9000, 9000)),
        "inconclusive": counts(A=(7, 3), B=(5, 5)),
        "undefined": counts(A=(7, 3)),
    }
    assert [compare(table, distance=distance).verdict for table in tables.values()] == list(tables)


def test_the_people_asked_for_do_settle_it():
    step = compare(counts(A=(26, 14), B=(20, 20))).findings[0].next_step
    times = 1 + int(re.search(r"about (\d+) more", step)[1]) // 40 + 1
    assert compare(counts(A=(26 * times, 14 * times), B=(20 * times,) * 2)).verdict == "violation"


@pytest.mark.parametrize("rows", [30, 100, 1000, 10_000])
def test_identical_groups_are_flagged_in_at_most_a_twentieth_of_runs(rows):
    random, runs = np.random.default_rng(rows), 20
    cells = in_places(**dict.fromkeys("xyz", counts(A=(5, 3, 2), B=(5, 3, 2))))
    tables = (
        cells.assign(n=random.multinomial(rows, cells.n / cells.n.sum())) for _ in range(runs)
    )
    assert sum(compare(t, strata="s").verdict == "violation" for t in tables) <= 0.05 * runs


def test_a_group_absent_from_a_subgroup_is_no_violation():
    table = in_places(x=counts(A=(5000, 5000), B=(5000, 5000)), y=counts(A=(2500, 2500)))
    result = compare(table, strata="s")
    finding = result.finding("distribution_parity")
    assert (finding.verdict, finding.coverage, finding.details["risk"]) == ("within", 0.8, 0)
    assert "1 with nobody to compare" in finding.summary
    assert result.gap("total_variation", "B", stratum="y").undefined == "g B has nobody here"


def test_opposite_subgroups_do_not_cancel_and_risk_weighs_them_by_size():
    same = counts(A=(8000, 8000), B=(8000, 8000))
    up, down = counts(A=(1600, 400), B=(400, 1600)), counts(A=(400, 1600), B=(1600, 400))
    result = compare(in_places(x=up, y=down, z=same), strata="s")
    assert result.gap("total_variation", "B").value == 0
    assert result.verdict == "violation"
    # A fifth of people by `s`, and nobody overall.
    assert result.findings[0].details["risk"] == pytest.approx(0.1)


@pytest.mark.parametrize("distance", ["tv", "js", "kl"])
def test_a_tighter_tolerance_never_lowers_the_risk(distance):
    random = np.random.default_rng(5)
    places = {
        f"p{at}": counts(A=random.integers(50, 400, 3), B=random.integers(50, 400, 3))
        for at in range(8)
    }
    results = [
        compare(in_places(**places), strata="s", distance=distance, tolerance=tolerance)
        for tolerance in (0.5, 0.1, 0.02, 0.002, 0)
    ]
    for key in ("risk", "risk_high"):
        risks = [result.findings[0].details[key] for result in results]
        assert risks == sorted(risks)
        assert risks[0] < risks[-1]


def test_a_class_that_the_reference_lacks_makes_kl_infinite_but_still_judged():
    result = compare(counts(A=(500, 500), B=(1000, 0)), distance="kl", reference="g=B")
    (gap,) = result.gaps
    assert (gap.value, gap.high, result.verdict) == (None, None, "violation")
    assert compare(counts(A=(5, 1), B=(6, 0)), distance="kl").verdict == "inconclusive"


@pytest.mark.parametrize(
    "expected", ["a=0.5,b=1/2", ["A=50%", "b=.5"], {"a": 0.5, "b": 0.5}, "uniform"]
)
def test_expected_shares(expected):
    result = compare(counts(A=(700, 300), B=(500, 500)), expected=expected)
    assert [gap.value for gap in result.gaps] == pytest.approx([0.2, 0])
    assert result.verdict == "violation"


def test_an_expected_class_may_be_missing_from_the_data():
    result = compare(counts(A=(600, 400)), group=None, expected="a=0.5,b=0.3,c=0.2")
    assert result.gaps[0].value == pytest.approx(0.2)


def test_everyone_in_one_class_is_still_only_a_sample():
    assert compare(counts(A=(5,), B=(5,))).verdict == "inconclusive"
    assert compare(counts(A=(500,), B=(500,))).verdict == "within"


def test_intersections_are_compared_and_unknowns_affect_only_their_own_column():
    same = (800, 200), (200, 800)
    table = in_places(x=counts(A=same[0], B=same[1]), y=counts(A=same[1], B=same[0]))
    table = pd.concat([table, counts(A=(500, 500)).assign(s=None)], ignore_index=True)
    result = compare(table, group=["g", "s"], tolerance=0.1, reference=["G=a", "s=x"])
    assert [finding.verdict for finding in result.findings] == ["within", "within", "violation"]
    assert [finding.coverage for finding in result.findings] == [1, 0.8, 0.8]
    assert result.findings[2].worst.reference == {"g": "A", "s": "x"}


def test_min_size_sets_a_group_aside_openly():
    table = counts(A=(4000, 4000), B=(4000, 4000), C=(0, 3))
    assert compare(table).verdict == "inconclusive"
    finding = compare(table, min_size=10).findings[0]
    assert (finding.verdict, finding.coverage) == ("within", pytest.approx(16000 / 16003))


def test_weights_and_repeats_are_not_more_people():
    table = counts(A=(30, 10), B=(20, 20))
    rows = (
        table.loc[table.index.repeat(table.n)].reset_index(drop=True).assign(w=1000, who=range(80))
    )
    plain = compare(table).gaps[0]
    weighted = compare(rows, count=None, weight="w").gaps[0]
    repeated = compare(pd.concat([rows] * 9, ignore_index=True), count=None, cluster="who").gaps[0]
    for gap in (weighted, repeated):
        assert (gap.value, gap.low, gap.high) == pytest.approx((plain.value, plain.low, plain.high))


def test_scores_with_equal_means_differ_in_distribution():
    random = np.random.default_rng(6)
    score = np.concatenate([random.normal(0, 1, 4000), random.normal(0, 2, 4000)])
    table = pd.DataFrame({"g": np.repeat(["A", "B"], 4000), "x": score})
    result = evenhand.compare(table, score="x", group="g")
    assert len(result.setup["classes"]) == 10
    edges = np.array([-np.inf, *result.setup["score_edges"], np.inf])
    truth = np.abs(np.diff(ndtr(edges) - ndtr(edges / 2))).sum() / 2
    assert result.gaps[0].low < truth < result.gaps[0].high
    cut = evenhand.compare(table, score="x", group="g", bins="x=-1,1").gaps[0]
    inside = table.x.between(-1, 1).groupby(table.g).mean()
    assert cut.value == pytest.approx(inside["A"] - inside["B"])


@pytest.mark.parametrize("values", [(0.1, 0.2), (-3, 0), (700, 701), (0, 1e-9)])
def test_tied_scores_keep_their_own_bands(values):
    table = counts(A=(990, 10), B=(1000, 0))
    table["y"] = table.y.map(dict(zip("ab", values, strict=True)))
    assert compare(table, decision=None, score="y").gaps[0].value == pytest.approx(0.01)


def test_an_empty_band_still_has_its_expected_share():
    table = {"x": [0.1, 0.3] * 50}
    result = evenhand.compare(table, score="x", bins="x=0.25,0.5,0.75", expected="uniform")
    assert result.gaps[0].value == 0.5


@pytest.mark.spark
def test_spark_gives_the_same_figures(examples, monkeypatch):
    pytest.importorskip("pyspark")
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    options = {"score": "score", "group": "sex", "strata": "region"}
    local = evenhand.compare(examples / "loans.csv", **options)
    remote = evenhand.compare(examples / "loans.csv", engine="spark", spark="local[2]", **options)
    assert (remote.gaps, remote.findings) == (local.gaps, local.findings)


def test_three_conditioning_columns_take_one_tally(monkeypatch, examples):
    calls, tally = [], Query.tally
    monkeypatch.setattr(Query, "tally", lambda self: calls.append(1) or tally(self))
    options = {"group": "sex", "strata": ["region", "degree", "age"], "bins": "age=40"}
    result = evenhand.compare(examples / "loans.csv", decision="approved", **options)
    assert len(calls) == 1
    loans = pd.read_csv(examples / "loans.csv")
    region, degree = loans.region[0], loans.degree[0]
    own = loans[(loans.region == region) & (loans.degree == degree)]
    shares = pd.crosstab(own.sex, own.approved, normalize="index")
    stratum = {"region": region, "degree": str(degree)}
    gap = next(gap for gap in result.gaps if gap.stratum == stratum)
    difference = shares.loc[gap.group["sex"]] - shares.loc[gap.reference["sex"]]
    assert gap.value == pytest.approx(difference.abs().sum() / 2)


def test_too_many_subgroups_are_refused_with_the_count():
    table = pd.DataFrame({c: range(100) for c in "uvw"}).assign(g="A", y=1, n=1)
    with pytest.raises(InputError, match="1,030,300 subgroups"):
        compare(table, strata=["u", "v", "w"])
    with pytest.raises(InputError, match="at least 1,048,575 subgroups"):
        compare(table, strata=[f"c{at}" for at in range(20)])


def test_compas_from_the_command_line(cli, shared_data):
    path = shared_data / "compas.csv"
    ran = cli(
        "compare",
        path,
        "--score",
        "decile_score",
        "--group",
        "race",
        "--reference",
        "race=Caucasian",
        "--json",
        "-",
        "--gate",
    )
    table = pd.read_csv(path)
    shares = pd.crosstab(table.race, table.decile_score, normalize="index")
    gap = next(g for g in ran.json["gaps"] if g["group"] == {"race": "African-American"})
    assert gap["value"] == pytest.approx(
        (shares.loc["African-American"] - shares.loc["Caucasian"]).abs().sum() / 2
    )
    assert ran.code == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decision": None}, "either decision=COL"),
        ({"group": None}, "something to compare"),
        ({"expected": "a=0.5,b=0.4"}, "add up to 0.9"),
        ({"expected": "a=0.5,bb=0.5"}, 'no share for "b"'),
        ({"expected": "a=2,b=-1"}, "shares from 0 to 1"),
        ({"expected": "a=0.5,a=0.5"}, "each class once"),
        ({"distance": "jensen_shanon"}, "did you mean"),
        ({"reference": "h=A"}, "not a `group`"),
        ({"reference": "g=Z"}, 'no value "Z"'),
        ({"relevant": "a"}, "no `original`"),
        ({"criterion": "weak_trust"}, "with `original`"),
    ],
)
def test_bad_input_says_what_to_do(options, message):
    with pytest.raises(InputError, match=message):
        compare(counts(A=(5, 5), B=(5, 5)), **options)


def test_probabilities_are_not_classes():
    with pytest.raises(InputError, match="`score`"):
        evenhand.compare(
            {"y": np.linspace(0, 1, 30), "g": ["A", "B"] * 15}, decision="y", group="g"
        )
