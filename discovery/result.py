"""A learned graph, with how it was learned."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from typing import Any

from ctfcalc.discovery.explanations import Evidence
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.terms.explicit import variable_text

MOST_CONFLICTS_SHOWN = 20
RARE = 0.1  # the text leaves out a pair that is not adjacent in the graph, and in fewer of the draws than this


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedGraph(Graph):
    """A graph whose variables are in the order of the columns. Its text has comments on how it was learned."""

    evidence: Evidence
    notes: tuple[str, ...] = ()  # what ran, and on what
    warnings: tuple[str, ...] = ()
    frequencies: Mapping[Edge, float] = field(default_factory=dict)  # the share of bootstrap draws with each edge
    is_checked: InitVar[bool] = False  # whether a pattern gave the edges; `replace` checks them again

    def __post_init__(self, is_checked: bool) -> None:
        if not is_checked:
            super().__post_init__()

    @property
    def test(self) -> str:
        """The name of the test that ran."""
        return self.evidence.skeleton.test.name

    @property
    def conflicts(self) -> tuple[str, ...]:
        """A sentence on each unsure triple, and on each direction that could not be given."""
        return tuple(
            sorted(remark.text(self.evidence.skeleton.names) for remark in self.evidence.orientation.conflicts())
        )

    @property
    def cut_short(self) -> tuple[tuple[str, str], ...]:
        """The ends of each edge that had too many sets to try them all, and so may be indirect."""
        names = self.evidence.skeleton.names
        pairs = ((names[a], names[b]) for a, b in self.evidence.skeleton.cut())
        return tuple(sorted((min(pair), max(pair)) for pair in pairs))

    def why(self, a: str, b: str) -> str:
        """Why the two variables were joined or not, and why their edge has its marks."""
        self.require([a, b])
        return self.evidence.why(a, b)

    def separating_set(self, a: str, b: str) -> tuple[str, ...] | None:
        """The set that made the two independent with the largest p-value, or None if none did."""
        self.require([a, b])
        separation = self.evidence.separation(a, b)
        return None if separation is None else tuple(self.evidence.skeleton.names[node] for node in separation.example)

    def frequency(self, a: str, b: str) -> float:
        """The share of the bootstrap draws in which the two are adjacent."""
        self.require([a, b])
        if not self.evidence.draws:
            raise ValueError("no bootstrap was run; give bootstrap=100, say")
        return round(sum(share for edge, share in self.frequencies.items() if {edge.left, edge.right} == {a, b}), 12)

    def _frequency_lines(self) -> list[str]:
        drawn = {frozenset(edge[::2]) for edge in self.edges}
        kinds: dict[frozenset[str], list[Edge]] = {pair: [] for pair in drawn} if self.evidence.draws else {}
        for edge in sorted(self.frequencies, key=self.frequencies.__getitem__, reverse=True):
            kinds.setdefault(frozenset(edge[::2]), []).append(edge)
        lines = []
        for pair in sorted(kinds, key=sorted):
            total = sum(self.frequencies[edge] for edge in kinds[pair])
            if pair in drawn or round(total, 12) >= RARE:
                shares = "".join(f"; {edge} {self.frequencies[edge]:.0%}" for edge in kinds[pair])
                ends = ", ".join(map(variable_text, sorted(pair)))
                lines.append(
                    f"Bootstrap: {ends}{'' if pair in drawn else ' (no edge here)'} adjacent {total:.0%}{shares}"
                )
        return lines

    def _statements(self) -> str:
        """The text without comments, which is the same for any order of the columns."""
        return str(Graph(tuple(sorted(self.variables)), self.edges, self.latent, self.learned, self.unsure))

    def __str__(self) -> str:
        conflicts = [f"Conflict: {text}" for text in self.conflicts]
        if (hidden := len(conflicts) - MOST_CONFLICTS_SHOWN) > 0:
            conflicts[MOST_CONFLICTS_SHOWN:] = [f"And {hidden:,} more conflicts, which --format json lists."]
        comments = [*self.notes, *(f"Warning: {text}" for text in self.warnings), *conflicts, *self._frequency_lines()]
        first, _, rest = self._statements().partition("\n")
        return "\n".join([first, *(f"# {' '.join(comment.splitlines())}" for comment in comments), rest])

    def __repr__(self) -> str:
        return f"<LearnedGraph {'; '.join(self._statements().splitlines())}>"

    def record(self) -> dict[str, Any]:
        """The result for JSON."""
        skeleton = self.evidence.skeleton
        return {
            "graph": self._statements(),
            "method": self.evidence.method.title.lower(),
            "test": self.test,
            "alpha": skeleton.alpha,
            "colliders": self.evidence.colliders,
            "depth": skeleton.depth,
            "cut_short": [list(pair) for pair in self.cut_short],
            "variables": list(self.variables),
            "edges": [list(edge) for edge in self.edges],
            "unsure": [list(triple) for triple in sorted(self.unsure)],
            "notes": list(self.notes),
            "warnings": list(self.warnings),
            "conflicts": list(self.conflicts),
            "frequencies": [{"edge": list(edge), "share": share} for edge, share in self.frequencies.items()],
        }
