"""Every error says what kind it is by a code, so that a program need not read its message."""

import pickle
import re
from pathlib import Path

import pandas as pd
import pytest

import evenhand
from evenhand.core.errors import InputError, import_extra

ROOT = Path(__file__).parents[2]
LOANS = ROOT / "examples" / "loans.csv"


def audit(data=LOANS, **options):
    return evenhand.audit(data, **{"group": "sex", "decision": "approved", **options})


def counterfactual(**options):
    return evenhand.counterfactual(LOANS, protected="sex", **options)


MISTAKES = {
    "bad_options": lambda: audit(decision=None),
    "bad_value": lambda: audit(level=7),
    "no_such_column": lambda: audit(group="gender"),
    "no_such_option": lambda: audit(groop="sex"),
    "not_found": lambda: audit(reference="sex=neither"),
    "bad_file": lambda: audit("nowhere.csv"),
    "bad_data": lambda: audit(decision="region"),
    "too_little_data": lambda: audit(where="age > 500"),
    "too_large": lambda: audit(group=["sex", "region", "age"], max_cells=10),
    "bad_graph": lambda: counterfactual(score="score", graph="sex -> income; income -> sex"),
    "bad_model": lambda: counterfactual(model=lambda _: None, graph="sex -> income"),
    "bad_proof": lambda: evenhand.prove("prove |~ |~"),
    "cannot_write": lambda: evenhand.report(audit(), "no/such/folder/report.html"),
    "unavailable": lambda: import_extra("no_such_package", "spark", "this"),
}


@pytest.mark.parametrize("code", MISTAKES)
def test_each_kind_of_mistake_has_its_code_which_survives_pickling(code):
    with pytest.raises(InputError) as raised:
        MISTAKES[code]()
    assert raised.value.code == pickle.loads(pickle.dumps(raised.value)).code == code


def test_an_error_in_a_plan_keeps_its_code_and_gains_its_place(tmp_path):
    pd.DataFrame({"sex": ["f", "m"], "hired": [0, 1]}).to_csv(tmp_path / "d.csv", index=False)
    plan = 'data = "d.csv"\n[[analysis]]\nkind = "audit"\ngroup = "sex"\ndecision = "fired"\n'
    (tmp_path / "plan.toml").write_text(plan)
    with pytest.raises(InputError, match=r"plan\.toml") as raised:
        evenhand.run(tmp_path / "plan.toml")
    assert (raised.value.code, raised.value.arguments) == ("no_such_column", {"column": "fired"})


def test_the_manual_lists_every_code():
    manual = (ROOT / "docs" / "reference" / "results.md").read_text("utf-8")
    codes = {each.code for each in (InputError, *InputError.__subclasses__())}
    assert codes <= {*MISTAKES, "bad_input"}
    assert not [code for code in {*codes, *MISTAKES} if f"`{code}`" not in manual]


def test_no_error_of_ours_is_raised_without_a_kind():
    source = Path(evenhand.__file__).parent
    bare = re.compile(r"(raise|return|=) InputError\(|class \w+\(InputError\)")
    found = {
        path.relative_to(source) for path in source.rglob("*.py") if bare.search(path.read_text())
    }
    assert found == {Path("core/errors.py")}
