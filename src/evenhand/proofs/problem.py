"""What a notation file states, and what it asks."""

from dataclasses import dataclass, field
from fractions import Fraction

from evenhand.kernel.graph import Edge
from evenhand.kernel.sequents import Facts, Sequent, Statement, Value

Key = tuple[frozenset[tuple[str, Value]] | bool, ...]


def key(statement: Statement) -> Key:
    """A hashable form, in which the order of facts does not matter."""
    facts, target, condition, negated = statement
    return (
        frozenset(facts.items()),
        frozenset(target.items()),
        frozenset(condition.items()),
        negated,
    )


def mentioned(statement: Statement) -> Facts:
    return statement.facts | statement.condition | statement.target


@dataclass(frozen=True)
class Candidate:
    sequent: Sequent
    edges: list[Edge] | None  # None: the graph without the edges into the imposed variables.


@dataclass(frozen=True)
class QueryGoal:
    line: int
    statement: Statement


@dataclass(frozen=True)
class CounterfactualGoal:
    line: int
    statement: Statement
    imposed: Facts
    candidate: Candidate | None = None


@dataclass(frozen=True)
class WeakeningGoal:
    line: int
    statement: Statement
    added: Facts


@dataclass(frozen=True)
class TrustGoal:
    line: int
    statement: Statement


@dataclass(frozen=True)
class NonEffectsGoal:
    line: int
    inputs: list[str]
    protected: list[str]


Goal = QueryGoal | CounterfactualGoal | WeakeningGoal | TrustGoal | NonEffectsGoal


def statement_of(goal: Goal) -> Statement:
    """The statement that a goal ends in, with every variable that a source is asked about."""
    assert not isinstance(goal, NonEffectsGoal)
    added = goal.added if isinstance(goal, WeakeningGoal) else {}
    return goal.statement._replace(facts=goal.statement.facts | added)


@dataclass(frozen=True)
class Batch:
    hits: int
    runs: int


@dataclass
class Problem:
    """The graph, the sequents and the goals of one notation file."""

    name: str
    edges: dict[Edge, None] = field(default_factory=dict)
    sequents: dict[Key, Sequent] = field(default_factory=dict)
    batches: dict[Key, dict[str, Batch]] = field(default_factory=dict)
    tolerance: Fraction | None = None
    goals: list[Goal] = field(default_factory=list)
