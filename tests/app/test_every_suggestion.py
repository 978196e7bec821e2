"""Accepting every suggestion, for every job and table, gives a true first page or a question."""

import re

import pandas as pd
import pytest

from evenhand.app.jobs import JOBS

pytestmark = pytest.mark.long

# For each table that gets a first page: its title lines, the decision as pandas reads it, the
# column of counts, and the jobs that reach a result.
GOOD = {"hiring", "lending", "model"}
TRUTH = {
    "approvals.csv": (0, lambda t: t.approved == "yes", "people", GOOD | {"time"}),
    "loans.csv": (0, lambda t: t.approved == "yes", None, GOOD),
    "applications.csv": (2, lambda t: t.Action == "Approved", None, GOOD),
    "hiring.csv": (2, lambda t: t.Status == "Hired", None, GOOD),
    "layoff.csv": (2, lambda t: t["Laid off"] == "Y", None, {"layoff", "model"}),
    "berkeley.csv": (0, lambda t: t.Admit == "Admitted", "Freq", GOOD),
    "callbacks.csv": (0, lambda t: t.called / t.sent, "sent", {"hiring", "lending"}),
    "compas.csv": (0, None, None, {"model"}),
}
# Who fares worse, as each table's maker or its published analysis has it. In Berkeley's department
# A, that is the men.
WORSE = {
    "approvals.csv": "female",
    "loans.csv": "female",
    "applications.csv": "Black",
    "hiring.csv": "Female",
    "layoff.csv": "40 and over|45 to under 65",
    "berkeley.csv": "Dept is A, those in the group Male|^People in the group Female",
    "callbacks.csv": "black",
    "compas.csv": "Female",
}


def check_counts(path, review):
    """The people with a yes, summed over the first column of groups, are those of the file."""
    skipped, is_yes, count, _ = TRUTH[path.name]
    if is_yes is None:
        return
    table = pd.read_csv(path, skiprows=skipped)
    for column in table.columns.intersection(["Sex", "race"]):
        table = table[~table[column].isin(["Decline to state", "Not provided"])]
    expected = round((is_yes(table) * (table[count] if count else 1)).sum())
    found = re.findall(r", ([\d,]+) were |, the number who were [^.]+ is (1)\.", review.text)
    said = [int((many or one).replace(",", "")) for many, one in found]
    assert expected in {sum(said[:end]) for end in range(1, len(said) + 1)}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("folder", ["examples", "shared_data"])
def test_every_table(user, request, folder, job):
    for path in sorted(request.getfixturevalue(folder).rglob("*.csv")):
        review = user.walk(user.begin(job, path.read_bytes(), path.name), until="review")
        last = user.walk(review)
        assert "the setting" not in last.text and " --" not in last.text, path
        if path.name not in TRUTH or job not in TRUTH[path.name][3]:
            assert last.status == 422 and last.refusal[0], path
            continue
        check_counts(path, review)
        assert "Within" not in last[".conclusion"], path
        named_first = re.split(" than | as often", last[".headline"])[0]
        assert re.search(WORSE[path.name], named_first), path
