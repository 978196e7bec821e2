"""Options on how a table is read, and on which people its rows stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.core.errors import BadValueError
from evenhand.data.values.dates import order_of, readings
from evenhand.data.values.words import is_number
from evenhand.options import (
    COLUMN,
    COLUMN_WITH_VALUES,
    INPUT_PATH,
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

Edges = tuple[Any, ...]


def _edges(value: Any) -> Edges:
    """Numbers, or dates as they were written, since the column may say how to read them."""
    items = value.split(",") if isinstance(value, str) else as_list(value)
    if not items:
        raise ValueError("give at least one boundary, as in age=25,45")
    texts = [str(item).strip().removesuffix(" 00:00:00") for item in items]
    if all(readings(text) and not is_number(text) for text in texts):
        return tuple(texts)
    try:
        return tuple(sorted({number().parse(item) for item in items}))
    except ValueError:
        raise ValueError("give numbers, as in age=25,45, or dates such as 2024-12-31") from None


def _date_format(value: Any) -> str:
    pattern: str = TEXT.parse(value)
    order_of(pattern)
    return pattern


def _missing(value: Any) -> tuple[str, ...]:
    """Words, `COL=V,V`, or the latter as a mapping."""
    kinds = {False: TEXT, True: COLUMN_WITH_VALUES}
    either = Kind("", lambda item: kinds[isinstance(item, Mapping)].parse(item))
    words: tuple[str, ...] = many(either).parse(value)
    return words


def _recoding(value: Any) -> str:
    """`COL:V,V=NEW`, or the same as `{"COL": {"V": "NEW"}}` or `{"COL": {"NEW": ["V", "V"]}}`."""
    if not isinstance(value, Mapping):
        text: str = TEXT.parse(value)
        return text
    ((column, changes),) = value.items()
    if not isinstance(changes, Mapping):
        raise ValueError('give each column a mapping, as in {"sex": {"F": "Female"}}')

    def spelt(items: Any) -> str:
        return ",".join('"' + str(item).replace('"', '""') + '"' for item in as_list(items))

    pairs = ((b, a) if isinstance(b, list | tuple | set) else (a, b) for a, b in changes.items())
    return f"{column}:" + ";".join(f"{spelt(old)}={spelt(new)}" for old, new in pairs)


def _tables(value: Any) -> tuple[Any, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(map(INPUT_PATH.parse, items))


def _keep(value: Any) -> str:
    rule, _, column = str(value).partition(":")
    if rule.lower() not in (("max", "min") if column else ("first", "last")):
        raise ValueError("give first, last, max:COL or min:COL")
    return rule.lower() + (f":{column}" if column else "")


def _spark_address(value: Any) -> str:
    address: str = TEXT.parse(value)
    if "token=" in address.lower():
        raise BadValueError(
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
    heading = "Reading the table"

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
    records: str | None = option(
        None,
        Kind("PATH", TEXT.parse, accepts="str"),
        "The list of records inside a JSON document, such as results.results.",
    )
    keep_codes: tuple[str, ...] = option(
        (), many(COLUMN), "A Stata, SPSS or SAS column to read as codes, not as their labels."
    )
    missing: tuple[str, ...] = option(
        (),
        Kind("[COL=]V", _missing, repeatable=True, accepts="str | float | Mapping[str, object]"),
        "A further value that means missing, in every column or in one.",
    )
    not_missing: tuple[str, ...] = option(
        (), many(TEXT), "A word, such as null, that is a real value."
    )
    recode: tuple[str, ...] = option(
        (),
        many(Kind("COL:V,V=NEW", _recoding, accepts="str | Mapping[str, object]")),
        "Merge or rename a column's values; * stands for all the others.",
    )
    date_format: str | None = option(
        None,
        Kind("FORMAT", _date_format, accepts="str"),
        "The order of day, month and year, where it is ambiguous: DD/MM/YYYY, %m/%d/%y, dmy.",
    )
    join: tuple[Any, ...] = option(
        (),
        Kind("FILE", _tables, repeatable=True, is_input=True),
        "Bring in the columns of another table, such as demographics or outcomes.",
    )
    on: tuple[str, ...] = option(
        (), many(COLUMN), "The key of --join; OURS=THEIRS where its names differ."
    )
    join_sheet: str | None = option(None, TEXT, "The sheet of the workbook given to --join.")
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
    heading = "People and groups"

    group: tuple[str, ...] = option((), many(COLUMN), "A column of groups to compare.")
    keep_undisclosed: bool = option(
        False, SWITCH, 'Compare answers such as "Decline to state" as a group, not as unknown.'
    )
    bins: dict[str, Edges] = option(
        {}, assignments("COL=X,X", _edges), "Cut numbers or dates into bands, as in age=25,45."
    )
    where: str | None = option(None, TEXT, 'Keep only these rows, as in "age >= 18".')
    unique: str | None = option(None, COLUMN, "Keep one row for each value of this identifier.")
    keep: str | None = option(
        None,
        Kind("RULE", _keep, accepts="str"),
        "Which row --unique keeps: first (the default), last, max:COL or min:COL.",
    )
    strata: tuple[str, ...] = option(
        (), many(COLUMN), "Compare groups within this column's values."
    )
    count: str | None = option(None, COLUMN, "How many people each row stands for.")
    weight: str | None = option(None, COLUMN, "Survey weights.")
    cluster: str | None = option(None, COLUMN, "Rows that share this value are not independent.")
