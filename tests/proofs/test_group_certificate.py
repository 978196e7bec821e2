import copy
import json
from fractions import Fraction

import pandas as pd

import evenhand
from evenhand import kernel
from evenhand.proofs.show import headline


def certified(tmp_path, data, **options):
    [certificate] = evenhand.audit(data, certificate=tmp_path / "c.json", **options).certificates
    return certificate


def comparison(certificate, metric, *attributes):
    [found] = [
        each
        for each in certificate["comparisons"]
        if (each["metric"], tuple(each["attributes"])) == (metric, attributes)
    ]
    return found


def selections(**groups):
    rows = [(g, d, n if d else total - n) for g, (n, total) in groups.items() for d in (0, 1)]
    return pd.DataFrame(rows, columns=["g", "d", "n"])


COUNTED = {"group": "g", "decision": "d", "count": "n"}


def test_a_ratio_of_exactly_four_fifths_is_inside(tmp_path):
    for selected, worst, holds in [(60, "4/5", True), (59, "59/75", False)]:
        certificate = certified(tmp_path, selections(a=(selected, 100), b=(75, 100)), **COUNTED)
        assert comparison(certificate, "favourable_rate", "g")["worst"] == worst
        assert kernel.check(certificate) == (True, holds, None)


def test_reference_and_min_size_choose_the_pairs(tmp_path):
    data = selections(a=(45, 100), b=(50, 100), c=(60, 100), d=(0, 3))

    def worst(**options):
        return certified(tmp_path, data, **COUNTED, **options)["comparisons"][0]["worst"]

    assert [worst(), worst(min_size=10), worst(min_size=10, reference="g=b")] == ["0", "3/4", "5/6"]


def test_a_reference_for_one_attribute_anchors_the_intersections_that_have_it(tmp_path):
    data = selections(a=(50, 100), b=(55, 100), c=(40, 100), d=(66, 100))
    data["s"], data["r"] = (
        data.g.isin(["a", "b"]).map({True: "m", False: "f"}),
        data.g.isin(["a", "c"]),
    )
    certificate = certified(tmp_path, data, **COUNTED | {"group": ["s", "r"]}, reference="s=m")
    assert comparison(certificate, "favourable_rate", "s", "r")["worst"] == "8/11"


def test_a_group_without_a_rate_leaves_the_comparison_open(tmp_path):
    data = {"g": list("aabbcc"), "d": [1, 0, 1, 0, 1, 0], "y": [1, 0, 1, 0, 0, 0]}
    certificate = certified(tmp_path, data, group="g", decision="d", outcome="y")
    assert comparison(certificate, "true_positive_rate", "g")["holds"] is None
    assert "cannot be made" in headline(certificate)
    assert certificate["holds"] is False


def test_propublicas_table(tmp_path, shared_data):
    data = shared_data / "compas.csv"
    options = {"score": "decile_score", "threshold": 5, "positive_is": "burden"}
    certificate = certified(tmp_path, data, group="race", outcome="two_year_recid", **options)
    rates = comparison(certificate, "false_positive_rate", "race")["rates"]
    assert {"group": ["African-American"], "hits": 805, "of": 1795} in rates
    assert {"group": ["Caucasian"], "hits": 349, "of": 1488} in rates
    favourable = comparison(certificate, "favourable_rate", "race")["rates"]
    assert {"group": ["African-American"], "hits": 532 + 990, "of": 3696} in favourable
    assert evenhand.verify(certificate, data=data).valid


def test_every_certified_rate_is_the_audits_and_the_data_confirm_it(examples, tmp_path):
    data = pd.read_csv(examples / "loans.csv")
    data.loc[::7, "sex"], data.loc[::11, "region"], data.loc[::5, "repaid"] = None, None, None
    path = tmp_path / "loans.csv"
    data.to_csv(path, index=False)
    result = evenhand.audit(
        path,
        group=["sex", "region", "age"],
        bins="age=40",
        where="income > 30",
        decision="approved",
        outcome="repaid",
        certificate=tmp_path / "c.json",
    )
    [certificate] = result.certificates
    assert len({tuple(each["attributes"]) for each in certificate["comparisons"]}) == 7
    for each in certificate["comparisons"]:
        for rate in each["rates"]:
            group = dict(zip(each["attributes"], rate["group"], strict=True))
            estimate = result.estimate(each["metric"], group)
            assert (estimate.count, estimate.n) == (rate["hits"], rate["of"])
    assert evenhand.verify(tmp_path / "c.json", data=path).valid
    data.loc[3, "debt"] += 1
    data.to_csv(path, index=False)
    assert "the data has changed" in str(evenhand.verify(certificate, data=path))


def test_made_up_counts_pass_on_trust_and_fail_against_the_data(tmp_path):
    real, fair = selections(a=(30, 100), b=(75, 100)), selections(a=(75, 100), b=(75, 100))
    forged = certified(tmp_path, fair, **COUNTED)
    forged["evidence"] = certified(tmp_path, real, **COUNTED)["evidence"]
    assert evenhand.verify(forged).valid
    assert "has 30 people, not 75" in str(evenhand.verify(forged, data=real))


def test_weighted_rates_are_certified_and_recounted(tmp_path):
    data = selections(a=(1, 4), b=(1, 2))
    certificate = certified(tmp_path, data, group="g", decision="d", weight="n")
    assert comparison(certificate, "favourable_rate", "g")["worst"] == "1/2"
    assert "weighted counts" in str(evenhand.verify(certificate, data=data))
    forged = certified(
        tmp_path, selections(a=(2, 4), b=(1, 2)), group="g", decision="d", weight="n"
    )
    forged["evidence"] = certificate["evidence"]
    assert evenhand.verify(forged).valid
    assert "has a weight of" in str(evenhand.verify(forged, data=data))


def test_any_changed_figure_is_refused(examples):
    original = json.loads((examples / "counts.json").read_text())
    assert kernel.check(original).valid

    def changes(certificate):
        yield certificate, "holds", not certificate["holds"]
        yield certificate, "positive_is", "burden"
        for cell in certificate["cells"]:
            yield cell, "count", cell["count"] + 1
            yield cell, "decision", not cell["decision"]
        for each in certificate["comparisons"]:
            yield each, "holds", not each["holds"]
            yield each, "worst", str(Fraction(each["worst"]) / 2)
            yield each, "rates", each["rates"][1:]
            yield each["rates"][0], "hits", each["rates"][0]["hits"] + 1

    forged = copy.deepcopy(original)
    for part, key, value in list(changes(forged)):
        before, part[key] = part[key], value
        assert not kernel.check(forged).valid, (key, value)
        part[key] = before
