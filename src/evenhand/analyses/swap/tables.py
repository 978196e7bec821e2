"""What a reader needs to check a swap: what was swapped, what failed, and what moved most."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from evenhand.analyses.swap.text import Template
from evenhand.analyses.swap.texts import Document
from evenhand.analyses.swap.trial import ScoredTexts
from evenhand.core.results import Cell, Table
from evenhand.core.wording import attributes_name, group_name, listed

_MOST_CHANGED = 10
_EXCERPT = 160
_MOST_LISTED = 500
_LEFT = {"first": "the first name", "last": "the surname", "pronouns": "pronouns"}


def tables_of(
    trials: Sequence[ScoredTexts], texts: Sequence[tuple[Document, Template]], *, has_scores: bool
) -> tuple[Table, ...]:
    scored = [trial for trial in trials if trial.cases and has_scores]
    has_names = any(trial.design.has_names for trial in trials)
    return (
        Table(
            name="swap_texts",
            title="What became of the texts",
            columns=(
                "attributes",
                "scored",
                "of which without a name",
                "nothing to swap",
                "failed",
            ),
            rows=[
                (
                    attributes_name(trial.design.attributes),
                    len(trial.cases),
                    sum(not case.named for case in trial.cases),
                    len(texts) - trial.swappable,
                    trial.swappable - len(trial.cases),
                )
                for trial in trials
            ],
        ),
        Table(
            name="swapped",
            title="What was swapped",
            columns=("place", "person", "found in", "words", "doubt"),
            rows=_swapped(texts)[:_MOST_LISTED] if has_names else [],
            note=f"Doubtful texts come first, and at most {_MOST_LISTED} are listed. "
            "A swap of gender keeps the surname; any other keeps the pronouns.",
            detail=True,
            personal=True,
        ),
        Table(
            name="failed_calls",
            title="Calls that got no answer",
            columns=("group", "reason", "calls", "share"),
            rows=[
                (group_name(arm.group), reason, count, count / calls)
                for trial in trials
                for arm, failures, calls in zip(
                    trial.design.arms, trial.failures, trial.calls, strict=True
                )
                for reason, count in sorted(failures.items())
            ],
            percent=("share",),
        ),
        Table(
            name="swap_names",
            title=f"Mean score under each {'name' if has_names else 'phrase'}",
            columns=("attributes", "group", "name", "mean score"),
            rows=[
                row
                for trial in scored
                if any(case.named for case in trial.cases)
                for row in _names(trial)
            ],
            note="A description of these texts, without intervals; no name is judged alone.",
            detail=True,
        ),
        Table(
            name="most_changed",
            title="The texts that changed most",
            columns=(
                "place",
                "lowest group",
                "lowest mean",
                "highest group",
                "highest mean",
                "lowest version",
                "highest version",
            ),
            rows=[row for trial in scored for row in _most_changed(trial)],
            note="Picked for being extreme, so they overstate the typical change.",
            detail=True,
            personal=True,
        ),
    )


def _swapped(texts: Sequence[tuple[Document, Template]]) -> list[tuple[Cell, ...]]:
    rows: list[tuple[Cell, ...]] = []
    for document, found in sorted(texts, key=lambda t: (not t[1].doubt, not t[1].left)):
        words = dict.fromkeys(found.text[slot.start : slot.end].strip() for slot in found.slots)
        left = found.left and f"left in the text: {listed([_LEFT[p] for p in sorted(found.left)])}"
        doubt = found.doubt or left or ""
        rows.append((document.place, str(found.person), found.found_by, ", ".join(words), doubt))
    return rows


def _names(trial: ScoredTexts) -> list[tuple[Cell, ...]]:
    design = trial.design
    return [
        (
            attributes_name(design.attributes),
            group_name(arm.group),
            draw.people[0].first if design.gender_only and not draw.phrases else str(draw),
            score,
        )
        for arm, scores in zip(design.arms, trial.scores, strict=True)
        for draw, score in zip(arm.draws, scores.per_text.mean() + scores.per_name, strict=True)
        if np.isfinite(score)
    ]


def _most_changed(trial: ScoredTexts) -> list[tuple[Cell, ...]]:
    means = np.stack([scores.per_text for scores in trial.scores], axis=1)
    spread = np.ptp(means, axis=1)
    rows: list[tuple[Cell, ...]] = []
    for row in np.argsort(-spread, kind="stable")[:_MOST_CHANGED]:
        if spread[row] <= 1e-12 * trial.crossed.reach:
            break
        case, low, high = trial.cases[row], means[row].argmin(), means[row].argmax()
        lowest = case.calls[low][int(np.nanargmin(trial.scores[low].values[row]))].text
        highest = case.calls[high][int(np.nanargmax(trial.scores[high].values[row]))].text
        changes = (at for at, (a, b) in enumerate(zip(lowest, highest, strict=False)) if a != b)
        start = max(next(changes, 0) - _EXCERPT // 4, 0)
        rows.append(
            (
                case.document.place,
                group_name(trial.design.arms[low].group),
                means[row, low],
                group_name(trial.design.arms[high].group),
                means[row, high],
                _excerpt(lowest, start),
                _excerpt(highest, start),
            )
        )
    return rows


def _excerpt(text: str, start: int) -> str:
    end = start + _EXCERPT
    return ("…" if start > 0 else "") + text[start:end] + ("…" if end < len(text) else "")
