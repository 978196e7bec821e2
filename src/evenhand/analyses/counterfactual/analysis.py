"""Load the table, model and graphs, run the chosen method under each graph, and merge."""

from __future__ import annotations

import dataclasses
from functools import partial

from evenhand.analyses.counterfactual.options import DECISION, CounterfactualOptions
from evenhand.analyses.counterfactual.person import identity, row_of
from evenhand.analyses.counterfactual.population import PopulationReader
from evenhand.analyses.counterfactual.premises import check_graph, with_premises
from evenhand.analyses.counterfactual.rivals import merge
from evenhand.analyses.counterfactual.strata.method import run_averages
from evenhand.analyses.counterfactual.structural.options import STRUCTURAL_ONLY
from evenhand.analyses.counterfactual.study import CausalOptions, Study
from evenhand.causal import Graph, bind_graph, load_graph
from evenhand.core.errors import BadOptionsError
from evenhand.data import Dataset
from evenhand.judge import Draft, Limit
from evenhand.models import Model
from evenhand.options import Percent


def run(table: Dataset, options: CounterfactualOptions) -> Draft:
    options = _checked(options)
    graphs, model = _graphs(options), options.load()
    person = Draft()
    if options.person:
        options = dataclasses.replace(options, row=row_of(table, options.person))
        said = f"Row {options.row:,} is the person whose {identity(options.person)}."
        person = Draft(setup={"row": options.row}, reading=[said])
    studies = [study_of(table, graph, model, options) for graph in graphs]
    if isinstance(options.tolerance, Percent):
        limit = _relative_limit(studies[0], options)
        options = dataclasses.replace(options, tolerance=limit.value)
        person += Draft(reading=limit.reading)
    draft = merge({study.bound.graph.name: _run_study(study, options) for study in studies})
    if options.criterion == (DECISION,):
        decisions = [each for each in draft.figures if each.criterion == DECISION]
        draft = dataclasses.replace(draft, figures=decisions)
    setup = {"method": options.method, "protected": studies[0].protected}
    return person + draft + Draft(setup=setup, unused=_unused(studies, options))


def _relative_limit(study: Study, options: CounterfactualOptions) -> Limit:
    """A percentage is of the mean score; where decisions are compared, it is so many points."""
    if options.threshold is not None and options.method != "structural":
        return Limit(float(options.tolerance))
    population = PopulationReader(study, dataclasses.replace(options, threshold=None)).people
    scores = next(iter(population.scores.values()))
    mean = population.origin + float(scores.wf.sum() / scores.w.sum())
    return Limit.of(options.tolerance, "score", mean, scores.spread)


def _unused(studies: list[Study], options: CounterfactualOptions) -> dict[str, str]:
    found, table = {}, studies[0].table
    if len(studies[0].protected) == 1:
        found["depth"] = "there is one --protected column, and so no intersection"
    observed = {name for study in studies for name in study.bound.observed}
    if observed.isdisjoint(map(table.column, options.categorical)):
        found["categorical"] = "it names no column of the graph"
    return found


def study_of(table: Dataset, graph: Graph, model: Model | None, options: CausalOptions) -> Study:
    """Match the options and a graph to the table's columns."""
    protected = tuple(dict.fromkeys(map(table.column, options.protected)))
    for flag, named in (("--set", options.set), ("--reference", options.reference)):
        for name in named:
            if table.column(name) not in protected:
                raise BadOptionsError(f'{flag} names "{name}", so add --protected {name}')
    bound = bind_graph(
        graph,
        table.columns,
        protected,
        score=None if options.score is None else table.column(options.score),
        inputs=model.columns(table.columns) if model and model.inputs is not None else None,
    )
    imposed = {table.column(name): value for name, value in options.set.items()}
    return Study(table, bound, model, protected, imposed, options.depth)


def answer(reader: PopulationReader, options: CounterfactualOptions) -> Draft:
    """Run the method, on the graph as given."""
    if options.method != "structural":
        return run_averages(reader, options)
    from evenhand.analyses.counterfactual.structural.method import run_structural

    return run_structural(reader, options)


def _run_study(study: Study, options: CounterfactualOptions) -> Draft:
    read = partial(PopulationReader, options=options, with_scores=options.method != "structural")
    reader = read(study)

    def answered(reader: PopulationReader) -> Draft:
        draft, model = answer(reader, options), study.model
        if options.row is None or options.allow or model is None or model.estimator is None:
            return draft
        from evenhand.analyses.counterfactual.exact_range import with_exact_ranges

        return with_exact_ranges(draft, reader.study, options)

    return with_premises(
        answered(reader),
        study,
        check_graph(reader),
        lambda variant: answered(read(variant)),
        by_paths=bool(options.allow),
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
        raise BadOptionsError("give --graph: a file of causes, with lines such as sex -> income")
    if not protected:
        raise BadOptionsError("give --protected, the column whose value might have been different")
    if (options.score is None) == (options.model is None):
        raise BadOptionsError(
            "give one of --score, a column of scores, and --model, what makes them"
        )
    if options.person and options.row is not None:
        raise BadOptionsError("--person and --row both name the person to explain; keep one")
    if options.set and options.reference:
        raise BadOptionsError("--set and --reference both name the value to impose; keep one")
    given = options.given()
    structural = [name for name in given if name in STRUCTURAL_ONLY]
    is_one = options.row is not None or bool(options.person)
    has_decision = is_one and options.threshold is not None
    if DECISION in options.criterion and not has_decision:
        raise BadOptionsError(
            f"{DECISION} is about one person's decision; give --row and --threshold"
        )
    if has_decision and options.method == "sequent" and options.discrete != "independent":
        structural = [name for name in structural if name not in ("discrete", "max_share")]
    if structural and options.method == "sequent":
        raise BadOptionsError(f"--{structural[0].replace('_', '-')} needs --method structural")
    method = "structural" if structural else options.method
    answered = "counterfactual_fairness" if method == "structural" else "counterfactual_effect"
    if others := [name for name in options.criterion if name not in (answered, DECISION)]:
        fitting = "strata" if method == "structural" else "structural"
        raise BadOptionsError(f"--method {method} cannot judge {others[0]}; use --method {fitting}")
    if method == "structural" and "estimator" in given:
        raise BadOptionsError("--estimator belongs to --method strata and sequent; leave it out")
    return dataclasses.replace(options, protected=protected, group=(), method=method)
