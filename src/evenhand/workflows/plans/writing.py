"""Writes plans: the one that repeats a command, and the starter that `advise` offers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from evenhand.core.errors import BadValueError
from evenhand.core.frozen import plain
from evenhand.options import Declared, Options, Percent
from evenhand.workflows.plans.paths import moved, to_plan
from evenhand.workflows.plans.plan import FORMAT, Plan, Step

_HINTS = {
    "title": "What is audited; it heads the report.",
    "rationale": "Why these criteria and tolerances, written before the results are seen.",
    "stakeholders": "Who is affected, and who was consulted.",
    "justification": "Why a gap that remains is acceptable, and what else was tried.",
}


def plan_text(name: str, data: Any, options: Options, path: str) -> str:
    """The plan, to be saved at `path`, that repeats one run of an analysis."""
    step = Step(kind=name, options=plan_options(options, path))
    source = plan_data(data, path)
    if name == "power":  # it reads a file only where it names one
        return as_toml(Plan(steps=(Step(kind=name, data=source, options=step.options),)))
    return as_toml(Plan(data=source, steps=(step,)))


def plan_data(data: Any, path: str) -> str:
    """The data's path as the plan at `path` holds it; empty for a table or standard input."""
    if not isinstance(data, str | os.PathLike) or data == "-":
        return ""
    source = str(os.fspath(data))
    return source if "://" in source else to_plan(source, Path(path).expanduser().parent)


def plan_options(options: Options, path: str) -> dict[str, Any]:
    """The options that were given, as the plan at `path` holds them."""
    folder, given = Path(path).expanduser().parent, options.stated()
    values = {}
    for entry in options.declared():
        if entry.name in given and not entry.kind.is_output:
            value = _storable(given[entry.name], entry)
            if entry.kind.is_input:
                value = moved(value, entry.kind, Path(), lambda file: to_plan(file, folder))
            values[entry.name] = value
    return values


def _storable(value: Any, entry: Declared) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _storable(item, entry) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, entry) for item in value]
    if isinstance(value, Percent):
        return str(value)
    if isinstance(value, str | int | float):
        return plain(value)
    raise BadValueError(
        f"a plan cannot hold the {type(value).__name__} given as {entry.name}; "
        "give a file's path or a reference such as model.py:predict, or leave out save_plan"
    )


def as_toml(plan: Plan) -> str:
    lines = ["# An Evenhand plan. Run it with: evenhand run THIS_FILE --html report.html"]
    lines.append(f"format = {FORMAT}")
    for key, value in plan.narrative().items():
        lines += ["", f"# {_HINTS[key]}", _line(key, value)]
    if plan.data:
        lines += ["", "# Paths are relative to this file.", _line("data", plan.data)]
    if plan.joint:
        lines.append(_line("joint", True))
    if plan.shared:
        lines += ["", "[shared]", *(_line(key, value) for key, value in plan.shared.items())]
    for step in plan.steps:
        own = {"kind": step.kind, "title": step.title, "data": step.data, "unset": step.unset}
        entries = {**{key: value for key, value in own.items() if value}, **step.options}
        lines += ["", "[[analysis]]", *(_line(key, value) for key, value in entries.items())]
    return "\n".join(lines) + "\n"


def _line(key: str, value: Any) -> str:
    """One `key = value`. Lists and tables stay on their line, where tomli-w would spread them."""
    if isinstance(value, str):
        return tomli_w.dumps({key: value}, multiline_strings="\r" not in value).rstrip("\n")
    return _entry(key, value)


def _entry(key: str, value: Any) -> str:
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_entry(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"x": value}).removeprefix("x = ").rstrip("\n")
