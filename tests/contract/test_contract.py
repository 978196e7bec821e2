"""What every analysis owes its users, whatever it measures."""

import csv
import json

import numpy as np
import openpyxl
import polars as pl
import pytest
from contract_examples import EXAMPLES, people
from markdown_it import MarkdownIt
from scipy.stats import binom

import evenhand
from evenhand.analyses.registry import ANALYSES
from evenhand.core.frozen import Copies
from evenhand.extend.contract import assert_same
from evenhand.render.files import FORMATS

pytestmark = pytest.mark.long

DESIGNS = [{"weight": "w"}, {"cluster": "office"}, {"weight": "w", "cluster": "office"}]


def each_example(part=""):
    chosen = {name: example for name, example in EXAMPLES.items() if part not in example.exempt}
    return pytest.mark.parametrize("example", chosen.values(), ids=chosen)


def test_every_registered_analysis_has_an_example():
    assert {example.analysis for example in EXAMPLES.values()} == set(ANALYSES.built_in)


@pytest.mark.parametrize(
    ("name", "check"), [(name, check) for name, each in EXAMPLES.items() for check in each.checks()]
)
def test_the_contract(name, check):
    check(EXAMPLES[name])


@each_example()
def test_a_polars_table_gives_the_same_figures(example):
    assert_same(example.run(), example.run(pl.from_pandas(people()[: example.rows])))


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
