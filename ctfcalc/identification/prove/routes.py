"""The shortest way from a term to an equal term or a number, by the three rules."""

import heapq
from collections.abc import Iterator

from ctfcalc.calculus.kernel import laws
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.calculus.kernel.steps import Step
from ctfcalc.calculus.rewrites import excluded, lifted, padded, reduced
from ctfcalc.calculus.worlds import any_spans_worlds, spans_worlds
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.network import Network
from ctfcalc.identification.decide.cells import CellIndex, Cells, Token
from ctfcalc.terms.events import Event, World, own_setting, values_in
from ctfcalc.terms.formula import ZERO, Formula, Term, term, terms_in
from ctfcalc.terms.populations import placed, split_place


def _pairs(events: tuple[Event, ...]) -> set[tuple[str, str]]:
    return {(event.variable, event.value) for event in events}


def _conditions(current: Term, goal: Term) -> Iterator[tuple[Event, ...]]:
    """Conditions that Rule 2 might put in place of the current ones."""
    wanted, present = _pairs(goal.given), _pairs(current.given)
    kept = [event for event in current.given if (event.variable, event.value) in wanted]
    missing = [event for event in goal.given if (event.variable, event.value) not in present]
    yield goal.given
    yield (*kept, *missing)
    yield tuple(kept)
    yield (*current.given, *missing)
    world = current.events[0].world
    for held in dict.fromkeys([world, *(event.world for event in current.given)]):
        free = [event for event in missing if all(setting.variable != event.variable for setting in held)]
        yield (*kept, *(event._replace(world=held) for event in free))
    home = goal.events[0].world
    observed = [
        s._replace(world=home) for e in current.events + tuple(kept) for s in e.world if s.value and s not in home
    ]
    yield (*kept, *missing, *observed)


def _trivial_step(current: Term, problem: Problem) -> tuple[Rule, Formula] | None:
    """A step that is always worth taking. There is none unless some variable is mentioned twice."""
    both = current.events + current.given
    if len({event.variable for event in both}) == len(both) and not any(map(own_setting, both)):
        return None
    if laws.clash(current, problem):
        return Rule.CONTRADICTION, ZERO
    if (after := laws.without_certain(current)) != current:
        return Rule.EFFECTIVENESS, after
    return (Rule.REPETITION, after) if (after := laws.without_repeats(current)) != current else None


def _proposals(current: Term, goal: Formula, network: Network, problem: Problem) -> Iterator[tuple[Rule, Formula]]:
    if step := _trivial_step(current, problem):
        yield step
        return
    home: World = ()
    if isinstance(goal, Term):
        home = goal.events[0].world
        if all(_pairs(ours) == _pairs(theirs) for ours, theirs in zip(current, goal, strict=True)):
            yield Rule.CONSISTENCY, goal
            yield Rule.EXCLUSION, goal
        for given in _conditions(current, goal):
            yield Rule.INDEPENDENCE, term(current.events, given)
    yield Rule.CONSISTENCY, reduced(current, home)
    yield Rule.EXCLUSION, (shorter := excluded(current, network))
    yield Rule.CONSISTENCY, (longer := lifted(current, network.diagram))
    yield Rule.CONSISTENCY, Term(longer.events, current.given)
    common = tuple(dict.fromkeys([*home, *(s for event in current.events + current.given for s in event.world)]))
    for world in dict.fromkeys([home, common]):
        if world:
            yield Rule.EXCLUSION, padded(current, world, network)
            if shorter != current:
                yield Rule.EXCLUSION, padded(shorter, world, network)


def leaves_its_world(before: Term, after: list[Term], diagram: Diagram) -> bool:
    """Whether a step leads from what an experiment measures to what none does. No proof needs such a step."""
    return any_spans_worlds(after, diagram) and not spans_worlds(before, diagram)


def _placed_proposals(
    current: Term, goal: Formula, network: Network, problem: Problem
) -> Iterator[tuple[Rule, Formula]]:
    """The proposals within the term's population, and its transport to the goal's."""
    bare, place = split_place(current)
    goal, wanted = split_place(goal) if isinstance(goal, Term) else (goal, place)
    for rule, after in _proposals(bare, goal, network, problem):
        yield rule, placed(after, place)
    if wanted != place:
        yield Rule.INDEPENDENCE, placed(bare, wanted)


def distance(current: Formula, goal: Formula) -> int:
    """The fewest steps that could be enough."""
    if current == goal or not isinstance(current, Term) or not isinstance(goal, Term):
        return int(current != goal)
    (current, place), (goal, wanted) = split_place(current), split_place(goal)
    if place != wanted:
        return 1 + distance(current, goal)
    return 1 + (current.events != goal.events and _pairs(current.given) != _pairs(goal.given))


class _Compass:
    """The steps that are likely to be left on the way to one goal. It looks deeper than `distance` does."""

    def __init__(self, goal: Formula, network: Network, problem: Problem) -> None:
        self.goal, self.network, self.problem, self.table = goal, network, problem, CellIndex()
        self._meanings: dict[tuple[Event, ...], dict[int, Token]] = {}

    def _meaning(self, given: tuple[Event, ...]) -> dict[int, Token]:
        if given not in self._meanings:
            self._meanings[given] = Cells(self.network, given, self.table, self.problem).value
        return self._meanings[given]

    def steps_left(self, current: Formula, last: Formula) -> int:
        """`last` is the term as Rule 2 last left it. Since then its condition has kept its meaning."""
        goal, node = self.goal, self.network.node
        if current == goal or self.problem.diagram.roots or not (isinstance(current, Term) and isinstance(goal, Term)):
            return distance(current, goal)
        assert isinstance(last, Term)
        wanted, present = _pairs(goal.given), _pairs(current.given)
        count = int(wanted != present)
        if not count and last.given != goal.given:
            count += self._meaning(last.given) != self._meaning(goal.given)
        if len(current.events) == len(goal.events) and current.events != goal.events:
            count += set(map(node, current.events)) != set(map(node, goal.events))  # only Rule 1 changes a node
            observed, unseen = wanted | present | _pairs(current.events) | values_in(goal.events), 0
            for variable, world, _ in current.events:
                kept = tuple([s for s in world if not s.value or (s.variable, s.value) in observed])
                if kept != world:  # Rule 3 must drop the others, and first Rule 1 must make them idle
                    unseen = max(unseen, 1 + (node(Event(variable, kept)) != node(Event(variable, world))))
            count += unseen
        return max(count, 1 + (wanted != present and current.events != goal.events))


def _is_usable(step: Step, network: Network, problem: Problem) -> bool:
    rule, before, after = step
    assert isinstance(before, Term)
    if not rule.holds(before, after, problem):
        return False
    return rule != Rule.INDEPENDENCE or not leaves_its_world(before, terms_in(after), network.diagram)


def route(start: Term, goal: Formula, network: Network, problem: Problem, nodes: int) -> list[Step] | None:
    """Valid steps from `start` to `goal`, found best-first among at most `nodes` terms.

    `network` may belong to a latent projection of the problem's diagram; `problem` judges the steps.
    """
    if start == goal:
        return []
    propose = _placed_proposals if problem.diagram.roots else _proposals
    # Entries go by the route's least length, the steps left, and the places of their term and their proposal.
    frontier: list[tuple[tuple[int, ...], int, Formula, list[Step], Iterator[tuple[int, tuple[Rule, Formula]]] | None]]
    compass = _Compass(goal, network, problem)
    frontier = [((0, 0, 0, 0), compass.steps_left(start, start), start, [], None)]
    settled, proposed = dict[Formula, int](), set[Step]()
    while frontier and len(settled) < nodes:
        _, far, current, steps, proposals = heapq.heappop(frontier)
        if not isinstance(current, Term):
            continue
        if proposals is None:
            if current in settled or (steps and not _is_usable(steps[-1], network, problem)):
                continue
            settled[current], proposals = len(settled), enumerate(propose(current, goal, network, problem))
        last = next((step.after for step in steps[::-1] if step.rule == Rule.INDEPENDENCE), start)
        for index, (rule, after) in proposals:
            if after in settled or (step := Step(rule, current, after)) in proposed:
                continue
            proposed.add(step)
            if after == goal:
                is_hopeless = steps and far > 1 and rule in (Rule.CONSISTENCY, Rule.EXCLUSION)
                if not is_hopeless and _is_usable(step, network, problem):
                    return [*steps, step]
                continue
            left = compass.steps_left(after, after if rule == Rule.INDEPENDENCE else last)
            rank = (len(steps) + 1 + left, left, settled[current], index)
            heapq.heappush(frontier, (rank, left, after, [*steps, step], None))
            if left < far:  # none can be more promising, so the others are made only if this one fails
                heapq.heappush(frontier, ((*rank, 0), far, current, steps, proposals))
                break
    return None
