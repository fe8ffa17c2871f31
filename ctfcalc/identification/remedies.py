"""What would make a query identifiable: experiments, absent bidirected edges, binary variables or monotonicity."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Edge
from ctfcalc.identification.answer import NOT_IDENTIFIABLE, Remedy, RemedyKind
from ctfcalc.identification.completeness import decision_is_complete
from ctfcalc.identification.countermodels.subgraphs import edges_among, nearest_first, query_variables
from ctfcalc.identification.decide.decision import Decider, NestedDistricts, decide
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.identification.trials import Trials, TrialsSpent, until_spent
from ctfcalc.models.naming import binary_domain, by_variable
from ctfcalc.models.possibility import is_possible
from ctfcalc.models.unrolling import Unrolling
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Event, walk
from ctfcalc.terms.explicit import monotonic_text, variable_text
from ctfcalc.terms.formula import Term, events_in, terms_in
from ctfcalc.terms.names import is_number
from ctfcalc.terms.phrase import Phrase, listing, say, variable_list
from ctfcalc.terms.premises import Falling

ALTERNATIVES = 3  # of each kind
RETRIES = 4  # searches for an alternative, each of which goes without one part of an earlier remedy
# The most cases that are tried one by one. Past it, a remedy is only known not to shrink one experiment at a time.
EXHAUSTIVE = 256
MOST_PAIRS = 4  # of a cause and an effect that are tried as monotonic, the nearest to the query first

Item = TypeVar("Item")
Found = TypeVar("Found")
Judge = Callable[[Problem], bool]
Experiment = frozenset[str]  # the variables that it sets


def find_remedies(problem: Problem, is_identified: Judge, trials: Trials | None = None) -> tuple[Remedy, ...]:
    """A few remedies of each kind, the smallest first. Each works, and no smaller one inside it does."""
    if is_identified(problem):
        return ()
    ancestors, budget = nearest_first(problem.diagram, query_variables(problem)), trials or Trials(problem)

    def found(search: Callable[[Problem, Judge, list[str]], Iterable[Remedy]]) -> list[Remedy]:
        return until_spent(search(problem, budget.counted(is_identified), ancestors))

    experiments, binary = found(_experiments), found(_two_values)
    if not binary and not problem.available.every_experiment and not any(each.changes for each in experiments):
        binary += found(_both)
    return (*experiments, *found(_absent_edges), *binary, *found(_monotonicities))


def _experiments(problem: Problem, is_identified: Judge, ancestors: list[str]) -> Iterator[Remedy]:
    return _Experiments(problem, is_identified, ancestors).remedies()


def _two_values(problem: Problem, is_identified: Judge, ancestors: list[str]) -> Iterator[Remedy]:
    yield from map(_binary_remedy, _binary_variables(problem, is_identified, ancestors))


def _alternatives(
    search: Callable[[set[Item]], Found | None], parts: Callable[[Found], Iterable[Item]], size: Callable[[Found], Any]
) -> list[Found]:
    """The smallest results of a search that is run again with parts of its earlier results banned."""
    found: list[Found] = []
    bans: list[set[Item]] = [set()]
    with suppress(TrialsSpent):
        for banned in itertools.islice(bans, RETRIES + 1):
            if (result := search(banned)) is not None and result not in found:
                found.append(result)
                bans += [banned | {part} for part in parts(result)]
    return sorted(found, key=size)[:ALTERNATIVES]


def _smallest_subsets(candidates: Sequence[Item], works: Callable[[frozenset[Item]], bool]) -> list[list[Item]]:
    known = cache(works)

    def search(banned: set[Item]) -> list[Item] | None:
        allowed = [candidate for candidate in candidates if candidate not in banned]
        if not allowed or not known(frozenset(allowed)):
            return None
        return smallest_subset(allowed, lambda chosen: bool(chosen) and known(frozenset(chosen)))

    return _alternatives(search, list, len)


def _absent_edges(problem: Problem, is_identified: Judge, ancestors: list[str]) -> Iterator[Remedy]:
    diagram = problem.diagram

    def works(absent: frozenset[Edge]) -> bool:
        siblings = {variable: set(others) for variable, others in diagram.siblings.items()}
        for a, _, b in absent:
            siblings[a].remove(b)
            siblings[b].remove(a)
        return is_identified(replace(problem, diagram=Diagram(diagram.parents, siblings)))

    bidirected = [each for each in edges_among(diagram, ancestors) if each.kind == "<->"]
    for absent in map(sorted, _smallest_subsets(bidirected, works)):
        causes = "cause" if len(absent) == 1 else "causes"
        description = say(f"Ruling out the hidden common {causes} ", listing(each.phrase() for each in absent), ".")
        yield Remedy(RemedyKind.EDGES, tuple(map(str, absent)), description)


def _with_binary(problem: Problem, binary: Iterable[str]) -> Problem:
    named = by_variable(problem.query_values)
    domains = {variable: binary_domain(named.get(variable, ())) for variable in sorted(binary)}
    return problem.assuming(domains={**problem.domains, **domains})


def _may_be_binary(problem: Problem, variables: list[str]) -> list[str]:
    named = by_variable(problem.query_values)
    return [name for name in variables if name not in problem.domains and len(named.get(name, ())) <= 2]


def _binary_variables(problem: Problem, is_identified: Judge, ancestors: list[str]) -> list[list[str]]:
    undeclared = _may_be_binary(problem, ancestors)
    return _smallest_subsets(undeclared, lambda binary: is_identified(_with_binary(problem, binary)))


def _two_valued(binary: list[str]) -> Phrase:
    return say(variable_list(binary), " has" if len(binary) == 1 else " each have", " only two values.")


def _binary_remedy(binary: list[str]) -> Remedy:
    return Remedy(
        RemedyKind.BINARY, tuple(map(variable_text, sorted(binary))), say("Declaring that ", _two_valued(binary))
    )


def _both(problem: Problem, is_identified: Judge, ancestors: list[str]) -> Iterator[Remedy]:
    """Experiments together with binary variables, for a query that neither identifies alone."""
    everything = problem.assuming(available=Available(every_experiment=True))
    for binary in [] if is_identified(everything) else _binary_variables(everything, is_identified, ancestors)[:1]:
        for trial in itertools.islice(
            _Experiments(_with_binary(problem, binary), is_identified, ancestors).remedies(), 1
        ):
            description = say(*trial.description.pieces[:-1], ", together with declaring that ", _two_valued(binary))
            yield Remedy(RemedyKind.BOTH, (*trial.changes, *_binary_remedy(binary).changes), description)


def _is_assumed_away(problem: Problem) -> bool:
    """Whether the query is the probability of what the premises rule out, so that they assume the answer."""
    if not isinstance(query := problem.query, Term):
        return False
    own = problem.diagram.project(query_variables(problem).union(*problem.monotonic))  # allows all that the whole does
    domains = {name: values for name, values in problem.domains.items() if name in own}
    return is_possible(replace(problem, diagram=own).assuming(domains=domains), query.events + query.given) is False


def _monotonicities(problem: Problem, is_identified: Judge, ancestors: list[str]) -> Iterator[Remedy]:
    """One monotonicity, with the fewest binary variables. Its cause is one that the query sets to several values."""
    events, named = events_in(problem.query), by_variable(problem.query_values)
    settings = {setting.variable for event in walk(events) for setting in event.world}
    ordered = [name for name in ancestors if name in problem.domains or all(map(is_number, named.get(name, ())))]
    pairs = (
        (cause, effect)
        for cause in ordered
        if cause in settings and len(named.get(cause, ())) > 1
        for effect in filter(problem.diagram.descendants([cause]).__contains__, ordered)
        if effect != cause and problem.monotonic.isdisjoint([(cause, effect), Falling((cause, effect))])
    )
    nearest = list(itertools.islice(pairs, MOST_PAIRS))
    for pair in [*nearest, *map(Falling, nearest)]:
        cause, effect = pair
        assumed = problem.assuming(monotonic=problem.monotonic | {pair})

        def works(binary: list[str], assumed: Problem = assumed) -> bool:
            return is_identified(_with_binary(assumed, binary))

        candidates = [name for name in _may_be_binary(problem, ordered) if name in (cause, effect)]
        binary = next(filter(works, map(sorted, _subsets(candidates))), None)
        if binary is None or (binary and is_identified(_with_binary(problem, binary))):
            continue
        if not _is_assumed_away(_with_binary(assumed, binary)):
            never = " never raises " if isinstance(pair, Falling) else " never lowers "
            way = say("Monotonicity: assuming that raising ", Event(cause), never, Event(effect))
            description = say(way, say(", and declaring that ", _two_valued(binary)) if binary else ".")
            changes = (monotonic_text(pair), *map(variable_text, binary))
            yield Remedy(RemedyKind.MONOTONIC, changes, description)


def _subsets(variables: Iterable[str]) -> list[Experiment]:
    names = sorted(variables)
    return [frozenset(chosen) for size in range(len(names) + 1) for chosen in itertools.combinations(names, size)]


def _size(experiments: frozenset[Experiment]) -> tuple[int, int]:
    return len(experiments), sum(map(len, experiments))


class _Experiments:
    """The search for experiments that would identify the query.

    An experiment that sets all of a district's parents gives its c-factor. The search starts from those, and then sets
    fewer variables.
    """

    def __init__(self, problem: Problem, is_identified: Judge, ancestors: list[str]) -> None:
        self._problem, self._is_identified = problem, is_identified
        self._settings = {setting.variable for event in walk(events_in(problem.query)) for setting in event.world}
        self._ancestors = sorted(ancestors, key=lambda variable: variable not in self._settings)
        self._known: dict[frozenset[Experiment], bool] = {}

    def remedies(self) -> Iterator[Remedy]:
        if self._problem.available.every_experiment or not self._is_identified(self._with_every_experiment()):
            if self._none_can():
                yield Remedy(RemedyKind.EXPERIMENTS, (), say("Experiments alone cannot identify it."))
            return
        spared = self._failing_districts()

        def search(banned: set[str]) -> frozenset[Experiment] | None:
            allowed = frozenset(self._ancestors) - banned
            borders = [allowed & self._problem.diagram.parents_of(district) for district in spared]
            joined = frozenset().union(*borders).difference(*spared)
            starts = [[allowed & self._settings], [joined], [allowed.difference(*spared)], borders]
            return next(map(self._minimal, filter(self._works, starts)), None)

        for remedy in _alternatives(search, lambda found: sorted(itertools.chain(*found)), _size):
            held = sorted(map(sorted, remedy))
            names = [say("do(", variable_list(own), ")") if own else say("obs") for own in held]
            kind = "The experiment " if len(held) == 1 and held[0] else "The experiments " if all(held) else "The data "
            description = say(kind, listing(names, " and "), ", with all other variables measured", ".")
            yield Remedy(RemedyKind.EXPERIMENTS, tuple(str(Distribution(frozenset(own))) for own in held), description)

    def _with_every_experiment(self) -> Problem:
        return self._problem.assuming(available=Available(every_experiment=True))

    def _none_can(self) -> bool:
        """Whether it is proved that no experiments identify the query."""
        problem = self._with_every_experiment()
        if isinstance(problem.query, Term) and decision_is_complete(problem):
            return decide(problem, problem.query).verdict == NOT_IDENTIFIABLE
        from ctfcalc.identification.countermodels.search import find_countermodels

        return find_countermodels(problem) is not None

    def _works(self, experiments: Iterable[Experiment]) -> bool:
        if (added := frozenset(experiments)) not in self._known:
            sources = (*self._problem.available.distributions, *map(Distribution, sorted(added, key=sorted)))
            self._known[added] = bool(added) and self._is_identified(
                self._problem.assuming(available=Available(sources))
            )
        return self._known[added]

    def _failing_districts(self) -> list[Experiment]:
        """Some districts whose c-factors, if they were known, would identify the query."""
        diagram, everything = self._problem.diagram, frozenset(self._ancestors)
        districts = [everything] if self._problem.available.is_partial else []
        for events, given in terms_in(self._problem.query):
            for conjunction in (events + given, given, *((event,) for event in events + given)):
                responses = Unrolling(diagram, conjunction, lambda *pair: pair).responses
                districts += map(frozenset, reversed(diagram.districts({each.variable for each in responses})))

        def suffice(chosen: list[Experiment]) -> bool:
            return self._works(frozenset(diagram.parents_of(district)) for district in chosen)

        decider = Decider(self._problem)
        districts = sorted(
            dict.fromkeys(districts), key=lambda own: isinstance(decider.nested_districts(set(own)), NestedDistricts)
        )
        if 2 ** len(everything) <= EXHAUSTIVE and not suffice(districts):
            districts += _subsets(everything)[1:]
        return smallest_subset(districts[:EXHAUSTIVE], suffice) if suffice(districts[:EXHAUSTIVE]) else districts

    def _minimal(self, experiments: Iterable[Experiment]) -> frozenset[Experiment]:
        """An experiment that sets fewer variables may show more factors, so shrinking one can make another needless."""
        current = frozenset(experiments)
        while True:
            before = current
            for experiment in sorted(before, key=sorted):
                others = current - {experiment}
                current = others if self._works(others) else others | {self._fewest_settings(experiment, others)}
            if current == before and (current := self._exchange(current)) == before:
                return current

    def _fewest_settings(self, experiment: Experiment, others: frozenset[Experiment]) -> Experiment:
        settings = [variable for variable in self._ancestors if variable in experiment]
        return frozenset(smallest_subset(settings, lambda chosen: self._works(others | {frozenset(chosen)})))

    def _exchange(self, experiments: frozenset[Experiment]) -> frozenset[Experiment]:
        """The smallest working choice of a subset from each experiment, if there are few enough choices to try all.

        This finds the cases in which several experiments can shrink only together.
        """
        if len(experiments) == 1 or math.prod(2 ** len(each) for each in experiments) > EXHAUSTIVE:
            return experiments
        inside = map(frozenset, itertools.product(*map(_subsets, sorted(experiments, key=sorted))))
        return next(filter(self._works, sorted(inside, key=_size)))
