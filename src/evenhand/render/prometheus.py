"""Results as gauges in Prometheus's text format, for a textfile collector or a Pushgateway."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from evenhand.core.results import BY_SEVERITY, Result
from evenhand.core.wording import attributes_name
from evenhand.render.records import labels

_HELP = {
    "gate_code": "The exit code under --gate: 0 within, 1 violation, 3 neither.",
    "as_of_timestamp_seconds": "The day up to which the log is known.",
    "verdict": "1 for the verdict that a finding has, and 0 for the others.",
    "alarm": "1 while an alarm stands.",
    "alarm_timestamp_seconds": "The first day of the period that raised the alarm.",
    "onset_timestamp_seconds": "The first day of the period in which the gap likely began.",
    "evidence": "The strongest evidence so far, as a share of what raises an alarm; at most 1.",
    "tolerance": "The largest tolerated difference, or the smallest tolerated ratio.",
    "gap": "The gap that a finding cites, and the ends of its interval.",
    "estimate": "A group's figure; in monitoring, over the recent window.",
    "people": "The people in that figure's denominator.",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
Sample = tuple[str, dict[str, str | None], float | None]


def exposition(results: Sequence[Result]) -> str:
    """A figure that is undefined has no sample."""
    gauges: dict[str, dict[str, float]] = {name: {} for name in _HELP}
    for step, result in enumerate(results, start=1):
        state, watch = result.setup.get("state"), result.setup.get("watch")
        whose = {
            "analysis": result.analysis,
            "watch": watch or (Path(state).stem if state else None),
            # Two folders may each hold a state of one name.
            "state": str(Path(state).expanduser().resolve()) if state and not watch else None,
            "step": str(step) if len(results) > 1 else None,
        }
        for name, about, value in _samples(result):
            pairs = (f'{k}="{v.translate(_ESCAPES)}"' for k, v in (whose | about).items() if v)
            if value is not None:
                gauges[name][",".join(pairs)] = value
    lines = []
    for name, samples in gauges.items():
        if samples:
            lines += [f"# HELP evenhand_{name} {_HELP[name]}", f"# TYPE evenhand_{name} gauge"]
            lines += [f"evenhand_{name}{{{key}}} {value:.15g}" for key, value in samples.items()]
    return "\n".join(lines) + "\n"


def _seconds(day: str | None) -> float | None:
    return datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() if day else None


def _samples(result: Result) -> Iterator[Sample]:
    yield "gate_code", {}, result.gate_code
    yield "as_of_timestamp_seconds", {}, _seconds(result.setup.get("as_of"))
    for finding in result.findings:
        about = {"criterion": finding.criterion, "target": finding.target}
        about["attributes"] = attributes_name(finding.attributes)
        for verdict in BY_SEVERITY:
            yield "verdict", about | {"verdict": verdict}, finding.verdict == verdict
        if "evidence" in finding.details:
            yield "alarm", about, finding.alarm is not None
            yield "alarm_timestamp_seconds", about, _seconds(finding.alarm)
            yield "onset_timestamp_seconds", about, _seconds(finding.onset)
            yield "evidence", about, min(finding.details["evidence"], 1)
        yield "tolerance", about, finding.tolerance
        if gap := finding.worst:
            about = about | {"metric": gap.metric, "kind": gap.kind, "group": labels(gap.group)}
            about |= {"reference": labels(gap.reference), "stratum": labels(gap.stratum or {})}
            for figure in ("value", "low", "high"):
                yield "gap", about | {"figure": figure}, getattr(gap, figure)
    for each in result.estimates:
        if not each.period and not each.stratum:
            about = {"metric": each.metric, "target": each.target, "group": labels(each.group)}
            about["attributes"] = attributes_name(list(each.group))
            yield "estimate", about, each.value
            yield "people", about, each.n
