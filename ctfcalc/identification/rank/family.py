"""The rank test on one family of models: those that share their diagram, domains and response functions.

docs/reference/soundness.md argues why a gradient outside the span of the data's is a "no", and bounds the error.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from ctfcalc.identification.countermodels.bases import Bases
from ctfcalc.identification.countermodels.moves import Allowance
from ctfcalc.identification.countermodels.views import DataView, views
from ctfcalc.identification.rank.residues import CALL_COST, PRIME_BITS, PRIMES, SLOPE, Dual, Residues, random_prime
from ctfcalc.models.discrete import HiddenCause, Mechanism, Model
from ctfcalc.models.evaluation import ExactEvaluator
from ctfcalc.models.joint import constraints, latent_label, weight_labels
from ctfcalc.models.tables import LabelledArray, TableTooLarge, require_room
from ctfcalc.models.unrolling import UnrolledResponse, Unrolling
from ctfcalc.terms.events import Pair

RANDOM_RESPONSES = 4  # of a variable that the query needs in several cells


def _responses(bases: Bases, variable: str) -> np.ndarray:
    """Enough response functions to give any distribution in each cell, and to tie cells together in several ways."""
    shape = bases.shapes[variable]
    tables = [table for table, _ in bases.positive_responses(variable)]
    lowest = shape.constant(0)
    tables += [shape.with_cells(lowest, {cell: v}) for cell in np.ndindex(shape.parents) for v in range(1, shape.size)]
    tables += [shape.random(bases.generator) for _ in range(RANDOM_RESPONSES if shape.parents else 0)]
    return np.array(list({table.tobytes(): table for table in tables}.values()))


def uniform_model(bases: Bases, latent_size: int, budget: Allowance) -> Model:
    """A model in which many response functions, and `latent_size` values of each hidden cause, have the weight 1."""
    latents = [HiddenCause(ends, np.ones(latent_size, int)) for ends in bases.diagram.bidirected_edges()]
    mechanisms = {}
    for variable, parents in bases.diagram.parents.items():
        own = tuple(index for index, latent in enumerate(latents) if variable in latent.between)
        shape = bases.shapes[variable]
        count = math.prod(shape.parents) * shape.size
        budget.spend(count, CALL_COST // 4 + count * latent_size ** len(own))
        responses = _responses(bases, variable)
        weights = np.ones((latent_size,) * len(own) + (len(responses),), int)
        mechanisms[variable] = Mechanism(tuple(parents), own, responses, weights)
    return Model(bases.domains, tuple(latents), mechanisms)


class Family:
    """The models that differ from `model` only in its weights of 1, which are the parameters. The rest are 0."""

    def __init__(self, bases: Bases, model: Model, budget: Allowance) -> None:
        self.bases, self.model, self.budget = bases, model, budget
        latents, mechanisms = model.latents, model.mechanisms
        self.views = views(self.model, bases.problem.available, mechanisms)
        tables = [each.weights for each in latents] + [each.weights for each in mechanisms.values()]
        numbers = sum(math.prod(len(bases.domains[name]) for name in view.labels) for view in self.views)
        self._factors, self._parameters = len(tables), sum(each.size for each in tables)
        self.most_rank = min(numbers, sum(int(each.sum()) - each.size // each.shape[-1] for each in tables))

    @property
    def chance(self) -> float:
        """A bound on the chance that the data's gradients lose rank at one random point, modulo one random prime.

        They do only if their largest minor that is not 0 vanishes: at the point (Schwartz 1980), or because the prime
        divides each of its coefficients.
        """
        degree = 2 * self._factors * self.most_rank
        bits = degree * (math.log2(self._parameters) + 2) + self.most_rank * math.log2(1 + 2 * degree)
        return degree / 2 ** (PRIME_BITS - 1) + bits / (PRIME_BITS - 1) / PRIMES

    def moves_query(self) -> bool:
        """Whether the query's gradient is outside the span of the data's, at a new random point."""
        point = _Point(self)
        try:
            query = point.table(self.bases.problem.query, frozenset()).entries.item()
        except ZeroDivisionError:  # a model in which the query has no value shows nothing
            return False
        if not isinstance(query, Dual) or not (gradient := query.entries[1:]).any():
            return False
        self._afford_elimination()
        rows = np.vstack([np.zeros_like(gradient), *map(point.gradients, self.views)])
        return not point.residues.spans(rows, gradient)

    def _afford_elimination(self) -> None:
        """Refuse a view with too many rows before they are made. Each outcome adds to the rank, and so takes a pass."""
        for view in self.views:
            hidden = {view.labels[axis] for axis, _, _ in view.gaps}
            sizes = {name: len(self.bases.domains[name]) for name in view.labels if name not in hidden}
            passes = sum(sizes.get(name, 1) > 1 for name in view.outcomes)
            size = math.prod(sizes.values()) * (self.most_rank - passes // 2)
            if passes * size > self.budget.left:
                self.budget.left -= min(size, self.budget.left // 2)  # as the rows would have cost
                raise TableTooLarge("the rank test cannot afford this many rows")


class _Point(ExactEvaluator):
    """Random weights for a family, modulo a random prime, and more random directions than the data can pin down."""

    def __init__(self, family: Family) -> None:
        super().__init__(family.model, family.bases.names)
        self._generator, self._width, self._budget = family.bases.generator, family.most_rank + 2, family.budget
        self.residues = Residues(random_prime(self._generator), family.budget)
        self._priors = [
            self._distribution((latent_label(index),), latent.weights)
            for index, latent in enumerate(self.model.latents)
        ]
        self._weights = {
            variable: self._distribution(weight_labels(self.model, variable), mechanism.weights)
            for variable, mechanism in self.model.mechanisms.items()
        }
        self._kernels: dict[str, LabelledArray] = {}

    def _distribution(self, labels: tuple[Hashable, ...], used: np.ndarray) -> LabelledArray:
        """Random weights where `used` is 1. Along its last axis they add up to 1."""
        shape = used.shape
        require_room([*shape, self._width])
        self._budget.spend(2, *shape, self._width)
        entries = self._generator.integers(self.residues.prime, size=(*shape, self._width)) * used[..., None]
        missing = -entries.sum(-2, keepdims=True)
        missing[..., 0] += 1
        is_first = (used.cumsum(-1) == 1) * used
        entries = (entries + is_first[..., None] * missing) % self.residues.prime
        return LabelledArray((*labels, SLOPE), entries)

    def _kernel(self, response: UnrolledResponse) -> LabelledArray:
        """The probability of one response, for each value of its variable's hidden causes."""
        variable, parents, value = response
        weights = self._weights[variable]
        *latents, functions, _ = weights.labels
        if variable not in self._kernels:
            cell = UnrolledResponse(variable, self.model.mechanisms[variable].parents, variable)
            self._kernels[variable] = self.residues.times(weights, constraints(self.model, [cell])[0], [functions])
        slots = (*parents, value)
        place = [slot if isinstance(slot, int) else slice(None) for slot in slots]
        labels = (*latents, *(slot for slot in slots if not isinstance(slot, int)), SLOPE)
        return LabelledArray(labels, self._kernels[variable].entries[..., *place, :])

    def _contracted(self, unrolling: Unrolling, kept: Collection[Hashable]) -> LabelledArray:
        grouped: dict[str, list[UnrolledResponse]] = {}
        for response in unrolling.responses:
            grouped.setdefault(response.variable, []).append(response)
        tables = constraints(self.model, (), unrolling.equations)
        for variable, own in grouped.items():
            tables += [self._weights[variable], *constraints(self.model, own)] if own[1:] else [self._kernel(own[0])]
        latents = {index for variable in grouped for index in self.model.mechanisms[variable].latents}
        tables += [self._priors[index] for index in sorted(latents)]
        return self.residues.contracted(tables, {*kept, SLOPE})

    def joint(self, unrolling: Unrolling, bound: frozenset[Pair]) -> LabelledArray:
        labels, entries = self._contracted(unrolling, bound)
        if SLOPE not in labels:
            return LabelledArray(labels, entries.astype(object))
        self._budget.spend(CALL_COST, math.prod(entries.shape[:-1]))
        duals: Any = [Dual(row, self.residues.prime) for row in entries.reshape(-1, self._width)]
        return LabelledArray(labels[:-1], np.array(duals, object).reshape(entries.shape[:-1]))

    def gradients(self, view: DataView) -> np.ndarray:
        """A row for each probability in the view: its gradient, times the square of its condition's probability."""
        reduced = self.residues.reduced
        entries = view.as_seen(self._contracted(view.unrolling, view.labels).along((*view.labels, SLOPE)))
        joints = reduced(entries.reshape(math.prod(entries.shape[: len(view.conditions)]), -1, self._width))
        totals = reduced(joints.sum(1, keepdims=True))
        rows = totals[..., :1] * joints[:, 1:, 1:] - joints[:, 1:, :1] * totals[..., 1:]  # the first follows from these
        return reduced(rows).reshape(-1, self._width - 1)
