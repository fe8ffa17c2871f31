"""Comparing formulas up to the order of their operands and the spelling of their summed names."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import Formula, Number, Part, Power, Ratio, Sum, Term, Value, children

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
        case Power(base, exponent):
            return "Power", _key(base, scope, level), exponent
        case Sum(names, body):
            variables, blank = tuple(sorted([pair[0] for pair in names])), {**scope, **dict.fromkeys(names, _ANY)}
            if level is None:
                return "Sum", variables, _key(body, blank, None)

            def place(name: Pair) -> Key:
                """One variable's names are put in order by where they stand."""
                return name[0], _key(body, {**blank, name: _MARKED}, None) if variables.count(name[0]) > 1 else ()

            ordered = sorted(names, key=place) if len(set(variables)) < len(variables) else sorted(names)
            inner = {**scope, **{name: BoundName(index) for index, name in enumerate(ordered, level)}}
            return "Sum", variables, _key(body, inner, level + len(names))
    keys = [_key(child, scope, level) for child in children(formula)]
    return type(formula).__name__, tuple(keys if isinstance(formula, Ratio) else sorted(keys))


def key(formula: Formula) -> Key:
    """A value that is equal only for formulas that differ in the order of their operands and in their summed names."""
    return _key(formula, {}, 0)
