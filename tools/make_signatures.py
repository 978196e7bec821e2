"""Write the stubs that give type checkers and editors the keywords of each function.

python tools/make_signatures.py
"""

import subprocess
import sys
from pathlib import Path

import evenhand
from evenhand.analyses.registry import ANALYSES, PROVE
from evenhand.analyses.repair.applying import ApplyOptions
from evenhand.options import OutputOptions
from evenhand.workflows.questions import AdviseOptions
from evenhand.workflows.run import RunOptions
from evenhand.workflows.tallies import TallyOptions

TARGET = Path(__file__).resolve().parents[1] / "src" / "evenhand" / "_signatures.pyi"
HEAD = """\
# Written by tools/make_signatures.py from the declared options.
from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat, SupportsInt

import pandas as pd

from evenhand.core.files import StrPath
from evenhand.core.results import Result
from evenhand.data.tally_files import SavedTally
from evenhand.workflows.run import PlanResults

"""


def functions():
    """Each function's name, leading parameters, options and return type."""
    outputs = OutputOptions.declared()
    for name, analysis in ANALYSES.items():
        data = "data: Any" if analysis.needs_data else "data: Any = ..."
        yield name, data, [*analysis.options.declared(), *outputs], "Result"
    yield "prove", "source: Any", [*PROVE.options.declared(), *outputs], "Result"
    yield "advise", "data: Any = ...", AdviseOptions.declared(), "Result"
    yield "apply", "rule: Any, data: Any", ApplyOptions.declared(), "pd.DataFrame"
    yield "tally", "data: Any", TallyOptions.declared(), "SavedTally"
    others = [entry for entry in RunOptions.declared() if entry.name != "data"]
    yield "run", "plan: StrPath, data: Any = ...", others, "PlanResults"


def annotation(kind):
    if kind.accepts == "object":
        return "object"
    several = f" | Iterable[{kind.accepts}]" if kind.repeatable else ""
    return f"{kind.accepts}{several} | None"


def stubs():
    text = HEAD
    for name, leading, options, returned in functions():
        keywords = ", ".join(f"{each.name}: {annotation(each.kind)} = ..." for each in options)
        summary = getattr(evenhand, name).__doc__.splitlines()[0]
        text += f'def {name}({leading}, *, {keywords}) -> {returned}:\n    """{summary}"""\n'
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(TARGET)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(stubs())
