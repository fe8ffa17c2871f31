"""The available distributions as bit sets, with the particular values at which they are known."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.partial.shapes import Shape, Shapes, bits
from ctfcalc.terms.available import SEEN, Distribution
from ctfcalc.terms.events import Pair, variables_in
from ctfcalc.terms.formula import events_in


class Values:
    """Sets of particular values, as bits. A variable's k-th value has the variable's own bit, in the k-th layer.

    Only the values that it is made with have a bit: the data treats all others alike.
    """

    def __init__(self, shapes: Shapes, pairs: Iterable[Pair]) -> None:
        self._width = len(shapes.diagram.variables)
        self._bit: dict[Pair, int] = {}
        self._layers, layer = 1, dict[str, int]()
        for variable, value in sorted(set(pairs)):
            layer[variable] = layer.get(variable, -1) + 1
            self._layers |= 1 << self._width * layer[variable]
            self._bit[variable, value] = shapes.members([variable]) << self._width * layer[variable]
        self._pair = {bit: pair for pair, bit in self._bit.items()}
        self._sources = self.of((root, "1") for root in shapes.diagram.roots)

    def of(self, pairs: Iterable[Pair]) -> int:
        return sum({self._bit.get(pair, 0) for pair in pairs})

    def named(self, at: int) -> dict[str, str]:
        return dict(self._pair[bit] for bit in bits(at))

    def within(self, at: int, members: int) -> int:
        """The values of these variables alone."""
        return at & members * self._layers

    def variables(self, at: int) -> int:
        members = 0
        while at:
            members |= at & (1 << self._width) - 1
            at >>= self._width
        return members

    def clash(self, at: int) -> bool:
        """Whether one variable has two values, or the values belong to two populations."""
        return self.variables(at).bit_count() < at.bit_count() or (at & self._sources).bit_count() > 1


class Source:
    """An available distribution. It has its `shape` at the values `at`, and at every value of the other variables."""

    def __init__(self, distribution: Distribution, shapes: Shapes, values: Values) -> None:
        sides = (distribution.variables or (), distribution.held, distribution.given)
        self.distribution, self.shape = distribution, Shape(*map(shapes.members, sides))
        self.outcomes, self.held, self.given = self.shape
        self.scope, self.at = self.shape.scope, values.of(distribution.fixed)
        self._values, self._seen = values, {shapes.members([v]): values.of([(r, SEEN)]) for v, r in distribution.gaps}
        self.incomplete = sum(self._seen)  # the variables with gaps

    def seen_at(self, members: int) -> int:
        """The values at which it shows these variables."""
        at = self.at
        for bit in bits(members & self.incomplete):
            at |= self._seen[bit]
        return at

    def term(self, outcomes: int, given: int) -> tuple[Shape, int] | None:
        """Its smallest term with these outcomes and conditions, and the values at which that is known."""
        if not self.incomplete:
            return Shape(outcomes, self.held, given | self.given), self.at
        at = self.seen_at(outcomes | given)
        if self._values.variables(self.seen_at(given)) & outcomes or self._values.clash(at):
            return None
        return Shape(outcomes, self.held, given | self.given | self._values.variables(at) & ~outcomes & ~self.held), at

    def experiments(self, shapes: Shapes) -> Iterator[tuple[Shape, int]]:
        """Its large parts that count as experiments, because their conditions could as well be set.

        Where a condition cannot be set, its ancestors and their districts are divided out. With gaps, the parts are
        from the columns that are complete and from the rows that are.
        """
        flags = self._values.variables(self.seen_at(self.outcomes))
        for outcomes in dict.fromkeys([self.outcomes & ~self.incomplete, self.outcomes & ~flags]):
            if outcomes and (found := self.term(outcomes, 0)):
                shape, at = found
                if stuck := shapes.normal(shape).given:
                    spoiled = outcomes & shapes.upstream(stuck, shape.held)
                    shape = Shape(outcomes ^ spoiled, shape.held, shape.given | spoiled)
                if shape.outcomes and not (form := shapes.normal(shape)).given:
                    yield (form, self._values.within(at, form.scope)) if at or stuck else (shape, 0)


def useful_distributions(problem: Problem, avoid: Collection[str]) -> list[Distribution]:
    """The data without the variables to avoid, and without those that cause nothing asked or conditioned on."""
    sources = [each for each in problem.available.distributions if (each.held | each.given).isdisjoint(avoid)]
    gaps = set().union(*(each.gaps for each in sources))
    avoid = {*avoid, *(variable for variable, flag in gaps if flag in avoid)}
    needed, useful = variables_in(events_in(problem.query)).union(*(each.given for each in sources)), frozenset[str]()
    while needed - useful - avoid:
        useful = frozenset(problem.diagram.ancestors(needed)) - avoid
        needed |= {flag for variable, flag in gaps if variable in useful}
    cut = (
        replace(
            each,
            variables=useful & (each.variables or useful) - each.held - each.given,
            gaps=frozenset(pair for pair in each.gaps if pair[0] in useful),
        )
        for each in sources
    )
    return [each for each in dict.fromkeys(cut) if each.variables]
