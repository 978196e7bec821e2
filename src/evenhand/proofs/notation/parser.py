"""Reads a notation file, one statement at a time."""

from collections import defaultdict
from dataclasses import replace
from difflib import get_close_matches
from fractions import Fraction
from itertools import product

from evenhand.core.errors import ProofError
from evenhand.kernel import RefusalError
from evenhand.kernel.graph import Edge, Graph
from evenhand.kernel.reading import show
from evenhand.kernel.sequents import Facts, Sequent, Statement
from evenhand.proofs import problem as stated
from evenhand.proofs.notation.expressions import Cursor
from evenhand.proofs.notation.tokens import Token, error_at, split_lines
from evenhand.proofs.problem import Key, Problem, key
from evenhand.proofs.writing import write_edges

MAX_EDGES = 20_000
MAX_STATEMENTS = 5_000
MAX_GOALS = 100

_MOST_SUGGESTED = 500
_GRAPH_NAMES = ("G", "G'", "G′")


def parse(text: str, name: str = "the notation") -> Problem:
    """Raises InputError, with the line and column, for anything malformed or past a limit."""
    parser = _Parser(name)
    for tokens in split_lines(text, name):
        parser.statement(Cursor(tokens, name))
    return parser.finish()


class _Parser:
    def __init__(self, name: str) -> None:
        self.problem = Problem(name)
        self.data_points: dict[str, Facts] = {}
        self.needed_in_graph: list[tuple[str, Token]] = []
        self.atom_totals: dict[tuple[Key, str], Fraction] = defaultdict(Fraction)
        self.edges_so_far: list[tuple[int, Token]] = []
        self.statements = self.edges_written = 0
        self.keywords = {
            "let": self.let,
            "tolerance": self.tolerance,
            "batch": self.batch,
            "prove": self.prove,
            "candidate": self.candidate,
            "weaken": self.weaken,
            "trust": self.trust,
            "reads": self.reads,
        }

    def statement(self, cursor: Cursor) -> None:
        first, second = cursor.peek(), cursor.peek(1)
        is_variable = second.kind in (":", ",", "->", "<->")
        if first.kind == "word" and first.text.lower() in self.keywords and not is_variable:
            self.keywords[cursor.take().text.lower()](cursor)
        elif _starts_with_edges(cursor):
            self.edges(cursor)
        else:
            self.ground_sequent(cursor)
        cursor.expect("end")
        self.statements += 1
        if self.statements - len(self.edges_so_far) > MAX_STATEMENTS:
            raise cursor.error(
                f"a file may have at most {MAX_STATEMENTS:,} statements besides edges", first
            )
        if len(self.problem.goals) > MAX_GOALS:
            raise cursor.error(f"a file may have at most {MAX_GOALS} goals", first)

    def finish(self) -> Problem:
        name = self.problem.name
        nodes = self._graph().children
        for variable, token in self.needed_in_graph:
            if variable not in nodes:
                fix = _suggestion(variable, list(nodes)) or '; state its edges, as in "A -> B"'
                raise error_at(name, token, f"{show(variable)} is not in the graph{fix}")
        if not self.problem.goals:
            raise ProofError(
                f'{name} asks nothing; add a goal, such as "prove Age: 27 |~ Loan: yes"'
            )
        return self.problem

    def edges(self, cursor: Cursor) -> None:
        start, causes = cursor.peek(), cursor.names()
        while cursor.peek().kind in ("->", "<->"):
            hidden, effects = cursor.take().kind == "<->", cursor.names()
            self.edges_written += len(causes) * len(effects)
            if self.edges_written > MAX_EDGES:
                raise cursor.error(f"a graph may have at most {MAX_EDGES:,} edges", start)
            for cause, effect in product(causes, effects):
                if hidden:
                    common = f"U({cause.text},{effect.text})"
                    self.problem.edges |= {(common, cause.text): None, (common, effect.text): None}
                else:
                    self.problem.edges[cause.text, effect.text] = None
            causes = effects
        self.edges_so_far.append((len(self.problem.edges), start))

    def ground_sequent(self, cursor: Cursor) -> None:
        start = cursor.peek()
        statement = self._statement(cursor)
        if cursor.peek().kind == "end":
            raise cursor.error('expected "@" and a probability; to ask for it, start with "prove"')
        cursor.expect("@")
        sequent = Sequent(statement, cursor.probability())
        known = self.problem.sequents.setdefault(key(statement), sequent)
        if known.probability != sequent.probability:
            raise cursor.error("this sequent was given another probability above", start)
        [(variable, value), *other_factors] = statement.target.items()
        if known is sequent and value.is_atom and not other_factors:
            left = key(statement._replace(target={})), variable
            # Rounding down keeps the total's digits bounded, and never reports a false excess.
            self.atom_totals[left] += Fraction(int(sequent.probability * 10**30), 10**30)
            if self.atom_totals[left] > 1:
                raise cursor.error(
                    f"for these facts, the probabilities of {show(variable)} add up to more than 1",
                    start,
                )

    def let(self, cursor: Cursor) -> None:
        start, name = cursor.peek(), cursor.name("a name for the data point")
        if name in self.data_points or name in _GRAPH_NAMES or name.lower() in self.keywords:
            raise cursor.error(f"the name {show(name)} is taken; choose another", start)
        cursor.expect("=")
        self.data_points[name] = self._facts(cursor)

    def tolerance(self, cursor: Cursor) -> None:
        if self.problem.tolerance is not None:
            raise cursor.error("the tolerance is stated twice")
        cursor.accept("=")
        self.problem.tolerance = cursor.probability("a tolerance")

    def batch(self, cursor: Cursor) -> None:
        start, name = cursor.peek(), cursor.name("a name for the batch")
        cursor.expect("=")
        batches = self.problem.batches.setdefault(key(self._statement(cursor)), {})
        cursor.expect("@")
        counts, hits = cursor.peek(), cursor.count()
        cursor.expect("word", "of")
        runs = cursor.count()
        if not runs or hits > runs:
            raise cursor.error("a batch has at least one run, and no more hits than runs", counts)
        if name in batches:
            raise cursor.error(f"the batch {show(name)} is stated twice for this value", start)
        batches[name] = stated.Batch(hits, runs)

    def prove(self, cursor: Cursor) -> None:
        start = cursor.peek()
        if not cursor.accept("["):
            self.problem.goals.append(stated.QueryGoal(start.line, self._statement(cursor)))
        else:
            facts = self._facts(cursor)
            cursor.expect("]")
            cursor.expect("word", "I")
            cursor.expect("(")
            intervention, imposed = cursor.peek(), cursor.assignments()
            cursor.expect(")")
            statement = self._simple_right_side(cursor, facts)
            if not imposed.keys().isdisjoint(statement.target):
                raise cursor.error("the target cannot be imposed", intervention)
            self.needed_in_graph += [(variable, start) for variable in facts | statement.target]
            self.needed_in_graph += [(variable, intervention) for variable in imposed]
            self.problem.goals.append(stated.CounterfactualGoal(start.line, statement, imposed))
        if cursor.accept("@") and not cursor.accept("?"):
            raise cursor.error('a goal asks for its probability; write "@ ?" or leave it out')

    def candidate(self, cursor: Cursor) -> None:
        goal = self.problem.goals[-1] if self.problem.goals else None
        if not isinstance(goal, stated.CounterfactualGoal) or goal.candidate:
            raise cursor.error('a candidate follows its own goal, "prove [...] I(...) |~ ..."')
        start = cursor.peek()
        edges: list[Edge] = []
        statement = self._simple_right_side(cursor, self._facts(cursor, edges))
        if statement.target != goal.statement.target:
            raise cursor.error("a candidate must have the same target as its goal", start)
        if not all(value.is_atom for value in goal.imposed.values()):
            raise cursor.error("the goal of a candidate must impose atoms only", start)
        cursor.expect("@")
        if start.kind == "word" and start.text == "G" and "G" not in statement.facts:
            edges += self.problem.edges
        candidate = stated.Candidate(Sequent(statement, cursor.probability()), edges or None)
        self.problem.goals[-1] = replace(goal, candidate=candidate)

    def weaken(self, cursor: Cursor) -> None:
        start, statement = cursor.peek(), self._statement(cursor)
        if statement.condition:
            raise cursor.error("to weaken a conditional, move its condition to the facts", start)
        cursor.expect("word", "by")
        attributes, added = cursor.peek(), cursor.assignments()
        everything = stated.mentioned(statement)
        cursor.add(everything, added, attributes)
        self.needed_in_graph += [
            (variable, attributes if variable in added else start) for variable in everything
        ]
        self.problem.goals.append(stated.WeakeningGoal(start.line, statement, added))

    def trust(self, cursor: Cursor) -> None:
        self.problem.goals.append(stated.TrustGoal(cursor.peek().line, self._statement(cursor)))

    def reads(self, cursor: Cursor) -> None:
        inputs = cursor.names()
        cursor.expect("word", "protected")
        protected = cursor.names()
        self.needed_in_graph += [(token.text, token) for token in inputs + protected]
        texts = ([token.text for token in tokens] for tokens in (inputs, protected))
        self.problem.goals.append(stated.NonEffectsGoal(inputs[0].line, *texts))

    def _statement(self, cursor: Cursor) -> Statement:
        return cursor.right_side(self._facts(cursor))

    def _simple_right_side(self, cursor: Cursor, facts: Facts) -> Statement:
        start, statement = cursor.peek(1), cursor.right_side(facts)
        if statement.condition or len(statement.target) > 1:
            raise cursor.error("the target of a counterfactual is a value of one variable", start)
        return statement

    def _facts(self, cursor: Cursor, edges: list[Edge] | None = None) -> Facts:
        """Assignments and named data points. Only a candidate lists edges among them."""
        facts: Facts = {}
        while cursor.peek().kind not in ("|~", "]"):
            start, follows = cursor.peek(), cursor.peek(1).kind
            if follows == ":":
                cursor.add(facts, cursor.assignment(), start)
            elif follows == "->" and edges is not None:
                cause, _ = cursor.name(), cursor.take()
                edges.append((cause, cursor.name()))
            elif (name := cursor.name("a fact")) in self.data_points:
                cursor.add(facts, self.data_points[name], start)
            elif name not in _GRAPH_NAMES:
                fix = _suggestion(name, [*self.data_points, *self.keywords])
                raise cursor.error(
                    f'{show(name)} is not a keyword, a fact such as "Age: 27", or a data point '
                    f'named by "let"{fix or "; put quotes around a name that has spaces"}',
                    start,
                )
            if not (cursor.accept(",") or cursor.accept("*")):
                break
        return facts

    def _graph(self) -> Graph:
        edges = write_edges(self.problem.edges)
        try:
            return Graph(edges)
        except RefusalError:
            pass
        # Bisect for the statement that closes the first cycle.
        low, high, problem = 0, len(self.edges_so_far), ""
        while low < high:
            middle = (low + high) // 2
            try:
                Graph(edges[: self.edges_so_far[middle][0]])
                low = middle + 1
            except RefusalError as refusal:
                high, problem = middle, str(refusal)
        raise error_at(self.problem.name, self.edges_so_far[low][1], f"{problem}; remove an edge")


def _starts_with_edges(cursor: Cursor) -> bool:
    ahead = 1
    while cursor.peek(ahead).kind == ",":
        ahead += 2
    return cursor.peek(ahead).kind in ("->", "<->")


def _suggestion(name: str, choices: list[str]) -> str:
    folded = {choice.lower()[:80]: choice for choice in choices[:_MOST_SUGGESTED]}
    close = get_close_matches(name.lower()[:80], folded, n=1)
    return f"; did you mean {show(folded[close[0]])}?" if close else ""
