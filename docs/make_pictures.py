"""Draws the guides' charts again, from the guides' own commands: python docs/make_pictures.py

It needs Chromium and the extra `dev`.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

GUIDES = Path(__file__).resolve().parent / "guides"
DEMO = "audit examples/loans.csv --group sex --group region --decision approved --outcome repaid"
# For each guide, words from the chart that it shows of its first command's report.
CHARTS = {
    "audit": "The share of people given the",
    "scores": "Calibration by",
    "monitor": "week by week",
    "repair": "Accuracy against",
    "explain": "Each bar starts where",
    "ranking": "Places in the list",
    "regression": "Prediction minus outcome",
}


def first_command(guide):
    text = (GUIDES / f"{guide}.md").read_text("utf-8").replace("\\\n", "")
    return re.sub(r"--html \S+", "", re.search(r"^evenhand (.*)", text, re.M)[1])


def report_of(command, folder):
    arguments = [sys.executable, "-m", "evenhand", *shlex.split(command), "--html", "report.html"]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    return Path(folder, "report.html").as_uri()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        shutil.copytree(GUIDES.parents[1] / "examples", Path(folder, "examples"))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 1200})
        for guide, words in CHARTS.items():
            page.goto(report_of(first_command(guide), folder))
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            page.locator("figure", has_text=words).first.screenshot(path=GUIDES / f"{guide}.png")
        page.set_viewport_size({"width": 1100, "height": 820})
        page.goto(report_of(DEMO, folder))
        page.screenshot(path=GUIDES.parent / "start" / "report.png")
