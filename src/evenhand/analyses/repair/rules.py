"""What a saved rule holds, and how its file is read and written. Reading one runs no code."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from evenhand.core.errors import BadFileError, BadValueError
from evenhand.core.files import StrPath, write_file
from evenhand.core.results import Cell, Group, Result
from evenhand.data.values.words import spelling_key
from evenhand.stats.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

FORMAT, KIND = 1, "evenhand-rule"
LOW_FORMAT = 2
"""Of a rule that selects low scores, which a reader of format 1 would apply the wrong way round."""
IN_SETUP = "chosen_rule"
READING = ("bins", "recode", "missing", "not_missing", "date_format")
Chance = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Part(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A misspelt key in an edited file must not be passed over."""


class Lottery(_Part, frozen=True, kw_only=True):
    """Chances of a positive decision: from the cut-off up, from `edge` up to it, and below."""

    above: Chance
    edge: float
    at_edge: Chance
    below: Chance


class CutOff(_Part, frozen=True, kw_only=True, omit_defaults=True):
    """A decision is positive when the score is at least `cut_off`. A rule that selects low scores
    holds the mirror image: `turned` gives the cut-off for their negatives."""

    group: Group
    cut_off: float
    lottery: Lottery | None = None

    def turned(self) -> Self:
        lottery = self.lottery and replace(self.lottery, edge=0.0 - self.lottery.edge)
        return replace(self, cut_off=0.0 - self.cut_off, lottery=lottery)

    def chances(self, scores: Floats) -> Floats:
        if (lot := self.lottery) is None:
            return (scores >= self.cut_off).astype(float)
        lower = np.where(scores >= lot.edge, lot.at_edge, lot.below)
        return np.where(scores >= self.cut_off, lot.above, lower)


class _Rule(_Part, frozen=True, kw_only=True, tag_field="method"):
    format: int = FORMAT
    kind: str = KIND
    promise: str = ""
    made_from: dict[str, str] = {}
    reading: dict[str, Any] = {}
    """The options that shaped the columns, such as `bins`, which apply to new tables too. It also
    holds `question` and `positive_side`, since format 1 has room for no further key elsewhere."""

    @property
    def has_unrecorded_ratio(self) -> bool:
        """The first release recorded no question, and judged no ratio but the favourable one."""
        return "question" not in self.reading and "parity at a ratio" in self.promise

    @property
    def is_low(self) -> bool:
        """Whether the low scores get the positive decision."""
        return self.reading.get("positive_side") == "low"


class Thresholds(_Rule, frozen=True, kw_only=True, tag="thresholds"):
    """A rule with a cut-off of the score for each group."""

    groups: tuple[str, ...]
    score: str | None
    """The column of scores; None where a model gave them."""
    model: dict[str, Any] = {}
    cut_offs: tuple[CutOff, ...]
    otherwise: float
    """The one cut-off that selects as many people, for those of any other group or of none."""


class Alternative(_Rule, frozen=True, kw_only=True, tag="alternatives"):
    """A refitted model, in a file beside the rule, with one cut-off for everyone."""

    change: str
    inputs: tuple[str, ...]
    held: dict[str, Cell]
    """Inputs that are never read, each with the value that stands in for it."""
    cut_off: float
    file: str | None = None
    fingerprint: str | None = None

    def with_file(self, name: str, fingerprint: str) -> Self:
        return replace(self, file=name, fingerprint=fingerprint)


class Residuals(_Rule, frozen=True, kw_only=True, tag="residuals"):
    """Log-odds: the intercept, each amount times its slope, and a term for each category."""

    intercept: float
    slopes: dict[str, float]
    levels: dict[str, dict[str, float]]
    usual: dict[str, float]
    """Each category's average term, for a value that it lacks."""
    cut_off: float = 0.5

    @property
    def inputs(self) -> list[str]:
        return [*self.slopes, *self.levels]

    def scores(self, frame: "pd.DataFrame") -> Floats:
        return np.asarray(expit(self.totals(frame)))

    def totals(self, frame: "pd.DataFrame") -> Floats:
        total = np.full(len(frame), self.intercept)
        for name, slope in self.slopes.items():
            total += slope * frame[name].to_numpy(float, na_value=np.nan)
        for name, terms in self.levels.items():
            total += level_keys(frame[name]).map(terms).to_numpy(float, na_value=self.usual[name])
        return total


class AmountPredictor(Residuals, frozen=True, kw_only=True, tag="residuals-amount"):
    """The same sum is a predicted amount, and no decision. Its tag keeps a release that knows only
    log-odds from applying it."""

    def scores(self, frame: "pd.DataFrame") -> Floats:
        return self.totals(frame)


Rule = Thresholds | Alternative | Residuals | AmountPredictor


def level_keys(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A category's values as a rule spells them, whatever their type or letter case."""
    values = column.astype(object)
    return values.map({each: spelling_key(str(each)) for each in values.dropna().unique()})


def document(rule: Rule) -> dict[str, Any]:
    found: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(rule))
    return {"format": FORMAT, "kind": KIND} | found


def save_rule(rule: Rule, path: StrPath) -> None:
    write_file(path, msgspec.json.format(msgspec.json.encode(document(rule)), indent=1) + b"\n")


def load_rule(source: Any) -> tuple[Rule, Path]:
    """From a rule's file, or a result of `repair` or its file; with the folder that it lies in."""
    place, folder = "the rule", Path()
    if isinstance(source, Result):
        source = {"setup": source.setup}
    elif isinstance(source, str | os.PathLike):
        place, folder = os.fspath(source), Path(source).expanduser().parent
        try:
            source = msgspec.json.decode(Path(source).expanduser().read_bytes())
        except OSError as error:
            raise BadFileError(f"cannot read {place}: {error.strerror}; check the path") from error
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            source = None
    if isinstance(source, dict) and isinstance(setup := source.get("setup"), dict):
        if not (source := setup.get(IN_SETUP)):
            raise BadValueError(
                "that result holds no rule; give one in which `repair` returned one"
            )
        folder = Path(setup.get("rule") or "").parent
    if not isinstance(source, dict) or source.get("kind") != KIND:
        raise BadFileError(f"{place} is not a saved rule; write one with `evenhand repair --rule`")
    if source.get("format") not in (FORMAT, LOW_FORMAT):
        raise BadFileError(
            f"{place} has format {source.get('format')!r}, and this release reads formats "
            f"{FORMAT} and {LOW_FORMAT}; upgrade Evenhand"
        )
    try:
        rule: Rule = msgspec.json.decode(msgspec.json.encode(source), type=Rule)
    except msgspec.DecodeError as error:
        raise BadFileError(f"{place} is damaged: {error}; run `evenhand repair` again") from error
    if rule.is_low != (rule.format == LOW_FORMAT):
        raise BadFileError(
            f"{place} is damaged: its format and its positive_side disagree; run `evenhand repair` "
            "again"
        )
    return rule, folder
