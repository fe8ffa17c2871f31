"""The rules, one step at a time. Each function returns a new derivation, or raises NotApplicable.

`term` names the part of the last line to rewrite, by its text or its number; by default it is the first to which
the rule applies. `to` is what that part is to become; without it, the rule takes its usual step.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ctfcalc.calculus import rewrites
from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.replay import State
from ctfcalc.calculus.kernel.rules import RULES, Rule
from ctfcalc.errors import InputError, suggestion
from ctfcalc.grammar.expressions import bare_variables, parse_events, parse_variables
from ctfcalc.graphs.network import Network
from ctfcalc.identification.stepwise import Working, actions_of, applied, as_working
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import ZERO, Formula, Term, product, ratio, summation
from ctfcalc.terms.formula import term as term_of
from ctfcalc.terms.populations import TRANSPORT, among, place_of, placed


def by_rule(derivation: Derivation, rule: str, to: Any, *, term: Any = None) -> Working:
    """Rewrite a term as `to`, by any rule of the kernel, given by its name.

    >>> from ctfcalc.calculus import start
    >>> print(by_rule(start("P(Y=1)", "Y", domains="binary"), "complement", "1 - P(Y=0)").estimand)
    1 - P(Y=0)
    """
    if rule not in (*RULES, TRANSPORT):
        raise InputError(f"there is no rule named {rule!r}", suggestion(rule, (*RULES, TRANSPORT)))
    return applied(as_working(derivation), Rule.INDEPENDENCE if rule == TRANSPORT else Rule(rule), term, to, None)


def _holds(rule: Rule, before: Term, after: Term, working: Working) -> bool:
    """The rule's test within one population. It is the same in each."""
    return rule.holds(among(before, working.graph.differs), among(after, working.graph.differs), working.problem)


def _resubscripting(working: Working, rule: Rule, add: str, drop: str) -> Callable[[Term], Formula]:
    """Changes the subscripts of each event for which the rule allows it or, if there is none, of all."""
    settings, dropped = parse_events(add, working.graph), parse_variables(drop, working.graph, by_value=True)
    if any(setting.world for setting in settings):
        raise InputError(f"cannot add {add!r} as settings", "Give plain values, as in X=x, or the result with to=.")

    def changed(event: Event) -> Event:
        shorter = event._replace(world=tuple(s for s in event.world if s.variable not in dropped))
        return rewrites.with_settings(shorter, [s for s in settings if s.variable != event.variable])

    def propose(before: Term) -> Term:
        after = before
        for event in sorted(before.events + before.given, key=lambda event: -len(event.world)):
            trial = term_of(*([changed(e) if e == event else e for e in side] for side in after))
            after = trial if _holds(rule, before, trial, working) else after
        return after if after != before else term_of(*(map(changed, side) for side in before))

    return propose


def by_consistency(
    derivation: Derivation, *, add: str = "", drop: str = "", term: Any = None, to: Any = None
) -> Working:
    """Rule 1: P(y_{T,x}, x_T, w) = P(y_T, x_T, w) (Correa & Bareinboim 2025, Theorem 3.1).

    Add settings (`"x"`) or drop them (`"X"`) where events imply them. By default, drop all such.

    >>> from ctfcalc.calculus import start
    >>> print(by_consistency(start("P(y_x | x)", "X -> Y")).estimand)
    P(Y=y | X=x)
    """
    working = as_working(derivation)
    propose = _resubscripting(working, Rule.CONSISTENCY, add, drop) if add or drop else rewrites.reduced
    return applied(working, Rule.CONSISTENCY, term, to, propose)


def by_exclusion(derivation: Derivation, *, add: str = "", drop: str = "", term: Any = None, to: Any = None) -> Working:
    """Rule 3: add or drop settings that cannot reach their variable (Correa & Bareinboim 2025, Theorem 3.1).

    By default, drop all such.

    >>> from ctfcalc.calculus import start
    >>> print(by_exclusion(start("P(y_{x, z})", "X -> Z -> Y")).estimand)
    P(Y[Z=z]=y)
    """
    working = as_working(derivation)
    if add or drop:
        return applied(working, Rule.EXCLUSION, term, to, _resubscripting(working, Rule.EXCLUSION, add, drop))
    network = Network(working.problem.diagram)
    return applied(working, Rule.EXCLUSION, term, to, lambda before: rewrites.excluded(before, network))


def _among(events: tuple[Event, ...], named: tuple[Event, ...]) -> list[Event] | None:
    """The events that the user names exactly or, failing that, as counterfactuals or as variables."""
    chosen = []
    for each in named:
        found = [e for e in events if e == each] or [e for e in events if e[:2] == each[:2]]
        if not (found := found or [e for e in events if e.variable == each.variable and not each.world]):
            return None
        chosen += found
    return chosen


def by_independence(
    derivation: Derivation, *, add: str = "", drop: str = "", term: Any = None, to: Any = None
) -> Working:
    """Rule 2: add and drop conditions that are independent of the events (Correa & Bareinboim 2025, Theorem 3.1).

    They must be separated in the ancestral multi-world network. By default, drop all that can go.

    >>> from ctfcalc.calculus import start
    >>> print(by_independence(start("P(y_x)", "X -> Y"), add="x").estimand)
    P(Y[X=x]=y | X=x)
    """
    working = as_working(derivation)
    added, dropped = (parse_events(text, working.graph) for text in (add, drop))

    def propose(before: Term) -> Term:
        if added or dropped:
            going = _among(before.given, dropped)
            return before if going is None else term_of(before.events, {*before.given}.difference(going).union(added))
        after = before
        for condition in before.given:
            trial = term_of(before.events, set(after.given) - {condition})
            after = trial if _holds(Rule.INDEPENDENCE, before, trial, working) else after
        return after if after != before else Term(before.events)

    return applied(working, Rule.INDEPENDENCE, term, to, propose)


def by_transport(derivation: Derivation, population: str = "", *, term: Any = None, to: Any = None) -> Working:
    """Rule 2 on the population alone: a term is the same wherever no mechanism that it depends on differs.

    That is Pearl and Bareinboim's (2014, Theorem 2) condition. With no `population`, the term goes to the target.

    >>> from ctfcalc.calculus import start
    >>> print(by_transport(start("P(y | z)", "Z -> Y; differs trial: Z", "obs@trial"), "trial").estimand)
    P@trial(Y=y | Z=z)
    """
    working = as_working(derivation)
    if name := population.strip().removeprefix("@"):
        working.graph.require_population(name)
    place = place_of(name, working.graph.differs)
    return applied(working, Rule.INDEPENDENCE, term, to, lambda before: placed(before, place))


def by_unnesting(derivation: Derivation, *, term: Any = None, to: Any = None) -> Working:
    """Sum over the value of each nested setting left of the bar (Correa & Bareinboim 2025, Corollary 2.2).

    >>> from ctfcalc.calculus import start
    >>> print(by_unnesting(start("P(Y[W=W[X=x]]=y)", "X -> W -> Y")).estimand)
    sum[w](P(W[X=x]=w, Y[W=w]=y))
    """
    working = as_working(derivation)
    return applied(working, Rule.UNNESTING, term, to, lambda before: rewrites.unnested(before, working.names()))


def _summing(derivation: Derivation, rule: Rule, text: str, term: Any, to: Any) -> Working:
    working = as_working(derivation)
    names = working.names()
    named = [event._replace(value=names.fresh(event.variable)) for event in parse_events(text, working.graph)]
    bare = bare_variables(text, working.graph) if working.uses_do else set()

    def propose(before: Term) -> Formula:
        world = actions_of(before)
        under_do = bare.difference(setting.variable for setting in world)
        summed = [e._replace(world=world) if e.variable in under_do and not e.world else e for e in named]
        is_chain = rule == Rule.CONDITIONING or before.is_expectation
        links = rewrites.chained([summed, before.events] if is_chain else [[*summed, *before.events]], before.given)
        return summation([(event.variable, event.value) for event in summed], product(links))

    return applied(working, rule, term, to, propose if named else None, folds=not named)


def by_conditioning(derivation: Derivation, on: str = "", *, term: Any = None, to: Any = None) -> Working:
    """P(a | w) = Σ_z P(a | z, w) P(z | w), for the counterfactuals `on`. Without them, undo such a sum.

    If the query was written with do(...), a bare `Z` is under the term's own do(...), and `Z[]` is the factual Z.

    >>> from ctfcalc.calculus import start
    >>> print(by_conditioning(start("P(y)", "Z -> Y"), "Z").estimand)
    sum[z](P(Y=y | Z=z) * P(Z=z))
    """
    return _summing(derivation, Rule.CONDITIONING, on, term, to)


def by_marginalisation(derivation: Derivation, over: str = "", *, term: Any = None, to: Any = None) -> Working:
    """P(a | w) = Σ_z P(a, z | w), for the counterfactuals `over`. Without them, undo such a sum.

    >>> from ctfcalc.calculus import start
    >>> print(by_marginalisation(start("P(y)", "Z -> Y"), "Z").estimand)
    sum[z](P(Y=y, Z=z))
    """
    return _summing(derivation, Rule.MARGINALISATION, over, term, to)


def by_chain_rule(derivation: Derivation, given: str = "", *, term: Any = None, to: Any = None) -> Working:
    """P(a, b | w) = P(a | b, w) P(b | w), where b is `given`. By default, split in causal order, or join a chain.

    >>> from ctfcalc.calculus import start
    >>> print(by_chain_rule(start("P(x, y)", "X -> Y")).estimand)
    P(Y=y | X=x) * P(X=x)
    """
    working = as_working(derivation)
    named, rank = parse_events(given, working.graph), working.problem.diagram.rank

    def propose(before: Term) -> Formula:
        if not named:
            ordered = sorted(before.events, key=lambda event: rank[event.variable])
            return product(rewrites.chained([[event] for event in ordered], before.given))
        first = _among(before.events, named)
        rest = set(before.events).difference(first or ())
        return product(rewrites.chained([first, rest], before.given)) if first and rest else before

    return applied(working, Rule.CHAIN_RULE, term, to, propose, folds=not named)


def by_conditional(derivation: Derivation, given: str = "", *, term: Any = None, to: Any = None) -> Working:
    """P(a | b, w) = P(a, b | w) / P(b | w), where b is `given` or the whole condition. It also undoes a ratio.

    >>> from ctfcalc.calculus import start
    >>> print(by_conditional(start("P(y | x)", "X -> Y")).estimand)
    P(X=x, Y=y) / P(X=x)
    """
    working = as_working(derivation)
    named = parse_events(given, working.graph)

    def propose(before: Term) -> Formula:
        if not (moved := _among(before.given, named) if named else before.given):
            return before
        staying = set(before.given).difference(moved)
        return ratio(term_of([*before.events, *moved], staying), term_of(moved, staying))

    return applied(working, Rule.CONDITIONAL, term, to, propose, folds=not named)


def by_expectation(derivation: Derivation, *, term: Any = None, to: Any = None) -> Working:
    """E(Y | w) = Σ_y y P(y | w), in either direction.

    >>> from ctfcalc.calculus import start
    >>> print(by_expectation(start("E(Y | x)", "X -> Y")).estimand)
    sum[y](y * P(Y=y | X=x))
    """
    working = as_working(derivation)

    def propose(before: Term) -> Formula:
        if not before.is_expectation:
            return before
        name = working.names().fresh(variable := before.events[0].variable)
        return rewrites.weighted_sum(variable, name, rewrites.at_each_value(before, name))

    return applied(working, Rule.EXPECTATION, term, to, propose, folds=True)


def by_effectiveness(derivation: Derivation, *, term: Any = None, to: Any = None) -> Working:
    """Drop the events of the form X_x = x, which are certain.

    >>> from ctfcalc.calculus import start
    >>> print(by_effectiveness(start("P(X[X=x]=x, y)", "X -> Y")).estimand)
    P(Y=y)
    """
    return applied(as_working(derivation), Rule.EFFECTIVENESS, term, to, laws.without_certain)


def by_repetition(derivation: Derivation, *, term: Any = None, to: Any = None) -> Working:
    """P(a, w | w) = P(a | w): drop the events that the condition repeats.

    >>> from ctfcalc.calculus import start
    >>> print(by_repetition(start("P(x, y | x)", "X -> Y")).estimand)
    P(Y=y | X=x)
    """
    return applied(as_working(derivation), Rule.REPETITION, term, to, laws.without_repeats)


def by_contradiction(derivation: Derivation, *, term: Any = None) -> Working:
    """A term that gives one counterfactual two different values is 0.

    >>> from ctfcalc.calculus import start
    >>> print(by_contradiction(start("P(Y=0, Y=1)", "Y")).estimand)
    0
    """
    return applied(as_working(derivation), Rule.CONTRADICTION, term, None, lambda _: ZERO)


def by_merging(derivation: Derivation, *, term: Any = None, to: Any = None) -> Working:
    """A sum in which only one value counts is its body at that value.

    >>> from ctfcalc.calculus import start
    >>> print(by_merging(start("sum[z](P(Z=z, Z=1, y))", "Z -> Y")).estimand)
    P(Y=y, Z=1)
    """
    return applied(as_working(derivation), Rule.MERGING, term, to, None, folds=True)


def by_algebra(derivation: Derivation, to: Any = None) -> Working:
    """Rearrange the whole last line. By default, cancel what cancels and take constants out of sums.

    >>> from ctfcalc.calculus import start
    >>> print(by_algebra(start("P(x) * P(y) / P(x)", "X -> Y")).estimand)
    P(Y=y)
    """
    working = as_working(derivation)
    settled = State(working.estimand).settled(working.problem).formula
    if to is None or (after := working.read(to)) == settled:
        return working.ending(working.steps, State(settled, working.parts))
    return applied(working, Rule.ALGEBRA, settled, after, None)
