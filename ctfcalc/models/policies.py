"""Known functions in concrete models and on data: their factors, the values that they need, and random examples."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.models.naming import in_order
from ctfcalc.models.tables import require_room
from ctfcalc.terms.events import Pair
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.formula import Formula, Known, knowns_in
from ctfcalc.terms.known import Body, Function, Kind, NoValue, as_value
from ctfcalc.terms.names import is_number
from ctfcalc.terms.values import normal_value

Domains = Mapping[str, tuple[str, ...]]
CELL_COST = 64  # a function may have only the limit on exact tables, divided by this
MOST_CHOICES = 8  # values that a rule may add to a domain


class Misfit(InputError, ZeroDivisionError):
    """A function does not fit a model's values. As with a division by 0, such a model shows nothing."""


def entry(function: Function, values: Sequence[str]) -> Pair:
    """The key of one entry of an undefined function, among a model's names: `g(0)`, `pi(1 | 0)` or `beta`."""
    if function.kind == Kind.COEFFICIENT:
        return "", function.name
    inputs = ", ".join(values[1:])
    return "", f"{function.name}({inputs if function.kind == Kind.RULE else values[0] + (inputs and ' | ') + inputs})"


def _checked(function: Function, compute: Callable[[Sequence[str]], Any], values: Sequence[str], skip: int = 0) -> Any:
    try:
        return compute(values)
    except NoValue as error:
        raise Misfit(f"{function.name} has no value at ({', '.join(values[skip:])}): {error}") from None


def factor(known: Known, values: Sequence[str], domains: Domains, names: Mapping[Pair, str]) -> Fraction:
    """The factor at these values. `names` holds the entries of the functions that have no definition."""
    function = known.function
    if function.body and not function.is_policy:
        return _checked(function, function.weight, values)
    if function.body:
        choices = _checked(function, function.choices, values[1:])
    elif (found := names.get(entry(function, values))) is None:
        raise InputError(f"{function.name} has no definition", 'Give one, as in define="g(Z) = Z > 0".')
    elif function.kind == Kind.RULE:
        choices = {found: Fraction(1)}
    else:
        return Fraction(found)
    variable = known.arguments[0][0]
    if outside := sorted(choices.keys() - set(domains[variable])):
        cause = f"{function.name}({', '.join(values[1:])}) may be {outside[0]}"
        raise Misfit(f"{cause}, which is not a value of {variable_text(variable)}", "Change its definition.")
    return choices.get(values[0], Fraction(0))


def _on_rows(compute: Callable[[Sequence[str]], Any], columns: Sequence[Any], dtype: type) -> np.ndarray:
    arrays = np.broadcast_arrays(*map(np.asarray, columns))
    rows = list(zip(*(array.ravel().tolist() for array in arrays), strict=True)) if arrays else [()]
    results = {row: compute([normal_value(int(v) if isinstance(v, bool) else v) for v in row]) for row in set(rows)}
    return np.array([results[row] for row in rows], dtype).reshape(arrays[0].shape if arrays else ())


def factors_on(function: Function, *columns: Any) -> np.ndarray:
    """A defined function's factor, on arrays of numbers or text that broadcast: one for each of its `arguments`.

    >>> from ctfcalc.terms.known import comparison
    >>> factors_on(comparison(">", "50"), [49.5, 50, 61]).tolist()
    [0.0, 0.0, 1.0]
    """
    return _on_rows(lambda values: _checked(function, function.weight, values, function.is_policy), columns, float)


def chosen_on(rule: Function, *inputs: Any) -> np.ndarray:
    """The values that a defined rule chooses, as text in their one spelling, on arrays of its inputs."""
    return _on_rows(lambda values: next(iter(_checked(rule, rule.choices, values))), inputs, object)


def _cells(arguments: Sequence[Pair], domains: Domains) -> Iterator[tuple[str, ...]]:
    require_room([CELL_COST, *(len(domains[variable]) for variable, _ in arguments)])
    return itertools.product(*(domains[variable] for variable, _ in arguments))


def _fitting(formula: Formula, domains: Domains) -> list[Known]:
    return [known for known in knowns_in(formula) if all(variable in domains for variable, _ in known.arguments)]


def some_functions(formula: Formula, domains: Domains, seed: int) -> dict[Pair, str]:
    """Random entries for each function that has no definition. A rule that has inputs is not constant."""
    entries: dict[Pair, str] = {}
    chance = random.Random(seed)
    for known in _fitting(formula, domains):
        function, arguments = known.function, known.arguments
        if function.body:
            continue
        if function.kind == Kind.COEFFICIENT:
            entries.setdefault(entry(function, ()), str(chance.randrange(2, 10)))
            continue
        values, cells = domains[arguments[0][0]], list(_cells(arguments[1:], domains))
        favourites = [*chance.sample(values, len(values)), *chance.choices(values, k=len(cells))][: len(cells)]
        chance.shuffle(favourites)
        for cell, favourite in zip(cells, favourites, strict=True):
            for value in values:
                share = Fraction(1 + 2 * (value == favourite), len(values) + 2)
                entries.setdefault(
                    entry(function, (value, *cell)), favourite if function.kind == Kind.RULE else str(share)
                )
    return entries


def _thresholds(body: Body) -> Iterator[tuple[int, str]]:
    """Values of an input, by its place, on both sides of each constant that it is compared with."""
    match body:
        case (relation, ("input", place), ("constant", value)) | (relation, ("constant", value), ("input", place)):
            if relation in ("<", "<=", ">", ">=", "=", "!="):
                yield place, value
            if relation in ("<", "<=", ">", ">=") and is_number(value):
                is_above = (relation in (">", "<=")) == (body[1][0] == "input")
                yield place, as_value(Fraction(value) + (1 if is_above else -1))
        case ("python", function):  # a guess, from the numbers in its code
            code = getattr(function, "__code__", None)
            for number in [each for each in code.co_consts if type(each) in (int, float)][:2] if code else ():
                yield from ((0, normal_value(number + step)) for step in (0, 1))
        case (_, *operands):
            for operand in operands:
                yield from _thresholds(operand) if isinstance(operand, tuple) else ()


def numeric_inputs(formula: Formula) -> set[str]:
    """The variables whose values a definition or a comparison reads."""
    return {pair[0] for known in knowns_in(formula) if known.function.body for pair in known.inputs}


def widened(domains: Domains, formula: Formula, declared: Container[str]) -> dict[str, tuple[str, ...]]:
    """The domains, with the values that comparisons tell apart and that rules choose, where none are `declared`."""
    wider = dict(domains)
    knowns = [known for known in _fitting(formula, domains) if known.function.body]

    def add(variable: str, values: set[str]) -> None:
        if variable not in declared:
            wider[variable] = in_order(values.union(wider[variable]))

    for known in knowns:
        for place, value in _thresholds(known.function.body) if known.inputs else ():
            add(known.inputs[place][0], {value})
    for known in (known for known in knowns if known.function.is_policy):
        with suppress(NoValue):
            chosen = {value for cell in _cells(known.inputs, wider) for value in known.function.choices(cell)}
            add(known.arguments[0][0], chosen if len(chosen) <= MOST_CHOICES else set())
    return wider


def check_definitions(formula: Formula, domains: Domains) -> None:
    """Refuse a definition or a comparison that does not fit the declared domains, or the numbers that it is given."""
    for known in (known for known in knowns_in(formula) if known.function.body):
        lists = [domains.get(variable, (value,) * is_number(value)) for variable, value in known.inputs]
        if math.prod(map(len, lists)) > 4096:
            continue
        for cell in itertools.product(*lists):
            if not known.function.is_policy:
                _checked(known.function, known.function.weight, cell)
            elif known.arguments[0][0] in domains:
                factor(known, ("", *cell), domains, {})
            else:
                _checked(known.function, known.function.choices, cell)
