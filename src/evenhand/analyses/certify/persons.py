"""The finding on people's decisions: whether any value of the free columns could change them."""

from dataclasses import replace

import numpy as np

from evenhand.analyses.certify.all_inputs import METHOD, UNTIE
from evenhand.analyses.certify.asking import CertifyInputs
from evenhand.analyses.certify.options import CertifyOptions
from evenhand.core.results import Estimate, Table
from evenhand.core.wording import as_stated, bound, figure, listed, percent, spoken
from evenhand.judge import Comparisons, Draft, Intervals, Narrative, Ruling, Tolerance
from evenhand.models.bounds import BoundingProblem, DecisionBounds, decisions_of, range_of
from evenhand.models.structure.building import require_agreement
from evenhand.stats.arrays import Floats, Ints, Mask, at_least

METRIC = "decision_fixed"
_ROWS_COMPARED = 2000
_POSSIBLE = "A witness shows what is possible, not what would have happened."


def everyone(asked: CertifyInputs, options: CertifyOptions, seconds: float) -> Draft:
    assert asked.people is not None
    return _decisions(asked, options, np.arange(len(asked.people)), seconds)


def one_person(asked: CertifyInputs, options: CertifyOptions, seconds: float) -> Draft:
    assert asked.people is not None and options.row is not None
    chosen = np.array([asked.people.position(options.row)])
    question = replace(asked.question, evidence={**asked.question.evidence, "row": options.row})
    (person,), (score,) = _inputs(asked, chosen)
    positive = options.threshold is not None and bool(at_least(score, options.threshold))
    found = range_of(question, person, positive, options.threshold, seconds / 2)
    (least, most), (lowest, highest) = found.bounds, found.reached.tolist()
    ends = {"lowest_score": (lowest, least, lowest), "highest_score": (highest, highest, most)}
    said = (
        f"Row {options.row:,} scores {figure(score)}. Whatever {_moved(question)}, their score "
        f"lies between {bound(least, upper=False)} and {bound(most, upper=True)}."
    )
    rows = [
        (spoken(end), value, _changes(question, person, witness))
        for end, value, witness in zip(ends, (lowest, highest), found.witnesses, strict=True)
    ]
    title = f"The range of row {options.row:,}'s score"
    draft = Draft(
        reading=[said],
        estimates=[
            Estimate(metric=end, group={}, n=1, value=value, low=low, high=high, method=METHOD)
            for end, (value, low, high) in ends.items()
        ],
        tables=[Table(name="range", title=title, columns=("end", "score", "with"), rows=rows)],
        certificates=[found.certificate],
    )
    if options.threshold is None:
        return draft
    return draft + replace(_decisions(asked, options, chosen, seconds / 2), certificates=())


def _inputs(asked: CertifyInputs, chosen: Ints) -> tuple[Floats, Floats]:
    """These people as plain inputs, and the library's scores for their rows as they stand."""
    assert asked.frame is not None and asked.people is not None
    plain, reading, frame = asked.question.plain, asked.question.reading, asked.frame.iloc[chosen]
    inputs = reading.matrix(plain.columns, frame)
    scores = reading.model.score(asked.people.frame.iloc[chosen], reading.target)
    require_agreement(reading, plain, inputs[:_ROWS_COMPARED], frame[:_ROWS_COMPARED])
    return inputs, scores


def _decisions(
    asked: CertifyInputs, options: CertifyOptions, chosen: Ints, seconds: float
) -> Draft:
    question, people, threshold = asked.question, asked.people, options.threshold
    assert people is not None and threshold is not None
    (inputs, scores), counts = _inputs(asked, chosen), people.count[chosen]
    positive, alone = at_least(scores, threshold), replace(question, edges=None)
    if question.plain.read.isdisjoint(question.free):
        # Even a score on the threshold cannot move. The proof is that of `largest_change`.
        question.reading.raw_threshold(threshold)
        found = DecisionBounds(
            np.ones(len(chosen), bool), np.zeros(len(chosen), bool), inputs, scores, None
        )
    else:
        found = decisions_of(question, inputs, positive, counts, threshold, seconds * 0.7)
    direct = found
    if question.free != alone.free:
        direct = DecisionBounds(found.fixed, np.zeros(len(chosen), bool), inputs, scores, None)
        if not question.plain.read.isdisjoint(alone.free):
            direct = decisions_of(
                alone, inputs, positive, counts, threshold, seconds * 0.3, prove=False
            )
    flipped = found.flipped | direct.flipped
    weight = people.weight[chosen] if options.row is None else np.ones(1)

    def share(mask: Mask) -> float:
        return 1.0 if mask.all() else float(weight[mask].sum() / weight.sum())

    fixed, least, most = share(found.fixed), share(direct.flipped), share(~found.fixed)
    is_open = ~found.fixed & ~flipped

    def narrative(ruling: Ruling) -> Narrative:
        alone_said, moved = listed(asked.protected), _moved(question)
        if options.row is None:
            said = [
                f"Whatever {moved}, the decision is proved to stay for {percent(fixed)} of people."
            ]
            if least:
                said.append(f"For {percent(least)}, {alone_said} alone can change it.")
            if others := share(flipped & ~direct.flipped):
                said += [f"For {percent(others)}, it can change only with the effects.", _POSSIBLE]
            if is_open.any():
                said.append(f"For {percent(share(is_open))}, it is open.")
            said.append(f"The tolerance is {as_stated(options.max_share)} of people.")
        else:
            said = [
                f"Row {options.row:,} got a {'positive' if positive[0] else 'negative'} decision."
            ]
            if fixed:
                said.append(f"It is proved to stay, whatever {moved}.")
            elif flipped[0]:
                witness = (direct if least else found).witnesses[0]
                said.append(f"With {_changes(question, inputs[0], witness)}, it is the opposite.")
                if not least:
                    said.append(_POSSIBLE)
            else:
                said.append("Whether it could change is open.")
        step = None
        if ruling.by_bounds == "inconclusive":
            step = "To estimate what would have happened, use `evenhand counterfactual`."
            if is_open.any() and question.ties is not None:
                step = f"{UNTIE} A longer --time-limit may help too."
            elif is_open.any():
                step = "Give a longer --time-limit; a score that is on the threshold stays open."
        details = {"fixed": fixed, "changed_by_attribute": least, "open": share(is_open)}
        headline = " ".join(said[:2])
        return Narrative(before=said, next_step=step, details={**details, "headline": headline})

    figures = Comparisons(
        criterion=METRIC,
        attributes=asked.attributes,
        bounds=Intervals.of([[least, least, most, least, most]]),
        tolerance=Tolerance("distance", options.max_share),
        coverage=1.0,
        account=narrative,
        metric=METRIC,
    )
    estimate = Estimate(
        metric=METRIC,
        group={},
        n=int(counts.sum()),
        count=int(counts[found.fixed].sum()),
        value=fixed,
        low=fixed,
        high=share(~flipped),
        method=METHOD,
    )
    rows = []
    for at in np.flatnonzero(~found.fixed).tolist():
        own = direct if direct.flipped[at] else found
        changes = _changes(question, inputs[at], own.witnesses[at]) if flipped[at] else "(open)"
        other = float(own.scores[at]) if flipped[at] else None
        rows.append((int(people.row[chosen[at]]), float(scores[at]), changes, other))
    table = Table(
        name="people",
        title="People whose decision is not fixed, each with a witness",
        columns=("row", "score", "with", "witness_score"),
        rows=rows,
        note=_POSSIBLE,
        detail=True,
        personal=True,
    )
    proofs = [found.certificate] if found.certificate else []
    return Draft(estimates=[estimate], figures=[figures], tables=[table], certificates=proofs)


def _moved(question: BoundingProblem) -> str:
    names = dict.fromkeys(
        [*question.protected, *(question.plain.names[at] for at in question.free)]
    )
    return f"the value{'s' if len(names) > 1 else ''} of {listed(list(names), 8)}"


def _changes(question: BoundingProblem, person: Floats, witness: Floats) -> str:
    shown = ((question.plain.columns[at], person[at], witness[at]) for at in question.free)
    changes = [
        f"{column.name} = {column.shown(new) or '(missing)'}"
        for column, old, new in shown
        if column.shown(old) != column.shown(new)
    ]
    return ", ".join(changes) or "their own values"
