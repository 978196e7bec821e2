"""What each method hands back, and the last steps that they share."""

import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from evenhand.analyses.repair.goal import Goal
from evenhand.analyses.repair.rules import IN_SETUP, READING, Rule, document, save_rule
from evenhand.analyses.running import with_row_checks
from evenhand.core.files import write_file
from evenhand.core.version import __version__
from evenhand.core.wording import as_stated, percent
from evenhand.data import Counted, Dataset
from evenhand.judge import Draft, Narrative, Ruling


@dataclass(frozen=True)
class Proposal:
    """A method's rule, if it found one, with the audit that decides whether it is returned."""

    audit: Draft
    rule: Rule | None = None
    """It is returned only if every finding of the audit passes."""
    if_returned: Draft = field(default_factory=Draft)
    description: str = ""
    """Sentences on how the rule was made, and on what it costs."""
    meets: str | None = None
    """What it is held to, where that is not the goal's criteria."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What is saved beside the rule, by name."""
    is_fairer: bool = False
    """Whether it is returned for being fairer than the original, even if its audit fails."""

    @classmethod
    def of_one_group(cls, goal: Goal, people: Counted) -> "Proposal":
        why, step = "no two groups can be compared", "Give a --group that divides these people."
        return cls(Draft(warnings=people.warnings) + goal.unmet(people, why, step))


def _of_the_rule(narrative: Narrative, _: Ruling, *, step: str | None) -> Narrative:
    """A finding stands alone, and must not be taken for one on the decisions in use."""
    return replace(
        narrative,
        before=["This is about the proposed rule, and not the original.", *narrative.before],
        next_step=step or narrative.next_step,
    )


def concluded(proposal: Proposal, goal: Goal, table: Dataset) -> Draft:
    """The proposal's audit, with the rule if it passes. The rule is written if a path is given."""
    options, audit = goal.options, proposal.audit
    # With the doubts that the result will have, so that no rule is written which it then fails.
    checked = audit if proposal.rule is None else with_row_checks(audit, table, options)
    is_met = proposal.rule is not None and goal.is_met(checked)
    doubts = (each for ruling in goal.rulings(checked) for each in ruling.caveats)
    is_sound = proposal.is_fairer and not any("violation" in each.rules_out for each in doubts)
    is_returned = is_met or (proposal.rule is not None and is_sound)
    if proposal.rule is not None:
        start = "Try the rule" if options.rule else "Save the rule (--rule), try it"
        step = f"{start} on new cases (`evenhand apply`), and go on auditing it."
        about = partial(_of_the_rule, step=step if is_returned else None)
        audit = replace(audit, figures=[each.with_account(about) for each in audit.figures])
    if proposal.rule is None or not is_returned:
        if options.rule:
            print(f"{options.rule} was not written: no rule is returned.", file=sys.stderr)
        return audit + Draft(setup={IN_SETUP: None})
    meets = f"{proposal.meets or goal.stated}, by {goal.attributes}"
    if (covered := min(each.coverage for each in audit.figures)) < 1:
        meets += f", among the {percent(covered)} who could be judged"
    promise = (
        f"At most {as_stated(1 - options.level)} of repairs return a rule that misses {meets}, "
        "on new people drawn as these were."
    )
    if not is_met:
        promise = (
            f"The rule is shown to be fairer than the original, by {goal.attributes}. It is not "
            f"shown to meet {goal.stated}."
        )
    reading = {name: value for name, value in options.given().items() if name in READING}
    rule = structs.replace(
        proposal.rule,
        promise=promise,
        made_from={"data": table.name, "fingerprint": table.fingerprint(), "version": __version__},
        reading={**reading, "question": asdict(goal.question), **proposal.rule.reading},
    )
    if options.rule:
        for name, content in proposal.files.items():
            write_file(Path(options.rule).with_name(name), content)
        save_rule(rule, options.rule)
    described = [proposal.description] if proposal.description else []
    returned = Draft(reading=described, assumptions=[promise], setup={IN_SETUP: document(rule)})
    return returned + proposal.if_returned + audit
