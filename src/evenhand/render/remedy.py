"""A repair in plain words: the rule, who gains and loses by it, and what it costs."""

import re
from collections.abc import Sequence

from evenhand.core.metrics import CRITERIA
from evenhand.core.results import Cell, Result
from evenhand.core.tables import CUT_OFFS, FRONTIER, GAINS, TableType
from evenhand.core.wording import listed, people, percent
from evenhand.render import digest, phrases
from evenhand.render.answers import TO_DO, Answer, Opening, Side
from evenhand.render.grids import as_number
from evenhand.render.phrases import among, provisos_of
from evenhand.render.plain import Comparison

_MOST_CUT_OFFS = 6
_TELLING = re.compile("levels down|rule reverses")
_LAWFUL = (
    "Ask counsel whether it may be used: some laws forbid a rule that looks at a person's group."
)
_TRY = "Try it on new cases, and go on auditing it."


def _records(result: Result, kind: TableType) -> list[dict[str, Cell]]:
    return [row for table in kind.found_in(result) for row in table.records()]


def _total(rows: Sequence[dict[str, Cell]], column: str) -> float:
    return sum(as_number(row[column]) or 0 for row in rows)


def _moves(result: Result) -> str:
    if not (rows := _records(result, GAINS)):
        return ""
    gain, lose = (_total(rows, name) for name in ("people_gaining", "people_losing"))
    lost = f"about {lose:,.0f} would lose it" if lose else "nobody would lose it"
    # A refitted model is tested on a held-out part, and these counts are of that part alone.
    tested = f"Of the {people(_total(rows, 'people'))} it was tested on"
    return f"{tested}, about {people(gain)} would gain the better decision, and {lost}."


def _rule(result: Result, by: str) -> str:
    if result.setup["method"] == "alternatives":
        return (
            "The model, fitted again, with one cut-off for everyone. It is not given a person's "
            f"{by}, though other columns may reveal that."
        )
    if result.setup["method"] == "residuals":
        return f"A new formula, from which the stated effects of {by} are taken out."
    cuts = _records(result, CUT_OFFS)
    side = f"A yes goes to {result.setup.get('positive_side') or 'high'} scores."
    if any(row.get("chance_by_lot") for row in cuts):
        return f"Cut-offs by group, and a lottery for some people. The report has both. {side}"
    each = [f"{row['group']}: {row['cut_off']}".replace(" × ", " and ") for row in cuts]
    more = "; the report has the rest" * (len(each) > _MOST_CUT_OFFS)
    shown = "; ".join(each[:_MOST_CUT_OFFS])
    return f"A cut-off of the score for each group. {shown}{more}. {side}"


def _question(result: Result) -> tuple[str, str | None]:
    """A result of the first release records none, and judged the favourable ratio alone."""
    return result.setup.get("ratio_of") or "favourable", result.setup.get("judge_by")


def _using(result: Result) -> str:
    reads_group = result.setup["method"] != "alternatives"
    return f"{_LAWFUL} {_TRY}" if reads_group else _TRY


def opening_of(result: Result) -> Opening:
    finding, by = digest.in_order(result.findings)[0], listed(list(result.setup["group"]))
    if not result.setup.get("chosen_rule"):
        step = phrases.without_flags(finding.next_step or "") or "Collect more data."
        means = "That does not show that none exists, nor that the rule in use is the best one."
        said = [Answer("What that means", "", means), Answer(TO_DO, "", step)]
        return Opening(result, f"No rule was found that is shown to meet the limits by {by}.", said)
    scope = provisos_of(result) + among(result.findings)
    scope += phrases.IF_CAUSES * (result.setup["method"] == "residuals")
    headline = f"A proposed rule is shown to meet the limits by {by}{scope}."
    gains, said, sides = _records(result, GAINS), [], []
    if gains:
        most = max(gains, key=lambda row: as_number(row["people_gaining"]) or 0)
        name = str(most["group"]).replace(" × ", " and ") if most["people_gaining"] else "Nobody"
        own = f"About {most['people_gaining']:,} of {most['people']:,} gain. "
        own *= bool(most["people_gaining"])
        said.append(Answer("Who gains most", name, own + _moves(result)))
        sides = [
            Side(f"{name}, {when}", as_number(most[column]) or 0, "")
            for when, column in (("now", "favoured_before"), ("with it", "favoured_after"))
        ] * bool(most["people_gaining"])
    right = {row["role"]: as_number(row["accuracy"]) for row in _records(result, FRONTIER)}
    if new := right.get("chosen"):
        old = f", against {percent(before)} now" if (before := right.get("original")) else ""
        said.append(Answer("How often it is right", percent(new), f"On those tested{old}."))
    odds = f"{1 / (1 - result.setup['level']):.0f}"
    sure = f"At most about 1 such search in {odds} gives a rule that fails on people like these."
    said.append(Answer("How sure we are", "Confident", sure))
    said.append(Answer("The rule", "", _rule(result, by)))
    said.append(Answer(TO_DO, "", _using(result)))
    further = [phrases.without_flags(each) for each in result.warnings if _TELLING.search(each)]
    asked = [CRITERIA[f.criterion].question for f in result.findings if f.criterion in CRITERIA]
    further += [f"The limits are on this alone: {' '.join(dict.fromkeys(asked))}"] * bool(asked)
    is_burden = result.setup["positive_is"] == "burden"
    if is_burden and "ratio_of" not in result.setup and finding.criterion == "demographic_parity":
        further.append(
            "It was made for the share who are spared, and not for the share who are not."
        )
    further += ["The verdict is on the proposed rule, and not on the one in use."]
    return Opening(result, headline, said, sides, "Those who get the better decision.", further)


def next_step(told: Comparison, results: Sequence[Result]) -> str:
    """What a repair for the same groups and criterion found, if one came with the audit."""
    wanted = told.finding.criterion, told.finding.attributes, told.finding.tolerance
    for result in results:
        # With no reference, a repair covers every pair.
        names = ["positive_is", "strata", *["reference"] * bool(result.setup.get("reference"))]
        names += ["outcome"] * (told.gap.metric != "favourable_rate")
        is_same = all(result.setup.get(name) == told.result.setup.get(name) for name in names)
        is_same &= _question(result) == _question(told.result)
        passed = (each for each in result.findings if each.verdict == "within")
        met = [(each.criterion, each.attributes, each.tolerance) for each in passed]
        if result.setup.get("chosen_rule") and is_same and wanted in met:
            # An audit's threshold always selects the high scores.
            is_turned = result.setup.get("positive_side") == "low" and not result.setup["decision"]
            is_original = phrases.decided_by(result) == phrases.decided_by(told.result)
            moves = _moves(result) if is_original and not is_turned else ""
            found = f"A rule was found that meets this limit{among(result.findings)}."
            said = [found, moves, _using(result)]
            return " ".join(filter(None, said))
    return ""
