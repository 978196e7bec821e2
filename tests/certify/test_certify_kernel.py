"""The kernel refuses forged proofs about a model, and agrees with brute force on true ones."""

import copy
import itertools
import random
from fractions import Fraction

import pytest
from small_models import RANGES, fitted

import evenhand
from evenhand import kernel
from evenhand.kernel import model_bounds
from evenhand.kernel.ensembles import digest_of


@pytest.fixture(scope="module")
def made():
    model, table, _ = fitted("lightgbm", 3)
    graph = "sex -> pay; age, job, pay -> f"
    options = {"protected": "sex", "graph": graph, "threshold": 0.85, "range": RANGES}
    return model, table, evenhand.certify(table, model=model, **options)


def reason(certificate):
    outcome = kernel.check(certificate)
    assert not outcome.valid
    return outcome.reason


def end_of(cases, start):
    waiting = 1
    while waiting:
        waiting, start = waiting + (1 if cases[start] else -1), start + 1
    return start


def test_true_certificates_are_valid_with_their_model_and_data(made):
    model, table, result = made
    assert [c["claim"] for c in result.certificates] == ["model-change"] * 2 + ["model-range"]
    outcome = evenhand.verify(result, model=model, data=table)
    assert outcome.valid
    for said in (
        "age is a whole number from 0 to 9",
        "raw score is within",
        "The people are those",
    ):
        assert said in str(outcome)
    assert "taken on trust (--model" in str(evenhand.verify(result))


def test_every_removed_case_is_refused(made):
    certificate = made[2].certificates[0]
    cases = certificate["cases"]
    assert len(cases) > 5
    for at, step in enumerate(cases):
        assert "cases" in reason(certificate | {"cases": cases[:at] + cases[at + 1 :]})
        if step:
            merged = [*cases[:at], 0, *cases[end_of(cases, at) :]]
            assert "bound fails" in reason(certificate | {"cases": merged})


def test_a_lowered_bound_is_refused(made):
    change, _, people = made[2].certificates
    assert "bound fails" in reason(change | {"bound": repr(float(change["bound"]) - 1e-9)})
    assert "holds must be false" in reason(change | {"holds": True})
    options = {"model": made[0], "protected": "sex", "row": 1}
    one = next(c for c in evenhand.certify(made[1], **options).certificates if "people" in c)
    for proved, end, step in ((people, "at_most", -1e-9), (one, "at_least", 1e-9)):
        forged = copy.deepcopy(proved)
        proof = next(person[end] for person in forged["people"] if end in person)
        proof["bound"] = repr(float(proof["bound"]) + step)
        assert "bound fails" in reason(forged)


def change_leaf(model):
    model["trees"][0][-1] = repr(float(model["trees"][0][-1]) + 1e-13)


def move_cut(model):
    cuts = model["columns"][2]["cuts"]
    model["columns"][2] |= {"whole": False, "cuts": [f"{float(cuts[0]) + 0.5}", *cuts[1:]]}


def move_split(model):
    next(split for split in model["splits"] if split[0] == 1 and split[2] > 1)[2] -= 1


@pytest.mark.parametrize(
    "forge", [change_leaf, move_cut, move_split, lambda model: model.update(rounding="0")]
)
def test_a_changed_model_is_refused_even_with_its_digest_mended(made, forge):
    for certificate in made[2].certificates:
        forge(certificate["model"])
        assert "digest" in reason(certificate)
        certificate["digest"] = digest_of(certificate["model"])
        assert not evenhand.verify(certificate, model=made[0]).valid


def test_another_model_threshold_or_person_is_noticed(made):
    model, table, result = made
    assert "not those of the model" in str(evenhand.verify(result, model=fitted("lightgbm", 4)[0]))
    people = result.certificates[2]
    assert "threshold is not" in str(
        evenhand.verify(people | {"threshold": ["0", "0"]}, model=model)
    )
    fewer = people | {"others": people["others"] - 1}
    assert "other people" in str(evenhand.verify(fewer, model=model, data=table))
    people["people"][0]["count"] += 1
    assert "too few people" in str(evenhand.verify(people, model=model, data=table))


def test_a_witness_must_be_a_pair_of_the_domain(made):
    certificate = made[2].certificates[1]
    certificate["witness"][0][1] = "10"
    assert "outside the domain" in reason(certificate)
    certificate["witness"][0][1], certificate["witness"][1][1] = "1", "2"
    assert "differ too much" in reason(certificate)


def test_oversized_certificates_are_refused_before_their_model_is_read(made):
    certificate = made[2].certificates[0] | {"digest": "unread"}
    assert "limit is" in reason(certificate | {"cases": [0] * (model_bounds.MAX_CASES + 1)})
    certificate["model"]["trees"] = [["0"]] * 10_000
    assert "operations" in reason(certificate | {"cases": [0] * 100_000})
    certificate["model"]["trees"] = [["0"] * 1000] * 1001
    assert "nodes" in reason(certificate)


def places(value):
    for key in value if isinstance(value, dict) else range(min(len(value), 3)):
        yield value, key
        if isinstance(value[key], dict | list) and key != "evidence":
            yield from places(value[key])


def test_malformed_parts_are_refused_and_never_crash(made):
    chance, refused = random.Random(0), 0
    for original in made[2].certificates[::2]:
        for _ in range(200):
            certificate = copy.deepcopy(original)
            holder, key = chance.choice(list(places(certificate)))
            holder[key] = chance.choice([None, True, -1, 10**6, 0.5, "x", "1e999", [], {}, [[]]])
            if isinstance(certificate["model"], dict):
                certificate["digest"] = digest_of(certificate["model"])
            refused += not evenhand.verify(certificate).valid
    assert refused > 300


def test_whatever_the_cases_the_kernel_accepts_no_bound_below_the_truth():
    """Random models and random cases, with no part played by the search."""
    chance, values, exact = random.Random(1), [0, 1, 2, 3, None], 0

    def grown(depth, leaf, split):
        if not depth or chance.random() < 0.2:
            return [leaf()]
        return [split(), *grown(depth - 1, leaf, split), *grown(depth - 1, leaf, split)]

    def score(model, point):
        total = sum(
            Fraction(c["slope"]) * (x or 0) for c, x in zip(model["columns"], point, strict=True)
        )
        for tree in model["trees"]:
            at, shape = 0, [isinstance(entry, int) for entry in tree]
            while shape[at]:
                column, *ends = model["splits"][tree[at]]
                cell = 4 if point[column] is None else point[column]
                at = at + 1 if sum(end <= cell for end in ends) % 2 else end_of(shape, at + 1)
            total += Fraction(tree[at])
        return total

    for _ in range(60):
        column = {"missing": True, "low": "0", "high": "3", "whole": True, "cuts": ["0", "1", "2"]}
        model = {
            "columns": [column | {"name": n, "slope": chance.choice(["0", "-1"])} for n in "abc"],
            "splits": [
                [k % 3, *sorted(chance.sample(range(6), chance.choice([2, 4])))] for k in range(6)
            ],
            "trees": [
                grown(3, lambda: str(chance.randint(-9, 9)), lambda: chance.randrange(6))
                for _ in "123"
            ],
            "base": "0",
            "rounding": "0",
        }
        found = {point: score(model, point) for point in itertools.product(values, repeat=3)}
        truth = max(
            found[y] - found[x]
            for x, y in itertools.product(found, repeat=2)
            if x[2] == y[2]
            and (x[1] == y[1] or (None not in (x[1], y[1]) and abs(x[1] - y[1]) < 2))
        )
        body = {
            "model": model,
            "digest": digest_of(model),
            "graph": None,
            "protected": ["a"],
            "vary": {"b": "1.5"},
            "apart": chance.random() < 0.3,
            "tolerance": "0",
            "cases": grown(7, lambda: 0, lambda: chance.choice([-1, 1]) * chance.randint(1, 6)),
            "witness": [["0"] * 3] * 2,
            "format": 1,
            "claim": "model-change",
            "holds": False,
        }
        assert "bound fails" in reason(body | {"bound": str(truth - Fraction(1, 10**6))})
        exact += kernel.check(body | {"bound": str(truth)}).valid
    assert exact > 3
