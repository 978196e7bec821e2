"""Views lay out what presenters say. They read no sentence, and know no analysis by name."""

import ast
import re
import sys
from pathlib import Path

import msgspec
import pytest

import evenhand
from evenhand.analyses.registry import ANALYSES
from evenhand.render.files import rendered

sys.path.insert(0, str(Path(__file__).parents[1] / "contract"))
from contract_examples import EXAMPLES

SOURCE = Path(evenhand.__file__).parent
VIEWS = [path for name in ("render", "app") for path in (SOURCE / name).rglob("*.*")]
PRESENTERS = [*(SOURCE / "presenting").glob("*.py"), *SOURCE.glob("analyses/*/present.py")]
NAMES = {*ANALYSES.built_in, "prove", "advise", "changes"}
SENTENCES = {"summary", "next_step", "warnings", "assumptions", "headline", "conclusion", "reading"}
READING = {"startswith", "endswith", "find", "split", "partition", "replace", "removeprefix"}


def faults_in(source):
    def holds(node, attributes):
        return any(getattr(each, "attr", None) in attributes for each in ast.walk(node))

    def is_name(node):
        return any(getattr(each, "value", None) in NAMES for each in getattr(node, "elts", [node]))

    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            if any(getattr(each, "attr", "") == "analysis" for each in sides):
                yield node.lineno
            is_search = isinstance(node.ops[0], ast.In | ast.NotIn)
            if is_search and getattr(sides[1], "attr", None) in SENTENCES:
                yield node.lineno
            if any(map(is_name, sides)) and "analysis" in ast.unparse(node):
                yield node.lineno
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            is_pattern = node.func.attr in ("search", "match", "fullmatch", "sub", "findall")
            if is_pattern and any(holds(each, SENTENCES | {"text"}) for each in node.args):
                yield node.lineno
            if node.func.attr in READING and holds(node.func.value, SENTENCES):
                yield node.lineno


@pytest.mark.parametrize(
    "code",
    [
        'result.analysis == "audit"',
        'about["analysis"] in ("scan", "monitor")',
        '"--" in finding.next_step',
        "PATTERN.search(finding.summary)",
        'finding.summary.startswith("This")',
    ],
)
def test_the_check_sees_each_kind_of_fault(code):
    assert list(faults_in(code))


def test_no_view_or_presenter_reads_a_sentence_or_branches_on_an_analysis():
    code = [path for path in (*VIEWS, *PRESENTERS) if path.suffix == ".py"]
    assert not {str(path): lines for path in code if (lines := [*faults_in(path.read_text())])}
    in_template = re.compile(r"analysis *(==|!=|in |not in )| in \w+\.(summary|next_step)")
    assert not [p for p in VIEWS if p.suffix == ".html" and in_template.search(p.read_text())]


def test_no_analysis_or_judge_searches_the_text_of_a_finding_or_a_caveat():
    searched = re.compile(r" in \w+\.(summary|next_step)\b|\.text in \w+\.text|step\.replace\(")
    code = [path for name in ("analyses", "judge") for path in (SOURCE / name).rglob("*.py")]
    assert not [str(path) for path in code if searched.search(path.read_text())]


def reworded(result, prefix):
    """The result with a word of nonsense for each sentence, the same for the same sentence."""
    words = {}

    def nonsense(text):
        return text and words.setdefault(text, f"Zq{len(words)}{prefix}qz")

    def walk(value, key=None):
        if isinstance(value, dict):
            return {k: v if k == "certificates" else walk(v, k) for k, v in value.items()}
        if isinstance(value, list):
            return [walk(each, key) for each in value]
        is_sentence = key in SENTENCES | {"text", "people", "note"} and isinstance(value, str)
        return nonsense(value) if is_sentence else value

    return msgspec.convert(walk(result.to_dict()), evenhand.Result), words


def layout(html):
    """What a view chose to show: its elements, in order."""
    return re.findall(r"<(\w+(?: class=\"[^\"]*\")?)", html)


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_with_nonsense_for_every_sentence_no_view_chooses_differently(example):
    result = example.run()
    nonsense, words = reworded(result, "a")
    assert words
    assert layout(rendered([nonsense], "html")) == layout(rendered([result], "html"))
    assert layout(nonsense._repr_html_()) == layout(result._repr_html_())
    # Nonsense that is full of the words and signs that views once looked for.
    baited, _ = reworded(result, " would likely settle; levels down _ evenhand -- ")
    assert layout(rendered([baited], "html")) == layout(rendered([result], "html"))
