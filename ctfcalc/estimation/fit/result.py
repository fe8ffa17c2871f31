"""What `fit` returns."""

from dataclasses import dataclass
from typing import NamedTuple

from ctfcalc.display import Displayable
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.events import Statement
from ctfcalc.terms.phrase import Phrase


class ConstraintCheck(NamedTuple):
    """The test of one constraint. The p-values are None if the data cannot test it."""

    statement: Statement | Phrase
    test: str
    p_value: float | None
    adjusted: float | None
    doubt: str = ""
    kind: str = "independence"  # or "equality", or "inequality"


@dataclass(frozen=True, repr=False)
class Fit(Displayable):
    """The tests of the constraints that a graph implies, the smallest p-value first. True if none fails."""

    graph: Graph
    checks: tuple[ConstraintCheck, ...]
    alpha: float
    notes: tuple[str, ...] = ()

    @property
    def failures(self) -> tuple[ConstraintCheck, ...]:
        return tuple(check for check in self.checks if check.adjusted is not None and check.adjusted <= self.alpha)

    def __bool__(self) -> bool:
        return not self.failures
