"""Every mishap, crossed with every analysis: none may pass the unfair or condemn the fair."""

import re
from functools import cache

import numpy as np
import pytest
from mishap_worlds import WITHOUT_VERDICTS, WORLDS
from mishaps import MISHAPS, DoesNotApply, takes

import evenhand
from evenhand.analyses.registry import ANALYSES

# An option with its value, as a piece of advice spells it out.
ADVICE = re.compile(r'--([a-z-]+)[ =]("[^"]+"|-?\d[\d.e-]*\d%?|\d%?|\w+=\w+|(?:both|burden)\b)')


@cache
def world(name, is_unfair):
    return WORLDS[name](is_unfair)


def why_not(name, mishap):
    try:
        MISHAPS[mishap].spoil(world(name, False))
    except DoesNotApply as reason:
        return str(reason)
    return world(name, False).lacks.get(mishap)


PAIRS = [(name, mishap) for name in WORLDS for mishap in MISHAPS if not why_not(name, mishap)]


def attempt(spoilt):
    """The result, or None where the input is refused; and all the advice that was given."""
    try:
        result = spoilt.run()
    except evenhand.InputError as error:
        return None, str(error)
    steps = [step.next_step for f in result.findings for step in (f, *f.caveats)]
    return result, " ".join([*filter(None, steps), *result.warnings])


def warns_of_the_other_side(result):
    """Parity in a benefit is judged by who gets it, and the refusals stand in the headline."""
    return any(caveat.code == "other_side" for f in result.findings for caveat in f.caveats)


def test_every_analysis_has_a_world_and_every_mishap_befalls_one():
    assert {world(name, False).analysis for name in WORLDS} | WITHOUT_VERDICTS == set(ANALYSES)
    assert {mishap for _, mishap in PAIRS} == set(MISHAPS)


@pytest.mark.long
@pytest.mark.parametrize("name", WORLDS)
def test_the_worlds_are_plainly_fair_and_unfair(name):
    assert world(name, False).run().verdict == "within"
    assert world(name, True).run().verdict == world(name, True).unfair


@pytest.mark.long
@pytest.mark.parametrize(("name", "mishap"), PAIRS)
def test_a_mishap_gives_no_false_verdict(name, mishap):
    fair, unfair = (MISHAPS[mishap].spoil(world(name, each)) for each in (False, True))
    (cleared, refusal), (found, advice) = attempt(fair), attempt(unfair)
    if MISHAPS[mishap].is_harmless:
        assert cleared, refusal
        assert (cleared.verdict, found.verdict) == ("within", unfair.unfair)
    assert not cleared or (cleared.verdict == "violation") == (mishap in fair.shows)
    followed = [
        attempt(unfair.having(**{option: value.strip('"')}))[0]
        for flag, value in dict.fromkeys(ADVICE.findall(advice))
        if takes(unfair, option := flag.replace("-", "_"))
    ]
    whole = world(name, True) if "blank" in mishap or "word" in mishap else unfair
    for result in filter(None, [found, *followed]):
        is_false = unfair.is_false_pass(result, whole) and not warns_of_the_other_side(result)
        assert not is_false, result.setup["command"]


OF_DECISIONS = ["parity", "error rates", "funnel", "monitor", "scan", "ranking", "classes"]
OF_DECISIONS += ["effect", "share", "checked labels", "score of classes"]


@pytest.mark.long
@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "office"}], ids=str)
@pytest.mark.parametrize("name", OF_DECISIONS)
def test_a_group_in_which_nobody_is_chosen_is_a_violation(name, design):
    """Such a group's rate has no variance, which must not be taken for a lack of evidence."""
    fair, random = world(name, False), np.random.default_rng(0)
    table = fair.table[:300].assign(w=random.lognormal(0, 0.5, 300), office=np.arange(300) // 10)
    nobody = [each for each in ("chosen", "screened", "truth") if each in table]
    table[nobody] = table[nobody].mul(~table.female, axis=0)
    table["score"] = table.score.mask(table.female, (0.3 * table.score).round(2))
    options = {option: column for option, column in design.items() if takes(fair, option)}
    options |= {"min_size": 20} if name == "scan" else {}
    assert fair.with_table(table).having(**options).run().verdict == "violation"
