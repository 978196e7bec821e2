"""Each job goes from an untidy file to its document, by keyboard and at the width of a phone."""

import shutil
import subprocess
import sys

import openpyxl
import pypdf
import pytest
from axe_playwright_python.sync_playwright import Axe

import evenhand
from evenhand.core.result_files import read_saved

pytestmark = pytest.mark.browser


@pytest.fixture
def server(tmp_path):
    command = ["serve", "--no-browser", "--folder", tmp_path / "audits"]
    with subprocess.Popen(
        [sys.executable, "-m", "evenhand", *command], stdout=subprocess.PIPE, text=True
    ) as process:
        yield process
        process.terminate()


class Phone:
    def __init__(self, browser, address, folder):
        self.tab, self.folder = browser.new_page(viewport={"width": 320, "height": 700}), folder
        self.faults = []
        self.tab.on("pageerror", self.faults.append)
        own = address.partition("?")[0]
        self.tab.on("request", lambda r: own in r.url or self.faults.append(r.url))
        self.tab.goto(address)

    def arrive(self, heading):
        self.tab.locator("h1", has_text=heading).wait_for(timeout=120_000)
        assert self.tab.evaluate("document.documentElement.scrollWidth") <= 320, heading
        found = Axe().run(self.tab).response["violations"]
        self.faults.extend(
            (heading, v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        )

    def press(self, words):
        """Reach a control by the Tab key alone."""
        for _ in range(90):
            self.tab.keyboard.press("Tab")
            if self.tab.evaluate("document.activeElement.textContent").strip().endswith(words):
                return self.tab.keyboard.press("Enter")
        raise AssertionError(f"the keyboard cannot reach {words}")

    def go_on(self, heading, button="Continue"):
        with self.tab.expect_navigation():
            self.press(button)
        self.arrive(heading)

    def begin(self, job, path):
        self.arrive("Audit a decision")
        self.tab.locator(f"[type=radio][value={job}]").press("Space")
        self.tab.locator("#table").set_input_files(path)
        self.go_on("The table", "Read it")

    def answer(self, answers):
        """Gives those that this page asks for, and takes its suggestions for the others."""
        for each in self.tab.locator("select:has(option:text('(suggested)'))").all():
            each.select_option(index=1)
        for name, value in answers:
            if (select := self.tab.locator(f'select[name="{name}"]')).count():
                select.select_option(value)
            elif (box := self.tab.locator(f'input[name="{name}"][value="{value}"]')).count():
                box.press("Space")

    def document(self):
        """The first page of the PDF, once the plan has given the same figures."""
        for words in ("as a PDF", "The result, for programs", "The plan that repeats this"):
            with self.tab.expect_download(timeout=120_000) as waiting:
                self.press(words)
            waiting.value.save_as(self.folder / waiting.value.suggested_filename)
        shown = read_saved(self.folder / "result.json").results
        for ours, again in zip(shown, evenhand.run(self.folder / "plan.toml"), strict=True):
            assert (again.estimates, again.gaps, again.rows) == (
                ours.estimates,
                ours.gaps,
                ours.rows,
            )
        assert self.faults == []
        return " ".join(pypdf.PdfReader(self.folder / "report.pdf").pages[0].extract_text().split())


@pytest.fixture
def phone(browser, server, tmp_path):
    phone = Phone(browser, server.stdout.readline().split()[1], tmp_path)
    yield phone
    phone.tab.close()


def messy_workbook(path):
    book = openpyxl.Workbook()
    rows = [["Applicants, second half"], [], ["Gender", "Status"]]
    for label, hired, total in (
        ("Female", 50, 250),
        ("F ", 10, 50),
        ("male", 150, 300),
        ("Tbd", 5, 9),
    ):
        rows += [[label, "Hired" if at < hired else "Rejected"] for at in range(total)]
    for row in [*rows, [], ["Total", 609]]:
        book.active.append(row)
    book.save(path)
    return path


def test_hiring_goes_from_a_workbook_to_a_pdf(phone, tmp_path):
    tab = phone.tab
    phone.begin("hiring", messy_workbook(tmp_path / "Bewerber März.xlsx"))
    assert "609 rows" in tab.locator("main").inner_text()
    phone.go_on("Columns")
    assert tab.get_by_label("Gender", exact=True).first.is_checked()
    phone.go_on("Values")
    assert tab.get_by_label("Hired (").is_checked()
    phone.go_on("Values")
    assert tab.get_by_label("F (50 rows) is").get_attribute("aria-invalid") == "true"
    phone.answer([("label/Gender/Tbd", "(unknown)")])
    phone.go_on("Questions")
    phone.answer([("law", "none")])
    phone.go_on("Is this what you mean")
    assert "Of 300 women, 60 were hired." in tab.locator("main").inner_text()
    phone.go_on("Audit: Bewerber März.xlsx", "Yes, run it")
    headline = (
        "People in the group Female were hired less often than those in the group male: "
        "20 in 100 against 50."
    )
    assert tab.locator(".headline").inner_text() == headline
    first = phone.document()
    assert headline in first and "30 fewer in every 100" in first
    assert read_saved(tmp_path / "result.json").results[0].rows.unknown == {"Gender": 9}

    tab.get_by_text("Read the full report").press("Enter")
    tab.locator("nav[aria-label=Contents]").wait_for()
    phone.arrive("Audit: Bewerber März.xlsx")
    assert phone.faults == []


PRICES = [("feature", "credit_score"), ("feature", "dti"), ("amount", "APR")]
PAY = [("decimal", "."), ("amount", "Hourly pay"), ("law", "uk-pay-gap")]


@pytest.mark.long
@pytest.mark.parametrize(
    ("job", "file", "answers", "title", "words"),
    [
        ("hiring", "jobs/hiring.csv", [], "Adverse impact analysis", "Four-fifths rule"),
        ("layoff", "jobs/layoff.csv", [], "Adverse impact analysis", "4.4 times as often"),
        ("lending", "jobs/applications.csv", PRICES, "Fair lending analysis", "APR"),
        ("pay", "jobs/payroll.csv", PAY, "Gender pay gap report", "hourly pay"),
        ("model", "jobs/applications.csv", [("positive_is", "benefit")], "Audit", "Black"),
        ("time", "approvals.csv", [("positive_is", "benefit")], "approvals.csv", "August 2025"),
    ],
)
def test_each_job_ends_in_its_document(phone, examples, job, file, answers, title, words):
    phone.begin(job, shutil.copy(examples / file, phone.folder))
    phone.tab.get_by_text("The table does not look right").press("Enter")
    for heading in ("Columns", "Values", "Questions", "Is this what you mean"):
        phone.answer(answers)
        phone.go_on(heading)
    phone.go_on(title, "Yes, run it")
    first = phone.document()
    assert title in first and words in first


def test_the_page_says_when_the_app_has_stopped(phone, server):
    phone.go_on("The table", "Open an example")
    for heading in ("Columns", "Values", "Questions", "Is this what you mean"):
        phone.answer([])
        phone.go_on(heading)
    # The page's first question about the run finds nobody there.
    phone.tab.route("**/state", lambda route: (server.kill(), server.wait(), route.continue_()))
    phone.press("Yes, run it")
    phone.tab.get_by_text("The app has stopped").wait_for()
    assert not phone.tab.locator("progress").count()
