"""Options in random combinations, on awkward tables. A run ends in a result or in InputError.

EVENHAND_SWEEP is the number of runs for each analysis, which `make sweep` raises.
"""

import os
import random

import numpy as np
import pytest
from contract_examples import EXAMPLES
from option_values import OWN, VALUES, table

import evenhand

RUNS = int(os.environ.get("EVENHAND_SWEEP", 5))


def with_gaps(rows):
    return rows.mask(np.random.default_rng(0).random(rows.shape) < 0.05)


TABLES = {
    "whole": lambda rows: rows,
    "twelve rows": lambda rows: rows[:12],
    "one row": lambda rows: rows[:1],
    "one group": lambda rows: rows[rows.g == "a"],
    "a group of one": lambda rows: rows.assign(g=rows.g.where(rows.index > 0, "lone")),
    "all alike": lambda rows: rows.assign(d=True, y=True, s=0.5, t=0.5),
    "a group all refused": lambda rows: rows.assign(d=rows.d & (rows.g != "c")),
    "gaps": with_gaps,
}


def drawn(name, seed):
    """The name of a table, and options that the analysis takes."""
    draw, example = random.Random(f"{name} {seed}"), EXAMPLES[name]
    known = {k: v for k, v in (VALUES | OWN.get(example.analysis, {})).items() if example.takes(k)}
    options = {}
    for option in draw.sample(sorted(known), min(draw.randint(2, 4), len(known))):
        value, *needs = known[option]
        options |= {k: v for each in needs for k, v in each.items() if example.takes(k)}
        options[option] = value
    return draw.choice(["whole"] * 3 + list(TABLES)), options


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(RUNS))
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_run_gives_a_result_or_names_what_is_wrong(name, seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, (shape, options) = EXAMPLES[name], drawn(name, seed)
    print(shape, options)
    try:
        result = example.run(TABLES[shape](table(example)), **options, html="r.html", json="r.json")
    except evenhand.InputError as error:
        assert len(str(error).split()) > 3
    else:
        assert evenhand.load("r.json").verdict == result.verdict
        assert str(result)
