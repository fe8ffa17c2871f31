"""What an answer on a class of diagrams says about the class."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.graphs.branches import Branch
from ctfcalc.graphs.covers import Cover
from ctfcalc.graphs.graph import UNSETTLED, Edge, Graph, edge
from ctfcalc.graphs.pattern import is_pag
from ctfcalc.identification.answer import Answer, Case
from ctfcalc.identification.assumptions import DIAGRAM
from ctfcalc.identification.classes.search import BranchSearch, Leaf
from ctfcalc.terms.events import Event, variables_in, walk
from ctfcalc.terms.formula import events_in
from ctfcalc.terms.phrase import Phrase, abridged, listing, say, variable_list

MOST_LISTED = 8
NO_MEMBER = say("The search for a diagram that fits the PAG spent its budget. Settle more of its circles.")
OVERLAP = say("Under some of these marks another case may hold instead: that depends on where the hidden causes lie.")
SOUND = "that every independence in the data comes from the graph (faithfulness), and that its tests are right"


def class_assumptions(graph: Graph, stated: Iterable[Phrase] = ()) -> tuple[Phrase, ...]:
    """What the graph rests on, in place of the assumption that one diagram is right, and then the `stated` ones."""
    has_hidden = graph.latent or any(each.kind == "<->" for each in graph.edges)
    if graph.learned == "pag":
        own = "The graph is a PAG such as FCI learns. FCI allows hidden confounders but assumes no selection bias, "
        own += f"{SOUND}."
    elif is_pag(graph):
        own = "The graph is the right PAG: its marks speak of ancestry, and there is no selection bias."
    elif graph.learned:
        own = f"The graph is a CPDAG such as PC learns. PC assumes no hidden confounders, {SOUND}."
        own += " The only hidden causes are those that were added to it." if has_hidden else ""
    else:
        own = f"{DIAGRAM} Its undirected edges make no cycle, and no collider between non-adjacent variables."
    return (say(own), *(each for each in stated if each != DIAGRAM))


def restated(answer: Answer, graph: Graph) -> Answer:
    """The answer, and those inside it, with the class's assumptions."""
    return replace(
        answer,
        assumptions=class_assumptions(graph, answer.assumptions),
        alternatives=tuple(restated(each, graph) for each in answer.alternatives),
        if_binary=answer.if_binary and restated(answer.if_binary, graph),
        cases=tuple(replace(case, answer=restated(case.answer, graph)) for case in answer.cases),
    )


def edge_list(edges: Sequence[Edge]) -> Phrase:
    return abridged([each.phrase() for each in edges], MOST_LISTED)


def either(orientations: Iterable[Sequence[Edge]]) -> Phrase:
    return listing(map(edge_list, orientations), "; or if ")


def _edges_to_settle(root: Branch, arcs: Iterable[tuple[int, int]]) -> Phrase:
    """The edges of these marks as the graph has them, in order of first mention."""
    unknown = "o-o" if is_pag(root.graph) else "--"
    edges = list(dict.fromkeys(root.pattern.edge(a, b, unknown) for a, b in arcs))
    return edge_list(edges) if edges else say("hidden causes that the marks leave open")


def deciding_edges(root: Branch, cases: Iterable[Case]) -> Phrase:
    index = root.pattern.index
    edges = (each for case in cases for edges in case.orientations for each in edges)
    return _edges_to_settle(root, ((index[left], index[right]) for left, _, right in edges))


def confounding_note(leaf: Leaf[Any]) -> Iterator[Phrase]:
    names = leaf.branch.pattern.names
    if hidden := [edge(names[a], "<->", names[b]) for a, b in leaf.confounded]:
        yield say("This is so with the hidden confounding ", edge_list(hidden), ", which the PAG does not rule out.")


def budget_note(search: BranchSearch[Any]) -> Phrase:
    marks = _edges_to_settle(search.root, search.forks) if search.forks else say("more edges")
    return say(
        "The class is too large to go through within the budget. Settle ", marks,
        ', as with --edge "A -> B", or raise --effort.',
    )  # fmt: skip


def uniform_note(graph: Graph) -> Iterator[Phrase]:
    if any(each.kind in UNSETTLED for each in graph.edges):
        yield say("This holds whatever the ", "circles" if is_pag(graph) else "undirected edges", " turn out to be.")


def adjustment_note(variables: Sequence[str]) -> Phrase:
    return say(
        "The set {", variable_list(variables), "} meets the generalised adjustment criterion (Perković and others ",
        "2018), so this holds whatever the circles turn out to be.",
    )  # fmt: skip


def branch_note(root: Branch, leader: Leaf[Any]) -> Phrase:
    names, drawn = root.pattern.names, root.edges_of(leader.branch.choices)
    cleared = sorted(edge(names[a], "<->", names[b]) for a, b in leader.cover.cleared)
    limits = [say(word, edge_list(edges)) for word, edges in ((" with ", drawn), (" without ", cleared)) if edges]
    return say(
        "The derivation is for the diagrams", *limits, ". In the others this estimand was proved equal to theirs."
    )


def cover_note(cover: Cover, derivation: Derivation) -> Iterator[Phrase]:
    """How to read a derivation that leans on hidden causes which the graph does not show."""
    events = [event for step in derivation for event in events_in(step.after)]
    if all(step.rule != Rule.INDEPENDENCE for step in derivation) and not cover.doubtful_path(events):
        return
    names, used = cover.branch.pattern.names, variables_in(events)
    clusters = [used.intersection(names[node] for node in each) for each in set(cover.cluster.values())]
    if unordered := sorted(name for each in clusters if len(each) > 1 for name in each):
        yield say(
            "In the derivation, hidden causes stand for the edges among ", variable_list(unordered, MOST_LISTED),
            ", which covers every direction that they may have.",
        )  # fmt: skip


def nil_notes(branches: Sequence[Branch], events: Iterable[Event]) -> Iterator[Phrase]:
    """A note on each setting that has no effect, because no diagram of the branches has a path for it."""
    graph, index = branches[0].graph, branches[0].pattern.index
    pairs = {(setting.variable, event.variable) for event in walk(events) for setting in event.world}
    for cause, effect in sorted(pair for pair in pairs if pair[0] != pair[1])[:MOST_LISTED]:
        x, y = index[cause], index[effect]
        if not any(y in b.possible_paths(x, b.pattern.marks[x], b.possible_ancestors([effect])) for b in branches):
            subject = "the learned graph" if graph.learned else "the graph"
            subject += ", with these directions," if all(branch.choices for branch in branches) else ""
            doubt = " A weak or masked effect can escape the tests." if graph.learned else ""
            yield say(
                "The effect of ", Event(cause), " on ", Event(effect), f" is nil only because {subject} ",
                "has no directed path from ", Event(cause), " to ", Event(effect), f".{doubt}",
            )  # fmt: skip
