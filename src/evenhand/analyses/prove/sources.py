"""Tables and models as sources of ground sequents."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.analyses.prove.options import ProveOptions
from evenhand.core.errors import (
    BadModelError,
    BadValueError,
    NotFoundError,
    TooLargeError,
    quoted,
)
from evenhand.core.results import Rows
from evenhand.core.wording import data_value
from evenhand.data import Dataset, Label, Labels, Query, RowOptions
from evenhand.kernel.sequents import Facts, Statement
from evenhand.models import Model, Predictions
from evenhand.options import Options
from evenhand.proofs.evidence import evidence_of, scope_of
from evenhand.proofs.problem import Batch, mentioned
from evenhand.proofs.search import NotDerivedError

Ints = NDArray[np.int64]

# A model's probabilities are rounded to billionths, so that every sum of them is exact.
UNIT = 10**9
_DECIMAL = re.compile(r"-?(?!0[0-9])([0-9]{1,30}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_SAME_CLASS = ({"1", "1.0", "true", "yes", "y"}, {"0", "0.0", "false", "no", "n"})


@dataclass(frozen=True)
class ModelOutput:
    """The variable that stands for a model's answer, with each row's chance of each class."""

    variable: str
    classes: tuple[str, ...]
    chances: Ints

    @classmethod
    def of(cls, variable: str, predictions: Predictions) -> "ModelOutput":
        values, classes = predictions.values, predictions.classes
        if not classes:
            values, classes = np.column_stack([1 - values[:, 0], values[:, 0]]), ("0", "1")
        if values.min() < 0 or abs(values.sum(axis=1) - 1).max() > 1e-4:
            raise BadModelError(
                f"the model returns numbers from {data_value(predictions.values.min())} to "
                f"{data_value(predictions.values.max())} that are not a distribution over its "
                "classes; a sequent needs probabilities"
            )
        ends = np.rint(values.cumsum(axis=1) / values.sum(axis=1, keepdims=True) * UNIT)
        return cls(variable, classes, np.diff(ends.astype(np.int64), axis=1, prepend=0))

    def find(self, atom: str) -> int:
        alike = next((names for names in _SAME_CLASS if atom.casefold() in names), set())
        for names in ({atom.casefold()}, alike):
            for position, name in enumerate(self.classes):
                if name.casefold() in names:
                    return position
        raise NotFoundError(
            f'"{self.variable}" is not a column, so it stands for the model\'s answer, but the '
            f'model has no class "{atom}"; it has {quoted(self.classes)}'
        )


@dataclass(frozen=True, kw_only=True)
class JointDistribution:
    """People in cells: a joint distribution, in whole numbers, of some statements' variables."""

    labels: Mapping[str, Labels]
    count: Ints
    output: ModelOutput | None
    codes: Mapping[tuple[str, str], int]  # By variable and atom.
    rows: Rows
    warnings: tuple[str, ...]
    evidence: dict[str, Any]
    description: str

    def likelihood(self, facts: Facts) -> Ints:
        """For each cell, the chance of the facts, in units of `self.unit`."""
        likelihood = np.full(len(self.count), self.unit)
        inside = np.ones(len(self.count), dtype=bool)
        for variable, value in facts.items():
            codes = [self.codes[variable, atom] for atom in value.atoms]
            if self.output and variable == self.output.variable:
                likelihood = self.output.chances[:, codes].sum(axis=1)
                likelihood = UNIT - likelihood if value.negated else likelihood
            else:
                inside &= np.isin(self.labels[variable].codes, codes, invert=value.negated)
        return np.where(inside, likelihood, 0)

    @property
    def unit(self) -> int:
        return UNIT if self.output else 1

    def is_modelled(self, facts: Facts) -> bool:
        return self.output is not None and self.output.variable in facts

    def probability(self, statement: Statement) -> Fraction | None:
        hits, total = self._masses(statement)
        return Fraction(hits, total) if total else None

    def batch(self, statement: Statement) -> Batch | None:
        if self.is_modelled(mentioned(statement)):
            raise NotDerivedError("Trust needs observed runs, and a model's scores are not runs")
        hits, total = self._masses(statement)
        return Batch(hits // self.unit, total // self.unit) if total else None

    def _masses(self, statement: Statement) -> tuple[int, int]:
        given = statement.facts | statement.condition
        total, hits = (
            int(self.count @ self.likelihood(f)) for f in (given, given | statement.target)
        )
        return total - hits if statement.negated else hits, total


@dataclass(frozen=True)
class LoneModel:
    """Without people to average over, a model answers only whole data points."""

    model: Model

    @property
    def evidence(self) -> dict[str, Any]:
        return evidence_of(None, self.model, Options())

    @property
    def description(self) -> str:
        return f"The premises are answers of the model {self.model.name}."

    def probability(self, statement: Statement) -> Fraction:
        import pandas as pd

        facts = statement.facts | statement.condition
        [(variable, value), *other_factors] = statement.target.items()
        inputs = self.model.inputs
        if other_factors or variable in (inputs or ()) or not facts:
            raise NotDerivedError("a model cannot say how common its inputs are; add --data")
        if unknown := [n for n in inputs or facts if n not in facts or not facts[n].is_atom]:
            raise NotDerivedError(
                f"a model cannot answer without a single value of {quoted(unknown)}; state it, "
                "or add --data to average the model over the people who have these facts"
            )
        row = {name: [_typed(min(facts[name].atoms))] for name in inputs or facts}
        output = ModelOutput.of(variable, self.model.predict(pd.DataFrame(row)))
        likelihood = Fraction(
            int(output.chances[0, list({*map(output.find, value.atoms)})].sum()), UNIT
        )
        return 1 - likelihood if value.negated else likelihood

    def batch(self, statement: Statement) -> None:
        return None


@dataclass(frozen=True)
class Sources:
    """A table, a model or both. The model is called on the table at most once."""

    table: Dataset | None
    model: Model | None
    options: ProveOptions

    def about(self, statements: Sequence[Statement]) -> JointDistribution | LoneModel:
        atoms: dict[str, set[str]] = {}
        for statement in statements:
            for variable, value in mentioned(statement).items():
                atoms.setdefault(variable, set()).update(value.atoms)
        if self.table is not None:
            return self._population(self.table, atoms)
        assert self.model is not None
        if len({variable for statement in statements for variable in statement.target}) > 1:
            raise NotDerivedError("a model cannot say how common its inputs are; add --data")
        return LoneModel(self.model)

    @cached_property
    def _predictions(self) -> Predictions:
        assert self.table is not None and self.model is not None
        return self.model.predict(self.table.to_pandas(self.model.columns(self.table.columns)))

    def _population(self, table: Dataset, atoms: Mapping[str, set[str]]) -> JointDistribution:
        answer = self._output_variable(table, atoms)
        columns = {name: table.column(name) for name in atoms if name != answer}
        if len(set(columns.values())) < len(columns):
            raise BadValueError(f"two of {quoted(columns)} name the same column; spell it one way")
        roles = {name: Label(column, required=True, many=True) for name, column in columns.items()}
        query = Query(table, self.options.taken_by(RowOptions), labels=roles)
        evidence = evidence_of(table, None if answer is None else self.model, self.options)
        premises, output = "frequencies in", None
        if answer is None:
            cells: Any = query.tally()
        else:
            assert self.model is not None
            cells, predictions = query.collect(), self._predictions
            used = Predictions(predictions.values[cells.row - 1], predictions.classes)
            output = ModelOutput.of(answer, used)
            premises = f"frequencies, and mean answers of the model {self.model.name}, in"
            if cells.count.sum() > np.iinfo(np.int64).max // UNIT:
                raise TooLargeError(
                    f"{table.name} counts more than 9 billion people; scale it down"
                )
        codes: dict[tuple[str, str], int] = {}
        for variable, named in atoms.items():
            find = output.find if output and variable == answer else cells.labels[variable].find
            found = {(variable, atom): find(atom) for atom in sorted(named)}
            if len(set(found.values())) < len(found):
                raise BadValueError(
                    f"two of {quoted(sorted(named))} are one value; spell it one way"
                )
            codes |= found
        description = f"The premises are {premises} {table.name}"
        description += scope_of(self.options)
        left_out = "; ".join(f"{why}: {rows:,}" for why, rows in cells.rows.left_out.items())
        return JointDistribution(
            labels=cells.labels,
            count=cells.count,
            output=output,
            codes=codes,
            rows=cells.rows,
            warnings=cells.warnings,
            evidence=evidence,
            description=description + (f". Rows left out: {left_out}." if left_out else "."),
        )

    def _output_variable(self, table: Dataset, variables: Iterable[str]) -> str | None:
        if self.model is None:
            return None
        columns = {" ".join(column.split()).casefold() for column in table.columns}
        others = [name for name in variables if " ".join(name.split()).casefold() not in columns]
        # With two, one is misspelt, and looking up the first as a column will say so.
        return others[-1] if others else None


def _typed(atom: str) -> int | float | str:
    """As in a table, "27" is a number and "007" is text."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", atom):
        return int(atom)
    return float(atom) if _DECIMAL.fullmatch(atom) else atom
