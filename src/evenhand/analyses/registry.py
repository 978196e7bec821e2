"""Every analysis by its name: those that come with Evenhand, and those that packages add."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evenhand.analyses.running import Analysis
from evenhand.core.errors import UnavailableError
from evenhand.core.results import Result

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from evenhand.presenting import Presenter

ENTRY_POINT = "evenhand.analyses"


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
            raise UnavailableError(
                f'the analysis "{name}" cannot be loaded from {entry.value} ({error}); reinstall '
                "or remove its package"
            ) from error
        if not isinstance(found, Analysis) or found.name != name:
            raise UnavailableError(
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
    _built_in("measure", "Is a metric of your own the same for each group?", checks_periods=True),
    _built_in("monitor", "Has a live system become unfair, and since when?"),
    _built_in("scan", "Which subgroup is treated worst?"),
    _built_in("ranking", "Do groups get the same exposure in ranked lists?", checks_periods=True),
    _built_in(
        "regression", "Are numeric predictions equally good for each group?", checks_periods=True
    ),
    _built_in(
        "compare",
        "Do distributions of predictions differ between groups or models?",
        checks_periods=True,
    ),
    _built_in("counterfactual", "Would people be treated differently with another attribute?"),
    _built_in("individual", "Are similar people treated alike?"),
    _built_in("explain", "Which features account for a gap, and what is left?"),
    _built_in("repair", "What rule would meet the tolerance on new people?"),
    _built_in(
        "swap", "Does a model treat a text differently for another group?", takes_table=False
    ),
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
    from evenhand.presenting.presenter import Presenter
    from evenhand.presenting.unjudged import AdvicePresenter, ChangesPresenter

    others: dict[str, type[Presenter]]
    others = {"prove": PROVE.presenter, "advise": AdvicePresenter, "changes": ChangesPresenter}
    if result.analysis in others:
        return others[result.analysis](result)
    is_known = result.analysis in ANALYSES
    return (ANALYSES[result.analysis].presenter if is_known else Presenter)(result)
