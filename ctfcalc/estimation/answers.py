"""Identification with what the tables add: their domains, and the columns that they lack or cannot count."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, permutations

from ctfcalc.errors import InputError
from ctfcalc.estimation.choice import EstimatorChoice
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.usage import columns_used, mean_only
from ctfcalc.estimation.suiting import suited
from ctfcalc.grammar.expressions import Query
from ctfcalc.graphs.diagram import reach
from ctfcalc.graphs.graph import Graph, edge
from ctfcalc.identification.answer import IDENTIFIED, UNDEFINED, Answer
from ctfcalc.identification.request import answer_query
from ctfcalc.identification.solve import Options
from ctfcalc.terms.algebra import expand
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Root, variables_in
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Part,
    Ratio,
    Sum,
    Term,
    events_in,
    of_kind,
    subformulas,
    terms_in,
)
from ctfcalc.terms.populations import without_roots
from ctfcalc.terms.premises import Premises

MOST_ORDERED = 4  # variables, whose orders are all tried
MOST_EXPANDED = 12  # terms
MOST_VALUES = 8  # a larger domain is not passed on, since no proof goes through so many cases


@dataclass(frozen=True)
class Identifier:
    """Finds an answer whose estimand, if it has one, these tables can evaluate."""

    graph: Graph
    data: Data
    premises: Premises  # the tables supply the available data and the domains
    method: EstimatorChoice

    def answer(self, query: Query) -> Answer:
        answer = self._derived(query)
        if self.method.estimator in ("counting", "regression"):
            return answer
        counter = replace(self, method=EstimatorChoice("counting", None, False))
        if self.method.may_count and _divides(answer) and counter._unusable_columns(answer):
            answer = counter._derived(query)
        if answer.formula is None or (isinstance(answer.formula, Addition) and _cancels(answer.formula)):
            return answer
        return suited(answer, self.data)

    def _derived(self, query: Query) -> Answer:
        """The answer for any domains if that gives a number, since it assumes least. Else that for the data's."""
        general = None if self.premises.monotonic else self._usable(query, {})
        if general and general.verdict in (IDENTIFIED, UNDEFINED):
            return general
        domains = self._domains(query)
        if general and not domains:
            return general
        special = self._usable(query, domains)
        return special if not general or _settled_share(special) > _settled_share(general) else general

    def _domains(self, query: Query) -> dict[str, tuple[str, ...]]:
        """The values in the tables of the query's variables and their possible ancestors, where they are few."""
        causes: dict[str, list[str]] = {name: [] for name in self.graph.variables}
        for left, kind, right in self.graph.edges:
            causes[right] += [left] if kind != "<->" else []
            causes[left] += [right] if kind in ("--", "o-o") else []
        ordered = {name for pair in self.premises.monotonic for name in pair}
        domains = {}
        for name in sorted(
            reach(variables_in(without_roots(events_in(query.formula))) | ordered, causes) - self.graph.latent
        ):
            with suppress(InputError):  # a column that is needed raises it again
                if not self.data.is_continuous(name) and len(values := self.data.scale(name).values) >= 2:
                    domains.update({name: values} if len(values) <= MOST_VALUES or name in ordered else {})
        return domains

    def _usable(self, query: Query, domains: dict[str, tuple[str, ...]]) -> Answer:
        """If the first estimand needs a column that will not do, another is looked for."""

        def identify(available: Available, avoid: Iterable[str] = ()) -> Answer:
            premises = replace(self.premises, available=available, domains=domains)
            return answer_query(query, self.graph, premises, Options(avoid=frozenset(avoid), try_binary=False))

        answer = identify(self.data.available)
        if unusable := self._unusable_columns(answer):
            known = [name for name in self.graph.measured if self.data.sources_of(name)]
            avoided = [name for name in self.graph.measured if name not in known or self._cannot_count(name)]
            avoided = [name for name in avoided if name not in variables_in(events_in(query.formula))]
            if avoided and not self._unusable_columns(other := identify(answer.available, avoided)):
                return other
            if not any(self._cannot_count(name) if name in known else True for name in unusable):
                return identify(self.data.as_recorded(self.graph.measured))
        return answer

    def _cannot_count(self, name: str) -> bool:
        with suppress(InputError):
            return self.method.estimator == "counting" and self.data.is_continuous(name)
        return True

    def _unusable_columns(self, answer: Answer) -> set[str]:
        """The variables that an estimand needs and that its table lacks, or that are too fine to count."""
        found = set()
        for each in _with_estimands(answer):
            formulas = [*filter(None, [each.formula]), *(part.value for part in each.parts)]
            means = mean_only(formulas)
            for source, names in columns_used(formulas, each.available).items():
                found |= {name for name in names if not self.data.holds(self.data.table_for(source), [name])}
                found |= set(filter(self._cannot_count, names - means - found))
        return found


def is_constant(formula: Formula | None) -> bool:
    """Whether there is an estimand, and it reads no data."""
    return formula is not None and not any(isinstance(inner, Term | Part) for inner in subformulas(formula))


def _divides(answer: Answer) -> bool:
    """Whether the estimand may be no nested mean, so that one without continuous columns is worth a search."""
    sums = of_kind(answer.formula or ONE, Sum)
    return bool(answer.parts) or any(isinstance(inner, Ratio) for each in sums for inner in subformulas(each))


def _cancels(formula: Formula) -> bool:
    return len(terms_in(formula)) <= MOST_EXPANDED and is_constant(expand(formula))


def is_constant_in_every_graph(query: Formula) -> bool:
    """Whether the query is shown to be a constant in each order of its variables, with every possible edge."""
    names = tuple(sorted(variables_in(events_in(query))))
    if not 0 < len(names) <= MOST_ORDERED or any(isinstance(name, Root) for name in names):
        return not names
    complete = (
        Graph(names, tuple(edge(a, kind, b) for a, b in combinations(order, 2) for kind in ("->", "<->")))
        for order in permutations(names)
    )
    quick = Options(derive=False, try_binary=False)
    return all(is_constant(answer_query(Query(query), graph, Premises(), quick).formula) for graph in complete)


def without_proof(answer: Answer) -> Answer:
    cases = tuple(replace(case, answer=without_proof(case.answer)) for case in answer.cases)
    return replace(answer, derivation=None, cases=cases)


def _with_estimands(answer: Answer) -> Iterable[Answer]:
    return (each for each in (answer, *(case.answer for case in answer.cases)) if each.verdict == IDENTIFIED)


def _settled_share(answer: Answer) -> float:
    """The share of a class's cases that are identified. An answer for the whole graph ranks above any share."""
    if answer.verdict in (IDENTIFIED, UNDEFINED):
        return 2
    return sum(case.answer.verdict == IDENTIFIED for case in answer.cases) / max(len(answer.cases), 1)
