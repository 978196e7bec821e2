"""Finds a derivation by the logical rules.

Moves are listed backwards from the goal, direct ones before detours. Whenever all the premises of
a move are known, its conclusion is known too, and that spreads forwards until it meets the goal.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from evenhand.core.errors import InputError, ProofError
from evenhand.kernel.sequents import Sequent, Statement
from evenhand.proofs import moves
from evenhand.proofs.moves import Move
from evenhand.proofs.notation.printer import ASCII, approximate
from evenhand.proofs.problem import Key, key, mentioned
from evenhand.proofs.writing import write_number

MAX_MOVES = 30_000

# Answers a statement about atoms, or gives None where nobody has its facts.
Oracle = Callable[[Statement], Fraction | None]


class RuleApplication(NamedTuple):
    rule: str
    cites: tuple[int, ...]  # Counted from 1.
    sequent: Sequent


class NotDerivedError(Exception):
    """The goal does not follow, or the search gave up. The message says which."""


class _Known(NamedTuple):
    rule: str
    premises: tuple[Key, ...]
    sequent: Sequent


class _Pending(NamedTuple):
    wanted: Statement
    move: Move
    premises: tuple[Key, ...]


def from_sequents(goal: Statement, sequents: Iterable[Sequent]) -> list[RuleApplication]:
    search = _Search(goal, oracle=None)
    for sequent in sequents:
        search.known[key(sequent.statement)] = _Known("assume", (), sequent)
    stated = [known.sequent.statement for known in search.known.values()]
    for statement in stated:
        if statement.condition:
            plain = moves.without_condition(statement)
            search.offer(plain, Move("conditional-elim", (statement,), lambda f: f))
    search.take_apart()
    missing = [ASCII.statement(leaf) for leaf in search.unanswered]
    vocabulary = moves.vocabulary_of([goal, *stated])
    variables = {variable for statement in stated for variable in mentioned(statement)}
    if not variables.isdisjoint(goal.target):
        search.make_detours(vocabulary)
    if search.goal in search.known:
        return search.steps()
    outcome = f"the search stopped at its limit of {MAX_MOVES:,} moves"
    if not search.exhausted:
        outcome = "the rules do not give it from the stated sequents"
    wanted = "; ".join(missing[:4]) + (f"; and {len(missing) - 4} more" if missing[4:] else "")
    raise NotDerivedError(outcome + (f". State the probability of: {wanted}" if missing else ""))


def from_oracle(goal: Statement, oracle: Oracle) -> list[RuleApplication]:
    search = _Search(goal, oracle)
    search.take_apart()
    if search.goal in search.known:
        return search.steps()
    if search.exhausted:
        raise NotDerivedError(f"it needs more than {MAX_MOVES:,} moves; use fewer compound facts")
    raise NotDerivedError("nobody in the data has these facts, so the probability is undefined")


class _Search:
    def __init__(self, goal: Statement, oracle: Oracle | None) -> None:
        self.goal, self.oracle = key(goal), oracle
        self.known: dict[Key, _Known] = {}
        self.waiting: dict[Key, list[_Pending]] = defaultdict(list)
        self.seen = {self.goal}
        self.fresh = deque([goal])
        self.taken_apart: deque[Statement] = deque()
        self.unanswered: list[Statement] = []
        self.moves_left = MAX_MOVES

    @property
    def exhausted(self) -> bool:
        return self.moves_left <= 0

    @property
    def finished(self) -> bool:
        return self.goal in self.known or self.exhausted

    def take_apart(self) -> None:
        while self.fresh and not self.finished:
            wanted = self.fresh.popleft()
            if key(wanted) in self.known:
                continue
            self.taken_apart.append(wanted)
            direct = list(moves.direct_moves(wanted))
            for move in direct:
                self._follow(wanted, move)
            if direct:
                continue
            if self.oracle and (answer := self.oracle(wanted)) is not None:
                self._learn(_Known("assume", (), Sequent(wanted, answer)))
            else:
                self.unanswered.append(wanted)

    def make_detours(self, vocabulary: moves.Vocabulary) -> None:
        while self.taken_apart and not self.finished:
            wanted = self.taken_apart.popleft()
            for move in () if key(wanted) in self.known else moves.detours(wanted, vocabulary):
                if self.finished:
                    return
                self._follow(wanted, move)
            self.take_apart()

    def offer(self, wanted: Statement, move: Move) -> _Pending:
        pending = _Pending(wanted, move, tuple(map(key, move.premises)))
        for premise in pending.premises:
            if premise not in self.known:
                self.waiting[premise].append(pending)
        if concluded := self._conclude(pending):
            self._learn(concluded)
        return pending

    def steps(self) -> list[RuleApplication]:
        """The part of what is known that the goal rests on, premises first."""
        numbers: dict[Key, int] = {}
        steps: list[RuleApplication] = []
        stack = [self.goal]
        while stack:
            rule, premises, sequent = self.known[stack[-1]]
            if unlisted := [premise for premise in premises if premise not in numbers]:
                stack.append(unlisted[0])
            else:
                steps.append(
                    RuleApplication(rule, tuple(numbers[premise] for premise in premises), sequent)
                )
                numbers[stack.pop()] = len(steps)
        return steps

    def _follow(self, wanted: Statement, move: Move) -> None:
        # A wide statement costs more to handle, so that the limit also bounds the time.
        self.moves_left -= 1 + sum(len(v.atoms) for v in mentioned(wanted).values()) // 16
        for premise, statement in zip(
            self.offer(wanted, move).premises, move.premises, strict=True
        ):
            if premise not in self.seen:
                self.seen.add(premise)
                self.fresh.append(statement)

    def _learn(self, first: _Known) -> None:
        queue = [first]
        for news in queue:
            statement, probability = news.sequent
            before = self.known.setdefault(key(statement), news).sequent.probability
            if before != probability or not 0 <= probability <= 1:
                raise _contradiction(news.sequent, before)
            concluded = map(self._conclude, self.waiting.pop(key(statement), ()))
            queue.extend(filter(None, concluded))

    def _conclude(self, pending: _Pending) -> _Known | None:
        if not all(premise in self.known for premise in pending.premises):
            return None
        given = [self.known[premise].sequent.probability for premise in pending.premises]
        try:
            probability = pending.move.compute(*given)
        except ZeroDivisionError:
            return None
        if probability is None:
            return None
        write_number(probability)  # Refuses a fraction that has outgrown the kernel's limit.
        return _Known(pending.move.rule, pending.premises, Sequent(pending.wanted, probability))


def _contradiction(sequent: Sequent, before: Fraction) -> InputError:
    statement, probability = sequent
    if 0 <= probability <= 1:
        found = f"both {approximate(before)} and {approximate(probability)}"
    else:
        found = "a probability " + ("below 0" if probability < 0 else "above 1")
    return ProofError(
        f"the stated sequents contradict each other: they give {ASCII.statement(statement)} "
        f"{found}; correct one, or leave out one that is rounded"
    )
