"""Everything that Evenhand parses, with small random changes. Only InputError may be raised.

EVENHAND_SWEEP scales the number of examples, as `make sweep` does.
"""

import contextlib
import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.causal.reading import parse_graph
from evenhand.kernel import check_json
from evenhand.proofs.notation import parse

TESTS = Path(__file__).parents[1]
SAVED = TESTS / "surface" / "format-1"
SCALE = int(os.environ.get("EVENHAND_SWEEP", 5))
pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore")]


def fuzzed(examples):
    checks = list(HealthCheck)
    return settings(
        max_examples=examples * SCALE, derandomize=True, deadline=None, suppress_health_check=checks
    )


ODD_WORDS = ["", "\0", "\n", "\\", '"', "'", "(" * 3000, "9" * 5000, "1e999", "nan", "²", "\ud800"]


@st.composite
def changed_text(draw, texts):
    """One of the texts, with a few of its words and signs removed, added or replaced."""
    words = re.findall(r"\w+|\s+|\W", draw(st.sampled_from(texts)))
    others = st.sampled_from(sorted({*re.findall(r"\w+|\W", " ".join(texts)), *ODD_WORDS}))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(words)))
        words[at : at + draw(st.integers(0, 2))] = [draw(others)]
    return "".join(words)


ODD_VALUES = [None, True, 0, -1, 3, 10**30, 1e308, 0.5, "", "x", "1/0", [], [[]], [0], {}, {"": 0}]


@st.composite
def changed_json(draw, paths):
    """One of the documents, with one value removed or replaced."""
    document = json.loads(draw(st.sampled_from(paths)).read_text("utf-8"))

    def places(node):
        keys = list(node) if isinstance(node, dict) else range(len(node))[:3]
        for key in keys:
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    every = list(places(document))
    node, key = every[draw(st.integers(0, len(every) - 1))]
    if draw(st.integers(0, 5)):
        node[key] = draw(st.sampled_from(ODD_VALUES))
    else:
        del node[key]
    return json.dumps(document)


def only_input_errors():
    return contextlib.suppress(evenhand.InputError)


PEOPLE = pd.DataFrame(
    {
        "sex": ["female", "male"] * 10,
        "age": range(20, 60, 2),
        "score": [at / 20 for at in range(20)],
        "hired": [0, 0, 1, 1] * 5,
        "day": pd.date_range("2025-01-01", periods=20),
    }
)
CONDITIONS = [
    "age >= 30 and not (sex = 'male' or score < 0.5)",
    'sex in (female, "male") and age between 20 and 50',
    "`score` is not missing and day > 2025-01-05 or hired != 1",
]


@fuzzed(15)
@given(changed_text(CONDITIONS))
def test_conditions(text):
    with only_input_errors():
        assert evenhand.audit(PEOPLE, group="sex", decision="hired", where=text).rows.read == 20


GRAPHS = [
    'sex, "first job" -> income -> score; age <-> income\n# a note',
    'dag { bb="0,0,1,1" A [exposure,pos="1,2"] U [latent] A -> M -> Y; U -> {A Y} M <- U }',
    'digraph g { node [shape=box]; A -> {B C} [dir=both]; subgraph s { "B" -> D:n } }',
]


@fuzzed(40)
@given(changed_text(GRAPHS))
def test_graphs(text):
    with only_input_errors():
        assert parse_graph(text) is not None


NOTATION = [path.read_text("utf-8") for path in sorted(TESTS.parent.glob("examples/*.proof"))]


@fuzzed(40)
@given(changed_text(NOTATION))
def test_proof_notation(text):
    with only_input_errors():
        assert parse(text) is not None


@fuzzed(60)
@given(changed_json(sorted(SAVED.glob("certificate-*.json"))))
def test_certificates(text):
    """The kernel raises nothing: it answers that a certificate holds, or why not."""
    assert check_json(text) is not None


@fuzzed(20)
@given(changed_json([TESTS / "surface" / "rules" / "thresholds-format-1.json"]))
def test_rules(tmp_path, text):
    (path := tmp_path / "rule.json").write_text(text)
    with only_input_errors():
        assert set(evenhand.apply(path, PEOPLE).repaired.dropna()) <= {0, 1}


@fuzzed(10)
@given(changed_json([SAVED / "tally.json"]))
def test_tallies(tmp_path, text):
    (path := tmp_path / "tally.json").write_text(text)
    with only_input_errors():
        assert evenhand.audit(path).verdict


LATER = {"date": ["2026-02-16"] * 2, "g": ["a", "b"], "d": [1, 0], "y": [1, 0], "s": [0.5, 0.1]}
WATCH = {"time": "date", "group": "g", "decision": "d", "outcome": "y", "score": "s"}
WATCH |= {"criterion": "demographic_parity"}


@fuzzed(10)
@given(changed_json([TESTS / "monitor" / "state-format-1.json"]))
def test_states(tmp_path, text):
    (path := tmp_path / "state.json").write_text(text)
    with only_input_errors():
        assert evenhand.monitor(LATER, **WATCH, state=path).verdict
