"""Known functions of values: rules, distributions to draw from, comparisons and coefficients."""

import operator
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from fractions import Fraction
from typing import Any, NamedTuple

from ctfcalc.terms.names import is_number
from ctfcalc.terms.values import normal_value

Body = tuple[Any, ...]  # ("input", place), ("constant", value), ("python", function), or an operation and its operands
OPERATIONS: dict[str, Any] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATIONS |= {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATIONS |= {"not": operator.not_, "min": min, "max": max, "abs": abs}


class Kind(StrEnum):
    """What a function's factor is, at the values (x, z, ...)."""

    RULE = "rule"  # 1 if x = g(z, ...), and else 0
    DRAW = "distribution"  # pi(x | z, ...)
    COMPARISON = "comparison"  # 1 if it holds, and else 0
    COEFFICIENT = "coefficient"  # a number; it takes no values


class NoValue(ValueError):
    """A definition gives nothing at some values."""


class Function(NamedTuple):
    """With no `body` it stands for every function of its kind. `text` is the definition as it was written."""

    kind: Kind
    name: str
    body: Body = ()
    text: str = ""

    @property
    def is_policy(self) -> bool:
        """Whether it chooses its first value, so that its sum over that value is 1."""
        return self.kind in (Kind.RULE, Kind.DRAW)

    def choices(self, inputs: Sequence[str]) -> dict[str, Fraction]:
        """The chance of each value that a defined policy may choose. A distribution's number is the chance of 1."""
        result = _result(self.body, inputs)
        if self.kind == Kind.RULE:
            if not isinstance(result, Fraction | str):
                raise NoValue("it gives no single value")
            return {as_value(result): Fraction(1)}
        chances = {"0": 1 - result, "1": result} if isinstance(result, Fraction) else result
        if not isinstance(chances, dict) or not all(isinstance(c, Fraction) and c >= 0 for c in chances.values()):
            raise NoValue("it gives no chance between 0 and 1")
        if abs((total := sum(chances.values())) - 1) > 1e-9:  # floats may miss 1 by a rounding error
            raise NoValue("its chances do not add up to 1")
        return {value: chance / total for value, chance in chances.items() if chance}

    def weight(self, values: Sequence[str]) -> Fraction:
        """The factor of a defined function. Raises NoValue."""
        if self.is_policy:
            return self.choices(values[1:]).get(values[0], Fraction(0))
        return _number(_result(self.body, values))


class Defined(NamedTuple):
    """A user's definition. Its use says whether it is a rule, a distribution or a coefficient."""

    arity: int | None  # None if a Python function takes any number of values
    body: Body
    text: str = ""


Definitions = Mapping[str, Defined]


def as_value(result: Fraction | str) -> str:
    if isinstance(result, str):
        return result
    return normal_value(result.numerator if result.denominator == 1 else float(result))


def _exact(value: Any) -> Any:
    """A number as a Fraction, with true as 1. Text stays text."""
    if isinstance(value, Mapping):
        return {as_value(_exact(key)): _exact(chance) for key, chance in value.items()}
    if isinstance(value, str | float):
        text = normal_value(value)
        return Fraction(text) if is_number(text) else text if text and isinstance(value, str) else None
    if hasattr(value, "item"):  # one of NumPy's numbers
        return _exact(value.item())
    return Fraction(value) if isinstance(value, int | Fraction) else None


def _number(value: Any) -> Fraction:
    if not isinstance(value, Fraction):
        raise NoValue(f"{value} is not a number")
    return value


def _called(function: Callable[..., Any], inputs: Sequence[str]) -> Any:
    plain = [(float(each) if "." in each else int(each)) if is_number(each) else each for each in inputs]
    try:
        return _exact(function(*plain))
    except Exception as error:
        raise NoValue(f"it raises {error!r}") from error


def _result(body: Body, inputs: Sequence[str]) -> Any:
    match body:
        case ("input", place):
            return _exact(inputs[place])
        case ("constant", value):
            return _exact(value)
        case ("python", function):
            return _called(function, inputs)
        case ("if", test, one, other):
            return _result(one if _number(_result(test, inputs)) else other, inputs)
        case ("=" | "!=" as relation, one, other):
            return Fraction((_result(one, inputs) == _result(other, inputs)) == (relation == "="))
        case ("and" | "or" as word, *operands):
            return Fraction((all if word == "and" else any)(_number(_result(each, inputs)) for each in operands))
    try:
        return Fraction(OPERATIONS[body[0]](*(_number(_result(each, inputs)) for each in body[1:])))
    except ZeroDivisionError:
        raise NoValue("it divides by 0") from None


def comparison(relation: str, constant: str = "") -> Function:
    """The indicator that a value is in this relation to another, or to a constant."""
    return Function(
        Kind.COMPARISON, relation, (relation, ("input", 0), ("constant", constant) if constant else ("input", 1))
    )
