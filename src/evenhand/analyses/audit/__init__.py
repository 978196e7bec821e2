"""Are decisions or scores fair between groups?"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.analyses.audit.options import AuditOptions
    from evenhand.results import Result


def run(data: Any, options: "AuditOptions") -> "Result":
    # Imported on use, so that listing the options does not load the engine.
    from evenhand.analyses.audit.analysis import plain_audit

    if any(
        (options.profile, options.justification, options.exclude_small, options.group_probability)
    ):
        from evenhand.analyses.audit.profiles import run_profile

        return run_profile(data, options, plain_audit)
    return plain_audit(data, options)
