"""Likely results of applying a rule to a term. They are proposals: `rules` says whether one is valid."""

from collections.abc import Callable, Iterable, Sequence

from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network, Source, exclude
from ctfcalc.terms.events import Event, Pair, World, is_nested, values_in
from ctfcalc.terms.formula import Formula, Term, Value, product, summation, term
from ctfcalc.terms.names import Names
from ctfcalc.terms.populations import Place, placed


def placed_steps(steps: Iterable[Step], place: Place) -> list[Step]:
    """Steps on the diagram of one population, as steps about the population at `place`. Each stays valid."""
    return [Step(rule, placed(old, place), placed(new, place)) for rule, old, new in steps] if place else list(steps)


def with_settings(event: Event, settings: Iterable[Event]) -> Event:
    """The event with those of the settings whose variables it does not set yet."""
    world = {setting.variable: setting for setting in (*settings, *event.world)}
    return Event(event.variable, tuple(sorted(world.values())), event.value)


def _length(event: Event) -> int:
    return 1 + sum(map(_length, event.world))


def excluded(before: Term, network: Network) -> Term:
    """Rule 3: no idle setting, and one spelling for each node of the AMWN."""
    spelling: dict[tuple[str, Source], Event] = {}
    for event in sorted((exclude(network.diagram, e) for e in before.events + before.given), key=_length):
        spelling.setdefault((event.variable, network.node(event)), event)
    events, given = ([spelling[e.variable, network.node(e)]._replace(value=e.value) for e in side] for side in before)
    return term(events, given)


def padded(before: Term, world: World, network: Network) -> Term:
    """Rule 3: each event gains those of the settings that are idle for it."""

    def pad(event: Event) -> Event:
        whole = with_settings(event, (setting for setting in world if setting.variable != event.variable))
        if not is_nested(world) and network.node(whole) == network.node(event):
            return whole
        for setting in world:
            longer = with_settings(event, [setting])
            if setting.variable != event.variable and network.node(longer) == network.node(event):
                event = longer
        return event

    return term(map(pad, before.events), map(pad, before.given))


def _by_side(before: Term, rewriter: Callable[[tuple[Event, ...]], Callable[[Event], Event]]) -> Term:
    """Rewrite the events by all that the term says, and the conditions by the conditions alone."""
    events, given = before
    return term(map(rewriter(events + given), events), map(rewriter(given), given) if given else ())


def reduced(before: Term, keeping: World = ()) -> Term:
    """Rule 1: drop each setting that an event makes redundant, and resolve nested settings whose value is known."""

    def rewriter(context: tuple[Event, ...]) -> Callable[[Event], Event]:
        worlds: dict[Pair, list[World]] = {}
        for event in context:
            worlds.setdefault((event.variable, event.value), []).append(event.world)
        known = {event.counterfactual: event.value for event in context if event.value}

        def reduce(event: Event) -> Event:
            world = [Event(s.variable, (), known[s]) if s in known and not s.value else s for s in event.world]
            kept = []
            for setting in world:
                others = set(world) - {setting}
                sources = worlds.get((setting.variable, setting.value), []) if setting.value else []
                natural = not setting.value and others == set(setting.world)
                if setting in keeping or not (natural or any(map(others.issuperset, sources))):
                    kept.append(setting if setting.value else reduce(setting))
            return Event(event.variable, tuple(kept), event.value)

        return reduce

    return _by_side(before, rewriter)


def lifted(before: Term, diagram: Diagram) -> Term:
    """Rule 1: set each ancestor to the value that the events give it in the same world."""

    def rewriter(context: tuple[Event, ...]) -> Callable[[Event], Event]:
        known: list[Consequences] = []  # worked out only if a fact is not among the events themselves

        def is_implied(fact: Event) -> bool:
            if fact in context:
                return True
            known[:] = known or [Consequences(context, ())]
            return known[0].implies([fact])

        def lift(event: Event) -> Event:
            held = {setting.variable for setting in event.world}
            ancestors = diagram.ancestors([event.variable], avoiding=held) - {event.variable}
            facts = [Event(e.variable, event.world, e.value) for e in context if e.variable in ancestors and e.value]
            return with_settings(event, [fact._replace(world=()) for fact in facts if is_implied(fact)])

        return lift

    return _by_side(before, rewriter)


def chained(groups: Sequence[Iterable[Event]], given: Iterable[Event] = ()) -> list[Term]:
    """The chain rule's links, each group given the earlier ones, with the last group first."""
    known, links = list(given), []
    for group in map(list, groups):
        links.append(term(group, known))
        known += group
    return links[::-1]


def unnested(before: Term, names: Names) -> Formula:
    """Unnesting: a sum over the value of each nested setting left of the bar, at every depth."""
    used = values_in(before.events + before.given)
    sources: dict[Event, Event] = {}

    def flatten(event: Event) -> Event:
        for setting in event.world:
            if not setting.value and setting not in sources:
                inner = flatten(setting)
                sources[setting] = inner._replace(value=names.reusable(setting.variable, used))
                used.add((setting.variable, sources[setting].value))
        return event._replace(world=tuple(Event(s.variable, (), s.value or sources[s].value) for s in event.world))

    events = [flatten(event) for event in before.events]
    if not sources:
        return before
    groups = [list(sources.values()), events] if before.is_expectation else [[*sources.values(), *events]]
    return summation([(e.variable, e.value) for e in sources.values()], product(chained(groups, before.given)))


def at_each_value(mean: Term, name: str) -> Term:
    """P(Y=name | w), from E(Y | w)."""
    return Term((mean.events[0]._replace(value=name),), mean.given)


def weighted_sum(variable: str, name: str, probability: Formula) -> Formula:
    return summation([(variable, name)], product([Value(variable, name), probability]))


def over_values(mean: Term, names: Names) -> Formula:
    """Σ_y y P(y | w), from E(Y | w)."""
    variable = mean.events[0].variable
    name = names.reusable(variable, values_in(mean.events + mean.given))
    return weighted_sum(variable, name, at_each_value(mean, name))
