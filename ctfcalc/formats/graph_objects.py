"""Graphs that are other libraries' objects. The libraries are recognised by name, and never imported."""

from typing import Any

from ctfcalc.errors import InputError
from ctfcalc.formats.attributes import KINDS, SPELLINGS, Attributes
from ctfcalc.formats.draft import Draft, Link, names_for
from ctfcalc.formats.matrices import add_matrix, graph_from_matrix
from ctfcalc.graphs.graph import Graph, edge

GML_DRAWING = {"x": "x", "y": "y", "type": "shape", "style": "style", "outlineStyle": "style"}
GML_DRAWING |= {"sourceArrow": "arrowtail", "targetArrow": "arrowhead", "arrow": "dir", "source_arrow": "source_arrow"}


def graph_from_object(thing: Any, coding: str | None = None) -> Graph:
    """The graph of a networkx, y0, pgmpy, DoWhy or causal-learn object, a list of edges, or an adjacency matrix.

    An edge is `(cause, effect)` or `(left, kind, right)`. A matrix is an array, a list of lists or a DataFrame,
    and `coding` says how to read it: `rows`, `columns`, `causal-learn` or `pcalg-pag`. The attributes of nodes and
    edges are read as in graph files, and an unknown one is refused: see docs/reference/graph-files.md.

    >>> graph_from_object([("X", "Y"), ("X", "<->", "Y")])
    <Graph X -> Y; X <-> Y>
    >>> graph_from_object([[0, 0], [1, 0]], coding="columns")
    <Graph X1 -> X2>
    """
    if isinstance(thing, Graph):
        return thing
    types = {(each.__module__.partition(".")[0], each.__name__) for each in type(thing).__mro__}
    if ("networkx", "Graph") in types:
        from_pgmpy = any(library == "pgmpy" for library, _ in types)
        return (pgmpy_draft(thing, types) if from_pgmpy else networkx_draft(thing)).finish()
    if ("y0", "NxMixedGraph") in types:
        return y0_draft(thing).finish()
    if any(library == "dowhy" for library, _ in types) and (hasattr(thing, "_graph") or hasattr(thing, "graph")):
        return dowhy_draft(thing).finish()
    if types & {("causallearn", "CausalGraph"), ("causallearn", "GeneralGraph")}:
        return causal_learn_draft(thing).finish()
    if isinstance(thing, tuple) and thing and hasattr(thing[0], "node_map"):  # what causal-learn's fci returns
        return graph_from_object(thing[0])
    if isinstance(thing, dict) and hasattr(thing.get("G"), "node_map"):  # and its ges
        return graph_from_object(thing["G"])
    if ("pandas", "DataFrame") in types:
        return frame_graph(thing, coding)
    if ("numpy", "ndarray") in types and thing.ndim == 2:
        return rows_graph(thing.tolist(), coding)
    if isinstance(thing, list | tuple | set) and all(isinstance(row, list | tuple) for row in thing):
        return rows_graph(sorted(thing, key=str) if isinstance(thing, set) else list(thing), coding)
    raise InputError(
        f"an object of type {type(thing).__name__} is not a graph",
        "Give graph text, a path, a list of edges, a matrix, or a graph of networkx, y0, pgmpy, DoWhy or causal-learn.",
    )


def networkx_draft(network: Any, prefer_labels: bool = False, link: str = "") -> Draft:
    """`link` is the kind of an edge that states none, if the network's class does not tell."""
    draft = Draft(y_grows_up=True)
    settings = dict(network.graph)  # networkx's readers of DOT and GraphML leave their defaults here
    node_defaults, edge_defaults = (
        popped(settings, part) | popped(settings, f"{part}_default") for part in ("node", "edge")
    )
    draft.describe(popped(settings, "graph") | settings)
    edges: list[Link] = []
    for left, right, *key, given in network.edges(data=True, **({"keys": True} if network.is_multigraph() else {})):
        kind = link or ("->" if network.is_directed() else "--")
        attributes = edge_defaults | flattened(given) | ({"key": key[0]} if key else {})
        if marks := popped(attributes, "marks"):  # pgmpy's ancestral graphs
            kind, draft.learned = KINDS[marks[left] + marks[right]], "pag"
        edges.append((left, kind, right, attributes))
    drawn = [given["graphics"] for *_, given in network.edges(data=True) if isinstance(given.get("graphics"), dict)]
    if any(graphics.keys() & {"sourceArrow", "targetArrow"} for graphics in drawn):  # yEd leaves out a bare end
        bare = {"dir": "both", "arrowtail": "none", "arrowhead": "none"}
        edges = [(left, kind, right, bare | dict(attributes)) for left, kind, right, attributes in edges]
    nodes = {node: node_defaults | flattened(given) for node, given in network.nodes(data=True)}
    draft.add_network(nodes, edges, prefer_labels)
    return draft


def popped(attributes: dict[str, Any], key: str) -> dict[Any, Any]:
    """Take out an attribute that holds attributes of its own."""
    return dict(attributes.pop(key)) if isinstance(attributes.get(key), dict) else {}


def flattened(given: Attributes) -> dict[str, Any]:
    """The attributes, with what GML nests under `graphics` in DOT's words."""
    attributes = dict(given)
    drawing = {GML_DRAWING[key]: each for key, each in popped(attributes, "graphics").items() if key in GML_DRAWING}
    if "dir" in drawing:
        drawing["dir"] = {"last": "forward", "first": "back"}.get(str(drawing["dir"]), drawing["dir"])
    if drawing.get("source_arrow") == 0:  # Cytoscape's code for no arrowhead
        del drawing["source_arrow"]
    return drawing | {"text": popped(attributes, "LabelGraphics").get("text")} | attributes


def pgmpy_draft(model: Any, types: set[tuple[str, str]]) -> Draft:
    if ("pgmpy", "DynamicBayesianNetwork") in types:
        raise InputError("a dynamic network repeats over time, which is not modelled", "Give its get_constant_bn().")
    if ("pgmpy", "UndirectedGraph") in types:
        raise InputError(f"pgmpy's {type(model).__name__} has no causal directions", "Give a directed model.")
    draft = networkx_draft(model)
    for node in getattr(model, "latents", ()):
        draft.add_node(str(node), {"latent": True})
    if ("pgmpy", "PDAG") in types:
        both_ways = {frozenset(map(str, pair)) for pair in model.undirected_edges}
        draft.edges = [
            edge(e.left, "--", e.right) if frozenset((e.left, e.right)) in both_ways else e for e in draft.edges
        ]
        draft.take_as_learned()
    for table in getattr(model, "cpds", ()):
        if values := getattr(table, "state_names", {}).get(table.variable):
            draft.declare(str(table.variable), values)
    return draft


def y0_draft(mixed: Any) -> Draft:
    draft = Draft()
    nodes = dict(mixed.undirected.nodes(data=True)) | dict(mixed.directed.nodes(data=True))
    for node, attributes in nodes.items():
        if getattr(node, "interventions", None):
            raise InputError(f"the node {node} is a counterfactual", "Give the graph of the factual variables.")
        draft.add_node(node.name, attributes)
    for network, kind in ((mixed.directed, "->"), (mixed.undirected, "<->")):
        for left, right in network.edges:
            if left.name == f"T_{right.name}" and kind == "->":
                draft.add_node(left.name, {"description": "T"})  # y0's mark for transport
            draft.add_edge(left.name, kind, right.name)
    return draft


def dowhy_draft(model: Any) -> Draft:
    """A `CausalModel` holds a `CausalGraph`, which holds a networkx graph. A model of `dowhy.gcm` holds one itself."""
    holder = model._graph if hasattr(getattr(model, "_graph", None), "_graph") else model
    draft = networkx_draft(holder._graph if hasattr(holder, "_graph") else holder.graph)
    for role in ("treatment", "outcome"):
        for name in getattr(holder, f"{role}_name", ()):
            draft.add_node(str(name), {role: True})
    return draft


def causal_learn_draft(result: Any) -> Draft:
    general = getattr(result, "G", result)
    draft = Draft()
    names = names_for({index: node.get_name() for index, node in enumerate(general.get_nodes())}, prefer_labels=True)
    for name, node in zip(names.values(), general.get_nodes(), strict=True):
        draft.add_node(name, {"type": node.get_node_type().name.replace("NO_TYPE", "")})
    add_matrix(draft, general.graph.tolist(), "causal-learn")
    for triple in general.ambiguous_triples:
        draft.add_unsure(*(node.get_name() for node in triple))
    draft.learned = "pag" if general.pag else "cpdag" if general is not result else None
    draft.take_as_learned()
    return draft


def frame_graph(frame: Any, coding: str | None) -> Graph:
    from ctfcalc.formats.graph_files.rows import read_cells

    labelled = frame.index.tolist() != list(range(len(frame)))
    if labelled and set(frame.index) == set(frame.columns):
        names, row_names = list(map(str, frame.columns)), list(map(str, frame.index))
        return graph_from_matrix(frame.to_numpy().tolist(), names, row_names, coding)
    if frame.columns.tolist() == list(range(frame.shape[1])):
        return rows_graph(frame.to_numpy().tolist(), coding)
    return read_cells(frame.to_csv(index=frame.index.dtype.kind != "i", quoting=1, lineterminator="\n"), coding)


def rows_graph(rows: list[Any], coding: str | None) -> Graph:
    """Tuples and rows of names are edges. Lists of numbers are a matrix."""
    if not all(isinstance(row, tuple) or any(isinstance(cell, str) for cell in row) for row in rows) or coding:
        return graph_from_matrix(rows, coding=coding)
    draft = Draft()
    for row in rows:
        if len(row) != 2 and (len(row) != 3 or str(row[1]) not in SPELLINGS):
            fix = 'Write ("X", "Y") or ("X", "<->", "Y"), with no weight. Give a matrix as a list of lists.'
            raise InputError(f"{row} is not an edge", fix)
        draft.add_edge(str(row[0]), str(row[1]) if len(row) == 3 else "->", str(row[-1]))
    return draft.finish()
