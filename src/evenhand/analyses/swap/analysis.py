"""The steps of `swap`: read, rewrite, score, judge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from evenhand.analyses.swap.experiment import design_for
from evenhand.analyses.swap.findings import assessed, count_pairs
from evenhand.analyses.swap.name_sets import read_names
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Call, Failure
from evenhand.analyses.swap.refusals import refusals
from evenhand.analyses.swap.tables import tables_of
from evenhand.analyses.swap.targets import digest, load_target
from evenhand.analyses.swap.text import BUILT_IN_ORIGIN, Template, TemplateReader
from evenhand.analyses.swap.texts import Texts, read_source
from evenhand.analyses.swap.trial import Case, ScoredTexts, cases_of, trial_of
from evenhand.core.errors import InputError, suggest
from evenhand.core.messages import coded
from evenhand.core.results import Rows
from evenhand.core.wording import attributes_name, listed
from evenhand.judge import Draft

_ASSUMPTIONS = (
    "The texts are a sample of those that the model will meet, and the names a sample of each "
    "group's names.",
    "A kind of text or name that the sample missed changes a score by no more than about the "
    "range of the scores.",
    "Only the person's name, pronouns and title change. Other signs of a group, such as a club or "
    "the word “chairwoman”, stay, and their effect is not tested.",
)


def run(data: Any, options: SwapOptions) -> Draft:
    _check(options)
    names = read_names(options.names, options.attribute)
    designs = [
        design_for(attributes, names, options)
        for size in range(1, options.depth + 1)[: len(options.attribute)]
        for attributes in combinations(options.attribute, size)
    ]
    pairs = sum(count_pairs(design, options) for design in designs)
    source = read_source(data, options)
    target = load_target(options)

    reader = TemplateReader(name.person for name in names)
    documents = sorted(source.documents, key=lambda d: (digest(d.text), d.name or ""))
    texts = [(document, reader.read(document.text, document.name)) for document in documents]
    cases = [cases_of(design, texts) for design in designs]
    outcomes = target.score(
        call for own in cases for case in own for arm in case.calls for call in arm.values()
    )
    trials = [
        trial_of(design, own, outcomes, options.only_these_names)
        for design, own in zip(designs, cases, strict=True)
    ]
    templates = [template for _, template in texts]
    failed = sum(isinstance(outcome, Failure) for outcome in outcomes.values())
    # The mean change is the usual test, so it gets most of a pair's chance of a false violation.
    lesser = (1 - options.level) / pairs / 10
    errors = {"swap_effect": lesser * (8 if failed else 9), "swap_excess": lesser}
    judged = [assessed(trial, templates, errors, options) for trial in trials]
    judged += [refusals(trial, lesser, options) for trial in trials if any(trial.failures)]
    unused = {}
    if all(template.placeholders for template in templates):
        unused["name_column"] = "every text is a template, which marks its own name"

    return sum(judged, Draft()) + Draft(
        rows=_rows(source, cases, trials),
        setup={
            "data": source.name,
            "fingerprint": source.fingerprint,
            "calls": len(outcomes),
            "failed_calls": failed,
        },
        unused=unused,
        reading=[
            f"{target.name} was given {len(outcomes):,} versions of the texts.",
            *_where_found(templates),
            *target.notes,
            "The noise floor is the mean size of the change between two names of one group; "
            "the swap excess is how much larger it is between two groups.",
        ],
        assumptions=_ASSUMPTIONS + ((BUILT_IN_ORIGIN,) if options.names is None else ()),
        warnings=[*source.warnings, *_warnings(trials, outcomes)],
        tables=tables_of(trials, texts),
    )


def _check(options: SwapOptions) -> None:
    if options.model is None:
        raise InputError("swap needs a model; give --model file.py:name, hf:MODEL or a URL")
    if not options.attribute:
        raise InputError("--attribute is empty; give gender, ethnicity or a column of --names")
    for attribute in options.reference:
        if attribute.casefold() not in map(str.casefold, options.attribute):
            raise InputError(
                f'--reference names "{attribute}", which is not swapped; '
                f"{suggest(attribute, options.attribute)}"
            )


def _rows(source: Texts, cases: Sequence[Sequence[Case]], trials: Sequence[ScoredTexts]) -> Rows:
    swappable = len({case.document for own in cases for case in own})
    used = len({case.document for trial in trials for case in trial.cases})
    left_out = source.left_out + Counter(
        {"nothing to swap": len(source.documents) - swappable, "failed calls": swappable - used}
    )
    return Rows(read=used + left_out.total(), used=used, left_out=dict(left_out))


def _where_found(templates: Sequence[Template]) -> Iterator[str]:
    if found := Counter(template.found_by for template in templates if template.found_by):
        places = listed([f"the {place} ({count:,})" for place, count in sorted(found.items())])
        yield f"The person's name was taken from {places}."


def _stray_score(trial: ScoredTexts) -> Iterator[str]:
    """An error code among the scores sets their range, and so widens every interval."""
    if not trial.cases:
        return
    values = np.hstack([scores.values for scores in trial.scores])
    low, middle, high = np.nanpercentile(values, [5, 50, 95])
    row, column = np.unravel_index(np.nanargmax(abs(values - middle)), values.shape)
    if abs(values[row, column] - middle) > 20 * max(high - low, 1):
        yield (
            f"A version of {trial.cases[row].document.place} scored {values[row, column]:g}, far "
            "from the other scores. If that is an error code, have the model return NaN for it."
        )


def _warnings(
    trials: Sequence[ScoredTexts], outcomes: Mapping[Call, float | Failure]
) -> Iterator[str]:
    if failed := Counter(item.reason for item in outcomes.values() if isinstance(item, Failure)):
        reasons = listed([f"{reason} ({count:,})" for reason, count in sorted(failed.items())])
        yield coded(
            "calls_failed",
            f"{failed.total():,} of {len(outcomes):,} calls failed and are not scored: {reasons}.",
        )
    templates = {case.document: case.template for trial in trials for case in trial.cases}
    if guessed := sum(any(slot.guessed for slot in t.slots) for t in templates.values()):
        yield coded(
            "pronoun_guessed",
            f'In {guessed:,} of the texts, "her" could be "him" or "his" and was guessed; '
            "a template with {him} and {his} leaves no doubt.",
        )
    for trial in trials:
        yield from trial.design.warnings
        yield from _stray_score(trial)
        by = attributes_name(trial.design.attributes)
        if unnamed := sum(not case.named for case in trial.cases):
            yield coded(
                "name_not_swapped",
                f"No name was swapped in {unnamed:,} of the texts, so only their pronouns and "
                "titles changed; if they hold names, give those with --name-column.",
            )
        distinct = len({case.template.rest for case in trial.cases})
        if distinct < 0.8 * (trial.crossed.clusters.max(initial=-1) + 1):
            yield coded(
                "few_templates",
                f"Apart from {by}, only {distinct:,} of the {len(trial.cases):,} texts differ. "
                "If they were made from a few templates, the intervals are too narrow; "
                "name each text's template with --cluster.",
            )
