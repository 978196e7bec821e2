"""A copy of an SPSS or Stata file, with its codes, labels and codes for missing."""

from pathlib import Path

import pyarrow as pa

from evenhand.core.errors import BadOptionsError, CannotWriteError, import_extra
from evenhand.data.engines.base import first_line
from evenhand.workflows.copying.copy import TableCopy

_KINDS = {".sav": "SPSS", ".dta": "Stata"}


def write(copy: TableCopy, path: Path) -> None:
    from evenhand.data.sources.labelled import LabelledTable

    first, kind = copy.first, _KINDS[copy.ending]
    if not isinstance(first, LabelledTable) or first.kind != kind:
        raise BadOptionsError(
            f"{copy.ending} is written only for a table that came from {kind}; write .csv or "
            ".parquet"
        )
    copy.note_losses(kept=first)
    readstat, meta = import_extra("pyreadstat", "readstat", f"writing a {kind} file"), first.meta
    added = copy.header[len(first.header) :]
    columns = pa.Table.from_batches(copy.batches()).select(added).to_pandas()
    about = {
        "file_label": meta.file_label or "",
        "column_labels": meta.column_names_to_labels,
        "variable_value_labels": meta.variable_value_labels,
        "variable_format": {k: v for k, v in meta.original_variable_types.items() if v},
    }
    try:
        if kind == "SPSS":
            readstat.write_sav(
                first.stored.join(columns),
                str(path),
                **about,
                note=meta.notes or None,
                missing_ranges=meta.missing_ranges,
                variable_measure=meta.variable_measure,
                variable_display_width=meta.variable_display_width,
            )
        else:
            frame = first.stored.join(columns)
            readstat.write_dta(
                frame, str(path), **about, missing_user_values=meta.missing_user_values
            )
    except (readstat.ReadstatError, readstat.PyreadstatError) as error:
        raise CannotWriteError(
            f"cannot write a {kind} file ({first_line(error)}); check the name given as --column, "
            "or write .csv or .parquet"
        ) from error
