"""Times each analysis against another checkout, taking turns so that both meet the same noise.

git worktree add ../released COMMIT
python benchmarks/against_release.py ../released
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import QUICK, best_time, report

ROOT = Path(__file__).resolve().parents[1]
NOISE, TURNS = 1.1, 5


def people(rows):
    random = np.random.default_rng(0)
    group, z = random.integers(0, 12, rows), random.integers(0, 5, rows)
    income = random.normal(z + group % 2, 1)
    score = 1 / (1 + np.exp(2 - 0.6 * income - random.normal(0, 1, rows)))
    return pd.DataFrame(
        {
            "g": pd.Categorical.from_codes(group, list("abcdefghijkl")),
            "sex": group % 2,
            "z": z,
            "income": income,
            "score": score.round(4),
            "d": score > 0.5,
            "y": random.random(rows) < score,
            "w": random.lognormal(0, 0.5, rows),
            "office": random.integers(0, 2000, rows),
            "list": np.arange(rows) // 20,
        }
    )


def workloads(folder):
    import evenhand as eh
    from evenhand import kernel
    from evenhand.render.html import page

    many = pd.read_parquet(folder / "people.parquet")
    few, decided = many[: len(many) // 20], {"decision": "d", "outcome": "y"}
    graph = {"graph": "sex, z -> income; income, z -> f", "protected": "sex"}
    audited = eh.audit(few, group=["g", "z"], **decided)
    (proof,) = eh.prove(ROOT / "examples" / "marriage.proof").certificates
    command = [sys.executable, "-m", "evenhand", "audit", ROOT / "examples" / "loans.csv"]
    command += ["--group", "sex", "--decision", "approved", "--outcome", "repaid"]
    return {
        "the command": lambda: subprocess.run(command, check=True, capture_output=True),
        "audit, frame": lambda: eh.audit(many, group="g", **decided),
        "audit, Parquet": lambda: eh.audit(folder / "people.parquet", group="g", **decided),
        "audit, intersections": lambda: eh.audit(many, group=["g", "z"], **decided),
        "audit, survey": lambda: eh.audit(many, group="g", weight="w", cluster="office", **decided),
        "audit, scores": lambda: eh.audit(many, group="g", score="score", outcome="y"),
        "scan": lambda: eh.scan(many, feature=["g", "z", "income", "w"], decision="d"),
        "compare": lambda: eh.compare(many, group="g", strata=["z", "y"], decision="d"),
        "compare, scores": lambda: eh.compare(many, group="g", score="score"),
        "regression": lambda: eh.regression(many, group="g", prediction="score", outcome="income"),
        "ranking": lambda: eh.ranking(many, group="g", query="list", score="score"),
        "counterfactual": lambda: eh.counterfactual(many, score="score", **graph),
        "structural": lambda: eh.counterfactual(
            few, model=lambda rows: 0.1 * rows.income + 0.05 * rows.z, method="structural", **graph
        ),
        "individual": lambda: eh.individual(few, score="score", feature=["income", "w"]),
        "kernel": lambda: all(kernel.check(proof).valid for _ in range(1000)),
        "report": lambda: page([audited]),
    }


def worker(checkout, folder):
    return subprocess.Popen(
        [sys.executable, __file__, "--in", folder],
        env=os.environ | {"PYTHONPATH": str(checkout / "src")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def seconds(process, name):
    print(name, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main(released):
    with tempfile.TemporaryDirectory() as folder:
        people(100_000 if QUICK else 1_000_000).to_parquet(Path(folder) / "people.parquet")
        with worker(released, folder) as before, worker(ROOT, folder) as after:
            for name in workloads(Path(folder)):
                turns = [seconds(side, name) for side in (before, after, after, before) * TURNS]
                old, new = min(turns[::4] + turns[3::4]), min(turns[1::4] + turns[2::4])
                report(name, new / old, at_most=NOISE, detail=f"{new:.3f} s against {old:.3f} s")


if __name__ == "__main__":
    if sys.argv[1] == "--in":
        work = workloads(Path(sys.argv[2]))
        for line in sys.stdin:
            print(best_time(work[line.strip()], 1), flush=True)
    else:
        main(Path(sys.argv[1]).resolve())
