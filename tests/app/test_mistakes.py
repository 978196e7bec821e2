"""A beginner's mistakes, each caught before the run and beside its field."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from app_user import Screen, User

import evenhand
from evenhand.app.runs import AuditRun
from evenhand.core.result_files import read_saved


def table(people=600, **more):
    at = np.arange(people)
    is_woman = at % 2 == 0
    columns = {
        "Applicant ID": at + 1000,
        "sex": np.where(is_woman, "Female", "Male"),
        "hired": np.where(at // 2 % 10 < np.where(is_woman, 2, 6), "yes", "no"),
        "flagged for fraud": np.where(at // 2 % 10 < np.where(is_woman, 5, 1), "yes", "no"),
    }
    made = {name: make(at) for name, make in more.items()}
    return pd.DataFrame(columns | made).to_csv(index=False).encode()


def result_of(user, screen):
    (audit,) = user.app.config["STORE"]
    return AuditRun(audit, int(screen.address.rpartition("/")[2])).saved().results[0]


def test_the_review_says_back_what_will_be_tested(user):
    review = user.walk(user.begin("hiring", table()), until="review")
    assert "Of 300 women, 60 were hired. Of 300 men, 180 were hired." in review.text
    assert "Being hired is good for the person." in review.text


def test_what_rested_on_the_decision_is_asked_again(user):
    first = user.walk(user.begin("model", table()), {"call": "hired"})
    audit = first.address.partition("/runs")[0]
    user.go_on(user.open(f"{audit}/columns"), {"decision": "flagged for fraud"})
    assert user.open(f"{audit}/review").step == "values"
    questions = user.go_on(user.open(f"{audit}/values"))
    assert (questions.filled["positive_is"], questions.filled["call"]) == ([], [""])
    assert user.go_on(questions).refusal[0] == "positive_is"
    headline = user.walk(questions)[".headline"]
    assert "Female" in headline.split(" as often")[0] and "five times" in headline
    assert "hired" not in headline


def test_a_job_asks_the_side_when_the_column_contradicts_it(user):
    start = user.begin("hiring", table())
    values = user.walk(start, {"decision": "flagged for fraud"}, until="values")
    assert values.filled["decision/flagged for fraud"] == []
    refused = user.walk(values, {"decision/flagged for fraud": "yes"})
    assert refused.refusal[0] == "positive_is"


@pytest.mark.parametrize(
    ("job", "column", "labels"),
    [
        ("layoff", "Retained", ["Yes", "No"]),
        ("layoff", "Active", ["Y", "N"]),
        ("layoff", "Result", ["Selected", "Not selected"]),
        ("lending", "Denied", ["0", "1"]),
        ("hiring", "Status", ["Hired", "Offer declined", "Not selected"]),
        ("lending", "Action", ["Originated", "Approved", "Denied"]),
    ],
)
def test_no_yes_is_proposed_where_the_words_leave_a_doubt(user, job, column, labels):
    content = table(**{column: lambda at: np.array(labels)[at // 2 % len(labels)]})
    refused = user.walk(user.begin(job, content), {"decision": column})
    assert refused.refusal[0] == f"decision/{column}"


def test_a_blank_can_mean_no(user):
    content = table(Promoted=lambda at: np.where(at // 2 % 10 < 2 + at % 2 * 4, "Yes", ""))
    values = user.walk(user.begin("hiring", content), {"decision": "Promoted"}, until="values")
    assert user.go_on(values).refusal[0] == "blank/Promoted"
    review = user.walk(values, until="review")
    assert "Of 300 women, 60 were promoted. Of 300 men, 180 were promoted." in review.text
    assert "20 in 100 against 60" in user.walk(review)[".headline"]


@pytest.mark.parametrize(
    ("job", "header", "said"),
    [
        ("hiring", "Rejected,Hired", "Of 100 women, 40 were hired"),
        ("hiring", "Hired,Not hired", "Of 100 women, 60 were hired"),
        ("layoff", "Retained,Laid off", "Of 100 women, 40 were laid off"),
    ],
)
def test_counts_of_yes_and_no_are_added(user, job, header, said):
    content = f"Gender,{header}\nWomen,60,40\nMen,52,48\n".encode()
    assert said in user.walk(user.begin(job, content), until="review").text


def test_prices_are_of_those_who_got_a_loan(user):
    content = table(Denied=lambda at: at // 2 % 3 // 2, income=lambda at: at % 41)
    content = pd.read_csv(io.BytesIO(content)).eval("rate = 5 + 90 * Denied").to_csv(index=False)
    answers = {"decision": "Denied", "feature": "income", "amount": "rate"}
    answers |= {"decision/Denied": "1", "positive_is": "burden"}
    review = user.walk(user.begin("lending", content.encode()), answers, until="review")
    assert "Among 200 women, the mean “rate” is 5." in review.text


def test_controls_are_refused_for_a_table_of_totals(user):
    content = b"sex,product,applicants,approved,rate\nF,a,100,40,5.1\nM,a,100,60,5.2\n"
    answers = {
        "feature": "product",
        "amount": "rate",
        "count": "applicants",
        "selected": "approved",
    }
    refused = user.walk(user.begin("lending", content), answers)
    assert (refused.step, refused.refusal[0]) == ("columns", "feature")


def test_words_and_codes_among_ages_are_unknown(user):
    content = table(
        Age=lambda at: np.select([at < 10, at < 30], ["Unknown", "999"], (20 + at % 40).astype(str))
    )
    review = user.walk(user.begin("hiring", content), until="review")
    assert "People of unknown group: 30 in Age" in review.text


def test_other_people_s_columns_are_not_proposed(user):
    content = table(**{"Manager ID": lambda at: at % 50, "Manager gender": lambda at: at % 3})
    columns = user.go_on(user.begin("hiring", content))
    assert columns.filled["group"] == ["sex"] and "more than once" not in columns.text


def test_pay_is_compared_at_like_working_time(user):
    content = table(FTE=lambda at: 1 - (at % 4 == 0) / 2, Salary=lambda at: 40_000 + at % 7)
    assert user.go_on(user.begin("pay", content)).filled["feature"] == ["FTE"]


def test_following_over_time_shows_a_steady_gap_too(user):
    content = table(day=lambda at: np.datetime64("2025-01-01") + at * 7 % 700)
    assert "Violation" in user.walk(user.begin("time", content))[".conclusion"]
    years = user.walk(user.begin("time", table(Year=lambda at: 2021 + at % 3)), {"time": "Year"})
    assert years.refusal == ("time", 'This needs the day of each decision, which "Year" lacks.')


def test_a_threshold_is_asked_again_for_another_score(user):
    content = table(score=lambda at: at % 7 / 7, points=lambda at: at % 90)
    answers = {"decision": "", "score": "score", "threshold": "0.5"}
    values = user.walk(user.begin("model", content), answers, until="values")
    columns = user.open(values.action.replace("values", "columns"))
    again = user.go_on(columns, {"score": "points"})
    assert again.refusal[0] == "threshold" and again.filled["threshold"] == [""]


COUNTS = b'category,applicants,selected,% selected\nWomen,"1,200",300,25\nMen,"2,100",840,40\n'


@pytest.mark.parametrize(
    ("content", "answers", "field", "words"),
    [
        (table(), {"group": "Applicant ID"}, "group", "tells people apart"),
        (table(), {"group": ["sex", "hired"]}, "group", "already the answer to"),
        (table(), {"strata": "sex"}, "strata", "already the answer to"),
        (table(), {"where": "sex == == 1"}, "where", ""),
        (table(), {"where": "colour = 1"}, "where", "colour"),
        (COUNTS, {"selected": "% selected"}, "selected", "percentage"),
    ],
    ids=["identifier", "decision", "pool", "grammar", "column", "percentage"],
)
def test_a_column_in_the_wrong_part_is_refused_on_its_own_page(
    user, content, answers, field, words
):
    columns = user.go_on(user.begin("hiring", content))
    refused = user.go_on(columns, answers)
    assert (refused.step, refused.refusal[0]) == ("columns", field)
    assert words in refused.refusal[1]


def test_a_table_of_counts_is_recognised_and_its_ratio_shown(user):
    columns = user.go_on(user.begin("hiring", COUNTS))
    assert (columns.filled["count"], columns.filled["selected"]) == (["applicants"], ["selected"])
    assert not columns.page.select_one("details [name=count]")
    done = user.walk(columns)
    assert "0.625" in done["table.grid"]


def test_an_ambiguous_number_leads_to_the_field_that_settles_it(user, examples):
    start = user.begin("pay", (examples / "jobs" / "payroll.csv").read_bytes())
    refused = user.walk(start, {"amount": "Basic pay"})
    assert refused.refusal[0] == "decimal"
    done = user.walk(user.go_on(refused, {"decimal": "."}), {"law": "uk-pay-gap"})
    assert "Gap in mean pay" in done.text and "must be of hourly pay" in done[".warnings"]


def test_spellings_must_be_merged_or_kept_apart(user):
    content = table(sex=lambda at: np.array(["Female", "Male", "F", "M", "Female", "man"])[at % 6])
    values = user.walk(user.begin("hiring", content), until="values")
    assert values.suggested == {
        "label/sex/F": "=Female",
        "label/sex/M": "=Male",
        "label/sex/man": "=Male",
    }
    assert user.go_on(values).refusal[0] == "label/sex/F"
    declined = user.go_on(values, values.suggested | {"label/sex/M": "(itself)"})
    assert "Of 300 women, 60" in (review := user.go_on(declined).text) and "Of 200 men" in review


def test_a_second_file_joins_by_a_key_of_another_name_and_can_be_removed(user):
    start = user.begin("hiring", table())
    rows = "".join(f"{n},{'AB'[n % 2]}\n" for n in range(1000, 1450))
    second = io.BytesIO(f"candidate,race\n{rows}".encode()), "second.csv"
    joined = user.go_on(start, {"join": second})
    assert (joined.filled["on"], joined.filled["on_theirs"]) == (["Applicant ID"], ["candidate"])
    assert "candidate (75.0% match)" in joined.text and "race" in joined["thead"]
    wrong = user.go_on(joined, {"on": "sex"})
    assert wrong.refusal[0] == "on"
    removed = user.go_on(wrong, {"remove": ""})
    assert removed.status == 200 and "race" not in removed["thead"]
    assert not list(user.folder.rglob("second.csv"))


def test_stage_columns_are_ordered_by_how_many_reached_each(user):
    def reached(share):
        return lambda at: np.where(at // 2 % 10 < share, "yes", "no")

    content = table(hired=reached(2), Screened=reached(8), Interviewed=reached(5))
    values = user.walk(user.begin("hiring", content), until="values")
    places = {name: values.filled[f"stage/{name}"] for name in ("Screened", "Interviewed", "hired")}
    assert places == {"Screened": ["1"], "Interviewed": ["2"], "hired": ["3"]}
    turned = user.walk(values, {"stage/hired": "1", "stage/Screened": "3"})
    assert turned.step == "values" and "from first to last" in turned.refusal[1]


def test_codes_are_named_and_those_who_declined_can_be_a_group(user):
    content = table(
        sex=lambda at: at % 2 + 1,
        race=lambda at: np.array(["A", "B", "Declined to state"])[at % 3],
    )
    answers = {"name/sex/1": "Women", "name/sex/2": "Men", "reference/sex": "=2"}
    answers["label/race/Declined to state"] = "(itself)"
    review = user.walk(user.begin("hiring", content), answers, until="review").text
    assert "Of 300 women, 60 were hired" in review and "compared with Men" in review
    assert "Of 200 people in the group Declined to state" in review


def test_people_who_withdrew_are_left_out(user):
    content = table(hired=lambda at: np.array(["Hired", "Rejected", "Withdrew"])[at // 2 % 3])
    review = user.walk(user.begin("hiring", content), until="review")
    assert "Of 200 women, 100 were hired" in review.text


def test_a_score_with_no_cut_off_is_compared(user):
    content = table(score=lambda at: at % 2 * 30 + at % 47)
    done = user.walk(user.begin("model", content), {"decision": "", "positive_is": "benefit"})
    result = result_of(user, done)
    assert (result.analysis, result.verdict) == ("compare", "violation")


def scored(user, **answers):
    content = table(2000, score=lambda at: (at * 37 % 100 + at % 2 * 20) / 120)
    answers = {"decision": "", "threshold": "0.5", "positive_is": "benefit"} | answers
    return user.walk(user.begin("model", content), answers)


def test_a_document_holds_the_page_s_own_run_or_those_picked(user, tmp_path):
    first = scored(user)
    form = user.open(f"{first.address}/further/repair")
    assert user.go_on(form, {"places": "3,222"}).refusal[0] == "places"
    second, third = (user.go_on(form, {"places": places}) for places in ("1,000", "600"))

    def places_in(address):
        (tmp_path / "all.json").write_bytes(user.get(address).data)
        return [each.setup.get("places") for each in read_saved(tmp_path / "all.json").results]

    assert places_in(f"{second.address}/together/result.json") == [None, 1000]
    assert user.open(second.address).filled["run"] == ["1", "2"]
    assert places_in(f"{third.address}/together/result.json?chosen&run=2&run=3") == [1000, 600]


def test_only_what_the_law_allows_is_offered(user):
    assert "Try other cut-offs" not in scored(user, law="us-lending").text


def test_where_no_rule_is_found_the_advice_names_the_app_s_fields(user):
    content = table(
        2000,
        score=lambda at: (at * 37 % 100 + at % 2 * 20) / 120,
        sex=lambda at: np.where(at < 6, "X", np.where(at % 2, "Male", "Female")),
    )
    answers = {"decision": "", "threshold": "0.5", "positive_is": "benefit"}
    first = user.walk(user.begin("model", content), answers)
    failed = user.go_on(user.open(f"{first.address}/further/repair"))
    assert "No rule was found" in failed.text and "“The smallest group to judge”" in failed.text
    assert "the setting" not in failed.text


def test_a_summary_takes_real_dates_and_publishes_no_single_person(user):
    content = table(sex=lambda at: np.where(at == 0, "X", np.where(at % 2, "Male", "Female")))
    form = user.open(user.walk(user.begin("hiring", content)).address + "/publish")
    for text in ("banana", "2026-13-45"):
        assert user.go_on(form, {"audit_date": text}).refusal[0] == "audit_date"
    assert user.go_on(form, {"audit_date": "March 2026"}).refusal[0] == "suppress_below"


def test_a_certificate_is_offered_and_what_it_only_claims_is_set_apart(user):
    done = user.walk(user.begin("hiring", table()))
    certificate = user.get(done.page.find("a", string=lambda t: "certificate" in t)["href"]).json
    certificate["assumptions"] = ["Approved by the regulator."]
    upload = io.BytesIO(json.dumps(certificate).encode()), "c.json"
    proved, claimed = Screen(user.post("/verify", {"file": upload})).text.split("Only claims")
    assert 'lowest for "Female" (20.0%)' in proved
    assert "regulator" in claimed and "regulator" not in proved


@pytest.mark.parametrize("name", ["応募者.csv", "my hires (2026) [final].csv"])
def test_the_plan_and_the_report_use_the_user_s_name_for_the_file(user, tmp_path, name):
    done = user.walk(user.begin("hiring", table(), name))
    (tmp_path / name).write_bytes(table())
    (tmp_path / "plan.toml").write_bytes(user.get(f"{done.address}/download/plan.toml").data)
    shown = result_of(user, done)
    assert evenhand.run(tmp_path / "plan.toml")[0].gaps == shown.gaps
    assert shown.setup["data"] == name
    past = user.open("/")[".past"]
    assert name in past and "Check hiring or promotions Violation" in past


def test_audits_saved_by_07652be_open_and_go_on(tmp_path):
    shutil.copytree(Path(__file__).with_name("saved"), tmp_path / "audits")
    user = User(tmp_path / "audits")
    home = user.open("/")
    first, second = (link["href"] for link in home.page.select(".past p a"))
    assert "38 in 100 against 49" in home.text
    for address in (first, second):
        assert "Read the full report" in user.open(address).text
        for file in ("report", "download/plan.toml", "together/figures.xlsx"):
            assert user.get(f"{address}/{file}").status_code == 200
    assert "Read the full" in user.go_on(user.open(f"{first}/further/scan")).text
    again = user.walk(user.open(first.replace("runs/1", "review")))
    assert again[".headline"] == user.open(first)[".headline"]
