"""Progress of long work, once it is slow: a bar in a terminal, or a file for a program to watch."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DELAY_SECONDS = 1.0
PROGRESS_FILE = "EVENHAND_PROGRESS_FILE"
"""The environment variable that names the file."""

# Only the outermost piece of work draws a bar.
_drawing = threading.Lock()


@contextmanager
def progress(
    description: str, total: float | None = None, poll: Callable[[], float] | None = None
) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. For work that reports on itself, `poll` gives the amount done."""
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        done += amount

    is_watched = bool(os.environ.get(PROGRESS_FILE))
    is_seen = is_watched or (sys.stderr and sys.stderr.isatty())
    if not is_seen or not _drawing.acquire(blocking=False):
        yield advance
        return
    finished = threading.Event()
    painter = threading.Thread(
        target=_write if is_watched else _draw,
        args=(description, total, poll or (lambda: done), finished),
        daemon=True,
    )
    try:
        painter.start()
        yield advance
    finally:
        finished.set()
        painter.join()
        _drawing.release()


def report_failure(message: str) -> None:
    """Tell a program that watches the progress file why the work has stopped."""
    if path := os.environ.get(PROGRESS_FILE):
        with suppress(OSError):
            Path(path).write_text(json.dumps({"error": message}), "utf-8")


def _write(
    description: str, total: float | None, done: Callable[[], float], finished: threading.Event
) -> None:
    path = Path(os.environ[PROGRESS_FILE])
    with suppress(OSError):  # the work matters more than the news of it
        while not finished.wait(DELAY_SECONDS / 4):
            share = min(max(done(), 0) / total, 1) if total else None
            path.write_text(json.dumps({"doing": description, "share": share}), "utf-8")
        path.unlink(missing_ok=True)


def _draw(
    description: str, total: float | None, done: Callable[[], float], finished: threading.Event
) -> None:
    if finished.wait(DELAY_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("".join(filter(str.isprintable, description)), total=total)
        while not finished.wait(0.1):
            bar.update(task, completed=max(done(), 0))
