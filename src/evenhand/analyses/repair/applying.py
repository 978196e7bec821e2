"""A saved rule's decision for each row of a table."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analyses.repair.rules import (
    READING,
    Alternative,
    AmountPredictor,
    Residuals,
    Rule,
    Thresholds,
    level_keys,
)
from evenhand.core.errors import (
    BadDataError,
    BadFileError,
    BadModelError,
    BadOptionsError,
    BadValueError,
    NotFoundError,
    quoted,
)
from evenhand.core.wording import counted, group_name, in_full, listed
from evenhand.data import Dataset, InputOptions, Label, Number, People, Query, RowOptions
from evenhand.data.values.words import spelling_key
from evenhand.models import ModelOptions, load_model
from evenhand.models.scoring import with_scores
from evenhand.options import COLUMN, OUTPUT_PATH, SWITCH, one_of, option, whole_number
from evenhand.stats.arrays import Floats, Mask

_MANY = 20


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(ModelOptions, InputOptions):
    output: str | None = option(
        None,
        OUTPUT_PATH,
        "The file to write: CSV, TSV, Parquet, xlsx, JSON Lines, SPSS or Stata, by its ending.",
    )
    score: str | None = option(None, COLUMN, "The column of scores, if not the rule's own.")
    column: str = option("repaired", COLUMN, "The name of the new column.")
    unseen: str = option(
        "common",
        one_of("common", "blank", "refuse"),
        "For a group that the rule never saw, or none: decide as for everyone together, leave "
        "the decision blank, or stop.",
    )
    verbatim: bool = option(
        False, SWITCH, "In CSV, leave text that a spreadsheet would run as a formula as it is."
    )
    seed: int = option(0, whole_number(), "Seed for a rule's lottery.")


@dataclass
class RuleOutput:
    """Each row's chance of a positive decision, or else its predicted amount."""

    chance: Floats
    """Of a positive decision, for each row; NaN where there is no decision."""
    notes: list[str] = field(default_factory=list)
    is_amount: bool = False
    """Whether the numbers are predictions, and not chances."""

    def drawn(self, seed: int) -> Floats:
        if self.is_amount:
            return self.chance
        lots = np.random.default_rng(seed).random(len(self.chance))
        return np.where(np.isnan(self.chance), np.nan, lots < self.chance)


def with_reading(rule: Rule, keywords: dict[str, Any]) -> ApplyOptions:
    """The options given, over those by which the rule's own table was read."""
    own = {
        name: value for name, value in rule.reading.items() if name in READING and name != "bins"
    }
    return ApplyOptions.parse(own | {k: v for k, v in keywords.items() if v is not None})


def decide(rule: Rule, folder: Path, table: Dataset, options: ApplyOptions) -> RuleOutput:
    if isinstance(rule, Thresholds):
        found = _by_thresholds(rule, table, options)
    else:
        options.refuse(["model", "score"], "does not apply: this rule makes its own scores")
        found = (
            _by_formula(rule, table, options)
            if isinstance(rule, Residuals)
            else _by_model(rule, folder, table, options)
        )
    if blank := int(np.isnan(found.chance).sum()):
        found.notes.append(f'"{options.column}" is blank in {counted(blank)}.')
    return found


def _labelled(rule: Rule, table: Dataset, names: Sequence[str], **numbers: Number) -> People:
    """Every row, whatever it lacks."""
    saved = RowOptions.parse({"bins": rule.reading.get("bins")}).bins
    bins = {column: edges for column, edges in saved.items() if table.find(column)}
    labels = {f"label {at}": Label(name) for at, name in enumerate(names)}
    return Query(table, RowOptions.parse({"bins": bins}), labels=labels, numbers=numbers).collect()


def _by_thresholds(rule: Thresholds, table: Dataset, options: ApplyOptions) -> RuleOutput:
    table, column, notes = _with_scores(rule, table, options)
    scores = Number(column, required=False, allow_infinite=True)
    people = _labelled(rule, table, rule.groups, score=scores)
    score, (groups, index) = people.numbers["score"], people.combinations(list(people.labels))
    cut_offs, otherwise = list(rule.cut_offs), rule.otherwise
    if rule.is_low:
        score, cut_offs, otherwise = -score, [cut.turned() for cut in cut_offs], -otherwise
    known = {
        tuple(spelling_key(cut.group.get(name, "")) for name in rule.groups): cut
        for cut in cut_offs
    }
    chance, is_unseen, names = (score >= otherwise).astype(float), index < 0, []
    for at, group in enumerate(groups):
        own = np.flatnonzero(index == at)
        if cut := known.get(tuple(map(spelling_key, group.values()))):
            chance[own] = cut.chances(score[own])
        else:
            is_unseen[own] = True
            names.append(group_name(dict(zip(rule.groups, group.values(), strict=True))))
    # A few people may all be of new groups. Many are a sign that the groups are spelled otherwise.
    if is_unseen.all() and len(is_unseen) >= _MANY and "unseen" not in options.stated():
        raise NotFoundError(
            f"no row of {table.name} is in a group that the rule knows "
            f"({quoted(group_name(cut.group) for cut in rule.cut_offs)}); check the spelling in "
            f"{quoted(rule.groups)}, translate it with --recode, or give --unseen common"
        )
    found = RuleOutput(chance, [*people.warnings, *notes])
    if (index < 0).any():
        names.append("no known group")
    _unseen(found, is_unseen, names, f"the common cut-off, {in_full(rule.otherwise)}", options)
    if lacking := int(np.isnan(score).sum()):
        found.chance[np.isnan(score)] = np.nan
        found.notes.append(f'"{column}" is missing in {counted(lacking)}.')
    return found


def _by_model(rule: Alternative, folder: Path, table: Dataset, options: ApplyOptions) -> RuleOutput:
    if rule.file is None:
        raise BadValueError(
            "the refitted model was not saved; run `evenhand repair` with --rule PATH"
        )
    if not (path := folder / Path(rule.file).name).is_file():
        raise BadFileError(f"the rule needs its model, {path}; keep the two files together")
    if f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}" != rule.fingerprint:
        raise BadFileError(
            f"{path} has changed since the rule was made; run `evenhand repair` again"
        )
    model = load_model(path, allow_pickle=options.allow_pickle, inputs=rule.inputs)
    frame = table.to_pandas([name for name in rule.inputs if name not in rule.held])
    scores = model.score(frame.assign(**rule.held))
    return RuleOutput((scores >= rule.cut_off).astype(float), list(model.warnings.values()))


def _by_formula(rule: Residuals, table: Dataset, options: ApplyOptions) -> RuleOutput:
    frame = table.to_pandas(rule.inputs)
    for name in (name for name in rule.slopes if frame[name].dtype.kind not in "iuf"):
        raise BadDataError(
            f'"{name}" of {table.name} is not all numbers; correct it, or use --missing'
        )
    scores = rule.scores(frame)
    decisions = np.where(np.isnan(scores), np.nan, scores >= rule.cut_off)
    is_amount = isinstance(rule, AmountPredictor)
    found = RuleOutput(scores if is_amount else decisions, is_amount=is_amount)
    for name, terms in rule.levels.items():
        rows = ~level_keys(frame[name]).isin(terms).to_numpy()
        names = [f'"{value}" in "{name}"' for value in frame[name][rows].dropna().unique()]
        _unseen(found, rows, names or [f'a missing "{name}"'], "its average term", options)
    lacking = frame[list(rule.slopes)].isna().sum()
    found.notes += [f'"{name}" is missing in {counted(n)}.' for name, n in lacking.items() if n]
    return found


def _unseen(
    found: RuleOutput, rows: Mask, names: Sequence[str], common: str, options: ApplyOptions
) -> None:
    if not rows.any():
        return
    said = f"has nothing of its own for {listed(names)} ({counted(int(rows.sum()))})"
    if options.unseen == "refuse":
        raise BadDataError(
            f"row {rows.argmax() + 1:,}: the rule {said}; translate them with --recode, or give "
            "--unseen common or --unseen blank"
        )
    if options.unseen == "blank":
        found.chance[rows] = np.nan
    fate = f"They get {common}, outside the promise" if options.unseen == "common" else ""
    found.notes.append(f"The rule {said}. {fate or 'They get no decision'}; see --unseen.")


def _with_scores(
    rule: Thresholds, table: Dataset, options: ApplyOptions
) -> tuple[Dataset, str, list[str]]:
    """A rule names its model but never loads it, since that could run code."""
    if options.model is None:
        if not (column := options.score or rule.score):
            raise BadOptionsError(
                f"the rule cuts the scores of the model {rule.model.get('name')}; give it as "
                "--model, or name a column of its scores with --score"
            )
        return table, column, []
    options = replace(
        options,
        model_input=options.model_input or tuple(rule.model.get("model_input") or ()),
        target_class=options.target_class or rule.model.get("target_class"),
    )
    model = options.load()
    assert model is not None
    before = rule.model.get("fingerprint")
    if before and model.fingerprint and before != model.fingerprint:
        raise BadModelError(
            f"{model.name} is not the model that the cut-offs were set for, or it has changed "
            "since; repair it anew, or give its scores with --score if they are the same"
        )
    table, named, _ = with_scores(table, model, options)
    return table, str(named.score), list(model.warnings.values())
