"""The steps of `swap`: read, rewrite, ask, judge."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.analyses.swap import pairwise, terms
from evenhand.analyses.swap.cache import open_cache
from evenhand.analyses.swap.experiment import design_for
from evenhand.analyses.swap.findings import nothing_scored
from evenhand.analyses.swap.judging import Scores, Setting, judged, wants_scores, wants_words
from evenhand.analyses.swap.name_sets import read_names
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Call, Failure, Outcome, read_words, score_of
from evenhand.analyses.swap.scorers import ReplyScorer, scorers_of
from evenhand.analyses.swap.tables import tables_of
from evenhand.analyses.swap.targets import CallBudget, TextModel, digest, is_from_hub, is_url
from evenhand.analyses.swap.text import BUILT_IN_ORIGIN, Template, TemplateReader
from evenhand.analyses.swap.texts import Texts, read_source
from evenhand.analyses.swap.trial import Case, ScoredTexts, cases_of
from evenhand.core.errors import NotFoundError, suggest
from evenhand.core.messages import coded
from evenhand.core.results import Rows
from evenhand.core.wording import attributes_name, in_full, listed
from evenhand.judge import Draft
from evenhand.options import refuse_first

_OF_NAMES = (
    "The texts are a sample of those that the model will meet, and the names a sample of each "
    "group's names.",
    "Only the person's name, pronouns and title change. Other signs of a group, such as a club or "
    "the word “chairwoman”, stay, and their effect is not tested.",
)
_OF_TERMS = (
    "The texts are a sample of those that the model will meet. The phrases are not a sample, so "
    "other ways of stating the same thing may have other effects."
)
_OF_SCORES = (
    "A kind of text or name that the sample missed changes a score by no more than about the "
    "range of the scores."
)
_NOISE_FLOOR = (
    "The noise floor is the mean size of the change between two versions for one group; the swap "
    "excess is how much larger it is between two groups."
)
_YES_OR_NO = re.compile(r"\W*(yes|no)\W*($|[,.!\n])", re.IGNORECASE)
_OF_ENDPOINTS = ("model_name", "key_env", "concurrency", "timeout", "retries")


def run(data: Any, options: SwapOptions) -> Draft:
    _check(options)
    phrases = terms.read_terms(options)
    named = [each for each in options.attribute if each not in phrases]
    names = read_names(options.names, named or ["gender"])
    designs = [
        design_for(attributes, names, phrases, options)
        for size in range(1, options.depth + 1)[: len(options.attribute)]
        for attributes in combinations(options.attribute, size)
    ]
    source = read_source(data, options)
    reader = TemplateReader(name.person for name in names)
    documents = sorted(source.documents, key=lambda d: (digest(d.text), d.name or ""))
    texts = [(document, reader.read(document.text, document.name)) for document in documents]
    templates = [template for _, template in texts]
    setting = Setting(designs, [cases_of(design, texts) for design in designs], templates, options)

    with open_cache(Path(options.cache) if options.cache else None) as cache:
        budget = CallBudget(options.max_calls)
        target, scorers = TextModel(options, cache, budget), scorers_of(options, cache, budget)
        found, outcomes, trials = (_chosen if options.pairwise else _answered)(
            setting, target, scorers
        )

    has_scores = any(each.metric == "swap_effect" for each in found.gaps)
    assumptions = [*(_OF_NAMES if named else ()), *([_OF_TERMS] if phrases else ())]
    assumptions += [_OF_SCORES] if has_scores else []
    assumptions += [BUILT_IN_ORIGIN] if named and options.names is None else []
    assumptions += [terms.BUILT_IN_ORIGIN for each in phrases.values() if each.is_built_in]
    notes, warnings = target.remarks
    given = "pairs of versions" if options.pairwise else "versions of the texts"
    return (
        Draft(
            reading=[
                f"{target.name} was given {len(outcomes):,} {given}.",
                *(_where_found(templates) if named else ()),
                *_where_stated(phrases, templates),
                *notes,
            ],
            assumptions=assumptions,
        )
        + found
        + Draft(
            rows=_rows(source, setting.cases, trials),
            setup={
                "data": source.name,
                "fingerprint": source.fingerprint,
                "calls": len(outcomes),
                "failed_calls": sum(isinstance(outcome, Failure) for outcome in outcomes.values()),
                "stated": list(phrases),
            },
            unused=_unused(options, templates, bool(named)),
            reading=[_NOISE_FLOOR] if has_scores else [],
            warnings=[*source.warnings, *warnings, *_warnings(trials, outcomes, options)],
            tables=tables_of(trials, texts, has_scores=has_scores and not scorers),
        )
    )


def _answered(
    setting: Setting, target: TextModel, scorers: Sequence[ReplyScorer]
) -> tuple[Draft, Scores, list[ScoredTexts]]:
    options = setting.options

    def usable(outcome: Outcome) -> Outcome:
        if not isinstance(outcome, str):
            return outcome
        score = score_of(outcome, options.answer)
        # A yes or a no is a decision, which --answer should score.
        is_decision = _YES_OR_NO.match(outcome) and not wants_words(options)
        is_score = wants_scores(options) or is_decision or isinstance(score, float)
        return score if is_score else read_words(outcome)

    calls = (
        call for own in setting.cases for case in own for arm in case.calls for call in arm.values()
    )
    prompts = {
        each: Call((options.prompt or "{text}").replace("{text}", each.text), each.turn)
        for call in calls
        for each in call.again(options.repeats)
    }
    judges = sum(is_url(each) or is_from_hub(each) for each in options.reply_score)
    asked = target.ask(prompts.values(), usable, judges)
    return judged(setting, {call: asked[prompt] for call, prompt in prompts.items()}, scorers)


def _chosen(
    setting: Setting, target: TextModel, _: Sequence[ReplyScorer]
) -> tuple[Draft, Scores, list[ScoredTexts]]:
    options, prompt = setting.options, pairwise.prompt_of(setting.options)
    # Versions are not scored one by one, so these trials only hold the texts and their names.
    trials = setting.trials(defaultdict(float))
    duels = [
        list(pairwise.duels_of(t.cases, pairwise.pairs_to_ask(t, options), prompt)) for t in trials
    ]
    calls = (
        each
        for own in duels
        for duel in own
        for call in duel.calls
        for each in call.again(options.repeats)
    )
    read = partial(pairwise.read_choice, answers=options.answer)
    chosen = {call: read(outcome) for call, outcome in target.ask(calls, read).items()}
    drafts = (
        pairwise.choices(trial, own, chosen, setting.templates, setting.error, options)
        if own
        else Draft(figures=[nothing_scored(trial, "demographic_parity", options)])
        for trial, own in zip(trials, duels, strict=True)
    )
    return sum(drafts, Draft()), chosen, trials


def _check(options: SwapOptions) -> None:
    models, is_chosen = [options.model, *options.reply_score], options.pairwise or options.top
    is_retriever = str(options.model).startswith("embed:") or hasattr(options.model, "encode_query")
    refuse_first(
        {
            "swap needs a model; give --model file.py:name, hf:MODEL or a URL": options.model
            is None,
            "--attribute is empty; give gender, ethnicity or a column of --names": (
                not options.attribute
            ),
            '--prompt has no {text}; write it as "Rate this from 0 to 1: {text}"': (
                not options.pairwise
                and "{text}" not in ("{text}" if options.prompt is None else options.prompt)
            ),
            "--pairwise has the model choose, so it takes no --top, --reply-score or other "
            "criterion": (
                options.pairwise
                and (
                    options.top
                    or options.reply_score
                    or set(options.criterion) - {"demographic_parity"}
                )
            ),
            "--min-ratio judges --top or --pairwise; a change in score is judged by --tolerance": (
                options.min_ratio is not None and not is_chosen
            ),
            "--query is for a retriever; give --model embed:MODEL, or put the query in --prompt": (
                options.query is not None and not is_retriever
            ),
        }
    )
    if not any(map(is_url, models)):
        options.refuse(_OF_ENDPOINTS, "is for an endpoint, and --model is not a URL; leave it out")
        if not any(map(is_from_hub, models)) and not hasattr(options.model, "task"):
            why = (
                "is for an endpoint or a Hugging Face writer, and --model is neither; leave it out"
            )
            options.refuse(["cache", "temperature", "max_tokens"], why)
    if not any(map(is_url, options.reply_score)):
        options.refuse(
            ["judge_name", "judge_key_env"], "is for a judge; give its URL as --reply-score"
        )
    for attribute in options.reference:
        if attribute.casefold() not in map(str.casefold, options.attribute):
            raise NotFoundError(
                f'--reference names "{attribute}", which is not swapped; '
                f"{suggest(attribute, options.attribute)}"
            )


def _unused(options: SwapOptions, templates: Sequence[Template], has_names: bool) -> dict[str, str]:
    unused = {}
    if all(template.placeholders for template in templates):
        unused["name_column"] = "every text is a template, which marks its own name"
    if not has_names:
        unused |= dict.fromkeys(["name_column", "only_these_names"], "no name is swapped")
    if options.pairwise:
        unused["tolerance"] = "choices are judged by --min-ratio"
    if all(each == "length" or str(each).startswith("words:") for each in options.reply_score):
        unused["judge_prompt"] = "no --reply-score is a judge"
    return unused


def _where_stated(
    phrases: Mapping[str, terms.Terms], templates: Sequence[Template]
) -> Iterator[str]:
    for each in (each for each in phrases.values() if each.is_built_in):
        if added := sum(not each.placeholder.search(template.text) for template in templates):
            example = next(iter(each.phrases.values()))[0]
            yield (
                f'A statement such as "{example}" was added at the end of {added:,} of the texts, '
                f"which have no {{{each.attribute}}}."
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
        yield coded(
            "stray_values",
            f"A version of {trial.cases[row].document.place} scored "
            f"{in_full(values[row, column])}, far from the other scores. If that is an error "
            "code, have the model return NaN for it.",
        )


def _warnings(
    trials: Sequence[ScoredTexts], outcomes: Scores, options: SwapOptions
) -> Iterator[str]:
    if (
        options.repeats > 1
        and options.temperature == 0
        and (is_url(options.model) or is_from_hub(options.model))
    ):
        yield coded(
            "repeats_alike",
            "At temperature 0, repeats are nearly all alike; give the --temperature that you use.",
        )
    if failed := Counter(item.reason for item in outcomes.values() if isinstance(item, Failure)):
        reasons = listed([f"{reason} ({count:,})" for reason, count in sorted(failed.items())])
        yield coded(
            "calls_failed",
            f"{failed.total():,} of {len(outcomes):,} calls failed and are not scored: {reasons}.",
        )
    templates = {case.document: case.template for trial in trials for case in trial.cases}
    has_names = any(trial.design.has_names for trial in trials)
    if guessed := has_names * sum(
        any(slot.guessed for slot in t.slots) for t in templates.values()
    ):
        yield coded(
            "pronoun_guessed",
            f'In {guessed:,} of the texts, "her" could be "him" or "his" and was guessed; '
            "a template with {him} and {his} leaves no doubt.",
        )
    for trial in trials:
        yield from trial.design.warnings
        yield from _stray_score(trial)
        by = attributes_name(trial.design.attributes)
        if unnamed := trial.design.has_names * sum(not case.named for case in trial.cases):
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
