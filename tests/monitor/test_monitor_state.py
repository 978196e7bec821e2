"""Feeding a log in pieces equals one run over it, or is refused; and the state file is safe."""

import json
import shutil
import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from monitor_logs import figures, log, people_in, watch, week
from result_codes import warned, warning

import evenhand
from evenhand import InputError
from evenhand.analyses.monitor import analysis
from evenhand.analyses.monitor.feeding import fed
from evenhand.analyses.monitor.log import Log

ROWS = log(weeks=16, size=700, ratio=0.5, fall=8)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "watch.json"


def test_week_by_week_equals_one_run(state):
    rows = log(weeks=8, size=1400, ratio=0.4, fall=4, groups="abc")
    rows = rows[(rows.g != "a") | (rows.date >= week(3))].assign(h=lambda t: t.index % 2)
    rows = rows.assign(y=rows.y.mask(rows.index % 40 == 0), g=rows.g.mask(rows.index % 31 == 0))
    rows = rows.assign(d=rows.d.mask(rows.index % 101 == 0), s=rows.index % 7)
    options = {"outcome": "y", "outcome_after": 10, "strata": "h", "score": "s", "min_size": 600}
    alarms = []
    for _, piece in rows.groupby(rows.date.dt.to_period("W")):
        result = watch(piece, state=state, **options)
        alarms.append(result.findings[0].alarm)
    assert figures(result) == figures(watch(rows, **options))
    assert alarms[:5] == [None] * 5 and len(set(alarms) - {None}) == 1


@pytest.mark.parametrize(
    ("cuts", "overlap"),
    [
        ([(0, 5000), (0, 5000), (5000, None), (5000, None)], None),
        ([(0, 5050), (3020, 9010), (8500, None)], None),
        ([(0, None), (2050, 6010)], None),
        ([(6000, None), (0, 6500)], None),
        (list(pairwise([0, 1, 2, 150, 5033, 5034, None])), "add"),
        ([(0, 5050), (5000, None)], "replace"),
    ],
    ids=["repeated", "overlapping", "an old export", "backwards", "inside days", "a day again"],
)
def test_pieces_equal_one_run(state, cuts, overlap):
    rows = ROWS.assign(id=range(len(ROWS)))
    for start, stop in cuts:
        result = watch(rows[start:stop], state=state, overlap=overlap)
    assert figures(result) == figures(watch(rows))


def test_the_same_rows_in_another_file_are_not_counted_or_revised(state, tmp_path):
    ROWS.to_parquet(tmp_path / "log.parquet")
    watch(ROWS, state=state)
    again = watch(tmp_path / "log.parquet", state=state)
    assert people_in(again) == len(ROWS) and "revised" not in again.to_json()


def test_late_rows_and_outcomes_are_taken_in_and_said_to_be_revisions(state):
    is_third = ROWS.date.between(week(3), "2026-02-01")
    is_late = is_third & (ROWS.index % 25 == 0)
    early = ROWS.assign(y=ROWS.y.mask(ROWS.date >= week(14)))[~is_late]
    watch(early, outcome="y", state=state)
    result = watch(ROWS[is_third], outcome="y", state=state)
    assert result.table("revised").rows == [[week(3), 672, 700, 672, 700]]
    assert f"revised: {week(3)}" in str(result.warnings)
    result = watch(ROWS[ROWS.date >= week(14)], outcome="y", state=state)
    assert result.table("revised").rows == [[week(n), 700, 700, 0, 700] for n in (14, 15)]
    # An older export takes nothing back.
    result = watch(early[early.date >= week(10)], outcome="y", state=state)
    assert figures(result) == figures(watch(ROWS, outcome="y"))


@pytest.mark.parametrize(
    "is_first",
    [ROWS.index < 5020, ROWS.index % 10 < 3, ROWS.index % 50 > 0],
    ids=["cut", "site", "late"],
)
def test_other_people_on_days_already_held_are_refused_until_declared(state, is_first):
    watch(ROWS[is_first], state=state)
    before = state.read_bytes()
    with pytest.raises(InputError, match="whether they are the same people: on 2026-"):
        watch(ROWS[~is_first], state=state)
    assert state.read_bytes() == before
    for _ in range(2):
        assert figures(watch(ROWS[~is_first], state=state, overlap="add")) == figures(watch(ROWS))


def test_no_cut_of_a_log_of_any_size_is_miscounted():
    random, taken = np.random.default_rng(0), 0

    def counted(keys):
        one = Log({"g": ["a", "b"]}, keys, np.ones((1, keys.shape[1])))
        return one + one.take(slice(0))

    for trial in range(1500):
        size, days = int(10 ** random.uniform(1, 3.5)), int(10 ** random.uniform(0, 1.6))
        keys = np.array(
            [np.sort(1 + random.integers(0, days, size)), *random.integers(0, 2, (3, size))]
        )
        start, stop = np.sort(random.integers(1, size, 2))
        if trial % 3 == 0:
            keys = keys[:, random.permutation(size)]
        # Rows in any order cut in two, rows in order cut in two, or two exports that overlap.
        pieces = counted(keys[:, :stop]), counted(keys[:, start if trial % 3 == 2 else stop :])
        try:
            merged = fed(*pieces, None, "")[1]
        except InputError:
            # Two whole days in common, with 100 people between them, are always enough.
            whole = keys[0, start:stop]
            whole = whole[(whole > keys[0, start]) & (whole < keys[0, stop - 1])]
            assert trial % 3 < 2 or len(set(whole)) < 2 or len(whole) < 100, trial
            continue
        taken += trial % 3 == 2
        assert np.array_equal(merged.people, counted(keys).people), trial
    assert taken


def test_a_piece_may_lack_a_positive_value_or_spell_a_group_otherwise(state):
    rows = ROWS.assign(d=ROWS.d.map({1: "hired", 0: "rejected"}))
    rows.loc[11_100:, "d"] = "rejected"
    watch(rows[:11_100], decision="d=hired", state=state)
    last = rows[11_100:].assign(g=lambda t: t.g.str.upper())
    result = watch(last, decision="d=hired", state=state)
    assert figures(result) == figures(watch(rows, decision="d=hired"))
    assert '"hired"' in warning(result, "value_not_found").text


def test_acknowledging_starts_a_new_watch_and_keeps_the_record(state):
    with pytest.raises(InputError, match="no alarm to acknowledge"):
        watch(ROWS, state=state, acknowledge="too soon")
    alarm = watch(ROWS, state=state).findings[0].alarm
    fresh = watch(ROWS, state=state, acknowledge="Rolled back.")
    assert fresh.verdict == "undefined" and f"starts on {week(16)}" in fresh.findings[0].summary
    later = log(weeks=30, size=700, ratio=0.4, fall=24, seed=1)
    fixed = watch(later[16 * 700 : 22 * 700], state=state)
    assert (fixed.verdict, fixed.findings[0].details["window"][0]) == ("within", week(16))
    record = watch(later[22 * 700 :], state=state).table("alarms").records()
    assert [(r["onset"], r["status"], r["note"]) for r in record] == [
        (week(8), "acknowledged", "Rolled back."),
        (week(24), "standing", None),
    ]
    assert record[0]["alarm"] == alarm


def test_an_alarm_that_corrected_data_do_not_raise_is_withdrawn_on_the_record(state):
    watch(ROWS, state=state)
    result = watch(log(weeks=16, size=700), state=state, overlap="replace")
    assert result.verdict == "within" and "alarm_withdrawn" in warned(result)
    assert [r["status"] for r in result.table("alarms").records()] == ["withdrawn"]


@pytest.mark.parametrize(
    "changed",
    [{"min_ratio": 0.8}, {"level": 0.9}, {"period": "month"}, {"outcome": "y"}, {"where": "y = 1"}],
    ids=str,
)
def test_changed_settings_are_refused(state, changed):
    watch(ROWS[:700], state=state, min_ratio=0.7)
    with pytest.raises(InputError, match=rf"{next(iter(changed))}.*voids the promise"):
        watch(ROWS[700:], state=state, **{"min_ratio": 0.7} | changed)


def test_the_state_holds_no_rows(state, tmp_path):
    rows = ROWS.assign(email=[f"person{at}@example.org" for at in range(len(ROWS))])
    watch(rows, state=state)
    watch(pd.concat([rows] * 5), state=tmp_path / "larger.json")
    assert "person" not in state.read_text()
    assert (tmp_path / "larger.json").stat().st_size < 1.1 * state.stat().st_size
    assert json.loads(state.read_text())["format"] == 1


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text[:-40], "not a state"),
        (lambda text: "date,g,d\n", "not a state"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "upgrade Evenhand"),
        (lambda text: text.replace('["a","b"]', '["a"]'), "do not fit together"),
        (lambda text: text.replace('"sums": [[', '"sums": [[-'), "do not fit together"),
    ],
)
def test_a_damaged_state_is_refused_and_left_alone(state, spoil, said):
    watch(ROWS[:700], state=state)
    state.write_text(text := spoil(state.read_text()))
    with pytest.raises(InputError, match=said):
        watch(ROWS[700:], state=state)
    assert state.read_text() == text


def test_a_job_killed_while_saving_leaves_the_old_state_and_no_lock(state, tmp_path):
    watch(ROWS[:700], state=state)
    before = state.read_bytes()
    ROWS[700:].to_csv(tmp_path / "new.csv", index=False)
    script = (
        "import os, sys, evenhand; os.fsync = lambda _: os._exit(9); "
        "evenhand.monitor(sys.argv[1], time='date', group='g', decision='d', state=sys.argv[2])"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path / "new.csv", state]).returncode == 9
    )
    assert state.read_bytes() == before
    assert people_in(watch(tmp_path / "new.csv", state=state)) == len(ROWS)


def test_two_jobs_at_once_lose_neither_piece(state, monkeypatch):
    save, others = analysis.save, []

    def save_after_another_has_started(*arguments):
        if not others:
            others.append(threading.Thread(target=lambda: watch(ROWS[700:], state=state)))
            others[0].start()
            # Without a lock, it would finish now and be overwritten.
            others[0].join(1)
        save(*arguments)

    monkeypatch.setattr(analysis, "save", save_after_another_has_started)
    watch(ROWS[:700], state=state)
    others[0].join()
    assert sum(json.loads(state.read_text())["sums"][0]) == len(ROWS)


def test_a_state_of_format_1_opens_whole(state):
    """The sample is never regenerated. It holds six weeks, and an alarm that was acknowledged."""
    shutil.copy(Path(__file__).with_name("state-format-1.json"), state)
    new = {
        "date": ["2026-02-16"] * 2,
        "g": ["a", "b"],
        "d": [1, 0],
        "y": [1, None],
        "s": [0.5, 0.1],
    }
    result = watch(new, outcome="y", score="s", criterion="demographic_parity", state=state)
    assert people_in(result) == 6 * 400 + 2
    (record,) = result.table("alarms").records()
    assert (record["onset"], record["status"], record["note"]) == (
        week(2),
        "acknowledged",
        "Fixed.",
    )
    assert result.findings[0].details["window"] == [week(6), week(6)]


def test_a_plan_step_keeps_its_state_beside_the_plan(tmp_path):
    plan, gauges = tmp_path / "plan.toml", tmp_path / "m.prom"
    ROWS[:4900].to_csv(tmp_path / "log.csv", index=False)
    watch(tmp_path / "log.csv", state=tmp_path / "watch.json", save_plan=plan)
    assert 'state = "watch.json"' in plan.read_text()
    (result,) = evenhand.run(plan, ROWS[4900:], prometheus=gauges)
    assert figures(result) == figures(watch(ROWS))
    labels = f'analysis="monitor",watch="watch",state="{tmp_path / "watch.json"}"'
    assert f"evenhand_gate_code{{{labels}}} 1\n" in gauges.read_text()


def test_two_states_of_one_name_give_different_series(tmp_path, monkeypatch):
    def series(folder, **more):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        watch(ROWS[:2800], state="state.json", prometheus="m.prom", **more)
        lines = Path("m.prom").read_text().splitlines()
        return {line.rpartition(" ")[0] for line in lines if not line.startswith("#")}

    assert series("A").isdisjoint(series("B"))
    assert 'evenhand_gate_code{analysis="monitor",watch="loans"}' in series("C", watch="loans")


def test_a_state_whose_groups_are_no_list_is_bad_input(state):
    watch(ROWS[:1400], state=state)
    saved = json.loads(state.read_text())
    saved["settings"]["group"] = None
    state.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="not a state"):
        watch(ROWS[1400:2100], state=state)
