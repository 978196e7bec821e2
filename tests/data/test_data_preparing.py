"""The steps that people would otherwise take in pandas before an audit."""

import datetime as dt
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evenhand
from evenhand import InputError
from evenhand.data.values.words import is_undisclosed


@pytest.fixture
def csv(tmp_path):
    def write(text, name="people.csv"):
        (tmp_path / name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return str(tmp_path / name)

    return write


def rates(result, metric="selection_rate", target=None):
    return {
        "/".join(each.group.values()): (each.count, each.n)
        for each in result.estimates
        if (each.metric, each.target) == (metric, target) and not each.stratum
    }


def said(result):
    return " ".join([*result.warnings, *result.setup["reading"]])


PUBLISHED = "sex,applicants,selected / Male,1000,480 / Female,800,200"
COUNTS = {"group": "sex", "count": "applicants", "selected": "selected"}


def test_a_published_table_of_counts(csv, on_engine):
    path = csv(PUBLISHED + " / Other,5,5 / Withheld by law,9,")
    for data in (path, on_engine(pd.read_csv(path))):
        result = evenhand.audit(data, **COUNTS, reference="sex=Male")
        assert rates(result) == {"Female": (200, 800), "Male": (480, 1000), "Other": (5, 5)}
        assert result.gap("favourable_rate", "Female", "ratio").value == pytest.approx(0.521, 1e-3)
        assert (result.rows.read, result.rows.used, result.rows.people) == (4, 3, 1805)


def test_counts_given_as_a_decision_point_to_selected(csv):
    with pytest.raises(InputError, match="selected") as error:
        evenhand.audit(csv(PUBLISHED), group="sex", count="applicants", decision="selected")
    assert "selected=480" not in str(error.value) and "counts people" in str(error.value)
    with pytest.raises(InputError, match='row 2: "selected" is 900, more than the 800'):
        evenhand.audit(csv(PUBLISHED.replace("200", "900")), **COUNTS)


def test_counts_go_through_profiles_tallies_and_scans(csv):
    path = csv(PUBLISHED)
    table = evenhand.audit(path, **COUNTS, profile="nyc-ll144").table("nyc_sex")
    assert table.rows[0][:3] == ["Female", 800, 200]
    assert rates(evenhand.audit(evenhand.tally(path, **COUNTS)))["Male"] == (480, 1000)
    assert evenhand.scan(path, **COUNTS).verdict == "violation"


def test_a_missing_code_for_one_column(csv, on_engine):
    path = csv("sex,race,ok / 1,3,0 / 2,3,0 / 3,5,1 / 1,5,1")
    for data in (path, on_engine(pd.read_csv(path))):
        result = evenhand.audit(
            data, group=["sex", "race"], decision="ok", missing="sex=3", depth=1
        )
        assert rates(result) == {"1": (1, 2), "2": (0, 1), "3": (0, 2), "5": (2, 2)}
        assert result.rows.unknown == {"sex": 1}
        assert result.rows.steps == {"changed in sex by --missing": 1}
    with pytest.raises(InputError, match='did you mean "race"'):
        evenhand.audit(path, group="sex", decision="ok", missing="rase=3")
    assert 'never "9"' in said(evenhand.audit(path, group="sex", decision="ok", missing={"sex": 9}))


def test_an_outcome_with_a_code_for_unknown(csv):
    path = csv("g,d,y / -1,1,1 / -1,0,0 / -1,1,-1 / 2,1,0 / 2,0,1")
    with pytest.raises(InputError, match='"y=-1"'):
        evenhand.audit(path, group="g", decision="d", outcome="y")
    result = evenhand.audit(path, group="g", decision="d", outcome="y", missing="y=-1")
    assert rates(result, "base_rate") == {"-1": (1, 2), "2": (1, 2)}


def labelled(label):
    sexes = np.repeat(["F", "M", label], 100)
    return {"sex": sexes, "hired": np.tile(np.arange(100), 3) < np.repeat([40, 45, 70], 100)}


def test_those_who_gave_no_answer_are_unknown_in_every_table_and_verdict():
    result = evenhand.audit(
        labelled("Missing/Unknown"), group="sex", decision="hired", profile="nyc-ll144"
    )
    table = result.table("nyc_sex")
    assert [row[-1] for row in table.rows] == pytest.approx([8 / 9, 1])
    assert "100 people" in table.note and result.rows.unknown == {"sex": 100}
    assert result.verdict == "inconclusive" and set(rates(result)) == {"F", "M"}


def test_kept_as_a_group_they_are_still_no_benchmark():
    options = {"group": "sex", "decision": "hired", "profile": "nyc-ll144"}
    result = evenhand.audit(labelled("Decline to state"), **options, keep_undisclosed=True)
    assert len(rates(result)) == 3 and {g.reference["sex"] for g in result.gaps} == {"M"}
    assert [row[-1] for row in result.table("nyc_sex").rows] == pytest.approx([14 / 9, 8 / 9, 1])
    assert {row["against"] for row in result.table("four_fifths").records()} == {"sex M"}


def test_which_labels_mean_not_given():
    given = ["Other", "Two or More Races", "None", "Not Hispanic or Latino", "No", "Other/Unknown"]
    withheld = [
        *("Race Not Available", "I do not wish to answer", "Prefer not to say", "NOT_SPECIFIED"),
        *("Unknown / Not Reported", "Decline To Self Identify", "I don\u2019t wish to answer"),
        "Information not provided by applicant in mail, Internet, or telephone application",
    ]
    assert [*filter(is_undisclosed, [*given, *withheld])] == withheld


SPELT = pd.DataFrame({"sex": ["F", " woman", "Female", "M", "X", None], "ok": [1, 0, 1, 1, 0, 1]})


@pytest.mark.parametrize(
    "recode",
    [
        ["sex:F,Woman=Female", "sex:M,X=Other"],
        "sex:F,Woman,Female=Female;*=Other",
        {"sex": {"Female": ["F", "Woman"], "M": "Other", "X": "Other"}},
    ],
)
def test_recode_merges_and_pools(recode, on_engine):
    result = evenhand.audit(on_engine(SPELT), group="sex", decision="ok", recode=recode)
    assert rates(result) == {"Female": (2, 3), "Other": (1, 2)} and result.rows.unknown == {
        "sex": 1
    }


def test_recode_reaches_filters_and_codes_and_never_chains():
    codes = {"sex": [1.0, 2.0, 2.0, 3.0], "pay": ["<=50K", "<=50K.", ">50K", ">50K"]}
    recode = ["sex:1=2", "sex:2=Male", "pay:<=50K.=<=50K"]
    result = evenhand.audit(
        codes, group="sex", decision="pay=>50K", recode=recode, where="sex != 3"
    )
    assert rates(result) == {"2": (0, 1), "Male": (1, 2)}
    for bad, message in (("sex:1", "write it as"), ("sec:1=a", '"sex"'), ("sex:1=a;1=b", "two")):
        with pytest.raises(InputError, match=message):
            evenhand.audit(codes, group="sex", decision="pay=>50K", recode=bad)


def test_a_full_stop_does_not_hide_a_positive_value(csv):
    path = csv("sex,income / F,>50K / F,>50K. / M,>50K / M,<=50K.")
    result = evenhand.audit(path, group="sex", decision="income=>50K")
    assert rates(result) == {"F": (2, 2), "M": (1, 2)} and '">50K."' in said(result)


CASES = pd.DataFrame(
    {
        "g": list("aaabbb"),
        "score text": ["Low", "High", None, "Medium", "low", "High"],
        "days_late": [0, 90, 120, 89, None, 400],
        "offer_date": ["2024-01-15", None, "-", "2024-03-01", "2024-03-02", None],
    }
)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("score text != Low", [(1, 2), (2, 3)]),
        ("days_late >= 90", [(2, 3), (1, 2)]),
        ("offer_date is not missing", [(1, 3), (2, 3)]),
        ("score text = High and days_late > 100", [(0, 2), (1, 3)]),
        ("offer_date < 2 Mar 2024", None),
        ("offer_date < '2 Mar 2024'", [(1, 1), (1, 2)]),
        ("score text=High,Medium", [(1, 2), (2, 3)]),
    ],
)
def test_a_decision_is_any_condition(condition, expected, on_engine):
    if expected is None:
        with pytest.raises(InputError, match="`decision`, character"):
            evenhand.audit(on_engine(CASES), group="g", decision=condition)
        return
    result = evenhand.audit(on_engine(CASES), group="g", decision=condition)
    assert list(rates(result).values()) == expected


def test_conditions_are_named_checked_and_tallied():
    options = {"group": "g", "decision": "score text != Low", "outcome": "days_late >= 90"}
    result = evenhand.audit(CASES, **options)
    assert "positive when score text != Low." in said(result)
    assert "outcome is positive when days_late >= 90." in said(result)
    assert evenhand.audit(evenhand.tally(CASES, **options)).estimates == result.estimates
    with pytest.raises(InputError, match='never "Lwo"'):
        evenhand.audit(CASES, group="g", decision="score text != Lwo")


def test_a_quantity_as_outcome_points_to_a_cut_off():
    table = {"g": list("ab") * 4, "d": [0, 1] * 4, "y": np.arange(8) + 17.3}
    with pytest.raises(InputError, match=r'"y >= X".*regression'):
        evenhand.audit(table, group="g", decision="d", outcome="y")


DAYS = [dt.date(2023, 12, 31), dt.date(2024, 1, 3), dt.date(2024, 3, 1), dt.date(2024, 3, 14)]


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y%m%d",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%-m/%-d/%y %I:%M %p",
            "%d-%b-%y",
        ),
        *("%B %d, %Y", "%a, %d %b %Y 23:00:00 -0800", "%Y-%m-%dT23:59:59Z", "%d%b%Y:10:00:00"),
    ],
)
def test_dates_in_their_usual_spellings(pattern):
    table = {"t": [*(day.strftime(pattern) for day in DAYS), "n/a"], "ok": [1, 0, 1, 1, 0]}
    result = evenhand.audit(
        table, group="t", decision="ok", bins="t=2024-03-01", where="t > 2023-12-31"
    )
    assert rates(result) == {"before 2024-03-01": (0, 1), "2024-03-01 and later": (2, 2)}


def test_dates_on_every_engine_and_in_tallies(on_engine):
    table = pd.DataFrame({"t": [f"{day:%d/%m/%Y}" for day in DAYS], "ok": [1, 0, 1, 1]})
    options = {"group": "t", "decision": "ok", "bins": {"t": ["01/03/2024"]}}
    expected = {"before 2024-03-01": (1, 2), "2024-03-01 and later": (2, 2)}
    assert rates(evenhand.audit(evenhand.tally(on_engine(table), **options))) == expected
    typed = on_engine(table.assign(t=pd.to_datetime(DAYS)))
    assert rates(evenhand.audit(typed, **options | {"bins": {"t": [DAYS[2]]}})) == expected


def test_an_ambiguous_date_needs_its_format():
    table = {"t": ["01/02/2024", "03/01/2024"], "g": ["a", "b"], "ok": [1, 0]}
    options = {"group": "g", "decision": "ok", "where": "t >= 2024-01-31"}
    with pytest.raises(InputError, match=r"row 1.*2024-01-02 or 2024-02-01.*date_format"):
        evenhand.audit(table, **options)
    for pattern, kept in (("DD/MM/YYYY", "a"), ("%m/%d/%Y %H:%M", "b"), ("dmy", "a")):
        assert list(rates(evenhand.audit(table, **options, date_format=pattern))) == [kept]
    with pytest.raises(InputError, match="one order"):
        evenhand.audit(table | {"t": ["13/02/2024", "02/13/2024"]}, **options)


ZONED = pd.DataFrame(
    {"t": pd.to_datetime(["2024-01-03 20:00", "2024-01-04 12:00"]), "g": "a", "ok": 1}
)
FROM_THE_FOURTH = {"group": "g", "decision": "ok", "where": "t >= 2024-01-04"}


@pytest.mark.parametrize("unit", ["us", "ns"])
@pytest.mark.parametrize("zone", ["America/Los_Angeles", "-08:30"])
def test_a_time_is_of_its_own_zones_day_on_every_path_and_machine(tmp_path, zone, unit):
    frame = ZONED.assign(t=ZONED.t.dt.tz_localize(zone).dt.as_unit(unit))
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.csv", tmp_path / "t.parquet"):
        assert evenhand.audit(data, **FROM_THE_FOURTH).rows.used == 1
    command = ["audit", tmp_path / "t.parquet", "--group=g", "--decision=ok", "--json=-"]
    elsewhere = subprocess.check_output(
        [sys.executable, "-m", "evenhand", *command, "--where", "t >= 2024-01-04"],
        env=os.environ | {"TZ": "Asia/Tokyo"},
    )
    assert json.loads(elsewhere)["rows"]["used"] == 1


@pytest.mark.spark
def test_zones_and_joined_files_on_spark(tmp_path, spark, csv):
    ZONED.assign(t=ZONED.t.dt.tz_localize("America/Los_Angeles")).to_parquet(tmp_path / "t.parquet")
    assert evenhand.audit(tmp_path / "t.parquet", **FROM_THE_FOURTH, engine="spark").rows.used == 1
    options = {"join": csv("id,sex / 1,F / 2,M", "who.csv"), "on": "id", "engine": "spark"}
    result = evenhand.audit(csv("id,ok / 1,1 / 2,0 / 3,1"), group="sex", decision="ok", **options)
    assert rates(result) == {"F": (1, 1), "M": (0, 1)}


def test_a_float_group_has_one_spelling(csv):
    for data in (csv("g,d / 1.0,1 / 2.0,0"), {"g": [1.0, 2.0], "d": [1, 0]}):
        for reference in ("g=1", "g=1.0"):
            result = evenhand.audit(data, group="g", decision="d", reference=reference)
            assert set(rates(result)) == {"1", "2"}


def test_a_class_that_is_never_predicted_is_audited():
    table = {"g": list("ab") * 4, "d": list("xxyyxxyy"), "y": list("xxyyzzzz")}
    result = evenhand.audit(table, group="g", decision="d", outcome="y", each_class=True)
    assert rates(result, "true_positive_rate", "z") == {"a": (0, 2), "b": (0, 2)}


APPLIED = pd.DataFrame(
    {
        "Applicant ID": ["p1", "p2", "p1", "p3", "p3", None, None],
        "g": list("abaaabb"),
        "on": [
            "1/20/2024",
            "2/1/2024",
            "12/1/2023",
            "3/1/2024",
            "3/2/2024",
            "1/1/2024",
            "1/1/2024",
        ],
        "hired": ["no", "yes", "yes", "no", "yes", "no", "no"],
    }
)


@pytest.mark.parametrize(
    ("keep", "hired"), [(None, 0), ("last", 2), ("max:on", 1), ("min:on", 1), ("max:hired", 2)]
)
def test_unique_keeps_one_row_a_person_by_a_stated_rule(keep, hired, on_engine):
    options = {"group": "g", "decision": "hired", "unique": "Applicant ID", "keep": keep}
    if on_engine.is_remote and keep in (None, "last"):
        with pytest.raises(InputError, match="have no order"):
            evenhand.audit(on_engine(APPLIED), **options)
        return
    result = evenhand.audit(on_engine(APPLIED), **options)
    assert rates(result) == {"a": (hired, 2), "b": (1, 3)}
    assert result.rows.left_out == {"repeats a person (--unique)": 2} and result.rows.read == 7
    assert ("the order of the rows decides" in said(result)) == (keep in (None, "last"))


def test_unique_comes_after_where_and_keeps_row_numbers():
    options = {"decision": "hired", "unique": "Applicant ID", "where": "hired = yes"}
    assert rates(evenhand.audit(APPLIED, group="g", **options)) == {"a": (2, 2), "b": (1, 1)}
    assert "For 2 people, --where removes one" in said(
        evenhand.audit(APPLIED, group="g", **options)
    )
    table = {"id": [1, 1, 2, 3], "g": list("aabb"), "d": [0, 0, 1, 1], "w": [1, 1, 1, -2]}
    with pytest.raises(InputError, match="row 4"):
        evenhand.audit(table, group="g", decision="d", unique="id", weight="w")


def test_repeated_rows_with_an_identifier_get_a_warning():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"applicant_id": np.arange(6000), "job_id": random.integers(0, 9, 6000)})
    people = people.assign(g=people.index % 2, d=random.random(6000) < 0.3)
    export, options = pd.concat([people, people[:900]]), {"group": "g", "decision": "d"}
    assert "repeated in 900 rows" in said(evenhand.audit(export, **options))
    assert "--unique" in said(evenhand.audit(export, **options))
    clean = evenhand.audit(people, **options)
    assert not clean.warnings
    assert evenhand.audit(export, **options, unique="applicant_id").estimates == clean.estimates


HIRES = pd.DataFrame({"id": [7, 8, 9, 10, None], "ok": [1, 0, 1, 1, 0], "note": "x"})
WHO = pd.DataFrame({"ID": ["007", " 8", "8", "9", "55"], "sex": list("FMMFM"), "note": "y"})


def test_join_brings_in_columns_and_reports_the_unmatched(on_engine):
    options = {"join": on_engine(WHO), "on": "id", "group": "sex", "decision": "ok"}
    result = evenhand.audit(on_engine(HIRES), **options)
    assert rates(result) == {"F": (2, 2), "M": (0, 1)}
    assert (result.rows.read, result.rows.left_out) == (5, {"unknown group": 2})
    assert list(result.rows.steps.values()) == [3, 2, 1]
    assert "1 match only without letter case or leading zeros" in said(result)
    assert '"note" is in both tables' in said(result)


def test_join_refuses_a_key_that_would_multiply_people_or_match_nobody():
    options = {"group": "sex", "decision": "ok", "on": "id"}
    with pytest.raises(InputError, match=r'2 different rows where "ID" is "8".*multiply'):
        evenhand.audit(HIRES, join=WHO.assign(sex=list("FMFFM")), **options)
    with pytest.raises(InputError, match=r'no row .* has a match.*"10".*"A'):
        evenhand.audit(HIRES, join=WHO.assign(ID="A" + WHO.ID), **options)
    with pytest.raises(InputError, match="needs"):
        evenhand.audit(HIRES, join=WHO, group="sex", decision="ok")


def test_keys_that_differ_only_in_case_stay_apart():
    who = {"key": ["aB", "Ab"], "sex": ["F", "M"]}
    table = {"id": ["Ab", "aB"], "ok": [1, 0]}
    result = evenhand.audit(table, join=who, on="id=key", group="sex", decision="ok")
    assert rates(result) == {"F": (0, 1), "M": (1, 1)}


def test_a_model_reads_joined_rows_in_their_order():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": random.permutation(5000), "g": random.choice(["a", "b"], 5000)})
    more = pd.DataFrame({"id": np.arange(5000), "x": random.random(5000)})
    options = {"group": "g", "model": lambda rows: rows.x * (rows.g == "a"), "threshold": 0.5}
    joined = evenhand.audit(table, join=more, on="id", **options)
    assert joined.estimates == evenhand.audit(table.merge(more), **options).estimates


def test_every_step_is_in_plans_and_certificates(csv, tmp_path):
    path = csv("id,risk,day / 1,Low,1/2/2024 / 1,Low,1/2/2024 / 2,High,3/4/2024 / 3,Low,5/6/2024")
    who = csv("id;sex / 1;W / 2;M / 3;9", "who.csv")
    plan, certificate = tmp_path / "plan.toml", tmp_path / "c.json"
    result = evenhand.audit(
        path,
        **{"join": who, "on": "id", "unique": "id", "recode": "sex:W=F", "missing": "sex=9"},
        **{"where": "day > 2024-01-15", "date_format": "dmy", "decision": "risk != Low"},
        **{"group": "sex", "save_plan": plan, "certificate": certificate},
    )
    assert rates(result) == {"F": (0, 1), "M": (1, 1)}
    assert evenhand.run(plan)[0].estimates == result.estimates
    assert evenhand.verify(certificate, data=path, join=who)
    assert not evenhand.verify(certificate, data=path, join=csv("id;sex / 1;M / 2;W", "other.csv"))
    counts = csv(PUBLISHED, "counts.csv")
    assert evenhand.verify(evenhand.audit(counts, **COUNTS, certificate=certificate), data=counts)


STAGES = ["applied", "screened", "interviewed", "offered"]
FUNNEL = pd.DataFrame(
    {
        "sex": np.repeat(["F", "M"], 1000),
        "status": np.repeat(STAGES * 2, [400, 450, 75, 75, 400, 300, 150, 150]),
    }
)


def test_a_funnel_gives_each_step_the_whole_and_the_step_that_loses_most(on_engine):
    result = evenhand.audit(on_engine(FUNNEL), group="sex", stages="status=" + ",".join(STAGES))
    assert rates(result, target="applied to offered") == {"F": (75, 1000), "M": (150, 1000)}
    assert rates(result, target="screened to interviewed") == {"F": (150, 600), "M": (300, 600)}
    assert [f.verdict for f in result.findings] == [
        "violation",
        "within",
        "violation",
        "within",
    ]
    assert result.findings[0].details["step_that_loses_most"] == "screened to interviewed"
    marked = [row for row in result.table("funnel").records() if row["loses_most"]]
    assert [(row["step"], row["ratio"]) for row in marked] == [("screened to interviewed", 0.5)]


def test_a_column_a_stage_gives_the_same_funnel():
    reached = FUNNEL.status.map(STAGES.index)
    wide = FUNNEL.assign(
        applied="2024-01-05",
        screened=np.where(reached > 0, "Y", "N"),
        interviewed=np.where(reached > 1, "3/14/2024", None),
        offered=np.where(reached > 2, "yes", None),
    )
    by_status = evenhand.audit(FUNNEL, group="sex", stages={"status": STAGES})
    for stages in (STAGES, ",".join(STAGES)):
        assert evenhand.audit(wide, group="sex", stages=stages).estimates == by_status.estimates
    wide.loc[:9, "screened"] = None
    waiting = evenhand.audit(wide, group="sex", stages=STAGES)
    assert rates(waiting, target="applied to offered")["F"] == (75, 990)
    assert "blank for 10 people" in said(waiting)


def test_a_stage_that_is_not_listed_is_never_guessed():
    table = FUNNEL.assign(status=["withdrew", *FUNNEL.status[1:]])
    with pytest.raises(InputError, match=r'"withdrew".*recode.*missing'):
        evenhand.audit(table, group="sex", stages={"status": STAGES})


def test_a_stray_spelling_does_not_pass_a_condition_in_silence():
    table = {"g": ["a"] * 5, "risk": ["Low", "Low.", "\uff2c\uff4f\uff57", "Lo", "High"]}
    result = evenhand.audit(table, group="g", decision="risk != Low")
    assert rates(result) == {"a": (2, 5)} and 'positive: "High", "Lo";' in said(result)


def test_a_key_of_zeros_alone_matches_as_other_padded_keys_do():
    people = {"id": ["000", "001", "002", "003"], "d": [1, 0, 1, 0]}
    result = evenhand.audit(
        people, group="g", decision="d", join={"id": [0, 1, 2, 3], "g": list("aabb")}, on="id"
    )
    assert result.rows.used == 4
    assert any("4 match only without" in each for each in result.warnings)


def test_keys_that_match_only_by_merging_two_people_are_refused_with_the_cause():
    people = {"id": ["07", "007", "008"], "d": [1, 0, 1]}
    groups = {"id": ["7", "8"], "g": ["a", "b"]}
    with pytest.raises(InputError, match="two keys of one table differ in nothing else"):
        evenhand.audit(people, group="g", decision="d", join=groups, on="id")


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-01 09:00", "2024-03-01 17:00"),
        ("2024-03-01T17:00:00.25Z", "2024-03-01T17:00:00.5Z"),
        ("2024-03-01 09:00:59+01:00", "2024-03-01 09:01:00+01:00"),
        ("3/21/24 12:30 AM", "3/21/24 9:05 AM"),
        ("3/21/24 12:30 PM", "3/21/24 1:05 p.m."),
        ("March 1, 2024 at 11:59 am CET", "March 1, 2024 at 12:00 pm CET"),
        ("2024-03-01", "2024-03-01 00:01"),
        ("2024-03-01 23:59", "2024-03-02"),
        (dt.datetime(2024, 3, 1, 9), dt.datetime(2024, 3, 1, 17)),
    ],
)
@pytest.mark.parametrize("keep", ["max", "min"])
def test_the_time_of_day_decides_which_row_is_the_latest(times, keep):
    """Each person is refused first and hired later, and the two rows come in either order."""
    table = {"id": [1, 1, 2, 2], "g": list("aabb"), "at": [*times, *times[::-1]], "d": [0, 1, 1, 0]}
    result = evenhand.audit(table, group="g", decision="d", unique="id", keep=f"{keep}:at")
    rates = [result.estimate("selection_rate", group).value for group in "ab"]
    assert rates == [keep == "max"] * 2


@pytest.mark.parametrize("as_stored", [list, pd.to_datetime])
def test_the_time_of_day_decides_on_every_engine(on_engine, as_stored):
    times = as_stored([f"2024-03-01 {hour}:30:00" for hour in ("09", "17", "17", "09")])
    table = pd.DataFrame({"id": [1, 1, 2, 2], "g": list("aabb"), "at": times, "d": [0, 1, 1, 0]})
    result = evenhand.audit(on_engine(table), group="g", decision="d", unique="id", keep="max:at")
    assert [result.estimate("selection_rate", group).value for group in "ab"] == [1, 1]


def with_placeholder(placeholder):
    """Half of b have no identifier, and none of those was hired."""
    ids = [*(f"P{at}" for at in range(200)), *[placeholder] * 100]
    table = {"id": ids, "g": ["a"] * 100 + ["b"] * 200, "d": [0, 1] * 100 + [0] * 100}
    return evenhand.audit(table, group="g", decision="d", unique="id")


@pytest.mark.parametrize("placeholder", ["Unknown", "-", "None", "n/a"])
def test_people_who_share_a_word_for_no_identifier_are_not_one_person(placeholder):
    assert with_placeholder(placeholder).estimate("selection_rate", "b").value == 0.25


def test_any_other_identifier_with_far_more_rows_than_the_rest_is_named():
    assert "identifier_outsized" in [each.code for each in with_placeholder("P-000").messages]
    assert "identifier_outsized" not in [each.code for each in with_placeholder("-").messages]
