"""A second decision on the same people, compared with the audited one pair by pair."""

from dataclasses import replace

import narwhals as nw
import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.core.errors import BadOptionsError, InputError
from evenhand.core.messages import coded
from evenhand.core.wording import counted, in_full
from evenhand.data import Dataset, Flag, Number, Query, Tally
from evenhand.data.conditions import flag_column
from evenhand.judge import Draft, groupings_of
from evenhand.judge.decisions.changes import paired_changes
from evenhand.judge.decisions.question import Question
from evenhand.judge.decisions.rates import RATES
from evenhand.judge.decisions.reading import Decision, positive_when
from evenhand.options import refuse_first
from evenhand.stats.arrays import at_least

_SIDES = ("decision", "challenger")


def check(options: AuditOptions) -> None:
    has_model, is_cut = options.challenger_model is not None, options.threshold is not None
    refuse_first(
        {
            "--challenger-threshold needs --challenger COL or --challenger-model REF": not (
                options.challenger or has_model
            ),
            "--challenger and --challenger-model both give the challenger; keep one": has_model
            and options.challenger,
            "a challenger is compared with one yes-or-no decision: give one --decision, or "
            "--score with --threshold": options.each_class
            or options.group_probability
            or len(options.decision) + is_cut != 1,
            "--challenger-model needs --challenger-threshold, the score from which it says yes": (
                has_model and not is_cut and options.challenger_threshold is None
            ),
        }
    )


def challenge(table: Dataset, options: AuditOptions, audit: Draft) -> Draft:
    spec, cut, named, warnings = options.challenger, options.challenger_threshold, None, []
    if options.challenger_model is not None:
        from evenhand.models.scoring import with_scores

        own = replace(options, model=options.challenger_model, score=None)
        model = own.load()
        assert model is not None
        table, own, _ = with_scores(table, model, own)
        spec, named, warnings = own.score, f"the score of {model.name}", [*model.warnings.values()]
        cut = options.threshold if cut is None else cut
    tally, cut = _count(table, options, str(spec), cut)
    meaning = f"{named or spec} is at least {in_full(cut or 0)}"
    if cut is None:
        meaning = positive_when(table, str(spec), tally.positive["challenger"])
    flags, outcome = {**tally.flags, **tally.keys}, tally.flags.get("outcome")
    is_burden, nobody = options.positive_is == "burden", np.zeros(0, np.int64)
    before, after = (
        Decision(None, flags[side].astype(np.int64), outcome, nobody, "", is_burden)
        for side in _SIDES
    )
    question = Question.of(options, list(dict.fromkeys(each.criterion for each in audit.figures)))
    judged = {metric: limit.kind for metric, limit in question.every_limit if metric in RATES}
    groupings = groupings_of(tally, options, tally.weight * before.favourable())
    if lost := audit.rows.used - tally.rows.used:
        warnings.append(
            coded(
                "challenger_missing",
                f"The challenger is missing in {counted(lost)}, which are in no change.",
            )
        )
    if outcome is not None and (outcome < 0).any():
        warnings.append(
            coded(
                "outcomes_missing",
                "Changes in error rates and accuracy are among those with known outcomes.",
            )
        )
    if len(set(after.decided.tolist())) < 2:
        warnings.append(
            coded(
                "one_decision", f"The challenger decides alike for everyone ({meaning}); check it."
            )
        )
    reading = [f"The challenger is positive when {meaning}. The verdicts are not about it."]
    if options.strata:
        reading.append("Its changes are pooled over the strata.")
    found = paired_changes(tally, groupings, (before, after), judged, options.level)
    return Draft(reading=reading, warnings=warnings) + found


def _count(
    table: Dataset, options: AuditOptions, spec: str, cut: float | None
) -> tuple[Tally, float | None]:
    """The joint table. A challenger that is no decision is a score, cut where the champion is."""
    if cut is None and table.find(spec) and not flag_column(table, spec)[1]:
        try:
            return _joint(table, options, spec, None), None
        except InputError as error:
            if not table.is_numeric(table.column(spec)):
                raise
            if (cut := options.threshold) is None:
                raise BadOptionsError(
                    f'"{spec}" is not a yes-or-no decision; for a score, add '
                    f"--challenger-threshold X, or name its positive values as in {spec}=1"
                ) from error
    return _joint(table, options, spec, cut), cut


def _joint(table: Dataset, options: AuditOptions, spec: str, cut: float | None) -> Tally:
    flags = {"outcome": Flag(options.outcome, required=False)} if options.outcome else {}
    numbers, keys = {}, {}
    champion = options.decision[0] if options.decision else str(options.score), options.threshold
    for side, (column, least) in zip(_SIDES, (champion, (spec, cut)), strict=True):
        if least is None:
            flags[side] = Flag(column)
        else:
            numbers[f"{side}_score"] = Number(column, allow_infinite=True)
            keys[side] = at_least(nw.col(f"{side}_score"), least)
    return Query(table, options, flags=flags, numbers=numbers).tally(keys)
