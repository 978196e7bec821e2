"""Whether the name of a decision suggests that it harms the person. It knows English only."""

import re

from evenhand.data.values.words import FALSE_WORDS

_HARMS = (
    r"reject|deni(ed|al)|deny|declin|refus|flag|fired|terminat|dismiss|laid off|lay ?off|redundan"
    r"|detain|detention|arrest|search(ed)|frisk|convict|suspend|suspension|expel|evict|sanction"
    r"|disciplin|demot|block|banned|fail|fraud|risk|default|adverse|error"
    r"|recid|reoffend"
)
_BENEFITS = r"hired|approv|select|accept|admit|grant|offer|promot|shortlist|low\b"
TELLING_WORD = re.compile(rf"\b(?:(?P<harm>{_HARMS})|{_BENEFITS})\w*")


def sounds_like_harm(decision: str) -> bool:
    """For a column, `COL=V,V` or a condition: by the last telling word, and any denial of it."""
    text = re.sub(r"[_\s]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", decision)).lower()
    if not (found := list(TELLING_WORD.finditer(text))):
        return False
    value = text.rpartition("=")[2].strip(" '\"")
    denials = len(re.findall(r"\b(?:not|no|non)\b(?= )|!=|<>?", text)) + (value in FALSE_WORDS)
    return bool(found[-1]["harm"]) != bool(denials % 2)
