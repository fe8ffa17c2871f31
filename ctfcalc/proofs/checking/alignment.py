"""Guessing which parts of one line became which parts of the next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from itertools import product as combinations

from ctfcalc.calculus.rewrites import chained
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import exclude
from ctfcalc.terms.algebra import Monomial, spread
from ctfcalc.terms.events import Event, Pair, values_in
from ctfcalc.terms.formula import (
    ONE,
    Formula,
    Number,
    Sum,
    Term,
    Value,
    bound_names,
    factors_of,
    free_values,
    product,
    summation,
    terms_in,
)
from ctfcalc.terms.keys import key
from ctfcalc.terms.names import Names, linked_groups
from ctfcalc.terms.substitution import substitute

MOST_WORLDS = 9  # ways to place the summed events of one line in worlds


def peeled(formula: Formula) -> Monomial:
    """The formula's outermost summed names, and the factors under them as they stand."""
    names, body = (formula.names, formula.body) if isinstance(formula, Sum) else ((), formula)
    return Monomial(ONE.value, list(names), list(factors_of(body)), [])


def flattened(formula: Formula) -> Monomial:
    """The formula as one sum over one fraction, with its coefficient among the factors."""
    coefficient, names, tops, bottoms = spread(formula)
    return Monomial(ONE.value, names, [*factors_of(Number(coefficient)), *tops], bottoms)


def _roles(monomial: Monomial) -> dict[Pair, Counter[Hashable]]:
    """Where each summed name stands, told in ways that do not depend on the spelling of any."""
    roles: dict[Pair, Counter[Hashable]] = {name: Counter() for name in monomial.names}
    for below, factors in enumerate((monomial.tops, monomial.bottoms)):
        for subject in (each for factor in factors for each in terms_in(factor)):
            outcomes = tuple(event.variable for event in subject.events)
            values = free_values(subject)
            whole = (outcomes, len(subject.given), frozenset(values - roles.keys()))
            own = {(event.variable, event.value) for event in subject.events}
            for name in values & roles.keys():
                roles[name].update([(below, name in own), (below, outcomes), (below, name in own, whole)])
    return roles


def with_names_of(model: Monomial, other: Monomial, avoiding: Iterable[Pair]) -> tuple[Monomial, Monomial]:
    """Both monomials with new summed names, which are equal where the old ones play the same roles."""
    whole = [each.formula() for each in (model, other)]
    names = Names([*avoiding, *(pair for each in whole for pair in free_values(each) | bound_names(each))])
    ours, theirs = _roles(model), _roles(other)
    candidates = [(a, b) for a in ours for b in theirs if a[0] == b[0]]
    candidates.sort(key=lambda both: (-(ours[both[0]] & theirs[both[1]]).total(), both[0] != both[1]))
    spellings: list[dict[Pair, str]] = [{name: name[1] for name in ours}, {}]
    free, matched = free_values(whole[1]), set()
    for name in free.intersection(ours):
        spellings[0][name] = names.fresh(name[0])
    for a, b in candidates:
        if a not in matched and b not in spellings[1]:
            matched.add(a)
            spellings[1][b] = spellings[0][a]
    taken = free_values(whole[0]) | {(a[0], spelling) for a, spelling in spellings[0].items()}
    for name in [name for name in theirs if name not in spellings[1]]:
        spellings[1][name] = names.fresh(name[0]) if name in taken else name[1]
    return _renamed(model, spellings[0]), _renamed(other, spellings[1])


def _renamed(monomial: Monomial, spellings: dict[Pair, str]) -> Monomial:
    changes = {name: spelling for name, spelling in spellings.items() if name[1] != spelling}
    tops, bottoms = ([substitute(factor, changes) for factor in side] for side in monomial[2:])
    return Monomial(monomial.coefficient, [(name[0], spellings[name]) for name in monomial.names], tops, bottoms)


def differing(ours: Sequence[Formula], theirs: Sequence[Formula]) -> tuple[list[Formula], list[Formula], list[Formula]]:
    """What both lists hold, up to the order and the summed names inside an item, and then what is left of each."""
    keys = [[each if isinstance(each, Term) else key(each) for each in side] for side in (ours, theirs)]
    shared = Counter(keys[0]) & Counter(keys[1])
    common: list[Formula] = []
    rests: list[list[Formula]] = [[], []]
    for side, names, rest in zip((ours, theirs), keys, rests, strict=True):
        left, common = Counter(shared), []
        for item, name in zip(side, names, strict=True):
            (common if left[name] > 0 else rest).append(item)
            left[name] -= 1
    return common, rests[0], rests[1]


def subjects_of(formula: Formula) -> set[Pair]:
    """The events whose probability the formula speaks of. A value used as a number counts as a mean does."""
    if isinstance(formula, Value):
        return {(formula.variable, "")}
    pairs = {(event.variable, event.value) for each in terms_in(formula) for event in each.events}
    return pairs if isinstance(formula, Term) else (pairs - bound_names(formula)) | _means(formula)


def _means(formula: Formula) -> set[Pair]:
    return {(each.variable, "") for each in peeled(formula).tops if isinstance(each, Value)}


def groups(one: Monomial, other: Monomial) -> list[tuple[Monomial, Monomial]]:
    """The two monomials in the most pairs of parts that share no summed name, and speak of different events."""
    factors = [
        (side, is_below, factor)
        for side, monomial in enumerate((one, other))
        for is_below, members in enumerate((monomial.tops, monomial.bottoms))
        for factor in members
    ]
    summed = [set(one.names), set(other.names)]
    names = one.names + other.names
    ties = (subjects_of(factor) | (free_values(factor) & summed[side]) for side, _, factor in factors)
    found = []
    for group in linked_groups([*([name] for name in names), *ties]):
        own = {names[index] for index in group if index < len(names)}
        ours, theirs = pair = [Monomial(ONE.value, [n for n in side if n in own], [], []) for side in summed]
        for side, is_below, factor in (factors[index - len(names)] for index in group if index >= len(names)):
            (pair[side].bottoms if is_below else pair[side].tops).append(factor)
        found.append((ours, theirs))
    return found


def _orders(factors: list[Term], diagram: Diagram) -> Iterator[list[Term]]:
    """Orders for a chain: each factor after those whose events it mentions, and otherwise causes first or last."""
    causal = sorted(factors, key=lambda each: (each.is_expectation, max(diagram.rank[e.variable] for e in each.events)))
    for waiting in (causal, causal[::-1]):
        order, waiting = [], list(waiting)
        while waiting:
            later = set().union(*map(subjects_of, waiting))
            ready = (each for each in waiting if later.isdisjoint(free_values(each) - subjects_of(each)))
            order.append(next(ready, waiting[0]))
            waiting.remove(order[-1])
        yield order


def chains(subject: Term, target: Monomial, diagram: Diagram) -> Iterator[tuple[Formula, list[tuple[Term, Term]]]]:
    """Ways to split the term by the chain rule so that each link speaks of the events of one factor of `target`."""
    factors = [factor for factor in target.tops if isinstance(factor, Term)]
    written = {(event.variable, event.value): event for factor in factors for event in factor.events}
    own = {(event.variable, event.value) for event in subject.events}
    if target.bottoms or factors != target.tops or written.keys() != own.union(target.names):
        return
    if sum(len(factor.events) for factor in factors) > len(written) or values_in(subject.given) & {*target.names}:
        return
    home, choices = subject.events[-1].world, []
    for variable, name in target.names:
        there = Event(variable, tuple(setting for setting in home if setting.variable != variable), name)
        choices.append([written[variable, name], exclude(diagram, there), Event(variable, (), name)])
    uniform = [tuple(choice[index] for choice in choices) for index in range(3)]
    for summed in dict.fromkeys([*uniform, *islice(combinations(*map(dict.fromkeys, choices)), MOST_WORLDS)]):
        for order in dict.fromkeys(map(tuple, _orders(factors, diagram))):
            events = [*subject.events, *summed]
            parts = [[e for e in events if (e.variable, e.value) in own] for own in map(subjects_of, order)]
            links = chained(parts, subject.given)
            yield summation(target.names, product(links)), list(zip(links, reversed(order), strict=True))
