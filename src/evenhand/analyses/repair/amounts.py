"""`--method residuals` for an outcome that is an amount, such as a grade or a cost.

The rule predicts that amount and decides nothing, so counterfactual fairness is all that is judged.
"""

from dataclasses import replace

import numpy as np

from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.holding_out import split
from evenhand.analyses.repair.options import COSTS
from evenhand.analyses.repair.proposal import Proposal
from evenhand.analyses.repair.residuals import (
    counterfactual_audit,
    fit_formula,
    known_graph,
    uses_table,
)
from evenhand.core.wording import figure, significant
from evenhand.data import Dataset, Number, Query
from evenhand.judge import Draft
from evenhand.judge.tolerance import NEGLIGIBLE
from evenhand.stats.arrays import Floats

_OF_DECISIONS = (
    *("criterion", "min_ratio", "judge_by", "ratio_of", "places", "positive_side", "call"),
    *("decision", "score", "threshold", *COSTS),
)


def propose(table: Dataset, goal: Goal) -> Proposal:
    options, outcome = goal.options, table.column(str(goal.options.outcome))
    options.refuse(_OF_DECISIONS, f'is about decisions, and "{outcome}" is an amount; leave it out')
    protected = tuple(map(table.column, options.group))
    graph = known_graph(table, options, protected)
    columns = [name for name in graph.nodes if name not in graph.unobserved]
    query = Query(table, options, numbers={"outcome": Number(outcome)})
    people = query.collect(columns).complete(columns).one_by_one(options.seed)
    if not goal.grouping(people).compared.any():
        return Proposal.of_one_group(goal, people)
    known, held_out = map(people.take, split(people, options.seed, (1, 1)))
    categorical = (*protected, *map(table.column, options.categorical))
    rule, uses = fit_formula(known, graph, protected, categorical)

    def error(predicted: Floats | float) -> float:
        squares = (held_out.numbers["outcome"] - predicted) ** 2
        return float(np.sqrt(np.average(squares, weights=held_out.weight)))

    deviation = error(float(np.average(known.numbers["outcome"], weights=known.weight)))
    reading = [
        f'The predictor of "{outcome}" was fitted on {len(known):,} people. The figures are from '
        f"{len(held_out):,} others."
    ]
    if "tolerance" not in options.stated():
        options = replace(options, tolerance=significant(NEGLIGIBLE * deviation, 3))
        reading.append(f'The tolerance is a tenth of the standard deviation of "{outcome}".')
    context = Draft(
        setup={"predicts": outcome},
        rows=people.rows,
        warnings=people.warnings,
        reading=reading,
        tables=[uses_table(uses)],
    )
    said = (
        f"Its root mean squared error is {figure(error(rule.scores(held_out.frame)))}, against "
        f"{figure(deviation)} for predicting the mean."
    )
    audit = counterfactual_audit(rule, held_out, graph, protected, options)
    meets = "counterfactual fairness of its predictions (if the graph is right)"
    return Proposal(context + audit, rule, Draft(setup={"accuracy": said}), meets=meets)
