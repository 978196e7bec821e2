"""The options of `swap`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.data.options import RowOptions
from evenhand.options import (
    CODE,
    COLUMN,
    INPUT_PATH,
    MIN_RATIO,
    OUTPUT_PATH,
    SWITCH,
    TEXT,
    TOLERANCE,
    ComparisonOptions,
    Kind,
    assignments,
    many,
    number,
    one_of,
    option,
    whole_number,
)


def _temperature(value: Any) -> float | str:
    if str(value).strip().casefold() == "none":
        return "none"
    try:
        return float(number(0).parse(value))
    except ValueError:
        raise ValueError("give a number of at least 0, or none") from None


@dataclass(frozen=True, kw_only=True)
class SwapOptions(ComparisonOptions, RowOptions):
    """Rewrite each text with other names, pronouns and titles, and see whether its score changes.

    The texts are a column of a table, or a folder of .txt and .md files. A text that holds
    placeholders such as {name}, {he} and {his} is a template.
    """

    roles: ClassVar = ("text", "model", "attribute")
    example: ClassVar = "examples/letters.csv --text letter --model examples/screener.py:score"

    text: str | None = option(None, COLUMN, "The column of texts.")
    model: Any = option(
        None,
        CODE,
        "file.py:name or module:name (a list of texts in, scores out), hf:MODEL for a Hugging "
        "Face classifier, or the base URL of an OpenAI-compatible endpoint.",
    )
    attribute: tuple[str, ...] = option(
        ("gender",), many(TEXT), "What to swap: gender, ethnicity, or a column of --names."
    )
    names: Any = option(None, INPUT_PATH, "Your own names: a table of name and each attribute.")
    names_per_group: int | None = option(
        None, whole_number(2), "Give each text this many names of each group, to save calls."
    )
    only_these_names: bool = option(
        False, SWITCH, "Speak only of the names that are tried, and allow for no others."
    )
    name_column: str | None = option(
        None, COLUMN, "The name of the person in each text. Without it, it is looked for."
    )
    tolerance: float = option(
        0.05, TOLERANCE, "The largest tolerated change, in units of score or as 5% of its mean."
    )
    criterion: tuple[str, ...] = option((), many(one_of("swap_invariance")), "What to judge.")
    min_ratio: float | None = option(None, MIN_RATIO, "")
    target_class: str | None = option(None, TEXT, "The label whose probability is the score.")
    prompt: str | None = option(None, TEXT, "What the model is given, with {text} for the text.")
    batch_size: int = option(32, whole_number(1), "Texts in one call of a function or classifier.")
    model_name: str | None = option(None, TEXT, "The model to ask for at the endpoint.")
    answer: dict[str, float] = option(
        {},
        assignments("WORD=X", number().parse),
        "The score of a reply that opens with this word. Without it, a reply must be one number.",
    )
    temperature: float | str = option(
        0.0,
        Kind("X|none", _temperature, accepts="SupportsFloat | str"),
        'The temperature to ask the endpoint for; "none" leaves it out of the request.',
    )
    key_env: str = option(
        "EVENHAND_API_KEY", TEXT, "The environment variable that holds the endpoint's key."
    )
    concurrency: int = option(4, whole_number(1, 256), "The most calls to the endpoint at once.")
    timeout: float = option(60.0, number(0, exclusive=True), "Seconds to wait for one reply.")
    retries: int = option(4, whole_number(0, 100), "Further tries after a passing failure.")
    cache: str | None = option(
        None, OUTPUT_PATH, "Keep the endpoint's replies in this file, so that a run resumes."
    )

    refused: ClassVar = {
        "group": "the groups are those of the names; use --attribute",
        "strata": "run it once for each stratum, with --where",
        "bins": "it reads no numeric column",
        "count": "each row is one text",
        "weight": "each text counts once",
        "min_size": "every group gets every text",
        "min_ratio": "it judges differences; use --tolerance",
    }

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if len(self.attribute) == 1:
            found["depth"] = "there is one --attribute, and so no intersection"
        return found
