"""A process that loads Evenhand while the user fills in the forms, and then runs one command."""

import importlib
import json
import os
import runpy
import subprocess
import sys
import threading
from pathlib import Path
from typing import ClassVar

from evenhand.data.progress import PROGRESS_FILE

Process = subprocess.Popen[bytes]
_SLOW_TO_LOAD = (
    "cli.main",
    "cli.run",
    "workflows.run",
    "data.opening",
    "analyses.audit.analysis",
    "analyses.audit.present",
    "render.html",
)


class Worker:
    """Starts processes ahead of time, so that a run need not wait for imports."""

    _waiting: ClassVar[list[Process]] = []
    _changing = threading.RLock()

    @classmethod
    def prepare(cls) -> None:
        with cls._changing:
            if not any(each.poll() is None for each in cls._waiting):
                # -P keeps the working folder off the import path, so no upload passes for a module.
                command = [sys.executable, "-P", "-m", __name__]
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
                )
                cls._waiting[:] = [process]

    @classmethod
    def run(cls, arguments: list[str], folder: Path, progress: Path, errors: Path) -> Process:
        """Begin the command in this folder."""
        with cls._changing:
            cls.prepare()
            process = cls._waiting.pop()
        assert process.stdin is not None
        with process.stdin as orders:
            orders.write(json.dumps([arguments, folder, progress, errors], default=str).encode())
        return process

    @classmethod
    def dismiss(cls) -> None:
        with cls._changing:
            while cls._waiting:
                with cls._waiting.pop() as process:
                    process.kill()


def _serve() -> None:
    for name in _SLOW_TO_LOAD:
        importlib.import_module(f"evenhand.{name}")
    if orders := sys.stdin.read():  # There are none if the app has stopped.
        sys.argv[1:], folder, os.environ[PROGRESS_FILE], errors = json.loads(orders)
        os.chdir(folder)
        with Path(errors).open("wb") as file:
            os.dup2(file.fileno(), sys.stderr.fileno())
        runpy.run_module("evenhand", run_name="__main__")


if __name__ == "__main__":
    try:
        _serve()
    except KeyboardInterrupt:  # Ctrl-C in the app's terminal reaches this process too.
        sys.exit(1)
