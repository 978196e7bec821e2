"""Paths in a plan are relative to the plan, so that its folder can be moved or checked out."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evenhand.options import Kind

_REFERENCE = re.compile(r"(.+\.py)(:[\w.]+)")
# An address, `module:name`, or a graph or list written in place. One letter and a colon is a drive.
_NOT_A_PATH = re.compile(r"^[\w.+-]{2,}:|->|\n|=")
_FILE_ENDING = re.compile(r"\.[A-Za-z]\w*$")


def from_plan(path: str, folder: Path) -> str:
    """A path that a plan in `folder` holds, as the working folder sees it."""
    return str(folder / Path(path).expanduser())


def to_plan(path: str, folder: Path) -> str:
    """A path from the working folder, as a plan in `folder` holds it."""
    given = Path(path).expanduser()
    # Links are resolved in folders alone, since `..` climbs from where a link leads.
    target = given.parent.resolve() / given.name
    try:
        return Path(os.path.relpath(target, folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return target.as_posix()


def moved(value: Any, kind: Kind, base: Path, move: Callable[[str], str]) -> Any:
    """An input option's value, with `move` applied wherever it names a file under `base`."""
    if isinstance(value, list | tuple):
        return [moved(item, kind, base, move) if isinstance(item, str) else item for item in value]
    if callable(kind.runs_code) and isinstance(value, dict):
        return {name: moved(item, kind, base, move) for name, item in value.items()}
    # Where only some values are code, the others are names, even if a file is called the same.
    if (
        not isinstance(value, str)
        or not value
        or (callable(kind.runs_code) and not kind.runs_code(value))
    ):
        return value
    if reference := _REFERENCE.fullmatch(value):
        return move(reference[1]) + reference[2]
    exists = os.path.exists(base / value)  # noqa: PTH110 - unlike Path.exists, it accepts any text
    is_path = exists or (_FILE_ENDING.search(value) and not _NOT_A_PATH.search(value))
    return move(value) if is_path else value
