"""How the columns that a user names are read: as yes or no, as classes, or as amounts."""

from collections.abc import Mapping

import narwhals as nw

from evenhand.extend import BadDataError, Caveat, Dataset, caveats, quoted, spelling_key

ROLES = ("prediction", "challenger")
_DIGITS, _WORDS = {"0", "1"}, {"true", "false", "yes", "no", "y", "n", "t", "f"}


def first_values(table: Dataset, column: str) -> set[str]:
    first = table.frame([column]).drop_nulls().head(1000).select(nw.col("c0").cast(nw.String))
    return set(table.engine.fetch(first)["c0"])


def _first_words(table: Dataset, column: str) -> set[str]:
    return set(map(spelling_key, first_values(table, column))) - table.missing.among_numbers


def is_two_valued(table: Dataset, column: str) -> bool:
    """Whether a column holds words for yes and no, to judge by its first values."""
    words = _first_words(table, column)
    return bool(words & _WORDS) and words <= _WORDS | _DIGITS


def with_same_positives(table: Dataset, specs: Mapping[str, str]) -> dict[str, str]:
    """Positive values that are named for one column hold for the others that are spelt alike."""
    named = next(
        filter(None, (table.split(s, "=") for s in specs.values() if not table.find(s))), None
    )
    if not named:
        return dict(specs)
    positives = {spelling_key(each) for each in named[1].split(",")}

    def completed(spec: str) -> str:
        if not table.find(spec):
            return spec
        words = _first_words(table, spec)
        if words <= _WORDS | _DIGITS:
            is_alike = positives <= _WORDS | _DIGITS
        else:
            is_alike = bool(positives & words) or not table.is_numeric(table.column(spec))
        return f"{spec}={named[1]}" if is_alike else spec

    return {role: completed(spec) for role, spec in specs.items()}


def refuse_words(table: Dataset, column: str) -> None:
    """For a column whose mean is wanted, and that holds no number."""
    values = sorted(first_values(table, column))
    if not values or any(
        value.strip()[:1] not in "{[" and any(map(str.isdigit, value)) for value in values
    ):
        return
    if values[0].lstrip().startswith(("{", "[")):
        raise BadDataError(
            f'"{column}" holds fields, and not numbers; {table.fields.hint(column + ".")}'
        )
    if _first_words(table, column):
        raise BadDataError(
            f'"{column}" holds words, and not numbers: {quoted(values)}. For the share of one of '
            f'them, name it, as in --mean "{column}={values[0]}"'
        )


def hard_labels(table: Dataset, column: str) -> Caveat | None:
    """For a metric of scores. It is a common slip to give `predict` for `predict_proba`."""
    if not _first_words(table, column) <= _WORDS | _DIGITS:
        return None
    return caveats.no_pass(
        "hard_labels",
        f'"{column}" holds only 0 and 1, where this metric is meant for scores or probabilities',
        "Give the model's scores, such as those of predict_proba, or choose a metric of classes.",
    )
