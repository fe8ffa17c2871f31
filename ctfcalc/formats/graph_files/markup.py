"""Reading GML and GraphML, with networkx."""

import re
import warnings
from collections.abc import Callable
from typing import Any

import networkx as nx

from ctfcalc.errors import InputError
from ctfcalc.formats.graph_objects import networkx_draft
from ctfcalc.graphs.graph import Graph


def read_gml(text: str) -> Graph:
    network = parsed("GML", lambda: nx.parse_gml(text, label=None))
    for _, attributes in network.nodes(data=True):
        attributes.update({key: value for key, value in graphics(attributes).items() if key in ("x", "y")})
    for *_, attributes in network.edges(data=True):
        drawn = graphics(attributes)
        if drawn.get("arrow") == "both" or all(
            drawn.get(end, "none") != "none" for end in ("sourceArrow", "targetArrow")
        ):
            attributes["kind"] = "<->"
    return networkx_draft(network, prefer_labels=True).finish()


def graphics(attributes: dict[str, Any]) -> dict[str, Any]:
    found = attributes.get("graphics")
    return found if isinstance(found, dict) else {}


def read_graphml(text: str) -> Graph:
    if (offset := text.find("<!ENTITY")) >= 0:
        raise InputError("GraphML with entity declarations is not read", "Write their text out.", text, offset)
    if drawn := re.search(r'<y:Arrows\s+source="(?!none")', text):  # networkx would drop it
        fix = "Save the graph as GML, which keeps bidirected edges."
        raise InputError("this edge is drawn with an arrow at its source", fix, text, drawn.start())
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise InputError("the file holds several graphs, or groups of nodes", "Save one graph, without groups.")
    network = parsed("GraphML", lambda: nx.parse_graphml(text.lstrip()))
    for defaults, parts in (("node_default", network.nodes), ("edge_default", network.edges)):
        for attributes in parts.values():
            attributes.update(network.graph.get(defaults, {}) | attributes)
    return networkx_draft(network).finish()


def parsed(name: str, parse: Callable[[], Any]) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about ports and untyped keys
            return parse()
    except Exception as error:  # networkx passes on whatever a malformed file makes it raise
        raise InputError(f"this {name} text cannot be read: {error}", "Check that the file is complete.") from None
