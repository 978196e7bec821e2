"""Matches the options to the model's columns, and states the domain and its doubts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from evenhand.analyses.certify.options import CertifyOptions
from evenhand.bounding import Question
from evenhand.bounding.question import edges_of
from evenhand.causal import bind_graph, load_graph
from evenhand.data import Dataset, People, Query
from evenhand.errors import InputError, suggest
from evenhand.evidence import evidence_of
from evenhand.judge import caveats
from evenhand.kernel.graph import Graph
from evenhand.models import Model
from evenhand.plain_form import Reading, domain_of, plain_model
from evenhand.results import Caveat
from evenhand.wording import listed


@dataclass(frozen=True, eq=False)
class Asked:
    question: Question
    vary: Mapping[str, float]
    people: People | None
    frame: pd.DataFrame | None
    """The people's inputs, as the model learnt them."""
    doubts: Sequence[Caveat]
    warnings: Sequence[str]

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(self.question.protected or self.vary)


def asked_of(table: Dataset | None, model: Model, options: CertifyOptions) -> Asked:
    reading = Reading(model, options.target_class)
    people = frame = None
    spelt = dict(zip(reading.inputs, reading.inputs, strict=True))
    if table is not None:
        spelt = dict(zip(model.columns(table.columns), reading.inputs, strict=True))
        people = Query(table, options).collect(list(spelt))
        frame = reading.respelt(people.frame[list(spelt)])
    graph = None if options.graph is None else load_graph(options.graph, "the graph")
    others = table.columns if table is not None else graph.nodes if graph else ()
    known = list(dict.fromkeys([*options.one_hot, *spelt, *others]))

    def named(name: str) -> str:
        if name not in known and table is not None:
            name = table.column(name)
        if name not in known:
            # A misspelt attribute would pass as one that the model never reads.
            raise InputError(
                f'the model {model.name} has no input "{name}", and no table shows that it is a '
                f"column; {suggest(name, known)}"
            )
        return spelt.get(name, name)

    protected = list(dict.fromkeys(map(named, options.protected)))
    vary = {named(name): radius for name, radius in options.vary.items()}
    ranges = {named(name): ends for name, ends in options.range.items()}
    groups = {name: [*map(named, members)] for name, members in options.one_hot.items()}
    grouped = {member: name for name, members in groups.items() for member in members}
    for name in (name for name in protected if name in grouped):
        raise InputError(f'"{name}" is part of a one-hot group; give --protected {grouped[name]}')
    edges, free, warnings = None, set(protected), tuple[str, ...]()
    if graph is not None:
        back = {ours: theirs for theirs, ours in spelt.items()}
        inputs = dict.fromkeys(grouped.get(name, back[name]) for name in reading.sources)
        bound = bind_graph(graph, known, [back.get(n, n) for n in protected], inputs=list(inputs))
        edges, warnings = edges_of(bound, spelt), bound.warnings
        free = Graph([list(edge) for edge in edges]).effects(protected)
    numbers = [name for name in reading.cuts if name not in grouped and name not in free]
    for name in (name for name in vary if name not in numbers):
        raise InputError(
            f'--vary names "{name}", which is not a number that the model reads and that is '
            f"otherwise held fixed; {suggest(name, numbers)}"
        )
    plain = plain_model(reading, domain_of(reading, frame, ranges, groups, free))
    if frame is not None and groups:
        reading.matrix([column for column in plain.columns if column.name in groups], frame)
    evidence: dict[str, Any] = evidence_of(table, model, options)
    evidence["options"] = evidence.get("options", {})
    if options.model_input:
        evidence["options"]["model_input"] = list(options.model_input)
    question = Question(reading, plain, protected, edges, evidence)
    return Asked(question, vary, people, frame, list(_dummies(question, frame)), warnings)


def _dummies(question: Question, frame: pd.DataFrame | None) -> Iterator[Caveat]:
    """Columns that seem to be one attribute, coded one-hot before the model was fitted."""
    plain = question.plain
    free = [plain.names[at] for at in question.free]
    flags = [
        column.name
        for column in plain.columns
        if not column.categories and (frame is None or frame[column.name].isin([0, 1]).all())
    ]
    for name in question.protected:
        stem = name.rpartition("_")[0] if name in plain.names else name
        members = [each for each in flags if stem and each.startswith(f"{stem}_")]
        step = f"If so, give --one-hot {stem}={','.join(members)} and --protected {stem}."
        if name not in plain.names and set(members) - set(free):
            text = f"the model reads {listed(members)}, which may code {name}"
            yield caveats.no_pass("one_hot", text, step)
        elif name in members and members[1:] and frame is not None and _exclude(frame[members]):
            text = f"{listed(members)} seem to be one-hot, which these pairs do not respect"
            yield caveats.no_verdict("one_hot", text, step)


def _exclude(flags: pd.DataFrame) -> bool:
    return bool(flags.sum(axis=1).max() == 1)
