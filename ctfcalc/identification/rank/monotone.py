"""Monotone models in which some edge between the cause and the effect does not rise.

`monotonic X -> Y` speaks only of the whole effect. A mediator may fall if Y falls with it, do either as a hidden cause
decides, or do anything if the direct effect outweighs it. One search finds all these: start from a model in which Y
is constant, and allow other response functions, in a random order, wherever no unit can then have Y fall. Where all
hidden causes are 0, every value is possible from the start, so the models are positive.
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


def _set_by_hidden_causes(mechanism: Mechanism, generator: np.random.Generator) -> Mechanism:
    """The mechanism with one constant function for each value of its hidden causes, but all where each is 0."""
    rows = mechanism.rows.copy()
    is_constant = np.ptp(mechanism.responses.reshape(len(mechanism.responses), -1), axis=1) == 0
    rows[1:] = np.arange(len(is_constant)) == generator.choice(np.flatnonzero(is_constant), size=(len(rows) - 1, 1))
    return mechanism._replace(weights=rows.reshape(mechanism.weights.shape))


def _always_changing(mechanism: Mechanism, size: int, generator: np.random.Generator) -> Mechanism:
    """The mechanism as a sum of some parents and noise, modulo its size. A later variable may undo such a sum."""
    shape = mechanism.responses.shape[1:]
    total = np.indices(shape)[generator.random(len(shape)) < 0.6].sum(0)
    tables, places = np.unique(
        [*((total + noise) % size for noise in range(size)), *mechanism.responses], axis=0, return_inverse=True
    )
    weights = np.zeros((*mechanism.weights.shape[:-1], len(tables)), int)
    weights[..., places.ravel()[:size]] = 1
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


def _first_choice(mechanism: Mechanism, allowed: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """The response functions that a variable takes before the others have theirs: one way, all, or a few."""
    kind = generator.random()
    if kind < 0.3:
        return _one_way(mechanism, generator)
    shape = mechanism.weights.shape
    chosen = np.ones(shape, bool)
    if kind > 0.65:
        chosen = generator.random(shape[-1]) * allowed.reshape(-1, shape[-1]).any(0).sum() < 1.5
    if mechanism.latents and generator.random() < 0.5:
        chosen = chosen & (np.indices(shape)[generator.integers(len(shape) - 1)] % 2 == generator.integers(2))
    return chosen


def kept_monotone(
    model: Model, monotonic: Collection[tuple[str, str]], generator: np.random.Generator, budget: Allowance
) -> Model:
    """A model with weights of 0 and 1 that is monotone, and stays so whatever positive weights replace the ones."""
    between = [variable for variable, parents in edge_ways(model.diagram, monotonic).items() if parents]
    sizes = {variable: len(domain) for variable, domain in model.domains.items()}
    reversals, mechanisms = list(_reversals(model, monotonic)), dict(model.mechanisms)
    for variable in between:
        mechanisms[variable] = _with_candidates(mechanisms[variable], sizes[variable], generator)
    effects, start = {effect for _, effect in monotonic if effect in model.domains}, generator.random()
    waiting = [name for name in between if start < 0.3 and name not in effects and generator.random() < 0.6]
    for variable in waiting:
        mechanisms[variable] = _always_changing(mechanisms[variable], sizes[variable], generator)
    if start > 0.6:
        for variable in sorted(model.diagram.ancestors(effects)):
            if mechanisms[variable].latents and generator.random() < (0.3 if variable in between else 0.8):
                mechanisms[variable] = _set_by_hidden_causes(mechanisms[variable], generator)
    needed = {name: mechanisms[name].rows.max(0) for name in between}  # for every value to be possible
    states = math.prod(sizes[variable] ** 2 for variable in between)
    for is_last_round in (False, True):
        order = [between[index] for index in generator.permutation(len(between))]
        if not is_last_round and generator.random() < 0.75:  # an effect that chooses first binds its mediators
            order.sort(key=effects.__contains__)
        for variable in order:
            if variable in waiting and not is_last_round:
                continue
            own, labels = mechanisms[variable], weight_labels(model, variable)
            budget.spend(len(reversals), 4 * CALL_COST * len(sizes) + states * own.weights.size)
            allowed = np.ones(own.weights.shape, bool)
            current = replace(model, mechanisms=mechanisms)
            for reversal in reversals:  # its probability is linear in these weights, with no negative coefficient
                if any(response.variable == variable for response in reversal.responses):
                    allowed &= joint(current, reversal, labels, without=variable)[0].along(labels) == 0
            if not is_last_round and (variable not in effects or variable != order[-1] or generator.random() < 0.5):
                allowed &= _first_choice(own, allowed, generator)
            own = own._replace(weights=own.weights | allowed)
            if is_last_round:
                used = generator.permutation(np.flatnonzero(own.rows.any(0))).tolist()
                used.sort(key=lambda index: not needed[variable][index])
                used = used[: KEPT * len(model.mechanisms[variable].responses)]
                own = own._replace(responses=own.responses[used], weights=own.weights[..., used])
            mechanisms[variable] = own
    return replace(model, mechanisms=mechanisms)
