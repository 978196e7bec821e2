"""Read the model, bound its largest change, and then each person's decision."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from evenhand.analyses.certify.all_inputs import all_inputs
from evenhand.analyses.certify.asking import CertifyInputs, asked_of
from evenhand.analyses.certify.doubts import doubts_of
from evenhand.analyses.certify.options import CertifyOptions
from evenhand.analyses.certify.persons import everyone, one_person
from evenhand.analyses.running import source_of
from evenhand.core.metrics import is_share
from evenhand.core.results import Estimate, Table
from evenhand.core.wording import bound, in_full, listed, spoken
from evenhand.data import InputOptions, RowOptions, open_table
from evenhand.judge import Draft
from evenhand.models.structure.form import described
from evenhand.options import refuse_first


def run(data: Any, options: CertifyOptions) -> Draft:
    _check(data, options)
    model = options.load()
    assert model is not None
    with nullcontext() if data is None else open_table(data, options) as table:
        asked = asked_of(table, model, options)
        named = {"model_name": model.name, "model_fingerprint": model.fingerprint or ""}
        source = named if table is None else source_of(table, model)
    deadline, persons = time.monotonic() + options.time_limit, Draft()
    if options.row is not None:
        persons = one_person(asked, options, options.time_limit / 2)
    elif options.threshold is not None:
        persons = everyone(asked, options, options.time_limit / 2)
    pairs = all_inputs(asked, options, deadline)
    if options.row is not None and persons.figures:
        aside = [figures.with_details({"aside": True}) for figures in pairs.figures]
        found = persons + replace(pairs, figures=aside)
    else:
        found = pairs + persons
    doubts = list(doubts_of(asked, options.tolerance + (pairs.estimates[0].high or 0)))
    found = replace(found, figures=[each.with_caveats(*doubts) for each in found.figures])
    setup = {**source, "level": None, "scale": asked.question.reading.scale}
    shown = Draft(tables=[_bounds_table(found.estimates)])
    return shown + found + replace(_hypotheses(asked, options), setup=setup)


def _bounds_table(estimates: Sequence[Estimate]) -> Table:
    def end(estimate: Estimate, upper: bool) -> str:
        value = (estimate.high if upper else estimate.low) or 0.0
        if is_share(estimate.metric):
            return f"{bound(round(100 * value, 9), upper=upper)}%"
        return bound(value, upper=upper)

    rows = [(spoken(each.metric), end(each, False), end(each, True)) for each in estimates]
    columns = ("figure", "at_least", "at_most")
    return Table(name="bounds", title="Proved bounds", columns=columns, rows=rows)


def _check(data: Any, options: CertifyOptions) -> None:
    is_personal = options.threshold is not None or options.row is not None
    refuse_first(
        {
            "give --model, the fitted model to read": options.model is None,
            "give --protected, the column that should not matter; or --vary, for similar people": (
                not options.protected and (not options.vary or is_personal or options.graph)
            ),
            "--threshold and --row are about people; give their table": is_personal
            and data is None,
        }
    )
    if options.threshold is None or options.row is not None:
        options.refuse(
            ["max_share"], "is about everyone's decisions: give --threshold, and no --row"
        )
    if data is None:
        rows = [entry.name for entry in (*RowOptions.declared(), *InputOptions.declared())]
        options.refuse(rows, "says how to read a table; give one")


def _hypotheses(asked: CertifyInputs, options: CertifyOptions) -> Draft:
    question, plain = asked.question, asked.question.plain
    parts = dict.fromkeys(plain.names, "the same in both")
    parts |= {plain.names[at]: "an effect: any value" for at in question.free}
    parts |= dict.fromkeys(question.protected, "a copy of the attribute: any value")
    parts |= dict.fromkeys(asked.protected, "protected: any value")
    parts |= {name: f"differs by at most {in_full(radius)}" for name, radius in asked.vary.items()}
    assumptions = [
        "Inputs lie in the domain that the table of that name states, and numbers reach the model "
        "as 64-bit floats.",
        f"The library's arithmetic moves a raw score by at most {plain.rounding:g}, which every "
        "bound allows for.",
        "The causal graph is right; it was not tested against the data."
        if question.edges is not None
        else f"Columns that {listed(asked.attributes)} may affect are held fixed, so this says "
        "nothing of proxies; --graph frees them.",
    ]
    reading = question.reading
    said = [f"Changes are in the model's {reading.scale}{reading.of_class}."]
    if asked.people is not None and options.threshold is None and question.protected:
        said.append("Give --threshold to examine decisions too.")
    domain = Table(
        name="domain",
        title="The domain",
        columns=("column", "values", "in a pair"),
        rows=[(c.name, described(c), parts[c.name]) for c in plain.columns],
    )
    draft = Draft(reading=said, assumptions=assumptions, warnings=asked.warnings, tables=[domain])
    if asked.people is None:
        return draft
    return replace(
        draft, rows=asked.people.rows, warnings=[*asked.warnings, *asked.people.warnings]
    )
