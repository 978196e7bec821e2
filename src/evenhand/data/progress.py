"""Progress of long work, once it is slow: a bar in a terminal, or a file for a program to watch."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from evenhand.core.errors import InputError
from evenhand.core.files import write_file

DELAY_SECONDS = 1.0
PROGRESS_FILE = "EVENHAND_PROGRESS_FILE"
"""The environment variable that names the file."""


@dataclass(eq=False)
class _Work:
    description: str
    total: float | None
    poll: Callable[[], float] | None
    done: float = 0.0

    def advance(self, amount: float) -> None:
        self.done += amount

    def share(self) -> float | None:
        done = self.poll() if self.poll else self.done
        return min(max(done, 0) / self.total, 1) if self.total else None


# Pieces of work nest, and there is one bar, which the outermost starts and ends.
_under_way: list[_Work] = []
_news: dict[str, object] = {}
"""What the progress file says whatever is under way."""
_changing, _drawing = threading.Lock(), threading.Lock()


def _shown() -> tuple[str, float | None]:
    """The largest piece whose length is known, or else the latest."""
    with _changing:
        work = next((each for each in _under_way if each.total), _under_way[-1])
        return work.description, work.share()


@contextmanager
def progress(
    description: str, total: float | None = None, poll: Callable[[], float] | None = None
) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. For work that reports on itself, `poll` gives the amount done."""
    work = _Work(description, total, poll)
    with _changing:
        _under_way.append(work)
    try:
        with _bar():
            yield work.advance
    finally:
        with _changing:
            _under_way.remove(work)


@contextmanager
def _bar() -> Iterator[None]:
    is_watched = bool(os.environ.get(PROGRESS_FILE))
    is_seen = is_watched or (sys.stderr and sys.stderr.isatty())
    if not is_seen or not _drawing.acquire(blocking=False):
        yield
        return
    finished = threading.Event()
    painter = threading.Thread(target=_write if is_watched else _draw, args=[finished], daemon=True)
    try:
        painter.start()
        yield
    finally:
        finished.set()
        painter.join()
        _drawing.release()


def report_step(number: int) -> None:
    """Tell a program that watches the progress file which step of a plan has begun."""
    if os.environ.get(PROGRESS_FILE):
        _news["step"] = number
        _tell({})


def report_failure(message: str) -> None:
    """Tell such a program why the work has stopped."""
    _tell({"error": message})


def _tell(news: dict[str, object]) -> None:
    if path := os.environ.get(PROGRESS_FILE):
        with suppress(OSError, InputError):  # the work matters more than the news of it
            write_file(path, json.dumps(news | _news))


def _write(finished: threading.Event) -> None:
    while not finished.wait(DELAY_SECONDS / 4):
        description, share = _shown()
        _tell({"doing": description, "share": share})
    if _news:
        _tell({})
    else:
        with suppress(OSError):
            Path(os.environ[PROGRESS_FILE]).unlink()


def _draw(finished: threading.Event) -> None:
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
        # A task of rich's cannot go back to an unknown length, so each kind has its own.
        known, unknown = (bar.add_task("", total=each, visible=False) for each in (1, None))
        while not finished.wait(0.1):
            description, share = _shown()
            text = "".join(filter(str.isprintable, description))
            bar.update(known, description=text, completed=share, visible=share is not None)
            bar.update(unknown, description=text, visible=share is None)
