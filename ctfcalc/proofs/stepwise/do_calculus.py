"""Pearl's three rules by hand, and a search for short proofs that need only them and conditioning."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ctfcalc.calculus import rewrites
from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.do_calculus import expansion, use_of
from ctfcalc.calculus.explain.objections import against_do_calculus
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.errors import InputError
from ctfcalc.grammar.expressions import parse_events, parse_variables
from ctfcalc.identification.stepwise import NotApplicable, Working, actions_of, as_working, extended, subjects
from ctfcalc.terms.events import Event, values_in
from ctfcalc.terms.formula import Formula, Term, product, summation
from ctfcalc.terms.formula import term as term_of
from ctfcalc.terms.populations import split_place, without_roots

FORMS = "Rule 1 adds or drops observations, rule 2 exchanges them for actions, and rule 3 adds or drops actions."
MOST_CONDITIONINGS = 2  # inside one another, in a proof that is searched for
MOST_TRIALS = 1000  # of a rule, in one search


def _rewritten(before: Term, rule: int, added: Sequence[Event], dropped: Sequence[str]) -> Term:
    """The term with other observations (rule 1) or other actions, which rule 2 exchanges with observations."""
    before, place = split_place(before)
    held = {event.variable: event.value for event in actions_of(before)}
    seen = {event.variable: event.value for event in before.given}
    changing, other = (seen, held) if rule == 1 else (held, seen)
    for variable in changing.keys() & dropped:
        value = changing.pop(variable)
        if rule == 2:
            other[variable] = value
    for variable, _, value in added:
        if rule != 2:
            changing.setdefault(variable, value)
        elif variable in other:
            changing[variable] = other.pop(variable)
    world = tuple(Event(variable, (), held[variable]) for variable in sorted(held))
    return term_of(
        [e._replace(world=world) for e in before.events], [*(Event(v, world, seen[v]) for v in seen), *place]
    )


def _all_then_each(events: Sequence[Event]) -> list[Sequence[Event]]:
    return [events, *([event] for event in events)] if events[1:] else [events]


def _shorter(before: Term, rule: int) -> list[Term]:
    going = without_roots(before.given) if rule == 1 else actions_of(before)
    return [_rewritten(before, rule, (), [event.variable for event in some]) for some in _all_then_each(going)]


def _acting(before: Term) -> list[Term]:
    return [_rewritten(before, 2, some, ()) for some in _all_then_each(without_roots(before.given))]


def _proposals(working: Working, term: Any, rule: int, add: str, drop: str) -> list[tuple[Formula, Formula]]:
    parts = [part for part in subjects(working, term) if isinstance(part, Term)]
    if add or drop:
        added, dropped = parse_events(add, working.graph), parse_variables(drop, working.graph, by_value=True)
        if any(event.world for event in added):
            raise InputError(f"cannot add {add!r} by the do-calculus", "Give plain values, as in Z=z.")
        return [(part, _rewritten(part, rule, added, dropped)) for part in parts]
    parts = [part for part in parts if part in working.pending] or parts
    acting = [(part, after) for part in parts if rule == 2 for after in _acting(part)]
    return [*((part, after) for part in parts for after in _shorter(part, rule)), *acting]


def by_do_calculus(
    derivation: Derivation, to: Any = None, *, rule: int | None = None, add: str = "", drop: str = "", term: Any = None
) -> Working:
    """One use of Pearl's (1995) `rule`, or of any of the three, as the kernel steps that it stands for.

    `add` and `drop` name observations for rule 1, and actions for rules 2 and 3. By default the rule drops what it
    can, and rule 2 otherwise turns observations into actions.

    >>> from ctfcalc.calculus import start
    >>> print(by_do_calculus(start("P(y | do(x))", "X -> Y"), rule=2).estimand)
    P(Y=y | X=x)
    """
    working = as_working(derivation)
    if rule not in (None, 1, 2, 3):
        raise InputError(f"the do-calculus has no rule {rule!r}", FORMS)
    if to is not None:
        wanted = working.read(to)
        pairs, failure = [(part, wanted) for part in subjects(working, term)], f"no term becomes {wanted}"
    elif rule is not None:
        pairs, failure = _proposals(working, term, rule, add, drop), "no term changes so"
    else:
        raise InputError("the do-calculus needs its result, or the number of a rule", FORMS)
    fitting = [pair for pair in pairs if (use := use_of(*pair)) and rule in (None, use.rule)]
    for before, after in fitting:
        if steps := expansion(rule, before, after, working.problem):
            return extended(working, steps)
    if fitting and isinstance(before := fitting[0][0], Term) and isinstance(after := fitting[0][1], Term):
        reason = against_do_calculus(before, after, working.problem.diagram)
        raise NotApplicable(f"{before} = {after} does not follow by the do-calculus", str(reason))
    name = "a rule" if rule is None else f"rule {rule}"
    raise NotApplicable(f"{failure} by one use of {name} of the do-calculus", FORMS)


Moves = list[list[Step]]  # the kernel's steps for each line


class _Search:
    def __init__(self, working: Working) -> None:
        self.problem, self.names = working.problem, working.names()
        self.trials = 0

    def _equals(self, first: Term) -> Iterator[tuple[Term, Moves]]:
        """The terms that the three rules lead to, nearest first."""
        ways: dict[Term, Moves] = {first: []}
        queue = [first]
        for before in queue:
            yield before, ways[before]
            for after in (*_shorter(before, 3), *_shorter(before, 2), *_shorter(before, 1), *_acting(before)):
                self.trials += 1
                if self.trials > MOST_TRIALS:
                    return
                if after not in ways and (steps := expansion(None, before, after, self.problem)):
                    ways[after] = [*ways[before], steps]
                    queue.append(after)

    def to_data(self, first: Term, conditionings: int) -> Moves | None:
        equals = []
        for each, moves in self._equals(first):
            if self.problem.available.has(each):
                return moves
            equals.append((each, moves))
        for each, moves in equals if conditionings else ():
            if rest := self._by_conditioning(each, conditionings - 1):
                return moves + rest
        return None

    def _by_conditioning(self, before: Term, conditionings: int) -> Moves | None:
        diagram, used = self.problem.diagram, values_in(before.events + before.given)
        mentioned = {event.variable for event in (*before.events, *before.given, *actions_of(before))}
        for variable in diagram.in_order(diagram.ancestors(mentioned) - mentioned):
            if self.trials > MOST_TRIALS:
                break
            summed = Event(variable, actions_of(before), name := self.names.reusable(variable, used))
            links = rewrites.chained([[summed], before.events], before.given)
            if (weight := self.to_data(links[1], conditionings)) is None:
                continue
            if (rest := self.to_data(links[0], conditionings)) is not None:
                return [
                    [Step(Rule.CONDITIONING, before, summation([(variable, name)], product(links)))],
                    *weight,
                    *rest,
                ]
        return None


def pearls_way(working: Working) -> list[Working] | None:
    """The derivation after each line of a short proof by the do-calculus, if the search finds one."""
    stages = [working]
    for each in working.pending:
        if each not in stages[-1].pending:
            continue
        if not actions_of(each):
            return None
        search = _Search(stages[-1])
        found = (search.to_data(each, depth) for depth in range(MOST_CONDITIONINGS + 1))
        try:
            for steps in next(filter(None, found), []):
                stages.append(extended(stages[-1], steps))
        except NotApplicable:  # an earlier step has rewritten this one's term too
            return None
        if each in stages[-1].pending:
            return None
    return stages[1:] if stages[-1].is_complete else None
