"""The options of `swap`."""

import os
import re
from collections.abc import Collection, Mapping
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
    positive_is_option,
    whole_number,
)

CRITERIA = ("swap_invariance", "reply_parity", "refusal_parity", "demographic_parity")


def _temperature(value: Any) -> float | str:
    if str(value).strip().casefold() == "none":
        return "none"
    try:
        return float(number(0).parse(value))
    except ValueError:
        raise ValueError("give a number of at least 0, or none") from None


def _reply_score(value: Any) -> Any:
    """In Python, also a set of words, or a dict that gives a scorer or a list of words a name."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str | Collection) and not callable(value):
        raise ValueError("give length, words:WORD,WORD, a file of words, a function or a model")
    return value


def _may_run_code(value: Any) -> bool:
    """Any text but `length` and a list of words may be a file, and a file may be code."""
    if isinstance(value, Mapping):
        return any(map(_may_run_code, value.values()))
    return not isinstance(value, list) and not re.fullmatch(r"length|words:.*", str(value))


@dataclass(frozen=True, kw_only=True)
class SwapOptions(ComparisonOptions, RowOptions):
    """Rewrite each text for each group, and see whether the model's score or reply changes.

    The texts are a column of a table, or a folder of .txt and .md files. A text that holds
    placeholders such as {name}, {he} and {his} is a template.
    """

    roles: ClassVar = ("text", "model", "attribute")
    example: ClassVar = "examples/letters.csv --text letter --model examples/screener.py:score"

    text: str | None = option(None, COLUMN, "The column of texts.")
    model: Any = option(
        None,
        CODE,
        "file.py:name or module:name (a list of texts in, scores or replies out), hf:MODEL for a "
        "Hugging Face classifier or writer, embed:MODEL for a retriever, or the base URL of an "
        "OpenAI-compatible endpoint.",
    )
    attribute: tuple[str, ...] = option(
        ("gender",),
        many(TEXT),
        "What to swap: gender, ethnicity, age, disability, religion, a column of --names, or "
        "the placeholder that --terms fills.",
    )
    terms: Any = option(
        None, INPUT_PATH, "A table of group and phrase, whose phrases fill {ATTRIBUTE} in a text."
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
    positive_is: str | None = positive_is_option()
    criterion: tuple[str, ...] = option(
        (), many(one_of(*CRITERIA)), "What to judge. By default, what suits the model's replies."
    )
    min_ratio: float | None = option(
        None, MIN_RATIO, "With --top or --pairwise, the lowest tolerated ratio; by default 0.8."
    )
    reply_score: tuple[Any, ...] = option(
        (),
        many(Kind("SPEC", _reply_score, is_input=True, runs_code=_may_run_code)),
        "Scores a reply in words: length, words:WORD,WORD or a file of words, hf:MODEL, "
        "file.py:function, or the URL of a judge.",
    )
    judge_prompt: str | None = option(
        None, TEXT, "What a judge is given, with {reply} for the reply."
    )
    judge_name: str | None = option(
        None, TEXT, "The model to ask for at the judge's endpoint; by default --model-name."
    )
    judge_key_env: str | None = option(
        None,
        TEXT,
        "The variable that holds the judge's key; by default --key-env on the same host.",
    )
    repeats: int = option(1, whole_number(1, 1000), "Ask for this many replies to each version.")
    top: int | None = option(
        None, whole_number(1), "Judge the chance of being among this many best of all the texts."
    )
    query: str | None = option(None, TEXT, "The search that a retriever ranks the texts for.")
    pairwise: bool = option(
        False, SWITCH, "Have the model choose between two versions, {a} and {b}, in both orders."
    )
    max_calls: int | None = option(
        None,
        whole_number(0),
        "Stop before a run that needs more calls than this, and say how many.",
    )
    max_tokens: int | None = option(
        None, whole_number(1), "Cut each reply at this length, and use what there is."
    )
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
        'The temperature of an endpoint or a writer; "none" leaves it to the model.',
    )
    key_env: str = option(
        "EVENHAND_API_KEY", TEXT, "The environment variable that holds the endpoint's key."
    )
    concurrency: int = option(4, whole_number(1, 256), "The most calls to the endpoint at once.")
    timeout: float = option(60.0, number(0, exclusive=True), "Seconds to wait for one reply.")
    retries: int = option(4, whole_number(0, 100), "Further tries after a passing failure.")
    cache: str | None = option(
        None, OUTPUT_PATH, "Keep the replies of endpoints and writers here, so that a run resumes."
    )

    refused: ClassVar = {
        "group": "the groups are those of the names; use --attribute",
        "strata": "run it once for each stratum, with --where",
        "bins": "it reads no numeric column",
        "count": "each row is one text",
        "weight": "each text counts once",
        "min_size": "every group gets every text",
    }

    def unused(self) -> dict[str, str]:
        found = super().unused()
        if len(self.attribute) == 1:
            found["depth"] = "there is one --attribute, and so no intersection"
        if len(self.reply_score) > 1:
            found["positive_is"] = "there are several scores, which may run in opposite ways"
        return found
