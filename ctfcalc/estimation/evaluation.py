"""The value of a formula, given the values of its terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import product

import numpy as np

from ctfcalc.errors import InputError
from ctfcalc.estimation.data.knowns import weight_at
from ctfcalc.estimation.data.samples import Scale
from ctfcalc.estimation.kinks import drawn_maximum
from ctfcalc.estimation.spans import (
    Axis,
    Slot,
    Span,
    add,
    constant,
    contract,
    divide,
    exact,
    maximum,
    multiply,
    power,
    require_small,
)
from ctfcalc.terms.events import Pair
from ctfcalc.terms.explicit import is_negative
from ctfcalc.terms.formula import (
    Addition,
    Definition,
    Formula,
    Known,
    Maximum,
    Number,
    Part,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    factors_of,
    subformulas,
)

Bound = frozenset[Pair]  # the names that run over all their values, each as an axis


class SpanEvaluator:
    """Evaluates a formula to a `Span`. `values` gives its free names their values, and a subclass gives its terms.

    If those are draws, a `max` needs `observed`, which evaluates on the data as they are.
    """

    def __init__(
        self,
        scale: Callable[[str], Scale],
        values: Mapping[Pair, str],
        parts: Sequence[Definition] = (),
        observed: SpanEvaluator | None = None,
    ) -> None:
        self.scale, self.values, self.observed = scale, values, observed
        self.parts: dict[str, Span] = {}
        for name, for_all, value in reversed(parts):
            span = self.evaluate(value, frozenset(for_all)).along(for_all)
            sizes = [len(scale(variable)) for variable, _ in for_all]
            self.parts[name] = span.map(for_all, lambda array: np.broadcast_to(array, (*sizes, array.shape[-1])))  # noqa: B023

    def term(self, term: Term, bound: Bound) -> Span:
        raise NotImplementedError

    def slot(self, variable: str, value: str, bound: Bound) -> Slot:
        pair = (variable, value)
        return pair if pair in bound else self.scale(variable).code(self.values.get(pair, value))

    def evaluate(self, formula: Formula, bound: Bound = frozenset()) -> Span:
        match formula:
            case Term():
                return self.term(formula, bound)
            case Number(value):
                return constant(float(value))
            case Value(variable, name) if (variable, name) in bound:
                return exact(self.scale(variable).numbers(variable)[:, None], (variable, name))
            case Value(variable, name):
                return constant(Scale((self.values.get((variable, name), name),)).numbers(variable)[0])
            case Known(_, arguments):
                axes = [pair for pair in dict.fromkeys(arguments) if pair in bound]
                scales = [self.scale(variable).values for variable, _ in axes]
                require_small(math.prod(map(len, scales)), "a function of the estimand")
                cells = ({**self.values, **dict(zip(axes, cell, strict=True))} for cell in product(*scales))
                weights = [weight_at(formula, [cell.get(pair, pair[1]) for pair in arguments]) for cell in cells]
                return exact(np.reshape(weights, (*map(len, scales), 1)), *axes)
            case Part(name, arguments):
                return self.parts[name].at([self.slot(*pair, bound) for pair in arguments])
            case Addition(operands):
                return reduce(add, [self.evaluate(operand, bound) for operand in operands])
            case Maximum(operands):
                spans = [self.evaluate(operand, bound) for operand in operands]
                if self.observed:
                    return drawn_maximum([self.observed.evaluate(operand, bound) for operand in operands], spans)
                return reduce(maximum, spans)
            case Ratio(numerator, denominator):
                return divide(self.evaluate(numerator, bound), self.evaluate(denominator, bound), _is_signed(formula))
            case Power(base, exponent):
                return power(self.evaluate(base, bound), exponent)
            case Product(factors):
                return self._sum((), factors, bound)
            case Sum(names, body):
                return self._sum(names, factors_of(body), bound | set(names))
        raise TypeError(f"not a formula: {formula!r}")

    def _sum(self, names: Collection[Pair], factors: Sequence[Formula], bound: Bound) -> Span:
        spans = [self.evaluate(factor, bound) for factor in factors]
        axes = list(dict.fromkeys(axis for span in spans for axis in span.axes))
        kept = [axis for axis in axes if axis not in names]
        weights = _distribution(names, factors, spans)
        if not all(spans[index].is_exact for index in weights):
            with suppress(InputError):  # if this order needs too large a tensor, a wider range will do
                others = [span for index, span in enumerate(spans) if index not in weights]
                for index, events in reversed(weights.items()):
                    others = _averaged(spans[index], events, others)
                return contract(others, kept)
        repeats = math.prod(len(self.scale(pair[0])) for pair in names if pair not in axes)
        return contract([*spans, constant(repeats)] if repeats > 1 else spans, kept)


def _is_signed(formula: Formula) -> bool:
    return any(
        isinstance(inner, Value | Part | Known)
        or (isinstance(inner, Term) and inner.is_expectation)
        or is_negative(inner)
        for inner in subformulas(formula)
    )


def _distribution(names: Collection[Pair], factors: Sequence[Formula], spans: Sequence[Span]) -> dict[int, set[Pair]]:
    """The places of factors whose product is a distribution of the summed names, each with the names of its events."""
    chosen: dict[int, set[Pair]] = {}
    left: set[Axis] = set(names)
    while left:
        for index, factor in enumerate(factors):
            events = {(event.variable, event.value) for event in factor.events} if isinstance(factor, Term) else set()
            if events and events == left.intersection(spans[index].axes):
                chosen[index] = events
                left -= events
                break
        else:
            return {}
    return chosen


def _averaged(weight: Span, names: set[Pair], factors: Sequence[Span]) -> list[Span]:
    """The factors, averaged over the names. In an empty stratum the weight may fall anywhere, but adds up to 1."""
    touched = [factor for factor in factors if names.intersection(factor.axes)]
    kept = [axis for axis in dict.fromkeys(a for span in (weight, *touched) for a in span.axes) if axis not in names]
    seen = contract([exact(weight.low, *weight.axes), *touched], kept)
    empty = exact(weight.high - weight.low, *weight.axes).extremes(kept)
    unseen = reduce(multiply, [factor.extremes(kept) for factor in touched], empty)
    return [*(factor for factor in factors if factor not in touched), seen if weight.is_exact else add(seen, unseen)]
