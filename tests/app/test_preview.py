"""The counts that are said back before a run."""

from evenhand.analyses.audit.options import AuditOptions
from evenhand.workflows.preview import preview


def test_a_count_of_one_reads_rightly_and_leaves_the_users_words_alone():
    table = {"sex": ["female"] * 4 + ["male"] * 4, "papers were sent": [1, 0, 0, 0, 1, 1, 0, 0]}
    options = AuditOptions.parse({"group": "sex", "decision": "papers were sent"})
    assert preview("audit", table, options).counts == [
        "Of 4 women, the number who got a yes for “papers were sent” is 1.",
        "Of 4 men, 2 got a yes for “papers were sent”.",
    ]
