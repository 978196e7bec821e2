"""Options on how a table is read, and on which people its rows stand for."""

from dataclasses import dataclass
from typing import Any

from evenhand.errors import InputError
from evenhand.options import (
    COLUMN,
    SWITCH,
    TEXT,
    Kind,
    Options,
    as_list,
    assignments,
    many,
    number,
    one_of,
    option,
    whole_number,
)


def _edges(value: Any) -> tuple[float, ...]:
    items = value.split(",") if isinstance(value, str) else as_list(value)
    if not items:
        raise ValueError("give at least one boundary, as in age=25,45")
    return tuple(sorted({number().parse(item) for item in items}))


def _spark_address(value: Any) -> str:
    address: str = TEXT.parse(value)
    if "token=" in address.lower():
        raise InputError(
            "--spark is written into results and reports, so it must hold no token; "
            "put the address in SPARK_REMOTE and give --engine spark"
        )
    return address


def _separator(value: Any) -> str:
    names = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}
    separator = names.get(str(value).lower(), str(value))
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError('give one character, such as ";", or "tab"')
    return separator


def _names(value: Any) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else as_list(value)
    names = tuple(COLUMN.parse(item).strip() for item in items)
    if not all(names) or len(set(names)) < len(names):
        raise ValueError("give each column a name of its own, as in age,sex,income")
    return names


@dataclass(frozen=True, kw_only=True)
class InputOptions(Options):
    sheet: str | None = option(None, TEXT, "The sheet of a workbook to read.")
    separator: str | None = option(
        None, Kind("CHAR", _separator), "The column separator, where it is ambiguous."
    )
    decimal: str | None = option(None, one_of(".", ","), "The decimal mark, where it is ambiguous.")
    encoding: str | None = option(None, TEXT, "The text encoding, where it is ambiguous.")
    header_row: int | None = option(None, whole_number(1), "The line that holds the column names.")
    columns: tuple[str, ...] = option(
        (),
        Kind("A,B,C", _names, accepts="str | Iterable[str]"),
        "The column names of a file that has none.",
    )
    no_header: bool = option(False, SWITCH, "The file has no names: use column1, column2, ...")
    member: str | None = option(None, TEXT, "The file of a zip archive to read, or a pattern.")
    keep_codes: tuple[str, ...] = option(
        (), many(COLUMN), "A Stata, SPSS or SAS column to read as codes, not as their labels."
    )
    missing: tuple[str, ...] = option((), many(TEXT), "A further word that means missing.")
    not_missing: tuple[str, ...] = option(
        (), many(TEXT), "A word, such as null, that is a real value."
    )
    engine: str | None = option(None, one_of("duckdb", "spark"), "What counts the rows.")
    spark: str | None = option(
        None,
        Kind("ADDRESS", _spark_address, runs_code=True),
        "A Spark master (local[4], spark://...) or Spark Connect address (sc://...).",
    )
    sample: int | None = option(None, whole_number(1), "Work on a seeded sample of this many rows.")
    max_groups: int = option(10_000, whole_number(1), "The most values of a group column.")
    max_cells: int = option(2_000_000, whole_number(1), "The most combinations of values to count.")
    max_memory: int = option(
        1200, whole_number(100), "Megabytes that DuckDB uses before it spills to disk."
    )
    max_line_length: int = option(
        2_000_000, whole_number(100, 2**30), "The longest record of a text file."
    )
    max_workbook_size: int = option(
        1000, whole_number(1), "The most megabytes that a workbook or zip archive unpacks to."
    )


@dataclass(frozen=True, kw_only=True)
class RowOptions(InputOptions):
    group: tuple[str, ...] = option((), many(COLUMN), "A column of groups to compare.")
    bins: dict[str, tuple[float, ...]] = option(
        {}, assignments("COL=X,X", _edges), "Cut a numeric column into bands, as in age=25,45."
    )
    where: str | None = option(None, TEXT, 'Keep only these rows, as in "age >= 18".')
    strata: tuple[str, ...] = option(
        (), many(COLUMN), "Compare groups within this column's values."
    )
    count: str | None = option(None, COLUMN, "How many people each row stands for.")
    weight: str | None = option(None, COLUMN, "Survey weights.")
    cluster: str | None = option(None, COLUMN, "Rows that share this value are not independent.")
