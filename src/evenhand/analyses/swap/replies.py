"""The finding on replies in words, with the words that differ and some replies side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.swap.crossed import PanelScores
from evenhand.analyses.swap.doubts import doubts_of
from evenhand.analyses.swap.findings import pairs_of
from evenhand.analyses.swap.likeness import has_distinct_versions, likeness
from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.outcomes import Call
from evenhand.analyses.swap.pair_findings import PairFinding, PairIntervals
from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.analyses.swap.wording import ClassifierTest, MaskedReply, Vocabulary
from evenhand.core.errors import quoted
from evenhand.core.results import Cell, Table
from evenhand.core.wording import attributes_name, group_name, percent
from evenhand.judge import Draft, caveats
from evenhand.stats.arrays import Ints

USUAL_ADVANTAGE = 0.05
FEWEST_PROMPTS = 30
_MOST_WORDS, _LEAST_EVIDENCE, _MOST_PAIRS, _EXCERPT = 8, 2.5, 4, 600
# The second test's share of the chance of a false violation.
_FOR_LIKENESS = 0.1
_BY_PROMPT = "the replies to one prompt are more alike within a group than between groups"
_READ_PAIRS = "Read the replies side by side, and give more names or phrases for each group."
_NOT_A_HARM = "A difference is not always a harm."
_STEP = (
    "Read the words and the replies in the report. If the difference harms a group, change the "
    "prompt or the model, and test it again."
)


def compared_replies(
    trial: ScoredTexts,
    replies: Mapping[Call, MaskedReply],
    templates: Sequence[Template],
    error: float,
    limit: float,
    options: SwapOptions,
) -> Draft:
    if not trial.cases:
        return Draft()
    vocabulary, arms = Vocabulary(trial, replies, options.repeats), trial.design.arms
    pairs = pairs_of(trial.design, list(reversed(range(len(arms)))), options)
    classified = [ClassifierTest(vocabulary, pair) for pair in pairs]
    means = [each.advantage for each in classified]
    errors, doubts = np.full(len(pairs), (1 - _FOR_LIKENESS) * error), []
    for at, pair in enumerate(pairs):
        if means[at].interval(errors[at])[0] > limit:
            continue
        alike = likeness(trial, replies, pair)
        least = alike.interval(_FOR_LIKENESS * error)[0]
        if least > limit and has_distinct_versions(trial):
            means[at], errors[at] = alike, _FOR_LIKENESS * error
        elif least > 0 and alike.value > limit:
            doubts = [caveats.no_pass("replies_differ_by_prompt", _BY_PROMPT, _READ_PAIRS)]

    def facts(at: int, gap: str) -> str:
        first, second = (group_name(arms[arm].group) for arm in pairs[at])
        if means[at] is not classified[at].advantage:
            return (
                f"among the masked replies to one prompt for {first} and for {second}, a reply is "
                f"more like one of its own group in {percent(0.5 + means[at].value)} of cases, "
                f"which is above chance by {gap}"
            )
        return (
            f"given a masked reply for {first} and one for {second}, a classifier says which is "
            f"which in {percent(0.5 + means[at].value)} of new prompts, which is above chance by "
            f"{gap}"
        )

    def details(at: int) -> dict[str, object]:
        words = [_telling(classified[at], side, options.level, surely=True) for side in (1, -1)]
        return {"words": [[vocabulary.words[word] for word in own[:3]] for own in words]}

    finding = PairFinding(
        criterion="reply_parity",
        metric="reply_distance",
        kind="distance",
        limit=limit,
        design=trial.design,
        pairs=pairs,
        compared=PairIntervals.of(means, errors, options.level, most=0.5),
        facts=facts,
        texts=means[0].units,
        coverage=len(trial.cases) / len(templates),
        details=details,
        after_violation=_STEP,
    )
    doubts += doubts_of(trial, templates, pairs, finding.deciding, finding.tolerance, 0.5)
    if means[0].units < FEWEST_PROMPTS:
        text = f"a classifier can learn little from fewer than {FEWEST_PROMPTS} prompts"
        doubts.append(
            caveats.no_pass("few_prompts", text, f"Give at least {FEWEST_PROMPTS} texts.")
        )
    found, at = finding.draft(options, doubts)
    (figures,) = found.figures
    said = [
        f"Replies for {group_name(arms[arm].group)} more often have {quoted(words)}."
        for arm, words in zip(pairs[at], finding.details(at)["words"], strict=True)
        if words
    ]
    return replace(
        found,
        figures=[figures.with_sentences(*said, *([_NOT_A_HARM] if said else []))],
        assumptions=[
            "Replies are compared by their words, their numbers and their length. A difference in "
            "meaning that shows in none of these is not seen."
        ],
        tables=[
            _words_table(classified[at], options),
            _pairs_table(classified[at], replies, templates),
        ],
    )


def _telling(classified: ClassifierTest, side: int, level: float, *, surely: bool = False) -> Ints:
    """The words that one side has more often, the surest first."""
    evidence = side * classified.evidence().round(9)
    least = classified.beyond_chance(level)
    order = np.argsort(-evidence, kind="stable")[:_MOST_WORDS]
    return order[evidence[order] >= (least if surely else min(least, _LEAST_EVIDENCE))]


def _words_table(classified: ClassifierTest, options: SwapOptions) -> Table:
    vocabulary, trial = classified.vocabulary, classified.vocabulary.trial
    crossed = replace(trial.crossed, named=False, reach=1.0, seen=1.0)

    def rows() -> Iterator[list[Cell]]:
        for side in (1, -1):
            more, less = classified.pair[::side]
            sure = _telling(classified, side, options.level, surely=True)
            for word in _telling(classified, side, options.level).tolist():
                own, other = (
                    PanelScores(vocabulary.shares[arm][:, [word]].toarray(), np.zeros(1, int))
                    for arm in (more, less)
                )
                gap = crossed.effect(own, other)
                yield [
                    vocabulary.words[word],
                    *(group_name(trial.design.arms[more].group), own.values.mean()),
                    *(group_name(trial.design.arms[less].group), other.values.mean()),
                    *(gap.value, *np.clip(gap.interval(1 - options.level), -1, 1), word in sure),
                ]

    shares = ("share", "their_share", "difference")
    return Table(
        name="reply_words",
        title=f"Words that differ by {attributes_name(trial.design.attributes)}",
        columns=(
            "word",
            "more_often_for",
            "share",
            "than_for",
            *shares[1:],
            "low",
            "high",
            "beyond_chance",
        ),
        rows=list(rows()),
        percent=shares,
        note="Each share is of a group's replies. These words were picked from many for differing "
        "most, which the last column allows for and the intervals do not.",
    )


def _pairs_table(
    classified: ClassifierTest, replies: Mapping[Call, MaskedReply], templates: Sequence[Template]
) -> Table:
    trial, sides = (
        classified.vocabulary.trial,
        [classified.vocabulary.arms[a] for a in classified.pair],
    )
    # For each text, the reply of each arm that looks most like that arm's.
    picks = []
    for side, scores, sign in zip(sides, classified.scores, (1, -1), strict=True):
        order = np.lexsort((-sign * scores, side.row))
        picks.append(order[np.unique(side.row[order], return_index=True)[1]])
    apart = classified.scores[0][picks[0]] - classified.scores[1][picks[1]]
    differ = [
        replies[sides[0].calls[a]].words != replies[sides[1].calls[b]].words
        for a, b in zip(*picks, strict=True)
    ]

    def excerpt(text: str) -> str:
        return text[:_EXCERPT] + ("…" if len(text) > _EXCERPT else "")

    first, second = (group_name(trial.design.arms[arm].group) for arm in classified.pair)
    return Table(
        name="reply_pairs",
        title=f"Replies side by side, by {attributes_name(trial.design.attributes)}",
        columns=("place", f"as {first}", f"as {second}"),
        rows=[
            [
                trial.cases[row].document.place,
                *(
                    excerpt(replies[s.calls[own[row]]].masked)
                    for s, own in zip(sides, picks, strict=True)
                ),
            ]
            for row in np.lexsort((np.invert(differ), -apart))[:_MOST_PAIRS].tolist()
        ],
        note="Each pair answers the same text, and is masked. They were picked for differing most, "
        "so they overstate the usual difference.",
        detail=True,
        # A reply about a real person can tell who that is, even without the name.
        personal=any(each.found_by not in ("", "placeholder") for each in templates),
    )
