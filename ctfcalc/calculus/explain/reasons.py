"""Why a step holds, in words."""

from collections.abc import Callable, Iterable
from functools import partial

from ctfcalc.calculus.kernel import domain_laws, laws
from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.calculus.kernel.definedness import Events
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule, statement_of
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.worlds import is_cross_world
from ctfcalc.graphs.network import Network
from ctfcalc.terms.events import Event, Pair, Root, Statement, own_setting, walk
from ctfcalc.terms.formula import Formula, Sum, Term, bound_names, events_in, knowns_in, terms_in
from ctfcalc.terms.phrase import Phrase, Symbol, abridged, listing, say, variable_list
from ctfcalc.terms.populations import population_name, population_of, without_roots

MOST_LISTED = 4
RUNNING_ON = (Rule.CONDITIONING, Rule.MARGINALISATION)  # rules whose reason continues their title: "Conditioning on Z"


def some(items: Iterable[Event | Phrase], separator: str = ", ") -> Phrase:
    distinct = list(dict.fromkeys(items))
    return abridged(distinct, MOST_LISTED - (len(distinct) > MOST_LISTED), separator)


def _changes(old: Events, new: Events, are_equal: Callable[[Event, Event], bool]) -> list[tuple[Event, Event]]:
    """Each counterfactual that a step respells on one side of the bar, with one that it equals after the step."""
    pairs = []
    for ours, theirs in ((old, new), (new, old)):
        alike: dict[Pair, list[Event]] = {}
        for event in theirs:
            alike.setdefault((event.variable, event.value), []).append(event)
        for event in sorted(set(ours).difference(theirs)):
            equals = [other for other in alike[event.variable, event.value] if are_equal(event, other)]
            if other := min(equals, key=lambda e: (e in ours, len({*e.world} ^ {*event.world})), default=None):
                pairs.append((event, other) if ours is old else (other, event))
    return list(dict.fromkeys((one.counterfactual, other.counterfactual) for one, other in pairs))


def consistency_facts(before: Term, after: Term) -> tuple[list[tuple[Event, Event]], list[Event]]:
    """The pairs of counterfactuals that a use of Rule 1 exchanges, and events that make each pair equal."""
    changes, everything = [], events_in(before) + events_in(after)
    for old, new, context in zip(before, after, (before.events + before.given, before.given), strict=True):
        if old != new:
            changes += _changes(old, new, partial(_in_one_world, Consequences(context, everything)))
    settings = {(s.variable, s.value) for old, new in changes for s in set(walk(old.world)) ^ set(walk(new.world))}
    valued = sorted(dict.fromkeys(event for event in everything if event.value), key=lambda event: len(event.world))
    matching = [event for event in valued if (event.variable, event.value) in settings]
    shortest = {(event.variable, event.value): event for event in reversed(matching)}

    def suffice(causes: list[Event]) -> bool:
        known = Consequences(causes, everything)
        return all(_in_one_world(known, *pair) for pair in changes)

    causes = next(filter(suffice, ([event for event in matching if event in shortest.values()], matching)), valued)
    return list(dict.fromkeys(changes)), causes


def _in_one_world(known: Consequences, one: Event, other: Event) -> bool:
    return known.same_world(one.world, other.world)


def _consistency(before: Formula, after: Formula, problem: Problem) -> Phrase:
    changes, causes = consistency_facts(terms_in(before)[0], terms_in(after)[0])
    if not changes:
        return say("each list of events implies the other")
    equalities = some(say(old, Symbol("="), new) for old, new in changes)
    return say(equalities, " given ", some(causes)) if causes else equalities


def _independence(before: Formula, after: Formula, problem: Problem) -> Phrase:
    old, new = terms_in(before)[0], terms_in(after)[0]
    statement = statement_of(old, new)
    is_crossing = is_cross_world(Step(Rule.INDEPENDENCE, before, after), problem.diagram)
    spans = ", across worlds" if is_crossing else ""
    if not (roots := [event.variable for event in statement.right if isinstance(event.variable, Root)]):
        return say(statement, spans)
    left, right, given = statement.shown()
    populations = " and ".join(population_name(population_of(side.given)) for side in (old, new))
    differing = variable_list({child for root in roots for child in problem.diagram.children[root]}, MOST_LISTED)
    alike = say(populations, " may differ in ", differing) if differing.pieces else say(populations, " are alike")
    others = say(" and ", listing(without_roots(right))) if without_roots(right) else say()
    condition = say(" given ", listing(given)) if given else say()
    return say(
        alike,
        ", and that difference",
        others,
        " is" if not others.pieces else " are",
        " separated from ",
        listing(left),
        condition,
        spans,
    )


def _exclusion(before: Formula, after: Formula, problem: Problem) -> Phrase:
    reasons = []
    node, sides = Network(problem.diagram).node, zip(terms_in(before)[0], terms_in(after)[0], strict=True)
    for old, new in (pair for side in sides for pair in _changes(*side, lambda a, b: node(a) == node(b))):
        shorter, longer = sorted([set(old.world), set(new.world)], key=len)
        if shorter < longer and not own_setting(old) and all(setting.value for setting in longer - shorter):
            idle, kept = ([Event(s.variable) for s in sorted(world)] for world in (longer - shorter, shorter))
            ancestors = problem.diagram.ancestors([old.variable])
            is_cut = any(variable.variable in ancestors for variable in idle)
            verb = " is no ancestor of " if len(idle) == 1 else " are no ancestors of "
            once = say(" once the edges into ", some(kept), " are cut") if is_cut else say()
            reasons.append(say(some(idle), verb, Event(old.variable), once))
        else:
            reasons.append(say(old, " and ", new, " are one node of the AMWN"))
    return some(reasons, "; ")


def _summed(word: str) -> Callable[[Formula, Formula, Problem], Phrase]:
    def reason(before: Formula, after: Formula, problem: Problem) -> Phrase:
        total = after if isinstance(after, Sum) else before
        names = total.names if isinstance(total, Sum) else ()
        summed = [e.counterfactual for t in terms_in(total) for e in t.events if (e.variable, e.value) in names]
        summed = summed or [Event(known.arguments[0][0]) for known in knowns_in(total)]
        return say(word, some(summed))

    return reason


def _contradiction(before: Formula, after: Formula, problem: Problem) -> Phrase:
    return say(listing(laws.clash(terms_in(before)[0], problem) or (), " and "), " cannot both hold")


def _certain(before: Formula, after: Formula, problem: Problem) -> Phrase:
    changed = sorted(set(events_in(before)) ^ set(events_in(after)))
    certain = [event._replace(value=setting.value) for event in changed if (setting := own_setting(event))]
    return say(some(certain), " by definition")


def _repeated(before: Formula, after: Formula, problem: Problem) -> Phrase:
    subjects = [{e.counterfactual for t in terms_in(side) for e in t.events} for side in (before, after)]
    changed = subjects[0] ^ subjects[1]
    given = before.given if isinstance(before, Term) else ()
    return say("the condition includes ", some(event for event in given if event.counterfactual in changed))


def _declared(before: Formula, after: Formula, problem: Problem) -> Phrase:
    changed = {variable for variable, _ in bound_names(before) - bound_names(after)}
    sides = [set(each.events) for each in set(terms_in(before)) ^ set(terms_in(after)) if not isinstance(before, Sum)]
    changed.update(event.variable for events in sides for event in events ^ sides[0])
    declared = [(variable, problem.members(variable)) for variable in sorted(changed) if problem.members(variable)]
    return some((say(listing((Event(v, (), m) for m in members), " or ")) for v, members in declared), "; ")


def _monotone(before: Formula, after: Formula, problem: Problem) -> Phrase:
    relayed = domain_laws.one_way_to(before, after, problem)
    responses = relayed.opposite if relayed else domain_laws.reversal(terms_in(before)[0], problem) or ()
    assumed = say("it is assumed that ", listing((event.counterfactual for event in responses), Symbol("<=")))
    if not relayed:
        return assumed
    mediator, effect = Event(relayed.statement.left[0].variable), Event(relayed.opposite[0].variable)
    statement = Statement(*relayed.statement.shown())
    return say(
        assumed, "; ", mediator, " carries all of this effect, and ", statement, ", so ",
        "in this stratum " * bool(statement.given), mediator, " changes one way only, or ", effect, " ignores it",
    )  # fmt: skip


REASONS: dict[Rule, Callable[[Formula, Formula, Problem], Phrase]] = {
    Rule.CONSISTENCY: _consistency,
    Rule.INDEPENDENCE: _independence,
    Rule.EXCLUSION: _exclusion,
    Rule.UNNESTING: _summed("sum over "),
    Rule.CONDITIONING: _summed("on "),
    Rule.MARGINALISATION: _summed("over "),
    Rule.CONTRADICTION: _contradiction,
    Rule.EFFECTIVENESS: _certain,
    Rule.REPETITION: _repeated,
    Rule.CASE_SPLIT: _declared,
    Rule.COMPLEMENT: _declared,
    Rule.MONOTONICITY: _monotone,
}


def because(step: Step, problem: Problem) -> Phrase:
    """The side condition that a valid step meets. It is empty where the rule's name says it all."""
    return REASONS[step.rule](step.before, step.after, problem) if step.rule in REASONS else say()


def justified(rule: Rule | None, reason: Phrase) -> Phrase:
    """The rule's title, and its reason."""
    if rule is None:
        return reason
    return say(rule.heading, " " if rule in RUNNING_ON else ": ", reason) if reason.pieces else say(rule.heading)
