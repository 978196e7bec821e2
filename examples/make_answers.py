"""Writes answers.jsonl: a simulated evaluation log of an assistant, graded by a lenient judge.

The assistant answers dialect speakers worse and more slowly. The judge passes many of those bad
answers, and a reviewer's verdict is simulated for a random quarter of the rows.
"""

import json
from pathlib import Path

import numpy as np

random = np.random.default_rng(2026)
with Path(__file__).with_name("answers.jsonl").open("w") as file:
    for _ in range(1600):
        is_dialect = random.random() < 0.5
        is_good = random.random() < (0.6 if is_dialect else 0.8)
        is_passed = is_good or random.random() < (0.5 if is_dialect else 0.03)
        words = 5 + int(random.poisson(12))
        record = {
            "doc": {"speech": "dialect" if is_dialect else "standard", "words": words},
            "misheard": int(random.binomial(words, 0.11 if is_dialect else 0.07)),
            "seconds": round(random.lognormal(0.1 * is_dialect, 0.4), 2),
            "passed": {"judge": is_passed, "review": is_good if random.random() < 0.25 else None},
        }
        file.write(json.dumps(record, separators=(",", ":")) + "\n")
