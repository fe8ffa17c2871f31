"""Data that would make a query identifiable, when there are other populations, selection, gaps or partial data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.grammar.assumptions import parse_available
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.answer import Remedy, RemedyKind
from ctfcalc.identification.countermodels.subgraphs import nearest_first
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.identification.partial.solve import has_quick_proof
from ctfcalc.identification.solve import can_be_proved
from ctfcalc.identification.trials import Trials, TrialsSpent
from ctfcalc.inputs import premises_for
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import variables_in, walk
from ctfcalc.terms.formula import events_in, terms_in
from ctfcalc.terms.phrase import Phrase, listing, say, variable_list
from ctfcalc.terms.populations import TARGET, place_of, population_name, population_of
from ctfcalc.terms.premises import Premises

MOST_MEASURED = 8  # variables of a margin
MOST_TRIALS, TRIAL_BUDGET = 40, 1500  # runs of the solver, and the sum of the diagram's size over them
MOST_EXPERIMENTS = 3


def _proves(problem: Problem) -> bool:
    return (has_quick_proof if problem.available.is_partial else can_be_proved)(problem)


class _Proposals:
    """Each proposal is read back from its text, so what the solver proves is what the user would get."""

    def __init__(self, problem: Problem, graph: Graph, trials: Trials) -> None:
        self.problem, self.graph = problem, graph
        self.proves = trials.counted(_proves, min(MOST_TRIALS, TRIAL_BUDGET // len(problem.diagram.variables)))
        self.home = population_of(terms_in(problem.query)[0].given)
        self.works = cache(self._works)

    def _works(self, *added: Distribution) -> bool:
        problem, own = self.problem, self.problem.available
        written = Premises(parse_available(list(map(str, added)), self.graph))
        new = premises_for(problem.query, self.graph, written).available.distributions
        richer = Available(tuple(dict.fromkeys((*own.distributions, *new))), own.every_experiment)
        if richer == own or (own.every_experiment and not all(each.is_whole for each in new)):
            return False
        with suppress(TrialsSpent):
            return self.proves(problem.assuming(available=richer))
        return False

    def _in(self, population: str, source: Distribution) -> Distribution:
        return source.at(place_of(population, self.graph.differs))

    def experiments(self) -> list[Distribution]:
        """Observations, and then the experiment that the query names: in its own population, and then in others."""
        settings = {setting.variable for event in walk(events_in(self.problem.query)) for setting in event.world}
        populations = dict.fromkeys([self.home, TARGET, *sorted(self.graph.differs)])
        tables = dict.fromkeys([Distribution(), Distribution(frozenset(settings))])
        return [self._in(population, table) for population in populations for table in tables]

    def margin(self, *beside: Distribution) -> Distribution | None:
        """A small joint distribution of all units. Causes of what differs or is seen come first, and outcomes last."""
        graph, diagram = self.graph, self.problem.diagram.without_roots
        asked = variables_in(events_in(self.problem.query)).intersection(diagram.variables)
        outcomes = {event.variable for each in terms_in(self.problem.query) for event in each.events}
        suspects = diagram.parents_of(graph.indicators).union(*graph.differs.values())
        related = nearest_first(diagram, asked) + nearest_first(diagram, graph.indicators)
        others = [name for name in dict.fromkeys(related) if name not in asked and name not in graph.indicators]
        near = sorted(others, key=lambda name: name not in suspects)[: max(0, MOST_MEASURED - len(asked))]
        candidates = near + sorted(asked - outcomes) + sorted(outcomes)

        def table(chosen: Sequence[str]) -> Distribution:
            return self._in(self.home, Distribution(variables=frozenset(chosen)))

        def suffices(chosen: Sequence[str]) -> bool:
            return bool(chosen) and self.works(*beside, table(chosen))

        for start in (candidates[: -len(outcomes)], candidates):
            if suffices(start):
                return table(smallest_subset(start, suffices))
        return None

    def _in_words(self, source: Distribution) -> Phrase:
        where = f" in {population_name(source.population)}" if self.graph.differs else ""
        if source.variables is not None and self.graph.indicators:
            return say("an unbiased distribution of ", variable_list(source.variables), where)
        if source.variables is not None:
            return say("a survey of ", variable_list(source.variables), where)
        table = say("the experiment do(", variable_list(source.held), ")") if source.held else say("observational data")
        seen = "as in your other tables" if self.graph.indicators else "throughout"
        return say(table, where, f", with every variable measured {seen}")

    def remedy(self, *added: Distribution) -> Remedy:
        kind = RemedyKind.EXPERIMENTS if added[0].variables is None else RemedyKind.MARGIN
        first, *rest = listing(map(self._in_words, added), ", and ").pieces
        return Remedy(kind, tuple(map(str, added)), say(str(first)[0].upper() + str(first)[1:], *rest, "."))


def find_more_data(problem: Problem, graph: Graph, trials: Trials) -> Iterator[Remedy]:
    """A margin to measure, and experiments; or else an experiment with a margin. The solver has proved each."""
    search = _Proposals(problem, graph, trials)
    if margin := search.margin():
        yield search.remedy(margin)
    enough: list[Distribution] = []
    for experiment in search.experiments():
        if len(enough) < MOST_EXPERIMENTS and search.works(experiment):
            enough.append(experiment)
    yield from map(search.remedy, enough)
    for experiment in () if margin or enough else search.experiments():
        if experiment.held and (margin := search.margin(experiment)):
            yield search.remedy(experiment, margin)
            break
