"""The distributions that the user has."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ctfcalc.terms.events import Event, Pair, Root, experiment_of
from ctfcalc.terms.formula import Term
from ctfcalc.terms.populations import Place, population_of, split_place

SEEN = "1"  # the value of an indicator for the units that are selected, or whose value is seen


def fields_in_use(value: Any, default: Any) -> list[str]:
    """The fields of a dataclass that differ from the default's, or that it lacks."""
    return [
        name
        for name, each in value.__dataclass_fields__.items()
        if each.compare and getattr(value, name) != getattr(default, name, None)
    ]


@dataclass(frozen=True, slots=True)
class Distribution:
    """`P(variables | do(held), given)`. `variables=None` means all that are neither held nor given.

    It is known at every value, except that `fixed` gives some of `held` and `given` their only one, and that for each
    `(variable, indicator)` in `gaps` the variable is seen only when the indicator is 1. Its population is a
    condition like any other: the roots are among `given` and `fixed`. With `stands_for_all`, the observations of a
    source population come with every experiment there.
    """

    held: frozenset[str] = frozenset()
    variables: frozenset[str] | None = None
    given: frozenset[str] = frozenset()
    fixed: frozenset[Pair] = frozenset()
    gaps: frozenset[tuple[str, str]] = frozenset()
    stands_for_all: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it is an experiment's joint distribution of all variables, at all their values."""
        own = self.at(()) if self.fixed else self
        return own.variables is None and not (own.given or own.fixed or own.gaps)

    @property
    def place(self) -> Place:
        if not self.fixed:
            return ()
        return tuple(sorted([Event(name, (), value) for name, value in self.fixed if isinstance(name, Root)]))

    @property
    def population(self) -> str:
        return population_of(self.place)

    def at(self, place: Place) -> Distribution:
        """The same distribution in another population."""
        if place == (old := self.place):
            return self
        given = self.given - {event.variable for event in old} | {event.variable for event in place}
        fixed = self.fixed - {(e.variable, e.value) for e in old} | {(e.variable, e.value) for e in place}
        return replace(self, given=given, fixed=fixed)

    def covers(self, events: set[str], given: set[str]) -> bool:
        free = events | (given - self.given)
        return (
            self.given <= given and self.given.isdisjoint(free) and (self.variables is None or free <= self.variables)
        )

    def sees(self, events: Iterable[Event]) -> bool:
        """Whether it holds the joint probability of these events and settings, as far as their values go."""
        if not (self.fixed or self.gaps):
            return True
        values = {(event.variable, event.value) for event in events}
        variables = {variable for variable, _ in values}
        return self.fixed <= values and all((flag, SEEN) in values for v, flag in self.gaps if v in variables)

    def __str__(self) -> str:
        from ctfcalc.terms.explicit import value_text, variable_text

        if self.place:
            text, label = str(self.at(())), self.population and f"@{self.population}"
            return text + label if self.variables is None else f"P{label}{text[1:]}"
        at = {variable: f"={value_text(variable, value)}" for variable, value in self.fixed}
        held, variables, given = (
            ", ".join(variable_text(name) + at.get(name, "") for name in sorted(names or ()))
            for names in (self.held, self.variables, self.given)
        )
        if self.variables is None:
            return f"do({held})" if held else "all" if self.stands_for_all else "obs"
        condition = ", ".join(filter(None, [held and f"do({held})", given]))
        return f"P({variables} | {condition})" if condition else f"P({variables})"


@dataclass(frozen=True)
class Available:
    """Some distributions or, with `every_experiment`, all of the target population's as well.

    With no distribution, `every_experiment` is about all populations. Solvers ask what that would give.
    """

    distributions: tuple[Distribution, ...] = (Distribution(),)
    every_experiment: bool = False

    @cached_property
    def is_partial(self) -> bool:
        """Whether a distribution leaves some variables or values out."""
        return not self.every_experiment and not all(source.is_whole for source in self.distributions)

    @cached_property
    def values(self) -> frozenset[Pair]:
        """The particular values at which distributions are known."""
        return frozenset(pair for source in self.distributions for pair in source.fixed)

    @property
    def indicators(self) -> set[str]:
        """The variables on whose values it depends what is seen."""
        flags = {flag for source in self.distributions for _, flag in source.gaps}
        return flags.union(variable for variable, _ in self.values)

    @cached_property
    def open_places(self) -> tuple[Place, ...]:
        """The source populations in which it holds every experiment."""
        return tuple(source.place for source in self.distributions if source.stands_for_all)

    @cached_property
    def kinds(self) -> frozenset[str]:
        """Its part of `Premises.kinds`."""
        used = set(fields_in_use(self, Available()))
        used.update(*(fields_in_use(source.at(()), Distribution()) for source in self.distributions))
        used.update("populations" for source in self.distributions if source.place)
        return frozenset(used - {"distributions", "every_experiment", "held"})

    def source_of(self, term: Term) -> Distribution | None:
        """The distribution from which the term can be read: all its events carry exactly that one's settings."""
        if (world := experiment_of(term.events + term.given)) is None:
            return None
        held = frozenset([setting.variable for setting in world])
        events, given = ({event.variable for event in side} for side in term)
        if len(given) < len(term.given) or not held.isdisjoint(events | given):
            return None
        joints = (world + term.given, world + term.given + term.events)
        population = population_of(term.given)
        for source in self.distributions:
            fits = source.held == held and source.covers(events, given) and all(map(source.sees, joints))
            if fits and source.population == population:
                return source
        return Distribution(held).at(split_place(term)[1]) if self.has_all_in(population) else None

    def has_all_in(self, population: str) -> bool:
        """Whether it holds every experiment in the population."""
        if self.every_experiment and not (population and self.distributions):
            return True
        return any(population_of(place) == population for place in self.open_places)

    def has(self, term: Term) -> bool:
        return self.source_of(term) is not None

    def labels(self) -> list[str]:
        """The distributions as the user writes them."""
        return ["all"] * self.every_experiment + list(map(str, self.listed()))

    def listed(self) -> list[Distribution]:
        """The distributions that no `all` implies."""
        return [each for each in self.distributions if each.stands_for_all or not self.has_all_in(each.population)]


OBSERVATIONS = Available()
