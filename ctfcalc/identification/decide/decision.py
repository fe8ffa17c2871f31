"""Deciding in polynomial time whether a term is identifiable (Correa, Lee & Bareinboim 2021; Tian & Pearl 2002)."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram, reach
from ctfcalc.graphs.network import Network
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE, UNDEFINED, UNKNOWN, Verdict, Witness
from ctfcalc.identification.decide.cells import CellIndex, Cells, Piece, Token
from ctfcalc.identification.decide.witnesses import Hedge, TwoValues
from ctfcalc.terms.available import OBSERVATIONS, Available
from ctfcalc.terms.events import Event, variables_in
from ctfcalc.terms.formula import ONE, ZERO, Formula, Term, terms_in, value_of
from ctfcalc.terms.populations import TARGET, Place, place_of, population_of, split_place, without_roots

ANY_OUTCOME = "\0"  # the value at which an expectation's variable is decided; it is no user's value


class NestedDistricts(NamedTuple):
    """How Tian's algorithm gets a district's c-factor from the experiment on `held` in the population at `place`.

    Each of `districts` is the district of the target among the target's ancestors within the one before, so its
    c-factor follows from that one's. The last is the target itself.
    """

    held: frozenset[str]
    districts: list[set[str]]
    place: Place = ()


class CFactor(NamedTuple):
    """Tian's c-factor Q[district], at one value for each member and each parent."""

    district: set[str]
    values: dict[str, Token]
    nested: NestedDistricts


@dataclass(slots=True)
class Decision:
    """The verdict on one term, with the c-factors that give its value or the obstacle that stops them."""

    verdict: Verdict
    constant: Formula | None = None  # the term's value, if it is the same in every model
    numerator: list[CFactor] = field(default_factory=list)
    denominator: list[CFactor] = field(default_factory=list)
    cancelled: list[Piece] = field(default_factory=list)
    pieces: tuple[frozenset[Hashable], ...] = ()  # of numerator and denominator: terms with the same are equal
    obstacle: TwoValues | Hedge | None = None
    variable: str = ""  # for `undefined` and `unknown`: the one with two values in one cell

    @property
    def witness(self) -> Witness | None:
        return self.obstacle.witness() if self.obstacle else None


Experiment = tuple[frozenset[str], Place]  # what it sets, and where


def _sources(available: Available, target: Place) -> tuple[Sequence[Experiment], Sequence[Place]]:
    """The listed experiments, with those that set fewest variables first, and the places where any can be had."""
    experiments = [(source.held, source.place or target) for source in available.distributions]
    if available.every_experiment:
        experiments = [(frozenset(), target), *(each for each in experiments if each[1] != target)]
    in_order = sorted(dict.fromkeys(experiments), key=lambda each: len(each[0]))
    return tuple(in_order), (target,) * available.every_experiment + available.open_places


_OBSERVED = _sources(OBSERVATIONS, ())


class Decider:
    """Decides terms on the problem's diagram, or on its latent projection onto `kept`.

    `diagram` is that of one population, and `rooted` also has the populations' roots. A term with no place of its
    own is about the population at `home`.
    """

    def __init__(self, problem: Problem, kept: Collection[str] | None = None) -> None:
        self.problem = problem
        roots = problem.diagram.roots
        self.rooted = problem.diagram if kept is None else problem.diagram.project({*kept, *roots} if roots else kept)
        self.diagram = self.rooted.without_roots if roots else self.rooted
        self.home = self.target = place_of(TARGET, [root[1:] for root in roots]) if roots else ()
        self.network, self.table = Network(self.diagram), CellIndex()
        self._cells: dict[frozenset[Event], Cells] = {}
        self._decisions: dict[tuple[Term, Place], Decision] = {}
        self._factors: dict[Place, dict[tuple[Token, ...], CFactor]] = {}  # by their cells, and then their values
        self._nested: dict[tuple[frozenset[str], Place], NestedDistricts | Hedge] = {}
        self._differing: dict[tuple[Place, Place], frozenset[str]] = {}
        available = problem.available
        self.experiments, self._open = (
            _OBSERVED if available is OBSERVATIONS and not roots else _sources(available, self.target)
        )
        if kept is not None and self.experiments and self.experiments[-1][0]:
            hidden = problem.diagram.ancestors(kept).difference(kept)  # to set a hidden ancestor changes the model
            self.experiments = [(held, place) for held, place in self.experiments if hidden.isdisjoint(held)]

    def at(self, place: Place) -> Decider:
        """The decider whose home is this place, if there is one. They share all that they have worked out."""
        if not place or place == self.home:
            return self
        other = copy(self)
        other.home = place
        return other

    @property
    def open_places(self) -> Sequence[Place]:
        """Where any experiment can be had, home first."""
        if self._open and self.problem.available.has_all_in(population_of(self.home)):
            return list(dict.fromkeys([self.home, *self._open]))
        return self._open

    def differing(self, place: Place) -> frozenset[str]:
        """The variables whose mechanisms may differ between the population at `place` and that at home."""
        if (pair := (self.home, place)) not in self._differing:
            roots = {event.variable for event in set(self.home) ^ set(place)}
            self._differing[pair] = frozenset(child for root in roots for child in self.rooted.children[root])
        return self._differing[pair]

    def _split(self, term: Term) -> tuple[Decider, Term]:
        bare, place = split_place(term)
        return self.at(place), bare

    def cells(self, events: tuple[Event, ...]) -> Cells:
        if (cells := self._cells.get(name := frozenset(events))) is None:
            own = without_roots(events) if self.home else events
            cells = self._cells[name] = Cells(self.network, own, self.table, self.problem)
        return cells

    def reduce(self, term: Term) -> tuple[Decision, Sequence[tuple[Cells, Iterable[list[int]]]]]:
        """The part of the decision that needs no data, and the c-factors of each side that do not cancel."""
        decider, (events, given) = self._split(term) if self.home else (self, term)
        below = self.cells(given) if given else None
        if below and below.impossible:
            return Decision(UNDEFINED, variable=below.impossible), []
        if not events[0].value and term.is_expectation:
            if isinstance(known := self.cells(events + given).value_of(events[0]), str):
                return Decision(IDENTIFIED, value_of(events[0].variable, known)), []
            events = (events[0]._replace(value=ANY_OUTCOME),)
        above = self.cells(events + given)
        if above.impossible:
            return Decision(IDENTIFIED, ZERO), []
        if ambiguous := above.ambiguous or (below and below.ambiguous):
            return Decision(UNKNOWN, variable=ambiguous), []
        tops, cancelled = above.pieces, []
        bottoms = below.pieces if below else {}
        if not tops.keys().isdisjoint(bottoms):
            cancelled = [piece for piece in bottoms if piece in tops]
            tops, bottoms = dict(tops), dict(bottoms)
            for piece in cancelled:
                del tops[piece], bottoms[piece]
        pieces: tuple[frozenset[Hashable], ...] = (frozenset(tops), frozenset(bottoms))
        if decider.home != self.target:  # a term equals the target's unless one of its mechanisms differs
            responding = {self.table.cells[cell][0] for piece in (*tops, *bottoms) for cell, _ in piece}
            pieces += (frozenset(decider.home),) * bool(responding & decider.differing(self.target))
        decision = Decision(IDENTIFIED, None if tops else ONE, [], [], cancelled, pieces)
        sides = [(above, chain.from_iterable(tops.values()))]
        return decision, [*sides, (below, chain.from_iterable(bottoms.values()))] if below else sides

    def decide(self, term: Term) -> Decision:
        """A term is identified if each c-factor has one value for each variable and follows from some experiment."""
        if (decision := self._decisions.get(name := (term, self.home))) is None:
            decision = self._decisions[name] = self._decide(term)
        return decision

    def _decide(self, term: Term) -> Decision:
        decider, term = self._split(term) if self.home else (self, term)
        decision, sides = decider.reduce(term)
        hedge, found, known = None, decision.numerator, self._factors.setdefault(decider.home, {})
        for cells, factors in sides:
            for factor in factors:
                name = (*factor, *map(cells.value.__getitem__, factor))
                made = known.get(name) or decider._factor(cells, factor)
                if isinstance(made, CFactor):
                    found.append(made)
                    known[name] = made
                elif isinstance(made, TwoValues):
                    return _failure(made)
                else:
                    hedge = hedge or made
            found = decision.denominator
        return _failure(hedge) if hedge else decision

    def _factor(self, cells: Cells, factor: list[int]) -> CFactor | TwoValues | Hedge:
        parents, table, district = self.diagram.parents, self.table.cells, set()
        values: dict[str, Token] = {}
        for cell in factor:
            variable, tokens = table[cell]
            district.add(variable)
            for index, name in enumerate(parents[variable]):
                if values.setdefault(name, token := tokens[index]) != token:
                    return TwoValues(name, values[name], token, factor, cells)
            if values.setdefault(variable, token := cells.value[cell]) != token:
                return TwoValues(variable, values[variable], token, factor, cells)
        nested = self.nested_districts(district)
        return nested if isinstance(nested, Hedge) else CFactor(district, values, nested)

    def nested_districts(self, district: set[str]) -> NestedDistricts | Hedge:
        """The shortest way to the district's c-factor from an available experiment, or the hedge that rules all out.

        Another population's experiment serves if no member of the district differs there (Correa, Lee & Bareinboim
        2022). Among equally short ways it prefers the home population, and an experiment that sets few variables.
        """
        if (known := self._nested.get(name := (frozenset(district), self.home))) is not None:
            return known
        experiments = self.experiments
        if len(experiments) > 1:  # one that sets a confounded parent is the likeliest to serve at once
            parents = {parent for parent in self.diagram.parents_of(district) if self.diagram.siblings[parent]}
            experiments = [each for each in experiments if each[0].isdisjoint(district)]
            experiments.sort(key=lambda each: (each[1] != self.home, len(each[0]), each[0].isdisjoint(parents)))
        if self._open:
            causes = frozenset(self.diagram.parents_of(district))
            experiments = [*experiments, *((causes, place) for place in self.open_places)]
        best, failures, unlike = None, [], {}
        for held, place in experiments:
            if not held.isdisjoint(district):
                continue
            if place != self.home and (differing := district & self.differing(place)):
                unlike[population_of(place)] = differing
                continue
            districts = _enclosing_districts(self.diagram, district, held)
            if len(districts[-1]) > len(district):
                failures.append((held, place, districts[-1]))
            elif best is None or len(districts) < len(best.districts):
                best = NestedDistricts(held, districts, place)
                if len(districts) == 1:
                    break
        known = best or Hedge(district, failures, unlike, population_of(self.home) if self.home else None)
        self._nested[name] = known
        return known


def _failure(obstacle: TwoValues | Hedge) -> Decision:
    return Decision(NOT_IDENTIFIABLE, obstacle=obstacle)


def _enclosing_districts(diagram: Diagram, district: set[str], held: frozenset[str]) -> list[set[str]]:
    """Ever smaller districts that hold this one. If they stop shrinking before they reach it, the last is a hedge."""
    parents, siblings = diagram.parents, diagram.siblings
    for member in district:
        if not district.issuperset(siblings[member]):
            break
    else:
        return [district]
    enclosing = reach(district, siblings, ancestors := reach(district, parents, None, held))
    districts = [enclosing]
    while len(district) < len(enclosing) < len(ancestors):
        if len(ancestors := reach(district, parents, enclosing)) == len(enclosing):
            break
        districts.append(enclosing := reach(district, siblings, ancestors))
    return districts


def variables_of(term: Term) -> set[str]:
    return variables_in(term.events + term.given)


def decide(problem: Problem, term: Term) -> Decision:
    """The verdict on one term when domains are not declared, and each distribution is over all variables."""
    return Decider(problem).decide(term)


def is_identified(problem: Problem) -> bool:
    """Whether `decide` identifies every term of the query."""
    decider = Decider(problem)
    return all(decider.decide(term).verdict == IDENTIFIED for term in terms_in(problem.query))
