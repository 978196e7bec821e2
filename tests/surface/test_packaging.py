"""What an installed copy must bring with it: its dependencies, and its functions' signatures."""

import ast
import importlib.metadata
import re
import runpy
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import evenhand
from evenhand.core.messages import in_keywords

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = """\
import evenhand
result = evenhand.audit("f.csv", group=["sex", "race"], threshold=0.5, reference={"sex": "m"})
print(result.finding("demographic_parity").summary.upper())
evenhand.audit("f.csv", grop="sex")
evenhand.scan("f.csv", depth=[3])
evenhand.adit("f.csv")
"""


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        each
        for name, own in project["optional-dependencies"].items()
        if name != "dev"
        for each in own
    ]
    declared = {
        re.match(r"[\w-]+", each)[0].lower() for each in (*project["dependencies"], *extras)
    }
    imported = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module]
                    if isinstance(node, ast.ImportFrom)
                    else [n.name for n in node.names]
                )
                imported |= {name.partition(".")[0] for name in names}
    homes = importlib.metadata.packages_distributions()
    for name in imported - sys.stdlib_module_names - {"evenhand"}:
        assert {home.lower().replace("_", "-") for home in homes.get(name, [name])} & declared, name


def test_the_signatures_are_current():
    maker = runpy.run_path(str(ROOT / "tools" / "make_signatures.py"))
    assert maker["TARGET"].read_text() == maker["stubs"](), "run tools/make_signatures.py"


def test_mypy_checks_keywords_against_an_installed_wheel(tmp_path):
    def python(*arguments, cwd):
        return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)

    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT).check_returncode()
    python("-m", "venv", "--without-pip", "env", cwd=tmp_path).check_returncode()
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(packages)
    (tmp_path / "use.py").write_text(PROGRAM)
    said = python("-m", "mypy", "--python-executable", "env/bin/python", "use.py", cwd=tmp_path)
    assert re.findall(r"use.py:(\d+): error", said.stdout) == ["4", "5", "6"], said.stdout
    assert 'did you mean "group"' in said.stdout


def test_an_error_names_keywords_in_python_and_flags_on_the_command_line(cli, examples):
    with pytest.raises(evenhand.InputError, match='`min_ratio` cannot be "2"'):
        evenhand.audit(examples / "loans.csv", min_ratio=2)
    assert '--min-ratio cannot be "2"' in cli("audit", examples / "loans.csv", "--min-ratio", 2).err


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("add --bins age=25,40.", 'add bins="age=25,40".'),
        ("give --min-size 30, or --group COL", "give min_size=30, or group=COL"),
        ('add --missing="n/a" if so', 'add missing="n/a" if so'),
        (
            '"a --value" and `evenhand tally --group x`',
            '"a --value" and `evenhand tally --group x`',
        ),
    ],
)
def test_flags_become_keywords_but_users_values_stay(flags, keywords):
    assert in_keywords(flags) == keywords
