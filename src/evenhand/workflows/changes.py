"""What changed between two releases: verdicts, gaps and settings.

A change's interval is recovered from the two saved intervals by squaring and adding their arms
(MOVER: Newcombe, 1998; Zou and Donner, 2008), on the log scale for ratios.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from evenhand.core.errors import BadValueError
from evenhand.core.files import StrPath
from evenhand.core.messages import coded
from evenhand.core.result_files import load
from evenhand.core.results import BY_SEVERITY, NOT_SETTINGS, Cell, Finding, Gap, Result, Table
from evenhand.core.tables import GAP_CHANGES, SETTING_CHANGES, VERDICT_CHANGES
from evenhand.core.version import __version__
from evenhand.core.wording import attributes_name, counted, group_name, listed
from evenhand.judge import Draft
from evenhand.judge.changes import direction_of_change

Interval = tuple[float | None, float | None]
_BY_SEVERITY = (*BY_SEVERITY[:-1], "not judged", BY_SEVERITY[-1])
_ONE_WAY = ("counterfactual_effect", "affected_share", "flipped_share", "swap_excess")
_STATUS = ("wider", "reversed", "narrower", "no change shown", "not tested")
_ASSUMPTION = (
    "The two releases are read as independent samples. On the same people, results usually move "
    "together, and the intervals of changes are then wider than they need be."
)


def changes(
    before: Result | StrPath, after: Result | StrPath, *, names: Sequence[str] | None = None
) -> Result:
    """Compare two results of one analysis.

    Parameters
    ----------
    before, after : Result or path
        The earlier and the later result.
    names : pair of str, optional
        What the title calls them.

    Returns
    -------
    Result
        Its tables list the verdicts, the gaps and the settings that changed.

    Examples
    --------
    >>> scored = {"data": "examples/loans.csv", "group": "sex", "score": "score"}
    >>> old, new = (evenhand.audit(**scored, threshold=cut) for cut in (0.5, 0.7))
    >>> moved = evenhand.changes(old, new)
    """
    old, new = (each if isinstance(each, Result) else load(each) for each in (before, after))
    if old.analysis != new.analysis:
        raise BadValueError(
            f"the earlier result is of {old.analysis} and the later of {new.analysis}; "
            "compare runs of the same analysis"
        )
    first, second = names or [
        default if isinstance(each, Result) else str(each)
        for each, default in ((before, "the earlier result"), (after, "the later result"))
    ]
    same_level = old.setup.get("level") == new.setup.get("level")
    moves, unmatched = _moves(old, new, same_level)
    verdicts, settings = _verdicts(old, new), _settings(old, new)
    warnings = []
    if settings.rows:
        warnings.append(
            coded(
                "settings_differ",
                "The runs' settings differ, so a change may come from them alone.",
            )
        )
    if _on_the_same_rows(old, new):
        warnings.append(
            coded(
                "same_people",
                "Both runs seem to be of the same people, and this comparison can miss a real "
                "change in them. Put both decisions in one table, and run `evenhand audit` with "
                "--challenger.",
            )
        )
    if not same_level:
        warnings.append(
            coded(
                "levels_differ",
                "The runs have different confidence levels, so no change has an interval.",
            )
        )
    if unmatched:
        warnings.append(
            coded(
                "gaps_unmatched",
                f"{unmatched:,} gaps cannot be compared, being undefined or absent in one run. "
                "Give both runs the same --reference, so that they hold the same pairs of groups.",
            )
        )
    for when, here, there in (("earlier", old, new), ("later", new, old)):
        if alone := sorted(_groups(here) - _groups(there)):
            warnings.append(coded("groups_differ", f"Only the {when} run has {listed(alone)}."))
    # A broken release, such as one that refuses everyone, can leave every gap at zero.
    warnings += [
        coded("later_warning", f"In the later run: {text}")
        for text in new.warnings
        if text not in old.warnings
    ]
    about = f" in {new.setup['title']}" if new.setup.get("title") else ""
    draft = Draft(
        setup={
            "title": f"Changes{about} from {first} to {second}",
            "headline": _headline(verdicts, moves),
            "reading": [_described("Before", old), _described("After", new)],
            "level": new.setup.get("level"),
            "version": __version__,
        },
        assumptions=(_ASSUMPTION,),
        warnings=warnings,
    )
    return structs.replace(draft.result("changes"), tables=(verdicts, _gap_table(moves), settings))


def _on_the_same_rows(old: Result, new: Result) -> bool:
    """Other decisions, where every group has the same size and the same outcomes."""

    def people(result: Result) -> set[object]:
        fixed = (e for e in result.estimates if e.metric in ("selection_rate", "base_rate"))
        return {
            (e.metric, group_name(e.group), e.n, e.metric == "base_rate" and e.count) for e in fixed
        }

    decided = [[e.count for e in r.estimates if e.metric == "selection_rate"] for r in (old, new)]
    return old.analysis == "audit" and decided[0] != decided[1] and people(old) == people(new)


def change_interval(before: float, old: Interval, after: float, new: Interval) -> Interval:
    """The interval of `after - before`. An end that needs an unbounded arm is unbounded."""
    (old_low, old_high), (new_low, new_high) = old, new
    low = high = None
    if new_low is not None and old_high is not None:
        low = after - before - math.hypot(after - new_low, old_high - before)
    if new_high is not None and old_low is not None:
        high = after - before + math.hypot(new_high - after, before - old_low)
    return low, high


@dataclass(frozen=True)
class _Move:
    gap: Gap
    before: float
    change: float | None = None
    interval: Interval = (None, None)
    status: str = "not tested"


def _moves(old: Result, new: Result, same_level: bool) -> tuple[list[_Move], int]:
    """The gaps that both runs have, and the number that only one has."""
    earlier, later = _gaps(old), _gaps(new)
    matched = [(earlier[key], gap) for key, gap in later.items() if key in earlier]
    judged = _judged(old) | _judged(new)
    moves = [
        _move(_facing(was, now), now, same_level, (now.metric, now.kind) in judged)
        for was, now in matched
    ]
    moves.sort(
        key=lambda move: (
            _STATUS.index(move.status),
            bool(move.gap.stratum),
            len(move.gap.group),
        )
    )
    return moves, len(earlier) + len(later) - 2 * len(matched)


def _groups(result: Result) -> set[str]:
    return {group_name(each.group) for each in result.estimates if len(each.group) == 1}


def _judged(result: Result) -> set[tuple[str, str]]:
    """The metrics and kinds of gap that verdicts rest on. Most others only restate them."""
    found: set[tuple[str, str]] = {
        (f.worst.metric, f.worst.kind) for f in result.findings if f.worst
    }
    if any(finding.criterion == "equalized_odds" for finding in result.findings):
        found |= {("true_positive_rate", "difference"), ("false_positive_rate", "difference")}
    return found


def _gaps(result: Result) -> dict[object, Gap]:
    """The defined gaps, by a key that does not depend on which group is the reference."""
    found: dict[object, Gap] = {}
    for gap in (*result.gaps, *(finding.worst for finding in result.findings if finding.worst)):
        pair = [frozenset(gap.group.items()), frozenset(gap.reference.items())]
        # An effect of changing A to B is measured on other people than that of B to A.
        is_symmetric = gap.metric not in _ONE_WAY
        sides = frozenset(pair) if is_symmetric else tuple(pair)
        stratum = frozenset((gap.stratum or {}).items())
        if gap.value is not None and not gap.period and not gap.kind.endswith("_change"):
            found.setdefault((gap.metric, gap.kind, sides, stratum, gap.target, gap.feature), gap)
    return found


def _facing(gap: Gap, like: Gap) -> Gap:
    """A gap turned, if need be, to have the same group and reference as another."""
    return gap if gap.group == like.group or gap.kind == "distance" else gap.turned()


def _move(old: Gap, new: Gap, same_level: bool, is_judged: bool) -> _Move:
    is_ratio = new.kind == "ratio"

    def scaled(value: float | None) -> float | None:
        if value is None or not is_ratio:
            return value
        return math.log(value) if value > 0 else None

    def unscaled(value: float | None) -> float | None:
        return math.exp(min(value, 700)) if is_ratio and value is not None else value

    before, after = scaled(old.value), scaled(new.value)
    was = math.nan if old.value is None else old.value
    if before is None or after is None:
        return _Move(new, was)
    if not same_level:
        return _Move(new, was, unscaled(after - before))

    def interval(low: str, high: str) -> Interval:
        ends = [(scaled(getattr(gap, low)), scaled(getattr(gap, high))) for gap in (old, new)]
        return change_interval(before, ends[0], after, ends[1])

    # The joint intervals allow for the number of gaps, so chance alone rarely marks a change.
    low, high = interval("joint_low", "joint_high")
    if not is_judged or (low is None and high is None):
        status = "not tested"
    elif (low is None or low <= 0) and (high is None or high >= 0):
        status = "no change shown"
    else:
        status = direction_of_change(before, after, _is_clear(old) and _is_clear(new))
    low, high = interval("low", "high")
    return _Move(new, was, unscaled(after - before), (unscaled(low), unscaled(high)), status)


def _is_clear(gap: Gap) -> bool:
    none = gap.parity
    return (gap.low is not None and gap.low > none) or (gap.high is not None and gap.high < none)


def _gap_table(moves: Sequence[_Move]) -> Table:
    rows: list[list[Cell]] = []
    for move in moves:
        gap = move.gap
        where = [f"{column} {value}" for column, value in (gap.stratum or {}).items()]
        group = ", ".join([group_name(gap.group), *where, *filter(None, [gap.target, gap.feature])])
        names: list[Cell] = [gap.metric, gap.kind, group, group_name(gap.reference)]
        rows.append([*names, move.before, gap.value, move.change, *move.interval, move.status])
    return GAP_CHANGES.table(
        title="Gaps, before and after",
        columns=(
            *("metric", "kind", "group", "reference"),
            *("before", "after", "change", "low", "high", "status"),
        ),
        rows=rows,
        note="A change is after minus before, or for a ratio after over before. The status allows "
        "for the number of gaps compared; a gap that no criterion judges is not tested.",
    )


def _verdicts(old: Result, new: Result) -> Table:
    def keyed(findings: Sequence[Finding]) -> dict[tuple[str, str], str]:
        found: dict[tuple[str, str], str] = {}
        for finding in sorted(findings, key=lambda each: _BY_SEVERITY.index(each.verdict)):
            by = attributes_name(sorted(finding.attributes)) or "everyone"
            by += f" ({finding.target})" if finding.target else ""
            found.setdefault((finding.criterion, by), finding.verdict)
        return found

    was, now = keyed(old.findings), keyed(new.findings)
    rows = [(*key, was.get(key, "not judged"), now.get(key, "not judged")) for key in now | was]
    rows.sort(key=lambda row: (row[2] == row[3], _BY_SEVERITY.index(row[3])))
    return VERDICT_CHANGES.table(
        title="Verdicts, before and after",
        columns=("criterion", "compared_by", "verdict_before", "verdict_after"),
        rows=rows,
        note="A verdict can change with the amount of data alone; the gaps show what moved.",
    )


def _settings(old: Result, new: Result) -> Table:
    def text(value: Any) -> Cell:
        if isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items()]
        if isinstance(value, list):
            return ", ".join(map(str, value)) or None
        return None if value is None else str(value)

    names = [name for name in old.setup | new.setup if name not in NOT_SETTINGS]
    rows = [(name, text(old.setup.get(name)), text(new.setup.get(name))) for name in names]
    return SETTING_CHANGES.table(
        title="Settings that differ",
        columns=("setting", "before", "after"),
        rows=[row for row in rows if row[1] != row[2]],
    )


def _described(when: str, result: Result) -> str:
    return f"{when}: {result.setup.get('data') or result.analysis}, {result.rows.used:,} rows used."


def _headline(verdicts: Table, moves: Sequence[_Move]) -> str:
    changed = [(was, now) for _, _, was, now in verdicts.rows if was != now]
    new = sum(now == "violation" for _, now in changed)
    ended = sum(was == "violation" for was, _ in changed)
    remaining = sum(was == now == "violation" for _, _, was, now in verdicts.rows)
    parts = [f"{counted(len(changed), 'verdict')} changed" if changed else "No verdict changed"]
    if new:
        parts.append(counted(new, "new violation"))
    if ended:
        parts.append(f"{counted(ended, 'violation')} no longer shown")
    if remaining:
        parts.append(f"{counted(remaining, 'violation')} as before")
    statuses = [move.status for move in moves]
    shown = [f"{statuses.count(each):,} {each}" for each in _STATUS[:3] if each in statuses]
    tested = len(statuses) - statuses.count("not tested")
    if shown:
        gaps = f"Of {counted(tested, 'gap')} tested, beyond chance: {', '.join(shown)}."
    else:
        gaps = "No gap is shown to have moved." if tested else "No gap could be tested for change."
    return f"{'; '.join(parts)}. {gaps}"
