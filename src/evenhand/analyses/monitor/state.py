"""The state file: the settings, the tallies of each day and the record of alarms. No rows."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from evenhand.analyses.monitor.log import SUMS, Log
from evenhand.analyses.monitor.options import MonitorOptions
from evenhand.analyses.monitor.reading import RANDOM_GROUPS
from evenhand.core.errors import BadFileError, BadOptionsError, CannotWriteError, InputError
from evenhand.core.files import check_output, write_file
from evenhand.core.messages import coded
from evenhand.core.results import Repeats
from evenhand.judge.decisions.question import Question
from evenhand.options import flag_of
from evenhand.stats.sequential import HEAD_START

FORMAT = 1
_WAIT_SECONDS = 3600
# Whatever decides who is counted, or what would raise an alarm.
_SETTINGS = (
    *("time", "period", "outcome_after", "cluster", "group", "strata", "bins", "keep_undisclosed"),
    *("decision", "selected", "outcome", "score", "threshold", "positive_is", "target_class"),
    *("criterion", "tolerance", "min_ratio", "level", "reference", "depth", "min_size", "primary"),
    *("where", "count", "recode", "missing", "not_missing"),
)
# What was asked of every state before states recorded their question.
_FIRST_QUESTION: dict[str, Any] = {"ratio_of": "favourable", "judge_by": None}

Day = Annotated[int, msgspec.Meta(ge=0, le=3_652_059)]


class Raised(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The record of one alarm, as the state file holds it."""

    criterion: str
    attributes: tuple[str, ...]
    group: str
    reference: str
    alarm: str
    onset: str
    status: Literal["standing", "acknowledged", "withdrawn"] = "standing"
    note: str | None = None


class State(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that a monitor keeps between runs. Days are ordinals, as `date.toordinal` gives them."""

    format: int = FORMAT
    kind: Literal["evenhand-monitor"] = "evenhand-monitor"
    settings: dict[str, Any]
    as_of: Day = 0
    watch_from: Day = 0
    head_start: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0
    """As in `Watch.of`. A state keeps the weights that it began with, so that no alarm moves."""
    date_orders: list[str] = []
    alarms: list[Raised] = []
    fed: list[str] = []
    """A hash of each piece that was taken in."""
    repeats: Repeats | None = None
    """How often those pieces seem to hold one person, where there is no --cluster."""
    labels: dict[str, list[str]] = {}
    keys: list[list[int]] = []
    sums: list[list[float]] = []
    """These three are the log's, and are empty outside the file."""


def save(path: str, state: State, log: Log) -> None:
    """A line for each field."""
    cells = {"labels": log.labels, "keys": log.keys.tolist(), "sums": log.sums.tolist()}
    fields, encode = msgspec.structs.asdict(state) | cells, msgspec.json.encode
    lines = b",\n".join(
        b" %b: %b" % (encode(name), encode(value)) for name, value in fields.items()
    )
    write_file(path, b"{\n" + lines + b"\n}\n")


class _Version(msgspec.Struct):
    format: int
    kind: Literal["evenhand-monitor"]


@contextmanager
def opened(options: MonitorOptions) -> Iterator[tuple[State, Log | None]]:
    """The state and its log, if it has one. No other run can open it until the block ends."""
    asked = Question.of(options, options.criteria).setup
    chosen = {name: getattr(options, name) for name in _SETTINGS} | {"criterion": options.criteria}
    settings = msgspec.json.decode(msgspec.json.encode(chosen | asked))
    new = State(settings=settings, head_start=HEAD_START)
    if options.state is None:
        yield new, None
        return
    check_output(options.state)
    path = Path(options.state).expanduser().resolve()
    with _locked(path):
        state, log = _load(options.state, path) if path.exists() else (new, None)
        for name, saved in ({"cluster": None} | state.settings).items():
            # Older states hold the window, on which no alarm depends.
            if name != "window" and saved != settings.get(name):
                raise BadOptionsError(
                    f"{options.state} was started with {_shown(name, saved)}, and this run has "
                    f"{_shown(name, settings.get(name))}. Choosing settings after seeing the data "
                    "voids the promise; keep them, or start another --state"
                )
        # A state that records no question takes the first other one that is named.
        if any(
            options.stated().get(name, first) != first for name, first in _FIRST_QUESTION.items()
        ):
            state = msgspec.structs.replace(state, settings=settings, head_start=HEAD_START)
        yield state, log


@contextmanager
def reopened(name: str) -> Iterator[tuple[State, Log]]:
    """A state that exists, whatever its settings. It is locked until the block ends."""
    path = Path(name).expanduser().resolve()
    if not path.exists():
        raise BadFileError(f"there is no state {name}; check the path that --state gives")
    with _locked(path):
        yield _load(name, path)


def question_of(state: State, options: MonitorOptions) -> tuple[Question, list[str]]:
    """The question that a state was made for, with a warning if a new state would ask another."""
    asked = Question.of(options, options.criteria)
    kept = asked if "ratio_of" in state.settings else replace(asked, **_FIRST_QUESTION)
    if kept.every_limit == asked.every_limit:
        return kept, []
    judged, flag = "the ratio of the favourable decision alone", "--ratio-of both"
    if asked.judge_by:
        judged, flag = "error rates by their difference", f"--judge-by {asked.judge_by}"
    return kept, [
        coded(
            "earlier_question",
            f"{options.state} was made by an earlier release, and goes on judging {judged}. To ask "
            f"what a new state would, add {flag}; the periods that it holds are then judged again.",
        )
    ]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with its process however that ends."""
    lock = path.with_name(f"{path.name}.lock")
    try:
        with closing(sqlite3.connect(lock, timeout=_WAIT_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
            yield
    except sqlite3.Error as error:
        raise CannotWriteError(
            f"cannot lock {lock} ({error}); end any run that is stuck on it, or put the state in a "
            "local folder that you can write to"
        ) from error


def _shown(name: str, value: Any) -> str:
    if value is None or value is False or value in ([], {}):
        return f"no {flag_of(name)}"
    return flag_of(name) + (f" {msgspec.json.encode(value).decode()}" if value is not True else "")


def _load(name: str, path: Path) -> tuple[State, Log]:
    try:
        text = path.read_bytes()
        if (version := msgspec.json.decode(text, type=_Version).format) != FORMAT:
            raise BadFileError(
                f"{name} is a state of format {version}, and this Evenhand reads format {FORMAT}; "
                "upgrade Evenhand"
            )
        state = msgspec.json.decode(text, type=State)
        keys = np.array([np.fromiter(row, np.int64) for row in state.keys])
        log = Log(state.labels, keys, np.array([np.fromiter(row, float) for row in state.sums]))
        _check_cells(state, log)
    except InputError:
        raise
    except (OSError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise BadFileError(
            f"{name} is not a state that `monitor` wrote ({error}); restore it from a copy, or "
            "name a new file and feed the log again"
        ) from error
    return msgspec.structs.replace(state, labels={}, keys=[], sums=[]), log


def _check_cells(state: State, log: Log) -> None:
    settings = state.settings
    most = [state.as_of, *(len(values) - 1 for values in state.labels.values())]
    most += [RANDOM_GROUPS - 1, 1, 1] if settings.get("cluster") else [1, 1]
    is_whole = (
        list(state.labels) == [*settings.get("group", ()), *settings.get("strata", ())]
        and log.sums.shape == (len(SUMS) if settings.get("score") else 1, log.keys.shape[-1])
        and log.keys.shape == (len(most), len(log.people))
        and (log.keys.max(axis=1) <= most).all()
        and log.keys.min() >= -1
        and log.days.min() > 0
        and (log.people > 0).all()
    )
    if not is_whole:
        raise ValueError("its tallies do not fit together")
