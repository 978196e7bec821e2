"""`verify --data` and `--model` recompute what a certificate takes as premises."""

import copy
import json
from pathlib import Path

import pandas as pd
import pytest
from causal_worlds import first_row, proxy_world

import evenhand
from evenhand.proofs import counterfactual_certificate

MODEL = "def predict(rows):\n    return 0.2 + 0.2 * rows.A + 0.4 * rows.M\n"
GRAPH = "A -> M; A, M -> Loan"


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = proxy_world(10).assign(note="x")
    frame.to_csv("t.csv", index=False)
    Path("m.py").write_text(MODEL)
    options = {"model": "m.py:predict", "row": first_row(frame, A=0, M=1), "method": "sequent"}
    evenhand.counterfactual("t.csv", graph=GRAPH, protected="A", certificate="c.json", **options)
    return json.loads(Path("c.json").read_text())


def mismatches(certificate, data="t.csv", model="m.py:predict"):
    (found,) = evenhand.verify(certificate, data=data, model=model).certificates
    return "" if found.valid else found.reason


def test_an_untouched_run_is_confirmed(certificate, cli):
    assert not mismatches(certificate)
    assert not mismatches(certificate, data=pd.read_csv("t.csv"))
    assert "confirmed" in cli("verify", "c.json", "--data", "t.csv", "--model", "m.py:predict").out


@pytest.mark.parametrize("given", [["--data", "t.csv"], ["--model", "m.py:predict"]])
def test_half_the_evidence_confirms_only_a_fingerprint(certificate, cli, given):
    ran = cli("verify", "c.json", *given)
    assert ran.code == 0
    assert "on trust" in ran.out


@pytest.mark.parametrize("column", ["M", "note"])
def test_a_changed_row_is_noticed(certificate, column):
    frame = pd.read_csv("t.csv")
    frame.loc[0, column] = {"M": 1, "note": "y"}[column]
    frame.to_csv("t.csv", index=False)
    assert "the data has changed" in mismatches(certificate)
    assert "the data has changed" in mismatches(certificate, model=None)


def test_a_changed_model_is_noticed(certificate):
    Path("m.py").write_text(MODEL.replace("0.4", "0.5"))
    assert "the model has changed" in mismatches(certificate)
    assert "scores these rows otherwise" in mismatches(certificate, model=lambda rows: rows.M)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("factual", "probability"), "31/50", "p is given as 0.62"),
        (("candidate", "probability"), "29/50", "q is given as 0.58"),
        (("factual", "facts", "M"), "0", 'has M "1", not "0"'),
        (("evidence", "stratum_mean"), 0.6, "mean is given as 0.6"),
        (("evidence", "row"), 9999, "not among the rows"),
        (("evidence", "row"), "one", "malformed"),
    ],
)
def test_an_edited_certificate_is_noticed(certificate, path, value, message):
    part = certificate
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    assert message in mismatches(certificate)


def test_a_certificate_cannot_make_verify_load_code(certificate):
    Path("trap.py").write_text("open('sprung', 'w').close()\npredict = len\n")
    named = copy.deepcopy(certificate)
    named["evidence"]["model"]["name"] = "trap.py:predict"
    assert not mismatches(named, model=None)
    for option in ("model", "mechanisms"):
        certificate["evidence"]["options"] = {option: "trap.py:predict"}
        assert "a certificate may not" in mismatches(certificate, model=None)
    assert not Path("sprung").exists()


@pytest.mark.parametrize(("q", "is_right"), [(0.6, True), (0.8, False)])
def test_a_certificate_without_evidence_is_recomputed(q, is_right):
    written = counterfactual_certificate(
        [("A", "M"), ("A", "f"), ("M", "f")],
        facts={"A": "0", "M": "1"},
        target=("f", "yes"),
        p=0.6,
        intervention={"A": "1"},
        q=q,
        tolerance=0.05,
    )
    assert evenhand.verify(written, data=proxy_world(10)).valid is is_right


def test_a_certificate_may_be_about_the_negative_class():
    def model(rows):
        return {"no": 1 - rows.f, "yes": rows.f}

    frame = proxy_world(5)
    options = {"model": model, "target_class": "no", "row": 1}
    result = evenhand.counterfactual(frame, graph=GRAPH, protected="A", **options)
    assert result.certificates[0]["factual"]["probability"] == "4/5"
    assert evenhand.verify(result, data=frame, model=model).valid


def test_everyones_certificates_verify_against_a_file_saved_from_the_frame(tmp_path):
    frame = proxy_world(5).assign(Z=lambda t: t.index % 2 == 0)
    result = evenhand.counterfactual(
        frame, graph=f"{GRAPH}; Z <-> M", protected="A", score="f", method="sequent"
    )
    assert len(result.certificates) == len(frame)
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert evenhand.verify(result, data=tmp_path / "t.csv").valid
    assert not evenhand.verify(result, data=frame.assign(f=frame.f / 2)).valid
