"""Data from a model: samples, and exact distributions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.models.joint import joint
from ctfcalc.models.tables import require_room, whole_numbers
from ctfcalc.models.unrolling import Unrolling
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.names import is_number
from ctfcalc.terms.values import normal_value

if TYPE_CHECKING:
    import pandas

    from ctfcalc.models.discrete import Model

MOST_CELLS = 200_000_000  # rows times variables

Settings = Mapping[str, Any] | str
Columns = dict[str, np.ndarray]  # for each variable, the index of its value in each row


def held_values(model: Model, do: Settings | None) -> dict[str, int]:
    """The index of the value to which each variable is set."""
    if not isinstance(do, str):
        return {variable: model.index(variable, normal_value(value)) for variable, value in (do or {}).items()}
    from ctfcalc.grammar.expressions import parse_events
    from ctfcalc.grammar.vocabulary import with_values

    held: dict[str, int] = {}
    for variable, world, value in parse_events(do, with_values(model.graph, model.domains)):
        if world or not value:
            raise InputError(f"{variable_text(variable)} is not set to a plain value", "Write it as in X=1.")
        if held.setdefault(variable, model.index(variable, value)) != model.index(variable, value):
            raise InputError(f"{variable_text(variable)} is set to two values", "Keep one of them.")
    return held


def _choose(weights: np.ndarray, rows: np.ndarray | int, n: int, generator: np.random.Generator) -> np.ndarray:
    """For each of the `rows` of the weights, a column that is drawn in proportion to them."""
    limits = (weights.cumsum(1) / weights.sum(1, keepdims=True)).astype(float)
    uniform = generator.random(n)
    chosen = np.zeros(n, np.min_scalar_type(weights.shape[1]))
    for limit in limits.T[:-1]:
        chosen += uniform >= limit.take(rows)
    return chosen


def draw(model: Model, n: int, held: Mapping[str, int], seed: int) -> Columns:
    """Samples under different interventions are independent, even with one seed."""
    for name, number in (("number of rows", n), ("seed", seed)):
        if not isinstance(number, Integral) or number < 0:
            raise InputError(f"the {name} is {number!r}", "Give a whole number from 0 up.")
    if n * (len(model.domains) + len(model.latents)) > MOST_CELLS:
        raise InputError(f"the sample would have more than {MOST_CELLS:,} cells", "Ask for fewer rows.")
    generator = np.random.default_rng([seed, *(held.get(variable, -1) + 2 for variable in model.mechanisms)])
    hidden = [_choose(latent.weights[None], 0, n, generator) for latent in model.latents]
    columns: Columns = {}
    for variable, mechanism in model.mechanisms.items():
        size = len(model.domains[variable])
        if variable in held:
            columns[variable] = np.full(n, held[variable], np.min_scalar_type(size))
            continue
        inputs = [*(hidden[index] for index in mechanism.latents), *(columns[parent] for parent in mechanism.parents)]
        rows = np.zeros(n, np.intp)
        for column, length in zip(inputs, mechanism.weights.shape[:-1] + mechanism.responses.shape[1:], strict=True):
            rows *= length
            rows += column
        columns[variable] = _choose(model.kernel(variable).reshape(-1, size), rows, n, generator)
    return columns


def tabulate(model: Model, variables: Sequence[str], held: Mapping[str, int]) -> tuple[Columns, np.ndarray]:
    """The possible combinations of the variables' values, and the smallest whole counts in exact proportion."""
    require_room([len(model.domains[variable]) for variable in variables], "this distribution")
    world = world_of(dict.fromkeys(held, "held"))
    events = [Event(variable, world, "free") for variable in variables]
    unrolling = Unrolling(model.diagram, events, lambda name, role: held[name] if role == "held" else name)
    counts = joint(model, unrolling, set(variables))[0].along(variables)
    places = np.nonzero(counts)
    numbers = counts[places].astype(object)
    return dict(zip(variables, places, strict=True)), whole_numbers(numbers // math.gcd(*numbers))


def frame(model: Model, columns: Columns) -> pandas.DataFrame:
    """Numbers become numeric columns, and other values categories."""
    import pandas

    def decoded(domain: tuple[str, ...], codes: np.ndarray) -> Any:
        if all(map(is_number, domain)):
            return np.array([float(value) if "." in value else int(value) for value in domain]).take(codes)
        return pandas.Categorical.from_codes(codes, domain)

    return pandas.DataFrame({name: decoded(model.domains[name], codes) for name, codes in columns.items()}, copy=False)
