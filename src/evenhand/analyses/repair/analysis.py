"""Checks what was asked, runs the method, and concludes."""

import importlib

from evenhand.analyses.repair.goal import Goal, share_of_places
from evenhand.analyses.repair.options import COSTS, OWN, RepairOptions
from evenhand.analyses.repair.proposal import concluded
from evenhand.core.errors import BadOptionsError
from evenhand.core.results import Table
from evenhand.core.tables import REQUIRED
from evenhand.data import Dataset, Query
from evenhand.judge import Draft
from evenhand.judge.decisions.question import PARITY
from evenhand.options import refuse_first
from evenhand.profiles import load_profile

_FEWEST_AMOUNTS = 6
_PROFILE = (
    "The profile {} does not bar this method here, which is no legal advice. For its tables, audit "
    "the rule's decisions."
)


def run(table: Dataset, options: RepairOptions) -> Draft:
    _check(options)
    goal = Goal(options)
    name = "amounts" if _is_of_amount(table, options) else options.method
    method = importlib.import_module(f"{__package__}.{name}")
    proposal = method.propose(table, goal)
    found = concluded(proposal, goal, table)
    favoured = "a negative one" if goal.is_burden else "it"
    side = f"A positive decision is a {options.positive_is}, so {favoured} is favourable."
    units = f'Values of "{options.cluster}"' if options.cluster else "People"
    context = Draft(
        setup=goal.question.setup,
        unused=goal.unused(),
        reading=[] if name == "amounts" else [side, goal.question.reading],
        assumptions=[
            f"{units} are independent draws, and new people come from the same process. If they "
            "or the model change, audit again.",
            *(
                ["The recorded outcomes are true, and were measured alike in every group."]
                if options.outcome
                else []
            ),
        ],
    )
    if options.profile and "repair" in (profile := load_profile(options.profile)).parts:
        from evenhand.analyses.repair.committee import with_tables

        return with_tables(found + context, proposal.description, profile, options)
    if options.profile:
        context += Draft(assumptions=[_PROFILE.format(options.profile)])
    if options.justification:
        text = [(options.justification,)]
        stated = Table(
            name="justification", title="Justification", columns=("text",), rows=text, kind=REQUIRED
        )
        context += Draft(tables=[stated])
    return found + context


def _is_of_amount(table: Dataset, options: RepairOptions) -> bool:
    if options.method != "residuals" or not table.find(str(options.outcome)):
        return False
    texts = table.texts(table.column(str(options.outcome)))
    return sum(any(map(str.isdigit, text or "")) for text in texts) >= _FEWEST_AMOUNTS


def check(table: Dataset, options: RepairOptions) -> None:
    _check(options)
    if options.places:
        share_of_places(options.places, Query(table, options).tally().count.sum())


def _check(options: RepairOptions) -> None:
    forbidden = load_profile(options.profile).forbids_reading_group if options.profile else None
    if options.method != "alternatives" and forbidden:
        raise BadOptionsError(
            f"--method {options.method} reads each person's group when it decides, and "
            f"{forbidden}; use --method alternatives, which never does"
        )
    for method, names in OWN.items():
        if method != options.method:
            options.refuse(names, f"belongs to --method {method}; leave it out")
    if options.method != "alternatives":
        why = "does not apply here: this method's rule holds for the finest intersection"
        options.refuse(["depth"], why)
    has_original = options.decision or options.threshold is not None
    refuse_first(
        {
            "repair needs --group, the column of groups to compare": not options.group,
            "--decision and --threshold both say what was decided; keep one": options.decision
            and options.threshold is not None,
            "--method thresholds moves cut-offs, so it needs --score COL or --model REF": (
                options.method == "thresholds" and not options.score
            ),
            "--method alternatives refits a model, so it needs --model and not --score": (
                options.method == "alternatives" and (options.model is None or options.score)
            ),
            "--adverse-only needs --reference COL=V, the group to fare no worse than": (
                options.adverse_only and not options.reference
            ),
            "--keep-volume and --places both say how many to select; keep one": (
                options.keep_volume and options.places
            ),
            "--method residuals needs --graph, with lines such as sex -> income": (
                options.method == "residuals" and options.graph is None
            ),
            "--method residuals cannot take --bins, since a band cannot be imposed on anyone": (
                options.method == "residuals" and options.bins
            ),
            f"--method {options.method} needs --outcome, the column to predict": (
                options.method != "thresholds" and not options.outcome
            ),
            "--threshold needs --score or --model, what it applies to": options.threshold
            is not None
            and not (options.score or options.model),
            "repair needs --outcome, to find an accurate rule; or else --threshold X or "
            "--places N, to say how many to select": not (
                options.outcome or has_original or options.places
            ),
            **{
                f"--criterion {name} needs --outcome, the column of true outcomes": name != PARITY
                and not options.outcome
                for name in options.criterion
            },
        }
    )
    if not options.outcome:
        options.refuse(COSTS, "needs --outcome, to tell which decisions are wrong")
    if options.has_fixed_volume:
        flag = (
            "--places" if options.places else "--max-loss" if options.max_loss else "--keep-volume"
        )
        options.refuse(COSTS, f"cannot go with {flag}, which fixes how many are selected")
