import numpy as np
import pytest
from msgspec.structs import replace

import evenhand
from evenhand.core.errors import InputError
from evenhand.workflows.changes import change_interval, changes


def audited(selected, **options):
    """An audit of groups of 2,000, with these numbers selected."""
    data = {
        "team": [name for name in selected for _ in range(2)],
        "hired": [1, 0] * len(selected),
        "n": [count for chosen in selected.values() for count in (chosen, 2000 - chosen)],
    }
    return evenhand.audit(data, group="team", decision="hired", count="n", **options)


def parity_move(result):
    rows = result.table("gap_changes").records()
    return next(r for r in rows if (r["metric"], r["kind"]) == ("favourable_rate", "ratio"))


def test_the_interval_is_newcombes():
    # Newcombe (1998), 56/70 against 48/80, from their Wilson intervals.
    found = change_interval(0.6, (0.49045, 0.70038), 0.8, (0.69183, 0.87695))
    assert found == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_a_widened_gap_is_shown_with_its_new_violation():
    result = changes(audited({"Ash": 1000, "Oak": 980}), audited({"Ash": 1000, "Oak": 600}))
    move = parity_move(result)
    assert (move["before"], move["after"], move["status"]) == (0.98, 0.6, "wider")
    error = np.sqrt(sum(1 / count - 1 / 2000 for count in (1000, 980, 1000, 600)))
    expected = 0.6 / 0.98 * np.exp([-1.96 * error, 1.96 * error])
    assert [move["low"], move["high"]] == pytest.approx(expected, abs=1e-3)
    assert "1 new violation" in result.setup["headline"]


def test_a_change_of_reference_group_is_followed():
    move = parity_move(
        changes(audited({"Ash": 1000, "Oak": 500}), audited({"Ash": 500, "Oak": 1000}))
    )
    assert (move["group"], move["before"], move["after"]) == ("Ash", 2, 0.5)
    assert move["status"] == "reversed"


def test_chance_alone_rarely_marks_a_change():
    random = np.random.default_rng(1)
    rates = {"Ash": 0.5, "Oak": 0.45, "Elm": 0.3, "Yew": 0.02}
    runs = [
        audited({name: random.binomial(2000, rate) for name, rate in rates.items()})
        for _ in range(24)
    ]
    pairs = [(old, new) for at, old in enumerate(runs) for new in runs[at + 1 : at + 6]]
    found = [changes(old, new) for old, new in pairs]
    marked = ["beyond chance" in result.setup["headline"] for result in found]
    covered = [(move := parity_move(result))["low"] <= 1 <= move["high"] for result in found]
    assert np.mean(marked) <= 0.06
    assert np.mean(covered) >= 0.9


def test_other_settings_are_named_and_other_levels_give_no_interval():
    counts = {"Ash": 1000, "Oak": 700}
    result = changes(audited(counts), audited(counts, level=0.9, min_ratio=0.5))
    assert {row[0] for row in result.table("setting_changes").rows} >= {"level", "min_ratio"}
    assert (parity_move(result)["low"], parity_move(result)["status"]) == (None, "not tested")
    assert len(result.warnings) == 2


def test_a_plans_first_analysis_does_not_speak_for_the_rest(tmp_path, cli):
    fair, unfair = audited({"Ash": 1000, "Oak": 990}), audited({"Ash": 1000, "Oak": 600})
    evenhand.report([fair, fair], tmp_path / "old.json")
    evenhand.report([fair, unfair], tmp_path / "new.json")
    files = tmp_path / "old.json", tmp_path / "new.json"
    text = cli("report", *files, "--compare", "--format", "md").out
    assert "No verdict changed" not in text.split("##")[0]
    assert "1 new violation" in text


def test_different_analyses_are_refused(made):
    with pytest.raises(InputError, match="same analysis"):
        changes(made(), replace(made(), analysis="ranking"))


def test_the_command_compares_in_every_format_and_gates_on_the_later(tmp_path, cli):
    files = tmp_path / "old.json", tmp_path / "new.json"
    audited({"Ash": 1000, "Oak": 600}).save(files[0])
    audited({"Ash": 1000, "Oak": 990}).save(files[1])
    outputs = [tmp_path / f"changes.{ending}" for ending in ("html", "md", "csv", "json")]
    assert (
        cli("report", *files, "--compare", "--gate", *(f"-o{path}" for path in outputs)).code == 0
    )
    assert all("narrower" in path.read_text(encoding="utf-8") for path in outputs)
    backwards = cli("report", *reversed(files), "--compare", "--gate")
    assert backwards.code == 1
    assert backwards.out.startswith("1 verdict changed; 1 new violation.")
