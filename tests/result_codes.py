"""What a result says, by its codes, so that a test need not pin the wording."""


def codes(found):
    """The codes of a finding's caveats, or of those of every finding of a result."""
    findings = getattr(found, "findings", [found])
    return {caveat.code for finding in findings for caveat in finding.caveats}


def warned(result):
    """The codes of a result's warnings."""
    return {each.code for each in result.messages if each.text in result.warnings}


def warning(result, code):
    """The result's one warning with this code."""
    (found,) = (each for each in result.messages if each.code == code)
    return found
