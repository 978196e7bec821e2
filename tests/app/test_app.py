"""The app through its addresses: what it keeps, what it refuses, and where it shows an error."""

import html
import io
import pickle
import re

import pytest

import evenhand
from evenhand.app.further import FURTHER
from evenhand.app.pages import create_app
from evenhand.app.runs import AuditRun
from evenhand.core.result_files import read_saved

TABLE = b"sex,hired,years\n" + b"F,no,1\nF,yes,x\nM,yes,3\nM,no,4\n" * 50
ROLES = {"group": "sex", "decision": "hired"}
ANSWERS = {"positive_is": "benefit", "law": "none"}


def blamed(page):
    """The name of the field that holds the error, and the error."""
    field = re.search(r'class="field wrong.*?role="alert">(.*?)<.*?name="(.*?)"', page.text, re.S)
    return field[2], html.unescape(field[1])


def set_up(user, roles=ROLES):
    audit = user.upload(TABLE)
    user.post(f"{audit}/columns", roles)
    user.post(f"{audit}/values", {"decision/hired": "yes"})
    return audit


def test_it_answers_only_its_own_browser(user):
    assert user.get("/").status_code == 200
    stranger = user.app.test_client()
    for path in ("/", "/?token=wrong", "/static/app.js", "/?token=%C3%A9"):
        assert stranger.get(path, base_url="http://127.0.0.1:8000").status_code == 403
    assert user.get("/?token=secret", headers={"Host": "other.test:8000"}).status_code == 403
    for headers in (
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert user.post("/audits", {"example": ""}, headers=headers).status_code == 403
    assert not list(user.folder.iterdir())


def test_uploads_are_limited_and_name_no_path(user, tmp_path):
    assert user.post("/audits", {"file": (io.BytesIO(bytes(2**22)), "a.csv")}).status_code == 413
    audit = user.upload(TABLE, "../../outside.csv")
    assert [path.name for path in tmp_path.rglob("outside*")] == ["outside.csv"]
    assert next(tmp_path.rglob("outside*")).parent.name == "files"
    (tmp_path / "private.csv").write_text("sex,secret\nF,1\n")
    named = {"join": str(tmp_path / "private.csv"), "on": "sex", "model": "x.py:f", "again": ""}
    assert "secret" not in user.post(f"{audit}/table", named).text
    for path in ("/audits/../table", f"{audit}/runs/1/report", f"{audit}/runs/1/further/scan"):
        assert user.get(path).status_code == 404


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_an_uploaded_pickle_is_never_loaded(user, tmp_path):
    content = pickle.dumps(Trap(tmp_path / "ran"))
    assert user.get(f"{user.upload(content, 'model.pkl')}/table").status_code == 422
    user.post("/verify", {"file": (io.BytesIO(content), "c.pkl")})
    assert not (tmp_path / "ran").exists()


def test_labels_stay_text(user):
    audit = user.upload(b'"<img src=x>",hired\n<script>a</script>,yes\nb,no\n')
    user.post(f"{audit}/columns", {"group": "<img src=x>", "decision": "hired"})
    for step in ("table", "columns", "values"):
        page = user.get(f"{audit}/{step}").text
        assert "&lt;img" in page and "<img" not in page and "<script>" not in page


def test_an_error_stands_beside_its_field_and_loses_no_choice(user):
    audit = user.upload(TABLE)
    page = user.post(f"{audit}/columns", {"group": ["sex", "years"], "where": "years > 1"})
    assert blamed(page)[0] == "decision"
    assert 'value="years" checked' in page.text and 'value="years &gt; 1"' in page.text
    page = user.post(
        f"{set_up(user)}/questions", ANSWERS | {"min_ratio": "eighty", "call": "hired"}
    )
    assert blamed(page)[0] == "min_ratio" and 'value="hired"' in page.text


def test_an_error_of_the_run_goes_back_to_the_step_that_caused_it(user):
    audit = set_up(user, ROLES | {"weight": "years"})  # A program goes on, whatever it was told.
    page = user.finish(user.post(f"{audit}/questions", ANSWERS))
    field, error = blamed(page)
    assert field == "weight" and error.startswith('people.csv, row 2: "years" should hold numbers')
    assert f'action="{audit}/columns"' in page.text


def test_a_run_can_be_cancelled(user):
    run = user.post(f"{set_up(user)}/questions", ANSWERS).location
    user.post(f"{run}/cancel")
    assert user.get(f"{run}/state").json.keys() == {"state", "doing", "share", "seconds"}
    assert "was stopped" in user.get(run).text


def test_audits_outlast_a_restart_and_are_deleted_with_their_data(user):
    audit = set_up(user)
    assert "Read the full report" in user.finish(user.post(f"{audit}/questions", ANSWERS)).text
    user.client = create_app(user.folder, "new", 8000, 2**20).test_client()
    user.get("/?token=new")
    assert f"{audit}/runs/1" in user.get("/").text
    assert str(user.folder) not in user.get(f"{audit}/runs/1/report").text
    summary = user.post(f"{audit}/runs/1/publish", {"format": "html", "auditor": "Example Audits"})
    assert "Example Audits" in summary.text and "50.0%" in summary.text
    user.post(f"{audit}/delete")
    assert not list(user.folder.iterdir())


def test_a_certificate_is_verified(user, examples):
    content = (examples / "counts.json").read_bytes()
    page = user.post("/verify", {"file": (io.BytesIO(content), "c.json")}).text
    assert "is valid" in page and "Proves" in page and "lowest for" in page
    forged = re.sub(rb'"count": (\d)', rb'"count": 9\1', content, count=1)
    assert "is not valid" in user.post("/verify", {"file": (io.BytesIO(forged), "c.json")}).text


@pytest.mark.parametrize(
    ("analysis", "choices"),
    [
        ("explain", {"feature": ["years of experience", "test result"]}),
        ("repair", {}),
        ("scan", {"feature": "test result"}),
        ("monitor", {"time": "applied", "period": "month"}),
    ],
)
def test_the_example_goes_on_to_each_further_analysis(user, analysis, choices, tmp_path, cli):
    audit = user.post("/audits", {"example": ""}).location.removesuffix("/table")
    user.post(f"{audit}/columns", {"group": "sex", "decision": "hired", "score": "score"})
    user.post(f"{audit}/values", {"decision/hired": "yes", "label/sex/F": "=Female"})
    user.finish(user.post(f"{audit}/questions", ANSWERS))
    further, second = f"{audit}/runs/1/further/{analysis}", f"{audit}/runs/2"
    assert FURTHER[analysis].title in user.get(further).text
    assert re.search(r">\s*Run\s*</button>", user.get(further).text)
    page = user.finish(user.post(further, choices))
    assert page.status_code == 200, re.findall('class="error".*', page.text)
    assert "Read the full report" in page.text

    data = tmp_path / "example-applicants.csv"
    data.write_bytes(next(user.folder.rglob(data.name)).read_bytes())
    for name in ("plan.toml", "result.json"):
        (tmp_path / name).write_bytes(user.get(f"{second}/together/{name}").data)
    shown, again = (
        read_saved(tmp_path / "result.json").results,
        evenhand.run(tmp_path / "plan.toml"),
    )
    assert [each.analysis for each in shown] == ["audit", analysis]
    assert [each.gaps for each in again] == [each.gaps for each in shown]
    rule = user.get(f"{second}/download/rule.json")
    assert rule.status_code == (200 if analysis == "repair" else 404)
    if analysis == "repair":
        (tmp_path / "rule.json").write_bytes(rule.data)
        assert cli("apply", tmp_path / "rule.json", data, "-o", tmp_path / "new.csv").code == 0


def test_a_funnel_is_put_in_order_and_compared_with_a_chosen_group(user):
    rows = b"F,Sifted\nF,Applied\nF,applied online\nM,Hired\nM,Sifted\nM,Applied\nF,Hired\n" * 30
    audit = user.upload(b"sex,status\n" + rows + b"F,Applied\n")
    user.post(f"{audit}/columns", {"group": "sex", "stages": "status"})
    places = {"stage/Applied": "1", "stage/applied online": "1", "stage/Hired": "3"}
    field, error = blamed(user.post(f"{audit}/values", places | {"stage/Sifted": ""}))
    assert field == "stage/Sifted" and "needs a place" in error
    user.post(f"{audit}/values", places | {"stage/Sifted": "2", "reference/sex": "=F"})
    user.finish(user.post(f"{audit}/questions", {}))
    (result,) = AuditRun(next(iter(user.app.config["STORE"])), 1).saved().results
    gap = result.gap("favourable_rate", {"sex": "M"}, "ratio", target="Applied to Sifted")
    assert gap.value == pytest.approx((60 / 90) / (60 / 121))


def test_whether_a_yes_is_good_is_always_asked(user):
    audit = set_up(user)
    assert 'value="benefit" checked' not in user.get(f"{audit}/questions").text
    assert blamed(user.post(f"{audit}/questions", {"law": "none"}))[0] == "positive_is"
