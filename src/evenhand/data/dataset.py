"""A table of any origin, as the rest of the package sees it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import narwhals as nw

from evenhand.core.errors import BadDataError, BadOptionsError, NotFoundError
from evenhand.core.messages import coded
from evenhand.data.deriving import Derived, derived_frame
from evenhand.data.engines.base import Engine, Frame
from evenhand.data.messages import quoted
from evenhand.data.nested import NestedFields
from evenhand.data.options import InputOptions, RowOptions
from evenhand.data.recoding import Rule, recoded, rules_of
from evenhand.data.values.numbers import NotNumericError, is_text, learn_format
from evenhand.data.values.typed import to_pandas
from evenhand.data.values.words import MissingWords, spelling_key, tidy

if TYPE_CHECKING:
    import pandas as pd

    from evenhand.data.days import Days

Chosen = TypeVar("Chosen", bound=RowOptions)


class Dataset(ABC):
    """Named columns and the engine that can scan them. Made by `open_table`."""

    is_typed = True
    """False where every column is text, whatever it stands for."""
    holds_json = False
    """Whether its columns of text come from JSON, and so may well have fields inside."""
    has_decimal_commas = False
    """True where `1.234` cannot be assumed to be a fraction."""
    is_large = True
    """False where a whole scan is known to be cheap."""

    is_file = False
    """Whether it was named by a path, and so has the fingerprint of its bytes."""
    cluster_column: str | None = None
    """The column of clusters, where the format itself says that rows belong together."""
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
        self.steps: dict[str, int] = {}
        """For the account of rows: how many each step of preparation touched."""
        self.unreadable: set[str] = set()
        """The columns that are refused if they are used, as formulas without results are."""
        self.joined: list[Dataset] = []
        self.zones: dict[str, str] = {}
        self.days: dict[str, Days] = {}
        self.chosen: dict[object, tuple[Sequence[str], Frame, int, list[str]]] = {}
        """What --unique last kept: the columns, their rows, how many went, and the warnings."""
        self.used: set[str] = set()
        """The columns that have been read."""
        self.judged: dict[str, str] = {}
        """Those among them that say how people fared, by their roles."""
        self.positive_labels: dict[str, list[str]] = {}
        """For each condition on a column of a few labels, those that meet it, commonest first."""
        self.fields = NestedFields(self)
        self._derived: dict[str, Derived] = {}
        self._checked: set[str] = set()
        self._fingerprints: dict[bool, str] = {}

    def take_after(self, base: Dataset) -> None:
        """For a table that is made from another: go by its name, and say what it has to say."""
        self.name, self.aliases, self.joined = base.name, base.aliases, base.joined
        self.holds_json, self.unreadable = base.holds_json, set(base.unreadable)
        self.is_typed, self.has_decimal_commas = base.is_typed, base.has_decimal_commas
        self.warnings, self.left_out = list(base.warnings), dict(base.left_out)
        self.steps = {step: n for step, n in base.steps.items() if not step.startswith("changed")}
        self.zones, self.used, self.judged = dict(base.zones), base.used, base.judged
        self.positive_labels, self.cluster_column = base.positive_labels, base.cluster_column

    @property
    def readable_columns(self) -> list[str]:
        """Those that a check may look at unasked, since to read them cannot be refused."""
        return [n for n in self.columns if self.header.count(n) == 1 and n not in self.unreadable]

    @property
    def is_remote(self) -> bool:
        """Whether the rows stay in Spark or in a warehouse."""
        return self.engine.is_remote

    @abstractmethod
    def select(self, positions: Sequence[int]) -> Frame:
        """The columns at these distinct positions of the header, named c0, c1, ..."""

    def scan(self, positions: Sequence[int]) -> Frame:
        """The name that `select` had in the first release."""
        return self.select(positions)

    def batches(self, rows: int) -> Iterator[Any]:
        """Every row and column as Arrow batches, in the types that they were saved with."""
        import pyarrow as pa

        self.settle()
        zones = [self.zone(name) if self.is_typed else None for name in self.header]
        for batch in self.select(range(len(self.header))).to_native().to_arrow_reader(rows):
            columns = [
                column.cast(pa.timestamp(column.type.unit, zone)) if zone else column
                for column, zone in zip(batch.columns, zones, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(columns, names=self.header)

    def losses(self, as_typed: bool) -> dict[str, list[str]]:
        """How `batches` differ from the file, with the columns. Text has no types to lose."""
        return {}

    @property
    def first(self) -> Dataset:
        """The table that any others were joined to."""
        return self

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

    def hold(self) -> None:
        """As `settle`, before several passes over every row. A file may be parsed once for all."""
        self.settle()

    def numbered(self, columns: Sequence[str]) -> Frame:
        """As `frame`, with each row's number as `row`."""
        return self.engine.with_row_numbers(self.frame(columns), "row")

    def complete(self, options: Chosen) -> Chosen:
        """The options, with those that a saved tally was made with in place of any left out."""
        return options

    def adapt(self, options: Chosen) -> Chosen:
        """The options by which to query this table."""
        return options

    def find(self, name: str) -> str | None:
        """A column's real name; letter case and spaces may differ if that is unambiguous."""
        if name in self.columns or name in self._derived:
            return name
        key = tidy(name).lower()
        matches = [column for column in self.columns if tidy(column).lower() == key]
        if matches:
            return matches[0] if len(matches) == 1 else None
        return self.aliases.get(key) or self.fields.find(name.strip())

    def is_column(self, name: str | None) -> bool:
        """Whether this is the real name of a stored column, or of a field inside one."""
        return name in self.columns or name in self.fields.found

    def column(self, name: str) -> str:
        """The same, of a column that must be there."""
        found = self.find(str(name))
        if found is None:
            hint = self.fields.hint(str(name))
            message = f"{self.name} has no column {quoted(str(name))}; {hint}"
            raise NotFoundError(coded("no_such_column", message, column=str(name)))
        if found not in self._checked:
            self._check_copies(found)
            self._checked.add(found)
        return found

    def split(self, text: str, sign: str) -> tuple[str, str] | None:
        """The column of `COL=REST`, and the rest. A column's name may hold the sign itself."""
        cuts = (at for at in reversed(range(len(text))) if text[at] == sign)
        heads = ((self.find(text[:at]), text[at + 1 :]) for at in cuts)
        return next(
            ((column, rest) for column, rest in heads if column and self.is_column(column)), None
        )

    @cached_property
    def rules(self) -> dict[str, list[Rule]]:
        return rules_of(self)

    def unused_rules(self) -> list[str]:
        """A warning for each column that --recode or --missing names, and that nothing has read."""
        return [
            coded(
                "no_effect",
                f"{flag} had no effect on {quoted(column)}: this run does not read that column.",
                column=column,
            )
            for column, rules in rules_of(self).items()
            if column not in self.used and not self.rows_column
            for flag in dict.fromkeys(rule.flag for rule in rules)
        ]

    def derive(self, name: str, derived: Derived) -> str:
        """Add a column that queries can name, though it is none of `columns`."""
        self._derived[name] = derived
        return name

    def derivation(self, column: str) -> Derived | None:
        if column in self.rules and column not in self._derived:
            self.derive(column, recoded(self, column, self.rules[column]))
        return self._derived.get(column) or self.fields.found.get(column)

    def zone(self, column: str) -> str | None:
        """The time zone that a column of instants was saved with."""
        return self.zones.get(column)

    def frame(self, columns: Sequence[str]) -> Frame:
        """These distinct columns, recoded or derived as asked, named c0, c1, ..."""
        return derived_frame(self, [self.column(name) for name in columns])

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
            raise BadOptionsError(
                f"this analysis needs individual rows in memory, and {self.name} is on "
                f"{self.engine.name}; add --sample N to run it on a seeded sample of N rows"
            )

    def place_of(self, column: str, text: str) -> str:
        """Where a value first occurs, for a message."""
        return self.place_where(column, lambda value: value.cast(nw.String) == text)

    def place_where(self, column: str, test: Callable[[nw.Expr], nw.Expr]) -> str:
        if self.is_remote or self.rows_column:
            return self.name
        found = self.numbered([column]).filter(test(nw.col("c0"))).select(nw.col("row").min())
        row = self.engine.fetch(found)["row"][0]
        return f"{self.name}, row {int(row):,}" if row >= 1 else self.name

    def _check_copies(self, name: str) -> None:
        positions = [at for at, column in enumerate(self.header) if column == name]
        if len(positions) < 2:
            return
        self.settle()
        first, *others = (
            nw.col(f"c{at}").cast(nw.String).fill_null("") for at in range(len(positions))
        )
        differs = nw.any_horizontal(*(first != other for other in others), ignore_nulls=True)
        if len(self.engine.fetch(self.select(positions).filter(differs).head(1))["c0"]):
            numbers = " and ".join(str(at + 1) for at in positions)
            raise BadDataError(
                f"{self.name} has {len(positions)} columns named {quoted(name)} (columns "
                f"{numbers}) with different contents; rename the one that you do not mean"
            )


Table = Dataset  # Its name in the first release.
