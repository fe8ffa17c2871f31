"""What a formula needs of the tables: which columns of each, and which of them only for their mean."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Event, Pair, values_in, variables_in
from ctfcalc.terms.formula import (
    Addition,
    Formula,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    children,
    events_in,
    free_values,
    knowns_in,
    subformulas,
    terms_in,
)
from ctfcalc.terms.names import is_number
from ctfcalc.terms.populations import without_roots


def source_of(term: Term, available: Available) -> Distribution:
    source = available.source_of(term)
    assert source is not None, f"an estimand uses only available data, and {term} is none"
    return source


def conditions_of(term: Term) -> tuple[Event, ...]:
    """What picks the rows of a term's table: the settings of its experiment, and its conditions."""
    return (*term.events[0].world, *(Event(variable, (), value) for variable, _, value in without_roots(term.given)))


def columns_used(formulas: Iterable[Formula], available: Available) -> dict[Distribution, set[str]]:
    used: dict[Distribution, set[str]] = {}
    for term in (term for formula in formulas for term in terms_in(formula)):
        used.setdefault(source_of(term, available), set()).update(variables_in(term.events + without_roots(term.given)))
    return used


def used_as_numbers(query: Formula) -> set[str]:
    """The variables whose mean the query asks for, to which it gives a number as a value, or that a function has."""
    means = {event.variable for event in events_in(query) if not event.value}
    means |= {variable for each in knowns_in(query) for variable, _ in each.arguments}
    return means | {variable for variable, value in free_values(query) if is_number(value)}


def mean_only(formulas: Iterable[Formula]) -> set[str]:
    """The variables whose distribution matters only through its mean: under `E`, or in `sum[y](y * P(y | ...))`."""
    found, excluded = set(), set()
    for formula in formulas:
        excluded |= {variable for variable, _ in free_values(formula)}
        for inner in subformulas(formula):
            if isinstance(inner, Term):
                excluded |= variables_in(inner.given + inner.events[0].world)
            elif isinstance(inner, Sum):
                excluded |= {pair[0] for pair in inner.names if _degrees(inner.body, pair) not in ((1, 0), (1, 1))}
            elif isinstance(inner, Value):
                found.add(inner.variable)
        found |= {event.variable for event in events_in(formula) if not event.value}
    return found - excluded


def _degrees(formula: Formula, name: Pair) -> tuple[float, float]:
    """The formula's degree in the probabilities of the name's value, and in that value as a number."""
    inner = [_degrees(child, name) for child in children(formula)]
    match formula:
        case Term(events, _):
            return int(name in values_in(events)), 0
        case Value():
            return 0, int((formula.variable, formula.name) == name)
        case Sum():
            return (0, 0) if name in formula.names else inner[0]
        case Product():
            return sum(first for first, _ in inner), sum(second for _, second in inner)
        case Addition() if len({first for first, _ in inner}) == 1:
            return max(inner)
        case Ratio() if inner[1] == (0, 0):
            return inner[0]
        case Power() if inner[0] == (0, 0):
            return inner[0]
    return (math.inf, math.inf) if name in free_values(formula) else (0, 0)
