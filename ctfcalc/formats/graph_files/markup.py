"""Reading GML and GraphML. yEd keeps arrowheads and dashes in the drawing, which is put here in DOT's words."""

import re
from typing import Any
from xml.etree import ElementTree

from ctfcalc.errors import InputError
from ctfcalc.formats.attributes import Attributes
from ctfcalc.formats.draft import Draft, Link
from ctfcalc.formats.graph_objects import networkx_draft
from ctfcalc.graphs.graph import Graph

GML_TEXT = r'("[^"]*+"|#.*)'
COMPLETE = "Check that the file is complete."
STRUCTURE = re.compile(r"id|(source|target)(port)?|directed|edgedefault|parse\..*")  # GraphML's own attributes
YED_PARTS = {  # an element of yEd's drawing: our name for each of its attributes
    "Arrows": {"source": "arrowtail", "target": "arrowhead"},
    "LineStyle": {"type": "style"},
    "BorderStyle": {"type": "style"},
    "Shape": {"type": "shape"},
    "Geometry": {"x": "x", "y": "y"},
}


def read_gml(text: str) -> Graph:
    import networkx

    # As a directed multigraph, networkx keeps each edge and which end is its source. The file's own word is renamed.
    text = re.sub(rf"{GML_TEXT}|\bdirected\b(?=\s+\d)", lambda found: found[1] or "isdirected", text)
    text = re.sub(rf"{GML_TEXT}|\bgraph\s*\[", lambda found: found[1] or f"{found[0]} directed 1 multigraph 1 ", text)
    try:
        network = networkx.parse_gml(text, label=None)
    except Exception as error:  # networkx passes on whatever a malformed file makes it raise
        raise InputError(f"this GML text cannot be read: {error}", COMPLETE) from None
    directed = network.graph.pop("isdirected", 0) not in (0, "0")
    return networkx_draft(network, prefer_labels=True, link="->" if directed else "--").finish()


def read_graphml(text: str) -> Graph:
    if (offset := text.find("<!ENTITY")) >= 0:
        raise InputError("GraphML with entity declarations is not read", "Write their text out.", text, offset)
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"this GraphML text cannot be read: {error}", COMPLETE) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "graphml":
        raise InputError(
            f"XML that starts with <{root.tag}> is not read", "Save the graph as GraphML, GML, DOT or BIF."
        )
    if len(graphs := list(root.iter("graph"))) != 1:
        raise InputError(
            "the file holds no graph, several graphs or groups of nodes", "Save one graph, without groups."
        )
    keys = {key.get("id"): key for key in root.findall("key")}
    draft = Draft(y_grows_up=True)
    draft.describe(graphml_attributes(graphs[0], keys))
    nodes: dict[str, Attributes] = {}
    edges: list[Link] = []
    for element in graphs[0]:
        if element.tag == "node":
            if (node := element.get("id", "")) in nodes:
                raise InputError(f"two nodes have the id {node}", "Give each an id of its own.")
            nodes[node] = graphml_attributes(element, keys)
        elif element.tag == "edge":
            directed = element.get("directed", graphs[0].get("edgedefault")) in ("true", "1", "directed")
            left, right = element.get("source", ""), element.get("target", "")
            edges.append((left, "->" if directed else "--", right, graphml_attributes(element, keys)))
        elif element.tag not in ("data", "desc"):
            raise InputError(f"GraphML's {element.tag} is not read", "Use nodes, and edges between two of them.")
    nodes |= {end: {} for left, _, right, _ in edges for end in (left, right) if end not in nodes}
    draft.add_network(nodes, edges)
    return draft.finish()


def graphml_attributes(element: ElementTree.Element, keys: dict[Any, ElementTree.Element]) -> dict[str, str]:
    """The data of a node, an edge or a graph, with the defaults of their keys."""
    values = {id_: key.find("default") for id_, key in keys.items() if key.get("for", "all") in (element.tag, "all")}
    values |= {data.get("key"): data for data in element.findall("data")}
    attributes = {key: value for key, value in element.items() if not STRUCTURE.fullmatch(key)}
    attributes["desc"] = element.findtext("desc", "")
    for id_, data in values.items():
        if data is not None and len(data):
            attributes |= yed_drawing(data)
        elif data is not None:
            attributes[keys[id_].get("attr.name", id_) if id_ in keys else str(id_)] = (data.text or "").strip()
    return attributes


def yed_drawing(data: ElementTree.Element) -> dict[str, str]:
    drawing: dict[str, str] = {}
    for part in data.iter():
        drawing |= {ours: part.attrib[its] for its, ours in YED_PARTS.get(part.tag, {}).items() if its in part.attrib}
        if part.tag in ("NodeLabel", "EdgeLabel", "Label.Text") and (label := (part.text or "").strip()):
            drawing[f"note {len(drawing)}" if "label" in drawing else "label"] = label
        elif part.tag.endswith("EdgeStyle"):
            raise InputError("the arrowheads of yEd Live are not read", "Open the file in yEd, and save it there.")
    return drawing | ({"dir": "both"} if "arrowhead" in drawing else {})
