"""PC's second phase: directions from knowledge, from colliders and from Meek's rules.

Each step directs all its edges at once, so none depends on the order of the variables. What conflicts stays undirected.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ctfcalc.discovery.colliders import UNSUPPORTED, Vote, votes
from ctfcalc.discovery.knowledge import Constraints
from ctfcalc.discovery.method import Orientation, Remark, Remarks
from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.graphs import meek
from ctfcalc.graphs.pattern import ARROW, TAIL, Arc, Pattern, Reason, Triple

RULES = {
    "required": "the knowledge requires it",
    "tiers": "{0} is in an earlier tier than {1}",
    "forbidden": "the knowledge forbids {1} -> {0}",
    "collider": "{0} and {2} are separated without {1}, which makes {0} -> {1} <- {2} a collider",
    "Meek 1": "{0} -> {1}, and {2} -> {1} would make a collider that the tests deny (Meek's rule 1)",
    "Meek 2": "{0} -> {1} -> {2}, and {2} -> {0} would close a cycle (Meek's rule 2)",
    "Meek 3": "{0} -> {3} <- {2}, and {3} -> {1} would make a cycle or the collider {0} -> {1} <- {2} (Meek's rule 3)",
    "Meek 4": "{0} -> {3} -> {2}, and {2} -> {1} would make a cycle or the collider {0} -> {1} <- {2} (Meek's rule 4)",
}


def orient_cpdag(skeleton: Skeleton, rule: str) -> Orientation:
    """The result has no cycle, and some DAG fits it under some reading of its unsure triples."""
    pattern = Pattern(skeleton.names, skeleton.pairs())
    conflicts: list[Remark | Remarks] = [*_apply_knowledge(pattern, skeleton.constraints)]
    voted = votes(skeleton, list(pattern.unshielded_triples()), rule)
    conflicts += set_aside_ambiguous(pattern, voted)
    conflicts += _apply_colliders(pattern, [each for each, vote in voted.items() if vote.is_collider])
    template = "{0} -> {1} <- {2} is no collider by its own tests, but both arrows stand."
    conflicts.append(set_aside(pattern, denied_colliders(pattern, voted), template))
    disputed = meek.close(pattern)
    template = "{0}, {1}, {2} is no collider by its tests, but no DAG fits all such triples near it."
    conflicts.append(set_aside(pattern, meek.admit_member(pattern), template))
    meek.close(pattern, [conflict.arc for conflict in disputed])
    return Orientation(pattern, conflicts)


def set_aside(pattern: Pattern, triples: Collection[Triple], template: str) -> Remarks:
    pattern.unsure.update(triples)
    return Remarks(template, triples)


def set_aside_ambiguous(pattern: Pattern, voted: Mapping[Triple, Vote]) -> list[Remarks]:
    """Set aside the triples that their votes leave open."""
    alike: dict[Vote, list[Triple]] = {}
    for each, vote in voted.items():
        if vote.is_collider is None:
            alike.setdefault(vote, []).append(each)
    start = "{0}, {1}, {2} may or may not be a collider: "
    return [set_aside(pattern, triples, start + _ambiguity(vote)) for vote, triples in alike.items()]


def _ambiguity(vote: Vote) -> str:
    if vote == UNSUPPORTED:
        return "one of its edges could not be tested."
    held = f"{{1}} is in {vote.holding} of the {vote.total} sets that separate {{0}} and {{2}}."
    return held if vote.total else "no set that was tried separates {0} and {2}."


def denied_colliders(pattern: Pattern, voted: Mapping[Triple, Vote]) -> list[Triple]:
    """The triples that have both arrowheads against their own vote."""
    marks = pattern.marks
    return [t for t, v in voted.items() if v.is_collider is False and marks[t[0]][t[1]] == ARROW == marks[t[2]][t[1]]]


def _apply_knowledge(pattern: Pattern, constraints: Constraints) -> list[Remark]:
    if not (constraints.required.any() or constraints.forbidden.any()):
        return []
    wanted = {}
    for a, b in [(a, b) for a, around in enumerate(pattern.marks) for b in around]:
        if constraints.required[a, b]:
            pattern.direct(a, b, Reason("required", (a, b)))
        elif constraints.forbidden[b, a]:
            wanted[a, b] = Reason("tiers" if constraints.is_earlier(a, b) else "forbidden", (a, b))
    template = "The knowledge leaves only {0} -> {1}, and with its other directions that closes a cycle."
    return [Remark(template, arc, (arc,)) for _, arc, _ in meek.orient(pattern, wanted)]


def _apply_colliders(pattern: Pattern, colliders: list[Triple]) -> list[Remarks]:
    """Draw the colliders. One with an arrow that cannot be drawn is unsure, and gives neither arrow."""
    obstacles: dict[str, Callable[[set[Arc]], set[Arc]]] = {
        "goes against the knowledge": lambda arcs: {(a, b) for a, b in arcs if pattern.marks[a][b] == TAIL},
        "clashes with another collider over the direction of an edge": lambda arcs: arcs & {(b, a) for a, b in arcs},
        "would close a cycle": lambda arcs: meek.on_cycles(pattern, arcs),
    }
    conflicts, arcs = [], None
    for fault, refuse in obstacles.items():
        arcs = arcs or {(a, b) for a, b, _ in colliders} | {(c, b) for _, b, c in colliders}
        if refused := refuse(arcs):
            dropped = {(a, b, c) for a, b, c in colliders if (a, b) in refused or (c, b) in refused}
            conflicts.append(set_aside(pattern, dropped, f"The collider {{0}} -> {{1}} <- {{2}} {fault}."))
            colliders, arcs = [each for each in colliders if each not in dropped], None
    for (a, b), reason in collider_arrows(pattern.names, colliders).items():
        if pattern.marks[a][b] != ARROW:
            pattern.direct(a, b, reason)
    return conflicts


def collider_arrows(names: Sequence[str], colliders: Iterable[Triple]) -> dict[Arc, Reason]:
    """The arrowheads of the colliders. The reason of each is its collider whose other end is first by name."""
    partners: dict[Arc, int] = {}
    for a, b, c in colliders:
        for end, other in ((a, c), (c, a)):
            if names[other] < names[partners.setdefault((end, b), other)]:
                partners[end, b] = other
    return {(a, b): Reason("collider", (a, b, c)) for (a, b), c in partners.items()}
