"""The closing part of a document: how the figures were made, and how to make them again."""

from typing import Any

from evenhand.core.results import NOT_SETTINGS, Result
from evenhand.core.wording import listed, spoken
from evenhand.render import digest

_NAMES = {
    "wilson": "Wilson score",
    "miettinen_nurminen": "Miettinen–Nurminen score",
    "clopper_pearson": "Clopper–Pearson",
    "delong": "DeLong",
    "student": "Student's t",
    "welch": "Welch",
    "fieller": "Fieller",
    "fisher": "Fisher's exact",
    "mantel_haenszel": "Mantel–Haenszel",
    "zou_donner": "Zou–Donner",
    "bayesian bootstrap": "Bayesian bootstrap",
    "holm": "Holm's method",
    "bh": "the Benjamini–Hochberg method",
}


def facts(result: Result) -> list[tuple[str, str]]:
    """The data, the account of its rows and the methods, as labelled lines."""
    setup = result.setup
    tests = _named([gap.test for gap in result.gaps])
    if tests and setup.get("adjust"):
        tests += f"; p-values are adjusted by {_named([str(setup['adjust'])])}"
    lines = [
        ("Data", setup.get("data")),
        ("Fingerprint", setup.get("fingerprint")),
        ("Rows", " ".join(digest.row_account(result))),
        ("Intervals of estimates", _named([estimate.method for estimate in result.estimates])),
        ("Intervals of gaps", _named([gap.method for gap in result.gaps])),
        ("Tests", tests),
        ("Made with", f"Evenhand {setup['version']}" if setup.get("version") else None),
    ]
    return [(name, _text(value)) for name, value in lines if value]


def settings(result: Result) -> list[tuple[str, str]]:
    """Every option that has a value, defaults included."""
    return [
        (spoken(name), _text(value))
        for name, value in result.setup.items()
        if name not in (*NOT_SETTINGS, "version")
        if value is not False and value not in (None, [], {}, "")
    ]


def _named(methods: list[str | None]) -> str:
    used = [method for method in dict.fromkeys(methods) if method]
    return listed([*map(_name, used)], most=12) if used else ""


def _name(method: str) -> str:
    """What follows a comma qualifies the method, as in "welch, skew-adjusted"."""
    own, _, qualifier = method.partition(", ")
    name = _NAMES.get(own.replace("-", "_"), spoken(own))
    return f"{name} ({qualifier})" if qualifier else name


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return listed([_text(item) for item in value], most=40) if value else "none"
    return "yes" if value is True else "no" if value is False else str(value)
