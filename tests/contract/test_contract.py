"""What every analysis owes its users, whatever it measures."""

import csv
import json
import math

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from contract_examples import EXAMPLES, people
from markdown_it import MarkdownIt
from scipy.stats import binom

import evenhand
from evenhand.analyses.registry import ANALYSES
from evenhand.core.frozen import Copies
from evenhand.render.files import FORMATS

DESIGNS = [{"weight": "w"}, {"cluster": "office"}, {"weight": "w", "cluster": "office"}]


def each_example(part="", taking=()):
    def applies(example):
        refused = ANALYSES[example.analysis].options.refused
        return part not in example.exempt and not any(name in refused for name in taking)

    chosen = {name: example for name, example in EXAMPLES.items() if applies(example)}
    return pytest.mark.parametrize("example", chosen.values(), ids=chosen)


def figures(result):
    return {
        json.dumps([r.metric, r.group, r.stratum, r.target, *about], sort_keys=True): [
            math.nan if x is None else x for x in (r.value, r.low, r.high)
        ]
        for r in (*result.estimates, *result.gaps)
        for about in [
            [getattr(r, name, None) for name in ("kind", "reference", "period", "feature")]
        ]
    }


def assert_same(one, other):
    first, second = figures(one), figures(other)
    assert first
    assert first.keys() == second.keys()
    for key, values in first.items():
        assert second[key] == pytest.approx(values, rel=1e-6, abs=1e-9, nan_ok=True), key
    assert [f.verdict for f in one.findings] == [f.verdict for f in other.findings]


def test_every_registered_analysis_has_an_example():
    assert {example.analysis for example in EXAMPLES.values()} == set(ANALYSES)


@each_example()
def test_row_order_changes_no_figure(example):
    table = people()[: example.rows]
    assert_same(example.run(table), example.run(table.sample(frac=1, random_state=1)))


@each_example()
def test_the_source_changes_no_figure(example, tmp_path):
    table = people()[: example.rows]
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    expected = example.run(table)
    for source in (tmp_path / "t.csv", tmp_path / "t.parquet", pl.from_pandas(table)):
        assert_same(expected, example.run(source))


@each_example("count", taking=["count"])
def test_a_count_is_the_same_as_repeated_rows(example):
    # Rows that share an identifier are rightly taken for one person.
    table = people().drop(columns="id")
    assert_same(example.run(table, count="n"), example.run(table.loc[table.index.repeat(table.n)]))


@each_example(taking=["weight"])
def test_equal_weights_change_nothing(example):
    table = people().assign(w=2.5)
    assert_same(example.run(table), example.run(table, weight="w"))


@each_example("copies", taking=["cluster"])
def test_copying_rows_inside_their_clusters_narrows_no_interval(example):
    table = people()[: example.rows].assign(office=lambda t: np.arange(len(t)) // 3)
    once, thrice = (
        figures(example.run(rows, cluster="office")) for rows in (table, pd.concat([table] * 3))
    )
    shared = [key for key in once if key in thrice and once[key][2] > once[key][1]]
    assert shared
    for key in shared:
        (_, low, high), (_, copied_low, copied_high) = once[key], thrice[key]
        assert copied_high - copied_low >= 0.97 * (high - low), key


@pytest.mark.parametrize("design", [{}, *DESIGNS], ids=str)
def test_one_rate_has_one_interval_in_every_analysis(design):
    table = people().assign(one=lambda t: t.d * 1.0, everyone="all")

    def ends(estimate):
        return estimate.value, estimate.low, estimate.high

    audit = evenhand.audit(table, group=["g", "everyone"], decision="d", **design)
    shares = evenhand.compare(table, group="g", decision="d", **design)
    means = evenhand.regression(table, group="g", prediction="one", **design)
    effect = evenhand.counterfactual(table, graph="g -> f", protected="g", score="one", **design)
    for group in ({"g": name} for name in "abc"):
        expected = pytest.approx(ends(audit.estimate("selection_rate", group)))
        assert ends(shares.estimate("class_share", group, target="True")) == expected
        assert ends(means.estimate("mean_prediction", group)) == expected
        assert ends(effect.estimate("mean_prediction", group)) == expected
    scan = evenhand.scan(table, feature="g", decision="d", **design)
    everyone = audit.estimate("selection_rate", {"everyone": "all"})
    assert ends(scan.estimate("favourable_rate", {})) == pytest.approx(ends(everyone))


@each_example("nobody", taking=["group"])
def test_nothing_is_within_where_nobody_was_compared(example):
    alone = people().assign(g="a")
    try:
        result = example.run(alone, **{example.groups: "g"})
    except evenhand.InputError:
        return
    assert "within" not in {finding.verdict for finding in result.findings}


@each_example("nobody", taking=["group", "strata"])
def test_nothing_is_within_where_no_stratum_holds_two_groups(example):
    table = people(20_000).assign(h=lambda t: t.g)
    result = example.run(table, strata="h", **{example.groups: "g"})
    assert "within" not in {finding.verdict for finding in result.findings}


@each_example()
def test_every_finding_states_the_share_of_people_it_covers(example):
    assert all(0 < finding.coverage <= 1 for finding in example.run().findings)
    if example.groups == "group" and "nobody" not in example.exempt:
        for finding in example.run(people().assign(g=lambda t: t.g.mask(t.z == 0))).findings:
            assert finding.coverage == pytest.approx((people().z > 0).mean())
            assert f"covers {finding.coverage:.1%} of" in finding.summary


def _reads_as(gap, tolerance):
    """The rule as the manual states it, for one gap."""
    lower, upper = (tolerance, 1 / tolerance) if gap.kind == "ratio" else (-tolerance, tolerance)
    low, high, joint_low, joint_high = (
        unbounded if end is None else end
        for end, unbounded in zip(
            (gap.low, gap.high, gap.joint_low, gap.joint_high),
            [-math.inf, math.inf] * 2,
            strict=True,
        )
    )
    if joint_low > upper or joint_high < lower:
        return "violation"
    return "within" if lower <= low and high <= upper else "inconclusive"


@each_example("world")
def test_the_verdict_follows_from_the_printed_bounds_and_tolerance(example):
    declared = {e.name for e in ANALYSES[example.analysis].options.declared() if not e.refused}
    seen = set()
    for limit in (0.001, 0.05, 0.2, 0.6):
        limits = {"tolerance": limit, "max_share": limit, "min_ratio": 1 - limit}
        limits.pop(example.other_limit, None)
        for finding in example.run(**{k: v for k, v in limits.items() if k in declared}).findings:
            seen.add(finding.verdict)
            is_held_back = any(caveat.rules_out for caveat in finding.caveats)
            if finding.worst and not is_held_back and not finding.details.get("others_unsettled"):
                assert _reads_as(finding.worst, finding.tolerance) == finding.verdict, (
                    finding.summary
                )
    assert len(seen) > 1


@each_example()
def test_a_result_survives_saving_and_hostile_labels_stay_text(example, tmp_path):
    markup, formula = "<img src=x onerror=alert(1)>", "=1+cmd|' /C calc'!A0"
    labels = {"a": markup, "b": formula, "c": "[red]c | *d*"}
    table = people()[: example.rows].assign(g=lambda t: t.g.map(labels))
    names = {"name": ["Ann", "Bea", "Cy", "Di"], "origin": [markup, markup, formula, formula]}
    names["gender"] = ["female"] * 4
    more = {} if example.groups else {"names": names, "attribute": "origin"}
    result = example.run(table, **more)
    for ending in FORMATS:
        result.save(tmp_path / f"r.{ending}")
    assert evenhand.load(tmp_path / "r.json").to_dict() == result.to_dict()
    assert markup in result.to_json()
    assert markup not in (tmp_path / "r.html").read_text() + result._repr_html_()
    assert "<img" not in MarkdownIt().render((tmp_path / "r.md").read_text())
    with (tmp_path / "r.csv").open(newline="") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    sheets = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert not any(cell.data_type == "f" for sheet in sheets for row in sheet for cell in row)
    assert str(result)


@each_example()
def test_a_result_is_frozen_all_the_way_down(example):
    def check(value):
        if isinstance(value, Copies):
            before = json.dumps(list(value))
            for copy in value:
                copy.clear()
            assert json.dumps(list(value)) == before
            return
        if isinstance(value, dict | list):
            with pytest.raises(TypeError):
                value.clear()
        if fields := getattr(value, "__struct_fields__", ()):
            with pytest.raises(AttributeError):
                setattr(value, fields[0], None)
            value = [getattr(value, name) for name in fields]
        if isinstance(value, dict | list | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                check(part)

    check(example.run())


@each_example("world")
def test_its_simulated_world_keeps_the_promise_and_has_power(example):
    random, runs = np.random.default_rng(0), 20
    edge, far = (
        [example.world(random, gap)[0] for _ in range(count)]
        for gap, count in zip(example.gaps, (runs, 5), strict=True)
    )
    most = binom.isf(0.01, runs, 0.05)
    assert max(edge.count("violation"), edge.count("within")) <= most
    assert far.count("violation") >= 4
