"""From ranked lists to each group's exposure, and the verdicts on it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evenhand.analyses.ranking import exposure, ndkl, sorted_items
from evenhand.analyses.ranking.options import RankingOptions
from evenhand.analyses.ranking.positions import PATIENCE, ListSummary, placed, sampled_unit, survey
from evenhand.core.messages import coded
from evenhand.core.wording import in_full
from evenhand.data import Dataset, Number, Query
from evenhand.data.sums import CellSums
from evenhand.judge import (
    Draft,
    Limit,
    Measure,
    Requirement,
    Tolerance,
    assess,
    claims_of,
    groupings_of,
    reading_of,
    shares,
)
from evenhand.options import refuse_first
from evenhand.stats.moments import LARGEST, Moments

_METRICS = {
    "exposure_parity": "exposure",
    "demographic_parity": "top_k_rate",
    "proportional_exposure": "exposure_per_relevance",
}
# Exposure alone can miss a segregated list: in a single one it is too noisy, and past this length
# the log discount is too flat.
_LONG = 200


def run(table: Dataset, options: RankingOptions) -> Draft:
    _check(options)
    tail = (1 - options.level) / 2
    ids = {"query": options.query} if options.query else {}
    query = Query(table, options, numbers=_numbers(options), ids=ids)
    tally = query.tally()
    source = CellSums(query, tally, query.rows(unknown=True))
    lists = survey(source, options)
    top = options.top or _default_top(lists)
    by_list: ndkl.ByList
    if table.is_remote or not 0 < lists.items <= sorted_items.MOST_ITEMS:
        if lists.number > 1:
            source.rows = source.rows.with_columns(cluster=sampled_unit(options))
        items = placed(source.rows, options, lists)
        by_list = partial(ndkl.by_list, items)
    else:
        held = sorted_items.SortedItems(source, options, lists)
        items, by_list = held.placed(3 * len(tally)), held.ndkl_by_list
    cells = exposure.sum_exposure(source, items, top, lists)
    groupings = groupings_of(tally, options, merit=exposure.merit(cells, len(tally)))
    # Strata meet in the same lists, as they may in the same clusters.
    groupings = [replace(each, clustered=each.clustered or bool(ids)) for each in groupings]
    limit = Tolerance("ratio", options.min_ratio)
    given = Limit(0.0)
    if options.tolerance is not None:
        seen = Moments(cells.together(), cells.powers("exposure"))
        given = Limit.of(options.tolerance, "exposure", seen.values[0], seen.second[0] ** 0.5)
        limit = Tolerance("difference", given.value)
    measures: list[Measure] = []
    required = []
    for whole in groupings:
        parts = whole.parts(tally, options.strata)
        own = [m for stratum, part in parts for m in exposure.measures(cells, part, stratum)]
        measures += own
        required += [
            Requirement.on(n, [_METRICS[n]], own, limit) for n in _criteria(options, lists)
        ]
    budget = shares(claims_of(required), options.primary)
    return assess(measures, required, options.level, budget) + Draft(
        rows=tally.rows,
        setup={"top": top, "lists": lists.number},
        reading=[*_reading(options, lists, top), *given.reading, *reading_of(groupings)],
        assumptions=["Attention depends on position alone, and falls as the discount says."],
        warnings=[*tally.warnings, *given.warnings, *_warnings(options, lists, top)],
        estimates=[each for one in groupings for each in exposure.top_shares(cells, one, tail)],
        tables=[
            ndkl.ndkl_table(source, by_list, groupings, lists.number, tail),
            exposure.position_table(cells, groupings, lists),
        ],
    )


def _check(options: RankingOptions) -> None:
    problems = {
        "ranking needs groups to compare; name their column with --group": not options.group,
        "ranking needs the order of the items; give --rank COL or --score COL": not (
            options.rank or options.score
        ),
        "--rank and --score both give the order; keep one": options.rank and options.score,
        "--keep-gaps is about ranks; give --rank, or drop it": options.keep_gaps
        and not options.rank,
        "--patience belongs to the geometric discount; add --discount geometric": (
            options.patience and options.discount != "geometric"
        ),
        "proportional_exposure needs each item's relevance; name its column with --relevance": (
            "proportional_exposure" in options.criterion and not options.relevance
        ),
        "--tolerance judges differences and --min-ratio judges ratios; keep one": (
            options.tolerance is not None and "min_ratio" in options.given()
        ),
    }
    refuse_first(problems)


def _numbers(options: RankingOptions) -> dict[str, Number]:
    if options.rank:
        numbers = {"rank": Number(options.rank, low=0)}
    else:
        numbers = {"score": Number(str(options.score), allow_infinite=True)}
    if options.relevance:
        numbers["relevance"] = Number(options.relevance, low=0, high=LARGEST, required=False)
    return numbers


def _needs_top_half(lists: ListSummary) -> bool:
    return lists.number == 1 or lists.items > _LONG * lists.number


def _default_top(lists: ListSummary) -> int:
    if _needs_top_half(lists):
        return max(lists.items // lists.number // 2, 1)
    return max(min(10, lists.longest // 2), 1)


def _criteria(options: RankingOptions, lists: ListSummary) -> list[str]:
    applies = {
        "exposure_parity": True,
        "demographic_parity": options.top or (_needs_top_half(lists) and options.discount == "log"),
        "proportional_exposure": options.relevance,
    }
    return list(options.criterion) or [name for name, wanted in applies.items() if wanted]


def _reading(options: RankingOptions, lists: ListSummary, top: int) -> Iterator[str]:
    order = f'lowest "{options.rank}"' if options.rank else f'highest "{options.score}"'
    discount = "1 / log2(1 + position)"
    if options.discount == "geometric":
        discount = f"{in_full(options.patience or PATIENCE)}^(position − 1)"
    yield (
        f"The {order} is in position 1, exposure is {discount}, and tied items share "
        "their positions."
    )
    yield (
        f"The top k is the first {top:,} of each list."
        if top > 1
        else "The top k is the first place."
    )
    if lists.number > 1:
        yield (
            f"Intervals take the {lists.number:,} lists as a sample of the lists that "
            "the ranker makes."
        )
    else:
        yield (
            "For this single list the figures are exact. Intervals and verdicts "
            "are about the ranker: "
            "how far the figures could move if it ranked another sample of as many items."
        )


def _warnings(options: RankingOptions, lists: ListSummary, top: int) -> Iterator[str]:
    if lists.has_gaps and not options.keep_gaps:
        yield coded(
            "rank_gaps",
            f'"{options.rank}" has gaps, which were closed: only its order was used. If items that '
            "are not listed hold those positions, add --keep-gaps.",
        )
    if options.where and not options.keep_gaps:
        yield coded(
            "filtered_lists",
            "--where was applied first, so the items that it removed hold no positions.",
        )
    if options.rank and not options.query and lists.items >= 4 * (lists.highest_rank + 1):
        yield coded(
            "one_list",
            f'Many items share each value of "{options.rank}", and all were read as one list. '
            "If there are several lists, name their column with --query.",
        )
    if top >= lists.longest:
        yield coded(
            "top_too_long",
            f"No list is longer than {top:,}, so every item is in the top; choose a smaller --top.",
        )
    if 1 < lists.number < 10:
        yield coded("few_lists", f"There are only {lists.number} lists, so the intervals are wide.")
