"""Write the stubs that give type checkers and editors the keywords of each function.

python tools/make_signatures.py
"""

import subprocess
import sys
from pathlib import Path

import evenhand
from evenhand.analyses.registry import ANALYSES, PROVE
from evenhand.analyses.repair.applying import ApplyOptions
from evenhand.data.options import InputOptions, RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import OutputOptions
from evenhand.workflows.questions import AdviseOptions
from evenhand.workflows.run import RunOptions
from evenhand.workflows.tallies import TallyOptions

TARGET = Path(__file__).resolve().parents[1] / "src" / "evenhand" / "_signatures.pyi"
# The sets of options that most functions take, each without those that are declared elsewhere.
SHARED = {
    InputOptions: {"sample"},
    RowOptions: {"group", "strata", "count", "weight", *(e.name for e in InputOptions.declared())},
    ModelOptions: {"model"},
    OutputOptions: set(),
}
HEAD = """\
# Written by tools/make_signatures.py from the declared options.
from collections.abc import Iterable, Mapping
from typing import Any, Literal, SupportsFloat, SupportsInt, TypedDict, Unpack

import pandas as pd
from numpy.typing import ArrayLike

from evenhand.core.files import StrPath
from evenhand.core.results import Result
from evenhand.data.tally_files import SavedTally
from evenhand.workflows.run import PlanResults

"""


def functions():
    """Each function's name, leading parameters, roles, other options and return type."""
    outputs = OutputOptions.declared()
    for name, analysis in ANALYSES.built_in.items():
        options = analysis.options
        others = [e for e in options.declared() if not e.refused and e.name not in options.roles]
        roles = list(map(options.entry, options.roles))
        yield name, "data: Any = ...", roles, [*others, *outputs], "Result"
    yield "prove", "source: Any", [], [*PROVE.options.declared(), *outputs], "Result"
    yield "advise", "data: Any = ...", [], AdviseOptions.declared(), "Result"
    yield "apply", "rule: Any, data: Any", [], ApplyOptions.declared(), "pd.DataFrame"
    yield "tally", "data: Any", [], TallyOptions.declared(), "SavedTally"
    others = [entry for entry in RunOptions.declared() if entry.name != "data"]
    yield "run", "plan: StrPath, data: Any = ...", [], others, "PlanResults"


def parameter(entry):
    kind = entry.kind
    if kind.accepts == "object":
        return f"{entry.name}: object"
    one = f"{kind.accepts} | ArrayLike" if kind.names_column else kind.accepts
    several = f" | Iterable[{one}]" if kind.repeatable else ""
    return f"{entry.name}: {one}{several} | None"


def typed_dict(name, bases, fields):
    body = "".join(f"\n    {each}" for each in fields) or " ..."
    return f"class {name}({', '.join(bases or ['TypedDict'])}, total=False):{body}\n"


def stubs():
    shared = {
        f"_{options.__name__}": [parameter(e) for e in options.declared() if e.name not in apart]
        for options, apart in SHARED.items()
    }
    text = HEAD + "".join(typed_dict(name, [], fields) for name, fields in shared.items())
    for name, leading, roles, others, returned in functions():
        fields = list(map(parameter, others))
        bases = [base for base, own in shared.items() if set(own) <= set(fields)]
        fields = [each for each in fields if not any(each in shared[base] for base in bases)]
        text += typed_dict(f"_{name.capitalize()}", bases, fields)
        named = "".join(f"{parameter(each)} = ..., " for each in roles)
        keywords = f"{'*, ' if roles else ''}{named}**options: Unpack[_{name.capitalize()}]"
        summary = getattr(evenhand, name).__doc__.splitlines()[0]
        summary = ANALYSES[name].question if name in ANALYSES else summary
        text += f'def {name}({leading}, {keywords}) -> {returned}:\n    """{summary}"""\n'
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(TARGET)]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(stubs())
