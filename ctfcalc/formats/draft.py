"""A graph that is being read from another tool's file or object. Every reader fills a `Draft` and finishes it."""

import json
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.formats.attributes import (
    SAYS_HIDDEN,
    SPELLINGS,
    Attributes,
    edge_meaning,
    node_meaning,
    plain,
    require_harmless_for_graph,
    word_of,
)
from ctfcalc.formats.graph_files import named_latent
from ctfcalc.formats.origins import Origins
from ctfcalc.graphs.graph import UNSETTLED, CycleError, Edge, Graph, edge
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.values import normal_value

MOST_EDGES = 2_000_000
ROUND_SHAPES = {"circle", "ellipse", "oval"}
SQUARE_SHAPES = {"box", "rect", "rectangle", "square", "roundrectangle"}
BOTH_WAYS = (
    "If arcs both ways stand for one edge, list it once with a column or attribute kind: -- for an unknown direction,"
    " <-> for a hidden common cause. For a CPDAG of bnlearn, save amat() and name its coding: rows."
)

Link = tuple[Any, str, Any, Attributes]  # an edge between two ids: left, its spelling, right, attributes


class Draft:
    """Collects nodes and edges with their attributes, and refuses those whose meaning a `Graph` cannot keep."""

    def __init__(self, y_grows_up: bool = False) -> None:
        self.y_sign = -1.0 if y_grows_up else 1.0
        self.variables: dict[str, None] = {}
        self.edges: list[Edge] = []
        self.roles: dict[str, dict[str, None]] = defaultdict(dict)  # the variables in each of attributes.ROLES
        self.positions: dict[str, tuple[float, float]] = {}
        self.domains: dict[str, tuple[str, ...]] = {}
        self.unsure: set[tuple[str, str, str]] = set()
        self.origins = Origins()
        self.learned: str | None = None  # None: a PAG if there are circles
        self.said_hidden: set[str] = set()  # by a label or a description
        self.said_observed: set[str] = set()  # by the attribute observed
        self.shapes: dict[str, str] = {}
        self.node_hints: dict[str, str] = {}  # why a variable may be hidden
        self.edge_hints: dict[Edge, str] = {}  # why an edge may be of another kind

    def add_node(self, name: str, attributes: Attributes | None = None) -> None:
        """Add a variable, or say more about one that is there."""
        if not name.strip():
            raise InputError("a variable has no name", "Name it, or remove it.")
        self.variables[name] = None
        if not attributes:
            return
        subject = f"the variable {variable_text(name)}"
        naming = [key for key, value in attributes.items() if plain(key) in ("label", "name") and str(value) == name]
        meaning = node_meaning({key: value for key, value in attributes.items() if key not in naming}, subject)
        self.origins.note(name, attributes)
        for role in meaning.roles:
            self.roles[role][name] = None
        if meaning.said_hidden:
            self.said_hidden.add(name)
        if meaning.hint:
            self.node_hints[name] = meaning.hint
        given = {plain(key): value for key, value in attributes.items() if word_of(value)}
        if "observed" in given:
            self.said_observed.add(name)
        if "shape" in given:
            self.shapes[name] = word_of(given["shape"])
        if "pos" in given:
            self.place(name, given["pos"], self.y_sign)
        elif "x" in given and "y" in given:
            self.place(name, (given["x"], given["y"]))
        if "domain" in given:
            if not isinstance(values := listed(given["domain"]), list):
                raise InputError(f"the domain of {subject} is no list", 'Write it as ["low", "high"], or remove it.')
            self.declare(name, values)

    def place(self, name: str, position: Any, y_sign: float = 1.0) -> None:
        """Keep a position that is two numbers. Any other has no bearing on the graph's meaning."""
        try:
            x, y, *_ = map(float, position.strip("()[]! ").split(",") if isinstance(position, str) else position)
        except (TypeError, ValueError):
            return
        if math.isfinite(x) and math.isfinite(y):
            self.positions[name] = (x, y_sign * y + 0.0)

    def declare(self, name: str, values: Iterable[object]) -> None:
        domain = tuple(map(normal_value, values))
        if not domain or len(set(domain)) < len(domain):
            raise InputError(f"the values of {variable_text(name)} are absent or repeated", "List each value once.")
        self.domains[name] = domain

    def add_network(self, nodes: Mapping[Any, Attributes], edges: Iterable[Link], prefer_labels: bool = False) -> None:
        """Add nodes that are known by ids, and the edges between those ids."""
        names = names_for({node: label_of(attributes) for node, attributes in nodes.items()}, prefer_labels)
        for node, attributes in nodes.items():
            self.add_node(names[node], attributes)
        for left, link, right, attributes in edges:
            self.add_edge(names[left], link, names[right], attributes)

    def add_edge(self, left: str, link: str, right: str, attributes: Attributes | None = None) -> None:
        """`link` is any tool's spelling of the edge's kind, which the attributes may refine."""
        for end in (left, right):
            if end not in self.variables:
                self.add_node(end)
        if len(self.edges) >= MOST_EDGES:
            raise InputError(f"the graph has more than {MOST_EDGES:,} edges")
        kind, hint = SPELLINGS[link], ""
        if attributes:
            if "invis" in word_of(attributes.get("style")):  # such an edge only guides the layout
                return
            subject = f"the edge between {variable_text(left)} and {variable_text(right)}"
            kind, hint = edge_meaning(kind, attributes, subject)
        self.edges.append(edge(left, kind, right))
        if hint:
            self.edge_hints[self.edges[-1]] = hint

    def add_unsure(self, first: str, middle: str, last: str) -> None:
        self.unsure.add((min(first, last), middle, max(first, last)))

    def describe(self, attributes: Attributes) -> None:
        """Take the attributes of the whole graph."""
        marks = ("learned", "unsure", "populations")
        require_harmless_for_graph({key: each for key, each in attributes.items() if key not in marks})
        self.origins.declare(attributes.get("populations", ()))
        if "learned" in attributes:
            word = word_of(attributes["learned"])
            self.learned = "" if word in ("no", "false", "0") else word
            if self.learned not in ("", "cpdag", "pag"):
                raise InputError(f"the graph is marked as learned {self.learned}", "Write cpdag or pag.")
        triples = listed(attributes.get("unsure", []))
        if not isinstance(triples, list) or not all(isinstance(t, list | tuple) and len(t) == 3 for t in triples):
            raise InputError("the attribute unsure is not a list of triples", 'Write it as [["A", "B", "C"]].')
        for triple in triples:
            self.add_unsure(*map(str, triple))

    def has(self, *kinds: str) -> bool:
        return any(each.kind in kinds for each in self.edges)

    def take_as_learned(self) -> None:
        """For a tool whose undirected edges come from a search, and so stand for an equivalence class."""
        if self.learned is None and (self.has("--") or self.unsure) and not self.has("o->", "o-o"):
            self.learned = "cpdag"

    def finish(self) -> Graph:
        if not self.variables:
            raise InputError("the graph has no variables")
        learned = ("pag" if self.has("o->", "o-o") else "") if self.learned is None else self.learned
        self._refuse_selection(learned)
        latent = self._latent_variables(learned)
        self._refuse_doubtful_edges(latent | named_latent.get())
        try:
            graph = Graph(
                tuple(self.variables),
                tuple(self.edges),
                latent,
                learned,
                frozenset(self.unsure),
                tuple(self.roles["exposures"]),
                tuple(self.roles["outcomes"]),
                tuple(self.roles["adjusted"]),
                self.positions,
                self.domains,
            )
        except CycleError as error:
            error.fix = BOTH_WAYS if len(error.cycle) == 3 else error.fix
            raise
        return self.origins.marked(graph, self.roles)

    def _refuse_selection(self, learned: str) -> None:
        """An ancestral graph shows that there was selection, and not on what."""
        fix = "Draw a diagram with the variable that the sample was selected on, and mark it as selected."
        for each in self.edges:
            if each.kind in ("--o", "o--") or (each.kind == "--" and learned == "pag"):
                raise InputError(f"in an ancestral graph the edge {each} stands for selection", fix)

    def _latent_variables(self, learned: str) -> frozenset[str]:
        """Those that are marked so or called so. A variable that only looks hidden is refused."""
        marked = self.roles["latent"]
        unmarked = [name for name in self.variables if name not in marked and name not in self.roles["measured"]]
        # A search saw all its variables, whatever they are called.
        called = [name for name in unmarked if name in self.said_hidden or (not learned and SAYS_HIDDEN.search(name))]
        latent = frozenset((*marked, *called))
        has_boxes = not SQUARE_SHAPES.isdisjoint(self.shapes.values())
        for name in (name for name in unmarked if name not in latent and name not in named_latent.get()):
            hint = self.node_hints.get(name)
            if not latent and self.said_observed:
                hint = hint or "is not marked as observed, as others are"
            if not latent and has_boxes and self.shapes.get(name) in ROUND_SHAPES:
                hint = hint or "is drawn round among boxes"
            if hint:
                fix = "Name it with --latent, or give it the attribute latent=true or measured=true"
                fix += ', or the description "latent" or "measured".'
                raise InputError(f"the variable {variable_text(name)} {hint}, so it may be hidden", fix)
        if called:
            names = ", ".join(map(variable_text, called))
            warnings.warn(
                f"read as latent, as the name or label says: {names}. Else mark it as measured.", stacklevel=3
            )
        return latent

    def _refuse_doubtful_edges(self, latent: frozenset[str]) -> None:
        for each, hint in self.edge_hints.items():
            if each.kind != "->" or latent.isdisjoint((each.left, each.right)):  # else the hint is of the hidden end
                fix = 'Give it the attribute kind, or a label: "<->" for a hidden common cause, "->" for a cause.'
                raise InputError(f"the edge {each} {hint}, so it may mean something else", fix)
        if self.has(*UNSETTLED):
            from ctfcalc.grammar.graphs import clashing_edges

            for unsettled, other in clashing_edges(dict.fromkeys(self.edges)):
                fix = "Keep one of them. A hidden common cause is <->, with an arrowhead at each end."
                raise InputError(f"the graph has both {unsettled} and {other}", fix)


def listed(value: Any) -> Any:
    """A sequence, or JSON text of one, as a list. Anything else comes back as it is."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, Iterable) else value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def label_of(attributes: Attributes) -> Any:
    """What a node is shown as, if anything. igraph calls it `name`, and `\\N` is Graphviz's word for the id."""
    given = {plain(key): value for key, value in attributes.items()}
    return next((given[key] for key in ("label", "name") if given.get(key) not in (None, "", r"\N")), None)


def names_for(labels: Mapping[Any, Any], prefer_labels: bool = False) -> dict[Any, str]:
    """Each node's name, from its id and its label or None. Ids that only number the nodes give way to labels."""
    numbered = all(re.fullmatch(r"(n|node)?_?\d+", str(node)) for node in labels)
    use_labels = prefer_labels or numbered
    names = {node: str(label if use_labels and label not in (None, "") else node) for node, label in labels.items()}
    seen: set[str] = set()
    for name in names.values():
        if name in seen:
            raise InputError(f"two nodes are named {variable_text(name)}", "Give each a name of its own.")
        seen.add(name)
    return names
