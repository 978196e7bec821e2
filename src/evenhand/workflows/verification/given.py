"""The table and the model that the user names, opened once for all the certificates.

Nothing that a certificate names is opened or run: it only says how these two are to be read.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from evenhand.core.errors import BadOptionsError
from evenhand.data.options import InputOptions
from evenhand.kernel import RefusalError
from evenhand.proofs.evidence import Evidence

if TYPE_CHECKING:
    from evenhand.data import Dataset
    from evenhand.models import Model

Kept = TypeVar("Kept")

OF_THE_TABLE = (
    "That the attribute exists and has two values, that no other input is a copy of it, and that "
    "the domain holds real people was taken on trust (--data checks that)."
)
"""What only a table can show of a claim about a model's structure."""


def require_none(mismatches: Sequence[str]) -> None:
    """A certificate whose premises the data or the model contradict is invalid."""
    if mismatches:
        more = f"; and {len(mismatches) - 3} more" if mismatches[3:] else ""
        raise RefusalError("; ".join(mismatches[:3]) + more)


def require_unchanged(parts: Sequence[str]) -> None:
    require_none(
        [
            f"the {part} has changed: its fingerprint is not the one in the certificate"
            for part in parts
        ]
    )


@dataclass(frozen=True)
class SuppliedSources:
    """The table and the model that premises are recomputed from."""

    data: Any
    model: Any
    allow_pickle: bool
    stack: ExitStack
    join: Any = None
    _kept: dict[object, Any] = field(default_factory=dict)

    def kept(self, key: object, make: Callable[[], Kept]) -> Kept:
        if key not in self._kept:
            self._kept[key] = make()
        found: Kept = self._kept[key]
        return found

    def table(self, options: InputOptions) -> "Dataset | None":
        if self.data is None:
            return None
        from evenhand.data import open_table

        joined = options
        if options.on:
            if self.join is None:
                raise BadOptionsError("its table was joined to another; give that with --join")
            joined = replace(options, join=options.entry("join").parse(self.join))
        return self.kept(
            repr(options), lambda: self.stack.enter_context(open_table(self.data, joined))
        )

    def loaded_model(self, inputs: tuple[str, ...]) -> "Model | None":
        if self.model is None:
            return None
        from evenhand.models import load_model

        return self.kept(
            inputs, lambda: load_model(self.model, allow_pickle=self.allow_pickle, inputs=inputs)
        )

    def sources(self, evidence: Evidence, options: Any) -> "tuple[Dataset | None, Model | None]":
        """Both, where the certificate has evidence of them, and with the fingerprints it has."""
        for part in ("data", "model"):
            if getattr(self, part) is None and getattr(evidence, part):
                raise BadOptionsError(f"its premises came from its {part}; give --{part} too")
        table, model = self.table(options), self.loaded_model(options.model_input)
        require_unchanged(evidence.changed(table, model))
        return table, model
