"""The options of `counterfactual`."""

from dataclasses import dataclass
from typing import ClassVar

from evenhand.analyses.counterfactual.structural.options import StructuralOptions
from evenhand.options import (
    OUTPUT_PATH,
    assignments,
    many,
    one_of,
    option,
    positive_is_option,
)

DECISION = "counterfactual_decision"
CONTRADICTED = "graph_contradicted"
"""The code of the caveat, and of the warning, that the data contradict the graph."""


@dataclass(frozen=True, kw_only=True)
class CounterfactualOptions(StructuralOptions):
    """The answer rests on a causal graph, which is tested against the data."""

    roles: ClassVar = ("protected", "graph", "score", "model", "threshold", "method", "row")
    example: ClassVar = (
        "examples/loans.csv --graph examples/loans.graph --protected sex --score score"
    )

    criterion: tuple[str, ...] = option(
        (),
        many(one_of("counterfactual_effect", "counterfactual_fairness", DECISION)),
        "Insist on this criterion. The method decides which one can be judged.",
    )
    person: dict[str, str] = option(
        {}, assignments(), "Explain the person with this identifier, in place of --row."
    )
    positive_is: str | None = positive_is_option()
    estimator: str = option(
        "auto",
        one_of("auto", "exact", "doubly-robust"),
        "How strata and sequent find people with the same non-effects: by exact matching, or by "
        "cross-fitted regression, which continuous or sparse non-effects need.",
    )
    certificate: str | None = option(
        None, OUTPUT_PATH, "Write the certificates, which `evenhand verify` re-checks."
    )

    @property
    def judges_decision(self) -> bool:
        """Whether one person's decision gets a finding of its own."""
        is_wanted = not self.criterion or DECISION in self.criterion
        return self.row is not None and self.threshold is not None and is_wanted
