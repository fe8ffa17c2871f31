"""Writing a conjunction in terms of the responses that one declared monotonicity speaks of.

They are Y[X=x], or M[X=x] and Y[M=m] for a binary mediator M through which X has all its effect on Y.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, pairwise

from ctfcalc.calculus.kernel import domain_laws, laws
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.rewrites import excluded, with_settings
from ctfcalc.graphs.network import Network, exclude
from ctfcalc.identification.prove.complements import LARGEST_SPACE
from ctfcalc.identification.prove.normalising import Chain
from ctfcalc.terms.events import Event, variables_in
from ctfcalc.terms.formula import ZERO, Formula, Term, addition, events_in, term
from ctfcalc.terms.populations import without_roots

MOST_MEDIATORS = 4  # that are tried for one pair


class Pathway:
    """A monotonic cause, perhaps a mediator, and the effect. `responses` has the values of each one's responses."""

    def __init__(self, problem: Problem, network: Network, variables: tuple[str, ...]) -> None:
        self.problem, self.network, self.variables = problem, network, variables
        self.responses = {
            Event(effect, (Event(cause, (), dose),)): problem.members(effect)
            for cause, effect in pairwise(variables)
            for dose in problem.members(cause) or sorted(x for v, x in problem.query_values if v == cause)
        }
        self._spelling = {(each.variable, network.node(each)): each for each in self.responses}
        self._confounders: list[str] = []  # of the mediator and the effect; the one way may depend on their values
        if len(variables) == 3:
            ancestors = problem.diagram.ancestors
            above, below = (ancestors([effect], avoiding=[cause]) for cause, effect in pairwise(variables))
            shared = above & problem.diagram.parents_of(below - above) & below
            self._confounders = [name for name in sorted(shared) if problem.members(name)]

    def _split(self, chain: Chain, subject: Event) -> None:
        cases = (subject._replace(value=value) for value in self.problem.members(subject.variable))
        chain.rewrite(Rule.CASE_SPLIT, addition(term([*chain.term.events, case]) for case in cases))

    def _plain(self, event: Event) -> Event:
        """The event as one of the responses if it is one, or else with no nested setting that it can do without."""
        node = self.network.node(event)
        if response := self._spelling.get((event.variable, node)):
            return response._replace(value=event.value)
        for setting in (setting for setting in event.world if not setting.value):
            source = self.network.node(setting)
            held = [Event(setting.variable, (), source)] if isinstance(source, str) else []
            shorter = with_settings(event._replace(world=tuple(s for s in event.world if s != setting)), held)
            event = shorter if self.network.node(shorter) == node else event
        return event

    def _inputs(self, event: Event) -> Iterator[Event]:
        """The counterfactuals whose values belong in the event's subscript."""
        if event.counterfactual in self.responses:
            return
        yield from (setting for setting in event.world if not setting.value)
        above = self.problem.diagram.ancestors([event.variable], avoiding=[s.variable for s in event.world])
        follows = self.variables if event.variable in self.variables else self.variables[1:]
        yield from (Event(name, event.world) for name in reversed(follows) if name in above - {event.variable})

    def drop_conditions(self, chain: Chain) -> None:
        """Drop those that Rule 2 can, since the joint that has them may fail. An observed cause is set first."""
        events, given = chain.term
        causes = [event for event in given if event.counterfactual == Event(self.variables[0])]
        chain.rewrite(Rule.CONSISTENCY, term([e if e.world else with_settings(e, causes) for e in events], given))
        for condition in without_roots(chain.term.given):
            fewer = term(chain.term.events, [event for event in chain.term.given if event != condition])
            if Rule.INDEPENDENCE.holds(chain.term, fewer, self.problem):
                chain.rewrite(Rule.INDEPENDENCE, fewer)

    def advance(self, chain: Chain) -> None:
        """Move known values into subscripts, up to the first case split that this needs."""
        node, rank = self.network.node, self.problem.diagram.rank
        while True:
            plain = term(map(self._plain, excluded(chain.term, self.network).events))
            chain.rewrite(Rule.EXCLUSION, plain)
            if laws.clash(plain, self.problem) or not chain.rewrite(Rule.EFFECTIVENESS, laws.without_certain(plain)):
                return
            events = sorted(chain.term.events, key=lambda e: -rank[e.variable])  # a cause waits for its effects
            needs = ((e, source) for e in events for source in self._inputs(e) if self.problem.members(source.variable))
            if not (need := next(needs, None)):
                break
            event, source = need
            values = [e.value for e in events if (e.variable, node(e)) == (source.variable, node(source))]
            if not values:
                return self._split(chain, self._plain(exclude(self.problem.diagram, source)))
            chain.rewrite(Rule.EXCLUSION, term([*events, source._replace(value=values[0])]))
            unset = event._replace(world=tuple(setting for setting in event.world if setting != source))
            lifted = with_settings(unset, [Event(source.variable, (), values[0])])
            chain.rewrite(Rule.CONSISTENCY, term(lifted if e == event else e for e in chain.term.events))
        for confounder in map(Event, self._confounders):
            if all(event.counterfactual != confounder for event in events):
                return self._split(chain, confounder)

    def use_monotonicity(self, chain: Chain) -> None:
        """Rewrite a change in the effect that monotonicity rules out, or that a mediator relays."""
        subject = chain.term
        for m, m_other, y, y_other in domain_laws.relays(subject, self.problem):
            whole = {y: y._replace(world=m.world), y_other: y_other._replace(world=m_other.world)}
            if domain_laws.reversal(term(whole.values()), self.problem):
                padded = {event: with_settings(event, other.world) for event, other in whole.items()}
                for rule, spelling in ((Rule.EXCLUSION, padded), (Rule.CONSISTENCY, whole)):
                    chain.rewrite(rule, term(spelling.get(event, event) for event in subject.events))
                break
        if domain_laws.reversal(chain.term, self.problem):
            chain.rewrite(Rule.MONOTONICITY, ZERO)
        elif found := next(domain_laws.one_way(subject, self.problem), None):
            chain.rewrite(Rule.MONOTONICITY, found.result)

    def outcome(self, subject: Term) -> Formula:
        """What `use_monotonicity` makes of the term."""
        self.use_monotonicity(chain := Chain(subject, []))
        return chain.end


def pathways(problem: Problem, network: Network) -> Iterator[Pathway]:
    """Those on which the query depends. The ones with no mediator come first, since their estimands have no `max`."""
    diagram = problem.diagram
    asked = variables_in(events_in(problem.query))
    relevant = diagram.ancestors(asked)
    pairs = [(x, y) for x, y in sorted(problem.monotonic) if y in relevant and x in diagram.ancestors([y])]
    routes: list[tuple[str, ...]] = list(pairs)
    for cause, effect in pairs:
        between = (diagram.descendants([cause]) & diagram.ancestors([effect])) - {cause, effect}
        binary = sorted((m for m in between if len(problem.members(m)) == 2), key=lambda m: (m not in asked, m))
        carrying = (m for m in binary if cause not in diagram.ancestors([effect], between | {cause}, avoiding=[m]))
        routes += [(cause, mediator, effect) for mediator in islice(carrying, MOST_MEDIATORS)]
    for route in routes:
        pathway = Pathway(problem, network, route)
        if 1 < math.prod(map(len, pathway.responses.values())) <= LARGEST_SPACE:
            yield pathway
