"""The independences that an estimate rests on, and that its own table rejects."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.errors import InputError
from ctfcalc.estimation.data.coded import Data, has_gaps
from ctfcalc.estimation.suiting import holds_in, set_variables
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.identification.answer import Answer
from ctfcalc.terms.events import Event, Statement, variables_in
from ctfcalc.terms.formula import events_in

LEVEL = 0.01  # for all the tests together
MOST_VARIABLES = 60
MOST_TESTS = 30


def rejected_premises(answer: Answer, data: Data) -> tuple[Statement, ...]:
    """An estimate rests on a pair's independence if the kernel refuses its proof once an edge joins the pair."""
    observed = (table for source, table in data.tables.items() if str(source) == "obs" and not source.at(()).given)
    derivation, table = answer.derivation, next(observed, None)
    if not derivation or table is None or answer.graph.is_class or data.cluster:  # the tests need independent rows
        return ()
    diagram = derivation.problem.diagram
    relevant = diagram.ancestors(variables_in(events_in(answer.query)))
    affected = diagram.descendants(set_variables(answer.query))
    order = sorted(diagram.in_order(relevant), key=affected.__contains__)
    present = [name for name in order if name in table and not has_gaps(table, name)]  # they can fake a dependence
    if len(present) > MOST_VARIABLES:
        return ()
    missing = [
        (a, b)
        for place, b in reversed(list(enumerate(present)))
        for a in present[:place]
        if a not in diagram.parents[b] and a not in diagram.siblings[b]
    ]
    diagram = Diagram(
        {name: diagram.parents[name] for name in dict.fromkeys([*order, *diagram.variables])}, diagram.siblings
    )
    if not (pairs := _needed(derivation, diagram, missing, MOST_TESTS)):
        return ()
    from ctfcalc.discovery.independence.choice import with_codes
    from ctfcalc.estimation.fit.testing import holm, tested
    from ctfcalc.graphs.separation.separators import Separators

    separators, statements = Separators(diagram.project(present)), []
    for a, b in pairs:
        if (given := separators.between(a, b)) is not None:
            statements.append(Statement((Event(a),), (Event(b),), tuple(map(Event, sorted(given)))))
    names = variables_in(event for each in statements for event in (*each.left, *each.right, *each.given))
    with suppress(InputError):  # a column that the estimate does without is no reason to refuse it
        results = tested(statements, with_codes(table.select(sorted(names)), None), None) if names else {}
        chances = holm(np.array([results[each][1] for each in statements]))
        return tuple(statements[place] for place in np.argsort(chances) if chances[place] < LEVEL)
    return ()


def _needed(
    derivation: Derivation, diagram: Diagram, edges: Sequence[tuple[str, str]], most: int
) -> list[tuple[str, str]]:
    """Those of the missing edges that would each break the proof, found by halving."""
    parents = {name: list(own) for name, own in diagram.parents.items()}
    for cause, effect in edges:
        parents[effect].append(cause)
    if not edges or not most or holds_in(derivation, Diagram(parents, diagram.siblings)):
        return []
    if len(edges) == 1:
        return list(edges)
    first = _needed(derivation, diagram, edges[: len(edges) // 2], most)
    return first + _needed(derivation, diagram, edges[len(edges) // 2 :], most - len(first))
