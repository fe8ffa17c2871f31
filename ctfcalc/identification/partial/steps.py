"""From a plan to the steps of the calculus, which lead from a term to the data."""

from __future__ import annotations

from collections.abc import Container, Mapping

from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.rewrites import at_each_value, weighted_sum
from ctfcalc.graphs.network import Network
from ctfcalc.identification.partial.plans import (
    CHAIN,
    COMPLEMENT,
    PROJECTED,
    QUOTIENT,
    Library,
    Plan,
    SourceProjection,
    cheapest,
)
from ctfcalc.identification.partial.shapes import Shape, bits
from ctfcalc.identification.prove.normalising import Chain
from ctfcalc.identification.prove.proving import Prover
from ctfcalc.identification.prove.routes import route
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Event, World, values_in, walk, world_of
from ctfcalc.terms.formula import (
    ONE,
    Formula,
    Term,
    addition,
    free_values,
    negative,
    product,
    ratio,
    summation,
    term,
    terms_in,
)
from ctfcalc.terms.names import Names
from ctfcalc.terms.populations import in_place, split_place
from ctfcalc.terms.substitution import substitute

ROUTE_NODES = 20
MOST_COST_FOR_TWO_PROOFS = 100  # a costlier plan is written out in one way only
WIDEST_ROUTE = 24  # variables of a term for which a short route is looked for


def loose_ends(subject: Term, steps: list[Step], assumed: Available) -> list[Term]:
    """The terms at which a proof from the `assumed` data stops."""
    ends: dict[Formula, None] = {subject: None}
    for _, before, after in steps:
        ends.pop(before, None)
        ends.update(dict.fromkeys(terms_in(after)))
    return [end for end in ends if isinstance(end, Term) and assumed.has(end)]


def _values(subject: Term) -> dict[str, str]:
    return {event.variable: event.value for event in walk(subject.events + subject.given)}


def _respelled(subject: Term, variables: Container[str], world: World) -> Term:
    bare, place = split_place(subject)
    respelled = term(*([e._replace(world=world) if e.variable in variables else e for e in side] for side in bare))
    return in_place(respelled, place)


class Writer:
    """Turns plans into steps."""

    def __init__(self, library: Library, names: Names, effort: int) -> None:
        self.library, self.shapes, self.names, self.effort = library, library.shapes, names, effort
        self.problem, self.network = library.problem, Network(library.problem.diagram)

    def steps(self, subject: Term, plan: Plan) -> list[Step]:
        """The shorter of two proofs. One writes summed variables that the experiment leaves alone as factual."""
        is_worth_two = self.effort and plan.cost <= MOST_COST_FOR_TWO_PROOFS and plan.kind in (CHAIN, QUOTIENT)
        return min((self._steps(subject, plan, factual) for factual in (False, True)[: 1 + is_worth_two]), key=len)

    def _steps(self, subject: Term, plan: Plan, factual: bool) -> list[Step]:
        steps: list[Step] = []
        pending = [(subject, plan)]
        while pending:
            current, plan = pending.pop()
            if plan.kind == PROJECTED:
                steps += self._projected(current, plan)
            elif not self.problem.available.has(current):
                pending += reversed(self._split(Chain(current, steps), plan, factual))
        return steps

    def in_view(self, subject: Term, view: SourceProjection) -> list[Step] | None:
        """The ordinary proof on a projection, and then from the experiments that it assumes to the sources."""
        prover, values = Prover(view.decider.problem, self.effort), self.library.values
        prover.names = self.names
        arm = values.named(view.at)
        settings = walk(setting for event in subject.events + subject.given for setting in event.world)
        if any(arm.get(variable, value) != value for variable, _, value in settings):
            return None
        steps = prover.best(subject)
        if arm:  # the proof holds for any value of these settings
            names = set().union(*(free_values(side) for _, *sides in steps for side in sides))
            chosen = {name: arm[name[0]] for name in names if name[0] in arm and not self.problem.is_fixed(*name)}
            steps = [Step(rule, *(substitute(side, chosen) for side in sides)) for rule, *sides in steps]
        for end in loose_ends(subject, steps, view.decider.problem.available):
            if not self.problem.available.has(end):
                plans = self.library.read(self.shapes.normal(self.shapes.of(end)))
                if not (plan := cheapest(plans, values.of(values_in(end.events + end.given)))):
                    return None
                self._move(Chain(end, steps), plan)
        return steps

    def _projected(self, subject: Term, plan: Plan) -> list[Step]:
        chain, within = Chain(subject, []), self.library.values.within
        views = [view for view in self.library.views if not within(view.at, plan.shape.scope) & ~plan.at]
        if not any(not view.at and view.identifies(subject) for view in views):
            self._move(chain, plan)
        proofs = (self.in_view(chain.term, view) for view in views if view.identifies(chain.term))
        return chain.steps + next(proof for proof in proofs if proof is not None)

    def _split(self, chain: Chain, plan: Plan, factual: bool) -> list[tuple[Term, Plan]]:
        """Take the plan's first step. The terms that it leaves, with their plans."""
        self._move(chain, plan)
        if not plan.parts:
            return []
        subject, values = chain.term, _values(chain.term)
        used = values_in(subject.events + subject.given)
        if subject.is_expectation and (plan.kind != CHAIN or plan.parts[-1][0].outcomes != plan.shape.outcomes):
            variable = subject.events[0].variable
            at_value = at_each_value(subject, name := self.names.reusable(variable, used))
            chain.rewrite(Rule.EXPECTATION, weighted_sum(variable, name, at_value))
            return [(at_value, plan)]
        if plan.kind == COMPLEMENT:
            other = self.shapes.term(plan.shape, values | self.library.values.named(plan.parts[0][1].needs))
            chain.rewrite(Rule.COMPLEMENT, addition([ONE, negative(other)]))
            return [(other, plan.parts[0][1])]
        inner = self.shapes.variables(
            sum({bit for shape, _ in plan.parts for bit in bits(shape.outcomes)}) & ~plan.shape.scope
        )
        summed = {variable: self.names.reusable(variable, used) for variable in inner if plan.kind == CHAIN}
        values = self._completed(values | summed, inner, plan)
        parts = [(self.shapes.term(shape, values), own) for shape, own in plan.parts]
        if plan.kind == QUOTIENT:
            chain.rewrite(Rule.CONDITIONAL, ratio(parts[0][0], parts[1][0]))
            return parts
        if factual:
            alone = summed.keys() - self.problem.diagram.descendants(self.shapes.variables(plan.shape.held))
            parts = [(_respelled(link, alone, ()), own) for link, own in parts]
        rule = Rule.CHAIN_RULE if not summed else Rule.CONDITIONING if len(parts) > 1 else Rule.MARGINALISATION
        chain.rewrite(rule, summation(summed.items(), product(link for link, _ in reversed(parts))))
        return parts[::-1]

    def _completed(self, values: dict[str, str], variables: list[str], plan: Plan) -> dict[str, str]:
        """The values, with the plan's own in their place, and with any one value for the other variables."""
        own, roots = self.library.values.named(plan.at), self.problem.diagram.roots
        is_elsewhere = any(own.get(root) == "1" for root in roots)
        values = values | dict.fromkeys(roots if is_elsewhere else (), "0") | own
        return values | {variable: self.names.arbitrary(variable) for variable in variables if variable not in values}

    def _move(self, chain: Chain, plan: Plan) -> None:
        """Rewrite a term to the plan's shape, which has the same normal form."""
        values, world = _values(chain.term), max((e.world for side in chain.term for e in side), key=len)
        start, shape = self.shapes.of(whole := _respelled(chain.term, values, world)), plan.shape
        later = self._completed(values, self.shapes.variables(shape.scope), plan)
        if start == shape and values.items() <= later.items():
            chain.rewrite(Rule.EXCLUSION, whole)
            return
        form = self.shapes.normal(shape)
        there, back = self._to_normal_form(start, form, values), self._to_normal_form(shape, form, later)
        stops = [chain.term, *there, in_place(there[-1], split_place(back[-1])[1]), *reversed(back)]
        rules = [Rule.INDEPENDENCE, Rule.CONSISTENCY, Rule.INDEPENDENCE, Rule.EXCLUSION]
        steps = self._shortened(stops, [Rule.EXCLUSION, *rules[:-1], Rule.INDEPENDENCE, *rules[::-1]])
        if len(steps) > 2 and self.effort and (start.scope | shape.scope).bit_count() <= WIDEST_ROUTE:
            found = route(stops[0], stops[-1], self.network, self.problem, ROUTE_NODES)
            steps = found if found and len(found) <= len(steps) else steps
        for rule, _, after in steps:
            chain.rewrite(rule, after)

    def _to_normal_form(self, shape: Shape, form: Shape, values: Mapping[str, str]) -> list[Term]:
        """Four equal terms that lead from the shape to its normal form, one rule apart.

        They are the term itself; the term without the conditions that it does not depend on; the same with the
        conditions that can be set copied into its subscripts (Rule 1); and that without the copied conditions.
        """
        shape = Shape(*(side & ~self.shapes.roots for side in shape))
        lean = shape._replace(given=shape.given & form.context)
        exchanged = lean.given & form.held
        end = self.shapes.term(Shape(shape.outcomes, shape.held | exchanged, form.given), values)
        settings = {variable: values[variable] for variable in self.shapes.variables(shape.held)}
        natural = []
        for variable in self.shapes.variables(exchanged):
            natural.append(Event(variable, world_of(settings), values[variable]))
            settings[variable] = values[variable]
        both = term(end.events, [*end.given, *natural])
        return [self.shapes.term(shape, values), self.shapes.term(lean, values), both, end]

    def _shortened(self, stops: list[Term], rules: list[Rule]) -> list[Step]:
        """Steps through `stops` that skip as many of them as they can. `rules[i]` leads on from `stops[i]`."""
        steps, here = [], 0
        while stops[here] != stops[-1]:
            here = max(index for index, stop in enumerate(stops) if stop == stops[here])
            leaps = (
                (there, rule)
                for there in range(len(stops) - 1, here, -1)
                for rule in dict.fromkeys(rules[here:there])
                if there == here + 1 or rule.holds(stops[here], stops[there], self.problem)
            )
            there, rule = next(leaps)
            steps.append(Step(rule, stops[here], stops[there]))
            here = there
        return steps
