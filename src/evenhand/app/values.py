"""The Values page: which labels mean yes, which mean the same, and the order of a funnel."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evenhand.app.fields import Field, Section, same
from evenhand.core.errors import InputError, quoted
from evenhand.core.vocabulary import TRUE_WORDS
from evenhand.core.wording import counted
from evenhand.data.values.words import YES_OR_NO, is_undisclosed, spelling_key

_UNKNOWN, _ITSELF = "(unknown)", "(itself)"
_USUAL_STAGES = ("appl", "screen", "assess|test", "shortlist", "interview", "offer", "hire|accept")
Labels = dict[str, int] | None
"""A column's labels with their rows; None where they are too many to list."""


def columns_shown(roles: Mapping[str, Any]) -> list[str]:
    flags = [roles[role] for role in ("decision", "outcome") if role in roles]
    stages = roles.get("stages", [])
    return [*flags, *stages[: len(stages) == 1], *roles.get("group", ())]


@dataclass(frozen=True)
class Values:
    roles: Mapping[str, Any]
    guesses: Mapping[str, Any]
    labels: Mapping[str, Labels]

    def sections(self) -> Iterator[Section]:
        for role in ("decision", "outcome"):
            if role in self.roles:
                yield Section(f"The {role}", [self._positive(role, self.roles[role])])
        if stages := self.roles.get("stages"):
            lead = "Number them from the first to the last."
            if len(stages) == 1:
                lead += " Labels with the same number are one stage."
            yield Section("The stages", list(self._stages(stages)), lead)
        for column in self.roles.get("group", ()):
            yield Section(f"Groups by {column}", list(self._groups(column)))

    def _positive(self, role: str, column: str) -> Field:
        name, labels = f"{role}/{column}", self.labels[column]
        if labels is None:
            help = f"Write a condition, such as: {column} >= 90"
            return Field(name, f"When is the {role} a yes?", help=help, option=role)
        named = str(self.guesses.get(role, "")).removeprefix(f"{column}=")
        is_plain = {*map(spelling_key, labels)} <= YES_OR_NO
        default = [v for v in labels if v == named or (is_plain and spelling_key(v) in TRUE_WORDS)]
        shown = {label: f"{label} ({counted(rows)})" for label, rows in labels.items()}
        question = f"Which values of “{column}” mean yes?"
        return Field(name, question, "boxes", shown, default, option=role)

    def _stages(self, columns: list[str]) -> Iterator[Field]:
        shown, usual = same(columns), {name: at for at, name in enumerate(columns)}
        if len(columns) == 1:
            labels = self.labels[columns[0]] or {}
            shown = {label: f"{label} ({counted(rows)})" for label, rows in labels.items()}
            usual = {
                label: at
                for at, start in enumerate(_USUAL_STAGES)
                for label in labels
                # "Interviewed" has a plain place, and "Rejected after interview" has not.
                if re.fullmatch(rf"({start})\w*", label, re.IGNORECASE)
            }
        order = sorted(set(usual.values()))
        places = {"": "choose", **{str(n): f"stage {n}" for n in range(1, len(shown) + 1)}}
        places |= {_UNKNOWN: "to be left out"} if len(columns) == 1 else {}
        for name in sorted(shown, key=lambda name: usual.get(name, len(shown) + len(order))):
            default = [str(order.index(usual[name]) + 1)] if name in usual else [""]
            yield Field(
                f"stage/{name}", f"{shown[name]} is", "row", places, default, option="stages"
            )

    def _groups(self, column: str) -> Iterator[Field]:
        cuts, labels = self.guesses.get("bins", {}).get(column, ()), self.labels[column]
        if labels is None or cuts:
            yield Field(
                f"bins/{column}",
                "Cut into bands at",
                default=[",".join(f"{cut:g}" for cut in cuts)],
                help="Numbers or dates, such as 25,45.",
                option="bins",
            )
            return
        named = [label for label in labels if not is_undisclosed(label)]
        for label, rows in labels.items():
            fates = {_ITSELF: "a group of its own"} if label in named else {}
            fates |= {_UNKNOWN: "unknown"}
            fates |= {f"={other}": f"the same as {other}" for other in named if other != label}
            words, first = f"{label} ({counted(rows)}) is", [next(iter(fates))]
            yield Field(f"label/{column}/{label}", words, "row", fates, first, option="recode")
        others = {_ITSELF: "every other group"} | {f"={label}": label for label in named}
        name, words = f"reference/{column}", "Compare each group with"
        yield Field(name, words, "row", others, [_ITSELF], option="reference")

    def keywords(self, chosen: Mapping[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {"bins": {}, "missing": {}, "recode": {}, "reference": {}}
        for role in ("decision", "outcome"):
            if column := self.roles.get(role):
                if not (positive := chosen.get(f"{role}/{column}")):
                    raise InputError(f"--{role} needs to know which values of its column mean yes")
                found[role] = positive if isinstance(positive, str) else {column: positive}
        for column in self.roles["group"]:
            if cuts := chosen.get(f"bins/{column}"):
                found["bins"][column] = cuts
            fates = _under(f"label/{column}/", chosen)
            _merge(found, column, {label: _followed(label, fates) for label in fates})
            if (given := chosen.get(f"reference/{column}", _ITSELF)) != _ITSELF:
                found["reference"][column] = _followed(given[1:], fates)
                if found["reference"][column] == _UNKNOWN:
                    raise InputError(f'--reference cannot be "{given[1:]}", which is now unknown')
        if columns := self.roles.get("stages"):
            found["stages"] = self._funnel(columns, _under("stage/", chosen), found)
        return found

    def _funnel(self, columns: list[str], places: dict[str, str], found: dict[str, Any]) -> Any:
        rows = (self.labels[columns[0]] or {}) if len(columns) == 1 else dict.fromkeys(columns, 0)
        if not rows:
            raise InputError(f'"{columns[0]}" has too many values to be stages; choose another')
        if blank := [name for name in rows if not places.get(name)]:
            raise InputError(f"--stages needs a place for {quoted(blank)}")
        # The commonest label at each place gives the stage its name.
        kept = sorted((name for name in rows if places[name] != _UNKNOWN), key=rows.__getitem__)
        by_place = {int(places[name]): name for name in kept}
        ordered = [by_place[place] for place in sorted(by_place)]
        if len(columns) > 1:
            if len(ordered) < len(columns):
                raise InputError("--stages has two columns with one number; give each its own")
            return ordered
        fates = {name: by_place[int(places[name])] if name in kept else _UNKNOWN for name in rows}
        _merge(found, columns[0], fates, is_group=False)
        return [{columns[0]: ordered}]


def _under(start: str, chosen: Mapping[str, Any]) -> dict[str, str]:
    return {name[len(start) :]: value for name, value in chosen.items() if name.startswith(start)}


def _merge(
    found: dict[str, Any], column: str, fates: Mapping[str, str], is_group: bool = True
) -> None:
    for label, fate in fates.items():
        if fate == _UNKNOWN and not (is_group and is_undisclosed(label)):
            found["missing"].setdefault(column, []).append(label)
        elif fate not in (label, _UNKNOWN):
            found["recode"].setdefault(column, {})[label] = fate


def _followed(label: str, fates: Mapping[str, str]) -> str:
    """Where a label ends up, if it is the same as one that is the same as another."""
    seen = [label]
    while (fate := fates.get(seen[-1], _ITSELF)).startswith("="):
        if fate[1:] in seen:
            return min(seen[seen.index(fate[1:]) :])
        seen.append(fate[1:])
    return _UNKNOWN if fate == _UNKNOWN else seen[-1]
