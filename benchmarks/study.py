"""The error-rate study. It runs the worlds of each module named, and writes its page.

python benchmarks/study.py [--quick] [--runs N] [--workers N] [NAME ...]
"""

import argparse
import importlib
import pkgutil
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import worlds
from scipy.stats import binom
from timing import QUICK

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "methods" / "study"
MODULES = [each.name for each in pkgutil.iter_modules(worlds.__path__) if each.name != "standard"]
RUNS, POWER_SHARE, ALPHA, BEHIND = 500, 0.4, 0.05, 0.05
CLOSE_CALL = 400
WRONG = {"edge": ("violation", "within"), "unfair": ("within",), "fair": ("violation",)}
COLUMNS = ("world", "coverage", "false violation", "false within", "unfair: found", "fair: cleared")


STANDARD = ("world", "standard method", "false violation", "false within", "found", "cleared")


def worlds_of(name):
    return importlib.import_module(f"worlds.{name}").WORLDS


def simulate(world, truth, runs, batch=""):
    """How often each verdict was given, and how often the interval held (True) or missed."""
    # Seeded by name, so that adding a world changes no other.
    seed = zlib.crc32(f"{world.name} {truth}{batch}".encode())
    random, seen = np.random.default_rng(seed), Counter()
    for _ in range(runs):
        seen.update(world.run(random, getattr(world, truth)))
    return seen


def truths_of(world):
    return [truth for truth in WRONG if getattr(world, truth) is not None]


def is_too_often(errors, runs, chance=0.01):
    return binom.sf(errors - 1, runs, ALPHA) < chance


class Tried:
    """One world's runs. Errors are counted at the edge, or else wherever they can be."""

    def __init__(self, world, runs):
        self.world = world
        power = runs if world.edge is None else round(runs * POWER_SHARE)
        self.runs = {truth: runs if truth == "edge" else power for truth in truths_of(world)}
        self.seen = {truth: simulate(world, truth, count) for truth, count in self.runs.items()}
        if self.is_close_call():
            self.seen["unfair"] += simulate(world, "unfair", CLOSE_CALL, " again")
            self.runs["unfair"] += CLOSE_CALL

    def is_close_call(self):
        """Whether the runs so far cannot tell if we are 5 points behind in finding a gap."""
        if "unfair" not in self.seen or not self.judges("standard ") or QUICK:
            return False
        behind = self.share("unfair", "standard violation") - self.share("unfair", "violation")
        return abs(behind - BEHIND) < 2 * np.sqrt(max(behind, 0) / self.runs["unfair"])

    def judges(self, whose):
        verdicts = ("violation", "within", "inconclusive")
        return any(each[whose + verdict] for each in self.seen.values() for verdict in verdicts)

    def errors(self, verdict, whose):
        """The most of them under any truth, and the runs there."""
        wrong = [truth for truth in self.seen if verdict in WRONG[truth]]
        found = [(self.seen[truth][whose + verdict], self.runs[truth]) for truth in wrong]
        return max(found, key=lambda pair: pair[0] / pair[1], default=None)

    def error(self, verdict, whose=""):
        if not (found := self.errors(verdict, whose)) or not self.judges(whose):
            return ""
        return f"{found[0] / found[1]:.1%}" + (" \\*" if is_too_often(*found) else "")

    def share(self, truth, verdict):
        return self.seen[truth][verdict] / self.runs[truth]

    def power(self, truth, verdict):
        if truth not in self.seen or not self.judges(""):
            return ""
        value = getattr(self.world, truth)
        at = f" at {value:.3g}" if isinstance(value, float) else ""
        return f"{self.share(truth, verdict):.0%}{at}"

    def beside(self, truth, verdict):
        """Its power and ours, marked where it is valid and we are behind."""
        if truth not in self.seen:
            return ""
        theirs, ours = self.share(truth, f"standard {verdict}"), self.share(truth, verdict)
        is_valid = not is_too_often(*self.errors(verdict, "standard ") or (0, 1))
        mark = " †" if is_valid and round(theirs - ours, 9) > BEHIND else ""
        return f"{theirs:.0%}, ours {ours:.0%}{mark}"

    def own_row(self):
        world, first = self.world, next(iter(self.seen.values()))
        held, missed = first[True], first[False]
        return [
            world.name + (f" (tolerance {world.edge:g})" if isinstance(world.edge, float) else ""),
            f"{held / (held + missed):.1%}" if held + missed else "",
            *map(self.error, WRONG["edge"]),
            self.power("unfair", "violation"),
            self.power("fair", "within"),
        ]

    def standard_row(self):
        if not self.judges("standard "):
            return [self.world.name, self.world.standard, "", "", "", ""]
        errors = (self.error(verdict, "standard ") for verdict in WRONG["edge"])
        powers = self.beside("unfair", "violation"), self.beside("fair", "within")
        return [self.world.name, self.world.standard, *errors, *powers]


def table(columns, rows):
    return [f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows)]


def rows_of(name, runs, at):
    tried = Tried(worlds_of(name)[at], runs)
    print(*tried.own_row(), *tried.standard_row()[1:], sep=" | ", flush=True)
    return tried.own_row(), tried.standard_row()


def main(names, runs, workers):
    for name in names:
        title = importlib.import_module(f"worlds.{name}").__doc__.splitlines()[0].rstrip(".")
        with ProcessPoolExecutor(workers) as pool:
            rows = pool.map(partial(rows_of, name, runs), range(len(worlds_of(name))))
        own, standard = zip(*rows, strict=True)
        lines = [
            *(f"# {title}", "", f"Written by `python benchmarks/study.py --runs {runs} {name}`."),
            f"Errors are counted in {runs} runs, and power in {round(runs * POWER_SHARE)} or more.",
            *("[Measured figures](../measured.md#error-rates) explains the columns.", ""),
            *table(COLUMNS, own),
            *("", "## The standard method on the same samples", ""),
            *table(STANDARD, standard),
        ]
        if not QUICK:
            FOLDER.mkdir(exist_ok=True)
            (FOLDER / f"{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=MODULES)
    parser.add_argument("--runs", type=int, default=20 if QUICK else RUNS)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    main(given.names, given.runs, given.workers)
