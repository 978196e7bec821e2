"""The one rule, and the check that keeps it the only one."""

import ast
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.judge import Comparisons, Intervals, Narrative, Tolerance, caveats, joint_tails, rule
from evenhand.judge import Tested as Inverted
from evenhand.stats.samples import Rates

SOURCE = Path(evenhand.__file__).parent
POINTS, RATIO = Tolerance("difference", 0.05), Tolerance("ratio", 0.8)
INSIDE, BEYOND = (0, -0.01, 0.01, -0.02, 0.02), (0.2, 0.15, 0.25, 0.1, 0.3)
OPEN, NOTHING = (0, -0.1, 0.1, -0.2, 0.2), (np.nan,) * 5


@pytest.mark.parametrize(
    ("rows", "tolerance", "verdict"),
    [
        ([INSIDE, INSIDE], POINTS, "within"),
        ([INSIDE, OPEN], POINTS, "inconclusive"),
        ([INSIDE, OPEN, NOTHING, BEYOND], POINTS, "violation"),
        ([INSIDE, NOTHING], POINTS, "inconclusive"),
        ([NOTHING], POINTS, "undefined"),
        ([], POINTS, "undefined"),
        # Only the joint interval can show a violation, and only the ordinary one a pass.
        ([(0.1, 0.06, 0.14, 0.04, 0.16)], POINTS, "inconclusive"),
        ([(0, -0.05, 0.05, -0.5, 0.5)], POINTS, "within"),
        ([(-0.2, -0.25, -0.15, -0.3, -0.1)], POINTS, "violation"),
        ([(1.3, 1.27, 1.33, 1.26, 1.34)], RATIO, "violation"),
        ([(1, 0.8, 1.25, 0.7, 1.4)], RATIO, "within"),
        ([(1, 0.9, np.inf, 0.9, np.inf)], RATIO, "inconclusive"),
    ],
)
def test_the_rule(rows, tolerance, verdict):
    assert rule(Intervals.of(rows), tolerance).verdict == verdict


def test_a_one_sided_requirement_ignores_the_other_side():
    assert rule(Intervals.of([BEYOND], ceiling=False), POINTS).verdict == "within"


def test_within_holds_for_comparisons_that_are_not_listed():
    bounds = Intervals.of([INSIDE], unlisted=lambda: [Intervals.of([OPEN])])
    assert rule(bounds, POINTS).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("caveat", "verdicts"),
    [
        (caveats.note, ["within", "inconclusive", "violation"]),
        (caveats.no_pass, ["inconclusive", "inconclusive", "violation"]),
        (caveats.no_verdict, ["inconclusive"] * 3),
        (caveats.only_violation, ["undefined", "undefined", "violation"]),
        (caveats.not_judged, ["undefined"] * 3),
    ],
)
def test_a_caveat_can_only_weaken_a_verdict(caveat, verdicts):
    doubts = [caveat("code", "the reason")]
    found = [rule(Intervals.of([row]), POINTS, doubts).verdict for row in (INSIDE, OPEN, BEYOND)]
    assert found == verdicts


def finding(row, coverage=1.0, doubts=()):
    return Comparisons(
        criterion="c",
        attributes=("g",),
        bounds=Intervals.of([row]),
        tolerance=POINTS,
        coverage=coverage,
        caveats=doubts,
        account=Narrative(facts="a is above b").whatever_the_ruling,
    ).finding()


def test_a_finding_about_nobody_is_undefined():
    assert finding(INSIDE, coverage=0).verdict == "undefined"


def test_the_sentence_and_the_next_step_come_from_the_final_verdict():
    found = finding(BEYOND, 0.5, [caveats.no_verdict("fit", "the fit is poor", "Fit better.")])
    assert (found.verdict, found.next_step) == ("inconclusive", "Fit better.")
    assert "is shown to" not in found.summary
    assert found.summary.endswith("The fit is poor. This covers 50.0% of people.")


def test_strata_however_many_take_half_of_the_budget():
    overall, each = joint_tails(3, 40, 0.95)
    assert 2 * 3 * overall == pytest.approx(2 * 40 * each) == pytest.approx(0.025)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(1, 3000), st.integers(1, 3000), st.floats(0, 1), st.floats(0.01, 1), st.booleans()
)
def test_a_test_of_the_limit_agrees_with_the_interval_that_inverts_it(n, m, p, q, is_ratio):
    pairs = Rates(np.ceil([n * p, m * q]), np.array([n, m], float)).pairs([0], [1])
    tolerance = RATIO if is_ratio else POINTS
    (low, high), (joint_low, joint_high) = (
        pairs.bounds(tolerance.kind, np.array([tail]), joint=tail < 0.025)
        for tail in (0.025, 0.002)
    )
    ends = low, high, np.minimum(low, joint_low), np.maximum(high, joint_high)
    explicit = rule(Intervals(pairs.gap(tolerance.kind), *ends), tolerance)
    assert (
        rule(Inverted(pairs, tolerance.kind, 0.025, 0.002), tolerance).verdict == explicit.verdict
    )


# These use the words for something else: what a planned sample aims at, or a sentence.
OTHER_SENSES = (
    *("stats/rate_power.py", "analyses/power/from_rates.py", "analyses/power/needs.py"),
    *("proofs/show/counterfactual.py", "workflows/changes.py", "presenting/findings.py"),
)


def _verdict_makers(source, words=("within", "violation")):
    """Lines that produce `within` or `violation` as a value, or make or alter a finding."""
    tree = ast.parse(source)
    parent = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            is_altered = name == "replace" and any(k.arg == "verdict" for k in node.keywords)
            if name in ("Finding", "Ruling") or is_altered:
                yield node.lineno
        if isinstance(node, ast.Constant) and node.value in words:
            part, whole = node, parent[node]
            while isinstance(whole, ast.IfExp | ast.BoolOp):
                part, whole = whole, parent[whole]
            is_key = isinstance(whole, ast.Dict) and part in whole.keys
            is_read = isinstance(whole, ast.Compare | ast.Subscript | ast.MatchValue)
            is_choice = isinstance(whole, ast.Tuple) and all(
                isinstance(each, ast.Constant)
                and each.value in (*evenhand.core.results.BY_SEVERITY,)
                for each in whole.elts
            )
            if not (is_key or is_read or is_choice):
                yield node.lineno


def test_one_function_decides_every_verdict_and_one_makes_every_finding():
    found = {}
    for path in SOURCE.rglob("*.py"):
        name = str(path.relative_to(SOURCE))
        if lines := list(_verdict_makers(path.read_text(), *[()] * (name in OTHER_SENSES))):
            found[name] = lines
    assert set(found) == {"judge/verdicts.py", "judge/figures.py"}, found
    assert len(found["judge/figures.py"]) == 1


@pytest.mark.parametrize(
    "line",
    [
        'v = "within" if high < limit else "inconclusive"',
        'def f(): return "violation"',
        "replace(finding, verdict=v)",
        "results.Finding(**parts)",
        'v = {True: "within"}[is_small]',
        'v = np.where(is_small, "within", "inconclusive")',
    ],
)
def test_a_private_rule_would_be_noticed(line):
    assert list(_verdict_makers(line))
