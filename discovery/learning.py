"""From a table and the user's options to a learned graph, for any method."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

from ctfcalc.discovery.bootstrap import frequencies
from ctfcalc.discovery.colliders import RULES
from ctfcalc.discovery.column_checks import check_columns, check_shape, listing
from ctfcalc.discovery.doubts import doubts, shortfalls
from ctfcalc.discovery.explanations import Evidence
from ctfcalc.discovery.independence import IndependenceTest
from ctfcalc.discovery.independence.choice import FOR_BOTH_TYPES, TESTS, independence_test, with_codes
from ctfcalc.discovery.independence.given import Function, FunctionTest, Oracle
from ctfcalc.discovery.knowledge import Constraints, Knowledge
from ctfcalc.discovery.knowledge.files import parse_knowledge, read_knowledge
from ctfcalc.discovery.method import Method
from ctfcalc.discovery.moments import row_weights
from ctfcalc.discovery.result import LearnedGraph
from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.tables import listed, read_table
from ctfcalc.formats.tables.table import Table
from ctfcalc.graphs.graph import Edge, Graph


class DiscoveryWarning(UserWarning):
    """A part of a learned graph that deserves doubt."""


def learn(
    method: Method,
    source: Any,
    test: str | Function | None = None,
    alpha: float = 0.01,
    *,
    colliders: str = "sepset",
    knowledge: Knowledge | str | os.PathLike[str] | None = None,
    depth: int | None = None,
    effort: float = 1,
    bootstrap: int = 0,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    exclude: Iterable[str] | str = (),
    **table_options: Any,
) -> LearnedGraph:
    """`pc` describes the arguments."""
    _check_options(alpha, colliders, effort, depth=0 if depth is None else depth, bootstrap=bootstrap, seed=seed)
    known = _as_knowledge(knowledge)
    table, tester, unused = _prepare(source, test, listed(exclude), table_options)
    if bootstrap and table is None:
        raise InputError(
            f"{tester.title} does not read a table, so there are no rows to resample", "Drop the bootstrap."
        )
    cautions = [] if table is None else check_columns(table, tester)
    constraints = known.constraints(tester.names, unused)
    skeleton = Skeleton(tester, float(alpha), depth, effort, constraints).search()
    [orientation] = (method.orient(skeleton, colliders) for _ in skeleton.shown([0], "directions", 1, "step"))
    cautions += doubts(skeleton) + shortfalls(skeleton)
    notes = [*_notes(method, skeleton, colliders, table), *orientation.notes]
    shares = {}
    if bootstrap and table is not None:
        again = partial(_edges, method, TESTS[tester.name], alpha, depth, effort, constraints, colliders)
        shares = frequencies(table, again, bootstrap, seed, jobs, scheduler)
        notes.append(f"The bootstrap learned the graph again from {bootstrap:,} resamples, with the seed {seed}.")
    for caution in cautions:
        warnings.warn(caution, DiscoveryWarning, stacklevel=3)
    pattern, names = orientation.pattern, tester.names
    unsure = [(names[a], names[b], names[c]) for a, b, c in pattern.unsure]
    return LearnedGraph(
        names,
        tuple(sorted(pattern.edge(a, b, method.unknown) for a, b in pattern.pairs())),
        learned=method.learned,
        unsure=frozenset([each if each[0] < each[2] else each[::-1] for each in unsure]),
        evidence=Evidence(method, colliders, skeleton, orientation, bootstrap),
        notes=tuple(notes),
        warnings=tuple(cautions),
        frequencies=shares,
        is_checked=True,
    )


def _edges(
    method: Method,
    test_of: Callable[[Table], IndependenceTest],
    alpha: float,
    depth: int | None,
    effort: float,
    constraints: Constraints,
    colliders: str,
    table: Table,
) -> list[Edge]:
    """The edges learned from a resample, whose columns need no checks. One with a rare value may be constant."""
    skeleton = Skeleton(test_of(table), alpha, depth, effort, constraints, quiet=True).search()
    pattern = method.orient(skeleton, colliders).pattern
    return [pattern.edge(a, b, method.unknown) for a, b in pattern.pairs() if skeleton.is_supported(a, b)]


def _check_options(alpha: object, colliders: str, effort: object, **counts: object) -> None:
    if not (isinstance(alpha, Real) and 1e-300 < float(alpha) < 1):
        raise InputError(f"alpha is {alpha!r}, and must be between 0 and 1", "The default is 0.01.")
    if not (isinstance(effort, Real) and float(effort) >= 1):
        raise InputError(f"effort is {effort!r}, and must be a number from 1 up", "Give inf for no limit.")
    if colliders not in RULES:
        raise InputError(f"there is no rule {colliders} for colliders", suggestion(str(colliders), RULES))
    for name, value in counts.items():
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
            raise InputError(f"{name} is {value!r}, and must be a whole number from 0 up")


def _as_knowledge(knowledge: object) -> Knowledge:
    if isinstance(knowledge, str) and "\n" in knowledge:
        return parse_knowledge(knowledge)
    if isinstance(knowledge, str | os.PathLike):
        return read_knowledge(knowledge)
    if not isinstance(knowledge, Knowledge | None):
        raise InputError(
            f"a {type(knowledge).__name__} is not knowledge", "Give a Knowledge, or a Tetrad knowledge file."
        )
    return knowledge or Knowledge()


def _prepare(
    source: Any, test: str | Function | None, excluded: list[str], options: dict[str, Any]
) -> tuple[Table | None, IndependenceTest, set[str]]:
    """The table if the test reads one, the test, and the names of the source that it leaves out."""
    if test == "oracle" or isinstance(source, Graph):
        if not isinstance(source, Graph) or test not in (None, "oracle") or options:
            raise InputError(
                "the oracle takes a graph, and the other tests take a table", 'Give pc(parse_graph("A -> B")).'
            )
        source.require(excluded)
        graph = replace(source, latent=source.latent.union(excluded))
        if not graph.measured:
            raise InputError("the graph has no measured variable")
        return None, Oracle(graph), set(graph.latent)
    if callable(test) and isinstance(source, list | tuple) and source and all(isinstance(each, str) for each in source):
        source = dict.fromkeys(source, (0.5,))  # only the names matter
    table = read_table(source, **options)
    for name in sorted(set(excluded).difference(table.header, table.names)):
        raise InputError(f"the table has no column {name} to leave out", suggestion(name, table.names))
    if excluded:
        table = replace(table, names=tuple(name for name in table.names if name not in excluded))
    respelled = {name.casefold() for name in set(table.names).difference(table.header)}
    unused = {name for name in set(table.header).difference(table.names) if name.casefold() not in respelled}
    if callable(test):
        return None, FunctionTest(table.select(table.names).names, test), unused
    check_shape(table)
    table = with_codes(table, test)
    return table, independence_test(table, test), unused


def _notes(method: Method, skeleton: Skeleton, colliders: str, table: Table | None) -> list[str]:
    test = skeleton.test
    level = "" if isinstance(test, Oracle) else f" at alpha {skeleton.alpha:g}"
    notes = [f"{method.title} with {test.title} ({test.name}){level}, and the {colliders} rule for colliders."]
    if table is not None:
        notes += _table_notes(table, test)
    if skeleton.is_capped:
        notes.append(f"No set of more than {skeleton.depth} was tried, so some edges may be indirect.")
    if skeleton.constraints.required.any() or skeleton.constraints.forbidden.any():
        notes.append("It takes the background knowledge as true.")
    return [*notes, method.assumption]


def _table_notes(table: Table, test: IndependenceTest) -> list[str]:
    size = f"{table.rows:,} rows" if table.counts is None else f"{table.size:,} cases in {table.rows:,} rows"
    if table.weights is not None and (weights := row_weights(table)) is not None:
        size += f", whose weights make an effective size of {weights.sum():,.0f}"
    kind = "" if test.name in FOR_BOTH_TYPES else f" read as {'numbers' if test.name == 'fisherz' else 'categories'}"
    notes = [f"The table has {size}, and {len(table.names):,} variables{kind}."]
    if test.name in FOR_BOTH_TYPES:
        numbers = [column.name for column in table.columns if not column.is_categorical]
        notes.append(f"Read as numbers: {listing(sorted(numbers)) if numbers else 'none'}. The others are categories.")
    if test.name in ("fisherz", "mixed"):
        notes.append("The test takes effects among numbers to be linear, which --test nonlinear does not.")
    if test.incomplete:
        gappy = listing(sorted(test.incomplete))
        cells = sum(int(table[name].missing.sum()) for name in test.incomplete)
        notes.append(f"Missing cells: {cells:,}, in {gappy}. Each test used the rows that have all its columns.")
    return [*notes, *sorted(table.notes)]
