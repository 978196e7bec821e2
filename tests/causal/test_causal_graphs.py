import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from evenhand.causal import Graph, bind_graph, identify, load_graph, parse_graph
from evenhand.core.errors import InputError

# Written by GraphUtils.to_pydot of causal-learn 0.1.4.8, after its PC and FCI searches.
CAUSAL_LEARN = Path(__file__).parent / "causal-learn"
EDGES = {("sex", "job title"), ("sex", "pay"), ("job title", "pay")}


@pytest.mark.parametrize(
    "text",
    [
        "sex -> job title\nsex -> pay\njob title -> pay\npay <-> U",
        '\ufeff# causes\r\nsex → "job title" → pay;  pay <- sex  # direct\r\n\r\nU ↔ pay\r\n',
        "sex -> job title, pay; job title->pay; U<->pay",
        'digraph G { rankdir=LR; node [shape=box]; sex -> {"job title" pay}\n'
        '"job title":e -> pay [label="a -> b"]; U -> pay [dir=both] }',
        '// causes\nstrict digraph { subgraph cluster_a { sex -> "job title" -> pay }\n'
        "pay -> sex [dir=back]; edge [dir=both]; U -> pay }",
        'digraph { edge [dir=both, arrowtail=none]; sex -> {pay "job title"} // a -- b\n'
        'pay -> "job title" [arrowtail=vee, arrowhead=none, label="--"]\n'
        "U -> pay [arrowtail=normal]; sex [label=<<!-- -->Sex>] }",
        'digraph { { edge [style="dotted,invis"]; pay -> sex; gap [style=invis]; gap -> U }\n'
        'sex -> "job title" -> pay; sex -> pay; U -> pay [dir=both] }',
        'dag {\nbb="0,0,1,1"\n"job title" [pos="0.4,-0.2"]\npay [outcome,pos="1,1"]\n'
        'sex [exposure]\n"job title" -> pay [beta=-.3]\nU <-> pay\nsex -> "job title"\n'
        "sex -> pay\n}\n",
        'dag G{graph [bb="0,0,1,1"] sex->{"job title"->pay} ; pay<->U pay<-sex}',
    ],
)
def test_spellings_of_one_graph(text):
    graph = parse_graph(text)
    assert (set(graph.edges), graph.hidden) == (EDGES, (("U", "pay"),))
    assert set(graph.nodes) == {"sex", "job title", "pay", "U"}


@pytest.mark.parametrize("name", ["pc.dot", "pc-laid-out.dot"])
def test_what_causal_learn_writes(name):
    graph = load_graph(CAUSAL_LEARN / name)
    assert set(graph.edges) == {("sex", "zip"), ("age", "zip"), ("zip", "yearly income")}
    assert (graph.hidden, len(graph.nodes)) == ((), 4)


@pytest.mark.parametrize(
    "text",
    [
        "digraph { a; node [latent=true]; u -> a; b [latent=False] }",
        "digraph { subgraph { node [latent=True]; u } u -> a -> b }",
        'digraph { u [observed="no"]; a [latent=true]; a [latent=0]; b [observed=yes] }',
        "digraph { u [latent]; u -> a -> b }",
        'dag { u [latent,pos="1,2"] a [label="latent"] u -> a -> b }',
        "dag { u [u] u -> {a b} }",
    ],
)
def test_only_the_nodes_marked_so_are_latent(text):
    graph = parse_graph(text)
    assert (graph.unobserved, set(graph.nodes)) == ({"u"}, {"u", "a", "b"})


def test_python_values_and_files(tmp_path):
    (tmp_path / "g.txt").write_text("sex -> job title -> pay\nsex -> pay", encoding="utf-16")
    mapping = {"sex": ["job title", "pay"], "job title": "pay"}
    for source in (list(EDGES), mapping, nx.DiGraph(list(EDGES)), tmp_path / "g.txt"):
        assert set(load_graph(source).edges) == EDGES


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a -> b\nb -> c\nc -> a", "cycle: a -> b -> c -> a"),
        ("a -> a", "cycle: a -> a"),
        ("a -> b\nb --> c", 'line 2: cannot read "b --> c"'),
        ("a -> b\nb => c", "line 2"),
        ("a -> b\nb, c", "line 2"),
        ("a ->", "line 1"),
        ("# nothing\n", "is empty"),
        ("graph { a -- b }", "undirected"),
        ("digraph { a -> ; }", "not valid DOT"),
        ("digraph { a -> b [dir=none] }", "give it a direction"),
        ("digraph { a -> b -- c }", "undirected edge, b -- c"),
        ("digraph { edge [arrowhead=none]; a -> b }", "undirected edge, a -- b"),
        ("digraph { 0 [label=a]; 1 [label=a] }", 'both node 0 and node 1 "a"'),
        ("digraph { a [latent=maybe] }", 'node "a" has latent=maybe'),
        ("a -> b\nb -- c", "line 2 has an undirected edge, b -- c"),
        ("pdag { a -> b -- c }", "undirected edge, b -- c"),
        ("dag { a @-> b }", "circle on the edge between a and b"),
        ("dag { a --@ b }", "circle on the edge between a and b"),
        ("mag { a -> b }", "ancestral graph"),
        ("dag { s [selected] a -> s }", "marks s as selected"),
        ("dag {\na --> b }", "line 2"),
        ("dag { a <-- b }", "line 1"),
        ("dag { a -> b } c", 'cannot read "c"'),
        ("dag { a -> b", "closing brace"),
        (CAUSAL_LEARN / "cpdag.dot", "undirected edge, sex -- zip"),
        (CAUSAL_LEARN / "fci.dot", "circle on the edge between sex and zip"),
        ("absent.dot", "cannot read the graph absent.dot"),
        (7, "of type int"),
    ],
)
def test_bad_graphs(source, message):
    with pytest.raises(InputError, match=message):
        load_graph(source)


def test_open_paths_agree_with_networkx():
    random = np.random.default_rng(0)
    for _ in range(200):
        pairs = list(itertools.combinations("abcdef", 2))
        edges, hidden = ([p for p in pairs if random.random() < rate] for rate in (0.3, 0.1))
        graph = Graph(tuple(edges), tuple(hidden), tuple("abcdef"))
        first, second, *given = map(
            str, random.permutation(list("abcdef"))[: random.integers(2, 6)]
        )
        path = graph.open_path([first], second, given)
        assert (path is None) == nx.is_d_separator(graph.expanded, first, second, set(given))
        words = (path or "").split()
        for left, arrow, right in zip(words[::2], words[1::2], words[2::2], strict=False):
            drawn = {
                "->": edges,
                "<-": [e[::-1] for e in edges],
                "<->": hidden + [e[::-1] for e in hidden],
            }
            assert (left, right) in drawn[arrow]


COLUMNS = ["gender", "income", "x1", "score"]


@pytest.mark.parametrize("node", ["gendr", "Gender", "icnome", "incomes"])
def test_a_misspelt_node_is_not_taken_for_a_hidden_one(node):
    with pytest.raises(InputError, match=f'"{node}" that is not a column; did you mean'):
        bind_graph(parse_graph(f"gender -> income -> Loan; {node} -> Loan"), COLUMNS, ["gender"])


@pytest.mark.parametrize(
    "line", ["U_income -> Loan", "x2 -> Loan", "gendr -> Loan\nunobserved: gendr"]
)
def test_unobserved_nodes(line):
    bound = bind_graph(parse_graph(f"gender -> income -> Loan\n{line}"), COLUMNS, ["gender"])
    assert (bound.output, bound.observed) == ("Loan", ("gender", "income"))
    assert bound.unobserved == (line.split()[0],)


def test_what_the_model_reads_overrides_the_drawing():
    graph = parse_graph("gender -> income -> Loan")
    bound = bind_graph(graph, COLUMNS, ["gender"], inputs=["gender", "income"])
    assert bound.graph.parents("Loan") == ("gender", "income")
    assert "reads gender" in bound.warnings[0]
    with pytest.raises(InputError, match='"x1" is read by the model'):
        bind_graph(graph, COLUMNS, ["gender"], inputs=["x1"])
    with pytest.raises(InputError, match="several nodes"):
        bind_graph(parse_graph("gender -> Loan, Rate"), COLUMNS, ["gender"])


@pytest.mark.parametrize(
    ("text", "imposed", "path", "mediators"),
    [
        ("Z -> A, Y; A -> M -> Y", "A", None, ((),)),
        ("A -> M -> Y; A <-> M", "A", "A <-> M -> Y", ((),)),
        ("A <-> Z; Z <-> Y; A -> Y", "A", "A <-> Z <-> Y", ((),)),
        ("A -> B -> Y; A <-> B", "AB", None, ((), ())),
        ("A -> M -> B, Y", "AB", None, ((), ("M",))),
        ("A -> U -> B, Y", "AB", "B <- U -> Y", ((), ())),
    ],
)
def test_identification(text, imposed, path, mediators):
    plan = identify(bind_graph(parse_graph(text), list("ABMZ"), list(imposed)), list(imposed))
    assert (plan.open_path, plan.mediators) == (path, mediators)
