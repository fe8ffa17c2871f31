"""The search for a short proof with a small estimand.

The decision procedure says, without any proof, whether a term is identifiable and whether it equals one term
of the data. So the search first sketches how to split the query into such terms, cheapest sketch first, with
a table of the terms that it has met. Only the best sketches are then filled in with the three rules.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.rewrites import chained, excluded, over_values, unnested
from ctfcalc.identification.answer import IDENTIFIED
from ctfcalc.identification.decide.decision import ANY_OUTCOME, Decider, Decision, variables_of
from ctfcalc.identification.prove.routes import distance, leaves_its_world, route
from ctfcalc.terms.events import Event, is_nested, own_setting, values_in, world_of
from ctfcalc.terms.formula import Formula, Term, product, ratio, summation, term, terms_in
from ctfcalc.terms.names import Names
from ctfcalc.terms.populations import in_place, placed, without_roots

DEEPEST = 4  # splits within splits
MOST_WORK_PER_TERM = 40  # charged to the budget, so that even the largest terms get a few decisions
ROUTE_NODES = 40  # terms that the search for one route may visit
FILLED_SKETCHES = 3  # at each depth
MOST_CUTS = 6  # places to cut a chain; beyond that, neighbouring events of one kind stay together


class Cost(NamedTuple):
    """How good a proof is: the size of its estimand, then the number of experimental terms, then its length."""

    size: int = 0
    experimental: int = 0
    steps: int = 0


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


def cost_of(estimand: Formula, steps: int = 0) -> Cost:
    """An estimand's size counts its terms, and the variables that each mentions."""
    size = experimental = 0
    for events, given in terms_in(estimand):
        size += 1 + len(events) + len(without_roots(given)) + len(events[0].world)
        experimental += bool(events[0].world)
    return Cost(size, experimental, steps)


class Sketch(NamedTuple):
    """`before = after`, and then the sketches of its terms. With no `rule`, a route between them is yet to be found."""

    cost: Cost
    rule: Rule | None
    before: Term
    after: Formula
    then: tuple[Sketch, ...] = ()


def _cheapest(sketches: Iterable[Sketch | None]) -> Sketch | None:
    return min(filter(None, sketches), key=lambda sketch: sketch.cost, default=None)


def _likely_steps(subject: Term, goal: Formula) -> int:
    """Rule 2 seldom applies to a nested term, so Rule 1 must resolve the nesting first."""
    fewest = distance(subject, goal)
    return fewest + (fewest > 1 and any(is_nested(event.world) for event in subject.events))


class ProofSearch:
    """Short proofs on one projection. `budget` counts the events, with their parents, of the terms that are decided.

    Its terms have no place, and so are about the decider's home, but for the terms of the data in which sketches end.
    """

    def __init__(self, decider: Decider, names: Names, budget: int) -> None:
        self.decider, self.names, self.budget = decider, names, budget
        self.problem = replace(decider.problem, diagram=decider.rooted)
        self._decisions: dict[Term, Decision] = {}
        self._sketches: dict[tuple[Term, int], Sketch | None] = {}
        self._routes: dict[tuple[Term, Formula], list[Step] | None] = {}

    def prove(self, subject: Term, floor: Cost, bound: Callable[[], Cost]) -> tuple[Cost, list[Step]] | None:
        """The best proof that is found, if its estimand is as good as `bound`, which is asked for only when needed.

        The search ends at once with one observational term, or with a proof that costs no more than `floor`.
        """
        best: tuple[Cost, list[Step]] | None = None
        for depth in range(1 if floor.size else 0, DEEPEST + 1):  # with a floor, one term cannot be enough
            found = self._splits(subject, depth - 1) if depth else [self._direct(subject)]
            sketches = []
            for sketch in filter(None, found):
                is_single = not depth and not sketch.cost.experimental
                if (is_single or sketch.cost <= floor) and (steps := self._fill(sketch)) is not None:
                    cost = sketch.cost._replace(steps=len(steps))
                    if is_single or cost <= floor:
                        return cost, steps
                sketches.append(sketch)
            sketches.sort(key=lambda sketch: sketch.cost)
            for sketch in sketches[:FILLED_SKETCHES]:
                if (best is None or sketch.cost < best[0]) and (steps := self._fill(sketch)) is not None:
                    cost = sketch.cost._replace(steps=len(steps))
                    best = (cost, steps) if best is None or cost < best[0] else best
            if best and best[0][:2] <= bound()[:2]:
                return best
            if self.budget <= 0:
                break
        return None

    def _fill(self, sketch: Sketch) -> list[Step] | None:
        home = self.decider.home
        ends = in_place(sketch.before, home), placed(sketch.after, home)
        if not sketch.rule and ends not in self._routes:
            self._routes[ends] = route(*ends, self.decider.network, self.problem, ROUTE_NODES)
        steps = [Step(sketch.rule, *ends)] if sketch.rule else self._routes[ends]
        for later in sketch.then:
            if steps is None or (more := self._fill(later)) is None:
                return None
            steps = steps + more
        return steps

    def _decide(self, subject: Term) -> Decision | None:
        """The decision on a term, if it is identified."""
        if subject not in self._decisions:
            if self.budget <= 0:
                return None
            parents = self.decider.diagram.parents
            work = sum(1 + len(parents[event.variable]) for event in subject.events + subject.given)
            self.budget -= min(work, MOST_WORK_PER_TERM)
            self._decisions[subject] = self.decider.decide(subject)
        return decision if (decision := self._decisions[subject]).verdict == IDENTIFIED else None

    def _best(self, subject: Term, depth: int) -> Sketch | None:
        if (subject, depth) not in self._sketches:
            self._sketches[subject, depth] = None  # a term does not lead to itself
            if self._decide(subject):
                found = self._best(subject, depth - 1) if depth else self._direct(subject)
                self._sketches[subject, depth] = found or (
                    _cheapest(self._splits(subject, depth - 1)) if depth else None
                )
        return self._sketches[subject, depth]

    def _equal_in(self, subject: Term, decision: Decision, held: frozenset[str]) -> Term | None:
        """The one term of the experiment on `held` that equals the subject, if there is one."""
        fixed: dict[str, str] = {}
        for factor in decision.numerator + decision.denominator:
            if not held.isdisjoint(factor.district):
                return None
            for variable, token in factor.values.items():
                if isinstance(token, str) and fixed.setdefault(variable, token) != token:
                    return None
        world = world_of({variable: fixed.pop(variable, "") or self.names.arbitrary(variable) for variable in held})
        outcomes = {event.variable for event in subject.events}
        if any(map(own_setting, subject.events)) or any(event.variable in outcomes for event in subject.given):
            known = self.decider.cells(subject.given + tuple(event.counterfactual for event in subject.events))
            outcomes = {event.variable for event in subject.events if isinstance(known.value_of(event), int)}
        events = [Event(v, world, value.replace(ANY_OUTCOME, "")) for v, value in fixed.items() if v in outcomes]
        goal = term(events, [Event(v, world, value) for v, value in fixed.items() if v not in outcomes])
        if not events or not all(event.value for event in goal.given):
            return None
        if goal == subject:
            return goal
        other = self._decide(goal)
        return goal if other and other.pieces == decision.pieces else None

    def _direct(self, subject: Term) -> Sketch | None:
        """The route to a number, or to the best single term of the data."""
        if (decision := self._decide(subject)) is None:
            return None
        decider, factors = self.decider, decision.numerator + decision.denominator
        goals = [(decision.constant, decider.home)]
        if decision.constant is None:
            experiments, responding = list(decider.experiments), set().union(*(factor.district for factor in factors))
            for place in decider.open_places:
                experiments.append((frozenset(v for factor in factors for v in factor.values) - responding, place))
            if decider.home:
                experiments = [each for each in experiments if responding.isdisjoint(decider.differing(each[1]))]
            goals = [(self._equal_in(subject, decision, held), place) for held, place in experiments]
            for place in dict.fromkeys([decider.home, *(place for _, place in experiments)]):
                if (subject, place) not in goals and self.problem.available.has(in_place(subject, place)):
                    goals.append((subject, place))
        return _cheapest(
            Sketch(cost_of(goal, _likely_steps(subject, goal) + (at != decider.home)), None, subject, placed(goal, at))
            for goal, at in goals
            if goal is not None
        )

    def _through(self, rule: Rule | None, subject: Term, after: Formula, depth: int) -> Sketch | None:
        inner, then = terms_in(after), []
        if not all(map(self._decide, inner)) or leaves_its_world(subject, inner, self.decider.diagram):
            return None
        for each in inner:
            if (sketch := self._best(each, depth)) is None:
                return None
            then.append(sketch)
        own = Cost(steps=1 if rule else _likely_steps(subject, after))
        return Sketch(total([own, *(sketch.cost for sketch in then)]), rule, subject, after, tuple(then))

    def _splits(self, subject: Term, depth: int) -> Iterator[Sketch | None]:
        """Sketches that split the subject into terms which take at most `depth` more splits."""
        if (decision := self._decide(subject)) is None or decision.constant is not None:
            return
        for rule, after in (
            (Rule.EFFECTIVENESS, laws.without_certain(subject)),
            (Rule.EXCLUSION, excluded(subject, self.decider.network)),
            (Rule.REPETITION, laws.without_repeats(subject)),
        ):
            if after != subject:
                yield self._through(rule, subject, after, depth + 1)
                return
        if any(is_nested(event.world) for event in subject.events):
            yield self._through(Rule.UNNESTING, subject, unnested(subject, self.names), depth + 1)
        for added in self._additions(subject, decision, depth):
            yield from self._chains(subject, added, depth)
        if subject.is_expectation:
            mean = over_values(subject, self.names)
            if depth:
                yield self._through(Rule.EXPECTATION, subject, mean, depth + 1)
            return
        for staying in dict.fromkeys([(), tuple(event for event in subject.given if not event.world)]):
            if moved := set(subject.given).difference(staying):
                quotient = ratio(term([*subject.events, *moved], staying), term(moved, staying))
                yield self._through(Rule.CONDITIONAL, subject, quotient, depth)
        for factor in decision.numerator if depth else ():
            held, districts, _ = factor.nested
            for enclosing in districts[:-1]:
                goal = self._equal_in(subject, decision, held | self.decider.diagram.parents_of(enclosing))
                if goal and goal != subject:
                    yield self._through(None, subject, goal, depth + 1)

    def _additions(self, subject: Term, decision: Decision, depth: int) -> Iterator[list[Event]]:
        """Sets of counterfactuals that may be worth conditioning on.

        They are drawn from those that the c-factors sum over, the other ancestors, and the natural values of the
        variables that the term sets.
        """
        diagram = self.decider.diagram
        cells = self.decider.cells(subject.events + subject.given)
        unvalued = {f.values[v] for f in decision.numerator for v in f.district}
        summed = [cells.label(cell) for cell in cells.node_of if cell in unvalued]
        mentioned = variables_of(subject) | {event.variable for event in summed}
        others = [Event(v) for v in diagram.in_order(diagram.ancestors(mentioned) - mentioned)]
        responding = {event.variable for event in subject.events + subject.given if not event.world}
        settings = sorted({s.variable for event in subject.events for s in event.world} - responding)
        natural = [Event(variable) for variable in settings[:3]]
        choices: list[list[Event]] = []
        for base in ([*summed, *others], summed, []):
            choices += [[*base, *extra] for size in range(len(natural) + 1) for extra in combinations(natural, size)]
        if depth:
            ordered = sorted([*summed, *others], key=lambda event: diagram.rank[event.variable])
            choices += [ordered[:size] for size in range(1, len(ordered))] + [[event] for event in ordered]
        yield from {frozenset(choice): choice for choice in choices}.values()

    def _chains(self, subject: Term, added: list[Event], depth: int) -> Iterator[Sketch | None]:
        """The best use of the chain rule on the term's events and the `added` ones, which are summed over.

        There is one for the causal order, and one for the order with factual events first.
        """
        used, summed = values_in(subject.events + subject.given), []
        for event in added:
            summed.append(event._replace(value=self.names.reusable(event.variable, used)))
            used.add((event.variable, summed[-1].value))
        rank = self.decider.diagram.rank
        causal = sorted([*summed, *subject.events], key=lambda e: (not e.value, rank[e.variable], len(e.world)))
        factual_first = sorted(causal, key=lambda event: (not event.value, bool(event.world), event not in summed))
        for items in dict.fromkeys([tuple(causal), tuple(factual_first)]):
            if groups := self._groups(items, subject, depth):
                after = summation([(e.variable, e.value) for e in summed], product(chained(groups, subject.given)))
                yield self._through(Rule.CONDITIONING if summed else Rule.CHAIN_RULE, subject, after, depth)

    def _groups(self, items: tuple[Event, ...], subject: Term, depth: int) -> list[tuple[Event, ...]] | None:
        """The cheapest cut of the items into two or more groups, by dynamic programming."""
        ends = list(range(1, len(items)))
        for kinds in ([(e.world, e in subject.events) for e in items], [e in subject.events for e in items]):
            if len(ends) > MOST_CUTS:
                ends = [end for end in ends if kinds[end - 1] != kinds[end]]
        ends.append(len(items))
        best: dict[int, tuple[Cost, list[tuple[Event, ...]]]] = {0: (Cost(), [])}
        for end in ends:
            for start, (cost, groups) in list(best.items()):
                group = items[start:end]
                if len(group) == len(items) or (len(group) > 1 and not group[-1].value):
                    continue
                if end in best and best[end][0].size <= cost.size + len(group):  # a term is larger than its events
                    continue
                if sketch := self._best(term(group, subject.given + items[:start]), depth):
                    candidate = (total([cost, sketch.cost]), [*groups, group])
                    best[end] = min(best.get(end, candidate), candidate, key=lambda entry: entry[0])
        return best[len(items)][1] if len(items) in best else None
