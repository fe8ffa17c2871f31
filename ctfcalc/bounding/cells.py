"""Probabilities as sums over the cells of response functions, each with its proof, and proofs of their order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import combinations, pairwise
from itertools import product as every

from ctfcalc.bounding.linear import CERTAIN, Linear
from ctfcalc.bounding.responses import ResponseFunctions
from ctfcalc.bounding.splitting import Conjunction, Split, network_of
from ctfcalc.calculus.kernel import inequality
from ctfcalc.calculus.kernel import proof as kernel
from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.inequality import Inequality
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.proof import Proof
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.errors import InputError
from ctfcalc.graphs.bits import ones
from ctfcalc.graphs.network import Network
from ctfcalc.terms.events import Event, World, world_of
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import (
    Formula,
    Number,
    Term,
    addition,
    children,
    probability,
    product,
    term,
    terms_in,
)
from ctfcalc.terms.premises import way_of

MOST_FUNCTIONS = 4096
Units = int  # a set of joint response functions, as bits


class NoFormula(InputError):
    """The problem is outside what the formulas cover. Numbers may still be had."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, 'With data, "ctfcalc estimate" gives the bounds as numbers.')


class NeedsDomain(InputError):
    def __init__(self, variables: Iterable[str]) -> None:
        self.variables = list(variables)
        names = [variable_text(name) for name in self.variables]
        cause = f"the formulas need the values of {', '.join(names)}, for which no domain is declared"
        super().__init__(cause, f'Declare them, as in --domain "{names[0]}=0,1,2", or use --binary.')


def written(linear: Mapping[Term, Fraction]) -> Formula:
    """The formula of a linear form, with what is added before what is subtracted."""
    pairs = sorted(((each, k) for each, k in linear.items() if k), key=lambda pair: pair[1] < 0)
    return addition(product([Number(Fraction(k)), probability(*each)]) for each, k in pairs)


class Rewriting:
    """A proof that grows by one step at a time, each of which rewrites a part of the last line."""

    def __init__(self, start: Formula, problem: Problem) -> None:
        self.start = self.end = start
        self.problem, self.links = problem, list[Proof]()

    def step(self, rule: Rule, before: Formula, after: Formula) -> Formula:
        if before != after:
            link = kernel.by_step(Step(rule, before, after), self.problem)
            self.add(link if before == self.end else kernel.within(self.end, link))
        return after

    def add(self, link: Proof) -> None:
        if link.estimand != self.end:
            self.links.append(link)
            self.end = link.estimand

    def rearrange(self, formula: Formula) -> None:
        if formula != self.end:
            self.add(kernel.by_steps(self.problem, self.end, (), formula))

    def proof(self) -> Proof:
        return kernel.chain(*self.links or [kernel.by_steps(self.problem, self.start, (), self.start)])


class SplitCells:
    """The cells of one split. A term may have any events of inner variables, and conditions on the others."""

    def __init__(self, split: Split, problem: Problem) -> None:
        self.split, self.problem, self.diagram = split, problem, split.diagram
        needed = {*split.inner, *(name for each in split.inner for name in split.arguments(each))}
        self.require(needed)
        self.functions = ResponseFunctions(split, {name: problem.members(name) for name in needed})
        if self.functions.digits > math.log10(MOST_FUNCTIONS) + 1e-9:
            ways = (
                f"{self.functions.count:,}" if self.functions.digits < 12 else f"about 10^{self.functions.digits:.0f}"
            )
            raise NoFormula(
                f"the program is too large for formulas: {', '.join(split.inner)} can respond to their causes in "
                f"{ways} ways, and the limit is {MOST_FUNCTIONS:,}"
            )
        self.everyone: Units = (1 << self.functions.count) - 1
        self.lemmas: dict[Formula, Proof] = {}
        self._units: dict[Term, Units] = {}

    def require(self, variables: Iterable[str]) -> None:
        if lacking := [name for name in self.problem.diagram.in_order(variables) if not self.problem.members(name)]:
            raise NeedsDomain(lacking)

    @cached_property
    def having(self) -> dict[Event, Units]:
        """For each cell with a value, the functions that have it."""
        found: dict[Event, Units] = {}
        functions, values = self.functions, self.functions.values
        for variable in self.split.inner:
            arguments = self.split.arguments(variable)
            for codes in every(*map(functions.codes, arguments)):
                at = dict(zip(arguments, codes, strict=True))
                world = world_of({name: values[name][code] for name, code in at.items()})
                units = [0] * functions.size(variable)
                for function in range(functions.count):
                    units[functions.respond(function, variable, at)] |= 1 << function
                found |= {
                    Event(variable, world, value): own for value, own in zip(values[variable], units, strict=True)
                }
        return found

    def inputs_of(self, events: Conjunction) -> list[str]:
        """The variables, other than strata, to whose natural values the events' inner variables respond."""
        network = network_of(self.diagram, self._visible(events))
        return [network.variable[node] for node in self.functions.inputs(network)]

    def _visible(self, events: Iterable[Event]) -> Conjunction:
        """The events without the settings of variables that the diagram lacks."""
        return tuple(e._replace(world=tuple(s for s in e.world if s.variable in self.diagram)) for e in events)

    def _cases(self, subject: Term) -> Iterator[tuple[Term, Term, Term, Term]]:
        """The term at each value of the inner variables that it rests on, in the four spellings of its proof."""
        network, inner = Network(self.diagram), self.split.inner
        if not set(self.inputs_of(subject.events)) <= {event.variable for event in subject.given}:
            raise NoFormula(f"the formulas cannot use {subject}")
        known = {network.node(event): event.value for event in subject.events + subject.given}
        worlds = dict.fromkeys(event.world for event in subject.events)
        members: dict[World, dict[str, int | str]] = {}  # in each world, the inner ancestors and their arguments
        for world in worlds:
            held = {setting.variable for setting in world}
            asked = (event.variable for event in subject.events if event.world == world)
            above = self.diagram.ancestors(asked, within=inner, avoiding=held)
            names = above.union(*map(self.split.arguments, above))
            members[world] = {name: network.node(Event(name, world)) for name in self.diagram.in_order(names)}
        spelling = {node: Event(name, w) for w, own in members.items() for name, node in own.items()}
        free = [node for node in spelling if isinstance(node, int) and node not in known]
        for values in every(*(self.problem.members(spelling[node].variable) for node in free)):
            added = [spelling[node]._replace(value=value) for node, value in zip(free, values, strict=True)]
            value_of = known | dict(zip(free, values, strict=True))
            spelt, held_too, cells, given = [], [], [], list(subject.given)
            for world, own in members.items():
                at = {name: node if isinstance(node, str) else value_of[node] for name, node in own.items()}
                for name in (name for name, node in own.items() if isinstance(node, int)):
                    if name not in inner:
                        given.append(Event(name, world, at[name]))
                        continue
                    arguments = {each: at[each] for each in self.split.arguments(name)}
                    spelt.append(Event(name, world, at[name]))
                    held_too.append(Event(name, world_of({s.variable: s.value for s in world} | arguments), at[name]))
                    cells.append(Event(name, world_of(arguments), at[name]))
            plain = [event._replace(world=()) for event in subject.given]
            case = term([*subject.events, *added], subject.given)
            yield case, term(spelt, given), term(held_too, given), term(cells, plain)

    def units(self, subject: Term) -> Units:
        """The functions under which the term's events happen."""
        if subject not in self._units:
            self._units[subject] = self.everyone if subject == CERTAIN else 0
            for *_, cells in () if subject == CERTAIN else self._cases(subject):
                self._units[subject] |= self._within(cells.events)
        return self._units[subject]

    def _within(self, cells: Iterable[Event]) -> Units:
        units = self.everyone
        for cell in cells:
            if cell not in self.having:
                raise NoFormula(f"the formulas need a particular value in place of each name in {cell}")
            units &= self.having[cell]
        return units

    def values(self, linear: Linear) -> list[Fraction]:
        """What the linear form is, for each function."""
        scale = math.lcm(*(k.denominator for k in linear.values()))
        total = [0] * self.functions.count
        for each, coefficient in linear.items():
            whole = int(coefficient * scale)
            for function in ones(self.units(each)):
                total[function] += whole
        exact = {value: Fraction(value, scale) for value in set(total)}
        return [exact[value] for value in total]

    def strata_in(self, given: Iterable[Event]) -> Conjunction:
        return tuple(event._replace(world=()) for event in given if event.variable in self.split.strata)

    def in_cells(self, formula: Formula) -> Proof:
        """The formula with each term as a sum of probabilities of cells, given only the strata."""
        if formula not in self.lemmas:
            if children(formula):
                return kernel.congruence(formula, list(map(self.in_cells, children(formula))))
            work = Rewriting(formula, self.problem)
            if isinstance(formula, Term):
                cases = list(self._cases(formula))
                work.step(Rule.CASE_SPLIT, formula, addition(case for case, *_ in cases))
                for case, spelt, held_too, cells in cases:
                    work.step(Rule.EXCLUSION, case, spelt)
                    work.step(Rule.CONSISTENCY, spelt, held_too)
                    work.step(Rule.EXCLUSION, held_too, cells)
                    work.step(Rule.INDEPENDENCE, cells, term(cells.events, self.strata_in(cells.given)))
            self.lemmas[formula] = work.proof()
        return self.lemmas[formula]

    @cached_property
    def reversals(self) -> dict[tuple[str, str], list[Conjunction]]:
        """For each monotonicity that the cells can use, the events that it rules out."""
        found: dict[tuple[str, str], list[Conjunction]] = {}
        for pair in sorted(self.problem.monotonic):
            cause, effect = pair
            if cause in self.functions.values and (response := self.functions.dose_response(cause, effect)):
                doses, outcomes = self.problem.members(cause), self.problem.members(effect)
                is_ordered = (doses, outcomes) == (self.problem.domains[cause], self.problem.domains[effect])
                if is_ordered and not self.functions.inputs(response[0]):
                    found[pair] = [
                        (Event(effect, world_of({cause: low}), above), Event(effect, world_of({cause: high}), below))
                        for low, high in pairwise(doses[:: way_of(pair)])
                        for below, above in combinations(outcomes, 2)
                    ]
        return found

    @cached_property
    def allowed(self) -> Units:
        """The functions that keep to monotonicity."""
        units = self.everyone
        for events in (events for own in self.reversals.values() for events in own):
            units &= ~self.units(term(events))
        return units

    def at_least(self, larger: Linear, smaller: Linear, strata: Conjunction) -> Inequality | None:
        """The proof of the order of two forms whose terms have these strata, if each allowed function keeps it."""
        for given in dict.fromkeys([strata, *(each.given for each in larger | smaller if each.given)]):
            with suppress(InvalidStep):  # under monotonicity the kernel may know only a side's condition to be possible
                return self._at_least(larger, smaller, strata, given)
        return None

    def _at_least(self, larger: Linear, smaller: Linear, strata: Conjunction, given: Conjunction) -> Inequality | None:
        """What monotonicity rules out is conditional on `given`."""
        difference = {each: larger.get(each, 0) - smaller.get(each, Fraction(0)) for each in larger | smaller}
        values, reversals = self.values(difference), Linear()
        for events in (events for own in self.reversals.values() for events in own):
            broken = list(ones(self.units(term(events))))
            if (lack := -min((values[function] for function in broken), default=Fraction(0))) > 0:
                reversals[term(events, given)] = lack
                for function in broken:
                    values[function] += lack
        if min(values) < 0:
            return None
        sides = written(larger), written(smaller)
        added = [written({each: k}) for each, k in reversals.items()]
        work = Rewriting(inequality.gap(*sides, added), self.problem)
        work.add(self.in_cells(work.start))
        flat = Linear()
        for each, coefficient in [*difference.items(), *reversals.items()]:
            for case in [each] if each == CERTAIN else terms_in(self.in_cells(each).estimand):
                flat[case] = flat.get(case, 0) + coefficient
        work.rearrange(written(flat))
        if min(flat.values(), default=0) < 0:
            work.step(Rule.COMPLEMENT, work.end, written(self._slack(values, strata)))
        return inequality.by_slack(work.proof(), *sides, added)

    def _slack(self, values: list[Fraction], strata: Conjunction) -> Linear:
        """Probabilities of cells, with positive coefficients, that add up to the values. Each has as few as it can."""
        slack, positive = Linear(), sum(1 << function for function, value in enumerate(values) if value)
        while positive:
            first = positive & -positive
            cells = [cell for cell, units in self.having.items() if units & first]
            for cell in list(cells):
                if not self._within(other for other in cells if other != cell) & ~positive:
                    cells.remove(cell)
            covered = list(ones(self._within(cells)))
            slack[term(cells, strata) if cells else CERTAIN] = least = min(values[function] for function in covered)
            for function in covered:
                values[function] -= least
                positive &= ~(0 if values[function] else 1 << function)
        return slack
