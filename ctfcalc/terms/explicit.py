"""The explicit form: text that parses back to an equal formula."""

import re
from functools import lru_cache

from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import (
    Addition,
    Formula,
    Number,
    Part,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    factors_of,
    negative,
)
from ctfcalc.terms.names import is_number

WORD = re.compile(r"[^\W\d]\w*")
VALUE_NAME = re.compile(r"[^\W\d]\w*['*]*")


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@lru_cache(maxsize=65536)
def variable_text(variable: str) -> str:
    return variable if WORD.fullmatch(variable) else quoted(variable)


@lru_cache(maxsize=65536)
def value_text(variable: str, value: str) -> str:
    plain = is_number(value) or (VALUE_NAME.fullmatch(value) and value != variable)
    return value if plain else quoted(value)


def _settings_text(world: tuple[Event, ...]) -> str:
    return ", ".join(
        [
            f"{variable_text(variable)}="
            + (value_text(variable, value) if value else f"{variable_text(variable)}[{_settings_text(inner)}]")
            for variable, inner, value in world
        ]
    )


def event_text(event: Event) -> str:
    variable, world, value = event
    subscript = f"[{_settings_text(world)}]" if world else ""
    return variable_text(variable) + subscript + (f"={value_text(variable, value)}" if value else "")


def is_negative(formula: Formula) -> bool:
    """Whether the formula starts with a minus sign."""
    return any(isinstance(first, Number) and first.value < 0 for first in factors_of(formula)[:1])


def _operand(formula: Formula, bracketed: tuple[type, ...]) -> str:
    compound = is_negative(formula) or (isinstance(formula, Number) and formula.value.denominator != 1)
    return f"({explicit(formula)})" if compound or isinstance(formula, bracketed) else explicit(formula)


def explicit(formula: Formula) -> str:
    """The formula with every event as `Variable[settings]=value`, and every `*` and bracket written out."""
    match formula:
        case Term(events, given):
            condition = " | " + ", ".join(map(event_text, given)) if given else ""
            return f"{'E' if formula.is_expectation else 'P'}({', '.join(map(event_text, events))}{condition})"
        case Number(value):
            return str(value)
        case Value(variable, name):
            return f"({name})" if name.startswith("-") else value_text(variable, name)
        case Part(name, arguments):
            return f"{name}({', '.join(event_text(Event(variable, (), value)) for variable, value in arguments)})"
        case Sum(names, body):
            return f"sum[{', '.join(value_text(*pair) for pair in names)}]({explicit(body)})"
        case Product(factors):
            if is_negative(formula):
                return "-" + _operand(negative(formula), (Addition,))
            return " * ".join([_operand(factor, (Addition, Ratio)) for factor in factors])
        case Ratio(numerator, denominator):
            return f"{_operand(numerator, (Addition, Ratio))} / {_operand(denominator, (Addition, Ratio, Product))}"
        case Power(base, exponent):
            return f"{_operand(base, (Addition, Ratio, Product, Power))}**{exponent}"
        case Addition((first, *others)):
            return explicit(first) + "".join(
                f" - {_operand(negative(other), (Addition,))}" if is_negative(other) else f" + {explicit(other)}"
                for other in others
            )
    raise TypeError(f"not a formula: {formula!r}")
