"""What a method of discovery adds to the shared skeleton."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from ctfcalc.discovery.skeleton import Skeleton
from ctfcalc.graphs.pattern import Pattern, Triple
from ctfcalc.terms.explicit import variable_text


class Remark(NamedTuple):
    """A sentence in which {0}, {1}, ... stand for the nodes, and the pairs of variables whose `why` shows it."""

    template: str
    nodes: tuple[int, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()

    def text(self, names: tuple[str, ...]) -> str:
        return worded(self.template, names, *self.nodes) if self.nodes else self.template


class Remarks(NamedTuple):
    """One sentence for many triples. Noisy data give hundreds, so each is worded only when it is read."""

    template: str
    triples: Collection[Triple]


class Orientation(NamedTuple):
    pattern: Pattern  # on the skeleton's indexes
    remarks: list[Remark | Remarks]
    notes: tuple[str, ...] = ()  # more comment lines

    def conflicts(self) -> Iterator[Remark]:
        names = self.pattern.names
        for each in self.remarks:
            if isinstance(each, Remark):
                yield each
                continue
            for a, b, c in each.triples:
                yield Remark(each.template, (a, b, c) if names[a] < names[c] else (c, b, a), ((a, b), (c, b)))


class Method(NamedTuple):
    title: str
    learned: str  # "cpdag" or "pag"
    assumption: str  # a sentence
    orient: Callable[[Skeleton, str], Orientation]  # takes the rule for colliders, and may prune the skeleton further
    rules: Mapping[str, str]  # for the rule of each `Reason` a clause, in which {0}, {1}, ... stand for its nodes

    @property
    def unknown(self) -> str:
        """The kind of an edge with no known mark."""
        return "o-o" if self.learned == "pag" else "--"


def worded(template: str, names: tuple[str, ...], *nodes: int) -> str:
    """The template with the nodes' names in place of {0}, {1}, ..."""
    return template.format(*map(variable_text, map(names.__getitem__, nodes)))


def set_text(names: tuple[str, ...], nodes: tuple[int, ...]) -> str:
    return "{" + ", ".join(sorted(variable_text(names[node]) for node in nodes)) + "}" if nodes else "nothing"
