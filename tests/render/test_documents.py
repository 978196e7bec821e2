import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import jsonschema
import openpyxl
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

import evenhand
from evenhand.core.errors import InputError
from evenhand.core.result_files import schema
from evenhand.core.results import Table
from evenhand.presenting.findings import tolerated
from evenhand.proofs import counterfactual_certificate
from evenhand.render.charts.scale import mark, scale_for
from evenhand.render.html import page

PUBLISHED_SCHEMA = Path(__file__).parents[2] / "docs" / "reference" / "result.schema.json"
PLAN = {"title": "Yearly audit", "rationale": "One.\n\nTwo.", "stakeholders": ["Applicants"]}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def cells_of(path):
    return [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]


def text_of(path):
    if path.suffix == ".xlsx":
        return " ".join(str(cell.value) for cell in cells_of(path))
    return path.read_text(encoding="utf-8")


def test_the_first_screen_answers_four_questions_in_people_and_rates(made):
    header = Parsed(page([made()]).split('<header id="top">')[1].split("</header>")[0]).text
    for expected in (
        "Who is affectedGreen They fare worse than Blue",
        "By how much21 fewer in every 100 23.4 in 100 against 44.9",
        "How sure we areConfident",
        "likely 16 to 26 in every 100; up to 5 is accepted",
        "What to do next",
        "805 of 1,795 people",
        "about 44.9 in 100",
    ):
        assert expected in header


def test_the_compas_report_is_small_and_complete(compas):
    html = page([compas])
    assert len(html.encode()) < 1_000_000
    parsed = Parsed(html)
    for expected in (
        "ROC curves by race",
        "Calibration by race",
        "Hatched cells rest on fewer than 30 people",
        compas.table("trade_off").title,
        compas.setup["fingerprint"],
        compas.setup["command"],
        "7,214 read",
    ):
        assert expected in parsed.text
    anchors = [value for name, value in parsed.attributes if name == "id"]
    links = {value for name, value in parsed.attributes if name in ("href", "src")}
    assert len(anchors) == len(set(anchors))
    assert links <= {"data:,", *(f"#{anchor}" for anchor in anchors)}


def test_a_thousand_groups_are_all_listed_and_few_are_drawn(made):
    html = page([made([f"team {at}." for at in range(999)])])
    assert len(html) < 400_000
    assert html.count("<circle") < 60
    assert all(f"team {at}." in html for at in range(999))


def test_marks_are_placed_in_proportion_and_open_where_unbounded():
    scale = scale_for([0.03, 0.77], "share")
    assert [label for _, label in scale.ticks] == ["0%", "20%", "40%", "60%", "80%"]
    placed = mark(scale, 0.4, 0.2, None)
    assert (placed.low, placed.at, placed.high, placed.open_high) == (25, 50, 100, True)
    assert scale_for([5, 5]).at(5) == 50


def test_a_tolerance_that_is_not_about_the_gap_is_not_drawn(made):
    finding = made().findings[0]
    assert tolerated(finding) == (-0.05, 0.05)
    assert tolerated(replace(finding, tolerance=0.5)) is None


def test_markup_stays_text_in_html_and_notebooks(marked_up, markup):
    plan = dict.fromkeys(("title", "rationale", "justification"), markup[0])
    for html, scripts in ((page([marked_up], plan=plan), 1), (marked_up._repr_html_(), 0)):
        parsed = Parsed(html)
        assert "img" not in parsed.tags
        assert parsed.tags.count("script") == scripts
        assert all(name in parsed.text for name in (*markup, "<b>kind</b>"))


def test_markup_stays_text_in_markdown(marked_up, markup, made, tmp_path):
    awkward = made(warnings=("# a", "1. b", "- c", "![d](e)", "&lt;", "~~f~~", "g\n\n# h"))
    evenhand.report([marked_up, awkward], tmp_path / "r.md")
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parsed = Parsed(reader.render(text_of(tmp_path / "r.md")))
    assert not {"img", "script", "a", "em", "b", "s", "ol"} & set(parsed.tags)
    assert all(f"\n{name}" in parsed.text for name in (*markup, *awkward.warnings[:-1]))
    assert "table" in parsed.tags


def test_a_workbook_holds_numbers_and_text_but_no_formula(marked_up, markup, tmp_path):
    marked_up.save(tmp_path / "r.xlsx")
    cells = cells_of(tmp_path / "r.xlsx")
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    values = {cell.value for cell in cells}
    assert values >= set(markup)
    assert pytest.approx(marked_up.estimates[0].value) in list(values)


def test_no_csv_cell_starts_a_formula(made, tmp_path):
    made(["=1+1", "+A1", " @SUM(A1)", "-2+3", "a;=1+1", "\t=1", "-5"]).save(tmp_path / "r.csv")
    text = (tmp_path / "r.csv").read_text(encoding="utf-8-sig")
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["part"] == "estimates"]
    groups = ["'=1+1", "'+A1", "' @SUM(A1)", "'-2+3", "a;'=1+1", "\\t=1", "-5", "Green"]
    assert [row["group"] for row in rows] == groups
    assert float(rows[0]["value"]) == 0.4485


@pytest.mark.parametrize("ending", ["html", "md", "xlsx"])
def test_people_appear_only_on_request_and_a_plan_always(made, tmp_path, cli, ending):
    saved, output = tmp_path / "run.json", tmp_path / f"r.{ending}"
    saved.write_text(json.dumps({"format": 1, "plan": PLAN, "results": [made().to_dict()] * 2}))
    assert cli("report", saved, "-o", output).code == 0
    assert "Quixote" not in text_of(output)
    assert all(text in text_of(output) for text in ("Yearly audit", "Two.", "Applicants"))
    assert cli("report", saved, "-o", output, "--show-people").code == 0
    assert "Quixote" in text_of(output)


def test_a_persons_proof_is_withheld_but_the_graph_is_drawn(made):
    certificate = counterfactual_certificate(
        [("A", "Loan"), ("Z", "Loan")],
        facts={"A": "f", "Z": "Quixote"},
        target=("Loan", "yes"),
        p=0.6,
        intervention={"A": "m"},
        q=0.7,
        tolerance=0.05,
    )
    edges = Table(name="causal_graph", title="", columns=("cause", "effect"), rows=[("A", "Loan")])
    result = made(tables=(edges,), certificates=(certificate,))
    assert "Quixote" not in page([result])
    assert re.search(r"<svg.*>Loan<", page([result]), re.S)
    assert "Quixote" in page([result], show_people=True)


def test_a_saved_result_renders_as_the_original_did(compas, tmp_path, cli):
    compas.save(tmp_path / "r.json")
    assert cli("report", tmp_path / "r.json", "--html", tmp_path / "r.html").code == 0
    assert text_of(tmp_path / "r.html") == page([compas])
    assert cli("report", tmp_path / "r.json").out == f"{compas}\n"
    assert cli("report", tmp_path / "r.json", "--gate").code == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_results_saved_by_a_windows_shell_are_read(made, tmp_path, cli, encoding):
    (tmp_path / "r.json").write_text(made().to_json(), encoding=encoding, newline="\r\n")
    assert cli("report", tmp_path / "r.json", "--json", "-").json == made().to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a saved result"),
        (["absent.json"], "cannot read absent.json"),
        (["table.csv"], "not a saved result"),
        (["future.json"], "upgrade Evenhand"),
        (["ragged.json"], "do not match its columns"),
        (["r.json", "-o", "r.json"], "is an input"),
        (["r.json", "-o", "a.md", "-o", "r.docx"], 'no format "docx"'),
        (["r.json", "-o", "a.md", "--suppress-below", "5"], "as html or pdf"),
        (["r.json", "-o", "a.md", "-o", "r.csv", "--part", "gap"], 'did you mean "gaps"'),
        (["r.json", "-o", "r.csv", "--part", "people"], "--show-people"),
        (["r.json", "-o", "a.md", "--part", "gaps"], "table of a CSV file"),
        (["r.json", "--format", "xlsx"], "cannot be printed"),
        (["r.json", "--compare"], "two files"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(
    made, tmp_path, cli, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    made().save("r.json")
    made(format=2).save("future.json")
    made(tables=(Table(name="t", title="", columns=("a",), rows=[(1, 2)]),)).save("ragged.json")
    Path("table.csv").write_text("a,b\n1,2\n")
    ran = cli("report", *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert len(list(tmp_path.iterdir())) == 4


def test_frames_have_a_column_for_each_attribute(compas):
    frame = compas.to_frame().query("metric == 'false_positive_rate' and attributes == 'race'")
    assert frame.set_index("race").value["Caucasian"] == pytest.approx(349 / 1488)
    assert len(compas.to_frame("gaps")) == len(compas.gaps)
    assert list(compas.to_frame("findings").verdict) == [f.verdict for f in compas.findings]
    with pytest.raises(InputError, match='did you mean "roc"'):
        compas.to_frame("rocs")


@pytest.mark.newest
def test_the_published_schema_is_current_and_tells_good_from_bad(marked_up, made, cli):
    assert json.loads(text_of(PUBLISHED_SCHEMA)) == cli("report", "--schema").json
    jsonschema.Draft202012Validator.check_schema(schema())
    validator = jsonschema.Draft202012Validator(schema())
    validator.validate(replace(marked_up, tables=marked_up.tables[:1]).to_dict())
    validator.validate({"format": 1, "plan": PLAN, "results": [made().to_dict()]})
    assert not validator.is_valid(made(verdict="compliant").to_dict())
    assert not validator.is_valid({"analysis": "audit"})


def test_a_findings_gauge_has_the_sign_and_the_interval_of_its_text(compas):
    cards = re.findall(r'<article class="finding">.*?</article>', page([compas]), re.S)
    pattern = r"a gap of [\d.]+ points \(95% joint interval (\S+) to (\S+)\).*</b> \((.*?)\)</p>"
    found = [each for card in cards if (each := re.search(pattern, card, re.S))]
    assert any("Calibration" in each.string for each in found)
    for each in found:
        assert re.split("–| to ", each[3].replace("−", "-").strip()) == [each[1], each[2]]


def test_a_next_step_asks_first_for_the_pair_that_it_speaks_of(compas):
    finding = compas.finding("predictive_parity", "race")
    asked = re.search(r"Between these two.*?more in (.*?) would likely", finding.next_step)[1]
    names = [finding.worst.group["race"], finding.worst.reference["race"]]
    assert sorted(re.split(r" and [\d,]+ more in ", asked)) == sorted(names)


def test_a_graph_names_what_the_attribute_does_not_cause(examples):
    options = {"graph": examples / "loans.graph", "protected": "sex", "score": "score"}
    html = page([evenhand.counterfactual(examples / "loans.csv", **options)])
    drawing = re.search(r'<figure class="drawing">.*?</figure>', html, re.S)[0]
    assert "not caused by sex" in drawing and not re.search("non-effect|Dashed", drawing)


def test_a_pdf_opens_no_address(tmp_path):
    import pypdf

    from evenhand.render.documents import as_pdf

    (style := tmp_path / "s.css").write_text("p::after { content: 'leaked' }")
    page = f'<title>t</title><link rel="stylesheet" href="{style.as_uri()}"><p>kept</p>'
    (path := tmp_path / "d.pdf").write_bytes(as_pdf(page))
    assert pypdf.PdfReader(path).pages[0].extract_text().strip() == "kept"
