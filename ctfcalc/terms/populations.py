"""Populations, as conditions on roots of the diagram (Pearl & Bareinboim 2014 call them selection variables).

Each source population has a root, a parent of the variables whose mechanisms may differ there. A term's **place** is
its condition on the roots: its own population's is 1, and the others are 0. In the target, all are 0.
"""

from collections.abc import Collection, Iterable

from ctfcalc.terms.events import Event, Root, variables_in
from ctfcalc.terms.formula import Formula, Term, map_children, term

TARGET = ""  # the name of the population that has no root
TRANSPORT = "transport"  # the name of a use of Rule 2 that changes only the population
Place = tuple[Event, ...]


def place_of(population: str, sources: Iterable[str]) -> Place:
    """The condition that stands for a population, among these source populations."""
    return tuple(Event(Root(f"@{name}"), (), "1" if name == population else "0") for name in sorted(sources))


def population_of(conditions: Iterable[Event]) -> str:
    """The population whose root the conditions put at 1."""
    for event in conditions:
        if type(event.variable) is Root and event.value == "1":
            return event.variable[1:]
    return TARGET


def population_name(population: str) -> str:
    return population or "the target"


def without_roots(events: Iterable[Event]) -> tuple[Event, ...]:
    return tuple([event for event in events if not isinstance(event.variable, Root)])


def split_place(subject: Term) -> tuple[Term, Place]:
    """The term without its place, and that place."""
    place: Place = ()
    for event in subject.given:
        if type(event.variable) is Root:
            place += (event,)
    return (Term(subject.events, without_roots(subject.given)) if place else subject), place


def as_written(subject: Term) -> tuple[Term, str]:
    """The term without its place, and what follows its P or E: `@trial`, or nothing in the target.

    Conditions on roots that are no population's place stay in the term.
    """
    bare, place = split_place(subject)
    if not (raised := [event for event in place if event[1:] != ((), "0")]):
        return bare, ""
    return (bare, str(raised[0].variable)) if [event[1:] for event in raised] == [((), "1")] else (subject, "")


def is_placed(subject: Term, roots: Collection[str]) -> bool:
    """Whether the term has a population's condition on all these roots, and mentions them nowhere else."""
    bare, place = split_place(subject)
    is_whole = sorted(event.variable for event in place) == sorted(roots) and as_written(subject)[0] == bare
    return is_whole and variables_in(bare.events + bare.given).isdisjoint(roots)


def in_place(subject: Term, place: Place) -> Term:
    """The term with this place instead of its own."""
    return term(subject.events, without_roots(subject.given) + place) if place else subject


def placed(formula: Formula, place: Place) -> Formula:
    """The formula with this place for each term that has none."""
    if not place:
        return formula
    if not isinstance(formula, Term):
        return map_children(formula, lambda child: placed(child, place))
    return formula if split_place(formula)[1] else in_place(formula, place)


def without_place(formula: Formula, place: Place) -> Formula:
    """The formula that `placed` turns into this one."""
    if not isinstance(formula, Term):
        return map_children(formula, lambda child: without_place(child, place)) if place else formula
    bare, own = split_place(formula)
    return bare if own == place else formula


def among(formula: Formula, sources: Collection[str]) -> Formula:
    """The formula with each term in its own population, and with a condition on the root of each of the `sources`."""
    if not isinstance(formula, Term):
        return map_children(formula, lambda child: among(child, sources))
    bare, label = as_written(formula)
    if not (label or sources):
        return bare
    return placed(bare, place_of(label[1:], {*sources, label[1:]} - {TARGET}))


def is_transport(before: Formula, after: Formula) -> bool:
    """Whether two terms differ in their population alone."""
    are_terms = isinstance(before, Term) and isinstance(after, Term)
    return are_terms and before != after and split_place(before)[0] == split_place(after)[0]  # type: ignore[arg-type]
