"""Writes applicants.csv and self-identification.csv: a simulated export, as untidy as real ones.

Women and men are screened and made offers alike, but fewer women get from screening to interview.
"""

from pathlib import Path

import numpy as np
import pandas as pd

PEOPLE = 3000
STAGES = np.array(["Applied", "Screened", "Interviewed", "Offered"])
random = np.random.default_rng(2026)

is_woman = random.random(PEOPLE) < 0.45
chances = np.where(is_woman[:, None], [0.6, 0.3, 0.5], [0.6, 0.55, 0.5])
reached = (random.random((PEOPLE, 3)) < chances).cumprod(axis=1).sum(axis=1)
day = pd.Timestamp("2026-01-05") + pd.to_timedelta(random.integers(0, 300, PEOPLE), "D")
number = np.arange(1, PEOPLE + 1)
export = pd.DataFrame(
    {"Applicant ID": [f"{n:05}" for n in number], "Status": STAGES[reached], "Last Updated": day}
)
# Some people are still listed as they were a week before.
stale = export[reached > 0].sample(200, random_state=1)
stale = stale.assign(
    Status="Applied", **{"Last Updated": stale["Last Updated"] - pd.Timedelta("7D")}
)
pd.concat([stale, export]).sort_values("Applicant ID", kind="stable").to_csv(
    Path(__file__).with_name("applicants.csv"), index=False, date_format="%m/%d/%Y"
)

spellings = np.array([["Male", "M", "man"], ["Female", "F", "Woman"]])
gender = spellings[1 * is_woman, random.choice(3, PEOPLE, p=[0.8, 0.15, 0.05])].astype(object)
gender[random.random(PEOPLE) < 0.04] = "Decline to state"
survey = pd.DataFrame({"applicant id": number, "Gender": gender}).sample(frac=0.96, random_state=1)
Path(__file__).with_name("self-identification.csv").write_text(
    "Voluntary self-identification\n\n" + survey.to_csv(index=False, sep=";"), encoding="utf-8"
)
