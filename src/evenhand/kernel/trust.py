"""Trust, UTrust and pooling (TPTND: D'Asaro, Genco and Primiero), with Wilson's band."""

from fractions import Fraction
from statistics import NormalDist
from typing import Any

from evenhand.kernel import reading
from evenhand.kernel.reading import record, require
from evenhand.kernel.sequents import read_sequent
from evenhand.kernel.theorem import Proved

KEYS = frozenset({"model", "batches", "pooled", "level", "critical_value", "rule"})


def critical_value(level: Fraction) -> Fraction:
    """The two-sided normal quantile, to six decimals: the kernel's only use of floating point."""
    tail = (1 - level) / 2
    require(Fraction(1, 10**12) <= tail < Fraction(1, 2), "level must lie in (0, 1 - 2e-12]")
    return round(Fraction(-NormalDist().inv_cdf(float(tail))), 6)


def in_band(p: Fraction, hits: int, runs: int, z: Fraction) -> bool:
    """Wilson's band around f is the set of p that satisfy this, so no square root is needed."""
    return runs * (Fraction(hits, runs) - p) ** 2 <= z**2 * p * (1 - p)


def check(certificate: dict[str, Any]) -> Proved:
    model = read_sequent(certificate["model"], "model")
    # Batches are keyed by name, so none is pooled twice. That they share no run is a premise.
    batches = [
        _read_batch(batch, f"batch {reading.show(name)}")
        for name, batch in reading.mapping(certificate["batches"], "batches").items()
    ]
    hits, runs = _read_batch(certificate["pooled"], "pooled")
    require(
        hits == sum(batch[0] for batch in batches) and runs == sum(batch[1] for batch in batches),
        "pooling: the pooled hits and runs are not the sums over the batches",
    )
    z = reading.number(certificate["critical_value"], "critical_value")
    level = reading.probability(certificate["level"], "level")
    expected = critical_value(level)
    require(abs(z - expected) <= Fraction(1, 10**6), "critical_value does not belong to the level")
    trusted = in_band(model.probability, hits, runs, z)
    rule, side = ("trust", "inside") if trusted else ("utrust", "outside")
    require(certificate["rule"] == rule, f"rule must be {rule}: the model lies {side} the band")
    return Proved(trusted, {"sequent": model, "level": level}, {"hits": hits, "runs": runs})


def _read_batch(found: object, place: str) -> tuple[int, int]:
    batch = record(found, place, {"hits", "runs"})
    hits = reading.count(batch["hits"], f"{place}: hits")
    runs = reading.count(batch["runs"], f"{place}: runs")
    require(runs and hits <= runs, f"{place} needs at least one run, and no more hits than runs")
    return hits, runs
