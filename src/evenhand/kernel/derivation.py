"""Replays a numbered list of sequents, each assumed or drawn from earlier ones by a rule."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from evenhand.kernel import logic, reading
from evenhand.kernel.graph import Graph
from evenhand.kernel.reading import RefusalError, require
from evenhand.kernel.sequents import Sequent, looks_compound, read_sequent
from evenhand.kernel.theorem import Proved
from evenhand.kernel.weakening import weakening

KEYS = frozenset({"steps", "conclusion"})
MAX_STEPS = 10_000
MAX_WEAKENINGS = 100  # Each one walks the whole graph.


def check_logic(certificate: dict[str, Any]) -> Proved:
    return _replay(certificate, logic.RULES)


def check_weakening(certificate: dict[str, Any]) -> Proved:
    graph = Graph(certificate["graph"])
    proved = _replay(certificate, logic.RULES | {"weakening": (1, partial(weakening, graph))})
    require(certificate["steps"][-1]["rule"] == "weakening", "the last step must be a weakening")
    return proved._replace(hypotheses={"graph": graph.edges, **proved.hypotheses})


def _replay(
    certificate: dict[str, Any], rules: Mapping[str, tuple[int, Callable[..., None]]]
) -> Proved:
    derived: list[Sequent] = []
    assumed: list[Sequent] = []
    weakenings = 0
    for position, found in enumerate(reading.items(certificate["steps"], "steps", MAX_STEPS), 1):
        place = f"step {position}"
        step = reading.record(found, place, {"rule", "from", "sequent"})
        rule = reading.text(step["rule"], f"{place}: rule")
        require(rule == "assume" or rule in rules, f"{place}: {reading.show(rule)} is not a rule")
        try:
            weakenings += rule == "weakening"
            require(weakenings <= MAX_WEAKENINGS, f"the limit is {MAX_WEAKENINGS} weakenings")
            sequent = read_sequent(step["sequent"], "sequent")
            _refuse_unclear_atoms(step["sequent"])
            cited = [reading.count(line, "from") for line in reading.items(step["from"], "from")]
            require(all(0 < line < position for line in cited), "it may cite only earlier steps")
            if rule == "assume":
                require(not cited, "an assumption has no premises")
                assumed.append(sequent)
            else:
                premises, law = rules[rule]
                require(len(cited) == premises, f"the number of premises must be {premises}")
                law(*(derived[line - 1] for line in cited), sequent)
        except RefusalError as refusal:
            raise RefusalError(f"{place} ({rule}): {refusal}") from None
        derived.append(sequent)
    require(
        derived[-1:] == [read_sequent(certificate["conclusion"], "conclusion")],
        "the last step does not derive the conclusion",
    )
    return Proved(True, {"sequent": derived[-1]}, {"sequents": assumed})


def _refuse_unclear_atoms(sequent: dict[str, Any]) -> None:
    """Read as an atom, "a + b" would exclude "a" and block a path, and the sum does neither."""
    for part in (sequent["facts"], sequent.get("condition", {}), sequent["target"]):
        for written in part.values() if isinstance(part, dict) else part[1:]:
            if looks_compound(written):
                raise RefusalError(
                    f"the value {reading.show(written)} is unclear; write it as "
                    '{"sum": [...]}, {"not": [...]} or {"atom": ...}'
                )
