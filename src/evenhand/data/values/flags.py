"""From the spellings found in a decision or outcome column to 1, 0 or missing."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from evenhand.core.errors import BadDataError, BadOptionsError, InputError, NotFoundError
from evenhand.core.messages import coded
from evenhand.core.vocabulary import FALSE_WORDS, TRUE_WORDS
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.values.labels import LabelCoding
from evenhand.data.values.words import (
    YES_OR_NO,
    MissingWords,
    is_number,
    missing_note,
    natural_key,
    spelling_key,
    tidy,
)


def split_values(text: str) -> tuple[str, ...]:
    """Split `V,V`. A value in double quotes may hold a comma."""
    fields = next(csv.reader([tidy(text)], skipinitialspace=True), [])
    return tuple(tidy(value) for value in fields if tidy(value))


def read_flag(
    role: str,
    column: str,
    named: Sequence[str],
    rows: Mapping[str, int],
    missing: MissingWords,
    is_partial: bool = False,
) -> LabelCoding:
    """Codes are 1, 0 and -1; the reading's values are the spellings read as positive."""
    keys = {spelling: spelling_key(spelling) for spelling in rows}
    found = set(keys.values())
    positive = set(map(spelling_key, named))
    if len(named) > 1 and spelling_key(",".join(named)) in found:
        positive = {spelling_key(",".join(named))}
    # The UCI files end some lines with a full stop, as in ">50K.".
    positive |= (stopped := {key for key in found if key.endswith(".") and key[:-1] in positive})
    absent = (found & (missing.always | missing.often)) - positive
    present = found - absent

    def spelt(chosen: Collection[str]) -> list[str]:
        return sorted({tidy(text) for text, key in keys.items() if key in chosen}, key=natural_key)

    is_plain = present <= YES_OR_NO
    if not named:
        if not is_plain:
            raise not_two_valued(role, column, spelt(present))
        positive = set(TRUE_WORDS)
    elif is_plain and (positive <= TRUE_WORDS or positive <= FALSE_WORDS):
        positive = set(TRUE_WORDS if positive <= TRUE_WORDS else FALSE_WORDS)
    elif present and not positive & present and not is_partial:
        raise NotFoundError(
            f"the {role} column {quoted(column)} never has the value {quoted_list(named)}; "
            f"its values are {quoted_list(spelt(present))}. Name the positive ones as "
            f"{column}=VALUE"
        )
    elif doubtful := absent & missing.often - {"na", "n.a."}:
        # Beside words such as "minor" and "major", "none" may well be an answer.
        word = spelt(doubtful)[0]
        if not all(map(is_number, present)):
            if present <= positive or spelt(doubtful) == ["none"]:
                absent, present = absent - doubtful, present | doubtful
            else:
                raise BadOptionsError(
                    f"in the {role} column {quoted(column)}, {quoted(word)} could be a negative "
                    f"answer or a missing one; add --missing={word} to leave those rows out, "
                    f"or --not-missing={word} to count them as negative"
                )

    missing_rows: Counter[str] = Counter()
    for spelling, key in keys.items():
        if key in absent:
            missing_rows[tidy(spelling)] += rows[spelling]
    notes = missing_note(column, missing_rows)
    negative = present - positive
    if not is_plain and (unseen := [v for v in named if spelling_key(v) in positive - found]):
        notes.append(
            coded(
                "value_not_found",
                f"In {quoted(column)}, no row has the positive value {quoted_list(unseen)}.",
            )
        )
    if (
        stopped
        or len(negative) > 1
        or len(spelt(present)) > len(named or "1") + 1
        or negative & missing.often
    ):
        yes, no = (quoted_list(spelt(side)) or "nothing" for side in (present & positive, negative))
        notes.append(
            coded(
                "labels_read", f"In {quoted(column)}, read as positive: {yes}; as negative: {no}."
            )
        )
    codes = {text: -1 if key in absent else int(key in positive) for text, key in keys.items()}
    values = spelt(present & positive) or list(named) or [_opposite(negative)]
    return LabelCoding(codes, tuple(values), notes)


def _opposite(negative: Collection[str]) -> str:
    """What to call the positive value of a column in which it never occurs."""
    pairs = {"no": "yes", "n": "y", "false": "true", "f": "t"}
    return pairs.get(min(negative, default=""), "1")


def not_two_valued(role: str, column: str, values: Sequence[str]) -> InputError:
    numeric = all(is_number(value.replace(",", ".")) for value in values)
    named = f"the positive values, as in {column}={values[-1] if numeric else 'VALUE,VALUE'}"
    others = [value for value in values if spelling_key(value) not in YES_OR_NO]
    cut_off = f'give a cut-off, as in "{column} >= X"'
    if len(others) == 1 and len(values) == 3 and not others[0].isdigit():
        fix = f'If {quoted(others[0])} means unknown, add --missing "{column}={others[0]}"'
        fix += f"; otherwise name {named}"
    elif not numeric:
        fix = f"Name {named}" + (
            "; for a score, use --score with --threshold" if role == "decision" else ""
        )
    elif role == "outcome" and len(values) > 5:
        fix = f"It is a quantity, so {cut_off}, or use `evenhand regression`"
    elif role == "decision" and (len(values) > 2 or max(map(len, values)) > 1):
        fix = f"If it is a score, use --score {column} --threshold X"
        if all(map(str.isdigit, values)):
            fix += f"; if it counts people, --count COL --selected {column}"
        fix += f"; if it holds codes, name the positive ones as {column}=VALUE,VALUE"
    else:
        fix = f"Name {named}"
    return BadDataError(
        f"the {role} column {quoted(column)} is not plainly two-valued (0/1, true/false, yes/no): "
        f"it has {quoted_list(values)}. {fix}"
    )
