"""Stata, SPSS and SAS files, with their value labels and their codes for missing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from evenhand.core.errors import BadFileError, BadOptionsError, import_extra
from evenhand.core.messages import coded
from evenhand.data.engines.base import first_line
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.options import InputOptions
from evenhand.data.sources.frames import MemoryTable
from evenhand.data.sources.streams import Scratch, compression_of, digest, open_bytes
from evenhand.data.values.words import missing_note, number_text, spelling_key, tidy

_READERS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}


class LabelledTable(MemoryTable):
    """A survey has hundreds of columns, so each is decoded, and remarked on, only when used."""

    def __init__(
        self,
        name: str,
        paths: Sequence[Path],
        kind: str,
        engine: DuckEngine,
        options: InputOptions,
        scratch: Scratch,
    ) -> None:
        if len(paths) > 1:
            raise BadOptionsError(
                f"{kind} files are read one at a time, since each has its own codes; append them "
                "first, or run `tally` on each and `merge` the tallies"
            )
        self._paths = [paths[0], *_catalog(paths[0], kind)]
        self.stored, self.meta = _read(name, self._paths, kind, options, scratch)
        super().__init__(
            list(self.stored.columns), self._decoded, len(self.stored), engine, options
        )
        self.name, self.kind = name, kind
        self._kept = {self.column(column) for column in options.keep_codes}
        self._decodings: dict[int, pd.Series[Any]] = {}
        if len(self._paths) > 1:
            self.warnings.append(
                coded(
                    "value_labels", f"The value labels of {name} come from {self._paths[1].name}."
                )
            )

    def _decoded(self, at: int) -> pd.Series[Any]:
        if at not in self._decodings:
            column = self.header[at]
            labels = self.meta.variable_value_labels.get(column, {})
            values = self._without_missing(column, self.stored.iloc[:, at], labels)
            if self.meta.readstat_variable_types.get(column) == "float" and values.dtype == float:
                # Stata's usual type has 32 bits, and its 0.7 would widen to 0.69999999.
                values = values.astype("float32")
            if labels and column not in self._kept:
                values = self._with_labels(column, values, labels)
            self._decodings[at] = values
        return self._decodings[at]

    def _without_missing(
        self, column: str, values: pd.Series[Any], labels: Mapping[Any, str]
    ) -> pd.Series[Any]:
        letters = self.meta.missing_user_values.get(column, [])
        ranges = self.meta.missing_ranges.get(column, [])
        if not letters and not ranges:
            return values
        real = set(map(spelling_key, self.options.not_missing))
        codes, words = [], {}
        for code, rows in values.value_counts().items():
            if code in letters or any(_is_within(code, ends) for ends in ranges):
                text = f".{code}" if code in letters else _text(code)
                if not real & {spelling_key(text), spelling_key(labels.get(code, text))}:
                    codes.append(code)
                    words[f"{text} {labels.get(code, '')}".strip()] = int(rows)
        self.warnings += missing_note(column, words)
        return values.mask(values.isin(codes)).infer_objects()

    def _with_labels(
        self, column: str, values: pd.Series[Any], labels: Mapping[Any, str]
    ) -> pd.Series[Any]:
        codes = sorted(values.dropna().unique().tolist(), key=_text)
        named = {code: tidy(labels[code]) for code in codes if tidy(labels.get(code, ""))}
        if not named:
            return values
        examples = quoted_list((f"{_text(code)} = {label}" for code, label in named.items()), 4)
        if len(named) <= len(codes) / 2:
            # A quantity, in which a few values such as 99 or -9 have a meaning of their own.
            self.warnings.append(
                coded(
                    "value_labels",
                    f"In {quoted(column)}, most values have no label, so all are read as stored, "
                    f"even {examples}. Name any that stands for no value with --missing.",
                )
            )
            return values
        self.warnings.append(
            coded(
                "value_labels",
                f"In {quoted(column)}, codes are read as their labels, such as {examples} "
                "(--keep-codes keeps the codes).",
            )
        )
        texts = {code: named.get(code, _text(code)) for code in codes}
        uses = Counter(map(spelling_key, texts.values()))
        # Codes that share a label stay apart, and one that --missing names stays missing.
        return values.map(
            {
                code: f"{text} ({_text(code)})" if uses[spelling_key(text)] > 1 else text
                for code, text in texts.items()
            }
            | {code: _text(code) for code in codes if code in self.missing.numbers}
        )

    def losses(self, as_typed: bool) -> dict[str, list[str]]:
        blank, worded = [], []
        for at, name in enumerate(self.header):
            stored, read = self.stored.iloc[:, at], self._decoded(at)
            if (stored.notna() & read.isna()).any():
                blank.append(name)
            if name in self.meta.variable_value_labels and (stored != read)[read.notna()].any():
                worded.append(name)
        return {"codes for missing are blank": blank, "codes are replaced by their labels": worded}

    def _digest(self, exact: bool) -> str:
        return digest(self._paths, exact)


def _text(code: Any) -> str:
    return number_text(code) if isinstance(code, float) else str(code)


def _is_within(code: Any, ends: Mapping[str, Any]) -> bool:
    kinds = str if isinstance(ends["lo"], str) else int | float
    return isinstance(code, kinds) and bool(ends["lo"] <= code <= ends["hi"])


def _catalog(path: Path, kind: str) -> list[Path]:
    """SAS keeps value labels in a second file, beside the data."""
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    return [file for file in beside if kind.startswith("SAS") and file.is_file()][:1]


def _read(
    name: str, paths: Sequence[Path], kind: str, options: InputOptions, scratch: Scratch
) -> tuple[pd.DataFrame, Any]:
    readstat = import_extra("pyreadstat", "readstat", f"reading the {kind} file {name}")
    path = paths[0]
    if compression_of(path):
        with open_bytes(path) as stream:
            path = scratch.copy(stream)
    # The two formats for exchange have their codes for missing applied by the library.
    settings = {"user_missing": True} if kind in ("Stata", "SPSS", "SAS") else {}
    encoding = {} if kind == "SPSS portable" else {"encoding": options.encoding}
    try:
        frame, meta = getattr(readstat, _READERS[kind])(str(path), **settings, **encoding)
        for catalog in paths[1:]:
            formats = readstat.read_sas7bcat(str(catalog), **encoding)[1].value_labels
            for column, used in meta.variable_to_label.items():
                # A column's format may end in a width, as SEXF8. does.
                bare = re.sub(r"[\d.]+$", "", used.upper())
                meta.variable_value_labels[column] = formats.get(used) or formats.get(bare, {})
    except (readstat.ReadstatError, readstat.PyreadstatError, ValueError, OverflowError) as error:
        raise BadFileError(
            f"cannot read {name} as a {kind} file ({first_line(error)}); copy it again, name its "
            "--encoding, or save it as CSV"
        ) from error
    return frame, meta
