"""Exact models with structural zeros, evaluated from the definitions alone. A set of units is the bits of an integer.

All units are equally likely. Each variable has a response function for each value of its latents and of its own noise,
so most response functions are impossible. Nothing here uses the product's evaluators or its networks.
"""

import itertools
import math
from fractions import Fraction
from functools import cache

from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Addition, Maximum, Minimum, Number, Power, Product, Ratio, Sum, Term, Value
from ctfcalc.terms.premises import way_of

TRIES = 12  # for a response function that keeps to the monotonicity


class SparseModel:
    def __init__(self, diagram, domains, monotonic, rng):
        self.parents, self.domains, self.cells = diagram.parents, domains, {}
        noise = {(variable,): rng.choice([1, 1, 2, 3]) for variable in diagram.variables}
        noise |= dict.fromkeys(diagram.bidirected_edges(), 2)
        units = [dict(zip(noise, unit, strict=True)) for unit in itertools.product(*map(range, noise.values()))]
        self.everyone = (1 << len(units)) - 1
        self.units = cache(self._units)
        for variable in diagram.variables:
            groups = {}
            for place, unit in enumerate(units):
                own = tuple(value for source, value in unit.items() if variable in source)
                groups[own] = groups.get(own, 0) | 1 << place
            cells = list(itertools.product(*(domains[parent] for parent in self.parents[variable])))
            rises = [cells for pair in monotonic if pair[1] == variable for cells in self._rises(*pair, way_of(pair))]
            self.cells[variable] = {cell: dict.fromkeys(domains[variable], 0) for cell in cells}
            for group in groups.values():
                for cell, value in self._function(variable, cells, [r[:2] for r in rises if r[2] & group], rng).items():
                    self.cells[variable][cell][value] |= group

    def _at(self, variable, world, cell):
        """The units whose parents of the variable have these values in the world."""
        found = self.everyone
        for parent, value in zip(self.parents[variable], cell, strict=True):
            found &= self.units(parent, world, value)
        return found

    def _rises(self, cause, effect, way):
        """Pairs of cells, and the units that go from the one to the other when the cause goes a step that way."""
        cells = list(itertools.product(*(self.domains[parent] for parent in self.parents[effect])))
        for values in itertools.pairwise(self.domains[cause][::way]):
            low, high = ({cell: self._at(effect, (Event(cause, (), v),), cell) for cell in cells} for v in values)
            yield from ((a, b, low[a] & high[b]) for a in cells for b in cells if low[a] & high[b])

    def _function(self, variable, cells, rises, rng):
        domain = self.domains[variable]
        for _ in range(TRIES):
            function = {cell: rng.choice(domain) for cell in cells}
            if all(domain.index(function[low]) <= domain.index(function[high]) for low, high in rises):
                return function
        return dict.fromkeys(cells, rng.choice(domain))

    def _units(self, variable, world, value):
        for held, inner, set_to in world:
            if held == variable:
                return self.everyone * (set_to == value) if set_to else self.units(held, inner, value)
        return sum(self._at(variable, world, cell) & units[value] for cell, units in self.cells[variable].items())

    def _count(self, events, names):
        def named(event):
            return Event(event.variable, tuple(map(named, event.world)), names.get(event[::2], event.value))

        found = self.everyone
        for event in events:
            found &= self.units(*named(event))
        return found.bit_count()

    def value(self, formula, names):
        """None for an impossible condition that no zero factor hides. A zero divisor raises ZeroDivisionError."""
        match formula:
            case Term((Event(variable, world, ""),), given):
                terms = (
                    Product((Value(variable, v), Term((Event(variable, world, v),), given)))
                    for v in self.domains[variable]
                )
                return self.value(Addition(tuple(terms)), names) if self._count(given, names) else None
            case Term(events, given):
                total = self._count(given, names)
                return Fraction(self._count(events + given, names), total) if total else None
            case Number(value):
                return value
            case Value(variable, name):
                return Fraction(names.get((variable, name), name))
            case Sum(bound, body):
                cases = itertools.product(*(self.domains[variable] for variable, _ in bound))
                parts = [self.value(body, names | dict(zip(bound, case, strict=True))) for case in cases]
                return None if None in parts else sum(parts)
            case Addition(operands):
                parts = [self.value(operand, names) for operand in operands]
                return None if None in parts else sum(parts)
            case Maximum(operands) | Minimum(operands):
                parts = [self.value(operand, names) for operand in operands]
                return None if None in parts else (max if isinstance(formula, Maximum) else min)(parts)
            case Product(factors):
                parts = [self.value(factor, names) for factor in factors]
                return 0 if 0 in parts else None if None in parts else math.prod(parts)
            case Power(base, exponent):
                return None if (value := self.value(base, names)) is None else value**exponent
            case Ratio(numerator, denominator):
                top, bottom = self.value(numerator, names), self.value(denominator, names)
                if not bottom:
                    raise ZeroDivisionError
                return None if top is None else Fraction(top) / bottom
