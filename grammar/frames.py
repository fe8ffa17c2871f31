"""What one term sums over, when it has rules, comparisons or products in it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ctfcalc.terms.algebra import is_single_valued
from ctfcalc.terms.events import Event, Pair, values_in
from ctfcalc.terms.formula import (
    ONE,
    Formula,
    Known,
    Term,
    Value,
    map_children,
    probability,
    product,
    ratio,
    summation,
    term,
)
from ctfcalc.terms.known import Function, Kind, NoValue
from ctfcalc.terms.names import is_number
from ctfcalc.terms.substitution import substitute


@dataclass
class _Sum:
    names: list[Pair] = field(default_factory=list)
    weights: list[Formula] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # each gives a counterfactual a summed value

    def knowing(self, events: Sequence[Event]) -> tuple[_Sum, dict[Pair, str]]:
        """The sum without the counterfactuals to which these events give a value, and those values."""
        given = {event.counterfactual: event.value for event in events if event.value}
        values = {(e.variable, e.value): given[e.counterfactual] for e in self.events if e.counterfactual in given}
        left = [event for event in self.events if event.counterfactual not in given]
        return _Sum([name for name in self.names if name not in values], self.weights, left), values


class Frame:
    """The sums of one term's conditions, and then those of its events. `held` is the items of its `do(...)`."""

    def __init__(self, fresh: Callable[[], str], held: list[Any]) -> None:
        self.held, self._fresh = held, fresh
        self._condition, self._own = _Sum(), _Sum()
        self._open = self._condition
        self._made: dict[Hashable, str] = {}

    def end_conditions(self) -> None:
        self._open = self._own

    def mentions(self, event: Event) -> bool:
        return not values_in([event]).isdisjoint(self._condition.names + self._own.names)

    def weigh(self, *weights: Formula) -> None:
        self._open.weights += weights

    def read(self, counterfactual: Event) -> Pair:
        """The summed name for the counterfactual's value."""
        if counterfactual not in self._made:
            self._made[counterfactual] = name = self._fresh()
            self._open.names.append((counterfactual.variable, name))
            self._open.events.append(counterfactual._replace(value=name))
        return counterfactual.variable, self._made[counterfactual]

    def choose(self, variable: str, function: Function, inputs: Sequence[Pair]) -> str:
        """The name for a policy's choice. In one term, the same policy on the same inputs chooses once."""
        if function.body and all(is_number(value) for _, value in inputs):
            with suppress(NoValue):
                if len(choices := function.choices([value for _, value in inputs])) == 1:
                    return next(iter(choices))
        if (use := (variable, function, *inputs)) not in self._made:
            self._made[use] = name = self._fresh()
            self._open.names.append((variable, name))
            self.weigh(Known(function, ((variable, name), *inputs)))
        return self._made[use]

    def around(self, formula: Formula) -> Formula:
        """The formula with the frame's sums round each of its terms."""
        if not isinstance(formula, Term):
            return map_children(formula, self.around)
        return self.weighted(ONE, formula.given, formula.events) if self._made else term(*formula)

    def weighted(self, averaged: Formula, given: Sequence[Event], events: Sequence[Event] = ()) -> Formula:
        """The mean of `averaged` times the events' indicator, or times the one counterfactual among them."""
        condition, values = self._condition.knowing(given)
        own, more = self._own.knowing([*given, *events])
        values |= more
        outside, inside = _Sum(), list[Formula]()
        for weight in (substitute(weight, values) for weight in condition.weights):
            is_rule = isinstance(weight, Known) and weight.function.kind == Kind.RULE
            if is_rule and isinstance(weight, Known) and set(condition.names).isdisjoint(weight.inputs):
                condition.names.remove(weight.arguments[0])  # its choice is a constant, as in P(y | X = g(z), z)
                outside.names.append(weight.arguments[0])
                outside.weights.append(weight)
            else:
                inside.append(weight)
        moved = [event for event in given if not values_in([event]).isdisjoint(condition.names)]
        kept, extra = [event for event in given if event not in moved], [*moved, *condition.events, *own.events]
        names, core = condition.names + own.names, [probability([*events, *extra], kept)]
        if events and not events[0].value:
            if is_single_valued([*extra, *kept]) or not extra:
                core = [term(events, [*extra, *kept]), probability(extra, kept)]
            else:  # some of these values may be impossible together, so they cannot be a condition
                names.append(name := (events[0].variable, self._fresh()))
                core = [Value(*name), term([events[0]._replace(value=name[1]), *extra], kept)]
        factors = [substitute(each, values) for each in (*own.weights, averaged)]
        top = summation(names, product([*inside, *factors, *core]))
        bottom = summation(condition.names, product([*inside, probability([*moved, *condition.events], kept)]))
        return summation(outside.names, product([*outside.weights, ratio(top, bottom)]))
