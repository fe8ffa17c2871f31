"""Why one term cannot be rewritten into another, in words."""

from collections.abc import Iterator
from itertools import product

from ctfcalc.calculus.do_calculus import use_of
from ctfcalc.calculus.kernel.consistency import Consequences
from ctfcalc.calculus.kernel.rules import statement_of, stays_possible
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network, exclude
from ctfcalc.graphs.paths import path_back, search_tree
from ctfcalc.graphs.separation.paths import Path, open_path
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import Term, term
from ctfcalc.terms.phrase import Phrase, Symbol, listing, say
from ctfcalc.terms.populations import is_transport, population_name, population_of

LONGEST_PATH = 8  # variables of a directed path that are shown


def pairs_of(events: tuple[Event, ...]) -> set[Pair]:
    return {(event.variable, event.value) for event in events}


def _is_open(path: Path) -> Phrase:
    return say("the path ", path.phrase(), " is open") if path.arrows else say(path.phrase(), " is on both sides")


def against_do_calculus(before: Term, after: Term, diagram: Diagram) -> Phrase | None:
    if (use := use_of(before, after)) is None:
        return None
    condition = use.side_condition(diagram)
    if (path := open_path(condition.diagram, condition.statement)) is None:
        return None
    return say(f"Rule {use.rule} of the do-calculus needs ", condition.phrase(), ", but ", _is_open(path), ".")


def against_independence(before: Term, after: Term, diagram: Diagram) -> Phrase | None:
    if before.events != after.events:
        return say("Rule 2 changes only the conditions.")
    statement = statement_of(before, after)
    if path := open_path(diagram, statement):
        if is_transport(before, after):
            pair = " and ".join(population_name(population_of(side.given)) for side in (before, after))
            return say(before, f" may differ between {pair}: from their difference, ", _is_open(path), ".")
        return say("Rule 2 needs ", statement, ", but ", _is_open(path), ".")
    if not stays_possible(diagram, before.given, after.given):
        return say("The new condition, ", listing(after.given), ", may be impossible.")
    return None


def _directed_path(diagram: Diagram, cause: str, event: Event) -> Phrase:
    """A shortest path from the cause to the event's variable that passes no other setting."""
    blocked = {setting.variable for setting in event.world} - {cause}
    path = path_back(search_tree([event.variable], diagram.parents, blocked), cause)
    shown: list[Event | str] = list(map(Event, path))
    if len(shown) > LONGEST_PATH:
        shown[LONGEST_PATH // 2 : -LONGEST_PATH // 2] = ["..."]
    return listing(shown, Symbol("->"))


def _changed_settings(before: Term, after: Term, diagram: Diagram) -> Iterator[tuple[Event, Event, str]]:
    """Each setting that matters to a counterfactual and that the other term's lacks, and how it is changed."""
    network = Network(diagram)
    for old, new in zip(before, after, strict=True):
        for ours, theirs, change in ((old, new, "dropped from"), (new, old, "added to")):
            for event in ours:
                twins = [other for other in theirs if (other.variable, other.value) == (event.variable, event.value)]
                if twins and network.node(event) not in map(network.node, twins):
                    twin = min(twins, key=lambda other: len({*other.world} ^ {*event.world}))
                    for setting in sorted(set(exclude(diagram, event).world).difference(twin.world)):
                        is_reset = any(other.variable == setting.variable for other in twin.world)
                        subject = event if ours is old else twin
                        yield setting, subject.counterfactual, "changed in" if is_reset else change


def _ancestor(setting: Event, subject: Event, change: str, diagram: Diagram) -> Phrase:
    cause = Event(setting.variable)
    heading = say("The setting of ", cause, f" cannot be {change} ", subject, ": ")
    if setting.variable == subject.variable:
        return say(heading, "it fixes the variable's own value")
    path = _directed_path(diagram, setting.variable, subject)
    return say(heading, cause, " is an ancestor of ", Event(subject.variable), ", by ", path)


def against_exclusion(before: Term, after: Term, diagram: Diagram) -> Phrase | None:
    changed = next(_changed_settings(before, after, diagram), None)
    return changed and say(_ancestor(*changed, diagram), ".")


def against_consistency(before: Term, after: Term, diagram: Diagram) -> Phrase | None:
    sides = ((0, "event", before.events + before.given), (1, "other condition", before.given))
    for side, kind, context in sides:
        for old, new in product(sorted({*before[side]} - {*after[side]}), sorted({*after[side]} - {*before[side]})):
            shared = tuple(setting for setting in old.world if setting in new.world)
            for setting in sorted({*old.world} ^ {*new.world}) if pairs_of((old,)) == pairs_of((new,)) else ():
                needed = setting._replace(world=shared)
                if setting.value and not Consequences(context, [needed]).implies([needed]):
                    return say("Rule 1 turns ", old, " into ", new, " only given ", needed, f", and no {kind} says so.")
    return None


def objection(before: Term, after: Term, diagram: Diagram) -> Phrase | None:
    """The likely reason why none of the three rules leads from one term to the other."""
    if pairs_of(before.events) != pairs_of(after.events):
        return say(before, " and ", after, " are about different events.")
    if pairs_of(before.given) != pairs_of(after.given):
        one, other = (before, after) if _settings(before) >= _settings(after) else (after, before)
        moved = term(one.events, other.given)
        if reason := against_independence(one, moved, diagram):
            return reason
        before, after = (moved, after) if one is before else (before, moved)
    observed = pairs_of(before.events + before.given)
    changes = list(_changed_settings(before, after, diagram))
    for setting, subject, change in changes:
        if (setting.variable, setting.value) not in observed:
            return say(_ancestor(setting, subject, change, diagram), ".")
    if changes:
        return say(_ancestor(*changes[0], diagram), ", and consistency does not cover this change.")
    return None


def _settings(subject: Term) -> int:
    return sum(len(event.world) for event in subject.events)
