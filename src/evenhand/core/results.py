"""The one shape that every analysis returns, and that every view renders."""

import copy
import importlib
import math
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from msgspec.structs import force_setattr

from evenhand.core.errors import suggest
from evenhand.core.files import StrPath
from evenhand.core.frozen import Copies, FrozenDict, plain
from evenhand.core.messages import Coded, options_in
from evenhand.core.metrics import Metric, Unit, defined

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
Verdict = Literal["violation", "within", "inconclusive", "undefined"]
BY_SEVERITY: tuple[Verdict, ...] = ("violation", "inconclusive", "undefined", "within")
GapKind = Literal["difference", "ratio", "distance", "difference_change", "ratio_change"]
OPTIONAL_KEYS = {"stratum", "target", "period", "feature", "alarm", "onset"}
"""Left out of JSON where they do not apply."""
NOT_SETTINGS = (
    *("data", "fingerprint", "command", "reading", "headline", "title", "plan"),
    *("chosen_rule", "original_finding", "positive_labels", "recent_periods"),
)
"""The entries of a result's `setup` that describe the run or its outcome, and that nobody set."""
Group = dict[str, str]
Cell = str | int | float | bool | None
GroupKey = Mapping[str, object] | str | tuple[str, ...]


def _freeze(record: msgspec.Struct, numbers: Sequence[str], nested: Sequence[str] = ()) -> None:
    # Most are in order already, and a result can hold tens of thousands.
    for name in numbers:
        value = getattr(record, name)
        if value is not None and not (type(value) is float and 0 < abs(value) < math.inf):
            force_setattr(record, name, plain(value))
    for name in nested:
        value = getattr(record, name)
        if value is not None and type(value) is not FrozenDict:
            force_setattr(record, name, plain(value))


# Estimates and gaps can be in no cycle, so the garbage collector need not visit thousands of them.
class Estimate(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One metric for one group. With no value, `undefined` says why."""

    metric: str
    group: Group
    n: int | float
    """The people in the metric's denominator."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    method: str | None = None
    undefined: str | None = None
    count: int | float | None = None
    """For a rate, the people in its numerator."""
    stratum: Group | None = None
    target: str | None = None
    """Which decision column or class this is about, where a run has several."""
    period: str | None = None
    """The first day of the period that it is about, as YYYY-MM-DD."""

    def __post_init__(self) -> None:
        _freeze(self, ("n", "value", "low", "high", "count"), ("group", "stratum"))


class Gap(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """Group minus reference, or group over reference. A null bound beside a value is unbounded."""

    metric: str
    kind: GapKind
    group: Group
    reference: Group
    value: float | None = None
    low: float | None = None
    high: float | None = None
    joint_low: float | None = None
    joint_high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    undefined: str | None = None
    method: str | None = None
    test: str | None = None
    """The test behind `p_value`."""
    stratum: Group | None = None
    target: str | None = None
    period: str | None = None
    feature: str | None = None
    """The feature whose part of a gap this is."""

    def __post_init__(self) -> None:
        numbers = ("value", "low", "high", "joint_low", "joint_high", "p_value", "p_adjusted")
        _freeze(self, numbers, ("group", "reference", "stratum"))

    @property
    def parity(self) -> float:
        """The value at which there is no gap."""
        return float(self.kind == "ratio")

    @property
    def joint_interval(self) -> tuple[float | None, float | None]:
        """The joint interval, or the ordinary one where there is none."""
        joint = self.joint_low, self.joint_high
        return (self.low, self.high) if joint == (None, None) else joint

    def adjusted(self, p_value: float) -> "Gap":
        """With its adjusted p-value. A plain copy spares checking every other figure again."""
        gap = copy.copy(self)
        force_setattr(gap, "p_adjusted", plain(p_value))
        return gap

    def turned(self) -> "Gap":
        """The same gap, of the reference against the group."""

        def turn(value: float | None, unbounded: float | None = None) -> float | None:
            if self.kind != "ratio":
                return None if value is None else -value
            return unbounded if value is None else 1 / value if value else None

        return msgspec.structs.replace(
            self,
            group=self.reference,
            reference=self.group,
            value=turn(self.value),
            low=turn(self.high, None if self.low is None else 0.0),
            high=turn(self.low),
            joint_low=turn(self.joint_high, None if self.joint_low is None else 0.0),
            joint_high=turn(self.joint_low),
        )


class Message(msgspec.Struct, frozen=True):
    """A warning, assumption or next step, as a program can know it without reading its text."""

    code: str
    text: str
    options: tuple[str, ...] = ()
    """The keywords of the options that it concerns."""
    arguments: dict[str, Any] = {}

    def __post_init__(self) -> None:
        _freeze(self, (), ("arguments",))

    @classmethod
    def of(cls, text: str, code: str) -> "Message":
        """The record of a message. It gets `code` if it has none of its own."""
        if isinstance(text, Coded):
            return cls(text.code, str(text), options_in(text), dict(text.arguments))
        return cls(code, text, options_in(text))


class Caveat(msgspec.Struct, frozen=True):
    """A fact about a finding that its intervals do not show."""

    code: str
    text: str
    """A clause, such as "nobody in Asian has a usable row"."""
    rules_out: tuple[Verdict, ...] = ()
    """The verdicts that cannot be given while it stands."""
    next_step: str | None = None


class Side(msgspec.Struct, frozen=True):
    """One of the two groups that a finding compares."""

    group: Group
    value: float | None = None
    people: int | float | None = None
    count: int | float | None = None
    """For a share of people who are not weighted, those in its numerator."""


class Facts(msgspec.Struct, frozen=True, kw_only=True):
    """A finding's worst gap, as a reader wants it. Every first page is worded from these."""

    metric: str
    """What the values of the two sides measure."""
    unit: Unit
    first: Side
    """The group that fares worse. Where neither direction is worse, it is the lower one."""
    second: Side | None
    """None for a figure about one group alone, and for a distance."""
    is_higher: bool
    is_worse: bool
    kind: GapKind
    value: float | None
    low: float | None
    high: float | None
    """The judged gap of the first side against the second, and the interval behind the verdict."""
    may_be_chance: bool
    """Whether the joint interval allows for no gap at all."""
    excess_people: int | None = None
    """How many of the first group would have fared otherwise, at the rate of the second."""


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """The verdict on one criterion for one set of attributes."""

    criterion: str
    attributes: tuple[str, ...]
    verdict: Verdict
    summary: str
    """The whole finding in plain words; it stands alone."""
    tolerance: float | None = None
    """The largest difference, or the smallest ratio, that is tolerated."""
    worst: Gap | None = None
    """The gap that the summary is about."""
    next_step: str | None = None
    coverage: float | None = None
    """The share of people whom the verdict covers."""
    caveats: tuple[Caveat, ...] = ()
    details: dict[str, Any] = {}
    target: str | None = None
    alarm: str | None = None
    onset: str | None = None
    """In monitoring, the first days of the periods of the alarm and of its likely start."""
    facts: Facts | None = None
    advice: Message | None = None
    """The next step, with its code and the options that it concerns."""

    def __post_init__(self) -> None:
        _freeze(self, ("tolerance", "coverage"), ("details",))

    @property
    def is_aside(self) -> bool:
        """Whether it only gives context, as a group's finding does to one person's decision."""
        return bool(self.details.get("aside"))

    @property
    def failing_period(self) -> Mapping[str, Any] | None:
        """Where the whole span passes and one period fails, that period's `column` and `ends`."""
        return self.details.get("failing_period")


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """Whatever else an analysis has to show. Views draw charts for the kinds that they know."""

    name: str
    title: str
    columns: tuple[str, ...]
    rows: Sequence[Sequence[Cell]]
    note: str | None = None
    percent: tuple[str, ...] = ()
    """Columns that hold shares, to be shown as percentages."""
    detail: bool = False
    """Too long for the terminal, as the points of a curve are."""
    personal: bool = False
    """Holds individual people's rows, which documents show only on request."""

    kind: str | None = None
    """Its type in `evenhand.core.tables`, where it is more than rows to list."""
    headings: dict[str, str] = {}
    """What documents call a column, or a code in a first column that is named `figure`."""
    decimals: dict[str, int] = {}
    """The decimal places of columns that have customary ones, as money has."""

    def __post_init__(self) -> None:
        _freeze(self, (), ("rows", "headings", "decimals"))

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class Unlike(msgspec.Struct, frozen=True):
    """One way in which people who were left out are shown to differ from the rest."""

    about: str
    """A value that is known of both, or with `groups` the column of those groups."""
    values: tuple[float, float]
    """Its mean among those left out and among the rest; or the share left out of each group."""
    is_share: bool
    groups: tuple[str, ...] = ()


class LeftOut(msgspec.Struct, frozen=True, kw_only=True):
    """The people who are missing from the figures for one reason."""

    reason: str
    people: int
    share: float
    """Of these people and the counted together."""
    column: str | None = None
    """The group column that they lack, if that is all: they are in the other columns' figures."""
    weight: float = 1.0
    """Their mean survey weight, over that of the counted."""
    by_group: dict[str, dict[str, list[int]]] = {}
    """For each group column and group: its people among these, and among the counted."""
    unlike: tuple[Unlike, ...] = ()
    remedy: str | None = None
    """How to bring them in, where it is not by finding what they lack."""

    def __post_init__(self) -> None:
        _freeze(self, (), ("by_group",))


class Repeats(msgspec.Struct, frozen=True):
    """Rows that were counted as different people, and seem not to be."""

    rows_each: float
    """The rows of one person, on average over rows."""
    column: str | None = None
    """What identifies a person; None where whole rows are copied."""


class Rows(msgspec.Struct, frozen=True, kw_only=True):
    """The account of every row: `read` is `used` plus everything in `left_out`."""

    read: int = 0
    used: int = 0
    left_out: dict[str, int] = {}
    people: int | float | None = None
    """The people whom the used rows stand for, where rows are counts."""
    unknown: dict[str, int | float] = {}
    """For each group column, the people whose value is unknown."""
    incomplete: int = 0
    """The people left out because a needed value is missing."""
    unusable: dict[str, dict[str, int]] = {}
    """For each group column, the people of any group that has no usable row at all."""
    incomplete_by_group: dict[str, dict[str, list[int]]] = {}
    """Where there are incomplete rows: for each group, its people in those, and all its people."""
    steps: dict[str, int] = {}
    """The rows that joining and recoding touched. None is left out by them."""
    absent: tuple[LeftOut, ...] = ()
    """Everyone who was to be judged and could not be, beside the rest. Every verdict reads this."""
    repeats: Repeats | None = None

    def __post_init__(self) -> None:
        by_name = ("left_out", "unknown", "unusable", "incomplete_by_group", "steps")
        _freeze(self, ("read", "used", "people", "incomplete"), by_name)


Record = TypeVar("Record", Estimate, Gap, Finding, Table)


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """What an analysis found."""

    format: int = FORMAT
    analysis: str
    setup: dict[str, Any] = {}
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    rows: Rows = Rows()
    estimates: tuple[Estimate, ...] = ()
    gaps: tuple[Gap, ...] = ()
    findings: tuple[Finding, ...] = ()
    tables: tuple[Table, ...] = ()
    certificates: tuple[dict[str, Any], ...] = ()
    messages: tuple[Message, ...] = ()
    """The warnings, and the assumptions that have a code, as records."""

    metrics: dict[str, Metric] = {}
    """The unit and words of each metric that was defined for this run alone."""

    def __post_init__(self) -> None:
        _freeze(self, (), ("setup", "metrics"))
        force_setattr(self, "certificates", Copies(self.certificates))
        if self.metrics:
            self._define_metrics()

    def _define_metrics(self) -> None:
        """A file holds a metric's name as plain text, so each is given its definition again."""
        names: dict[Cell, str] = {name: defined(name, each) for name, each in self.metrics.items()}
        cited = (each for finding in self.findings for each in (finding.worst, finding.facts))
        for record in filter(None, (*self.estimates, *self.gaps, *cited)):
            force_setattr(record, "metric", names.get(record.metric, record.metric))
        for table in (each for each in self.tables if each.columns[:1] == ("metric",)):
            rows = [[names.get(row[0], row[0]), *row[1:]] for row in table.rows if row]
            force_setattr(table, "rows", plain(rows))

    @property
    def verdict(self) -> Verdict | None:
        """The gravest verdict, asides apart; None where nothing was judged."""
        verdicts = {finding.verdict for finding in self.findings if not finding.is_aside}
        return next((verdict for verdict in BY_SEVERITY if verdict in verdicts), None)

    @property
    def gate_code(self) -> int:
        """The exit code under `--gate`. A run that was to judge, and judged nothing, fails."""
        if self.setup.get("is_record_only"):
            return 0
        return {"within": 0, "violation": 1}.get(self.verdict or "undefined", 3)

    def estimate(
        self,
        metric: str,
        group: GroupKey | None = None,
        *,
        stratum: GroupKey | None = None,
        target: str | None = None,
        period: str | None = None,
    ) -> Estimate:
        """Look up one estimate: `result.estimate("selection_rate", {"sex": "Female"})`."""
        found = _of_period(_narrow(self.estimates, "metric", metric), period)
        found = _narrow(_narrow(found, "group", group or {}), "stratum", stratum or {})
        return _single(_narrow(found, "target", target))

    def gap(
        self,
        metric: str,
        group: GroupKey,
        kind: GapKind | None = None,
        *,
        reference: GroupKey | None = None,
        stratum: GroupKey | None = None,
        target: str | None = None,
        period: str | None = None,
        feature: str | None = None,
    ) -> Gap:
        """Look up one gap; with no `kind`, the difference where there is one."""
        found = _narrow(self.gaps, "metric", metric)
        if not _matching(found, "group", group) and _matching(found, "reference", group):
            raise KeyError(f"{group} is the reference, which gaps are measured from; name another")
        found = _narrow(found, "group", group)
        found = _narrow(_of_period(found, period), "feature", feature)
        found = _narrow(_narrow(found, "stratum", stratum or {}), "reference", reference)
        if kind is None and any(gap.kind == "difference" for gap in found):
            kind = "difference"
        return _single(_narrow(_narrow(found, "kind", kind), "target", target))

    def finding(
        self,
        criterion: str,
        attributes: str | Sequence[str] | None = None,
        *,
        target: str | None = None,
    ) -> Finding:
        """Look up one finding: `result.finding("equalized_odds", "race")`."""
        names = [attributes] if isinstance(attributes, str) else attributes
        found = _narrow(self.findings, "criterion", criterion)
        found = _narrow(found, "attributes", None if names is None else tuple(names))
        return _single(_narrow(found, "target", target))

    def table(self, name: str) -> Table:
        return _single(_narrow(self.tables, "name", name))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain lists and dicts, exactly as its JSON reads."""
        document: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self, enc_hook=str))
        if not self.metrics:
            del document["metrics"]
        absent = OPTIONAL_KEYS - ({"alarm", "onset"} if self.analysis == "monitor" else set())
        worst = [finding["worst"] for finding in document["findings"] if finding["worst"]]
        for record in (*document["estimates"], *document["gaps"], *document["findings"], *worst):
            for key in absent:
                if key in record and record[key] is None:
                    del record[key]
        return document

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self.to_dict()), indent=1).decode() + "\n"

    def to_frame(self, part: str = "estimates") -> "pd.DataFrame":
        """A pandas frame of "estimates", "gaps", "findings", or the table of that name."""
        frame: pd.DataFrame = _view("frames").to_frame(self, part)
        return frame

    def save(self, path: StrPath) -> None:
        """Write JSON, or by the file's ending HTML, Markdown, CSV or xlsx."""
        _view("files").save([self], path)

    def __str__(self) -> str:
        return str(_view("terminal").as_text(self))

    def __repr__(self) -> str:
        return f"<Result of {self.analysis}: {len(self.findings)} findings, {self.verdict}>"

    def _repr_html_(self) -> str:
        return str(_view("notebook").as_html(self))


def _view(name: str) -> ModuleType:
    # The one upward call: views are a convenience of a result, loaded on use.
    return importlib.import_module(f"evenhand.render.{name}")


def _of_period(records: Sequence[Record], period: str | None) -> Sequence[Record]:
    """With no period named, the figures that are of none, if there are such."""
    overall = [each for each in records if getattr(each, "period", None) is None]
    return _narrow(records, "period", period) if period else overall or records


def _matching(records: Sequence[Record], field: str, wanted: Any) -> list[Record]:
    if isinstance(wanted, Mapping):
        wanted = {column: str(value) for column, value in wanted.items()}

    def matches(value: Any) -> bool:
        if isinstance(value, dict) and isinstance(wanted, str | tuple):
            return tuple(value.values()) == ((wanted,) if isinstance(wanted, str) else wanted)
        return bool(value == wanted or (not value and not wanted))

    return [record for record in records if matches(getattr(record, field))]


def _narrow(records: Sequence[Record], field: str, wanted: Any) -> Sequence[Record]:
    if wanted is None:
        return records
    if not (found := _matching(records, field, wanted)):
        choices = dict.fromkeys(str(getattr(record, field)) for record in records)
        hint = suggest(str(wanted), choices) if choices else "there is none of this kind"
        raise KeyError(f"this result has nothing with {field} {wanted}; {hint}")
    return found


def _single(records: Sequence[Record]) -> Record:
    if len(records) > 1:
        keys = ("group", "reference", "attributes", "kind", "target")
        differing = [k for k in keys if len({str(getattr(r, k, None)) for r in records}) > 1]
        raise KeyError(f"{len(records)} entries match; give {' or '.join(differing)} in full")
    return records[0]
