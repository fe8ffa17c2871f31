"""The obstacles to identification, put into words."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.identification.answer import Witness, WitnessKind
from ctfcalc.identification.decide.cells import Cells, Token
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event
from ctfcalc.terms.phrase import Phrase, Symbol, abridged, listing, say, variable_list
from ctfcalc.terms.populations import Place, population_name

MOST_LISTED = 12


def _set_of(variables: set[str]) -> Phrase:
    return say("{", variable_list(variables, MOST_LISTED), "}")


class TwoValues(NamedTuple):
    """An inconsistent c-factor: it needs one variable at two values, which no single experiment can give."""

    variable: str
    one: Token
    other: Token
    factor: list[int]
    cells: Cells

    def _value(self, token: Token) -> Phrase:
        if isinstance(token, str):
            return say(Event(self.variable, (), token)) if token.isprintable() else say("each of its values")
        node = min(node for node, cell in self.cells.cell_of.items() if cell == token)
        label = self.cells.network.label(node)
        return say("the value of ", label) if label.world else say("its natural value")

    def witness(self) -> Witness:
        district = {self.cells.table.cells[cell][0] for cell in self.factor}
        subject = say("the responses of ", *map(Event, district))
        if len(district) > 1:
            subject = say("the confounded variables ", _set_of(district))
        description = say(
            Event(self.variable), " is needed at two values, ", self._value(self.one), " and ", self._value(self.other),
            ", in the joint distribution of ", subject, ". No experiment shows one unit at both.",
        )  # fmt: skip
        return Witness(WitnessKind.TWO_VALUES, description, (self.variable,), tuple(sorted(district)))


class Hedge(NamedTuple):
    """Why a district's c-factor is not identified (Shpitser & Pearl 2006).

    `failures` has each experiment that sets no member of the district, its place, and the larger district that cannot
    be reduced to it. It leaves out those of the `unlike` populations, in which some members differ from what they are
    at `home`.
    """

    district: set[str]
    failures: list[tuple[frozenset[str], Place, set[str]]]
    unlike: dict[str, set[str]]
    home: str | None  # the query's population, if there are several

    def _differences(self) -> Phrase:
        if not self.unlike:
            return say()
        listed = [say(variable_list(own, MOST_LISTED), " in ", population_name(n)) for n, own in self.unlike.items()]
        return say(
            " Data cannot be carried over from where a mechanism may differ: ", abridged(listed, MOST_LISTED, "; "), "."
        )

    def witness(self) -> Witness:
        district = say(*map(Event, self.district)) if len(self.district) == 1 else _set_of(self.district)
        needed = say("The query needs the response of ", district, " to its causes")
        needed = needed if self.home is None else say(needed, " in ", population_name(self.home))
        if not self.failures:
            lacking = (
                "no available distribution shows it" if self.unlike else "every available experiment interferes with it"
            )
            description = say(needed, f", and {lacking}.", self._differences())
            return Witness(WitnessKind.HEDGE, description, (), tuple(sorted(self.district)))
        sources = [(Distribution(held).at(place), larger) for held, place, larger in self.failures[:MOST_LISTED]]
        hedges = [
            say(_set_of(larger), f" in {source if source.held or source.population else 'the observational data'}")
            for source, larger in sources
        ]
        description = say(
            needed, ", and a hedge confounds it: ", listing(hedges, "; "),
            ". A hedge's variables are joined by hidden causes, and all lead to ", district, " within it.",
            self._differences(),
        )  # fmt: skip
        return Witness(WitnessKind.HEDGE, description, tuple(sorted(sources[0][1])), tuple(sorted(self.district)))


def recanting(diagram: Diagram, along: Collection[Sequence[str]]) -> Witness | None:
    """A variable that takes in the cause's effect and passes it on both along the chosen edges and off them."""
    chosen = {(each[0], each[-1]) for each in along}
    starts, ends = ({pair[side] for pair in chosen} for side in (0, 1))
    relevant = diagram.ancestors(ends - starts)
    for variable in diagram.in_order(starts & ends):
        for child in diagram.children[variable]:
            if child in relevant and (variable, child) not in chosen:
                description = say(
                    Event(variable), " is a recanting witness: it lies on a chosen path, and also starts the edge ",
                    Event(variable), Symbol("->"), Event(child), ", which is not chosen.",
                )  # fmt: skip
                return Witness(WitnessKind.RECANTING_WITNESS, description, (variable,), (variable,))
    return None
