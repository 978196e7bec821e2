"""A --where that chooses people by the very result that is judged, and so can remove the harm."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from evenhand.core.results import LeftOut
from evenhand.data.census import Census
from evenhand.data.conditions import RowTest
from evenhand.data.dataset import Dataset
from evenhand.data.options import RowOptions
from evenhand.data.query import Query
from evenhand.data.roles import Flag

# A condition on a decision's column usually removes people who were never decided on, such as those
# who withdrew.
_RESULTS = ("outcome", "score", "prediction", "amount")


def chosen_by_result(table: Dataset, options: object) -> Iterator[LeftOut]:
    """Those whom it removes. Any other --where only says whom the audit is about."""
    if not isinstance(options, RowOptions) or not options.where or not options.group:
        return
    results = {column for role, column in table.judged.items() if role in _RESULTS}
    # A saved tally holds only the rows that were kept, and perhaps not the condition's columns.
    if table.rows_column or not results.issuperset(
        RowTest(table, options.where, "--where").columns
    ):
        return
    everyone = replace(options, where=None, strata=())
    tally = Query(table, everyone, flags={"kept": Flag(options.where, required=False)}).tally()
    if (is_kept := tally.flags["kept"] == 1).all():
        return
    found = Census(tally.design, tally.labels).left_out("excluded by --where", ~is_kept, is_kept)
    remedy = f'Audit who meets the condition, too: --decision "{options.where}", with no --where.'
    yield structs.replace(found, remedy=remedy)
