"""What the kernel returns: the statement that it proved, with everything that it took as given."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Proved(NamedTuple):
    """What one family of rules hands back."""

    holds: bool
    conclusion: Mapping[str, Any]
    hypotheses: Mapping[str, Any]


class Theorem(NamedTuple):
    """The conclusion follows from the hypotheses. The values are those that the rules worked on."""

    claim: str
    holds: bool
    conclusion: Mapping[str, Any]
    hypotheses: Mapping[str, Any]
    evidence: Mapping[str, Any]
    """Where the hypotheses are said to come from: the data, its columns and how they were read.
    The kernel cannot check this, so it is part of what a reader must accept."""
    assumptions: Sequence[str]
