"""Where a formula may have no value, and whether one formula has a value wherever another has.

The models in question are the full ones, in which every response function has a positive probability. With
`monotone`, they are those that keep to the declared monotonicity, where far fewer events are sure to be possible.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from itertools import combinations, starmap
from typing import NamedTuple

from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.terms.algebra import expand, is_positive, is_single_valued, tidy
from ctfcalc.terms.events import Event, Pair, own_setting, values_in, walk
from ctfcalc.terms.formula import (
    MINUS_ONE,
    ONE,
    ZERO,
    Addition,
    Formula,
    Number,
    Power,
    Product,
    Ratio,
    Sum,
    Term,
    Value,
    children,
    factors_of,
    free_values,
    product,
    summation,
    terms_in,
)
from ctfcalc.terms.keys import key
from ctfcalc.terms.substitution import rename_sums

Events = tuple[Event, ...]


def is_certain(event: Event) -> bool:
    """Whether the event has the form X_x = x."""
    return bool(event.world and event.value) and own_setting(event) == Event(event.variable, (), event.value)


def stays_possible(diagram: Diagram, old: Events, new: Events, tied: Collection[str] = ()) -> bool:
    """Whether the `new` condition is sure to be possible, for any values of its names, if the `old` one is.

    Keep the mechanisms of the variables that have several values or are `tied`, and of their ancestors, and make
    the rest constant.
    """
    values = {event.variable: event.value for event in new}
    kept = diagram.ancestors({e.variable for e in new if e.value != values[e.variable] or e.variable in tied})
    return not any(event.variable in kept or own_setting(event) for event in set(new).difference(old))


def _has_unit(events: Events, problem: Problem, first: int) -> bool:
    """Whether one pass over the responses, causes first, finds response functions that make the events happen.

    Where the events leave a choice, a variable takes its values in turn, from the one at the place `first`.
    """
    choices: dict[str, list[Hashable]] = {}
    for variable, value in sorted(values_in(events)):
        choices.setdefault(variable, []).append(value)
    if not all(problem.differ(v, *map(str, both)) for v in choices for both in combinations(choices[v], 2)):
        return False
    network = Network(problem.diagram)
    wanted: dict[Hashable, Hashable] = {}
    for event in events:
        node = network.node(event)
        if event.value != (node if isinstance(node, str) else wanted.setdefault(node, event.value)):
            return False
    values: list[Hashable] = []
    responses: dict[str, dict[Hashable, Hashable]] = {}
    for node, (variable, sources) in enumerate(zip(network.variable, network.sources, strict=True)):
        function, named = responses.setdefault(variable, {}), choices.get(variable, [])
        some = [*named, *range(len(named), 2)]  # every variable has two values at least
        cell = tuple(source if isinstance(source, str) else values[source] for source in sources)
        values.append(function.setdefault(cell, wanted.get(node, some[(first + len(function)) % len(some)])))
        if values[node] != wanted.get(node, values[node]):
            return False
    return not any(len(responses.get(effect, ())) > 1 for _, effect in problem.monotonic)  # it might fall


class Risk(NamedTuple):
    """A formula has no value if, at some values of its summed `names`, `divisor` is 0 and none of the `guards` is."""

    divisor: Formula  # a factor of a denominator, or the probability of a condition
    is_condition: bool = False
    guards: tuple[Formula, ...] = ()
    names: tuple[Pair, ...] = ()


def _summed(risk: Risk, names: tuple[Pair, ...]) -> Risk:
    """The risk under a sum. A summed value that nothing else in it mentions guards nothing: some value is not 0."""
    guards = list(risk.guards)
    for name in names:
        others = [guard for guard in guards if guard != Value(*name)]
        if len(others) < len(guards) and name not in {*risk.names, *free_values(Product((risk.divisor, *others)))}:
            guards = others
    return risk._replace(guards=tuple(guards), names=risk.names + names)


def _is_weighted_by(risk: Risk, factor: Formula) -> bool:
    """Whether the factor is a probability that is 0 where the risk's condition is impossible, as in the chain rule."""
    if not (risk.is_condition and isinstance(risk.divisor, Term) and isinstance(factor, Term)):
        return False
    condition = set(risk.divisor.events)
    covers = len(factor.given) < len(condition) and condition <= {*factor.events, *factor.given}
    return covers and not factor.is_expectation and free_values(factor).isdisjoint(risk.names)


def _may_be_excused(risk: Risk, condition: Events) -> bool:
    """Whether the condition's own probability stands anywhere in a guard: in a power, a sum, a ratio or a chain."""
    return any(
        set(condition) <= {*events, *given} and not set(condition).isdisjoint(events)
        for guard in risk.guards
        for events, given in terms_in(guard)
    )


class Definedness:
    """What is sure not to be 0 in the problem's full models or, with `monotone`, in its monotone ones."""

    def __init__(self, problem: Problem, monotone: bool = False, trusts_query: bool = True) -> None:
        self.problem, self.monotone, self.trusts_query = problem, monotone, trusts_query
        self.tied: set[str] = set()  # to make one of these constant may break a monotonicity
        for cause, effect in problem.monotonic if monotone else ():
            self.tied |= problem.diagram.ancestors([effect], avoiding=[cause]) - {effect}

    @cached_property
    def _assumed(self) -> list[Events]:
        """The query's conditions. The theorem takes them to be possible, unless a factor beside them can be 0."""
        if not self.trusts_query:
            return []
        full = Definedness(self.problem, trusts_query=False)
        return [
            risk.divisor.events
            for risk in Definedness(self.problem, self.monotone, trusts_query=False).risks(self.problem.query)
            if isinstance(risk.divisor, Term)
            and risk.is_condition
            and all(map(full.is_nonzero, risk.guards))
            and not _may_be_excused(risk, risk.divisor.events)
            and all(self.problem.is_fixed(*pair) for pair in free_values(risk.divisor).difference(risk.names))
        ]

    def _follows(self, known: Events, events: Events) -> bool:
        node, implied = Network(self.problem.diagram).node, Consequences(known, events)
        nodes = {(event.variable, node(event), event.value) for event in known}
        rest = [e for e in events if (e.variable, node(e), e.value) not in nodes and not implied.implies([e])]
        return stays_possible(self.problem.diagram, known, (*known, *rest), self.tied)

    def is_possible(self, events: Events) -> bool:
        """Whether the events are sure to happen together with a probability above 0, for any values of their names."""
        events = tuple([event for event in events if not is_certain(event)])
        if is_single_valued(events) and self.tied.isdisjoint(event.variable for event in events):
            return True
        has_unit = not self.monotone and any(_has_unit(events, self.problem, first) for first in (0, 1))
        return has_unit or any(self._follows(known, events) for known in self._assumed)

    def is_nonzero(self, formula: Formula) -> bool:
        if isinstance(formula, Number):
            return formula != ZERO
        return self._is_above_zero(formula) or bool(self._divisors and key(expand(formula)) in self._divisors)

    @cached_property
    def _divisors(self) -> set[Hashable]:
        """Those that the problem assumes not to be 0, if each is one number: it has no name that ranges."""
        closed = (each for each in self.problem.nonzero if all(starmap(self.problem.is_fixed, free_values(each))))
        return {key(expand(each)) for each in closed}

    def _is_above_zero(self, formula: Formula) -> bool:
        match formula:
            case Term(events, given):
                return not formula.is_expectation and self.is_possible(events + given)
            case Addition((first, Product((sign, Term(events, given) as other)))) if (first, sign) == (ONE, MINUS_ONE):
                counts = Counter(event.variable for event in walk(events + given))  # 1 - P(x | z): X has another value
                is_free = is_positive(other) and self.tied.isdisjoint(counts)
                return is_free and any(counts[event.variable] == 1 for event in events)
        inner = children(formula)
        if inner:
            return all(map(self._is_above_zero, inner))
        return is_positive(formula) and (isinstance(formula, Number) or not self.monotone)

    def risks(self, formula: Formula) -> list[Risk]:
        """Every way for the formula to have no value. In a monotone model no factor makes up for a zero divisor."""
        if isinstance(formula, Term):
            return [] if self.is_possible(formula.given) else [Risk(Term(formula.given), is_condition=True)]
        found, inner = [], children(formula)
        for index, child in enumerate(inner):
            for risk in self.risks(child):
                if isinstance(formula, Sum):
                    risk = _summed(risk, formula.names)
                elif isinstance(formula, Product) and (risk.is_condition or not self.monotone):
                    others = inner[:index] + inner[index + 1 :]
                    if any(other == ZERO or _is_weighted_by(risk, other) for other in others):
                        continue
                    risk = risk._replace(guards=(*risk.guards, *self._uncertain(others)))
                found.append(risk)
        if isinstance(formula, Ratio):
            divisors = (each.base if isinstance(each, Power) else each for each in factors_of(formula.denominator))
            found += map(Risk, self._uncertain(divisors))
        return found

    def _uncertain(self, factors: Iterable[Formula]) -> list[Formula]:
        return [factor for factor in factors if not self.is_nonzero(factor)]

    def _key(self, risk: Risk) -> Hashable:
        quotient = Ratio(product(risk.guards), expand(risk.divisor))
        is_weaker = self.monotone and risk.is_condition  # a factor outside the formula may make up for a condition
        return is_weaker, key(summation(free_values(quotient).intersection(risk.names), quotient))

    def stays_defined(self, before: Formula, after: Formula) -> bool:
        """Whether `after` is sure to have a value wherever `before` has one."""
        if not self.risks(after) or key(before) == key(after):
            return True
        taken = self.problem.named_values
        forms = (rename_sums(form, taken) for form in (before, tidy(before)))
        known = {self._key(risk) for form in forms for risk in self.risks(form)}
        new = self.risks(rename_sums(after, taken))
        return all(self._key(risk) in known or self._key(risk._replace(guards=())) in known for risk in new)


def stays_defined(before: Formula, after: Formula, problem: Problem) -> bool:
    """Whether `after` is sure to have a value in each full model in which `before` has one."""
    return Definedness(problem).stays_defined(before, after)
