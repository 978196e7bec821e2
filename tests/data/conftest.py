"""The engines that the shared suite runs on. Every server is started here, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from evenhand.data.sources import delimited


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(params=["copied", "in place"])
def either_size(request, monkeypatch):
    """Small files are copied and long ones scanned in place; both must read alike."""
    if request.param == "in place":
        monkeypatch.setattr(delimited, "is_long", lambda head: True)


@pytest.fixture
def free_port():
    return _free_port()


@pytest.fixture(scope="session")
def needs_java():
    pytest.importorskip("pyspark")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    # These Java processes are short-lived, so the optimising compiler only slows them.
    os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


@pytest.fixture(scope="session")
def spark(needs_java):
    from evenhand.data.engines.spark import session_for

    session = session_for("local[2]")
    # On a few rows, compiling each query costs more than it saves.
    session.conf.set("spark.sql.codegen.wholeStage", "false")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres():
    ibis = pytest.importorskip("ibis")
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="evenhand-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = _free_port()
        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F -c jit=off"
        run("pg_ctl", "-o", settings, "-l", f"{folder}/log", "-w", "start")
        try:
            connection = ibis.postgres.connect(
                host="127.0.0.1", port=port, user="tester", database="postgres"
            )
            yield connection
            connection.disconnect()
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@pytest.fixture(scope="session")
def sqlite():
    connection = pytest.importorskip("ibis").sqlite.connect()
    yield connection
    connection.disconnect()


@pytest.fixture(scope="session")
def ibis_duckdb():
    connection = pytest.importorskip("ibis").duckdb.connect()
    yield connection
    connection.disconnect()


@pytest.fixture(
    params=[
        "duckdb",
        "ibis_duckdb",
        "sqlite",
        pytest.param("spark", marks=pytest.mark.spark),
        pytest.param("postgres", marks=pytest.mark.postgres),
    ]
)
def on_engine(request):
    """A function that puts a pandas frame on each engine in turn."""
    import pyarrow as pa

    server = None if request.param == "duckdb" else request.getfixturevalue(request.param)

    def put(frame):
        arrow = pa.Table.from_pandas(frame, preserve_index=False)
        if request.param == "spark":
            return server.createDataFrame(arrow)
        if request.param == "sqlite":
            frame.to_sql(name := f"t{uuid.uuid4().hex}", server.con, index=False)
            return server.table(name)
        if request.param == "ibis_duckdb":
            server.con.from_arrow(arrow).create(name := f"t{uuid.uuid4().hex}")
            return server.table(name)
        return server.create_table(f"t{uuid.uuid4().hex}", arrow) if server else arrow

    put.is_remote = server is not None
    return put
