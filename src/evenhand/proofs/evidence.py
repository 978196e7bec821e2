"""What a certificate records of its table and model, so that `verify` reads them alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from evenhand.core.errors import InputError, quoted
from evenhand.core.frozen import plain
from evenhand.data.options import RowOptions
from evenhand.kernel import RefusalError
from evenhand.options import Chosen, Options, as_list

if TYPE_CHECKING:
    from evenhand.data import Dataset
    from evenhand.models import Model

# A certificate is untrusted, so it may say how to read rows, but never what to run or connect to.
_READING = (
    *("sheet", "separator", "decimal", "encoding", "header_row", "missing", "not_missing"),
    *("columns", "no_header", "member", "keep_codes"),
    *(
        "recode",
        "date_format",
        "on",
        "join_sheet",
        "unique",
        "keep",
        "keep_undisclosed",
        "selected",
    ),
    *("where", "bins", "count", "weight", "cluster", "sample", "seed"),
    *("group", "strata", "decision", "outcome", "score", "threshold"),
    *("model_input", "target_class", "categorical"),
)


class DataEvidence(msgspec.Struct):
    fingerprint: str | None = None
    values: str | None = None
    """A hash of the values used, which a frame and a file saved from it share."""
    from_file: bool = True


class ModelEvidence(msgspec.Struct):
    fingerprint: str | None = None
    checksum: list[float] | None = None


class Evidence(msgspec.Struct):
    data: DataEvidence | None = None
    joined: list[DataEvidence] = []
    model: ModelEvidence | None = None
    options: dict[str, Any] = {}
    # The rest is for claims about a causal graph.
    protected: list[str] = []
    output: str | None = None
    unobserved: list[str] = []
    hidden: dict[str, tuple[str, str]] = {}
    estimator: str = "auto"
    row: int | None = None
    stratum_mean: float | None = None
    # And these for a claim about one person's decision.
    target: str | None = None
    settings: dict[str, Any] = {}
    declared: bool = False
    """Whether mechanisms were given as code, which `verify` does not run."""
    scale: str | None = None
    """For a claim about a model's structure, what its raw score is."""

    @classmethod
    def recorded(cls, evidence: Mapping[str, Any]) -> "Evidence":
        try:
            found = msgspec.convert(evidence, cls)
        except msgspec.ValidationError as error:
            raise RefusalError(f"its evidence is malformed: {error}") from None
        if foreign := sorted(found.options.keys() - set(_READING)):
            raise RefusalError(
                f"its evidence sets {quoted(foreign)}, which a certificate may not set"
            )
        return found

    def read_options(self, kind: type[Chosen]) -> Chosen:
        try:
            # Before there was a choice, those who gave no answer were a group.
            earlier = {"keep_undisclosed": True} if issubclass(kind, RowOptions) else {}
            return kind.parse(earlier | self.options)
        except InputError as error:
            raise RefusalError(f"evidence.options: {error}") from None

    def changed(self, table: "Dataset | None", model: "Model | None") -> list[str]:
        """Which of the model and the data have another fingerprint than the one recorded."""
        prints = {
            "model": (self.model and self.model.fingerprint, model and model.fingerprint),
            "data": (self.data and self.data.fingerprint, table and table.fingerprint(exact=True)),
        }
        for at, (old, new) in enumerate(
            zip(self.joined, table.joined if table else (), strict=False)
        ):
            prints[f"joined table {at + 1}"] = old.fingerprint, new.fingerprint(exact=True)
        return [part for part, (old, new) in prints.items() if old and new and old != new]


def evidence_of(table: "Dataset | None", model: "Model | None", options: Options) -> dict[str, Any]:
    """A certificate's `evidence`. Where a model gave the scores, no column is named for them."""
    given = {k: v for k, v in options.given().items() if not (model and k == "score")}
    if "selected" in given:
        given.pop("decision", None)
    evidence: dict[str, Any] = {}
    if table is not None:
        evidence["data"] = {"name": table.name, "fingerprint": table.fingerprint(exact=True)}
        evidence["options"] = {name: plain(given[name]) for name in _READING if name in given}
        if isinstance(options, RowOptions):
            evidence["options"]["keep_undisclosed"] = options.keep_undisclosed
        if table.joined:
            evidence["joined"] = [
                {"name": each.name, "fingerprint": each.fingerprint(exact=True)}
                for each in table.joined
            ]
    if model is not None:
        evidence["model"] = {"name": model.name, "fingerprint": model.fingerprint}
    return evidence


def scope_of(options: Options) -> str:
    """Which rows were used, for a sentence that names the table."""
    given = options.given()
    parts = {
        "where": "only rows where {}",
        "unique": "one row for each {}",
        "recode": "recoded as {}",
        "on": "joined to another table on {}",
        "selected": "of whom {} were selected",
        "sample": "a sample of {} rows",
        "count": "people counted by {}",
    }
    said = [
        text.format(", ".join(map(str, as_list(given[name]))))
        for name, text in parts.items()
        if name in given
    ]
    return f" ({'; '.join(said)})" if said else ""
