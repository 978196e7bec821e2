"""What an analyst, a validator and a researcher meet on their way through a whole job."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from result_codes import warned, warning

import evenhand
from evenhand import InputError
from evenhand.core import numbers
from evenhand.models import load_model
from evenhand.proofs.show import as_latex
from evenhand.render.digest import Digest

HEADER = ["id", "sex", "hired"]
PEOPLE = [[f"p{n}", "FM"[n % 2], "no" if n % 3 else "yes"] for n in range(24)]


def saved(folder, rows, ending):
    path, table = folder / f"t.{ending}", pd.DataFrame(rows, columns=HEADER)
    (table.to_excel if ending == "xlsx" else table.to_csv)(path, index=False)
    return path


def selections(groups):
    rows = [
        {"sex": name, "hired": hired, "n": n}
        for name, (chosen, total) in groups.items()
        for hired, n in ((1, chosen), (0, total - chosen))
    ]
    return evenhand.audit(
        pd.DataFrame(rows), group="sex", decision="hired", count="n", profile="nyc-ll144"
    )


@pytest.mark.parametrize("ending", ["xlsx", "csv"])
def test_a_total_and_a_note_below_the_table_are_not_applicants(tmp_path, ending):
    footer = [["Total", None, "24"], [None] * 3, ["Confidential", None, None]]
    path = saved(tmp_path, PEOPLE + footer, ending)
    result = evenhand.audit(path, group="sex", decision="hired", profile="nyc-ll144")
    assert (result.rows.read, result.rows.used) == (24, 24)
    assert "2 lines below the table" in result.warnings[0]


@pytest.mark.parametrize(
    "rows",
    [
        [["Total", "F", "yes"], *PEOPLE, ["Total", "M", "no"]],
        [*PEOPLE, ["p24", "M", "no"], ["p25", None, None]],
        [*PEOPLE, [None] * 3, ["p24", None, None], ["p25", "M", "no"]],
    ],
)
def test_rows_that_only_resemble_a_footer_are_kept(tmp_path, rows):
    result = evenhand.audit(saved(tmp_path, rows, "csv"), group="sex", decision="hired")
    assert result.rows.read == 26


@pytest.mark.parametrize("label", ["Decline to self-identify", "Prefer not to say", "UNKNOWN"])
def test_people_who_gave_no_answer_do_not_set_new_yorks_bar(label):
    result = selections({"Female": (40, 100), "Male": (50, 100), label: (9, 10)})
    table = result.table("nyc_sex")
    assert [row["impact_ratio"] for row in table.records()] == [0.8, 1]
    assert "not in this table: 10 people" in table.note
    assert warning(result, "read_as_unknown").arguments["values"] == [label]
    assert "(10)" in warning(result, "read_as_unknown").text


def test_a_ratio_that_rounds_up_to_four_fifths_is_named():
    table = selections({"Female": (138, 288), "Male": (60, 100), "Other": (48, 100)}).table(
        "nyc_sex"
    )
    assert "Below 0.8 before rounding: Female." in table.note


def test_an_initial_beside_its_word_is_pointed_out():
    mixed = selections({"Female": (4, 9), "F": (1, 3), "Male": (5, 9)})
    assert '"F", "Female"' in warning(mixed, "similar_labels").text
    plain = selections({"Female": (4, 9), "X": (1, 3), "Male": (5, 9)})
    assert "similar_labels" not in warned(plain)


def test_table_columns_round_as_a_spreadsheet_does():
    values = [1.0, 5 / 8, 167 / 200, 0.0, -0.125]
    shown = map(numbers.column_style(values), values)
    assert list(shown) == ["1.00", "0.63", "0.84", "0.00", "−0.13"]


def test_a_shortfall_is_stated_flatly_only_for_a_violation():
    [unsettled] = selections({"Female": (480, 1000), "Male": (18, 32)}).findings
    [shown] = selections({"Female": (200, 1000), "Male": (600, 1000)}).findings
    assert unsettled.facts.may_be_chance and not shown.facts.may_be_chance


def test_a_comparison_tells_of_a_release_that_refuses_everyone_or_loses_a_group():
    table = pd.DataFrame({"sex": ["Female", "Male", "Other"] * 40, "hired": [0, 1] * 60})
    broken = table[table.sex != "Other"].assign(hired=0)
    runs = [evenhand.audit(each, group="sex", decision="hired") for each in (table, broken)]
    warnings = evenhand.changes(*runs).warnings
    assert "Only the earlier run has Other." in warnings
    assert any(text.startswith("In the later run: No decision is positive") for text in warnings)


def test_a_pipeline_with_an_imputer_loads_from_skops(tmp_path):
    import skops.io
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    rows = pd.DataFrame({"x": [1, 2, np.nan, 4]})
    pipeline = make_pipeline(SimpleImputer(), LogisticRegression()).fit(rows, [0, 0, 1, 1])
    skops.io.dump(pipeline, tmp_path / "m.skops")
    scores = load_model(tmp_path / "m.skops").score(rows)
    np.testing.assert_array_equal(scores, pipeline.predict_proba(rows)[:, 1])

    # The type is let through only as the empty array that skops writes for it.
    with zipfile.ZipFile(tmp_path / "m.skops") as archive:
        schema = json.loads(archive.read("schema.json"))
    schema |= {"__module__": "numpy", "__class__": "dtype", "__loader__": "TypeNode"}
    with zipfile.ZipFile(tmp_path / "odd.skops", "w") as archive:
        archive.writestr("schema.json", json.dumps(schema))
    with pytest.raises(InputError, match="--allow-pickle"):
        load_model(tmp_path / "odd.skops")


def explain(**options):
    sex = np.arange(400) % 2
    income = 5 * sex + np.random.default_rng(0).normal(size=400)
    table = pd.DataFrame({"id": [f"{n:04}" for n in range(400)], "sex": sex, "income": income})
    defaults = {"graph": "sex -> income -> decision", "protected": "sex"}
    return evenhand.counterfactual(
        table, model=lambda rows: rows["income"] / 20, **defaults | options
    )


def test_a_complainant_is_found_by_identifier():
    found = explain(person="id=0007")
    assert found.findings == explain(row=8).findings
    assert found.setup["row"] == 8
    for options, message in [
        ({"person": "id=7"}, "nobody whose"),
        ({"person": "sex=1"}, "200 rows whose"),
        ({"person": "id=0007", "row": 8}, "keep one"),
    ]:
        with pytest.raises(InputError, match=message):
            explain(**options)


def test_one_persons_verdict_is_not_told_as_their_groups():
    result = explain(person={"id": "0007"}, method="structural")
    assert Digest([result]).conclusion.startswith("If the causal graph is right, ")
    assert "row 8 (nobody else" in Digest([result]).conclusion
    who, how_much, *_ = Digest([result]).first_page.answers
    assert who.short == "Row 8"
    assert "this person" in how_much.question


def test_rival_graphs_each_give_their_figure_and_own_their_assumptions():
    result = explain(graph=["sex -> income -> decision", "sex <-> income; income -> decision"])
    alone = explain().findings[0].summary
    figure = alone.partition("). ")[0].removeprefix("Had")
    assert f"Under graph 1, had{figure}" in result.findings[0].summary
    assert "Under graph 2: " in result.findings[0].summary
    about_graphs = [text for text in result.assumptions if "is right" in text]
    assert [text[:13] for text in about_graphs] == ["Under graph 1", "Under graph 2"]


def test_a_derivation_reads_well_in_a_paper_and_is_not_called_a_test():
    result = evenhand.prove('Pay: "<30k" |~ Loan: yes @ 0.6\nprove Pay: "<30k" |~ Loan: yes^c')
    sentence = as_latex(result.certificates[0]).splitlines()[0]
    assert r"yes$^{\bot}$" in sentence
    assert r"``\textless{}30k''" in sentence
    assert "test" not in str(evenhand.verify(result))
