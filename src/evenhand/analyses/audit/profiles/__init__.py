"""Legal profiles: the tables that a law or a regulator asks for, beside the plain audit."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.analyses.audit.options import AuditOptions
    from evenhand.results import Result


def run_profile(
    data: Any, options: "AuditOptions", audit: "Callable[[Any, AuditOptions], Result]"
) -> "Result":
    """The plain `audit`, extended with what the profile in `options` asks for."""
    # Loaded on use, so that reading the options does not import the engine.
    from evenhand.analyses.audit.profiles.parts import with_profile

    return with_profile(data, options, audit)
