"""Turns a plan's analyses into calls, checking all of them before any is run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evenhand.analyses.registry import ANALYSES
from evenhand.analyses.running import Analysis
from evenhand.core.errors import (
    BadFileError,
    BadOptionsError,
    BadValueError,
    InputError,
    NotFoundError,
    quoted,
    suggest,
)
from evenhand.core.messages import coded
from evenhand.data import input_paths
from evenhand.options import ConfidenceOptions, Declared, Options, OutputOptions, as_list
from evenhand.workflows.plans.paths import from_plan, moved
from evenhand.workflows.plans.plan import STEP_KEYS, Plan, Step

# These mean different things to different kinds of analysis: a tolerance has units.
_PER_KIND = ("tolerance", "criterion")


@dataclass(frozen=True)
class PlannedRun:
    """One step of a plan, checked and ready to run."""

    place: str
    title: str
    analysis: Analysis
    data: Any
    keywords: dict[str, Any]
    inherited: frozenset[str] = frozenset()
    """The keywords that it shares with the other steps."""

    @property
    def options(self) -> Options:
        return replace(self.analysis.options.parse(self.keywords), inherited=self.inherited)

    def code(self) -> list[str]:
        """The options that load code or call a service, each with its value."""
        given = self.options.given()
        return [
            f"{entry.name} = {quoted(as_list(given[entry.name]), most=100)}"
            for entry in self.analysis.options.declared()
            if entry.name in given and _runs_code(entry, given[entry.name])
        ]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Name the place in the plan before any message from the block."""
    try:
        yield
    except InputError as error:
        error.at(place)
        raise


def calls_of(plan: Plan, path: Path, data: Any) -> list[PlannedRun]:
    """One call for each analysis. `data`, if given, takes the place of the plan's own."""
    analyses = [_analysis(step, f"{path}, analysis {n}") for n, step in enumerate(plan.steps, 1)]
    with located(f"{path}, [shared]"):
        _check_shared(plan, analyses)
    calls = []
    for number, (step, analysis) in enumerate(zip(plan.steps, analyses, strict=True), start=1):
        place = f"{path}, analysis {number} ({step.kind})"
        with located(place):
            source = _source(plan, step, analysis, path.parent, data)
            keywords = _keywords(plan, step, analysis, path.parent)
            analysis.options.parse(keywords)
        shared = plan.shared.keys() - step.options.keys() if len(plan.steps) > 1 else set()
        inherited = frozenset(shared & keywords.keys())
        calls.append(PlannedRun(place, step.title, analysis, source, keywords, inherited))
    if data is not None and not any(call.data is data for call in calls):
        raise BadOptionsError(f"no analysis of {path} reads the plan's data; leave out --data")
    if sum(isinstance(call.data, str) and call.data == "-" for call in calls) > 1:
        raise BadOptionsError(
            f"standard input can be read once, and {path} needs it again; give a file"
        )
    return _sharing_the_level(calls) if plan.joint else calls


def judging(calls: list[PlannedRun]) -> list[PlannedRun]:
    """The calls that give verdicts."""
    return [call for call in calls if call.analysis.needs_data]


def _analysis(step: Step, place: str) -> Analysis:
    if step.kind not in ANALYSES:
        raise NotFoundError(
            f'{place}: there is no kind "{step.kind}"; {suggest(step.kind, ANALYSES)}'
        )
    return ANALYSES[step.kind]


def _declared(analysis: Analysis) -> dict[str, Declared]:
    return {entry.name: entry for entry in analysis.options.declared()}


def _runs_code(entry: Declared, value: Any) -> bool:
    if callable(entry.kind.runs_code):
        return any(map(entry.kind.runs_code, as_list(value)))
    return entry.kind.runs_code or (entry.kind.is_switch and entry.name.startswith("allow_"))


def _check_keys(keys: Any, declared: dict[str, Declared], others: tuple[str, ...] = ()) -> None:
    outputs = {entry.name for entry in OutputOptions.declared()}
    for key in keys:
        if key in outputs or (key in declared and declared[key].kind.is_output):
            raise BadOptionsError(
                f'"{key}" is about the output, which a plan does not choose; '
                "see `evenhand run --help` for the flags"
            )
        if key in ("rationale", "stakeholders", "joint", "format"):
            raise BadOptionsError(
                f'"{key}" is about the whole plan; move it above the first [table]'
            )
        if key not in declared:
            message = f'the key "{key}" is unknown; {suggest(key, [*declared, *others])}'
            raise NotFoundError(coded("no_such_option", message, option=key))


def _check_shared(plan: Plan, analyses: list[Analysis]) -> None:
    if "data" in plan.shared:
        raise BadOptionsError('"data" is about the whole plan; move it above the first [table]')
    _check_keys(plan.shared, {k: v for each in analyses for k, v in _declared(each).items()})
    kinds = {analysis.name for analysis in analyses}
    for key in _PER_KIND:
        if key in plan.shared and len(kinds) > 1 and not kinds <= {"audit", "scan", "power"}:
            raise BadOptionsError(
                f"{key} means something else to each kind; set it in each analysis"
            )


def _source(plan: Plan, step: Step, analysis: Analysis, folder: Path, data: Any) -> Any:
    if not step.data and not analysis.needs_data:
        return None
    if not step.data and data is not None:
        return data
    written = step.data or plan.data
    if not written:
        raise BadOptionsError(
            'no data is named; add a line such as data = "loans.csv", or give --data'
        )
    if written == "-" or "://" in written:
        raise BadValueError(
            f"a plan names local files, and not {quoted([written])}; give it as --data"
        )
    path = from_plan(written, folder)
    if not os.path.exists(path) and not input_paths(path):  # noqa: PTH110 - it accepts any text
        raise BadFileError(f"there is no file {path}; paths are relative to the plan")
    return path


def _keywords(plan: Plan, step: Step, analysis: Analysis, folder: Path) -> dict[str, Any]:
    declared = _declared(analysis)
    _check_keys(step.options, declared, STEP_KEYS)
    for key in step.unset:
        if key not in plan.shared:
            raise NotFoundError(f'unset names "{key}", which is not under [shared]; remove it')
    reads_data = analysis.needs_data or step.data
    taken = set(declared) if reads_data else {e.name for e in ConfidenceOptions.declared()}
    keywords = {
        key: value
        for key, value in plan.shared.items()
        if key in declared and key in taken and key not in step.unset
    } | step.options
    if keywords.get("profile") and plan.justification:
        keywords.setdefault("justification", plan.justification)
    return {
        key: moved(value, declared[key].kind, folder, lambda file: from_plan(file, folder))
        if declared[key].kind.is_input
        else value
        for key, value in keywords.items()
    }


def _sharing_the_level(calls: list[PlannedRun]) -> list[PlannedRun]:
    """Divide each analysis's chance of a false alarm by the number of analyses (Bonferroni)."""
    count = len(judging(calls))

    def stricter(call: PlannedRun) -> PlannedRun:
        level = getattr(call.options, "level")  # noqa: B009 - Options itself has none
        return replace(call, keywords={**call.keywords, "level": 1 - (1 - level) / count})

    return [stricter(call) if call.analysis.needs_data else call for call in calls]
