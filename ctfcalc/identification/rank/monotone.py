"""Monotone models in which some edge between the cause and the effect does not rise.

`monotonic X -> Y` speaks only of the whole effect. A mediator may fall if Y falls with it, do either as a hidden cause
decides, or do anything if the direct effect outweighs it. One search finds all these: start from constant response
functions, and allow others, in a random order, wherever no unit can then have Y fall.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from ctfcalc.identification.countermodels.moves import Allowance
from ctfcalc.identification.rank.residues import CALL_COST
from ctfcalc.models.discrete import Mechanism, Model
from ctfcalc.models.joint import joint, weight_labels
from ctfcalc.models.random import response_functions
from ctfcalc.models.units import edge_ways
from ctfcalc.models.unrolling import Unrolling
from ctfcalc.terms.events import Event, world_of
from ctfcalc.terms.premises import way_of

CANDIDATES = 256  # response functions of one variable, besides those that it has
KEPT = 3  # response functions, for each that the variable had


def _reversals(model: Model, monotonic: Collection[tuple[str, str]]) -> Iterator[Unrolling]:
    """Each way for an effect to go against its declaration when its cause moves by one step."""
    for pair in sorted(monotonic):
        cause, effect = pair
        if cause in model.domains and effect in model.domains:
            for step in itertools.pairwise(model.domains[cause][:: way_of(pair)]):
                for low, high in itertools.combinations(model.domains[effect], 2):
                    events = [Event(effect, world_of({cause: x}), y) for x, y in zip(step, (high, low), strict=True)]
                    yield Unrolling(model.diagram, events, model.index)


def _with_candidates(mechanism: Mechanism, size: int, generator: np.random.Generator) -> Mechanism:
    """The mechanism with many more response functions, of which only the constant ones have weight."""
    parents = dict(zip(mechanism.parents, mechanism.responses.shape[1:], strict=True))
    more = response_functions(size, parents, {}, CANDIDATES, generator)
    tables = np.unique(np.concatenate([mechanism.responses, size - 1 - mechanism.responses, more]), axis=0)
    is_constant = np.ptp(tables.reshape(len(tables), -1), axis=1) == 0
    weights = np.broadcast_to(is_constant, (*mechanism.weights.shape[:-1], len(tables))).astype(int)
    return mechanism._replace(responses=tables, weights=weights)


def _one_way(mechanism: Mechanism, generator: np.random.Generator) -> np.ndarray:
    """Marks the response functions that go a random way with each parent. A hidden cause may reverse them all."""
    tables = mechanism.responses
    turns = np.ones(mechanism.weights.shape[:-1], int)
    if mechanism.latents and generator.random() < 0.7:
        turns = 1 - 2 * (np.indices(turns.shape)[generator.integers(turns.ndim)] % 2)
    marked = np.ones(mechanism.weights.shape, bool)
    for axis in range(1, tables.ndim):
        changes = np.diff(tables, axis=axis).reshape(len(tables), -1)
        way = turns[..., None] * generator.choice([1, 1, -1, 0])
        marked &= (way * changes.min(1) >= 0) & (way * changes.max(1) >= 0)
    return marked


def kept_monotone(
    model: Model, monotonic: Collection[tuple[str, str]], generator: np.random.Generator, budget: Allowance
) -> Model:
    """A model with weights of 0 and 1 that is monotone, and stays so whatever positive weights replace the ones."""
    between = [variable for variable, parents in edge_ways(model.diagram, monotonic).items() if parents]
    sizes = {variable: len(domain) for variable, domain in model.domains.items()}
    reversals, mechanisms = list(_reversals(model, monotonic)), dict(model.mechanisms)
    for variable in between:
        mechanisms[variable] = _with_candidates(mechanisms[variable], sizes[variable], generator)
    states = math.prod(sizes[variable] ** 2 for variable in between)
    for is_last_round in (False, True):
        for variable in map(between.__getitem__, generator.permutation(len(between))):
            own, labels = mechanisms[variable], weight_labels(model, variable)
            budget.spend(len(reversals), 4 * CALL_COST * len(sizes) + states * own.weights.size)
            allowed = np.ones(own.weights.shape, bool) if is_last_round else _one_way(own, generator)
            current = replace(model, mechanisms=mechanisms)
            for reversal in reversals:  # its probability is linear in these weights, with no negative coefficient
                if any(response.variable == variable for response in reversal.responses):
                    allowed &= joint(current, reversal, labels, without=variable)[0].along(labels) == 0
            own = own._replace(weights=own.weights | allowed)
            if is_last_round:
                used = generator.permutation(np.flatnonzero(own.rows.any(0))).tolist()
                is_constant = np.ptp(own.responses.reshape(len(own.responses), -1), axis=1) == 0
                used.sort(key=lambda index: not is_constant[index])
                used = used[: KEPT * len(model.mechanisms[variable].responses)]
                own = own._replace(responses=own.responses[used], weights=own.weights[..., used])
            mechanisms[variable] = own
    return replace(model, mechanisms=mechanisms)
