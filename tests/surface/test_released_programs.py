"""Programs that were written against a release still run.

Each list in released/ was printed by running this file with that release on the path.
"""

import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MODULES = ("kernel", "proofs.show", "scorers", "testing", "data", "judge", "options")


def _is_exported(module, name):
    if hasattr(module, "__all__"):
        return name in module.__all__
    home = getattr(getattr(module, name), "__module__", "")
    return name[0] != "_" and (name.isupper() or home.startswith(module.__name__))


def _members(owner):
    """The public methods, properties and fields of a class."""
    own = [base for base in getattr(owner, "__mro__", ()) if base.__module__.startswith("evenhand")]
    names = {name for base in own for name in [*vars(base), *inspect.get_annotations(base)]}
    return sorted(name for name in names if name[0] != "_")


@pytest.mark.parametrize("release", ["10e7c0d", "07652be"])
def test_every_name_that_a_release_let_programs_import_is_there_with_its_members(release):
    lines = (HERE / "released" / f"{release}.txt").read_text().splitlines()
    lost = []
    for module, name, *members in map(str.split, lines):
        found = getattr(importlib.import_module(module), name)
        lost += [f"{name}.{each}" for each in set(members) - set(_members(found))]
    assert len(lines) > 50 and not lost


def test_a_metric_judged_as_the_first_manual_shows_gets_the_first_releases_answers():
    program, loans = HERE / "programs" / "own_metric.py", HERE.parents[1] / "examples/loans.csv"
    printed = subprocess.check_output([sys.executable, program, loans], text=True)
    assert json.loads(printed) == json.loads(program.with_suffix(".json").read_text())


if __name__ == "__main__":
    for each in MODULES:
        module = importlib.import_module(f"evenhand.{each}")
        for name in sorted({*vars(module), *getattr(module, "__all__", ())}):
            if _is_exported(module, name):
                print(module.__name__, name, *_members(getattr(module, name)))
