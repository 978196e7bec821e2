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
from typing import Any, Literal, SupportsFloat, SupportsInt

import pandas as pd
from numpy.typing import ArrayLike

from evenhand.core.files import StrPath
from evenhand.core.results import Result
from evenhand.data.tally_files import SavedTally
from evenhand.workflows.run import PlanResults

"""


def functions():
    """Each function's name, leading parameters, options and return type."""
    outputs = OutputOptions.declared()
    for name, analysis in ANALYSES.built_in.items():
        listed = [e for each in analysis.options.sections(OutputOptions).values() for e in each]
        idle = [entry for entry in analysis.options.declared() if entry.idle]
        yield name, "data: Any = ...", [*listed, *idle], "Result"
    yield "prove", "source: Any", [*PROVE.options.declared(), *outputs], "Result"
    yield "advise", "data: Any = ...", AdviseOptions.declared(), "Result"
    yield "apply", "rule: Any, data: Any", ApplyOptions.declared(), "pd.DataFrame"
    yield "tally", "data: Any", TallyOptions.declared(), "SavedTally"
    others = [entry for entry in RunOptions.declared() if entry.name != "data"]
    yield "run", "plan: StrPath, data: Any = ...", others, "PlanResults"


def annotation(kind):
    if kind.accepts == "object":
        return "object"
    one = f"{kind.accepts} | ArrayLike" if kind.names_column else kind.accepts
    several = f" | Iterable[{one}]" if kind.repeatable else ""
    return f"{one}{several} | None"


def stubs():
    text = HEAD
    for name, leading, options, returned in functions():
        keywords = ", ".join(f"{each.name}: {annotation(each.kind)} = ..." for each in options)
        summary = getattr(evenhand, name).__doc__.splitlines()[0]
        summary = ANALYSES[name].question if name in ANALYSES else summary
        text += f'def {name}({leading}, *, {keywords}) -> {returned}:\n    """{summary}"""\n'
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(TARGET)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(stubs())
