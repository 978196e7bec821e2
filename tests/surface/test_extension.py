"""The example package is installed as its users would install it, and gets all that is promised."""

import json
import os
import subprocess
import sys

import pytest

import evenhand
from evenhand.render.digest import Digest

ROLES = ["--group", "sex", "--wait", "income", "--longest", "55"]


@pytest.fixture(scope="module")
def site(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--target"]
    subprocess.run([sys.executable, "-m", *install, folder, examples / "waits"], check=True)
    return folder


def python(site, *arguments, cwd=None):
    command, path = [sys.executable, *arguments], {"PYTHONPATH": str(site)}
    return subprocess.run(command, env=os.environ | path, cwd=cwd, capture_output=True, text=True)


def test_it_is_a_command_with_a_report_and_a_plan(site, examples, tmp_path):
    outputs = ["--json", "r.json", "--html", "r.html", "--save-plan", "plan.toml", "--gate"]
    ran = python(
        site, "-m", "evenhand", "waits", examples / "loans.csv", *ROLES, *outputs, cwd=tmp_path
    )
    assert ran.returncode == 1, ran.stderr
    headline = "The share who wait longer than 55 is higher for the group male than for the group"
    assert headline in " ".join(ran.stdout.split())
    assert headline in (tmp_path / "r.html").read_text()
    again = python(site, "-m", "evenhand", "run", "plan.toml", "--json", "-", cwd=tmp_path)
    saved = json.loads((tmp_path / "r.json").read_text())
    assert json.loads(again.stdout)["results"][0]["findings"] == saved["findings"]
    assert "wait too long?" in python(site, "-m", "evenhand", "--help").stdout

    # Here the package is not installed, and its result still has a first page.
    page = Digest([evenhand.load(tmp_path / "r.json")]).first_page
    assert page.answers[0].short == "male" and "long wait rate is higher" in page.headline


def test_it_is_a_function_that_takes_arrays(site):
    code = "import evenhand; r = evenhand.waits(group=['a', 'b'] * 200, wait=[10, 50] * 200)"
    assert python(site, "-c", f"{code}; print(r.verdict)").stdout.strip() == "violation"


def test_it_passes_the_contract_suite(site, examples, tmp_path):
    ran = python(site, "-m", "pytest", "-q", examples / "waits" / "test_waits.py", cwd=tmp_path)
    assert ran.returncode == 0 and "10 passed" in ran.stdout, ran.stdout


def test_a_broken_package_is_named_and_stops_nothing_else(examples, tmp_path):
    (record := tmp_path / "broken-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[evenhand.analyses]\nlost = nowhere:LOST\n")
    ran = python(tmp_path, "-m", "evenhand", "lost", examples / "loans.csv")
    assert ran.returncode == 2 and "cannot be loaded from nowhere:LOST" in ran.stderr
    assert python(tmp_path, "-m", "evenhand", "--help").returncode == 0
