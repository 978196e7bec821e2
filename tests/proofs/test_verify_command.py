import copy
import json
import subprocess
import sys

import pytest

import evenhand
from evenhand import InputError
from evenhand.workflows.verification import verifier as verifying

TABLE = "a,y\nx,1\nx,0\nx,1\nz,0\nw,1\n"


@pytest.fixture
def contract(examples):
    return examples / "certificate.json"


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(TABLE)
    return path


@pytest.fixture
def derived(table):
    return evenhand.prove("prove a: x |~ y: 1", data=table, where="a != w").certificates[0]


def test_certificates_are_reported_in_the_order_given(cli, contract, tmp_path):
    forged, junk = tmp_path / "forged.json", tmp_path / "junk.json"
    forged.write_text(contract.read_text().replace("false", "true"))
    junk.write_bytes(b"\x80")
    ran = cli("verify", forged, contract, junk, "--json", "-")
    assert (ran.code, list(ran.json)) == (1, ["certificates"])
    first, second, third = ran.json["certificates"]
    assert first == {
        "path": str(forged),
        "valid": False,
        "holds": None,
        "reason": "holds must be false, as the steps show",
        "statement": None,
    }
    assert (second["valid"], second["holds"], third["valid"]) == (True, False, False)
    assert "taken on trust" in second["reason"]


def test_exit_codes(cli, contract, tmp_path):
    assert cli("verify", contract).code == 0
    assert cli("verify", contract, tmp_path / "absent.json").code == 2
    assert cli("verify", tmp_path).code == 2
    assert cli("verify").code == 2


def test_a_repeated_key_in_a_file_is_invalid(cli, contract, tmp_path):
    path = tmp_path / "twice.json"
    path.write_text(contract.read_text().replace('"holds"', '"holds": true, "holds"'))
    ran = cli("verify", path)
    assert (ran.code, "is repeated" in ran.out) == (1, True)


def test_a_verification_is_false_if_any_certificate_is_invalid(contract):
    assert evenhand.verify(contract)
    assert not evenhand.verify([contract, {"format": 1}])


def test_a_saved_result_stands_for_its_certificates(examples, tmp_path):
    path = tmp_path / "result.json"
    evenhand.prove(examples / "compound.proof", json=path)
    found = evenhand.verify(path).certificates
    assert [(each.path, each.valid) for each in found] == [(f"{path}#{n}", True) for n in (1, 2, 3)]


def test_a_file_may_hold_a_list_but_an_empty_one_proves_nothing(contract, tmp_path):
    path = tmp_path / "list.json"
    path.write_text(f"[{contract.read_text()}, {{}}]")
    assert [each.valid for each in evenhand.verify(path).certificates] == [True, False]
    path.write_text("[]")
    assert not evenhand.verify(path)


def test_the_data_confirm_the_premises_and_the_filter_is_disclosed(derived, table):
    [found] = evenhand.verify(derived, data=table).certificates
    assert found.valid
    assert "only rows where a != w" in found.reason


def test_a_changed_row_is_noticed_even_where_no_premise_changes(derived, table):
    table.write_text(TABLE.replace("z,0", "z,1"))
    assert "the data has changed" in str(evenhand.verify(derived, data=table))


def test_a_false_premise_passes_on_trust_and_fails_against_the_data(derived, table):
    derived["steps"][0]["sequent"]["probability"] = derived["conclusion"]["probability"] = "1"
    assert evenhand.verify(derived).valid
    assert "is 2/3 (about 0.6667), not 1" in str(evenhand.verify(derived, data=table))


@pytest.mark.parametrize(
    "evidence",
    [{"options": {"model": "file.py:name"}}, {"options": {"bins": 3}}, {"data": []}],
)
def test_evidence_cannot_ask_for_more_than_reading_rows(derived, table, evidence):
    [found] = evenhand.verify(derived | {"evidence": evidence}, data=table).certificates
    assert (found.valid, "evidence" in found.reason) == (False, True)


def test_half_a_character_never_reaches_the_engine(derived, table):
    derived["evidence"]["options"]["missing"] = "\ud800"
    assert "not Unicode" in str(evenhand.verify(derived, data=table))


def test_what_cannot_be_recomputed_is_an_error_and_not_a_pass(derived):
    with pytest.raises(InputError, match="give `data` too"):
        evenhand.verify(derived, model=lambda rows: [0.5] * len(rows))


def test_a_counterfactual_is_recomputed_from_its_table(examples, tmp_path):
    data = examples / "loans.csv"
    result = evenhand.counterfactual(
        data,
        graph=[("sex", "income"), ("income", "score"), ("degree", "score")],
        protected="sex",
        score="score",
        method="sequent",
        row=1,
        certificate=tmp_path / "person.json",
    )
    assert evenhand.verify(tmp_path / "person.json", data=data).valid
    forged = copy.deepcopy(result.certificates[0])
    forged["candidate"]["probability"], forged["holds"] = forged["factual"]["probability"], True
    assert evenhand.verify(forged).valid
    assert not evenhand.verify(forged, data=data).valid


def test_a_list_may_be_longer_than_one_certificate_may(contract, tmp_path, monkeypatch):
    text, path = contract.read_text(), tmp_path / "everyone.json"
    path.write_text(f"[{text},{' ' * verifying.MAX_CHARACTERS}{text}]")
    assert [each.valid for each in evenhand.verify(path).certificates] == [True, True]
    monkeypatch.setattr(verifying, "MAX_CHARACTERS", len(text) - 1)
    assert "INVALID: it is longer than the limit" in str(evenhand.verify(contract))
    monkeypatch.setattr(verifying, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="split it"):
        evenhand.verify(path)


@pytest.fixture
def scored(tmp_path):
    path = tmp_path / "scored.csv"
    path.write_text("Z,A,M,Loan,other\n" + "1,f,low,.6,.6\n1,m,low,.7,.6\n0,m,high,.3,.3\n" * 5)
    return path


def test_the_column_that_confirms_the_scores_is_named(contract, scored):
    assert 'confirmed. The scores are the column "Loan".' in str(
        evenhand.verify(contract, data=scored)
    )
    forged = json.loads(contract.read_text()) | {"holds": True}
    forged["candidate"]["probability"] = "3/5"
    assert not evenhand.verify(forged, data=scored)
    forged["evidence"] = {"options": {"score": "other"}}
    found = evenhand.verify(forged, data=scored, model=lambda rows: rows["Loan"])
    assert 'The scores are the column "other". --model was not used.' in str(found)


def test_an_infinite_number_in_the_evidence_is_refused(contract, scored, tmp_path):
    path = tmp_path / "infinite.json"
    evidence = '"evidence": {"stratum_mean": 1e999}, "holds"'
    path.write_text(contract.read_text().replace('"holds"', evidence))
    assert "INVALID: its evidence has a number" in str(evenhand.verify(path, data=scored))


def test_an_open_comparison_or_a_group_set_aside_is_disclosed(tmp_path):
    path, data = tmp_path / "counts.json", {"g": list("aaab"), "d": [0, 1, 1, 0]}
    evenhand.audit(data, group="g", decision="d", min_size=2, certificate=path)
    said = str(evenhand.verify(path))
    assert "its test does not hold" in said
    assert "fewer than 2 people set aside, the lowest ratio of favourable rates cannot be" in said


def test_the_kernel_runs_in_a_process_without_any_installed_package(contract):
    root = evenhand.__path__[0].removesuffix("evenhand")
    script = (
        f"import sys, json; sys.path.insert(0, {root!r}); from evenhand import kernel; "
        "print(json.dumps(kernel.check_json(sys.stdin.read())))"
    )
    ran = subprocess.run(
        [sys.executable, "-I", "-S", "-c", script],
        input=contract.read_text(),
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(ran.stdout) == [True, False, None]
