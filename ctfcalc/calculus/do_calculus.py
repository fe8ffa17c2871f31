"""Pearl's three rules (1995), as derived rules that expand into kernel steps (Correa & Bareinboim 2025, Lemma 3.3)."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.terms.events import Event, Statement, experiment_of, world_of
from ctfcalc.terms.formula import Formula, Term, term
from ctfcalc.terms.phrase import Phrase, listing, say, variable_list
from ctfcalc.terms.populations import Place, split_place

Values = dict[str, str]


class _DoTerm(NamedTuple):
    """`P(events | do(held), given)`."""

    events: Values
    held: Values
    given: Values
    place: Place = ()

    def term(self, *conditions: Event) -> Term:
        world = world_of(self.held)
        events, given = ([Event(v, world, side[v]) for v in side] for side in (self.events, self.given))
        return term(events, [*given, *conditions, *self.place])


def _do_term(formula: Formula) -> _DoTerm | None:
    if not isinstance(formula, Term):
        return None
    formula, place = split_place(formula)
    everything = formula.events + formula.given
    if (world := experiment_of(everything)) is None:
        return None
    if len({event.variable for event in everything + world}) < len(everything + world):
        return None
    events, held, given = ({e.variable: e.value for e in side} for side in (formula.events, world, formula.given))
    return _DoTerm(events, held, given, place)


class SideCondition(NamedTuple):
    """`statement` must hold once the edges into `into` and out of `out_of` are cut, which leaves `diagram`."""

    statement: Statement
    into: Collection[str]
    out_of: Collection[str]
    diagram: Diagram

    def holds(self) -> bool:
        return is_separated(self.diagram, self.statement)

    def phrase(self) -> Phrase:
        sides = (("into ", self.into), ("out of ", self.out_of))
        cuts = [say(word, variable_list(variables)) for word, variables in sides if variables]
        return (
            say(self.statement, " once the edges ", listing(cuts, " and "), " are cut") if cuts else say(self.statement)
        )


class Use(NamedTuple):
    """An equation in the form of one of the rules, about P(y | do(x), w) and the values z."""

    rule: int
    base: _DoTerm
    z: Values
    is_backwards: bool  # as Pearl writes them, the rules delete an observation or an action

    def _idle(self, diagram: Diagram) -> set[str]:
        """Pearl's Z(W): those of Z that are no ancestors of W once the edges into X are cut."""
        return self.z.keys() - diagram.ancestors(self.base.given, avoiding=self.base.held)

    def side_condition(self, diagram: Diagram) -> SideCondition:
        (events, held, given, _), diagram = self.base, diagram.without_roots
        into = held.keys() | (self._idle(diagram) if self.rule == 3 else set())
        out_of = set(self.z if self.rule == 2 else ())
        kept = diagram.ancestors([*events, *held, *given, *self.z])
        parents = {
            v: [] if v in into else [p for p in diagram.parents[v] if p not in out_of] for v in diagram.in_order(kept)
        }
        siblings = {v: set() if v in into else kept.intersection(diagram.siblings[v]) - into for v in kept}
        statement = Statement(*(tuple(map(Event, sorted(side))) for side in (events, self.z, held | given)))
        return SideCondition(statement, into, out_of, Diagram(parents, siblings))

    def steps(self, diagram: Diagram) -> list[Step]:
        """The kernel's steps, which are valid if the side condition holds."""
        base, idle = self.base, self._idle(diagram) if self.rule == 3 else set()
        z = {variable: self.z[variable] for variable in diagram.in_order(self.z.keys() - idle)}
        acting, seeing = base._replace(held=base.held | z), base._replace(given=base.given | z).term()
        natural, earlier = [], dict(base.held)
        for variable, value in z.items():
            natural.append(Event(variable, world_of(earlier), value))
            earlier[variable] = value
        steps = [
            Step(Rule.EXCLUSION, base._replace(held=base.held | self.z).term(), acting.term()),
            Step(Rule.INDEPENDENCE, acting.term(), acting.term(*natural)),
            Step(Rule.CONSISTENCY, acting.term(*natural), seeing),
            Step(Rule.INDEPENDENCE, seeing, base.term()),
        ]
        steps = [step for step in {1: steps[3:], 2: steps[1:3], 3: steps}[self.rule] if step.before != step.after]
        return [Step(rule, after, before) for rule, before, after in steps[::-1]] if self.is_backwards else steps


def _beyond(larger: Values, smaller: Values) -> Values:
    """What `larger` has beyond `smaller`, if it has all of that."""
    return dict(larger.items() - smaller.items()) if smaller.items() <= larger.items() else {}


def use_of(before: Formula, after: Formula) -> Use | None:
    """The rule whose form the equation has, whether or not its side condition holds."""
    old, new = _do_term(before), _do_term(after)
    if old is None or new is None or (old.events, old.place) != (new.events, new.place):
        return None
    for one, other, is_backwards in ((old, new, False), (new, old, True)):
        if one.held == other.held and (z := _beyond(one.given, other.given)):
            return Use(1, other, z, is_backwards)
        if (z := _beyond(one.held, other.held)) and other.given in (one.given, one.given | z):
            return Use(3 if other.given == one.given else 2, one._replace(held=other.held), z, is_backwards)
    return None


def expansion(rule: int | None, before: Formula, after: Formula, problem: Problem) -> list[Step] | None:
    """The kernel steps of one use of Pearl's rule, in either direction, or None if it does not apply.

    With `rule=None`, any of the three may serve.
    """
    use = use_of(before, after)
    if use is None or rule not in (None, use.rule) or not use.side_condition(problem.diagram).holds():
        return None
    return use.steps(problem.diagram)
