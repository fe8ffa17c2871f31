"""Steps that move the values that a conjunction gives to ancestors into the subscripts of their descendants."""

from collections.abc import Iterable

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.rewrites import excluded
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network, Source
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import ZERO, Formula, Term, term


class Chain:
    """A term, rewritten one rule at a time. A rewrite that changes nothing is no step."""

    def __init__(self, start: Term, steps: list[Step]) -> None:
        self.end: Formula = start
        self.steps = steps

    @property
    def term(self) -> Term:
        assert isinstance(self.end, Term)
        return self.end

    def rewrite(self, rule: Rule, after: Formula) -> bool:
        """Add the step to `after`. It returns whether that is a single term, which can be rewritten further."""
        if after != self.end:
            self.steps.append(Step(rule, self.end, after))
            self.end = after
        return isinstance(after, Term)


def cut(network: Network, events: Iterable[Event]) -> dict[Event, Event]:
    """Each event, with its nearest ancestors that the events give a value set to that value.

    The keys also hold a copy of each such ancestor in the world that needs it, which Rule 1 asks for. A copy stands in
    for the event itself. The largest worlds go first, so that events which one world can hold need no other.
    """
    events, pending = sorted(events, key=lambda event: -len(event.world)), list[Event]()
    known = {network.node(event): event.value for event in events if event.value}
    parents = network.diagram.parents

    def rewritten(event: Event) -> Event:
        variable, world, value = event
        settings = {setting.variable: setting for setting in world}
        reached, seen = [variable], {variable}
        for current in reached:
            setting = settings.get(current)
            if setting and setting.value:
                continue
            source = setting or Event(current, world)
            node = network.node(source)
            if (setting or current != variable) and (isinstance(node, str) or node in known):
                settings[current] = Event(current, (), node if isinstance(node, str) else known[node])
                if isinstance(node, int):
                    pending.append(source._replace(value=known[node]))
            elif setting:
                settings[current] = rewritten(setting)
            else:
                reached += [parent for parent in parents[current] if parent not in seen]
                seen.update(parents[current])
        return Event(variable, tuple(sorted(settings.values())), value)

    result: dict[Event, Event] = {}
    stated: set[tuple[str, Source, str]] = set()
    for event in events:
        if (event.variable, network.node(event), event.value) not in stated:
            pending.append(event)
        while pending:
            if (copy := pending.pop()) not in result:
                result[copy] = rewritten(copy)
                stated.add((copy.variable, network.node(copy), copy.value))
    return result


def normalise(chain: Chain, diagram: Diagram, problem: Problem) -> bool:
    """Rewrite until the events, and the conditions, each have one node of the AMWN for each cell.

    It returns False if the term turned out to be a number.
    """
    network = Network(diagram)
    while True:
        if laws.clash(chain.term, problem):
            return chain.rewrite(Rule.CONTRADICTION, ZERO)
        if not chain.rewrite(Rule.EFFECTIVENESS, laws.without_certain(chain.term)):
            return False
        bare = excluded(chain.term, network)
        if laws.clash(bare, problem) or laws.without_certain(bare) != bare:
            chain.rewrite(Rule.EXCLUSION, bare)
            continue
        if bare.is_expectation:
            given = cut(network, bare.events + bare.given)
            events = {bare.events[0]: given.pop(bare.events[0])}
        else:
            events, given = (cut(network, side) for side in bare)
        after = term(events.values(), given.values())
        if after == bare:
            return chain.rewrite(Rule.EXCLUSION, bare)
        chain.rewrite(Rule.EXCLUSION, term(events, given))
        chain.rewrite(Rule.CONSISTENCY, after)
