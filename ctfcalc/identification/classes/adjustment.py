"""Effects that adjustment identifies in a PAG, however many diagrams it has.

A set Z that meets the generalised adjustment criterion (Perković, Textor, Kalisch & Maathuis 2018) gives Y_x ⊥ X | Z in
every diagram of the class. A small diagram that says only this then stands for them all.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from ctfcalc.graphs.branches import Branch, MagBranch
from ctfcalc.graphs.diagram import Diagram, reach
from ctfcalc.graphs.mag import pag_of
from ctfcalc.graphs.pag import is_visible
from ctfcalc.graphs.pattern import ARROW, Pattern
from ctfcalc.graphs.separation.paths import is_separated
from ctfcalc.identification.minimal import smallest_subset
from ctfcalc.terms.events import Event, Statement, experiment_of
from ctfcalc.terms.formula import Formula, terms_in


class Roles(NamedTuple):
    treatments: set[int]
    outcomes: set[int]
    covariates: set[int]  # those that the query conditions on


class StandIn(NamedTuple):
    """An adjustment set, and a small diagram that says only that it is one."""

    variables: list[str]
    diagram: Diagram


def _roles(root: Branch, query: Formula) -> Roles | None:
    """The roles, if each term asks of one experiment on the same treatments."""
    index, terms = root.pattern.index, terms_in(query)
    experiments = {frozenset(s.variable for s in each.events[0].world) for each in terms} - {frozenset()}
    if len(experiments) != 1:
        return None
    roles = Roles({index[name] for name in experiments.pop()}, set(), set())
    if any(experiment_of(each.events, each.given) is None for each in terms):
        return None
    for events, given in terms:
        roles.outcomes.update(index[event.variable] for event in events)
        roles.covariates.update(
            index[e.variable] for e in given if e.world or index[e.variable] not in roles.treatments
        )
    return roles if len(set().union(*roles)) == sum(map(len, roles)) else None


def _adjustment_set(branch: Branch, mag: Pattern, roles: Roles) -> list[int] | None:
    """A small set that meets the criterion, given the branch's marks and the MAG of one member."""
    pattern, (treatments, outcomes, covariates) = branch.pattern, roles
    children = {a: [b for b in near if pattern.marks[b][a] != ARROW] for a, near in enumerate(pattern.marks)}
    leading = reach(outcomes, branch.possible_parents, avoiding=treatments)
    firsts = [(x, b) for x in treatments for b in children[x] if b in leading]
    if not all(is_visible(pattern, x, b) for x, b in firsts) or not covariates.isdisjoint(reach(treatments, children)):
        return None
    forbidden = reach({b for _, b in firsts}, children, within=leading)
    forbidden = reach(forbidden, children) | treatments | outcomes | covariates
    above = reach(treatments | outcomes | covariates, branch.possible_parents)
    back_door = mag.copy()
    for x, b in firsts:
        del back_door.marks[x][b], back_door.marks[b][x]
    diagram = MagBranch(branch.graph, back_door).settled_diagram(above)

    def blocks(more: Collection[int]) -> bool:
        sides = (treatments, outcomes, [*covariates, *more])
        return is_separated(diagram, Statement(*(tuple(Event(pattern.names[node]) for node in side) for side in sides)))

    allowed = [node for node in above - forbidden if pattern.names[node] in diagram]
    allowed.sort(key=lambda node: (treatments.isdisjoint(pattern.marks[node]), node))
    if not blocks(allowed):
        return None
    fewer = smallest_subset(allowed, blocks)
    return [*covariates, *(fewer if blocks(fewer) else allowed)]  # a superset of a blocking set may open a collider


def find_adjustment(root: Branch, query: Formula) -> StandIn | None:
    """A set to adjust for, and the diagram that says that it may be."""
    roles = _roles(root, query) if isinstance(root, MagBranch) else None
    if roles is None or _adjustment_set(root, root.member, roles) is None:
        return None
    # The criterion is a theorem on a whole equivalence class, so marks from knowledge are set aside.
    names, mag = root.pattern.names, root.member
    if not root.shares_independences(range(len(names))):
        among = root.possible_ancestors(names[node] for role in roles for node in role)
        if not root.shares_independences(among):
            return None
        mag = mag.copy()
        mag.marks = [{b: m for b, m in near.items() if {a, b} <= among} for a, near in enumerate(mag.marks)]
    adjusted = _adjustment_set(MagBranch(root.graph, pag_of(mag)), mag, roles)
    if adjusted is None:
        return None
    layers = ((adjusted, ()), (roles.treatments, adjusted), (roles.outcomes, [*roles.treatments, *adjusted]))
    parents = {node: set(causes) for layer, causes in layers for node in layer}
    pairs = [pair for layer, _ in layers for pair in combinations(layer, 2)]
    return StandIn(sorted(names[node] for node in adjusted), root.drawn(parents, pairs))
