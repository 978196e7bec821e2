"""Term swaps: rewrite an English text about one person so that it is about another."""

from evenhand.analyses.swap.text.names import (
    BUILT_IN_ORIGIN,
    FEMALE,
    MALE,
    Person,
    built_in_names,
    read_gender,
)
from evenhand.analyses.swap.text.parse import TemplateReader
from evenhand.analyses.swap.text.template import Template

__all__ = [
    "BUILT_IN_ORIGIN",
    "FEMALE",
    "MALE",
    "Person",
    "Template",
    "TemplateReader",
    "built_in_names",
    "read_gender",
]
