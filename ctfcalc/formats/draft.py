"""A graph as another tool describes it. Every format's attributes get their meaning here."""

import json
import math
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.graphs.graph import Edge, Graph, edge
from ctfcalc.terms.explicit import variable_text
from ctfcalc.terms.values import normal_value

ENDS = {"->": "->", "<-": ">-", "<->": ">>", "--": "--", "o->": "o>", "<-o": ">o", "o-o": "oo"}  # left mark, right mark
KINDS = {ends: kind for kind, ends in ENDS.items()}
SPELLINGS = {"-->": "->", "<--": "<-", "---": "--", "@->": "o->", "<-@": "<-o", "@-@": "o-o"}
SPELLINGS |= {"directed": "->", "bidirected": "<->", "bidirectional": "<->", "undirected": "--"}
SELECTION_EDGES = ("--o", "o--", "-o", "o-", "--@", "@--")
ROLES = {
    name: role
    for role, names in {
        "latent": "latent latents hidden unobserved unmeasured",
        "exposures": "exposure exposures treatment",
        "outcomes": "outcome outcomes",
        "adjusted": "adjusted adjustment",
        "selection": "selected selection",
    }.items()
    for name in names.split()
}
LAGS = ("lag", "time_lag", "timelag", "tau")
NO = ("", "0", "0.0", "false", "no", "n", "none", "nan")
NO_SELECTION = "Selection bias is not modelled. Remove the mark only if the sample was not selected on it."
NAMED_HIDDEN = "read as measured, despite the name: {}. Mark a hidden variable as latent, or give --latent."
MOST_EDGES = 2_000_000
LONGEST_LIST = 5  # of names in a warning

Attributes = Mapping[str, Any]


def is_set(value: object) -> bool:
    return str(value).strip().lower() not in NO


def kind_between(left_mark: str, right_mark: str) -> str:
    return KINDS.get(left_mark + right_mark, "--o")


class Draft:
    """Collects nodes and edges with their attributes, and refuses those whose meaning a `Graph` cannot keep."""

    def __init__(self, y_grows_up: bool = False) -> None:
        self.y_sign = -1.0 if y_grows_up else 1.0
        self.variables: dict[str, None] = {}
        self.edges: list[Edge] = []
        self.roles: dict[str, dict[str, None]] = {role: {} for role in ROLES.values()}
        self.positions: dict[str, tuple[float, float]] = {}
        self.domains: dict[str, tuple[str, ...]] = {}
        self.unsure: set[tuple[str, str, str]] = set()
        self.learned: str | None = None  # None: a PAG if there are circles
        self.doubts: dict[str, list[str]] = {}  # a warning, and what it is about

    def add_node(self, name: str, attributes: Attributes | None = None) -> None:
        if not name.strip():
            raise InputError("a variable has no name", "Name it, or remove it.")
        self.variables[name] = None
        given = {str(key).lower(): value for key, value in (attributes or {}).items()}
        marks = [key for key, value in given.items() if key in ROLES and is_set(value)]
        for key in given.keys() & {"role", "roles", "type", "node_type", "status"}:
            marks += re.findall(r"\w+", str(given[key]).lower())
        if any(not is_set(given[key]) for key in given.keys() & {"observed", "measured"}):
            marks.append("latent")
        for mark in filter(ROLES.__contains__, marks):
            if ROLES[mark] == "selection":
                raise InputError(f"the variable {variable_text(name)} is marked for selection", NO_SELECTION)
            self.roles[ROLES[mark]][name] = None
        if "pos" in given:
            self.place(name, given["pos"], self.y_sign)
        elif "x" in given and "y" in given:
            self.place(name, (given["x"], given["y"]))
        if "domain" in given and isinstance(values := listed(given["domain"]), list):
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

    def add_edge(self, left: str, kind: str, right: str, attributes: Attributes | None = None) -> None:
        """`kind` is any tool's spelling of an edge. An attribute that states the kind overrules it."""
        for end in (left, right):
            if end not in self.variables:
                self.add_node(end)
        shown = f"{variable_text(left)} and {variable_text(right)}" if attributes or kind not in ENDS else ""
        for key, value in (attributes or {}).items():
            key, word = str(key).lower(), str(value).strip().lower()
            if key in LAGS and is_set(word.strip("(,)[]")):
                raise InputError(
                    f"the edge between {shown} has a time lag, which is not modelled",
                    "Give each variable a node for each time, as in X_0 -> Y_1.",
                )
            if key in ("kind", "type", "edge_type") and (word in ENDS or word in SPELLINGS or word in SELECTION_EDGES):
                kind = word
            elif key == "bidirected" and is_set(word):
                kind = "<->"
        if kind in SELECTION_EDGES:
            raise InputError(f"the edge between {shown} has a tail and a circle, which allows selection", NO_SELECTION)
        if (kind := SPELLINGS.get(kind, kind)) not in ENDS:
            raise InputError(f"the edge between {shown} is of the unknown kind {kind}", f"Use {', '.join(ENDS)}.")
        if len(self.edges) >= MOST_EDGES:
            raise InputError(f"the graph has more than {MOST_EDGES:,} edges")
        self.edges.append(edge(left, kind, right))

    def add_unsure(self, first: str, middle: str, last: str) -> None:
        self.unsure.add((min(first, last), middle, max(first, last)))

    def describe(self, attributes: Attributes) -> None:
        """Take the attributes of the whole graph that our writers use."""
        if "learned" in attributes:
            self.learned = str(attributes["learned"]).lower() if is_set(attributes["learned"]) else ""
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

    def doubt(self, warning: str, about: str) -> None:
        self.doubts.setdefault(warning, []).append(about)

    def finish(self) -> Graph:
        if not self.variables:
            raise InputError("the graph has no variables")
        learned = ("pag" if self.has("o->", "o-o") else "") if self.learned is None else self.learned
        for each in self.edges if learned == "pag" else ():
            if each.kind == "--":
                raise InputError(f"in an ancestral graph the edge {each} stands for selection", NO_SELECTION)
        graph = Graph(
            tuple(self.variables),
            tuple(self.edges),
            frozenset(self.roles["latent"]),
            learned,
            frozenset(self.unsure),
            tuple(self.roles["exposures"]),
            tuple(self.roles["outcomes"]),
            tuple(self.roles["adjusted"]),
            self.positions,
            self.domains,
        )
        for name in graph.measured:
            if name.lower().startswith(("unobserved", "unmeasured")):
                self.doubt(NAMED_HIDDEN, variable_text(name))
        for warning, subjects in self.doubts.items():
            more = ", ..." * (len(subjects) > LONGEST_LIST)
            warnings.warn(warning.format(", ".join(subjects[:LONGEST_LIST]) + more), stacklevel=2)
        return graph


def listed(value: Any) -> Any:
    """A sequence, or JSON text of one, as a list. Anything else comes back as it is."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, Iterable) else value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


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
