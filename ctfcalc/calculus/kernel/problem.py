"""What is asked, and everything that a derivation may assume."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from ctfcalc.graphs.diagram import Diagram
from ctfcalc.terms.available import Available
from ctfcalc.terms.events import Pair
from ctfcalc.terms.formula import Formula, Term, free_values
from ctfcalc.terms.names import is_number
from ctfcalc.terms.premises import Premises


@dataclass(frozen=True)
class Problem:
    """`ctfcalc/inputs.py` makes one. Change it with `assuming` or `dataclasses.replace`."""

    query: Formula
    diagram: Diagram
    premises: Premises = field(default_factory=Premises)
    fixed: frozenset[Pair] | None = None  # the names that are particular values, if they are not just the query's
    nonzero: tuple[Formula, ...] = ()  # divisors that are assumed to have a value other than 0

    @property
    def available(self) -> Available:
        return self.premises.available

    @property
    def domains(self) -> Mapping[str, tuple[str, ...]]:
        return self.premises.domains

    @property
    def monotonic(self) -> frozenset[tuple[str, str]]:
        return self.premises.monotonic

    def assuming(self, **changes: Any) -> Self:
        """The problem with some of its premises replaced, as in `assuming(domains={})`."""
        return replace(self, premises=replace(self.premises, **changes))

    def about(self, part: Formula, fixed: Iterable[Pair] | None = None) -> Self:
        """The problem about a part of a line. The `fixed` names, by default this query's, are particular values."""
        return replace(self, query=part, fixed=frozenset(self.query_values if fixed is None else fixed))

    @cached_property
    def query_values(self) -> set[Pair]:
        return free_values(self.query) if self.fixed is None else set(self.fixed)

    @cached_property
    def named_values(self) -> set[Pair]:
        """The values of the query, the data and the declared domains, which no summed name may be spelled like."""
        named = self.query_values | self.premises.available.values
        for variable, values in self.premises.domains.items():
            named.update([(variable, value) for value in values])
        return named

    @cached_property
    def well_formed(self) -> set[Term]:
        """The terms whose form the kernel has already checked."""
        return set()

    def is_fixed(self, variable: str, value: str) -> bool:
        """Whether the value is one particular value. Any other name in a step stands for every value."""
        return (variable, value) in self.named_values or is_number(value)

    def differ(self, variable: str, one: str, other: str) -> bool:
        """Whether two values are known to differ: both are the query's own, or both are numbers or declared."""
        declared = self.domains.get(variable, ())
        return one != other and (
            all((variable, value) in self.query_values for value in (one, other))
            or all(is_number(value) or value in declared for value in (one, other))
        )

    def members(self, variable: str) -> tuple[str, ...]:
        """A name for each value of a declared domain, or none. Symbols such as x and x' serve if there are enough."""
        declared = self.domains.get(variable, ())
        named = sorted(value for owner, value in self.query_values if owner == variable) if declared else []
        return declared if set(named) <= set(declared) else tuple(named) if len(named) == len(declared) else ()

    def is_below(self, variable: str, one: str, other: str) -> bool:
        """Whether one value is known to come before the other: in the declared domain, or else as a number."""
        if declared := self.domains.get(variable):
            return one in declared and other in declared[declared.index(one) + 1 :]
        return is_number(one) and is_number(other) and Fraction(one) < Fraction(other)
