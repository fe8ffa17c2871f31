"""From what a user passes, as text or as objects, to a problem and its answer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.graphs.separation import open_path
from ctfcalc.identification.answer import Answer, Separation
from ctfcalc.identification.assumptions import DIAGRAM
from ctfcalc.identification.solve import Options, solve
from ctfcalc.inputs import as_graph, as_premises, as_problem, as_query, as_statement, as_variables
from ctfcalc.terms.phrase import say
from ctfcalc.terms.premises import Premises


def identify(
    query: Any,
    graph: Any,
    available: Any = None,
    domains: Any = None,
    *,
    monotonic: Any = None,
    premises: Premises | None = None,
    derive: bool = True,
    effort: int = 1,
    avoid: Any = (),
    alternatives: int = 0,
    countermodels: bool = False,
    remedies: bool = False,
    try_binary: bool | None = None,
) -> Answer:
    """Decide whether the query is identifiable and, if it is, derive its estimand.

    `derive=False` gives only the verdict and an estimand, at top speed. `effort` scales the search for a short
    proof. `try_binary`, which follows `derive` by default, also tries binary variables when the answer is no.

    >>> identify("P(y_x | x')", "Z -> X -> Y; Z -> Y").estimand
    sum[z](P(Y=y | X=x, Z=z) * P(Z=z | X=x'))
    """
    graph = as_graph(graph)
    asked, premises = as_query(query, graph), as_premises(graph, available, domains, monotonic, premises)
    if not all(isinstance(number, int) and number >= 0 for number in (effort, alternatives)):
        raise InputError("effort and alternatives must be whole numbers from 0 up")
    avoided = frozenset(as_variables(avoid, graph) if avoid else ())
    try_binary = derive if try_binary is None else try_binary
    options = Options(derive, effort, avoided, alternatives, countermodels, remedies, try_binary)
    if graph.learned or graph.is_class:
        from ctfcalc.identification.classes.solve import solve_class

        answer = solve_class(asked.formula, graph, premises, options)
    else:
        answer = solve(as_problem(asked.formula, graph, premises), graph, options)
        if asked.along and answer.witness:
            from ctfcalc.identification.decide.witnesses import recanting

            answer = replace(answer, witness=recanting(graph.diagram, asked.along) or answer.witness)
    return replace(answer, label=asked.label) if asked.label else answer


def separated(statement: Any, graph: Any, network: str = "amwn") -> Separation:
    """Whether the graph implies an independence among counterfactuals (Correa & Bareinboim 2025, Theorem 2.5).

    >>> bool(separated("Y[X=x] _||_ X | Z", "Z -> X -> Y; Z -> Y"))
    True
    """
    graph = as_graph(graph)
    statement = as_statement(statement, graph)
    if network != "amwn":
        from ctfcalc.identification.other_networks import separated_on

        return separated_on(statement, graph, network)
    if graph.learned or graph.is_class:
        from ctfcalc.identification.classes.solve import separated_in_class

        return separated_in_class(statement, graph)
    if path := open_path(graph.diagram, statement):
        note = say("The graph does not imply the independence. It may still hold in some models.")
        return Separation("not_separated", statement, graph, path, (DIAGRAM,), (note,))
    return Separation("separated", statement, graph, assumptions=(DIAGRAM,))
