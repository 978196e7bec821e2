"""How values and counts are written in the data layer's messages."""

from evenhand.errors import quoted as listed

__all__ = ["counted", "listed", "quoted"]


def quoted(value: str) -> str:
    return listed([value.replace("\t", "\\t").replace("\r", "\\r").replace("\n", "\\n")])


def counted(count: float, noun: str = "row") -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
