"""What an analysis is, and the steps that they all share around their own work."""

import inspect
import os
import pkgutil
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import structs

from evenhand.core.errors import BadOptionsError
from evenhand.core.frozen import plain
from evenhand.core.messages import coded
from evenhand.core.metrics import Criterion, Metric, define
from evenhand.core.results import Result
from evenhand.core.version import __version__
from evenhand.models.options import ModelOptions
from evenhand.options import Options, Percent, as_list, flag_of

if TYPE_CHECKING:
    from evenhand.data import Dataset
    from evenhand.judge import Draft
    from evenhand.models import Model
    from evenhand.presenting import Presenter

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
    checks_periods
        Whether a pass must also hold in each quarter of a table's span of dates. `run` is then
        called again, with the quarters as its strata.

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
        checks_periods: bool = False,
    ) -> None:
        define(metrics or {}, criteria or {})
        self.name, self.question = name, question
        self.needs_data, self.takes_table = needs_data, takes_table
        self._checks_periods = checks_periods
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

    def check(self, table: "Dataset", options: Options) -> None:
        """Refuse what a run would, without running. A function `check` beside `run` does that."""
        module = inspect.getmodule(_resolved(self._function))
        if check := getattr(module, "check", None):
            check(table, options)

    def compute(self, data: Any, options: Options) -> Result:
        """Run, judge and word. This writes no file and applies no gate."""
        from evenhand.data import progress

        if data is None and self.needs_data and not options.needs_no_data:
            raise BadOptionsError(f"{self.name} needs data; give a file's path or a table")
        with progress("Working out the figures"):
            return self._result(data, options)

    def _result(self, data: Any, options: Options) -> Result:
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
        result = replace(draft, setup={**setup, **draft.setup}, warnings=warnings).result(
            self.name, min_size=setup.get("min_size", 0), adjust=setup.get("adjust", "holm")
        )
        if headline := self.presenter(result).own_conclusion:
            return structs.replace(result, setup={**result.setup, "headline": headline})
        return result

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
        from evenhand.judge.periods import with_periods

        run: Callable[[Any, Any], Draft] = _resolved(self._function)
        if not self.takes_table or data is None:
            return run(data, options)
        with open_table(data, options) as table:
            reading, setup = [], {}
            if (column := table.cluster_column) and _may_be_clustered(options):
                options, setup["cluster"] = replace(options, cluster=column), column
                reading.append(
                    f'Rows with the same "{column}" are of one sample, and so are one cluster.'
                )
            if model is not None and options.scores_as:
                from evenhand.models.scoring import with_scores

                table, options, said = with_scores(table, model, options)
                reading.append(said)
            found = run(table, options)
            if self._checks_periods:
                found = with_periods(table, options, found, run)
            found = with_row_checks(found + Draft(warnings=table.unused_rules()), table, options)
            return Draft(setup=source_of(table, model) | setup, reading=reading) + found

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


def _may_be_clustered(options: Options) -> bool:
    takes = {entry.name for entry in options.declared() if not entry.refused}
    return "cluster" in takes and not {"cluster", "unique"} & options.given().keys()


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
