import html
import json
import shutil
import tomllib

import pandas as pd
import pytest

import evenhand
from evenhand import GateError, InputError
from evenhand.analyses.registry import ANALYSES

AUDIT = '[[analysis]]\nkind = "audit"\ngroup = "sex"\ndecision = "approved"\n'
PLAN = f'data = "loans.csv"\n{AUDIT}'


@pytest.fixture
def folder(tmp_path, examples, monkeypatch):
    """A folder of data, which is not the working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audit").mkdir()
    pd.read_csv(examples / "loans.csv", nrows=600).to_csv("audit/loans.csv", index=False)
    return tmp_path / "audit"


def write(folder, text, encoding="utf-8"):
    (folder / "plan.toml").write_text(text, encoding=encoding)
    return folder / "plan.toml"


def test_a_saved_plan_repeats_its_command_from_anywhere(folder, cli):
    (folder.parent / "plans").mkdir()
    first = cli(
        *("audit", "audit/loans.csv", "--group", "sex", "--group", "age", "--bins", "age=30,50.5"),
        *("--decision", "approved=yes", "--reference", "sex=male", "--min-ratio", 0.9),
        *("--where", 'region != "Islands"', "--save-plan", "plans/p.toml", "--json", "-"),
    )
    assert (
        tomllib.loads((folder.parent / "plans/p.toml").read_text())["data"] == "../audit/loans.csv"
    )
    (again,) = cli("run", "plans/p.toml", "--json", "-").json["results"]
    assert all(
        again[part] == first.json[part] for part in ("estimates", "gaps", "findings", "rows")
    )


def test_awkward_text_survives_a_saved_plan(folder):
    name, reason = 'a "b"\\ = [c]', 'One.\n"""Two"""\r\n\\three'
    frame = pd.DataFrame({name: ["x\ny", "z"] * 5, "approved": [1, 0] * 5})
    options = {"group": name, "decision": "approved", "reference": {name: "z"}}
    first = evenhand.audit(
        frame, **options, profile="canada", justification=reason, save_plan="p.toml"
    )
    with pytest.raises(InputError, match="give `data`"):
        evenhand.run("p.toml")
    (again,) = evenhand.run("p.toml", data=frame)
    assert (again.gaps, again.setup["justification"]) == (first.gaps, reason)


def test_power_writes_a_plan_without_data(folder):
    evenhand.power(rate=0.75, gap=0.05, save_plan="p.toml")
    assert evenhand.run("p.toml")[0].estimate("required_n").value == 1094


def test_shared_options_the_joint_level_and_the_gate(folder, cli):
    plan = write(
        folder,
        """data = "loans.csv"
        joint = true
        title = "<b>Loans</b>"
        justification = "Income is needed."
        [shared]
        decision = "approved"
        group = ["sex"]
        where = "age > 30"
        [[analysis]]
        kind = "audit"
        profile = "canada"
        [[analysis]]
        kind = "audit"
        title = "Every age"
        unset = ["where"]
        [[analysis]]
        kind = "power"
        rate = 0.75
        gap = 0.05
        """,
        encoding="utf-16",
    )
    ran = cli("run", plan, "--gate", "--json", "out.json", "--html", "out.html")
    older, everyone, power = json.loads((folder.parent / "out.json").read_text())["results"]
    assert ran.code == 1
    assert older["rows"]["used"] < everyone["rows"]["used"] == 600
    assert [each["setup"]["level"] for each in (older, everyone, power)] == [0.975, 0.975, 0.95]
    assert older["setup"]["justification"] == "Income is needed."
    page = (folder.parent / "out.html").read_text()
    assert "&lt;b&gt;Loans" in page
    assert "Every age" in page
    with pytest.raises(GateError):
        evenhand.run(plan, gate=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAN + "tolerence = 0.1", r'analysis 1 \(audit\).*did you mean "tolerance"'),
        ('rational = "x"\n' + PLAN, 'did you mean "rationale"'),
        (PLAN + '[shared]\ngruop = "sex"', r'\[shared\].*did you mean "group"'),
        (PLAN.replace('"audit"', '"audits"'), 'did you mean "audit"'),
        (PLAN + 'rationale = "x"', "move it above"),
        (PLAN + 'html = "elsewhere.html"', "a plan does not choose"),
        (PLAN + "level = 95", "`level` cannot be"),
        (PLAN + "level = high\n", "line 6"),
        ("format = 2\n" + PLAN, "upgrade"),
        ("title = 3\n" + PLAN, "title cannot be"),
        ("", "no analysis"),
        (PLAN.replace("loans.csv", "lost.csv"), "lost.csv"),
        (PLAN + '[[analysis]]\nkind = "regression"\n[shared]\ntolerance = 1', "in each analysis"),
    ],
)
def test_a_bad_plan_is_refused_with_the_place_and_the_fix(folder, text, message):
    with pytest.raises(InputError, match=message):
        evenhand.run(write(folder, text))


@pytest.mark.parametrize("output", ["audit/plan.toml", "audit/loans.csv"])
def test_outputs_never_replace_inputs(folder, output):
    with pytest.raises(InputError, match="is an input"):
        evenhand.run(write(folder, PLAN), html=output)


def test_code_runs_only_with_the_flag(folder, cli):
    (folder / "model.py").write_text(
        "import pathlib\npathlib.Path('loaded').touch()\nscore = lambda rows: rows.income / 100\n"
    )
    step = '[[analysis]]\nkind = "individual"\nfeature = "income"\n'
    for line in ('model = "model.py:score"', "allow_pickle = true", 'spark = "local[1]"'):
        ran = cli("run", write(folder, f"{PLAN}{step}{line}"))
        assert (ran.code, ran.out) == (2, "")
        assert "--allow-code" in ran.err
    assert not (folder.parent / "loaded").exists()
    plan = write(folder, f'data = "loans.csv"\n{step}model = "model.py:score"')
    assert cli("run", plan, "--allow-code").code == 0
    assert (folder.parent / "loaded").exists()


def test_the_example_runs_every_kind_of_analysis_into_one_report(tmp_path, examples, cli):
    shutil.copytree(examples, tmp_path / "examples")
    for name, rows in {"loans": 500, "rents": 300, "searches": 300, "letters": 4}.items():
        pd.read_csv(examples / f"{name}.csv", nrows=rows).to_csv(
            tmp_path / f"examples/{name}.csv", index=False
        )
    report = tmp_path / "report.html"
    ran = cli(
        "run", tmp_path / "examples/plan.toml", "--allow-code", "--html", report, "--json", "-"
    )
    assert {result["analysis"] for result in ran.json["results"]} == set(ANALYSES)
    assert all(
        result["setup"]["title"] in html.unescape(report.read_text())
        for result in ran.json["results"]
    )
