"""Checks what was asked, and explains the gap with a model or without."""

import re
from dataclasses import replace

from evenhand.analyses.explain.options import ExplainOptions
from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.core.vocabulary import sounds_like_working_time
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.judge.profiles import profile_of
from evenhand.options import refuse_first

_NOT_CAUSES = (
    "To account for a gap is not to cause it or to justify it: a feature may itself carry "
    "discrimination."
)


def check(table: Dataset, options: ExplainOptions) -> None:
    from evenhand.analyses.explain.deliverables import check_data

    options = _settled(table, options)
    check_data(table, options, profile_of(options, "explain"))


def _settled(table: Dataset, options: ExplainOptions) -> ExplainOptions:
    """With the columns' real names, and with all that is held fixed among the features."""
    _check(options)
    if options.is_price:
        options = replace(options, positive_is="burden")
    if options.suppress_below > options.min_size:
        options = replace(options, min_size=options.suppress_below)
    strata = tuple(dict.fromkeys(map(table.column, options.strata)))
    categorical = tuple(dict.fromkeys([*strata, *map(table.column, options.categorical)]))
    numeric = tuple(map(table.column, options.numeric))
    for name in (name for name in numeric if name in categorical):
        other = "--strata" if name in strata else "--categorical"
        raise BadOptionsError(f'"{name}" is both {other} and --numeric; keep one')
    features = tuple(dict.fromkeys(map(table.column, options.feature)))
    if options.model is None:
        features = tuple(dict.fromkeys(strata + features + categorical + numeric))
    elif features:
        features = tuple(dict.fromkeys(features + categorical))
    return replace(
        options, feature=features, categorical=categorical, numeric=numeric, strata=strata
    )


def _on_working_time(table: Dataset, options: ExplainOptions) -> list[str]:
    """Part-timers earn less in a year at the same rate of pay."""
    if not re.search(r"(?i)salary|wage|pay", pay := options.amount or "") or "hour" in pay.lower():
        return []
    named = [name for name in table.columns if sounds_like_working_time(name)]
    if not named or any(n in options.feature or n in (options.where or "") for n in named):
        return []
    said = (
        f'"{named[0]}" seems to say how much each person works, and was not used, so "{pay}" is '
        "compared as if everyone worked alike. If they do not, add it as a --feature."
    )
    return [coded("working_time_unused", said)]


def run(table: Dataset, options: ExplainOptions) -> Draft:
    options, profile = _settled(table, options), profile_of(options, "explain")
    if options.model is None:
        from evenhand.analyses.explain.deliverables import explain_with_tables

        found = explain_with_tables(table, options, profile)
    else:
        from evenhand.analyses.explain.from_model import explain

        why = "its tables are of decisions and amounts, and not of a --model"
        unused = dict.fromkeys(("profile", "justification", "matches"), why)
        found = explain(table, options) + Draft(unused=unused)
    units = f'Values of "{options.cluster}"' if options.cluster else "People"
    found += Draft(
        setup={"positive_is": options.positive_is},
        reading=[_NOT_CAUSES] if options.feature or options.model else [],
    )
    found += Draft(warnings=_on_working_time(table, options))
    if options.threshold is not None and options.model is not None and options.outcome:
        found += Draft(
            warnings=[
                coded(
                    "threshold_unused",
                    "The gaps are in scores. --threshold serves only for accuracy.",
                )
            ]
        )
    return Draft(reading=[_side(options)], assumptions=[f"{units} are independent draws."]) + found


def _side(options: ExplainOptions) -> str:
    """Which side was taken as good, which decides who is best off and what closing a gap costs."""
    more = f'A higher "{options.amount or options.score}"'
    if options.model is not None:
        more = "A higher score"
    elif options.decision or options.threshold is not None:
        more = "A positive decision"
    if options.positive_is == "burden":
        otherwise = (
            "" if "positive_is" in options.named else "; if it is good, add --positive-is benefit"
        )
        return f"{more} is counted as bad for the person{otherwise}."
    said = f"{more} is counted as good for the person"
    if "positive_is" in options.stated():
        return f"{said}."
    return f"{said}; if it is bad, add --positive-is burden."


def _check(options: ExplainOptions) -> None:
    subjects = [options.model, options.score, options.decision, options.amount]
    refuse_first(
        {
            "explain needs --group, the column of groups to compare": not (
                options.group or options.group_probability
            ),
            "explain needs exactly one of --model, --score, --decision and --amount": (
                sum(each is not None for each in subjects) != 1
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
        options.refuse(["strata"], "cannot hold a --model's inputs fixed; pick one with --where")
        of_data = "id", "budget", "variable_pay", "group_probability"
        options.refuse(of_data, "goes with --decision or --amount, and not with --model")
        options.refuse(["tolerance"], "judges the adjusted gap, and a model's parts leave none")
