"""Writes approvals.csv: a year of daily counts, in which women's rate falls by 32% from August."""

from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
rows = []
for day in pd.date_range("2025-01-01", "2025-12-31"):
    for sex in ("female", "male"):
        applied = random.poisson(30)
        approved = random.binomial(
            applied, 0.5 * (0.68 if sex == "female" and day.month > 7 else 1)
        )
        rows += [(day.date(), sex, "yes", approved), (day.date(), sex, "no", applied - approved)]
table = pd.DataFrame(rows, columns=["date", "sex", "approved", "people"])
table.to_csv(Path(__file__).with_name("approvals.csv"), index=False)
