"""Two models that agree on all available data and differ on the query.

The search takes a simple model of a small subgraph, and changes one variable's mechanism in a direction that the
data cannot see. If that never moves the query, it goes on to richer models and other subgraphs. In a subgraph where
the rank test has shown a failure, it also changes one mechanism and repairs the data with another.
"""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.identification.answer import CounterModels
from ctfcalc.identification.completeness import countermodels_apply
from ctfcalc.identification.countermodels.bases import Bases, Mixture, Richness, domains_for
from ctfcalc.identification.countermodels.check import query_values, verified_values
from ctfcalc.identification.countermodels.moves import Allowance, Move, Mover, Step, with_mixture
from ctfcalc.identification.countermodels.subgraphs import Shrinker, Subgraph, query_variables
from ctfcalc.identification.countermodels.views import views
from ctfcalc.models.discrete import Mechanism, Model
from ctfcalc.models.tables import TableTooLarge
from ctfcalc.terms.formula import terms_in

RICHNESSES = (
    Richness(spare=0, near=2, far=2, randomness=0),
    Richness(spare=0, near=2, far=2, randomness=1),
    Richness(spare=1, near=2, far=2, randomness=1),
    Richness(spare=0, near=3, far=2, randomness=1),
    Richness(spare=1, near=3, far=2, randomness=0),
    Richness(spare=1, near=3, far=2, randomness=1),
    Richness(spare=0, near=4, far=4, randomness=0),
    Richness(spare=1, near=2, far=2, randomness=2),
    Richness(spare=0, near=3, far=2, randomness=2),
    Richness(spare=1, near=3, far=2, randomness=2),
    Richness(spare=2, near=2, far=2, randomness=2),
    Richness(spare=0, near=5, far=2, randomness=3),
    Richness(spare=2, near=4, far=2, randomness=3),
    Richness(spare=0, near=9, far=3, randomness=4),
    Richness(spare=1, near=9, far=3, randomness=4),
    Richness(spare=0, near=17, far=5, randomness=4),
)
BUDGET = 20_000_000  # operations on table entries
BUDGET_WITHIN = 1_000_000  # for a subgraph in which the query is known to fail
REPAIRS = 3  # changes of one mechanism that another is asked to make up for
RESPONSE_COST = 4000  # of one variable in one term of one model


def find_countermodels(problem: Problem) -> CounterModels | None:
    """A verified pair, or None if the search ends without one. The same problem always gives the same pair."""
    if not countermodels_apply(problem):
        return None
    generator, budget = np.random.default_rng(0), Allowance(BUDGET)
    terms = len(terms_in(problem.query))
    for subgraph, richness in _attempts(Shrinker(problem).subgraphs()):
        with suppress(TableTooLarge):
            bases = Bases(problem, subgraph, richness, generator)
            for variable in subgraph.suspects():
                with suppress(TableTooLarge):
                    if pair := _pair(bases, variable, budget):
                        return with_noise(problem, pair)
                budget.left -= RESPONSE_COST * terms * len(subgraph.diagram.variables)
                if budget.left <= 0:
                    return None
    return None


def countermodels_within(
    problem: Problem, diagram: Diagram, domains: Mapping[str, tuple[str, ...]]
) -> CounterModels | None:
    """A verified pair with these edges and domains, in which one or two mechanisms differ, if one is found quickly."""
    generator, budget = np.random.default_rng(0), Allowance(BUDGET_WITHIN)
    subgraph = Subgraph(diagram, query_variables(problem), set())
    suspects, cost = subgraph.suspects(), RESPONSE_COST * len(terms_in(problem.query)) * len(diagram.variables)
    joined = [(a, b) for a in suspects for b in suspects if b in diagram.children[a] or b in diagram.siblings[a]]
    for near, randomness in ((2, 1), (2, 2), (3, 3)):
        with suppress(TableTooLarge):
            bases = Bases(problem.assuming(domains=domains), subgraph, Richness(0, near, 2, randomness), generator)
            for changed, *repairing in [*zip(suspects), *joined, *(pair[::-1] for pair in joined)]:
                budget.spend(cost)
                if (
                    pair := _repaired(bases, changed, repairing[0], budget)
                    if repairing
                    else _pair(bases, changed, budget)
                ):
                    return with_noise(problem, pair)
    return None


def _attempts(subgraphs: Iterator[Subgraph]) -> Iterator[tuple[Subgraph, Richness]]:
    """Every richness on the smallest subgraph, and then each richness on all the others."""
    yield from itertools.product(itertools.islice(subgraphs, 1), RICHNESSES)
    others = list(subgraphs)
    yield from ((subgraph, richness) for richness in RICHNESSES for subgraph in others)


def _pair(bases: Bases, variable: str, budget: Allowance) -> CounterModels | None:
    """A pair of models that differ in the variable's mechanism."""
    model = bases.model(variable)
    mover = Mover(bases, model, variable, budget)
    if pair := _pair_among(bases, model, variable, mover.swaps()):
        return pair
    steps, shown = mover.steps(), views(model, bases.problem.available, [variable])
    if any(view.is_partial for view in shown):  # a conditional is linear only from a model that has these responses
        model = _with_ends(model, variable, list(itertools.chain(*steps)))
    return _pair_among(bases, model, variable, mover.shifts(model, steps, shown))


def _with_ends(model: Model, variable: str, steps: list[Step]) -> Model:
    return with_mixture(model, variable, _mixture(model, variable) + [(table, 1) for step in steps for table in step])


def _repaired(bases: Bases, changed: str, repairing: str, budget: Allowance) -> CounterModels | None:
    """A pair in which one mechanism takes a step, and another is solved for so that the data is as before."""
    problem, model = bases.problem, bases.model(changed)
    mover = Mover(bases, model, repairing, budget)
    tried = list(itertools.chain(*Mover(bases, model, changed, budget).steps()))[:REPAIRS]
    steps = list(itertools.chain(*mover.steps()))
    model = _with_ends(_with_ends(model, changed, tried), repairing, steps)
    shown, rows = views(model, problem.available, [changed, repairing]), len(model.mechanisms[changed].rows)
    for (low, high), by in itertools.product(tried, np.identity(rows, int)[:2]):
        for smallness in (2, 64):  # a small step needs a small repair, which leaves the weights positive
            moved = with_mixture(model, changed, [*_mixture(model, changed, smallness), (high, by), (low, -by)])
            if not (repair := mover.repair(moved, model, steps, shown)):
                break
            other = with_mixture(moved, repairing, _mixture(moved, repairing, repair[0]) + repair[1])
            if values := verified_values(problem, model, other, bases.names):
                return CounterModels((model, other), values, bases.diagram.variables, bases.names)
    return None


def _mixture(model: Model, variable: str, times: int = 1) -> Mixture:
    mechanism = model.mechanisms[variable]
    return list(zip(mechanism.responses, mechanism.rows.T.astype(object) * times, strict=True))


def _pair_among(bases: Bases, model: Model, variable: str, moves: list[Move]) -> CounterModels | None:
    """A verified pair from the first of the moves that changes the query, if any does.

    A random combination of the moves tells whether there is one, and bisection finds it.
    """
    if not moves:
        return None
    problem, names = bases.problem, bases.names
    own = _mixture(model, variable)
    factors = bases.generator.integers(1, 100, size=len(moves)).tolist()

    def changes_query(count: int) -> bool:
        combined = [
            (table, factor * by) for move, factor in zip(moves[:count], factors, strict=False) for table, by in move
        ]
        return query_values(problem, *_ends(model, variable, own, combined), names) is not None

    if not changes_query(len(moves)):
        return None
    first = moves[0 if changes_query(1) else bisect_left(range(len(moves)), True, 1, key=changes_query) - 1]
    constants: Mixture = [(table, 1) for table in bases.shapes[variable].constants()]
    candidates = (
        _ends(model, variable, shared, first) for shared in (constants, bases.positive_responses(variable), own)
    )
    stepped = _mixture(model, variable, 1 + sum(abs(by).max() for _, by in first)) + first
    for models in [*candidates, (model, with_mixture(model, variable, stepped))]:
        if values := verified_values(problem, *models, names):
            return CounterModels(models, values, bases.diagram.variables, names)
    return None


def _ends(model: Model, variable: str, shared: Mixture, move: Move) -> tuple[Model, Model]:
    """Two models whose weights for the variable differ by the move."""
    gains: Mixture = [(table, np.maximum(by, 0)) for table, by in move]
    losses: Mixture = [(table, np.maximum(-by, 0)) for table, by in move]
    moved = np.sum([by for _, by in gains], axis=0)
    shared = [*shared, (shared[0][0], moved.max() - moved)]
    return with_mixture(model, variable, shared + losses), with_mixture(model, variable, shared + gains)


def with_noise(problem: Problem, pair: CounterModels) -> CounterModels:
    """The pair over all variables. Those that play no part are uniform, and independent of the rest."""
    domains = domains_for(problem, problem.diagram.variables) | dict(pair.models[0].domains)
    sizes = set(map(len, domains.values()))
    noise = {size: Mechanism((), (), np.arange(size), np.ones(size, int)) for size in sizes}
    mechanisms = {variable: noise[len(domain)] for variable, domain in domains.items()}
    one, other = (Model(domains, model.latents, {**mechanisms, **model.mechanisms}) for model in pair.models)
    return replace(pair, models=(one, other))
