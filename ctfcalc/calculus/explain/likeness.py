"""Which proofs differ only in a value or a period, so that a reader needs just one of them."""

import re
from collections.abc import Hashable, Iterable, Sequence

from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.terms.events import Event
from ctfcalc.terms.formula import Formula, terms_in

PERIOD = re.compile(r"(?<=\D)\d+$")


def _roles(variables: Iterable[str]) -> dict[str, str]:
    """Each numbered variable without its number. If all have one name, as V1, V2, ... do, numbers are no periods."""
    roles = {variable: PERIOD.sub("#", variable) for variable in variables if PERIOD.search(variable)}
    return roles if len(set(roles.values())) > 1 else {}


def kinds_of_proof(steps: Sequence[Step], following: Sequence[Sequence[int]], variables: Iterable[str]) -> list[int]:
    """A number for the proof that each step starts, given the later steps that go on from it.

    Two proofs have one number if they use the same rules, in the same order, on the same variables up to periods.
    """
    roles = _roles(variables)

    def outline_of(events: tuple[Event, ...]) -> Hashable:
        return frozenset([(roles.get(variable, variable), outline_of(world)) for variable, world, _ in events])

    def shape(formula: Formula) -> Hashable:
        return tuple((outline_of(events), outline_of(given)) for events, given in terms_in(formula))

    kinds, numbers = [0] * len(steps), dict[Hashable, int]()
    for index in reversed(range(len(steps))):
        rule, before, after = steps[index]
        onward = tuple(sorted(kinds[later] for later in following[index]))
        kind = index if rule == Rule.NAMING else (rule, shape(before), shape(after), onward)
        kinds[index] = numbers.setdefault(kind, len(numbers))
    return kinds
