"""Choosing domains that hold a query's values, and reading its names, such as `x` and `x'`, as members of them."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.terms.events import Pair
from ctfcalc.terms.names import is_number


def by_variable(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for variable, value in sorted(pairs):
        grouped.setdefault(variable, []).append(value)
    return grouped


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """Numbers from the smallest up, and then names."""
    return tuple(sorted(values, key=lambda value: (0, Fraction(value)) if is_number(value) else (1, value)))


def filled(values: Collection[str], size: int) -> tuple[str, ...]:
    """The values, filled up to `size` with the smallest whole numbers."""
    spare = (number for number in map(str, itertools.count()) if number not in values)
    return in_order([*values, *itertools.islice(spare, max(0, size - len(values)))])


def binary_domain(named: Iterable[str]) -> tuple[str, ...]:
    """The two values of a variable that is taken to be binary: the numbers that the query names, and else 0 or 1.

    >>> binary_domain(["x"]), binary_domain(["5", "-1"]), binary_domain(["2"])
    (('0', '1'), ('-1', '5'), ('0', '2'))
    """
    return filled(list(filter(is_number, named)), 2)


def ordered_variables(problem: Problem) -> set[str]:
    return {variable for pair in problem.monotonic for variable in pair}


def readings(
    values: Collection[Pair], domains: Mapping[str, tuple[str, ...]], distinguished: Collection[str], most: int
) -> list[dict[Pair, str]]:
    """Up to `most` ways to map the names in `values` to distinct members of the domains that the query does not name.

    The members of a variable that is not `distinguished` are interchangeable, so one way serves for all.
    """
    choices = []
    for variable, named in by_variable(values).items():
        if variable in domains and (names := [(variable, name) for name in named if name not in domains[variable]]):
            members = [member for member in domains[variable] if member not in named]
            ways = itertools.islice(
                itertools.permutations(members, len(names)), most if variable in distinguished else 1
            )
            choices.append([dict(zip(names, way, strict=True)) for way in ways])
    combined = itertools.islice(itertools.product(*choices), most)
    return [{pair: member for part in parts for pair, member in part.items()} for parts in combined]
