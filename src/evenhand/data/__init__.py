"""From files, frames and remote tables to tallies.

Names load on use, so that `evenhand --help` reads the options without importing an engine.
"""

import importlib
from typing import TYPE_CHECKING, Any

from evenhand.data.options import InputOptions, RowOptions
from evenhand.data.progress import progress
from evenhand.data.roles import Flag, Label, Number

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame
    from evenhand.data.opening import open_table, read_tallies
    from evenhand.data.people import People
    from evenhand.data.query import Query
    from evenhand.data.sources.files import input_paths
    from evenhand.data.tally import Counted, Labels, Tally
    from evenhand.data.tally_files import SavedTally

_HOMES = {
    "Frame": "engines.base",
    "Counted": "tally",
    "Gram": "tally",
    "Labels": "tally",
    "People": "people",
    "Query": "query",
    "SavedTally": "tally_files",
    "read_tallies": "opening",
    "Dataset": "dataset",
    "Table": "dataset",
    "Tally": "tally",
    "input_paths": "sources.files",
    "open_table": "opening",
}

__all__ = [
    "Counted",
    "Dataset",
    "Flag",
    "Frame",
    "InputOptions",
    "Label",
    "Labels",
    "Number",
    "People",
    "Query",
    "RowOptions",
    "SavedTally",
    "Tally",
    "input_paths",
    "open_table",
    "progress",
    "read_tallies",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
