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
from ctfcalc.terms.events import Event, World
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


def _proposals(current: Term, goal: Formula, network: Network, problem: Problem) -> Iterator[tuple[Rule, Formula]]:
    if laws.clash(current, problem):
        yield Rule.CONTRADICTION, ZERO
        return
    for rule, after in (
        (Rule.EFFECTIVENESS, laws.without_certain(current)),
        (Rule.REPETITION, laws.without_repeats(current)),
    ):
        if after != current:
            yield rule, after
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
    frontier: list[tuple[tuple[int, ...], Formula, list[Step], Iterator[tuple[int, tuple[Rule, Formula]]] | None]]
    frontier = [((0, 0, 0, 0), start, [], None)]
    settled, proposed = dict[Formula, int](), set[Step]()
    while frontier and len(settled) < nodes:
        _, current, steps, proposals = heapq.heappop(frontier)
        if not isinstance(current, Term):
            continue
        if proposals is None:
            if current in settled or (steps and not _is_usable(steps[-1], network, problem)):
                continue
            settled[current], proposals = len(settled), enumerate(propose(current, goal, network, problem))
        far = distance(current, goal)
        for index, (rule, after) in proposals:
            if after in settled or (step := Step(rule, current, after)) in proposed:
                continue
            proposed.add(step)
            if after == goal:
                if _is_usable(step, network, problem):
                    return [*steps, step]
                continue
            left = distance(after, goal)
            rank = (len(steps) + 1 + left, left, settled[current], index)
            heapq.heappush(frontier, (rank, after, [*steps, step], None))
            if left < far:  # none can be more promising, so the others are made only if this one fails
                heapq.heappush(frontier, ((*rank, 0), current, steps, proposals))
                break
    return None
