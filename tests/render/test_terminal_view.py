import io
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from evenhand.core import numbers as figures
from evenhand.core.results import Estimate, Gap, Table
from evenhand.render.terminal import as_text, show
from evenhand.render.text import display_width


def test_it_leads_with_the_conclusion_and_accounts_for_everything(made):
    text = as_text(made(warnings=("Few people.",)))
    assert text.startswith("VIOLATION  Among people who had a negative outcome, those in the group")
    assert "The data show a gap beyond the tolerance in predictive equality" in text
    for expected in (
        "Green is the reference.",
        "44.9% (42.6–47.2)",
        "+21.4 pts (18.2–24.5)",
        "Few people.",
        "3,290 read, 3,283 used",
        "7 (no decision)",
        "95% intervals",
    ):
        assert expected in text


def test_one_unsettled_finding_keeps_the_conclusion_from_within(made):
    passed = made(verdict="within").findings[0]
    open_one = replace(passed, criterion="equal_opportunity", verdict="inconclusive")
    assert as_text(made(findings=(passed,))).startswith("WITHIN")
    assert as_text(made(findings=(passed, open_one))).startswith("INCONCLUSIVE")
    assert as_text(made(findings=())).startswith("Nothing was judged.")


def test_compas_fits_and_gives_the_published_rates(compas):
    lines = as_text(compas).splitlines()
    assert max(map(display_width, lines)) <= 100
    assert len(lines) < 150
    assert any("African-American" in line and "44.8% (42.6–47.2)" in line for line in lines)


def test_many_groups_are_cut_openly_and_the_worst_stays(made):
    result = made([f"team {at}" for at in range(1000)])
    finding = replace(result.findings[0], worst=result.gaps[777])
    text = as_text(replace(result, findings=(finding,)))
    assert len(text.splitlines()) < 45
    assert "12 of 1,001 groups" in text
    assert "team 777" in text


def test_markup_and_control_characters_stay_text(made):
    text = as_text(made(["[red]a[/red]\x1b[2J\r\u202eb"]), colour=False)
    assert "[red]a[/red]\\x1b[2J\\r\\u202eb" in text
    assert not set(text) & set("\x1b\r\u202e")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text("ab 漢\n\x1b", max_size=130), min_size=1, max_size=9),
    st.sampled_from([40, 80, 100]),
)
def test_no_text_makes_a_line_too_wide(made, names, width):
    table = Table(name="t", title=names[0], columns=tuple(names), rows=[names, [1e12] * len(names)])
    text = as_text(made(names, tables=(table,), warnings=tuple(names)), width=width)
    assert max(map(display_width, text.splitlines())) <= width


def test_tables_fold_their_intervals_and_detail_is_left_out(made):
    columns = ("job", "rate", "rate_low", "rate_high")
    shown = Table(
        name="a", title="Jobs", columns=columns, rows=[("x", 0.5, 0.4, 0.6)], percent=("rate",)
    )
    text = as_text(made(tables=(shown, replace(shown, title="Curve", detail=True))))
    assert "50.0% (40.0–60.0)" in text
    assert "Curve" not in text


def test_an_undefined_figure_gives_its_reason_and_never_zero(made):
    missing = Estimate(metric="false_positive_rate", group={"team": "Red"}, n=0, undefined="none")
    text = as_text(made(estimates=(missing,), gaps=()))
    assert "– undefined: none" in text
    assert "0%" not in text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"kind": "ratio", "value": 2.0, "low": 0.5}, "0.500–∞"),
        ({"value": -0.1, "low": -0.25, "high": 0.05}, "−0.250 to 0.050"),
        (
            {"value": 1e9 + 0.5, "low": 1e9 + 0.25, "high": 1e9 + 0.75},
            "1,000,000,000.2–1,000,000,000.8",
        ),
    ],
)
def test_bounds_are_never_ambiguous(fields, expected):
    gap = Gap(**{"metric": "mean_error", "kind": "difference", **fields}, group={}, reference={})
    assert figures.bounds_of(gap) == expected


def test_a_console_without_unicode_gets_plain_signs(made, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", console)
    show(made())
    console.seek(0)
    assert "44.9% (42.6-47.2)" in console.read()
