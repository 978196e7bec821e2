"""Read the user's model again, and compare it with the trees that a certificate holds."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from evenhand.analyses.certify.options import CertifyOptions
from evenhand.data import Dataset, Query
from evenhand.errors import InputError
from evenhand.evidence import Evidence
from evenhand.kernel.ensembles import digest_of
from evenhand.kernel.graph import Graph
from evenhand.kernel.reading import RefusalError, require, show
from evenhand.plain_form import Column, PlainModel, Reading, plain_model
from evenhand.plain_form.form import WIDEST, written
from evenhand.proofs.writing import Certificate
from evenhand.verification.given import Given, require_unchanged


@dataclass(frozen=True, kw_only=True)
class _Read(CertifyOptions):
    """The evidence of every table records options that `certify` itself has no use for."""

    refused: ClassVar = {}


def recheck(certificate: Certificate, evidence: Evidence, given: Given) -> str:
    options = evidence.read_options(_Read)
    model, is_of_people = given.loaded_model(options.model_input), "people" in certificate
    if model is None:
        raise InputError("it is about a model's own structure; give --model")
    # The structure is compared, not the file: a model that was saved again is the same model.
    reading = given.kept(
        ("reading", id(model), evidence.target), lambda: Reading(model, evidence.target)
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
    if not is_of_people:
        return said
    if certificate["threshold"] is not None:
        require(options.threshold is not None, "its evidence does not give the threshold")
        raw = list(map(written, reading.raw_threshold(options.threshold or 0)))
        require(certificate["threshold"] == raw, "its threshold is not that of its evidence")
    if (table := given.table(options)) is None:
        return f"{said} The people were taken on trust; --data checks that."
    require_unchanged(evidence.changed(table, None))
    _compare_people(certificate, evidence.row, table, options, reading, plain)
    return f"{said} The people are those of {table.name}."


def _plain(reading: Reading, columns: list[dict[str, Any]]) -> PlainModel:
    """The model, over the certificate's own domain, which the statement prints."""
    try:
        domain = list(map(Column.of_document, columns))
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
    table: Dataset,
    options: _Read,
    reading: Reading,
    plain: PlainModel,
) -> None:
    people = Query(table, options).collect(reading.model.columns(table.columns))
    if row is not None:
        people = people.take(np.array([people.position(row)]))
    frame = reading.respelt(people.frame)
    changed = set(certificate["protected"])
    if certificate["graph"] is not None:
        changed = Graph(certificate["graph"]).effects(changed)
    kept = [column for column in plain.columns if column.name not in changed]
    has_decision = certificate["threshold"] is not None
    positive = has_decision & (reading.scores(frame) >= (options.threshold or 0))

    def key(values: list[Any], is_positive: bool) -> tuple[object, ...]:
        own = zip(kept, values, strict=True)
        exact = (x if x is None or column.categories else Fraction(x) for column, x in own)
        return *exact, is_positive and has_decision

    found: Counter[object] = Counter()
    counts = people.count.tolist() if row is None else [1]
    for values, side, count in zip(reading.matrix(kept, frame), positive, counts, strict=True):
        found[key(list(map(Column.shown, kept, values)), bool(side))] += count
    for number, person in enumerate(certificate["people"], start=1):
        found[own := key(person["values"], person["positive"])] -= person["count"]
        require(found[own] >= 0, f"{table.name} has too few people like its person {number}")
    left = found.total()
    require(
        left == certificate["others"], f"{table.name} has {left:,} other people, not as it says"
    )
