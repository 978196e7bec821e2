"""A gap in a model's mean score, as the sum of the gaps in each feature's mean Shapley value."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.analyses.explain import parts
from evenhand.analyses.explain.options import ExplainOptions
from evenhand.analyses.explain.pairs import Pair, groupings_by, means, set_aside
from evenhand.core.errors import NotFoundError, TooLargeError
from evenhand.core.results import Cell
from evenhand.core.wording import percent
from evenhand.data import Dataset, Flag, People, Query
from evenhand.data.banding import banded
from evenhand.judge import Draft, reading_of
from evenhand.models import Model, shapley
from evenhand.models.shapley import DRAWS, Contributions, Players
from evenhand.stats.arrays import Floats, Ints, at_least, satterthwaite
from evenhand.stats.least_squares import NormalEstimate
from evenhand.stats.moments import Moments

OTHERS = "(other columns)"
MOST_SAMPLED = 60
_MOST_CALLS, _FEWEST_PEOPLE = 4_000_000, 1000
_WITHOUT = (
    "Without a feature, its contribution is held at the average and the model is not refitted; "
    "`evenhand repair --method alternatives` refits it."
)


def explain(table: Dataset, options: ExplainOptions) -> Draft:
    model: Model = options.model
    columns = model.columns(table.columns)
    players = _players(columns, options)
    flags = {"outcome": Flag(options.outcome, required=False)} if options.outcome else {}
    everyone = (
        Query(table, options, flags=flags).collect(columns).complete().one_by_one(options.seed)
    )
    scores = model.score(everyone.frame, options.target_class)
    groupings = groupings_by(everyone, scores, options)
    kept, people, found = _contributions(model, everyone, scores, players, options)
    # The reference is the one chosen among everyone.
    among = [replace(each, index=each.index[kept]) for each in groupings]
    bands = {
        name: banded(people.frame[name], options.categorical) for name in players if name != OTHERS
    }
    accuracy = _accuracy(people, found, options)
    gaps, rows = [], []
    for pair in Pair.all(people, among, options):
        raw = pair.raw_gap(found.total)
        own = [
            pair.gap(parts.PART, figure, found.method, name, len(players))
            for at, (name, figure) in enumerate(zip(players, _parts(pair, found), strict=True))
            if name != OTHERS or found.parts[:, at].any()
        ]
        beside: dict[str, list[Cell]] = {
            str(gap.feature): [
                pair.revealed_by(bands[gap.feature]) if gap.feature in bands else None,
                None if gap.value is None or raw.value is None else raw.value - gap.value,
                *accuracy[1 + at :][:1],
            ]
            for at, gap in enumerate(own)
        }
        gaps += [raw, *own]
        rows += parts.rows_of(pair, own, beside)
    what = f"the model's mean {'log score' if found.scale == 'log' else found.scale}"
    reading = [
        f"Gaps are in {what}, and the parts add up to the raw gap.",
        reading_of(groupings)[0],
    ]
    if found.scale == "score" and model.classes:
        reading[0] += " The score is a probability."
    if len(people) < len(everyone):
        reading.append(
            f"The gaps are from a seeded sample of {len(people):,} of the {len(everyone):,} "
            "people, in which small groups are kept whole."
        )
    note = _WITHOUT + "".join(f" With them all, accuracy is {percent(a)}." for a in accuracy[:1])
    more = ("gap_without", *(["accuracy_without"] if accuracy else []))
    return Draft(
        rows=everyone.rows,
        setup={"scale": found.scale},
        reading=reading,
        warnings=[*everyone.warnings, *set_aside(groupings)],
        estimates=list(means(everyone, groupings, "mean_score", scores, options.level)),
        gaps=gaps,
        tables=[parts.table_of(rows, more, note)],
    )


def _players(columns: tuple[str, ...], options: ExplainOptions) -> Players:
    for name in (name for name in options.feature if name not in columns):
        raise NotFoundError(f'the model does not read "{name}"; leave it out of --feature')
    players = {name: [name] for name in options.feature or columns}
    rest = [name for name in columns if name not in players]
    return players | ({OTHERS: rest} if rest else {})


def _contributions(
    model: Model, everyone: People, scores: Floats, players: Players, options: ExplainOptions
) -> tuple[Ints, People, Contributions]:
    kept, people = _some(everyone, options.max_people, options)
    if found := shapley.exact(model, people.frame, scores[kept], players):
        return kept, people, found
    if len(players) > MOST_SAMPLED:
        raise TooLargeError(
            f"the model {model.name} has no exact Shapley values, and reads {len(players):,} "
            f"columns; name at most {MOST_SAMPLED} with --feature, and the rest become one part"
        )
    affordable = max(_MOST_CALLS // (2 * DRAWS * len(players)), _FEWEST_PEOPLE)
    kept, people = _some(everyone, min(options.max_people, affordable), options)
    random = np.random.default_rng(options.seed)
    backgrounds = random.choice(len(people), DRAWS, p=people.weight / people.weight.sum()).tolist()
    asked = model, people.frame, scores[kept], players, options.target_class
    return kept, people, shapley.sampled(*asked, backgrounds, random)


def _some(people: People, most: int, options: ExplainOptions) -> tuple[Ints, People]:
    """The first of each intersection, who are in random order, weighted to stand for the rest."""
    if len(people) <= most:
        return np.arange(len(people)), people
    index = people.combinations(options.group)[1] + 1
    sizes = np.bincount(index)
    caps = np.arange(1, most + 1)
    ordered = np.sort(sizes)
    below = np.searchsorted(ordered, caps)
    taken = np.r_[0, ordered.cumsum()][below] + caps * (len(sizes) - below)
    cap = max(int((taken <= most).sum()), 2)
    order = np.argsort(index, kind="stable")
    kept = np.sort(order[np.arange(len(people)) - (sizes.cumsum() - sizes)[index[order]] < cap])
    some = people.take(kept)
    return kept, replace(some, weight=some.weight * np.maximum(sizes / cap, 1)[index[kept]])


def _parts(pair: Pair, found: Contributions) -> Iterator[NormalEstimate]:
    """The variance of each is that of the people, and that of the draws if there were any."""
    design = pair.design
    for at, own in enumerate(Moments.of_columns(design, found.parts[pair.rows])):
        pairs = own.mean().pairs(np.array([1]), np.array([0]))
        variance = max(float((np.add(*pairs.variances()) - 2 * pairs.covariance)[0]), 0)
        df = float(pairs.df[0])
        if found.draws is not None:
            each = [np.diff(design.mean(design.weight * d[pair.rows, at])) for d in found.draws]
            variances = [variance, float(np.var(each, ddof=1)) / len(each)]
            variance, df = sum(variances), float(satterthwaite(variances, [df, len(each) - 1]))
        yield NormalEstimate(float(pairs.gap("difference")[0]), variance, df)


def _accuracy(people: People, found: Contributions, options: ExplainOptions) -> list[float]:
    """With every feature, and then without each; nothing where no outcome is known."""
    outcome = people.flags.get("outcome", np.full(len(people), -1))
    if not (weight := people.weight * (outcome >= 0)).any():
        return []
    centred = found.parts - np.average(found.parts, axis=0, weights=people.weight)
    totals = np.vstack([found.total, found.total - centred.T])
    cut = 0.5 if options.threshold is None else options.threshold
    is_right = at_least(shapley.SCALES[found.scale](totals), cut) == outcome
    return [float(each) for each in is_right @ weight / weight.sum()]
