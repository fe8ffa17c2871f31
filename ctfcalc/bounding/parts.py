"""A query as a function of data and of *parts*: linear forms, each in one stratum, that a program can bound."""

from __future__ import annotations

from collections.abc import Callable

from ctfcalc.bounding.cells import NoFormula, Rewriting, SplitCells, written
from ctfcalc.bounding.layout import sources_for
from ctfcalc.bounding.linear import CERTAIN, Linear, Weight, mean_as_sum, shares
from ctfcalc.bounding.splitting import Conjunction
from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.domain_laws import cases_of
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.graphs.network import exclude
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.events import Event, is_nested, world_of
from ctfcalc.terms.formula import (
    ONE,
    ZERO,
    Addition,
    Formula,
    Number,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    bound_names,
    free_values,
    product,
    subformulas,
    summation,
    term,
    terms_in,
    with_children,
)
from ctfcalc.terms.names import unused_name

MOST_STEPS = 400


class Parts:
    """`work` proves that the formula equals a function of the `parts`, in whose terms the cells can be used."""

    def __init__(self, formula: Formula, cells: SplitCells, is_open: Callable[[Term], bool]) -> None:
        """A term that is not open may stay as it is."""
        self.cells, self.problem, self.is_open = cells, cells.problem, is_open
        self.work = Rewriting(formula, self.problem)
        self.parts: dict[Formula, tuple[Linear, Conjunction]] = {}  # each with its strata
        self._taken = {name for _, name in free_values(formula) | bound_names(formula) | self.problem.named_values}
        self._names: dict[object, str] = {}
        for stage in (self._written_out, self._stratified):
            while step := next(filter(None, map(stage, subformulas(self.work.end))), None):
                before = self.work.end
                self.work.step(*step)
                if len(self.work.links) > MOST_STEPS or self.work.end == before:
                    raise NoFormula("the query has too many terms for formulas")
            if any(each == ZERO for each in subformulas(self.work.end)):
                self.work.rearrange(tidy(self.work.end))

    def _name(self, variable: str, purpose: object = None) -> str:
        if (variable, purpose) not in self._names:
            self._names[variable, purpose] = unused_name(variable, self._taken)
            self._taken.add(self._names[variable, purpose])
        return self._names[variable, purpose]

    def _is_inner(self, event: Event) -> bool:
        return event.variable in self.cells.split.inner

    def _has_open(self, formula: Formula) -> bool:
        return any(map(self._is_subject, terms_in(formula)))

    def _is_subject(self, each: Term) -> bool:
        return any(map(self._is_inner, each.events)) and self.is_open(each)

    def _written_out(self, each: Formula) -> tuple[Rule, Formula, Formula] | None:
        """A step towards probabilities with plain subscripts, in no sum but over strata."""
        if isinstance(each, Sum) and any(map(self.is_open, terms_in(each))):
            for pair in (pair for pair in each.names if pair[0] not in self.cells.split.strata):
                self.cells.require([pair[0]])
                return Rule.CASE_SPLIT, each, cases_of(each, pair, self.problem)
        if not isinstance(each, Term) or not self.is_open(each):
            return None
        if each.is_expectation:
            return Rule.EXPECTATION, each, mean_as_sum(each, self._name(each.events[0].variable, "mean"))
        shortest = term(*([exclude(self.problem.diagram, event) for event in side] for side in each))
        if shortest != each:
            return Rule.EXCLUSION, each, shortest
        if laws.clash(each, self.problem):
            return Rule.CONTRADICTION, each, ZERO
        for rule, plainer in (Rule.EFFECTIVENESS, laws.without_certain), (Rule.REPETITION, laws.without_repeats):
            if plainer(each) != each:
                return rule, each, plainer(each)
        if inner := [event for event in each.given if self._is_inner(event)]:
            outer = set(each.given).difference(inner)
            return Rule.CONDITIONAL, each, Ratio(term([*each.events, *inner], outer), term(inner, outer))
        for event in (event for event in each.events if is_nested(event.world)):
            source = next(setting for setting in event.world if not setting.value)
            name = self._name(source.variable, (source, each))
            world = tuple(Event(s.variable, (), name) if s == source else s for s in event.world)
            events = [*set(each.events) - {event}, event._replace(world=world), source._replace(value=name)]
            return Rule.UNNESTING, each, Sum(((source.variable, name),), term(events, each.given))
        return None

    def _stratified(self, each: Formula) -> tuple[Rule, Formula, Formula] | None:
        """A step towards terms that are conditional on the strata, and on the inputs to which they respond."""
        if not isinstance(each, Term) or not self.is_open(each):
            return self._written_out(each) if isinstance(each, Sum) else None
        inner = tuple(filter(self._is_inner, each.events))
        if not inner:
            return self._from_experiment(each)
        outer, named = set(each.events).difference(inner), {event.variable for event in each.events + each.given}
        lacking = [name for name in (*self.cells.split.strata, *self.cells.inputs_of(inner)) if name not in named]
        summed = [Event(name, (), self._name(name)) for name in lacking]
        if not outer and not summed:
            return None
        links = product([term(inner, [*each.given, *outer, *summed]), term([*outer, *summed], each.given)])
        names = [(event.variable, event.value) for event in summed]
        return Rule.CONDITIONING if summed else Rule.CHAIN_RULE, each, summation(names, links)

    def _from_experiment(self, each: Term) -> tuple[Rule, Formula, Formula] | None:
        """A probability of strata and inputs, as an experiment that does not affect them measures it."""
        if self.problem.available.has(each):
            return None
        diagram = self.problem.diagram
        above = diagram.ancestors(event.variable for event in each.events + each.given)
        for source in sources_for(self.problem, self.cells.split.members):
            values = {name: own[0] for name in source.held if (own := self.problem.members(name))} | dict(source.fixed)
            world = world_of({name: values[name] for name in source.held if name in values})
            there = term(*([event._replace(world=world) for event in side] for side in each))
            if above.isdisjoint(source.held) and self.problem.available.has(there):
                return Rule.EXCLUSION, each, there
        return None

    def _inside(self, formula: Formula) -> Formula:
        """A share that is not linear, with the parts of each operand gathered."""
        has_parts = isinstance(formula, Ratio | Product | Power) and self._has_open(formula)
        return with_children(formula, self.grouped) if has_parts else formula

    def _fits(self, each: Formula, strata: Conjunction) -> bool:
        """Whether a term of the data can join a part with these strata."""
        if not isinstance(each, Term) or each.is_expectation or any(map(self._is_inner, each.given)):
            return False
        given = {event.variable for event in each.given}
        is_inner = all(map(self._is_inner, each.events)) and given <= set(self.cells.diagram.variables)
        return is_inner and self.cells.strata_in(each.given) == strata and given >= {*self.cells.inputs_of(each.events)}

    def grouped(self, formula: Formula) -> Formula:
        """The formula with the terms that have one weight and one stratum gathered into a part."""
        groups: dict[tuple[Weight, Conjunction], Linear] = {}
        others: list[Formula] = []
        listed = [(k, weight, self._inside(each)) for k, weight, each in shares(formula, self._has_open)]
        if len(weights := {weight for _, weight, each in listed if each != CERTAIN}) == 1:
            names, tops, bottoms = weight = weights.pop()
            if len(bottoms) == 1 and not (names or tops) and self._fits(bottoms[0], ()):  # a number joins the fraction
                listed = [
                    (k, weight, bottoms[0] if (own, each) == (Weight(), CERTAIN) else each) for k, own, each in listed
                ]
        for k, weight, each in sorted(listed, key=lambda share: not self._has_open(share[2])):
            if isinstance(each, Term) and self._is_subject(each):
                home = groups.setdefault((weight, self.cells.strata_in(each.given)), {})
            else:
                homes = (
                    own for (w, at), own in groups.items() if w == weight and (each == CERTAIN or self._fits(each, at))
                )
                if not isinstance(each, Term) or (found := next(homes, None)) is None:
                    subject = weight.around(ONE if each == CERTAIN else each)
                    others.append(subject if k == 1 else Product((Number(k), subject)))
                    continue
                home = found
            home[each] = home.get(each, 0) + k
        operands = []
        for (weight, strata), linear in groups.items():
            self.parts[written(linear)] = linear, strata
            operands.append(weight.around(written(linear)))
        operands += others
        return Addition(tuple(operands)) if len(operands) > 1 else operands[0]
