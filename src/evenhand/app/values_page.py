"""The Values page: which labels mean yes, which mean the same, and the order of a funnel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from evenhand.app.fields import Field, FormSection, fields_of, keywords_of, same
from evenhand.app.jobs import Job
from evenhand.app.store import Choices
from evenhand.core.errors import BadOptionsError, BadValueError, quoted
from evenhand.core.vocabulary import (
    TRUE_WORDS,
    is_negated,
    participle_in,
    side_suggested_by,
    sounds_undecided,
)
from evenhand.core.wording import counted, percent
from evenhand.data.recoding import BLANK
from evenhand.data.values.labels import similar_labels
from evenhand.data.values.words import YES_OR_NO, is_undisclosed, spelling_key
from evenhand.data.where import as_name, narrowed, one_of_these
from evenhand.workflows.recognising import TableProfile, stage_of

_UNKNOWN, _ITSELF, _EMPTY = "(unknown)", "(itself)", "left empty"
_AT_NUMBERS = "Numbers, such as 25,45. Each begins a new band."
_AT_DATES = (
    "Dates, such as 1986-12-31. Each begins a new band. To part ages at 40, give the date 40 years "
    "before the decisions."
)


@dataclass(frozen=True)
class ValuesPage:
    """The page that asks what the columns' values mean."""

    job: Job
    look: TableProfile
    roles: Mapping[str, Any]
    choices: Choices

    def sections(self) -> Iterator[FormSection]:
        for role in ("decision", "outcome"):
            if role in self.roles:
                yield FormSection(f"The {role}", list(self._positive(role, self.roles[role])))
        if stages := self.roles.get("stages"):
            lead = "Number them from the first to the last."
            if len(stages) == 1:
                lead += " Labels with the same number are one stage."
            yield FormSection("The stages", list(self._stages(stages)), lead)
        for column in self.roles.get("group", ()):
            fields = list(self._groups(column))
            lead = "" if fields else "It has too many labels to list. Each is a group."
            yield FormSection(f"Groups by {column}", fields, lead)

    def _positive(self, role: str, column: str) -> Iterator[Field]:
        name, labels = f"{role}/{column}", self.look.labels[column]
        done = self.job.done if role == "decision" else ""
        if labels is None:
            question = f"When was a person {done}?" if done else f"When is the {role} a yes?"
            is_date = column in self.look.dates
            help = f"Write a condition, such as: {column} >= 90. A blank is left out."
            if is_date:
                help = "This condition counts anyone with a date as a yes, and a blank as a no."
            usual = [f"{as_name(column)} is not missing"] if is_date else []
            yield Field(name, question, default=usual, help=help, option=role)
            return
        default = self._proposed(role, column, labels)
        meaning = f"that the person was {done}" if done else "yes"
        question = f"Which values of “{column}” mean {meaning}?"
        yield Field(name, question, "boxes", _with_rows(labels), default, option=role)
        if role == "decision" and len(labels) > 2:
            yield Field(
                f"undecided/{column}",
                "Do any mean that no decision was made?",
                "boxes",
                _with_rows(labels),
                [label for label in labels if sounds_undecided(label)],
                "Such as people who withdrew. They are left out. Every other value counts as a no.",
                option="missing",
            )

        if role == "decision" and (blank := self.look.count - sum(labels.values())):
            yield Field(
                f"blank/{column}",
                f"“{column}” is blank in {counted(blank)}. What does that mean?",
                "radios",
                {
                    "no": f"They were not {done}" if done else "It means no",
                    "unknown": "It is not known",
                },
                must_answer=True,
                proposal="no" if len(labels) == 1 else "",
            )

    def _proposed(self, role: str, column: str, labels: Mapping[str, int]) -> list[str]:
        """The labels that mean yes, where the table's own words leave no doubt about any label."""
        side = self.job.side if role == "decision" else ""
        if {*map(spelling_key, labels)} <= YES_OR_NO:
            is_meant = not side or side_suggested_by(column) == side
            return [label for label in labels if is_meant and spelling_key(label) in TRUE_WORDS]
        side = side or self.look.decisions.get(column, "")
        plain = {v: side_suggested_by(v) for v in labels if participle_in(v)}
        yes = [label for label in plain if plain[label] == side]
        rest = labels.keys() - {label for label in plain if plain[label]}
        return yes if all(is_negated(label) or sounds_undecided(label) for label in rest) else []

    def _stages(self, columns: list[str]) -> Iterator[Field]:
        usual: dict[str, Any]
        if len(columns) == 1:
            shown = _with_rows(self.look.labels[columns[0]] or {})
            usual = {label: at for label in shown if (at := stage_of(label)) is not None}
        else:
            shares = {n: self.look.reached[n] for n in columns if n in self.look.reached}
            shown = {
                n: f"{n} ({percent(shares[n])} of rows)" if n in shares else n for n in columns
            }
            # Fewer people reach each stage than the one before it.
            usual = {name: (-share, stage_of(name) or 0, name) for name, share in shares.items()}
        order = sorted(set(usual.values()))
        number = {name: order.index(place) + 1 for name, place in usual.items()}
        places = {"": "choose", **{str(n): f"stage {n}" for n in range(1, len(shown) + 1)}}
        places |= {_UNKNOWN: "to be left out"} if len(columns) == 1 else {}
        for name in sorted(shown, key=lambda name: number.get(name, len(shown) + 1)):
            default = [str(number.get(name, _UNKNOWN if sounds_undecided(name) else ""))]
            label = f"{shown[name]} is"
            yield Field(f"stage/{name}", label, "row", places, default, option="stages")

    def _groups(self, column: str) -> Iterator[Field]:
        labels, is_age = self.look.labels[column], column in self.look.guesses.get("bins", {})
        if is_age or (labels is None and column in (*self.look.numeric, *self.look.dates)):
            yield Field(
                f"bins/{column}",
                "Cut into bands at",
                default=[self.job.age_cuts] if is_age else [],
                help=_AT_DATES if column in self.look.dates else _AT_NUMBERS,
                option="bins",
                must_answer=labels is None,
            )
            if odd := self.look.odd_ages.get(column):
                words = "These are no ages. Which mean that the age is not known?"
                yield Field(f"odd/{column}", words, "boxes", same(odd), odd, option="missing")
        elif labels is not None:
            yield from self._labels(column, labels)

    def _labels(self, column: str, labels: dict[str, int]) -> Iterator[Field]:
        named = [label for label in labels if not is_undisclosed(label)]
        spelt = {v: max(alike, key=len) for alike in similar_labels(named) for v in alike}
        for label, words in _with_rows(labels).items():
            fates = {_ITSELF: "a group of its own", _UNKNOWN: "unknown"}
            fates |= {f"={other}": f"the same as {other}" for other in named if other != label}
            is_known = label in named and label not in self.look.odd_ages.get(column, ())
            usual = [_ITSELF if is_known else _UNKNOWN]
            field = Field(
                f"label/{column}/{label}", f"{words} is", "row", fates, usual, option="recode"
            )
            if (fuller := spelt.get(label, label)) != label:
                field = replace(
                    field,
                    choices={"": "choose", f"={fuller}": "", **fates},
                    default=[""],
                    help=f"This seems to be another spelling of {fuller}.",
                    must_answer=True,
                    proposal=f"={fuller}",
                )
            yield field
        if column in self.look.numeric:
            for label in named:
                words = f"In the report, call {label}"
                yield Field(f"name/{column}/{label}", words, placeholder=label, option="recode")
        others = {_ITSELF: "every other group"} | {f"={label}": label for label in named}
        name, words = f"reference/{column}", "Compare each group with"
        usual = [f"={label}" for label in named if label.casefold() in self.job.controls]
        yield Field(name, words, "row", others, usual[:1] or [_ITSELF], option="reference")

    def keywords(self) -> dict[str, Any]:
        """The roles, with the values that this page adds to them."""
        chosen = keywords_of(fields_of(self.sections()), self.choices)
        found = {**self.roles, "bins": {}, "missing": {}, "recode": {}, "reference": {}}
        for role in ("decision", "outcome"):
            if column := self.roles.get(role):
                if not (positive := chosen.get(f"{role}/{column}")):
                    raise BadOptionsError(f"--{role} needs an answer")
                found[role] = positive if isinstance(positive, str) else {column: positive}
        for column, meaning in _under("blank/", chosen).items():
            found["recode"] |= {column: {BLANK: _EMPTY}} if meaning == "no" else {}
        found["missing"] |= _under("odd/", chosen)
        for column, undecided in _under("undecided/", chosen).items():
            _leave_out(found, column, undecided)
        fates = {column: _fates(column, chosen) for column in self.roles["group"]}
        groups = {fate for own in fates.values() for fate in own.values()} - {_UNKNOWN}
        if any(map(is_undisclosed, groups)):
            found["keep_undisclosed"] = True
        for column, own in fates.items():
            if cuts := chosen.get(f"bins/{column}"):
                found["bins"][column] = cuts
            if (given := chosen.get(f"reference/{column}", _ITSELF)) != _ITSELF:
                found["reference"][column] = own[given[1:]]
                if own[given[1:]] == _UNKNOWN:
                    raise BadValueError(
                        f'--reference cannot be "{given[1:]}", which is now unknown'
                    )
            if "keep_undisclosed" not in found:  # They are unknown without being named.
                own = {k: v for k, v in own.items() if v != _UNKNOWN or not is_undisclosed(k)}
            _merge(found, column, own)
        if columns := self.roles.get("stages"):
            found["stages"] = self._funnel(columns, _under("stage/", chosen), found)
        return found

    def _funnel(self, columns: list[str], places: dict[str, str], found: dict[str, Any]) -> Any:
        rows = (
            (self.look.labels[columns[0]] or {}) if len(columns) == 1 else dict.fromkeys(columns, 0)
        )
        if not rows:
            raise BadValueError(f'"{columns[0]}" has too many values to be stages; choose another')
        if blank := [name for name in rows if not places.get(name)]:
            raise BadOptionsError(f"--stages needs a place for {quoted(blank)}")
        # The commonest label at each place gives the stage its name.
        kept = sorted((name for name in rows if places[name] != _UNKNOWN), key=rows.__getitem__)
        by_place = {int(places[name]): name for name in kept}
        ordered = [by_place[place] for place in sorted(by_place)]
        if len(columns) > 1:
            if len(ordered) < len(columns):
                raise BadValueError("--stages has two columns with one number; give each its own")
            return ordered
        fates = {name: by_place[int(places[name])] if name in kept else _UNKNOWN for name in rows}
        _merge(found, columns[0], fates)
        return [{columns[0]: ordered}]


def _with_rows(labels: Mapping[str, int]) -> dict[str, str]:
    return {label: f"{label} ({counted(rows)})" for label, rows in labels.items()}


def _leave_out(found: dict[str, Any], column: str, labels: list[str]) -> None:
    if both := [label for label in labels if label in found["decision"][column]]:
        raise BadValueError(
            f"--missing holds {quoted(both)}, which also means yes; untick it in one"
        )
    if "unique" in found:  # A filter would let an earlier row stand for someone who withdrew.
        found["missing"][column] = labels
        return
    # A blank is no withdrawal, and stays in the account of those whose decision is unknown.
    decided = f"({as_name(column)} is missing or {one_of_these(column, labels, negated=True)})"
    found["where"] = narrowed(found.get("where"), decided)


def _fates(column: str, chosen: Mapping[str, Any]) -> dict[str, str]:
    """The group that each label ends in, under the name that the user gave it."""
    fates, names = (_under(f"{part}/{column}/", chosen) for part in ("label", "name"))
    ends = {label: _followed(label, fates) for label in fates}
    return {label: names.get(end, end) for label, end in ends.items()}


def _under(start: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    return {name[len(start) :]: value for name, value in chosen.items() if name.startswith(start)}


def _merge(found: dict[str, Any], column: str, fates: Mapping[str, str]) -> None:
    for label, fate in fates.items():
        if fate == _UNKNOWN:
            found["missing"].setdefault(column, []).append(label)
        elif fate != label:
            found["recode"].setdefault(column, {})[label] = fate


def _followed(label: str, fates: Mapping[str, str]) -> str:
    """Where a label ends up, if it is the same as one that is the same as another."""
    seen = [label]
    while (fate := fates.get(seen[-1], _ITSELF)).startswith("="):
        if fate[1:] in seen:
            return min(seen[seen.index(fate[1:]) :])
        seen.append(fate[1:])
    return _UNKNOWN if fate == _UNKNOWN else seen[-1]
