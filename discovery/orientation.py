"""PC's second phase: directions from knowledge, from colliders and from Meek's rules.

Each step directs all its edges at once, so none depends on the order of the variables. What conflicts stays undirected.
"""

from collections.abc import Callable, Collection, Iterable, Sequence

from ctfcalc.discovery.colliders import UNSUPPORTED, Vote, votes
from ctfcalc.discovery.knowledge import Constraints
from ctfcalc.discovery.method import Orientation, Remark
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
    conflicts = _apply_knowledge(pattern, skeleton.constraints)
    voted = votes(skeleton, list(pattern.unshielded_triples()), rule)
    pattern.unsure = {each for each, vote in voted.items() if vote.is_collider is None}
    conflicts += [ambiguity(pattern, each, voted[each]) for each in pattern.unsure]
    conflicts += _apply_colliders(pattern, [each for each, vote in voted.items() if vote.is_collider])
    marks = pattern.marks
    denied = [t for t, v in voted.items() if v.is_collider is False and marks[t[0]][t[1]] == ARROW == marks[t[2]][t[1]]]
    conflicts += set_aside(pattern, denied, "{0} -> {1} <- {2} is no collider by its own tests, but both arrows stand.")
    disputed = meek.close(pattern)
    template = "{0}, {1}, {2} is no collider by its tests, but no DAG fits all such triples near it."
    conflicts += set_aside(pattern, meek.admit_member(pattern), template)
    meek.close(pattern, [conflict.arc for conflict in disputed])
    return Orientation(pattern, conflicts)


def _remark(pattern: Pattern, each: Triple, template: str) -> Remark:
    a, b, c = each if pattern.names[each[0]] < pattern.names[each[2]] else each[::-1]
    return Remark(template, (a, b, c), ((a, b), (c, b)))


def ambiguity(pattern: Pattern, each: Triple, vote: Vote) -> Remark:
    """The remark on a triple that its vote leaves open."""
    held = f"{{1}} is in {vote.holding} of the {vote.total} sets that separate {{0}} and {{2}}"
    reason = held if vote.total else "no set that was tried separates {0} and {2}"
    if vote == UNSUPPORTED:
        reason = "one of its edges could not be tested"
    return _remark(pattern, each, f"{{0}}, {{1}}, {{2}} may or may not be a collider: {reason}.")


def set_aside(pattern: Pattern, triples: Collection[Triple], template: str) -> list[Remark]:
    pattern.unsure.update(triples)
    return [_remark(pattern, each, template) for each in triples]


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


def _apply_colliders(pattern: Pattern, colliders: list[Triple]) -> list[Remark]:
    """Draw the colliders. One with an arrow that cannot be drawn is unsure, and gives neither arrow."""
    obstacles: dict[str, Callable[[set[Arc]], set[Arc]]] = {
        "goes against the knowledge": lambda arcs: {(a, b) for a, b in arcs if pattern.marks[a][b] == TAIL},
        "clashes with another collider over the direction of an edge": lambda arcs: {
            (a, b) for a, b in arcs if (b, a) in arcs
        },
        "would close a cycle": lambda arcs: meek.on_cycles(pattern, arcs),
    }
    conflicts = []
    for fault, refuse in obstacles.items():
        if refused := refuse({(a, b) for a, b, _ in colliders} | {(c, b) for _, b, c in colliders}):
            dropped = {(a, b, c) for a, b, c in colliders if (a, b) in refused or (c, b) in refused}
            conflicts += set_aside(pattern, dropped, f"The collider {{0}} -> {{1}} <- {{2}} {fault}.")
            colliders = [each for each in colliders if each not in dropped]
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
