"""Give a model each category as it learnt it, and say when it knows few of a column's values.

An encoder that learnt the postcode "01010" matches nothing when given 1010, and most encoders
then carry on in silence, as if the model ignored the column.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.core.errors import BadDataError, quoted
from evenhand.core.messages import Coded, coded
from evenhand.data.values.words import ALWAYS_MISSING, is_number, number_text, spelling_key, tidy

if TYPE_CHECKING:
    import pandas as pd

# A few new values are usual. One group of two, spelt otherwise, can be well under half.
_UNKNOWN_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Categories:
    """The values of one column that a model was fitted on."""

    column: str
    values: tuple[Any, ...]
    is_pandas_category: bool = False
    reach: Callable[[pd.DataFrame], Any] | None = None
    """Where a step may change the column on its way: what then reaches the encoder."""

    @cached_property
    def _known(self) -> dict[Any, Any]:
        return {value: value for value in self.values if value is not None and value == value}

    @cached_property
    def _alike(self) -> dict[object, list[Any]]:
        alike = defaultdict(list)
        for value in self._known:
            alike[_meaning(value)].append(value)
        return dict(alike)

    @cached_property
    def _is_text(self) -> bool:
        return any(isinstance(value, str) for value in self._known)

    @cached_property
    def _has_words(self) -> bool:
        return any(isinstance(meaning, str) for meaning in self._alike)

    def respelt(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame, with this column in the type and spelling that the model learnt."""
        if self.column not in frame.columns:
            return frame
        changed = frame.assign(**{self.column: self._converted(frame[self.column])})
        if self.reach is None:
            return changed
        # The step may do the converting itself, so help only where that is seen to help.
        return min(frame, changed, key=self._misses)

    def warnings(self, frame: pd.DataFrame, model: str) -> Iterator[Coded]:
        """A warning for each kind of doubt about what the model is given."""
        try:
            given = self._arriving(frame)
        except Exception:
            return  # The model is about to raise the same, and that is reported.
        unknown, present = self._unknown(given), int(given.notna().sum())
        if len(unknown) > _UNKNOWN_SHARE * present:
            said = (
                f'In "{self.column}", {len(unknown):,} of the {present:,} values given to the '
                f"model {model} are unknown to it, such as {_examples(unknown.unique())}; it "
                f"learnt {_examples(self._known)}. The result may miss what the model does with "
                "this column, so check how it is spelt."
            )
            yield coded("unknown_to_model", said, column=self.column)
        words = [v for v in self._known if isinstance(v, str) and spelling_key(v) in ALWAYS_MISSING]
        if words and present < len(given):
            said = (
                f'The model {model} learnt {quoted(words)} as a value of "{self.column}", but is '
                f'given missing values there. If they stand for it, add --not-missing "{words[0]}"'
            )
            yield coded("missing_word_learnt", said, column=self.column)

    def _converted(self, column: pd.Series[Any]) -> Any:
        import pandas as pd

        positions, found = pd.factorize(column)
        learnt = [self._as_learnt(value) for value in found]
        if self.is_pandas_category:
            categories = pd.Index(list(dict.fromkeys([*self._known, *learnt])))
            codes = np.append(categories.get_indexer(pd.Index(learnt)), -1)[positions]
            return pd.Categorical.from_codes(codes, categories)
        blank = None if self._is_text and any(v is None for v in self.values) else np.nan
        values = np.array([*learnt, blank], dtype=object)[positions]
        converted = pd.Series(values, index=column.index, dtype=object)
        return converted if self._is_text else converted.infer_objects()

    def _as_learnt(self, value: Any) -> Any:
        if value in self._known:
            return self._known[value]
        meaning = _meaning(value)
        text = number_text(float(value)) if isinstance(value, float) else str(value)
        if text in self._known:
            return text
        alike = self._alike.get(meaning, [])
        if isinstance(value, str) and self._has_words:
            # Among codes such as "A7", the codes "7" and "007" differ.
            alike = [known for known in alike if spelling_key(str(known)) == spelling_key(value)]
        if len(alike) > 1:
            raise BadDataError(
                f'"{self.column}" holds {text}, and the model learnt {_examples(alike)} as '
                "different values; store the column as text, spelt as in training"
            )
        if alike:
            return alike[0]
        if self._is_text:
            return text
        return float(meaning) if isinstance(value, str) and isinstance(meaning, Decimal) else value

    def _arriving(self, frame: pd.DataFrame) -> pd.Series[Any]:
        import pandas as pd

        return pd.Series(self.reach(frame), dtype=object) if self.reach else frame[self.column]

    def _unknown(self, given: pd.Series[Any]) -> pd.Series[Any]:
        strange = [value for value in given.dropna().unique() if value not in self._known]
        return given[given.isin(strange)]

    def _misses(self, frame: pd.DataFrame) -> float:
        try:
            given = self._arriving(frame)
        except Exception:
            return math.inf
        return len(self._unknown(given)) + int(given.isna().sum())


def pooled(found: Iterable[Categories]) -> tuple[Categories, ...]:
    """One entry for a column that several encoders read, as the folds of a calibration do."""
    entries: dict[tuple[str, bool], Categories] = {}
    for entry in found:
        first = entries.setdefault(key := (entry.column, entry.reach is None), entry)
        entries[key] = replace(first, values=tuple(dict.fromkeys(first.values + entry.values)))
    return tuple(entries.values())


def _meaning(value: object) -> object:
    """What is left of a value whatever type it was stored in."""
    text = tidy(str(value))
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    return Decimal(text) if is_number(text) else text


def _examples(values: Iterable[Any]) -> str:
    return quoted(sorted(map(str, values))[:3])
