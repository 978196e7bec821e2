"""Every analysis, and the steps that they all share around their own work."""

import inspect
import os
import pkgutil
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import structs

from evenhand.core.errors import InputError
from evenhand.core.frozen import plain
from evenhand.core.messages import coded
from evenhand.core.metrics import Criterion, Metric, define
from evenhand.core.results import Result
from evenhand.core.version import __version__
from evenhand.models.options import ModelOptions
from evenhand.options import Options, Percent, as_list, flag_of

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from evenhand.data import Dataset
    from evenhand.judge import Draft
    from evenhand.models import Model
    from evenhand.presenting import Presenter

ENTRY_POINT = "evenhand.analyses"
Part = TypeVar("Part")


class Analysis:
    """One question that Evenhand answers, as a command, a function and a step of a plan.

    Parameters
    ----------
    name
        The name of the command, of the function and of the plan's `kind`.
    question
        What it answers, in one line. Lists of commands show this.
    options
        Its subclass of `Options`.
    run
        A function of an open table and the options, which returns a `Draft`.
    presenter
        Its subclass of `Presenter`. The default words any finding from its facts.
    metrics, criteria
        The unit and words of each metric that it adds, and the question of each criterion.
    needs_data
        Whether it refuses to run without a table.
    takes_table
        Whether `run` is handed an open table, and not whatever the user gave.

    Each of `options`, `run` and `presenter` may be a reference such as "package.module:name",
    which is then imported only when it is needed.
    """

    def __init__(
        self,
        name: str,
        question: str,
        *,
        options: type[Options] | str,
        run: "Callable[[Any, Any], Draft] | str",
        presenter: "type[Presenter] | str" = "evenhand.presenting:Presenter",
        metrics: Mapping[str, Metric] | None = None,
        criteria: Mapping[str, Criterion] | None = None,
        needs_data: bool = True,
        takes_table: bool = True,
    ) -> None:
        define(metrics or {}, criteria or {})
        self.name, self.question = name, question
        self.needs_data, self.takes_table = needs_data, takes_table
        self._options, self._function, self._presenter = options, run, presenter

    @property
    def options(self) -> type[Options]:
        return _resolved(self._options)

    @property
    def description(self) -> str:
        """The question, and then the docstring of the options."""
        return f"{self.question} {inspect.cleandoc(self.options.__doc__ or '')}".strip()

    @property
    def presenter(self) -> "type[Presenter]":
        return _resolved(self._presenter)

    def compute(self, data: Any, options: Options) -> Result:
        """Run, judge and word. This writes no file and applies no gate."""
        if data is None and self.needs_data and not options.needs_no_data:
            raise InputError(f"{self.name} needs data; give a file's path or a table")
        draft = self.draft(data, options)
        given = {e.name: _described(getattr(options, e.name)) for e in options.declared()}
        setup = {**given, "version": __version__, "command": self._command(data, options)}
        stated = options.stated()
        every = draft.all_unused() | options.unused()
        unused = {name: why for name, why in every.items() if name in stated}
        setup |= {"unused": list(unused)} if unused else {}
        warnings = [
            *options.cautions(),
            *(
                coded("no_effect", f"{flag_of(name)} had no effect: {why}.", option=name)
                for name, why in unused.items()
                if name not in options.inherited
            ),
            *draft.warnings,
        ]
        return replace(draft, setup={**setup, **draft.setup}, warnings=warnings).result(
            self.name, min_size=setup.get("min_size", 0), adjust=setup.get("adjust", "holm")
        )

    def draft(self, data: Any, options: Any) -> "Draft":
        model = options.load() if isinstance(options, ModelOptions) else None
        if model is None:
            return self._run(data, options, None)
        # A model gathers its warnings as it is called, and these must be of this run alone.
        model = replace(model, warnings={})
        found = self._run(data, replace(options, model=model), model)
        return replace(found, warnings=[*model.warnings.values(), *found.warnings])

    def _run(self, data: Any, options: Any, model: "Model | None") -> "Draft":
        from evenhand.data import open_table
        from evenhand.judge import Draft

        run: Callable[[Any, Any], Draft] = _resolved(self._function)
        if not self.takes_table or data is None:
            return run(data, options)
        with open_table(data, options) as table:
            reading: list[str] = []
            if model is not None and options.scores_as:
                from evenhand.models.scoring import with_scores

                table, options, said = with_scores(table, model, options)
                reading = [said]
            found = run(table, options)
            found = with_row_checks(found + Draft(warnings=table.unused_rules()), table, options)
            return Draft(setup=source_of(table, model), reading=reading) + found

    def _command(self, data: Any, options: Options) -> str:
        """The command line that repeats a run."""
        words = ["evenhand", self.name]
        if data is not None:
            words.append(os.fspath(data) if isinstance(data, str | os.PathLike) else "DATA")
        given = options.stated()
        for entry in options.declared():
            if entry.name not in given or entry.kind.is_output:
                continue
            value = _described(given[entry.name])
            if entry.kind.is_switch:
                words.append(entry.flag)
                continue
            if isinstance(value, dict):
                value = [f"{key}={_joined(item)}" for key, item in value.items()]
            for item in as_list(value) if entry.kind.repeatable else [value]:
                words += [entry.flag, _joined(item)]
        return shlex.join(words)


def _resolved(part: Part | str) -> Part:
    return cast(Part, pkgutil.resolve_name(part)) if isinstance(part, str) else part


def _built_in(name: str, question: str, **traits: Any) -> Analysis:
    """The analysis in the package `analyses/NAME`. It loads on use, which keeps --help quick."""
    package, title = f"evenhand.analyses.{name}", name.capitalize()
    return Analysis(
        name,
        question,
        options=f"{package}.options:{title}Options",
        run=f"{package}.analysis:run",
        presenter=f"{package}.present:{title}Presenter",
        **traits,
    )


class _Registry(Mapping[str, Analysis]):
    """Evenhand's own analyses, and after them those that installed packages add."""

    def __init__(self, *own: Analysis) -> None:
        self.built_in = {analysis.name: analysis for analysis in own}

    @cached_property
    def _added(self) -> dict[str, "EntryPoint"]:
        # Looking through the installed packages takes time, so only another name asks for it.
        from importlib.metadata import entry_points

        found = entry_points(group=ENTRY_POINT)
        return {each.name: each for each in found if each.name not in self.built_in}

    def __getitem__(self, name: str) -> Analysis:
        if name in self.built_in:
            return self.built_in[name]
        entry = self._added[name]
        try:
            found = entry.load()
        except Exception as error:
            raise InputError(
                f'the analysis "{name}" cannot be loaded from {entry.value} ({error}); reinstall '
                "or remove its package"
            ) from error
        if not isinstance(found, Analysis) or found.name != name:
            raise InputError(
                f'the entry point "{name}" names {entry.value}; make that an '
                f'evenhand.extend.Analysis whose name is "{name}"'
            )
        return found

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self._added

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self._added])

    def __len__(self) -> int:
        return len(self.built_in) + len(self._added)


ANALYSES = _Registry(
    _built_in("audit", "Are decisions or scores fair between groups?"),
    _built_in("monitor", "Has a live system become unfair, and since when?"),
    _built_in("scan", "Which subgroup is treated worst?"),
    _built_in("ranking", "Do groups get the same exposure in ranked lists?"),
    _built_in("regression", "Are numeric predictions equally good for each group?"),
    _built_in("compare", "Do distributions of predictions differ between groups or models?"),
    _built_in("counterfactual", "Would people be treated differently with another attribute?"),
    _built_in("individual", "Are similar people treated alike?"),
    _built_in("explain", "Which features account for a gap, and what is left?"),
    _built_in("repair", "What rule would meet the tolerance on new people?"),
    _built_in("swap", "Does a text's score change when only the name changes?", takes_table=False),
    _built_in(
        "certify",
        "How far can an attribute move the model's score, for any input?",
        needs_data=False,
        takes_table=False,
    ),
    _built_in("power", "How many people does an audit need?", needs_data=False, takes_table=False),
)
PROVE = _built_in("prove", "Derive a sequent, with a certificate.", takes_table=False)


def presenter_of(result: Result) -> "Presenter":
    """The presenter of a result. One whose analysis is not installed gets the default."""
    from evenhand.presenting.presenter import AdvicePresenter, ChangesPresenter, Presenter

    others: dict[str, type[Presenter]]
    others = {"prove": PROVE.presenter, "advise": AdvicePresenter, "changes": ChangesPresenter}
    if result.analysis in others:
        return others[result.analysis](result)
    is_known = result.analysis in ANALYSES
    return (ANALYSES[result.analysis].presenter if is_known else Presenter)(result)


def with_row_checks(found: "Draft", table: "Dataset", options: Options) -> "Draft":
    from evenhand.data.row_checks import check_rows
    from evenhand.data.selection import chosen_by_result
    from evenhand.judge import Draft, caveats

    sizes = [n for each in found.estimates[:50] for n in (each.n, each.count or 0)]
    checks = check_rows(table, options, [found.rows.read, *sizes])
    doubts = [caveats.counts_taken_for_people(checks.counts)] if checks.counts else []
    absent = (*found.rows.absent, *chosen_by_result(table, options))
    found = replace(found, rows=structs.replace(found.rows, repeats=checks.repeats, absent=absent))
    return Draft(warnings=checks.warnings, caveats=doubts) + found


def source_of(table: "Dataset", model: "Model | None" = None) -> dict[str, Any]:
    """What a result's setup says of its data and model."""
    named: dict[str, Any] = (
        {"model_name": model.name, "model_fingerprint": model.fingerprint or ""} if model else {}
    )
    if table.positive_labels:
        named["positive_labels"] = table.positive_labels
    if table.joined:
        named["joined"] = [{"data": t.name, "fingerprint": t.fingerprint()} for t in table.joined]
    return {"data": table.name, "fingerprint": table.fingerprint(), **named}


def _described(value: Any) -> Any:
    """A value as JSON can hold it; a Python object is given by its name."""
    if isinstance(value, Mapping):
        return {str(key): _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, Percent):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return plain(value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _joined(value: Any) -> str:
    items = as_list(value)
    return ",".join(str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in items)
