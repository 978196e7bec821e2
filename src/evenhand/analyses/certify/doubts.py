"""What a proof about the model leaves unshown, as caveats on every finding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.analyses.certify.asking import CertifyInputs
from evenhand.analyses.certify.present import COPIES
from evenhand.core.results import Caveat
from evenhand.core.wording import figure, listed
from evenhand.judge import caveats
from evenhand.options import ConfidenceOptions
from evenhand.stats.moments import Moments, Powers

_ENOUGH_OVERLAP = 5
_MOST_GROUPS = 20
_TEST_PROXIES = (
    "Audit the model's decisions by group, or give a causal graph so that the attribute's effects "
    "are tested too."
)


def doubts_of(asked: CertifyInputs, tolerated: float) -> Iterator[Caveat]:
    """`tolerated` is the gap between groups that the direct effect and the tolerance allow."""
    seen = asked.seen
    copies = seen.copies.of if seen else {}
    for attributes in dict.fromkeys(copies.values()):
        own, names = [name for name in copies if copies[name] == attributes], listed(attributes)
        counts = "they count" if own[1:] else "it counts"
        text = f"in all or nearly all rows, the value of {names} determines {listed(own)}"
        yield caveats.note(COPIES, f"{text}, so {counts} as {names}")
    if asked.protected:
        yield from _dummies(asked)
        yield from _proxies(asked, tolerated)
    if seen is not None and seen.exceeded:
        yield caveats.note("outside_domain", seen.left_out)


def _proxies(asked: CertifyInputs, tolerated: float) -> Iterator[Caveat]:
    question, seen, names = asked.question, asked.seen, listed(asked.protected)
    plain = question.plain
    held = [plain.names[at] for at in sorted(plain.read) if at not in question.free]
    if close := [name for name in held if seen and name in seen.copies.proxies]:
        yield caveats.no_pass(
            "close_proxy",
            f"the proof holds {listed(close)} fixed, which the table ties closely to {names}",
            "Protect such an input too, or make it an effect of the attribute in a causal graph.",
        )
    if question.edges is not None:
        text = "this rests on the causal graph, which was not tested against the data"
        yield caveats.note("graph_untested", text)
    elif plain.read.isdisjoint(question.free):
        yield caveats.no_pass(
            "proxies_untested",
            f"proxies for {names} were not tested, so this does not show that the model is fair",
            _TEST_PROXIES,
        )
    elif (gap := _gap_in_table(asked)) > tolerated:
        yield caveats.no_pass(
            "proxies_untested",
            f"only the direct effect of {names} was bounded, and in the table the groups' mean "
            f"{question.reading.scale} differs by at least {figure(gap)}, perhaps through proxies",
            _TEST_PROXIES,
        )
    else:
        text = f"only the direct effect of {names} was bounded, and proxies were not tested"
        yield caveats.note("direct_only", text)
    if held and (untested := seen.copies.untested if seen else asked.protected):
        why = "the table holds too little to show" if seen else "no table was given to show"
        text = f"{why} whether another input is a copy of {listed(untested)}"
        yield caveats.note("copies_untested", text)


def _gap_in_table(asked: CertifyInputs) -> float:
    """A difference of mean raw scores between groups that chance does not account for."""
    if asked.seen is None or asked.people is None or asked.raw_scores is None:
        return 0.0
    gaps = [0.0]
    for _, column in asked.seen.attributes.items():
        design = asked.people.design
        if column.dtype.kind in "iuf" and column.nunique() > _MOST_GROUPS:
            # Rows with the same value and the same score may be copies of one person.
            unit, _ = pd.MultiIndex.from_arrays([column, asked.raw_scores]).factorize()
            design = replace(design, unit=unit)
            column = pd.qcut(column, 4, labels=False, duplicates="drop")
        codes, labels = pd.factorize(column)
        design = design.grouped(codes, len(labels))
        scores = Powers.of_constant(asked.raw_scores, design.weight, design.square)
        means = Moments(design, scores).mean()
        low, high = means.interval((1 - ConfidenceOptions.level) / 2 / max(len(labels), 1))
        if (is_spread := design.people > 1).any():
            gaps.append(low[is_spread].max() - high[is_spread].min())
    return float(np.nanmax(gaps))


def _dummies(asked: CertifyInputs) -> Iterator[Caveat]:
    """Columns that seem to be one attribute, coded one-hot before the model was fitted."""
    plain, frame = asked.question.plain, asked.frame
    free = [plain.names[at] for at in asked.question.free]
    flags = [
        column.name
        for column in plain.columns
        if not column.categories and (frame is None or frame[column.name].isin([0, 1]).all())
    ]
    for name in asked.protected:
        stem = name.rpartition("_")[0] if name in plain.names else name
        alike = [each for each in flags if stem and each.startswith(f"{stem}_")]
        if frame is None and name not in plain.names and set(alike) - set(free):
            text = f"the model reads {listed(alike)}, which may code {name}"
            yield caveats.no_pass("one_hot", text, _declare(stem, alike))
        elif frame is not None and name in flags:
            members = [f for f in flags if f == name or f in alike or _exclude(frame, name, f)]
            if set(members) - {*asked.question.protected} and frame[members].sum(axis=1).max() == 1:
                text = f"{listed(members)} seem to be one-hot, which these pairs do not respect"
                # Two columns alone may exclude each other for another reason.
                doubt = caveats.no_verdict if alike[1:] or members[2:] else caveats.no_pass
                yield doubt("one_hot", text, _declare(stem if alike[1:] else "NAME", members))


def _exclude(frame: pd.DataFrame, one: str, other: str) -> bool:
    """Whether two columns of 0 and 1 are never both 1, though by chance they often would be."""
    by_chance = frame[one].sum() * frame[other].mean()
    return bool(by_chance >= _ENOUGH_OVERLAP and not (frame[one] * frame[other]).any())


def _declare(name: str, members: list[str]) -> str:
    return f"If so, give --one-hot {name}={','.join(members)} and --protected {name}."
