"""A run is `evenhand run` on a saved plan, in a process of its own, so that it can be stopped."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from evenhand.analyses.registry import ANALYSES
from evenhand.app.store import Audit
from evenhand.core.files import write_file
from evenhand.core.result_files import Run as Saved
from evenhand.core.result_files import read_saved
from evenhand.data.progress import PROGRESS_FILE
from evenhand.workflows.plans.plan import Plan, Step, read_plan
from evenhand.workflows.plans.writing import as_toml, plan_data, plan_options

State = Literal["running", "done", "failed", "stopped"]
_BAD_INPUT = 2
_CRASHED = "this is a fault in Evenhand, not a finding; please report it"


@dataclass(frozen=True)
class Run:
    audit: Audit
    number: int
    _processes: ClassVar[dict["Run", "subprocess.Popen[bytes]"]] = {}

    @classmethod
    def start(
        cls,
        audit: Audit,
        analysis: str,
        keywords: dict[str, Any],
        why: str = "",
        follows: "Run | None" = None,
    ) -> "Run":
        options = ANALYSES[analysis].options.parse(keywords)
        run = cls(audit, max(audit.runs(), default=0) + 1)
        # As if it lay beside the data, which is where the user will put it.
        beside = str(audit.folder / "files" / "plan.toml")
        step = Step(kind=analysis, options=plan_options(options, beside))
        plan = Plan(rationale=why, data=plan_data(audit.file("data"), beside), steps=(step,))
        write_file(run.plan, as_toml(plan))
        about = {"analysis": analysis, "began": time.time(), "keywords": keywords}
        audit.update(f"run-{run.number}", about | {"follows": (follows or run).number})
        # Paths are relative, so that a report that is handed over names no folder of the user's.
        outputs = [
            "--json",
            run.path("result", "json").name,
            "--html",
            run.path("report", "html").name,
        ]
        outputs.append(str(run.plan.relative_to(audit.folder)))
        # -P keeps the working folder off the import path, so no upload can pass for a module.
        command = [sys.executable, "-P", "-m", "evenhand", "run", *outputs]
        with run.path("errors", "txt").open("wb") as errors:
            cls._processes[run] = subprocess.Popen(
                command,
                cwd=audit.folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env=os.environ
                | {PROGRESS_FILE: run.path("progress", "json").name, "PYTHONIOENCODING": "utf-8"},
            )
        return run

    @classmethod
    def stop_all(cls) -> None:
        for run in list(cls._processes):
            run.stop()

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
    def first(self) -> "Run":
        """The audit that this run follows, or is."""
        return Run(self.audit, self.about["follows"])

    def together(self) -> list["Run"]:
        """That audit, and the latest finished run of each analysis that follows it."""
        runs = (Run(self.audit, number) for number in self.audit.runs())
        own = (run for run in runs if run.first == self.first and run.state == "done")
        return list({run.about["analysis"]: run for run in own}.values())

    @property
    def state(self) -> State:
        if (process := self._processes.get(self)) and process.poll() is None:
            return "running"
        if self.path("result", "json").exists() and self.path("report", "html").exists():
            return "done"
        return "failed" if process and process.returncode in (_BAD_INPUT, 70) else "stopped"

    @property
    def progress(self) -> dict[str, Any]:
        """What it is doing, how much of that is done where that is known, and for how long."""
        idle = {"doing": "Working out the figures", "share": None}
        seconds = int(time.time() - self.about["began"])
        return idle | self.audit.read(f"progress-{self.number}") | {"seconds": seconds}

    @property
    def error(self) -> str:
        said = self.audit.read(f"progress-{self.number}").get("error", _CRASHED)
        # The user knows their files by the names that they gave them.
        for folder in (self.plan.parent, self.plan.parent.name):
            said = re.sub(rf"(?<![\w/]){re.escape(str(folder))}/", "", said)
        return str(said)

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


def plan_of(runs: Sequence[Run]) -> str:
    """The one plan that repeats them all."""
    plans = [read_plan(run.plan) for run in runs]
    return as_toml(replace(plans[0], steps=tuple(step for plan in plans for step in plan.steps)))
