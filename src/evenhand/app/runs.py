"""A run is `evenhand run` on a saved plan, in a process of its own, so that it can be stopped."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from evenhand.analyses.registry import ANALYSES
from evenhand.app.store import Audit
from evenhand.atomic import write_file
from evenhand.plans.plan import Plan, Step
from evenhand.plans.writing import as_toml, plan_data, plan_options
from evenhand.result_files import Run as Saved
from evenhand.result_files import read_saved

State = Literal["running", "done", "failed", "stopped"]
_BAD_INPUT = 2


@dataclass(frozen=True)
class Run:
    audit: Audit
    number: int
    _processes: ClassVar[dict["Run", "subprocess.Popen[bytes]"]] = {}

    @classmethod
    def start(cls, audit: Audit, analysis: str, keywords: dict[str, Any], why: str = "") -> "Run":
        options = ANALYSES[analysis].options.parse(keywords)
        run = cls(audit, max(audit.runs(), default=0) + 1)
        # As if it lay beside the data, which is where the user will put it.
        beside = str(audit.folder / "files" / "plan.toml")
        step = Step(kind=analysis, options=plan_options(options, beside))
        plan = Plan(rationale=why, data=plan_data(audit.file("data"), beside), steps=(step,))
        write_file(run.plan, as_toml(plan))
        audit.update(f"run-{run.number}", {"analysis": analysis, "began": time.time()})
        outputs = ["--json", run.path("result", "json"), "--html", run.path("report", "html")]
        # -P keeps the working folder off the import path, so no upload can pass for a module.
        command = [sys.executable, "-P", "-m", "evenhand", "run", run.plan, *outputs]
        with run.path("errors", "txt").open("wb") as errors:
            cls._processes[run] = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        return run

    @classmethod
    def stop_all(cls) -> None:
        for run in list(cls._processes):
            run.stop()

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
    def state(self) -> State:
        if (process := self._processes.get(self)) and process.poll() is None:
            return "running"
        if self.path("result", "json").exists() and self.path("report", "html").exists():
            return "done"
        return "failed" if process and process.returncode in (_BAD_INPUT, 70) else "stopped"

    @property
    def seconds(self) -> int:
        return int(time.time() - self.about["began"])

    @property
    def error(self) -> str:
        last = self.path("errors", "txt").read_text("utf-8", "replace").rpartition("evenhand: ")[2]
        return (
            last.replace(f"{self.plan.parent}/", "")
            .split(f"{self.about['analysis']}): ", 1)[-1]
            .strip()
        )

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
