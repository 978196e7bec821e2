"""A table of any origin, as the rest of the package sees it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import narwhals as nw

from evenhand.data.engines.base import Engine, Frame
from evenhand.data.messages import quoted
from evenhand.data.options import InputOptions, RowOptions
from evenhand.data.values.numbers import NotNumericError, is_text, learn_format
from evenhand.data.values.typed import to_pandas
from evenhand.data.values.words import MissingWords, spelling_key, tidy
from evenhand.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

Chosen = TypeVar("Chosen", bound=RowOptions)


class Dataset(ABC):
    """Named columns and the engine that can scan them. Made by `open_table`."""

    is_typed = True
    """False where every column is text, whatever it stands for."""
    has_decimal_commas = False
    """True where `1.234` cannot be assumed to be a fraction."""
    is_large = True
    """False where a whole scan is known to be cheap."""

    is_file = False
    """Whether it was named by a path, and so has the fingerprint of its bytes."""
    rows_column: str | None = None
    people_column: str | None = None
    """In a saved tally, the columns that say how many rows and people each row stands for."""

    def __init__(
        self, name: str, header: Sequence[str], engine: Engine, options: InputOptions
    ) -> None:
        self.name = name
        self.engine = engine
        self.options = options
        self.missing = MissingWords(options.missing, options.not_missing)
        self.warnings: list[str] = []
        self.left_out: dict[str, int] = {}
        self.header = tuple(header)
        self.columns = tuple(dict.fromkeys(header))
        self.aliases: dict[str, str] = {}
        """Columns by their other names, in lower case, where a file has two rows of them."""
        self._checked: set[str] = set()
        self._fingerprints: dict[bool, str] = {}

    @property
    def is_remote(self) -> bool:
        """Whether the rows stay in Spark or in a warehouse."""
        return self.engine.is_remote

    @abstractmethod
    def select(self, positions: Sequence[int]) -> Frame:
        """The columns at these distinct positions of the header, named c0, c1, ..."""

    @abstractmethod
    def _digest(self, exact: bool) -> str: ...

    def fingerprint(self, *, exact: bool = False) -> str:
        """`sha256:` and a hash of all the data.

        Unless `exact`, a table that would take long gets `partial:` and a hash of parts of it.
        """
        if exact not in self._fingerprints:
            self._fingerprints[exact] = self._digest(exact)
        return self._fingerprints[exact]

    def settle(self) -> bool:
        """Check a file that was assumed to be tidy. True if earlier scans have to be redone."""
        return False

    def complete(self, options: Chosen) -> Chosen:
        """The options, with those that a saved tally was made with in place of any left out."""
        return options

    def adapt(self, options: Chosen) -> Chosen:
        """The options by which to query this table."""
        return options

    def column(self, name: str) -> str:
        """The column's real name; letter case and spaces may differ if that is unambiguous."""
        name = str(name)
        if name not in self.columns:
            key = tidy(name).lower()
            matches = [column for column in self.columns if tidy(column).lower() == key]
            if not matches and key in self.aliases:
                matches = [self.aliases[key]]
            if len(matches) != 1:
                hint = suggest(name, self.columns)
                raise InputError(f"{self.name} has no column {quoted(name)}; {hint}")
            name = matches[0]
        if name not in self._checked:
            self._check_copies(name)
            self._checked.add(name)
        return name

    def frame(self, columns: Sequence[str]) -> Frame:
        """These distinct columns as they are stored, named c0, c1, ..."""
        return self.select([self.header.index(self.column(name)) for name in columns])

    def is_numeric(self, column: str) -> bool:
        """Whether every value of the column is a number or missing."""
        self.settle()
        frame = self.frame([column])
        if is_text(frame, "c0"):
            # A word among the first values spares a study of every row.
            first = self.engine.fetch(frame.head(1000).select(nw.col("c0").cast(nw.String)))["c0"]
            words = {spelling_key(text or "") for text in set(first)} - self.missing.among_numbers
            if any(re.search(r"[^\W\de]", word) and "inf" not in word for word in words):
                return False
            try:
                learn_format(self, frame, "c0", column)
            except NotNumericError:
                return False
        return True

    def to_pandas(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Every row in file order, typed as a model expects."""
        self.require_local()
        self.settle()
        return self._pandas(list(dict.fromkeys(self.columns if columns is None else columns)))

    def texts(self, column: str) -> list[str | None]:
        """A column in file order, as it was written: nothing is merged or read as missing."""
        self.require_local()
        self.settle()
        text = self.frame([column]).select(nw.col("c0").cast(nw.String))
        return list(self.engine.fetch(text)["c0"])

    def _pandas(self, columns: Sequence[str]) -> pd.DataFrame:
        return to_pandas(self, columns)

    def require_local(self) -> None:
        if self.is_remote:
            raise InputError(
                f"this analysis needs individual rows in memory, and {self.name} is on "
                f"{self.engine.name}; add --sample N to run it on a seeded sample of N rows"
            )

    def place_of(self, column: str, text: str) -> str:
        """Where a value first occurs, for a message."""
        if self.is_remote or self.rows_column:
            return self.name
        frame = self.engine.with_row_numbers(self.frame([column]), "row")
        found = frame.filter(nw.col("c0").cast(nw.String) == text).select(nw.col("row").min())
        row = self.engine.fetch(found)["row"][0]
        return f"{self.name}, row {int(row):,}" if row >= 1 else self.name

    def _check_copies(self, name: str) -> None:
        positions = [at for at, column in enumerate(self.header) if column == name]
        if len(positions) == 1:
            return
        self.settle()
        first, *others = (
            nw.col(f"c{at}").cast(nw.String).fill_null("") for at in range(len(positions))
        )
        differs = nw.any_horizontal(*(first != other for other in others), ignore_nulls=True)
        if len(self.engine.fetch(self.select(positions).filter(differs).head(1))["c0"]):
            numbers = " and ".join(str(at + 1) for at in positions)
            raise InputError(
                f"{self.name} has {len(positions)} columns named {quoted(name)} (columns "
                f"{numbers}) with different contents; rename the one that you do not mean"
            )
