"""The table behind "Open an example": simulated applicants, scored on experience."""

import io

import numpy as np
import pandas as pd


def applicants(people: int = 4000) -> io.BytesIO:
    random = np.random.default_rng(2026)
    is_woman = random.random(people) < 0.45
    experience = np.maximum(random.normal(9 - 2.5 * is_woman, 4), 0).round()
    test = random.normal(60, 12, people).round()
    score = 1 / (1 + np.exp(-(0.25 * (experience - 9) + 0.06 * (test - 60))))
    sex = np.where(is_woman, np.where(random.random(people) < 0.1, "F", "Female"), "Male")
    days = pd.to_timedelta(np.sort(random.integers(0, 360, people)), "D")
    table = {
        "applied": pd.Timestamp("2025-01-06") + days,
        "sex": np.where(random.random(people) < 0.03, "Decline to state", sex),
        "age": (22 + experience + random.integers(0, 25, people)).astype(int),
        "years of experience": experience.astype(int),
        "test result": test.astype(int),
        "score": score.round(3),
        "hired": np.where(score.round(3) >= 0.6, "yes", "no"),
    }
    return io.BytesIO(pd.DataFrame(table).to_csv(index=False).encode())
