"""Writes the simulated exports in this folder, as untidy as those of real systems.

Women are hired less often in the warehouse, and older staff are laid off more often. Black
applicants are refused more often and pay more, and the lender's model leans on a column that
reveals race. Women are paid less in two of the categories of workers.
"""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit

HERE = Path(__file__).parent
random = np.random.default_rng(2026)


def export(name, title, table):
    """With a title above the columns and a count below the rows."""
    rows = table.to_csv(index=False, lineterminator="\n")
    (HERE / name).write_text(f"{title}\n\n{rows}\nTotal rows: {len(table)}\n", encoding="utf-8")


def numbered(size):
    return [f"{number:06}" for number in range(1, size + 1)]


def hiring(size=1400):
    requisition = random.integers(0, 36, size)
    department = np.array(["Warehouse", "Sales", "Office"])[requisition % 3]
    in_warehouse = department == "Warehouse"
    is_woman = random.random(size) < np.where(in_warehouse, 0.35, 0.6)
    is_hired = random.random(size) < np.where(in_warehouse, 0.42 - 0.24 * is_woman, 0.2)
    sex = np.where(
        is_woman, random.choice(["F", "Female"], size), random.choice(["M", "Male"], size)
    )
    refused = random.choice(["Not selected", "Withdrew"], size, p=[0.95, 0.05])
    columns = {
        "Applicant ID": numbered(size),
        "Requisition": [f"R-{101 + each}" for each in requisition],
        "Department": department,
        "Sex": np.where(random.random(size) < 0.04, "Decline to state", sex),
        "Status": np.where(is_hired, "Hired", refused),
    }
    export("hiring.csv", "Applicant flow 2026", pd.DataFrame(columns))


def layoff(size=620):
    age = random.integers(22, 66, size)
    is_laid_off = random.random(size) < np.where(age >= 40, 0.14, 0.05)
    columns = {
        "Employee ID": numbered(size),
        "Unit": random.choice(["Plant", "Logistics", "Finance"], size, p=[0.55, 0.3, 0.15]),
        "Age": age,
        "Laid off": np.where(is_laid_off, "Y", "N"),
    }
    export("layoff.csv", "Reduction in force, October 2026", pd.DataFrame(columns))


def applicants(size):
    race = random.choice(["White", "Black", "Hispanic"], size, p=[0.56, 0.24, 0.2])
    is_black = race == "Black"
    table = pd.DataFrame(
        {
            "race": race,
            "sex": random.choice(["Female", "Male"], size),
            "credit_score": random.normal(715 - 10 * is_black, 45).round().astype(int),
            "dti": random.normal(36, 7, size).round(1),
            "ltv": random.normal(80, 9, size).round(1),
            "area_income": random.normal(78 - 22 * is_black, 12).round().astype(int),
        }
    )
    merit = (table.credit_score - 700) / 40 - (table.dti - 36) / 9 - (table.ltv - 80) / 25
    return table, merit, random.random(size) < expit(0.9 + merit + (table.area_income - 72) / 55)


def lending(size=8000):
    inputs = ["credit_score", "dti", "ltv", "area_income"]
    past, _, repaid = applicants(20_000)
    model = lightgbm.LGBMClassifier(n_estimators=40, num_leaves=6, n_jobs=1, verbose=-1)
    model.fit(past[inputs], repaid).booster_.save_model(HERE / "model.txt")
    table, merit, repaid = applicants(size)
    is_black = table.race == "Black"
    is_approved = random.random(size) < expit(0.9 + 1.4 * merit - 0.55 * is_black)
    apr = 6.9 - 0.2 * merit + 0.15 * is_black + random.normal(0, 0.25, size)
    table.insert(0, "Application", numbered(size))
    table["Product"] = random.choice(["Conventional", "FHA"], size, p=[0.7, 0.3])
    table["Action"] = np.where(is_approved, "Approved", "Denied")
    table["APR"] = np.where(is_approved, apr.round(3).astype(str), "N/A")
    table["Repaid"] = np.where(repaid, "Y", "N")
    table["race"] = table.race.mask(random.random(size) < 0.03, "Not provided")
    export("applications.csv", "Mortgage applications 2026", table)


def payroll(size=900):
    base = {"Operators": 31, "Technicians": 39, "Engineers": 55, "Managers": 74, "Directors": 130}
    category = random.choice(list(base), size, p=[0.42, 0.28, 0.19, 0.1, 0.01])
    level = pd.Series(category).map(base).to_numpy()
    is_woman = random.random(size) < np.where(level > 50, 0.36, 0.55)
    years = random.integers(0, 25, size)
    penalty = np.where(np.isin(category, ["Engineers", "Managers"]), 0.09, 0.02) * is_woman
    salary = (1000 * level * np.exp(0.008 * years - penalty + random.normal(0, 0.07, size))).round(
        -1
    )
    bonus = (salary * random.uniform(0.02, 0.12, size)).round(-1)
    bonus *= random.random(size) < np.where(level > 50, 0.9, 0.45)
    is_on_leave = random.random(size) < np.where(is_woman, 0.04, 0.01)
    columns = {
        "Staff No": numbered(size),
        "Gender": np.where(
            is_woman, "Female", random.choice(["Male", "male "], size, p=[0.9, 0.1])
        ),
        "Category": category,
        "Years": np.where(random.random(size) < 0.02, "", years.astype(str)),
        "Basic pay": [f"£{each:,.0f}" for each in salary],
        "Hourly pay": np.where(is_on_leave, "", [f"£{each / 1950:.2f}" for each in salary]),
        "Bonus": [f"£{each:,.0f}" if each else "" for each in bonus],
    }
    export("payroll.csv", "Payroll at 5 April 2026", pd.DataFrame(columns))


hiring()
layoff()
lending()
payroll()
