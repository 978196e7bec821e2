"""Runs every analysis of a plan, into one report."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evenhand.core.errors import BadOptionsError
from evenhand.core.files import StrPath, write_file
from evenhand.core.results import FORMAT, Message, Result, Verdict
from evenhand.data.progress import report_step
from evenhand.options import INPUT_PATH, OUTPUT_PATH, SWITCH, Options, OutputOptions, many, option
from evenhand.workflows.outputs import check_outputs, enforce_gate, write_certificates
from evenhand.workflows.plans.plan import Plan, read_plan
from evenhand.workflows.steps import PlannedRun, calls_of, judging, located


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    data: Any = option(None, INPUT_PATH, "Read this in place of the plan's data.")
    allow_code: bool = option(
        False, SWITCH, "Let the plan load the models and call the endpoints that it names."
    )
    output: tuple[str, ...] = option(
        (),
        many(OUTPUT_PATH),
        "Write a document: .pdf, .xlsx, .html, .md, .csv or .json. Under a profile for employment, "
        "lending or pay, the PDF and the workbook are the ones to file.",
    )
    json: str | None = OutputOptions.entry("json").again()
    html: str | None = OutputOptions.entry("html").again()
    certificate: str | None = option(
        None,
        OUTPUT_PATH,
        "Write the certificates: here, NAME-2.json and so on, or over 20 as a list.",
    )
    prometheus: str | None = option(
        None, OUTPUT_PATH, "Write the findings as gauges, in Prometheus's text format."
    )
    show_people: bool = OutputOptions.entry("show_people").again()
    gate: bool = OutputOptions.entry("gate").again()


@dataclass(frozen=True, repr=False)
class PlanResults:
    """The results of a plan, in its order."""

    plan: Plan
    results: tuple[Result, ...]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, place: int) -> Result:
        return self.results[place]

    def __repr__(self) -> str:
        return f"<Results of a plan: {', '.join(r.analysis for r in self)}; {self.verdict}>"

    def _repr_html_(self) -> str:
        return "\n".join(result._repr_html_() for result in self)

    @property
    def pooled(self) -> Result:
        """Every finding and certificate of the plan, as one result."""
        return Result(
            analysis="run",
            findings=tuple(finding for result in self for finding in result.findings),
            certificates=tuple(each for result in self for each in result.certificates),
        )

    @property
    def verdict(self) -> Verdict | None:
        return self.pooled.verdict

    @property
    def gate_code(self) -> int:
        return self.pooled.gate_code

    def to_dict(self) -> dict[str, Any]:
        results = [result.to_dict() for result in self]
        return {"format": FORMAT, "plan": self.plan.narrative(), "results": results}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n"

    def save(self, path: StrPath, *, show_people: bool = False) -> None:
        """Write JSON, or by the file's ending PDF, HTML, Markdown, CSV or xlsx."""
        from evenhand.render.files import save

        save(self.results, path, show_people=show_people, plan=self.plan.narrative())


def run(plan: StrPath, data: Any = None, **keywords: Any) -> PlanResults:
    """Run every analysis of a plan.

    Parameters
    ----------
    plan : path
        A plan in TOML.
    data : path or table, optional
        What to read in place of the plan's data.
    **keywords
        The flags of `evenhand run`, such as json, html, gate and allow_code, which lets the plan
        load the models that it names.

    Returns
    -------
    PlanResults
        A result for each analysis, with the gravest `verdict`.

    Examples
    --------
    >>> results = evenhand.run("examples/plan.toml", allow_code=True)
    """
    options = RunOptions.parse({"data": data, **keywords})
    results = perform(plan, options)
    if options.gate:
        enforce_gate(results.pooled)
    return results


def perform(path: StrPath, options: RunOptions) -> PlanResults:
    """Run a plan, and write the files asked for. The gate is the caller's to apply."""
    plan = read_plan(path)
    calls = calls_of(plan, Path(path).expanduser(), options.data)
    if options.output:
        from evenhand.render.files import format_of

        for each in options.output:
            format_of(each)
    for call in calls:
        check_outputs([path, call.data], call.options, options)
        if call.code() and not options.allow_code:
            raise BadOptionsError(
                f"{call.place} would load or call what it names ({'; '.join(call.code())}); "
                "if you trust that, add --allow-code"
            )
    promise = _promise(plan, len(judging(calls)))
    found = []
    for number, call in enumerate(calls, start=1):
        report_step(number)
        found.append(_perform(call, Path(path).name, promise))
    report_step(len(calls) + 1)
    first, *others = found
    unused = _unused_by_all(calls, found)
    warnings = (*(each.text for each in unused), *first.warnings)
    first = replace(first, warnings=warnings, messages=(*unused, *first.messages))
    results = PlanResults(plan, (first, *others))
    _write(results, options)
    return results


def _unused_by_all(calls: list[PlannedRun], results: list[Result]) -> list[Message]:
    """A warning for each shared key that no step had a use for."""
    pairs = list(zip(calls, results, strict=True))
    used = {
        k for call, result in pairs for k in call.inherited - set(result.setup.get("unused", ()))
    }
    idle = {key for call in calls for key in call.inherited} - used
    text = "{} under [shared] had no effect on any analysis."
    return [Message("no_effect", text.format(key), (key,), {"option": key}) for key in sorted(idle)]


def _promise(plan: Plan, count: int) -> tuple[str, ...]:
    if count < 2:
        return ()
    if plan.joint:
        return (
            f"The level is raised so that the limit on false alarms holds over all {count} "
            "analyses of the plan together.",
        )
    return (
        f"The limit on false alarms holds for each of the plan's {count} analyses alone. "
        "With joint = true in the plan, it holds over all of them together.",
    )


def _perform(call: PlannedRun, plan_name: str, promise: tuple[str, ...]) -> Result:
    with located(call.place):
        result = call.analysis.compute(call.data, call.options)
    heading = {"title": call.title} if call.title else {}
    return replace(
        result,
        setup={**result.setup, "plan": plan_name, **heading},
        assumptions=(*result.assumptions, *(promise if result.findings else ())),
    )


def _write(results: PlanResults, options: RunOptions) -> None:
    if options.html:
        from evenhand.render.html import page

        narrative = results.plan.narrative()
        write_file(
            options.html, page(results.results, show_people=options.show_people, plan=narrative)
        )
    for path in options.output:
        results.save(path, show_people=options.show_people)
    if options.certificate:
        write_certificates(results.pooled, options.certificate)
    if options.prometheus:
        from evenhand.render.prometheus import exposition

        write_file(options.prometheus, exposition(results.results))
    if options.json == "-":
        sys.stdout.write(results.to_json())
    elif options.json:
        write_file(options.json, results.to_json())
