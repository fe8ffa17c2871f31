"""Adjustment with a selected sample, gaps, other populations or partial data.

A part T of the set Z is weighted as in the population of the query, and the rest as in the source of the outcomes:

    P(y_x) = sum[z](P(y | x, z, F) * P(z - t | t, F) * P(t))

F is what the source conditions on: its population, and its indicators at 1. The formula holds if T separates Y_x from
F and, unless the source is an experiment on X, Z and F separate Y_x from X. With selection that is the adjustment pair
of Correa, Tian & Bareinboim (2018). With an experiment elsewhere and T = Z it is s-admissibility (Pearl & Bareinboim
2014). A larger set may see fewer rows, so validity is not monotone, and sets are found by trying them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule, statement_of
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.graphs.separation.paths import Path, is_separated, open_path
from ctfcalc.identification.adjustment.criterion import Criterion
from ctfcalc.identification.adjustment.effects import is_observed
from ctfcalc.identification.adjustment.proofs import conditioned, factual
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.identification.prove import proving
from ctfcalc.identification.prove.normalising import Chain
from ctfcalc.terms.available import SEEN, Distribution
from ctfcalc.terms.events import Event, Statement, World, values_in
from ctfcalc.terms.formula import Term, term, terms_in
from ctfcalc.terms.phrase import Phrase, say
from ctfcalc.terms.populations import split_place, without_roots

MOST_SPLIT = 8  # variables of a set, all of whose parts are tried as T
BUDGET = 300_000  # for a list of sets: each formula that is tried costs the size of the diagram, and OVERHEAD
OVERHEAD = 40


class Obstacle(NamedTuple):
    """Why one source gives no formula."""

    reason: Phrase
    statement: Statement | None = None  # the separation that fails
    is_final: bool = True  # whether every part of the set was tried


def _subsets(items: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return (chosen for size in range(len(items) + 1) for chosen in combinations(items, size))


def _in_world(events: Iterable[Event], world: World) -> list[Event]:
    return [event._replace(world=world) for event in events]


class Formulas:
    """The adjustment formulas that the problem's data allow."""

    def __init__(self, problem: Problem, criterion: Criterion) -> None:
        self.problem, self.criterion, self.work = problem, criterion, 0
        self._names = proving.Prover(problem, 0).names
        self._subjects = list(dict.fromkeys(terms_in(problem.query)))
        self._affected = problem.diagram.descendants(criterion.effect.exposures)
        sources = list(problem.available.distributions)
        if problem.available.every_experiment:
            sources.append(Distribution(criterion.effect.exposures).at(sources[0].place))
        sources += map(Distribution(criterion.effect.exposures).at, problem.available.open_places)
        self._sources = sorted(sources, key=lambda source: bool(source.held))
        self._separated: dict[Statement, bool] = {}

    def _holds(self, statement: Statement) -> bool:
        if statement not in self._separated:
            self._separated[statement] = not statement.right or is_separated(self.problem.diagram, statement)
        return self._separated[statement]

    def _conditions(self, source: Distribution, shown: Iterable[Event], world: World = ()) -> list[Event]:
        """F: the source's population, and the further conditions under which it shows these variables."""
        names = {event.variable for event in shown} | source.held
        fixed = {*source.at(()).fixed, *((flag, SEEN) for variable, flag in source.gaps if variable in names)}
        return [*source.place, *(Event(name, world, value) for name, value in sorted(fixed) if name not in names)]

    def _weights(self, margin: Term) -> list[Step] | None:
        """Steps from P(t) to the data: none, or one use of Rule 2."""
        if self.problem.available.has(margin):
            return []
        given = without_roots(margin.given)
        for source in (each for each in self._sources if not each.held):
            seen = term(margin.events, [*given, *self._conditions(source, margin.events + given)])
            if self.problem.available.has(seen) and self._holds(statement_of(margin, seen)):
                return [Step(Rule.INDEPENDENCE, margin, seen)]
        return None

    def _parts(self, covariates: Sequence[str], given: Sequence[Event]) -> list[tuple[str, ...]]:
        """The candidates for T, largest first. Of a large set, what each source shows of it."""
        if len(covariates) <= MOST_SPLIT:
            return list(_subsets(covariates))[::-1]
        shown = [source.variables or set(covariates).difference(dict(source.gaps)) for source in self._sources]
        shown.append({name for name in covariates if self._weights(term([Event(name, (), SEEN)], given)) is not None})
        parts = [tuple(name for name in covariates if name in each) for each in shown]
        return sorted(dict.fromkeys([tuple(covariates), *parts, ()]), key=len, reverse=True)

    def _from(self, source: Distribution, subject: Term, covariates: Sequence[str]) -> list[Step] | Obstacle:
        """Steps from a term, whose conditions are factual, to its formula with outcomes from this source."""
        outcomes, world, has = subject.events, subject.events[0].world, self.problem.available.has
        used, held = values_in(subject.events + subject.given), world if source.held else ()
        summed = {name: Event(name, (), self._names.reusable(name, used)) for name in covariates}
        given = without_roots(subject.given)
        others = [event for event in given if all(event.variable != setting.variable for setting in world)]
        seen = self._conditions(source, [*outcomes, *world, *given, *summed.values()], held)
        within = term(
            outcomes, [*(_in_world([*others, *summed.values()], held) if held else [*given, *summed.values()]), *seen]
        )
        exposed = within if held else term(outcomes, [*others, *summed.values(), *seen, *world])
        last = exposed if held else term(*map(factual, exposed))
        self.work += OVERHEAD + len(self.problem.diagram.variables)
        if not has(last):
            return Obstacle(say("The formula needs ", last, ", which is not available."))
        if not self._holds(needed := statement_of(within, exposed)):
            return Obstacle(say("With ", last), needed)
        first = None
        for part in self._parts(covariates, subject.given):
            if held and not self._affected.isdisjoint(part):
                continue
            self.work += OVERHEAD
            outer, chain = [summed[name] for name in part], Chain(subject, [])
            inner = _in_world((event for name, event in summed.items() if name not in part), held)
            if (weights := self._weights(term(outer, subject.given)) if outer else []) is None:
                continue
            chain = conditioned(chain, outer)
            moved = term(outcomes, [*(others if held else given), *outer, *seen])
            if not self._holds(needed := statement_of(chain.term, moved)):
                first = first or Obstacle(say("With ", last), needed, len(covariates) <= MOST_SPLIT)
                continue
            chain.rewrite(Rule.INDEPENDENCE, moved)
            if held:
                chain.rewrite(Rule.EXCLUSION, term(outcomes, [*_in_world([*others, *outer], held), *seen]))
            if inner and not has(rest := term(inner, chain.term.given)):
                first = first or Obstacle(say("The formula needs ", rest, ", which is not available."))
                continue
            chain = conditioned(chain, inner)
            chain.rewrite(Rule.INDEPENDENCE, exposed)
            chain.rewrite(Rule.CONSISTENCY, last)
            return [*chain.steps, *weights]
        assert first is not None  # the empty part needs no weights
        return first

    def _fitting(self, subject: Term) -> list[Distribution]:
        """The observations, and the experiments on just what the term sets. Those of its own population come first."""
        exposures, home = {setting.variable for setting in subject.events[0].world}, split_place(subject)[1]
        fitting = [source for source in self._sources if not source.held or source.held == exposures]
        return sorted(fitting, key=lambda source: source.place != home)

    def _proof(self, subject: Term, covariates: Sequence[str]) -> tuple[list[Step], list[Obstacle]]:
        chain, obstacles = Chain(subject, []), []
        if is_observed(subject):
            chain.rewrite(Rule.CONSISTENCY, term(*map(factual, subject)))
            if self.problem.available.has(chain.term):
                return chain.steps, []
        chain.rewrite(Rule.EXCLUSION, term(chain.term.events, factual(chain.term.given)))
        for source in self._fitting(chain.term):
            if not isinstance(found := self._from(source, chain.term, covariates), Obstacle):
                return [*chain.steps, *found], []
            obstacles.append(found)
        return [], obstacles or [Obstacle(say("No distribution is observational, or sets just the exposures."))]

    def obstacles(self, covariates: Collection[str]) -> list[Obstacle]:
        """For a term of the query that has no formula with this set, why each source fails. Empty if all have one."""
        return next(filter(None, (self._proof(each, sorted(covariates))[1] for each in self._subjects)), [])

    def explained(self, obstacle: Obstacle) -> tuple[Phrase, Path | None]:
        if obstacle.statement is None or (path := open_path(self.problem.diagram, obstacle.statement)) is None:
            return obstacle.reason, None
        needs = say(obstacle.reason, " the formula needs ", obstacle.statement)
        return say(needs, ", but the path ", path.phrase(), " is open."), path

    def derive(self, covariates: Collection[str]) -> Derivation:
        """The checked derivation for a set that has no obstacle."""
        return proving.conclude(self.problem, [], [self._proof(each, sorted(covariates))[0] for each in self._subjects])

    def _candidates(self, excluded: Collection[str]) -> list[str]:
        """The ancestors of the effect's variables and of the indicators. Every minimal set lies among them."""
        available, effect = self.problem.available, self.criterion.effect
        conditions = {name for source in self._sources for name in source.given}
        gapped = {name for source in self._sources for name, _ in source.gaps}
        ancestors = self.problem.diagram.ancestors(available.indicators.union(conditions, gapped, *effect))
        banned = self.criterion.forbidden.union(excluded, effect.conditions, self.problem.diagram.roots)
        return sorted(ancestors - banned)

    def _best_try(self, source: Distribution, subject: Term, candidates: Sequence[str]) -> set[str] | None:
        """A large set for this source, or None if no set meets one of the two separations.

        If any of some variables separate two sides, so do those among them that are ancestors of the statement.
        """
        diagram, outcomes, world = self.problem.diagram, subject.events, subject.events[0].world
        given, held = factual(subject.given), world if source.held else ()
        exposures, names = self.criterion.effect.exposures, [event.variable for event in given]
        seen = self._conditions(source, [*outcomes, *world, *given], held)
        near = diagram.ancestors([event.variable for event in outcomes], avoiding=exposures) - self._affected
        near |= diagram.ancestors(names) | diagram.ancestors([event.variable for event in seen], avoiding=source.held)
        shown = [name for name in candidates if source.variables is None or name in source.variables | source.given]
        shown = sorted(set(shown).difference(event.variable for event in seen))
        outer = [Event(name, (), SEEN) for name in shown if name in near and not (held and name in self._affected)]
        outer = [event for event in outer if self._may_be_weighted(term([event], given))]
        moved = term(outcomes, [*without_roots(given), *outer, *seen])
        if not self._holds(statement_of(term(outcomes, [*given, *outer]), moved)):
            return None
        near |= set() if held else diagram.ancestors(exposures)
        inner = near.intersection([*shown, *(flag for _, flag in source.gaps)]) - exposures
        conditions = {*map(Event, inner.union(names) - exposures), *(event.counterfactual for event in seen)}
        sides = (tuple(event.counterfactual for event in outcomes), tuple(map(Event, sorted(exposures))))
        if not held and not self._holds(Statement(*sides, tuple(sorted(conditions - {*sides[0], *sides[1]})))):
            return None
        return {event.variable for event in outer} | (set() if held else inner.intersection(shown))

    def _may_be_weighted(self, margin: Term) -> bool:
        return margin.events[0].variable in self.problem.available.indicators or self._weights(margin) is not None

    def minimal_sets(self, excluded: Collection[str], most: int) -> tuple[list[tuple[str, ...]], bool]:
        """Up to `most` minimal sets, smallest first, and whether the search ended within its budget.

        If it did not and found none, a large valid set is shrunk. That one need not be minimal.
        """
        candidates, found, starts = self._candidates(excluded), list[tuple[str, ...]](), list[set[str]]()
        for subject in (each for each in self._subjects if not is_observed(each)):
            tries = [self._best_try(source, subject, candidates) for source in self._fitting(subject)]
            if not (starts := [each for each in tries if each is not None]):
                return [], True
        for chosen in _subsets(candidates):
            self.work += 1 + len(found)
            if self.work > BUDGET:
                return found or self._shrunk(
                    [*starts, *islice(self.criterion.minimal_sets(excluded), MOST_SPLIT)]
                ), False
            if not any(set(each).issubset(chosen) for each in found) and not self.obstacles(chosen):
                found.append(chosen)
                if len(found) == most or not chosen:
                    break
        return found, True

    def _shrunk(self, starts: Iterable[Collection[str]]) -> list[tuple[str, ...]]:
        for start in starts:
            latest_first = self.problem.diagram.in_order(set(start) - self.problem.available.indicators)[::-1]
            if not self.obstacles(latest_first):
                return [tuple(sorted(smallest_subset(latest_first, lambda chosen: not self.obstacles(chosen))))]
        return []
