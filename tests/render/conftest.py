import io

import numpy as np
import pypdf
import pytest
from msgspec.structs import replace

import evenhand
from evenhand.core.results import Estimate, Finding, Gap, Result, Rows, Table
from evenhand.render.documents import DocumentOptions
from evenhand.render.files import rendered

MARKUP = (
    "<img src=x onerror=document.title='ran'>",
    "</script><script>document.title='ran'</script>",
    '=HYPERLINK("#A1","x")',
    "[bold red]a|b[/] *c* `d` [e](f) {{ 7*7 }} {0} '\"",
)


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def compas(shared_data):
    return evenhand.audit(
        shared_data / "compas.csv",
        group=["race", "sex"],
        score="decile_score",
        threshold=5,
        outcome="two_year_recid",
        positive_is="burden",
    )


@pytest.fixture(scope="session")
def marked_up():
    """A real audit whose groups and group column are named with markup of every kind."""
    random = np.random.default_rng(0)
    group = np.arange(2000) % len(MARKUP)
    score = np.clip(random.integers(1, 9, 2000) + 2 * (group == 0), 1, 10)
    data = {
        "<b>kind</b>": [MARKUP[at] for at in group],
        "side": random.choice(["left", "right"], 2000).tolist(),
        "score": score,
        "outcome": random.random(2000) < score / 11,
    }
    groups = ["<b>kind</b>", "side"]
    return evenhand.audit(data, group=groups, score="score", threshold=5, outcome="outcome")


@pytest.fixture(scope="session")
def made():
    """Builds a small result with known figures: each group at 45% against a reference at 23%."""

    def build(names=("Blue",), verdict="violation", **fields):
        metric, reference = "false_positive_rate", {"team": "Green"}
        groups = [{"team": name} for name in names]
        estimates = [
            Estimate(
                metric=metric, group=g, n=1795, count=805, value=0.4485, low=0.4256, high=0.4716
            )
            for g in groups
        ]
        estimates.append(
            Estimate(
                metric=metric,
                group=reference,
                n=1488,
                count=349,
                value=0.2345,
                low=0.2137,
                high=0.2567,
            )
        )
        gap = Gap(metric=metric, kind="difference", group={}, reference=reference, value=0.2139)
        gap = replace(gap, low=0.1825, high=0.2446, joint_low=0.16, joint_high=0.26)
        gaps = [replace(gap, group=group) for group in groups]
        finding = Finding(
            criterion="predictive_equality",
            attributes=("team",),
            verdict=verdict,
            summary=f"{names[0]} is flagged wrongly more often.",
            tolerance=0.05,
            worst=gaps[0],
            details={"people": "About 384 more people are flagged."},
        )
        private = Table(
            name="people",
            title="The people most affected",
            columns=("row", "surname"),
            rows=[(1234, "Quixote")],
            personal=True,
        )
        result = Result(
            analysis="audit",
            setup={"data": "teams.csv", "level": 0.95, "reading": ["Green is the reference."]},
            rows=Rows(read=3290, used=3283, left_out={"no decision": 7}),
            estimates=tuple(estimates),
            gaps=tuple(gaps),
            findings=(finding,),
            tables=(private,),
        )
        return replace(result, **fields)

    return build


@pytest.fixture
def pages_of():
    """The text of each page of a tagged PDF."""

    def read(result, **document):
        reader = pypdf.PdfReader(
            io.BytesIO(rendered([result], "pdf", document=DocumentOptions(**document)))
        )
        assert (
            reader.trailer["/Root"]["/MarkInfo"]["/Marked"]
            and "/StructTreeRoot" in reader.trailer["/Root"]
        )
        return [" ".join(page.extract_text().split()) for page in reader.pages]

    return read
