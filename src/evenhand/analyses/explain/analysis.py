"""Checks what was asked, and explains the gap with a model or without."""

from dataclasses import replace

from evenhand.analyses.explain.options import ExplainOptions
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.options import refuse_first

_NOT_CAUSES = (
    "To account for a gap is not to cause it or to justify it: a feature may itself carry "
    "discrimination."
)


def run(table: Dataset, options: ExplainOptions) -> Draft:
    _check(options)
    categorical = tuple(map(table.column, options.categorical))
    features = tuple(dict.fromkeys(map(table.column, options.feature)))
    if features or options.model is None:
        features = tuple(dict.fromkeys(features + categorical))
    options = replace(options, feature=features, categorical=categorical)
    if options.model is None:
        from evenhand.analyses.explain.from_data import explain
    else:
        from evenhand.analyses.explain.from_model import explain
    units = f'Values of "{options.cluster}"' if options.cluster else "People"
    found = explain(table, options) + Draft(reading=[_NOT_CAUSES])
    # A plan shares these among its steps, so they are not refused.
    if options.outcome and options.model is None:
        found += Draft(warnings=["--outcome is not used: it measures the accuracy of a --model."])
    if options.threshold is not None and options.model is not None:
        found += Draft(warnings=["The gaps are in scores. --threshold serves only for accuracy."])
    return Draft(assumptions=[f"{units} are independent draws."]) + found


def _check(options: ExplainOptions) -> None:
    subjects = [options.model, options.score, options.decision, options.amount]
    refuse_first(
        {
            "explain needs --group, the column of groups to compare": not options.group,
            "explain needs exactly one of --model, --score, --decision and --amount": (
                sum(each is not None for each in subjects) != 1
            ),
            "without --model, explain needs --feature: a column that may account for the gap": (
                options.model is None and not options.feature and not options.categorical
            ),
            "--log needs --amount, the column to take the logarithm of": options.log
            and not options.amount,
        }
    )
    if options.model is None:
        options.refuse(["max_people"], "goes with --model; leave it out")
        if not options.score:
            options.refuse(["threshold"], "goes with --score or --model; leave it out")
    else:
        options.refuse(["tolerance"], "judges the adjusted gap, and a model's parts leave none")
