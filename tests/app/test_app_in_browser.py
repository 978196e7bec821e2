"""A messy workbook becomes a report and a PDF, by keyboard and at the width of a phone."""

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
def address(tmp_path):
    command = ["serve", "--no-browser", "--folder", tmp_path / "audits"]
    server = subprocess.Popen(
        [sys.executable, "-m", "evenhand", *command], stdout=subprocess.PIPE, text=True
    )
    yield server.stdout.readline().split()[1]
    server.terminate()
    server.wait()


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


def test_from_a_workbook_to_a_pdf(browser, address, tmp_path):
    tab = browser.new_page(viewport={"width": 320, "height": 700})
    requested, faults = [], []
    tab.on("request", lambda request: requested.append(request.url))

    def arrive(heading):
        tab.locator("h1", has_text=heading).wait_for()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 320, heading
        found = Axe().run(tab).response["violations"]
        faults.extend(
            (heading, v["id"], v["nodes"][0]["html"])
            for v in found
            if v["impact"] in ("serious", "critical")
        )

    def press(words):
        """Reach a control by the Tab key alone."""
        for _ in range(60):
            tab.keyboard.press("Tab")
            if tab.evaluate("document.activeElement.textContent").strip() == words:
                return tab.keyboard.press("Enter")
        raise AssertionError(f"the keyboard cannot reach {words}")

    tab.goto(address)
    arrive("Audit a decision")
    tab.locator("#table").set_input_files(messy_workbook(tmp_path / "applicants.xlsx"))
    press("Read it")
    arrive("The table")
    assert "609 rows" in tab.locator("main").inner_text()
    press("Continue")
    arrive("Columns")
    assert tab.get_by_label("Gender", exact=True).first.is_checked()
    tab.get_by_label("Which column holds the decision?").select_option("Status")
    press("Continue")
    arrive("Values")
    tab.get_by_label("Hired (").press("Space")
    tab.get_by_label("F (50 rows) is").select_option("=Female")
    tab.get_by_label("Tbd (9 rows) is").select_option("(unknown)")
    press("Continue")
    arrive("Questions")
    tab.locator("[name=positive_is][value=benefit]").press("Space")
    press("Run the audit")
    arrive("Audit: applicants.xlsx")
    headline = (
        "People in the group Female were hired less often than those in the group male: "
        "20 in 100 against 50."
    )
    assert tab.locator(".headline").inner_text() == headline

    for words in ("The report, as a PDF", "The result, for programs", "The plan that repeats this"):
        with tab.expect_download() as waiting:
            press(words)
        waiting.value.save_as(tmp_path / waiting.value.suggested_filename)
    first = " ".join(pypdf.PdfReader(tmp_path / "report.pdf").pages[0].extract_text().split())
    assert headline in first and "30 fewer in every 100" in first
    (shown,), (again,) = (
        read_saved(tmp_path / "result.json").results,
        evenhand.run(tmp_path / "plan.toml"),
    )
    assert (again.estimates, again.gaps, again.rows) == (shown.estimates, shown.gaps, shown.rows)
    assert shown.rows.unknown == {"Gender": 9}

    tab.get_by_text("Read the full report").press("Enter")
    tab.locator("nav[aria-label=Contents]").wait_for()
    arrive("Audit: applicants.xlsx")
    assert faults == []
    assert all(url.startswith(address.partition("?")[0]) for url in requested)
