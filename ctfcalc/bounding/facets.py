"""The linear forms in the data that bound a form in the response functions, each in its shortest spelling.

Give each function a point: which of the data's events it makes happen, and the query's value. The facets of their
convex hull are the bounds and, where the query has no share in one, the inequalities that the graph implies.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from itertools import product as every
from typing import NamedTuple

from ctfcalc.bounding.cells import NoFormula, SplitCells
from ctfcalc.bounding.cone import ConeTooLarge, Vector, extreme_rays
from ctfcalc.bounding.layout import sources_for
from ctfcalc.bounding.linear import CERTAIN, Linear
from ctfcalc.bounding.splitting import Conjunction
from ctfcalc.graphs.bits import ones
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.formula import Term, term

MOST_FACETS = 400  # on one side
MOST_PROBABILITIES = 200
TOO_MANY = "the program is too large for formulas: they need too many terms, or too long a search"
Margin = tuple[int | None, ...]  # for each variable, the place of its value, or None if it is summed out


class JointTable(NamedTuple):
    """The joint distribution of some inner variables in one world, given strata and inputs."""

    choices: tuple[tuple[Event, ...], ...]  # each variable at each of its values
    given: Conjunction

    def term(self, margin: Margin) -> Term:
        return term((own[at] for own, at in zip(self.choices, margin, strict=True) if at is not None), self.given)

    @property
    def entries(self) -> list[Term]:
        return [term(events, self.given) for events in every(*self.choices)]


@cache
def _margins(sizes: Vector) -> list[tuple[Margin, list[int]]]:
    """Each marginal event of a table, with its entries. Those of fewer variables, and of later values, come first."""
    entries = list(every(*map(range, sizes)))
    margins = sorted(every(*([None, *reversed(range(size))] for size in sizes)), key=lambda each: -each.count(None))
    return [
        (
            margin,
            [i for i, entry in enumerate(entries) if all(a in (None, b) for a, b in zip(margin, entry, strict=True))],
        )
        for margin in margins[1:]
    ]


@cache
def _in_margins(sizes: Vector, coefficients: Vector, depth: int = 2) -> tuple[tuple[Margin, int], ...]:
    """Few marginal probabilities that add up to the entries with these coefficients."""
    single = [(margin, coefficients[own[0]]) for margin, own in _margins(sizes) if len(own) == 1]
    best = tuple(pair for pair in single if pair[1])
    for margin, own in _margins(sizes) if depth and len(best) > 1 else ():
        common, count = Counter(coefficients[index] for index in own).most_common(1)[0]
        if common and count > 1:
            rest = tuple(k - common * (index in own) for index, k in enumerate(coefficients))
            is_gain = rest.count(0) > coefficients.count(0) + 1
            if is_gain:
                best = min(best, ((margin, common), *_in_margins(sizes, rest, depth - 1)), key=len)
    return best


class Facets:
    """The hull of one program, with the tables that hold at these values of the strata."""

    def __init__(self, cells: SplitCells, strata: Conjunction, most: int = MOST_FACETS) -> None:
        self.cells, self.strata, self.most = cells, strata, min(most, MOST_FACETS)
        found = {source: self._tables(source) for source in sources_for(cells.problem, cells.split.members)}
        wider = [source for source in found if not (source.variables or set()) <= set(cells.diagram.variables)]
        self.unused = [
            source for source, tables in found.items() if tables is None or (source in wider and len(found) > 1)
        ]
        self.tables = [table for tables in found.values() for table in tables or ()]

    def _tables(self, source: Distribution) -> list[JointTable] | None:
        """None if the source says something that the program cannot use."""
        cells, problem, fixed = self.cells, self.cells.problem, dict(source.fixed)
        named = [name for name in cells.split.inner if name not in source.held]
        if not (seen := [name for name in named if source.variables is None or name in source.variables]):
            return [] if source.variables is None else None
        held = sorted(source.held)
        probe = tuple(Event(name, world_of(dict.fromkeys(held, "0"))) for name in seen)
        inputs = sorted({*cells.inputs_of(probe), *source.given.difference(cells.split.inner, cells.split.strata)})
        free = problem.diagram.ancestors({*seen, *inputs}, avoiding=cells.diagram.parents.keys() | source.held)
        unseen = source.held.difference(cells.diagram.variables) & problem.diagram.parents_of(free)
        moved = problem.diagram.descendants(source.held).intersection([*inputs, *cells.split.strata])
        if unseen or moved or not set(inputs) <= set(cells.diagram.variables):
            return None
        cells.require(name for name in held + inputs if name not in fixed)
        ranges = [[fixed[name]] if name in fixed else problem.members(name) for name in held + inputs]
        if math.prod(map(len, [*ranges, *map(problem.members, seen)])) > MOST_PROBABILITIES:
            raise NoFormula(f"the program is too large for formulas: {source} has over {MOST_PROBABILITIES} numbers")
        tables = []
        for values in every(*ranges):
            at = dict(zip(held + inputs, values, strict=True))
            world = world_of({name: at[name] for name in held})
            given = [Event(name, world, at[name]) for name in inputs] + [e._replace(world=world) for e in self.strata]
            choices = tuple(tuple(Event(name, world, value) for value in problem.members(name)) for name in seen)
            table = JointTable(choices, tuple(given))
            if not problem.available.has(table.entries[0]) or any(
                name in fixed and fixed[name] not in problem.members(name)
                for name in at
                if name in cells.functions.values
            ):
                return None
            tables.append(table)
        return tables

    @cached_property
    def _entries(self) -> list[int]:
        return [self.cells.units(entry) for table in self.tables for entry in table.entries]

    def _rays(self, values: Sequence[int]) -> list[Vector]:
        """Each (t, constant, coefficients of the entries) such that t * value >= the form, for every function."""
        least: dict[Vector, int] = {}
        for function in ones(self.cells.allowed):
            row = (-1, *(-(units >> function & 1) for units in self._entries))
            least[row] = min(least.get(row, values[function]), values[function])
        try:
            return extreme_rays([(1,) + (0,) * (len(self._entries) + 1), *((least[r], *r) for r in sorted(least))])
        except ConeTooLarge:
            raise NoFormula(TOO_MANY) from None

    def lower(self, linear: Linear, sign: int = 1) -> list[Linear]:
        """The forms whose maximum is the least value of `linear` that the data allow. With -1, the upper bound's."""
        values = self.cells.values(linear)
        scale = sign * math.lcm(*(value.denominator for value in values))
        rays = [ray for ray in self._rays([int(value * scale) for value in values]) if ray[0]]
        return self._spelt([(ray, ray[0] * scale) for ray in rays])

    def inequalities(self) -> list[Linear]:
        """The forms that are never positive, other than those that say so of minus one probability."""
        allowed, found = list(ones(self.cells.allowed)), []
        plain = {units & self.cells.allowed for units in self._entries}
        for ray in (ray for ray in self._rays([0] * self.cells.functions.count) if not ray[0]):
            form = [(k, units) for k, units in zip(ray[2:], self._entries, strict=True) if k]
            loose = sum(1 << f for f in allowed if ray[1] + sum(k for k, units in form if units >> f & 1))
            found += [] if loose in plain or not form else [(ray, 1)]
        return self._spelt(found)

    def _spelt(self, rays: list[tuple[Vector, int]]) -> list[Linear]:
        if len(rays) > self.most:
            raise NoFormula(TOO_MANY)
        forms = [self._shortest(*each) for each in rays]
        return sorted(forms, key=lambda form: (len(form), [(each, -k) for each, k in form.items()]))

    def _shortest(self, ray: Vector, divisor: int) -> Linear:
        """A table's entries add up to 1, so a constant may be moved from each to the form's own."""
        best: dict[int, tuple[tuple[int, int, int], list[tuple[Term, int]]]] = {ray[1]: ((0, 0, 0), [])}  # by constant
        start = 2
        for table in self.tables:
            sizes = tuple(map(len, table.choices))
            own, start = ray[start : start + math.prod(sizes)], start + math.prod(sizes)
            earlier, best = best, {}
            for moved in sorted({0, *own}):
                margins = _in_margins(sizes, tuple(k - moved for k in own))
                terms = [(table.term(margin), k) for margin, k in margins]
                minus = sum(k * divisor < 0 for _, k in margins)
                cost = (len(terms), minus, -sum(at or 0 for margin, _ in margins for at in margin))
                for constant, ((a, b, c), pairs) in earlier.items():
                    option = (a + cost[0], b + cost[1], c + cost[2]), pairs + terms
                    best[constant + moved] = min(best.get(constant + moved, option), option)
        constant = min(best, key=lambda k: (best[k][0][0], k != 0, best[k][0][1:], abs(k)))
        pairs = [*best[constant][1], (CERTAIN, constant)]
        return {
            each: Fraction(k, divisor)
            for each, k in (pairs if constant * divisor < 0 else pairs[-1:] + pairs[:-1])
            if k
        }
