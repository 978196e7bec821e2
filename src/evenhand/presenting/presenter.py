"""The presenter that every analysis starts from. It can word any finding from its facts."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from evenhand.core import metrics
from evenhand.core.facts import with_facts
from evenhand.core.results import Facts, Finding, Group, Result
from evenhand.core.tables import CUSTOMARY_TESTS
from evenhand.core.wording import (
    STANDARDISED,
    as_stated,
    capitalised,
    listed,
    one_in,
    people,
    spoken,
    whole_count,
)
from evenhand.presenting import findings, sizes
from evenhand.presenting.page import (
    HOW_MUCH,
    HOW_SURE,
    LOWER_OR_WORSE,
    TO_DO,
    WHO,
    Answer,
    Chart,
    Complaint,
    FirstPage,
)
from evenhand.presenting.phrases import day, name_of, the_group

_MOST_FURTHER = 4
_SURENESS = {
    "violation": ("Confident", "It is shown to be beyond the accepted limit."),
    "inconclusive": ("Not settled", "The evidence allows either answer."),
    "undefined": ("Cannot be judged", "The data do not hold what is needed."),
    "within": ("Confident", "It is shown to be inside the accepted limit."),
}
_INFERRED = {
    "violation": "Groups are inferred, so this rests on an assumption: that among people who are "
    "equally likely to be in the group, its true members are not the favoured ones.",
    "within": "Groups are inferred, but this rests on bounds that hold whoever the members are.",
}


class Presenter:
    """Says what a result means: its headline, key figures, first chart and advice.

    A subclass most often overrides `statement`, the sentence on one gap, and `after_violation`.
    A presenter reads a result's facts, codes and settings, and never its sentences.
    """

    subject: ClassVar[str] = ""
    """What a title calls this kind of result, such as "Ranking audit"."""
    counted: ClassVar[str] = "people"
    """What the figures count."""
    after_violation: ClassVar[str] = (
        "Check that the data are right, and trace the cause. Then change the rule, or record why "
        "it is needed and what else was tried."
    )
    """The advice after a violation whose finding gives none."""
    questions: ClassVar[Mapping[str, str]] = {}
    """By criterion, the question that it asks here, where the usual one does not fit."""
    has_group_tables: ClassVar[bool] = True
    """False where the estimates are not of groups that divide up the people."""
    plots_gaps_alone: ClassVar[bool] = False
    """Whether the report plots the listed gaps together, in place of a plot for each group."""
    is_proposal: ClassVar[bool] = False
    """Whether the findings are about a rule that is not in use."""
    compares_releases: ClassVar[bool] = False
    can_be_published: ClassVar[bool] = False
    """Whether a public summary of selection rates can be made from it."""

    def __init__(self, result: Result) -> None:
        self.result = with_facts(result)
        self.setup = result.setup

    # What every view shows, in the field's terms.

    @property
    def title(self) -> str:
        subject = self.subject or capitalised(spoken(self.result.analysis))
        usual = f"{subject}: {self.setup['data']}" if self.setup.get("data") else subject
        return str(self.setup.get("title") or usual)

    @property
    def own_conclusion(self) -> str:
        """The conclusion of an analysis whose answer is more than its verdicts, or else nothing.

        A result saves it as `setup["headline"]`. One that judges nothing states it there itself.
        """
        return str(self.setup.get("headline") or "")

    @property
    def conclusion(self) -> str:
        """The whole result in a sentence or two."""
        return self.own_conclusion or findings.conclusion(self.result.findings)

    @property
    def reading(self) -> list[str]:
        """Sentences on how the data were read, such as what counted as favourable."""
        said = self.setup.get("reading") or []
        return [str(each) for each in said] if isinstance(said, list) else [str(said)]

    @property
    def command(self) -> str:
        return str(self.setup.get("command") or "")

    @property
    def interval_name(self) -> str:
        level = self.setup.get("level")
        return f"{as_stated(level)} interval" if isinstance(level, float) else "interval"

    @property
    def period(self) -> str:
        """The span of time that the tables by group are about, if it is not the whole table's."""
        return ""

    @property
    def shows_people(self) -> bool:
        """Whether its documents may show people's rows. To name one row is to ask for it."""
        return bool(self.setup.get("row"))

    @cached_property
    def lead(self) -> Finding | None:
        """The finding that the first page is about."""
        return next(iter(findings.in_order(self.result.findings)), None)

    def question(self, finding: Finding) -> str:
        """What a finding's criterion asks, in plain words, if that is known."""
        criterion = metrics.CRITERIA.get(finding.criterion)
        return self.questions.get(finding.criterion) or (criterion.question if criterion else "")

    def advice(self, finding: Finding) -> str:
        """The next step, as every view gives it."""
        usual = {
            "violation": self.after_violation,
            "inconclusive": "Collect more data before relying on this system either way.",
            "undefined": "Supply what is missing, and run this again.",
            "within": "Run this again when the system, or the people it serves, change.",
        }
        return finding.next_step or usual[finding.verdict]

    @property
    def customary(self) -> list[tuple[Answer, bool]]:
        """A profile's figures for page one, each with whether it points to a problem."""
        return [
            (Answer(row["test"], row["result"], row["detail"]), bool(row["flags"]))
            for row in CUSTOMARY_TESTS.records_in(self.result)
        ]

    def complaint(self) -> Complaint | None:
        """The answer to one person, if the result is about one person's decision."""
        return None

    # The first page, in plain words.

    def first_page(self, beside: Sequence["Presenter"] = ()) -> FirstPage | None:
        """`beside` are the other results in the same document, which the page draws on too."""
        if (finding := self.lead) is None:
            return None
        answers = [self.who(finding), self.how_much(finding), self.how_sure(finding)]
        return FirstPage(
            headline=self.headline(finding),
            answers=[*filter(None, answers), *self.closing(finding, beside)],
            chart=self.chart(finding, finding.facts) if finding.facts else None,
            further=[*filter(None, self.further(finding, beside))],
            basis=self.basis,
        )

    def headline(self, finding: Finding) -> str:
        facts, verdict = finding.facts, finding.verdict
        deciding = [each for each in self.result.findings if each.verdict == verdict]
        names = listed(list(dict.fromkeys(name for each in deciding for name in each.attributes)))
        by = f" by {names}" if names else ""
        if verdict == "within":
            return self.all_clear(by, self.provisos + findings.among(deciding))
        if verdict == "undefined":
            return f"Fairness{by} could not be judged from these data."
        if facts and verdict == "violation":
            return self.statement(finding, facts)
        if facts and finding.failing_period:
            whole = "That is beyond the accepted limit, although all periods together pass."
            return f"{self.statement(finding, facts)} {whole}"
        if facts and not facts.may_be_chance:
            unsettled = "Whether that is beyond the accepted limit is not settled."
            return f"{self.statement(finding, facts)} {unsettled}"
        if verdict == "violation":
            return self.conclusion
        return f"No gap beyond the accepted limits is shown, but one{by} cannot be ruled out."

    def all_clear(self, by: str, scope: str) -> str:
        """The headline where every finding is `within`."""
        said = f"every gap that was tested is inside the accepted limits{scope}."
        return capitalised(f"{by.strip()}, {said}" if by else said)

    def statement(self, finding: Finding, facts: Facts) -> str:
        """One sentence on who gets more or less of what, with the figures."""
        first, measure = the_group(facts.first.group), self.measure(facts.metric)
        if facts.second is None:
            size = sizes.amount(facts, facts.value or 0)
            return capitalised(f"{self.among(finding)}the {measure} is {size} for {first}.")
        side, second = "higher" if facts.is_higher else "lower", the_group(facts.second.group)
        return capitalised(
            f"{self.among(finding)}the {measure} is {side} for {first} than for {second}"
            f"{sizes.both_values(facts)}."
        )

    def measure(self, metric: str) -> str:
        """What a metric measures, as it follows "the"."""
        return metrics.metric(metric).plain_words or spoken(metric)

    def subgroups(self, finding: Finding) -> list[str]:
        """Who is counted, where it is not everyone."""
        if period := finding.failing_period:
            first, last = map(day, period["ends"])
            return [f"those whose “{period['column']}” is from {first} to {last}"]
        return [
            f"people who are alike in {column}"
            if value == STANDARDISED
            else f"people whose {column} is {value}"
            for column, value in self.stratum(finding).items()
        ]

    def stratum(self, finding: Finding) -> Group:
        """The stratum of the finding's gap, as far as it is to be named."""
        return (finding.worst.stratum if finding.worst else None) or {}

    def among(self, finding: Finding) -> str:
        subgroups = self.subgroups(finding)
        subgroups[1:] = (each.removeprefix("people ") for each in subgroups[1:])
        return f"among {' and '.join(subgroups)}, " if subgroups else ""

    def in_one_stratum(self, finding: Finding) -> str:
        """A clause such as "among people whose Dept is A", if the gap is that of one stratum.

        In the other strata, the gap may be smaller or run the other way.
        """
        stratum = finding.worst.stratum if finding.worst else None
        is_part = self.setup.get("strata") and stratum and STANDARDISED not in stratum.values()
        return self.among(finding).removesuffix(", ") if is_part else ""

    def who(self, finding: Finding) -> Answer | None:
        if (facts := finding.facts) is None:
            return None
        question = {"violation": WHO, "inconclusive": "Who may be affected"}.get(finding.verdict)
        question = WHO if finding.failing_period or self._is_real_gap(finding) else question
        name = name_of(facts.first.group)
        if facts.second is None:
            return Answer(question or "Who was examined", capitalised(name), "")
        other = name_of(facts.second.group)
        if not question or facts.value == (1 if facts.kind == "ratio" else 0):
            return Answer("Who was compared", name, f"Compared with {other}.")
        if not facts.is_worse:
            return Answer("Who scores lower", name, f"Compared with {other}. {LOWER_OR_WORSE}")
        fare = "may fare" if facts.may_be_chance else "fare"
        where = f", {stratum}" if (stratum := self.in_one_stratum(finding)) else ""
        return Answer(question, name, f"They {fare} worse than {other}{where}.")

    def _is_real_gap(self, finding: Finding) -> bool:
        """Whether two groups are shown to differ, and only the size of the gap is in doubt."""
        facts = finding.facts
        is_gap = bool(facts and facts.second and not facts.may_be_chance)
        # A note on the side that was not judged is the one caveat that casts no doubt on the gap.
        is_doubted = any(each.code != "other_side" for each in finding.caveats)
        is_assumed = is_doubted or bool(self.setup.get("group_probability"))
        return finding.verdict == "inconclusive" and is_gap and not is_assumed

    def how_much(self, finding: Finding) -> Answer | None:
        if (facts := finding.facts) is None:
            return Answer("What was found", "", finding.summary)
        if not (detail := sizes.both_values(facts).removeprefix(": ")):
            return Answer(HOW_MUCH, sizes.of_gap(facts), metrics.metric(facts.metric).meaning)
        # Such a headline names no gap, so it has not said among whom this one is.
        is_unnamed = finding.verdict == "inconclusive" and facts.may_be_chance
        among = capitalised(self.among(finding)) if is_unnamed else ""
        said = [f"{among}{detail}."]
        if facts.excess_people and not (facts.may_be_chance and finding.verdict == "within"):
            said.append(
                f"At equal rates, about {sizes.so_many(facts.excess_people, self.counted)} "
                "would have fared "
                f"{'better' if facts.is_worse else 'otherwise'}."
            )
            if facts.may_be_chance:
                said.append("That may owe much to chance.")
        return Answer(HOW_MUCH, sizes.of_gap(facts), " ".join(said))

    def how_sure(self, finding: Finding) -> Answer:
        level, said = self.setup.get("level"), []
        if finding.facts and finding.failing_period:
            return Answer(HOW_SURE, "Confident", self.likely_range(finding, finding.facts))
        if self._is_real_gap(finding):
            said.append("There is a gap, but its size is uncertain.")
        if finding.facts:
            said.append(self.likely_range(finding, finding.facts))
        is_settled = finding.verdict in ("violation", "within")
        assumed = [each.text for each in finding.caveats if each.code == "assumed_typical"]
        if assumed and finding.verdict == "violation":
            said.append(f"Chance is unlikely to explain it, but {assumed[0]}.")
        elif is_settled and isinstance(level, float):
            system = "inside" if finding.verdict == "violation" else "beyond"
            said.append(
                f"A system {system} the limit would get this verdict at most 1 time in "
                f"{one_in(level)}."
            )
        if not is_settled:
            doubts = [each.text for each in finding.caveats if each.rules_out]
            said += [f"{capitalised(text)}." for text in doubts[:2]]
        if self.setup.get("group_probability"):
            said.append(_INFERRED.get(finding.verdict, ""))
        short, meaning = _SURENESS[finding.verdict]
        return Answer(HOW_SURE, short, " ".join(filter(None, said)) or meaning)

    def likely_range(self, finding: Finding, facts: Facts) -> str:
        limit = finding.tolerance if findings.tolerated(finding) else None
        judged = finding.worst.metric if finding.worst else facts.metric
        return sizes.likely_range(facts, self.measure(judged), limit)

    def closing(self, finding: Finding, beside: Sequence["Presenter"]) -> list[Answer]:
        """The answers that follow the key figures. The last says what to do.

        Advice on the sample's size is the finding's own, without what could have been detected.
        """
        step, said = finding.advice, self.advice(finding)
        if step and step.code == "more_people":
            count, group = step.arguments["people"], step.arguments["group"]
            whom = "" if not group or self.counted == "texts" else f" in {the_group(group)}"
            if whom and (others := step.arguments.get("other_groups")):
                whom += f", and more in {'the other group' if others == 1 else 'other groups'} too,"
            more = f"about {whole_count(count)} more {self.counted}"
            said = (
                f"Collect more data: {more}{whom} would be a start. If there are no more, report "
                "the gap with its range."
            )
            if count > 2 * (self.result.rows.people or self.result.rows.used):
                said = (
                    f"Report the gap with its range. To settle it would take {more}"
                    f"{whom.removesuffix(',')}, which may not be practical."
                )
        elif step and step.code == "too_near":
            said = (
                "No practical amount of data would settle it, since the gap lies so near the "
                "limit. Report the gap with its range."
            )
        if step and step.code in ("more_people", "too_near") and self._is_real_gap(finding):
            said += " Look for its cause in any case, since the gap itself is shown."
        return [Answer(TO_DO, "", said)]

    def chart(self, finding: Finding, facts: Facts) -> Chart | None:
        """The two figures of the headline, side by side."""
        if not facts.second or facts.first.value is None or facts.second.value is None:
            return None
        first, second = facts.first, facts.second
        bars = sizes.bars(
            facts,
            (name_of(first.group), first.value or 0),
            (name_of(second.group), second.value or 0),
            notes=[sizes.count_of(side, self.counted) for side in (first, second)],
        )
        is_shares = facts.unit == "share" and all(0 <= bar.value <= 1 for bar in bars)
        return Chart(self.caption(finding, facts), bars, is_shares)

    def caption(self, finding: Finding, facts: Facts) -> str:
        return capitalised(f"{self.among(finding)}the {self.measure(facts.metric)}.")

    def further(self, lead: Finding, beside: Sequence["Presenter"]) -> list[str]:
        """A sentence on each other violation, and then on the attributes that have none."""
        lines = [
            other.aside(finding, is_apart=other is not self)
            for other in (self, *beside)
            if not other.is_proposal
            for finding, _ in other.violations
            if finding is not lead
        ]
        lines = list(dict.fromkeys(lines))
        if len(lines) > _MOST_FURTHER:
            lines[_MOST_FURTHER:] = [f"The findings hold {len(lines) - _MOST_FURTHER:,} more."]
        if lead.verdict == "violation":
            in_use = (each for each in (self, *beside) if not each.is_proposal)
            lines.append(self._other_attributes([f for p in in_use for f in p.result.findings]))
        return lines

    def aside(self, finding: Finding, *, is_apart: bool) -> str:
        """A violation in one line. One from another result says which people it is about."""
        scope = [self.setup.get("title"), self.limits] if is_apart else []
        scope.append(finding.alarm and f"alarm of {day(finding.alarm)}")
        scoped, said = "; ".join(filter(None, scope)), self.headline(finding)
        return f"{said} ({capitalised(scoped)}.)" if scoped else said

    @cached_property
    def violations(self) -> list[tuple[Finding, list[Finding]]]:
        """Each violation that is news, with the later ones that only show the same again."""
        found: list[tuple[Finding, list[Finding]]] = []
        for finding in findings.in_order(self.result.findings):
            if finding.verdict == "violation" and not finding.is_aside:
                same = (echoes for earlier, echoes in found if self.repeats(finding, earlier))
                if (echoes := next(same, None)) is None:
                    found.append((finding, []))
                else:
                    echoes.append(finding)
        return found

    def repeats(self, later: Finding, earlier: Finding) -> bool:
        """Whether a violation is about the same group as an earlier one, or about a part of it."""
        if later.target != earlier.target and not self.setup.get("stages"):
            return False
        if not later.facts or not earlier.facts:
            return False
        named = earlier.facts.first.group
        if len(later.facts.first.group) > len(named) > 0:
            sides = filter(None, (later.facts.first, later.facts.second))
            return any(named.items() <= side.group.items() for side in sides)
        return later.facts.first.group == named and later.facts.is_worse and earlier.facts.is_worse

    def _other_attributes(self, every: Sequence[Finding]) -> str:
        """On the attributes with no violation. Any finding in the document can keep one open."""
        single = [f for f in self.result.findings if len(f.attributes) == 1 and not f.is_aside]
        verdicts = {
            name: findings.most_severe(each for each in every if each.attributes == (name,))
            for finding in single
            for name in finding.attributes
        }
        said = []
        if clear := [name for name, verdict in verdicts.items() if verdict == "within"]:
            scope = self.provisos + findings.among(f for f in single if f.attributes[0] in clear)
            if any(f.verdict != "within" and set(f.attributes) & set(clear) for f in every):
                said.append(self.all_clear(f" by {listed(clear)} alone", scope))
                said.append("That does not clear its combinations with other groups.")
            else:
                said.append(self.all_clear(f" by {listed(clear)}", scope))
        if unsettled := [n for n, v in verdicts.items() if v in ("inconclusive", "undefined")]:
            said.append(f"By {listed(unsettled)}, the data do not settle every question.")
        return " ".join(said)

    def explanation_for(self, audit: "Presenter", finding: Finding) -> str:
        """What this result says of the cause of another result's violation, if anything."""
        return ""

    def remedy_for(self, audit: "Presenter", finding: Finding) -> list[Answer]:
        """What this result proposes for another result's violation, ending in what to do."""
        return []

    # Whom the result is about.

    def has_same_people(self, other: "Presenter") -> bool:
        same = ("fingerprint", "where", "sample", "weight", "unique", "keep")
        return all(other.setup.get(name) == self.setup.get(name) for name in same)

    @property
    def limits(self) -> str:
        """How the people who were counted fall short of being everyone in the table."""
        said = {
            "where": f"only where {self.setup.get('where')}",
            "sample": "a random sample",
            "weight": "with survey weights",
        }
        return ", ".join(text for name, text in said.items() if self.setup.get(name))

    @property
    def provisos(self) -> str:
        """The settings that narrow what a clean result clears, as clauses to end a sentence."""
        said = ""
        if strata := self.setup.get("strata"):
            said += f", comparing only people who are alike in {listed(list(strata))}"
        if fixed := self.setup.get("set") or self.setup.get("reference"):
            names = listed([name_of({column: label}) for column, label in fixed.items()])
            said += f", comparing only with {names}"
        return said

    @property
    def based_on(self) -> str:
        rows = self.result.rows
        has_people = rows.used and self.counted == "people"
        return f"based on {people(rows.people or rows.used)}" if has_people else ""

    @property
    def basis(self) -> str:
        """Sentences on who was counted, and who was left out."""
        rows, said = self.result.rows, []
        if counted := ", ".join(filter(None, [self.based_on, self.limits])):
            title = f"“{self.setup['title']}”: " if self.setup.get("title") else ""
            said.append(capitalised(f"{title}{counted}."))
        if left := rows.read - rows.used:
            verb = "was" if left == 1 else "were"
            said.append(f"Of {rows.read:,} rows, {left:,} {verb} left out.")
        said += [f"The {name} of {people(n)} is unknown." for name, n in rows.unknown.items() if n]
        return " ".join(said)
