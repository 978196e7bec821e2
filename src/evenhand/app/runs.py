"""A run is `evenhand run` on a saved plan, in a process of its own, so that it can be stopped."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from evenhand.analyses.registry import ANALYSES
from evenhand.app.store import AuditFolder
from evenhand.app.worker import Process, Worker
from evenhand.core.files import write_file
from evenhand.core.result_files import Run as Saved
from evenhand.core.result_files import read_saved
from evenhand.options import Options
from evenhand.profiles import load_profile
from evenhand.render.digest import Digest
from evenhand.workflows.plans.plan import Plan, Step, read_plan
from evenhand.workflows.plans.writing import as_toml, plan_data, plan_options

State = Literal["running", "done", "failed", "stopped"]
_BAD_INPUT = 2
_CRASHED = "this is a fault in Evenhand, not a finding; please report it"


@dataclass(frozen=True)
class PlannedAnalysis:
    """One analysis of a run."""

    kind: str
    keywords: dict[str, Any]
    title: str = ""

    @classmethod
    def of(cls, kind: str, keywords: Mapping[str, Any], title: str = "") -> "PlannedAnalysis":
        """With those of the keywords that the analysis takes."""
        taken = {entry.name for entry in ANALYSES[kind].options.declared() if not entry.refused}
        return cls(kind, {name: value for name, value in keywords.items() if name in taken}, title)

    def parsed(self) -> Options:
        return ANALYSES[self.kind].options.parse(self.keywords)


def _plan(audit: AuditFolder, planned: Sequence[PlannedAnalysis], why: str, question: str) -> Plan:
    """As if it lay beside the data, which is where the user will put it."""
    beside = str(audit.folder / "files" / "plan.toml")
    steps = tuple(
        Step(kind=each.kind, title=each.title, options=plan_options(each.parsed(), beside))
        for each in planned
    )
    data, law = plan_data(audit.file("data"), beside), planned[-1].keywords.get("profile")
    title = f"{(law and load_profile(law).document) or question}: {data}" if steps[1:] else ""
    return Plan(title=title, rationale=why, data=data, steps=steps)


@dataclass(frozen=True)
class AuditRun:
    """One run of a plan, whose numbered files are in the audit's folder."""

    audit: AuditFolder
    number: int
    _processes: ClassVar[dict["AuditRun", Process]] = {}

    @classmethod
    def start(
        cls,
        audit: AuditFolder,
        planned: Sequence[PlannedAnalysis],
        why: str = "",
        *,
        question: str,
        follows: "AuditRun | None" = None,
    ) -> "AuditRun":
        run = cls(audit, max(audit.runs(), default=0) + 1)
        write_file(run.plan, as_toml(_plan(audit, planned, why, question)))
        about = {
            "analysis": planned[0].kind,
            "keywords": planned[0].keywords,
            "question": question,
            "steps": [each.title or "Working out the figures" for each in planned],
            "began": time.time(),
            "follows": (follows or run).number,
        }
        audit.update(f"run-{run.number}", about)
        # It runs beside the data, so that a report names the file as its user does, and no folder.
        arguments = ["run", run.plan.name, "--json", str(run.path("result", "json"))]
        arguments += ["--html", str(run.path("report", "html"))]
        files = run.path("progress", "json"), run.path("errors", "txt")
        cls._processes[run] = Worker.run(arguments, run.plan.parent, *files)
        return run

    @classmethod
    def stop_all(cls) -> None:
        for run in list(cls._processes):
            run.stop()
        Worker.dismiss()

    def address(self, *more: str) -> str:
        return "/".join(["/audits", self.audit.name, "runs", str(self.number), *more])

    def path(self, part: str, ending: str) -> Path:
        return self.audit.folder / f"{part}-{self.number}.{ending}"

    @property
    def plan(self) -> Path:
        # No upload's name begins with a dot.
        return self.audit.folder / "files" / f".plan-{self.number}.toml"

    @property
    def about(self) -> dict[str, Any]:
        return self.audit.read(f"run-{self.number}")

    @property
    def first(self) -> "AuditRun":
        """The audit that this run follows, or is."""
        return AuditRun(self.audit, self.about["follows"])

    def related(self) -> list["AuditRun"]:
        """That audit, and every finished run that follows it."""
        runs = (AuditRun(self.audit, number) for number in self.audit.runs())
        return [run for run in runs if run.first == self.first and run.state == "done"]

    def together(self) -> list["AuditRun"]:
        """This run, with the latest of each other analysis among those."""
        return list({run.about["analysis"]: run for run in (*self.related(), self)}.values())

    @property
    def summary(self) -> dict[str, str]:
        """What a list of runs says of a finished one. It is worked out once."""
        if "summary" not in self.about:
            saved = self.saved()
            digest = Digest(saved.results, saved.plan)
            summary = {
                "tone": digest.tone,
                "verdict": digest.verdict_name,
                "headline": digest.headline,
                "question": self.about.get("question") or digest.presenters[0].subject,
            }
            self.audit.update(f"run-{self.number}", {"summary": summary})
        return dict(self.about["summary"])

    @property
    def state(self) -> State:
        if (process := self._processes.get(self)) and process.poll() is None:
            return "running"
        if self.path("result", "json").exists() and self.path("report", "html").exists():
            return "done"
        return "failed" if process and process.returncode in (_BAD_INPUT, 70) else "stopped"

    @property
    def progress(self) -> dict[str, Any]:
        """The step that it has reached, the share of all steps that are done, and its time."""
        news = self.audit.read(f"progress-{self.number}")
        step = news.get("step", 0)
        seconds = int(time.time() - self.about["began"])
        return {"doing": self.steps[step], "share": step / len(self.steps), "seconds": seconds}

    @property
    def steps(self) -> list[str]:
        return ["Starting", *self.about.get("steps", ()), "Writing the report"]

    @property
    def error(self) -> str:
        said = self.audit.read(f"progress-{self.number}").get("error", _CRASHED)
        return self.audit.without_folder(said)

    def saved(self) -> Saved:
        return read_saved(self.path("result", "json"))

    def wait(self, seconds: float) -> None:
        try:
            if process := self._processes.get(self):
                process.wait(seconds)
        except subprocess.TimeoutExpired:
            return

    def stop(self) -> None:
        if process := self._processes.get(self):
            process.terminate()
            self.wait(3)
            process.kill()
            process.wait()


def plan_of(runs: Sequence[AuditRun]) -> str:
    """The one plan that repeats them all."""
    plans = [read_plan(run.plan) for run in runs]
    return as_toml(replace(plans[0], steps=tuple(step for plan in plans for step in plan.steps)))
