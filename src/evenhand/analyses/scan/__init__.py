"""Which subgroup is treated worst?"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.analyses.scan.options import ScanOptions
    from evenhand.results import Result


def run(data: Any, options: "ScanOptions") -> "Result":
    # Loaded on use, so that reading the options does not import the engine.
    from evenhand.analyses.scan.analysis import scan

    return scan(data, options)
