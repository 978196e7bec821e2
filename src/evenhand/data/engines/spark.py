"""Spark, classic or through Spark Connect. Only the results of queries come back to the driver."""

from __future__ import annotations

import os
import re
import shutil
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import narwhals as nw
import pyarrow as pa

from evenhand.core.errors import BadOptionsError, UnavailableError, import_extra
from evenhand.data.engines.base import (
    Arrays,
    Engine,
    Frame,
    UnreadableError,
    arrow_arrays,
    first_line,
)
from evenhand.data.progress import progress

# Spark searches a literal map from its start, so a longer one becomes a broadcast join.
MAP_VALUES = 50


def session_for(address: str | None) -> Any:
    """The session at this address; without one, the running session or else a local one."""
    sessions = import_extra("pyspark.sql", "spark", "--engine spark").SparkSession
    running = sessions.getActiveSession()
    address = address or (None if running else os.environ.get("SPARK_REMOTE"))
    if address and address.startswith("sc://"):
        connect = import_extra("pyspark.sql.connect.session", "spark", "Spark Connect")
        with explained(_reachable(address)):
            return connect.SparkSession.builder.remote(address).getOrCreate()
    if running is not None:
        master = running.conf.get("spark.master", None)
        if address and address != master:
            raise BadOptionsError(
                f"this process already runs Spark on {master}, not {address}; "
                "leave out --spark, or stop that session first"
            )
        return running
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise UnavailableError(
            "--engine spark needs Java 17 or later; install it, or set JAVA_HOME"
        )
    builder = sessions.builder.appName("evenhand").config("spark.log.level", "OFF")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    # Under spark-submit, the master is already chosen.
    if address or "PYSPARK_GATEWAY_PORT" not in os.environ:
        address = address or "local[*]"
        builder = builder.master(address)
    if address and address.startswith("local"):
        builder = builder.config("spark.ui.enabled", "false")
        builder = builder.config("spark.driver.host", "127.0.0.1")
        builder = builder.config("spark.sql.shuffle.partitions", 2 * (os.cpu_count() or 1))
    with explained(address or "Spark"):
        return builder.getOrCreate()


def _reachable(address: str) -> str:
    """The server's host and port, without any token. Its client would retry for ten minutes."""
    parts = urlsplit(address)
    try:
        if not any(name.lower() in ("grpc_proxy", "https_proxy") for name in os.environ):
            socket.create_connection((parts.hostname or "", parts.port or 15002), 10).close()
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"no Spark Connect server answers at {parts.netloc} ({error}); check --spark"
        ) from error
    return parts.netloc


@contextmanager
def explained(subject: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark", "py4j", "grpc")):
            raise
        reason = first_line(getattr(error, "java_exception", None) or error)
        raise UnreadableError(f"Spark could not use {subject}: {reason}") from error


class SparkEngine(Engine):
    name = "Spark"

    def __init__(self, subject: str, session: Any) -> None:
        self._subject, self.session = subject, session
        is_connect = type(session).__module__.startswith("pyspark.sql.connect")
        module = "pyspark.sql.connect.functions" if is_connect else "pyspark.sql.functions"
        self._functions = import_extra(module, "spark", "Spark")

    def fetch(self, frame: Frame) -> Arrays:
        with explained(self._subject), progress(f"Reading {self._subject} on Spark"):
            return arrow_arrays(frame.to_native().toArrow())

    def with_codes(self, frame: Frame, column: str, codes: Mapping[str, int]) -> Frame:
        sql, native = self._functions, frame.to_native()
        known = {value: code for value, code in codes.items() if code >= 0}
        text = sql.col(column).cast("string")
        code = sql.lit(-1)
        if len(known) > MAP_VALUES:
            pairs = pa.table({"_text": list(known), "_code": list(known.values())})
            lookup = sql.broadcast(self.session.createDataFrame(pairs))
            native = native.join(lookup, text == sql.col("_text"), "left")
            code = sql.coalesce(sql.col("_code"), code)
        elif known:
            pairs = sql.create_map(*(sql.lit(item) for pair in known.items() for item in pair))
            code = sql.coalesce(sql.try_element_at(pairs, text), code)
        coded: Frame = nw.from_native(native.withColumn(column, code).drop("_text", "_code"))
        return coded

    def with_local_time(self, frame: Frame, column: str, zone: str) -> Frame:
        sql = self._functions
        start = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        utc = sql.expr(f"{start} + make_dt_interval(0, 0, 0, unix_seconds({column}))")
        local = sql.convert_timezone(sql.lit("UTC"), sql.lit(zone), utc)
        converted: Frame = nw.from_native(frame.to_native().withColumn(column, local))
        return converted

    def with_json_field(self, frame: Frame, column: str, path: str) -> Frame:
        field = self._functions.get_json_object(column, re.sub(r'\."([^"]*)"', r"['\1']", path))
        found: Frame = nw.from_native(frame.to_native().withColumn(column, field))
        return found

    def with_hash(self, frame: Frame, target: str) -> Frame:
        sql, native = self._functions, frame.to_native()
        row = sql.to_json(sql.struct(*native.columns))
        hashed: Frame = nw.from_native(native.withColumn(target, sql.md5(row)))
        return hashed
