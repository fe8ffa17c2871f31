"""Structural models written as Python functions."""

from __future__ import annotations

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from numbers import Rational, Real
from typing import Any

import numpy as np

from ctfcalc.errors import InputError, suggestion
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.models.discrete import HiddenCause, Mechanism, Model
from ctfcalc.models.naming import in_order
from ctfcalc.models.tables import require_room, whole_numbers
from ctfcalc.terms.values import normal_value

MOST_CALLS = 1_000_000  # of one function
ROUNDING = Fraction(1, 10**15)  # the relative error of a float that stands for a simple fraction
NOISE, MOST_NOISE = 1e-12, 1e-6  # the relative and the absolute difference up to which two results are one value

Function = Callable[..., Any] | tuple[Sequence[str], Callable[..., Any]]
Weights = list[tuple[Any, int]]  # each value of an exogenous variable, and its whole weight


def _exact(name: str, probability: Any) -> Fraction:
    """0.1 is 1/10, and the floats 1/3 and 1 - 0.7 are the fractions that they were meant to be."""
    if not isinstance(probability, Real) or not 0 <= float(probability) <= 1:
        raise InputError(f"{name} has the probability {probability!r}", "Give a number from 0 to 1.")
    if isinstance(probability, Rational):
        return Fraction(probability)
    written = Fraction(str(probability))
    simple = written.limit_denominator(10**6)
    return simple if simple and abs(simple - written) <= ROUNDING else written


def _weights(name: str, distribution: Any) -> Weights:
    if isinstance(distribution, Mapping):
        shares = [(value, _exact(name, probability)) for value, probability in distribution.items()]
    elif isinstance(distribution, Collection) and not isinstance(distribution, str):
        shares = [(value, Fraction(1, len(distribution))) for value in distribution]
    else:
        shares = [(0, 1 - _exact(name, distribution)), (1, _exact(name, distribution))]
    if not math.isclose(total := sum(share for _, share in shares), 1):
        raise InputError(f"the probabilities of {name} add up to {float(total):g}", "Make them add up to 1.")
    scale = math.lcm(*(share.denominator for _, share in shares))
    return [(value, int(share * scale)) for value, share in shares if share]


def _signature(variable: str, function: Function, known: Collection[str]) -> tuple[list[str], Callable[..., Any]]:
    """The names of the function's inputs, and a function that takes them in that order."""
    if isinstance(function, tuple):
        names, call = list(function[0]), function[1]
    elif callable(function):
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.name in known or each.default is each.empty]

        def call(*values: Any) -> Any:
            return function(**dict(zip(names, values, strict=True)))
    else:
        raise InputError(
            f"{variable} is given {function!r}, which is no function", "Write it as in lambda Z, U: Z ^ U."
        )
    for name in names:
        if name not in known:
            cause = f"the function of {variable} takes {name}, which is neither a variable nor exogenous"
            raise InputError(cause, suggestion(name, known))
    return names, call


def _result(variable: str, result: Any) -> Any:
    """True and False count as 1 and 0."""
    if isinstance(result, bool | np.bool_):
        return int(result)
    if not isinstance(result, int | float | str | np.number):
        raise InputError(f"the function of {variable} returns {result!r}", "Make it return a number or text.")
    return result


def _responses(
    variable: str,
    names: list[str],
    call: Callable[..., Any],
    parents: Mapping[str, Collection[Any]],
    noise: Mapping[str, Weights],
    shared: Sequence[str],
) -> list[Counter[tuple[Any, ...]]]:
    """For each combination of the shared exogenous values, the weight of each table of the function's results."""
    own = [name for name in dict.fromkeys(names) if name in noise and name not in shared]
    if math.prod(map(len, [*parents.values(), *(noise[name] for name in [*shared, *own])])) > MOST_CALLS:
        cause = f"the function of {variable} has more than {MOST_CALLS:,} combinations of arguments"
        raise InputError(cause, "Give it fewer arguments, or them fewer values.")
    places = [[*shared, *own, *parents].index(name) for name in names]
    cells = list(itertools.product(*parents.values()))
    rows = []
    for common in itertools.product(*(noise[name] for name in shared)):
        row: Counter[tuple[Any, ...]] = Counter()
        for private in itertools.product(*(noise[name] for name in own)):
            drawn = tuple(value for value, _ in common + private)
            table = tuple([_result(variable, call(*[(drawn + cell)[place] for place in places])) for cell in cells])
            row[table] += math.prod(weight for _, weight in private)
        rows.append(row)
    return rows


def _are_close(one: float, other: float) -> bool:
    return abs(one - other) <= min(NOISE * max(abs(one), abs(other)), MOST_NOISE)


def _denoised(number: float) -> float:
    """The short decimal that the float misses by rounding alone, as 0.1 * 3 misses 0.3; or else the float itself."""
    if not math.isfinite(number) or number.is_integer():
        return number
    if abs(number) < NOISE and abs(number.as_integer_ratio()[0]) < 2**10:  # the last bits that a subtraction left
        return 0.0
    short = float(f"{number:.9g}")
    return short if _are_close(number, short) else number


def _meant(results: Iterable[Any], declared: Iterable[Any]) -> dict[Any, Any]:
    """The value that each result stands for. Floats that differ only by rounding share one, a declared one if any."""
    meant = {result: _denoised(float(result)) if isinstance(result, float) else result for result in results}
    preferred = {value for value in declared if isinstance(value, float)}
    runs: list[list[float]] = []
    for number in sorted(
        preferred.union(each for each in meant.values() if isinstance(each, float) and math.isfinite(each))
    ):
        if runs and _are_close(runs[-1][0], number) and not (number.is_integer() and runs[-1][0].is_integer()):
            runs[-1].append(number)
        else:
            runs.append([number])
    chosen = {
        number: min(run, key=lambda each: (each not in preferred, len(repr(each)))) for run in runs for number in run
    }
    return {result: chosen.get(value, value) if isinstance(value, float) else value for result, value in meant.items()}


def _domain(variable: str, results: Iterable[Any], declared: Sequence[Any] | None) -> dict[str, Any]:
    """The text of each value, and the value as the children's functions get it."""
    found = {normal_value(result): result for result in results}
    if declared is None:
        return {text: found[text] for text in in_order(found)}
    domain = {normal_value(value): value for value in declared}
    for text in sorted(found.keys() - domain.keys()):
        raise InputError(f"the function of {variable} returns {text}, which is not in its domain", "Add it.")
    return domain


def structural_model(
    functions: Mapping[str, Function],
    exogenous: Mapping[str, Any] | None = None,
    domains: Mapping[str, Sequence[Any]] | None = None,
) -> Model:
    """The model in which each variable is its function of the variables that the arguments name.

    An exogenous variable maps its values to their probabilities, or lists equally likely values, or is the probability
    of 1 against 0. One that several functions take joins their variables by bidirected edges. A variable's values are
    those that its function can return, unless `domains` lists more. In place of a function, `(names, function)` gives
    it the named variables as positional arguments. This is a structural causal model (Pearl 2009, Causality,
    Definition 7.1.6).

    >>> model = structural_model({"X": lambda U: U, "Y": lambda X, U, N: X & U | N}, {"U": 0.5, "N": 0.1})
    >>> model
    <Model X -> Y; X <-> Y>
    >>> model.evaluate("P(Y[X=1]=1)")
    Fraction(11, 20)
    """
    noise = {name: _weights(name, distribution) for name, distribution in (exogenous or {}).items()}
    for name in sorted(noise.keys() & functions.keys()):
        raise InputError(f"{name} is both a variable and exogenous", "Rename one of them.")
    known = {**noise, **functions}
    signatures = {variable: _signature(variable, function, known) for variable, function in functions.items()}
    users: dict[str, list[str]] = {name: [] for name in known}
    for variable, (names, _) in signatures.items():
        for name in dict.fromkeys(names):
            users[name].append(variable)
    graph = Graph(tuple(functions), tuple(Edge(name, "->", user) for name in functions for user in users[name]))
    graph.require(domains or ())
    latents = {name: index for index, name in enumerate(name for name in noise if len(users[name]) > 1)}

    values: dict[str, dict[str, Any]] = {}
    mechanisms = {}
    for variable in graph.diagram.variables:
        names, call = signatures[variable]
        parents = {parent: values[parent].values() for parent in graph.diagram.parents[variable]}
        shared = [name for name in dict.fromkeys(names) if name in latents]
        rows = _responses(variable, names, call, parents, noise, shared)
        tables = list(dict.fromkeys(table for row in rows for table in row))
        require_room([len(rows), len(tables)], f"the mechanism of {variable}")
        declared = (domains or {}).get(variable)
        results = _meant(
            dict.fromkeys(result for table in tables for result in table), () if declared is None else declared
        )
        values[variable] = _domain(variable, results.values(), declared)
        places = {text: index for index, text in enumerate(values[variable])}
        codes = {result: places[normal_value(value)] for result, value in results.items()}
        responses = np.array([[codes[result] for result in table] for table in tables])
        weights = whole_numbers(np.array([[row[table] for table in tables] for row in rows], dtype=object))
        mechanisms[variable] = Mechanism(
            tuple(parents),
            tuple(latents[name] for name in shared),
            responses.reshape(-1, *map(len, parents.values())),
            weights.reshape(*(len(noise[name]) for name in shared), -1),
        )
    hidden = [
        HiddenCause(tuple(sorted(users[name])), whole_numbers(np.array([weight for _, weight in noise[name]], object)))
        for name in latents
    ]
    return Model({variable: tuple(values[variable]) for variable in mechanisms}, tuple(hidden), mechanisms)
