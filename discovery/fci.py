"""The FCI algorithm (Spirtes, Glymour & Scheines 2000), with Zhang's (2008) complete orientation rules.

Each step sets all its marks at once, so none depends on the order of the variables. A mark in conflict stays a circle.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from ctfcalc.discovery.colliders import Vote, votes
from ctfcalc.discovery.independence.given import Function
from ctfcalc.discovery.knowledge import Constraints
from ctfcalc.discovery.learning import learn
from ctfcalc.discovery.method import Method, Orientation, Remark, Remarks, worded
from ctfcalc.discovery.orientation import collider_arrows, denied_colliders, set_aside, set_aside_ambiguous
from ctfcalc.discovery.possible_dsep import prune_by_possible_dsep
from ctfcalc.discovery.result import LearnedGraph
from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.graphs import zhang
from ctfcalc.graphs.mag import SearchTooLong, fitting_mag
from ctfcalc.graphs.pag import visible_arcs
from ctfcalc.graphs.pattern import ARROW, CIRCLE, TAIL, Pattern, Reason, Triple, triple
from ctfcalc.graphs.zhang import Demand

RULES = {
    "required": "the knowledge requires it",
    "tiers": "{0} is in an earlier tier than {1}",
    "forbidden": "the knowledge forbids {1} -> {0}",
    "collider": "{0} and {2} are separated without {1}, so {1} is an ancestor of neither",
    "Zhang 1": "{1} is no collider between {0} and {2}, and no ancestor of {0} (Zhang's rule 1)",
    "Zhang 2": "by the marks on the path {0}, {1}, {2}, {2} is no ancestor of {0} (Zhang's rule 2)",
    "Zhang 3": "{3} is a collider between {0} and {2} and {1} is none, so {3} is no ancestor of {1} (Zhang's rule 3)",
    "Zhang 4": "the sets that separate {0} and {3} tell if {2} is a collider between {1} and {3} (Zhang's rule 4)",
    "Zhang 8": "{0} -> {1} -> {2} makes {0} an ancestor of {2} (Zhang's rule 8)",
    "Zhang 9": "{0} is no collider between {1} and {2}, and by way of either it causes {2} (Zhang's rule 9)",
    "Zhang 10": "{1} is no collider between {0} and {2}, and by way of either it causes {3} (Zhang's rule 10)",
}
OBSTACLES = {
    "opposite": "another rule or mark says the opposite",
    "collider": "that would make a collider which the tests deny",
    "cycle": "that would make a cycle, or join two variables that were separated",
}


def _votes(skeleton: Skeleton, triples: Collection[Triple], rule: str) -> dict[Triple, Vote]:
    """Where no set of neighbours separates the ends, the set from Possible-D-SEP decides."""
    voted = votes(skeleton, triples, rule)
    silent = [each for each, vote in voted.items() if not vote.total]
    return voted | votes(skeleton, silent, "sepset") if silent and rule != "sepset" else voted


class _Discriminator:
    """For rule 4: whether `b` is a collider on a discriminating path between `a` and `c`.

    A collider is in no separating set. The recorded set is a small one, so it is also tried with `b` added.
    """

    def __init__(self, skeleton: Skeleton, rule: str) -> None:
        self.skeleton, self.rule = skeleton, rule
        self.known: dict[Triple, bool | None] = {}

    def __call__(self, triples: Collection[Triple]) -> Mapping[Triple, bool | None]:
        skeleton, known = self.skeleton, self.known
        if new := [each for each in triples if each not in known]:
            known.update((each, vote.is_collider) for each, vote in _votes(skeleton, new, self.rule).items())
            colliders = [each for each in new if known[each] and self.rule == "sepset"]
            sets = skeleton.separations({(a, c) for a, _, c in colliders})
            tried = [(a, b, c) for a, b, c in colliders if len(sets[a, c].example) != skeleton.depth]
            p_values = skeleton.test.ask((a, c, (*sets[a, c].example, b)) for a, b, c in tried)
            known.update((each, False) for each, p in zip(tried, p_values.tolist(), strict=True) if p > skeleton.alpha)
        return known


def _disputes(pattern: Pattern, refused: Mapping[Demand, str]) -> list[Remark]:
    """A remark on each mark that was asked for and not given."""
    remarks: dict[tuple[int, int, str], Remark] = {}
    for (a, b, mark, reason), kind in refused.items():
        if pattern.marks[a][b] != mark and (a, b, mark) not in remarks:
            claim = worded("{1} -> {0}" if mark == TAIL else "{0} o-> {1}", pattern.names, a, b)
            clause = worded(RULES[reason.rule], pattern.names, *reason.nodes)
            remarks[a, b, mark] = Remark(f"{claim} is not drawn: {clause}, but {OBSTACLES[kind]}.", pairs=((a, b),))
    return list(remarks.values())


def _apply_knowledge(pattern: Pattern, constraints: Constraints) -> list[Remark]:
    if not (constraints.required.any() or constraints.forbidden.any()):
        return []
    demands = []
    for a, b in [(a, b) for a, around in enumerate(pattern.marks) for b in around]:
        if constraints.required[a, b]:
            pattern.direct(a, b, Reason("required", (a, b)))
        elif constraints.forbidden[b, a]:
            demands.append(
                Demand(a, b, ARROW, Reason("tiers" if constraints.is_earlier(a, b) else "forbidden", (a, b)))
            )
    return _disputes(pattern, zhang.meet(pattern, demands))


def _apply_colliders(pattern: Pattern, skeleton: Skeleton, rule: str) -> list[Remarks]:
    """Draw the colliders. One with an arrowhead that cannot be drawn is unsure, and gives neither."""
    names, voted = pattern.names, _votes(skeleton, list(pattern.unshielded_triples()), rule)
    conflicts = set_aside_ambiguous(pattern, voted)

    def demands() -> list[Demand]:
        colliders = [each for each, vote in voted.items() if vote.is_collider and each not in pattern.unsure]
        return [Demand(a, b, ARROW, reason) for (a, b), reason in collider_arrows(names, colliders).items()]

    if skeleton.constraints.required.any():  # only a tail can stand against an arrowhead
        refused = {demand[:2] for demand in zhang.meet(pattern.copy(), demands())}
        dropped = [(a, b, c) for (a, b, c), vote in voted.items() if vote.is_collider and refused & {(a, b), (c, b)}]
        conflicts.append(set_aside(pattern, dropped, "The collider {0} o-> {1} <-o {2} goes against the knowledge."))
    zhang.draw(pattern, demands())
    template = "{0}, {1}, {2} is no collider by its own tests, but both arrowheads stand."
    return [*conflicts, set_aside(pattern, denied_colliders(pattern, voted), template)]


def _has_member(pattern: Pattern) -> bool:
    closed = pattern.copy()
    with suppress(SearchTooLong):
        return zhang.propagate(closed) and fitting_mag(closed) is not None
    return False


def _admit_member(pattern: Pattern, refused: Collection[Demand]) -> list[Remark | Remarks]:
    """Mark triples as unsure until some MAG fits: first those beside a conflict, and failing that all that are open."""
    marks, ends = pattern.marks, {node for demand in refused for node in demand.reason.nodes}
    conflicts: list[Remark | Remarks] = []
    for middles in (ends, range(len(pattern))):
        if _has_member(pattern):
            return conflicts
        triples = (each for each in pattern.unshielded_triples() if each[1] in middles and each not in pattern.unsure)
        unsettled = [(a, b, c) for a, b, c in triples if {marks[a][b], marks[c][b]} in ({CIRCLE}, {CIRCLE, ARROW})]
        conflicts += [set_aside(pattern, unsettled, "{0}, {1}, {2} is no collider by its tests, but no MAG fits that.")]
    return conflicts if _has_member(pattern) else [*conflicts, Remark("No MAG was found that fits all these marks.")]


def orient_pag(skeleton: Skeleton, rule: str) -> Orientation:
    """Prune the skeleton by Possible-D-SEP, and set its marks. The result has no cycle."""
    prune_by_possible_dsep(skeleton)
    pattern = Pattern(skeleton.names, skeleton.pairs())
    conflicts: list[Remark | Remarks] = [*_apply_knowledge(pattern, skeleton.constraints)]
    conflicts += _apply_colliders(pattern, skeleton, rule)
    refused = zhang.close(pattern, _Discriminator(skeleton, rule))
    conflicts += _disputes(pattern, refused)
    unmet = (demand for demand in refused if pattern.marks[demand.a][demand.b] != demand.mark)
    pattern.unsure.update(triple(*demand.reason.nodes) for demand in unmet if demand.reason.rule == "Zhang 1")
    notes = []
    if selected := zhang.selection_triples(pattern):
        middles = sorted({worded("{0}", pattern.names, b) for _, b, _ in selected})
        notes.append(
            f"The o-o edges among {', '.join(middles)} form a cycle with no chord. That implies selection bias, "
            "which is not modelled, or else a test has erred (Zhang's rule 5)."
        )
        template = "{0}, {1}, {2} is no collider by its tests only under selection bias."
        conflicts.append(set_aside(pattern, selected, template))
    conflicts += _admit_member(pattern, refused)
    visible = sorted(pattern.edge(a, b) for a, b in visible_arcs(pattern))
    notes.append(f"Visible edges, whose ends have no hidden common cause: {'; '.join(map(str, visible)) or 'none'}.")
    return Orientation(pattern, conflicts, tuple(notes))


FCI = Method("FCI", "pag", "FCI allows hidden common causes, and assumes no selection bias.", orient_pag, RULES)


def fci(table: Any, test: str | Function | None = None, alpha: float = 0.01, **options: Any) -> LearnedGraph:
    """Learn a PAG: the class of diagrams, with hidden common causes, that fits a table. The arguments are `pc`'s.

    This is FCI (Spirtes, Glymour & Scheines 2000), with the rules of Zhang (2008).

    >>> from ctfcalc import parse_graph
    >>> fci(parse_graph("A -> C; B <-> C; C -> D"))
    <LearnedGraph learned pag; A o-> C; B o-> C; C -> D>
    """
    return learn(FCI, table, test, alpha, **options)
