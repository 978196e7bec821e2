"""PostgreSQL and other warehouses, through Ibis. Queries only read: no table is created."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import ibis
import narwhals as nw
from ibis.common.exceptions import OperationNotDefinedError, UnsupportedOperationError
from sqlglot.optimizer.eliminate_subqueries import eliminate_subqueries

from evenhand.core.errors import UnavailableError
from evenhand.data.engines.base import (
    Arrays,
    Engine,
    Frame,
    UnreadableError,
    arrow_arrays,
    first_line,
)
from evenhand.data.progress import progress

TESTED = ("postgres", "sqlite", "duckdb")


class WarehouseEngine(Engine):
    # On PostgreSQL, Ibis unpivots through JSON, which puts quotes around the names.
    can_unpivot = False

    def __init__(self, subject: str, backend: str) -> None:
        self._subject, self.name = subject, backend
        # The first three hold no NaN, and on Trino it differs from itself.
        self.can_test_nan = backend not in ("sqlite", "mssql", "mysql", "trino")

    def fetch(self, frame: Frame) -> Arrays:
        native = frame.to_native()
        # PostgreSQL takes a literal such as 1.0 for a decimal, where Ibis expects a float.
        floats = {
            name: ibis.expr.operations.Cast(native[name], to=dtype).to_expr()
            for name, dtype in native.schema().items()
            if dtype.is_floating()
        }
        try:
            with progress(f"Counting {self._subject} on {self.name}"):
                result = _run(native.mutate(**floats) if floats else native)
        except (OperationNotDefinedError, UnsupportedOperationError) as error:
            raise UnavailableError(
                f"Ibis cannot write this query of {self._subject} for {self.name} "
                f"({first_line(error)}); pass the table's .to_pyarrow(), or save it as Parquet"
            ) from error
        # Each backend's driver has exceptions of its own.
        except Exception as error:
            raise UnreadableError(
                f"{self.name} could not query {self._subject}: {first_line(error)}"
            ) from error
        return arrow_arrays(result)

    def with_codes(self, frame: Frame, column: str, codes: Mapping[str, int]) -> Frame:
        native = frame.to_native()
        text = native[column].cast("string")
        spellings = defaultdict(list)
        for value, code in codes.items():
            if code >= 0:
                spellings[code].append(value)
        branches = [(text.isin(values), code) for code, values in spellings.items()]
        code = ibis.cases(*branches, else_=-1) if branches else ibis.literal(-1)
        coded: Frame = nw.from_native(native.mutate(**{column: code.cast("int32")}))
        return coded

    def with_hash(self, frame: Frame, target: str) -> Frame:
        native = frame.to_native()
        texts = [native[name].cast("string").fill_null("") for name in native.columns]
        row = ibis.literal("|").join(texts)
        # SQLite has no hash, but runs in this process, so it can call ours.
        code = ibis.udf.scalar.python(_md5)(row) if self.name == "sqlite" else row.hash()
        hashed: Frame = nw.from_native(native.mutate(**{target: code}))
        return hashed


def _run(query: Any) -> Any:
    try:
        return query.to_pyarrow()
    except Exception as error:
        if "parser stack overflow" not in str(error):
            raise
    # SQLite before 3.46 parses only a few nested queries, but any number of named ones.
    backend = query.get_backend()
    flat = eliminate_subqueries(backend.compiler.to_sqlglot(query))
    return backend.sql(flat.sql("sqlite"), schema=query.schema()).to_pyarrow()


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
