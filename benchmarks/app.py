"""A large file from upload to report in the app, against the same audit on the command line."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from timing import QUICK, best_time, report

ROWS = 100_000 if QUICK else 1_000_000
ANSWERS = {
    "table": {},
    "columns": {"group": "sex", "decision": "hired"},
    "values": {"decision/hired": "yes"},
    "questions": {"law": "none"},
}
EVENHAND = [sys.executable, "-m", "evenhand"]


def through_app(client, path, waits):
    """Every screen, with no time to think between them."""
    with path.open("rb") as file:
        begun = client.post("/audits", data={"job": "hiring"}, files={"file": file})
    audit = str(begun.url).removesuffix("/table")
    for step, answers in ANSWERS.items():
        client.post(f"{audit}/{step}", data=answers | {"guided": ""}).raise_for_status()
    run = client.post(f"{audit}/review").url
    start = time.perf_counter()
    client.get("/")
    waits.append(time.perf_counter() - start)
    while client.get(f"{run}/state").json()["state"] == "running":
        pass
    client.get(f"{run}/report").raise_for_status()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        random, path = np.random.default_rng(0), Path(folder, "applicants.csv")
        columns = {"sex": ["Female", "Male"], "region": ["North", "South"], "hired": ["yes", "no"]}
        table = {name: random.choice(values, ROWS) for name, values in columns.items()}
        pd.DataFrame(table | {"years": random.integers(0, 40, ROWS)}).to_csv(path, index=False)
        flags = ["--group", "sex", "--decision", "hired", "--html", Path(folder, "report.html")]
        command = [*EVENHAND, "audit", path, *flags]
        theirs = best_time(
            lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL), 3
        )
        serve = [*EVENHAND, "serve", "--no-browser", "--folder", Path(folder, "audits")]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            address, waits = server.stdout.readline().split()[1], []
            client = httpx.Client(
                base_url=address.partition("?")[0], follow_redirects=True, timeout=60
            )
            try:
                client.get(address)
                ours = best_time(lambda: through_app(client, path, waits), 3)
            finally:
                server.terminate()
    detail = f"{ours:.1f} s, {theirs:.1f} s; meanwhile a page took at most {max(waits):.2f} s"
    report("app / command", ours / theirs, at_most=1.5, detail=detail)
