"""Options of `prove`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from evenhand.data.options import InputOptions, RowOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    INPUT_PATH,
    OUTPUT_PATH,
    SWITCH,
    ConfidenceOptions,
    number,
    option,
)


@dataclass(frozen=True, kw_only=True)
class ProveOptions(ModelOptions, ConfidenceOptions, InputOptions):
    """FILE states a graph, sequents and goals in the notation of the manual; - is standard
    input. Each goal gets a derivation, or the reason why there is none.

    Example:
      evenhand prove marriage.proof --certificate proof.json
      evenhand prove "prove region: North + South |~ approved: yes" --data loans.csv
    """

    data: Any = option(None, INPUT_PATH, "A table that answers what the file does not state.")
    tolerance: float | None = option(
        None, number(0, 1), "The largest difference that passes. Default: the file's, or 0.05."
    )
    certificate: str | None = option(
        None,
        OUTPUT_PATH,
        "Write the certificates: here, NAME-2.json and so on, or over 20 as a list.",
    )
    latex: str | None = option(None, OUTPUT_PATH, "Write the derivations for LaTeX's bussproofs.")
    ascii: bool = option(False, SWITCH, "Print derivations in ASCII.")
    where: str | None = RowOptions.entry("where").again()
    bins: dict[str, tuple[float, ...]] = RowOptions.entry("bins").again()  # noqa: RUF009
    count: str | None = RowOptions.entry("count").again()

    refused: ClassVar = {"target_class": "each goal names its own, as in Loan: yes"}
