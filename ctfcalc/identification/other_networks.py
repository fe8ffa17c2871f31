"""Separation on a construction of the user's choice."""

from ctfcalc.graphs.constructions import CounterfactualGraph, construction
from ctfcalc.graphs.graph import Graph
from ctfcalc.graphs.separation.paths import is_separated, path_in
from ctfcalc.identification.answer import Separation, Verdict
from ctfcalc.identification.assumptions import DIAGRAM
from ctfcalc.terms.events import Statement
from ctfcalc.terms.phrase import Phrase, say


def separated_on(statement: Statement, graph: Graph, network: str) -> Separation:
    """Judge the statement by d-separation in the named construction.

    An open path there gives `not_separated` only if the graph really does not imply the statement.
    Otherwise the verdict is `unknown`, and the first note says why.
    """
    title, build, caveat = construction(network)
    built = build(graph.diagram, statement)
    path = path_in(built, statement)
    by_values = isinstance(built, CounterfactualGraph) and bool(built.values)
    notes = [f"Judged on the {title}."]
    verdict = Verdict.SEPARATED if path is None else Verdict.NOT_SEPARATED
    if path is None and by_values:
        notes.append("The statement holds at the condition's values, and perhaps at no others.")
    elif path and caveat and is_separated(graph.diagram, statement):
        verdict = Verdict.UNKNOWN
        notes = [f"The {title} misses this independence, because {caveat}. The AMWN shows that it holds."]
    elif path and by_values:
        verdict = Verdict.UNKNOWN
        notes = [f"The {title} has an open path, but may miss an independence: {caveat}."]
    assumptions: tuple[Phrase, ...] = (DIAGRAM,)
    if graph.learned:
        from ctfcalc.identification.classes.solve import separated_in_class

        assumptions = separated_in_class(statement, graph).assumptions
    return Separation(verdict, statement, graph, path, assumptions, tuple(map(say, notes)), network.lower())
