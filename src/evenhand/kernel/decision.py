"""Whether one person's decision would have changed, given what is known of their counterpart."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from evenhand.kernel import reading
from evenhand.kernel.counterfactual import read_intervention
from evenhand.kernel.graph import Graph
from evenhand.kernel.reading import record, require, signed
from evenhand.kernel.theorem import Proved

KEYS = frozenset({"graph", "intervention", "score", "threshold", "counterpart"})


def check(certificate: dict[str, Any]) -> Proved:
    """It holds where the decision is shown to stay. Where it does not, the matter may be open."""
    graph = Graph(certificate["graph"])
    imposed = read_intervention(certificate["intervention"], graph)
    score, threshold = (signed(certificate[key], key) for key in ("score", "threshold"))
    is_positive = score >= threshold
    counterpart = reading.mapping(certificate["counterpart"], "counterpart")
    given: dict[str, Any] = {"graph": graph.edges, "score": score, "threshold": threshold}
    if "scores" in counterpart:
        record(counterpart, "counterpart", {"scores"})
        given["scores"] = _range(counterpart["scores"], "counterpart.scores", signed)
        differs = [(end >= threshold) != is_positive for end in given["scores"]]
        stays, changes = not any(differs), all(differs)
    else:
        record(counterpart, "counterpart", {"chance", "tolerance"})
        low, high = _range(counterpart["chance"], "counterpart.chance", reading.probability)
        tolerance = reading.probability(counterpart["tolerance"], "counterpart.tolerance")
        given |= {"chance": (low, high), "tolerance": tolerance}
        stays, changes = high <= tolerance, low > tolerance
    return Proved(stays, {"imposed": imposed, "positive": is_positive, "changes": changes}, given)


def _range(
    found: object, place: str, read: Callable[[object, str], Fraction]
) -> tuple[Fraction, Fraction]:
    low, high = (read(end, place) for end in reading.pair(found, place))
    require(low <= high, f"{place} must give its lower end first")
    return low, high
