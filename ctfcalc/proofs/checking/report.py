"""Judging the derivations of a problem file, line by line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from ctfcalc.calculus.kernel import proof as kernel
from ctfcalc.calculus.kernel.definedness import stays_defined
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.proof import Proof
from ctfcalc.display import Displayable
from ctfcalc.errors import InputError
from ctfcalc.grammar.problem_file import ProblemFile, WrittenChain, WrittenLine
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.network import Network
from ctfcalc.identification.answer import IDENTIFIED, Answer
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.divisors import signed_divisors, verdict_on_divisors, why_never_defined
from ctfcalc.identification.problem_files import on_line, read_problem
from ctfcalc.identification.stepwise import one_diagram
from ctfcalc.inputs import as_problem, check_functions, check_values, with_binary
from ctfcalc.proofs.checking.lemmas import Lemmas
from ctfcalc.proofs.checking.links import attempted, unchanged
from ctfcalc.proofs.checking.reasons import reason_against
from ctfcalc.proofs.checking.steps import Justifier
from ctfcalc.terms.events import Event, walk
from ctfcalc.terms.formula import ONE, Formula, Maximum, Minimum, Ratio, Term, Value, free_values, product, terms_in
from ctfcalc.terms.phrase import Phrase, say
from ctfcalc.terms.substitution import without_clashes

if TYPE_CHECKING:
    from ctfcalc.calculus.kernel.inequality import Inequality
    from ctfcalc.proofs.checking.models import Counterexample

CORRECT, WRONG, NOT_JUSTIFIED = "correct", "wrong", "not_justified"
DO = re.compile(r"\bdo\s*\(", re.IGNORECASE)


class Judgement(NamedTuple):
    """Whether the line `number` of the file equals the earlier line `against`."""

    number: int
    formula: Formula
    verdict: str
    against: int
    proof: Proof | None = None  # of a correct line
    reason: Phrase | None = None
    counterexample: Counterexample | None = None
    relation: str = "="
    inequality: Inequality | None = None  # of a correct line with >= or <=


@dataclass(frozen=True)
class Checked:
    """One derivation. `pending` lists the terms of its last line that are not available data."""

    problem: Problem
    number: int
    lines: tuple[Judgement, ...]
    pending: tuple[Term, ...]
    derived: tuple[Term, ...]  # the other such terms, which an earlier derivation leads to data
    assumptions: tuple[Phrase, ...]

    @property
    def verdict(self) -> str:
        return _worst([line.verdict for line in self.lines])


@dataclass(frozen=True, repr=False)
class Report(Displayable):
    """True when every line of every derivation is correct."""

    file: ProblemFile
    derivations: tuple[Checked, ...]

    @property
    def graph(self) -> Graph:
        return self.file.graph

    @property
    def faults(self) -> list[Judgement]:
        return [line for each in self.derivations for line in each.lines if line.verdict != CORRECT]

    @property
    def verdict(self) -> str:
        return _worst([line.verdict for line in self.faults])

    @property
    def uses_do(self) -> bool:
        chains = (entry for entry in self.file.entries if isinstance(entry, WrittenChain))
        return any(_is_do(line) for chain in chains for line in chain.lines)

    def __bool__(self) -> bool:
        return not self.faults


def _is_do(line: WrittenLine) -> bool:
    return DO.search(line.text) is not None


def _worst(verdicts: Sequence[str]) -> str:
    return next((verdict for verdict in (WRONG, NOT_JUSTIFIED) if verdict in verdicts), CORRECT)


class _Written(NamedTuple):
    number: int
    formula: Formula
    is_do: bool


def _suspects(before: Formula, after: Formula, reason: Phrase | None) -> list[str]:
    """The variables that the reason names, and then those of the terms that change, the rarest first."""
    named = [piece.variable for piece in reason.pieces if isinstance(piece, Event)] if reason else []
    ours, theirs = Counter(terms_in(before)), Counter(terms_in(after))
    changed = list((ours - theirs) + (theirs - ours))
    counts = Counter((event.variable, event.value) for each in changed for event in walk(each.events + each.given))
    outcomes = [each.events[-1].variable for each in changed[:2]]
    return [*named, *outcomes, *(variable for variable, _ in sorted(counts, key=counts.__getitem__))]


def _judge(line: _Written, earlier: Sequence[_Written], problem: Problem, lemmas: Lemmas) -> tuple[Judgement, _Written]:
    """The judgement, and the earlier line that it rests on. After a fault there are several, so that it counts once."""
    number, after, is_do = line
    attempts = [(above, lemmas.justifier(problem, is_do or above.is_do)) for above in earlier]

    def correct(above: _Written, justifier: Justifier, thorough: bool) -> Judgement | None:
        proof = justifier.justify(above.formula, after, thorough)
        if proof and (proof.problem, proof.start, proof.estimand) == (problem, above.formula, after):
            return Judgement(number, after, CORRECT, above.number, proof)
        return None

    def fault(above: _Written, justifier: Justifier) -> Judgement:
        from ctfcalc.proofs.checking.models import counterexample

        reason = reason_against(above.formula, after, justifier)
        found = counterexample(above.formula, after, problem, _suspects(above.formula, after, reason))
        return Judgement(number, after, WRONG if found else NOT_JUSTIFIED, above.number, None, reason, found)

    for above, justifier in attempts:
        if judgement := correct(above, justifier, thorough=False):
            return judgement, above
    faults = []
    for above, justifier in attempts:  # a model is cheap, and where it refutes the line no search can succeed
        refuted = fault(above, justifier)
        if refuted.counterexample and None not in refuted.counterexample.values:
            faults.append(refuted)
        elif judgement := correct(above, justifier, thorough=True):
            return judgement, above
        else:
            faults.append(fault(above, justifier))
    return min(faults, key=lambda fault: fault.verdict == WRONG), earlier[0]


def _compare(line: _Written, above: _Written, relation: str, problem: Problem) -> Judgement:
    from ctfcalc.bounding.comparing import at_least
    from ctfcalc.calculus.kernel.inequality import by_lines
    from ctfcalc.proofs.checking.models import counterexample

    judgement = Judgement(line.number, line.formula, CORRECT, above.number, relation=relation)
    sides, is_lower = (above.formula, line.formula), relation == ">="
    larger, smaller = sides if is_lower else reversed(sides)
    with suppress(InvalidStep, ZeroDivisionError):
        if (facts := at_least(larger, smaller, problem)) is not None:
            if not stays_defined(*sides, problem):
                reason = say("It may have an impossible condition or a zero denominator.")
                return judgement._replace(verdict=NOT_JUSTIFIED, reason=reason)
            return judgement._replace(inequality=by_lines(problem, sides, facts, is_lower))
    farther = (Maximum if is_lower else Minimum)(sides)  # it differs from the line above just where this fails
    found = counterexample(above.formula, farther, problem, _suspects(*sides, None), leaning=True)
    return judgement._replace(verdict=WRONG if found else NOT_JUSTIFIED, counterexample=found)


def _joined_up(judgements: list[Judgement], problem: Problem) -> Iterator[Judgement]:
    """The judgements, once the kernel has joined each to the correct lines above it that lead the same way."""
    lines, facts, relation = [problem.query], list["Inequality | Proof"](), "="
    for each in judgements:
        if {relation, each.relation} == {">=", "<="}:
            lines, facts = lines[-1:], []
        relation = relation if each.relation == "=" else each.relation
        fact = each.inequality or (each.proof if each.proof and each.proof.start == lines[-1] else None)
        if fact and relation != "=":
            from ctfcalc.calculus.kernel.inequality import by_lines

            try:
                by_lines(problem, [*lines, each.formula], [*facts, fact], relation == ">=")
            except InvalidStep:
                reason = say(
                    "Monotonicity may leave a line above it with an impossible condition or a zero denominator."
                )
                each, fact = each._replace(verdict=NOT_JUSTIFIED, proof=None, inequality=None, reason=reason), None
        lines, facts = ([*lines, each.formula], [*facts, fact]) if fact else ([each.formula], [])
        yield each


def _doubted(judgement: Judgement, later: Judgement, problem: Problem) -> Judgement:
    """The fault of a line that is right in most models, but that a `later` use of monotonicity cannot build on."""
    from ctfcalc.proofs.checking.models import counterexample

    assert judgement.proof is not None
    before, after = judgement.proof.start, judgement.formula
    reason = say(
        f"Line {later.number} uses monotonicity, which may leave this line with an impossible condition or a zero "
        "denominator. Use monotonicity first."
    )
    found = counterexample(before, after, problem, _suspects(before, after, None), later.formula)
    return Judgement(judgement.number, after, WRONG if found else NOT_JUSTIFIED, judgement.against, None, reason, found)


def _running(judgements: list[Judgement], sources: Sequence[int], problem: Problem) -> list[Proof]:
    """For each line, the proof that leads to it from the first line, or from the last faulty one that it rests on.

    `sources` gives the place of each judgement's earlier line. Where the kernel refuses to go on, the judgement of
    the line that is to blame is replaced.
    """
    proofs = [unchanged(problem.query, problem)]
    for judgement, source in zip(judgements, sources, strict=True):
        if judgement.proof is None:
            proofs.append(unchanged(judgement.formula, problem))
        elif whole := attempted(kernel.chain, proofs[source], judgement.proof):
            proofs.append(whole)
        else:
            while not proofs[sources[source - 1]].keeps_possible:
                source = sources[source - 1]
            judgements[source - 1] = _doubted(judgements[source - 1], judgement, problem)
            return _running(judgements, sources, problem)
    return proofs


def _problem(chain: WrittenChain, file: ProblemFile) -> Problem:
    diagram = one_diagram(file.graph)
    premises = file.premises
    for line in chain.lines:
        try:
            premises = with_binary(premises, line.query, file.graph)
        except InputError as error:
            raise on_line(error, line) from None
    try:
        problem = as_problem(chain.lines[0].formula, file.graph, premises, diagram)
    except InputError as error:
        raise on_line(error, chain.lines[0]) from None
    for line in chain.lines:
        try:
            for pair in sorted(free_values(line.formula)):
                check_values(Value(*pair), problem.domains)
            check_functions(line.formula, problem.domains)
        except InputError as error:
            raise on_line(error, line) from None
    problem = replace(problem, query=without_clashes(problem.query, problem.named_values))
    if reason := why_never_defined(problem):
        raise on_line(InputError(f"the first line is undefined. {reason}"), chain.lines[0])
    return problem


def _check_chain(chain: WrittenChain, file: ProblemFile, lemmas: Lemmas) -> Checked:
    """The derivation as it stands or, if that justifies more, assuming that what its lines divide by is not 0."""
    checked = _check_lines(chain, _problem(chain, file), file, lemmas)
    problem, doubts = checked.problem, [line for line in checked.lines if line.verdict == NOT_JUSTIFIED]
    divisors = dict.fromkeys(each for line in doubts for each in signed_divisors(line.formula, problem))
    closed = tuple(each for each in divisors if all(problem.is_fixed(*pair) for pair in free_values(each)))
    if not closed or verdict_on_divisors(problem.about(Ratio(ONE, product(closed)))):  # it could never hold
        return checked
    again = _check_lines(chain, replace(problem, nonzero=closed), file, lemmas)
    return max(checked, again, key=lambda each: sum(line.verdict == CORRECT for line in each.lines))


def _check_lines(chain: WrittenChain, problem: Problem, file: ProblemFile, lemmas: Lemmas) -> Checked:
    lines = [
        _Written(each.number, without_clashes(each.formula, problem.named_values), _is_do(each)) for each in chain.lines
    ]
    first = good = lines[0]  # `good` is the last line that was not at fault
    anchor, judgements, sources = first, [], []  # `anchor` is the last line that equals the first
    place = {id(line): index for index, line in enumerate(lines)}
    for (above, line), written in zip(pairwise(lines), chain.lines[1:], strict=True):
        if written.relation != "=":
            judgements.append(_compare(line, above, written.relation, problem))
            sources.append(place[id(above)])
            good = anchor = line
            continue
        earlier = list({id(each): each for each in (above, good, anchor)}.values())
        judgement, source = _judge(line, earlier, problem, lemmas)
        judgements.append(judgement)
        sources.append(place[id(source)])
        if judgement.verdict == CORRECT:
            good, anchor = line, line if source is anchor else anchor
    proofs, proved = _running(judgements, sources, problem), [0]
    for index, (judgement, source_place) in enumerate(zip(judgements, sources, strict=True), 1):
        proved += [index] if judgement.proof and source_place == proved[-1] else []
    last = judgements[-1].formula
    missing = [each for each in dict.fromkeys(terms_in(last)) if not problem.available.has(each)]
    derived = tuple(each for each in missing if lemmas.is_data(each, problem))
    pending = tuple(each for each in missing if each not in derived)
    is_data = proved[-1] == len(judgements) and not pending
    lemmas.add(first.number, [lines[index].formula for index in proved], proofs[proved[-1]], is_data)
    stated = assumptions(problem, Answer(IDENTIFIED, problem.query, file.graph, problem.premises, last))
    return Checked(problem, first.number, tuple(_joined_up(judgements, problem)), pending, derived, stated)


def check(source: Any, graph: Any = None) -> Report:
    """Work out which rules lead from each line of a problem file's derivations to the next, or why none does.

    `source` is a path or the file's text. A `graph` that is given replaces the file's own.

    >>> check("graph { X -> Y }; P(y_x) = P(y | x) = P(y)").faults[0].verdict
    'wrong'
    """
    file = read_problem(source, graph)
    chains = [entry for entry in file.entries if isinstance(entry, WrittenChain) and len(entry.lines) > 1]
    if not chains:
        return Report(file, ())
    lemmas = Lemmas(Network(one_diagram(file.graph)))
    return Report(file, tuple(_check_chain(chain, file, lemmas) for chain in chains))
