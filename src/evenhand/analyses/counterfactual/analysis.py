"""Load the table, model and graphs, run the chosen method under each graph, and merge."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from evenhand.analyses.counterfactual.options import CounterfactualOptions
from evenhand.analyses.counterfactual.population import Reader
from evenhand.analyses.counterfactual.premises import check_graph, with_premises
from evenhand.analyses.counterfactual.rivals import merge
from evenhand.analyses.counterfactual.strata.method import run_averages
from evenhand.analyses.counterfactual.structural.options import STRUCTURAL_ONLY
from evenhand.analyses.counterfactual.study import CausalOptions, Study
from evenhand.causal import Graph, bind_graph, load_graph
from evenhand.data import Dataset
from evenhand.data.values.words import spelling_key
from evenhand.errors import InputError
from evenhand.judge import Draft
from evenhand.models import Model


def run(table: Dataset, options: CounterfactualOptions) -> Draft:
    options = _checked(options)
    graphs, model = _graphs(options), options.load()
    person = Draft()
    if options.person:
        options = dataclasses.replace(options, row=_row_of(table, options.person))
        said = f"Row {options.row:,} is the person whose {_identity(options.person)}."
        person = Draft(setup={"row": options.row}, reading=[said])
    studies = [study_of(table, graph, model, options) for graph in graphs]
    draft = merge({study.bound.graph.name: _run_study(study, options) for study in studies})
    return (
        person + draft + Draft(setup={"method": options.method, "protected": studies[0].protected})
    )


def study_of(table: Dataset, graph: Graph, model: Model | None, options: CausalOptions) -> Study:
    """Match the options and a graph to the table's columns."""
    protected = tuple(dict.fromkeys(map(table.column, options.protected)))
    for flag, named in (("--set", options.set), ("--reference", options.reference)):
        for name in named:
            if table.column(name) not in protected:
                raise InputError(f'{flag} names "{name}", so add --protected {name}')
    bound = bind_graph(
        graph,
        table.columns,
        protected,
        score=None if options.score is None else table.column(options.score),
        inputs=model.columns(table.columns) if model and model.inputs is not None else None,
    )
    imposed = {table.column(name): value for name, value in options.set.items()}
    return Study(table, bound, model, protected, imposed, options.depth)


def _row_of(table: Dataset, person: Mapping[str, str]) -> int:
    """The one row that has these identifiers."""
    matches = []
    for column, value in person.items():
        wanted = spelling_key(value)
        texts = enumerate(table.texts(column), start=1)
        matches.append({row for row, text in texts if text and spelling_key(text) == wanted})
    rows = sorted(set.intersection(*matches))
    if not rows:
        raise InputError(f"{table.name} has nobody whose {_identity(person)}; check --person")
    if len(rows) > 1:
        raise InputError(
            f"{table.name} has {len(rows):,} rows whose {_identity(person)}, the first being "
            f"{rows[0]:,} and {rows[1]:,}; repeat --person with another column, or give --row"
        )
    return rows[0]


def _identity(person: Mapping[str, str]) -> str:
    return " and ".join(f'{column} is "{value}"' for column, value in person.items())


def _run_study(study: Study, options: CounterfactualOptions) -> Draft:
    is_structural = options.method == "structural"
    reader = Reader(study, options, with_scores=not is_structural)

    def answer(variant: Study) -> Draft:
        if is_structural:
            from evenhand.analyses.counterfactual.structural.method import run_structural

            return run_structural(variant, options)
        return run_averages(reader if variant is study else Reader(variant, options), options)

    return with_premises(
        answer(study), study, check_graph(reader), answer, by_paths=bool(options.allow)
    )


def _graphs(options: CounterfactualOptions) -> list[Graph]:
    graphs: list[Graph] = []
    for number, source in enumerate(options.graph, start=1):
        graph = load_graph(source, f"graph {number}" if len(options.graph) > 1 else "the graph")
        if any(graph.name == other.name for other in graphs):
            graph = dataclasses.replace(graph, name=f"{graph.name} ({number})")
        graphs.append(graph)
    return graphs


def _checked(options: CounterfactualOptions) -> CounterfactualOptions:
    """Refuse options that do not go together, and resolve those that imply others."""
    protected = tuple(dict.fromkeys((*options.protected, *options.group))) or tuple(options.set)
    if not options.graph:
        raise InputError("give --graph: a file of causes, with lines such as sex -> income")
    if not protected:
        raise InputError("give --protected, the column whose value might have been different")
    if (options.score is None) == (options.model is None):
        raise InputError("give one of --score, a column of scores, and --model, what makes them")
    if options.person and options.row is not None:
        raise InputError("--person and --row both name the person to explain; keep one")
    if options.set and options.reference:
        raise InputError("--set and --reference both name the value to impose; keep one")
    given = options.given()
    structural = [name for name in given if name in STRUCTURAL_ONLY]
    if structural and options.method == "sequent":
        raise InputError(f"--{structural[0].replace('_', '-')} needs --method structural")
    method = "structural" if structural else options.method
    answered = "counterfactual_fairness" if method == "structural" else "counterfactual_effect"
    if others := [name for name in options.criterion if name != answered]:
        fitting = "strata" if method == "structural" else "structural"
        raise InputError(f"--method {method} cannot judge {others[0]}; use --method {fitting}")
    if method == "structural" and "estimator" in given:
        raise InputError("--estimator belongs to --method strata and sequent; leave it out")
    return dataclasses.replace(options, protected=protected, group=(), method=method)
