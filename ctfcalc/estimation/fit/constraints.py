"""Tests of a graph's equalities and inequalities on a table of categories."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce

import numpy as np
from scipy.special import ndtr

from ctfcalc.bounding.constraints import EQUALITY, Constraint, equalities, inequalities
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.formats.tables.table import Table
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.parallel import progress
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import (
    ONE,
    Addition,
    Formula,
    Number,
    Product,
    Ratio,
    Sum,
    Term,
    bound_names,
    difference,
    free_values,
)
from ctfcalc.terms.phrase import Phrase
from ctfcalc.terms.premises import Premises

DRAWS = 400
MOST_CELLS = 20_000  # of a constraint's table, over all its names
FEWEST_CASES = 10  # in each condition of a comparison that is made
PRIOR = 0.5  # cases that each cell gains in the draws, so that an empty one still varies
TALLIES_KEPT = 4

Tallies = tuple[np.ndarray, np.ndarray, np.ndarray]


def other_constraints(diagram: Diagram, table: Table, notes: list[Phrase]) -> Iterator[Constraint]:
    """The equalities, and the inequalities for the values that the categorical columns have."""
    columns = {name: table[name] for name in diagram.variables}
    domains = {name: column.values for name, column in columns.items() if column.is_categorical and column.size > 1}
    yield from equalities(diagram, notes)
    yield from inequalities(
        Problem(ONE, diagram, Premises(domains=domains)),
        notes,
        "Inequalities are not tested without categories in ",
        proving=False,
    )


class _Frequencies:
    """Formulas at each of a stack of tables. Every name has an axis, after that of the stack."""

    def __init__(self, tables: np.ndarray, values: Mapping[str, tuple[str, ...]], names: list[Pair]) -> None:
        self.tables, self.values, self.names = tables, values, names

    def cases(self, events: tuple[Event, ...]) -> np.ndarray:
        own, places = {event.variable: event.value for event in events}, list[np.ndarray]()
        others = tuple(axis for axis, name in enumerate(self.values, 1) if name not in own)
        for variable, values in self.values.items():
            name = variable, own.get(variable, "")
            shape = [-1 if each == name else 1 for each in self.names]
            codes = np.arange(len(values)) if name in self.names else np.array(values.index(name[1]) if name[1] else 0)
            places.append(codes.reshape(shape))
        return self.tables.sum(axis=others, keepdims=True)[(slice(None), *places)]

    def of(self, formula: Formula, fewest: float) -> np.ndarray:
        """It is NaN where a condition has fewer cases."""
        match formula:
            case Term(events, given):
                below = self.cases(given)
                return self.cases(events + given) / np.where(below < fewest, np.nan, below)
            case Number(value):
                return np.array(float(value))
            case Sum(names, body):
                return self.of(body, fewest).sum(tuple(self.names.index(each) + 1 for each in names), keepdims=True)
            case Product(factors):
                return reduce(np.multiply, (self.of(each, fewest) for each in factors))
            case Addition(operands):
                return reduce(np.add, (self.of(each, fewest) for each in operands))
            case Ratio(top, bottom):
                return self.of(top, fewest) / self.of(bottom, fewest)
        raise TypeError(f"not a formula of a constraint: {formula!r}")


def _tallies(table: Table, names: tuple[str, ...]) -> Tallies | None:
    """The cases in each cell of these columns, their weight, and Bayesian bootstrap draws of it."""
    part = table.select(list(names))
    shape = tuple(len(column.values) for column in part.columns)
    complete = ~np.any([column.missing for column in part.columns], axis=0)
    cells = np.ravel_multi_index([column.codes[complete] for column in part.columns], shape)
    counts, weights = (np.ones(len(cells)) if each is None else each[complete] for each in (part.counts, part.weights))
    cases, total, squares = (np.bincount(cells, counts * weights**k, math.prod(shape)) for k in range(3))
    if not total.any():
        return None
    typical = squares.sum() / total.sum()  # the weight of a case that an empty cell may yet get
    mean, variance = total + PRIOR * typical, squares + PRIOR * typical**2
    return cases, total, np.random.default_rng(0).gamma(mean**2 / variance, variance / mean, (DRAWS, len(total)))


def p_values(constraints: Sequence[Constraint], table: Table) -> list[tuple[float, str]]:
    """Constraints on the same columns share their draws."""
    tally = lru_cache(TALLIES_KEPT)(partial(_tallies, table))
    return [_p_value(each, table, tally) for each in progress(constraints, "constraints", len(constraints), "tests")]


def _p_value(
    constraint: Constraint, table: Table, tally: Callable[[tuple[str, ...]], Tallies | None]
) -> tuple[float, str]:
    """The p-value, or NaN and the reason why there is none.

    At each value of the free names, the difference of the two sides is measured against its spread in Bayesian
    bootstrap draws. The smallest p-value is multiplied by their number (Bonferroni).
    """
    excess = difference(*constraint.sides)
    pairs = free_values(excess) | bound_names(excess)
    part = table.select(sorted({variable for variable, _ in pairs}))
    if others := [column.name for column in part.columns if not column.is_categorical]:
        return math.nan, f"it is tested only on categories, and there are none in {', '.join(others)}"
    values = {name: part[name].values for name in part.names}
    is_symbolic = constraint.kind == EQUALITY
    names = sorted(pair for pair in pairs if is_symbolic or pair[1] not in values[pair[0]])
    shape = tuple(map(len, values.values()))
    if max(math.prod(shape), math.prod(len(values[variable]) for variable, _ in names)) > MOST_CELLS:
        return math.nan, f"its table has more than {MOST_CELLS:,} cells"
    if not (tallies := tally(tuple(part.names))):
        return math.nan, "no row has all its variables"
    cases, total, draws = tallies

    def evaluated(tables: np.ndarray, fewest: float = 1e-300) -> np.ndarray:
        return _Frequencies(tables.reshape(-1, *shape), values, names).of(excess, fewest)

    with np.errstate(all="ignore"):
        scores = evaluated(total)[0] / evaluated(draws).std(axis=0)
        is_made = np.isfinite(scores) & np.isfinite(evaluated(cases, FEWEST_CASES)[0])
    if not (count := np.count_nonzero(is_made)):
        return math.nan, "its strata hold too few cases"
    return min(1.0, float(count * ndtr(-scores[is_made].max()))), ""  # an equality comes with its sides both ways round
