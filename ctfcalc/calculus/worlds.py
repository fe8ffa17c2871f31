"""Which terms one experiment can measure, and so which independences reach across worlds."""

from collections.abc import Iterable

from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network, Source
from ctfcalc.terms.formula import Term, terms_in
from ctfcalc.terms.populations import without_roots


def spans_worlds(term: Term, diagram: Diagram) -> bool:
    """Whether the term needs some variable to pass two values to its children, so that no experiment measures it.

    An experiment may see a variable's natural value before it sets it. A natural value that an event gives counts as
    a setting, by consistency.

    >>> from ctfcalc import parse_graph
    >>> from ctfcalc.terms.events import Event, world_of
    >>> diagram, treated = parse_graph("X -> W -> Y; X -> Y").diagram, Event("Y", world_of({"X": "1"}), "y")
    >>> [spans_worlds(Term((treated,), (Event(name, (), "0"),)), diagram) for name in "XW"]
    [False, True]
    """
    events = term.events + without_roots(term.given)
    if len({event.world for event in events}) == 1 and all(setting.value for setting in events[0].world):
        return False
    network = Network(diagram)
    nodes = [(network.node(event), event) for event in events]
    # Unless some variable passes two values, the nodes of one variable are equal: a value of one is a value of all.
    natural = {network.variable[node]: event.value for node, event in nodes if event.value and isinstance(node, int)}
    passed: dict[str, Source] = {}
    for variable, sources in zip(network.variable, network.sources, strict=True):
        for parent, source in zip(diagram.parents[variable], sources, strict=True):
            value = source if isinstance(source, str) else natural.get(network.variable[source], 0)
            if passed.setdefault(parent, value) != value:
                return True
    return False


def is_cross_world(step: Step, diagram: Diagram) -> bool:
    """Whether the step is a use of Rule 2 that no experiment can test, since none measures one of its sides."""
    sides = (each for side in (step.before, step.after) for each in terms_in(side))
    return step.rule == Rule.INDEPENDENCE and any(spans_worlds(side, diagram) for side in sides)


def any_spans_worlds(terms: Iterable[Term], diagram: Diagram) -> bool:
    return any(spans_worlds(each, diagram) for each in dict.fromkeys(terms))
