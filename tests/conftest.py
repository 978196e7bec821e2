import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from evenhand.analyses.registry import ANALYSES
from evenhand.cli.main import invoke
from evenhand.core.messages import Coded
from evenhand.judge import Draft

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session", autouse=True)
def every_warning_has_a_code():
    """Fails any test in which one of Evenhand's own analyses gives a warning with no code."""
    result_of = Draft.result

    def checked(draft, analysis, **rest):
        if analysis in (*ANALYSES.built_in, "prove", "advise", "changes"):
            assert [each for each in draft.warnings if not isinstance(each, Coded)] == []
        return result_of(draft, analysis, **rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Draft, "result", checked)
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which are kept beside the project and not in it."""
    folder = Path(os.environ.get("EVENHAND_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set EVENHAND_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program)
        yield launched
        launched.close()


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(word):
            raise AssertionError(f"{word} is not strict JSON")

        return json.loads(self.out, parse_constant=refuse)


@pytest.fixture
def cli(capsys):
    """Run a command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = invoke([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return run


def _fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, but this one was skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))
