"""The scores of each finished fit, kept in a file so that a search can go on where it stopped."""

import hashlib
import zipfile
from pathlib import Path

import numpy as np

from evenhand.analyses.repair.goal import Goal
from evenhand.core.errors import BadFileError
from evenhand.core.files import replacing
from evenhand.core.version import __version__
from evenhand.stats.arrays import Floats

_FREE_TO_CHANGE = ("model", "rule", "checkpoint", "time_limit", "profile", "justification")


def key_of(goal: Goal, *facts: object) -> str:
    """Equal for searches that make the same fits, for the same question."""
    options, facts = goal.options, (goal.question, *facts)
    given = {k: v for k, v in options.given().items() if k not in (*_FREE_TO_CHANGE, "join")}
    return hashlib.sha256(repr((__version__, sorted(given.items()), facts)).encode()).hexdigest()


class Checkpoint:
    """The file that holds the scores of each finished fit."""

    def __init__(self, path: str | None, key: str) -> None:
        self._path, self._key = path, key
        self.scores: list[Floats] = []
        if path is None or not Path(path).expanduser().exists():
            return
        try:
            with np.load(Path(path).expanduser(), allow_pickle=False) as saved:
                found, self.scores = str(saved["key"]), list(saved["scores"])
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise BadFileError(
                f"{path} is not a checkpoint; give --checkpoint a new name"
            ) from error
        if found != key:
            raise BadFileError(
                f"{path} is from a search with other data, another model or other settings; "
                "delete it, or give --checkpoint a new name"
            )

    def add(self, scores: Floats) -> None:
        self.scores.append(scores)
        if self._path:
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                np.savez(file, key=self._key, scores=np.array(self.scores))
