"""The values of a query: which the tables have, and what its symbolic ones can stand for."""

from __future__ import annotations

import math
from itertools import permutations, product

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.estimation.data.coded import Data
from ctfcalc.estimation.grid import round_numbers
from ctfcalc.estimation.suiting import set_variables
from ctfcalc.grammar.expressions import Query
from ctfcalc.terms.events import Pair, Root
from ctfcalc.terms.explicit import value_text, variable_text
from ctfcalc.terms.formula import free_values
from ctfcalc.terms.names import is_named_after, is_number
from ctfcalc.terms.values import normal_value

MOST_ROWS = 1000
MOST_DOSES, DOSE_TAIL = 20, 0.05  # a curve's steps, and the share of cases that it leaves out at each end


def value_choices(query: Query, data: Data) -> list[dict[Pair, str]]:
    """Each way to give the query's values values of the data. Different names get different values."""
    names: dict[str, list[str]] = {}
    for variable, value in sorted(pair for pair in free_values(query.formula) if not isinstance(pair[0], Root)):
        names.setdefault(variable, []).append(value)
    literal: dict[Pair, str] = {}
    open_names: dict[str, tuple[list[str], list[str]]] = {}
    for variable, values in names.items():
        if all(map(is_number, values)) and data.is_continuous(variable):
            literal.update({(variable, value): value for value in values})
            continue
        unknown = [value for value in values if not is_number(value)]
        is_dose = variable in set_variables(query.formula) and data.is_continuous(variable)
        if is_dose and len(unknown) == 1 and is_named_after(variable, unknown[0]):
            literal.update({(variable, value): value for value in values if is_number(value)})
            named = {float(value) for value in values if is_number(value)}
            open_names[variable] = (unknown, [dose for dose in _doses(variable, data) if float(dose) not in named])
            continue
        if is_dose:
            name = variable_text(variable)
            raise InputError(
                f"{name} is continuous, and the query sets it to {' and '.join(unknown)} in place of a number",
                f"Give a number, or write {name} alone, as in E(Y[{name}]), for its dose-response curve.",
            )
        data.require_discrete(
            [variable], "the query names its values", [f"ask for its mean with E({variable_text(variable)}...)"]
        )
        scale = data.scale(variable)
        literal.update({(variable, value): value for value in values if value in scale})
        if symbols := [value for value in values if value not in scale]:
            for value in symbols:
                if not is_named_after(variable, value) or value.casefold() in map(str.casefold, scale.values):
                    raise _unknown_value(query, variable, value, scale.values)
            if len(values) > len(scale):
                raise InputError(
                    f"the query names {len(values)} different values of {variable}, and the data have {len(scale)}",
                    "Use fewer, or declare the others with --domain.",
                )
            open_names[variable] = (symbols, [value for value in scale.values if value not in values])
    if (rows := math.prod(math.perm(len(left), len(symbols)) for symbols, left in open_names.values())) > MOST_ROWS:
        raise InputError(f"the query stands for {rows:,} numbers, and the limit is {MOST_ROWS:,}", "Name some values.")
    pairs = [(variable, symbol) for variable, (symbols, _) in open_names.items() for symbol in symbols]
    picks = product(*(permutations(left, len(symbols)) for symbols, left in open_names.values()))
    return [literal | dict(zip(pairs, (value for each in pick for value in each), strict=True)) for pick in picks]


def _doses(variable: str, data: Data) -> list[str]:
    """Round numbers at equal steps, through the middle of a continuous variable's cases."""
    numbers = np.concatenate([column.numbers for column in data.columns(variable).values()])
    low, high = np.nanquantile(numbers, [DOSE_TAIL, 1 - DOSE_TAIL])
    if low == high:
        low, high = np.nanmin(numbers), np.nanmax(numbers)
    return [normal_value(repr(dose + 0.0)) for dose in round_numbers(float(low), float(high), MOST_DOSES)]


def _unknown_value(query: Query, variable: str, value: str, values: tuple[str, ...]) -> InputError:
    fix = suggestion(value, values)
    if is_number(value) and all(map(is_number, values)):
        fix = (
            f"The nearest is {min(values, key=lambda each: abs(float(each) - float(value)))}. {suggestion('', values)}"
        )
    if query.label and value in ("0", "1") and len(values) > 1:
        name, (first, second, *_) = variable_text(variable), (value_text(variable, each) for each in values)
        fix += f" A named effect uses 0 and 1 unless it is given others, as in {name}: {first} -> {second}."
    return InputError(f"the column {variable} has no value {value}", fix)
