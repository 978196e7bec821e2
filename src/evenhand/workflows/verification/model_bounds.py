"""Compare a certificate with the user's model, and put it to the checks that `certify` makes."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from evenhand.analyses.certify.checks import ModelAndTable, TableEvidence, examined
from evenhand.analyses.certify.options import CertifyOptions
from evenhand.core.errors import BadOptionsError, InputError, quoted
from evenhand.data import People
from evenhand.data.values.words import spelling_key
from evenhand.kernel.ensembles import digest_of
from evenhand.kernel.graph import Graph
from evenhand.kernel.reading import RefusalError, require, show
from evenhand.models.structure import InputDomain, PlainModel, ReadableModel, plain_model
from evenhand.models.structure.form import WIDEST, written
from evenhand.proofs.evidence import Evidence
from evenhand.proofs.writing import Certificate
from evenhand.workflows.verification.given import OF_THE_TABLE, SuppliedSources, require_unchanged


@dataclass(frozen=True, kw_only=True)
class _Read(CertifyOptions):
    """The evidence of every table records options that `certify` itself has no use for."""

    refused: ClassVar = {}


def recheck(certificate: Certificate, evidence: Evidence, given: SuppliedSources) -> str:
    options = evidence.read_options(_Read)
    model, is_of_people = given.loaded_model(options.model_input), "people" in certificate
    if model is None:
        raise BadOptionsError("it is about a model's own structure; give --model")
    # The structure is compared, not the file: a model that was saved again is the same model.
    reading = given.kept(
        ("reading", id(model), evidence.target), lambda: ReadableModel(model, evidence.target)
    )
    plain = given.kept(
        (id(reading), certificate["digest"]),
        lambda: _plain(reading, certificate["model"]["columns"]),
    )
    require(
        digest_of(plain.document) == certificate["digest"],
        f"its trees and slopes are not those of the model {model.name}",
    )
    require(evidence.scale == reading.scale, f"the model's raw score is its {reading.scale}")
    said = f"Its trees and slopes are those of the model {model.name}."
    if is_of_people and certificate["threshold"] is not None:
        require(options.threshold is not None, "its evidence does not give the threshold")
        raw = list(map(written, reading.raw_threshold(options.threshold or 0)))
        require(certificate["threshold"] == raw, "its threshold is not that of its evidence")
    table = given.table(options)
    if is_of_people:
        require_unchanged(evidence.changed(table, None))
    groups = [name for name in plain.names if name not in reading.sources]
    # Only the table that it was made from could show an attribute that the model is not given.
    others = certificate["protected"] if evidence.data else []
    nodes = [node for edge in certificate["graph"] or () for node in edge]
    sources = ModelAndTable(reading, table, groups, [*nodes, *others])
    _require_named(sources, plain, certificate["protected"])
    people = sources.people(options, certificate["protected"])
    try:
        seen = _examined(sources, plain, certificate["protected"], evidence.protected, people)
    except InputError as error:
        raise RefusalError(str(error)) from None
    if people is None or seen is None:
        trusted = " The people were taken on trust (--data checks that)." if is_of_people else ""
        return f"{said} {OF_THE_TABLE}{trusted}"
    said += f" {_against_table(certificate, plain, seen, people.source)}"
    if evidence.changed(table, None):
        said += " That table's fingerprint is not the one in the certificate."
    if not is_of_people:
        return said
    _compare_people(certificate, evidence.row, people, options, sources, plain)
    return f"{said} The people are those of {people.source}."


def _require_named(sources: ModelAndTable, plain: PlainModel, protected: list[str]) -> None:
    """`certify` writes each attribute as the model spells it. Any other spelling frees nothing."""
    inputs = {spelling_key(name): name for name in plain.names}
    for name in protected:
        try:
            meant = sources.named(name)
        except InputError as error:
            raise RefusalError(f"protected: {error}") from None
        if meant not in plain.names:
            meant = inputs.get(spelling_key(meant), meant)
        require(meant in protected, f"it protects {show(name)}, but the column is {show(meant)}")
        is_member = name in sources.reading.sources and name not in plain.names
        require(not is_member, f"it protects {show(name)}, which is part of a one-hot group")


def _examined(
    sources: ModelAndTable,
    plain: PlainModel,
    protected: list[str],
    asked: list[str],
    people: People | None,
) -> TableEvidence | None:
    """As `certify` did: for the attributes `asked` about, if the others are their copies."""
    if asked and set(asked) < set(protected):
        seen = examined(sources, plain, asked, people)
        if seen is not None and set(protected) <= {*asked, *seen.copies.of}:
            return seen
    return examined(sources, plain, protected, people)


def _against_table(
    certificate: Certificate, plain: PlainModel, seen: TableEvidence, source: str
) -> str:
    moved = _moved(certificate)
    held = [plain.names[at] for at in sorted(plain.read) if plain.names[at] not in moved]
    for name in (name for name in held if name in seen.copies.of):
        raise RefusalError(
            f"it holds {show(name)} fixed, which {source} shows to be a copy of "
            f"{quoted(seen.copies.of[name])}; run `evenhand certify` again with that table"
        )
    # --range may leave rows out openly. Earlier releases did not record where it had.
    declared = certificate.get("evidence", {}).get("outside", seen.exceeded)
    require(isinstance(declared, list), "its evidence is malformed: outside must be a list")
    if any(name not in declared for name in seen.exceeded):
        raise RefusalError(seen.left_out)
    said = [f"In {source}, {seen.left_out}." if seen.exceeded else f"Its domain holds {source}."]
    if seen.copies.untested:
        said.append(f"The table holds too little to show a copy of {quoted(seen.copies.untested)}.")
    elif certificate["protected"]:
        said.append("No input that it holds fixed is shown to be a copy of the attribute.")
    if close := [name for name in held if name in seen.copies.proxies]:
        said.append(f"WARNING: it holds fixed {quoted(close)}, closely tied to the attribute.")
    return " ".join(said)


def _moved(certificate: Certificate) -> set[str]:
    if certificate["graph"] is None:
        return set(certificate["protected"])
    return Graph(certificate["graph"]).effects(certificate["protected"])


def _plain(reading: ReadableModel, columns: list[dict[str, Any]]) -> PlainModel:
    """The model, over the certificate's own domain, which the statement prints."""
    try:
        domain = list(map(InputDomain.of_document, columns))
    except ValueError:
        raise RefusalError("its domain is not written in decimals") from None
    members = sorted(name for column in domain for name in reading.members(column))
    require(members == sorted(reading.sources), "its columns are not those that the model reads")
    for column in domain:
        require(column.low >= -WIDEST and column.high <= WIDEST, "its domain is too wide to read")
        if column.name in reading.sources:
            fits = bool(column.categories) == (column.name in reading.categories)
        else:
            fits = bool(column.categories) and reading.categories.keys().isdisjoint(
                column.categories
            )
        require(fits, f"the model reads {show(column.name)} as another kind of column")
    return plain_model(reading, domain)


def _compare_people(
    certificate: Certificate,
    row: int | None,
    people: People,
    options: _Read,
    sources: ModelAndTable,
    plain: PlainModel,
) -> None:
    if row is not None:
        people = people.take(np.array([people.position(row)]))
    reading, frame, moved = sources.reading, sources.frame(people), _moved(certificate)
    kept = [column for column in plain.columns if column.name not in moved]
    has_decision = certificate["threshold"] is not None
    positive = has_decision & (reading.scores(frame) >= (options.threshold or 0))

    def key(values: list[Any], is_positive: bool) -> tuple[object, ...]:
        own = zip(kept, values, strict=True)
        exact = (x if x is None or column.categories else Fraction(x) for column, x in own)
        return *exact, is_positive and has_decision

    found: Counter[object] = Counter()
    counts = people.count.tolist() if row is None else [1]
    for values, side, count in zip(reading.matrix(kept, frame), positive, counts, strict=True):
        found[key(list(map(InputDomain.shown, kept, values)), bool(side))] += count
    for number, person in enumerate(certificate["people"], start=1):
        found[own := key(person["values"], person["positive"])] -= person["count"]
        require(found[own] >= 0, f"{people.source} has too few people like its person {number}")
    left = found.total()
    require(
        left == certificate["others"], f"{people.source} has {left:,} other people, not as it says"
    )
