"""What every analysis owes its users, whatever it measures. Evenhand's own pass these checks too.

In pytest, with `example = Example("waits", {"group": "g", "wait": "x"})`:

    @pytest.mark.parametrize("check", example.checks())
    def test_the_contract(check):
        check(example)
"""

import json
import math
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from evenhand.analyses.registry import ANALYSES
from evenhand.core.errors import InputError
from evenhand.core.result_files import load
from evenhand.core.results import Gap, Result
from evenhand.workflows.functions import public_function

Check = Callable[["Example"], None]
CHECKS: dict[Check, tuple[str, tuple[str, ...]]] = {}
"""Each check, with the part of the contract that it belongs to and the options that it needs."""
MARKUP = "<img src=x onerror=alert(1)>"


def people(size: int = 900, seed: int = 0) -> pd.DataFrame:
    """The table that the checks run on.

    It has groups g and h, features z, x and m, a score s, decisions d and earlier, outcomes y and
    t, lists q, weights w, clusters office, counts n and texts letter.
    """
    random = np.random.default_rng(seed)
    g, z = random.choice(list("abc"), size, p=[0.45, 0.4, 0.15]), random.integers(0, 3, size)
    x = random.normal(size=size).round(3)
    m = (0.5 * z + 0.6 * (g == "b") + random.normal(size=size)).round(3)
    s = expit(0.8 * m - 0.6 + 0.5 * x + random.normal(0, 0.3, size)).round(4)
    return pd.DataFrame(
        {
            "id": [f"p{at}" for at in range(size)],
            "g": g,
            "h": random.choice(["u", "v"], size),
            "z": z,
            "x": x,
            "m": m,
            "s": s,
            "d": s > 0.5,
            "earlier": s + random.normal(0, 0.1, size) > 0.5,
            "y": random.random(size) < s,
            "t": (s + random.normal(0, 0.1, size)).round(3),
            "q": np.arange(size) // 10,
            "w": random.lognormal(0, 0.4, size).round(2),
            "office": np.arange(size) // 20,
            "n": random.integers(1, 4, size),
            "letter": [f"{{name}} has {at} years in {{his}} post." for at in range(size)],
        }
    )


@dataclass(frozen=True)
class Example:
    """How to run one analysis on `people()`."""

    analysis: str
    options: Mapping[str, Any]
    rows: int = field(default=900, kw_only=True)
    groups: str | None = field(default="group", kw_only=True)
    """The option that names the groups."""
    other_limit: str | None = field(default=None, kw_only=True)
    """A tolerance that it takes, but not together with its usual one."""
    exempt: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """The parts of the contract that cannot apply, each with the reason."""

    def run(self, data: Any = None, **more: Any) -> Result:
        data = people()[: self.rows] if data is None else data
        return public_function(self.analysis)(data, **{**self.options, **more})

    def takes(self, *names: str) -> bool:
        declared = ANALYSES[self.analysis].options.declared()
        return set(names) <= {entry.name for entry in declared if not entry.refused}

    def checks(self) -> list[Check]:
        """The checks that apply. Each raises AssertionError if this example fails it."""
        return [
            check
            for check, (part, needs) in CHECKS.items()
            if part not in self.exempt and self.takes(*needs)
        ]


def _check(part: str, *needs: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CHECKS[check] = part, needs
        return check

    return register


def figures(result: Result) -> dict[str, list[float]]:
    """Each estimate's and gap's value and interval, by what it is about."""
    names = ("metric", "group", "stratum", "target", "kind", "reference", "period", "feature")
    records: list[Any] = [*result.estimates, *result.gaps]
    return {
        json.dumps([getattr(each, name, None) for name in names], sort_keys=True): [
            math.nan if x is None else x for x in (each.value, each.low, each.high)
        ]
        for each in records
    }


def assert_same(one: Result, other: Result) -> None:
    first, second = figures(one), figures(other)
    assert first, "the result has no figures"
    assert first.keys() == second.keys(), first.keys() ^ second.keys()
    for key, values in first.items():
        np.testing.assert_allclose(second[key], values, rtol=1e-6, atol=1e-9, err_msg=key)
    assert [f.verdict for f in one.findings] == [f.verdict for f in other.findings]


@_check("order")
def row_order_changes_no_figure(example: Example) -> None:
    table = people()[: example.rows]
    assert_same(example.run(table), example.run(table.sample(frac=1, random_state=1)))


@_check("source")
def the_source_changes_no_figure(example: Example) -> None:
    table, expected = people()[: example.rows], example.run()
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "t.csv"), index=False)
        table.to_parquet(Path(folder, "t.parquet"))
        for name in ("t.csv", "t.parquet"):
            assert_same(expected, example.run(Path(folder, name)))


@_check("count", "count")
def a_count_is_the_same_as_repeated_rows(example: Example) -> None:
    # Rows that share an identifier are rightly taken for one person.
    table = people().drop(columns="id")
    assert_same(example.run(table, count="n"), example.run(table.loc[table.index.repeat(table.n)]))


@_check("weights", "weight")
def equal_weights_change_nothing(example: Example) -> None:
    table = people().assign(w=2.5)
    assert_same(example.run(table), example.run(table, weight="w"))


@_check("copies", "cluster")
def copying_rows_inside_their_clusters_narrows_no_interval(example: Example) -> None:
    table = people()[: example.rows].assign(office=lambda t: np.arange(len(t)) // 3)
    once, thrice = (
        figures(example.run(rows, cluster="office")) for rows in (table, pd.concat([table] * 3))
    )
    shared = [key for key in once if key in thrice and once[key][2] > once[key][1]]
    assert shared, "no figure has an interval"
    for key in shared:
        (_, low, high), (_, copied_low, copied_high) = once[key], thrice[key]
        assert copied_high - copied_low >= 0.97 * (high - low), key


@_check("nobody", "group")
def nothing_is_within_where_nobody_was_compared(example: Example) -> None:
    try:
        result = example.run(people().assign(g="a"), **{str(example.groups): "g"})
    except InputError:
        return
    assert "within" not in {finding.verdict for finding in result.findings}


@_check("nobody", "group", "strata")
def nothing_is_within_where_no_stratum_holds_two_groups(example: Example) -> None:
    table = people(20_000).assign(h=lambda t: t.g)
    result = example.run(table, strata="h", **{str(example.groups): "g"})
    assert "within" not in {finding.verdict for finding in result.findings}


@_check("coverage")
def every_finding_states_the_share_of_people_it_covers(example: Example) -> None:
    assert all(0 < (finding.coverage or 0) <= 1 for finding in example.run().findings)
    if example.groups == "group" and "nobody" not in example.exempt:
        for finding in example.run(people().assign(g=lambda t: t.g.mask(t.z == 0))).findings:
            assert math.isclose(finding.coverage or 0, (people().z > 0).mean()), finding.coverage
            assert f"covers {finding.coverage:.1%} of" in finding.summary, finding.summary


def _is_borne_out(gap: Gap, tolerance: float, verdict: str) -> bool:
    """Whether one gap gives this verdict, by the rule as the manual states it."""
    lower, upper = (tolerance, 1 / tolerance) if gap.kind == "ratio" else (-tolerance, tolerance)
    low, joint_low = (-math.inf if end is None else end for end in (gap.low, gap.joint_low))
    high, joint_high = (math.inf if end is None else end for end in (gap.high, gap.joint_high))
    if joint_low > upper or joint_high < lower:
        return verdict == "violation"
    return verdict == "within" if lower <= low and high <= upper else verdict == "inconclusive"


@_check("world")
def the_verdict_follows_from_the_printed_bounds_and_tolerance(example: Example) -> None:
    seen = set()
    for limit in (0.001, 0.05, 0.2, 0.6):
        limits = {"tolerance": limit, "max_share": limit, "min_ratio": 1 - limit}
        taken = {k: v for k, v in limits.items() if example.takes(k) and k != example.other_limit}
        for finding in example.run(**taken).findings:
            seen.add(finding.verdict)
            is_held_back = any(caveat.rules_out for caveat in finding.caveats)
            if finding.worst and not is_held_back and not finding.details.get("others_unsettled"):
                borne_out = _is_borne_out(finding.worst, finding.tolerance or 0, finding.verdict)
                assert borne_out, finding.summary
    assert len(seen) > 1, f"every tolerance gives {seen}"


@_check("saving")
def a_result_survives_saving_and_markup_stays_text(example: Example) -> None:
    result = example.run(people()[: example.rows].replace({"g": {"a": MARKUP}}))
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("json", "html"):
            result.save(Path(folder, f"r.{ending}"))
        assert load(Path(folder, "r.json")).to_dict() == result.to_dict()
        assert MARKUP not in Path(folder, "r.html").read_text("utf-8") + result._repr_html_()
