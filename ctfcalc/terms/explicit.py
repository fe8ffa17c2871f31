"""The explicit form: text that parses back to an equal formula."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ctfcalc.terms.events import Event, Pair, Root, values_in
from ctfcalc.terms.formula import (
    MINUS_ONE,
    Addition,
    Extreme,
    Formula,
    Known,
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
from ctfcalc.terms.known import Kind
from ctfcalc.terms.names import is_number
from ctfcalc.terms.populations import as_written
from ctfcalc.terms.premises import Falling

WORD = re.compile(r"[^\W\d]\w*")
VALUE_NAME = re.compile(r"[^\W\d]\w*'*\*{0,3}")


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@lru_cache(maxsize=65536, typed=True)
def variable_text(variable: str) -> str:
    return variable if WORD.fullmatch(variable) or isinstance(variable, Root) else quoted(variable)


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


@lru_cache(maxsize=16384)
def _term_text(term: Term) -> tuple[str, set[Pair]]:
    """The term's text, and its values."""
    bare, population = as_written(term)
    events, given = (", ".join(map(event_text, side)) for side in bare)
    text = f"{'E' if term.is_expectation else 'P'}{population}({events}{given and ' | '}{given})"
    return text, values_in(term.events + term.given)


def _subtracted(formula: Formula) -> Formula | None:
    """What follows the minus sign with which the formula is written, if it is."""
    if not is_negative(formula):
        return None
    first, second, *_ = (*factors_of(formula), None)
    return None if first == MINUS_ONE and isinstance(second, Number) else negative(formula)  # -1 * 2 is not -2


class _Scope:
    """Writes the body of one sum. A name is written with its variable only where a reader could not tell it."""

    def __init__(self, summed: Mapping[str, str]) -> None:
        self.summed = summed  # the variable of each summed name in reach, or "" if its sum gives it two
        self.attached: set[Pair] = set()

    def text(self, formula: Formula) -> str:
        match formula:
            case Term():
                text, values = _term_text(formula)
                self.attached |= values
                return text
            case Number(value):
                return str(value)
            case Value(variable, name):
                if not is_number(name) and self.summed.get(name) != variable:
                    return self.text(Part("value", ((variable, name),)))
                return f"({name})" if name[0] == "-" or name[-1] == "*" else value_text(variable, name)
            case Part(name, arguments):
                self.attached.update(arguments)
                return f"{name}({', '.join(map(_pair_text, arguments))})"
            case Known():
                return self._known(formula)
            case Sum(names, body):
                return self._sum(names, body)
            case Product(factors):
                if (subtracted := _subtracted(formula)) is not None:
                    return "-" + self._operand(subtracted, (Addition,))
                return " * ".join([self._operand(factor, (Addition, Ratio)) for factor in factors])
            case Ratio(numerator, denominator):
                above = self._operand(numerator, (Addition, Ratio))
                return f"{above} / {self._operand(denominator, (Addition, Ratio, Product))}"
            case Extreme(operands):
                return f"{formula.word}({', '.join(map(self.text, operands))})"
            case Power(base, exponent):
                return f"{self._operand(base, (Addition, Ratio, Product, Power))}**{exponent}"
            case Addition((first, *others)):
                return self.text(first) + "".join([self._added(other) for other in others])
        raise TypeError(f"not a formula: {formula!r}")

    def _known(self, known: Known) -> str:
        kind, name, body, _ = known.function
        if kind == Kind.COEFFICIENT:
            return name
        if kind == Kind.COMPARISON:
            sides = [*map(self._compared, known.arguments), value_text("", str(body[2][1]))]
            return f"I({sides[0]} {name} {sides[1]})"
        self.attached.update(known.inputs if kind == Kind.RULE else known.arguments)
        chosen, inputs = known.arguments[0], ", ".join(map(_pair_text, known.inputs))
        if kind == Kind.RULE:
            return f"I({self._compared(chosen)} = {name}({inputs}))"
        return f"{name}({_pair_text(chosen)}{inputs and ' | '}{inputs})"

    def _compared(self, pair: Pair) -> str:
        is_plain = self.summed.get(pair[1]) == pair[0] and pair[1][-1] != "*"
        return value_text(*pair) if is_plain else self.text(Part("value", (pair,)))

    def _operand(self, formula: Formula, bracketed: tuple[type, ...]) -> str:
        compound = is_negative(formula) or (isinstance(formula, Number) and formula.value.denominator != 1)
        return f"({self.text(formula)})" if compound or isinstance(formula, bracketed) else self.text(formula)

    def _added(self, formula: Formula) -> str:
        subtracted = _subtracted(formula)
        return f" + {self.text(formula)}" if subtracted is None else f" - {self._operand(subtracted, (Addition,))}"

    def _sum(self, names: tuple[Pair, ...], body: Formula) -> str:
        summed = _owners(names)
        inner = _Scope({**self.summed, **summed})
        text, attached = inner.text(body), _owners(inner.attached)
        self.attached |= inner.attached.difference(names)
        written = [
            value_text(variable, name)
            if summed[name] == attached.get(name) == variable
            else _pair_text((variable, name))
            for variable, name in names
        ]
        return f"sum[{', '.join(written)}]({text})"


def _pair_text(pair: Pair) -> str:
    return f"{variable_text(pair[0])}={value_text(*pair)}"


def _owners(pairs: Iterable[Pair]) -> dict[str, str]:
    """Each name's variable, or "" if it has several."""
    owners: dict[str, str] = {}
    for variable, name in pairs:
        owners[name] = "" if name in owners else variable
    return owners


def explicit(formula: Formula) -> str:
    """The formula with every event as `Variable[settings]=value`, and every `*` and bracket written out."""
    return _Scope({}).text(formula)


def monotonic_text(pair: tuple[str, str]) -> str:
    """`X -> Y`, or `X -> Y falls`."""
    return " -> ".join(map(variable_text, pair)) + " falls" * isinstance(pair, Falling)
