"""A query as a function of data and of *parts*: linear forms, each in one stratum, that a program can bound."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from ctfcalc.bounding.cells import CERTAIN, Linear, NoFormula, Rewriting, SplitCells, written
from ctfcalc.bounding.layout import sources_for
from ctfcalc.bounding.splitting import Conjunction
from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.domain_laws import cases_of
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.graphs.network import exclude
from ctfcalc.terms.algebra import tidy
from ctfcalc.terms.events import Event, Pair, is_nested, world_of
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
    Value,
    bound_names,
    free_values,
    product,
    ratio,
    subformulas,
    summation,
    term,
    terms_in,
)
from ctfcalc.terms.names import unused_name

MOST_STEPS = 400


class Weight(NamedTuple):
    """What stands round a part: `sum[names](tops * part) / bottoms`. Inside a sum, a divisor is among the tops."""

    names: tuple[Pair, ...] = ()
    tops: tuple[Formula, ...] = ()
    bottoms: tuple[Formula, ...] = ()

    def around(self, part: Formula) -> Formula:
        """The part stays a node of its own, so that a bound can take its place."""
        body = summation(self.names, Product((*self.tops, part)) if self.tops else part)
        return ratio(body, product(self.bottoms))


Share = tuple[Fraction, Weight, Formula]  # a multiple of one term, or of a formula that is not linear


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
            variable, world, _ = each.events[0]
            name = self._name(variable, "mean")
            body = product([Value(variable, name), term([Event(variable, world, name)], each.given)])
            return Rule.EXPECTATION, each, Sum(((variable, name),), body)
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

    def shares(self, formula: Formula) -> Iterator[Share]:
        match formula:
            case Number(value):
                yield value, Weight(), CERTAIN
            case Product((Number(value), *others)):
                yield from ((k * value, weight, each) for k, weight, each in self.shares(product(others)))
            case Addition(operands):
                yield from (share for operand in operands for share in self.shares(operand))
            case Ratio(top, Number(value)):
                yield from ((k / value, weight, each) for k, weight, each in self.shares(top))
            case Ratio(top, bottom) if not self._has_open(bottom):
                yield from ((k, w._replace(bottoms=(*w.bottoms, bottom)), each) for k, w, each in self.shares(top))
            case _ if not self._has_open(formula):
                yield Fraction(1), Weight(), formula
            case Sum(names, body):
                for k, (own, tops, bottoms), each in self.shares(body):
                    inside = [Ratio(ONE, bottom) for bottom in bottoms]
                    yield k, Weight(tuple(sorted({*own, *names})), (*tops, *inside)), each
            case Product(factors) if len(varying := list(filter(self._has_open, factors))) == 1:
                numbers = tidy(product(each for each in factors if isinstance(each, Number)))
                others = [each for each in factors if each not in varying and not isinstance(each, Number)]
                assert isinstance(numbers, Number)
                for k, weight, each in self.shares(varying[0]):
                    yield k * numbers.value, weight._replace(tops=(*others, *weight.tops)), each
            case Ratio(top, bottom):
                yield Fraction(1), Weight(), Ratio(self.grouped(top), self.grouped(bottom))
            case Product(factors):
                yield Fraction(1), Weight(), Product(tuple(map(self.grouped, factors)))
            case Power(base, exponent):
                yield Fraction(1), Weight(), Power(self.grouped(base), exponent)
            case _:
                yield Fraction(1), Weight(), formula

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
        shares = list(self.shares(formula))
        if len(weights := {weight for _, weight, each in shares if each != CERTAIN}) == 1:
            names, tops, bottoms = weight = weights.pop()
            if len(bottoms) == 1 and not (names or tops) and self._fits(bottoms[0], ()):  # a number joins the fraction
                shares = [
                    (k, weight, bottoms[0] if (own, each) == (Weight(), CERTAIN) else each) for k, own, each in shares
                ]
        for k, weight, each in sorted(shares, key=lambda share: not self._has_open(share[2])):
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
