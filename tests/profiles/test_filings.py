"""Each profession's plan goes from an untidy export to the document that is filed."""

import io
import re

import openpyxl
import pytest
from pypdf import PdfReader
from result_codes import warning

import evenhand
from evenhand.core.messages import without_directions
from evenhand.profiles import PROFILES, load_profile
from evenhand.render.files import rendered

FIRST_TABLES = {
    "employment": "Multiple pools analysis",
    "lending": "Adverse impact ratios",
    "pay": "Gender pay gaps",
    "pay-uk": "Gender pay gaps",
}
AN_ID = re.compile(r"\b00\d{4}\b")


def cells(book):
    return " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)


@pytest.mark.parametrize(("job", "first"), FIRST_TABLES.items())
def test_a_plan_ends_in_tables_then_the_verdict_then_the_method(
    job, first, examples, cli, tmp_path
):
    pdf, workbook = tmp_path / "x.pdf", tmp_path / "x.xlsx"
    plan = examples / "jobs" / f"{job}.toml"
    assert cli("run", plan, "--allow-code", "-o", pdf, "-o", workbook).code == 0
    text = "\n".join(page.extract_text() for page in PdfReader(pdf).pages)
    places = [
        text.index(each) for each in (f"Table 1. {first}", "\nEvenhand's verdict\n", "\nMethod\n")
    ]
    assert places == sorted(places)
    assert "add the setting" not in text
    book = openpyxl.load_workbook(workbook)
    tables = [name for name in book.sheetnames if name.startswith("Table ")]
    assert book.sheetnames[: len(tables) + 2] == [*tables, "Summary", "Method"]
    assert "four_fifths" not in " ".join(book.sheetnames)
    assert job.startswith("pay") == (book.sheetnames[-1] == "Method")
    assert book.worksheets[0]["A1"].value == f"Table 1. {first}"
    assert not AN_ID.search(text + cells(book))


def test_lists_of_people_are_filed_on_request_with_their_ids_as_written(examples):
    results = evenhand.run(examples / "jobs" / "pay.toml")
    book = openpyxl.load_workbook(io.BytesIO(rendered(results.results, "xlsx", show_people=True)))
    (sheet,) = (each for each in book if str(each["A1"].value).endswith("Each person's raise"))
    assert sheet["A4"].value == "Staff No" and AN_ID.fullmatch(sheet["A5"].value)


def test_the_released_layout_can_still_be_had_and_a_filing_needs_a_profile(examples, tmp_path):
    options = {"group": "sex", "decision": "approved"}
    result = evenhand.audit(examples / "loans.csv", profile="us-employment", **options)
    evenhand.report(result, path := tmp_path / "x.xlsx", document="audit")
    assert openpyxl.load_workbook(path).sheetnames[0] == "Summary"
    plain = evenhand.audit(examples / "loans.csv", **options)
    with pytest.raises(evenhand.InputError, match="these results have none"):
        evenhand.report(plain, path, document="filing")


def test_a_profile_without_tables_for_an_analysis_is_said_to_have_no_effect(examples):
    result = evenhand.audit(
        examples / "loans.csv", group="sex", decision="approved", profile="uk-pay-gap"
    )
    assert "explain" in warning(result, "no_effect").text


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_names_only_analyses_that_take_one(name):
    assert set(load_profile(name).parts) <= {"audit", "compare", "explain", "repair"}


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ('More "a; b" is good; if it is bad, add --positive-is burden.', 'More "a; b" is good.'),
        ("It is 0.5. To see more, add --depth 2. It covers 97%.", "It is 0.5. It covers 97%."),
        ("Nothing is asked; so all stays.", "Nothing is asked; so all stays."),
    ],
)
def test_a_filed_document_gives_its_reader_no_directions(message, kept):
    assert without_directions(message) == kept
