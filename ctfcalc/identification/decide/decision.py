"""Deciding in polynomial time whether a term is identifiable (Correa, Lee & Bareinboim 2021; Tian & Pearl 2002)."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE, UNDEFINED, UNKNOWN, Verdict, Witness
from ctfcalc.identification.decide.cells import CellIndex, Cells, Piece, Token
from ctfcalc.identification.decide.witnesses import Hedge, TwoValues
from ctfcalc.terms.events import Event, variables_in
from ctfcalc.terms.formula import ONE, ZERO, Formula, Term, terms_in, value_of

ANY_OUTCOME = "\0"  # the value at which an expectation's variable is decided; it is no user's value


class NestedDistricts(NamedTuple):
    """How Tian's algorithm gets a district's c-factor from the experiment on `held`.

    Each of `districts` is the district of the target among the target's ancestors within the one before, so its
    c-factor follows from that one's. The last is the target itself.
    """

    held: frozenset[str]
    districts: list[set[str]]


class CFactor(NamedTuple):
    """Tian's c-factor Q[district], at one value for each member and each parent."""

    district: set[str]
    values: dict[str, Token]
    nested: NestedDistricts


@dataclass
class Decision:
    """The verdict on one term, with the c-factors that give its value or the obstacle that stops them."""

    verdict: Verdict
    constant: Formula | None = None  # the term's value, if it is the same in every model
    numerator: list[CFactor] = field(default_factory=list)
    denominator: list[CFactor] = field(default_factory=list)
    cancelled: list[Piece] = field(default_factory=list)
    pieces: tuple[frozenset[Piece], ...] = ()  # of numerator and denominator: terms with the same are equal
    obstacle: TwoValues | Hedge | None = None
    variable: str = ""  # for `undefined` and `unknown`: the one with two values in one cell

    @property
    def witness(self) -> Witness | None:
        return self.obstacle.witness() if self.obstacle else None


class Decider:
    """Decides terms on the problem's diagram, or on its latent projection onto `kept`."""

    def __init__(self, problem: Problem, kept: Collection[str] | None = None) -> None:
        self.problem = problem
        self.diagram = problem.diagram if kept is None else problem.diagram.project(kept)
        self.network, self.table = Network(self.diagram), CellIndex()
        self._cells: dict[tuple[Event, ...], Cells] = {}
        self._nested: dict[frozenset[str], NestedDistricts | Hedge] = {}
        experiments = [source.held for source in problem.available.distributions]
        if problem.available.every_experiment:
            experiments = [frozenset()]
        elif kept is not None and any(experiments):  # an experiment on a hidden ancestor changes the projected model
            hidden = problem.diagram.ancestors(kept).difference(kept)
            experiments = [held for held in experiments if hidden.isdisjoint(held)]
        self.experiments = sorted(dict.fromkeys(experiments), key=len)

    def cells(self, events: tuple[Event, ...]) -> Cells:
        if (cells := self._cells.get(events)) is None:
            cells = self._cells[events] = Cells(self.network, events, self.table, self.problem)
        return cells

    def reduce(self, term: Term) -> tuple[Decision, list[tuple[Cells, list[list[int]]]]]:
        """The part of the decision that needs no data, and the c-factors of each side that do not cancel."""
        events, given = term
        below = self.cells(given) if given else None
        if below and below.impossible:
            return Decision(UNDEFINED, variable=below.impossible), []
        if term.is_expectation:
            if isinstance(known := self.cells(events + given).value_of(events[0]), str):
                return Decision(IDENTIFIED, value_of(events[0].variable, known)), []
            events = (events[0]._replace(value=ANY_OUTCOME),)
        above = self.cells(events + given)
        if above.impossible:
            return Decision(IDENTIFIED, ZERO), []
        if ambiguous := above.ambiguous or (below and below.ambiguous):
            return Decision(UNKNOWN, variable=ambiguous), []
        tops, bottoms = dict(above.pieces), dict(below.pieces) if below else {}
        cancelled = [piece for piece in bottoms if piece in tops]
        for piece in cancelled:
            del tops[piece], bottoms[piece]
        pieces = (frozenset(tops), frozenset(bottoms))
        sides = [(above, tops), (below, bottoms)] if below else [(above, tops)]
        factors = [(cells, [factor for own in side.values() for factor in own]) for cells, side in sides]
        return Decision(IDENTIFIED, None if tops else ONE, cancelled=cancelled, pieces=pieces), factors

    def decide(self, term: Term) -> Decision:
        """A term is identified if each c-factor has one value for each variable and follows from some experiment."""
        decision, sides = self.reduce(term)
        parents, table = self.diagram.parents, self.table.cells
        hedge = None
        for (cells, factors), found in zip(sides, (decision.numerator, decision.denominator), strict=False):
            for factor in factors:
                values: dict[str, Token] = {}
                district = {table[cell][0] for cell in factor}
                for cell in factor:
                    variable, tokens = table[cell]
                    for name, token in zip((*parents[variable], variable), (*tokens, cells.value[cell]), strict=True):
                        if values.setdefault(name, token) != token:
                            return Decision(
                                NOT_IDENTIFIABLE, obstacle=TwoValues(name, values[name], token, factor, cells)
                            )
                nested = self.nested_districts(district)
                if isinstance(nested, Hedge):
                    hedge = hedge or nested
                else:
                    found.append(CFactor(district, values, nested))
        return Decision(NOT_IDENTIFIABLE, obstacle=hedge) if hedge else decision

    def nested_districts(self, district: set[str]) -> NestedDistricts | Hedge:
        """The shortest way to the district's c-factor from an available experiment, or the hedge that rules all out.

        Among equally short ways it prefers an experiment that sets few variables.
        """
        name = frozenset(district)
        if name not in self._nested:
            experiments = [held for held in self.experiments if held.isdisjoint(district)]
            if len(experiments) > 1:  # one that sets a confounded parent is the likeliest to serve at once
                parents = {parent for parent in self.diagram.parents_of(district) if self.diagram.siblings[parent]}
                experiments.sort(key=lambda held: (len(held), held.isdisjoint(parents)))
            if self.problem.available.every_experiment:
                experiments.append(frozenset(self.diagram.parents_of(district)))
            best, failures = None, []
            for held in experiments:
                districts = _enclosing_districts(self.diagram, district, held)
                if len(districts[-1]) > len(district):
                    failures.append((held, districts[-1]))
                elif best is None or len(districts) < len(best.districts):
                    best = NestedDistricts(held, districts)
                    if len(districts) == 1:
                        break
            self._nested[name] = best or Hedge(district, failures)
        return self._nested[name]


def _enclosing_districts(diagram: Diagram, district: set[str], held: frozenset[str]) -> list[set[str]]:
    """Ever smaller districts that hold this one. If they stop shrinking before they reach it, the last is a hedge."""
    if all(district.issuperset(diagram.siblings[member]) for member in district):
        return [district]
    districts = [diagram.district(district, diagram.ancestors(district, avoiding=held))]
    while len(districts[-1]) > len(district):
        enclosing = diagram.district(district, diagram.ancestors(district, within=districts[-1]))
        if len(enclosing) == len(districts[-1]):
            break
        districts.append(enclosing)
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
