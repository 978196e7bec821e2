"""Options that name a model and say how to call it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from evenhand.core.errors import BadOptionsError
from evenhand.options import (
    CODE,
    COLUMN,
    SWITCH,
    Kind,
    Options,
    assignments,
    flag_of,
    many,
    one_of,
    option,
)

if TYPE_CHECKING:
    from evenhand.models.model import Model

_RUNS_CODE = replace(SWITCH, runs_code=True)

_FAMILY = one_of(
    *("linear", "interacting", "spline", "flexible", "boosted"),
    *("location-scale", "quantile", "discrete"),
)
FAMILIES = assignments("COL=KIND", _FAMILY.parse)
"""For each effect in a causal graph, the family of models that its mechanism is fitted from."""


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    heading = "A model in place of a column"

    model: Any = option(
        None,
        CODE,
        "The model: file.py:name, module:name, or an ONNX, skops, booster or pickle file.",
    )
    allow_pickle: bool = option(
        False, _RUNS_CODE, "Load a pickle or joblib file, which can run code."
    )
    model_input: tuple[str, ...] = option(
        (), many(COLUMN), "A column that the model reads, in order, if it does not know its own."
    )
    target_class: str | None = option(
        None, Kind("CLASS", str, accepts="object"), "The class whose probability is the score."
    )

    scores_as: ClassVar[str | None] = "score"
    """The option that a model's scores stand in for; None where the analysis asks it for more."""

    def load(self) -> "Model | None":
        from evenhand.models.loading import load_model

        if self.model is None:
            for name in {"model_input", "target_class"} & self.given().keys():
                raise BadOptionsError(f"{flag_of(name)} describes a model; use it with --model")
            return None
        return load_model(self.model, allow_pickle=self.allow_pickle, inputs=self.model_input)
