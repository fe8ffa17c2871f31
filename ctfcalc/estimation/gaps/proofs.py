"""An estimand for whole rows, carried on to one that reads each column only where it is seen."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ctfcalc.calculus.kernel.form import InvalidStep
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.indicators import with_implied_columns
from ctfcalc.estimation.data.missingness import Missingness
from ctfcalc.estimation.data.usage import columns_used, source_of
from ctfcalc.estimation.suiting import set_variables
from ctfcalc.formats.tables.table import folded
from ctfcalc.identification.answer import Answer
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.prove import proving
from ctfcalc.inputs import BINARY, as_problem
from ctfcalc.terms.available import SEEN, Distribution
from ctfcalc.terms.events import Event, values_in, variables_in
from ctfcalc.terms.formula import Term, bound_names, product, summation, term, terms_in


class Indicated(NamedTuple):
    answer: Answer
    data: Data
    mechanism: Missingness


class _Unseen(Exception):
    """A term's condition has gaps that depend on its events, as a covariate's may on the outcome."""


def on_what_is_seen(answer: Answer, data: Data) -> Indicated | None:
    """The answer on the graph with the gaps' indicators, and the data with their columns.

    It is None if there are no gaps, or if the estimand would no longer be made of nested means.
    """
    is_drawn = not (answer.graph.is_class or answer.graph.learned)
    if answer.derivation is None or answer.formula is None or answer.parts or not is_drawn:
        return None
    whole = [source for source in data.tables if source.variables is None]  # `missing` speaks of all of these
    needed = columns_used([answer.formula], answer.available)
    if len(whole) != 1 or not (mechanism := data.mechanism(source := whole[0], needed.get(source, ()))):
        return None
    if (found := _indicated(answer, data, source, mechanism)) or not mechanism.by_design(data.tables[source]):
        return found
    # No weights make up for a column that is blank by design, so they are left only the covariates' gaps.
    later = mechanism.among(answer.graph.diagram.descendants(set_variables(answer.query)))
    return _indicated(answer, data, source, later) if later.indicators else None


def _indicated(answer: Answer, data: Data, source: Distribution, mechanism: Missingness) -> Indicated | None:
    assert answer.derivation is not None and answer.formula is not None
    graph = mechanism.added_to(answer.graph)
    problem = as_problem(answer.derivation.problem.query, graph, answer.premises)
    prover = proving.Prover(problem, 0, bound_names(answer.formula))
    terms = [each for each in dict.fromkeys(terms_in(answer.formula)) if source_of(each, answer.available) == source]
    with suppress(_Unseen, InvalidStep):
        proofs = [_GapSteps(problem, mechanism, prover).of(each) for each in prover.subjects(terms)]
        derivation = proving.conclude(problem, answer.derivation.steps, proofs)
        found = replace(
            answer, graph=graph, premises=problem.premises, formula=derivation.estimand, derivation=derivation
        )
        gaps = frozenset(pair for pair in graph.missing.items() if pair[0] not in source.held)
        own = data.tables[source]  # a column that happens to have an indicator's name is another thing
        table = replace(
            own, names=tuple(n for n in own.names if folded(n) not in map(folded, mechanism.flags.values()))
        )
        tables = {key: each for key, each in data.tables.items() if key != source}
        tables.update([with_implied_columns(replace(source, gaps=gaps), table, graph)])
        indicated = data.with_tables(tables, dict.fromkeys(mechanism.flags.values(), BINARY))
        return Indicated(replace(found, assumptions=assumptions(problem, found)), indicated, mechanism)
    return None


class _GapSteps:
    def __init__(self, problem: Problem, mechanism: Missingness, prover: proving.Prover) -> None:
        self.problem, self.mechanism, self.names, self.flags = problem, mechanism, prover.names, mechanism.flags

    def of(self, subject: Term) -> list[Step]:
        """Split off the events with the most gaps, given the causes of those gaps. Then Rule 2 adds the indicators."""
        if self.flags.keys().isdisjoint(variables_in(subject.events + subject.given)):
            return []
        own = variables_in(subject.events)
        ranked = self.mechanism.indicators
        place = max((place for place, each in enumerate(ranked) if own.intersection(each.variables)), default=-1)
        late = [event for event in subject.events if place < 0 or event.variable in ranked[place].variables]
        early = [event for event in subject.events if event not in late]
        causes = self._causes(subject, place)
        if not self._is_ignorable(term(late, [*subject.given, *early, *causes])):
            raise _Unseen
        for cause in reversed(list(causes)):
            fewer = [each for each in causes if each != cause]
            causes = fewer if self._is_ignorable(term(late, [*subject.given, *early, *fewer])) else causes
        inner, steps = term(late, [*subject.given, *early, *causes]), []
        if early or causes:
            outer, joint = term([*early, *causes], subject.given), term([*subject.events, *causes], subject.given)
            both, summed = product([inner, outer]), [(each.variable, each.value) for each in causes]
            if not early:
                steps.append(Step(Rule.CONDITIONING, subject, summation(summed, both)))
            elif causes:
                steps.append(Step(Rule.MARGINALISATION, subject, summation(summed, joint)))
            steps += [Step(Rule.CHAIN_RULE, joint, both)] * bool(early) + self.of(outer)
        return [*steps, Step(Rule.INDEPENDENCE, inner, self._seen(inner))]

    def _causes(self, subject: Term, place: int) -> list[Event]:
        """The columns that the term lacks, and on which the gaps up to this indicator may depend."""
        if place < 0:
            return []
        earlier = (name for each in self.mechanism.indicators[: place + 1] for name in each.earlier)
        events, world = subject.events + subject.given, subject.events[0].world
        present, used = variables_in(events + world), values_in(events)
        names = (name for name in dict.fromkeys([*self.mechanism.complete, *earlier]) if name not in present)
        return [Event(name, world, self.names.reusable(name, used)) for name in names]

    def _seen(self, subject: Term) -> Term:
        names = (event.variable for event in subject.events + subject.given)
        flags = {self.flags[name] for name in names if name in self.flags}
        return term(subject.events, [*subject.given, *(Event(flag, subject.events[0].world, SEEN) for flag in flags)])

    def _is_ignorable(self, subject: Term) -> bool:
        return Rule.INDEPENDENCE.holds(subject, self._seen(subject), self.problem)
