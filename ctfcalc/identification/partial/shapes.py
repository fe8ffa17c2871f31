"""Distributions P(A | do(B), C) as bit sets, and the one normal form of all that the do-calculus makes equal.

The distribution is a ratio of sums over the districts of the ancestors of A and C. Only the districts that a summed
variable links to A do not cancel. The normal form conditions on the C within them, and sets all their other parents.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.formula import Term
from ctfcalc.terms.populations import in_place

EVERY_EXPERIMENT = Available((), every_experiment=True)


class Shape(NamedTuple):
    """P(outcomes | do(held), given), for all values. Bits are in a topological order."""

    outcomes: int
    held: int
    given: int

    @property
    def context(self) -> int:
        return self.held | self.given

    @property
    def scope(self) -> int:
        return self.outcomes | self.held | self.given


def bits(members: int) -> Iterator[int]:
    while members:
        yield (lowest := members & -members)
        members ^= lowest


def is_one_world(term: Term) -> bool:
    """Whether the term has a shape: it speaks of one experiment, and of each variable once."""
    events = term.events + term.given
    return EVERY_EXPERIMENT.has(term) and len({event.variable for event in events}) == len(events)


class Shapes:
    """The shapes of one diagram. `work` counts the variables that its walks have visited."""

    def __init__(self, diagram: Diagram) -> None:
        self.diagram, self.work = diagram, 0
        self._parents, self._children, self._siblings = (
            [0, *(self.members(near[variable]) for variable in diagram.variables)]
            for near in (diagram.parents, diagram.children, diagram.siblings)
        )
        self.roots = self.members(diagram.roots)
        self._normal: dict[Shape, Shape] = {}
        self.region: dict[Shape, int] = {}  # of a normal form: the members of the districts that do not cancel

    def members(self, variables: Iterable[str]) -> int:
        rank = self.diagram.rank
        return sum({1 << rank[variable] for variable in variables})

    def variables(self, members: int) -> list[str]:
        return [self.diagram.variables[bit.bit_length() - 1] for bit in bits(members)]

    def of(self, term: Term) -> Shape:
        sides = (term.events, term.events[0].world, term.given)
        return Shape(*(self.members(event.variable for event in side) for side in sides))

    def term(self, shape: Shape, values: Mapping[str, str]) -> Term:
        """The shape at these values. Whichever roots it mentions, the term is conditional on them all."""
        world = world_of({variable: values[variable] for variable in self.variables(shape.held & ~self.roots)})
        sides = (sorted(self.variables(side)) for side in (shape.outcomes, shape.given & ~self.roots))
        bare = Term(*(tuple([Event(variable, world, values[variable]) for variable in side]) for side in sides))
        return in_place(bare, tuple(Event(root, (), values[root]) for root in self.diagram.roots))

    def ancestors(self, members: int, held: int, known: int = 0) -> int:
        """The members and their ancestors in the experiment on `held`, added to a `known` ancestral set."""
        pending, found, parents = members & ~known, members | known, self._parents
        while pending:
            place = pending.bit_length()
            new = parents[place] & ~(found | held)
            found |= new
            pending ^= 1 << place - 1 | new
        self.work += 1 + (found ^ known).bit_count()
        return found

    def parents(self, members: int) -> int:
        found = 0
        for bit in bits(members):
            found |= self._parents[bit.bit_length()]
        return found

    def upstream(self, members: int, held: int) -> int:
        """The smallest set that has the members, and the parents and siblings of all in it, in the experiment."""
        found = 0
        while new := members & ~found:
            found |= new
            for bit in bits(new):
                members |= (self._parents[bit.bit_length()] | self._siblings[bit.bit_length()]) & ~held
        return found

    def normal(self, shape: Shape, ancestors: int = 0) -> Shape:
        """The normal form. `ancestors` may give those of the outcomes and conditions, if they are at hand."""
        if known := self._normal.get(shape):
            return known
        outcomes, held, given = shape
        within = ancestors or self.ancestors(outcomes | given, held)
        pending = region = outcomes
        causes = 0
        while pending:
            place = pending.bit_length()
            bit = 1 << place - 1
            causes |= self._parents[place]
            near = self._siblings[place] | self._parents[place] & ~given | (0 if bit & given else self._children[place])
            new = near & within & ~region
            region |= new
            pending ^= bit | new
        self.work += region.bit_count()
        self._normal[shape] = form = Shape(outcomes, causes & ~region, given & region)
        self.region[form] = region
        return form
