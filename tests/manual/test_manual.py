"""The manual's examples print what it shows, its links work, and its reference is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    pattern = r"^```(sh|python|text output)\n(.*?)^```$"
    return re.findall(pattern, page.read_text("utf-8"), re.M | re.S)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.long
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_examples_run_in_order(page, tmp_path, monkeypatch, capsys, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if any(" data/" in code or '"data/' in code for _, code in blocks(page)):
        (tmp_path / "data").symlink_to(request.getfixturevalue("shared_data").resolve())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names, printed = {"__name__": "manual"}, ""
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "sh":
            command = ["bash", "-euo", "pipefail", "-c", code]
            ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert ran.returncode == 0, f"{code}\n{ran.stderr}"
            assert "Traceback" not in ran.stderr and "Warning" not in ran.stderr, ran.stderr
            printed = ran.stdout
        else:
            assert code.strip() and " ".join(code.split()) in " ".join(printed.split())


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_index_lists_every_page():
    index, pages = (ROOT / "docs" / "index.md").read_text("utf-8"), (ROOT / "docs").glob("*/*.md")
    assert [page for page in pages if f"({page.parent.name}/{page.name})" not in index] == []


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    for path, page in script["PAGES"].items():
        assert page() == path.read_text("utf-8"), "run docs/make_reference.py"
