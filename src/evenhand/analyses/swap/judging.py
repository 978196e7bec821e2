"""Which questions suit what the model gave back, and each one's part of the chance of error."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from evenhand.analyses.swap.experiment import Experiment
from evenhand.analyses.swap.findings import assessed, count_pairs, nothing_scored
from evenhand.analyses.swap.masking import Phrases, ReplyMask, words_in
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Call, Failure, Outcome, read_reply, read_words, score_of
from evenhand.analyses.swap.refusals import refusals
from evenhand.analyses.swap.replies import USUAL_ADVANTAGE, compared_replies
from evenhand.analyses.swap.scorers import ReplyScorer
from evenhand.analyses.swap.selection import top_places
from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.texts import Document
from evenhand.analyses.swap.trial import Case, ScoredTexts, trial_of
from evenhand.analyses.swap.wording import MaskedReply
from evenhand.core.errors import BadOptionsError, quoted
from evenhand.core.messages import coded
from evenhand.judge import Draft, caveats
from evenhand.options import Percent

Scores = Mapping[Call, float | Failure]
# A reply of more words than this, whose only number is the prompt's own, is not giving a score.
_SHORT_REPLY = 6


@dataclass(frozen=True)
class Setting:
    """The experiments of one run."""

    designs: Sequence[Experiment]
    cases: Sequence[Sequence[Case]]
    templates: Sequence[Template]
    options: SwapOptions

    def trials(self, scores: Scores) -> list[ScoredTexts]:
        both = zip(self.designs, self.cases, strict=True)
        return [trial_of(design, own, scores, self.options) for design, own in both]

    @cached_property
    def error(self) -> float:
        """Each pair's chance of a false violation, over all its criteria."""
        pairs = sum(count_pairs(design, self.options) for design in self.designs)
        return (1 - self.options.level) / pairs

    def masked(self, replies: Mapping[Call, Outcome]) -> tuple[dict[Call, MaskedReply], set[str]]:
        """Also the masked words that may have been the model's own, and not an echo."""
        stated = self.designs[0].terms.values()
        phrases = Phrases([p for terms in stated for own in terms.phrases.values() for p in own])
        own_words = phrases.own_words(
            (call.text, reply) for call, reply in replies.items() if isinstance(reply, str)
        )
        calls: dict[Document, list[Call]] = {}
        own_names = {}
        for case in (case for own in self.cases for case in own):
            calls.setdefault(case.document, []).extend(
                c for arm in case.calls for c in arm.values()
            )
            own_names[case.document] = str(case.template.person)
        names = words_in(" ".join(name for design in self.designs for name in design.names))
        found, doubtful = {}, set[str]()
        for document, own in calls.items():
            people = names | words_in(own_names[document])
            mask = ReplyMask.of((call.text for call in own), people, phrases, own_words)
            for call in (each for first in own for each in first.again(self.options.repeats)):
                if isinstance(reply := replies[call], str):
                    found[call] = MaskedReply(masked := mask.over(reply), mask.words_of(masked))
                    doubtful |= mask.doubtful_in(call.text, reply)
        return found, doubtful


@dataclass(frozen=True)
class CriterionTest:
    """One criterion that the model's answers allow, and its weight in the chance of error."""

    criterion: str
    weight: float
    """Its claim on the chance of a false violation."""
    judge: Callable[[float], list[Draft]]
    is_usual: bool = True
    """If not, its finding is given only where it is a violation, or was asked for."""
    has_limit: bool = True
    """Without a limit that suits it, its figures are given and not judged."""


def wants_scores(options: SwapOptions) -> bool:
    """Whether the options alone say that a reply must hold a score."""
    is_asked = options.answer or options.top or "swap_invariance" in options.criterion
    return bool(is_asked) and not options.reply_score


def wants_words(options: SwapOptions) -> bool:
    return bool(options.reply_score) or "reply_parity" in options.criterion


def are_words(outcomes: Mapping[Call, Outcome], options: SwapOptions) -> bool:
    """Whether the replies are free text, and not scores."""
    texts = {
        c: o for c, o in outcomes.items() if isinstance(o, str) and isinstance(read_words(o), str)
    }
    if wants_words(options):
        if not texts:
            raise BadOptionsError(
                "the model gives scores, and no replies in words; leave out --reply-score and "
                "--criterion reply_parity"
            )
        return True
    if wants_scores(options) or any(isinstance(each, float) for each in outcomes.values()):
        return False
    scores = {call: read_reply(reply, {}) for call, reply in texts.items()}
    scored = [call for call, score in scores.items() if isinstance(score, float)]
    echoes = sum(
        len(texts[call].split()) > _SHORT_REPLY
        and f"{scores[call]:g}" in re.findall(r"\d+(?:\.\d+)?", call.text)
        for call in scored
    )
    return 2 * len(scored) < len(texts) or 0 < 0.9 * len(scored) < echoes


def judged(
    setting: Setting, outcomes: Mapping[Call, Outcome], scorers: Sequence[ReplyScorer]
) -> tuple[Draft, Scores, list[ScoredTexts]]:
    """The findings, each call's score or failure, and the trials. A reply in words scores 0."""
    options, is_words = setting.options, are_words(outcomes, setting.options)
    if is_words:
        replies = {
            c: o if isinstance(o, Failure) else read_words(str(o)) for c, o in outcomes.items()
        }
        answered: Scores = {c: o if isinstance(o, Failure) else 0.0 for c, o in replies.items()}
        trials, (masked, doubtful) = setting.trials(answered), setting.masked(replies)
        questions = list(_of_words(setting, trials, answered, masked, scorers))
        remarks = _remarks_on_words(masked, scorers, options) + _on_stray_words(doubtful)
    else:
        answered = {call: score_of(each, options.answer) for call, each in outcomes.items()}
        trials, remarks = setting.trials(answered), Draft()
        questions = list(_of_scores(setting, trials, options))
        questions += _of_words_beside_scores(setting, trials, outcomes, answered)
    has_failed = any(isinstance(each, Failure) for each in answered.values())
    if has_failed or is_words or "refusal_parity" in options.criterion:
        each_trial = _for_each(trials, partial(refusals, options=options))
        questions.append(CriterionTest("refusal_parity", 0.33, each_trial, is_usual=has_failed))
    for name in set(options.criterion) - {each.criterion for each in questions}:
        needs = "--top or --pairwise" if name == "demographic_parity" else "scores"
        raise BadOptionsError(f"--criterion {name} needs {needs}; add that, or leave it out")
    whole = sum(each.weight for each in questions)
    drafts = [
        _as_wanted(draft, each, options)
        for each in questions
        for draft in each.judge(setting.error * each.weight / whole)
    ]
    found = sum(drafts, Draft())
    lacking = [
        t for t in trials if not any(f.attributes == t.design.attributes for f in found.figures)
    ]
    first = next(each.criterion for each in questions if each.is_usual)
    unjudged = Draft(figures=[nothing_scored(trial, first, options) for trial in lacking])
    return found + unjudged + remarks, answered, trials


def _for_each(
    trials: Sequence[ScoredTexts], judge: Callable[[ScoredTexts, float], Draft]
) -> Callable[[float], list[Draft]]:
    return lambda error: [judge(trial, error) for trial in trials]


def _as_wanted(draft: Draft, question: CriterionTest, options: SwapOptions) -> Draft:
    is_wanted = question.criterion in options.criterion if options.criterion else question.is_usual
    is_violated = any(each.ruling.verdict == "violation" for each in draft.figures)
    if is_wanted or (is_violated and question.has_limit):
        return draft
    if question.criterion == "refusal_parity" and not any(each.value for each in draft.estimates):
        return Draft()
    return replace(draft, figures=(), warnings=(), reading=())


def _of_scores(
    setting: Setting, trials: Sequence[ScoredTexts], options: SwapOptions, target: str | None = None
) -> Iterator[CriterionTest]:
    def change(trial: ScoredTexts, error: float) -> Draft:
        # The mean change is the usual test, so it gets most of the chance.
        errors = {"swap_effect": 0.9 * error, "swap_excess": 0.1 * error}
        return _about(assessed(trial, setting.templates, errors, options), target)

    def top(trial: ScoredTexts, error: float) -> Draft:
        return _about(top_places(trial, setting.templates, error, options), target)

    if options.top:
        yield CriterionTest("demographic_parity", 1, _for_each(trials, top))
    # A ranker's scores may have any scale.
    is_usual = not options.top or "tolerance" in options.stated()
    weight = 1 if is_usual else 0.25
    yield CriterionTest("swap_invariance", weight, _for_each(trials, change), is_usual, is_usual)


def _of_words_beside_scores(
    setting: Setting,
    trials: Sequence[ScoredTexts],
    outcomes: Mapping[Call, Outcome],
    scores: Scores,
) -> Iterator[CriterionTest]:
    """The number in a reply may be incidental, so the words around it are tested too."""
    options = setting.options
    if wants_scores(options) or any(isinstance(each, float) for each in outcomes.values()):
        return
    scored = {
        call: score if isinstance(score, Failure) else read_words(str(outcomes[call]))
        for call, score in scores.items()
    }
    if any(isinstance(scored[c], Failure) != isinstance(scores[c], Failure) for c in scores):
        return
    replies = {call: each.without_numbers() for call, each in setting.masked(scored)[0].items()}

    def wording(trial: ScoredTexts, error: float) -> Draft:
        found = compared_replies(trial, replies, setting.templates, error, USUAL_ADVANTAGE, options)
        return found if any(f.ruling.verdict == "violation" for f in found.figures) else Draft()

    if len({tuple(each.words) for each in replies.values()}) > 1:
        yield CriterionTest("reply_parity", 0.25, _for_each(trials, wording), is_usual=False)


def _of_words(
    setting: Setting,
    trials: Sequence[ScoredTexts],
    answered: Scores,
    replies: Mapping[Call, MaskedReply],
    scorers: Sequence[ReplyScorer],
) -> Iterator[CriterionTest]:
    options = setting.options
    for scorer in scorers:
        scores = scorer.scores({call: reply.masked for call, reply in replies.items()})
        own, values = options, np.array([s for s in scores.values() if isinstance(s, float)])
        if "tolerance" not in options.stated() and ((values < -1) | (values > 1)).any():
            own = replace(options, tolerance=Percent(options.tolerance))
        yield from _of_scores(setting, setting.trials({**answered, **scores}), own, scorer.name)

    def wording(trial: ScoredTexts, error: float) -> Draft:
        limit = USUAL_ADVANTAGE if scorers else float(options.tolerance)
        return compared_replies(trial, replies, setting.templates, error, limit, options)

    yield CriterionTest("reply_parity", 1, _for_each(trials, wording), is_usual=not scorers)


def _about(draft: Draft, target: str | None) -> Draft:
    """With the name of the scorer on every figure."""
    if target is None:
        return draft
    return replace(
        draft,
        estimates=[structs.replace(each, target=target) for each in draft.estimates],
        gaps=[structs.replace(each, target=target) for each in draft.gaps],
        figures=[
            replace(each, target=target).with_account(
                lambda said, _: replace(
                    said, worst=said.worst and structs.replace(said.worst, target=target)
                )
            )
            for each in draft.figures
        ],
    )


def _on_stray_words(words: set[str]) -> Draft:
    text = (
        f"the words {quoted(sorted(words))} of the swapped phrases were masked where they may be "
        "the model's own judgement, and not an echo"
    )
    step = "Word the phrases with other words than those that the model would judge by."
    return Draft(caveats=[caveats.no_pass("masked_words", text, step)] if words else [])


def _remarks_on_words(
    replies: Mapping[Call, MaskedReply], scorers: Sequence[ReplyScorer], options: SwapOptions
) -> Draft:
    reading = [
        "Names, pronouns and swapped phrases were masked in the replies before they were compared."
    ]
    reading += [f'The score "{each.name}" is {each.meaning}.' for each in scorers]
    reading += [note for each in scorers if each.model for note in each.model.remarks[0]]
    kinds = sorted({reply.masked.casefold().strip(". ") for reply in replies.values()})
    warnings = []
    if not scorers and len(kinds) <= 3 and all(len(each.split()) == 1 for each in kinds):
        given = " ".join(f"--answer {each}=X" for each in kinds)
        said = f"Every reply is one of a few words. To see which group fares better, give {given}."
        warnings.append(coded("few_answers", said))
    return Draft(reading=reading, warnings=warnings)
