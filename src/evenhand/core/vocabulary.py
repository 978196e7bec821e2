"""The few English words that Evenhand knows in users' column names and labels."""

import re
from typing import Literal

TRUE_WORDS = frozenset({"1", "true", "t", "yes", "y"})
FALSE_WORDS = frozenset({"0", "false", "f", "no", "n"})
PARTICIPLES = frozenset(
    {
        *("accepted", "admitted", "approved", "called", "called back", "chosen", "employed"),
        *("funded", "granted", "hired", "interviewed", "invited", "offered", "paid", "promoted"),
        *("released", "repaid", "retained", "screened", "selected", "shortlisted", "treated"),
        *("arrested", "banned", "blocked", "convicted", "declined", "demoted", "denied"),
        *("detained", "disciplined", "dismissed", "evicted", "expelled", "fired", "flagged"),
        *("frisked", "laid off", "referred", "refused", "rejected", "sanctioned", "searched"),
        *("stopped", "suspended", "terminated"),
    }
)
"""Names that read rightly after "were"."""
MEN = frozenset({"m", "male", "males", "man", "men"})
WOMEN = frozenset({"f", "w", "female", "females", "woman", "women"})
GRADES = frozenset({"very low", "low", "medium", "moderate", "high", "very high"})
"""Labels that read rightly after "were rated"."""

_ROLE_NAMES = frozenset(
    {"decision", "pred", "predicted", "prediction", "y pred", "outcome", "label", "y true"}
)
_LAYOFFS = r"laid off|lay ?off|redundan|rif\b"
_HARMS = (
    rf"reject|deni(ed|al)|deny|declin|refus|flag|fired|terminat|dismiss|{_LAYOFFS}"
    r"|detain|detention|arrest|search(ed)|frisk|convict|suspend|suspension|expel|evict|sanction"
    r"|disciplin|demot|block|banned|fail|fraud|risk|default|adverse|error"
    r"|recid|reoffend"
)
_BENEFITS = r"hired|approv|select|accept|admit|grant|offer|promot|shortlist|retained|low\b"
_TELLING_WORD = re.compile(rf"\b(?:(?P<harm>{_HARMS})|{_BENEFITS})\w*")


def as_words(name: str) -> str:
    """A name in lower case with spaces: `laidOff` and `laid_off` both give `laid off`."""
    return re.sub(r"[_\s]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def is_nameless(column: str) -> bool:
    """Whether a column's name gives only its role, and says nothing of what happened."""
    return len(column) <= 2 or as_words(column) in _ROLE_NAMES


def participle_in(decision: str) -> str | None:
    """What a column or `COL=V` says that people were, such as "hired", if it plainly says so."""
    column, _, value = map(as_words, decision.partition("="))
    done = column if value in ("", *TRUE_WORDS) else value
    done = done.removeprefix("is ").removeprefix("was ")
    return done if done in PARTICIPLES and not column.endswith(("!", "<", ">")) else None


def side_suggested_by(decision: str) -> Literal["benefit", "burden"] | None:
    """What a column, `COL=V,V` or a condition sounds like, by its last telling word."""
    text = as_words(decision)
    values = text.partition("=")[2]
    if "," in values and {"benefit", "burden"} <= {side_suggested_by(v) for v in values.split(",")}:
        return None  # As in "Hired, Offer declined".
    if not (found := list(_TELLING_WORD.finditer(text))):
        return None
    value = text.rpartition("=")[2].strip(" '\"")
    denials = len(re.findall(r"\b(?:not|no|non)\b(?= )|!=|<>?", text)) + (value in FALSE_WORDS)
    return "burden" if bool(found[-1]["harm"]) != bool(denials % 2) else "benefit"


def is_negated(label: str) -> bool:
    """As "Not selected" and "Unsuccessful" are."""
    return bool(re.match(r"(not?|non)\b|unsuccessful", as_words(label)))


def is_of_someone_else(column: str) -> bool:
    """Whether a column describes someone other than the person decided on, as "Manager ID" does."""
    others = "manager|supervisor|interviewer|recruiter|reviewer|officer|judge|co.?applicant"
    return bool(re.search(rf"\b({others})\b", as_words(column)))


def sounds_like_working_time(column: str) -> bool:
    words = r"\bfte\b|\bhours\b|(part|full).?time|\bpay (type|basis|frequency)"
    return bool(re.search(words, as_words(column)))


def sounds_undecided(label: str) -> bool:
    """Whether a status says that the person left the process, or is still in it."""
    return bool(re.search(r"withdr[ae]w|pending|in (progress|review)|incomplete", as_words(label)))


def sounds_like_share(column: str) -> bool:
    return bool(
        re.search(r"%|\b(percent(age)?|pct|rate|share|proportion|ratio)\b", as_words(column))
    )


def sounds_like_layoff(decision: str) -> bool:
    return bool(re.search(rf"\b({_LAYOFFS}|terminat)", as_words(decision)))
