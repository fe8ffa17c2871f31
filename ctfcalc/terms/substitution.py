"""Substitution that never captures a summed name, and the renaming of summed names."""

from collections.abc import Collection, Iterable, Mapping

from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import (
    Formula,
    Known,
    Part,
    Product,
    Sum,
    Term,
    Value,
    bound_names,
    free_values,
    known,
    map_children,
    summation,
    term,
    value_of,
)
from ctfcalc.terms.names import unused_name

Substitution = Mapping[Pair, str]


def substitute_events(events: Iterable[Event], values: Substitution) -> tuple[Event, ...]:
    changed = []
    for event in events:
        if event.world or (event.variable, event.value) in values:
            variable, world, value = event
            event = Event(variable, world and substitute_events(world, values), values.get((variable, value), value))
        changed.append(event)
    return tuple(changed)


def _substitute_leaf(formula: Formula, values: Substitution) -> Formula | None:
    if isinstance(formula, Term):
        return term(substitute_events(formula.events, values), substitute_events(formula.given, values))
    if type(formula) is Product:
        return None
    match formula:
        case Value(variable, name):
            return value_of(variable, values.get((variable, name), name))
        case Part(name, arguments):
            return Part(name, tuple((pair[0], values.get(pair, pair[1])) for pair in arguments))
        case Known(function, arguments):
            return known(function, [(pair[0], values.get(pair, pair[1])) for pair in arguments])
    return None


def substitute(formula: Formula, values: Substitution, avoiding: Collection[Pair] = ()) -> Formula:
    """The formula with each free (variable, name) in `values` replaced by its new value.

    A summed name that would capture a new value is renamed, to a name that is not in `avoiding`.
    """
    if not values:
        return formula
    if not isinstance(formula, Sum):
        return _substitute_leaf(formula, values) or map_children(
            formula, lambda child: substitute(child, values, avoiding)
        )
    bound = set(formula.names)
    inner = {pair: value for pair, value in values.items() if pair not in bound}
    if captured := bound.intersection((variable, value) for (variable, _), value in inner.items()):
        taken = {name for _, name in bound.union(free_values(formula.body), avoiding)} | set(inner.values())
        for pair in sorted(captured):
            inner[pair] = unused_name(pair[0], taken)
            taken.add(inner[pair])
    names = [(pair[0], inner.get(pair, pair[1])) for pair in bound]
    return summation(names, substitute(formula.body, inner, avoiding))


def rename_sums(formula: Formula, avoiding: Iterable[Pair] = (), shadowing: bool = False) -> Formula:
    """The formula with each summed name replaced by the first that is unused, so that it reads unambiguously.

    With `shadowing`, a sum avoids only the names that are free inside it. Its names then do not depend on
    where it stands, which makes sums that differ only in their names equal.
    """
    reserved = {name for _, name in avoiding}

    def rename(current: Formula, values: Substitution, taken: set[str]) -> Formula:
        if type(current) is Term and not values:
            return current
        if not isinstance(current, Sum):
            leaf = _substitute_leaf(current, values) if values else None
            return leaf or map_children(current, lambda child: rename(child, values, taken))
        taken = reserved | {values.get(pair, pair[1]) for pair in free_values(current)} if shadowing else set(taken)
        inner, names = dict(values), []
        for pair in sorted(current.names, key=lambda pair: (pair[0], len(pair[1].rstrip("_")), pair[1])):
            inner[pair] = name = unused_name(pair[0], taken)
            taken.add(name)
            names.append((pair[0], name))
            if name == pair[1]:
                del inner[pair]
        return summation(names, rename(current.body, inner, taken))

    return rename(formula, {}, reserved if shadowing else reserved | {name for _, name in free_values(formula)})


def without_clashes(formula: Formula, named: Collection[Pair]) -> Formula:
    """The formula itself or, if a summed name is spelled like one of the `named` values, with its sums renamed."""
    return formula if bound_names(formula).isdisjoint(named) else rename_sums(formula, named)
