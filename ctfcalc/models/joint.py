"""The joint probability of some potential responses in a model."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ctfcalc.models.tables import LabelledArray, contract, require_room
from ctfcalc.models.unrolling import Slot, UnrolledResponse, Unrolling

if TYPE_CHECKING:
    from ctfcalc.models.discrete import Model


def _response_label(variable: str) -> Hashable:
    """The axis that runs over a variable's response functions."""
    return ("response", variable, None)


def latent_label(index: int) -> Hashable:
    return ("latent", index, None)


def weight_labels(model: Model, variable: str) -> tuple[Hashable, ...]:
    """The axes of a variable's weights."""
    return (*map(latent_label, model.mechanisms[variable].latents), _response_label(variable))


def _matches(labels: Sequence[Hashable], values: np.ndarray, slot: Slot, size: int) -> LabelledArray:
    """1 where `values` equals the value in the slot, and 0 elsewhere."""
    if isinstance(slot, int):
        return LabelledArray(tuple(labels), np.asarray(values == slot, dtype=np.int64))
    require_room([values.size, size])
    return LabelledArray((*labels, slot), (values[..., None] == np.arange(size)).astype(np.int64))


def constraints(
    model: Model, responses: Iterable[UnrolledResponse], equations: Iterable[tuple[str, Slot, Slot]] = ()
) -> list[LabelledArray]:
    """Factors whose product is 1 for the response functions that make the events happen, and 0 for the others."""
    tables = []
    for variable, one, other in equations:
        size = len(model.domains[variable])
        labels, values = ([], np.array(one)) if isinstance(one, int) else ([one], np.arange(size))
        if one != other:
            tables.append(_matches(labels, values, other, size))
    for variable, parents, value in responses:
        place = [parent if isinstance(parent, int) else slice(None) for parent in parents]
        labels = [_response_label(variable), *(parent for parent in parents if not isinstance(parent, int))]
        values = model.mechanisms[variable].responses[:, *place]
        tables.append(_matches(labels, values, value, len(model.domains[variable])))
    return tables


def joint(
    model: Model, unrolling: Unrolling, kept: Collection[Hashable] = (), without: str = ""
) -> tuple[LabelledArray, int]:
    """The events' probability for each value of the `kept` labels: whole numbers, and their common denominator.

    It is linear in each variable's weights. To get the coefficients for one variable, pass it as `without`, and keep
    its `weight_labels`.
    """
    tables, total = constraints(model, unrolling.responses, unrolling.equations), 1
    latents: set[int] = set()
    for variable in dict.fromkeys(response.variable for response in unrolling.responses):
        mechanism = model.mechanisms[variable]
        latents.update(mechanism.latents)
        if variable != without:
            tables.append(LabelledArray(weight_labels(model, variable), mechanism.weights))
            total *= mechanism.total
    for index in sorted(latents):
        tables.append(LabelledArray((latent_label(index),), model.latents[index].weights))
        total *= int(model.latents[index].weights.sum())
    return contract(tables, kept), total
