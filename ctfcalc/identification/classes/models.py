"""Models of two members of a class that agree on all available data and differ on the query.

The first is a random model of a small part of one member. The second has the same joint distribution, factorised along
the other member. Nothing makes them agree on experiments, so that is checked exactly.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.branches import signature
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.paths import path_back, search_tree
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.identification.answer import CounterModels
from ctfcalc.identification.completeness import countermodels_apply
from ctfcalc.identification.countermodels.bases import domains_for
from ctfcalc.identification.countermodels.check import agree_on_experiment, is_monotonic, query_values
from ctfcalc.identification.countermodels.search import with_noise
from ctfcalc.models.discrete import Mechanism, Model
from ctfcalc.models.evaluation import ExactEvaluator
from ctfcalc.models.naming import readings
from ctfcalc.models.policies import some_functions
from ctfcalc.models.random import one_way
from ctfcalc.models.tables import TableTooLarge
from ctfcalc.models.units import edge_ways
from ctfcalc.terms.events import Event, Statement, variables_in, walk
from ctfcalc.terms.formula import events_in, term

MOST_PARTS = 150  # pairs of subgraphs that are tried
LARGEST_PART = 600  # variables; exact tables of a subgraph cost its square
MOST_LOOKS = 5000  # sets of variables that are looked at
MOST_CELLS = 4096  # of a table that is worked out
DRAWS = 3


def _part(diagram: Diagram, variables: Collection[str]) -> Diagram:
    """The directed edges among the variables."""
    order = diagram.in_order(variables)
    return Diagram({v: [p for p in diagram.parents[v] if p in variables] for v in order}, dict.fromkeys(order, ()))


def _routes(diagram: Diagram, start: str, ends: Collection[str]) -> list[set[str]]:
    """The variables of a shortest directed path to each of the ends that has one."""
    tree = search_tree([start], diagram.children)
    return [set(path_back(tree, end)) for end in sorted(ends) if end in tree]


def _small_sets(problem: Problem, one: Diagram, other: Diagram) -> Iterator[set[str]]:
    """The query's variables with paths from the edges that differ, and then with any few of their ancestors."""
    events = events_in(problem.query)
    asked, held = variables_in(events), {setting.variable for event in walk(events) for setting in event.world}
    above = one.ancestors(asked) | other.ancestors(asked)
    differing = [(a, b) for a, b in one.directed_edges() if b in above and a not in other.parents[b]]
    yield asked
    for a, b in sorted(differing, key=lambda arc: arc[0] not in held):
        routes = _routes(one, b, asked)
        yield from (asked | {a} | route for route in [*routes, set().union(*routes)])
    spare = sorted(above - asked)
    yield from (asked.union(some) for size in (1, 2, 3, len(spare)) for some in itertools.combinations(spare, size))


def _factorises(source: Diagram, target: Diagram) -> bool:
    """Whether every distribution of the source is one of the target too."""
    for place, variable in enumerate(target.variables):
        parents = target.parents[variable]
        earlier = tuple(Event(each) for each in target.variables[:place] if each not in parents)
        if not is_separated(source, Statement((Event(variable),), earlier, tuple(map(Event, parents)))):
            return False
    return True


def _mechanism(parents: Sequence[str], cumulative: np.ndarray) -> Mechanism:
    """A mechanism that turns one uniform draw into a value.

    `cumulative[*parents, v]` is the probability of a value up to v, for all but the last v.
    """
    cuts = sorted({Fraction(0), Fraction(1), *cumulative.ravel().tolist()})
    scale = math.lcm(*(cut.denominator for cut in cuts))
    responses = np.array([(cumulative <= cut).sum(-1) for cut in cuts[:-1]])
    weights = [int((high - low) * scale) for low, high in itertools.pairwise(cuts)]
    return Mechanism(tuple(parents), (), responses, np.array(weights, dtype=object))


def _require_small(shape: Iterable[int]) -> None:
    if math.prod(shape) > MOST_CELLS:
        raise TableTooLarge("the table is too large")


def _conditional(model: Model, variable: str, given: Sequence[str]) -> np.ndarray:
    """P(variable | given), with an axis for each condition and then one for the variable."""
    labels = [(name, "\0any") for name in (*given, variable)]
    _require_small(shape := [len(model.domains[name]) for name, _ in labels])
    *conditions, outcome = (Event(name, (), value) for name, value in labels)
    table = ExactEvaluator(model, {}).table(term([outcome], conditions), frozenset(labels))
    return np.broadcast_to(table.along(labels), shape)


def _drawn(problem: Problem, diagram: Diagram, domains: Mapping[str, tuple[str, ...]], draw: int) -> Model:
    """A positive model in which no two rows of a table are alike. The first draw has the simplest fractions."""
    generator, ways = np.random.default_rng(draw), edge_ways(diagram, problem.monotonic)
    mechanisms = {}
    for variable, parents in diagram.parents.items():
        shape = [*(len(domains[parent]) for parent in parents), len(domains[variable]) - 1]
        _require_small(shape)
        count = math.prod(shape)
        total = (count + 1) * (1 + 2 * draw)
        cuts = np.sort(1 + generator.permutation(total - 1)[:count].reshape(shape))
        for axis, parent in enumerate(parents):
            cuts = -one_way(-cuts, axis, ways[variable].get(parent))
        mechanisms[variable] = _mechanism(parents, cuts.astype(object) * Fraction(1, total))
    return Model(domains, (), mechanisms)


def _agree_on_experiments(problem: Problem, one: Model, other: Model) -> bool:
    variables = sorted(one.domains)
    experiments = {tuple(sorted(source.held.intersection(variables))) for source in problem.available.distributions}
    if problem.available.every_experiment:
        return False  # then the data show the direction of every edge that has an effect
    for held in filter(None, experiments):
        if len(held) < len(variables):
            _require_small(map(len, one.domains.values()))
            if not agree_on_experiment(one, other, held):
                return False
    return True


def _in_order(model: Model, part: Diagram) -> Model:
    """The model with its mechanisms in a topological order, when those outside the part have no edges."""
    return replace(model, mechanisms={v: model.mechanisms[v] for v in (*part.variables, *model.mechanisms)})


def _pair(problem: Problem, source: Diagram, target: Diagram) -> CounterModels | None:
    domains = domains_for(problem, source.variables)
    for draw, names in itertools.product(range(DRAWS), readings(problem.query_values, domains, (), 1)):
        one, names = _drawn(problem, source, domains, draw), names | some_functions(problem.query, domains, draw)
        tables = {v: _conditional(one, v, parents).cumsum(-1)[..., :-1] for v, parents in target.parents.items()}
        other = Model(domains, (), {v: _mechanism(parents, tables[v]) for v, parents in target.parents.items()})
        if not _agree_on_experiments(problem, one, other):
            return None
        if is_monotonic(problem, other) and (values := query_values(problem, one, other, names)):
            pair = with_noise(problem, CounterModels((one, other), values, source.variables, names))
            return replace(pair, models=(_in_order(pair.models[0], source), _in_order(pair.models[1], target)))
    return None


def find_rival_models(problem: Problem, groups: Sequence[Sequence[Diagram]]) -> CounterModels | None:
    """A pair of models of diagrams in two different groups, or None if the search ends without one."""
    if not countermodels_apply(problem):
        return None
    pairs = ((one, other) for a, b in itertools.permutations(groups, 2) for one in a for other in b)
    searches = [(one, other, _small_sets(problem, one, other)) for one, other in itertools.islice(pairs, MOST_PARTS)]
    rounds = itertools.zip_longest(*(zip(itertools.repeat(pair), sets) for *pair, sets in searches))
    tried = set()
    for (one, other), variables in itertools.islice(filter(None, itertools.chain.from_iterable(rounds)), MOST_LOOKS):
        if len(variables) > LARGEST_PART:
            continue
        source, target = _part(one, variables), _part(other, variables)
        name = (signature(source), signature(target))
        if name in tried or set(source.directed_edges()) == set(target.directed_edges()):
            continue
        tried.add(name)
        with suppress(TableTooLarge):
            if _factorises(source, target) and (pair := _pair(problem, source, target)):
                return pair
        if len(tried) >= MOST_PARTS:
            break
    return None
