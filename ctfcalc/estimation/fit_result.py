"""What `fit` returns."""

from dataclasses import dataclass
from typing import NamedTuple

from ctfcalc.display import Displayable
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.events import Statement


class IndependenceCheck(NamedTuple):
    """The test of one independence. The p-values are None if the data cannot test it."""

    statement: Statement
    test: str
    p_value: float | None
    adjusted: float | None
    doubt: str = ""


@dataclass(frozen=True, repr=False)
class Fit(Displayable):
    """The tests of the independences that a graph implies, the smallest p-value first. True if none fails."""

    graph: Graph
    checks: tuple[IndependenceCheck, ...]
    alpha: float
    notes: tuple[str, ...] = ()

    @property
    def failures(self) -> tuple[IndependenceCheck, ...]:
        return tuple(check for check in self.checks if check.adjusted is not None and check.adjusted <= self.alpha)

    def __bool__(self) -> bool:
        return not self.failures
