"""An analysis's work before it is judged, and the steps that every analysis ends with."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import starmap
from typing import Any, cast

from msgspec.structs import replace

from evenhand.core.facts import with_facts
from evenhand.core.messages import Coded, coded
from evenhand.core.metrics import Defined, name_of_test
from evenhand.core.results import Caveat, Estimate, Gap, Message, Result, Rows, Table
from evenhand.judge.bounds import Bounds
from evenhand.judge.figures import Comparisons
from evenhand.stats.multiplicity import benjamini_hochberg, holm

_NOTABLE_SHARE = 0.01


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A result before it is judged: it has comparisons in place of findings. Drafts add up."""

    rows: Rows = field(default_factory=Rows)
    setup: Mapping[str, Any] = field(default_factory=dict)
    unused: Mapping[str, str] = field(default_factory=dict)
    """Options that this run had no use for, each with the reason, for a warning if it was given."""
    reading: Sequence[str] = ()
    """Sentences on how the data were read: what is favourable, who the reference is."""
    assumptions: Sequence[str] = ()
    warnings: Sequence[str] = ()
    estimates: Sequence[Estimate] = ()
    gaps: Sequence[Gap] = ()
    figures: Sequence[Comparisons] = ()
    caveats: Sequence[Caveat] = ()
    """Doubts about the table itself, which every finding on its rows shares."""
    tables: Sequence[Table] = ()
    certificates: Sequence[dict[str, Any]] = ()
    unlisted_tests: Sequence[int] = ()
    """Numbers of tests that other data would have put among the gaps, by another reference."""

    def __add__(self, other: "Draft") -> "Draft":
        lists = [each.name for each in fields(self) if each.name not in ("rows", "setup", "unused")]
        return Draft(
            rows=self.rows if self.rows.read else other.rows,
            setup={**self.setup, **other.setup},
            unused={**self.unused, **other.unused},
            **{name: [*getattr(self, name), *getattr(other, name)] for name in lists},
        )

    def with_conservative(self, again: Callable[[], "Draft"]) -> "Draft":
        """`again` makes the same figures, allowing for clusters that the sample may have missed."""
        made = cache(again)

        def doubted(at: int, figures: Comparisons) -> Comparisons:
            own = cast(Bounds, figures.bounds)
            own = dataclasses.replace(
                own, conservative=lambda: cast(Bounds, made().figures[at].bounds)
            )
            return dataclasses.replace(figures, bounds=own)

        return dataclasses.replace(self, figures=list(starmap(doubted, enumerate(self.figures))))

    @classmethod
    def side_by_side(cls, parts: Sequence["Draft"], min_size: int) -> "Draft":
        """Parts that each leave out people of their own. The fullest gives the account of rows."""
        whole = sum(parts, Draft())
        if all(each.rows == whole.rows for each in parts):
            return whole
        fullest = max((each.rows for each in parts), key=lambda rows: rows.used)
        return dataclasses.replace(
            whole,
            rows=replace(fullest, absent=(), unusable={}),
            figures=[f.accounting_for(each.rows, min_size) for each in parts for f in each.figures],
        )

    def all_unused(self) -> dict[str, str]:
        """`unused`, and the options for many tests where there is but one."""
        found = {}
        if len({each.key for each in self.figures}) == 1:
            found["primary"] = "there is one finding, which has all of the power already"
        tests = (_test_key(gap) for gap in self.gaps if gap.p_value is not None)
        first = next(tests, None)
        distinct = bool(first) + any(each != first for each in tests)  # Counted only up to two.
        if distinct + sum(self.unlisted_tests) < 2:
            found["adjust"] = "there are no two p-values to adjust"
        return found | dict(self.unused)

    def result(self, analysis: str, *, min_size: int = 0, adjust: str = "holm") -> Result:
        rows = self.rows
        lacking = {each.reason for each in rows.absent}
        left_out = [
            coded(
                "rows_left_out",
                f"{count:,} of {rows.read:,} rows are left out: {reason}.",
                reason=reason,
                rows=count,
            )
            for reason, count in rows.left_out.items()
            if reason in lacking and count > _NOTABLE_SHARE * rows.read
        ]
        figures = (e.with_caveats(*self.caveats) if e.is_of_rows else e for e in self.figures)
        findings = tuple(each.accounting_for(rows, min_size).finding() for each in figures)
        warnings = list(dict.fromkeys([*self.warnings, *left_out]))
        assumptions = list(dict.fromkeys(self.assumptions))
        reading = list(dict.fromkeys(self.reading))
        recorded = [*warnings, *(each for each in assumptions if isinstance(each, Coded))]
        result = Result(
            analysis=analysis,
            setup={**self.setup, **({"reading": reading} if reading else {})},
            assumptions=tuple(map(str, assumptions)),
            warnings=tuple(map(str, warnings)),
            messages=tuple(Message.of(each, "warning") for each in recorded),
            rows=rows,
            estimates=tuple(self.estimates),
            gaps=adjust_p_values(self.gaps, adjust, sum(self.unlisted_tests)),
            findings=findings,
            tables=tuple(table for table in self.tables if table.rows),
            certificates=tuple(self.certificates),
            metrics={
                str(each.metric): each.metric.definition
                for each in self.estimates
                if isinstance(each.metric, Defined)
            },
        )
        return with_facts(result)


def adjust_p_values(gaps: Sequence[Gap], method: str, unlisted: int = 0) -> tuple[Gap, ...]:
    """Fill `p_adjusted` over a whole run. Gaps that are the same test count once.

    An analysis that made more tests than it lists has adjusted them itself.
    """
    keys = [None if g.p_value is None or g.p_adjusted is not None else _test_key(g) for g in gaps]
    tests = {key: gap.p_value or 0.0 for key, gap in zip(keys, gaps, strict=True) if key}
    adjust = holm if method == "holm" else benjamini_hochberg
    adjusted = dict(zip(tests, adjust(list(tests.values()), unlisted).tolist(), strict=True))
    return tuple(
        gap.adjusted(max(adjusted[key], gap.p_value or 0.0)) if key else gap
        for key, gap in zip(keys, gaps, strict=True)
    )


def _test_key(gap: Gap) -> tuple[object, ...]:
    groups = *gap.group.items(), None, *gap.reference.items(), None, *(gap.stratum or {}).items()
    return name_of_test(gap.metric), gap.target, gap.period, gap.feature, *groups
