"""Known functions of values, such as a rule or a comparison, at the values in the tables."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.data.samples import Scale, distinct_columns
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Formula, Known, Number, Sum, addition, knowns_in, map_children
from ctfcalc.terms.known import OPERATIONS, Body, Kind, NoValue
from ctfcalc.terms.substitution import substitute
from ctfcalc.terms.values import normal_value

MOST_EXACT = 500  # combinations of values. More numbers than this are worked on as arrays of floats.
MOST_WRITTEN_OUT = 10_000  # terms
ON_ARRAYS: dict[str, Any] = OPERATIONS | {"=": operator.eq, "!=": operator.ne, "not": np.logical_not, "if": np.where}
FOLDED: dict[str, Any] = {"min": np.minimum, "max": np.maximum, "and": np.logical_and, "or": np.logical_or}


def weight_at(known: Known, values: Sequence[str], scale: Scale | None = None) -> float:
    """The factor at these values of its arguments. A policy must choose from the `scale`, if that is given."""
    function, skipped = known.function, int(known.function.is_policy)
    at = ", ".join(f"{name}={value}" for (name, _), value in zip(known.inputs, values[skipped:], strict=True))
    try:
        if not function.is_policy:
            return float(function.weight(values))
        choices = function.choices(values[1:])
    except NoValue as reason:
        raise InputError(f"the {function.kind} {function.name} has no value at {at}: {reason}") from None
    for stray in (value for value in choices if scale and value not in scale):
        raise InputError(
            f"the {function.kind} {function.name} sets {known.arguments[0][0]}={stray}{f' at {at}' * bool(at)}, "
            "and the data have no such value",
            "Have it choose among the values as the table spells them.",
        )
    return float(choices.get(values[0], 0))


def weights_in(
    known: Known, cells: Mapping[Pair, np.ndarray], scales: Mapping[str, Scale], rows: np.ndarray
) -> np.ndarray:
    """The factor in some rows. An argument that is in `cells` takes the row's value."""
    own = {pair: each[rows] for pair, each in cells.items()}
    chosen = scales.get(known.arguments[0][0]) if known.function.is_policy else None
    if not len(rows):
        return np.zeros(0)
    first, places = distinct_columns(np.unique(each, return_inverse=True)[1] for each in own.values())

    def text(pair: Pair, row: int) -> str:
        cell, scale = own[pair][row].item(), scales[pair[0]]
        return normal_value(cell) if scale.averaged else scale.values[cell]

    def exact(row: int) -> float:
        return weight_at(known, [text(pair, row) if pair in own else pair[1] for pair in known.arguments], chosen)

    if len(first) > MOST_EXACT and (found := _approximate(known, own, scales, chosen)) is not None:
        return found
    return np.array(list(map(exact, first)))[places]


def _approximate(
    known: Known, cells: Mapping[Pair, np.ndarray], scales: Mapping[str, Scale], chosen: Scale | None
) -> np.ndarray | None:
    """None if the function reads text, calls Python, or has some fault, which the exact way then names."""

    def result(body: Body) -> Any:
        match body:
            case ("input", place):
                name, value = pair = known.inputs[place]
                if pair not in cells:
                    return float(value)
                return cells[pair] if scales[name].averaged else scales[name].numbers(name)[cells[pair]]
            case ("constant", value):
                return float(value)
        operands = list(map(result, body[1:])) if body[0] != "python" else []
        return 1.0 * (reduce(FOLDED[body[0]], operands) if body[0] in FOLDED else ON_ARRAYS[body[0]](*operands))

    try:
        with np.errstate(all="raise"):
            found = result(known.function.body) + np.zeros(len(next(iter(cells.values()))))
        if chosen is None:
            return None if known.function.is_policy else found
        value, allowed = float(known.arguments[0][1]), np.array(chosen.values, float)
    except (ValueError, TypeError, KeyError, FloatingPointError, InputError):
        return None
    if known.function.kind == Kind.RULE:
        return 1.0 * (found == value) if np.isin(found, allowed).all() else None
    is_chance = 0 <= found.min() <= found.max() <= 1 and np.isin([0, 1], allowed).all()
    return found * (value == 1) + (1 - found) * (value == 0) if is_chance else None


def require_computable(query: Formula, data: Data) -> None:
    """Refuse a function with no definition, one of bins, and a policy that leaves the data's values."""
    for known in knowns_in(query):
        kind, name, body, _ = known.function
        if not body:
            example = f"{name}({', '.join(variable for variable, _ in known.inputs)})" if known.arguments else name
            raise InputError(f"the {kind} {name} has no definition", f'Give one with --define "{example} = ...".')
        for variable in (variable for variable, _ in known.inputs if variable in data.binned):
            cause = f"{variable} is cut into bins, so the {kind} {name} would read the bins' numbers"
            raise InputError(cause, f"Leave {variable} uncut.")
        if known.function.is_policy:
            chosen, variables = known.arguments[0][0], [variable for variable, _ in known.inputs]
            data.require_discrete([chosen], f"the {kind} {name} must choose among a few values")
            if not any(map(data.is_continuous, variables)):
                scales = [data.scale(variable).values for variable in variables]
                for values in product(*scales) if math.prod(map(len, scales)) <= MOST_WRITTEN_OUT else ():
                    weight_at(known, ["", *values], data.scale(chosen))


def written_out(query: Formula, data: Data) -> Formula:
    """The query with numbers in place of its known functions, and so with their sums term by term."""
    if isinstance(query, Known):
        return Number(Fraction(weight_at(query, [value for _, value in query.arguments])))
    if not (isinstance(query, Sum) and knowns_in(query)):
        return map_children(query, lambda child: written_out(child, data))
    data.require_discrete(dict(query.names), "bounds on a function of values need discrete variables")
    scales = [data.scale(variable).values for variable, _ in query.names]
    if math.prod(map(len, scales)) > MOST_WRITTEN_OUT:
        raise InputError(f"the bounds would need over {MOST_WRITTEN_OUT:,} terms", "Merge some values.")
    cases = (substitute(query.body, dict(zip(query.names, values, strict=True))) for values in product(*scales))
    return addition(written_out(case, data) for case in cases)
