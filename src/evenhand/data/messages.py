"""How values and counts are written in the data layer's messages."""

from evenhand.core.errors import quoted as listed
from evenhand.core.wording import counted

__all__ = ["counted", "listed", "quoted"]


def quoted(value: str) -> str:
    return listed([value.replace("\t", "\\t").replace("\r", "\\r").replace("\n", "\\n")])
