"""Comparing formulas up to the order of their operands and the spelling of their summed names."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import Formula, Known, Number, Part, Power, Ratio, Sum, Term, Value, children

Key = tuple[Any, ...]  # the kind of formula, and then its contents; keys can be hashed and sorted


class BoundName(NamedTuple):
    """A summed name, told by how many were bound before it. It cannot equal a value, which has the level -1."""

    level: int
    value: str = ""


Scope = Mapping[Pair, BoundName]
_ANY, _MARKED = BoundName(-2), BoundName(-3)


def _name(variable: str, value: str, scope: Scope) -> tuple[int, str]:
    return scope.get((variable, value)) or (-1, value)


def _events(events: tuple[Event, ...], scope: Scope) -> Key:
    keys = [(v, world and _events(world, scope), scope.get((v, value)) or (-1, value)) for v, world, value in events]
    return tuple(sorted(keys))


@lru_cache(maxsize=16384)
def _free_term(term: Term) -> Key:
    return "Term", _events(term.events, {}), _events(term.given, {})


def _in_order(names: tuple[Pair, ...], body: Formula, scope: Scope) -> list[Pair]:
    """A sum's names by variable, then by where they stand, then by where the names beside them stand, and so on.

    Any order gives a sound key. This one lets equal formulas have equal keys.
    """
    variables, kinds = [variable for variable, _ in names], 0
    known = {**scope, **dict.fromkeys(names, _ANY)}
    while True:
        places = {
            name: (name[0], _key(body, {**known, name: _MARKED}, None) if variables.count(name[0]) > 1 else ())
            for name in names
        }
        distinct = sorted(set(places.values()))
        if len(distinct) <= kinds or len(distinct) == len(names):
            return sorted(names, key=places.__getitem__)
        kinds = len(distinct)
        known.update({name: BoundName(_ANY.level, str(distinct.index(places[name]))) for name in names})


def _key(formula: Formula, scope: Scope, level: int | None) -> Key:
    """With no `level`, the sums inside do not tell their names apart, which takes one pass however deep they are."""
    match formula:
        case Term(events, given):
            return ("Term", _events(events, scope), _events(given, scope)) if scope else _free_term(formula)
        case Number(value):
            return "Number", value
        case Value(variable, name):
            return "Value", variable, _name(variable, name, scope)
        case Part(name, arguments):
            return "Part", name, tuple([(pair[0], _name(*pair, scope)) for pair in arguments])
        case Known(function, arguments):
            named = tuple([(pair[0], _name(*pair, scope)) for pair in arguments])
            return "Known", function.kind, function.name, repr(function.body), named
        case Power(base, exponent):
            return "Power", _key(base, scope, level), exponent
        case Sum(names, body):
            variables = tuple(sorted([pair[0] for pair in names]))
            if level is None:
                return "Sum", variables, _key(body, {**scope, **dict.fromkeys(names, _ANY)}, None)
            ordered = _in_order(names, body, scope) if len(set(variables)) < len(variables) else sorted(names)
            inner = {**scope, **{name: BoundName(index) for index, name in enumerate(ordered, level)}}
            return "Sum", variables, _key(body, inner, level + len(names))
    keys = [_key(child, scope, level) for child in children(formula)]
    return type(formula).__name__, tuple(keys if isinstance(formula, Ratio) else sorted(keys))


def key(formula: Formula) -> Key:
    """A value that is equal only for formulas that differ in the order of their operands and in their summed names."""
    return _key(formula, {}, 0)
