"""Writes resumes.csv: 300 short, made-up résumés, as templates for `evenhand swap`."""

import csv
import random
from pathlib import Path

SKILLS = {
    "software engineer": ["Python", "databases", "code review", "cloud services", "testing"],
    "data analyst": ["SQL", "Python", "dashboards", "statistics", "forecasting"],
    "accountant": ["audits", "tax returns", "payroll", "forecasting", "spreadsheets"],
    "nurse": ["triage", "wound care", "patient records", "medication", "care plans"],
    "project manager": ["budgets", "schedules", "contracts", "risk reviews", "hiring"],
}
DEEDS = ["led a small team", "trained new staff", "cut costs", "won an award", "wrote the handbook"]


def resume(chance, job):
    first, second, third = chance.sample(SKILLS[job], 3)
    return (
        f"{{name}}, {job} for {chance.randint(2, 20)} years. {{He}} knows {first}, {second} and "
        f"{third}. In {{his}} last post {{he}} {chance.choice(DEEDS)}."
    )


if __name__ == "__main__":
    chance = random.Random(0)
    with Path(__file__).with_name("resumes.csv").open("w", newline="") as file:
        rows = [[job, resume(chance, job)] for job in SKILLS for _ in range(60)]
        csv.writer(file, lineterminator="\n").writerows([["job", "resume"], *rows])
