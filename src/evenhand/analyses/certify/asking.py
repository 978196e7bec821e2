"""Matches the options to the model's columns, and states the domain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evenhand.analyses.certify.checks import ModelAndTable, TableEvidence, examined
from evenhand.analyses.certify.options import CertifyOptions
from evenhand.causal import bind_graph, load_graph
from evenhand.core.errors import BadValueError, NotFoundError, suggest
from evenhand.data import Dataset, People
from evenhand.kernel.graph import Graph
from evenhand.models import Model
from evenhand.models.bounds import BoundingProblem
from evenhand.models.bounds.question import Ties, edges_of
from evenhand.models.structure import PlainModel, ReadableModel, domain_of, plain_model
from evenhand.proofs.evidence import evidence_of
from evenhand.stats.arrays import Floats

_MOST_COMBINATIONS = 100


@dataclass(frozen=True, eq=False)
class CertifyInputs:
    """The model, the attributes and the people that a run of `certify` is about."""

    question: BoundingProblem
    """It protects the attributes' copies too."""
    protected: Sequence[str]
    vary: Mapping[str, float]
    people: People | None
    frame: pd.DataFrame | None
    """The people's inputs, as the model learnt them."""
    seen: TableEvidence | None
    warnings: Sequence[str]

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self.protected or self.vary)

    @cached_property
    def raw_scores(self) -> Floats | None:
        return None if self.frame is None else self.question.reading.raw(self.frame)


def asked_of(table: Dataset | None, model: Model, options: CertifyOptions) -> CertifyInputs:
    reading = ReadableModel(model, options.target_class)
    graph = None if options.graph is None else load_graph(options.graph, "the graph")
    sources = ModelAndTable(reading, table, options.one_hot, graph.nodes if graph else ())
    named, spelt = sources.named, sources.spelt
    protected = list(dict.fromkeys(map(named, options.protected)))
    vary = {named(name): radius for name, radius in options.vary.items()}
    ranges = {named(name): ends for name, ends in options.range.items()}
    groups = {name: [*map(named, members)] for name, members in options.one_hot.items()}
    grouped = {member: name for name, members in groups.items() for member in members}
    for name in (name for name in protected if name in grouped):
        raise BadValueError(
            f'"{name}" is part of a one-hot group; give --protected {grouped[name]}'
        )
    people = sources.people(options, protected)
    frame = None if people is None else sources.frame(people)
    edges, free, warnings = None, set(protected), tuple[str, ...]()
    if graph is not None:
        back = {ours: theirs for theirs, ours in spelt.items()}
        inputs = list(dict.fromkeys(grouped.get(name, back[name]) for name in reading.sources))
        bound = bind_graph(graph, sources.known, [back.get(n, n) for n in protected], inputs=inputs)
        edges, warnings = edges_of(bound, spelt), bound.warnings
        free = Graph([list(edge) for edge in edges]).effects(protected)
    plain = plain_model(reading, domain_of(reading, frame, ranges, groups, free))
    seen = examined(sources, plain, protected, people)
    evidence: dict[str, Any] = evidence_of(table, model, options)
    evidence["options"] = evidence.get("options", {})
    if options.model_input:
        evidence["options"]["model_input"] = list(options.model_input)
    copies, ties = [], None
    if seen is not None:
        evidence |= {"protected": protected, "outside": seen.exceeded}
        copies, ties = list(seen.copies.of), _ties(plain, seen)
    question = BoundingProblem(reading, plain, [*protected, *copies], edges, evidence, ties)
    moved = {*grouped, *(plain.names[at] for at in question.free)}
    numbers = [name for name in reading.cuts if name not in moved]
    for name in (name for name in vary if name not in numbers):
        raise NotFoundError(
            f'--vary names "{name}", which is not a number that the model reads and that is '
            f"otherwise held fixed; {suggest(name, numbers)}"
        )
    return CertifyInputs(question, protected, vary, people, frame, seen, warnings)


def _ties(plain: PlainModel, seen: TableEvidence) -> Ties | None:
    """For each value of the attributes that have copies, the commonest values of those copies."""
    if not seen.copies.of:
        return None
    attributes = list(dict.fromkeys(name for own in seen.copies.of.values() for name in own))
    names = [name for name in plain.names if name in attributes or name in seen.copies.of]
    places = list(map(plain.names.index, names))
    value = seen.attributes.groupby(attributes, dropna=False, observed=True).ngroup()
    rows = np.c_[value, seen.inputs[names]][~seen.outside[names].any(axis=1)]
    if not len(rows):
        return Ties(places, np.array([[plain.columns[at].example(0) for at in places]]))
    # Rows that hold NaN are never equal, so infinity stands for a blank meanwhile.
    rows, counts = np.unique(np.nan_to_num(rows, nan=np.inf), axis=0, return_counts=True)
    rows = rows[np.argsort(-counts, kind="stable")]
    found = np.unique(rows[np.unique(rows[:, 0], return_index=True)[1], 1:], axis=0)
    found[np.isinf(found)] = np.nan
    chosen = np.linspace(0, len(found) - 1, min(len(found), _MOST_COMBINATIONS))
    return Ties(places, found[chosen.round().astype(int)])
