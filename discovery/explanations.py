"""Why a learned edge is absent, present or directed."""

from dataclasses import dataclass

from ctfcalc.discovery.doubts import doubt
from ctfcalc.discovery.method import Method, Orientation, set_text, worded
from ctfcalc.discovery.skeleton import SeparatingSet, Skeleton
from ctfcalc.errors import InputError
from ctfcalc.graphs.pattern import CIRCLE


@dataclass(frozen=True)
class Evidence:
    method: Method
    colliders: str
    skeleton: Skeleton
    orientation: Orientation
    draws: int  # of the bootstrap

    def _nodes(self, a: str, b: str) -> tuple[int, int]:
        if a == b:
            raise InputError(f"{a} is named twice", "Name the two ends of an edge.")
        index = self.orientation.pattern.index
        return index[min(a, b)], index[max(a, b)]

    def separation(self, a: str, b: str) -> SeparatingSet | None:
        return next(iter(self.skeleton.separations([self._nodes(a, b)]).values()), None)

    def why(self, a: str, b: str) -> str:
        x, y = self._nodes(a, b)
        skeleton, names = self.skeleton, self.skeleton.names
        if skeleton.is_adjacent(x, y):
            sentences = self._present(x, y)
        else:
            reasons = ["the knowledge forbids both directions"] if skeleton.constraints.apart[x, y] else []
            if separation := self.separation(a, b):
                evidence = (
                    "" if skeleton.test.name == "oracle" else f" (p = {separation.p_value:.3g} > {skeleton.alpha:g})"
                )
                reasons.append(f"they are independent given {set_text(names, separation.example)}{evidence}")
            sentences = [f"{worded('{0} and {1}', names, x, y)} are not adjacent: {', and '.join(reasons)}."]
        conflicts = [each.text(names) for each in self.orientation.conflicts() if {(x, y), (y, x)} & set(each.pairs)]
        return "\n".join(filter(None, [*sentences, doubt(skeleton, x, y), *sorted(conflicts)]))

    def _present(self, x: int, y: int) -> list[str]:
        pattern, depth = self.orientation.pattern, self.skeleton.depth
        edge = pattern.edge(x, y, self.method.unknown)
        if self.skeleton.constraints.joined[x, y]:
            return [f"{edge} is an edge: the knowledge requires it."]
        sets = "no set" if depth is None else f"no set of size {depth} or less"
        sentences = [f"{edge} is an edge: {sets} that was tried makes its ends independent."]
        for reason in dict.fromkeys(pattern.reasons[arc] for arc in ((x, y), (y, x)) if arc in pattern.reasons):
            clause = worded(self.method.rules[reason.rule], pattern.names, *reason.nodes)
            sentences.append(f"It {'is directed' if edge.kind == '->' else 'has its marks'} because {clause}.")
        if pattern.marks[x][y] == pattern.marks[y][x] == CIRCLE:
            sentences.append("No knowledge, collider or rule settles its direction.")
        return sentences
