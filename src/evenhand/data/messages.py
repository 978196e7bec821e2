"""How values and counts are written in the data layer's messages."""

from evenhand.core.errors import quoted as quoted_list
from evenhand.core.wording import counted

listed = quoted_list  # Its name in earlier releases.

__all__ = ["counted", "listed", "quoted", "quoted_list"]


def quoted(value: str) -> str:
    return quoted_list([value.replace("\t", "\\t").replace("\r", "\\r").replace("\n", "\\n")])
