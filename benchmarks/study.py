"""The error-rate study. It runs the worlds of each module named, and writes docs/study/NAME.md.

python benchmarks/study.py [--quick] [NAME ...]
"""

import importlib
import pkgutil
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import worlds
from scipy.stats import binom
from timing import QUICK

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "study"
MODULES = [module.name for module in pkgutil.iter_modules(worlds.__path__)]
RUNS, POWER_RUNS, ALPHA = 500, 100, 0.05
WRONG = {"edge": ("violation", "within"), "unfair": ("within",), "fair": ("violation",)}
COLUMNS = ("world", "coverage", "false violation", "false within", "unfair: found", "fair: cleared")


def worlds_of(name):
    return importlib.import_module(f"worlds.{name}").WORLDS


def simulate(world, truth, runs):
    """How often each verdict was given, and how often the interval held (True) or missed."""
    # Seeded by name, so that adding a world changes no other.
    random, seen = np.random.default_rng(zlib.crc32(f"{world.name} {truth}".encode())), Counter()
    for _ in range(runs):
        seen.update(world.run(random, getattr(world, truth)))
    return seen


def truths_of(world):
    return [truth for truth in WRONG if getattr(world, truth) is not None]


def is_too_often(errors, runs, chance=0.01):
    return binom.sf(errors - 1, runs, ALPHA) < chance


def row(world):
    """Errors are counted at the edge; a world that has none counts them where it can."""
    runs = {t: RUNS if t == "edge" or world.edge is None else POWER_RUNS for t in truths_of(world)}
    runs = {truth: count // 25 if QUICK else count for truth, count in runs.items()}
    seen = {truth: simulate(world, truth, count) for truth, count in runs.items()}
    is_judged = any(
        each[v] for each in seen.values() for v in ("violation", "within", "inconclusive")
    )

    def error(verdict):
        found = [(seen[t][verdict], runs[t]) for t in seen if verdict in WRONG[t]]
        if not found or not is_judged:
            return ""
        errors, count = max(found, key=lambda pair: pair[0] / pair[1])
        return f"{errors / count:.1%}" + " \\*" * bool(is_too_often(errors, count))

    def power(truth, verdict):
        if truth not in seen or not is_judged:
            return ""
        value = getattr(world, truth)
        at = f" at {value:.3g}" if isinstance(value, float) else ""
        return f"{seen[truth][verdict] / runs[truth]:.0%}{at}"

    held, missed = (next(iter(seen.values()))[event] for event in (True, False))
    return [
        world.name + (f" (tolerance {world.edge:g})" if isinstance(world.edge, float) else ""),
        f"{held / (held + missed):.1%}" if held + missed else "",
        *map(error, WRONG["edge"]),
        power("unfair", "violation"),
        power("fair", "within"),
    ]


def main(names):
    for name in names:
        title = importlib.import_module(f"worlds.{name}").__doc__.splitlines()[0].rstrip(".")
        lines = [f"# {title}", "", f"Written by `python benchmarks/study.py {name}`."]
        lines += ["[Guarantees](../guarantees.md) explains the columns.", ""]
        lines += [f"| {' | '.join(COLUMNS)} |", "|---" * len(COLUMNS) + "|"]
        for world in worlds_of(name):
            lines.append(f"| {' | '.join(row(world))} |")
            print(lines[-1], flush=True)
        if not QUICK:
            FOLDER.mkdir(exist_ok=True)
            (FOLDER / f"{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main([name for name in sys.argv[1:] if name != "--quick"] or MODULES)
