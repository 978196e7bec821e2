"""`--method residuals`: a predictor on the attribute's non-effects, and on its effects' noise.

This is level 3 of Kusner, Loftus, Russell and Silva (2017), with noise that adds to a straight
line. The predictor is then one linear formula in the table's columns, which is what is saved.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.linear_model import LinearRegression, LogisticRegression

from evenhand.analyses.registry import ANALYSES
from evenhand.analyses.repair import effects
from evenhand.analyses.repair.direction import check_original
from evenhand.analyses.repair.goal import Goal, share_of_places
from evenhand.analyses.repair.holding_out import (
    against_original,
    read_people,
    split,
    with_absent_scored,
)
from evenhand.analyses.repair.options import RepairOptions
from evenhand.analyses.repair.proposal import Proposal
from evenhand.analyses.repair.rules import AmountPredictor, Residuals, level_keys
from evenhand.analyses.repair.scored import ScoredPeople
from evenhand.causal import Graph, bind_graph, load_graph
from evenhand.core.errors import BadGraphError, TooLargeError, TooLittleDataError
from evenhand.core.messages import coded
from evenhand.core.results import Table
from evenhand.core.wording import in_full, listed, significant
from evenhand.data import Dataset, People
from evenhand.data.banding import is_amount
from evenhand.data.conditions import source_column
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats

FEWEST_VALUES, _MOST_COLUMNS = 6, 500
_READS = coded(
    "rule_reads_group",
    "The rule reads each person's group, to take its effect out of their other columns. Near the "
    "cut-off, a tolerated change of score can still change a decision.",
)


def propose(table: Dataset, goal: Goal) -> Proposal:
    options = goal.options
    protected = tuple(map(table.column, options.group))
    graph = known_graph(table, options, protected)
    columns = [name for name in graph.nodes if name not in graph.unobserved]
    people = read_people(table, options, columns, columns)
    if not goal.grouping(people).compared.any():
        return Proposal.of_one_group(goal, people)
    fit, test = split(people, options.seed, (1, 1))
    known = people.take(fit[people.flags["outcome"][fit] >= 0])
    categorical = (*protected, *map(table.column, options.categorical))
    rule, uses = fit_formula(known, graph, protected, categorical)
    cut = _cut(rule.scores(known.frame), known, _original(known, goal), options, len(people))
    rule = structs.replace(rule, cut_off=cut)
    people = with_absent_scored(table, options, people, partial(_blind_scores, rule, protected))
    held_out = people.take(test)
    scores, before = rule.scores(held_out.frame), _original(held_out, goal)
    scored, chance = ScoredPeople.of(held_out, scores), (scores >= cut).astype(float)
    if before is not None:
        check_original(goal, ScoredPeople.of(held_out, before))
    # Scores that lie close together can move too little to matter, and still change who is chosen.
    audit = goal.doubting_outcomes(goal.audit_held_out(scored, chance, people), scored, before)
    audit = counterfactual_audit(rule, held_out, graph, protected, options) + audit
    meets = f"{goal.stated} and counterfactual fairness of its score (if the graph is right)"
    shown = Draft(warnings=[_READS])
    if before is not None:
        shown += against_original(goal, scored, before, chance, 1)
    context = Draft(
        rows=people.rows,
        warnings=people.warnings,
        reading=[
            f"The predictor was fitted on {len(known):,} people, and is positive from "
            f"{in_full(cut)}. The figures are from {len(held_out):,} others."
        ],
        tables=[uses_table(uses)],
    )
    shown += Draft(setup={"accuracy": effects.accuracy_sentence(scored, before, chance)})
    return Proposal(context + audit, rule, shown, meets=meets)


def uses_table(uses: Mapping[str, str]) -> Table:
    rows = [*uses.items()]
    return Table(name="predictor", title="What it uses", columns=("column", "use"), rows=rows)


def known_graph(table: Dataset, options: RepairOptions, protected: Sequence[str]) -> Graph:
    """The part of the graph that is known before the outcome and the original decision."""
    bound = bind_graph(load_graph(options.graph), table.columns, protected)
    later = [source_column(table, spec) for spec in (options.outcome, options.decision) if spec]
    later += [table.column(options.score)] if options.score else []
    graph = bound.graph
    after = graph.descendants(name for name in later if name in graph.nodes)
    if barred := after.intersection(protected):
        raise BadGraphError(
            f'{graph.name} makes "{min(barred)}" an effect of the outcome; correct it'
        )
    kept = graph.ancestors(name for name in bound.observed if name not in after)
    return Graph(
        tuple(edge for edge in graph.edges if kept.issuperset(edge)),
        tuple(pair for pair in graph.hidden if kept.issuperset(pair)),
        tuple(sorted(kept)),
        kept.intersection(bound.unobserved),
        graph.name,
    )


def fit_formula(
    people: People, graph: Graph, protected: Sequence[str], categorical: Sequence[str]
) -> tuple[Residuals, dict[str, str]]:
    frame, weight, amounts = people.frame, people.weight, people.numbers.get("outcome")
    if amounts is None and len(set(people.flags["outcome"].tolist())) < 2:
        raise TooLittleDataError("the outcome has too few of one value to fit a predictor on")
    terms: dict[tuple[str, str | None], Any] = {}
    for name in map(str, frame.columns):
        if is_amount(frame[name], categorical):
            terms[name, None] = frame[name].to_numpy(float)
        elif len(terms) + frame[name].nunique() > _MOST_COLUMNS:
            raise TooLargeError(f'"{name}" has too many values to fit; merge some with --recode')
        else:
            keys = level_keys(frame[name])
            terms |= {(name, level): (keys == level).to_numpy(float) for level in sorted(set(keys))}
    owner = np.array([name for name, _ in terms])
    x = np.column_stack(list(terms.values()))
    centre = np.average(x, axis=0, weights=weight)
    spread = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    x, unit, root = (x - centre) / spread, np.eye(len(terms)), np.sqrt(weight)[:, None]

    # Each input of the predictor, as a combination of the terms.
    inputs, uses, changed = [], {}, graph.descendants(protected)
    for name in map(str, frame.columns):
        own, causes = owner == name, np.isin(owner, graph.parents(name))
        if name not in changed:
            inputs.append(unit[:, own])
            uses[name] = "as it is, being no effect of the group"
        elif name in protected:
            uses[name] = "only to find the noise of its effects"
        elif is_amount(frame[name], categorical) and frame[name].nunique() >= FEWEST_VALUES:
            slopes = np.linalg.lstsq(x[:, causes] * root, x[:, own] * root, rcond=1e-9)[0]
            inputs.append(unit[:, own] - unit[:, causes] @ slopes)
            uses[name] = f"its noise: what {listed(graph.parents(name), 8)} leave unexplained"
        else:
            uses[name] = "not by itself, since a category's noise cannot be recovered"
    if not inputs:
        raise TooLittleDataError(
            f"{graph.name} leaves nothing to predict from: every column is an effect of the group, "
            "and none is an amount; add the columns that the group does not affect"
        )
    mixing = np.hstack(inputs)
    if amounts is None:
        model = LogisticRegression(max_iter=1000).fit(x @ mixing, people.flags["outcome"], weight)
    else:
        model = LinearRegression().fit(x @ mixing, amounts, weight)
    each = mixing @ model.coef_.ravel() / spread
    intercept = float(np.ravel(model.intercept_)[0] - each @ centre)
    kind = Residuals if amounts is None else AmountPredictor
    rule = kind(intercept=intercept, slopes={}, levels={}, usual={})
    for (name, level), slope, mean in zip(terms, each.tolist(), centre.tolist(), strict=True):
        if not each[owner == name].any():
            continue
        if level is None:
            rule.slopes[name] = slope
        else:
            rule.levels.setdefault(name, {})[level] = slope
            rule.usual[name] = rule.usual.get(name, 0) + slope * mean
    return rule, uses


def _blind_scores(rule: Residuals, protected: Sequence[str], frame: pd.DataFrame) -> Floats:
    """With the average term for everyone's group, and the average score where an input is blank."""
    scores = rule.scores(frame.assign(**dict.fromkeys(protected)))
    return np.where(np.isnan(scores), np.nanmean(scores), scores)


def _original(people: People, goal: Goal) -> Floats | None:
    options = goal.options
    if options.threshold is not None:
        return goal.original(people.numbers["score"], options.threshold)
    return people.flags["decision"].astype(float) if options.decision else None


def _cut(
    scores: Floats, people: People, original: Floats | None, options: RepairOptions, everyone: int
) -> float:
    """The least costly one, unless that departs too far from how many are usually selected."""
    usual = np.average(
        people.flags["outcome"] if original is None else original, weights=people.weight
    )
    low, high = Goal(options).allowed(float(usual))
    share = float(np.average(scores >= options.break_even, weights=people.weight))
    if low <= share <= high and not options.places:
        return options.break_even
    share = (
        share_of_places(options.places, everyone)
        if options.places
        else float(np.clip(share, low, high))
    )
    cut = np.quantile(scores, 1 - share, weights=people.weight, method="inverted_cdf")
    return significant(cut, 6)


def counterfactual_audit(
    rule: Residuals, people: People, graph: Graph, protected: Sequence[str], options: RepairOptions
) -> Draft:
    """It fits mechanisms of its own, so it can show that the straight lines were wrong."""

    def predictor(rows: pd.DataFrame) -> Floats:
        return rule.scores(rows)

    design: Mapping[str, Any] = {
        name: values
        for name, values in (("weight", people.weight), ("cluster", people.cluster))
        if getattr(options, name)
    }
    analysis = ANALYSES["counterfactual"]
    shared = (
        "level",
        "seed",
        "reference",
        "min_size",
        "categorical",
        "max_share",
        "fit",
        "keep_undisclosed",
    )
    asked = analysis.options.parse(
        {name: getattr(options, name) for name in shared}
        | {name: f"({name})" for name in design}
        | {"graph": graph, "protected": protected, "method": "structural", "worst": 0}
        | {"model": predictor, "model_input": rule.inputs}
        | {"tolerance": None if options.criterion else options.tolerance}
    )
    frame = people.frame.assign(**{f"({name})": values for name, values in design.items()})
    found = analysis.draft(frame.reset_index(drop=True), asked)
    return replace(found, setup={}, unused={}, rows=people.rows)
