"""The distributions that the user has."""

from __future__ import annotations

from dataclasses import dataclass

from ctfcalc.terms.events import experiment_of
from ctfcalc.terms.formula import Term


@dataclass(frozen=True, slots=True)
class Distribution:
    """`P(variables | do(held), given)`, for every value of them. `variables=None` means all that are not held."""

    held: frozenset[str] = frozenset()
    variables: frozenset[str] | None = None
    given: frozenset[str] = frozenset()

    def covers(self, events: set[str], given: set[str]) -> bool:
        return self.variables is None or (self.given <= given and events | (given - self.given) <= self.variables)

    def __str__(self) -> str:
        from ctfcalc.terms.explicit import variable_text

        held, variables, given = (
            ", ".join(map(variable_text, sorted(names or ()))) for names in (self.held, self.variables, self.given)
        )
        if self.variables is None:
            return f"do({held})" if held else "obs"
        condition = ", ".join(filter(None, [held and f"do({held})", given]))
        return f"P({variables} | {condition})" if condition else f"P({variables})"


@dataclass(frozen=True, slots=True)
class Available:
    """Some distributions or, with `every_experiment`, all of them."""

    distributions: tuple[Distribution, ...] = (Distribution(),)
    every_experiment: bool = False

    @property
    def is_partial(self) -> bool:
        """Whether a distribution leaves some variables out."""
        return not self.every_experiment and any(source.variables is not None for source in self.distributions)

    def source_of(self, term: Term) -> Distribution | None:
        """The distribution from which the term can be read: all its events carry exactly that one's settings."""
        if (world := experiment_of(term.events + term.given)) is None:
            return None
        held = frozenset([setting.variable for setting in world])
        events, given = ({event.variable for event in side} for side in term)
        if len(given) < len(term.given) or not held.isdisjoint(events | given):
            return None
        for source in self.distributions:
            if source.held == held and source.covers(events, given):
                return source
        return Distribution(held) if self.every_experiment else None

    def has(self, term: Term) -> bool:
        return self.source_of(term) is not None

    def labels(self) -> list[str]:
        """The distributions as the user writes them."""
        return ["all"] if self.every_experiment else list(map(str, self.distributions))
