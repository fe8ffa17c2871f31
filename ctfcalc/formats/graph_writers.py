"""Writing a graph for other tools. Marks that a format lacks go in attributes, which our readers take back."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ctfcalc.errors import InputError, suggestion
from ctfcalc.graphs.graph import Graph
from ctfcalc.terms.explicit import quoted

if TYPE_CHECKING:
    import networkx

DOT_KEYWORDS = ("node", "edge", "graph", "digraph", "subgraph", "strict")
DOT_EDGES = {
    "->": "",
    "<->": " [dir=both, style=dashed]",
    "--": " [dir=none]",
    "o->": " [dir=both, arrowtail=odot]",
    "o-o": " [dir=both, arrowtail=odot, arrowhead=odot]",
}


def write_graph(graph: Graph, format: str) -> str:
    """The graph as `text`, `dagitty` or `dot`. Graph text leaves out roles, positions and domains.

    >>> from ctfcalc import parse_graph
    >>> write_graph(parse_graph("dag { Y <- X }"), "text")
    'X -> Y'
    """
    if format not in WRITERS:
        raise InputError(f"there is no graph format {format}", suggestion(format, WRITERS))
    return WRITERS[format](graph)


def to_dagitty(graph: Graph) -> str:
    """The graph in the syntax of DAGitty (Textor et al. 2016), for its web page and its R package.

    >>> from ctfcalc import parse_graph
    >>> to_dagitty(parse_graph("U -> Y; latent U")).splitlines()
    ['dag {', 'U [latent]', 'Y', 'U -> Y', '}']
    """
    kinds = {each.kind for each in graph.edges}
    is_pag = graph.learned == "pag" or bool(kinds & {"o->", "o-o"})
    heading = "pag" if is_pag else "pdag" if graph.learned or "--" in kinds else "dag"
    lines = [f"{key}={dagitty_text(as_text(value))}" for key, value in graph_attributes(graph).items()]
    for variable, attributes in node_attributes(graph, y_sign=1).items():
        listed = [
            key if value is True else f"{key}={dagitty_text(as_text(value))}" for key, value in attributes.items()
        ]
        lines.append(dagitty_text(variable) + (f" [{','.join(listed)}]" if listed else ""))
    lines += [f"{dagitty_text(a)} {kind.replace('o', '@')} {dagitty_text(b)}" for a, kind, b in graph.edges]
    return "\n".join([f"{heading} {{", *lines, "}"])


def to_dot(graph: Graph) -> str:
    """The graph in Graphviz's DOT language. What is hidden is drawn dashed.

    >>> from ctfcalc import parse_graph
    >>> to_dot(parse_graph("X <-> Y")).splitlines()
    ['digraph {', '  X;', '  Y;', '  X -> Y [dir=both, style=dashed];', '}']
    """
    lines = [f"{key}={dot_text(as_text(value))}" for key, value in graph_attributes(graph).items()]
    for variable, attributes in node_attributes(graph, y_sign=-1).items():
        listed = [f"{key}={dot_text(as_text(value))}" for key, value in attributes.items()]
        listed += ["style=dashed"] * ("latent" in attributes) + ["peripheries=2"] * ("selected" in attributes)
        lines.append(dot_text(variable) + (f" [{', '.join(listed)}]" if listed else ""))
    lines += [f"{dot_text(left)} -> {dot_text(right)}{DOT_EDGES[kind]}" for left, kind, right in graph.edges]
    return "\n".join(["digraph {", *(f"  {line};" for line in lines), "}"])


def to_networkx(graph: Graph) -> networkx.DiGraph:
    """A `DiGraph` if every edge is directed, and else a `MultiDiGraph` whose edges have a `kind`.

    >>> from ctfcalc import parse_graph
    >>> list(to_networkx(parse_graph("X -> Y; X <-> Y")).edges(data="kind"))
    [('X', 'Y', '->'), ('X', 'Y', '<->')]
    """
    import networkx

    mixed = any(each.kind != "->" for each in graph.edges)
    network = (networkx.MultiDiGraph if mixed else networkx.DiGraph)(**graph_attributes(graph))
    network.add_nodes_from(node_attributes(graph, y_sign=-1).items())
    network.add_edges_from((left, right, {"kind": kind} if mixed else {}) for left, kind, right in graph.edges)
    return network


WRITERS = {"text": Graph.__str__, "dagitty": to_dagitty, "dot": to_dot}
EXTENSIONS = {"": "text", ".txt": "text", ".dagitty": "dagitty", ".dag": "dagitty", ".dot": "dot", ".gv": "dot"}


def graph_attributes(graph: Graph) -> dict[str, Any]:
    attributes: dict[str, Any] = {"learned": graph.learned or "no"} if graph.learned or graph.is_class else {}
    attributes |= {"populations": ",".join(sorted(graph.differs))} if graph.differs else {}
    return attributes | ({"unsure": [list(triple) for triple in sorted(graph.unsure)]} if graph.unsure else {})


def node_attributes(graph: Graph, y_sign: int) -> dict[str, dict[str, Any]]:
    from ctfcalc.formats.attributes import SAYS_HIDDEN

    nodes: dict[str, dict[str, Any]] = {variable: {} for variable in graph.variables}
    marks = {"latent": graph.latent, "exposure": graph.exposures, "outcome": graph.outcomes, "adjusted": graph.adjusted}
    for variable, attributes in nodes.items():
        attributes.update({mark: True for mark, marked in marks.items() if variable in marked})
        if variable in graph.selected:
            attributes["selected"] = True
        if populations := [name for name, differing in graph.differs.items() if variable in differing]:
            attributes["differs"] = ",".join(sorted(populations))
        if variable in graph.missing:
            attributes["missing"] = graph.missing[variable]
        if variable not in graph.latent and SAYS_HIDDEN.search(variable):  # or its name would make it latent
            attributes["measured"] = True
        if variable in graph.positions:
            x, y = graph.positions[variable]
            attributes["pos"] = (x, y_sign * y + 0.0)
        if variable in graph.domains:
            attributes["domain"] = list(graph.domains[variable])
    return nodes


def as_text(value: Any) -> str:
    if isinstance(value, tuple):  # a position; DAGitty reads no exponent
        return ",".join(format(Decimal(str(number)), "f") for number in value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_bare(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text)) and text.lower() not in DOT_KEYWORDS


def dot_text(text: str) -> str:
    return text if is_bare(text) else quoted(text)


def dagitty_text(text: str) -> str:
    if is_bare(text):
        return text
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise InputError(f"DAGitty cannot hold the control character in {text!r}", "Rename it, or write DOT.")
    # DAGitty cannot escape a backslash. A continued line keeps a final one from escaping the closing quotation mark.
    return '"' + text.replace('"', '\\"') + "\\\n" * text.endswith("\\") + '"'
