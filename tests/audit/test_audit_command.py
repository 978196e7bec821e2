"""The command's contract: exit codes, JSON and files."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from audit_tables import audit_counts, selections

import evenhand
from evenhand.core.files import replacing

ROLES = ("--group", "g", "--decision", "d", "--count", "n")


@pytest.fixture
def saved(tmp_path):
    def save(**groups):
        pd.DataFrame(selections(**groups)).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(("second", "code"), [((5000, 10000), 0), ((1000, 10000), 1), ((2, 5), 3)])
def test_gate(cli, saved, second, code):
    path = saved(A=(5000, 10000), B=second)
    assert cli("audit", path, *ROLES).code == 0
    assert cli("audit", path, *ROLES, "--gate").code == code


def test_gate_raises_in_python():
    with pytest.raises(evenhand.GateError, match="violation") as failure:
        audit_counts(selections(A=(500, 1000), B=(100, 1000)), gate=True)
    assert failure.value.result.verdict == "violation"


def test_json_has_the_contracts_keys(cli, saved):
    document = cli("audit", saved(A=(0, 5), B=(0, 7)), *ROLES, "--json", "-").json
    assert (document["format"], document["analysis"]) == (1, "audit")
    assert {"read", "used", "left_out"} <= document["rows"].keys()
    wanted = {
        "estimates": "metric group n value low high method undefined",
        "gaps": "metric kind group reference value low high joint_low joint_high "
        "p_value p_adjusted undefined",
        "findings": "criterion attributes verdict summary",
    }
    for part, keys in wanted.items():
        assert document[part]
        assert all(
            set(keys.split()) <= each.keys() and "stratum" not in each for each in document[part]
        )


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--outcome", "nn"), 'did you mean "n"'),
        (("--level", "95"), '--level cannot be "95"'),
        (("--criterion", "equalised_odds"), 'did you mean "equalized_odds"'),
        (("--threshold", "1"), "--threshold needs --score"),
        (("--tolerance", "0.1", "--tolerance", "0.2"), "given twice"),
        (("--reference", "A"), "COL=V"),
        (("--grop", "g"), "--group"),
    ],
)
def test_bad_usage_gets_one_message(cli, saved, extra, message):
    ran = cli("audit", saved(A=(1, 2), B=(1, 2)), *ROLES, *extra)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_an_output_never_replaces_an_input(cli, saved, tmp_path):
    path = saved(A=(1, 2), B=(1, 2))
    before = path.read_bytes()
    (tmp_path / "link.html").symlink_to(path)
    for flag, target in (("--json", path), ("--html", tmp_path / "link.html")):
        assert cli("audit", path, *ROLES, flag, target).code == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), evenhand.InputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    (tmp_path / "r.json").write_text("old")
    with pytest.raises(raised), replacing(tmp_path / "r.json") as scratch:
        scratch.write_text("half")
        raise failure
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.json", "old")]


def test_a_saved_result_opens_whole(tmp_path):
    result = audit_counts(selections(A=(1, 20), B=(10, 20)))
    result.save(tmp_path / "r.json")
    assert evenhand.load(tmp_path / "r.json").to_dict() == result.to_dict()


def test_standard_input_and_light_imports(examples):
    arguments = [
        "-X",
        "importtime",
        "-m",
        "evenhand",
        "audit",
        "-",
        "--group",
        "sex",
        "--decision",
        "approved",
    ]
    ran = subprocess.run(
        [sys.executable, *arguments],
        input=(examples / "loans.csv").read_text(),
        capture_output=True,
        encoding="utf-8",
        check=True,
        env={**os.environ, "COLUMNS": "100"},
    )
    assert ran.stdout.startswith("VIOLATION")
    assert max(map(len, ran.stdout.splitlines())) <= 100
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert not imported & {"pandas", "scipy.stats", "sklearn", "networkx"}
