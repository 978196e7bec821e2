"""The audit beside the usual practices, on twelve uneven groups. It prints a Markdown table."""

from simulated_audits import UNEVEN, study
from timing import QUICK

RUNS = 100 if QUICK else 1000

if __name__ == "__main__":
    print("| truth | runs | Evenhand | Bonferroni score test | bootstrap | four-fifths rule |")
    print("|---" * 6 + "|")
    for name, rates, runs in (
        ("all at 0.3", [0.3] * 12, RUNS),
        ("half at 0.24, the tolerance", [0.3, 0.24] * 6, RUNS),
        ("one group of 300 at 0.15", [0.3] * 6 + [0.15] + [0.3] * 5, 4 * RUNS),
    ):
        found = study(UNEVEN, rates, runs=runs, seed=3)
        shares = (found[key] for key in ("violation", "baseline", "bootstrap", "four_fifths"))
        print(f"| {name} | {runs:,} | {' | '.join(f'{each:.1%}' for each in shares)} |")
