"""Runs an analysis for a command or a function: its files are checked first, and written last."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.analyses.running import Analysis
from evenhand.core.errors import BadOptionsError, BadValueError, GateError
from evenhand.core.files import check_output, write_file
from evenhand.core.results import Result
from evenhand.options import Options, OutputOptions, as_list
from evenhand.workflows.arrays import with_values_as_columns

_MOST_CERTIFICATE_FILES = 20


def perform(analysis: Analysis, data: Any, keywords: Mapping[str, Any]) -> Result:
    """Compute, and write the files asked for. The gate is the caller's to apply."""
    data, keywords = with_values_as_columns(analysis, data, keywords)
    names = {entry.name for entry in OutputOptions.declared()}
    options = analysis.options.parse({k: v for k, v in keywords.items() if k not in names})
    outputs = OutputOptions.parse({k: v for k, v in keywords.items() if k in names})
    check_outputs(data, options, outputs)
    plan = ""
    if outputs.save_plan:
        from evenhand.workflows.plans.writing import plan_text

        plan = plan_text(analysis.name, data, options, outputs.save_plan)
    result = analysis.compute(data, options)
    _write_outputs(result, options, outputs, plan)
    return result


def enforce_gate(result: Result) -> None:
    """Raise GateError unless every finding is `within`."""
    if result.gate_code:
        lines = [f"{f.verdict}: {f.summary}" for f in result.findings if f.verdict != "within"]
        raise GateError("\n".join(lines) or "nothing was judged", result)


def check_outputs(data: Any, *option_sets: Options) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    inputs = [item for item in as_list(data) if isinstance(item, str | os.PathLike)]
    outputs: list[tuple[str, str]] = []
    for options in option_sets:
        for entry in options.declared():
            paths = [v for v in as_list(getattr(options, entry.name)) if isinstance(v, str)]
            if entry.kind.is_input:
                inputs += [*paths, *(path.rpartition(":")[0] for path in paths if ":" in path)]
            elif entry.kind.is_output:
                outputs += [(entry.flag, path) for path in paths]
    flag_of: dict[Path, str] = {}
    for flag, path in outputs:
        if path == "-":
            if flag != "--json":
                raise BadValueError(f"{flag} cannot be -; give the name of a file")
            continue
        check_output(path, inputs)
        if (other := flag_of.setdefault(Path(path).resolve(), flag)) != flag:
            raise BadOptionsError(f"{other} and {flag} both name {path}; give each its own file")


def _write_outputs(result: Result, options: Options, outputs: OutputOptions, plan: str) -> None:
    if outputs.html:
        from evenhand.render.html import page

        write_file(outputs.html, page([result], show_people=outputs.show_people))
    if outputs.save_plan:
        write_file(outputs.save_plan, plan)
    if outputs.json and outputs.json != "-":
        write_file(outputs.json, result.to_json())
    if certificate := getattr(options, "certificate", None):
        write_certificates(result, certificate)
    if prometheus := getattr(options, "prometheus", None):
        from evenhand.render.prometheus import exposition

        write_file(prometheus, exposition([result]))
    if outputs.json == "-":
        sys.stdout.write(json.dumps(result.to_dict(), indent=1) + "\n")


def write_certificates(result: Result, path: str) -> None:
    """The first certificate goes to `path`, and further ones to `name-2.json` and so on.

    More than a few go into `path` together, as a list.
    """
    if len(result.certificates) > _MOST_CERTIFICATE_FILES:
        write_file(path, json.dumps(result.certificates, ensure_ascii=False) + "\n")
        return
    if not result.certificates:
        why = next((f.summary for f in result.findings if f.verdict == "undefined"), "")
        print(f"{path} was not written: this run proves nothing. {why}".strip(), file=sys.stderr)
    first = Path(path)
    for place, certificate in enumerate(result.certificates, start=1):
        target = first if place == 1 else first.with_stem(f"{first.stem}-{place}")
        write_file(target, json.dumps(certificate, indent=1, ensure_ascii=False) + "\n")
